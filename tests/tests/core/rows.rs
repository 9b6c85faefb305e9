//! Many objects in a row of classes that hold strings and have hooks. After the first, the library takes a shorter way,
//! and no longer calls the hooks that it has seen to do nothing.

use std::cell::Cell;

use uobject::prelude::*;
use uobject::{ErrorKind, ObjectArray};

use crate::support::*;

thread_local! {
    /// Runs once, in the next field default of a `Quiet`.
    static INTERRUPTION: Cell<Option<fn()>> = const { Cell::new(None) };
}

fn title() -> String {
    INTERRUPTION.take().inspect(|interrupt| interrupt());
    "Goblin".into()
}

#[uclass(hooks)]
struct Quiet {
    #[uproperty(default = title())]
    title: String,
    inits: u32,
}

impl Hooks for Quiet {
    fn post_init(this: Obj<Self>) {
        if this.borrow().title == "Tidy" {
            collect_garbage().unwrap();
        }
        this.borrow_mut().inits += u32::from(!this.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT));
    }
}

#[uclass(hooks)]
struct Loud {
    #[base]
    quiet: Quiet,
}

impl Hooks for Loud {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        // The parent's default body says nothing about this class.
        self.quiet.construct(init);
        log("construct");
    }

    fn begin_destroy(&mut self) {
        log("begin");
    }
}

#[uclass(hooks)]
struct QuietChildOfLoud {
    #[base]
    loud: Loud,
}

impl Hooks for QuietChildOfLoud {}

#[uclass(hooks)]
struct Lingering {
    #[base]
    quiet: Quiet,
}

impl Hooks for Lingering {
    fn is_ready_for_finish_destroy(&self) -> bool {
        log("asked");
        true
    }
}

fn row<T: uobject::Creatable>() -> Vec<Obj<T>> {
    Vec::from_iter((0..300).map(|_| make(None, Name::NONE)))
}

#[uobject::test]
fn each_overridden_hook_runs_for_each_object() {
    fn calls<T: uobject::Creatable + UClass>() -> [usize; 3] {
        default_object::<T>();
        let log = logged(|| row::<T>().iter().for_each(|object| object.destroy().unwrap()));
        ["construct", "begin", "asked"].map(|hook| log.iter().filter(|entry| *entry == hook).count())
    }
    assert_eq!(calls::<Quiet>(), [0, 0, 0]);
    assert_eq!(calls::<Loud>(), [300, 300, 0]);
    assert_eq!(calls::<QuietChildOfLoud>(), [300, 300, 0]);
    assert_eq!(calls::<Lingering>(), [0, 0, 300]);
}

#[uobject::test]
fn a_row_has_the_edited_defaults_and_survives_a_collection_in_its_hook() {
    row::<Quiet>();
    default_object::<Quiet>().borrow_mut().title = "Tidy".into();
    for _ in 0..3 {
        let object = make::<Quiet>(None, Name::NONE).borrow();
        assert_eq!((object.title.as_str(), object.inits), ("Tidy", 1));
    }
}

#[uobject::test]
fn a_default_object_that_is_edited_meanwhile_counts() {
    row::<Quiet>();
    INTERRUPTION.set(Some(|| default_object::<Quiet>().borrow_mut().title = "Orc".into()));
    assert_eq!(make::<Quiet>(None, Name::NONE).borrow().title, "Orc");
}

#[uobject::test]
fn a_failure_in_a_row_leaves_no_object_and_uses_up_no_name() {
    row::<Quiet>();
    INTERRUPTION.set(Some(|| panic!("no title")));
    assert_eq!(panic_message(|| make::<Quiet>(None, Name::NONE)), "no title");
    let guard = default_object::<Quiet>().borrow_mut();
    assert_error(new_object::<Quiet>(None, Name::NONE, None), ErrorKind::Borrowed, "Default__Quiet");
    drop(guard);
    assert_eq!((objects::<Quiet>().count(), make::<Quiet>(None, Name::NONE).name().number()), (300, Some(300)));
    ObjectArray::verify().unwrap();
}

#[uobject::test]
fn an_undo_takes_back_a_row_that_continues_an_earlier_one() {
    let (earlier, mut history) = (row::<Quiet>(), History::new());
    history.transact("Spawn", || Ok(row::<Quiet>())).unwrap();
    history.undo().unwrap();
    assert_eq!(Vec::from_iter(objects::<Quiet>()), earlier);
}
