//! Layers from a project's folders and from the command line.

use uobject::ErrorKind;
use uobject::config::{Config, Folders};

use crate::{layered, lines_of, write};

#[test]
fn folders_are_read_in_unreal_s_order() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let in_order = [
        "Engine/Config/Base.ini",
        "Engine/Config/BaseGame.ini",
        "Engine/Config/Switch/BaseSwitchGame.ini",
        "Engine/Platforms/Switch/Config/BaseSwitchGame.ini",
        "My/Config/defaultgame.INI",
        "Engine/Config/Switch/SwitchGame.ini",
        "Engine/Platforms/Switch/Config/SwitchGame.ini",
        "My/Config/switch/SwitchGame.ini",
        "My/platforms/SWITCH/config/SwitchGame.ini",
        "Home/UserGame.ini",
        "My/Config/UserGame.ini",
        "My/Saved/Config/Switch/Game.ini",
    ];
    let others = ["My/Config/Mac/MacGame.ini", "My/Config/DefaultGame - Copy.ini", "My/Config/DefaultGame.ini.bak"];
    for name in in_order.iter().chain(&others).chain(&["My/Config/DefaultInput.ini"]) {
        write(root, name, format!("[S]\n+K={name}"));
    }
    let mut config = Config::new();
    let folders = Folders::new(root.join("My/Config")).engine(root.join("Engine/Config")).user(root.join("Home"));
    config.add_folder(folders.platform("Switch")).unwrap();

    assert_eq!(config.family("game").get_array("S", "K"), in_order);
    assert_eq!(config.family("Input").get_array("S", "K"), ["Engine/Config/Base.ini", "My/Config/DefaultInput.ini"]);
    assert_eq!(config.get_array("S", "K").len(), in_order.len() + 1);
    assert!(config.provenance("S", "K")[0].location().file().ends_with("Base.ini"));
}

#[test]
fn a_repeated_key_overwrites_in_default_files_and_builds_an_array_in_saved_ones() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "Config/DefaultGame.ini", "[S]\nA=1\nA=2");
    write(root.path(), "Mine/Game.ini", "[S]\nB=1\nB=2");
    let mut config = Config::new();
    config.add_folder(Folders::new(root.path().join("Config")).saved(root.path().join("Mine"))).unwrap();
    assert_eq!((config.get_array("S", "A"), config.get_array("S", "B")), (vec!["2"], vec!["1", "2"]));
}

#[test]
fn a_missing_folder_is_an_error_that_names_it() {
    let root = tempfile::tempdir().unwrap();
    let error = Config::new().add_folder(root.path().join("Confg")).unwrap_err();
    assert!(error.to_string().contains("Confg: cannot read the folder"), "{error}");
}

#[test]
fn the_command_line_overrides_one_family() {
    let mut config = layered(&["[/Script/M.C]\nA=1\n+L=x"]);
    let arguments = [
        "game",
        "-windowed",
        "-INI:Game:[/Script/M.C]:A=2,[/Script/M.C]:+L=(X=1,Y=[2]),[T]:Url=http://a;b",
        "-ini:Game:[T]:Text=\"a,[U]:B=1\"",
        "-ini:Game:[T]:Lines=a\n[U]\nB=1",
        "-ini:Input:[/Script/M.C]:A=3",
    ];
    config.add_overrides(arguments).unwrap();
    let game = config.family("Game");
    assert_eq!(game.get_array("/Script/M.C", "A"), ["2"]);
    assert_eq!(game.get_array("/Script/M.C", "L"), ["x", "(X=1,Y=[2])"]);
    assert_eq!(
        ["Url", "Text", "Lines"].map(|key| game.get("T", key).unwrap()),
        ["http://a;b", "a,[U]:B=1", "a\n[U]\nB=1"]
    );
    assert_eq!(game.sections(), ["/Script/M.C", "T"]);
    assert_eq!(game.provenance("/Script/M.C", "A")[1].location().to_string(), "-ini:Game:[/Script/M.C]:A=2");
}

#[test]
fn a_malformed_override_is_an_error_that_adds_nothing() {
    let mut config = Config::new();
    for bad in ["-ini:", "-ini:[S]:K=1", "-ini:Game:S:K=1", "-ini:Game:[S]:K", "-ini:Game:[S]K=1"] {
        let error = config.add_overrides(["-ini:Game:[S]:K=1", bad]).unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().file()), (ErrorKind::Syntax, bad));
    }
    assert!(config.sections().is_empty());
}

fn based_on(base: &str, value: &str) -> String {
    format!("[Configuration]\nBasedOn={base}\n[S]\n.K={value}")
}

#[test]
fn a_file_that_is_based_on_another_comes_after_it_and_that_is_read_once() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    write(root, "Engine/Config/BaseGame.ini", "[S]\n.K=base");
    write(root, "Engine/Config/Shared.ini", based_on("BaseGame.ini", "shared"));
    write(root, "My/Config/DefaultGame.ini", based_on(r"..\engine\config\shared.ini", "default"));
    let own = write(root, "My/Config/PC/PCGame.ini", based_on(r"..\My\Config\DefaultGame.ini", "pc"));

    let folders = Folders::new(root.join("My/Config")).platform("PC");
    let mut configs = [(); 3].map(|()| Config::new());
    configs[0].add_file(own).unwrap();
    configs[1].add_folder(folders.clone()).unwrap();
    configs[2].add_folder(folders.engine(root.join("Engine/Config"))).unwrap();
    for config in &configs {
        assert_eq!(config.family("Game").get_array("S", "K"), ["base", "shared", "default", "pc"]);
        assert!(config.warnings().is_empty());
    }
    assert_eq!(configs[1].family("Input").get("S", "K"), None);
}

#[test]
fn a_base_that_cannot_be_used_is_reported_and_the_rest_applies() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "secret.txt", "password");
    write(root.path(), "B.ini", based_on("A.ini", "b"));
    for (base, kind) in
        [("Gone.ini", ErrorKind::NotFound), ("secret.txt", ErrorKind::NotAllowed), ("B.ini", ErrorKind::Cycle)]
    {
        let mut config = Config::new();
        config.add_file(write(root.path(), "A.ini", based_on(base, "a"))).unwrap();
        let warnings = config.warnings();
        assert_eq!((lines_of(&warnings), warnings[0].kind(), config.get("S", "K")), (vec![2], kind, Some("a")));
    }
    assert_eq!(lines_of(&layered(&[&based_on("B.ini", "a")]).warnings()), [2]);
}
