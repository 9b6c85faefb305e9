//! The player, the bolts that it shoots, and the gems that make it stronger.

use uobject::Result;
use uobject::frame::{Enter, Node, Scheduler, Update};
use uobject::prelude::*;

use crate::actors::{Actor, ActorMethodsMut, Point, Tint};
use crate::arena::{Arena, once_after};
use crate::enemies::Enemy;

/// The running enemies and their places, the nearest to `point` first.
fn enemies_around(point: Point) -> Vec<(Obj<Enemy>, Point)> {
    let running = objects::<Enemy>().filter(Obj::is_running);
    let mut enemies: Vec<_> = running.map(|enemy| (enemy, enemy.borrow().position)).collect();
    enemies.sort_by(|a, b| point.distance(a.1).total_cmp(&point.distance(b.1)));
    enemies
}

#[uclass(path = "/Script/Swarm.Hero", implements(Enter, Update))]
pub struct Hero {
    #[base(glyph = '@', tint = Tint::Cyan, health = 10, z_order = 1)]
    actor: Actor,
    /// It keeps going, since a terminal does not say when a key is let go.
    pub heading: Point,
    /// Cells a second.
    #[uproperty(config, default = 5.0)]
    speed: f32,
    /// Seconds between two volleys.
    #[uproperty(config, default = 0.5)]
    fire_interval: f32,
    /// The number of enemies that a volley aims at, up to `max_bolts`.
    #[uproperty(default = 1)]
    pub level: usize,
    #[uproperty(config, default = 8)]
    max_bolts: usize,
    /// Gathered since the last level.
    pub gems: usize,
}

impl Hero {
    pub fn gems_for_a_level(&self) -> usize {
        self.level.saturating_mul(5)
    }

    fn take_gem(&mut self) {
        self.gems = self.gems.saturating_add(1);
        if self.gems >= self.gems_for_a_level() {
            (self.gems, self.level, self.health) = (0, self.level.saturating_add(1), self.health.saturating_add(2));
        }
    }

    /// Each volley sets the timer for the next, so a new interval from the ini file or the editor counts at once.
    fn load_volley(&self, this: Obj<Hero>) -> Result<()> {
        Scheduler::schedule(this, "fire", once_after(self.fire_interval), |this, _| this.borrow().fire(this))
    }

    fn fire(&self, this: Obj<Hero>) -> Result<()> {
        self.load_volley(this)?;
        enemies_around(self.position).into_iter().take(self.level.min(self.max_bolts)).try_for_each(|(_, target)| {
            // A bolt is counted, so it ends the moment that it is removed.
            let bolt = create::<Bolt>()?;
            bolt.borrow_mut().position = self.position;
            bolt.borrow_mut().angle = self.position.angle_to(target);
            this.parent().unwrap_or_default().add_child(bolt)
        })
    }
}

impl Enter for Hero {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        self.load_volley(this.try_cast()?)
    }
}

impl Update for Hero {
    fn update(&mut self, _: Obj<Node>, delta: f32) -> Result<()> {
        let (Point { x, y }, step) = (self.position, self.speed * delta);
        self.position = Point { x: x + self.heading.x * step, y: y + self.heading.y * step }.clamped();
        Ok(())
    }
}

#[uclass(path = "/Script/Swarm.Bolt", implements(Update))]
struct Bolt {
    #[base(glyph = '•', tint = Tint::Yellow)]
    actor: Actor,
    angle: f32,
    #[uproperty(config, default = 10.0)]
    speed: f32,
}

impl Update for Bolt {
    fn update(&mut self, this: Obj<Node>, delta: f32) -> Result<()> {
        self.position = self.position.moved(self.angle, self.speed * delta);
        let hit = enemies_around(self.position).first().copied().filter(|&(_, at)| self.position.distance(at) < 0.8);
        if let Some((enemy, _)) = hit {
            enemy.hurt(1)?;
        }
        if hit.is_some() || self.position != self.position.clamped() {
            this.remove_from_parent();
        }
        Ok(())
    }
}

/// What a shot enemy leaves for a while.
#[uclass(path = "/Script/Swarm.Gem", implements(Enter, Update))]
pub struct Gem {
    #[base(glyph = '◆', tint = Tint::Blue, z_order = -1)]
    actor: Actor,
    /// Seconds until it is gone.
    #[uproperty(config, default = 8.0)]
    lifetime: f32,
}

impl Enter for Gem {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        Scheduler::schedule(this, "fade", once_after(self.lifetime), |this, _| _ = this.remove_from_parent())
    }
}

impl Update for Gem {
    fn update(&mut self, this: Obj<Node>, _: f32) -> Result<()> {
        if let Some(hero) = Arena::hero().filter(|hero| hero.borrow().position.distance(self.position) < 1.5) {
            hero.borrow_mut().take_gem();
            this.remove_from_parent();
        }
        Ok(())
    }
}
