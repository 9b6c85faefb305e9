use uobject::ErrorKind::*;
use uobject::prelude::*;

use crate::support::*;

#[uobject::test]
fn each_object_is_borrowed_like_a_ref_cell() {
    let (lamp, other) = (make::<Spotlight>(None, "Lamp"), make::<Spotlight>(None, "Other"));
    let readers: Vec<_> = (0..100).map(|_| lamp.borrow()).collect();
    other.borrow_mut().watts = readers[99].watts + 1;
    assert_error(lamp.try_borrow_mut(), Borrowed, "already borrowed");
    drop(readers);
    let writer = lamp.borrow_mut();
    assert_error(lamp.upcast::<Lamp>().try_borrow(), Borrowed, "already mutably borrowed");
    assert_error(lamp.get::<u32>("watts"), Borrowed, "already mutably borrowed");
    drop(writer);
    assert_eq!(lamp.try_borrow_mut().unwrap().watts + 1, other.borrow().watts);
}

#[uobject::test]
fn a_conflict_names_the_object_the_first_borrow_and_the_fix() {
    let lamp = make::<Lamp>(level(), "Lamp");
    let (open, line) = (lamp.borrow_mut(), line!());
    let message = panic_message(|| lamp.borrow());
    for words in ["/Game/Level.Lamp (Lamp)", &format!("{}:{line}:", file!()), "end that borrow first"] {
        assert!(message.contains(words), "{message}");
    }
    assert_error(collect_garbage(), Borrowed, "/Game/Level.Lamp");
    drop(open);
    assert_eq!(lamp.borrow().watts, 60);
}

#[uobject::test]
fn borrowing_through_a_dead_handle_panics_with_advice() {
    let lamp = make::<Lamp>(None, "Lamp");
    collect_garbage().unwrap();
    assert!(panic_message(|| lamp.borrow()).contains("a handle in a local variable is no root"));
    assert!(panic_message(|| Obj::<Lamp>::default().borrow_mut()).contains("never set"));
}

#[uobject::test]
fn a_destroyed_value_lasts_until_its_last_guard_ends() {
    let old = candle(level(), "Wax");
    let (first, second) = (old.borrow(), old.borrow());
    let while_open = logged(|| {
        level().destroy().unwrap();
        assert!(!old.is_alive() && old.try_borrow().is_err());
        assert_ne!(make::<Candle>(level(), "Wax"), old);
        drop(first);
        collect_garbage().unwrap();
    });
    assert_eq!((while_open.len(), second.label.as_str()), (0, "Wax"));
    assert_eq!(logged(|| drop(second)), ["drop Wax"]);
}

#[uobject::test]
fn an_object_may_destroy_itself_in_its_own_update() {
    candle(None, "Wax");
    let update = |this: Obj<Candle>, value: &mut Candle| {
        this.destroy().unwrap();
        value.label.push_str(" stub");
    };
    assert_eq!(logged(|| for_each_mut(update)), ["drop Wax stub"]);
}

#[uobject::test]
fn a_guard_stays_valid_while_the_table_grows() {
    let mut first = make::<Lamp>(None, "First").borrow_mut();
    for _ in 0..2000 {
        make::<Lamp>(None, Name::NONE);
    }
    first.watts = 7;
    drop(first);
    assert_eq!(find_object::<Lamp>(None, "First").unwrap().borrow().watts, 7);
}

#[uobject::test]
fn deferred_work_runs_in_order_once_no_borrow_is_open() {
    let lamp = make::<Lamp>(None, "Lamp");
    let mut open = lamp.borrow_mut();
    defer(move || lamp.borrow_mut().watts += 1);
    defer(move || lamp.borrow_mut().watts *= 10);
    open.watts = 1;
    drop(open);
    assert_eq!(lamp.borrow().watts, 20);
}

#[test]
fn guards_stay_on_their_thread() {
    struct Probe<T>(T);
    impl<T: Send> Probe<T> {
        const IS_SEND: bool = true;
    }
    trait Otherwise {
        const IS_SEND: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    let found = [Probe::<Obj<Lamp>>::IS_SEND, Probe::<Ref<Lamp>>::IS_SEND, Probe::<RefMut<Lamp>>::IS_SEND];
    assert_eq!(found, [true, false, false]);
}
