use std::sync::Arc;

use uobject::ChangeCursor;

use crate::support::*;

#[uobject::test]
fn objects_gain_a_list_follow_a_default_gain_a_method_and_lose_a_field() -> Result<()> {
    let class = wolf_with(&[("fur", 1), ("bite", 3)]);
    let (plain, changed) = (spawn(class), spawn(class));
    changed.set("bite", 9).and(changed.set("fur", 7)).and(changed.set("health", 5))?;
    let again = (wolf().property(NewProperty::new("loot", vec!["Pelt"])).property(NewProperty::new("bite", 4)))
        .function(NewFunction::new("howl").result(Type::of::<i32>()), |call| call.set_result(int(call.this(), "bite")));
    assert_eq!(again.define()?, class);
    plain.set("loot[0]", "Fang")?;
    assert_eq!((changed.get::<String>("loot[0]")?, changed.borrow().health), ("Pelt".into(), 5));
    assert_eq!([plain, changed, spawn(class)].map(|it| it.call_text("howl").unwrap()), ["4", "9", "4"]);
    assert_eq!(changed.get::<i32>("fur").unwrap_err().kind(), ErrorKind::NotFound);
    wolf_with(&[("fur", 2)]);
    assert_eq!([int(plain, "fur"), int(changed, "fur")], [2, 7]);
    ObjectArray::verify()
}

#[uobject::test]
fn an_override_stays_though_the_default_passes_through_its_value() -> Result<()> {
    let grey = spawn(wolf_with(&[("bite", 1)]));
    grey.set("bite", 2)?;
    wolf_with(&[("bite", 2)]);
    wolf_with(&[("fur", 0), ("bite", 3)]);
    assert_eq!(int(grey, "bite"), 2);
    Ok(())
}

#[uobject::test]
fn an_inherited_default_comes_changes_and_goes() -> Result<()> {
    let grey = spawn(wolf().define()?);
    for health in [Some(30), Some(40), None] {
        let class = health.into_iter().fold(wolf(), |builder, health| builder.default("health", health)).define()?;
        assert_eq!([grey, spawn(class)].map(|it| it.borrow().health), [health.unwrap_or(100); 2]);
    }
    Ok(())
}

#[uobject::test]
fn an_edited_default_object_keeps_its_value() -> Result<()> {
    let class = wolf_with(&[("bite", 1), ("fur", 1)]);
    class.default_object()?.edit("bite", 50)?;
    wolf_with(&[("fur", 2), ("bite", 2)]);
    assert_eq!([int(spawn(class), "bite"), int(spawn(class), "fur")], [50, 2]);
    Ok(())
}

#[uobject::test]
fn an_edit_of_the_default_object_outlasts_a_change_of_type_and_a_removal() -> Result<()> {
    let class = wolf_with(&[("bite", 1), ("fur", 1), ("legs", 1)]);
    let child = ClassBuilder::new("Dire", class).define()?;
    class.default_object()?.edit("bite", 50).and(class.default_object()?.edit("fur", 500))?;
    let (plain, changed, dire) = (spawn(class), spawn(class), spawn(child));
    changed.set("bite", 2)?;
    let bytes = ["bite", "fur", "legs"].map(|name| NewProperty::new(name, 2_u8));
    bytes.into_iter().fold(wolf(), ClassBuilder::property).define()?;
    let values = |one: Obj<Monster>| ["bite", "fur", "legs"].map(|name| int(one, name));
    assert_eq!([plain, dire, spawn(class), spawn(child)].map(values), [[50, 2, 2]; 4]);
    wolf_with(&[]);
    wolf_with(&[("bite", 3), ("fur", 3), ("legs", 3)]);
    assert_eq!([plain, dire, spawn(class), spawn(child)].map(values), [[50, 500, 3]; 4]);
    assert_eq!(values(changed), [2, 500, 3]);
    Ok(())
}

