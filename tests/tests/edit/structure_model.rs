//! An instance ends up with the same parts, in the same places, wherever it was while its template's changed.

use std::collections::BTreeSet;

use fastrand::Rng;
use uobject::Result;
use uobject::frame::Node;
use uobject::package::{Format, read_package, unload_package};
use uobject::prelude::*;

use crate::classes::saved;
use crate::seeds::{self, expect, note, step};

#[uclass]
pub struct Limb {
    /// The same in all copies, whatever they come to be called.
    tag: u32,
    size: u32,
    #[uproperty(instanced)]
    pub limbs: Vec<Obj<Limb>>,
}

#[uclass]
pub struct Twig {
    #[base]
    node: Node,
    tag: u32,
    size: u32,
}

/// Parts in a list, or child nodes.
pub trait Tree: uobject::Creatable + Sized {
    fn parts(holder: Obj<Self>) -> Vec<Obj<Self>>;
    /// Makes `part` the last of `holder`, by the calls that a user would make.
    fn put(part: Obj<Self>, holder: Obj<Self>) -> Result<()>;
    fn take_out(part: Obj<Self>) -> Result<()>;
}

fn holder_of<T: Tree>(part: Obj<T>) -> Option<Obj<T>> {
    part.outer()?.cast()
}

impl Tree for Limb {
    fn parts(holder: Obj<Limb>) -> Vec<Obj<Limb>> {
        holder.borrow().limbs.iter().copied().filter(Obj::is_alive).collect()
    }

    fn put(part: Obj<Limb>, holder: Obj<Limb>) -> Result<()> {
        Limb::take_out(part)?;
        part.rename(holder, part.name())?;
        holder.edit_with(|holder| holder.limbs.push(part))
    }

    fn take_out(part: Obj<Limb>) -> Result<()> {
        holder_of(part).map_or(Ok(()), |holder| holder.edit_with(|holder| holder.limbs.retain(|&limb| limb != part)))
    }
}

impl Tree for Twig {
    fn parts(holder: Obj<Twig>) -> Vec<Obj<Twig>> {
        holder.children().filter_map(|child| child.cast()).collect()
    }

    fn put(part: Obj<Twig>, holder: Obj<Twig>) -> Result<()> {
        part.move_to(holder)
    }

    fn take_out(part: Obj<Twig>) -> Result<()> {
        assert!(part.remove_from_parent());
        Ok(())
    }
}

fn tag<T: Tree>(part: Obj<T>) -> u32 {
    part.get("tag").unwrap()
}

/// `root` and all that it holds, outers first.
pub fn tree<T: Tree>(root: Obj<T>) -> Vec<Obj<T>> {
    let (mut all, mut ahead) = (Vec::new(), vec![root]);
    while let Some(part) = ahead.pop() {
        all.push(part);
        ahead.extend(T::parts(part).into_iter().rev());
    }
    all
}

pub fn shape<T: Tree>(root: Obj<T>) -> Vec<String> {
    let describe = |part: Obj<T>| {
        T::parts(part).into_iter().for_each(|inner| assert!(holder_of(inner) == Some(part), "{part} lists {inner}"));
        format!("{} #{} {}", &part.path()[root.path().len()..], tag(part), part.get_text("size").unwrap())
    };
    tree(root).into_iter().map(describe).collect()
}

/// Which changes a run makes, and where.
#[derive(Clone, Copy)]
struct Mix {
    /// One of these is drawn for each: see [`change`].
    choices: [u8; 10],
    /// All parts are in one list.
    is_flat: bool,
}

const EVEN: Mix = Mix { choices: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], is_flat: false };
/// So that the two sides often put parts inside each other.
const TANGLED: Mix = Mix { choices: [0, 3, 5, 6, 6, 6, 6, 6, 6, 6], is_flat: false };
/// So that added parts often stand between dead handles.
const CROWDED: Mix = Mix { choices: [0, 0, 0, 3, 3, 3, 5, 5, 5, 5], is_flat: true };

