//! The `Clone`, `Default` and `Drop` of a value run in the middle of the library's work, and may call the library.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use uobject::package::{Format, unload_package, write_package};
use uobject::prelude::*;
use uobject::{ChangeCursor, Checkpoint, ErrorKind, Events, ObjectInitializer, Result, add_listener};

use crate::support::{kind_of, log, panics, take_log};
use crate::traps::{Trapped, has_sprung, set_trap, spring};

#[uclass]
struct Shelf {
    label: String,
    books: Vec<Trapped>,
}

fn shelf(name: &str) -> Result<Obj<Shelf>> {
    new_object::<Shelf>(None, name, None).inspect(|shelf| shelf.borrow_mut().books.push(Trapped::default()))
}

#[uobject::test]
fn a_job_that_a_clone_defers_waits_until_the_library_has_let_go_of_the_object() -> Result<()> {
    let shelf = shelf("Shelf")?;
    let _checkpoint = Checkpoint::take()?;
    set_trap(move || defer(move || shelf.borrow_mut().label.push_str(" and job")));
    shelf.borrow_mut().label.push_str("write");
    assert_eq!(shelf.borrow().label, "write and job");
    Ok(())
}

#[uobject::test]
fn a_clone_cannot_restore_a_checkpoint_while_a_transaction_ends() -> Result<()> {
    let (shelf, checkpoint) = (shelf("Shelf")?, Checkpoint::take()?);
    History::new().transact("Clear", || {
        shelf.borrow_mut().books.clear();
        set_trap(move || log(format!("{:?}", kind_of(checkpoint.restore()))));
        Ok(())
    })?;
    assert_eq!((take_log(), shelf.borrow().books.len()), (vec!["Some(NotAllowed)".to_owned()], 0));
    ObjectArray::verify()
}

#[uobject::test]
fn a_cursor_that_a_clone_reads_does_not_miss_the_write_that_follows() -> Result<()> {
    let (shelf, cursor) = (shelf("Shelf")?, Rc::new(RefCell::new(ChangeCursor::of::<Shelf>())));
    let (_checkpoint, in_trap) = (Checkpoint::take()?, cursor.clone());
    shelf.set_flags(ObjectFlags::TRANSIENT, true)?;
    set_trap(move || drop(in_trap.borrow_mut().read()));
    shelf.borrow_mut().label.push('x');
    assert!(has_sprung());
    assert_eq!(cursor.borrow_mut().read()?.len(), 1);
    Ok(())
}

#[uobject::test]
fn a_cursor_agrees_with_the_realm_though_a_listener_overtakes_an_event() -> Result<()> {
    let (shelves, mut cursor) = ([shelf("A")?, shelf("B")?], ChangeCursor::of::<Shelf>());
    let checkpoint = cursor.read().and(Checkpoint::take())?;
    shelves.iter().try_for_each(Obj::destroy)?;
    add_listener(Events::CREATED, move |_| shelves.iter().for_each(|shelf| drop(shelf.destroy())));
    checkpoint.restore()?;
    assert_eq!(Vec::from_iter(cursor.read()?.iter().map(|touched| touched.events)), [Events::DESTROYED; 2]);
    Ok(())
}

#[uobject::test]
fn a_restore_during_a_sweep_tells_of_each_object_that_the_sweep_has_killed() -> Result<()> {
    for steps in 0..40 {
        Realm::new().enter(|| {
            Shelf::static_class().default_object()?;
            let (mut cursor, checkpoint) = (ChangeCursor::of::<Shelf>(), Checkpoint::take()?);
            (0..300).try_for_each(|number| shelf(&format!("Shelf{number}")).map(drop))?;
            cursor.read()?;
            (0..steps).try_for_each(|_| collect_step(std::time::Duration::ZERO).map(drop))?;
            checkpoint.restore()?;
            assert_eq!(cursor.read()?.len(), 300, "after {steps} steps");
            Result::<()>::Ok(())
        })?;
    }
    Ok(())
}

#[uclass(hooks)]
struct Vault {
    #[uproperty(default = { spring(); 1 })]
    gold: u32,
}

impl Hooks for Vault {
    fn construct(&mut self, _: &mut ObjectInitializer) {
        spring();
    }

    fn pre_save(_: Obj<Self>) {
        spring();
    }
}

#[uobject::test]
fn a_job_that_a_constructor_defers_cannot_take_a_checkpoint_of_half_an_object() -> Result<()> {
    Vault::static_class().default_object()?;
    set_trap(|| defer(|| log(format!("{:?}", kind_of(Checkpoint::take())))));
    new_object::<Vault>(None, "Vault", None)?;
    assert_eq!(take_log(), ["Some(Borrowed)"]);
    Ok(())
}

