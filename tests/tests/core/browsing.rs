//! What lets a tool look at a large realm a piece at a time.

use std::collections::HashSet;

use uobject::Result;
use uobject::prelude::*;
use uobject::reflect::Value;

#[uclass]
struct Pebble {}

#[uobject::test]
fn siblings_are_walked_in_the_order_of_inner_objects() -> Result<()> {
    let level = create_package("/Game/Level")?;
    assert_eq!(level.first_inner(), None);
    let [a, b, c] = ["A", "B", "C_7"].map(|name| new_object::<Pebble>(level, name, None).unwrap().erase());
    b.destroy()?;
    assert_eq!(Vec::from_iter(std::iter::successors(level.first_inner(), Obj::next_sibling)), [a, c]);
    assert_eq!((b.next_sibling(), level.next_sibling(), c.name_text().as_str()), (None, None, "C_7"));
    Ok(())
}

#[uobject::test]
fn a_scan_misses_no_survivor_of_a_collection() -> Result<()> {
    let all = Vec::from_iter((0..2000).map(|_| new_object::<Pebble>(None, Name::NONE, None).unwrap().erase()));
    let survivors = [&all[..10], &all[1000..]].concat();
    survivors.iter().for_each(Obj::add_to_root);
    let (mut seen, mut next) = (HashSet::new(), Some(0));
    while let Some(from) = next {
        let page;
        (page, next) = ObjectArray::scan(|class| class.is_a::<Pebble>(), from, 300);
        assert!(page.len() <= 300);
        seen.extend(page);
        collect_garbage()?;
    }
    assert_eq!(seen, HashSet::from_iter(survivors));
    assert_eq!(ObjectArray::scan(|_| true, u64::MAX, 10), (Vec::new(), None));
    Ok(())
}

#[test]
fn nested_text_quotes_a_string_and_reads_it_back() -> Result<()> {
    let (key, mut copy) = ("a]\"b".to_owned(), String::new());
    let text = <dyn Value>::get_nested_text(&key)?;
    <dyn Value>::set_nested_text(&mut copy, &text)?;
    assert_eq!((text.as_str(), copy), (r#""a]\"b""#, key));
    Ok(())
}

#[test]
fn any_thread_can_enter_with_the_rights_of_the_game_thread() -> Result<()> {
    let realm = Realm::new();
    realm.claim();
    let work = || {
        let pebble = realm.enter_as_game_thread(|| new_object::<Pebble>(None, Name::NONE, None))?;
        assert!(realm.enter(collect_garbage).is_err());
        realm.enter_as_game_thread(|| collect_garbage().map(|_| assert!(!pebble.is_alive())))
    };
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())?;
    realm.enter(collect_garbage).map(drop)
}
