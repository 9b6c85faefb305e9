//! Filling classes from config.

use uobject::config::{Config, current_config};
use uobject::prelude::*;
use uobject::{ErrorKind, Warning};

use crate::classes::{Bot, Controls, Gamepad, Knight, Pawn, Stat, item, make, named};
use crate::{layered, lines_of, write};

/// Sets layers that each begin with the header of `Pawn`, on line 1.
fn set_for_pawn(layers: &[&str]) -> Vec<Warning> {
    let layers: Vec<_> = layers.iter().map(|lines| format!("[/Script/Demo.Pawn]\n{lines}")).collect();
    set_config(layered(&layers.iter().map(String::as_str).collect::<Vec<_>>())).unwrap()
}

#[track_caller]
fn pawn_from(layers: &[&str]) -> Ref<Pawn> {
    let warnings = set_for_pawn(layers);
    assert!(warnings.is_empty(), "{warnings:#?}");
    make::<Pawn>().borrow()
}

#[uobject::test]
fn new_objects_have_their_config_by_post_init() {
    let pawn = pawn_from(&[
        "Speed=2.5f\nlives = 0x10\nbUseMouse=yes\nTitle=\" Sir \"\nBestStat=Stat::Aim\nWeapon=(Name=\"Axe\")",
    ]);
    assert_eq!((pawn.speed, pawn.speed_at_init, pawn.lives, pawn.use_mouse), (2.5, 2.5, 16, true));
    assert_eq!((pawn.title.as_str(), pawn.best_stat, &pawn.weapon), (" Sir ", Stat::Aim, &item("Axe", 1)));
    assert_eq!((&pawn.maps, default_object::<Pawn>().borrow().speed), (&vec!["Home".to_owned()], 2.5));
}

#[uobject::test]
fn containers_take_one_element_a_line() {
    let pawn = pawn_from(&[
        "+Maps=Town\n+Maps=(odd); one\n+Items=(Name=Axe)\n+Tags=b\n+Stats=(Aim, 65)\nCosts=1\nCosts=2",
        "-Maps=Town\n.Items=(Name=\"Bow\",Count=2)\n+Tags=a\nStats[Health]=6\nSlots[2]=9",
    ]);
    assert_eq!((&pawn.maps, &pawn.costs, pawn.slots), (&vec!["(odd); one".to_owned()], &vec![1, 2], [1, 2, 9]));
    assert_eq!(pawn.items, [item("Axe", 1), item("Bow", 2)]);
    assert!(pawn.tags.iter().eq(["a", "b"]));
    assert_eq!(pawn.stats, [(Stat::Health, 6), (Stat::Aim, 65)].into());
}

#[uobject::test]
fn a_lone_line_in_parentheses_is_a_whole_container_or_one_struct() {
    let pawn =
        pawn_from(&["Costs=(1,2)\nSlots=(4,5,6)\nTags=(\"a\")\nStats=((Aim,1))\nItems=((Name=A),(Name=B))\nMaps="]);
    assert_eq!((&pawn.costs, pawn.slots, pawn.tags.len(), pawn.stats.len()), (&vec![1, 2], [4, 5, 6], 1, 1));
    assert_eq!((pawn.items.len(), pawn.maps.len()), (2, 0));
    drop(pawn);
    assert_eq!(pawn_from(&["Items={(Name=A)}"]).items, [item("A", 1)]);
}

#[uobject::test]
fn clearing_a_key_leaves_the_default_and_emptying_it_does_not() {
    assert_eq!(pawn_from(&["+Maps=Town", "!Maps=ClearArray"]).maps, ["Home"]);
    assert!(pawn_from(&["+Maps=Town", "^Maps="]).maps.is_empty());
}

#[uobject::test]
fn the_forms_of_ue3_read() {
    let text = "[Demo.Pawn]\n+Costs[0]=25 ;Easy\n+Costs[1]=35;Hard\nBestStat=Aim ; or Health\n+Abilities=Dash ; new\n\
                +Items=(Name=\"Kit\", \\\\\n Tags[0]=\"a\", Tags[1]=\"b\", Stat=1)\nTitle=Wait; there is more";
    assert!(set_config(layered(&[text])).unwrap().is_empty());
    let pawn = make::<Pawn>().borrow();
    assert_eq!((&pawn.costs, pawn.best_stat, pawn.abilities[0].to_string()), (&vec![25, 35], Stat::Aim, "Dash".into()));
    assert_eq!((pawn.items[0].tags.join(""), pawn.items[0].stat), ("ab".into(), Stat::Aim));
    assert_eq!(pawn.title, "Wait; there is more");
}

