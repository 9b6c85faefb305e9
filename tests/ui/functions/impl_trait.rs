use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    fn open(&self, _key: impl Copy) {}
}

fn main() {}
