//! Classes that the program never names in Rust.
#![forbid(unsafe_code)]
#![deny(warnings)]

extern crate objects as uobject;

use objects::prelude::*;

#[uclass]
pub struct Lamp {
    #[uproperty(default = 60)]
    pub watts: u32,
}

#[ufunctions]
impl Lamp {
    #[ufunction]
    fn double(&mut self) {
        self.watts *= 2;
    }
}
