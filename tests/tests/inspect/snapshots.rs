use uobject::ErrorKind;
use uobject::inspect::{Console, Snapshot, SnapshotObject};
use uobject::package::Document;
use uobject::prelude::*;

use crate::world::{Enemy, Link, world};

fn paths(objects: &[SnapshotObject<'_>]) -> Vec<String> {
    objects.iter().map(SnapshotObject::path).collect()
}

#[uobject::test]
fn a_comparison_lists_what_was_created_and_never_freed() -> uobject::Result<()> {
    let world = world();
    let before = Snapshot::take()?;
    let leaked = new_object::<Enemy>(world.level, "Leaked", None)?;
    world.minion.borrow_mut().allies.insert("old".into(), leaked);
    new_object::<Enemy>(world.level, "Passing", None)?;
    collect_garbage()?;
    new_object::<Link>(world.level, "Loose", None)?;

    let after = Snapshot::take()?;
    let comparison = after.since(&before);
    assert_eq!(paths(comparison.freed()), ["/Game/Level.Stray", "/Game/Level.Stray:mesh"]);
    assert_eq!(comparison.created()[0].handle(), Some(leaked.erase()));
    assert_eq!(
        comparison.to_string(),
        "3 objects created and still alive, 2 freed\n\
         /Script/inspect.Enemy: 1\n  /Game/Level.Leaked, held by /Game/Level.Minion in allies[old]\n\
         /Script/inspect.Link: 1\n  /Game/Level.Loose, unreachable\n\
         /Script/inspect.Mesh: 1\n  /Game/Level.Leaked:mesh, held by /Game/Level.Leaked in mesh"
    );
    Ok(())
}

#[uobject::test]
fn a_renamed_object_is_not_new_and_a_namesake_is() -> uobject::Result<()> {
    let world = world();
    let before = Snapshot::take()?;
    world.minion.rename(world.level, "Deputy")?;
    world.stray.destroy()?;
    new_object::<Enemy>(world.level, "Stray", None)?;
    let after = Snapshot::take()?;
    assert_eq!(paths(after.since(&before).created()), ["/Game/Level.Stray", "/Game/Level.Stray:mesh"]);
    Ok(())
}

#[uobject::test]
fn a_snapshot_keeps_nothing_alive_and_outlasts_its_objects() -> uobject::Result<()> {
    let world = world();
    let snapshot = Snapshot::take()?;
    world.boss.remove_from_root();
    assert_no_leaks();
    let first = std::thread::spawn(move || snapshot.objects().nth(1).map(|object| object.path()));
    assert_eq!(first.join().unwrap().as_deref(), Some("/Game/Level.Boss"));
    Ok(())
}

#[uobject::test]
fn an_open_mutable_borrow_is_an_error_that_leaves_an_old_page_alone() -> uobject::Result<()> {
    let (world, folder) = (world(), tempfile::tempdir()?);
    let file = folder.path().join("page.html");
    std::fs::write(&file, "old")?;
    let guard = world.minion.borrow_mut();
    let error = uobject::inspect::save_html(&file).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Borrowed);
    assert!(error.to_string().contains("/Game/Level.Minion"), "{error}");
    assert_eq!(std::fs::read_to_string(&file)?, "old");
    drop(guard);
    uobject::inspect::save_html(&file)?;
    assert!(std::fs::read_to_string(&file)?.starts_with("<!doctype html>"));
    Ok(())
}

#[uobject::test]
fn what_a_buried_object_holds_is_not_called_unreachable() -> uobject::Result<()> {
    let (before, world, mut console) = (Snapshot::take()?, world(), Console::new());
    world.minion.borrow_mut().target = Some(world.stray);
    console.history_mut().transact("delete", || world.minion.destroy())?;
    let text = Snapshot::take()?.since(&before).to_string();
    assert!(text.contains("/Game/Level.Stray, held by "), "{text}");
    assert!(!text.contains("unreachable"), "{text}");
    Ok(())
}

#[test]
fn files_are_compared_by_path() -> uobject::Result<()> {
    let snapshot = |[first, second]: [&str; 2]| {
        let json = format!(
            r#"{{"uobject": 1, "package": "/Game/A",
                "objects": {{"{first}": {{"class": "/Script/x.Box"}}, "{second}": {{"class": "/Script/x.Box"}}}}}}"#
        );
        Document::read(json.as_bytes()).map(|document| Snapshot::of_document(&document))
    };
    let (old, new) = (snapshot(["Gone", "Kept"])?, snapshot(["KEPT", "New"])?);
    assert_eq!(paths(new.since(&old).created()), ["/Game/A.New"]);
    assert_eq!(paths(new.since(&old).freed()), ["/Game/A.Gone"]);
    Ok(())
}

#[test]
fn long_chains_of_outers_and_references_need_no_stack() {
    let inspect = || {
        let (before, level) = (Snapshot::take().unwrap(), create_package("/Game/Deep").unwrap());
        let mut outer = level.erase();
        let mut first = None;
        for _ in 0..5000 {
            outer = new_object::<Link>(outer, "In", None).unwrap().erase();
            let link = new_object::<Link>(level, Name::NONE, None).unwrap();
            link.borrow_mut().next = first.replace(link);
        }
        first.unwrap().add_to_root();
        let after = Snapshot::take().unwrap();
        after.write_html(std::io::sink()).and_then(|()| after.write_graphviz(std::io::sink())).unwrap();
        assert_eq!(after.since(&before).created().len(), 10_001);
        let why = Console::new().run("why Link_0").unwrap();
        assert!(why.contains("… 4899 more …") && why.ends_with("next -> /Game/Deep.Link_0"), "{why}");
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(move || Realm::new().enter(inspect)).unwrap().join().unwrap();
}
