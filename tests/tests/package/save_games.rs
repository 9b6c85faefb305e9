//! Save games, across versions of their level.

use std::path::PathBuf;

use uobject::frame::Node;
use uobject::package::{Document, SaveGame, mount};
use uobject::prelude::*;
use uobject::{Error, ErrorKind, Migration, Result};

#[ustruct]
#[derive(Clone)]
struct Vitals {
    #[uproperty(save_game)]
    health: i32,
    limit: i32,
}

#[uclass(path = "/Script/saves.Thing")]
struct Thing {
    #[base]
    node: Node,
    #[uproperty(save_game)]
    gold: i32,
    #[uproperty(save_game)]
    notes: Vec<String>,
    vitals: Vitals,
    color: String,
    #[uproperty(save_game)]
    friend: Option<Obj<Thing>>,
    #[uproperty(save_game)]
    goal: Soft<Thing>,
    #[uproperty(save_game)]
    bag: Vec<Strong<Thing>>,
    stock: Vec<Strong<Thing>>,
    wanted: Option<Obj<Thing>>,
}

/// `/Game/Town` has `Scene` with the children `Hero`, `Chest` and `Door`. `/Game/Beasts` has the prefab `Wolf`.
struct Project(tempfile::TempDir);

fn thing(path: &str) -> Obj<Thing> {
    try_thing(path).unwrap_or_else(|| panic!("there is no {path}"))
}

fn try_thing(path: &str) -> Option<Obj<Thing>> {
    find_by_path(&if path.starts_with('/') { path.to_owned() } else { format!("/Game/Town.Scene:{path}") })
}

fn scene() -> Obj<Thing> {
    thing("/Game/Town.Scene")
}

fn add(parent: Obj<Thing>, name: &str, template: Option<Obj<Thing>>) -> Result<Obj<Thing>> {
    let child = new_object(parent, name, template)?;
    parent.add_child(child).map(|()| child)
}

fn children(parent: Obj<Thing>) -> String {
    Vec::from_iter(parent.children().map(|child| child.name().to_string())).join(" ")
}

fn wolf() -> Result<Obj<Thing>> {
    Soft::new("/Game/Beasts.Wolf")?.load()
}

