//! A list of nodes that stays quick when one is taken out of the middle of very many.

use std::any::Any;
use std::fmt;
use std::ops::Range;

use ahash::AHashMap;
use parking_lot::Mutex;

use super::Node;
use crate::handle::{Obj, Object};
use crate::realm::Strong;
use crate::reflect::layout::Typed;
use crate::reflect::{Kind, Reflect, Sequence, Tracer, Type, Value, common_value_methods};

/// A block that grows to twice this is split.
const BLOCK: usize = 256;

pub(super) trait Child {
    fn node(&self) -> Obj<Node>;
}

impl Child for Obj<Node> {
    fn node(&self) -> Obj<Node> {
        *self
    }
}

impl Child for Strong<Node> {
    fn node(&self) -> Obj<Node> {
        **self
    }
}

pub(super) struct Children<T> {
    /// None is empty.
    blocks: Vec<Block<T>>,
    last_id: usize,
    /// Built when a node is first looked for in several blocks. A lock keeps `Node` `Sync`, for parallel loops.
    index: Mutex<Option<Box<Index>>>,
}

#[derive(Clone)]
struct Block<T> {
    /// The position of its first item in the whole list.
    start: usize,
    id: usize,
    items: Vec<T>,
}

/// The id of the block that each node is in. A node that is listed twice is found once.
#[derive(Default)]
struct Index(AHashMap<Obj<Object>, usize>);

impl Index {
    fn note<T: Child>(&mut self, items: &[T], id: usize) {
        self.0.extend(items.iter().map(|item| (item.node().erase(), id)));
    }
}

impl<T: Child> Children<T> {
    pub fn len(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.start + block.items.len())
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.blocks.iter().flat_map(|block| &block.items)
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Obj<Node>> {
        self.iter().map(Child::node)
    }

    pub fn range(&self, range: Range<usize>) -> impl Iterator<Item = &T> {
        let blocks = self.blocks[self.block_at(range.start)..].iter();
        blocks.flat_map(move |block| &block.items[range.start.saturating_sub(block.start)..]).take(range.len())
    }

    #[inline]
    fn block_at(&self, position: usize) -> usize {
        self.blocks.partition_point(|block| block.start <= position).saturating_sub(1)
    }

    pub fn get(&self, position: usize) -> Option<&T> {
        self.blocks.get(self.block_at(position)).and_then(|block| block.items.get(position - block.start))
    }

    pub fn position(&self, node: Obj<Object>) -> Option<usize> {
        let search =
            |block: &Block<T>| Some(block.start + block.items.iter().position(|item| item.node().erase() == node)?);
        if self.blocks.len() <= 1 {
            return search(self.blocks.first()?);
        }
        let mut index = self.index.lock();
        let index = index.get_or_insert_with(|| {
            let mut index = Box::<Index>::default();
            self.blocks.iter().for_each(|block| index.note(&block.items, block.id));
            index
        });
        let id = *index.0.get(&node)?;
        search(self.blocks.iter().find(|block| block.id == id)?)
    }

    /// Puts `new` in the place of `range`, and gives what was there.
    pub fn splice(&mut self, range: Range<usize>, new: impl IntoIterator<Item = T>) -> Vec<T> {
        if self.is_empty() {
            *self = Children { blocks: vec![Block { start: 0, id: 0, items: Vec::new() }], ..Children::default() };
        }
        let (first, last) = (self.block_at(range.start), self.block_at(range.end.saturating_sub(1).max(range.start)));
        let joined: Vec<_> = self.blocks.drain(first + 1..last + 1).flat_map(|block| block.items).collect();
        let Block { start, id, items } = &mut self.blocks[first];
        items.extend(joined);
        let (start, offset, kept) = (*start, range.start - *start, items.len() - range.len());
        let removed: Vec<_> = items.splice(offset..offset + range.len(), new).collect();
        let moved = if first < last { 0..items.len() } else { offset..offset + items.len() - kept };
        if let Some(index) = self.index.get_mut() {
            removed.iter().for_each(|item| _ = index.0.remove(&item.node().erase()));
            index.note(&items[moved], *id);
        }
        let mut split = Vec::new();
        while items.len() >= 2 * BLOCK {
            self.last_id += 1;
            let block = Block { start: 0, id: self.last_id, items: items.split_off(items.len() - BLOCK) };
            self.index.get_mut().iter_mut().for_each(|index| index.note(&block.items, block.id));
            split.push(block);
        }
        if !split.is_empty() {
            items.shrink_to(2 * BLOCK);
        }
        let replaced = if items.is_empty() { first..first + 1 } else { first + 1..first + 1 };
        self.blocks.splice(replaced, split.into_iter().rev());
        self.blocks[first..].iter_mut().fold(start, |start, block| {
            block.start = start;
            start + block.items.len()
        });
        removed
    }

