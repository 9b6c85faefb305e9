//! Packages that need each other, and their life in a realm.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use uobject::ErrorKind;
use uobject::package::{Document, mount, package_file, read_package, unload_package, unmount};
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

struct Content(TempDir);

impl Content {
    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn in_realm<R>(&self, f: impl FnOnce() -> R) -> R {
        in_new_realm(|| {
            mount("/Game", self.0.path()).unwrap();
            f()
        })
    }
}

/// Town and Cave each hold a reference into the other.
fn town_and_cave() -> Content {
    let content = Content(tempfile::tempdir().unwrap());
    in_new_realm(|| {
        let [town, cave] = ["/Game/Town", "/Game/Cave"].map(|path| create_package(path).unwrap());
        let mayor = make::<Actor>(town, "Mayor", |mayor| mayor.home = Soft::new("/Game/Cave.Rock").unwrap());
        let bat = make::<Actor>(cave, "Bat", |bat| bat.target = Some(mayor));
        make::<Actor>(cave, "Rock", |rock| rock.health = 9.0);
        (mayor.borrow_mut().target, mayor.borrow_mut().friends) = (Some(bat), vec![bat]);
        mayor.borrow_mut().held = vec![bat.retain()];
        save_package(town, content.file("Town.json")).unwrap();
        save_package(cave, content.file("Cave.upkg")).unwrap();
    });
    content
}

#[test]
fn two_packages_that_need_each_other_load_in_either_order() {
    let content = town_and_cave();
    for order in [["Town.json", "Cave.upkg"], ["Cave.upkg", "Town.json"]] {
        content.in_realm(|| {
            let first = load_package(content.file(order[0])).unwrap();
            let [mayor, bat] = ["/Game/Town.Mayor", "/Game/Cave.Bat"].map(at::<Actor>);
            let second = load_package(content.file(order[1])).unwrap();
            assert_eq!((first.warnings().len(), second.warnings().len(), objects::<Actor>().count()), (0, 0, 3));
            assert_eq!((mayor.borrow().target, bat.borrow().target), (Some(bat), Some(mayor)));
        });
    }
}

#[test]
fn a_package_path_in_place_of_a_file_is_answered_with_the_file() {
    town_and_cave().in_realm(|| {
        assert_mentions(load_package("/Game/Town").unwrap_err(), &["not of a file", "Town.json", "package_file"]);
        assert_eq!(load_package(package_file("/Game/Town").unwrap()).unwrap().package().path(), "/Game/Town");
    });
}

#[test]
fn a_missing_package_is_named_with_who_needed_it_and_the_reference_is_kept() {
    let content = town_and_cave();
    fs::remove_file(content.file("Cave.upkg")).unwrap();
    content.in_realm(|| {
        let town = load_package(content.file("Town.json")).unwrap();
        assert_mentions(
            &town.warnings()[0],
            &["Town.json:5", "/Game/Town.Mayor: target", "/Game/Cave.Bat", "Cave.upkg"],
        );
        assert_eq!(at::<Actor>("/Game/Town.Mayor").get_text("target").unwrap(), "/Game/Cave.Bat");
        assert_eq!(json(town.package()), fs::read_to_string(content.file("Town.json")).unwrap());
    });
}

#[test]
fn a_missing_reference_survives_an_edit_of_its_list() {
    let content = town_and_cave();
    in_new_realm(|| {
        let town = load_package(content.file("Town.json")).unwrap();
        let mayor = at::<Actor>("/Game/Town.Mayor");
        mayor.borrow_mut().friends.insert(0, mayor);
        mayor.borrow_mut().held.push(mayor.retain());
        save_package(town.package(), content.file("Town.json")).unwrap();
    });
    content.in_realm(|| {
        let _town = load_package(content.file("Town.json")).unwrap();
        let [mayor, bat] = ["/Game/Town.Mayor", "/Game/Cave.Bat"].map(at::<Actor>);
        assert_eq!((&mayor.borrow().friends[..], *mayor.borrow().held[0]), (&[mayor, bat][..], bat));
    });
}

#[test]
fn a_damaged_dependency_fails_the_load() {
    let content = town_and_cave();
    fs::write(content.file("Cave.upkg"), b"\x89UOB").unwrap();
    content.in_realm(|| {
        assert_mentions(
            load_package(content.file("Town.json")).unwrap_err(),
            &["Cave.upkg", "needed by /Game/Town", "cut short"],
        );
        assert_eq!(find_by_path::<Object>("/Game/Town"), None);
    });
}

#[test]
fn a_soft_reference_loads_when_asked_and_its_package_stays_whole() {
    let content = town_and_cave();
    content.in_realm(|| {
        let soft = Soft::<Actor>::new("/game/cave.bat").unwrap();
        assert_eq!(soft.get(), None);
        let bat = soft.load().unwrap().retain();
        collect_garbage().unwrap();
        assert_eq!((bat.path(), soft.load().unwrap()), ("/Game/Cave.Bat".into(), *bat));
        assert_eq!(at::<Actor>("/Game/Cave.Rock").borrow().health, 9.0);
        assert_eq!(Soft::<Mesh>::new("/Game/Cave.Bat").unwrap().load().unwrap_err().kind(), ErrorKind::WrongType);
        for missing in ["", "/Game/Cave.Nobody", "/Game/Nowhere.Bat", "/Other/Cave.Bat"] {
            assert_eq!(Soft::<Actor>::new(missing).unwrap().load().unwrap_err().kind(), ErrorKind::NotFound);
        }
        drop(bat);
        collect_garbage().unwrap();
        assert_eq!(objects::<Actor>().count(), 0);
    });
}