#[uobject::test]
fn a_parent_s_section_applies_before_its_subclass_s() {
    let layers = [
        "[/Script/Demo.Knight]\nLives=2\nWeapon=(Count=5)",
        "[/Script/Demo.Pawn]\nLives=1\nTitle=Any\nWeapon=(Name=Axe)",
    ];
    assert!(set_config(layered(&layers)).unwrap().is_empty());
    let (pawn, knight) = (make::<Pawn>().borrow(), make::<Knight>().borrow());
    assert_eq!((pawn.lives, pawn.speed, &pawn.weapon), (1, 1.0, &item("Axe", 1)));
    assert_eq!((knight.lives, knight.speed, &knight.weapon, knight.title.as_str()), (2, 2.0, &item("Axe", 5), "Any"));
}

#[uobject::test]
fn all_spellings_of_a_section_and_a_key_merge_in_order() {
    let layers = [
        "[demo.pawn]\n+Maps=a\nHearts=3\n[/Script/Demo.Pawn]\n+maps=b\n[Demo.Pawn]\n+MAPS=c",
        "[Demo.Paladin]\nArmour=4",
    ];
    assert!(set_config(layered(&layers)).unwrap().is_empty());
    let knight = make::<Knight>().borrow();
    assert_eq!((knight.maps.join(""), knight.lives, knight.armour), ("abc".into(), 3, 4));
}

#[uobject::test]
fn redirects_reach_sections_keys_members_and_variants() {
    let redirects = r#"[CoreRedirects]
        +PackageRedirects=(OldName="/Script/Proto",NewName="/Script/Demo")
        +ClassRedirects=(OldName="Peon",NewName="Serf")
        +ClassRedirects=(OldName="/Script/Demo.ASerf",NewName="/Script/Demo.Pawn")
        +ClassRedirects=(OldName="Ridder",NewName="Knight",MatchSubstring=true)
        +ClassRedirects=(OldName="Loop",NewName="Pool")
        +ClassRedirects=(OldName="Pool",NewName="Loop")
        +PropertyRedirects=(OldName="Peon.Pace",NewName="Peon.Speed")
        +PropertyRedirects=(OldName="Other.Tries",NewName="Lives")
        +StructRedirects=(OldName="FThing",NewName="Item")
        +PropertyRedirects=(OldName="Thing.Amount",NewName="Count")
        +EnumRedirects=(OldName="Stat",ValueChanges=("Life","Health"),(Offense,Aim))"#;
    let old = "[/Script/Proto.Peon]\nPace=70\nBestStat=Offense\n+Items=(Amount=3,Stat=Stat::Offense)\nStats[Offense]=5\nTries=1\n\
               [Demo.Ridder]\nPace=8\n[Demo.Loop]\nA=1";
    assert_eq!(lines_of(&set_config(layered(&[redirects, old])).unwrap()), [6]);
    let pawn = make::<Pawn>().borrow();
    assert_eq!((pawn.speed, pawn.best_stat, pawn.items[0].count, pawn.items[0].stat), (70.0, Stat::Aim, 3, Stat::Aim));
    assert_eq!((pawn.stats[&Stat::Aim], make::<Knight>().borrow().speed), (5, 8.0));
}

#[uobject::test]
fn a_class_reads_the_files_of_its_family() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "Config/DefaultInput.ini", "[Demo.Controls]\nSensitivity=2\n[Demo.Pawn]\nLives=3");
    write(root.path(), "Config/UserGame.ini", "[Demo.Controls]\nSensitivity=9");
    let mut config = Config::new();
    config.add_folder(root.path().join("Config")).unwrap();
    let warnings = set_config(config).unwrap();
    assert_eq!((warnings.len(), warnings[0].message()), (1, "Controls reads only the `Input` files"));
    assert_eq!((make::<Controls>().borrow().sensitivity, make::<Pawn>().borrow().lives), (2.0, 3));
}

