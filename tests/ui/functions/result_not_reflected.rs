use uobject::prelude::*;

#[uclass]
struct Door {}

#[ufunctions]
impl Door {
    #[ufunction]
    fn open(&self) -> std::time::Instant {
        std::time::Instant::now()
    }
}

fn main() {}
