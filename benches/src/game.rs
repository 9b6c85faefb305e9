//! A class as games have them, used as the README does: in the default realm, outside `enter`, with a scene running.

use uobject::frame::{Director, Node, Update};
use uobject::prelude::*;
use uobject_bench_harness::game::{self, DELTA, Game, LOOT, MAX_HEALTH, TITLE};
use uobject_bench_harness::side::{ALLOCATIONS, BEVY_ECS, BEVY_SPLIT};
use uobject_bench_harness::store::{self, Store};
use uobject_bench_harness::{Figure, Row, Section, Size, Unit};

use crate::Cases;

pub fn table(cases: &mut Cases) -> Section {
    cases.bare("game-churn", |count, sample| game::churn(Enemies::new(), count, sample));
    cases.bare("game-destroy", |count, sample| store::destroy(Enemies::new(), count, sample));
    cases.bare("game-access", |count, sample| game::access(Enemies::new(), count, sample));

    let row = |title, case, metric| {
        Row::new(title, Unit::Nanoseconds, Figure::of(case, metric).at(Size::Largest)).peers(&[BEVY_ECS, BEVY_SPLIT])
    };
    let rows = vec![
        row("create, steady", "game-churn", "oldest").floors(&[ALLOCATIONS]).ratio(0.75),
        row("destroy", "game-destroy", "time").floors(&[ALLOCATIONS]).ratio(0.75),
        row("read through a handle, in order", "game-access", "read").ratio(0.75),
        row("write through a handle, in order", "game-access", "write").ratio(0.75),
        row("update every object", "game-access", "update").ratio(1.1),
    ];
    Section { title: "A game's class", rows }
}

#[uclass]
struct Actor {
    id: u64,
    position: [f32; 3],
    health: f32,
}

#[uclass(hooks)]
struct Enemy {
    #[base]
    actor: Actor,
    #[uproperty(default = TITLE.into())]
    title: String,
    #[uproperty(default = LOOT.into())]
    loot: Vec<u32>,
    #[uproperty(default = MAX_HEALTH)]
    max_health: f32,
    #[uproperty(default = 2.0)]
    speed: f32,
    cooldown: f32,
}

impl Hooks for Enemy {
    fn post_init(this: Obj<Self>) {
        let mut enemy = this.borrow_mut();
        enemy.health = enemy.max_health;
    }
}

#[uclass(implements(Update))]
struct Stage {
    #[base]
    node: Node,
    frames: u32,
}

impl Update for Stage {
    fn update(&mut self, _: Obj<Node>, _: f32) -> uobject::Result<()> {
        self.frames += 1;
        Ok(())
    }
}

struct Enemies;

impl Enemies {
    fn new() -> Self {
        let stage = create::<Stage>().unwrap();
        Director::run_scene(stage).unwrap();
        (0..2).for_each(|_| assert!(Director::step(DELTA).unwrap()));
        assert!(stage.borrow().frames > 0);
        default_object::<Enemy>();
        Enemies
    }
}

impl Store for Enemies {
    type Handle = Obj<Enemy>;

    #[inline]
    fn create(&mut self) -> Obj<Enemy> {
        new_object(None, Name::NONE, None).unwrap()
    }

    #[inline]
    fn destroy(&mut self, enemy: Obj<Enemy>) {
        enemy.destroy().unwrap();
    }

    #[inline]
    fn id(&self, enemy: Obj<Enemy>) -> u64 {
        enemy.borrow().id
    }

    #[inline]
    fn set_id(&mut self, enemy: Obj<Enemy>, id: u64) {
        enemy.borrow_mut().id = id;
    }

    fn count(&mut self) -> usize {
        objects::<Enemy>().count()
    }
}

impl Game for Enemies {
    fn update(&mut self) -> u64 {
        let mut sum = 0;
        for_each_mut::<Enemy>(|_, enemy| {
            enemy.position[0] += enemy.speed * DELTA;
            enemy.cooldown -= DELTA;
            sum += enemy.id;
        });
        sum
    }

    fn is_complete(&self, enemy: Obj<Enemy>) -> bool {
        let enemy = enemy.borrow();
        enemy.title == TITLE && enemy.loot == LOOT && enemy.health == MAX_HEALTH
    }
}
