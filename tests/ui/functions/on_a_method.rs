use uobject::prelude::*;

#[uclass]
struct Door {}

impl Door {
    #[ufunctions]
    fn open(&self) {}

    #[ufunction]
    fn close(&self) {}
}

fn main() {}
