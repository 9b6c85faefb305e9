use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    fn open(&self, _file: std::fs::File) {}
}

fn main() {}