#[uobject::test]
fn objects_read_their_own_sections() {
    let text = "[Demo.Bot]\nSkill=1\n*Items=Name\n[boss Bot]\nSkill=9\n+Items=(Name=A,Count=1)\n+Items=(Name=A,Count=2)\n[Hero Pawn]\nLives=2\n[Boss Pawn]\nLives=3";
    assert!(set_config(layered(&[text])).unwrap().is_empty());
    assert_eq!(["Hero", "Other"].map(|name| named::<Knight>(name).borrow().lives), [2, 0]);
    let (boss, grunt) = (named::<Bot>("Boss").borrow(), named::<Bot>("Grunt").borrow());
    assert_eq!((boss.skill, &boss.items, grunt.skill), (9, &vec![item("A", 2)], 1));
}

#[uobject::test]
fn a_bare_class_name_as_a_section_is_reported_only_if_it_has_a_key_of_that_class() {
    assert!(set_config(layered(&["[Pawn]\nColour=Red"])).unwrap().is_empty());
    let warnings = set_config(layered(&["[Pawn]\nLives=77"])).unwrap();
    assert_eq!(warnings[0].to_string(), "0:1: `[Pawn]` configures no class; did you mean `[/Script/Demo.Pawn]`?");
    assert_ne!(make::<Pawn>().borrow().lives, 77);
}

#[uobject::test]
fn a_wrong_value_is_reported_and_the_earlier_one_holds() {
    let warnings = set_for_pawn(&[
        "Lives=3\n+Costs=1",
        "Lives=300\nSpeed=fast\n+Costs=x\n+Costs=2\nBestStat=Aym\nSlots[3]=1\nSlots[Aim]=1\nTitle[0]=a\nMaps[1]=a\nbUseMouse=True",
    ]);
    assert_eq!(lines_of(&warnings), [2, 3, 4, 6, 7, 8, 9, 10]);
    assert_eq!(warnings[0].kind(), ErrorKind::OutOfRange);
    assert!(warnings[0].to_string().starts_with("1:2: Pawn.lives: "), "{}", warnings[0]);
    assert!(warnings[3].message().contains("did you mean `Aim`"));
    let pawn = make::<Pawn>().borrow();
    assert_eq!(
        (pawn.lives, pawn.speed, &pawn.costs, pawn.slots, pawn.use_mouse),
        (3, 1.0, &vec![1, 2], [1, 2, 3], true)
    );
    assert_eq!(pawn.maps, ["Home"]);
}

#[uobject::test]
fn unknown_names_are_reported_with_the_nearest_known_one() {
    let warnings = set_for_pawn(&[
        "Sped=2\nbUseMose=1\nScore=1\nWeapon=(Nmae=A,Count=4)\n[Demo.Pwan]\nLives=1\n[/Script/Old.Pawn]\nLives=1\n[Pawn]\nAny=1\n[Other.Thing]\nLives=1",
    ]);
    let hints = [
        "`speed`?",
        "`use_mouse`?",
        "add `#[uproperty(config)]`",
        "`name`?",
        "`/Script/Demo.Pawn`?",
        "`/Script/Demo.Pawn`?",
    ];
    assert_eq!(lines_of(&warnings), [2, 3, 4, 5, 6, 8]);
    warnings.iter().zip(hints).for_each(|(warning, hint)| assert!(warning.message().ends_with(hint), "{warning}"));
    let pawn = make::<Pawn>().borrow();
    assert_eq!((pawn.weapon.count, pawn.score, pawn.lives), (4, 0, 0));
}

#[uobject::test]
fn an_unknown_array_is_reported_once() {
    assert_eq!(lines_of(&set_for_pawn(&["+Pets=a\n+Pets=b\n+Toys=c"])), [2, 4]);
}

#[uobject::test]
fn a_hand_written_file_with_one_bad_line_applies() {
    let root = tempfile::tempdir().unwrap();
    let path = write(root.path(), "Game.ini", "\u{FEFF}[/Script/Demo.Pawn]\r\nSpeed=4\r\noops\r\nLives=2\r\n");
    let mut config = Config::new();
    config.add_file(&path).unwrap();
    let warnings = set_config(config).unwrap();
    assert!(warnings.len() == 1 && warnings[0].to_string().starts_with(&format!("{}:3: ", path.display())));
    let pawn = make::<Pawn>().borrow();
    assert_eq!((pawn.speed, pawn.lives), (4.0, 2));
}

