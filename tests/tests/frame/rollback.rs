//! A peer that guesses its inputs wrong and rolls back, against one that has no checkpoint at all.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use uobject::edit::History;
use uobject::frame::{Director, Enter, Node, Scheduler, Timer, Update};
use uobject::gc::{GcPacing, set_gc_pacing};
use uobject::prelude::*;
use uobject::{Checkpoint, Delegate, Dump, ObjectArray, ObjectBuilder, ObjectFlags, Result, Weak};

#[uclass]
struct World {
    units: Vec<Obj<Unit>>,
    crates: Vec<Obj<Crate>>,
    watched: Vec<Weak<Object>>,
    prefab: Obj<Crate>,
    /// Takes in each callback, so that their order matters.
    #[uproperty(transient)]
    trail: u64,
}

fn world() -> Obj<World> {
    find_by_path("/Game/Match.World").unwrap()
}

fn note(what: impl std::fmt::Display) {
    let mix = |trail: u64, byte| (trail ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let (text, mut world) = (what.to_string(), world().borrow_mut());
    world.trail = text.bytes().fold(world.trail, mix);
}

#[uclass(implements(Enter, Update))]
struct Unit {
    #[base]
    node: Node,
    age: u32,
    title: String,
    charm: Option<Strong<Charm>>,
    on_hit: Delegate<u32>,
}

impl Enter for Unit {
    fn enter(&mut self, this: Obj<Node>) -> Result<()> {
        note(this);
        Ok(())
    }
}

impl Update for Unit {
    fn update(&mut self, this: Obj<Node>, _: f32) -> Result<()> {
        self.age += 1;
        self.on_hit.broadcast(self.age);
        note(this);
        Ok(())
    }
}

#[uclass(hooks)]
struct Charm {
    next: Option<Strong<Charm>>,
    uses: u32,
}

impl Hooks for Charm {
    fn begin_destroy(&mut self) {
        self.uses += 100;
        // The realm may be ending.
        find_by_path::<World>("/Game/Match.World").inspect(|_| note(self.uses));
    }
}

#[uclass]
struct Lid {
    tint: u8,
}

#[uclass]
struct Crate {
    size: u32,
    loot: Vec<String>,
    prices: BTreeMap<u8, String>,
    #[uproperty(subobject)]
    lid: Obj<Lid>,
    #[uproperty(instanced)]
    labels: Vec<Obj<Lid>>,
}

#[uclass]
struct Spark {
    heat: f32,
}

#[uclass]
struct Smoke {
    shade: String,
}

fn begin(pace: fn(&mut GcPacing)) -> Result<()> {
    set_gc_pacing(pace);
    let level = create_package("/Game/Match")?;
    let world = new_object::<World>(level, "World", None)?;
    world.add_to_root();
    let prefab = ObjectBuilder::<Crate>::new().outer(level).name("Prefab").flags(ObjectFlags::ARCHETYPE).build()?;
    world.borrow_mut().prefab = prefab;
    Director::run_scene(create::<Node>()?)?;
    Director::step(0.0).map(drop)
}

/// Many of these make no sense, and fail alike for both peers.
fn act(random: &mut Rng) -> Result<()> {
    let (world, scene) = (world(), Director::running_scene().unwrap_or_default());
    let [unit, other] = [(); 2].map(|()| random.choice(&world.borrow().units).copied().unwrap_or_default());
    let (chest, prefab) = (random.choice(&world.borrow().crates).copied().unwrap_or_default(), world.borrow().prefab);
    let number = random.u8(..6);
    match random.u8(..40) {
        0..4 => {
            let new = create::<Unit>()?;
            world.borrow_mut().units.push(new);
            if unit.is_alive() && random.bool() { unit.add_child(new) } else { scene.add_child(new) }?;
        }
        4 => _ = unit.remove_from_parent(),
        5 => unit.move_to(other)?,
        6 => unit.destroy()?,
        7 => unit.rename(unit.outer(), format!("Unit_{}", 7 * number).as_str())?,
        8 => unit.try_borrow_mut()?.title.push('x'),
        9..11 => {
            let timer = Timer::every(f32::from(number) * 0.07).times(random.u64(1..6));
            Scheduler::schedule(unit, &number.to_string(), timer, |unit, _| note(unit))?;
        }
        11 => _ = Scheduler::unschedule(unit, &number.to_string()),
        12 if random.bool() => Scheduler::pause(unit),
        12 => Scheduler::resume(unit),
        13 => Scheduler::schedule_update(unit, number.into())?,
        14..16 => {
            let (charm, next) = (create::<Charm>()?, other.try_borrow()?.charm.clone());
            charm.borrow_mut().next = next;
            let _former = unit.try_borrow_mut()?.charm.replace(charm.retain());
        }
        16 => {
            let _former = unit.try_borrow_mut()?.charm.take();
        }
        17 => _ = unit.try_borrow_mut()?.on_hit.subscribe_for(other, move |age| note(age + u32::from(number))),
        18 => unit.try_borrow_mut()?.on_hit.clear(),
        19..22 => {
            let name = if random.bool() { Name::NONE } else { Name::new(&format!("Chest{number}"))? };
            let new = new_object(world.outer(), name, Some(prefab))?;
            world.borrow_mut().crates.push(new);
        }
        22 => chest.destroy()?,
        23 => chest.edit("size", u32::from(number))?,
        24 => chest.revert("size")?,
        25 => prefab.borrow_mut().size = number.into(),
        26 => prefab.edit_with(|prefab| prefab.loot.push(number.to_string()))?,
        27 => {
            let label = new_object::<Lid>(prefab, Name::NONE, None)?;
            let mut prefab = prefab.borrow_mut();
            prefab.labels.truncate(usize::from(number) / 2);
            prefab.labels.push(label);
        }
        28 => _ = chest.try_borrow_mut()?.prices.insert(number, "gold".into()),
        29 => {
            let mut world = world.borrow_mut();
            world.units.retain(|unit| unit.is_alive() && random.u8(..8) > 0);
            world.crates.retain(|chest| chest.is_alive() && random.u8(..3) > 0);
            world.watched.retain(|watched| watched.upgrade().is_some());
        }
        30..33 => (0..random.u32(..250)).try_for_each(|_| new_object::<Spark>(None, Name::NONE, None).map(drop))?,
        33 => {
            let smoke = new_object::<Smoke>(None, Name::NONE, None)?;
            world.borrow_mut().watched.push(smoke.erase().downgrade());
            random.bool().then(|| smoke.add_to_root());
        }
        34 => objects::<Smoke>().take(2).for_each(|smoke| smoke.remove_from_root()),
        35 => {
            let spark = random.choice(Vec::from_iter(objects::<Spark>())).unwrap_or_default();
            Scheduler::schedule(spark, "glow", Timer::every(0.1), |spark, _| note(spark))?;
        }
        36 => {
            let mut history = History::new();
            history.transact("Remove", || unit.destroy().and_then(|()| chest.destroy()))?;
            random.bool().then(|| history.undo()).transpose()?;
        }
        37 => Director::set_time_scale(f32::from(number) / 2.0)?,
        38 if number == 0 => Director::push_scene(create::<Node>()?)?,
        38 if number == 1 => _ = collect_garbage()?,
        38 if number == 2 => Director::replace_scene(create::<Node>()?)?,
        _ => chest.move_before(Some(prefab.erase()))?,
    }
    Ok(())
}

fn play(input: u64) -> Result<()> {
    let mut random = Rng::with_seed(input);
    (0..6).for_each(|_| note(act(&mut random).is_ok()));
    Director::step(0.05).map(drop)
}

/// What a program can see besides the checksum.
fn arrangement() -> Vec<String> {
    let describe = |object: Obj<Object>| {
        let node = object.cast::<Node>().map(|node| (node.is_running(), node.parent(), node.children().next()));
        let overrides = object.cast::<Crate>().map(|chest| chest.overrides().unwrap());
        let (flags, count, last) = (object.flags(), object.ref_count(), object.inner_objects().last());
        format!("{object} {flags:?} {count} {last:?} {node:?} {overrides:?}")
    };
    let others = objects::<Object>().filter(|object| !object.is_a::<Spark>()).map(describe);
    let order = objects::<Object>().map(|object| object.name().to_string()).collect();
    others.chain([order, format!("{} {:?}", Director::frame_count(), Director::running_scene())]).collect()
}

fn run(seed: u64, frames: u64, pace: fn(&mut GcPacing)) -> Result<()> {
    let (steady, hasty, mut random) = (Realm::new(), Realm::new(), Rng::with_seed(seed));
    [&steady, &hasty].into_iter().try_for_each(|realm| realm.enter(|| begin(pace)))?;
    let (input, mut kept, mut frame) = (|frame| seed << 32 | frame, Vec::new(), 0);
    while frame < frames {
        // It is right for some frames, guesses wrong for some more, and goes back to any checkpoint before those.
        let (from, to) = (frame, frame + random.u64(1..4));
        hasty.enter(|| {
            let mut play_keeping = |frame, input| {
                if kept.is_empty() || random.u8(..4) > 0 {
                    kept.push((frame, Checkpoint::take()?));
                }
                play(input)
            };
            (from..to).try_for_each(|frame| play_keeping(frame, input(frame)))?;
            (to..to + seed % 4 + 1).try_for_each(|frame| play_keeping(frame, !input(frame + from)))?;
            if kept.len() > 6 {
                drop(kept.remove(random.usize(1..kept.len())));
                kept.drain(..random.usize(..kept.iter().rposition(|&(frame, _)| frame <= to).unwrap() + 1));
            }
            let right = kept.iter().filter(|&&(frame, _)| frame <= to).count();
            let position = right - 1 - random.usize(..right.min(3));
            kept[position].1.restore()?;
            kept.truncate(position + 1);
            ObjectArray::verify()?;
            (kept[position].0..to).try_for_each(|frame| play(input(frame)))
        })?;
        steady.enter(|| (from..to).try_for_each(|frame| play(input(frame))))?;
        let [ours, theirs] =
            [&hasty, &steady].map(|realm| realm.enter(|| (uobject::checksum().unwrap(), arrangement())));
        let first = ours.1.iter().zip(&theirs.1).find(|(ours, theirs)| ours != theirs);
        if ours != theirs {
            let [ours, theirs] = [&hasty, &steady].map(|realm| realm.enter(Dump::of_realm).unwrap());
            panic!("seed {seed}, frame {to}: {:?}, {:.600}", ours.first_difference(&theirs), format!("{first:?}"));
        }
        frame = to;
    }
    Ok(())
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("PROPTEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

#[test]
fn a_peer_that_rolls_back_equals_one_that_does_not() -> Result<()> {
    seeds(2).try_for_each(|seed| run(seed, 30, |_| {}))
}

#[test]
fn so_does_a_peer_that_watches_other_classes() -> Result<()> {
    #[uclass]
    struct Ember {
        heat: u32,
    }
    let run = |is_watching: bool| {
        begin(|pacing| (pacing.budget, pacing.min_growth) = (Duration::ZERO, 50))?;
        let mut cursor = is_watching.then(uobject::ChangeCursor::of::<Object>);
        let (mut frames, mut made, mut deaths) = (Vec::new(), Vec::new(), std::collections::HashSet::new());
        for frame in 0..40 {
            for _ in 0..60 {
                made.push(new_object::<Ember>(None, Name::NONE, None)?.erase());
                made.push(new_object::<Smoke>(None, Name::NONE, None)?.erase());
            }
            cursor.as_mut().map(uobject::ChangeCursor::read).transpose()?;
            play(frame)?;
            let touched = cursor.as_mut().map(uobject::ChangeCursor::read).transpose()?.into_iter().flatten();
            deaths.extend(touched.filter(|it| it.events.contains(uobject::Events::DESTROYED)).map(|it| it.object));
            frames.push((uobject::checksum()?, arrangement()));
        }
        let heard = made.iter().filter(|object| deaths.contains(object)).count();
        assert!(!is_watching || heard > 1000, "{heard}");
        Result::<_>::Ok(frames)
    };
    let (plain, watching) = (Realm::new().enter(|| run(false))?, Realm::new().enter(|| run(true))?);
    assert_eq!(plain.iter().zip(&watching).position(|(ours, theirs)| ours != theirs), None);
    Ok(())
}

#[test]
fn it_does_so_while_collections_span_many_frames() -> Result<()> {
    seeds(2)
        .try_for_each(|seed| run(100 + seed, 30, |pacing| (pacing.budget, pacing.min_growth) = (Duration::ZERO, 50)))
}
