//! Random changes over bad links. Each client must end with what the server's realm says that it should have.
//!
//! `UOBJECT_NET_SEEDS=0..500` runs other seeds.

use std::collections::BTreeMap;

use fastrand::Rng;
use uobject::Checkpoint;
use uobject::frame::Node;
use uobject::prelude::*;
use uobject::reflect::{FieldFlags, Kind, Scalar, Value};
use uobject_net::{ClientId, Conditions, View, owner, set_owner};

use crate::rig::*;
use crate::shared::{files, frigate, load};

#[uclass]
struct Unit {
    #[base]
    actor: Actor,
    /// Always `health` as text, so half of an update would show.
    #[uproperty(replicated, default = "0".to_owned())]
    echo: String,
    #[uproperty(replicated(owner_only))]
    private: Vec<u8>,
    #[uproperty(replicated(skip_owner))]
    public: Vec<u8>,
    #[uproperty(subobject)]
    engine: Obj<Engine>,
}

fn is_replicated(object: Obj<Object>) -> bool {
    (object.is_a::<Actor>() || object.is_a::<Ship>() || object.is_a::<Engine>())
        && object.package().is_some_and(|package| package.path() != "/Game/Prefabs")
}

fn all() -> Vec<Obj<Object>> {
    objects::<Object>().filter(|&object| is_replicated(object)).collect()
}

fn pick<T: UClass>(random: &mut Rng) -> Option<Obj<T>> {
    random.choice(Vec::from_iter(all().into_iter().filter_map(|object| object.cast())))
}

fn edit_list<T>(list: &mut Vec<T>, random: &mut Rng, mut new: impl FnMut(&mut Rng) -> T) {
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=list.len());
        let end = (start + random.usize(..3)).min(list.len());
        list.splice(start..end, Vec::from_iter((0..random.usize(..4)).map(|_| new(random))));
    }
}

/// Many of these are refused, as for a name that is taken. Nothing changes then.
fn change(random: &mut Rng) -> Option<()> {
    let name =
        if random.bool() { Name::NONE } else { Name::new(["Ann", "Bob", "Cy", "Di"][random.usize(..4)]).unwrap() };
    let outer = match random.u8(..6) {
        0 => Some(create_package("/Game/Level").ok()?.erase()),
        1 => random.choice(Vec::from_iter(objects::<Crate>())).map(|it| it.erase()),
        2 | 3 => pick::<Actor>(random).map(|it| it.erase()),
        _ => None,
    };
    match random.u8(..24) {
        0..=2 => new_object::<Unit>(outer, name, None).ok()?.add_to_root(),
        3 => new_object(None, name, Some(frigate())).ok()?.add_to_root(),
        4 => drop(new_object::<Crate>(outer, name, None)),
        5 => pick::<Actor>(random)?.destroy().ok()?,
        6 => pick::<Ship>(random)?.destroy().ok()?,
        7 | 8 => pick::<Actor>(random)?.rename(outer, name).ok()?,
        9 => pick::<Ship>(random)?.move_to(pick::<Ship>(random)?).ok()?,
        10 => _ = pick::<Ship>(random)?.remove_from_parent(),
        11 => pick::<Actor>(random)?.remove_from_root(),
        12 => set_owner(pick::<Actor>(random)?, random.bool().then(|| ClientId(random.u64(..4)))).ok()?,
        13 | 14 => pick::<Actor>(random)?.borrow_mut().is_hidden = random.u8(..3) == 0,
        15 | 16 => pick::<Actor>(random)?.borrow_mut().position = [(); 2].map(|()| random.f32() * 200.0 - 60.0),
        17 => pick::<Engine>(random)?.borrow_mut().power = random.u32(..),
        18 | 19 => {
            let (holder, others) = (pick::<Actor>(random)?, [pick::<Actor>(random)?, pick(random)?]);
            let mut holder = holder.borrow_mut();
            (holder.target, holder.home) = (random.bool().then_some(others[0]), Soft::default());
            holder.grudges.insert(random.u8(..3), others[1].downgrade());
            edit_list(&mut holder.friends, random, |random| others[random.usize(..2)]);
        }
        20 => edit_list(&mut pick::<Actor>(random)?.borrow_mut().items, random, |random| random.u8(..5).to_string()),
        _ => {
            let mut unit = pick::<Unit>(random)?.borrow_mut();
            unit.health = random.i32(..);
            unit.echo = unit.health.to_string();
            unit.stats.resist[random.usize(..3)] = random.f32();
            edit_list(if random.bool() { &mut unit.private } else { &mut unit.public }, random, |random| {
                random.u8(..3)
            });
        }
    }
    Some(())
}

fn describe(value: &dyn Value, has: &dyn Fn(Obj<Object>) -> bool) -> String {
    let all = |values: Vec<&dyn Value>| Vec::from_iter(values.into_iter().map(|it| describe(it, has))).join(" ");
    match (value.kind(), value.scalar()) {
        (_, Ok(Scalar::Object(object))) => {
            if has(object) {
                object.path()
            } else {
                String::new()
            }
        }
        (Kind::Option(_), _) => all(value.children().collect()),
        (Kind::Map(..), _) => format!("[{}]", all(value.entries().flat_map(|(key, value)| [key, value]).collect())),
        (_, Ok(scalar)) => format!("{scalar:?}"),
        _ => format!("[{}]", all(value.children().collect())),
    }
}

