//! Lists of objects, and search.

use uobject::Result;
use uobject::prelude::*;
use uobject_panel::{Control, Entry, Search, children, objects_of};

use crate::support::*;

fn names(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|entry| entry.name.as_str()).collect()
}

fn finish(mut search: Search) -> Vec<String> {
    while !search.advance(2) {}
    search.best().iter().map(|entry| entry.object.path()).collect()
}

#[uobject::test]
fn a_page_holds_its_place_while_objects_go() -> Result<()> {
    let [a, b, ..] = ["A", "B", "C", "D", "E"].map(|name| actor(name).erase());
    let level = Some(level().erase());
    let first = children(level, &[], 2);
    assert_eq!((names(&first.entries), first.has_more, first.entries[0].has_children), (vec!["A", "B"], true, true));
    b.destroy()?;
    let rest = children(level, &[a, b], 3);
    assert_eq!((names(&rest.entries), rest.has_more), (vec!["C", "D", "E"], false));
    let art = create_package("/Game/Art")?.erase();
    assert_eq!(names(&children(None, &[art], 1).entries), ["/Game/Level"]);
    Ok(())
}

#[uobject::test]
fn a_class_is_listed_with_or_without_its_subclasses() -> Result<()> {
    actor("Hero");
    new_object::<Boss>(level(), "Boss", None)?;
    assert_eq!(names(&objects_of(Actor::static_class(), false, 0, 9).0), ["Hero"]);
    let (first, next) = objects_of(Actor::static_class(), true, 0, 1);
    let (second, next) = objects_of(Actor::static_class(), true, next.unwrap(), 1);
    assert_eq!((names(&first), names(&second), next), (vec!["Hero"], vec!["Boss"], None));
    Ok(())
}

#[uobject::test]
fn the_exact_name_comes_first() {
    let [hero, ..] = ["Orc", "BigOrc", "Orc_10", "Orc_2", "Elf"].map(actor);
    assert_eq!(finish(Search::new(" orc ", 3)), ["/Game/Level.Orc", "/Game/Level.Orc_2", "/Game/Level.Orc_10"]);
    assert_eq!(finish(Search::new("/game/level.e", 9)), ["/Game/Level.Elf", "/Game/Level.Elf:wheel"]);
    assert!(finish(Search::new("Troll", 9)).is_empty());
    assert_eq!(finish(Search::new("wheel", 9).within(hero.erase())), ["/Game/Level.Orc:wheel"]);
    let Control::Reference { target, .. } = look(hero, "target").control else { panic!() };
    assert_eq!(finish(Search::new("", 99).of_target(target)).len(), 5);
    assert_eq!(finish(Search::new("", 99).of_class(Wheel::static_class())).len(), 5);
}

#[uobject::test]
fn a_search_does_only_the_work_that_it_is_given() {
    let all = Vec::from_iter((0..1000).map(|_| new_object::<Wheel>(level(), Name::NONE, None).unwrap().erase()));
    let mut search = Search::new("wheel", 5).of_class(Wheel::static_class());
    assert!(!search.advance(100));
    assert_eq!(search.count(), 100);
    while !search.advance(100) {}
    assert_eq!((search.count(), search.best().len()), (1000, 5));

    let mut by_path = Search::new(&all[0].path(), 5);
    assert!(!by_path.advance(1));
    assert_eq!(by_path.best()[0].object, all[0]);
}
