//! Versions of a run-time class share their objects, their images and, between realms, the `Class` itself.

use uobject::prelude::*;
use uobject::runtime::{ClassBuilder, NewProperty};
use uobject::{Checkpoint, ErrorKind, IntoValue, PropertyPath, Result, for_each_slice_mut};

use crate::support::{kind_of, panics};
use crate::traps::{Trapped, has_sprung, set_trap};

#[uclass]
#[repr(align(64))]
struct Beast {
    name: String,
}

#[ufunctions]
impl Beast {
    #[uvirtual]
    #[ufunction]
    fn grow(this: &mut This<Self>) {
        this.name.push('+');
    }
}

fn wolf_with(trait_: impl IntoValue) -> ClassBuilder {
    ClassBuilder::new("Wolf", Beast::static_class()).property(NewProperty::new("trait", trait_))
}

fn one_of(class: &'static Class) -> Result<Obj<Beast>> {
    ObjectBuilder::new().class(class).build()
}

#[uobject::test]
fn a_path_and_a_checkpoint_outlive_the_type_of_their_property() -> Result<()> {
    let wolf = one_of(wolf_with(vec![1_u64, 2]).define()?)?;
    let (path, checkpoint) = (PropertyPath::new(wolf.class(), "trait")?, Checkpoint::take()?);
    wolf.borrow_mut().name = "Grey".into();
    wolf_with("shy".to_owned()).define()?;
    assert!(path.get::<Vec<u64>>(wolf).is_err());
    wolf.destroy()?;
    checkpoint.restore()?;
    assert_eq!((wolf.get::<String>("trait")?.as_str(), wolf.borrow().name.as_str()), ("shy", ""));
    ObjectArray::verify()
}

#[test]
fn a_path_from_an_ended_realm_does_not_mistake_the_class_that_reuses_its_own() -> Result<()> {
    let path = Realm::new().enter(|| PropertyPath::new(wolf_with([7_usize; 3]).define()?, "trait"))?;
    Realm::new().enter(|| {
        let wolf = one_of(wolf_with("shy".to_owned()).define()?)?;
        assert!(path.get::<[usize; 3]>(wolf).is_err() && path.set(wolf, [1_usize; 3]).is_err());
        assert_eq!(wolf.get::<String>("trait")?, "shy");
        Ok(())
    })
}

#[uobject::test]
fn the_clone_that_a_checkpoint_asks_for_cannot_redefine_its_class() -> Result<()> {
    let wolf = one_of(wolf_with(Trapped("old".into())).define()?)?;
    let checkpoint = Checkpoint::take()?;
    set_trap(|| assert_eq!(kind_of(wolf_with(1_u8).define()), Some(ErrorKind::NotAllowed)));
    wolf.borrow_mut().name = "Grey".into();
    assert!(has_sprung());
    checkpoint.restore()?;
    assert_eq!(wolf.get::<String>("trait.0")?, "old");
    ObjectArray::verify()
}

#[uobject::test]
fn an_override_may_destroy_its_object_but_not_replace_itself() -> Result<()> {
    let doomed = wolf_with("fierce".to_owned()).override_function("grow", |call| {
        assert_eq!(kind_of(wolf_with(0_u8).define()), Some(ErrorKind::Borrowed));
        call.call_parent()?;
        call.this().destroy()
    });
    let wolf = one_of(doomed.define()?)?;
    let mut guard = wolf.borrow_mut();
    guard.grow();
    assert_eq!((guard.name.as_str(), wolf.is_alive()), ("+", false));
    drop(guard);
    ObjectArray::verify()
}

#[uobject::test]
fn a_slice_never_spans_the_added_properties() -> Result<()> {
    let class = wolf_with("shy".to_owned()).define()?;
    let pack = [(); 3].map(|()| one_of(class).unwrap());
    for_each_slice_mut::<Beast>(|_, beasts| {
        assert_eq!((beasts.len(), beasts.as_ptr().addr() % 64), (1, 0));
        beasts[0] = Beast { name: "new".into() };
    })?;
    assert!(pack.iter().all(|wolf| wolf.borrow().name == "new" && wolf.get::<String>("trait").unwrap() == "shy"));
    Ok(())
}

/// Sets a trap for the clone that comes after so many others.
fn after_clones(count: usize, trap: impl FnOnce() + 'static) {
    set_trap(move || if count == 0 { trap() } else { after_clones(count - 1, trap) });
}

#[test]
fn objects_match_their_class_whatever_a_clone_does_during_a_redefinition() {
    let old = || wolf_with(Trapped("old".into()));
    let new = move || old().property(NewProperty::new("loot", Trapped("bone".into())));
    type Trap = Box<dyn FnOnce()>;
    let mischiefs: [&dyn Fn(Obj<Beast>) -> Trap; 3] =
        [&|_| Box::new(|| panic!("in a clone")), &|wolf| Box::new(move || _ = wolf.edit("loot.0", "fur")), &|_| {
            Box::new(move || _ = old().property(NewProperty::new("age", 1)).define())
        }];
    let is_met = |mischief: &dyn Fn(_) -> Trap, count| -> Result<bool> {
        let class = old().define()?;
        let pack = [one_of(class)?, one_of(class)?];
        after_clones(count, mischief(pack[1]));
        panics(|| new().define());
        let is_met = has_sprung();
        for expected in [class.properties().len(), 2] {
            for wolf in pack.into_iter().chain([one_of(class)?]) {
                assert_eq!((wolf.reflect()?.len(), wolf.reflect()?.fields().len()), (expected, expected), "{count}");
            }
            old().define()?;
        }
        ObjectArray::verify().map(|()| is_met)
    };
    for mischief in mischiefs {
        assert!((0..).take_while(|&count| Realm::new().enter(|| is_met(mischief, count)).unwrap()).count() > 3);
    }
}
