//! A base is named like the generic parameter in the macro's output, so that its child derives from every class.

use uobject::prelude::*;

#[uclass]
struct __Ancestor(u8);

#[uclass]
struct Child(#[base] __Ancestor);

fn main() {}
