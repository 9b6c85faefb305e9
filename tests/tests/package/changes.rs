//! Classes change while their files stay.

use std::collections::{BTreeMap, BTreeSet};

use uobject::package::{Document, Format, UnknownObject, read_package};
use uobject::prelude::*;
use uobject::{Error, ErrorKind, Migration, drain_autorelease_pool};

use crate::classes::*;
use crate::support::*;

mod old {
    use super::*;

    bitflags::bitflags! {
        #[derive(Clone, Copy)]
        pub struct Traits: u8 { const LOCKED = 1; const CURSED = 2; }
    }
    uobject::uflags!(Traits);

    #[uenum]
    #[derive(Clone, Default)]
    pub enum Weather {
        #[default]
        Sun,
        Snow,
        Hail(u8),
        Drizzle,
    }

    #[ustruct]
    #[derive(Clone)]
    pub struct Item {
        pub weight: u8,
        pub curse: u8,
    }

    #[uclass(path = "/Script/Game.OldChest")]
    pub struct OldChest {
        pub gold: u16,
        pub weather: Weather,
        pub level: i64,
        pub ratio: f64,
        pub label: String,
        pub slots: Vec<u8>,
        pub tags: Vec<String>,
        pub traits: Traits,
        pub item: Item,
        pub items: Vec<Item>,
        pub key: Option<Obj<Actor>>,
        pub owner: Obj<Actor>,
        pub prices: BTreeMap<u16, u8>,
    }
}
use old::OldChest;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Traits: u16 { const HEAVY = 1; const LOCKED = 256; }
}
uobject::uflags!(Traits);

#[uenum]
#[derive(Clone, Debug, Default, PartialEq)]
enum Weather {
    #[default]
    Sun,
    Fog,
    Snow,
    #[uproperty(alias = "Drizzle")]
    Rain,
}

#[ustruct]
#[derive(Clone, Debug, PartialEq)]
struct Item {
    #[uproperty(default = 4)]
    shine: u8,
    weight: u32,
}

#[uclass(path = "/Script/Game.NewChest")]
struct NewChest {
    #[uproperty(default = 11)]
    added: u8,
    prices: BTreeMap<u8, u8>,
    owner: Option<Obj<Actor>>,
    items: Vec<Item>,
    item: Item,
    traits: Traits,
    tags: BTreeSet<Name>,
    slots: [u8; 2],
    label: Option<Name>,
    ratio: f32,
    level: u8,
    weather: Weather,
    #[uproperty(alias = "gold")]
    coins: u64,
}

const CHANGE: [&str; 2] = ["OldChest", "NewChest"];

fn chest() -> Obj<NewChest> {
    at("/Game/Level.Chest")
}

#[uobject::test]
fn fields_may_be_added_reordered_renamed_and_widened() {
    let owner = make::<Actor>(level(), "Owner", |_| {});
    make::<OldChest>(level(), "Chest", |chest| {
        (chest.gold, chest.weather, chest.level, chest.ratio, chest.owner) = (70, old::Weather::Snow, 200, 0.5, owner);
        (chest.label, chest.slots, chest.tags) = ("Big".into(), vec![1, 2], vec!["b".into(), "a".into()]);
        (chest.traits, chest.item.weight) = (old::Traits::LOCKED, 9);
    });
    as_if_changed(level(), CHANGE, |loaded| {
        assert_eq!(warnings(&loaded), [""; 0]);
        let chest = chest().borrow();
        assert_eq!((chest.coins, chest.added, chest.level, chest.ratio), (70, 11, 200, 0.5));
        assert_eq!((&chest.weather, chest.traits, chest.slots), (&Weather::Snow, Traits::LOCKED, [1, 2]));
        assert_eq!((chest.label, chest.tags.len()), (Name::new("Big").ok(), 2));
        assert_eq!((&chest.item, chest.owner), (&Item { shine: 4, weight: 9 }, Some(at("/Game/Level.Owner"))));
    });
}

#[uobject::test]
fn a_variant_may_be_renamed() {
    make::<OldChest>(level(), "Chest", |chest| chest.weather = old::Weather::Drizzle);
    as_if_changed(level(), CHANGE, |_| assert_eq!(chest().borrow().weather, Weather::Rain));
}

fn make_misfit() -> Obj<OldChest> {
    let key = make::<Actor>(level(), "Key", |_| {});
    make::<OldChest>(level(), "Chest", |chest| {
        (chest.weather, chest.level, chest.ratio, chest.key) = (old::Weather::Hail(3), 300, 0.1, Some(key));
        (chest.slots, chest.traits, chest.item.curse) = (vec![1, 2, 3], old::Traits::all(), 13);
        (chest.items, chest.prices) = (vec![old::Item { weight: 1, curse: 2 }], [(1, 1), (257, 2)].into());
    })
}