#[uobject::test]
fn a_value_follows_a_rename_and_a_change_of_type_as_far_as_it_fits() -> Result<()> {
    let class = wolf_with(&[("fur", 0), ("bite", 0)]);
    let [small, large, plain] = [(); 3].map(|()| spawn(class));
    small.set("fur", 4).and(small.set("bite", 5)).and(large.set("bite", 500))?;
    wolf().property(NewProperty::new("bite", 1_u8)).property(NewProperty::new("pelt", 0).alias("fur")).define()?;
    assert_eq!([int(small, "pelt"), int(small, "bite"), int(large, "bite"), int(plain, "bite")], [4, 5, 1, 1]);
    wolf_with(&[("bite", 0)]);
    assert_eq!([small, large, plain].map(|it| int(it, "bite")), [5, 500, 0]);
    Ok(())
}

#[uobject::test]
fn prefabs_keep_their_instances_and_overrides() -> Result<()> {
    let template = prefab(wolf_with(&[("fur", 0), ("bite", 0)]));
    template.set("fur", 6)?;
    let (follower, pinned) = (instance(template), instance(template));
    pinned.edit("bite", 1).and(pinned.edit("bite", 0)).and(pinned.edit("fur", 0))?;
    assert_eq!(pinned.overrides()?, ["fur", "bite"]);
    wolf_with(&[("bite", 2)]);
    assert_eq!(
        ([template, follower, pinned].map(|it| int(it, "bite")), pinned.overrides()?),
        ([2, 2, 0], vec!["bite".into()])
    );
    wolf_with(&[("bite", 2), ("fur", 0)]);
    assert_eq!([template, follower, pinned].map(|it| int(it, "fur")), [6, 6, 0]);
    template.edit("fur", 7)?;
    assert_eq!([follower, pinned].map(|it| int(it, "fur")), [7, 0]);
    Ok(())
}

#[uobject::test]
fn subclasses_follow_their_parent_and_keep_what_they_state() -> Result<()> {
    let parent = wolf_with(&[("fur", 1), ("bite", 1)]);
    let child = ClassBuilder::new("Dire", parent).default("bite", 1).property(NewProperty::new("scars", 3)).define()?;
    let (dire, scars, revision) = (spawn(child), PropertyPath::new(child, "scars")?, child.revision());
    dire.set("scars", 4)?;
    wolf_with(&[("legs", 9), ("fur", 2), ("bite", 2)]);
    for (one, expected) in [(dire, [9, 2, 1, 4]), (spawn(child), [9, 2, 1, 3])] {
        assert_eq!(["legs", "fur", "bite", "scars"].map(|name| int(one, name)), expected);
    }
    scars.set_scalar(dire, Scalar::Int(5))?;
    assert_eq!((scars.get::<i32>(dire)?, int(dire, "bite")), (5, 1));
    assert_ne!(child.revision(), revision);
    // A property moves up to the parent, which also loses the one that the child gives a default.
    wolf_with(&[("scars", 0)]);
    assert_eq!((int(dire, "scars"), child.own_properties().len()), (5, 0));
    Ok(())
}

#[uobject::test]
fn config_goes_before_a_new_default_and_reaches_a_new_property() -> Result<()> {
    let setting = |name, default| NewProperty::new(name, default).flags(FieldFlags::CONFIG);
    configure("[/Script/pack.Wolf]\nBite=7\nFur=8\nSpeed=3\n[Alpha Wolf]\nFur=9");
    let class = wolf().property(setting("bite", 1)).define()?;
    let (grey, alpha) = (spawn(class), spawn_in(create_package("/Game/Den")?, "Alpha", class));
    wolf().default("speed", 2).property(setting("fur", 0)).property(setting("bite", 2)).define()?;
    let values = |one: Obj<Monster>| ["speed", "bite", "fur"].map(|name| int(one, name));
    assert_eq!([grey, spawn(class), alpha].map(values), [[3, 7, 8], [3, 7, 8], [3, 7, 9]]);
    configure("");
    assert_eq!([grey, spawn(class), alpha].map(values), [[2, 2, 0]; 3]);
    Ok(())
}

