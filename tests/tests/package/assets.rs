//! The asset registry, and the watcher of package files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use uobject::package::{AssetRegistry, Dependency, FileChange, PackageWatcher, mount, package_file};
use uobject::prelude::*;
use uobject::{ErrorKind, ObjectFlags, Result};

use crate::support::{at, in_new_realm, make};

#[uclass]
struct Gear {
    label: String,
    tags: Vec<String>,
    needs: Option<Obj<Gear>>,
    upgrade: Soft<Gear>,
}

#[uclass]
struct Blade {
    #[base]
    gear: Gear,
}

#[uclass]
struct Scenery {}

struct Content(TempDir, &'static str);

impl Content {
    fn new(extension: &'static str) -> Content {
        let content = Content(tempfile::tempdir().unwrap(), extension);
        mount("/Game", &content.0).unwrap();
        content
    }

    fn file(&self, package: &str) -> PathBuf {
        self.0.path().join(format!("{}.{}", &package["/Game/".len()..], self.1))
    }

    fn save(&self, package: Obj<Package>) {
        let file = self.file(&package.path());
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        save_package(package, file).unwrap();
    }

    /// As another program would.
    fn elsewhere(&self, package: &str, change: impl FnOnce(Obj<Package>) -> Result<()>) {
        in_new_realm(|| {
            mount("/Game", &self.0)?;
            let loaded = package_file(package).ok().map(load_package).transpose()?;
            let package = loaded.as_ref().map_or_else(|| create_package(package), |loaded| Ok(loaded.package()))?;
            change(package).map(|()| self.save(package))
        })
        .unwrap();
    }

    /// A prefab, a level with an instance of it, and a shop that refers to it softly.
    fn with_sword(extension: &'static str) -> Content {
        let content = Content::new(extension);
        content.elsewhere("/Game/Arms/Sword", |package| {
            make::<Blade>(package, "Sword", |sword| sword.label = "Sword".into())
                .set_flags(ObjectFlags::ARCHETYPE, true)?;
            Ok(())
        });
        content.elsewhere("/Game/Level", |package| {
            let sword = Soft::<Blade>::new("/Game/Arms/Sword.Sword")?.load()?;
            new_object(package, "Found", Some(sword))?;
            new_object::<Scenery>(package, "Tree", None).map(drop)
        });
        content.elsewhere("/Game/ArmsShop", |package| {
            new_object::<Gear>(package, "Stall", None)?.set_text("upgrade", "/Game/Arms/Sword.Sword")
        });
        content
    }
}

fn lines<'a>(dependencies: impl IntoIterator<Item = &'a Dependency>) -> Vec<String> {
    let line = |it: &Dependency| format!("{} {} {}", it.package, if it.is_soft { "~>" } else { "->" }, it.target);
    dependencies.into_iter().map(line).collect()
}

fn paths<'a>(assets: impl Iterator<Item = uobject::package::Asset<'a>>) -> Vec<String> {
    assets.map(|asset| asset.path()).collect()
}

fn set_time(file: &Path, seconds: u64) {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
}

#[uobject::test]
fn a_registry_lists_assets_and_references_without_loading() {
    for extension in ["upkg", "json"] {
        let content = Content::with_sword(extension);
        let registry = AssetRegistry::scan();
        assert!(registry.faults().is_empty() && find_by_path::<Package>("/Game/Level").is_none());
        assert_eq!(paths(registry.assets_in("/game/arms/")), ["/Game/Arms/Sword.Sword"]);
        assert_eq!(paths(registry.assets_in("/Game/Level")), ["/Game/Level.Found", "/Game/Level.Tree"]);
        let gear = ["/Game/Arms/Sword.Sword", "/Game/ArmsShop.Stall", "/Game/Level.Found"];
        assert_eq!(paths(registry.assets_of(Gear::static_class())), gear);
        assert_eq!(paths(registry.assets().filter(|asset| asset.is_prefab())), gear[..1]);
        assert_eq!(registry.file("/Game/Level"), Some(&*content.file("/Game/Level").canonicalize().unwrap()));

        let both = ["/Game/ArmsShop ~> /Game/Arms/Sword.Sword", "/Game/Level -> /Game/Arms/Sword.Sword"];
        assert_eq!(lines(registry.dependencies("/Game/Level")), both[1..]);
        assert_eq!(lines(registry.referrers("/Game/Arms/Sword")), both);
        assert_eq!(lines(registry.referrers("/Game/Arms/Sword.sword")), both);
        assert!(registry.referrers("/Game/Arms").is_empty() && registry.referrers("/Game/Arms/Sword.S").is_empty());
    }
}

