//! Commands on whole objects.

use uobject::frame::Node;
use uobject::prelude::*;
use uobject::{ErrorKind, Result};
use uobject_panel::{Action, create, destroy, duplicate, instantiate, rename};

use crate::support::*;

fn names<T>(objects: impl IntoIterator<Item = Obj<T>>) -> Vec<String> {
    objects.into_iter().map(|object| object.name_text()).collect()
}

#[uobject::test]
fn objects_are_made_copied_renamed_and_destroyed_in_steps() -> Result<()> {
    let (level, prefab, mut history) = (level().erase(), prefab().erase(), History::new());
    let boss = create(&mut history, Boss::static_class(), level, Some("Boss"))?;
    let placed = instantiate(&mut history, prefab, level, Some("Orc_4"))?;
    let wheel = boss.first_inner().unwrap();
    let copies = duplicate(&mut history, &[boss, wheel, placed, boss])?;
    assert_eq!((names(copies.clone()), copies[1].archetype()), (vec!["Boss_1".into(), "Orc_5".into()], Some(prefab)));
    rename(&mut history, boss, "King")?;
    destroy(&mut history, &copies)?;
    assert_eq!(
        labels(&history),
        ["Delete 2 objects", "Rename Boss", "Duplicate 4 objects", "Place Prefab", "Create Boss"]
    );

    assert_refused(create(&mut history, Actor::static_class(), level, Some("King")), ErrorKind::NameTaken, "King");
    assert_refused(instantiate(&mut history, boss, level, None), ErrorKind::NotAllowed, "no prefab");
    assert_refused(rename(&mut history, boss, ""), ErrorKind::InvalidName, "needs a name");
    assert_refused(duplicate(&mut history, &[level]), ErrorKind::NotAllowed, "package");
    assert_eq!(names(level.inner_objects()), ["King", "Orc_4"]);
    while history.undo()? {}
    assert_eq!(level.first_inner(), None);
    Ok(())
}

#[uobject::test]
fn what_the_user_made_outlives_the_history_and_is_saved() -> Result<()> {
    let (level, mut history) = (level(), History::new());
    level.add_to_root();
    let made = create(&mut history, Actor::static_class(), level.erase(), None)?;
    act(&mut history, made, "spares", Action::Insert(None))?;
    act(&mut history, made, "spares[0].size", text("3"))?;
    duplicate(&mut history, &[made])?;
    drop(history);
    collect_garbage()?;
    let folder = save_level();
    Realm::new().enter(|| {
        let loaded = load_package(folder.path().join("Level.json"))?.package();
        let sizes = loaded.inner_objects().map(|actor| actor.get::<u32>("spares[0].size").unwrap());
        assert_eq!(Vec::from_iter(sizes), [3, 3]);
        Ok(())
    })
}

#[uobject::test]
fn nodes_stay_in_step_with_their_parents() -> Result<()> {
    let (scene, mut history) = (new_object::<Node>(level(), "Scene", None)?, History::new());
    let [a, b] = ["A", "B"].map(|name| create(&mut history, Node::static_class(), scene.erase(), Some(name)).unwrap());
    duplicate(&mut history, &[a])?;
    assert_eq!(names(scene.children()), ["A", "A_1", "B"]);
    act(&mut history, scene, "children[2]", Action::MoveTo(0))?;
    destroy(&mut history, &[a])?;
    assert_eq!((names(scene.children()), look(scene, "children").children), (vec!["B".into(), "A_1".into()], 2));
    act(&mut history, scene, "children[0]", Action::Remove)?;
    assert!(!b.is_alive());
    for _ in 0..3 {
        history.undo()?;
    }
    assert_eq!(names(scene.children()), ["A", "A_1", "B"]);
    Ok(())
}
