//! Handles to interfaces that the compiler has proved.

use uobject::prelude::*;
use uobject_tests::{Creature, Obey, Speak};

use crate::support::*;

#[uinterface]
trait Fetch {}

#[uclass(implements(Obey, Fetch))]
pub struct Hound(#[base] Creature);

impl Obey for Hound {
    fn commands(&self) -> u8 {
        3
    }
}

impl Fetch for Hound {}

/// Implements again what a parent does.
#[uclass(implements(Speak))]
struct Beagle(#[base] Hound);

impl Speak for Beagle {
    fn speak(&self) -> String {
        "howl".to_owned()
    }
}

#[uobject::test]
fn a_handle_converts_to_an_interface_of_its_class_or_of_any_parent() {
    let (hound, beagle) = (make::<Hound>(None, "Hound"), make::<Beagle>(None, "Beagle"));
    let speakers: [Obj<dyn Speak>; 3] = [hound.upcast(), beagle.upcast(), beagle.upcast::<Creature>().upcast()];
    assert_eq!(speakers.map(|speaker| speaker.borrow().speak()), ["grunt", "howl", "howl"]);
    assert_eq!(beagle.upcast::<dyn Obey>().borrow().commands(), 3);
    assert_eq!(beagle.cast(), Some(beagle.upcast::<dyn Fetch>()));
}

#[uobject::test]
fn a_count_and_a_class_convert_too() {
    let count: Strong<dyn Obey> = make::<Beagle>(None, "Beagle").retain().into_base();
    assert_eq!((count.borrow().commands(), count.ref_count()), (3, 1));
    assert_eq!(SubclassOf::<dyn Obey>::of::<Beagle>().get(), Some(Beagle::static_class()));
}
