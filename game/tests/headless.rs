//! Plays the game on a screen in memory, with fixed seeds and deltas.

use std::time::Duration;

use crossterm::event::KeyCode;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use tempfile::TempDir;
use uobject::Result;
use uobject::frame::{Director, Node};
use uobject::gc::set_gc_pacing;
use uobject::prelude::*;
use uobject_game::Game;

const INI: &str = include_str!("../Game.ini");

struct Player {
    game: Game<TestBackend>,
    folder: TempDir,
}

impl Player {
    fn new(seed: u64) -> Result<Player> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("Game.ini"), INI)?;
        let Ok(terminal) = Terminal::new(TestBackend::new(80, 24));
        let mut player = Player { game: Game::new(terminal, || Ok(None), folder.path(), seed)?, folder };
        player.play(1).map(|()| player)
    }

    /// Only the first and last frames are drawn, since drawing takes most of the time.
    fn play(&mut self, frames: u32) -> Result<()> {
        for frame in 1..=frames {
            let is_drawn = frame == 1 || frame == frames;
            if is_drawn { Director::step_with(&mut self.game, 0.05) } else { Director::step(0.05) }?;
        }
        Ok(())
    }

    /// Presses the keys, with `\n` for enter and `\t` for tab, and lets one frame pass.
    fn press(&mut self, keys: &str) -> Result<()> {
        for key in keys.chars() {
            let special = [('\n', KeyCode::Enter), ('\t', KeyCode::Tab), ('→', KeyCode::Right), ('←', KeyCode::Left)];
            let code = special.into_iter().find(|&(letter, _)| letter == key).map(|(_, code)| code);
            self.game.press(code.unwrap_or(KeyCode::Char(key)).into());
        }
        self.play(1)
    }

    /// Moves the editor's selection to the object with this name.
    fn select(&mut self, name: &str) -> Result<()> {
        for _ in 0..30 {
            if self.screen().contains(&format!("╭ {name}: ")) {
                return Ok(());
            }
            self.press("→")?;
        }
        panic!("{name} cannot be selected:\n{}", self.screen());
    }

    fn screen(&self) -> String {
        self.game.terminal.backend().to_string()
    }

    /// The rows of the arena, without the panel beside it.
    fn field(&self) -> Vec<String> {
        self.screen().lines().take(18).map(|row| row.chars().take(52).collect()).collect()
    }

    fn quit(mut self) -> Result<()> {
        self.game.press(KeyCode::Char('q').into());
        assert!(!Director::step_with(&mut self.game, 0.0)?);
        drop(self);
        assert_no_leaks();
        Ok(())
    }
}

fn object(name: &str) -> Obj<Node> {
    find_by_path(&format!("/Game/Level.{name}")).unwrap_or_else(|| panic!("there is no {name}"))
}

fn enemies() -> Vec<Obj<Node>> {
    object("Arena").children().filter(|child| child.class().property("bounty").is_some()).collect()
}

/// Plays for half a minute, and gives the last picture.
fn seeded_run(seed: u64, stress: bool) -> Result<Vec<String>> {
    Realm::new().enter(|| {
        let mut player = Player::new(seed)?;
        set_gc_pacing(|pacing| pacing.stress = stress);
        object("Arena:Hero").set("health", 1000)?;
        player.play(25)?;
        let first_enemy = enemies()[0];
        for keys in ["→", "←"].repeat(10) {
            player.press(keys)?;
            player.play(29)?;
        }
        assert!(object("Arena").get::<u32>("score")? > 200, "{}", player.screen());
        assert!(!first_enemy.is_alive(), "the frames' own steps of the collector have freed it");
        let field = player.field();
        player.quit().map(|()| field)
    })
}

#[test]
fn a_seed_gives_the_same_game_whenever_garbage_is_collected_and_leaks_nothing() -> Result<()> {
    let field = seeded_run(7, false)?;
    assert_eq!(field, seeded_run(7, true)?);
    assert_ne!(field, seeded_run(8, false)?);
    Ok(())
}

#[uobject::test]
fn a_save_comes_back_later_and_in_a_new_game() -> Result<()> {
    let mut player = Player::new(1)?;
    player.press("l")?;
    assert!(player.screen().contains("save.json"));
    player.play(150)?;
    player.press("es")?;
    let saved = player.field();
    for keys in ["e", "en"] {
        player.press(keys)?;
        player.play(100)?;
        assert_ne!(player.field(), saved);
        player.press("le")?;
        assert_eq!(player.field(), saved, "{}", player.screen());
        assert!(enemies().len() > 1 && enemies().iter().all(Obj::is_running));
    }
    player.quit()
}