/// One change of structure or of a value.
fn change<T: Tree>(rng: &mut Rng, mix: Mix, root: Obj<T>) -> Result<()> {
    let (mut all, (choice, number, first, second)) =
        (tree(root), (mix.choices[rng.u8(..10) as usize], rng.u32(1..), rng.u32(..), rng.u32(..)));
    // Those in a template are used again, and half of an instance's are among them.
    let name = match root.flags().contains(ObjectFlags::ARCHETYPE) {
        true => format!("T{}", number % 12),
        false if number % 2 == 0 => format!("T{}", number / 2 % 12),
        false => format!("I{number}"),
    };
    let is_free = all.iter().all(|part| part.name() != name.as_str());
    all.sort_by_key(|&part| tag(part).wrapping_mul(first | 1));
    let (part, holder) = (all.iter().copied().find(|&part| part != root), all[second as usize % all.len()]);
    let holder = if mix.is_flat { root } else { holder };
    let around = || std::iter::successors(Some(holder), |&holder| holder_of(holder));
    let has_room =
        |part: Obj<T>| T::parts(holder).into_iter().all(|other| other == part || other.name() != part.name());
    let say = |what: &str| note(format!("{what}: {}, {holder}, {name}", part.unwrap_or(root)));
    match (choice, part) {
        (0..=2, _) if is_free && all.len() < 9 => {
            say("add");
            let new = new_object::<T>(None, Name::NONE, None)?;
            new.set("tag", number)?;
            new.rename(holder, name.as_str())?;
            T::put(new, holder)
        }
        (3, Some(part)) => {
            say(["take out", "destroy", "take out and destroy"][number as usize % 3]);
            (number % 3 != 1).then(|| T::take_out(part)).transpose()?;
            (number % 3 != 0).then(|| part.destroy()).transpose().map(drop)
        }
        (4, Some(part)) if is_free => (say("rename"), part.rename(part.outer(), name.as_str())).1,
        (5, Some(part)) => (say("make last"), T::put(part, holder_of(part).unwrap())).1,
        (6 | 7, Some(part)) if has_room(part) && around().all(|outer| outer != part) => {
            say("move");
            T::put(part, holder)
        }
        _ => (say("resize"), holder.edit("size", number % 3)).1,
    }
}

fn changes<T: Tree>(rng: &mut Rng, mix: Mix, root: Obj<T>) -> Result<()> {
    (0..rng.u8(1..4)).try_for_each(|_| step(rng, |rng| change(rng, mix, root)))
}

/// Gives the template what another realm makes of its file.
fn reload<T: Tree>(rng: &mut Rng, mix: Mix, template: Obj<T>) -> Result<()> {
    let file = saved(template.package().unwrap(), Format::Binary);
    let file = Realm::new().enter(|| {
        let loaded = read_package(&file[..])?;
        changes(rng, mix, find_by_path::<T>("/Game/Kit.Root").unwrap())?;
        Result::<_>::Ok(saved(loaded.package(), Format::Binary))
    })?;
    read_package(&file[..]).map(drop)
}

fn change_template<T: Tree>(rng: &mut Rng, mix: Mix, template: Obj<T>) -> Result<History> {
    let mut history = History::new();
    for _ in 0..rng.u8(1..6) {
        step(rng, |rng| match rng.u8(..10) {
            0..=4 => (note("transact".into()), history.transact("Change", || changes(rng, mix, template))).1,
            5 | 6 => (note("undo".into()), history.undo().map(drop)).1,
            7 => (note("redo".into()), history.redo().map(drop)).1,
            choice => {
                note(if choice == 8 { "reload" } else { "with no history, then collect" }.into());
                history.clear();
                match choice {
                    8 => reload(rng, mix, template),
                    _ => changes(rng, mix, template).and_then(|()| collect_garbage().map(drop)),
                }
            }
        })?;
    }
    Ok(history)
}

fn placed<T: Tree>(level: &str, original: Obj<T>) -> Result<Obj<T>> {
    duplicate_object(original, create_package(&format!("/Game/{level}"))?, "Root").inspect(|copy| copy.add_to_root())
}

/// An instance, and the one that has been open all through the last round, of which it is the like by way of a copy.
type Twins<T> = (Obj<T>, Option<Obj<T>>);

fn tags<T: Tree>(root: Obj<T>) -> BTreeSet<u32> {
    tree(root).into_iter().map(tag).collect()
}