#[uobject::test]
fn closed_files_refer_to_a_renamed_asset_and_not_to_its_namesake() {
    let content = Content::with_sword("json");
    let mut registry = AssetRegistry::scan();
    content.elsewhere("/Game/Arms/Sword", |package| {
        at::<Blade>("/Game/Arms/Sword.Sword").rename(package, "Sabre")?;
        new_object::<Blade>(package, "Sword", None).map(drop)
    });
    assert_eq!(registry.refresh(), ["/Game/Arms/Sword"]);
    assert!(
        lines(registry.referrers("/Game/Arms/Sword.Sabre")).contains(&"/Game/Level -> /Game/Arms/Sword.Sabre".into())
    );
    assert!(registry.referrers("/Game/Arms/Sword.Sword").iter().all(|it| it.is_soft));
}

#[uobject::test]
fn a_refresh_follows_files_that_come_go_and_break() {
    let content = Content::with_sword("upkg");
    let mut registry = AssetRegistry::scan();
    assert!(registry.refresh().is_empty());
    fs::remove_file(content.file("/Game/ArmsShop")).unwrap();
    fs::write(content.file("/Game/Level"), "no package").unwrap();
    fs::copy(content.file("/Game/Arms/Sword"), content.file("/Game/Copy")).unwrap();
    fs::write(content.0.path().join("Notes.txt"), "").unwrap();
    assert_eq!(registry.refresh(), ["/Game/ArmsShop", "/Game/Copy", "/Game/Level"]);
    assert_eq!(paths(registry.assets()), ["/Game/Arms/Sword.Sword", "/Game/Copy.Sword"]);
    assert!(registry.referrers("/Game/Arms/Sword").is_empty());
    assert!(matches!(registry.faults(), [fault] if fault.to_string().contains("Level.upkg")), "{registry:?}");

    fs::copy(content.file("/Game/Copy"), content.0.path().join("Copy.json")).unwrap();
    assert_eq!(registry.refresh(), ["/Game/Copy"]);
    assert_eq!(registry.faults().iter().filter(|fault| fault.kind() == ErrorKind::Ambiguous).count(), 2);
}

