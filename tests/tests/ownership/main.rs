//! Counts, pools, creators and burial.
#![forbid(unsafe_code)]

mod burial;
mod counts;
mod creators;
mod deferring;
#[path = "../support/mod.rs"]
mod support;
mod transfers;

use uobject::prelude::*;

/// Logs its label when it is dropped.
#[uclass]
pub struct Sprite {
    pub label: String,
    pub child: Option<Strong<Sprite>>,
    pub friend: Obj<Sprite>,
    #[uproperty(skip)]
    pub on_drop: Option<fn()>,
}

impl Drop for Sprite {
    fn drop(&mut self) {
        if !self.label.is_empty() {
            support::log(&self.label);
        }
        self.on_drop.inspect(|action| action());
    }
}

pub fn labelled(sprite: uobject::Result<Obj<Sprite>>, label: &str) -> Obj<Sprite> {
    let sprite = sprite.unwrap();
    sprite.borrow_mut().label = label.into();
    sprite
}

pub fn counted(label: &str) -> Obj<Sprite> {
    labelled(create(), label)
}

pub fn traced(label: &str) -> Obj<Sprite> {
    labelled(new_object(None, Name::NONE, None), label)
}