#[uobject::test]
fn an_object_that_ends_while_it_is_being_recycled_is_reported() -> Result<()> {
    let (vault, mut cursor) = (new_object::<Vault>(None, "Vault", None)?, ChangeCursor::of::<Vault>());
    add_listener(Events::DESTROYED, move |event| _ = (event.object() == vault.erase()).then(|| log("destroyed")));
    cursor.read()?;
    set_trap(move || vault.destroy().unwrap());
    assert_eq!(kind_of(new_object::<Vault>(None, "Vault", None)), Some(ErrorKind::Dead));
    assert_eq!((take_log().len(), cursor.read()?[0].events), (1, Events::DESTROYED));
    Ok(())
}

#[uobject::test]
fn the_defaults_that_replace_a_lost_value_are_made_before_a_restore_begins() -> Result<()> {
    let package = create_package("/Game/Bank")?;
    let vault = new_object::<Vault>(package, "Vault", None)?;
    vault.borrow_mut().gold = 7;
    let checkpoint = Checkpoint::take()?;
    set_trap(|| panic!("no default"));
    assert!(panics(|| new_object::<Vault>(package, "Vault", None)));
    set_trap(move || assert_eq!(create_package("/Game/Bank").unwrap(), package));
    checkpoint.restore()?;
    assert!(has_sprung() && vault.borrow().gold == 7);
    ObjectArray::verify()
}

#[uobject::test]
fn a_restore_that_cannot_replace_a_lost_value_can_be_tried_again() -> Result<()> {
    let vault = new_object::<Vault>(None, "Vault", None)?;
    vault.borrow_mut().gold = 7;
    let checkpoint = Checkpoint::take()?;
    set_trap(|| panic!("no default"));
    assert!(panics(|| new_object::<Vault>(None, "Vault", None)));
    set_trap(|| {
        set_trap(|| panic!("still no default"));
        panic!("no default");
    });
    assert!(panics(|| checkpoint.restore()) && !vault.is_alive());
    ObjectArray::verify()?;
    checkpoint.restore()?;
    assert_eq!(vault.borrow().gold, 7);
    ObjectArray::verify()
}

#[uobject::test]
fn a_package_that_a_hook_unloads_during_its_save_is_not_written() -> Result<()> {
    let (package, mut file) = (create_package("/Game/Bank")?, Vec::new());
    new_object::<Vault>(package, "Vault", None)?;
    set_trap(move || unload_package(package).unwrap());
    assert_eq!((kind_of(write_package(package, &mut file, Format::Json)), file.len()), (Some(ErrorKind::Dead), 0));
    Ok(())
}

#[ustruct]
#[derive(Clone)]
struct Fuse(u8);

thread_local!(static IS_LIT: Cell<bool> = const { Cell::new(false) });

impl Drop for Fuse {
    fn drop(&mut self) {
        assert!(!IS_LIT.take(), "it blows");
    }
}

#[uclass]
struct Mine {
    fuse: Fuse,
    target: Option<Strong<Shelf>>,
}

#[uobject::test]
fn a_panic_in_one_property_of_a_checkpoints_copy_leaks_no_count_in_the_next() -> Result<()> {
    let (shelf, mine) = (shelf("Shelf")?, new_object::<Mine>(None, "Mine", None)?);
    mine.borrow_mut().target = Some(shelf.retain());
    let checkpoint = Checkpoint::take()?;
    mine.borrow_mut().fuse.0 = 1;
    IS_LIT.set(true);
    assert!(panics(|| checkpoint.restore()));
    assert_eq!((shelf.ref_count(), mine.borrow().fuse.0), (1, 0));
    Ok(())
}

fn prefab_with_instances() -> Result<(Obj<Shelf>, [Obj<Shelf>; 2])> {
    let prefab = shelf("Prefab")?;
    prefab.set_flags(ObjectFlags::ARCHETYPE, true)?;
    Ok((prefab, [new_object(None, "A", Some(prefab))?, new_object(None, "B", Some(prefab))?]))
}

#[uobject::test]
fn a_panic_over_one_instance_does_not_leave_the_others_behind() -> Result<()> {
    let (prefab, [first, second]) = prefab_with_instances()?;
    add_listener(Events::ABOUT_TO_CHANGE, move |event| assert!(event.object() != first.erase(), "not this one"));
    assert!(panics(|| prefab.borrow_mut().label = "New".into()));
    assert_eq!(second.borrow().label, "New");
    Ok(())
}

#[uobject::test]
fn instances_go_on_following_after_a_panic_has_cut_their_unloading_short() -> Result<()> {
    let package = create_package("/Game/Library")?;
    let (prefab, instances) = prefab_with_instances()?;
    instances.iter().chain([&prefab]).try_for_each(|shelf| shelf.rename(package, shelf.name()))?;
    set_trap(|| set_trap(|| panic!("no copy for the second instance")));
    assert!(panics(|| unload_package(package)));
    prefab.edit("label", "New")?;
    assert_eq!(instances.map(|shelf| shelf.borrow().label.clone()), ["New", "New"]);
    Ok(())
}