#[uobject::test]
fn a_cache_spares_unchanged_files_and_never_hides_a_change() {
    let content = Content::new("json");
    let write = |index: usize, name: &str, time: u64| {
        let file = content.file(&format!("/Game/P{index}"));
        let objects = format!(r#"{{"{name}": {{"class": "/Script/game.Gear"}}}}"#);
        fs::write(&file, format!(r#"{{"uobject": 1, "package": "/Game/P{index}", "objects": {objects}}}"#)).unwrap();
        set_time(&file, time);
    };
    let names = || AssetRegistry::scan().assets().take(2).map(|asset| asset.name().to_owned()).collect::<Vec<_>>();
    (0..120).for_each(|index| write(index, "Old", 1000));
    let mut steps = Vec::new();
    AssetRegistry::scan_with_progress(|done, total| steps.push((done, total)));
    assert_eq!(steps, Vec::from_iter((1..=120).map(|done| (done, 120))));

    // Only a file that keeps both its size and its time is not read.
    write(0, "New", 1000);
    write(1, "New", 1001);
    assert_eq!(names(), ["Old", "New"]);
    let cache = content.0.path().join(".uobject/assets");
    let mut bytes = fs::read(&cache).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&cache, bytes).unwrap();
    assert_eq!(names(), ["New", "New"]);
}

/// Polls until there are `count` changes. The bound only keeps a failure from hanging.
#[track_caller]
fn next_changes(watcher: &mut PackageWatcher, count: usize) -> Vec<FileChange> {
    let mut changes = Vec::new();
    for _ in 0..3000 {
        changes.extend(watcher.poll().unwrap());
        if changes.len() >= count {
            return changes;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("only {changes:?}");
}

#[uobject::test]
fn a_changed_prefab_reloads_in_place_and_reaches_its_instances() -> Result<()> {
    let content = Content::with_sword("json");
    let mut watcher = PackageWatcher::new()?;
    let _level = load_package(content.file("/Game/Level"))?;
    let (found, mut history) = (at::<Blade>("/Game/Level.Found"), History::new());
    history.transact("Tag", || found.edit_text("tags", "(Rusty)"))?;
    content.elsewhere("/Game/Arms/Sword", |_| at::<Blade>("/Game/Arms/Sword.Sword").edit_text("label", "Sabre"));

    let borrowed = at::<Blade>("/Game/Arms/Sword.Sword").borrow();
    for _ in 0..60 {
        assert!(watcher.poll()?.is_empty());
        std::thread::sleep(Duration::from_millis(10));
    }
    drop(borrowed);
    assert!(matches!(&next_changes(&mut watcher, 1)[..], [FileChange::Reloaded(_)]));
    collect_garbage()?;
    assert_eq!((&*found.borrow().label, found.borrow().tags.len()), ("Sabre", 1));
    history.undo()?;
    assert_eq!((&*found.borrow().label, found.borrow().tags.len()), ("Sabre", 0));
    Ok(())
}

#[uobject::test]
fn unsaved_edits_damage_and_removal_are_reported_and_own_saves_are_not() -> Result<()> {
    let content = Content::with_sword("upkg");
    uobject::package::unmount("/Game");
    let (file, mut watcher) = (content.file("/Game/ArmsShop"), PackageWatcher::new()?);
    let shop = load_package(&file)?;
    let stall = at::<Gear>("/Game/ArmsShop.Stall");
    stall.edit_text("label", "Mine")?;
    content.elsewhere("/Game/ArmsShop", |_| at::<Gear>("/Game/ArmsShop.Stall").edit_text("label", "Theirs"));
    assert!(matches!(next_changes(&mut watcher, 1)[..], [FileChange::Conflict(it)] if it == shop.package()));

    uobject::package::overwrite_package(shop.package(), &file)?;
    for _ in 0..30 {
        assert!(watcher.poll()?.is_empty());
        std::thread::sleep(Duration::from_millis(10));
    }
    fs::write(&file, "<<<<<<< HEAD")?;
    assert!(matches!(next_changes(&mut watcher, 1)[..], [FileChange::Failed(..)]));
    fs::remove_file(&file)?;
    assert!(matches!(next_changes(&mut watcher, 1)[..], [FileChange::Removed(_)]));
    assert_eq!(stall.borrow().label, "Mine");
    Ok(())
}

#[uobject::test]
fn a_level_reloads_after_what_it_needs_and_the_registry_follows() -> Result<()> {
    let content = Content::new("upkg");
    ["/Game/A", "/Game/Z"].into_iter().for_each(|package| content.elsewhere(package, |_| Ok(())));
    let _open = ["/Game/A", "/Game/Z"].map(|package| load_package(content.file(package)).unwrap());
    let mut watcher = PackageWatcher::new()?;
    assert_eq!(watcher.assets().assets().count(), 0);

    content.elsewhere("/Game/Z", |package| new_object::<Gear>(package, "Key", None).map(drop));
    content.elsewhere("/Game/A", |package| {
        let key = Soft::<Gear>::new("/Game/Z.Key")?.load()?;
        new_object::<Gear>(package, "Door", None)?.set("needs", Some(key))
    });
    for change in next_changes(&mut watcher, 2) {
        assert!(matches!(&change, FileChange::Reloaded(loaded) if loaded.warnings().is_empty()), "{change:?}");
    }
    assert_eq!(lines(watcher.assets().referrers("/Game/Z")), ["/Game/A -> /Game/Z.Key"]);
    Ok(())
}
