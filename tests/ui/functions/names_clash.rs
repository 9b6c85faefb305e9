use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    fn set_up(&self) {}

    #[ufunction]
    fn setup(&self) {}
}

fn main() {}
