//! Classes that scripts declare.

use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::{Checkpoint, Result};
use uobject_luau::{ScriptError, Scripts};

use crate::fixtures::*;

const TROLL: &str = r#"
local Troll = Enemy.extend("Troll", {
    doc = "It heals.",
    defaults = { health = 30, title = "Troll", position = { y = 4 } },
    properties = {
        rage = 0,
        hide = { type = "u32", default = 3, range = { 0, 5 }, save_game = true },
        trophies = { type = "{string}" },
        grudges = { type = "{[string]: i32}" },
        home = { type = "Point?" },
        mate = { type = "Troll" },
        on_roar = { type = "Delegate<f64>" },
    },
    functions = { roar = { parameters = { "times: u8" }, result = "string" } },
})

function Troll:armor() return Enemy.armor(self) + self.hide end
function Troll:taunt(name) self.rage += 1 return Enemy.taunt(self, name) .. self:growl() end
function Troll:growl() return "!" end
function Troll:roar(times) self.on_roar:broadcast(times) return ("Ra"):rep(times) end
function Troll:enter_tree() self.title = "Entered" end
function Troll:update_frame(delta) self.position.x += delta end
"#;

fn troll(scripts: &Scripts) -> Result<Obj<Enemy>> {
    scripts.load("troll.luau", TROLL)?;
    Ok(scripts.eval("return Troll.new()")?)
}

#[uobject::test]
fn rusts_virtual_calls_and_the_frame_loop_reach_a_scripts_class() -> Result<()> {
    let (mut scripts, _) = stage();
    let troll = troll(&scripts)?;
    assert_eq!((troll.class().path(), troll.class().meta().docs()), ("/Script/Mods.Troll", "It heals."));
    assert_eq!(troll.hurt(10), 24);
    assert_eq!((&*troll.taunt("you"), troll.get::<f64>("rage")?), ("Troll mocks you!", 1.0));
    assert_eq!(troll.call("roar", (2,))?.get::<String>()?, "RaRa");

    scene().add_child(troll)?;
    play(3, 0.5);
    assert_eq!((&*troll.borrow().title, troll.borrow().position), ("Entered", Point { x: 1.5, y: 4.0 }));
    assert_eq!(failures(&mut scripts), []);
    Ok(())
}

#[uobject::test]
fn declared_properties_have_their_types() -> Result<()> {
    let (scripts, _) = stage();
    let troll = troll(&scripts)?;
    scripts.set_global("troll", troll)?;
    run(
        &scripts,
        "table.insert(troll.trophies, 'Hat')
        troll.grudges.knight, troll.home, troll.mate = -2, { x = 1 }, Troll.new()
        troll.on_roar:connect(function(times) troll.rage = times end)
        troll:roar(3)",
    );
    collect_garbage()?;
    assert_eq!(troll.get::<Vec<String>>("trophies")?, ["Hat"]);
    assert_eq!((troll.get::<i32>("grudges[knight]")?, troll.get::<u32>("mate.hide")?, troll.get("rage")?), (-2, 3, 3));
    refused(&scripts, "troll.hide = 6", OutOfRange, "outside its range");
    refused(&scripts, "troll.mate = enemy", WrongType, "Troll");
    refused(&scripts, "troll:grwol()", NotFound, "did you mean `growl`?");
    Ok(())
}

#[uobject::test]
fn a_scripts_class_extends_another() -> Result<()> {
    let (scripts, _) = stage();
    troll(&scripts)?;
    let source = r#"local Elder = Troll.extend("Elder", { defaults = { hide = 5 }, properties = { age = 1 } })
        function Elder:growl() return Troll.growl(self) .. "?" end
        function Elder:roar(times) return Troll.roar(self, times):upper() end
        local King = Elder.extend("King", { defaults = { age = 900 } })
        function King:armor() return 2 * Elder.armor(self) end"#;
    scripts.load("elder.luau", source)?;
    let king = scripts.eval::<Obj<Enemy>>("return King.new()")?;
    assert_eq!((king.armor(), &*king.taunt("you"), king.get("age")?), (12, "Troll mocks you!?", 900));
    assert_eq!(king.call("roar", (1,))?.get::<String>()?, "RA");
    Ok(())
}

