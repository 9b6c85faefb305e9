//! A save changes the lines that hold what the program changed, in the form that they have.

use uobject::prelude::*;

use crate::classes::{Pawn, Stat, item, make};
use crate::saving::Project;

const HEADER: &str = "[Demo.Pawn]\n";

/// The lines of the saved file after `change`, which a restart must read back.
#[track_caller]
fn saved(defaults: &'static str, lines: &str, change: impl FnOnce(&mut Pawn)) -> String {
    let (project, values) = Realm::new().enter(|| {
        let project = Project::new(defaults, Some(format!("{HEADER}{lines}").as_bytes()));
        let pawn = make::<Pawn>();
        change(&mut pawn.borrow_mut());
        let values = config_of(pawn);
        pawn.save_config().unwrap_or_else(|error| panic!("{error}\n{lines}\n{values:?}"));
        assert_eq!(config_of(pawn), values);
        (project, values)
    });
    Realm::new().enter(|| {
        set_config(project.config()).unwrap();
        assert_eq!(config_of(make()), values, "{}", project.saved_text());
    });
    project.saved_text().strip_prefix(HEADER).unwrap().to_owned()
}

fn config_of(pawn: Obj<Pawn>) -> [String; 9] {
    ["lives", "title", "weapon", "maps", "costs", "items", "slots", "stats", "tags"]
        .map(|name| pawn.get_text(name).unwrap())
}

/// Checks that `change` replaces just `old` by `new`.
#[track_caller]
fn assert_replaces(lines: &str, change: impl FnOnce(&mut Pawn), old: &str, new: &str) {
    assert!(lines.contains(old));
    assert_eq!(saved("", lines, change), lines.replacen(old, new, 1));
}

#[test]
fn an_element_keeps_its_line_and_its_comment() {
    let indexed = "Costs[0]=30 ;Easy\nCosts[1]=20 ;Hard\n";
    assert_replaces(indexed, |pawn| pawn.costs[0] = 20, "30", "20");
    assert_replaces(indexed, |pawn| pawn.costs.push(5), "Hard\n", "Hard\nCosts[2]=5\n");
    assert_replaces(indexed, |pawn| _ = pawn.costs.remove(0), "Costs[0]=30 ;Easy\nCosts[1]", ";Easy\nCosts[0]");

    let added = "+Costs = 0x10 ; hex\n; between\n+Costs=oops\n+Costs=2 ; two\n";
    assert_replaces(added, |pawn| pawn.costs[1] = 3, "2", "3");
    assert_replaces(added, |pawn| pawn.costs.insert(1, 7), "hex\n", "hex\n+Costs=7\n");
    assert_replaces(added, |pawn| pawn.costs.push(2), "two\n", "two\n.Costs=2\n");
    assert_eq!(saved("", "+Maps=a ; A\n+Maps=b ; B\n", |pawn| pawn.maps.reverse()), "+Maps=b ; B\n+Maps=a ; A\n");

    assert_replaces("Costs=( 0x10, 2 ) ; all\n+Costs=3\n", |pawn| pawn.costs.insert(1, 7), "10,", "10, 7,");
    assert_replaces("Slots=(4, 0x5, 6)\n", |pawn| pawn.slots[2] = 9, "6", "9");
    assert_replaces("Slots[1]=7 ; middle\n", |pawn| pawn.slots[1] = 2, "7", "2");
}

#[test]
fn an_entry_keeps_its_line_and_its_comment() {
    let set_aim = |pawn: &mut Pawn| _ = pawn.stats.insert(Stat::Aim, 9);
    assert_replaces("Stats[Health]=1 ; low\nStats[aim]=2 ; high\n", set_aim, "2", "9");
    assert_replaces("+Stats=(Health,1)\n+Stats=(aim , 2) ; high\n", set_aim, "2", "9");
    assert_replaces("Stats=((aim,2),(Health,0x1))\n", set_aim, "2", "9");
    assert_replaces("Stats[Health]=1\n", set_aim, "1\n", "1\nStats[Aim]=9\n");
    assert_replaces("+Tags=z ; last\n+Tags=m\n", |pawn| pawn.tags = ["a", "z"].map(String::from).into(), "=m", "=a");
}

#[test]
fn a_struct_keeps_its_spelling_its_layout_and_members_that_it_lacks() {
    let weapon = "Weapon=(NAME=Axe, Glow=(R=1), count=0x2) ; mine\n";
    assert_replaces(weapon, |pawn| pawn.weapon.name = "Bow".into(), "Axe", "Bow");
    assert_replaces(weapon, |pawn| pawn.weapon.stat = Stat::Aim, "0x2", "0x2, stat=Aim");
    assert_replaces("Weapon=(Count=2,Glow=1)\n", |pawn| pawn.weapon.count = 1, "2", "1");
    assert_replaces("Weapon=(Name=img:///A.B,Count=2)\n", |pawn| pawn.weapon.count = 3, "2", "3");
    assert_replaces("Weapon=(Name=\"C:\\Games\\new\",Count=2)\n", |pawn| pawn.weapon.count = 3, "2", "3");

    let spread = "+Items=(Name=\"Kit\", \\\\\n  ; why\n  Tags[0]=\"a\", Glow=1, \\\\ ; more\n  Count=2)\n";
    assert_replaces(spread, |pawn| pawn.items[0].tags[0] = "b".into(), "\"a\"", "\"b\"");
    let braced = "Weapon={(\n  Name=Axe, // first\n  Count=2\n)}\n";
    assert_replaces(braced, |pawn| pawn.weapon.count = 3, "2", "3");

    let items = "+Items=(Name=A,Glow=1)\n+Items=(Name=B,Glow=2)\n";
    let drop_one_and_change_one = |pawn: &mut Pawn| pawn.items = vec![item("B", 5)];
    assert_eq!(saved("", items, drop_one_and_change_one), "+Items=(Name=B,Glow=2,count=5)\n");
}