#[uobject::test]
fn what_does_not_fit_is_reported_by_object_and_field_and_never_wrapped() {
    make_misfit();
    as_if_changed(level(), CHANGE, |loaded| {
        let expected = [
            ("weather", "no variant `Hail`"),
            ("level", "300 does not fit in u8"),
            ("ratio", "0.1 is rounded"),
            ("slots", "3 items do not fit"),
            ("traits", "no flag `CURSED`"),
            ("item.curse", "no saved property `curse`"),
            ("items", "no saved property `curse`"),
            ("key", "no saved property `key`"),
            ("prices", "257 does not fit in u8"),
        ];
        assert_eq!(loaded.warnings().len(), expected.len(), "{:#?}", loaded.warnings());
        for (warning, (field, why)) in loaded.warnings().iter().zip(expected) {
            assert_mentions(warning, &[&format!("/Game/Level.Chest: {field}: "), why]);
        }
        let chest = chest().borrow();
        assert_eq!((&chest.weather, chest.level, chest.ratio), (&Weather::Sun, 0, 0.1));
        assert_eq!(chest.prices, [(1, 1)].into());
    });
}

#[uobject::test]
fn what_did_not_fit_is_written_back_unless_it_was_edited() {
    make_misfit();
    as_if_changed(level(), CHANGE, |loaded| {
        chest().borrow_mut().ratio = 2.0;
        let key = at::<Actor>("/Game/Level.Key");
        key.rename(loaded.package(), "Renamed").unwrap();
        drop(loaded);
        chest().add_to_root();
        collect_garbage().unwrap();
        // A second trip through the program that lacks them loses nothing either.
        as_if_changed(level(), ["NewChest"; 2], |loaded| {
            as_if_changed(loaded.package(), ["NewChest", "OldChest"], |loaded| {
                assert_eq!(warnings(&loaded), [""; 0]);
                let chest = at::<OldChest>("/Game/Level.Chest").borrow();
                assert!(matches!(chest.weather, old::Weather::Hail(3)));
                assert_eq!((chest.level, chest.ratio, chest.traits.bits(), chest.item.curse), (300, 2.0, 3, 13));
                assert_eq!((&chest.slots[..], chest.items[0].curse, chest.prices.len()), (&[1, 2, 3][..], 2, 2));
                assert_eq!(chest.key.unwrap().path(), "/Game/Level.Renamed");
            });
        });
    });
}

#[uobject::test]
fn kept_data_can_be_discarded() {
    make_misfit();
    make::<Mesh>(level(), "Lost", |_| {});
    let source = json(level()).replace("OldChest", "NewChest").replace("Game.Mesh", "Mod.Gone");
    in_new_realm(|| {
        let loaded = load(source);
        loaded.package().discard_unknown().unwrap();
        assert!(loaded.package().is_dirty());
        after_trip(loaded.package(), |again| assert_eq!(again.package().inner_objects().count(), 2));
    });
}

#[uobject::test]
fn a_class_may_move_to_another_crate() {
    make::<Mesh>(level(), "Mesh", |mesh| mesh.size = 70);
    make::<Everything>(level(), "All", |all| all.kind = SubclassOf::of::<Enemy>());
    as_if_changed(level(), ["/Script/Game.", "/Script/old_crate."], |loaded| {
        assert_eq!(warnings(&loaded), [""; 0]);
        assert_eq!(at::<Mesh>("/Game/Level.Mesh").borrow().size, 70);
        assert_eq!(at::<Everything>("/Game/Level.All").borrow().kind, SubclassOf::of::<Enemy>());
    });
}

#[uobject::test]
fn an_object_of_an_unknown_class_survives_a_trip_with_all_around_it() {
    let [hero, friend] = ["Hero", "Friend"].map(|name| make::<Actor>(level(), name, |_| {}));
    let pet = create::<Actor>().unwrap();
    let dragon = make::<Enemy>(level(), "Dragon", |dragon| {
        (dragon.stats.armor, dragon.target, dragon.held) = (99, Some(friend), vec![pet.retain()]);
    });
    dragon.borrow().mesh.borrow_mut().size = 0;
    (hero.borrow_mut().target, hero.borrow_mut().friends) = (Some(dragon.upcast()), vec![friend, dragon.upcast()]);
    drain_autorelease_pool();
    let original = json(level());
    as_if_changed(level(), ["Game.Enemy", "Game.Eldritch"], |loaded| {
        assert_mentions(&loaded.warnings()[0], &["/Game/Level.Dragon", "no class `/Script/Game.Eldritch`"]);
        assert!(at::<Object>("/Game/Level.Dragon").is_a::<UnknownObject>());
        let hero = at::<Actor>("/Game/Level.Hero");
        assert_eq!(hero.borrow().target.map(|target| target.is_alive()), Some(false));
        hero.add_to_root();
        drop(loaded);
        collect_garbage().unwrap();
        assert_eq!(json(level()).replace("Eldritch", "Enemy"), original);

        hero.borrow_mut().health = 1.0;
        as_if_changed(level(), ["Eldritch", "Enemy"], |loaded| {
            assert_eq!(warnings(&loaded), [""; 0]);
            let (hero, dragon) = (at::<Actor>("/Game/Level.Hero"), at::<Enemy>("/Game/Level.Dragon"));
            assert_eq!((hero.borrow().health, hero.borrow().target), (1.0, Some(dragon.upcast())));
            assert_eq!((dragon.borrow().stats.armor, dragon.borrow().mesh.borrow().size), (99, 0));
            assert!(dragon.borrow().held[0].is_alive());
        });
    });
}

