use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    fn open<T>(&self, _key: T) {}
}

fn main() {}
