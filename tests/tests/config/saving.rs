//! Saving an object's config.

use std::path::PathBuf;

use uobject::ErrorKind;
use uobject::config::{Config, Folders, current_config};
use uobject::prelude::*;

use crate::classes::{Bot, Controls, Item, Knight, Pawn, Stat, item, make, named};
use crate::editing::awkward_text;
use crate::{layered, write};

/// A project whose defaults are a string, with a saved file above them.
pub struct Project {
    defaults: &'static str,
    pub saved: PathBuf,
    _root: tempfile::TempDir,
}

impl Project {
    pub fn new(defaults: &'static str, saved: Option<&[u8]>) -> Self {
        let root = tempfile::tempdir().unwrap();
        saved.map(|saved| write(root.path(), "Saved/Game.ini", saved));
        let project = Self { defaults, saved: root.path().join("Saved/Game.ini"), _root: root };
        set_config(project.config()).unwrap();
        project
    }

    pub fn config(&self) -> Config {
        let mut config = layered(&[self.defaults]);
        config.add_saved_file(&self.saved).unwrap();
        config
    }

    pub fn saved_text(&self) -> String {
        std::fs::read_to_string(&self.saved).unwrap().replace("\r\n", "\n")
    }

    /// Runs `f` as the program's next run would.
    pub fn after_restart<R>(&self, f: impl FnOnce() -> R) -> R {
        Realm::new().enter(|| {
            let warnings = set_config(self.config()).unwrap();
            assert!(
                warnings.iter().all(|it| it.message().contains("not UTF-8")),
                "{warnings:#?}\n{}",
                self.saved_text()
            );
            f()
        })
    }
}

#[uobject::test]
fn what_a_line_has_removed_from_a_whole_container_can_be_put_back() {
    const WHOLE: &str = "[Demo.Pawn]\nCosts=(1,2)\nTags=(a,b)\n";
    const REMOVALS: &str = "[Demo.Pawn]\n-Costs=1\n-Tags=a\n";
    for (defaults, saved) in [(WHOLE, REMOVALS.to_owned()), ("", [WHOLE, REMOVALS].concat())] {
        let project = Project::new(defaults, Some(saved.as_bytes()));
        let pawn = make::<Pawn>();
        pawn.borrow_mut().costs.push(1);
        pawn.borrow_mut().tags.insert("a".into());
        pawn.save_config().unwrap();
        project.after_restart(|| {
            let pawn = make::<Pawn>().borrow();
            assert_eq!((&pawn.costs, pawn.tags.len()), (&vec![2, 1], 2));
        });
    }
}

#[uobject::test]
fn only_differences_from_the_lower_layers_are_saved() {
    let project = Project::new("[Demo.Pawn]\nLives=3\nSpeed=2\nbUseMouse=False\n+Costs=1", None);
    let (pawn, other) = (make::<Pawn>(), make::<Pawn>());
    pawn.save_config().unwrap();
    assert!(!project.saved.exists());

    {
        let mut pawn = pawn.borrow_mut();
        (pawn.speed, pawn.use_mouse, pawn.slots[1], pawn.score) = (1.0, true, 7, 99);
        pawn.maps.clear();
        pawn.costs.extend([2, 1]);
        pawn.stats.insert(Stat::Aim, 5);
    }
    pawn.save_config().unwrap();
    let expected = "[/Script/Demo.Pawn]\nSpeed=1.0\nbUseMouse=True\n^maps=\n!Costs=ClearArray\n+Costs=1\n+Costs=2\n.Costs=1\n\
                    slots[1]=7\nstats=((Aim, 5))\n";
    assert_eq!(project.saved_text(), expected);
    assert_eq!((other.borrow().slots, make::<Pawn>().borrow().slots), ([1, 7, 3], [1, 7, 3]));
    assert_eq!(current_config().get("/Script/Demo.Pawn", "Speed"), Some("1.0"));

    pawn.borrow_mut().speed = 2.0;
    pawn.save_config().unwrap();
    assert_eq!(project.saved_text(), expected.replace("Speed=1.0\n", ""));
}

#[uobject::test]
fn the_class_default_object_saves_its_edits() {
    let project = Project::new("", None);
    let defaults = default_object::<Knight>();
    defaults.borrow_mut().armour = 3;
    defaults.save_config().unwrap();
    assert_eq!(project.saved_text(), "[/Script/Demo.Knight]\narmour=3\n");
}

#[uobject::test]
fn the_rest_of_the_file_stays_as_it_is() {
    let utf16 = |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let before = "; mine\r\n[Demo.Pawn]\r\nSpeed = 0.50\r\nMystery=1\r\nHearts=2 ; two\r\nBestStat=Aim ; best\r\noops\r\n[Z]\r\nA=é";
    let project = Project::new("[Demo.Pawn]\nBestStat=Aim", Some(&utf16(before)));
    let pawn = make::<Pawn>();
    pawn.save_config().unwrap();
    assert_eq!(std::fs::read(&project.saved).unwrap(), utf16(before));

    let edited_meanwhile = format!("{before}\r\nB=2");
    std::fs::write(&project.saved, utf16(&edited_meanwhile)).unwrap();
    pawn.borrow_mut().lives = 5;
    pawn.borrow_mut().best_stat = Stat::Health;
    pawn.borrow_mut().title = "Sir".into();
    pawn.save_config().unwrap();
    let expected = edited_meanwhile.replace("Hearts=2", "Hearts=5").replace("Aim ; best", "Health ; best\r\ntitle=Sir");
    assert_eq!(std::fs::read(&project.saved).unwrap(), utf16(&expected));
}