#[uobject::test]
fn in_strict_mode_a_warning_changes_nothing() {
    set_for_pawn(&["Lives=1"]);
    let pawn = make::<Pawn>();
    let mut strict = layered(&["[Demo.Pawn]\nLives=2\nSped=1\nbad"]);
    strict.set_strict(true);
    let error = set_config(strict).unwrap_err().to_string();
    assert!(error.starts_with("0:3: ") && error.contains("0:4: `bad`"), "{error}");
    assert_eq!((pawn.borrow().lives, make::<Pawn>().borrow().lives), (1, 1));
    assert_eq!(current_config().get("/Script/Demo.Pawn", "Lives"), Some("1"));
}

#[uobject::test]
fn a_property_tells_which_lines_set_it() {
    set_config(layered(&[
        "[Demo.Knight]\nHearts=2\n[Demo.Pawn]\nLives=1",
        "[Demo.Knight]\nLives=4\nLives=3\nLives=many",
    ]))
    .unwrap();
    let knight = make::<Knight>();
    let history = knight.config_provenance("lives").unwrap();
    let lines: Vec<_> =
        history.iter().map(|setting| (setting.location().to_string(), setting.is_in_effect())).collect();
    assert_eq!(
        lines,
        [("0:4", false), ("0:2", false), ("1:2", false), ("1:3", true), ("1:4", false)]
            .map(|(at, on)| (at.to_owned(), on))
    );
    assert!(knight.config_provenance("speed").unwrap().is_empty());
    assert_eq!(knight.config_provenance("sped").unwrap_err().kind(), ErrorKind::NotFound);
}

#[uobject::test]
fn a_hundred_thousand_lines_fill_a_list() {
    let lines: String = (0..100_000).map(|cost| format!("+Costs={cost}\n")).collect();
    assert!(pawn_from(&[&lines]).costs.iter().copied().eq(0..100_000));
}

#[uobject::test]
fn each_realm_has_its_own_config() {
    set_for_pawn(&["Lives=1"]);
    assert_eq!(Realm::new().enter(|| make::<Pawn>().borrow().lives), 0);
}

#[uobject::test]
fn lines_add_to_a_container_that_is_given_whole() {
    let pawn = pawn_from(&[
        "Costs=(1,2)\nMaps=(Town,Cave)\nTags=(a)\nStats=((Aim,1))\nItems=((Name=A),(Name=B))",
        "+Costs=3\n+Maps=Hill\n.Tags=b\n+Stats=(Health,2)\n+Items=(Name=C)",
    ]);
    assert_eq!((&pawn.costs, pawn.maps.join(" "), pawn.tags.len()), (&vec![1, 2, 3], "Town Cave Hill".into(), 2));
    assert_eq!(pawn.stats, [(Stat::Aim, 1), (Stat::Health, 2)].into());
    assert_eq!(pawn.items, ["A", "B", "C"].map(|name| item(name, 1)));
    drop(pawn);

    let pawn = pawn_from(&["Items=(Name=A)\nMaps=(x=1)", "+Items=(Name=B)\n+Maps=(x=2)"]);
    assert_eq!((&pawn.items, pawn.maps.join(" ")), (&vec![item("A", 1), item("B", 1)], "(x=1) (x=2)".into()));
    drop(pawn);

    assert_eq!(lines_of(&set_for_pawn(&["Costs=(1,x)\n+Costs=4"])), [2]);
    assert_eq!(make::<Pawn>().borrow().costs, [4]);
}

