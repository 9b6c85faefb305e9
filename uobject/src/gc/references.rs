//! The references that lead out of an object and into it.

use std::fmt::{self, Write};

use super::standalone::add_kept;
use crate::error::{Printable, Result};
use crate::handle::{Obj, Object};
use crate::realm::{Heap, Slot, Tie, leaf_target, with_heap};
use crate::reflect::{Contents, ContentsCache, Kind, ReferenceKind, Step, Tracer, Value, for_each_leaf};

/// One object's reference to another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The object that has it.
    pub from: Obj<Object>,
    /// Where it has it.
    pub via: Via,
    /// The object that it leads to.
    pub to: Obj<Object>,
    /// False for a weak or soft reference.
    pub keeps_alive: bool,
    pub(crate) is_soft: bool,
}

/// Where an object has a reference.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Via {
    /// At this property path, such as `slots[2].item`.
    Property(String),
    /// The target is its outer.
    Outer,
    /// The target is the template that it is linked to.
    Archetype,
    /// The target lives as long as it does, as a creator's objects do.
    Owned,
    /// The target is inside it, and has the flag `STANDALONE`.
    Standalone,
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Via::Property(path) => Printable(path).fmt(f),
            Via::Outer => f.write_str("(outer)"),
            Via::Archetype => f.write_str("(archetype)"),
            Via::Owned => f.write_str("(owned)"),
            Via::Standalone => f.write_str("(standalone)"),
        }
    }
}

/// All references from `object` to live objects: those in its properties, then its outer and the like.
///
/// # Errors
/// If it is dead or mutably borrowed.
pub fn references<T: ?Sized>(object: Obj<T>) -> Result<Vec<Reference>> {
    with_heap(|heap| references_from(heap, heap.resolve(object.erase())?, &mut ContentsCache::default()))
}

/// All references to `object` that keep it alive, from any live object. This reads the whole realm.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Hunter { prey: Option<Obj<Hunter>> }
/// let [wolf, deer] = ["Wolf", "Deer"].map(|name| new_object::<Hunter>(None, name, None).unwrap());
/// wolf.borrow_mut().prey = Some(deer);
/// assert_eq!(referencers(deer)?[0].via.to_string(), "prey");
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If it is dead, or any object is mutably borrowed.
pub fn referencers<T: ?Sized>(object: Obj<T>) -> Result<Vec<Reference>> {
    with_heap(|heap| {
        let object = heap.resolve(object.erase())?.handle();
        heap.check_no_writers()?;
        let (mut tracer, mut cache) = (Tracer::new(Contents::TRACED), ContentsCache::default());
        let everything = heap.live_slots();
        let holders: Vec<_> =
            everything.filter(|&slot| kept_by(heap, slot, &mut tracer).contains(&object)).map(Slot::handle).collect();
        let mut found = Vec::new();
        for holder in holders {
            let all = references_from(heap, heap.resolve(holder)?, &mut cache)?;
            found.extend(all.into_iter().filter(|reference| reference.to == object && reference.keeps_alive));
        }
        Ok(found)
    })
}

/// All that one object keeps alive, without saying where.
pub(super) fn kept_by<'t>(heap: &Heap, slot: Slot<'_>, tracer: &'t mut Tracer) -> &'t [Obj<Object>] {
    tracer.found.clear();
    slot.trace(tracer);
    tracer.found.extend(slot.outer().map(Slot::handle));
    heap.other_references(slot, &mut |_, target| tracer.found.push(target));
    add_kept(heap, slot, &mut tracer.found);
    &tracer.found
}

/// The slot may be buried.
pub(super) fn references_from(heap: &Heap, slot: Slot<'_>, cache: &mut ContentsCache) -> Result<Vec<Reference>> {
    let (from, mut found) = (slot.handle(), Vec::new());
    let walk = |value: &dyn Value| {
        for (field, child) in value.fields().iter().zip(value.children()) {
            let (start, mut has_keys) = (found.len(), false);
            for_each_leaf(child, Contents::REFERENCES, cache, &mut vec![Step::Field(field)], &mut |steps, leaf| {
                let Some(to) = leaf_target(heap, leaf) else { return };
                has_keys |= steps.iter().any(|step| matches!(step, Step::Key(_)));
                let keeps_alive = matches!(leaf.kind(), Kind::Reference(kind, _) if kind != ReferenceKind::Weak);
                let is_soft = matches!(leaf.kind(), Kind::Soft(_));
                found.push(Reference { from, via: Via::Property(path_text(steps)), to, keeps_alive, is_soft });
            });
            if has_keys {
                // A hash container's own order differs from run to run.
                found[start..].sort_by(|a: &Reference, b| a.via.cmp(&b.via));
            }
        }
    };
    slot.peek(walk).ok_or_else(|| slot.borrow_conflict())?;
    let mut tie = |tie, to| {
        let via = match tie {
            Tie::Outer => Via::Outer,
            Tie::Archetype => Via::Archetype,
            Tie::Owned => Via::Owned,
        };
        found.extend(heap.find(to).map(|_| Reference { from, via, to, keeps_alive: true, is_soft: false }));
    };
    slot.outer().inspect(|outer| tie(Tie::Outer, outer.handle()));
    heap.other_references(slot, &mut tie);
    let mut kept = Vec::new();
    add_kept(heap, slot, &mut kept);
    found.extend(kept.into_iter().map(|to| Reference {
        from,
        via: Via::Standalone,
        to,
        keeps_alive: true,
        is_soft: false,
    }));
    Ok(found)
}

fn path_text(steps: &[Step<'_>]) -> String {
    let mut path = String::new();
    for step in steps {
        let _ = match *step {
            Step::Field(field) => write!(path, "{}{}", if path.is_empty() { "" } else { "." }, field.name()),
            Step::Index(index) => write!(path, "[{index}]"),
            Step::Key(key) => write!(path, "[{}]", crate::property::to_text(key).unwrap_or_default()),
        };
    }
    path
}