/// Each object's parent, owner and replicated values, by its path.
fn content(
    objects: &[Obj<Object>],
    owns: &dyn Fn(Obj<Object>) -> bool,
    has: &dyn Fn(Obj<Object>) -> bool,
) -> BTreeMap<String, String> {
    let entry = |&object: &Obj<Object>| {
        let withheld = if owns(object) { FieldFlags::SKIP_OWNER } else { FieldFlags::OWNER_ONLY };
        let whole = object.reflect().unwrap();
        let sent = whole.fields().iter().zip(whole.children());
        let sent =
            sent.filter(|(field, _)| field.flags() & (FieldFlags::REPLICATED | withheld) == FieldFlags::REPLICATED);
        let values = Vec::from_iter(sent.map(|(field, value)| format!("{}={}", field.name(), describe(value, has))));
        let parent = object.cast::<Node>().and_then(|node| node.parent());
        (object.path(), format!("{} {parent:?} {} {values:?}", object.class().name(), owns(object)))
    };
    objects.iter().map(entry).collect()
}

fn is_in_view(object: Obj<Object>, client: ClientId) -> bool {
    std::iter::successors(Some(object), Obj::outer).filter_map(|it| it.cast::<Actor>()).all(|actor| {
        let is_near = actor.borrow().position.iter().all(|along| (-64.0..96.0).contains(along));
        match client.0 {
            0 => true,
            1 | 2 => !actor.borrow().is_hidden,
            _ => is_near || owner(actor) == Some(client),
        }
    })
}

#[uclass]
struct Camera {
    #[uproperty(meta(position))]
    at: (f64, f64),
}

fn run(seed: u64) {
    let (mut random, files) = (Rng::with_seed(seed), files(4));
    let mut rig = Rig::new(load(&files));
    let (camera, level) = (spawn::<Camera>("Camera"), Vec::from_iter(objects::<Actor>().map(|it| it.erase())));
    let mut views =
        [View::default(), unhidden(), unhidden().bytes_per_tick(40), View::default().around(camera, 64.0)].into_iter();
    let (mut history, mut checkpoint) = (History::new(), None);
    for tick in 0..160 {
        if tick % 25 == 0
            && let Some(view) = views.next()
        {
            rig.join_with(bad_link(random.u64(..)), view, || load(&files));
        }
        for _ in 0..random.usize(..5) {
            match random.u8(..60) {
                0 => drop(collect_garbage()),
                1 => checkpoint = Checkpoint::take().ok(),
                2 => drop(checkpoint.take().map(|checkpoint| checkpoint.restore())),
                3..=5 => drop(history.undo()),
                6..=15 => drop(history.transact("Change", || Ok(change(&mut random)))),
                _ => drop(change(&mut random)),
            }
        }
        camera.borrow_mut().at.0 = if tick < 159 { random.f64() * 100.0 } else { 0.0 };
        rig.run(1);
        for player in 0..rig.players.len() {
            rig.on(player, || for_each::<Unit>(|_, unit| assert_eq!(unit.health.to_string(), unit.echo)));
        }
    }
    rig.run(40);
    rig.players.iter_mut().for_each(|player| player.link.set_conditions(Conditions::default()));
    while rig.bytes_in(40) > 0 {}

    for Player { id, realm, client, .. } in &rig.players {
        let (seen, unseen): (Vec<_>, Vec<_>) = all().into_iter().partition(|&object| is_in_view(object, *id));
        // An object of the level stays while it is out of view, unless it has moved.
        let stale = unseen.into_iter().filter(|object| level.contains(object)).map(|object| object.path());
        let stale = Vec::from_iter(stale.filter(|path| realm.enter(|| find_by_path::<Actor>(path).is_some())));
        assert!(stale.iter().all(|path| path.starts_with("/Game/Level.Guard")), "{stale:?}");
        let has =
            |object: Obj<Object>| object.is_alive() && (is_in_view(object, *id) || stale.contains(&object.path()));
        let expected = content(&seen, &|object| owner(object) == Some(*id), &has);
        let found = realm.enter(|| {
            let fresh = Vec::from_iter(all().into_iter().filter(|object| !stale.contains(&object.path())));
            content(&fresh, &|object| client.owns(object), &|object| object.is_alive())
        });
        assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()), "{id}");
        expected.iter().for_each(|(path, expected)| assert_eq!(&found[path], expected, "{path} of {id}"));
    }
}

#[test]
fn clients_converge_on_their_views() {
    let seeds = std::env::var("UOBJECT_NET_SEEDS").unwrap_or_else(|_| "0..12".to_owned());
    let (first, end) = seeds.split_once("..").expect("the seeds are a range such as 0..100");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let outcome = std::panic::catch_unwind(|| Realm::new().enter(|| run(seed)));
        assert!(outcome.is_ok(), "the seed was {seed}");
    }
}