thread_local!(static TICKETS: Arc<()> = Arc::default());

/// Counts its copies.
#[ustruct]
struct Ticket {
    seat: u32,
    #[uproperty(skip)]
    copies: Option<Arc<()>>,
}

impl Clone for Ticket {
    fn clone(&self) -> Ticket {
        spring();
        Ticket { seat: self.seat, copies: Some(TICKETS.with(Clone::clone)) }
    }
}

#[uclass]
struct Wallet {
    tickets: Vec<Ticket>,
}

#[test]
fn a_job_that_panics_as_the_library_ends_a_borrow_leaks_no_copy() {
    type Use = fn(Obj<Wallet>) -> Result<()>;
    let uses: [Use; 6] = [
        |wallet| wallet.get::<Vec<Ticket>>("tickets").map(drop),
        |wallet| uobject::PropertyPath::new(wallet.class(), "tickets")?.get::<Vec<Ticket>>(wallet).map(drop),
        |wallet| wallet.set_text("tickets", "((seat=2))"),
        |wallet| wallet.edit_with(|wallet| wallet.tickets.clone()).map(drop),
        |wallet| wallet.apply_to_archetype(""),
        |wallet| wallet.swap_prefab(find_object::<Wallet>(None, "Other").unwrap()).map(drop),
    ];
    for (number, use_wallet) in uses.into_iter().enumerate() {
        // Each copy that the call makes has its turn.
        for copies_before in 0.. {
            let has_panicked = Realm::new().enter(|| {
                let prefab = |name| ObjectBuilder::<Wallet>::new().name(name).flags(ObjectFlags::ARCHETYPE).build();
                let wallet = new_object(None, "Wallet", Some(prefab("Other").and(prefab("Prefab")).unwrap())).unwrap();
                wallet.borrow_mut().tickets.push(Ticket { seat: 1, copies: None });
                in_a_later_clone(copies_before, || defer(|| panic!("a job has failed")));
                let has_panicked = panics(|| use_wallet(wallet));
                // This takes away a trap that is left.
                has_sprung();
                has_panicked
            });
            assert_eq!(TICKETS.with(Arc::strong_count), 1, "use {number}, copy {copies_before}");
            if !has_panicked {
                assert!(copies_before > 0, "use {number} has made no copy");
                break;
            }
        }
    }
}

fn in_a_later_clone(copies_before: usize, act: fn()) {
    set_trap(move || match copies_before {
        0 => act(),
        _ => in_a_later_clone(copies_before - 1, act),
    });
}

#[uclass]
struct Cabinet {
    books: Vec<Trapped>,
    label: String,
    #[uproperty(instanced)]
    drawers: Vec<Obj<Shelf>>,
}

#[test]
fn a_clone_that_panics_keeps_an_instance_from_following_no_other_member() -> Result<()> {
    let mut failures = 0;
    for copies_before in 0..8 {
        Realm::new().enter(|| {
            let prefab = new_object::<Cabinet>(None, "Prefab", None)?;
            prefab.set_flags(ObjectFlags::ARCHETYPE, true)?;
            let drawer = new_object(prefab, "Drawer", None)?;
            prefab.borrow_mut().drawers.push(drawer);
            let placed = new_object(None, "Placed", Some(prefab))?;

            let mut guard = prefab.borrow_mut();
            (guard.books, guard.label, guard.drawers) = (vec![Trapped::default()], "Oak".into(), Vec::new());
            in_a_later_clone(copies_before, || panic!("no copy"));
            failures += u32::from(panics(|| drop(guard)));
            set_trap(|| ());
            assert_eq!((placed.get::<String>("label")?, placed.nested_objects().count()), ("Oak".into(), 0));
            ObjectArray::verify()
        })?;
    }
    assert!(failures > 0);
    Ok(())
}

#[uobject::test]
fn a_cursor_that_a_listener_reads_has_all_that_has_come_with_the_first_object() -> Result<()> {
    let prefab = new_object::<Cabinet>(None, "Prefab", None)?;
    let drawer = new_object(prefab, "Drawer", None)?;
    prefab.borrow_mut().drawers.push(drawer);
    let cursor = Arc::new(std::sync::Mutex::new(ChangeCursor::new(|class| class.name() != "Package")));
    let read = move || cursor.lock().unwrap().read().unwrap().len();
    read();
    let in_listener = read.clone();
    add_listener(Events::CREATED | Events::DESTROYED, move |_| log(in_listener().to_string()));

    let placed = new_object(None, "Placed", Some(prefab))?;
    assert_eq!(take_log(), ["2", "0"]);
    let mut tombstone = placed.bury("a test")?;
    assert_eq!(take_log(), ["2", "0"]);
    tombstone.revive()?;
    assert_eq!(take_log(), ["2", "0"]);
    Ok(())
}
