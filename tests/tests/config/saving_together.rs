//! A save keeps what people and other programs have put in the file since it was read.

use std::fs;

use uobject::ErrorKind;
use uobject::config::{Config, IniFile};
use uobject::edit::History;
use uobject::prelude::*;

use crate::classes::{Pawn, Stat, make};
use crate::saving::Project;
use crate::write;

#[uobject::test]
fn edits_on_disk_stay_down_to_members_elements_and_entries() {
    let before = "[Demo.Pawn]\nLives=1\nTitle=Old\nSpeed=3\nWeapon=(Name=Axe,Count=2)\n+Maps=a\n+Maps=b\n+Maps=c\nStats[Aim]=1\n";
    let project = Project::new("", Some(before.as_bytes()));
    let pawn = make::<Pawn>();
    let by_hand = before
        .replace("Old", "New")
        .replace("Speed=3\n", "")
        .replace("Axe", "Bow")
        .replace("+Maps=a\n", "+Maps=z\n+Maps=a\n");
    let by_hand = by_hand.replace("+Maps=c\n", "") + "Stats[Health]=5\n";
    fs::write(&project.saved, &by_hand).unwrap();
    {
        let mut pawn = pawn.borrow_mut();
        (pawn.lives, pawn.weapon.count) = (2, 7);
        pawn.maps.insert(1, "new".into());
        pawn.stats.insert(Stat::Aim, 4);
    }
    pawn.save_config().unwrap();
    let both = by_hand.replace("Count=2", "Count=7").replace("Lives=1", "Lives=2").replace("[Aim]=1", "[Aim]=4");
    let both = both.replace("+Maps=b", "+Maps=new\n+Maps=b");
    assert_eq!(project.saved_text(), both);

    // The object has taken those edits, so that its next save does not undo them.
    assert_eq!(pawn.borrow().maps, ["z", "a", "new", "b"]);
    pawn.borrow_mut().lives = 3;
    pawn.save_config().unwrap();
    assert_eq!(project.saved_text(), both.replace("Lives=2", "Lives=3"));
}

#[uobject::test]
fn an_edit_is_saved_once_and_so_is_its_undo() -> uobject::Result<()> {
    let project = Project::new("", Some(b"[Demo.Pawn]\nTitle=Old\n+Maps=a\n"));
    let (pawn, mut history) = (make::<Pawn>(), History::new());
    pawn.add_to_root();
    history.transact("Title", || pawn.edit("title", "Mine"))?;
    pawn.save_config()?;
    collect_garbage()?;

    fs::write(&project.saved, "[Demo.Pawn]\nTitle=Theirs\n+Maps=a\n")?;
    history.transact("Maps", || pawn.edit("maps[0]", "b"))?;
    pawn.save_config()?;
    assert_eq!(project.saved_text(), "[Demo.Pawn]\nTitle=Theirs\n+Maps=b\n");
    history.undo()?;
    pawn.save_config()?;
    assert_eq!(project.saved_text(), "[Demo.Pawn]\nTitle=Theirs\n+Maps=a\n");
    Ok(())
}

#[uobject::test]
fn what_the_command_line_adds_to_a_list_is_not_saved_with_it() {
    let project = Project::new("", Some(b"[Demo.Pawn]\n+Maps=a\n"));
    let mut config = project.config();
    config.add_overrides(["-ini:Game:[Demo.Pawn]:+Maps=test"]).unwrap();
    set_config(config).unwrap();
    let pawn = make::<Pawn>();
    for name in ["b", "c"] {
        pawn.borrow_mut().maps.push(name.into());
        pawn.save_config().unwrap();
    }
    assert_eq!(project.saved_text(), "[Demo.Pawn]\n+Maps=a\n+Maps=b\n+Maps=c\n");
}

#[test]
fn realms_that_add_to_one_list_at_once_lose_nothing() {
    let root = tempfile::tempdir().unwrap();
    let path = &root.path().join("Game.ini");
    let add = |start: i32| {
        let mut config = Config::new();
        config.add_saved_file(path).unwrap();
        set_config(config).unwrap();
        let pawn = make::<Pawn>();
        for cost in start..start + 15 {
            pawn.borrow_mut().costs.push(cost);
            pawn.save_config().unwrap();
        }
    };
    std::thread::scope(|scope| _ = [0, 15, 30].map(|start| scope.spawn(move || Realm::new().enter(|| add(start)))));
    let mut config = Config::new();
    config.add_file(path).unwrap();
    let mut costs: Vec<i32> =
        config.get_array("/Script/Demo.Pawn", "costs").iter().map(|it| it.parse().unwrap()).collect();
    costs.sort();
    assert_eq!(costs, Vec::from_iter(0..45));
}

#[test]
fn an_ini_file_is_not_saved_over_changes_that_it_has_not_seen() {
    let root = tempfile::tempdir().unwrap();
    let [path, copy] = ["Game.ini", "Copy.ini"].map(|name| write(root.path(), name, "[S]\nK=1\n"));
    let mut file = IniFile::open(&path).unwrap();
    for value in ["2", "3"] {
        file.set("S", "K", value).unwrap();
        file.save(&path).and_then(|()| file.save(&copy)).unwrap();
    }
    for path in [&path, &copy] {
        fs::write(path, "[S]\nK=9\n").unwrap();
        let error = file.save(path).unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().file()), (ErrorKind::Conflict, path.to_str().unwrap()));
        assert!(error.message().contains("IniFile::overwrite"));
        assert_eq!(fs::read(path).unwrap(), b"[S]\nK=9\n");
        file.overwrite(path).and_then(|()| file.save(path)).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"[S]\nK=3\n");
    }
}

#[uobject::test]
fn a_number_with_two_readings_is_neither_applied_nor_written_back() {
    let before = "[Demo.Pawn]\nLives=1.000\n+Costs=2.500\n+Costs=12.000000\n";
    let project = Project::new("", Some(before.as_bytes()));
    assert_eq!(crate::lines_of(&set_config(project.config()).unwrap()), [2, 3]);
    let pawn = make::<Pawn>();
    assert_eq!((pawn.borrow().lives, pawn.borrow().costs.clone()), (0, vec![12]));
    pawn.borrow_mut().costs.push(7);
    pawn.save_config().unwrap();
    assert_eq!(project.saved_text(), format!("{before}+Costs=7\n"));
}