impl Project {
    fn new() -> Result<Project> {
        let project = Project(tempfile::tempdir()?);
        project.design(|| {
            let (town, beasts) = (create_package("/Game/Town")?, create_package("/Game/Beasts")?);
            let wolf =
                ObjectBuilder::<Thing>::new().outer(beasts).name("Wolf").flags(ObjectFlags::ARCHETYPE).build()?;
            ["Tail", "Collar"].into_iter().try_for_each(|name| add(wolf, name, None).map(drop))?;
            let scene = new_object(town, "Scene", None)?;
            ["Hero", "Chest", "Door"].into_iter().try_for_each(|name| add(scene, name, None)?.set("gold", 10))
        })?;
        Ok(project)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run<R>(&self, f: impl FnOnce() -> Result<R>) -> Result<R> {
        Realm::new().enter(|| mount("/Game", self.0.path()).and_then(|()| f()))
    }

    fn design(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        self.run(|| {
            let files = ["Beasts", "Town"].map(|name| (name, self.file(&format!("{name}.json"))));
            let _loaded = Vec::from_iter(files.iter().map(|(_, file)| load_package(file)));
            change()?;
            files.iter().try_for_each(|(name, file)| save_package(create_package(&format!("/Game/{name}"))?, file))
        })
    }

    fn track(&self) -> Result<SaveGame> {
        SaveGame::track(load_package(self.file("Town.json"))?.package())
    }

    /// Goes on from the last save, if there is one, and saves in both formats. Gives the warnings.
    fn play(&self, play: impl Fn() -> Result<()>) -> Result<Vec<String>> {
        let sessions = ["slot.sav", "slot.json"].map(|name| {
            self.run(|| {
                let (mut game, file) = (self.track()?, self.file(name));
                let warnings = if file.exists() { game.load(&file)? } else { Vec::new() };
                collect_garbage().and_then(|_| play())?;
                game.save(&file).map(|()| Vec::from_iter(warnings.iter().map(|warning| warning.message().to_owned())))
            })
        });
        let [binary, json] = sessions;
        let (binary, json) = (binary?, json?);
        assert_eq!(binary, json);
        Ok(json)
    }

    /// Checks the state after loading, and again after saving that. Gives the warnings.
    fn check(&self, check: impl Fn() -> Result<()>) -> Result<Vec<String>> {
        self.play(&check)
            .and_then(|warnings| self.play(&check).map(|again| assert_eq!(again, warnings)).map(|()| warnings))
    }
}

#[test]
fn only_what_is_marked_and_changed_is_saved_so_the_designers_values_arrive() -> Result<()> {
    let project = Project::new()?;
    project.play(|| {
        let mut hero = thing("Hero").borrow_mut();
        (hero.gold, hero.notes, hero.color) = (5, vec!["met the king".into()], "muddy".into());
        hero.vitals = Vitals { health: 3, limit: 4444 };
        Ok(())
    })?;
    let text = std::fs::read_to_string(project.file("slot.json"))?;
    assert!(
        text.contains("met the king") && !["muddy", "4444", "Chest"].iter().any(|word| text.contains(word)),
        "{text}"
    );
    project.design(|| {
        thing("Hero").set_text("", "(gold=99,color=blue,vitals=(health=8,limit=9))").and(thing("Chest").set("gold", 20))
    })?;
    let warnings = project.check(|| {
        let hero = thing("Hero").borrow();
        assert_eq!((hero.gold, &*hero.notes[0], &*hero.color), (5, "met the king", "blue"));
        assert_eq!((hero.vitals.health, hero.vitals.limit, thing("Chest").borrow().gold), (3, 9, 20));
        Ok(())
    })?;
    assert_eq!(warnings, [""; 0]);
    // The value stays the player's through a version that happens to agree.
    [5, 6].into_iter().try_for_each(|gold| {
        project.design(|| thing("Hero").set("gold", gold))?;
        project
            .check(|| {
                assert_eq!(thing("Hero").borrow().gold, 5);
                Ok(())
            })
            .map(drop)
    })
}

#[test]
fn spawned_and_destroyed_objects_merge_with_those_that_the_designer_adds_renames_and_removes() -> Result<()> {
    let project = Project::new()?;
    project.design(|| add(scene(), "Barrel", None).map(drop))?;
    project.play(|| {
        let (pet, rival) = (add(scene(), "Pet", Some(wolf()?))?, add(scene(), "Rival", None)?);
        pet.edit_with(|pet| (pet.gold, pet.friend, pet.goal) = (1, Some(thing("Chest")), rival.into()))?;
        thing("Pet.Tail").set("gold", 2).and(add(pet, "Bone", None))?;
        thing("Pet.Collar").remove_from_parent();
        thing("Hero").edit_with(|hero| (hero.friend, hero.goal) = (Some(thing("Pet.Tail")), thing("Chest").into()))?;
        add(scene(), "Spark", None)?.set_flags(ObjectFlags::TRANSIENT, true)?;
        thing("Barrel").remove_from_parent();
        thing("Chest").set("gold", 0).and(thing("Door").destroy())
    })?;
    project.design(|| {
        thing("Chest").rename(scene(), "Coffer").and(thing("Door").rename(scene(), "Gate"))?;
        thing("Barrel").destroy()?;
        ["Chest", "Barrel", "Rival"].into_iter().try_for_each(|name| add(scene(), name, None)?.set("gold", 30))?;
        wolf()?.edit("color", "grey").and(add(wolf()?, "Fang", None))?;
        thing("/Game/Beasts.Wolf:Tail").rename(wolf()?, "Brush")?;
        wolf()?.rename(wolf()?.outer(), "Hound")
    })?;
    let warnings = project.check(|| {
        let (hero, pet) = (thing("Hero").borrow(), thing("Pet").borrow());
        let rival = pet.goal.get().unwrap();
        assert_eq!(children(scene()), format!("Hero Coffer Chest Barrel Rival Pet {}", rival.name()));
        assert_eq!(["Coffer", "Chest", "Barrel", "Rival"].map(|name| thing(name).borrow().gold), [0, 30, 30, 30]);
        assert_eq!((pet.gold, &*pet.color, pet.friend), (1, "grey", Some(thing("Coffer"))));
        assert_eq!((children(thing("Pet")), thing("Pet.Brush").borrow().gold), ("Brush Fang Bone".into(), 2));
        assert_eq!((hero.friend, hero.goal.get()), (Some(thing("Pet.Brush")), Some(thing("Coffer"))));
        assert!(try_thing("Gate").is_none() && rival != thing("Rival"));
        Ok(())
    })?;
    assert_eq!(warnings, [""; 0]);
    Ok(())
}

#[test]
fn moved_picked_up_and_counted_objects_come_back_where_the_player_left_them() -> Result<()> {
    let project = Project::new()?;
    project.play(|| {
        let (chest, coin, cart) = (thing("Chest"), create::<Thing>()?, create::<Thing>()?);
        coin.set("gold", 1).and(cart.rename(None, "Cart")).and(scene().add_child(cart))?;
        thing("Hero").borrow_mut().bag = vec![chest.retain(), coin.retain()];
        chest.remove_from_parent();
        thing("Door").move_to(cart)
    })?;
    project.design(|| thing("Chest").set("color", "red").and(thing("Door").rename(scene(), "Gate")))?;
    let warnings = project.check(|| {
        assert_eq!((children(scene()), children(thing("Cart"))), ("Hero Cart".into(), "Gate".into()));
        let bag = &thing("Hero").borrow().bag;
        assert_eq!((&*bag[0].borrow().color, bag[1].borrow().gold, bag[1].ref_count()), ("red", 1, 1));
        Ok(())
    })?;
    assert_eq!(warnings, [""; 0]);
    project.play(|| {
        assert!(thing("Cart").remove_from_parent() && try_thing("Cart").is_none());
        Ok(())
    })?;
    project
        .check(|| {
            assert_eq!(children(scene()), "Hero");
            Ok(())
        })
        .map(drop)
}

#[test]
fn siblings_come_back_in_the_order_that_the_player_left_them_in() -> Result<()> {
    let project = Project::new()?;
    let town = || create_package("/Game/Town");
    let top = |name: &str| thing(&format!("/Game/Town.{name}"));
    let order = || town().map(|town| crate::support::names_in(town).join(" "));
    project.design(|| {
        ["A", "B", "C", "D"].into_iter().try_for_each(|name| new_object::<Thing>(town()?, name, None).map(drop))
    })?;
    project.play(|| {
        top("D").move_before(Some(top("A").erase()))?;
        new_object::<Thing>(town()?, "Mid", None)?.move_before(Some(top("C").erase()))?;
        let inner = new_object::<Thing>(top("A"), "Inner", None)?;
        inner.rename(town()?, "Early").and_then(|()| new_object::<Thing>(town()?, "Late", None))?;
        scene().move_before(Some(top("Late").erase()))
    })?;
    project.check(|| order().map(|order| assert_eq!(order, "D A B Mid C Early Scene Late")))?;
    project.design(|| new_object::<Thing>(town()?, "New", None)?.move_before(Some(top("B").erase())))?;
    project.check(|| order().map(|order| assert_eq!(order, "D A New B Mid C Early Scene Late"))).map(drop)
}

fn item(gold: i32) -> Result<Strong<Thing>> {
    create_with::<Thing>(|item| item.set("gold", gold).and(item.set("color", "grey"))).map(|item| item.retain())
}

/// The hero's bag has a wand and a purse with a coin, and the door wants that wand. The chest has a gem in stock.
fn project_with_items() -> Result<Project> {
    let project = Project::new()?;
    project.design(|| {
        let (wand, purse) = (item(5)?, item(0)?);
        purse.borrow_mut().stock = vec![item(1)?];
        thing("Door").borrow_mut().wanted = Some(*wand);
        thing("Hero").borrow_mut().bag = vec![wand, purse];
        thing("Chest").borrow_mut().stock = vec![item(50)?];
        Ok(())
    })?;
    Ok(project)
}

#[test]
fn a_change_to_a_counted_object_of_the_level_is_saved_whatever_holds_it() -> Result<()> {
    let paths = ["Hero", "Hero", "Chest"].into_iter().zip(["bag[0].gold", "bag[1].stock[0].gold", "stock[0].gold"]);
    for (changed, (holder, path)) in paths.clone().enumerate() {
        let project = project_with_items()?;
        project.play(|| thing(holder).set(path, 7))?;
        let warnings = project.check(|| {
            let mut expected = [5, 1, 50];
            expected[changed] = 7;
            assert_eq!(
                Vec::from_iter(paths.clone().map(|(holder, path)| thing(holder).get(path).ok())),
                expected.map(Some)
            );
            let wand = *thing("Hero").borrow().bag[0];
            assert_eq!((thing("Door").borrow().wanted, &*wand.borrow().color), (Some(wand), "grey"));
            assert_eq!(objects::<Thing>().filter(|thing| thing.borrow().color == "grey").count(), 4);
            Ok(())
        })?;
        assert_eq!(warnings, [""; 0]);
    }
    Ok(())
}

#[test]
fn counted_objects_that_the_player_left_alone_still_follow_the_designer() -> Result<()> {
    let project = project_with_items()?;
    project.play(|| thing("Hero").set("bag[0].gold", 7))?;
    project.design(|| thing("Chest").set("stock[0].gold", 60))?;
    let warnings = project.check(|| {
        assert_eq!((thing("Hero").get("bag[0].gold")?, thing("Chest").get("stock[0].gold")?), (7, 60));
        Ok(())
    })?;
    assert_eq!(warnings, [""; 0]);
    Ok(())
}

#[test]
fn a_counted_object_of_the_level_stays_one_object_when_it_is_shared_placed_or_destroyed() -> Result<()> {
    let gem = || *thing("Chest").borrow().stock[0];
    let shared = project_with_items()?;
    shared.play(|| thing("Door").set("friend", gem()))?;
    shared.check(|| thing("Door").get("friend").map(|friend| assert_eq!(Some(gem()), friend)))?;

    let placed = project_with_items()?;
    placed.play(|| gem().rename(None, "Gem").and(scene().add_child(gem())))?;
    placed.check(|| gem().get::<i32>("gold").map(|gold| assert_eq!((gem(), gold), (thing("Gem"), 50))))?;

    let destroyed = project_with_items()?;
    destroyed.play(|| gem().destroy())?;
    destroyed.check(|| thing("Chest").get_text("stock").map(|stock| assert_eq!(stock, "(None)"))).map(drop)
}

#[test]
fn a_change_to_a_counted_object_is_saved_in_a_level_that_was_built_by_code() -> Result<()> {
    let build = || {
        let hero = new_object::<Thing>(create_package("/Game/Town")?, "Hero", None)?;
        hero.borrow_mut().bag = vec![item(5)?];
        SaveGame::track(create_package("/Game/Town")?).map(|game| (hero, game))
    };
    let save = Realm::new().enter(|| {
        let (hero, game) = build()?;
        hero.set("bag[0].gold", 7).and_then(|()| game.document())
    })?;
    Realm::new().enter(|| {
        let (hero, mut game) = build()?;
        game.apply(&save)?;
        hero.get::<i32>("bag[0].gold").map(|gold| assert_eq!(gold, 7))
    })
}

#[test]
fn what_has_no_place_is_reported_and_kept_until_it_has_one_again() -> Result<()> {
    let project = Project::new()?;
    project.play(|| {
        let pet = add(scene(), "Pet", Some(wolf()?))?;
        add(thing("Chest"), "Key", None)?.set("gold", 3).and(pet.set("gold", 2))?;
        thing("Hero").set("friend", Some(pet)).and(thing("Chest").set("gold", 0)).and(thing("Door").destroy())
    })?;
    let files = ["Town.json", "Beasts.json"].map(|name| project.file(name));
    let whole = [std::fs::read(&files[0])?, std::fs::read(&files[1])?];
    project.design(|| thing("Chest").destroy().and(thing("Door").destroy()).and(wolf()?.destroy()))?;
    let warnings = project
        .check(|| {
            assert_eq!(children(scene()), "Hero");
            Ok(())
        })?
        .join("\n");
    for part in [
        "Scene:Chest: the level has it no more",
        "Pet: its template /Game/Beasts.Wolf",
        "Key: its outer",
        "Hero: friend",
    ] {
        assert!(warnings.contains(part), "{warnings}");
    }
    files.iter().zip(whole).try_for_each(|(file, bytes)| std::fs::write(file, bytes))?;
    let warnings = project.check(|| {
        assert_eq!((children(scene()), thing("Hero").borrow().friend), ("Hero Chest Pet".into(), Some(thing("Pet"))));
        assert_eq!(["Chest", "Chest.Key", "Pet"].map(|name| thing(name).borrow().gold), [0, 3, 2]);
        Ok(())
    })?;
    assert_eq!(warnings, [""; 0]);
    Ok(())
}

#[test]
fn a_part_that_is_unlisted_or_given_to_another_object_leaves_its_spawned_instance() -> Result<()> {
    let project = Project::new()?;
    project.play(|| {
        let pet = add(scene(), "Pet", Some(wolf()?))?;
        thing("Pet.Collar").set("gold", 4).and(thing("Pet.Collar").move_to(thing("Hero")))?;
        pet.edit_text("children", "()")
    })?;
    let warnings = project.check(|| {
        assert_eq!([thing("Pet"), thing("Hero")].map(children), ["", "Collar"]);
        assert_eq!(thing("Hero.Collar").borrow().gold, 4);
        Ok(())
    })?;
    assert_eq!(warnings, [""; 0]);
    Ok(())
}

#[test]
fn a_spawned_object_that_nothing_holds_is_still_collected() -> Result<()> {
    let project = Project::new()?;
    project.play(|| scene().add_child(new_object::<Thing>(scene(), Name::NONE, None)?))?;
    project.play(|| {
        let bullet = scene().children().last().unwrap();
        assert!(bullet.name().number().is_some());
        scene().set_text("children", "()").and_then(|()| collect_garbage())?;
        assert!(!bullet.is_alive());
        Ok(())
    })?;
    Ok(())
}

#[uclass(path = "/Script/saves.Purse", version = 1, hooks)]
struct Purse {
    #[uproperty(save_game)]
    cents: u32,
    #[uproperty(save_game)]
    weight: u32,
    #[uproperty(save_game, alias = "holder")]
    owner: String,
    #[uproperty(save_game)]
    sizes: Vec<u8>,
    size: u32,
}

impl Hooks for Purse {
    fn migrate(this: Obj<Self>, saved: &mut Migration) -> Result<()> {
        this.borrow_mut().size *= 10;
        match saved.take::<u32>("dollars")? {
            Some(666) => Err(Error::other("on purpose")),
            dollars => {
                if let Some(dollars) = dollars {
                    this.borrow_mut().cents = dollars * 100;
                }
                Ok(())
            }
        }
    }
}

/// A save by an earlier program, which also spawned an object.
fn old_save(version: u32, dollars: u32) -> Result<Document> {
    let value = |ty: &str, value: &str| format!(r#"{{"type": "{ty}", "value": {value}}}"#);
    let [level, purse] = ["\"/Game/Shop\"", "\"/Game/Shop.Purse\""].map(|path| value("object", path));
    let text = format!(
        r#"{{"uobject": 2, "package": "/Engine/SaveGame", "classes": {{"/Script/saves.Purse": {{"version": {version}}}}}, "objects": {{
            "A": {{"class": "/Script/saves.Thing", "kept": {{"@outer": {level}, "@name": {}}}}},
            "B": {{"class": "/Script/saves.Purse", "kept": {{"@object": {purse},
                "dollars": {}, "holder": {}, "size": {}, "sizes": {}}}}},
            "C": {{"class": "/Script/CoreUObject.SaveGame", "kept": {{"@level": {level}}}}}}}}}"#,
        value("text", "\"New\""),
        value("u32", &dollars.to_string()),
        value("text", "\"Ann\""),
        value("u32", "7"),
        value("list<u32>", "[1, 300]"),
    );
    Document::read(text.as_bytes())
}

