//! Declarations that would let safe code break memory safety, or hide a reference from the collector.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use uobject::prelude::*;

#[uclass]
struct Actor {}

#[uclass]
#[repr(packed)]
struct Packed(u8, u32);

#[ustruct]
#[derive(Clone)]
#[cfg_attr(all(), repr(packed))]
struct PackedLater(u8, u32);

#[uclass]
struct NotSend {
    #[uproperty(skip)]
    shared: Rc<u8>,
}

#[uclass]
struct SharedReference(Arc<Obj<Actor>>);

#[uclass]
struct MutableReference(Cell<Obj<Actor>>);

const unsafe fn dangerous() -> u8 {
    0
}

#[uclass]
struct UnsafeDefault(#[uproperty(default = dangerous())] u8);

#[uclass]
struct UnsafeInheritedDefault(#[base(0 = dangerous())] UnsafeDefault);

#[uclass]
struct Rock {}

impl uobject::IsA<Actor> for Rock {}

fn main() {}
