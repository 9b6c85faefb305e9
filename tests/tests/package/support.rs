//! Short ways to save to memory and to load into a fresh realm.

use uobject::package::{Format, read_package, write_package};
use uobject::prelude::*;

pub const FORMATS: [Format; 2] = [Format::Binary, Format::Json];

pub fn bytes(package: Obj<Package>, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_package(package, &mut bytes, format).unwrap();
    bytes
}

pub fn json(package: Obj<Package>) -> String {
    String::from_utf8(bytes(package, Format::Json)).unwrap()
}

#[track_caller]
pub fn load(bytes: impl AsRef<[u8]>) -> Loaded {
    read_package(bytes.as_ref()).unwrap()
}

pub fn in_new_realm<R>(f: impl FnOnce() -> R) -> R {
    Realm::new().enter(f)
}

/// Loads the package from each format into a fresh realm, where it must give no warning and save
/// to the same bytes, and runs `check` there.
#[track_caller]
pub fn after_trip(package: Obj<Package>, check: impl Fn(Loaded)) {
    let saved = FORMATS.map(|format| bytes(package, format));
    for source in &saved {
        in_new_realm(|| {
            let loaded = load(source);
            assert_eq!(warnings(&loaded), [""; 0]);
            assert_eq!(json(loaded.package()), String::from_utf8_lossy(&saved[1]));
            assert_eq!(bytes(loaded.package(), Format::Binary), saved[0]);
            check(loaded);
        });
    }
}

pub fn warnings(loaded: &Loaded) -> Vec<String> {
    loaded.warnings().iter().map(|warning| warning.message().to_owned()).collect()
}

#[track_caller]
pub fn at<T: UClass>(path: &str) -> Obj<T> {
    find_by_path(path).unwrap_or_else(|| panic!("no {path} of that class"))
}

#[track_caller]
pub fn make<T: uobject::Creatable>(outer: impl IntoOuter, name: impl IntoName, set: impl FnOnce(&mut T)) -> Obj<T> {
    let object = new_object::<T>(outer, name, None).unwrap();
    set(&mut object.borrow_mut());
    object
}

pub fn level() -> Obj<Package> {
    create_package("/Game/Level").unwrap()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

/// JSON in both formats.
pub fn in_both_formats(json: &str) -> [Vec<u8>; 2] {
    let mut binary = Vec::new();
    uobject::package::Document::read(json.as_bytes()).unwrap().write(&mut binary, Format::Binary).unwrap();
    [binary, json.into()]
}

/// Runs `check` in a fresh realm for each format, on the package as a program would load it whose
/// class `old` had become `new`.
pub fn as_if_changed(package: Obj<Package>, [old, new]: [&str; 2], check: impl Fn(Loaded)) {
    for source in in_both_formats(&json(package).replace(old, new)) {
        in_new_realm(|| check(load(source)));
    }
}

pub fn names_in<T: ?Sized>(outer: Obj<T>) -> Vec<String> {
    outer.inner_objects().map(|object| object.name().to_string()).collect()
}

/// A folder that is mounted as `/Game`.
pub struct Project(pub tempfile::TempDir);

impl Project {
    pub fn new() -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.mount();
        project
    }

    pub fn mount(&self) {
        uobject::package::mount("/Game", self.0.path()).unwrap();
    }

    pub fn file(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(format!("{name}.json"))
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }

    pub fn save(&self, name: &str) -> uobject::Result<()> {
        save_package(create_package(&format!("/Game/{name}"))?, self.file(name))
    }

    /// One run of an editor on the folder.
    pub fn run<R>(&self, f: impl FnOnce() -> uobject::Result<R>) -> uobject::Result<R> {
        in_new_realm(|| {
            self.mount();
            f()
        })
    }

    /// Loads a package that must give no warning.
    #[track_caller]
    pub fn load(&self, name: &str) -> Loaded {
        let loaded = load_package(self.file(name)).unwrap();
        assert_eq!(warnings(&loaded), [""; 0]);
        loaded
    }

    /// Changes a package in a run of its own, and saves it.
    pub fn change(&self, name: &str, change: impl FnOnce(Obj<Package>) -> uobject::Result<()>) -> uobject::Result<()> {
        self.run(|| change(self.load(name).package()).and_then(|()| self.save(name)))
    }

    /// Replaces some text in a file.
    #[track_caller]
    pub fn patch(&self, name: &str, from: &str, to: &str) {
        assert_mentions(self.text(name), &[from]);
        std::fs::write(self.file(name), self.text(name).replace(from, to)).unwrap();
    }

    /// Loads the package unless it is there, and keeps nothing alive.
    pub fn open(&self, name: &str) -> Obj<Package> {
        find_by_path(&format!("/Game/{name}")).unwrap_or_else(|| load_package(self.file(name)).unwrap().package())
    }
}