#[uobject::test]
fn a_save_of_an_earlier_program_is_migrated_and_a_failure_changes_nothing() -> Result<()> {
    let purse = new_object::<Purse>(create_package("/Game/Shop")?, "Purse", None)?;
    purse.set("size", 2)?;
    let (mut game, before) = (SaveGame::track(purse.package().unwrap())?, purse.get_text("")?);
    assert_eq!(game.apply(&old_save(2, 3)?).unwrap_err().kind(), ErrorKind::NewerVersion);
    assert!(game.apply(&old_save(0, 666)?).unwrap_err().to_string().contains("on purpose"));
    assert_eq!((purse.get_text("")?, try_thing("/Game/Shop.New")), (before, None));

    let warnings = Vec::from_iter(game.apply(&old_save(0, 3)?)?.iter().map(ToString::to_string));
    assert!(warnings.len() == 2 && warnings[0].contains(": size: ") && warnings[1].contains("300"), "{warnings:?}");
    assert_eq!(purse.get_text("")?, r#"(cents=300,weight=0,owner="Ann",sizes=(1,0),size=2)"#);
    let listing = game.document()?.to_string();
    assert!(listing.contains("cents") && listing.contains("[1, 300]") && !listing.contains("dollars"), "{listing}");
    purse.set_text("sizes", "(4)")?;
    assert!(!game.document()?.to_string().contains("[1, 300]"));
    Ok(())
}

#[test]
fn an_object_outside_the_level_that_has_lost_its_flags_is_refused() -> Result<()> {
    let project = Project::new()?;
    project.play(|| item(1).map(|coin| thing("Hero").borrow_mut().bag = vec![coin]))?;
    let json = std::fs::read_to_string(project.file("slot.json"))?;
    project.run(|| {
        std::fs::write(project.file("bad"), json.replace("@flags", "@flogs"))?;
        let error = project.track()?.load(project.file("bad")).unwrap_err();
        assert!(error.to_string().contains("is not counted"), "{error}");
        assert!(thing("Hero").borrow().bag.is_empty());
        Ok(())
    })
}

#[test]
fn a_damaged_or_foreign_save_changes_nothing() -> Result<()> {
    let project = Project::new()?;
    project
        .play(|| add(scene(), "Pet", Some(wolf()?)).and(thing("Hero").set("gold", 1)).and(thing("Door").destroy()))?;
    let (binary, json) =
        (std::fs::read(project.file("slot.sav"))?, std::fs::read_to_string(project.file("slot.json"))?);
    project.run(|| {
        let (mut game, file, town) = (project.track()?, project.file("bad"), scene().package().unwrap());
        let before = Document::of(town)?.to_string();
        let flipped = (0..binary.len())
            .step_by(5)
            .map(|at| Vec::from_iter(binary.iter().zip(0..).map(|(byte, i)| byte ^ u8::from(i == at))));
        let cut = [&binary[..binary.len() - 1], &json.as_bytes()[..json.len() / 2], &[]].map(<[u8]>::to_vec);
        let edited = [("\"Pet\"", "\"a b\""), ("@outer", "@other"), ("@level", "@bevel")]
            .map(|(from, to)| json.replace(from, to).into_bytes());
        for bytes in flipped.chain(cut).chain(edited).chain([std::fs::read(project.file("Town.json"))?]) {
            std::fs::write(&file, bytes)?;
            assert!(game.load(&file).unwrap_err().to_string().contains("bad"));
        }
        assert_eq!((Document::of(town)?.to_string(), children(scene())), (before, "Hero Chest Door".into()));

        let mut other = SaveGame::track(create_package("/Game/Cave")?)?;
        assert_eq!(other.load(project.file("slot.sav")).unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(game.save(project.file("Town.json")).unwrap_err().kind(), ErrorKind::NotAllowed);
        game.load(project.file("slot.sav"))?;
        assert_eq!(game.load(project.file("slot.sav")).unwrap_err().kind(), ErrorKind::NotAllowed);

        // A save that fails leaves the old one.
        thing("Hero").set("friend", Some(new_object::<Thing>(None, "Stray", None)?))?;
        assert!(game.save(project.file("slot.sav")).unwrap_err().to_string().contains("`friend`"));
        assert_eq!(std::fs::read(project.file("slot.sav"))?, binary);

        // To go back to a save, the level is loaded again in place.
        project.track()?.load(project.file("slot.json"))?;
        assert_eq!((children(scene()), thing("Hero").borrow().friend), ("Hero Chest Pet".into(), None));
        Ok(())
    })
}