#[uobject::test]
fn a_new_reference_is_traced_and_cursors_hear_of_the_change() -> Result<()> {
    let grey = spawn(wolf().define()?);
    let mut cursor = ChangeCursor::of::<Monster>();
    cursor.read()?;
    wolf().property(NewProperty::new("mate", Obj::<Monster>::default())).define()?;
    assert_eq!(cursor.read()?.len(), 1);
    let mate = spawn(grey.class());
    grey.add_to_root();
    grey.set("mate", mate)?;
    collect_garbage()?;
    assert!(mate.is_alive());
    Ok(())
}

#[uobject::test]
fn a_refused_redefinition_changes_nothing() -> Result<()> {
    let other = || wolf().property(NewProperty::new("bite", 2));
    let class = wolf().override_function("title", move |_| other().define().map(drop)).define()?;
    let (grey, revision) = (spawn(class), class.revision());
    assert_eq!(grey.title().unwrap_err().kind(), ErrorKind::Borrowed);
    let guard = grey.borrow();
    assert_eq!(other().define().unwrap_err().kind(), ErrorKind::Borrowed);
    drop(guard);
    assert!(History::new().transact("Reload", || other().define()).is_err());
    assert_eq!(try_for_each::<Monster>(|_, _| other().define().map(drop)).unwrap_err().kind(), ErrorKind::Borrowed);
    let moved = ClassBuilder::new(class.path(), Object::static_class()).define();
    assert_eq!((moved.unwrap_err().kind(), class.revision()), (ErrorKind::NotAllowed, revision));
    Ok(())
}

#[uobject::test]
fn old_closures_are_dropped_and_a_known_shape_is_reused() -> Result<()> {
    let (token, mut seen) = (Arc::new(()), std::collections::HashSet::new());
    for round in 0..50 {
        let own = token.clone();
        let builder = wolf().property(NewProperty::new(["fur", "bite"][round % 2], round));
        let class = builder.override_function("title", move |_| Ok(_ = own.clone())).define()?;
        seen.insert((spawn(class).class().revision(), class.properties().as_ptr()));
    }
    assert_eq!((Arc::strong_count(&token), seen.len()), (2, 2));
    Ok(())
}

#[uobject::test]
fn a_borrow_of_another_class_is_not_in_the_way() {
    let (grey, host) = (spawn(wolf_with(&[("bite", 1)])), spawn(Monster::static_class()));
    let _guard = host.borrow_mut();
    wolf_with(&[("fur", 3), ("bite", 2)]);
    assert_eq!([int(grey, "fur"), int(grey, "bite")], [3, 2]);
}

#[uobject::test]
fn lists_of_parts_keep_following_their_prefab() -> Result<()> {
    let cubs = || NewProperty::new("cubs", Vec::<Obj<Monster>>::new()).flags(FieldFlags::INSTANCED);
    let add_cub = |to: Obj<Monster>, name: &str| {
        let mut all: Vec<Obj<Monster>> = to.get("cubs")?;
        all.push(new_object(to, name, None)?);
        to.edit("cubs", all)
    };
    let template = prefab(wolf().property(cubs()).define()?);
    add_cub(template, "First")?;
    let (grey, mut history) = (instance(template), History::new());
    add_cub(grey, "Own")?;
    history.transact("Add", || add_cub(template, "Second"))?;
    wolf().property(NewProperty::new("den", Spot { x: 0.0, y: 0.0 })).property(cubs()).define()?;
    let names = || {
        let mut names =
            Vec::from_iter(grey.get::<Vec<Obj<Monster>>>("cubs").unwrap().iter().map(|it| it.name().to_string()));
        names.sort();
        names
    };
    history.undo()?;
    assert_eq!(names(), ["First", "Own"]);
    history.redo()?;
    assert_eq!(names(), ["First", "Own", "Second"]);
    ObjectArray::verify()
}

