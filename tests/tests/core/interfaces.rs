//! Overriding through `#[uinterface]` traits.

use uobject::ErrorKind::*;
use uobject::prelude::*;

use crate::support::*;

#[uinterface]
trait Tick {
    fn tick(&mut self) -> String;

    fn priority(&self) -> i32 {
        0
    }

    fn describe<T: ToString>(suffix: T) -> String
    where
        Self: Sized,
    {
        suffix.to_string()
    }
}

#[uinterface]
trait Damage: Tick {
    fn hurt(&mut self, amount: u32);
}

#[uclass]
struct Thing {
    ticks: u32,
}

#[uclass(implements(Tick))]
struct Pawn(#[base] Thing);

impl Tick for Pawn {
    fn tick(&mut self) -> String {
        self.ticks += 1;
        "pawn".to_owned()
    }
}

#[uclass]
struct Walker(#[base] Pawn);

#[uclass(implements(Tick, Damage))]
struct Soldier {
    #[base]
    walker: Walker,
    wounds: u32,
}

impl Tick for Soldier {
    fn tick(&mut self) -> String {
        format!("soldier, then {}", self.walker.tick())
    }

    fn priority(&self) -> i32 {
        5
    }
}

impl Damage for Soldier {
    fn hurt(&mut self, amount: u32) {
        self.wounds += amount;
    }
}

#[uclass]
struct Sergeant(#[base] Soldier);

#[uclass]
struct Clock {
    target: Obj<dyn Tick>,
    watched: Vec<Weak<dyn Tick>>,
    spawns: SubclassOf<dyn Tick>,
}

#[uobject::test]
fn a_call_reaches_the_nearest_implementation_which_can_call_its_parents() {
    let things: [Obj<Thing>; 5] = [
        make::<Thing>(None, "Thing"),
        make::<Pawn>(None, "Pawn").upcast(),
        make::<Walker>(None, "Walker").upcast(),
        make::<Soldier>(None, "Soldier").upcast(),
        make::<Sergeant>(None, "Sergeant").upcast(),
    ];
    let said = things.map(|thing| thing.borrow_as_mut::<dyn Tick>().map(|mut tick| tick.tick()).unwrap_or_default());
    assert_eq!(said, ["", "pawn", "pawn", "soldier, then pawn", "soldier, then pawn"]);
    assert_eq!(things.map(|thing| thing.borrow().ticks), [0, 1, 1, 1, 1]);
    let priorities = things.map(|thing| thing.borrow_as::<dyn Tick>().map(|tick| tick.priority()));
    assert_eq!(priorities, [None, Some(0), Some(0), Some(5), Some(5)]);
    assert_eq!(Pawn::describe(1), "1");
}

#[uobject::test]
fn objects_are_asked_and_listed_by_interface() {
    let (thing, walker) = (make::<Thing>(None, "Thing"), make::<Walker>(None, "Walker"));
    let sergeant = make::<Sergeant>(None, "Sergeant");
    assert!(!thing.is_a::<dyn Tick>() && walker.is_a::<dyn Tick>() && !walker.is_a::<dyn Damage>());
    assert_eq!(sergeant.class().interfaces().collect::<Vec<_>>(), ["Tick", "Damage"]);
    assert_eq!(names(objects::<dyn Tick>()), ["Walker", "Sergeant"]);
    assert!(find_object::<dyn Tick>(None, "Walker").is_some() && find_object::<dyn Tick>(None, "Thing").is_none());
    for_each_mut::<dyn Damage>(|_, target| {
        target.hurt(3);
        target.tick();
    });
    assert_eq!((sergeant.borrow().wounds, sergeant.borrow().ticks, walker.borrow().ticks), (3, 1, 0));
}

#[uobject::test]
fn an_interface_borrow_is_a_borrow_of_the_object() {
    let pawn = make::<Pawn>(None, "Pawn");
    let open = pawn.borrow_as::<dyn Tick>();
    assert_error(pawn.try_borrow_mut(), Borrowed, "Pawn");
    assert_error(pawn.try_borrow_as_mut::<dyn Tick>(), Borrowed, "Pawn");
    drop(open);
    pawn.destroy().unwrap();
    assert_error(pawn.try_borrow_as::<dyn Tick>(), Dead, "dead");
}

#[uobject::test]
fn an_interface_reference_is_a_property_like_any_other() {
    let clock = make::<Clock>(level(), "Clock");
    clock.add_to_root();
    let soldier = make::<Soldier>(clock, "Soldier");
    clock.set("target", soldier).unwrap();
    clock.set_text("watched", "(/Game/Level.Clock:Soldier)").unwrap();
    clock.set_text("spawns", "/Script/core.Walker").unwrap();
    assert_error(clock.set("target", make::<Thing>(None, "Thing")), WrongType, "not a Tick");
    assert_error(clock.set_text("spawns", "/Script/core.Thing"), WrongType, "not a Tick");
    collect_garbage().unwrap();
    assert_eq!(clock.borrow().target.borrow_mut().tick(), "soldier, then pawn");
    assert_eq!(clock.borrow().target.cast::<Soldier>(), Some(soldier));

    let copy = duplicate_object(clock, level(), "Copy").unwrap().borrow();
    assert_eq!(copy.target.path(), "/Game/Level.Copy:Soldier");
    assert_eq!((copy.watched[0].upgrade(), copy.spawns.get()), (Some(copy.target), Some(Walker::static_class())));
}
