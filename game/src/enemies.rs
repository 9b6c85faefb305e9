//! The enemies' classes, and the prefabs that are made from them.

use uobject::Result;
use uobject::frame::{Enter, Node};
use uobject::prelude::*;

use crate::actors::{Actor, ActorMethodsMut, Tint};
use crate::arena::Arena;

/// Walks straight at its prey, and is spent when it gets there.
#[uclass(path = "/Script/Swarm.Enemy")]
pub struct Enemy {
    #[base(glyph = 'g', tint = Tint::Red, health = 2)]
    actor: Actor,
    /// Cells a second.
    #[uproperty(config, default = 1.0)]
    speed: f32,
    /// What it does to its prey.
    #[uproperty(config, default = 1)]
    damage: u32,
    /// The score for shooting it.
    #[uproperty(default = 10)]
    pub bounty: u32,
    /// Whom it hunts. A weak handle keeps nothing alive.
    prey: Weak<Actor>,
}

#[ufunctions]
impl Enemy {
    #[uoverride]
    fn update_frame(this: &mut This<Self>, delta: f32) -> Result<()> {
        let swerve = this.swerve(delta);
        let Some(prey) = this.prey.upgrade() else { return Ok(()) };
        let goal = prey.try_borrow()?.position;
        this.position = this.position.moved(this.position.angle_to(goal) + swerve, this.speed * delta).clamped();
        if this.position.distance(goal) < 0.7 {
            prey.try_borrow_mut()?.hurt(this.damage)?;
            this.handle().remove_from_parent();
        }
        Ok(())
    }

    /// The angle by which it leaves the straight line in this frame.
    #[uvirtual]
    #[ufunction]
    fn swerve(_: &mut This<Self>, _delta: f32) -> f32 {
        0.0
    }
}

/// Flutters from side to side.
#[uclass(path = "/Script/Swarm.Bat")]
struct Bat {
    #[base(glyph = 'v', tint = Tint::Magenta, health = 1, bounty = 15)]
    enemy: Enemy,
    age: f32,
}

#[ufunctions]
impl Bat {
    #[uoverride]
    fn swerve(this: &mut This<Self>, delta: f32) -> f32 {
        this.age += delta;
        1.4 * (3.0 * this.age).sin()
    }
}

/// Leaves two smaller enemies when it is shot.
#[uclass(path = "/Script/Swarm.Slime")]
struct Slime {
    #[base(glyph = 'O', tint = Tint::Green, health = 3)]
    enemy: Enemy,
    offspring: Option<Obj<Enemy>>,
}

#[ufunctions]
impl Slime {
    #[uoverride]
    fn die(this: &mut This<Self>) -> Result<()> {
        this.base_mut().die()?;
        let (Some(arena), Some(prefab)) = (this.handle().parent(), this.offspring) else { return Ok(()) };
        let arena = arena.try_cast()?;
        [1.0, -1.0].into_iter().try_for_each(|side| Arena::spawn(arena, prefab, this.position.moved(0.8, side)))
    }
}

/// A part of another enemy, which it circles, and whose bolts it catches.
#[uclass(path = "/Script/Swarm.Shield", implements(Enter))]
struct Shield {
    #[base(glyph = '+', tint = Tint::White, health = 2, bounty = 0)]
    enemy: Enemy,
    angle: f32,
}

#[ufunctions]
impl Shield {
    fn circle(&mut self, this: Obj<Node>, delta: f32) -> Result<()> {
        self.angle += 2.0 * delta;
        if let Some(bearer) = this.parent().and_then(|parent| parent.cast::<Actor>()) {
            self.position = bearer.try_borrow()?.position.moved(self.angle, 1.2);
        }
        Ok(())
    }

    #[uoverride]
    fn update_frame(this: &mut This<Self>, delta: f32) -> Result<()> {
        let node = this.handle().upcast();
        this.circle(node, delta)
    }

    #[uoverride]
    fn die(this: &mut This<Self>) -> Result<()> {
        this.handle().remove_from_parent();
        Ok(())
    }
}

impl Enter for Shield {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        self.circle(this, 0.0)
    }
}

/// A prefab of a class that a mod has declared. It hunts and scores as the grunt does.
pub fn make_mod_prefab(class: &'static Class, arena: Obj<Arena>, prey: Obj<Actor>) -> Result<Obj<Enemy>> {
    let builder = ObjectBuilder::<Enemy>::new().class(class).outer(Arena::level()?).name(class.name());
    let prefab = builder.flags(ObjectFlags::ARCHETYPE).fail_if_exists().build()?;
    prefab.borrow_mut().prey = prey.downgrade();
    prefab.borrow_mut().on_death.bind(arena, "enemy_shot")?;
    Ok(prefab)
}

/// The prefabs that the arena spawns. An edit of one reaches all the enemies that were made from it.
pub fn make_prefabs(level: Obj<Package>, arena: Obj<Arena>, prey: Obj<Actor>) -> Result<Vec<Obj<Enemy>>> {
    fn prefab<T: uobject::Creatable>(level: Obj<Package>, name: &str) -> ObjectBuilder<'static, T> {
        ObjectBuilder::new().outer(level).name(name).flags(ObjectFlags::ARCHETYPE)
    }
    let grunt = prefab::<Enemy>(level, "Grunt").build()?;
    let bat = prefab::<Bat>(level, "Bat").build()?;
    let slime = prefab::<Slime>(level, "Slime").build()?;
    for enemy in [grunt, bat.upcast(), slime.upcast()] {
        let mut enemy = enemy.borrow_mut();
        enemy.prey = prey.downgrade();
        enemy.on_death.bind(arena, "enemy_shot")?;
    }

    let brute = prefab(level, "Brute").template(grunt).build()?;
    brute.edit_with(|brute| (brute.glyph, brute.health, brute.bounty) = ('G', 5, 40))?;
    brute.add_child(new_object::<Shield>(brute, "Shield", None)?)?;
    let blob = prefab(level, "Blob").template(grunt).build()?;
    blob.edit_with(|blob| (blob.glyph, blob.tint, blob.health, blob.bounty) = ('o', Tint::Green, 1, 5))?;
    slime.borrow_mut().offspring = Some(blob);
    Ok(vec![grunt, bat.upcast(), slime.upcast(), brute])
}
