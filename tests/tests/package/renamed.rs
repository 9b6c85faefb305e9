//! Stored members that reach a field under another name: without a declared type, or two at once.

use uobject::Migration;
use uobject::prelude::*;

use crate::support::*;

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
struct Gem {
    #[uproperty(alias = "size")]
    carats: u32,
}

#[uclass(path = "/Script/Renamed.Safe")]
struct Safe {
    #[uproperty(alias = "gold")]
    coins: u32,
    is_open: bool,
    #[uproperty(alias = "link")]
    next: Option<Obj<Safe>>,
    best: Gem,
    #[uproperty(alias = "stones")]
    gems: Vec<Gem>,
}

#[uclass(path = "/Script/Renamed.Till", version = 1, hooks)]
struct Till {
    cents: u32,
}

impl Hooks for Till {
    fn migrate(this: Obj<Self>, saved: &mut Migration) -> uobject::Result<()> {
        this.borrow_mut().cents = saved.take::<u32>("dollars")?.unwrap_or(0) * 100;
        Ok(())
    }
}

/// Runs `check` for each format on a package whose one object is `It`.
fn with_object(object: &str, declarations: &str, check: impl Fn(Vec<String>)) {
    let source =
        format!(r#"{{"uobject": 1, "package": "/Game/Level", "objects": {{"It": {{{object}}}}}, {declarations}}}"#);
    for source in in_both_formats(&source) {
        in_new_realm(|| {
            let loaded = load(source);
            check(warnings(&loaded));
        });
    }
}

fn it() -> Obj<Safe> {
    at("/Game/Level.It")
}

#[test]
fn an_undeclared_member_is_found_by_any_of_its_names() {
    let object = r#""class": "Safe", "properties":
        {"gold": 7, "bIsOpen": true, "link": "It", "best": {"size": 2}, "stones": [{"size": 3}]}"#;
    with_object(object, r#""types": {}"#, |warnings| {
        assert_eq!(warnings, [""; 0]);
        let safe = it().borrow();
        assert_eq!((safe.coins, safe.is_open, safe.next, safe.best.carats), (7, true, Some(it()), 2));
        assert_eq!(safe.gems, [Gem { carats: 3 }]);
    });
}

#[test]
fn a_kept_value_without_a_type_loads_once_it_has_a_place_that_it_fits() {
    let object = r#""class": "Safe", "kept": {"coins": {"type": "any", "value": 7},
        "next": {"type": "any", "value": null}, "gems": {"type": "any", "value": "many"}}"#;
    with_object(object, r#""types": {}"#, |warnings| {
        assert_eq!((it().borrow().coins, warnings.len()), (7, 1));
        assert_mentions(&warnings[0], &["It: gems: expected", "many"]);
        assert_mentions(json(level()), &[r#""coins": 7"#, "many"]);
    });
}

#[test]
fn a_migration_takes_an_undeclared_member() {
    with_object(
        r#""class": "Till", "properties": {"dollars": 5}"#,
        r#""classes": {"Till": {"version": 0}}"#,
        |warnings| {
            assert_eq!((at::<Till>("/Game/Level.It").borrow().cents, warnings), (500, vec![]));
        },
    );
}

#[test]
fn two_stored_members_that_are_now_one_field_are_reported() {
    let types = r#""types": {"Gem": {"struct": {"carats": "u32", "size": "u32"}}}"#;
    let check = |members: &str, properties: &str, path: &str, parts: &[&str]| {
        let classes = format!(r#""classes": {{"Safe": {{"properties": {{{members}}}}}}}, {types}"#);
        with_object(&format!(r#""class": "Safe", "properties": {{{properties}}}"#), &classes, |warnings| {
            assert_eq!((it().get::<u32>(path).unwrap(), warnings.len()), (2, usize::from(!parts.is_empty())));
            assert_mentions(warnings.concat(), parts);
        });
    };
    let (both, gem) = (r#""coins": "u32", "gold": "u32""#, r#"{"carats": 1, "size": 2}"#);
    check(both, r#""coins": 1, "gold": 2"#, "coins", &["It: coins: `coins` and `gold`", "`gold` holds"]);
    check(both, r#""gold": 2"#, "coins", &[]);
    check(r#""best": "Gem""#, &format!(r#""best": {gem}"#), "best.carats", &["best.carats: `carats` and `size`"]);
    check(r#""gems": "list<Gem>""#, &format!(r#""gems": [{gem}]"#), "gems[0].carats", &["gems: `carats` and `size`"]);
}
