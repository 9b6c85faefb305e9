//! The text of names that only objects have had is freed, and no other.

use uobject::frame::{Director, Node};
use uobject::package::{Format, read_package, unload_package, write_package};
use uobject::prelude::*;
use uobject::{Event, Events, Result, add_class_listener, transient_package};

use crate::allocator::measure;

#[uclass]
struct Session {
    #[uproperty(config)]
    timeout: u32,
    log: Vec<String>,
}

/// Gives names that no earlier test or call has, and checks that they leave nothing behind.
fn assert_level(kind: &str, mut serve: impl FnMut(&str) -> Result<()>) {
    let mut serve_all = |ids: std::ops::Range<u32>| ids.for_each(|id| serve(&format!("{kind}{id:064x}x")).unwrap());
    serve_all(0..300);
    // The table of names is shared, so another test may make it grow a little on this thread.
    let usage = measure(|| serve_all(300..2300));
    assert!(usage.bytes < 50_000, "{kind}: {usage:?}");
}

#[uobject::test]
fn names_of_new_text_do_not_pile_up() -> Result<()> {
    assert_level("Destroyed", |id| {
        let session = new_object::<Session>(None, id, None)?;
        assert_eq!(find_by_path(&session.path()), Some(session));
        new_object::<Session>(None, id, None)?.destroy()
    });
    assert_level("Numbered", |id| ObjectBuilder::<Session>::new().name(format!("{id}_7")).build()?.destroy());
    assert_level("Collected", |id| {
        new_object::<Session>(create_package(&format!("/Match/{id}"))?, id, None)?;
        collect_garbage().map(drop)
    });
    let scene = create::<Node>()?;
    Director::run_scene(scene)?;
    assert_level("Node", |id| {
        let node = create::<Node>()?;
        node.rename(None, id)?;
        scene.add_child(node)?;
        node.remove_from_parent();
        Director::step(0.1).map(drop)
    });
    assert_level("Realm", |id| Realm::new().enter(|| create_package(&format!("/{id}")).map(drop)));
    Ok(())
}

#[uobject::test]
fn nor_do_those_of_objects_that_are_copied_saved_or_sent_away() -> Result<()> {
    let player = |outer: Obj<Package>, id: &str| {
        let player = new_object::<Session>(outer, id, None)?;
        new_object::<Session>(player, format!("{id}Item_7"), None).map(|_| player)
    };
    assert_level("Copied", |id| {
        let player = player(transient_package(), id)?;
        uobject::duplicate_object(player, None, Name::NONE)?.destroy()?;
        player.destroy()
    });
    let arena = Realm::new();
    assert_level("Sent", |id| {
        let arrived = player(transient_package(), id)?.move_to_realm(&arena, None, id)?;
        arena.enter(|| arrived.object.destroy())
    });
    assert_level("Saved", |id| {
        let mut file = Vec::new();
        let path = Realm::new().enter(|| -> Result<_> {
            let package = create_package(&format!("/Players/{id}"))?;
            let path = player(package, id)?.path();
            write_package(package, &mut file, Format::Binary).map(|()| path)
        })?;
        Realm::new().enter(|| {
            let loaded = read_package(&file[..])?;
            assert!(find_by_path::<Session>(&format!("{path}:{id}Item_7")).is_some());
            unload_package(loaded.package())
        })
    });
    Ok(())
}

#[uobject::test]
fn nor_do_those_of_objects_that_a_save_game_has_seen() -> Result<()> {
    let level = create_package("/Game/Level")?.retain();
    let game = uobject::package::SaveGame::track(*level)?;
    assert_level("Spawned", |id| {
        let session = new_object::<Session>(*level, id, None)?;
        game.document()?;
        session.destroy()
    });
    Ok(())
}

/// Reuses the slots and the entries of whatever names have been freed.
fn churn(kind: &str) -> Result<()> {
    let all = (0..50).map(|id| new_object::<Session>(None, format!("{kind}{id}x"), None));
    all.collect::<Result<Vec<_>>>()?.iter().try_for_each(Obj::destroy)
}

#[test]
fn a_name_that_the_program_has_had_stays_readable() -> Result<()> {
    let (sender, heard) = std::sync::mpsc::channel();
    let (asked, made) = Realm::new().enter(|| -> Result<_> {
        let session = new_object::<Session>(None, "AskedFor", None)?;
        let asked = session.name();
        session.destroy()?;
        let session = new_object::<Session>(None, "MadeLater_3", None)?;
        let made = Name::new("MADELATER_3")?;
        assert_eq!(find_object(None, made), Some(session));
        session.destroy()?;
        add_class_listener(Session::static_class(), Events::RENAMED | Events::DESTROYED, move |event| {
            if let Event::Renamed { old_name: name, .. } | Event::Destroyed { name, .. } = event {
                _ = sender.send(*name);
            }
        });
        let session = new_object::<Session>(None, "HeardFirst", None)?;
        session.rename(None, "HeardSecond")?;
        session.destroy()?;
        Ok((asked, made))
    })?;
    Realm::new().enter(|| churn("Reading"))?;
    let names: Vec<_> = [asked, made].into_iter().chain(heard).map(|name| name.to_string()).collect();
    assert_eq!(names, ["AskedFor", "MADELATER_3", "HeardFirst", "HeardSecond"]);
    Ok(())
}

#[uobject::test]
fn history_a_tombstone_and_a_builder_keep_their_names() -> Result<()> {
    let [renamed, deleted, buried] =
        ["OldName", "Deleted", "Buried"].map(|name| new_object::<Session>(None, name, None).unwrap());
    let (mut history, builder) = (History::new(), ObjectBuilder::<Session>::new().name("Waiting"));
    history.transact("Edit", || renamed.rename(None, "NewName").and_then(|()| deleted.destroy()))?;
    let mut tombstone = buried.bury("a test")?;
    churn("Undoing")?;
    history.undo()?;
    tombstone.revive()?;
    let paths = [renamed, deleted, buried, builder.build()?].map(|session| session.path());
    assert_eq!(paths, ["OldName", "Deleted", "Buried", "Waiting"].map(|name| format!("/Engine/Transient.{name}")));
    churn("Redoing")?;
    history.redo()?;
    assert_eq!(find_object(None, "NewName"), Some(renamed));
    Ok(())
}

#[test]
fn threads_that_take_and_free_the_same_texts_each_keep_their_own() {
    let serve = || {
        for round in 0..1500 {
            let name = format!("Shared{}x", round % 3);
            let session = new_object::<Session>(None, &name, None).unwrap();
            assert_eq!(session.path(), format!("/Engine/Transient.{name}"));
            session.destroy().unwrap();
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| Realm::new().enter(serve))));
}

#[uobject::test]
fn a_checkpoint_keeps_names_only_while_it_lasts() -> Result<()> {
    let [renamed, destroyed] =
        ["BeforeRestore", "EndedBeforeRestore"].map(|name| new_object::<Session>(None, name, None).unwrap());
    let checkpoint = uobject::Checkpoint::take()?;
    renamed.rename(None, "AfterCheckpoint")?;
    destroyed.destroy()?;
    churn("Rewinding")?;
    checkpoint.restore()?;
    drop(checkpoint);
    churn("Rewound")?;
    assert_eq!(
        [renamed.path(), destroyed.path()],
        ["/Engine/Transient.BeforeRestore", "/Engine/Transient.EndedBeforeRestore"]
    );
    assert_level("Replayed", |id| {
        let checkpoint = uobject::Checkpoint::take()?;
        new_object::<Session>(None, id, None)?;
        checkpoint.restore()
    });
    Ok(())
}
