use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    async fn open(&self) {}
}

fn main() {}