#[uobject::test]
fn lines_remove_from_a_container_that_is_given_whole() {
    let pawn = pawn_from(&[
        "Costs=(1,2,1,3)\nMaps=(Town,Cave)\nTags=(a,b)\nStats=((Aim,1),(Health,2))\nItems=((Name=A),(Name=B))",
        "-Costs=1\n-Costs=0x3\n-Costs=9\n-Maps=Town\n+Maps=Town\n-Tags=a\n-Tags=b\n+Tags=b\n\
         -Stats=(Aim,1)\n-Stats=(Health,7)\n-Items=(Name=A)",
    ]);
    assert_eq!((&pawn.costs, pawn.maps.join(" ")), (&vec![2, 1], "Cave Town".into()));
    assert_eq!((&pawn.tags, &pawn.stats), (&["b".into()].into(), &[(Stat::Health, 2)].into()));
    assert_eq!(pawn.items, [item("B", 1)]);
    drop(pawn);

    assert_eq!(pawn_from(&["Costs=(1,2)\n-Costs=1", "Costs=(1,2,3)\n-Costs=2"]).costs, [1, 3]);
}

#[uobject::test]
fn a_subclass_of_another_family_inherits_what_its_parent_reads() {
    let root = tempfile::tempdir().unwrap();
    let sensitivities = || [make::<Controls>().borrow().sensitivity, make::<Gamepad>().borrow().sensitivity];
    write(root.path(), "Config/DefaultInput.ini", "[Demo.Controls]\nSensitivity=2");
    let mut config = Config::new();
    config.add_folder(root.path().join("Config")).unwrap();
    assert!(set_config(config).unwrap().is_empty());
    assert_eq!(sensitivities(), [2.0, 2.0]);
    assert!(make::<Gamepad>().config_provenance("sensitivity").unwrap()[0].is_in_effect());

    let (controls, gamepad) = (make::<Controls>(), make::<Gamepad>());
    controls.borrow_mut().sensitivity = 3.0;
    controls.save_config().unwrap();
    assert_eq!(sensitivities(), [3.0, 3.0]);
    gamepad.borrow_mut().sensitivity = 2.0;
    gamepad.save_config().unwrap();
    assert_eq!(sensitivities(), [3.0, 2.0]);

    std::fs::remove_dir_all(root.path().join("Saved")).unwrap();
    write(root.path(), "Config/DefaultDevices.ini", "[Demo.Controls]\nSensitivity=7");
    uobject::config::reload_config().unwrap();
    assert_eq!(sensitivities(), [2.0, 7.0]);
}

#[uobject::test]
fn a_class_as_a_value_is_spelled_as_in_a_header() {
    let text = "[CoreRedirects]\n+ClassRedirects=(OldName=Droid,NewName=Bot)\n\
                [Demo.Gamepad]\nUsers=(Demo.Pawn,class'Demo.Paladin')\n+Users=\"de_mo.Bot\"\n+Users=Demo.Droid\n+Users=Other.Bot";
    assert_eq!(lines_of(&set_config(layered(&[text])).unwrap()), [7]);
    let users = make::<Gamepad>().get_text("users").unwrap();
    assert_eq!(users.replace("/Script/Demo.", ""), "(Pawn,Knight,Bot,Bot)");
}

#[uobject::test]
fn a_quoted_path_in_parentheses_reads_as_it_does_alone() {
    let pawn = pawn_from(&[r#"Weapon=(Name="C:\temp\",Tags=("C:\Games\new","a\tb"))"#]);
    assert_eq!([&pawn.weapon.name, &pawn.weapon.tags[0], &pawn.weapon.tags[1]], [r"C:\temp\", r"C:\Games\new", "a\tb"]);
    drop(pawn);
    assert_eq!(lines_of(&set_for_pawn(&[r#"Weapon=(Name="C:\temp")"#])), [2]);
}

#[test]
fn a_redirect_that_is_not_understood_is_reported() {
    let text = r#"[CoreRedirects]
        +ClassRedirects=(OldName="A",NewName="B",InstanceOnyl=true)
        +ClassRedirects=(OldName="A",NewName="B",InstanceOnly=maybe)
        +PackageRedirects=(OldName="/Old/...",NewName="/New/")
        +PackageRedirects=(OldName="/A/.../B",NewName="/New/",MatchWildcard=true)
        +ObjectRedirects=(OldName="Boss",NewName="Chief")
        [/Script/Engine.Engine]
        +ActiveClassRedirects=(OldClassName="A")"#;
    let mut lines = lines_of(&layered(&[text]).warnings());
    lines.sort();
    assert_eq!(lines, [2, 3, 4, 5, 6, 8]);
}
