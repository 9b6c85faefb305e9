//! An estimate of the memory that objects take on, so that a few large ones bring on a collection too.
//!
//! Creation and writes pay nothing for it. Once a frame it weighs the objects that have appeared in each class's newest
//! chunk, and now and then a few older ones, which may have grown.

use crate::realm::{CHUNK_SLOTS, Chunk, ClassStorage, Heap, Slot};
use crate::reflect::{Kind, Scalar, Value};

/// Every so many looks, so many older objects are weighed. The classes take turns.
const LOOKS_BETWEEN_TURNS: usize = 8;
const OLDER_IN_A_TURN: usize = 16;
/// How many elements stand for a whole list, and how many values are looked at in one object.
const SAMPLES: usize = 4;
const VALUES_IN_AN_OBJECT: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Scales {
    classes: Vec<Weighed>,
    looks: usize,
}

#[derive(Clone, Copy, Default)]
struct Weighed {
    live: usize,
    /// The chunk that new objects went to, and those that it had.
    newest: Option<(u32, [u64; CHUNK_SLOTS / 64])>,
    /// How far the round over older objects has come, and their bytes in this round and the last.
    next: usize,
    bytes: usize,
    bytes_before: usize,
}

impl Scales {
    /// The bytes that have been added since the last look.
    pub fn look(&mut self, heap: &Heap) -> usize {
        self.looks = self.looks.wrapping_add(1);
        let turn = self.looks.is_multiple_of(LOOKS_BETWEEN_TURNS).then_some(self.looks / LOOKS_BETWEEN_TURNS);
        let turn = turn.and_then(|turn| turn.checked_rem(self.classes.len()));
        let mut added = 0_usize;
        for (position, storage) in heap.classes.iter().enumerate() {
            if position == self.classes.len() {
                self.classes.push(Weighed::default());
            }
            let class = &mut self.classes[position];
            added = added.saturating_add(class.new_bytes(heap, storage));
            if turn == Some(position) && !storage.links.is_plain {
                added = added.saturating_add(class.grown_bytes(heap, storage));
            }
        }
        added
    }

    /// After objects have been freed, so that those which take their slots count as new.
    pub fn forget_freed(&mut self, heap: &Heap) {
        self.classes.iter_mut().zip(heap.classes.iter()).for_each(|(class, storage)| class.catch_up(heap, storage));
    }
}

impl Weighed {
    fn catch_up(&mut self, heap: &Heap, storage: &ClassStorage) {
        self.live = storage.live.get();
        self.newest = heap.chunk(storage.current.get()).map(|chunk| (chunk.first_index(), chunk.used()));
    }

    fn new_bytes(&mut self, heap: &Heap, storage: &ClassStorage) -> usize {
        let before = *self;
        self.catch_up(heap, storage);
        if (before.live, before.newest) == (self.live, self.newest) {
            return 0;
        }
        let earlier = before.newest.and_then(|(chunk, had)| Some((heap.chunk(chunk)?, had)));
        let earlier = earlier.filter(|(chunk, _)| chunk.links().is_some_and(|links| links.id == storage.links.id));
        let is_another = |chunk: &&Chunk| earlier.is_none_or(|(earlier, _)| !std::ptr::eq(earlier, *chunk));
        let later = heap.chunk(storage.current.get()).filter(is_another).map(|chunk| (chunk, [0; _]));
        let new = earlier.into_iter().chain(later).flat_map(|(chunk, had)| {
            let used = chunk.used();
            chunk.slots_in(std::array::from_fn(|word| used[word] & !had[word]))
        });
        let (count, bytes) =
            new.fold((0, 0_usize), |(count, bytes), slot| (count + 1, bytes.saturating_add(weigh(slot))));
        // Those in the chunks between are taken to be like these.
        bytes.checked_div(count).unwrap_or(0).saturating_mul(count.max(self.live.saturating_sub(before.live)))
    }

    /// At the end of a round, gives how much more it found than the round before.
    fn grown_bytes(&mut self, heap: &Heap, storage: &ClassStorage) -> usize {
        if let Some(chunk) = storage.chunks.borrow().get(self.next / CHUNK_SLOTS).and_then(|&first| heap.chunk(first)) {
            let (start, offset) =
                (self.next - self.next % CHUNK_SLOTS, |slot: &Slot<'_>| slot.index() as usize % CHUNK_SLOTS);
            let from = self.next - start;
            let mut rest = chunk.used_slots().skip_while(|slot| offset(slot) < from);
            self.bytes = rest.by_ref().take(OLDER_IN_A_TURN).map(weigh).fold(self.bytes, usize::saturating_add);
            self.next = start + rest.next().map_or(CHUNK_SLOTS, |slot| offset(&slot));
        }
        if self.next / CHUNK_SLOTS < storage.chunks.borrow().len() {
            return 0;
        }
        let grown = self.bytes.saturating_sub(self.bytes_before);
        (self.next, self.bytes, self.bytes_before) = (0, 0, self.bytes);
        grown
    }
}

fn weigh(slot: Slot<'_>) -> usize {
    let owned = |value: &dyn Value| owned_bytes(value, VALUES_IN_AN_OBJECT);
    let owned = if slot.links().is_plain { None } else { slot.peek(owned) };
    slot.class().size().saturating_add(owned.unwrap_or(0))
}

/// What a value holds outside itself, judged by about `effort` values in it, whatever the order of a hash container.
fn owned_bytes(value: &dyn Value, effort: usize) -> usize {
    let sum = |values: &mut dyn Iterator<Item = &dyn Value>, count: usize| {
        let owners = values.filter(|value| effort > 1 && !value.ty().is_plain());
        owners.map(|value| owned_bytes(value, effort / count.clamp(2, SAMPLES))).fold(0, usize::saturating_add)
    };
    let sampled = |length: usize| {
        let count = length.min(SAMPLES);
        let bytes = sum(&mut (0..count).filter_map(|sample| value.child(sample * (length / count))), count);
        (bytes / count.max(1)).saturating_mul(length)
    };
    let in_entries = |length: usize| match length {
        1..=64 => sum(&mut value.entries().flat_map(|(key, entry)| [key, entry]), length),
        _ => 0,
    };
    match value.kind() {
        Kind::Text => match value.scalar() {
            Ok(Scalar::Text(text)) => text.len(),
            _ => 0,
        },
        Kind::List(item) => sampled(value.len()).saturating_add(value.len() * item.size()),
        Kind::Array(_, length) => sampled(length),
        Kind::Set(key) => in_entries(value.len()).saturating_add(value.len() * key.size()),
        Kind::Map(key, entry) => in_entries(value.len()).saturating_add(value.len() * (key.size() + entry.size())),
        _ => sum(&mut value.children(), 2),
    }
}