#[test]
fn a_file_that_was_moved_takes_the_path_of_its_place() {
    let content = town_and_cave();
    fs::create_dir(content.file("Deep")).unwrap();
    fs::copy(content.file("Cave.upkg"), content.file("Deep/Grotto.upkg")).unwrap();
    content.in_realm(|| {
        let rock = Soft::<Actor>::new("/Game/Deep/Grotto.Rock").unwrap().load().unwrap();
        assert_eq!(rock.path(), "/Game/Deep/Grotto.Rock");
        assert!(unmount("/game") && !unmount("/Game"));
    });
}

#[test]
fn no_path_leads_out_of_a_mounted_folder() {
    let content = town_and_cave();
    fs::create_dir(content.file("Mod")).unwrap();
    in_new_realm(|| {
        mount("/Mod", content.file("Mod")).unwrap();
        let absolute = format!("/Mod/{}/Cave.Bat", content.0.path().display());
        for path in ["/Mod/../Cave.Bat", "/Mod/..\\\\Cave.Bat", "/Mod/C:/Cave.Bat", "../Cave.Bat", &absolute] {
            let source = format!(
                r#"{{"uobject": 1, "package": "/Mod/A", "objects": {{"X": {{"class": "Actor", "properties": {{"target": "{path}"}}}}}}}}"#
            );
            assert_eq!(read_package(source.as_bytes()).unwrap_err().kind(), ErrorKind::InvalidName, "{path}");
        }
        assert_eq!(package_file("/Module/Cave").unwrap_err().kind(), ErrorKind::NotFound);
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(content.file("Cave.upkg"), content.file("Mod/Link.upkg")).unwrap();
            assert_eq!(package_file("/Mod/Link").unwrap_err().kind(), ErrorKind::NotAllowed);
        }
        assert_eq!(objects::<Actor>().count(), 0);
    });
}

#[test]
fn a_package_in_both_formats_is_ambiguous() {
    let content = town_and_cave();
    Document::open(content.file("Cave.upkg")).unwrap().save(content.file("Cave.json")).unwrap();
    content.in_realm(|| assert_eq!(package_file("/Game/Cave").unwrap_err().kind(), ErrorKind::Ambiguous));
}

#[test]
fn references_into_an_unloaded_package_are_still_saved() {
    let content = town_and_cave();
    content.in_realm(|| {
        let town = load_package(content.file("Town.json")).unwrap();
        let bat = at::<Actor>("/Game/Cave.Bat");
        unload_package(bat.package().unwrap()).unwrap();
        assert!(!bat.is_alive() && find_by_path::<Object>("/Game/Cave").is_none());
        assert_eq!(json(town.package()), fs::read_to_string(content.file("Town.json")).unwrap());
    });
}

#[uobject::test]
fn a_reload_keeps_handles_and_makes_the_package_match_its_file() {
    let boss = make::<Enemy>(level(), "Boss", |boss| boss.health = 500.0);
    let (gone, changed) = (make::<Actor>(level(), "Gone", |_| {}), make::<Actor>(level(), "Changed", |_| {}));
    let mesh = boss.borrow().mesh;
    for format in FORMATS {
        let saved = bytes(level(), format);
        (boss.borrow_mut().health, boss.borrow_mut().stats.armor, boss.borrow_mut().scratch) = (1.0, 1, 1);
        mesh.borrow_mut().size = 8;
        ["/Game/Level.Gone", "/Game/Level.Changed"].map(at::<Actor>).iter().for_each(|old| old.destroy().unwrap());
        let extra = [make::<Mesh>(level(), "Changed", |_| {}), make::<Mesh>(boss, "Extra", |_| {})];

        let loaded = load(&saved);
        assert_eq!((loaded.package(), at("/Game/Level.Boss"), boss.borrow().mesh), (level(), boss, mesh));
        assert_eq!((boss.borrow().health, boss.borrow().stats.armor, boss.borrow().scratch), (500.0, 5, 1));
        assert_eq!([extra[0].is_alive(), extra[1].is_alive(), gone.is_alive(), changed.is_alive()], [false; 4]);
        assert!(!level().is_dirty());
        assert_eq!(bytes(level(), format), saved);
    }
}

#[uobject::test]
fn the_dirty_flag_follows_every_kind_of_change() {
    let hero = make::<Actor>(level(), "Hero", |_| {});
    let changes: [&dyn Fn(); 4] = [
        &|| hero.borrow_mut().health = 1.0,
        &|| _ = make::<Actor>(hero, "Pet", |_| {}),
        &|| hero.rename(level(), "Heroine").unwrap(),
        &|| hero.destroy().unwrap(),
    ];
    for change in changes {
        Document::of(level()).unwrap();
        assert!(level().is_dirty());
        json(level());
        assert!(hero.borrow().health > 0.0 && !level().is_dirty());
        change();
    }
    assert!(level().is_dirty());
}

#[uobject::test]
fn a_reload_brings_back_a_subobject_that_has_ended() {
    default_object::<Enemy>().borrow().mesh.borrow_mut().size = 77;
    let boss = make::<Enemy>(level(), "Boss", |_| {});
    let (saved, old) = (json(level()), boss.borrow().mesh);
    old.destroy().unwrap();
    assert_eq!(warnings(&load(&saved)), [""; 0]);
    let mesh = boss.borrow().mesh;
    assert_eq!((mesh.borrow().size, mesh.flags()), (77, ObjectFlags::DEFAULT_SUBOBJECT | ObjectFlags::STANDALONE));
    assert_eq!(json(level()), saved);
}
