use uobject::prelude::*;

#[uclass]
struct Door {}

impl Door {
    #[ufunctions]
    fn open(&self) {}
}

fn main() {}
