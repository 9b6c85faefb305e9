//! Loading over many frames.

use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use uobject::ErrorKind;
use uobject::package::{Document, Loading, load_package_in_background};
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

const COUNT: usize = 300;

fn saved_level() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Level.upkg");
    in_new_realm(|| {
        (0..COUNT).fold(None, |last, _| {
            Some(make::<Enemy>(level(), Name::NONE, |new| (new.health, new.target) = (1.0, last)).upcast())
        });
        save_package(level(), &file).unwrap();
    });
    (folder, file)
}

fn poll_until(loading: &mut Loading, progress: f32) {
    while loading.progress() < progress {
        assert!(loading.poll(Duration::ZERO).unwrap().is_none());
    }
}

#[uobject::test]
fn it_takes_many_frames_in_which_no_half_built_object_is_seen() {
    let (_folder, file) = saved_level();
    let mut loading = load_package_in_background(&file).unwrap();
    let mut progress = vec![0.0];
    let loaded = loop {
        if let Some(loaded) = loading.poll(Duration::ZERO).unwrap() {
            break loaded;
        }
        progress.push(loading.progress());
        collect_garbage().unwrap();
        for_each::<Enemy>(|_, enemy| assert_eq!(enemy.health, 1.0));
    };
    progress.dedup();
    assert!(progress.len() > 20 && progress.is_sorted() && loading.progress() == 1.0, "{progress:?}");
    assert_eq!((objects::<Enemy>().count(), objects::<Mesh>().count()), (COUNT, COUNT));
    assert_eq!(bytes(loaded.package(), FORMATS[0]), std::fs::read(&file).unwrap());
    assert_eq!(loading.poll(Duration::ZERO).unwrap_err().kind(), ErrorKind::Cancelled);
}

#[uobject::test]
fn cancelling_at_any_point_leaves_nothing() {
    let (_folder, file) = saved_level();
    for progress in [0.0, 0.3, 0.6, 0.85, 0.95] {
        let mut loading = load_package_in_background(&file).unwrap();
        poll_until(&mut loading, progress);
        drop(loading);
        assert_eq!((find_by_path::<Object>("/Game/Level"), objects::<Actor>().count()), (None, 0));
    }
    assert_eq!(load_package(&file).unwrap().package().inner_objects().count(), COUNT);
}

#[uobject::test]
fn a_half_built_package_cannot_be_saved_or_loaded_again() {
    let (_folder, file) = saved_level();
    let mut loading = load_package_in_background(&file).unwrap();
    poll_until(&mut loading, 0.3);
    assert_mentions(Document::of(level()).unwrap_err(), &["still being loaded"]);
    assert_mentions(load_package(&file).unwrap_err(), &["still being loaded"]);
    let soft = Soft::<Actor>::new("/Game/Level.Enemy_0").unwrap();
    assert_mentions(soft.load().unwrap_err(), &["still being loaded"]);
}

#[uobject::test]
fn an_error_comes_from_poll() {
    let folder = tempfile::tempdir().unwrap();
    let mut loading = load_package_in_background(folder.path().join("Missing.upkg")).unwrap();
    let error = std::iter::repeat_with(|| loading.poll(Duration::ZERO)).find_map(Result::err).unwrap();
    assert_mentions(error, &["Missing.upkg", "cannot read"]);
}

#[uobject::test]
fn a_transaction_that_overlaps_it_records_none_of_it() {
    let ((_folder, file), mut history) = (saved_level(), History::new());
    let dragged = make::<Actor>(None, "Dragged", |actor| actor.health = 1.0);
    let mut loading = load_package_in_background(&file).unwrap();
    poll_until(&mut loading, 0.35);
    history.begin("Drag").unwrap();
    dragged.borrow_mut().health = 2.0;
    poll_until(&mut loading, 0.5);
    history.end().unwrap();
    let loaded = std::iter::repeat_with(|| loading.poll(Duration::MAX).unwrap()).flatten().next().unwrap();
    assert!(history.undo().unwrap());
    assert_eq!((objects::<Enemy>().count(), dragged.borrow().health), (COUNT, 1.0));
    assert_eq!(bytes(loaded.package(), FORMATS[0]), std::fs::read(&file).unwrap());
}
