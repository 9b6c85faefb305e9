//! Users' code that panics while the library is taking something back.

use std::cell::Cell;
use std::sync::Arc;

use uobject::Result;
use uobject::package::{Format, read_package, write_package};
use uobject::prelude::*;

use crate::support::panics;

thread_local! {
    /// Makes the next `Drop` of a `Fuse` panic.
    static IS_LIT: Cell<bool> = const { Cell::new(false) };
    static IS_FAULTY: Cell<bool> = const { Cell::new(false) };
}

#[ustruct]
#[derive(Clone)]
struct Fuse(u8);

impl Drop for Fuse {
    fn drop(&mut self) {
        assert!(!IS_LIT.take(), "a lit fuse");
    }
}

#[uclass]
struct Bomb {
    fuse: [Fuse; 1],
    size: u8,
}

#[uclass(hooks)]
struct Crate {
    #[uproperty(subobject)]
    bomb: Obj<Bomb>,
}

fn fail_if_faulty() {
    IS_LIT.set(IS_FAULTY.take());
    assert!(!IS_LIT.get(), "a faulty hook");
}

impl Hooks for Crate {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        if IS_FAULTY.take() {
            IS_LIT.set(true);
            init.fail(Obj::<Object>::default().destroy().unwrap_err());
        }
    }
}

#[uclass(hooks)]
struct Cargo(#[base] Bomb);

impl Hooks for Cargo {
    fn post_load(_: Obj<Self>) {
        fail_if_faulty();
    }
}

#[uobject::test]
fn a_failed_recycling_is_taken_back_though_a_new_part_panics_in_its_drop() -> Result<()> {
    let old = new_object::<Crate>(None, "Crate", None)?;
    old.borrow().bomb.borrow_mut().size = 3;
    let recycle = || {
        IS_FAULTY.set(true);
        assert!(new_object::<Crate>(None, "Crate", None).is_err());
        assert!(!IS_LIT.get() && !old.is_alive());
        Ok(())
    };
    let mut history = History::new();
    history.transact("Recycle", recycle)?;
    history.undo()?;
    assert_eq!(old.borrow().bomb.borrow().size, 3);
    ObjectArray::verify()
}

#[uobject::test]
fn a_failed_load_is_taken_back_though_a_drop_panics() -> Result<()> {
    let (package, mut file) = (create_package("/Game/Hold")?, Vec::new());
    let kept = new_object::<Bomb>(package, "Kept", None)?;
    let cargo = new_object::<Cargo>(package, "Cargo", None)?;
    write_package(package, &mut file, Format::Binary)?;
    cargo.destroy()?;
    kept.borrow_mut().size = 3;

    IS_FAULTY.set(true);
    assert!(panics(|| read_package(&file[..])));
    assert!(!IS_LIT.get());
    assert_eq!((find_object::<Cargo>(package, "Cargo"), kept.borrow().size), (None, 3));
    ObjectArray::verify()
}

#[uobject::test]
fn a_transaction_ends_though_a_needless_copy_panics_in_its_drop() -> Result<()> {
    let (bomb, mut history) = (new_object::<Bomb>(None, "Bomb", None)?, History::new());
    history.begin("Outer")?;
    bomb.borrow_mut().size = 1;
    new_object::<Bomb>(None, "Brief", None)?.destroy()?;
    IS_LIT.set(true);
    history.end()?;
    assert!(!IS_LIT.get() && !history.is_open());
    assert!(history.undo()?);
    assert_eq!(bomb.borrow().size, 0);
    Ok(())
}

#[uobject::test]
fn a_history_that_is_dropped_by_a_panic_passes_on_no_second_one() -> Result<()> {
    let bomb = new_object::<Bomb>(None, "Bomb", None)?;
    assert!(panics(|| {
        let mut history = History::new();
        history.begin("Abandoned").unwrap();
        bomb.borrow_mut().fuse[0].0 = 1;
        IS_FAULTY.set(true);
        fail_if_faulty();
    }));
    assert!(!IS_LIT.get());
    History::new().transact("Next", || bomb.set("size", 2))
}

#[uobject::test]
fn a_snapshot_is_dropped_though_the_end_of_its_guard_panics() -> Result<()> {
    /// Its `Clone` leaves a job for the end of the guard under which it is read.
    #[ustruct]
    struct Traitor(#[uproperty(skip)] Arc<()>);

    impl Clone for Traitor {
        fn clone(&self) -> Self {
            defer(|| assert!(!IS_FAULTY.take(), "a faulty job"));
            Traitor(self.0.clone())
        }
    }

    #[uclass]
    struct Camp {
        size: u8,
        traitor: [Traitor; 1],
    }

    let camp = new_object::<Camp>(None, "Camp", None)?;
    let shares = camp.borrow().traitor[0].0.clone();
    IS_FAULTY.set(true);
    assert!(panics(|| camp.edit_with(|camp| camp.size = 1)));
    assert_eq!(Arc::strong_count(&shares), 2);
    Ok(())
}

#[ustruct]
#[derive(Clone, PartialEq, Eq)]
struct Touchy(u8);

impl std::hash::Hash for Touchy {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        assert!(!IS_FAULTY.get(), "a faulty hash");
        self.0.hash(state);
    }
}

#[uclass]
struct Shelf {
    keys: std::collections::HashSet<Touchy>,
}

#[uobject::test]
fn a_recycling_is_undone_whole_though_comparing_its_values_panics() -> Result<()> {
    let mut history = History::new();
    let [shelf, template] = ["Shelf", "Template"].map(|name| new_object::<Shelf>(None, name, None).unwrap());
    shelf.borrow_mut().keys.extend([Touchy(1), Touchy(2)]);
    template.borrow_mut().keys.extend([Touchy(3), Touchy(4)]);
    history.transact("Recycle", || new_object(None, "Shelf", Some(template)))?;
    IS_FAULTY.set(true);
    panics(|| history.undo());
    IS_FAULTY.set(false);
    assert!(shelf.borrow().keys.contains(&Touchy(1)));
    assert_eq!((history.undo_steps().len(), history.redo_steps().len()), (0, 1));
    history.clear();
    assert_eq!(history.bytes(), 0);
    Ok(())
}
