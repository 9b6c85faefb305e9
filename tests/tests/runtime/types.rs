//! Types that are chosen at run time.

use std::collections::BTreeMap;

use crate::support::*;

#[test]
fn equal_arguments_give_equal_types() -> Result<()> {
    let spots = Type::list_of(Type::of::<Spot>())?;
    assert_eq!((spots, spots.name()), (Type::list_of(Type::of::<Spot>())?, "Vec<Spot>".to_owned()));
    assert!(spots != Type::option_of(Type::of::<Spot>())? && spots != Type::list_of(spots)?);
    assert_eq!(Type::list_of(Type::of::<String>())?, Type::of::<Vec<String>>());
    assert!(spots.default_value().unwrap().assign(&*Type::list_of(spots)?.default_value().unwrap()).is_err());
    assert_eq!((0..17).try_fold(spots, |ty, _| Type::list_of(ty)).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(Type::map_of(spots, spots).unwrap_err().kind(), ErrorKind::WrongType);
    Ok(())
}

#[uobject::test]
fn their_values_convert_print_and_are_undone() -> Result<()> {
    let (spot, mut history) = (Type::of::<Spot>(), History::new());
    let grey = spawn(
        (wolf().property(NewProperty::of_type("trail", Type::list_of(spot)?)))
            .property(NewProperty::of_type("den", Type::option_of(spot)?))
            .property(NewProperty::of_type("caches", Type::map_of(Type::of::<String>(), Type::list_of(spot)?)?))
            .define()?,
    );
    let at = |x| Spot { x, y: 0.0 };
    grey.set("trail", vec![at(1.0), at(2.0)])?;
    let before = grey.get_text("")?;
    history.transact("Roam", || {
        grey.set("trail", vec![at(1.0), at(5.0), at(6.0), at(2.0)]).and(grey.set("den", at(3.0)))?;
        grey.set_text("caches[\"bones\"]", "((x=4))")
    })?;
    assert_eq!((grey.get("den")?, int(grey, "trail[2].x")), (Some(at(3.0)), 6));
    assert_eq!(grey.get::<BTreeMap<String, Vec<Spot>>>("caches")?["bones"], [at(4.0)]);
    let (after, copy) = (grey.get_text("")?, spawn(grey.class()));
    copy.set_text("", &after)?;
    assert!(copy.reflect()?.same(&*grey.reflect()?));
    history.undo()?;
    assert_eq!(grey.get_text("")?, before);
    history.redo()?;
    assert_eq!(grey.get_text("")?, after);
    Ok(())
}

#[uobject::test]
fn a_reference_takes_only_its_class_and_keeps_its_object_alive() -> Result<()> {
    let to_wolf = Type::reference_to("/Script/pack.Wolf")?;
    let class = (wolf().property(NewProperty::of_type("mate", to_wolf)))
        .property(NewProperty::of_type("pack", Type::map_of(Type::of::<i64>(), to_wolf)?))
        .define()?;
    let (grey, dire, cub) = (spawn(class), spawn(ClassBuilder::new("Dire", class).define()?), spawn(class));
    assert_eq!(grey.set("mate", spawn(Monster::static_class())).unwrap_err().kind(), ErrorKind::WrongType);
    grey.set("mate", dire).and(grey.set("pack[1]", cub))?;
    grey.add_to_root();
    collect_garbage()?;
    assert!(dire.is_alive() && cub.is_alive() && int(grey, "mate.health") == 100);
    Ok(())
}
