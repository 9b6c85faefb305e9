//! `[CoreRedirects]`, and delegates, whose functions can be renamed by them.

use uobject::package::mount;
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

#[uenum]
#[derive(Clone, Debug, Default, PartialEq)]
enum Lid {
    #[default]
    Shut,
    Ajar,
}

#[uclass(path = "/Script/Game.Coffer")]
struct Coffer {
    coins: u32,
    lid: Lid,
    stats: Stats,
    opened: Delegate<u32>,
    kind: SubclassOf<Object>,
    guard: Option<Obj<Actor>>,
    home: Soft<Actor>,
}

#[ufunctions]
impl Coffer {
    #[ufunction]
    fn add_coins(&mut self, coins: u32) {
        self.coins += coins;
    }
}

fn make_coffers() {
    let listener = make::<Coffer>(level(), "B", |_| {});
    make::<Coffer>(level(), "A", |coffer| {
        (coffer.coins, coffer.lid, coffer.stats.armor, coffer.kind) = (70, Lid::Ajar, 1, SubclassOf::of::<Coffer>());
        coffer.opened.bind(listener, "add_coins").unwrap();
    });
}

fn check_coffers() {
    let coffer = at::<Coffer>("/Game/Level.A").borrow();
    assert_eq!(
        (coffer.coins, &coffer.lid, coffer.stats.armor, coffer.kind),
        (70, &Lid::Ajar, 1, SubclassOf::of::<Coffer>())
    );
    coffer.opened.broadcast(5);
    drop(coffer);
    assert_eq!(at::<Coffer>("/Game/Level.B").borrow().coins, 5);
}

fn redirect(lines: &str) {
    let mut config = Config::new();
    config.add_text("Engine.ini", format!("[CoreRedirects]\n{lines}")).unwrap();
    assert!(set_config(config).unwrap().is_empty());
}

#[uobject::test]
fn delegates_come_back_bound() {
    make_coffers();
    after_trip(level(), |_| check_coffers());
}