#[uobject::test]
fn the_ini_file_tunes_live_enemies_and_a_typo_is_shown() -> Result<()> {
    let mut player = Player::new(2)?;
    player.press("e:call Arena spawn Brute (x=0,y=0)\n")?;
    std::fs::write(player.folder.path().join("Game.ini"), INI.replace("Speed=1.5", "Speed=4\nSped=2"))?;
    for _ in 0..1000 {
        player.play(1)?;
        if player.screen().contains("Reloaded") {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!(enemies()[0].get::<f32>("speed")?, 4.0);
    assert!(player.screen().contains("`Sped`"), "{}", player.screen());
    player.quit()
}

#[uobject::test]
fn an_edit_of_a_prefab_reaches_its_enemies_and_can_be_undone() -> Result<()> {
    let mut player = Player::new(3)?;
    player.press("e:call Arena spawn Brute (x=3,y=3)\n:set Grunt da\t9\n")?;
    let brute = enemies()[0];
    assert_eq!(brute.get::<u32>("damage")?, 9);
    player.press("uu")?;
    assert!(enemies().is_empty());
    player.press("y→→")?;
    assert_eq!((enemies(), brute.get::<u32>("damage")?), (vec![brute], 1));
    assert!(player.screen().contains("follows Brute") && player.screen().contains("*position"), "{}", player.screen());

    player.press("x")?;
    assert!(enemies().is_empty());
    player.press("u")?;
    let before = brute.get_text("position")?;
    player.press("e")?;
    player.play(1)?;
    assert_ne!(brute.get_text("position")?, before);
    player.quit()
}

#[uobject::test]
fn a_slime_splits_when_it_is_shot() -> Result<()> {
    let mut player = Player::new(4)?;
    player.press("e:set Arena prefabs ()\n:call Arena spawn Slime (x=4,y=8)\ne")?;
    let slime = enemies()[0];
    for _ in (0..100).take_while(|_| slime.is_running()) {
        player.play(1)?;
    }
    let archetypes: Vec<_> = enemies().iter().map(Obj::archetype).collect();
    assert_eq!(archetypes, [Some(object("Blob").erase()); 2]);
    player.quit()
}

#[uobject::test]
fn the_game_is_over_without_health_and_fits_any_screen() -> Result<()> {
    let mut player = Player::new(5)?;
    player.press("e:set Hero health 1\n:call Arena spawn Grunt (x=12,y=8)\ne")?;
    player.play(1)?;
    assert!(player.screen().contains("Game over"), "{}", player.screen());
    player.press("n")?;
    player.play(2)?;
    assert!(player.screen().contains("♥♥♥♥♥♥♥♥♥♥"));
    for (width, height) in [(0, 0), (1, 1), (20, 5), (52, 19), (200, 60)] {
        player.game.terminal.backend_mut().resize(width, height);
        player.press("e")?;
        player.press("e")?;
    }
    assert!(player.screen().contains('@'));
    player.quit()
}

#[uobject::test]
fn a_shot_enemy_leaves_a_gem_that_fades_or_raises_the_level() -> Result<()> {
    let mut player = Player::new(6)?;
    player.press("e:set Arena prefabs ()\n:set Hero gems 4\n:call Arena spawn Blob (x=2,y=8)\ne")?;
    player.play(40)?;
    assert!(player.field()[9].contains('◆'), "{}", player.screen());
    player.press("s")?;
    player.play(200)?;
    assert!(!player.field()[9].contains('◆'));
    player.press("l←")?;
    player.play(40)?;
    assert!(player.screen().contains("Level 2  ◆ 0/10"), "{}", player.screen());
    player.quit()
}

#[uobject::test]
fn a_damaged_save_is_reported_and_changes_nothing() -> Result<()> {
    let mut player = Player::new(7)?;
    player.press("s")?;
    player.play(100)?;
    player.press("e")?;
    let (before, file) = (player.field(), player.folder.path().join("save.json"));
    let text = std::fs::read(&file)?;
    std::fs::write(&file, &text[..text.len() / 2])?;
    player.press("ele")?;
    assert_eq!(player.field(), before);
    assert!(player.screen().contains("save.json:"), "{}", player.screen());
    player.quit()
}

#[uobject::test]
fn a_long_answer_shows_whole_until_the_next_key() -> Result<()> {
    let mut player = Player::new(8)?;
    player.press("e:help\n")?;
    assert!(["list [CLASS", "help [COMMAND]"].iter().all(|usage| player.screen().contains(usage)));
    player.press("→")?;
    assert!(player.screen().contains('@') && !player.screen().contains("list [CLASS"));
    player.quit()
}

#[uobject::test]
fn a_part_of_a_prefab_reaches_its_enemies_and_can_be_moved_to_another_prefab() -> Result<()> {
    let mut player = Player::new(9)?;
    player.press("e:set /Game/Level.Brute:Shield glyph #\n")?;
    player.select("Shield")?;
    player.press(":call Arena spawn Brute (x=3,y=3)\n:call Arena spawn Bat (x=20,y=3)\n")?;
    let shields = || Vec::from_iter(enemies().iter().map(|enemy| enemy.children().count()));
    assert_eq!((shields(), player.field().concat().matches('#').count()), (vec![1, 0], 1));
    player.press("x")?;
    assert_eq!(shields(), [0, 0]);
    player.select("Bat")?;
    player.press("vv")?;
    assert_eq!(shields(), [0, 2]);
    assert!(enemies()[1].find_child::<Node>("Shield_1").is_some_and(|shield| shield.is_running()));
    player.press("uuu")?;
    assert_eq!(shields(), [1, 0], "{}", player.screen());

    player.press(":set Arena prefabs ()\n:set Hero health 1000\ne")?;
    let (brute, shield) = (enemies()[0], enemies()[0].children().next().unwrap());
    shield.set("health", 1)?;
    brute.set("health", 1000)?;
    for _ in (0..400).take_while(|_| shield.is_running()) {
        player.play(1)?;
    }
    assert!(brute.is_running() && !shield.is_running());
    player.quit()
}

#[test]
fn an_enemy_is_copied_in_one_game_and_pasted_in_another() -> Result<()> {
    let clipboard = Realm::new().enter(|| {
        let mut player = Player::new(10)?;
        player.press("ev")?;
        assert!(player.screen().contains("Nothing has been copied"));
        player.press(":call Arena spawn Brute (x=3,y=3)\n→→")?;
        enemies()[0].edit("bounty", 77)?;
        player.press("c")?;
        let text = std::fs::read_to_string(player.folder.path().join("clipboard.json"))?;
        player.quit().map(|()| text)
    })?;
    Realm::new().enter(|| {
        let mut player = Player::new(11)?;
        let file = player.folder.path().join("clipboard.json");
        std::fs::write(&file, &clipboard[..clipboard.len() / 2])?;
        player.press("ev")?;
        assert!(enemies().is_empty() && player.screen().contains("cannot paste"), "{}", player.screen());
        std::fs::write(&file, &clipboard)?;
        player.press("v:set Brute health 9\n")?;
        let brute = enemies()[0];
        assert_eq!((brute.get::<u32>("bounty")?, brute.get::<u32>("health")?, brute.children().count()), (77, 9, 1));
        assert_eq!(brute.get::<Obj<Node>>("prey")?, object("Arena:Hero"));
        player.press("uu")?;
        assert!(enemies().is_empty());
        player.quit()
    })
}

#[uobject::test]
fn a_table_tunes_the_prefabs_in_one_step_and_a_bad_cell_is_named() -> Result<()> {
    let mut player = Player::new(12)?;
    let (sheet, file) = (include_str!("../Enemies.csv"), player.folder.path().join("Enemies.csv"));
    let healths = || enemies().iter().map(|enemy| enemy.get("health")).collect::<Result<Vec<u32>>>();
    std::fs::write(&file, sheet.replace(",8,", ",lots,"))?;
    player.press("e:call Arena spawn Brute (x=3,y=3)\n:call Arena spawn Bat (x=5,y=3)\nt")?;
    assert!(player.screen().contains("`lots`"), "{}", player.screen());
    assert_eq!(healths()?, [5, 1]);
    std::fs::write(&file, sheet)?;
    player.press("t")?;
    assert_eq!(healths()?, [8, 2]);
    player.press("u")?;
    assert_eq!(healths()?, [5, 1]);
    player.quit()
}

#[uobject::test]
fn a_mod_adds_an_enemy_and_is_reloaded_while_the_game_runs() -> Result<()> {
    const GHOST: &str = include_str!("../mods/ghost.luau");
    let mut player = Player::new(1)?;
    let mods = player.folder.path().join("mods");
    let save = |player: &mut Player, script: &str, expected: &str| {
        std::fs::create_dir_all(&mods)?;
        std::fs::write(mods.join("ghost.luau"), script)?;
        for _ in 0..600 {
            Director::step_with(&mut player.game, 0.0)?;
            if player.screen().contains(expected) {
                return Result::<()>::Ok(());
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("no `{expected}` in:\n{}", player.screen());
    };
    save(&mut player, GHOST, "& Ghost")?;
    object("Arena").call_text("spawn /Game/Level.Ghost (x=1,y=1)")?;
    let ghost = *enemies().last().unwrap();
    player.play(2)?;
    assert!(player.field().concat().contains('&') && ghost.get::<f32>("age")? > 0.0, "{}", player.screen());
    ghost.call("die", ())?;
    assert!(ghost.is_running() && ghost.get::<u8>("lives")? == 1);

    save(&mut player, "local = 1", "mods/ghost.luau:1: ")?;
    save(&mut player, &GHOST.replace('&', "%"), "% Ghost")?;
    assert!(player.field().concat().contains('%'), "{}", player.screen());
    player.press("sl")?;
    assert!(player.screen().contains("Loaded /Game/Level"), "{}", player.screen());
    ghost.call("die", ())?;
    assert!(!ghost.is_running() && object("Arena").get::<u32>("score")? >= 30);
    player.quit()
}
