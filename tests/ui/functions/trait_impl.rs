use uobject::prelude::*;

#[uclass]
struct Door {}

trait Opens {
    fn open(&self);
}

#[ufunctions]
impl Opens for Door {
    #[ufunction]
    fn open(&self) {}
}

fn main() {}
