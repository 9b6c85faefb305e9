//! The objects take part in every feature.

use uobject::reflect::Patch;
use uobject::{ChangeCause, ChangeCursor};

use crate::support::*;

fn full() -> &'static Class {
    (wolf().property(NewProperty::new("loot", vec!["Pelt"])))
        .property(NewProperty::new("den", Spot { x: 1.0, y: 2.0 }))
        .property(NewProperty::new("mate", Obj::<Monster>::default()))
        .property(NewProperty::new("mood", 5).flags(FieldFlags::TRANSIENT))
        .property(NewProperty::new("bite", 3).flags(FieldFlags::CONFIG))
        .property(NewProperty::new("cubs", Vec::<Obj<Monster>>::new()).flags(FieldFlags::INSTANCED))
        .define()
        .unwrap()
}

#[uobject::test]
fn loops_and_paths_reach_them() -> Result<()> {
    let all = Vec::from_iter((0..300).map(|_| spawn(full())));
    for_each_mut::<Monster>(|_, monster| monster.health += 1);
    uobject::for_each_slice_mut::<Monster>(|_, monsters| monsters.iter_mut().for_each(|it| it.health += 1))?;
    assert!(all.iter().all(|it| it.borrow().health == 102 && it.get_text("loot").unwrap() == "(\"Pelt\")"));
    all[0].set("mate", all[1])?;
    all[0].set("mate.den.y", 7)?;
    all[1].set_text("", "(health=1, bite=9)")?;
    assert_eq!((int(all[1], "den.y"), int(all[1], "bite"), int(all[2], "den.y")), (7, 9, 2));
    ObjectArray::verify()
}

#[uobject::test]
fn a_path_reads_and_sets_leaves_whoever_watches() -> Result<()> {
    let (grey, mut history) = (spawn(full()), History::new());
    for text in ["health", "den.y", "bite"] {
        let path = PropertyPath::new(full(), text)?;
        path.set_scalar(grey, Scalar::F64(8.0))?;
        let mut cursor = ChangeCursor::of::<Monster>();
        cursor.read()?;
        assert_eq!(path.set_scalar(grey, Scalar::Text("x")).unwrap_err().kind(), ErrorKind::WrongType);
        assert!(cursor.read()?.is_empty());
        history.transact("Set", || path.set_scalar(grey, Scalar::Int(9)))?;
        assert_eq!((cursor.read()?.len(), path.read(grey, |value| value.get::<i32>())??), (1, 9));
        history.undo()?;
        assert_eq!(path.get::<i32>(grey)?, 8);
    }
    Ok(())
}

#[uobject::test]
fn added_references_keep_objects_alive_and_cycles_are_freed() -> Result<()> {
    let [root, mate, one, other] = [(); 4].map(|()| spawn(full()));
    root.add_to_root();
    [(root, mate), (one, other), (other, one)].iter().try_for_each(|(from, to)| from.set("mate", *to))?;
    collect_garbage()?;
    assert_eq!([mate, one, other].map(|it| it.is_alive()), [true, false, false]);
    assert!(format!("{:?}", why_alive(mate)).contains("mate"));
    assert_eq!(Vec::from_iter(full().reference_link().map(|field| field.name())), ["mate", "cubs"]);
    Ok(())
}

#[uobject::test]
fn a_duplicate_has_its_own_parts_and_no_transient_values() -> Result<()> {
    let grey = spawn(full());
    let cub = new_object::<Monster>(grey, "Cub", None)?;
    grey.set("cubs", vec![cub]).and(grey.set("mood", 9)).and(grey.set("mate", grey))?;
    let copy = duplicate_object(grey, None, "Copy")?;
    assert_eq!(copy.get::<Obj<Monster>>("cubs[0]")?.outer(), Some(copy.erase()));
    assert_eq!((int(copy, "mood"), copy.get::<Obj<Monster>>("mate")?), (5, copy));
    Ok(())
}

#[uobject::test]
fn instances_follow_their_prefab_through_undo() -> Result<()> {
    let (template, mut history) = (prefab(full()), History::new());
    let (follower, own) = (instance(template), instance(template));
    own.edit("den.x", 5)?;
    history.transact("Move", || template.set_text("den", "(x=8, y=9)"))?;
    assert_eq!([int(follower, "den.x"), int(own, "den.x"), int(own, "den.y")], [8, 5, 9]);
    assert_eq!(own.overrides()?, ["den.x"]);
    history.undo()?;
    assert_eq!([int(follower, "den.x"), int(own, "den.x"), int(own, "den.y")], [1, 5, 2]);
    Ok(())
}

#[uobject::test]
fn config_reaches_them_whether_it_comes_before_or_after_the_class() -> Result<()> {
    configure("[/Script/zoo.Monster]\nSpeed=4\n[/Script/pack.Wolf]\nBite=7");
    let grey = spawn(full());
    assert_eq!((grey.borrow().speed, int(grey, "bite")), (4.0, 7));
    assert!(configure("[/Script/pack.Wolf]\nSpeed=2").is_empty());
    assert_eq!((grey.borrow().speed, int(grey, "bite"), int(spawn(full()), "bite")), (2.0, 3, 3));
    Ok(())
}

#[uobject::test]
fn a_patch_carries_added_properties() -> Result<()> {
    let (model, replica) = (spawn(full()), spawn(full()));
    model.set("loot", vec!["Pelt", "Fang"])?;
    let patch = Patch::between(&*replica.reflect()?, &*model.reflect()?)?;
    let bytes = postcard::to_stdvec(&patch).unwrap();
    replica
        .apply(Patch::read_from(patch.ty(), &mut postcard::Deserializer::from_bytes(&bytes))?, ChangeCause::Network)?;
    assert_eq!(replica.get::<String>("loot[1]")?, "Fang");
    Ok(())
}

#[uobject::test]
fn the_inspector_and_the_console_show_them() -> Result<()> {
    let grey = spawn_in(create_package("/Game/Den")?, "Grey", full());
    uobject::inspect::Console::new().run("set /Game/Den.Grey loot (Antler)")?;
    assert_eq!(grey.get::<Vec<String>>("loot")?, ["Antler"]);
    let folder = tempfile::tempdir().unwrap();
    uobject::inspect::save_html(folder.path().join("page.html"))?;
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("Antler") && page.contains("Wolf"));
    Ok(())
}

#[uobject::test]
fn a_swap_of_prefabs_fails_without_a_panic_if_a_listener_destroys_the_rooted_instance() -> Result<()> {
    let class = wolf_with(&[("bite", 1)]);
    let (grey, other) = (instance(prefab(class)), prefab(class));
    grey.add_to_root();
    other.set("bite", 2)?;
    uobject::add_listener(uobject::Events::CHANGED, move |_| _ = grey.destroy());
    assert_eq!(grey.swap_prefab(other).map(drop).unwrap_err().kind(), ErrorKind::Dead);
    Ok(())
}
