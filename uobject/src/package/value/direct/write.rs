//! Writing, along a plan, what differs from one archetype.
//!
//! First each leaf is read as 64 bits and compared with the archetype's. The set of those that differ then decides
//! each piece of the output on its own, so writing is one flat loop, into room that was made beforehand.

use super::Direct;
use crate::class::FieldRoute;
use crate::handle::{Obj, Object};
use crate::object::{Fields, Reader};
use crate::package::document::leaf::{Leaf, stored_f32, stored_f64, zigzag};
use crate::package::document::wire::{GROUP, MAX_NUMBER_BYTES, number_at};
use crate::package::value::encode::Linker;
use crate::reflect::Scalar;

/// How the objects of one archetype are written.
pub(crate) enum DeltaPlan {
    Whole(DirectDelta),
    ByMember(Box<[Option<DirectDelta>]>),
}

/// A set of leaves, by their positions.
type Leaves = u64;

/// In every set of leaves that differ, though it is no leaf.
const ALWAYS: Leaves = 1 << MAX_LEAVES;
const MAX_LEAVES: usize = 63;

#[derive(Default)]
pub(crate) struct DirectDelta {
    /// Each with its position among the leaves, and the bits that the archetype has.
    numbers: Vec<(Number, FieldRoute, u8, u64)>,
    /// Each with whether it is optional, and its position. The archetype's are saved as nothing.
    handles: Vec<(FieldRoute, bool, u8)>,
    /// Each is written if any of its leaves differs.
    pieces: Vec<(Leaves, Piece)>,
}

enum Piece {
    Fixed {
        leaf: u8,
        bytes: u8,
    },
    Varint {
        leaf: u8,
    },
    OptionalLink {
        leaf: u8,
    },
    Count(u8),
    /// For each bit of a record's mask, the leaves that set it.
    Mask(Box<[Leaves; GROUP + 1]>),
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

    fn piece(self, leaf: u8) -> Piece {
        match self {
            Number::F32 => Piece::Fixed { leaf, bytes: 4 },
            Number::F64 => Piece::Fixed { leaf, bytes: 8 },
            Number::Bool | Number::U8 => Piece::Fixed { leaf, bytes: 1 },
            _ => Piece::Varint { leaf },
        }
    }

