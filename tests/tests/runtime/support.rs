pub use uobject::prelude::*;
pub use uobject::reflect::{FieldFlags, Scalar, Type, Value};
pub use uobject::runtime::{Call, ClassBuilder, NewFunction, NewProperty};
pub use uobject::{Checkpoint, ErrorKind, PropertyPath, Result};

#[uclass(path = "/Script/zoo.Monster")]
pub struct Monster {
    #[uproperty(default = 100)]
    pub health: u32,
    #[uproperty(config, default = 1.0)]
    pub speed: f32,
    pub log: Vec<String>,
}

#[ufunctions]
impl Monster {
    pub fn take_damage(this: &mut This<Self>, damage: u32) -> u32 {
        let dealt = this.on_hit(damage, "sword");
        this.health -= dealt;
        this.health
    }

    #[uvirtual]
    #[ufunction]
    pub fn on_hit(this: &mut This<Self>, damage: u32, weapon: &str) -> u32 {
        this.log.push(format!("{weapon} {damage}"));
        damage
    }

    #[uvirtual]
    #[ufunction]
    pub fn title(_: &This<Self>) -> Result<String> {
        Ok("monster".to_owned())
    }

    #[ufunction]
    pub fn rest(&self) {}
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub x: f32,
    pub y: f32,
}

pub fn wolf() -> ClassBuilder {
    ClassBuilder::new("/Script/pack.Wolf", Monster::static_class())
}

/// A wolf with these properties, all of them `i32`.
pub fn wolf_with(properties: &[(&str, i32)]) -> &'static Class {
    let add = |builder: ClassBuilder, &(name, default): &(&str, i32)| builder.property(NewProperty::new(name, default));
    properties.iter().fold(wolf(), add).define().unwrap()
}

pub fn spawn(class: &'static Class) -> Obj<Monster> {
    ObjectBuilder::new().class(class).build().unwrap()
}

pub fn spawn_in(outer: Obj<Package>, name: &str, class: &'static Class) -> Obj<Monster> {
    ObjectBuilder::new().outer(outer).name(name).class(class).build().unwrap()
}

pub fn prefab(class: &'static Class) -> Obj<Monster> {
    ObjectBuilder::new().class(class).flags(ObjectFlags::ARCHETYPE).build().unwrap()
}

pub fn instance(template: Obj<Monster>) -> Obj<Monster> {
    new_object(None, Name::NONE, Some(template)).unwrap()
}

#[track_caller]
pub fn int(object: Obj<impl ?Sized>, path: &str) -> i32 {
    object.get(path).unwrap()
}

pub fn configure(text: &str) -> Vec<Warning> {
    let mut config = Config::new();
    config.add_text("test", text).unwrap();
    set_config(config).unwrap()
}