#[uobject::test]
fn a_collection_that_is_under_way_keeps_what_a_new_default_refers_to() -> Result<()> {
    for steps in 0..12 {
        let all = Vec::from_iter((0..200).map(|_| spawn(wolf().define().unwrap())));
        all.iter().for_each(|it| it.add_to_root());
        let bone = spawn(Monster::static_class());
        (0..steps).try_for_each(|_| collect_step(std::time::Duration::ZERO).map(drop))?;
        if bone.is_alive() {
            wolf().property(NewProperty::new("bone", bone)).define()?;
            collect_garbage()?;
            assert!(all[0].get::<Obj<Monster>>("bone")?.is_alive());
        }
        all.iter().for_each(|it| it.remove_from_root());
    }
    ObjectArray::verify()
}

#[uobject::test]
fn an_override_that_equals_its_templates_value_stays_one_through_a_change_of_type() -> Result<()> {
    let template = prefab(wolf_with(&[("bite", 1)]));
    let grey = instance(template);
    template.edit("bite", 5).and(grey.edit("bite", 5))?;
    wolf().property(NewProperty::new("bite", 1_i64)).define()?;
    template.edit("bite", 6)?;
    assert_eq!(int(grey, "bite"), 5);
    Ok(())
}

#[uobject::test]
fn a_listener_that_panics_costs_no_object_its_value() -> Result<()> {
    let pack = [(); 3].map(|()| spawn(wolf_with(&[("bite", 1)])));
    pack.iter().try_for_each(|wolf| wolf.set("bite", 5))?;
    let checkpoint = Checkpoint::take()?;
    uobject::add_listener(uobject::Events::ABOUT_TO_CHANGE, |_| panic!("it always does"));
    let panics = |work: &dyn Fn()| std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err();
    assert!(panics(&|| drop(wolf().property(NewProperty::new("bite", 1_i64)).define())));
    assert_eq!(pack.map(|wolf| int(wolf, "bite")), [5; 3]);
    assert!(panics(&|| drop(checkpoint.restore())));
    assert_eq!(pack.map(|wolf| int(wolf, "bite")), [5; 3]);
    Ok(())
}

#[uobject::test]
fn news_that_waits_for_a_borrow_names_its_property_after_a_redefinition() -> Result<()> {
    let (grey, host) = (spawn(wolf_with(&[("fur", 1), ("bite", 1)])), spawn(Monster::static_class()));
    let (sender, heard) = std::sync::mpsc::channel();
    uobject::add_listener(uobject::Events::CHANGED, move |event| {
        if let uobject::Event::Changed(change) = event {
            _ = sender.send(change.property.name());
        }
    });
    let guard = host.borrow();
    grey.edit("fur", 2).and(grey.edit("bite", 2))?;
    wolf_with(&[("bite", 1)]);
    drop(guard);
    assert_eq!(Vec::from_iter(heard.try_iter()), ["bite"]);
    Ok(())
}

#[uclass(hooks)]
struct Breeder {}

thread_local!(static OFFSPRING: std::cell::Cell<Obj<Object>> = Default::default());

impl Hooks for Breeder {
    fn post_init(this: Obj<Self>) {
        let is_default = this.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT);
        if is_default && this.class().is_runtime() && !OFFSPRING.get().is_alive() {
            OFFSPRING.set(ObjectBuilder::new().class(this.class()).build().unwrap());
            std::panic::resume_unwind(Box::new(()));
        }
    }
}

#[uobject::test]
fn an_object_whose_class_failed_to_get_a_default_object_takes_the_new_properties() -> Result<()> {
    let builder = || ClassBuilder::new("/Script/Mod.Brood", Breeder::static_class());
    let class = builder().define()?;
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| class.default_object())).is_err());
    builder().property(NewProperty::new("size", 3_u32)).define()?;
    assert_eq!(OFFSPRING.get().get::<u32>("size")?, 3);
    Ok(())
}
