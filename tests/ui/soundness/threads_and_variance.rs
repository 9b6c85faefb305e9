//! A value of an unknown type stays on its thread, and no handle or guard changes its type.

use uobject::prelude::*;

fn share_a_value(value: &dyn uobject::reflect::Value) {
    std::thread::scope(|scope| _ = scope.spawn(|| value.ty()));
}

fn widen_a_handle(handle: Obj<for<'a> fn(&'a u8)>) -> Obj<fn(&'static u8)> {
    handle
}

fn widen_a_guard<'a>(guard: RefMut<&'static str>) -> RefMut<&'a str> {
    guard
}

fn main() {}
