//! A later attribute keeps the fields, and changes what may be done with them.

use uobject::prelude::*;
use uobject_rewrite::becomes;

#[uclass]
#[becomes(#[repr(C, packed)] struct Packed(u8, u64);)]
struct Packed(u8, u64);

#[uclass]
#[becomes(union Overlaid { flag: bool, wide: u64 })]
struct Overlaid {
    flag: bool,
}

#[uclass]
#[becomes(struct Narrowed(for<'a> fn(&'a u8));)]
struct Narrowed(#[uproperty(skip, default = |_| {})] fn(&'static u8));

fn main() {}
