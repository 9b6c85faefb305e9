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
            assert_mentions(&load(&source).warnings()[0], &["/Game/Level.A", "/Script/Game.Strongbox"]);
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
            assert_eq!(saved.objects().next().unwrap().overrides(), ["coins"]);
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
