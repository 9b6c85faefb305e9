//! Seeded runs in which every callback does something rash to a random node.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use uobject::Result;
use uobject::frame::{Director, Node, Scheduler, Timer};
use uobject::gc::set_gc_pacing;
use uobject::prelude::*;

use crate::probe::*;
use crate::support::take_log;

#[derive(Default)]
struct World {
    random: fastrand::Rng,
    nodes: Vec<Obj<Probe>>,
    entered: HashSet<Obj<Node>>,
    updated: HashSet<Obj<Node>>,
    /// Bounds the chain of callbacks that one frame sets off.
    fuel: u32,
}

type Shared = Arc<Mutex<World>>;

fn spawn(world: &Shared) -> Obj<Probe> {
    let (node, shared) = (probe("node"), world.clone());
    node.borrow_mut().script = Some(Box::new(move |call, this| {
        let mut world = shared.lock().unwrap();
        let is_in_order = match call {
            Call::Enter => world.entered.insert(this),
            Call::Exit => world.entered.remove(&this),
            Call::Update => world.entered.contains(&this) && this.is_running() && world.updated.insert(this),
            Call::Draw => world.entered.contains(&this) && this.is_running(),
        };
        drop(world);
        assert!(is_in_order, "{call:?} of {this}");
        meddle(&shared, this);
    }));
    world.lock().unwrap().nodes.push(node);
    node
}

/// Errors are expected, since many of these make no sense.
fn meddle(shared: &Shared, this: Obj<Node>) {
    let mut world = shared.lock().unwrap();
    let Some(fuel) = world.fuel.checked_sub(1) else { return };
    world.fuel = fuel;
    let World { random, nodes, .. } = &mut *world;
    let [a, b] = [(); 2].map(|()| random.choice(&*nodes).filter(|_| random.bool()).map_or(this, |node| node.upcast()));
    let (action, number) = (random.u8(..40), random.i32(-2..3));
    drop(world);
    let again = shared.clone();
    match action {
        0..14 => _ = a.add_child(spawn(shared)),
        14..16 => _ = a.remove_from_parent(),
        16..20 => _ = a.move_to(b),
        20 => _ = a.add_child(b),
        21 => a.remove_all_children(),
        22 => _ = a.destroy(),
        23 => _ = a.try_retain().map(|count| a.remove_from_parent().then(|| b.add_child(*count))),
        24 => a.set_z_order(number),
        25 => _ = Scheduler::schedule_update(a, number),
        26 => Scheduler::pause(a),
        27 => Scheduler::resume(a),
        28 => _ = Scheduler::schedule(a, "key", Timer::every(0.5), move |this, _| meddle(&again, this)),
        29 if number == 0 => _ = Director::push_scene(spawn(shared)),
        30 if number == 0 => _ = Director::replace_scene(a),
        31 if number == 0 => _ = Director::pop_scene(),
        32 if number == 0 => _ = Director::set_overlay(Some(spawn(shared).upcast())),
        _ => {}
    }
}

fn check(world: &mut World) -> Result<()> {
    world.nodes.retain(Obj::is_alive);
    for node in world.nodes.iter().map(|node| node.upcast::<Node>()) {
        let stored: Vec<_> = node.get::<Vec<Strong<Node>>>("children")?.iter().map(|child| **child).collect();
        assert_eq!(stored, node.children().collect::<Vec<_>>());
        assert!(stored.iter().all(|child| child.parent() == Some(node) && child.outer() == Some(node.erase())));
        let is_shown = [Director::running_scene(), Director::overlay()].contains(&Some(node));
        assert_eq!(node.is_running(), node.parent().map_or(is_shown, |parent| parent.is_running()));
        assert_eq!(node.is_running(), world.entered.contains(&node));
    }
    Ok(())
}

#[test]
fn the_tree_stays_whole_and_enter_and_exit_pair_up() -> Result<()> {
    (0..20).try_for_each(|seed| {
        Realm::new().enter(|| {
            let world = Arc::new(Mutex::new(World { random: fastrand::Rng::with_seed(seed), ..World::default() }));
            set_gc_pacing(|pacing| pacing.stress = seed % 2 == 0);
            for _ in 0..60 {
                let _ = Director::run_scene(spawn(&world));
                world.lock().unwrap().fuel = 60;
                world.lock().unwrap().updated.clear();
                Director::step(0.5)?;
                check(&mut world.lock().unwrap())?;
                take_log();
            }
            finish()
        })
    })
}
