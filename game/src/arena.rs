//! The scene, which spawns the enemies and keeps the score.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Widget};
use uobject::Result;
use uobject::frame::{Canvas, Director, Draw, Enter, Node, Scheduler, Timer};
use uobject::prelude::*;

use crate::actors::{Actor, Point, SKY_BLUE};
use crate::enemies::{Enemy, make_mod_prefab, make_prefabs};
use crate::hero::{Gem, Hero};

/// The far corner of the arena.
pub const SIZE: Point = Point { x: 24.0, y: 15.0 };
/// The arena on the screen, with its border.
pub const AREA: Rect = Rect::new(0, 0, SIZE.x as u16 * 2 + 3, SIZE.y as u16 + 3);
/// The package that holds all that is saved.
const LEVEL: &str = "/Game/Level";

/// A timer for a time that a player may have typed.
pub fn once_after(seconds: f32) -> Timer {
    Timer::once(seconds.max(0.02))
}

#[uclass(path = "/Script/Swarm.Arena", implements(Enter, Draw))]
pub struct Arena {
    #[base]
    node: Node,
    score: u32,
    /// The enemies that have come so far.
    spawned: usize,
    /// Seconds between two enemies. It has halved after 80 of them.
    #[uproperty(config, default = 1.0)]
    spawn_interval: f32,
    /// The state of the random numbers, so that they are saved too.
    seed: u64,
    /// What it spawns: the first at first, and one more after every eight enemies.
    prefabs: Vec<Obj<Enemy>>,
}

#[ufunctions]
impl Arena {
    /// Builds the level, in place of an earlier one, and runs it.
    pub fn start(seed: u64) -> Result<()> {
        create_package(LEVEL)?.destroy()?;
        let level = create_package(LEVEL)?;
        let arena = new_object::<Arena>(level, "Arena", None)?;
        let hero = new_object::<Hero>(arena, "Hero", None)?;
        hero.borrow_mut().position = Point { x: SIZE.x / 2.0, y: (SIZE.y / 2.0).round() };
        arena.add_child(hero)?;
        arena.borrow_mut().prefabs = make_prefabs(level, arena, hero.upcast())?;
        arena.borrow_mut().seed = seed;
        Director::run_scene(arena)
    }

    /// Adds a prefab for each class of enemy that mods have declared since the last call. It comes right after the grunt.
    pub fn add_mod_prefabs() -> Result<()> {
        let Some(arena) = find_object::<Arena>(Arena::level()?, "Arena") else { return Ok(()) };
        let Some(hero) = arena.find_child::<Actor>("Hero") else { return Ok(()) };
        for class in Enemy::static_class().subclasses().filter(|class| class.is_runtime()) {
            if !arena.borrow().prefabs.iter().any(|prefab| prefab.try_class().is_ok_and(|own| own == class)) {
                let prefab = make_mod_prefab(class, arena, hero)?;
                let prefabs = &mut arena.borrow_mut().prefabs;
                prefabs.insert(prefabs.len().min(1), prefab);
            }
        }
        Ok(())
    }

    pub fn level() -> Result<Obj<Package>> {
        create_package(LEVEL)
    }

    /// The hero, unless the game is over.
    pub fn hero() -> Option<Obj<Hero>> {
        Director::running_scene()?.find_child::<Hero>("Hero").filter(|hero| hero.borrow().health > 0)
    }

    /// Adds a copy of a prefab. Once it is removed again, the collector frees it.
    #[ufunction]
    pub fn spawn(this: Obj<Self>, prefab: Obj<Enemy>, position: Point) -> Result<()> {
        let enemy = new_object(this, Name::NONE, Some(prefab))?;
        enemy.borrow_mut().position = position.clamped();
        this.add_child(enemy)
    }

    #[ufunction]
    fn enemy_shot(&mut self, enemy: Obj<Node>) -> Result<()> {
        self.score = self.score.saturating_add(enemy.get("bounty")?);
        let (arena, gem) = (enemy.parent().unwrap_or_default(), create::<Gem>()?);
        gem.borrow_mut().position = enemy.try_cast::<Actor>()?.borrow().position;
        enemy.remove_from_parent();
        arena.add_child(gem)
    }

    /// Panics, to show that the terminal is restored.
    #[ufunction(meta(script_hidden))]
    fn crash(&self) {
        panic!("crashed on request, with a score of {}", self.score);
    }

    fn plan_next_enemy(&self, this: Obj<Self>) -> Result<()> {
        let timer = once_after(self.spawn_interval / (1.0 + self.spawned as f32 / 80.0));
        Scheduler::schedule(this, "spawn", timer, |this, _| this.borrow_mut().spawn_at_an_edge(this))
    }

    fn spawn_at_an_edge(&mut self, this: Obj<Self>) -> Result<()> {
        self.plan_next_enemy(this)?;
        let mut random = fastrand::Rng::with_seed(self.seed);
        let (along, side) = (random.f32(), f32::from(random.u8(..2)));
        let (x, y) = if random.bool() { (along, side) } else { (side, along) };
        let prefab = random.choice(self.prefabs.iter().take(1 + self.spawned / 8)).copied();
        (self.seed, self.spawned) = (random.get_seed(), self.spawned.saturating_add(1));
        prefab.map_or(Ok(()), |prefab| Arena::spawn(this, prefab, Point { x: x * SIZE.x, y: y * SIZE.y }))
    }
}

impl Enter for Arena {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        self.plan_next_enemy(this.try_cast()?)
    }
}

impl Draw for Arena {
    fn draw(&self, _: Obj<Node>, canvas: &mut Canvas<'_>) {
        let Some(screen) = canvas.surface::<Buffer>() else { return };
        let score = Line::from(format!(" Score {} ", self.score)).right_aligned().bold();
        let border = Block::bordered().border_type(BorderType::Rounded).title(" Swarm ".bold()).title(score);
        let border = match Arena::hero().map(|hero| hero.borrow()) {
            Some(hero) => {
                let level = format!(" Level {}  ◆ {}/{} ", hero.level, hero.gems, hero.gems_for_a_level());
                border
                    .title_bottom(format!(" {} ", "♥".repeat(hero.health.min(20) as usize)).light_red())
                    .title_bottom(Line::from(level.fg(SKY_BLUE)).right_aligned())
            }
            None => border.light_red().title_bottom(Line::from(" Game over: n starts anew ".reversed()).centered()),
        };
        border.render(AREA, screen);
    }
}
