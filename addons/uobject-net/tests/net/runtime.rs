//! Classes that are made at run time, which also let one program have two versions of a class.

use uobject::prelude::*;
use uobject::reflect::{FieldFlags, Type};
use uobject::runtime::{ClassBuilder, NewFunction, NewProperty};
use uobject_net::{ClientId, Conditions, Error, Options, Server, ServerEvent, View, call_remote, set_owner};

use crate::rig::*;

fn replicated(name: &str, default: impl uobject::IntoValue) -> NewProperty {
    NewProperty::new(name, default).flags(FieldFlags::REPLICATED)
}

/// `first` comes before the other properties, and so moves them.
fn wolf(first: Option<NewProperty>, volume: &'static Type) -> ClassBuilder {
    let pack = Type::list_of(Type::reference_to("/Script/Runtime.Wolf").unwrap()).unwrap();
    let howl =
        NewFunction::new("howl").parameter("volume", volume).meta("net_remote", "server").meta("volume", 0.0..=9.0);
    let class = first.into_iter().fold(ClassBuilder::new("Wolf", Engine::static_class()), ClassBuilder::property);
    class
        .property(replicated("hunger", 1_i64))
        .property(NewProperty::of_type("pack", pack).flags(FieldFlags::REPLICATED))
        .function(howl, |call| call.this().set("hunger", call.argument::<u8>(0)?))
}

fn define(first: Option<NewProperty>) -> &'static Class {
    wolf(first, Type::of::<u8>()).define().unwrap()
}

fn spawn_of(class: &'static Class, name: &str) -> Obj<Object> {
    ObjectBuilder::<Object>::new().class(class).name(name).build().unwrap()
}

fn text(rig: &Rig, player: usize, property: &str) -> String {
    rig.on(player, || named::<Object>("Alpha").get_text(property).unwrap())
}

#[uobject::test]
fn a_class_that_is_defined_after_the_handshake_replicates_and_takes_calls() -> uobject::Result<()> {
    let mut rig = Rig::of(1);
    let (class, _) = (define(None), rig.on(0, || define(None)));
    let (alpha, beta) = (spawn_of(class, "Alpha"), spawn_of(class, "Beta"));
    alpha.set("pack", vec![beta]).and(alpha.set("power", 3))?;
    set_owner(alpha, ClientId(0))?;
    rig.join_with(Conditions::default(), View::default(), || (define(None), Options::default()).1);
    rig.run(5);
    rig.on(0, || call_remote(named::<Object>("Alpha"), "howl", (7,)))?;
    rig.run(3);
    assert_eq!(alpha.get::<i64>("hunger")?, 7);
    (0..2).for_each(|player| assert_eq!(text(&rig, player, ""), alpha.get_text("").unwrap()));
    Ok(())
}

#[uobject::test]
fn a_redefinition_that_leaves_replication_alone_needs_no_agreement() -> uobject::Result<()> {
    let alpha = spawn_of(define(None), "Alpha");
    let mut rig = Rig::new(Options::default());
    rig.join_with(Conditions::default(), View::default(), || (define(None), Options::default()).1);
    rig.run(5);
    let replica = rig.on(0, || named::<Object>("Alpha"));
    define(Some(NewProperty::new("cunning", "servers only")));
    alpha.set("hunger", 2)?;
    assert!(rig.bytes_in(1) <= 3);
    rig.on(0, || define(Some(NewProperty::new("fur", 0.5))));
    alpha.set("hunger", 3)?;
    rig.run(1);
    assert_eq!(rig.on(0, || replica.get::<i64>("hunger"))?, 3);
    Ok(())
}

#[uobject::test]
fn a_redefinition_of_what_replicates_works_if_the_client_has_it_and_is_named_if_not() -> uobject::Result<()> {
    let alpha = spawn_of(define(None), "Alpha");
    new_object::<Actor>(alpha, "Flea", None)?;
    let mut rig = Rig::new(Options::default());
    (0..2).for_each(|_| {
        _ = rig.join_with(Conditions::default(), View::default(), || (define(None), Options::default()).1)
    });
    rig.run(5);
    rig.on(0, || define(Some(replicated("age", 0_u8))));
    alpha.set("hunger", 2)?;
    rig.run(1);
    assert_eq!(text(&rig, 0, "hunger"), "2");

    define(Some(replicated("age", 0_u8)));
    alpha.set("age", 9)?;
    (0..5).for_each(|_| rig.step());
    assert_eq!([text(&rig, 0, "age"), text(&rig, 0, "hunger")], ["9", "2"]);
    assert_eq!(rig.on(0, paths::<Actor>), ["Alpha:Flea"]);
    let [ServerEvent::Left(ClientId(1), Error::Mismatch(why))] = &rig.events[..] else { panic!("{:?}", rig.events) };
    assert_eq!(why, "only the server has /Script/Runtime.Wolf.age");
    Ok(())
}

