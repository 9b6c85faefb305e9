//! Writing, along a plan, what differs from one archetype.
//!
//! The most that a plan can write is known, so it makes room once and then fills a plain slice.

use super::Direct;
use crate::class::FieldRoute;
use crate::handle::{Obj, Object};
use crate::object::Reader;
use crate::package::document::leaf::{Leaf, stored_f32, stored_f64, zigzag};
use crate::package::document::wire::{ANOTHER_GROUP, GROUP, MAX_NUMBER_BYTES, number_at};
use crate::package::value::encode::Linker;
use crate::reflect::Scalar;

/// How the objects of one archetype are written.
pub(crate) enum DeltaPlan {
    Whole(DirectDelta),
    ByMember(Box<[Option<DirectDelta>]>),
}

pub(crate) struct DirectDelta {
    step: Step,
    room: usize,
}

#[derive(Clone, Copy)]
enum Number {
    F32,
    F64,
    Bool,
    U8,
    U16,
    U32,
    U64,
    I32,
    I64,
}

enum Step {
    /// With the bits that the archetype has.
    Number(Number, FieldRoute, u64),
    /// The archetype's is saved as nothing.
    Handle {
        route: FieldRoute,
        is_optional: bool,
    },
    Array(Box<[Step]>),
    /// Only a struct inside an array is stored whole.
    Struct {
        members: Box<[Step]>,
        is_whole: bool,
    },
}

impl Number {
    fn of(leaf: Leaf) -> Option<Number> {
        Some(match leaf {
            Leaf::F32 => Number::F32,
            Leaf::F64 => Number::F64,
            Leaf::Bool => Number::Bool,
            Leaf::UInt(8) => Number::U8,
            Leaf::UInt(16) => Number::U16,
            Leaf::UInt(32) => Number::U32,
            Leaf::UInt(64) => Number::U64,
            Leaf::Int(32) => Number::I32,
            Leaf::Int(64) => Number::I64,
            _ => return None,
        })
    }

    /// The stored bits, and how many bytes they take unless they are a varint.
    #[inline(always)]
    fn read(self, object: &Reader, route: &FieldRoute) -> Option<(u64, Option<usize>)> {
        Some(match self {
            Number::F32 => (stored_f32(*object.follow_as(route)?).into(), Some(4)),
            Number::F64 => (stored_f64(*object.follow_as(route)?), Some(8)),
            Number::Bool => ((*object.follow_as::<bool>(route)?).into(), Some(1)),
            Number::U8 => ((*object.follow_as::<u8>(route)?).into(), Some(1)),
            Number::U16 => ((*object.follow_as::<u16>(route)?).into(), None),
            Number::U32 => ((*object.follow_as::<u32>(route)?).into(), None),
            Number::U64 => (*object.follow_as(route)?, None),
            Number::I32 => (zigzag((*object.follow_as::<i32>(route)?).into()) as u64, None),
            Number::I64 => (zigzag((*object.follow_as::<i64>(route)?).into()) as u64, None),
        })
    }
}

#[inline(always)]
fn handle_at(object: &Reader, route: &FieldRoute, is_optional: bool) -> Option<Obj<Object>> {
    let field = object.follow(route)?;
    let Some(handle) = (if is_optional { field.child(0) } else { Some(field) }) else { return Some(Obj::default()) };
    // There is nothing to drop in a handle, which the compiler cannot see.
    let scalar = std::mem::ManuallyDrop::new(handle.scalar());
    if let Ok(Scalar::Object(handle)) = *scalar {
        return Some(handle);
    }
    drop(std::mem::ManuallyDrop::into_inner(scalar));
    None
}

/// Says whether a handle is saved as anything but `None`.
type IsSaved<'a> = &'a dyn Fn(Obj<Object>) -> bool;

impl Step {
    fn new(direct: &Direct, archetype: &Reader, is_saved: IsSaved<'_>, is_whole: bool) -> Option<Step> {
        let parts = |parts: &[Direct], is_whole| -> Option<Box<[Step]>> {
            parts.iter().map(|part| Step::new(part, archetype, is_saved, is_whole)).collect()
        };
        match *direct {
            Direct::Number(leaf, route) => {
                let number = Number::of(leaf)?;
                Some(Step::Number(number, route, number.read(archetype, &route)?.0))
            }
            Direct::Handle(route) | Direct::OptionalHandle(route) => {
                let is_optional = matches!(direct, Direct::OptionalHandle(_));
                (!is_saved(handle_at(archetype, &route, is_optional)?)).then_some(Step::Handle { route, is_optional })
            }
            Direct::Array(ref items) => parts(items, true).map(Step::Array),
            Direct::Struct(ref members) => parts(members, is_whole).map(|members| Step::Struct { members, is_whole }),
        }
    }

