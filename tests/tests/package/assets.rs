//! The asset registry, and the watcher of package files.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use uobject::package::{AssetRegistry, Dependency, Document, FileChange, Format, PackageWatcher, mount, package_file};
use uobject::prelude::*;
use uobject::{ErrorKind, ObjectFlags, Result};

use crate::support::{FORMATS, at, bytes, in_both_formats, in_new_realm, json, level, make};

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

/// All that a scan finds in a folder with this one file, or `None` if that is a fault.
fn scanned(content: &Content, file: &[u8]) -> Option<Vec<String>> {
    fs::write(content.file("/Game/Level"), file).unwrap();
    let registry = AssetRegistry::scan();
    let assets = registry.assets().map(|asset| format!("{asset:?} {}", asset.is_prefab()));
    registry.faults().is_empty().then(|| assets.chain(lines(registry.dependencies("/Game/Level"))).collect())
}

/// A level with a reference to another object of `/Game/Far` in each kind of value, and texts that only look like one.
fn level_with_references() -> Result<Obj<Package>> {
    #[uenum]
    #[derive(Clone, Default)]
    enum Plan {
        #[default]
        Rest,
        Fetch {
            what: Soft<Gear>,
        },
    }
    #[ustruct]
    #[derive(Clone)]
    struct Slot {
        held: Option<Obj<Gear>>,
    }
    #[uclass]
    struct Rack {
        slot: Slot,
        slots: Vec<Slot>,
        by_name: BTreeMap<String, Soft<Gear>>,
        by_gear: HashMap<Obj<Gear>, f32>,
        pair: (String, Option<Option<Obj<Gear>>>),
        plans: [Plan; 2],
        #[uproperty(instanced)]
        parts: Vec<Obj<Gear>>,
    }
    let (far, level) = (create_package("/Game/Far")?, level());
    let far = [(); 7].map(|()| make::<Gear>(far, Name::NONE, |gear| gear.label = "\"/Game/No.Reference\"".into()));
    let rack = make::<Rack>(level, "Rack", |rack| {
        (rack.slot.held, rack.slots) = (Some(far[0]), vec![Slot { held: None }, Slot { held: Some(far[1]) }]);
        (rack.by_name, rack.by_gear) = ([("a\"b".into(), far[2].into())].into(), [(far[3], 1e30)].into());
        rack.pair = ("/Game/No.Reference".into(), Some(Some(far[4])));
        rack.plans[1] = Plan::Fetch { what: far[5].into() };
    });
    let part = make::<Gear>(rack, "Part", |_| {});
    rack.borrow_mut().parts.push(part);
    [rack.erase(), far[6].erase()].iter().try_for_each(|prefab| prefab.set_flags(ObjectFlags::ARCHETYPE, true))?;
    new_object(level, Name::NONE, Some(far[6]))?.edit("needs", part)?;
    new_object(level, Name::NONE, Some(rack))?.edit_with(|rack| rack.parts.clear()).map(|()| level)
}

#[uobject::test]
fn a_scan_finds_what_a_full_read_finds_whatever_was_done_to_the_text() -> Result<()> {
    let (content, level) = (Content::new("json"), level_with_references()?);
    let (text, expected) = (json(level), scanned(&content, &bytes(level, Format::Binary)).unwrap());
    assert_eq!(expected.iter().filter(|line| line.contains("> /Game/Far.Gear_")).count(), 7, "{expected:?}");
    assert_eq!((expected.len(), expected[0].contains("Level.Rack")), (10, true), "{expected:?}");
    for text in [text.clone(), text.replace('\n', "\r\n"), text.replace("  ", "\t"), text.replace('/', "\\/")] {
        assert_eq!(scanned(&content, text.as_bytes()).as_ref(), Some(&expected));
    }
    for broken in [&text[..text.len() - 3], &text.replacen("    \"Rack\"", "<<<<<<< HEAD\n    \"Rack\"", 1)] {
        assert_eq!(scanned(&content, broken.as_bytes()), None);
    }

    let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        let [one, other] = [(); 2].map(|()| random.usize(..lines.len()));
        match random.u8(..5) {
            0 => drop(lines.remove(one)),
            1 => lines.swap(one, other),
            2 => lines[one] = lines[one].to_uppercase(),
            3 => lines[one] = lines[one].replace("/Game/Far.Gear_", ["/Game/Level.Gear_", "Gear_"][other % 2]),
            _ => lines[one] = lines[one].replacen("\": ", "_\": ", 1),
        }
        let edited = lines.join("\n");
        let found = scanned(&content, edited.as_bytes());
        // A file that starts with a space is read in full.
        if let Some(expected) = scanned(&content, format!(" {edited}").as_bytes()) {
            assert_eq!(found, Some(expected), "{edited}");
            compared += 1;
        }
    }
    assert!(compared > 100);
    Ok(())
}

#[uobject::test]
fn a_scan_of_wrong_bytes_never_panics_and_agrees_with_a_full_read() -> Result<()> {
    let (content, level, mut random) = (Content::new("upkg"), level_with_references()?, fastrand::Rng::with_seed(2));
    let rounds = std::env::var("UOBJECT_SCAN_ROUNDS").map_or(200, |count| count.parse().unwrap());
    for format in FORMATS {
        let whole = bytes(level, format);
        for _ in 0..rounds {
            let mut file = whole.clone();
            file[random.usize(40..whole.len())] = random.choice(*b"\0\x01\x02\x7F\x80\xFF\"\\{[]},:#./0a \n").unwrap();
            (format == Format::Binary).then(|| crate::reseal::reseal(&mut file));
            let found = scanned(&content, &file);
            if format == Format::Json && Document::read(&file[..]).is_ok() {
                assert_eq!(found, scanned(&content, &[b" ", &file[..]].concat()), "{}", file.escape_ascii());
            }
        }
    }
    Ok(())
}

#[uobject::test]
fn a_reference_that_was_typed_without_a_declaration_is_listed() {
    let values = r#"{"needs": "/Game/Far.Axe", "tags": ["/usr/lib", "Axe"]}"#;
    let text = format!(
        r#"{{"uobject": 2, "package": "/Game/Level", "objects": {{"A": {{"class": "Gear", "properties": {values}}}}}}}"#
    );
    for file in in_both_formats(&text) {
        assert_eq!(scanned(&Content::new("upkg"), &file).unwrap()[1..], ["/Game/Level -> /Game/Far.Axe"]);
    }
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
    // A file that has only just changed is not cached. Some file systems count in steps of 2 s.
    let is_coarse = {
        let modified = content.0.path().metadata().unwrap().modified().unwrap();
        modified.duration_since(SystemTime::UNIX_EPOCH).unwrap().subsec_nanos() == 0
    };
    std::thread::sleep(Duration::from_millis(if is_coarse { 2100 } else { 50 }));
    let mut steps = Vec::new();
    AssetRegistry::scan_with_progress(|done, total| steps.push((done, total)));
    assert_eq!(steps, Vec::from_iter((1..=120).map(|done| (done, 120))));

    // Only on Unix does a file tell that it has changed though it keeps both its size and its time.
    let cache = content.0.path().join(".uobject/assets");
    let written = fs::read(&cache).unwrap();
    write(0, "New", 1000);
    write(1, "New", 1001);
    assert_eq!(names(), [if cfg!(unix) { "New" } else { "Old" }, "New"]);
    // It would have been written again if many files had been read.
    assert_eq!(fs::read(&cache).unwrap(), written);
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
