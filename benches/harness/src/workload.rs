//! The inputs of the cases. They are seeded, so every library gets the same.

use std::fmt::Write;
use std::time::Duration;

use fastrand::Rng;

/// The size of the value in each object: four floats, an integer and two references.
pub const PAYLOAD_BYTES: usize = 40;
/// The property that is read by path. It is an `f32` that holds [`Numbers::resist`]`[1]`.
pub const PROPERTY_PATH: &str = "stats.resist[1]";
/// How long each step of the incremental collector may take.
pub const STEP_BUDGET: Duration = Duration::from_millis(1);

pub fn seeded() -> Rng {
    Rng::with_seed(0x5eed)
}

/// The numbers in the payload of the object `id`. None is a default, so a save can leave none out.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    pub health: f32,
    pub speed: f32,
    pub resist: [f32; 2],
}

impl Numbers {
    #[inline]
    pub fn of(id: usize) -> Self {
        let varying = (id % 1000 + 1) as f32;
        Self { health: varying * 0.37, speed: varying * 1.9, resist: [varying * 0.01, varying] }
    }

    /// What the bits of [`PROPERTY_PATH`] add up to over `objects`.
    pub fn property_checksum(objects: usize) -> u64 {
        (0..objects).map(|id| u64::from(Self::of(id).resist[1].to_bits())).sum()
    }
}

/// What the ids `0..objects` add up to.
pub fn id_checksum(objects: usize) -> u64 {
    (0..objects as u64).sum()
}

pub fn shuffled<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    seeded().shuffle(&mut items);
    items
}

/// How objects are named.
#[derive(Clone, Copy, Debug)]
pub enum Naming {
    /// `Actor_17`, as a game names what it spawns.
    Numbered,
    /// `ActorRaaaaa`, with a text of its own for each object.
    Distinct,
}

/// Texts in one buffer, so that walking them misses no cache and building them frees no memory for a case to reuse.
#[derive(Debug)]
pub struct Texts {
    buffer: String,
    ends: Vec<usize>,
}

impl Texts {
    /// The names of the objects `ids`, each after `prefix`.
    pub fn names(naming: Naming, prefix: &str, ids: impl ExactSizeIterator<Item = usize>) -> Self {
        let mut buffer = String::with_capacity(ids.len() * (prefix.len() + 16));
        let mut ends = Vec::with_capacity(ids.len());
        for id in ids {
            buffer.push_str(prefix);
            buffer.push_str("Actor");
            match naming {
                Naming::Numbered => write!(buffer, "_{id}").expect("a string takes any text"),
                Naming::Distinct => {
                    buffer.extend((0..6).map(|place| char::from(b'a' + (id / 26_usize.pow(place) % 26) as u8)));
                }
            }
            ends.push(buffer.len());
        }
        Self { buffer, ends }
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.buffer[std::mem::replace(&mut start, end)..end])
    }
}

/// A random graph with two references from each object, of which exactly `live` objects can be reached from `root`.
#[derive(Debug)]
pub struct Graph {
    pub edges: Vec<[usize; 2]>,
    pub root: usize,
    pub live: usize,
}

impl Graph {
    pub fn all_live(objects: usize) -> Self {
        Self::new(objects, objects)
    }

    pub fn mostly_garbage(objects: usize) -> Self {
        Self::new(objects, objects.div_ceil(10))
    }

    /// The live objects are scattered among the rest. Their first references form one ring in random order, which makes
    /// each reachable, and their second lead to any live object. Garbage refers to any object at all.
    fn new(objects: usize, live: usize) -> Self {
        let order = shuffled(0..objects);
        let mut rng = Rng::with_seed(objects as u64);
        let mut edges = vec![[0; 2]; objects];
        for (place, &id) in order.iter().enumerate() {
            edges[id] = if place < live {
                [order[(place + 1) % live], order[rng.usize(..live)]]
            } else {
                [rng.usize(..objects), rng.usize(..objects)]
            };
        }
        Self { edges, root: order[0], live }
    }
}

/// The section and the key of the last line of [`ini_text`], and its value.
pub const LAST_INI_ENTRY: [&str; 3] = ["/Script/Game.Last", "Complete", "True"];

/// An ini file of about `lines` lines, in sections of twenty with the kinds of value that Unreal projects hold.
pub fn ini_text(lines: usize) -> String {
    let mut text = String::new();
    for line in 0..lines {
        let row = match line % 20 {
            0 => format!("[/Script/Game.Settings{}]", line / 20),
            1 => "; What the designers tuned for this class".to_owned(),
            key @ 2..8 => format!("Distance{key}={line}.500000"),
            key @ 8..12 => format!("bEnabled{key}=True"),
            key @ 12..15 => format!("Asset{key}=/Game/Maps/Level{line}.Level{line}"),
            15..19 => format!("+Mappings=(ActionName=\"Action{line}\",bShift=False,bCtrl=False,Key=SpaceBar)"),
            _ => String::new(),
        };
        text.extend([&row, "\n"]);
    }
    let [section, key, value] = LAST_INI_ENTRY;
    text + &format!("[{section}]\n{key}={value}\n")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn exactly_the_live_objects_are_reachable() {
        for (graph, live) in [(Graph::all_live(1000), 1000), (Graph::mostly_garbage(1000), 100)] {
            let (mut seen, mut pending) = (HashSet::new(), vec![graph.root]);
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    pending.extend(graph.edges[id]);
                }
            }
            assert_eq!((seen.len(), graph.live), (live, live));
        }
    }

    #[test]
    fn no_two_names_are_alike() {
        for naming in [Naming::Numbered, Naming::Distinct] {
            let names = Texts::names(naming, "", 0..20_000);
            assert_eq!(names.iter().collect::<HashSet<_>>().len(), 20_000);
        }
    }
}
