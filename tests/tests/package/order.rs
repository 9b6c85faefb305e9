//! Siblings keep their order.

use uobject::Result;
use uobject::frame::Node;
use uobject::package::Document;
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

#[uobject::test]
fn any_order_comes_back_also_around_subobjects_and_in_a_reload() -> Result<()> {
    let boss = make::<Enemy>(level(), "Boss", |_| {});
    for name in ["Sky", "Floor", "Actor_2", "Actor_1"] {
        make::<Mesh>(level(), name, |_| {});
        make::<Mesh>(boss, name, |_| {});
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut shuffle = || {
        [level().erase(), boss.erase()].into_iter().try_for_each(|outer| {
            let mut inner = Vec::from_iter(outer.inner_objects());
            rng.shuffle(&mut inner);
            inner.into_iter().try_for_each(|object| object.move_before(None))
        })
    };
    let order = || [names_in(level()), names_in(at::<Enemy>("/Game/Level.Boss"))];
    (0..10).try_for_each(|_| {
        shuffle()?;
        let (expected, saved) = (order(), json(level()));
        after_trip(level(), |_| assert_eq!(order(), expected));
        shuffle()?;
        drop(load(saved));
        assert_eq!(order(), expected);
        Ok(())
    })
}

#[uobject::test]
fn child_nodes_come_back_in_their_order() -> Result<()> {
    let root = new_object::<Node>(level(), "Root", None)?;
    ["Z", "A", "M"].into_iter().try_for_each(|name| root.add_child(new_object::<Node>(None, name, None)?))?;
    after_trip(level(), |_| {
        let root = at::<Node>("/Game/Level.Root");
        assert_eq!(Vec::from_iter(root.children().map(|child| child.name().to_string())), ["Z", "A", "M"]);
        assert_eq!(names_in(root), ["Z", "A", "M"]);
    });
    Ok(())
}

#[uobject::test]
fn what_a_merge_may_leave_of_an_order_loses_no_object() {
    let object = |(name, after)| format!(r#""{name}": {{"class": "Mesh", "after": "{after}"}}"#);
    let objects = [("A", "B"), ("B", "A"), ("C", "Gone"), ("D", "f"), ("E", "F"), ("F", "")].map(object).join(",");
    let loaded = load(format!(r#"{{"uobject": 2, "package": "/Game/Level", "objects": {{{objects}}}}}"#));
    assert_eq!(names_in(loaded.package()), ["F", "D", "E", "A", "B", "C"]);
}

#[uobject::test]
fn a_diff_tells_of_a_new_order() -> Result<()> {
    let [a, _] = ["A", "B"].map(|name| make::<Mesh>(level(), name, |_| {}));
    let before = Document::of(level())?;
    a.move_before(None)?;
    assert_eq!(before.diff(&Document::of(level())?)[0].to_string(), "~ /Game/Level.A @after = None -> B");
    Ok(())
}

#[uobject::test]
fn a_new_order_is_undone_and_redone_also_across_a_save() -> Result<()> {
    let [first, _, last] = ["A", "B", "C"].map(|name| make::<Actor>(level(), name, |_| {}));
    let mut history = History::new();
    history.transact("Reorder", || last.move_before(Some(first.erase())))?;
    after_trip(level(), |loaded| assert_eq!(names_in(loaded.package()), ["C", "A", "B"]));
    history.undo()?;
    after_trip(level(), |loaded| assert_eq!(names_in(loaded.package()), ["A", "B", "C"]));
    history.redo().map(|_| assert_eq!(names_in(level()), ["C", "A", "B"]))
}
