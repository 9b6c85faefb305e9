//! Classes for the tests to use from another crate, and the manual's examples as doctests.
#![forbid(unsafe_code)]

use uobject::prelude::*;

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/manual.rs"));

/// Something with a voice.
#[uinterface]
pub trait Speak {
    /// What it says.
    fn speak(&self) -> String;
}

/// Something that can be trained.
#[uinterface]
pub trait Obey {
    /// How many commands it knows.
    fn commands(&self) -> u8;
}

/// A part of a [`Creature`].
#[uclass]
#[derive(Debug)]
pub struct Organ {
    /// In grams.
    #[uproperty(default = 300)]
    pub weight: u32,
}

/// A base class with a private property, a subobject, a constructor and an interface.
#[uclass(abstract, hooks, implements(Speak))]
#[derive(Debug)]
pub struct Creature {
    /// How many it walks on.
    #[uproperty(default = 4)]
    pub legs: u8,
    /// Made with the creature.
    #[uproperty(subobject)]
    pub heart: Obj<Organ>,
    noise: String,
}

impl Hooks for Creature {
    fn construct(&mut self, _: &mut ObjectInitializer) {
        self.noise = "grunt".to_owned();
    }
}

impl Speak for Creature {
    fn speak(&self) -> String {
        self.noise.clone()
    }
}

#[ufunctions]
impl Creature {
    /// Lets it eat, and says how much it took.
    pub fn feed(this: &mut This<Self>, grams: u32) -> u32 {
        this.eat(grams.min(this.appetite()))
    }

    /// In grams.
    #[uvirtual]
    pub fn appetite(this: &This<Self>) -> u32 {
        u32::from(this.legs) * 10
    }

    /// Says how much it took.
    #[uvirtual]
    #[ufunction]
    pub fn eat(this: &mut This<Self>, grams: u32) -> u32 {
        "burp".clone_into(&mut this.noise);
        grams
    }
}

/// No test names this type, so only the registry leads to it.
#[uclass]
#[derive(Debug)]
pub struct Hermit {}

/// The tests have a class of this name too.
#[uclass]
#[derive(Debug)]
pub struct Twin {}