    fn room(&self) -> usize {
        match self {
            Step::Number(..) | Step::Handle { .. } => MAX_NUMBER_BYTES + 1,
            Step::Array(parts) | Step::Struct { members: parts, .. } => {
                1 + parts.iter().map(|part| 1 + part.room()).sum::<usize>()
            }
        }
    }
}

impl DeltaPlan {
    pub fn new(members: &[Option<Direct>], archetype: &Reader, is_saved: IsSaved<'_>) -> DeltaPlan {
        let steps: Vec<_> =
            members.iter().map(|member| Step::new(member.as_ref()?, archetype, is_saved, false)).collect();
        let delta = |step: Step| DirectDelta { room: step.room(), step };
        if steps.iter().all(Option::is_some) {
            DeltaPlan::Whole(delta(Step::Struct { members: steps.into_iter().flatten().collect(), is_whole: false }))
        } else {
            DeltaPlan::ByMember(steps.into_iter().map(|step| step.map(delta)).collect())
        }
    }
}

impl DirectDelta {
    /// Writes the value, and says whether it differs from the archetype's. If it gives up, it has written nothing.
    #[inline]
    pub fn write(&self, object: &Reader, linker: &mut impl Linker, out: &mut Vec<u8>) -> Option<bool> {
        let start = out.len();
        out.resize(start + self.room, 0);
        let written = Run { object, linker }.value(&self.step, out, start);
        out.truncate(written.map_or(start, |(end, _)| end));
        written.map(|(_, differs)| differs)
    }
}

/// Where a value ends, and whether it differs from the archetype's.
type Written = Option<(usize, bool)>;

struct Run<'a, L> {
    object: &'a Reader,
    linker: &'a mut L,
}

impl<L: Linker> Run<'_, L> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn value(&mut self, step: &Step, out: &mut [u8], at: usize) -> Written {
        match *step {
            Step::Number(number, ref route, inherited) => {
                let (bits, length) = number.read(self.object, route)?;
                let Some(length) = length else { return Some((number_at(out, at, bits), bits != inherited)) };
                out[at..][..8].copy_from_slice(&bits.to_le_bytes());
                Some((at + length, bits != inherited))
            }
            Step::Handle { ref route, is_optional } => {
                let link = self.linker.link(handle_at(self.object, route, is_optional)?).ok()?.0;
                // An empty option is one zero, and so is a handle to nothing.
                let has_tag = is_optional && link != 0;
                out[at] = 1;
                Some((number_at(out, at + usize::from(has_tag), link.into()), link != 0))
            }
            Step::Array(ref items) => self.array(items, out, at),
            Step::Struct { ref members, is_whole } => self.record(members, is_whole, out, at),
        }
    }

    #[inline(never)]
    fn array(&mut self, items: &[Step], out: &mut [u8], at: usize) -> Written {
        // So few take one byte to count.
        out[at] = items.len() as u8;
        items.iter().try_fold((at + 1, false), |(at, any_differs), item| {
            self.value(item, out, at).map(|(end, differs)| (end, any_differs | differs))
        })
    }

    #[inline(never)]
    fn record(&mut self, members: &[Step], is_whole: bool, out: &mut [u8], start: usize) -> Written {
        // The record ends with its last group that has a member.
        let (mut at, mut last_mask, mut end, mut any_differs) = (start, start, start + 1, false);
        out[start] = 0;
        for group in members.chunks(GROUP) {
            let (mask_at, mut mask) = (at, 0);
            at += 1;
            for (bit, member) in group.iter().enumerate() {
                let (after, differs) = self.value(member, out, at)?;
                any_differs |= differs;
                if differs || is_whole {
                    (at, mask) = (after, mask | 1 << bit);
                }
            }
            out[mask_at] = mask | ANOTHER_GROUP;
            if mask != 0 {
                (last_mask, end) = (mask_at, at);
            }
        }
        out[last_mask] &= !ANOTHER_GROUP;
        Some((end, any_differs))
    }
}
