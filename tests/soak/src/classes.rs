//! A class for each way through the library. All their code meddles.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher};

use uobject::frame::{Canvas, Draw, Enter, Exit, Node, Update};
use uobject::prelude::*;
use uobject::{Change, Result};

use crate::chaos::{interfere, meddle, meddle_in_drop, one_in};
use crate::ledger::Serial;

#[ustruct]
#[derive(Clone)]
pub struct Token {
    #[uproperty(default = 1)]
    pub value: u32,
    #[uproperty(skip)]
    pub serial: Serial,
}

#[ustruct]
#[derive(Clone, Eq)]
pub struct Key(pub u8);

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        meddle();
        self.0 == other.0
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        meddle();
        self.0.hash(state);
    }
}

/// Runs no code when it is made or ends.
#[uclass]
pub struct Plain {
    #[uproperty(config, replicated)]
    pub level: u32,
    #[uproperty(replicated)]
    link: Option<Obj<Object>>,
}

/// Has no hooks, so it is made the short way.
#[uclass(path = "/Script/Soak.Simple", implements(Audit))]
pub struct Simple {
    #[base]
    plain: Plain,
    #[uproperty(replicated)]
    pub token: Token,
    #[uproperty(config, replicated)]
    pub tokens: Vec<Token>,
    count: Option<Strong<Object>>,
}

impl Drop for Simple {
    fn drop(&mut self) {
        meddle_in_drop(true);
        self.audit();
    }
}

#[uclass(path = "/Script/Soak.Item", hooks)]
pub struct Item {
    #[base]
    simple: Simple,
    #[uproperty(transient)]
    spare: Token,
    #[uproperty(replicated)]
    weak: Weak<Object>,
    #[uproperty(replicated)]
    pub keyed: HashMap<Key, Obj<Object>, BuildHasherDefault<DefaultHasher>>,
    #[uproperty(instanced, replicated)]
    pub parts: Vec<Obj<Object>>,
    pub on_ping: Delegate<u32>,
}

#[uclass(hooks)]
pub struct Machine {
    #[base]
    item: Item,
    #[uproperty(subobject)]
    motor: Obj<Item>,
    gear: Obj<Simple>,
}

#[uclass]
pub struct Owner(#[base] Item);

#[uclass(creator = Owner)]
pub struct Owned(#[base] Item);

#[uclass(implements(Enter, Update, Draw, Exit, Audit))]
pub struct Sprite {
    #[base]
    node: Node,
    #[uproperty(replicated)]
    token: Token,
    #[uproperty(replicated)]
    link: Option<Obj<Object>>,
}

#[uinterface]
pub trait Audit {
    /// Panics unless its values are there.
    fn audit(&self);
}

impl Audit for Simple {
    fn audit(&self) {
        self.tokens.iter().chain([&self.token]).for_each(|token| token.serial.check());
    }
}

impl Audit for Sprite {
    fn audit(&self) {
        self.token.serial.check();
    }
}

pub fn creator(owner: Obj<Owner>) -> uobject::Creator<Owner> {
    Owner::as_creator(owner)
}

/// Meddles, and then looks whether the borrowed value is still there.
pub fn meddle_with(value: &(impl Audit + ?Sized)) {
    meddle();
    value.audit();
}

#[ufunctions]
impl Simple {
    #[uvirtual]
    #[ufunction]
    pub fn strike(this: &mut This<Self>, value: u32) {
        this.ping(value);
    }

    /// A broadcast that was queued may call this at the end of any borrow.
    #[ufunction(remote(server))]
    fn ping(&mut self, value: u32) {
        interfere();
        meddle_with(self);
        self.token.value = value;
    }

    #[ufunction(remote(all))]
    fn announce(&self, _about: Option<Obj<Object>>) {
        meddle_with(self);
    }
}

impl Hooks for Item {
    fn construct(&mut self, _: &mut ObjectInitializer) {
        meddle_with(&self.simple);
    }

    fn post_init(_: Obj<Self>) {
        meddle();
    }

    fn post_duplicate(_: Obj<Self>) {
        meddle();
    }

    fn post_load(_: Obj<Self>) {
        meddle();
    }

    fn pre_save(_: Obj<Self>) {
        meddle();
    }

    fn post_change(_: Obj<Self>, _: &Change) {
        meddle();
    }

    fn begin_destroy(&mut self) {
        meddle_with(&self.simple);
    }

    fn is_ready_for_finish_destroy(&self) -> bool {
        meddle_with(&self.simple);
        !one_in(8)
    }
}

impl Hooks for Machine {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        self.gear = init.subobject("Gear");
        meddle_with(&self.item.simple);
    }
}

impl Enter for Sprite {
    fn enter(&mut self, _: Obj<Node>) -> Result<()> {
        meddle_with(self);
        Ok(())
    }
}

impl Update for Sprite {
    fn update(&mut self, _: Obj<Node>, _: f32) -> Result<()> {
        meddle_with(self);
        Ok(())
    }
}

impl Draw for Sprite {
    fn draw(&self, _: Obj<Node>, _: &mut Canvas<'_>) {
        meddle_with(self);
    }
}

impl Exit for Sprite {
    fn exit(&mut self, _: Obj<Node>) -> Result<()> {
        meddle_with(self);
        Ok(())
    }
}