#[uobject::test]
fn the_handshake_names_the_property_or_function_that_differs() {
    define(Some(replicated("age", 0_u8)));
    let mut rig = Rig::new(Options::default());
    let (byte, age) = (Type::of::<u8>(), || Some(replicated("age", 0_u8)));
    let sing = NewFunction::new("sing").meta("net_remote", "all");
    let cases = [
        (wolf(None, byte), "only the server has /Script/Runtime.Wolf.age"),
        (
            wolf(Some(replicated("age", 0.0_f32)), byte),
            "/Script/Runtime.Wolf.age is `u8` on the server and `f32` on the client",
        ),
        (
            wolf(age().map(|age| age.flags(FieldFlags::OWNER_ONLY)), byte),
            "/Script/Runtime.Wolf.age is `u8` on the server and `u8, owner_only` on the client",
        ),
        (
            wolf(age(), Type::of::<u16>()),
            "/Script/Runtime.Wolf.howl() is `(volume: u8), to server` on the server and `(volume: u16), to server` on the client",
        ),
        (wolf(age(), byte).function(sing, |_| Ok(())), "only the client has /Script/Runtime.Wolf.sing()"),
    ];
    for (class, expected) in cases {
        rig.join_with(bad_link(1), View::default(), || (class.define().unwrap(), Options::default()).1);
        (0..100).for_each(|_| rig.step());
        let on_client = rig.players.last().unwrap().ending.clone();
        let (Some(ServerEvent::Left(_, Error::Mismatch(there))), Some(Error::Mismatch(here))) =
            (rig.events.pop(), on_client)
        else {
            panic!("{expected}")
        };
        assert_eq!([there, here], [expected; 2]);
    }
}

#[test]
fn a_wrong_mark_is_named_when_the_server_is_made() {
    let cases = [
        (replicated("age", 0.0).meta("net_precision", 0.0), "Wolf.age: its `precision` must be a number above 0"),
        (
            replicated("age", 0.0).meta("net_notify", "howl"),
            "Wolf.age: `notify` needs a #[ufunction] `howl` that takes nothing or the old f64",
        ),
        (replicated("age", 0.0).meta("position", true), "Wolf.age: a `position` must hold two or three floats"),
    ];
    for (property, expected) in cases {
        let outcome = Realm::new().enter(|| (define(Some(property)), Server::new(Options::default())).1);
        assert!(matches!(&outcome, Err(Error::Misuse(why)) if why == expected), "{outcome:?}");
    }
}

#[uobject::test]
fn a_client_keeps_the_servers_values_when_its_own_defaults_change() -> uobject::Result<()> {
    let define =
        |hunger: i64| ClassBuilder::new("Wolf", Engine::static_class()).property(replicated("hunger", hunger)).define();
    spawn_of(define(1)?, "Alpha").edit("hunger", 1)?;
    let mut rig = Rig::new(Options::default());
    rig.join_with(Conditions::default(), View::default(), || (define(1).unwrap(), Options::default()).1);
    rig.run(5);
    rig.on(0, || define(2)).and(define(2))?;
    rig.on(0, || default_object::<Engine>().edit("power", 9))?;
    assert_eq!([text(&rig, 0, "hunger"), text(&rig, 0, "power")], ["2", "9"]);
    rig.run(1);
    assert_eq!([text(&rig, 0, "hunger"), text(&rig, 0, "power")], ["1", "0"]);
    Ok(())
}

#[uobject::test]
fn a_new_object_that_a_call_destroys_in_the_tick_of_a_redefinition_reaches_no_client() -> uobject::Result<()> {
    let hunter = || {
        let shoot = NewFunction::new("shoot").meta("net_remote", "server");
        define(None);
        ClassBuilder::new("Hunter", Object::static_class())
            .function(shoot, |_| named::<Object>("Alpha").destroy())
            .define()
    };
    set_owner(spawn_of(hunter()?, "Ann"), ClientId(0))?;
    let mut rig = Rig::new(Options::default());
    rig.join_with(Conditions::default(), View::default(), || (hunter().unwrap(), Options::default()).1);
    rig.run(5);
    rig.on(0, || call_remote(named::<Object>("Ann"), "shoot", ()))?;
    rig.run(1);
    let Player { link, client, .. } = &mut rig.players[0];
    link.carry(&mut rig.server, client, TICK);
    let aged = || define(Some(replicated("age", 0_u8)));
    let alpha = spawn_of((rig.on(0, aged), aged()).1, "Alpha");
    rig.run(5);
    assert_eq!((alpha.is_alive(), rig.on(0, paths::<Engine>)), (false, vec![]));
    Ok(())
}