/// Puts copies of `instance` in different states, changes the template, and gives one of them to go on with.
fn round<T: Tree>(rng: &mut Rng, mix: Mix, template: Obj<T>, (instance, elder): Twins<T>) -> Result<Twins<T>> {
    let [mut deleting, mut undoing, mut redoing] = [(); 3].map(|()| History::new());
    let redone = placed("Redone", instance)?;
    step(rng, |rng| {
        note("in the instance".into());
        let (seed, count) = (rng.u64(..), rng.u8(1..4));
        for root in [instance, redone].into_iter().chain(elder) {
            let mut rng = Rng::with_seed(seed);
            let mut edit = || (0..count).try_for_each(|_| change(&mut rng, mix, root));
            if root == redone { redoing.transact("Edit", edit) } else { edit() }?;
        }
        redoing.undo().map(drop)
    })?;
    let [open, closed, deleted, undone] =
        ["Open", "Closed", "Deleted", "Undone"].map(|level| placed(level, instance).unwrap());
    let fresh = new_object(create_package("/Game/Fresh")?, "Root", Some(template))?.retain();
    let file = saved(closed.package().unwrap(), Format::Json);
    unload_package(closed.package().unwrap())?;
    deleting.transact("Delete", || deleted.destroy())?;
    step(rng, |rng| (note("to be undone".into()), undoing.transact("Edit", || changes(rng, mix, undone))).1)?;

    let had = tags(open);
    let of_template = change_template(rng, mix, template)?;

    expect(&shape(*fresh), &shape(template), "an instance without overrides");
    assert!(!fresh.is_overridden("")?);
    expect(&shape(instance), &shape(open), "the original of a duplicate");
    elder.inspect(|&elder| expect(&shape(elder), &shape(open), "an instance that has stayed open"));
    deleting.undo()?;
    expect(&shape(deleted), &shape(open), "a deleted instance");
    drop(read_package(&file[..])?);
    let all = [open, deleted, find_by_path("/Game/Closed.Root").unwrap()];
    expect(&shape(all[2]), &shape(open), "a closed instance");
    for (root, history, is_redo) in [(undone, &mut undoing, false), (redone, &mut redoing, true)] {
        let play = |history: &mut History, is_redo| if is_redo { history.redo() } else { history.undo() };
        let before = shape(root);
        if play(history, is_redo)? {
            expect(&shape(root), &shape(open), &root.path());
            play(history, !is_redo)?;
        }
        expect(&shape(root), &before, &format!("{root}, there and back"));
    }
    drop(of_template);
    undoing.clear();
    step(rng, |_| {
        note("revert and undo".into());
        let before = shape(open);
        undoing.transact("Revert", || open.revert(""))?;
        expect(&(shape(open), open.is_overridden("")?), &(shape(template), false), "a reverted instance");
        undoing.undo().map(|_| expect(&shape(open), &before, "a revert that is undone"))
    })?;
    step(rng, |_| {
        note("apply and undo".into());
        let before = [shape(template), shape(open)];
        undoing.transact("Apply", || open.apply_to_archetype(""))?;
        let applied = ([template, *fresh, open].map(shape), open.is_overridden("")?);
        expect(&applied, &([(); 3].map(|()| before[1].clone()), false), "after applying");
        undoing.undo()?;
        expect(
            &[shape(template), shape(open), shape(*fresh)],
            &[&before[0], &before[1], &before[0]].map(Vec::clone),
            "applying is undone",
        );
        Ok(())
    })?;
    drop((deleting, undoing, redoing, fresh));
    unload_package(instance.package().unwrap())?;
    let mut chosen = open;
    step(rng, |rng| {
        chosen = all[rng.usize(..all.len())];
        note(format!("go on with {chosen}"));
        Ok(())
    })?;
    let next = placed("Level", chosen)?;
    // No copy has the overrides of a part that is away, since the template has put it into one that is removed or lost.
    let is_copied_whole = (&had - &tags(open)).is_disjoint(&tags(template));
    unload_package(create_package("/Game/Elder")?)?;
    if is_copied_whole {
        open.rename(create_package("/Game/Elder")?, "Root")?;
    }
    for level in ["Open", "Closed", "Deleted", "Undone", "Redone", "Fresh"] {
        unload_package(create_package(&format!("/Game/{level}"))?)?;
    }
    Ok((next, is_copied_whole.then_some(open)))
}

fn run<T: Tree>(rng: &mut Rng, first: [u8; 10], mix: Mix) -> Result<()> {
    let template = new_object::<T>(create_package("/Game/Kit")?, "Root", None)?;
    template.set_flags(ObjectFlags::ARCHETYPE, true)?;
    template.add_to_root();
    (0..6).try_for_each(|_| step(rng, |rng| change(rng, Mix { choices: first, ..mix }, template)))?;
    let mut twins = (new_object(create_package("/Game/Level")?, "Root", Some(template))?, None);
    twins.0.add_to_root();
    for _ in 0..4 {
        step(rng, |rng| (note("round".into()), round(rng, mix, template, twins).map(|next| twins = next)).1)?;
    }
    Ok(())
}

#[test]
fn parts_follow_their_template_wherever_the_instance_was() {
    seeds::check(5, |rng| run::<Limb>(rng, EVEN.choices, EVEN));
}

#[test]
fn child_nodes_follow_their_template_wherever_the_instance_was() {
    seeds::check(5, |rng| run::<Twig>(rng, EVEN.choices, EVEN));
}

/// For parts or for child nodes, in a template that starts with about three.
fn run_either(rng: &mut Rng, mix: Mix) -> Result<()> {
    let first = [0, 0, 0, 0, 0, 0, 9, 9, 9, 9];
    if rng.bool() { run::<Limb>(rng, first, mix) } else { run::<Twig>(rng, first, mix) }
}

#[test]
fn parts_that_both_sides_move_end_up_the_same_wherever_the_instance_was() {
    seeds::check(5, |rng| run_either(rng, TANGLED));
}

#[test]
fn a_list_has_the_same_order_wherever_the_instance_was() {
    seeds::check(5, |rng| run_either(rng, CROWDED));
}
