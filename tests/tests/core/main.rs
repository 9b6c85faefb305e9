#![forbid(unsafe_code)]
use std::collections::HashMap;
use uobject::prelude::*;

#[uinterface]
pub trait Tick {
    fn tick(&mut self) -> u32;
}

#[uclass(implements(Tick))]
pub struct Actor {
    #[uproperty(default = 100.0, meta(range = 0..=100, category = "x"))]
    pub health: f32,
    #[uproperty(config)]
    pub speed: f32,
    pub target: Option<Obj<Self>>,
    #[cfg(any())]
    pub gone: std::cell::Cell<u8>,
    #[uproperty(default = "Bob")]
    pub r#type: String,
    #[uproperty(skip)]
    pub big: [u8; 100],
    #[uproperty(serde, default = std::net::Ipv4Addr::LOCALHOST)]
    pub ip: std::net::Ipv4Addr,
}
impl Tick for Actor {
    fn tick(&mut self) -> u32 {
        1
    }
}

#[uclass]
pub struct Mesh {
    pub size: u32,
    pub owner: Weak<Actor>,
    #[uproperty(default = [7; 1000])]
    pub a: [u8; 1000],
}

#[ustruct]
#[derive(Clone)]
pub struct Tree<T> {
    pub v: T,
    pub kids: Vec<Tree<T>>,
}
#[ustruct]
#[derive(Clone, Copy)]
pub struct Stats {
    #[uproperty(default = 3)]
    pub v: u8,
}
#[uenum]
#[derive(Clone, Default)]
pub enum E {
    #[default]
    A,
    B(u8, Obj<Actor>),
    C {
        x: Box<E>,
    },
}
#[uenum]
#[derive(Clone)]
pub enum F {
    #[default]
    A,
}

#[uclass(hooks, implements(Tick))]
pub struct Enemy {
    #[base(health = 250.0)]
    pub actor: Actor,
    pub loot: Vec<String>,
    #[uproperty(subobject)]
    pub mesh: Obj<Mesh>,
    pub t: Tree<Stats>,
    pub e: HashMap<Name, (E, F)>,
    pub ticker: Obj<dyn Tick>,
}
impl Tick for Enemy {
    fn tick(&mut self) -> u32 {
        self.actor.tick() + 10
    }
}
impl Hooks for Enemy {
    fn construct(&mut self, init: &mut ObjectInitializer) {
        self.mesh.borrow_mut().owner = init.object().cast::<Actor>().unwrap().downgrade();
    }
}
#[uclass]
struct Boss(#[base] Enemy);

#[uobject::test]
fn smoke() -> uobject::Result<()> {
    let level = create_package("/Game/Level")?;
    let boss = new_object::<Enemy>(level, "Boss", None)?;
    assert_eq!(boss.borrow().health, 250.0);
    boss.borrow_mut().health = 500.0;
    boss.borrow().mesh.borrow_mut().size = 4;
    let minion = new_object::<Enemy>(level, Name::NONE, Some(boss))?;
    assert_eq!(minion.borrow().health, 500.0);
    assert_eq!(minion.path(), "/Game/Level.Enemy_0");
    let mesh = minion.borrow().mesh;
    assert_eq!(mesh.path(), "/Game/Level.Enemy_0:mesh");
    assert_eq!(mesh.borrow().size, 4);
    assert_eq!(mesh.borrow().owner.upgrade(), Some(minion.upcast()));
    assert_eq!(find_object::<Actor>(level, "boss"), Some(boss.upcast()));
    let b = new_object::<Boss>(None, "B", None)?;
    assert_eq!(b.upcast::<Actor>().borrow_as_mut::<dyn Tick>().unwrap().tick(), 11);
    assert_eq!(objects::<dyn Tick>().count(), 3);
    for_each_mut::<Actor>(|_, a| a.speed = 1.0);
    try_for_each::<Actor>(|_, a| assert_eq!(a.speed, 1.0))?;
    try_for_each::<Actor>(|o, a| {
        o.try_borrow()?;
        assert_eq!(a.speed, 1.0);
        Ok(())
    })?;
    try_for_each(|_, a: &Actor| assert_eq!(a.speed, 1.0))?;
    let d = duplicate_object(boss, level, "D")?;
    assert_eq!(new_object::<Enemy>(level, "Boss", None)?, boss);
    mesh.add_to_root();
    println!("{}\n{:?}", why_alive(level)?.unwrap(), d.reflect()?);
    assert_eq!(collect_garbage()?.freed, 6);
    let c = autorelease_pool(|| create::<Actor>().unwrap().retain());
    assert_eq!(c.ref_count(), 1);
    drop(c);
    mesh.remove_from_root();
    assert_no_leaks();
    Ok(())
}