#[test]
fn lines_that_add_to_a_lower_layer_go_on_doing_so_where_they_can() {
    const DEFAULTS: &str = "[Demo.Pawn]\n+Maps=Town\n+Maps=Cave";
    let lines = "+Maps=Moon ; mod\n";
    assert_eq!(saved(DEFAULTS, lines, |pawn| pawn.maps.push("Sea".into())), "+Maps=Moon ; mod\n+Maps=Sea\n");
    assert_eq!(saved(DEFAULTS, lines, |pawn| _ = pawn.maps.remove(0)), "+Maps=Moon ; mod\n-Maps=Town\n");
    assert_eq!(
        saved(DEFAULTS, lines, |pawn| pawn.maps.insert(0, "Sea".into())),
        "!Maps=ClearArray\n+Maps=Sea\n+Maps=Town\n+Maps=Cave\n+Maps=Moon ; mod\n"
    );
}

#[test]
fn what_could_not_be_read_stays_until_the_program_replaces_it() {
    let lines = "Lives=many\nWeapon=(Name=Axe,Count=x)\n";
    assert_replaces(lines, |pawn| pawn.title = "Sir".into(), "x)\n", "x)\ntitle=Sir\n");
    assert_replaces(lines, |pawn| pawn.lives = 3, "many", "3");
    let replaced = "; Weapon=(Name=Axe,Count=x)\nWeapon=(name=\"\",count=4,stat=Health,tags=)";
    assert_replaces(lines, |pawn| pawn.weapon.count = 4, "Weapon=(Name=Axe,Count=x)", replaced);
}

#[test]
fn any_change_over_any_lines_reads_back_and_keeps_every_comment() {
    const DEFAULTS: [&str; 3] = [
        "",
        "[Demo.Pawn]\n+Costs=1\n+Costs=2\n+Items=(Name=a)\n+Tags=a\nStats[Aim]=1\nSlots[0]=2\nWeapon=(Count=2)",
        "[Demo.Pawn]\nCosts[0]=1\nCosts[1]=2\nCosts[2]=3\nItems=((Name=a),(Name=b))\nTags=(a,b)\n+Stats=(Aim,1)\nSlots=(3,2,1)",
    ];
    const LINES: [&str; 28] = [
        "+Costs=1",
        ".Costs=2",
        "Costs=3",
        "-Costs=1",
        "!Costs=",
        "^Costs=",
        "Costs=(1,2)",
        "Costs[0]=2",
        "Costs[1]=0",
        "+Costs=x",
        "+Items=(Name=b,Glow=1)",
        "Items=((Name=a),(Count=2))",
        "Items[0]=(Tags[0]=a)",
        "+Items=(Name=c, \\\n Count=2)",
        "+Tags=b",
        "Tags=(a,c)",
        "-Tags=a",
        "Stats[Health]=2",
        "+Stats=(Aim,2)",
        "Stats=((Health,1))",
        "Slots[1]=0",
        "Slots=(0,0,0)",
        "Slots=2",
        "Weapon=(Name=a,Tags=(a,b))",
        "Weapon=\"(Count=3)\"",
        "Weapon=(",
        "+Maps=a",
        "Maps=(a,b)",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..600 {
        // Lines that are near each other in the table are about one key.
        let start = random.usize(..LINES.len());
        let line = |note| format!("{} ; note{note}\n", LINES[(start + random.usize(..6)) % LINES.len()]);
        let lines: String = (0..round % 5).map(line).collect();
        let text = saved(DEFAULTS[round % 3], &lines, |pawn| (0..3).for_each(|_| change_all(pawn, &mut random)));
        assert!((0..round % 5).all(|note| text.contains(&format!("; note{note}"))), "{lines}\n{text}");
    }
}

fn change_all(pawn: &mut Pawn, random: &mut fastrand::Rng) {
    fn change_list<T>(list: &mut Vec<T>, new: T, random: &mut fastrand::Rng) {
        let at = random.usize(..=list.len());
        match random.u8(..7) {
            0 => list.insert(at, new),
            1 if at < list.len() => list[at] = new,
            2 if at < list.len() => drop(list.remove(at)),
            3 => list.rotate_left(at),
            _ => {}
        }
    }
    let (word, number) = (random.choice(["a", "b", "c", "", "Q:\nx"]).unwrap(), random.u8(..4));
    change_list(&mut pawn.costs, number.into(), random);
    change_list(&mut pawn.maps, word.into(), random);
    change_list(&mut pawn.items, item(word, number), random);
    change_list(&mut pawn.weapon.tags, word.into(), random);
    pawn.items.iter_mut().take(1).for_each(|first| change_list(&mut first.tags, word.into(), random));
    let stat = random.choice([Stat::Health, Stat::Aim]).unwrap();
    match random.u8(..6) {
        0 => _ = pawn.tags.insert(word.into()),
        1 => _ = pawn.tags.remove(word),
        2 => _ = pawn.stats.insert(stat, number.into()),
        3 => _ = pawn.stats.remove(&stat),
        _ => pawn.slots[random.usize(..3)] = number.into(),
    }
}
