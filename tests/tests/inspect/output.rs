//! The page's data and the graph. `tests/browser` tests what the page shows.

use serde_json::Value;
use uobject::inspect::Snapshot;
use uobject::prelude::*;

use crate::world::{Enemy, HOSTILE, drives_a_terminal, page, world};

fn graph() -> String {
    let mut bytes = Vec::new();
    Snapshot::take().unwrap().write_graphviz(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The data, cut where a browser would cut it: at the first `<`.
fn texts(page: &str) -> Vec<String> {
    let (_, from_data) = page.split_once(r#"type="application/json">"#).unwrap();
    let mut data: Value = serde_json::from_str(from_data.split('<').next().unwrap()).unwrap();
    serde_json::from_value(data["texts"].take()).unwrap()
}

#[uobject::test]
fn names_and_strings_stay_data_in_the_page() -> uobject::Result<()> {
    let world = world();
    let odd = new_object::<Enemy>(world.level, "<img\\>", None)?;
    odd.borrow_mut().title = HOSTILE.into();
    odd.borrow_mut().allies.insert(HOSTILE.into(), world.boss);
    let page = page();
    assert!(!page.contains("<img") && !page.contains("<!--") && !drives_a_terminal(&page));
    let texts = texts(&page);
    assert!(texts.contains(&"<img\\>".to_owned()));
    assert!(texts.iter().any(|text| text.starts_with("\"</script><!--<img src=x")));
    Ok(())
}

#[uobject::test]
fn a_long_value_is_cut_short_and_says_so() {
    world().boss.borrow_mut().title = "é".repeat(50_000);
    let longest = texts(&page()).into_iter().max_by_key(String::len).unwrap();
    assert_eq!(longest, format!("\"{}… (96003 more bytes)", "é".repeat(1999)));
}

#[test]
fn equal_realms_give_equal_bytes_whatever_the_hash_seeds() {
    let run = || {
        let world = world();
        for number in 0..20 {
            let ally = new_object::<Enemy>(world.level, Name::NONE, None).unwrap();
            ally.borrow_mut().target = Some(world.stray);
            world.boss.borrow_mut().allies.insert(number.to_string(), ally);
        }
        (page(), graph())
    };
    let (first, second) = (Realm::new(), Realm::new());
    assert!(first.enter(run) == second.enter(run));
}

#[uobject::test]
fn the_graph_tells_roots_weak_references_and_outers_apart() {
    world();
    let graph = graph();
    for line in [
        r#"n1 [label="Boss\nEnemy", style=bold];"#,
        r#"n3 [label="Minion\nEnemy"];"#,
        r#"n1 -> n3 [label="target"];"#,
        r#"n1 -> n5 [label="rival", style=dashed];"#,
        r#"n1 -> n0 [label="(outer)", style=dotted];"#,
    ] {
        assert!(graph.contains(line), "{line} in {graph}");
    }
    assert!(!graph.contains("Default__"), "{graph}");
}

#[uobject::test]
fn names_and_keys_stay_text_in_the_graph() -> uobject::Result<()> {
    let world = world();
    let odd = new_object::<Enemy>(world.level, "End\\", None)?;
    odd.borrow_mut().allies.insert("\"]; &lt; \\N\u{1b}".into(), world.boss);
    let graph = graph();
    assert!(graph.contains(r#"[label="End\\\nEnemy"];"#), "{graph}");
    assert!(graph.contains(r#"[label="allies[\"]; &amp;lt; \\N\\u{1b}]"];"#), "{graph}");
    Ok(())
}

#[uobject::test]
fn a_writer_that_fails_is_an_error() -> uobject::Result<()> {
    world();
    let snapshot = Snapshot::take()?;
    assert_eq!(snapshot.write_html(&mut [0; 10][..]).unwrap_err().kind(), uobject::ErrorKind::Io);
    assert_eq!(snapshot.write_graphviz(&mut [0; 10][..]).unwrap_err().kind(), uobject::ErrorKind::Io);
    Ok(())
}
