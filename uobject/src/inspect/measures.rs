//! What a live inspector asks of a great many objects, in pieces that fit between two frames.

use crate::error::Result;
use crate::handle::Obj;
use crate::name::HeldName;
use crate::realm::{ObjectArray, with_objects};
use crate::reflect::{Kind, Value, bytes_of};

/// How deep in structs a long container is still sampled.
const MAX_DEPTH: usize = 8;

impl<T: ?Sized> Obj<T> {
    /// The memory that its value takes, with what its properties own, such as a `Vec`'s elements. That counts lengths
    /// and not capacities, and leaves other objects out.
    ///
    /// Of a container with more than `sample` elements it reads about that many, and estimates the rest.
    ///
    /// # Errors
    /// If it is dead or mutably borrowed.
    pub fn bytes(&self, sample: usize) -> Result<usize> {
        let (class, value) = (self.try_class()?, self.reflect()?);
        Ok(class.size() + value.children().map(|property| owned_bytes(property, sample.max(1), 0)).sum::<usize>())
    }

    /// Adds the text of its [`name`](Self::name) to `text`, which spares a search an allocation for each object.
    /// A dead object adds nothing.
    pub fn append_name(&self, text: &mut String) {
        with_objects(|objects| objects.find(self.erase()).into_iter().for_each(|view| view.append_name(text)));
    }
}

fn owned_bytes(value: &dyn Value, sample: usize, depth: usize) -> usize {
    let scaled = |bytes: usize| (bytes as f64 * value.len() as f64 / sample as f64) as usize;
    match value.kind() {
        _ if value.ty().is_plain() => 0,
        Kind::List(item) if !item.is_plain() && value.len() > sample => {
            let spread = (0..sample as u64).map(|step| (step * value.len() as u64 / sample as u64) as usize);
            scaled(spread.filter_map(|index| value.child(index)).map(bytes_of).sum())
        }
        Kind::Map(..) | Kind::Set(_) if value.len() > sample => {
            scaled(value.entries().take(sample).map(|(key, entry)| bytes_of(key) + bytes_of(entry)).sum())
        }
        Kind::Struct(_) | Kind::Tuple(_) | Kind::Enum(_) | Kind::Option(_) if depth < MAX_DEPTH => {
            value.children().map(|member| owned_bytes(member, sample, depth + 1)).sum()
        }
        _ => bytes_of(value) - size_of_val(value),
    }
}

impl ObjectArray {
    /// Does a little of the work that a look-up of `path` would do first, and gives how many such calls are left.
    ///
    /// Generated names such as `Spark_7` are indexed only when one of them is looked up, and then all at once. A tool
    /// that must not hold up a frame calls this until it gives 0. A call indexes up to 256 for each name in the path.
    pub fn prepare_look_up(path: &str) -> usize {
        let names = path.split(['.', ':']).filter_map(HeldName::find);
        with_objects(|objects| names.map(|name| objects.hash_some_like(*name)).max().unwrap_or(0))
    }
}
