//! What is still alive in a realm.

use std::fmt;
use std::panic::Location;

use super::collect_garbage;
use crate::class::Class;
use crate::handle::{Obj, Object};
use crate::realm::{Hints, Status, drain_autorelease_pool, or_panic, with_heap};

/// How many objects of one class the text of a report lists.
const SHOWN_FOR_EACH_CLASS: usize = 10;

/// One object in a [`LeakReport`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Leak {
    /// The object.
    pub object: Obj<Object>,
    /// Its class.
    pub class: &'static Class,
    /// Its count.
    pub ref_count: u32,
    /// Where it was created, in a debug build.
    pub created_at: Option<&'static Location<'static>>,
}

/// The live objects of a realm, but for its own packages and class default objects.
#[derive(Clone, Debug)]
pub struct LeakReport(Vec<Leak>);

impl LeakReport {
    /// Whether nothing is alive.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The objects, sorted by the path of their class.
    pub fn leaks(&self) -> &[Leak] {
        &self.0
    }
}

impl fmt::Display for LeakReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "objects still alive: {}", self.0.len())?;
        for group in self.0.chunk_by(|a, b| a.class == b.class) {
            write!(f, "\n{}: {}", group[0].class, group.len())?;
            for leak in group.iter().take(SHOWN_FOR_EACH_CLASS) {
                write!(f, "\n  {}, count {}", leak.object, leak.ref_count)?;
                leak.created_at.into_iter().try_for_each(|at| write!(f, ", created at {at}"))?;
            }
            if group.len() > SHOWN_FOR_EACH_CLASS {
                write!(f, "\n  and {} more", group.len() - SHOWN_FOR_EACH_CLASS)?;
            }
        }
        Ok(())
    }
}

/// Lists what is alive in the current realm now. It neither drains a pool nor collects.
#[doc(alias = "printLeaks")]
pub fn leak_report() -> LeakReport {
    with_heap(|heap| {
        heap.settle_counts();
        let all = heap.live_slots();
        let leaked = all.filter(|slot| !slot.is(Status::PERMANENT) && !slot.hints(Hints::HIDDEN)).map(|slot| Leak {
            object: slot.handle(),
            class: slot.class(),
            ref_count: slot.record().count.get(),
            created_at: slot.site(),
        });
        let mut leaks: Vec<_> = leaked.collect();
        leaks.sort_by_key(|leak| leak.class.path());
        LeakReport(leaks)
    })
}

/// Drains the current pool, collects until nothing more goes, and checks that nothing is left.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// let player = new_object::<Actor>(None, "Player", None)?.retain();
/// assert!(!uobject::gc::leak_report().is_empty());
/// player.release();
/// assert_no_leaks();
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Panics
/// With the [`leak_report`], if it is not empty; or if the collection fails.
#[track_caller]
pub fn assert_no_leaks() {
    // What a destructor releases or autoreleases goes in the next round.
    for _ in 0..64 {
        drain_autorelease_pool();
        if or_panic(collect_garbage()).freed == 0 {
            break;
        }
    }
    let report = leak_report();
    assert!(report.is_empty(), "{report}");
}