    #[inline(always)]
    fn stored_bits(self, object: &Fields<'_>, route: &FieldRoute) -> Option<u64> {
        Some(match self {
            Number::F32 => stored_f32(object.get(route)?).into(),
            Number::F64 => stored_f64(object.get(route)?),
            Number::Bool => object.get::<bool>(route)?.into(),
            Number::U8 => object.get::<u8>(route)?.into(),
            Number::U16 => object.get::<u16>(route)?.into(),
            Number::U32 => object.get::<u32>(route)?.into(),
            Number::U64 => object.get(route)?,
            Number::I32 => zigzag(object.get::<i32>(route)?.into()) as u64,
            Number::I64 => zigzag(object.get::<i64>(route)?.into()) as u64,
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

impl DeltaPlan {
    pub fn new(members: &[Option<Direct>], archetype: &Reader, is_saved: IsSaved<'_>) -> DeltaPlan {
        let planner = || Planner { archetype, is_saved, plan: DirectDelta::default() };
        let all: Option<Vec<&Direct>> = members.iter().map(Option::as_ref).collect();
        let mut whole = planner();
        if all.and_then(|all| whole.record(&all, ALWAYS, None)).is_some() {
            return DeltaPlan::Whole(whole.plan);
        }
        let alone = |member: &Option<Direct>| {
            let mut planner = planner();
            planner.value(member.as_ref()?, None).map(|()| planner.plan)
        };
        DeltaPlan::ByMember(members.iter().map(alone).collect())
    }
}

struct Planner<'a> {
    archetype: &'a Reader,
    is_saved: IsSaved<'a>,
    plan: DirectDelta,
}

fn count_leaves(direct: &Direct) -> usize {
    match direct {
        Direct::Array(parts) | Direct::Struct(parts) => parts.iter().map(count_leaves).sum(),
        _ => 1,
    }
}

/// `count` leaves from position `first` on, unless there are too many.
fn span(first: usize, count: usize) -> Option<Leaves> {
    (first + count <= MAX_LEAVES).then(|| ((1 << count) - 1) << first)
}

impl Planner<'_> {
    fn next_leaf(&self) -> usize {
        self.plan.numbers.len() + self.plan.handles.len()
    }

    /// An array is stored whole, so all that is inside one goes by the leaves of that `array`.
    fn value(&mut self, direct: &Direct, array: Option<Leaves>) -> Option<()> {
        let own = span(self.next_leaf(), count_leaves(direct))?;
        let (leaves, leaf) = (array.unwrap_or(own), self.next_leaf() as u8);
        match *direct {
            Direct::Number(stored, route) => {
                let number = Number::of(stored)?;
                self.plan.numbers.push((number, route, leaf, number.stored_bits(&self.archetype.fields(), &route)?));
                self.plan.pieces.push((leaves, number.piece(leaf)));
            }
            Direct::Handle(route) | Direct::OptionalHandle(route) => {
                let is_optional = matches!(direct, Direct::OptionalHandle(_));
                handle_at(self.archetype, &route, is_optional).filter(|&handle| !(self.is_saved)(handle))?;
                self.plan.handles.push((route, is_optional, leaf));
                self.plan
                    .pieces
                    .push((leaves, if is_optional { Piece::OptionalLink { leaf } } else { Piece::Varint { leaf } }));
            }
            Direct::Array(ref items) => {
                self.plan.pieces.push((leaves, Piece::Count(items.len() as u8)));
                items.iter().try_for_each(|item| self.value(item, Some(leaves)))?;
            }
            Direct::Struct(ref members) => self.record(&members.iter().collect::<Vec<_>>(), leaves, array)?,
        }
        Some(())
    }

    /// The first mask goes by `leaves`. Each other is there if a member of its group or of a later one is.
    fn record(&mut self, members: &[&Direct], mut leaves: Leaves, array: Option<Leaves>) -> Option<()> {
        let mut rest = members;
        loop {
            let (group, later) = rest.split_at(rest.len().min(GROUP));
            let (mut mask, mut first) = ([0; GROUP + 1], self.next_leaf());
            let counts = group.iter().map(|member| count_leaves(member)).enumerate();
            let of_later = (!later.is_empty()).then(|| (GROUP, later.iter().map(|member| count_leaves(member)).sum()));
            for (bit, count) in counts.chain(of_later) {
                mask[bit] = array.unwrap_or(span(first, count)?);
                first += count;
            }
            self.plan.pieces.push((leaves, Piece::Mask(Box::new(mask))));
            group.iter().try_for_each(|member| self.value(member, array))?;
            if later.is_empty() {
                return Some(());
            }
            (rest, leaves) = (later, mask[GROUP]);
        }
    }
}

impl DirectDelta {
    /// Writes the value, and says whether it differs from the archetype's. If it gives up, it has written nothing.
    #[inline]
    pub fn write(
        &self,
        object: &Reader,
        linker: &mut impl Linker,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> Option<bool> {
        let (fields, mut differing) = (object.fields(), ALWAYS);
        let mut note = |leaf: u8, bits: u64, inherited: u64| {
            scratch.bits[usize::from(leaf) % 64] = bits;
            differing |= u64::from(bits != inherited) << (leaf % 64);
        };
        for &(ref route, is_optional, leaf) in &self.handles {
            note(leaf, linker.link(handle_at(object, route, is_optional)?).ok()?.0.into(), 0);
        }
        for &(number, ref route, leaf, inherited) in &self.numbers {
            note(leaf, number.stored_bits(&fields, route)?, inherited);
        }
        let Scratch { bits, bytes } = scratch;
        if bytes.len() < self.pieces.len() * (MAX_NUMBER_BYTES + 1) {
            bytes.resize(self.pieces.len() * (MAX_NUMBER_BYTES + 1), 0);
        }
        let length = self.encode(bits, differing, bytes);
        out.extend_from_slice(&bytes[..length]);
        Some(differing != ALWAYS)
    }

    #[inline(never)]
    fn encode(&self, bits: &[u64; 64], differing: Leaves, out: &mut [u8]) -> usize {
        let (mut at, bits_of) = (0, |leaf: u8| bits[usize::from(leaf) % 64]);
        for (_, piece) in self.pieces.iter().filter(|(leaves, _)| leaves & differing != 0) {
            at = match *piece {
                Piece::Fixed { leaf, bytes } => {
                    out[at..at + 8].copy_from_slice(&bits_of(leaf).to_le_bytes());
                    at + usize::from(bytes)
                }
                Piece::Varint { leaf } => number_at(out, at, bits_of(leaf)),
                Piece::OptionalLink { leaf } => {
                    // An empty option is one zero, like a link to nothing.
                    out[at] = 1;
                    number_at(out, at + usize::from(bits_of(leaf) != 0), bits_of(leaf))
                }
                Piece::Count(count) => number_at(out, at, count.into()),
                Piece::Mask(ref mask) => {
                    out[at] = mask.iter().rev().fold(0, |byte, leaves| byte << 1 | u8::from(leaves & differing != 0));
                    at + 1
                }
            };
        }
        at
    }
}

/// Room that one write after another uses.
pub(crate) struct Scratch {
    bits: [u64; 64],
    bytes: Vec<u8>,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { bits: [0; _], bytes: Vec::new() }
    }
}