    pub fn extend(&mut self, new: impl IntoIterator<Item = T>) {
        self.splice(self.len()..self.len(), new);
    }

    pub fn remove(&mut self, node: Obj<Object>) -> Option<T> {
        let position = self.position(node)?;
        self.splice(position..position + 1, None).pop()
    }
}

impl<T: Child> Default for Children<T> {
    fn default() -> Self {
        Children { blocks: Vec::new(), last_id: 0, index: Mutex::default() }
    }
}

impl<T: Clone> Clone for Children<T> {
    fn clone(&self) -> Self {
        Children { blocks: self.blocks.clone(), last_id: self.last_id, index: Mutex::default() }
    }
}

impl<T: Child + fmt::Debug> fmt::Debug for Children<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Reflect for Children<Strong<Node>> {
    const TYPE: &'static Typed<Self> = &Typed::new(|| Kind::List(Type::of::<Strong<Node>>()));
}

impl Value for Children<Strong<Node>> {
    common_value_methods!();

    fn raw_trace(&self, tracer: &mut Tracer) {
        if tracer.admits(self.len()) {
            self.iter().for_each(|child| child.raw_trace(tracer));
        }
    }

    fn raw_child(&self, position: usize) -> Option<&dyn Value> {
        Some(self.get(position)?)
    }

    fn raw_child_mut(&mut self, position: usize) -> Option<&mut dyn Value> {
        self.index.get_mut().take();
        let block = self.block_at(position);
        let block = self.blocks.get_mut(block)?;
        Some(block.items.get_mut(position - block.start)?)
    }

    fn raw_sequence(&self) -> Option<&dyn Sequence> {
        Some(self)
    }

    fn raw_sequence_mut(&mut self) -> Option<&mut dyn Sequence> {
        Some(self)
    }
}

impl Sequence for Children<Strong<Node>> {
    fn length(&self) -> usize {
        self.len()
    }

    fn resize_with_defaults(&mut self, length: usize) {
        let present = self.len();
        self.splice(length.min(present)..present, (present..length).map(|_| Strong::default()));
    }

    fn insert_at(&mut self, position: usize, item: Box<dyn Value>) {
        self.splice(position..position, (item as Box<dyn Any>).downcast().map(|item| *item));
    }

    fn remove_at(&mut self, position: usize) -> Option<Box<dyn Value>> {
        self.get(position)?;
        Some(Box::new(self.splice(position..position + 1, None).pop()?))
    }

    fn copy_range(&self, range: Range<usize>) -> Box<dyn Value> {
        Box::new(Vec::from_iter(self.range(range).cloned()))
    }

    fn exchange_range(&mut self, range: Range<usize>, run: &mut dyn Value) -> bool {
        run.downcast_mut::<Vec<Strong<Node>>>().map(|run| *run = self.splice(range, std::mem::take(run))).is_some()
    }

    fn count_same(&self, start: usize, other: &dyn Sequence, other_start: usize) -> usize {
        let Some(other) = other.as_any().downcast_ref::<Self>() else { return 0 };
        let [own, other] =
            [(self, start), (other, other_start)].map(|(list, start)| list.range(start.min(list.len())..list.len()));
        own.zip(other).take_while(|(own, other)| own == other).count()
    }

    fn as_any(&self) -> &dyn Any {
        self
    }
}