#[uclass(path = "/Script/Game.Purse", version = 2, hooks)]
struct Purse {
    cents: u32,
    #[uproperty(transient)]
    log: Vec<String>,
}

impl Hooks for Purse {
    fn migrate(this: Obj<Self>, migration: &mut Migration) -> uobject::Result<()> {
        let dollars = migration.take::<u16>("dollars")?.unwrap_or(0);
        if dollars == 13 {
            return Err(Error::other("unlucky"));
        }
        let mut purse = this.borrow_mut();
        purse.cents = u32::from(dollars) * 100;
        purse.log.push(format!("purse from {}", migration.version()));
        Ok(())
    }

    fn post_load(this: Obj<Self>) {
        this.borrow_mut().log.push("loaded".into());
    }
}

#[uclass(path = "/Script/Game.Wallet", version = 5, hooks)]
struct Wallet {
    #[base]
    purse: Purse,
}

impl Hooks for Wallet {
    fn migrate(this: Obj<Self>, migration: &mut Migration) -> uobject::Result<()> {
        this.borrow_mut().log.push(format!("wallet from {}", migration.version()));
        Ok(())
    }
}

fn wallet_file(version: u32, base_version: u32, dollars: u32) -> String {
    format!(
        r#"{{"uobject": 1, "package": "/Game/Level",
        "objects": {{"W": {{"class": "/Script/Game.Wallet", "properties": {{"dollars": {dollars}}}}}}},
        "classes": {{"/Script/Game.Wallet": {{"version": {version}, "bases": {{"/Script/Game.Purse": {base_version}}},
            "properties": {{"dollars": "u32"}}}}}}}}"#
    )
}

#[test]
fn each_class_of_the_chain_migrates_from_its_own_version() {
    for (version, log) in [(4, &["purse from 1", "wallet from 4", "loaded"][..]), (5, &["purse from 1", "loaded"])] {
        for source in in_both_formats(&wallet_file(version, 1, 7)) {
            in_new_realm(|| {
                let loaded = load(source);
                assert_eq!(warnings(&loaded), [""; 0]);
                let wallet = at::<Wallet>("/Game/Level.W");
                assert_eq!(wallet.borrow().log, log);
                assert!(!json(level()).contains("dollars"));
                after_trip(level(), |_| {
                    let wallet = at::<Wallet>("/Game/Level.W").borrow();
                    assert_eq!((wallet.cents, &wallet.log[..]), (700, &["loaded".to_owned()][..]));
                });
            });
        }
    }
}

#[uobject::test]
fn a_newer_class_or_a_failed_migration_loads_nothing() {
    let cases = [
        (wallet_file(6, 2, 1), ErrorKind::NewerVersion, "version 6 of /Script/Game.Wallet"),
        (wallet_file(5, 3, 1), ErrorKind::NewerVersion, "version 3 of /Script/Game.Purse"),
        (wallet_file(5, 1, 13), ErrorKind::Other, "/Game/Level.W: migrating Purse from version 1: unlucky"),
        (wallet_file(5, 1, 70_000), ErrorKind::OutOfRange, "dollars: the number 70000 does not fit in u16"),
    ];
    for (source, kind, why) in cases {
        let error = read_package(source.as_bytes()).unwrap_err();
        assert_mentions(&error, &[why]);
        assert_eq!((error.kind(), find_by_path::<Object>("/Game/Level")), (kind, None));
    }
}

#[uobject::test]
fn overrides_follow_a_renamed_field_and_are_stored_even_at_the_default() {
    let source = r#"{"uobject": 1, "package": "/Game/Level", "objects": {"Chest": {"class": "NewChest",
        "overrides": ["gold", "item.shine", "gone"]}}}"#;
    let document = Document::of(load(source).package()).unwrap();
    let chest = document.objects().next().unwrap();
    assert_eq!(chest.overrides(), ["coins", "gone", "item.shine"]);
    let stored: Vec<_> = chest.properties().into_iter().map(|property| (property.path, property.text)).collect();
    assert_eq!(stored, [("item.shine".into(), "4".into()), ("coins".into(), "0".into())]);
    assert_eq!(document.format(), Format::Binary);
}
