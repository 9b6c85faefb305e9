//! Reflected access beside the same operations bound by hand with `mlua`'s `UserData`.
//!
//! Both sides run in turns, in many short rounds, and each one's best round counts.

use std::alloc::System;
use std::hint::black_box;
use std::time::Instant;

use mlua::{AnyUserData, Lua, UserData, UserDataFields, UserDataMethods, UserDataRegistry};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use uobject::prelude::*;
use uobject_luau::Scripts;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const OPERATIONS: u32 = 1_000;
const ROUNDS: u32 = 1_000;

#[uclass]
struct Enemy {
    title: String,
    loot: Vec<String>,
    health: f32,
}

#[ufunctions]
impl Enemy {
    #[ufunction]
    fn heal(&mut self, amount: f32) -> f32 {
        self.health += amount;
        self.health
    }

    #[uvirtual]
    #[ufunction]
    fn damage(_: &mut This<Self>, base: f32) -> f32 {
        base
    }
}

struct ByHand {
    health: f32,
}

impl UserData for ByHand {
    fn register(registry: &mut UserDataRegistry<Self>) {
        registry.add_field_method_get("health", |_, this| Ok(this.health));
        registry.add_field_method_set("health", |_, this, health| {
            this.health = health;
            Ok(())
        });
        registry.add_method_mut("heal", |_, this, amount: f32| {
            this.health += amount;
            Ok(this.health)
        });
    }
}

/// The best time in nanoseconds, and the fewest allocations, for one operation.
#[derive(Clone, Copy)]
struct Best(f64, f64);

impl Best {
    fn take(&mut self, round: &dyn Fn()) {
        let (allocations, start) = (ALLOCATOR.stats().allocations, Instant::now());
        round();
        let (time, allocations) = (start.elapsed().as_nanos(), ALLOCATOR.stats().allocations - allocations);
        let each = |total: f64| total / f64::from(OPERATIONS);
        *self = Best(self.0.min(each(time as f64)), self.1.min(each(allocations as f64)));
    }
}

fn compare(title: &str, ours: &dyn Fn(), by_hand: &dyn Fn()) {
    let mut best = [Best(f64::MAX, f64::MAX); 2];
    for _ in 0..ROUNDS {
        best[0].take(ours);
        best[1].take(by_hand);
    }
    let [Best(ours, allocations), Best(by_hand, _)] = best;
    println!("| {title} | {ours:.0} ns | {by_hand:.0} ns | {:.2} | {allocations:.2} |", ours / by_hand);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (scripts, lua) = (Scripts::new()?, Lua::new());
    lua.sandbox(true)?;
    let by_hand: AnyUserData = lua.create_userdata(ByHand { health: 0.0 })?;
    let loops = [
        ("read a property", "sum += enemy.health"),
        ("write a property", "enemy.health = i"),
        ("call Rust from a script", "sum += enemy:heal(1)"),
    ];
    let source = |body| format!("function(enemy) local sum = 0 for i = 1, {OPERATIONS} do {body} end return sum end");

    let methods: String = (0..).zip(loops).map(|(n, (_, body))| format!("Imp.loop{n} = {}\n", source(body))).collect();
    let class = "local Imp = Enemy.extend('Imp', { functions = { loop0 = {}, loop1 = {}, loop2 = {} } })
        function Imp:damage(base) return base * 2 end";
    scripts.load("imp.luau", &format!("{class}\n{methods}"))?;
    let imp = scripts.eval::<Obj<Enemy>>(
        "script.state.imp = Imp.new({ title = 'Imp', loot = { 'Key' } }) return script.state.imp",
    )?;

    println!("| operation | uobject-luau | by hand | ratio | our allocations |\n|---|---|---|---|---|");
    for (n, (title, body)) in (0..).zip(loops) {
        let (name, function) = (format!("loop{n}"), lua.load(source(body)).eval::<mlua::Function>()?);
        compare(title, &|| _ = imp.call(&name, ()).unwrap(), &|| _ = function.call::<f64>(&by_hand).unwrap());
    }

    let function = lua.load("function(self, base) return base * 2 end").eval::<mlua::Function>()?;
    assert_eq!((imp.damage(2.0), function.call((&by_hand, 2.0))?), (4.0, 4.0));
    compare(
        "call a script's override from Rust",
        &|| (0..OPERATIONS).for_each(|_| _ = black_box(imp.damage(black_box(2.0)))),
        &|| (0..OPERATIONS).for_each(|_| _ = black_box(function.call::<f32>((&by_hand, black_box(2.0f32))).unwrap())),
    );
    Ok(())
}
