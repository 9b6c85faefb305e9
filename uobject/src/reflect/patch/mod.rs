//! The difference between two values, as data.
#![forbid(unsafe_code)]

mod align;
mod apply;
mod compare;

use std::collections::BTreeSet;

use super::{Type, Value, bytes_of};
use crate::error::{Result, error};

/// What turns one value into another: members, ranges of a list, keys of a map.
///
/// Applying it changes only what it names, so a closure or a `skip` field beside the change stays.
///
/// ```
/// use uobject::reflect::Patch;
///
/// let mut heights = vec![0.0_f32; 100_000];
/// let mut brushed = heights.clone();
/// brushed[500..510].fill(1.0);
///
/// let stroke = Patch::between(&heights, &brushed)?;
/// assert!(stroke.bytes() < 1000);
/// let undo = stroke.apply(&mut heights)?;
/// assert_eq!(heights, brushed);
/// undo.apply(&mut heights)?;
/// assert_eq!(heights[500], 0.0);
/// # uobject::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Patch {
    ty: &'static Type,
    edit: Edit,
}

/// One level of a [`Patch`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Edit {
    /// No change.
    #[default]
    Nothing,
    /// Another value takes the place of this one.
    Replace(Box<dyn Value>),
    /// Changes to some children of a struct, tuple, array, enum or option, by their positions.
    Children {
        /// The position of the variant that the value must have: 1 for `Some`, and 0 if it has no variants.
        variant: usize,
        /// In rising order.
        children: Vec<(usize, Edit)>,
    },
    /// Changes to a list.
    List {
        /// The length that it must have.
        length: usize,
        /// They apply one after another, so each index counts in the list as the edits before have left it.
        edits: Vec<ListEdit>,
    },
    /// Changes to a map or set, by key.
    Entries(Vec<(Box<dyn Value>, EntryEdit)>),
    /// One edit after another.
    Sequence(Vec<Edit>),
}

/// A change at one place of a list.
#[derive(Clone, Debug)]
pub struct ListEdit {
    /// The first element that it is about.
    pub index: usize,
    /// What happens there.
    pub action: ListAction,
    /// Fingerprints of the elements that it is about, by which undo finds them in a list that has changed since.
    marks: Vec<u64>,
}

/// What a [`ListEdit`] does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ListAction {
    /// Changes one element.
    Change(Edit),
    /// Takes elements out, and puts others in their place.
    Splice {
        /// How many go.
        remove: usize,
        /// A `Vec` of those that come.
        insert: Box<dyn Value>,
    },
}

/// A change under one key of a map or set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EntryEdit {
    /// Adds the entry, with this value. In a set that is `()`.
    Insert(Box<dyn Value>),
    /// Takes the entry out.
    Remove,
    /// Changes its value.
    Change(Edit),
}

impl Clone for Box<dyn Value> {
    fn clone(&self) -> Self {
        self.to_boxed()
    }
}

impl Patch {
    /// The patch that turns `from` into `to`.
    ///
    /// # Errors
    /// If they are of different types.
    pub fn between(from: &dyn Value, to: &dyn Value) -> Result<Patch> {
        match from.ty() == to.ty() {
            true => Ok(Patch::new(from.ty(), Edit::between(from, to))),
            false => Err(error!(WrongType, "{} cannot be compared with {}", from.ty(), to.ty())),
        }
    }

    /// A patch for values of the type `ty`. Whether `edit` fits shows when it is applied.
    pub fn new(ty: &'static Type, edit: Edit) -> Patch {
        Patch { ty, edit }
    }

