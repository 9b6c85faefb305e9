//! Loads a mod that adds a monster class, plays, saves, reloads the changed script, and checks each result.

use std::fs;

use uobject::Result;
use uobject::frame::{Director, Node};
use uobject::prelude::*;
use uobject_luau::{Report, Scripts};

const TROLL: &str = include_str!("troll.luau");
const NO_MISTAKES: [u32; 0] = [];

#[ustruct]
#[derive(Clone, Copy)]
struct Point {
    x: f32,
    y: f32,
}

#[uclass]
struct Monster {
    #[base]
    node: Node,
    #[uproperty(default = 10)]
    health: u32,
    position: Point,
    loot: Vec<String>,
    on_hit: Delegate<u32>,
}

#[ufunctions]
impl Monster {
    #[ufunction]
    fn hurt(this: &mut This<Self>, damage: u32) {
        let damage = damage.saturating_sub(this.armor());
        this.health = this.health.saturating_sub(damage);
        this.on_hit.broadcast(damage);
    }

    #[uvirtual]
    #[ufunction]
    fn armor(_: &This<Self>) -> u32 {
        1
    }
}

fn play(frames: u32) -> Result<()> {
    (0..frames).try_for_each(|_| Director::step(0.25).map(drop))
}

/// Prints the reports, and gives the lines of those that are mistakes.
fn show(reports: Vec<Report>) -> Vec<u32> {
    reports.iter().for_each(|report| println!("  {report}"));
    reports.iter().filter_map(|report| if let Report::Failed(error) = report { error.line() } else { None }).collect()
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (script, save) = (folder.path().join("troll.luau"), folder.path().join("cave.json"));

    println!("Loading the mod");
    fs::write(&script, TROLL)?;
    let mut scripts = Scripts::new()?;
    assert_eq!(show(scripts.load_folder(folder.path())?), NO_MISTAKES);

    println!("Playing");
    let cave = create_package("/Game/Cave")?;
    let scene = new_object::<Node>(cave, "Scene", None)?;
    let troll = ObjectBuilder::<Monster>::new().class(uobject::try_find_class("Troll")?).name("Grug").build()?;
    scene.add_child(troll)?;
    Director::run_scene(scene)?;
    play(1)?;
    troll.hurt(10);
    play(6)?;
    println!("  {}", troll.get_text("")?);
    assert_eq!((troll.borrow().health, troll.borrow().position.x, troll.get("grudge")?), (24, 3.0, 7));
    assert_eq!(troll.borrow().loot, ["Club", "Key"]);

    println!("Saving");
    save_package(cave, &save)?;

    println!("Saving the script with a mistake");
    fs::write(&script, TROLL.replace("healing = {", "healing = = {"))?;
    assert_eq!(show(scripts.reload()?), [5]);
    assert_eq!(troll.armor(), 3);

    println!("Saving the script with thicker armor, faster healing and a new property");
    let changed = TROLL.replace("+ 2", "+ 5").replace("default = 1", "default = 4");
    fs::write(&script, changed.replace("grudge = 0,", "grudge = 0, scars = { type = \"{string}\" },"))?;
    assert_eq!(show(scripts.reload()?), NO_MISTAKES);
    play(5)?;
    println!("  {}", troll.get_text("")?);
    assert_eq!((troll.armor(), troll.borrow().health, troll.get("grudge")?), (6, 28, 7));
    assert!(troll.get::<Vec<String>>("scars")?.is_empty());
    assert_eq!(show(scripts.poll()), NO_MISTAKES);

    println!("Loading the save in a new realm, with the changed mod");
    Realm::new().enter(|| {
        let mut scripts = Scripts::new()?;
        assert_eq!(show(scripts.load_folder(folder.path())?), NO_MISTAKES);
        assert!(load_package(&save)?.warnings().is_empty());
        let values = "local troll = Troll.all()[1] return { troll.health, troll.grudge, troll.healing, troll:armor() }";
        assert_eq!(scripts.eval::<[u32; 4]>(values)?, [24, 7, 4, 6]);
        println!("All is as it should be.");
        Ok(())
    })
}

#[test]
fn it_runs() -> Result<()> {
    main()
}
