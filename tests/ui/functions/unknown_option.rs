use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction(exec)]
    fn open(&self) {}
}

fn main() {}
