use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    unsafe fn open(&self) {}
}

fn main() {}