#[uobject::test]
fn with_redirects_everything_arrives_and_without_them_it_is_named() {
    make_coffers();
    let renames =
        [("Coffer", "Strongbox"), ("add_coins", "pay"), ("coins", "gold"), ("Ajar", "Open"), ("armor", "plate")];
    let old = renames.into_iter().fold(json(level()), |text, (now, then)| text.replace(now, then));
    let old = old.replace(r#""A": {"#, r#""A": {"overrides": ["gold"],"#);
    for source in in_both_formats(&old) {
        in_new_realm(|| {
            assert_mentions(warnings(&load(&source)).join("\n"), &["/Game/Level.A", "/Script/Game.Strongbox"]);
            redirect(r#"+ClassRedirects=(OldName="Strongbox",NewName="Coffer")"#);
            assert_mentions(warnings(&load(&source)).join("\n"), &["A: gold:", "A: lid:", "A: stats.plate:"]);
            redirect(
                r#"+ClassRedirects=(OldName="Strongbox",NewName="Coffer")
                +PropertyRedirects=(OldName="Strongbox.gold",NewName="coins")
                +PropertyRedirects=(OldName="Stats.plate",NewName="armor")
                +FunctionRedirects=(OldName="Coffer.pay",NewName="add_coins")
                +EnumRedirects=(OldName="Lid",ValueChanges=(("Open","Ajar")))"#,
            );
            let loaded = load(&source);
            assert_eq!(warnings(&loaded), [""; 0]);
            check_coffers();
            let saved = uobject::package::Document::of(level()).unwrap();
            assert_eq!(saved.objects().last().unwrap().overrides(), ["coins"]);
        });
    }
}

#[uobject::test]
fn hard_and_soft_references_follow_a_renamed_package() {
    let folder = tempfile::tempdir().unwrap();
    let old = create_package("/Game/Old").unwrap();
    let guard = make::<Actor>(old, "Guard", |_| {});
    make::<Coffer>(level(), "A", |coffer| (coffer.guard, coffer.home) = (Some(guard), guard.into()));
    save_package(old, folder.path().join("New.upkg")).unwrap();
    let saved = json(level());
    in_new_realm(|| {
        mount("/Game", folder.path()).unwrap();
        redirect(r#"+PackageRedirects=(OldName="/Game/Old",NewName="/Game/New")"#);
        let _loaded = load(saved);
        let coffer = at::<Coffer>("/Game/Level.A").borrow();
        assert_eq!((coffer.guard, coffer.home.path()), (Some(at("/Game/New.Guard")), "/Game/New.Guard"));
    });
}

#[uclass(path = "/Script/Game.Strongroom")]
struct Strongroom {
    #[base]
    coffer: Coffer,
}

#[uclass(path = "/Script/Game.Bank")]
struct Bank {
    #[uproperty(subobject)]
    vault: Obj<Coffer>,
    spare: Option<Obj<Coffer>>,
}

fn load_objects(package: &str, objects: &str) -> Loaded {
    let loaded = load(format!(r#"{{"uobject": 1, "package": "{package}", "objects": {{{objects}}}}}"#));
    assert_eq!(warnings(&loaded), [""; 0]);
    loaded
}

#[uobject::test]
fn a_wildcard_stands_for_the_rest_of_a_name_at_either_end() {
    redirect(
        r#"+PackageRedirects=(OldName="/Old/...",NewName="/Old/Kept/",MatchWildcard=true)
        +ClassRedirects=(OldName="Koff...",NewName="Coff",MatchWildcard=true)
        +ClassRedirects=(OldName="...room_C",NewName="room",MatchWildcard=true)
        +PropertyRedirects=(OldName="Coffer.old_co...",NewName="co",MatchWildcard=true)"#,
    );
    for (stored, now) in [("/Old/Cave.Bat", "/Old/Kept/Cave.Bat"), ("/Game/Old/Cave.Bat", "/Game/Old/Cave.Bat")] {
        let properties = format!(r#"{{"home": "{stored}", "old_coins": 3, "kind": "/Script/Game.Strongroom_C"}}"#);
        let _loaded = load_objects(
            "/Game/Level",
            &format!(r#""A": {{"class": "/Script/Game.Koffer", "properties": {properties}}}"#),
        );
        let coffer = at::<Coffer>("/Game/Level.A").borrow();
        assert_eq!((coffer.home.path(), coffer.coins, coffer.kind), (now, 3, SubclassOf::of::<Strongroom>()));
    }
}

#[uobject::test]
fn instance_only_changes_the_class_of_objects_but_not_references_to_it() {
    make_coffers();
    for source in in_both_formats(&json(level())) {
        in_new_realm(|| {
            redirect(r#"+ClassRedirects=(OldName="Coffer",NewName="Strongroom",InstanceOnly=true)"#);
            assert_eq!(warnings(&load(&source)), [""; 0]);
            assert!(at::<Coffer>("/Game/Level.A").is_a::<Strongroom>());
            check_coffers();
        });
    }
}

#[uobject::test]
fn the_value_changes_of_a_class_rename_its_objects_and_references_follow() {
    redirect(r#"+ClassRedirects=(OldName="Coffer",ValueChanges=(("Box0","vault"),("Loose","Till"),("Twin","Taken")))"#);
    let _bank = load_objects(
        "/Game/Bank",
        r#""B": {"class": "Bank"}, "B:Box0": {"class": "Coffer", "flags": ["subobject"], "properties": {"coins": 6}},
        "Loose": {"class": "Coffer"}, "Box0": {"class": "Bank"}, "Twin": {"class": "Coffer"}, "Taken": {"class": "Coffer"}"#,
    );
    let vault = at::<Bank>("/Game/Bank.B").borrow().vault;
    assert_eq!((vault.path().as_str(), vault.borrow().coins), ("/Game/Bank.B:vault", 6));
    assert!(
        ["Till", "Box0", "Twin", "Taken"]
            .iter()
            .all(|name| find_by_path::<Object>(&format!("/Game/Bank.{name}")).is_some())
    );

    let _level = load_objects("/Game/Level", r#""A": {"class": "Bank", "properties": {"spare": "/Game/Bank.Loose"}}"#);
    assert_eq!(at::<Bank>("/Game/Level.A").borrow().spare, Some(at("/Game/Bank.Till")));
}

#[uobject::test]
fn the_older_forms_in_the_engine_s_section_apply() {
    redirect(
        r#"[/Script/Engine.Engine]
        +ActiveGameNameRedirects=(OldGameName="TP_Blank",NewGameName="/Script/Game")
        +ActiveClassRedirects=(OldClassName="/Script/Game.Chest",NewClassName="Coffer")
        +ActiveClassRedirects=(OldClassName="Coffer",OldSubobjName="Old",NewSubobjName="New")
        +ActivePluginRedirects=(OldPluginName="Caves",NewPluginName="Mines")
        +TaggedPropertyRedirects=(ClassName="Coffer",OldPropertyName="gold",NewPropertyName="coins")"#,
    );
    let _loaded = load_objects(
        "/Game/Level",
        r#""Old": {"class": "/Script/TP_Blank.Chest", "properties": {"gold": 4, "home": "/Caves/Deep.Bat"}}"#,
    );
    let coffer = at::<Coffer>("/Game/Level.New").borrow();
    assert_eq!((coffer.coins, coffer.home.path()), (4, "/Mines/Deep.Bat"));
}
