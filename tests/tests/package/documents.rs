//! Listing, converting and comparing files without their classes, and the golden files.

use uobject::package::{Document, Format};
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

/// Written by the first release. They are never written again: every later one must read them.
const GOLDEN: [&[u8]; 2] = [include_bytes!("golden/v1.upkg"), include_bytes!("golden/v1.json")];

/// The same for version 2: those files, after a rename, a deletion and some edits.
const GOLDEN_2: [&[u8]; 2] = [include_bytes!("golden/v2.upkg"), include_bytes!("golden/v2.json")];

fn convert(source: &[u8], format: Format) -> Vec<u8> {
    let mut converted = Vec::new();
    Document::read(source).unwrap().write(&mut converted, format).unwrap();
    converted
}

#[test]
fn the_golden_files_convert_to_each_other() {
    for golden in [GOLDEN, GOLDEN_2] {
        golden.into_iter().for_each(|source| assert_eq!(FORMATS.map(|format| convert(source, format)), golden));
    }
}

#[test]
fn the_golden_files_of_version_2_load() {
    for source in GOLDEN_2 {
        in_new_realm(|| {
            let inn = make::<Actor>(create_package("/Game/Town").unwrap(), "Inn", |_| {});
            let loaded = load(source);
            assert_eq!((loaded.warnings().len(), &*names_in(loaded.package())[0]), (3, "Heroine"));
            let (hero, placed) = (at::<Actor>("/Game/Golden.Heroine"), at::<Enemy>("/Game/Golden.Placed_3"));
            let expected = make::<Everything>(None, "Expected", |all| fill_everything(all, [hero, placed.upcast()]));
            assert!(at::<Everything>("/Game/Golden.All").reflect().unwrap().same(&*expected.reflect().unwrap()));
            assert_eq!((placed.borrow().target, placed.get::<u32>("gear[1].size").unwrap()), (Some(inn), 4));
            assert_eq!(placed.overrides().unwrap(), ["stats.speed", "target", "gear"]);
            assert_eq!(Soft::<Actor>::new("/Game/Golden.Hero").unwrap().load().unwrap(), hero);
            assert_eq!(make::<Actor>(loaded.package(), Name::NONE, |_| {}).name(), "Actor_5");
        });
    }
}

#[test]
fn the_golden_files_load() {
    for source in GOLDEN {
        in_new_realm(|| {
            let loaded = load(source);
            let warned = warnings(&loaded).join("\n");
            assert_mentions(&warned, &["Golden.Relic: it is kept", "Golden.Hero: luck", "/Game/Far.Away"]);
            assert_eq!(loaded.warnings().len(), 3, "{warned}");

            let (hero, placed) = (at::<Actor>("/Game/Golden.Hero"), at::<Enemy>("/Game/Golden.Placed_3"));
            let expected = make::<Everything>(None, "Expected", |all| fill_everything(all, [hero, placed.upcast()]));
            assert!(at::<Everything>("/Game/Golden.All").reflect().unwrap().same(&*expected.reflect().unwrap()));
            assert_eq!((placed.borrow().health, placed.borrow().stats.speed), (30.0, 2.0));
            assert_eq!(
                (placed.archetype(), placed.borrow().gear[0].outer()),
                (find_by_path("/Game/Golden.Wolf"), Some(placed.erase()))
            );
            assert_eq!((hero.borrow().held[0].borrow().health, hero.borrow().home.path()), (3.0, "/Game/Town.Inn"));
            assert_eq!(hero.borrow().anything.unwrap().path().matches(['.', ':']).count(), 34);
            assert_eq!(at::<App>("/Game/Golden.App").inner_objects().next().unwrap().name(), "Main");
        });
    }
}

#[test]
fn a_document_lists_its_objects() {
    let document = Document::read(GOLDEN[0]).unwrap();
    assert_eq!((document.package_path(), document.dependencies()), ("/Game/Golden", vec!["/Game/Far"]));
    let find = |path: &str| document.objects().find(|object| object.path() == path).unwrap();
    let (wolf, placed) = (find("/Game/Golden.Wolf"), find("/Game/Golden.Placed_3"));
    assert_eq!((wolf.class(), wolf.flags().collect::<Vec<_>>()), ("/Script/Game.Enemy", vec!["archetype"]));
    assert_eq!((placed.archetype().unwrap().index, placed.overrides()), (Some(wolf.index()), vec!["stats.speed"]));
    assert_eq!(find("/Game/Golden.Wolf:mesh").outer().unwrap().name(), "Wolf");
    let order = find("/Game/Golden.All").properties().into_iter().find(|property| property.path == "order").unwrap();
    assert_eq!(order.text, r#"{"Attack": {"target": "Placed_3", "then": {"Wait": {"0": 1.5}}}}"#);
    assert_eq!(order.references[0].index, Some(placed.index()));

    let listing = document.to_string();
    assert_eq!(listing, Document::read(GOLDEN[1]).unwrap().to_string());
    assert!(listing.contains("\n  stats.speed = 2.0\n") && !listing.contains(['\u{1b}', '\u{202e}']));
}

#[uobject::test]
fn a_diff_names_each_change() {
    let [hero, gone] = ["Hero", "Gone"].map(|name| make::<Actor>(level(), name, |actor| actor.health = 1.0));
    let before = Document::of(level()).unwrap();
    assert_eq!(before.diff(&Document::read(json(level()).as_bytes()).unwrap()), []);
    gone.destroy().unwrap();
    (hero.borrow_mut().health, hero.borrow_mut().stats.armor) = (2.0, 0);
    make::<Mesh>(hero, "Hat", |_| {});
    let lines: Vec<_> = before.diff(&Document::of(level()).unwrap()).iter().map(ToString::to_string).collect();
    let expected = [
        "~ /Game/Level.Hero health = 1.0 -> 2.0",
        "+ /Game/Level.Hero stats.armor = 0",
        "- /Game/Level.Gone @class = /Script/Game.Actor",
        "- /Game/Level.Gone health = 1.0",
        "+ /Game/Level.Hero:Hat @class = /Script/Game.Mesh",
    ];
    assert_eq!(lines, expected);
}

/// The bytes are worked out from the specification, which shows them too.
#[test]
fn the_example_of_the_specification_is_right() {
    let json = r#"{"uobject": 2, "package": "/G/L",
        "objects": {"Box_0": {"class": "/Script/g.Box", "properties": {"gold": 300, "next": "Box_1"}},
                    "Box_1": {"class": "/Script/g.Box"}},
        "classes": {"/Script/g.Box": {"version": 0, "properties": {"gold": "u32", "next": "object"}}}}"#;
    let tables =
        b"\x04/G/L\x00\x01\x0D/Script/g.Box\x01\x00\x00\x02\x04gold\x03u32\x04next\x06object\x00\x01\x03Box\x00\x02\0\0\0\0\0";
    let binary = convert(json.as_bytes(), Format::Binary);
    assert_eq!(binary[..16], *b"\x89UOB\r\n\x1A\n\x02\0\0\0\x3B\0\0\0");
    assert_eq!(binary[40..], [&tables[..], b"\x04\x01\x00", b"\x03\xAC\x02\x03\x00"].concat());
}
