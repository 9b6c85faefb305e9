//! Things that have a place in the arena: the base class, the hero and its bolts.

use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::style::{Color, Style};
use uobject::Result;
use uobject::frame::{Canvas, Draw, Enter, Node, Scheduler, Update};
use uobject::prelude::*;

use crate::arena::{SIZE, once_after};
use crate::enemies::Enemy;

#[ustruct]
#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

impl Point {
    pub fn distance(self, other: Point) -> f32 {
        (other.x - self.x).hypot(other.y - self.y)
    }

    pub fn angle_to(self, other: Point) -> f32 {
        (other.y - self.y).atan2(other.x - self.x)
    }

    pub fn moved(self, angle: f32, distance: f32) -> Point {
        Point { x: self.x + angle.cos() * distance, y: self.y + angle.sin() * distance }
    }

    pub fn clamped(self) -> Point {
        Point { x: self.x.clamp(0.0, SIZE.x), y: self.y.clamp(0.0, SIZE.y) }
    }

    /// Inside the arena's border. A terminal's cells are about half as wide as they are high.
    pub fn on_screen(self) -> Position {
        let Point { x, y } = self.clamped();
        Position::new((x * 2.0).round() as u16 + 1, y.round() as u16 + 1)
    }
}

#[uenum]
#[derive(Clone, Copy)]
pub enum Tint {
    #[default]
    White,
    Red,
    Green,
    Yellow,
    Magenta,
    Cyan,
}

#[uclass(abstract, path = "/Script/Swarm.Actor", implements(Draw))]
pub struct Actor {
    #[base]
    node: Node,
    pub position: Point,
    #[uproperty(default = '?')]
    pub glyph: char,
    pub tint: Tint,
    #[uproperty(default = 1)]
    pub health: u32,
    pub on_death: Delegate<Obj<Node>>,
}

impl Actor {
    pub fn hurt(&mut self, this: Obj<Node>, damage: u32) {
        if (1..=damage).contains(&self.health) {
            self.on_death.broadcast(this);
        }
        self.health = self.health.saturating_sub(damage);
    }
}

impl Draw for Actor {
    fn draw(&self, _: Obj<Node>, canvas: &mut Canvas<'_>) {
        let color = match self.tint {
            Tint::White => Color::White,
            Tint::Red => Color::LightRed,
            Tint::Green => Color::LightGreen,
            Tint::Yellow => Color::LightYellow,
            Tint::Magenta => Color::LightMagenta,
            Tint::Cyan => Color::LightCyan,
        };
        let at = self.position.on_screen();
        if let Some(screen) = canvas.surface::<Buffer>().filter(|screen| screen.area.contains(at)) {
            screen.set_string(at.x, at.y, self.glyph.encode_utf8(&mut [0; 4]), Style::new().fg(color).bold());
        }
    }
}

/// The running enemy that is nearest to `point`, and where it is.
fn nearest_enemy(point: Point) -> Option<(Obj<Enemy>, Point)> {
    let enemies = objects::<Enemy>().filter(Obj::is_running).map(|enemy| (enemy, enemy.borrow().position));
    enemies.min_by(|a, b| point.distance(a.1).total_cmp(&point.distance(b.1)))
}

/// The player, who shoots at the nearest enemy.
#[uclass(path = "/Script/Swarm.Hero", implements(Enter))]
pub struct Hero {
    #[base(glyph = '@', tint = Tint::Cyan, health = 10, z_order = 1)]
    actor: Actor,
    /// Seconds between two bolts.
    #[uproperty(config, default = 0.5)]
    fire_interval: f32,
}

impl Hero {
    pub fn walk(&mut self, x: f32, y: f32) {
        self.position = Point { x: self.position.x + x, y: self.position.y + y }.clamped();
    }

    /// Each shot sets the timer for the next, so a new interval from the ini file or the editor counts at once.
    fn load_bolt(&self, this: Obj<Hero>) -> Result<()> {
        Scheduler::schedule(this, "fire", once_after(self.fire_interval), |this, _| this.borrow().fire(this))
    }

    fn fire(&self, this: Obj<Hero>) -> Result<()> {
        self.load_bolt(this)?;
        let (Some(arena), Some((_, target))) = (this.parent(), nearest_enemy(self.position)) else { return Ok(()) };
        // A bolt is counted, so it ends the moment that it is removed.
        let bolt = create::<Bolt>()?;
        bolt.borrow_mut().position = self.position;
        bolt.borrow_mut().angle = self.position.angle_to(target);
        arena.add_child(bolt)
    }
}

impl Enter for Hero {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        self.load_bolt(this.cast().unwrap_or_default())
    }
}

#[uclass(path = "/Script/Swarm.Bolt", implements(Update))]
pub struct Bolt {
    #[base(glyph = '•', tint = Tint::Yellow)]
    actor: Actor,
    angle: f32,
    #[uproperty(config, default = 10.0)]
    speed: f32,
}

impl Update for Bolt {
    fn update(&mut self, this: Obj<Node>, delta: f32) -> Result<()> {
        self.position = self.position.moved(self.angle, self.speed * delta);
        let hit = nearest_enemy(self.position).filter(|&(_, at)| self.position.distance(at) < 0.8);
        if let Some((enemy, _)) = hit {
            enemy.borrow_mut().hurt(enemy.upcast(), 1);
        }
        if hit.is_some() || self.position != self.position.clamped() {
            this.remove_from_parent();
        }
        Ok(())
    }
}
