//! A type poses as a class, so that its override would take that class's numbers for a `String`.

use uobject::__private::call::{Callee, Receiver};
use uobject::prelude::*;

#[uclass]
struct Base(usize, usize, usize);

#[ufunctions]
impl Base {
    #[uvirtual]
    fn show(_this: &This<Self>) {}
}

#[uclass]
struct Real(#[base] Base);

struct Impostor(String);

impl Receiver for Impostor {
    type Parent = Base;
    const CLASS: fn() -> &'static Class = Real::static_class;

    fn handle(_: Callee) -> uobject::Result<Obj<Self>> {
        unreachable!()
    }

    fn shared(_: Callee) -> uobject::Result<Ref<Self>> {
        unreachable!()
    }

    fn mutable(_: Callee) -> uobject::Result<RefMut<Self>> {
        unreachable!()
    }
}

#[ufunctions]
impl Impostor {
    #[uoverride]
    fn show(this: &This<Self>) {
        println!("{}", this.0);
    }
}

fn main() {
    let real = new_object::<Real>(None, "Real", None).unwrap();
    real.borrow_mut().0 = Base(8, 8, 8);
    real.show();
}
