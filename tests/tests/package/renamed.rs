//! Stored values that reach a field under another name, through an alias or a migration.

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

#[uclass(path = "/Script/Renamed.Wheel")]
struct Wheel {
    size: u32,
    spokes: u32,
}

#[uclass(path = "/Script/Renamed.OldCart")]
struct OldCart {
    #[uproperty(subobject)]
    tyre: Obj<Wheel>,
    favourite: Option<Obj<Wheel>>,
    spare: Soft<Wheel>,
}

#[uclass(path = "/Script/Renamed.NewCart")]
struct NewCart {
    #[uproperty(subobject, alias = "tyre")]
    wheel: Obj<Wheel>,
    favourite: Option<Obj<Wheel>>,
    spare: Soft<Wheel>,
}

#[uclass(path = "/Script/Renamed.Sledge")]
struct Sledge {
    favourite: Option<Obj<Wheel>>,
}

#[uobject::test]
fn the_subobject_of_a_renamed_field_keeps_its_values_and_its_instances() {
    let prefabs = create_package("/Game/Prefabs").unwrap();
    let template = make::<OldCart>(prefabs, "Cart", |cart| cart.favourite = Some(cart.tyre));
    template.set_flags(ObjectFlags::ARCHETYPE, true).unwrap();
    template.edit("tyre.size", 26).unwrap();
    new_object(level(), "It", Some(template)).unwrap().edit("tyre.spokes", 8).unwrap();
    let files = [prefabs, level()].map(|package| json(package).replace("OldCart", "NewCart"));
    in_new_realm(|| {
        for _load_and_reload in 0..2 {
            let loaded = files.each_ref().map(load);
            assert_eq!(loaded.each_ref().map(warnings).concat(), [""; 0]);
            let cart = at::<NewCart>("/Game/Level.It");
            let wheel = cart.borrow().wheel;
            assert_eq!((wheel.borrow().size, wheel.borrow().spokes, cart.borrow().favourite), (26, 8, Some(wheel)));
            assert_eq!((cart.inner_objects().count(), wheel.overrides().unwrap()), (1, vec!["spokes".to_owned()]));
        }
    });
}

#[uobject::test]
fn a_soft_path_follows_the_subobject_of_a_renamed_field() {
    let tyre = make::<OldCart>(level(), "It", |_| {}).borrow().tyre;
    make::<OldCart>(level(), "Other", |cart| cart.spare = tyre.into());
    as_if_changed(level(), ["OldCart", "NewCart"], |_| {
        let spare = at::<NewCart>("/Game/Level.Other").borrow().spare.get();
        assert_eq!(spare, Some(at::<NewCart>("/Game/Level.It").borrow().wheel));
        assert!(!json(level()).contains("tyre"));
    });
}

#[uobject::test]
fn a_subobject_that_its_outer_no_longer_makes_is_reported_and_kept() {
    make::<OldCart>(level(), "It", |cart| cart.tyre.borrow_mut().size = 26);
    as_if_changed(level(), ["OldCart", "Sledge"], |loaded| {
        assert_mentions(warnings(&loaded).concat(), &["It:tyre", "Sledge makes no subobject `tyre`"]);
        assert_mentions(json(level()), &[r#""flags": ["subobject"]"#, r#""size": 26"#]);
    });
}

/// Version 0 had `inches` and no wheel.
#[uclass(path = "/Script/Renamed.Barrow", version = 1, hooks)]
struct Barrow {
    #[uproperty(subobject)]
    wheel: Obj<Wheel>,
    load: Gem,
}

impl Hooks for Barrow {
    fn migrate(this: Obj<Self>, saved: &mut Migration) -> uobject::Result<()> {
        let Some(inches) = saved.take::<u32>("inches")? else { return Ok(()) };
        this.set("wheel.size", inches).and_then(|()| this.set("load.carats", inches))
    }
}

#[test]
fn what_a_migration_changes_in_a_template_reaches_its_instances() {
    let source = r#"{"uobject": 1, "package": "/Game/Level", "objects": {
        "Z": {"class": "Barrow", "flags": ["archetype"], "properties": {"inches": 5}},
        "Y": {"class": "Barrow", "flags": ["archetype"], "archetype": "Z"},
        "A": {"class": "Barrow", "archetype": "Y"},
        "B": {"class": "Barrow", "archetype": "Y", "properties": {"inches": 0}},
        "C": {"class": "Barrow", "archetype": "Y", "overrides": ["load.carats"], "properties": {"load": {"carats": 0}}}},
        "classes": {"Barrow": {"version": 0, "properties": {"inches": "u32"}}}}"#;
    for source in in_both_formats(source) {
        in_new_realm(|| {
            let _loaded = load(source);
            let [a, b, c] = ["A", "B", "C"].map(|name| at::<Barrow>(&format!("/Game/Level.{name}")));
            let values = |it: Obj<Barrow>| ["wheel.size", "load.carats"].map(|path| it.get::<u32>(path).unwrap());
            assert_eq!([a, b, c].map(values), [[5, 5], [0, 0], [5, 0]]);
            assert_eq!(a.overrides().unwrap(), [""; 0]);
        });
    }
}
