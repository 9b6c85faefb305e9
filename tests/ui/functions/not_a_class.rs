use uobject::prelude::*;

struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    fn open(&self) {}
}

fn main() {}