#[uobject::test]
fn its_objects_are_saved_undone_restored_and_used_as_templates() -> Result<()> {
    let (folder, scripts) = (tempfile::tempdir()?, stage().0);
    let file = folder.path().join("cave.json");
    troll(&scripts)?;
    scripts.set_global("cave", create_package("/Game/Cave")?)?;
    let troll =
        scripts.eval::<Obj<Enemy>>("return Troll.new({ trophies = { 'Hat' } }, { name = 'Old', outer = cave })")?;
    scripts.set_global("troll", troll)?;

    let mut history = History::new();
    history.transact("Taunt", || Ok(troll.taunt("you")))?;
    history.undo()?;
    let checkpoint = Checkpoint::take()?;
    run(&scripts, "troll.trophies[1] = 'Boot' troll:taunt('me')");
    checkpoint.restore()?;
    drop(checkpoint);
    run(&scripts, "assert(troll.rage == 0 and Enemy.new(nil, { template = troll }).trophies[1] == 'Hat')");
    save_package(create_package("/Game/Cave")?, &file)?;

    Realm::new().enter(|| {
        assert!(find_class("Troll").is_none());
        let scripts = Scripts::new()?;
        scripts.load("troll.luau", TROLL)?;
        assert!(load_package(&file)?.warnings().is_empty());
        assert_eq!(scripts.eval::<String>("return find('/Game/Cave.Old').trophies[1]")?, "Hat");
        Ok(())
    })
}

#[uobject::test]
fn an_override_that_fails_is_reported_and_the_game_goes_on() -> Result<()> {
    let (mut scripts, _) = stage();
    let source = r#"local Imp = Enemy.extend("Imp", { functions = { fail = {} } })
        function Imp:update_frame() self.debt += 1 self.helth = 1 end
        function Imp:armor() return "thick" end
        function Imp:taunt() return self:taunt_by_rust() end
        function Imp:fail() error("no") end"#;
    scripts.load("imp.luau", source)?;
    let imp = scripts.eval::<Obj<Enemy>>("return Imp.new()")?;
    scene().add_child(imp)?;
    play(3, 0.1);
    assert_eq!((imp.armor(), &*imp.taunt("you"), imp.borrow().debt), (0, "", 3));
    let failures: Vec<_> = failures(&mut scripts).iter().map(|it| (it.kind(), it.line().unwrap())).collect();
    assert_eq!(failures, [(NotFound, 2), (WrongType, 3), (Limit, 4)]);

    let error = imp.call("fail", ()).unwrap_err();
    assert_eq!(error.downcast_ref::<ScriptError>().unwrap().to_string(), "imp.luau:5: no");
    drop(scripts);
    assert_eq!(imp.armor(), 1);
    Ok(())
}

#[uobject::test]
fn a_wrong_declaration_defines_nothing() {
    let (scripts, _) = stage();
    scripts.load("other.luau", "Enemy.extend('Taken')").unwrap();
    for (declaration, text) in [
        ("Enemy.extend('Imp', { propertis = {} })", "did you mean `properties`?"),
        ("Enemy.extend('Imp', { defaults = { helth = 1 } })", "did you mean `health`?"),
        ("Enemy.extend('Imp', { defaults = { health = 101 } })", "outside its range"),
        ("Enemy.extend('Imp', { defaults = { password = '' } })", "no property"),
        ("Enemy.extend('Imp', { properties = { health = 1 } })", "in `defaults`"),
        ("Enemy.extend('Imp', { properties = { a = { type = '{strng}' } } })", "did you mean"),
        ("Enemy.extend('Imp', { properties = { a = { type = 'Vault' } } })", "there is no type"),
        ("Enemy.extend('Imp', { properties = { a = { type = 'u8', default = 300 } } })", "does not fit"),
        ("Enemy.extend('Imp', { properties = { a = {} } })", "give it a type"),
        ("Enemy.extend('Imp', { functions = { a = {} } })", "not defined"),
        ("Enemy.extend('Imp').hurt = function() end", "not open to overrides"),
        ("Enemy.extend('Imp').updateFrame = function() end", "`update_frame`"),
        ("Enemy.extend('Imp').new()", "script.on_load"),
        ("Enemy.extend('Vault')", "already a class"),
        ("Enemy.extend('Taken')", "other.luau already declares"),
        ("Enemy.extend('a b')", "needs a name"),
        ("Enemy.extra = 1", "only the file that declares"),
    ] {
        let error = scripts.load("imp.luau", &format!("Enemy.extend('Fine')\n{declaration}")).unwrap_err();
        assert!(error.message().contains(text) && error.to_string().starts_with("imp.luau:2: "), "{error:?}");
        assert!(find_class("Fine").is_none() && find_class("Imp").is_none());
    }
    refused(&scripts, "Enemy.extend('Imp')", Other, "while its file loads");
}