    /// The type of the values that it applies to.
    pub fn ty(&self) -> &'static Type {
        self.ty
    }

    /// What it does.
    pub fn edit(&self) -> &Edit {
        &self.edit
    }

    /// What it does.
    pub fn into_edit(self) -> Edit {
        self.edit
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.edit.is_nothing()
    }

    /// An estimate of the memory that it holds.
    pub fn bytes(&self) -> usize {
        self.edit.bytes()
    }

    /// Changes `target`, and gives the inverse: the patch that takes the change back.
    ///
    /// # Errors
    /// If `target` is of another type, or lacks the variant, length or key that the patch needs. Nothing changes then.
    pub fn apply(self, target: &mut dyn Value) -> Result<Patch> {
        if target.ty() != self.ty {
            return Err(error!(WrongType, "a patch for {} cannot be applied to {}", self.ty, target.ty()));
        }
        Ok(Patch { edit: self.edit.apply(target)?, ..self })
    }
}

impl ListEdit {
    /// `action` at `index`.
    pub fn new(index: usize, action: ListAction) -> ListEdit {
        ListEdit { index, action, marks: Vec::new() }
    }
}

impl Edit {
    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self, Edit::Nothing)
    }

    /// The positions of the children that it changes, in a struct that has `count`.
    pub(crate) fn children(&self, count: usize) -> Vec<usize> {
        match self {
            Edit::Nothing => Vec::new(),
            Edit::Children { children, .. } => children.iter().map(|&(position, _)| position).collect(),
            Edit::Sequence(edits) => {
                Vec::from_iter(edits.iter().flat_map(|edit| edit.children(count)).collect::<BTreeSet<_>>())
            }
            _ => (0..count).collect(),
        }
    }

    /// One after another.
    pub(crate) fn all(edits: impl IntoIterator<Item = Edit>) -> Edit {
        let mut edits: Vec<_> = edits.into_iter().filter(|edit| !edit.is_nothing()).collect();
        if edits.len() > 1 { Edit::Sequence(edits) } else { edits.pop().unwrap_or_default() }
    }

    /// This edit, of the child that `route` leads to in `whole`, as an edit of `whole`.
    pub(crate) fn at(self, whole: &dyn Value, route: &[usize]) -> Edit {
        let Some((&index, rest)) = route.split_first().filter(|_| !self.is_nothing()) else { return self };
        let Some(child) = whole.child(index) else { return Edit::Nothing };
        let edit = self.at(child, rest);
        match whole.raw_sequence() {
            Some(list) => {
                Edit::List { length: list.length(), edits: vec![ListEdit::new(index, ListAction::Change(edit))] }
            }
            None => Edit::Children { variant: whole.raw_variant(), children: vec![(index, edit)] },
        }
    }

    /// Calls `found` with each value that it holds, and gives the bytes that it takes besides those.
    pub(crate) fn for_each_value(&self, found: &mut dyn FnMut(&dyn Value)) -> usize {
        let mut value = |value: &dyn Value| found(value);
        match self {
            Edit::Nothing => 0,
            Edit::Replace(new) => (value(&**new), 0).1,
            Edit::Children { children, .. } => {
                children.iter().map(|child| size_of_val(child) + child.1.for_each_value(found)).sum()
            }
            Edit::Sequence(edits) => edits.iter().map(|edit| size_of_val(edit) + edit.for_each_value(found)).sum(),
            Edit::List { edits, .. } => {
                let each = |edit: &ListEdit| {
                    size_of_val(edit)
                        + size_of_val(&*edit.marks)
                        + match &edit.action {
                            ListAction::Change(inner) => inner.for_each_value(&mut value),
                            ListAction::Splice { insert, .. } => (value(&**insert), 0).1,
                        }
                };
                edits.iter().map(each).sum()
            }
            Edit::Entries(entries) => {
                let each = |entry @ (key, edit): &(Box<dyn Value>, EntryEdit)| {
                    value(&**key);
                    size_of_val(entry)
                        + match edit {
                            EntryEdit::Insert(new) => (value(&**new), 0).1,
                            EntryEdit::Remove => 0,
                            EntryEdit::Change(inner) => inner.for_each_value(&mut value),
                        }
                };
                entries.iter().map(each).sum()
            }
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        let mut held = 0;
        self.for_each_value(&mut |value| held += bytes_of(value)) + held
    }
}