#[uobject::test]
fn awkward_strings_return_exactly_alone_and_in_structs_and_lists() {
    let project = Project::new("", Some(b"; \xE9\n[/Script/Demo.Pawn]\nLives=2\ntitle=x // note\n[Z]\nA=1\n"));
    let mut random = fastrand::Rng::with_seed(3);
    let chosen =
        ["\"", "a\\", "a;b", "a//b", "a=b", " a ", "a\n[Evil]\nLives=9", "(a,b)", "", "INVTEXT(\"x\")", "{", "5 ;x"];
    let pawn = make::<Pawn>();
    for text in chosen.map(String::from).into_iter().chain((0..60).map(|_| awkward_text(&mut random))) {
        {
            let mut pawn = pawn.borrow_mut();
            (pawn.title, pawn.nickname, pawn.maps) = (text.clone(), Some(text.clone()), vec![text.clone()]);
            pawn.notes = [(text.clone(), text.clone())].into();
            pawn.weapon = Item { tags: vec![text.clone(); 2], ..item(&text, 1) };
            (pawn.items, pawn.tags) = (vec![pawn.weapon.clone(); 2], [text.clone()].into());
        }
        pawn.save_config().unwrap();
        let texts = |pawn: Obj<Pawn>| {
            let pawn = pawn.borrow();
            format!(
                "{:?}",
                (
                    &pawn.title,
                    &pawn.nickname,
                    &pawn.maps,
                    &pawn.weapon,
                    &pawn.items,
                    &pawn.tags,
                    &pawn.notes,
                    pawn.lives
                )
            )
        };
        assert_eq!(project.after_restart(|| texts(make())), texts(pawn));
        assert_eq!(project.config().sections(), ["/Script/Demo.Pawn", "Z"]);
    }
}

#[uobject::test]
fn an_object_saves_to_its_own_section() {
    let project = Project::new("[Demo.Bot]\nSkill=1", None);
    let (boss, grunt) = (named::<Bot>("Boss"), named::<Bot>("Grunt"));
    boss.borrow_mut().skill = 8;
    boss.save_object_config().unwrap();
    boss.borrow_mut().skill = 9;
    boss.save_config().unwrap();
    assert_eq!((project.saved_text().as_str(), grunt.borrow().skill), ("[Boss Bot]\nskill=9\n", 1));
    assert_eq!(project.after_restart(|| ["Boss", "Grunt"].map(|name| named::<Bot>(name).borrow().skill)), [9, 1]);
}

#[uobject::test]
fn a_folder_saves_by_family_and_leaves_out_the_command_line() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "Config/DefaultEngine.ini", "[Demo.Pawn]\nLives=1");
    let mut config = Config::new();
    config.add_folder(Folders::new(root.path().join("Config")).platform("Mac")).unwrap();
    config.add_overrides(["-ini:Game:[Demo.Pawn]:Speed=50"]).unwrap();
    set_config(config).unwrap();

    let (pawn, controls) = (make::<Pawn>(), make::<Controls>());
    pawn.borrow_mut().lives = 2;
    controls.borrow_mut().sensitivity = 0.5;
    pawn.save_config().and_then(|()| controls.save_config()).unwrap();
    let saved =
        |name| std::fs::read_to_string(root.path().join("Saved/Config/Mac").join(name)).unwrap().replace('\r', "");
    assert_eq!(saved("Engine.ini"), "[/Script/Demo.Pawn]\nLives=2\n");
    assert_eq!(saved("Input.ini"), "[/Script/Demo.Controls]\nsensitivity=0.5\n");
    assert_eq!(make::<Pawn>().borrow().speed, 50.0);
}

#[uobject::test]
fn a_save_that_fails_changes_nothing() {
    let pawn = make::<Pawn>();
    pawn.borrow_mut().lives = 5;
    assert!(pawn.save_config().unwrap_err().message().contains("add_saved_file"));

    let before = "[Demo.Pawn]\nLives=2\n";
    let project = Project::new("[Demo.Pawn]\n@Items=name", Some(before.as_bytes()));
    pawn.borrow_mut().items = vec![item("Twin", 1), item("Twin", 2)];
    assert!(pawn.save_config().unwrap_err().message().contains("Pawn.items would not read back"));
    pawn.borrow_mut().items.clear();

    let mut permissions = std::fs::metadata(&project.saved).unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(&project.saved, permissions).unwrap();
    let error = pawn.save_config().unwrap_err();
    assert_eq!((error.kind(), error.location().unwrap().file()), (ErrorKind::Io, project.saved.to_str().unwrap()));
    assert_eq!((project.saved_text().as_str(), make::<Pawn>().borrow().lives), (before, 2));
}
