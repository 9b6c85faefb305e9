//! Overrides that match a virtual method.

use uobject::prelude::*;

#[uclass]
pub struct Actor {
    health: u32,
}

#[ufunctions]
impl Actor {
    #[uvirtual]
    pub fn on_hit(this: &mut This<Self>, damage: u32) {
        this.health -= damage;
    }
}

#[uclass]
struct Misspelt(#[base] Actor);

#[ufunctions]
impl Misspelt {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct Parameter(#[base] Actor);

#[ufunctions]
impl Parameter {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct Shared(#[base] Actor);

#[ufunctions]
impl Shared {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct Answering(#[base] Actor);

#[ufunctions]
impl Answering {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct Unmarked(#[base] Actor);

#[ufunctions]
impl Unmarked {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct Redeclared(#[base] Actor);

#[ufunctions]
impl Redeclared {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct ByName(#[base] Actor);

#[ufunctions]
impl ByName {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct Twice(#[base] Actor);

#[ufunctions]
impl Twice {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct BareReceiver(#[base] Actor);

#[ufunctions]
impl BareReceiver {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

#[uclass]
struct NoBlock(#[base] Actor);

#[ufunctions]
impl NoBlock {
    #[uoverride]
    fn on_hit(_: &mut This<Self>, _: u32) {}
}

mod library {
    use uobject::prelude::*;

    #[uclass]
    pub struct Safe {}

    #[ufunctions]
    impl Safe {
        #[uvirtual]
        pub fn open(_: &This<Self>) {}
    }
}

#[uclass]
struct Vault(#[base] library::Safe);

#[ufunctions]
impl Vault {
    #[uoverride]
    fn open(_: &This<Self>) {}
}
