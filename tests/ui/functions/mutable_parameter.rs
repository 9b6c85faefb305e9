use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    fn open(&self, _speed: &mut f32) {}
}

fn main() {}
