//! A patch in any serde format: one flat sequence of numbers and values, each edit before those inside it.
//!
//! | edit | items |
//! |---|---|
//! | nothing; replace | 0; 1, value |
//! | children | 2, variant, count, and for each: position, edit |
//! | list | 3, length, count, and for each: index, then `CHANGE`, edit or `INSERT`, number removed, values |
//! | entries | 4, count, and for each: key, then `CHANGE`, edit or `INSERT`, value or `REMOVE` |
//! | sequence | 5, count, edits |

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use super::read::{Progress, Update};
use crate::error::{Result, error};
use crate::property::new_value;
use crate::property::trail::{Turn, deeper};
use crate::reflect::{Edit, EntryEdit, ListAction, ListEdit, Patch, Type, Value};

const NOTHING: usize = 0;
const REPLACE: usize = 1;
const CHILDREN: usize = 2;
const LIST: usize = 3;
const ENTRIES: usize = 4;
const SEQUENCE: usize = 5;

const CHANGE: usize = 0;
const INSERT: usize = 1;
const REMOVE: usize = 2;

enum Item<'a> {
    Number(usize),
    Value(&'a dyn Value),
}

impl Serialize for Item<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Item::Number(number) => number.serialize(serializer),
            Item::Value(value) => value.serialize(serializer),
        }
    }
}

/// [`Patch::read_from`] reads it back.
impl Serialize for Patch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut items = Vec::new();
        flatten(self.edit(), &mut items);
        serializer.collect_seq(items)
    }
}

fn flatten<'a>(edit: &'a Edit, out: &mut Vec<Item<'a>>) {
    use Item::{Number, Value};
    match edit {
        Edit::Nothing => out.push(Number(NOTHING)),
        Edit::Replace(value) => out.extend([Number(REPLACE), Value(&**value)]),
        Edit::Children { variant, children } => {
            out.extend([CHILDREN, *variant, children.len()].map(Number));
            for (position, edit) in children {
                out.push(Number(*position));
                flatten(edit, out);
            }
        }
        Edit::List { length, edits } => {
            out.extend([LIST, *length, edits.len()].map(Number));
            for ListEdit { index, action, .. } in edits {
                match action {
                    ListAction::Change(edit) => {
                        out.extend([*index, CHANGE].map(Number));
                        flatten(edit, out);
                    }
                    ListAction::Splice { remove, insert } => {
                        out.extend([Number(*index), Number(INSERT), Number(*remove), Value(&**insert)]);
                    }
                }
            }
        }
        Edit::Entries(entries) => {
            out.extend([ENTRIES, entries.len()].map(Number));
            for (key, edit) in entries {
                out.push(Value(&**key));
                match edit {
                    EntryEdit::Insert(value) => out.extend([Number(INSERT), Value(&**value)]),
                    EntryEdit::Remove => out.push(Number(REMOVE)),
                    EntryEdit::Change(edit) => {
                        out.push(Number(CHANGE));
                        flatten(edit, out);
                    }
                }
            }
        }
        Edit::Sequence(edits) => {
            out.extend([SEQUENCE, edits.len()].map(Number));
            edits.iter().for_each(|edit| flatten(edit, out));
        }
    }
}

impl Patch {
    /// Reads what serde has written of a patch for values of the type `ty`. Handles are read as the paths of live objects.
    ///
    /// The encoding names members by position, so both sides must have the same definition of the type.
    ///
    /// # Errors
    /// If the input is malformed, is nested more than 128 levels deep, or is no patch for this type.
    pub fn read_from<'de>(ty: &'static Type, deserializer: impl Deserializer<'de>) -> Result<Patch> {
        let mut progress = Progress::default();
        let edit = deserializer.deserialize_seq(Whole { ty, progress: &mut progress });
        Ok(Patch::new(ty, edit.map_err(|cause| progress.explain(cause))?))
    }
}

struct Whole<'a> {
    ty: &'static Type,
    progress: &'a mut Progress,
}

impl<'de> Visitor<'de> for Whole<'_> {
    type Value = Edit;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a patch for {}", self.ty)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Edit, A::Error> {
        let mut reader = Reader { items, progress: self.progress };
        let edit = reader.edit(self.ty, 0)?;
        let is_last = reader.items.next_element::<IgnoredAny>()?.is_none();
        reader.expect(is_last.then_some(edit), "it goes on after its end")
    }
}

struct Reader<'a, A> {
    items: A,
    progress: &'a mut Progress,
}

impl<'de, A: SeqAccess<'de>> Reader<'_, A> {
    fn expect<T>(&mut self, found: Option<T>, fault: &str) -> Result<T, A::Error> {
        self.progress.check(found.ok_or_else(|| error!(Corrupt, "the patch is damaged or for another type: {fault}")))
    }

    fn number(&mut self) -> Result<usize, A::Error> {
        let number = self.items.next_element()?;
        self.expect(number, "it is cut short")
    }

    fn fill(&mut self, mut value: Box<dyn Value>) -> Result<Box<dyn Value>, A::Error> {
        let found = self.items.next_element_seed(Update { value: &mut *value, progress: self.progress })?;
        self.expect(found.map(|()| value), "it is cut short")
    }

    fn value(&mut self, ty: &Type) -> Result<Box<dyn Value>, A::Error> {
        self.progress.check(new_value(ty)).and_then(|value| self.fill(value))
    }

    /// A count, and that many. The count reserves no memory.
    fn several<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T, A::Error>) -> Result<Vec<T>, A::Error> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    fn child(&mut self, ty: &Type, variant: usize, index: usize, depth: usize) -> Result<Edit, A::Error> {
        let (ty, field) = self.expect(ty.kind().child(variant, index), "it changes a member that does not exist")?;
        let entered = self.progress.trail.enter(field.map_or(Turn::Index(index), |field| Turn::Field(field.name())));
        self.progress.check(entered)?;
        self.edit(ty, depth).inspect(|_| self.progress.trail.leave())
    }

    fn edit(&mut self, ty: &Type, depth: usize) -> Result<Edit, A::Error> {
        let depth = self.progress.check(deeper(depth))?;
        match self.number()? {
            NOTHING => Ok(Edit::Nothing),
            REPLACE => self.value(ty).map(Edit::Replace),
            CHILDREN => {
                let variant = self.number()?;
                let children = self.several(|this| {
                    let position = this.number()?;
                    Ok((position, this.child(ty, variant, position, depth)?))
                })?;
                Ok(Edit::Children { variant, children })
            }
            LIST => Ok(Edit::List { length: self.number()?, edits: self.several(|this| this.list_edit(ty, depth))? }),
            ENTRIES => self.several(|this| this.entry_edit(ty, depth)).map(Edit::Entries),
            SEQUENCE => self.several(|this| this.edit(ty, depth)).map(Edit::Sequence),
            _ => self.expect(None, "an edit is of no known kind"),
        }
    }

    fn list_edit(&mut self, ty: &Type, depth: usize) -> Result<ListEdit, A::Error> {
        let index = self.number()?;
        let action = match self.number()? {
            CHANGE => ListAction::Change(self.child(ty, 0, index, depth)?),
            INSERT => {
                let empty = ty.default_value().and_then(|list| Some(list.raw_sequence()?.copy_range(0..0)));
                let empty = self.expect(empty, "it splices what is no list")?;
                ListAction::Splice { remove: self.number()?, insert: self.fill(empty)? }
            }
            _ => return self.expect(None, "an edit of a list is of no known kind"),
        };
        Ok(ListEdit::new(index, action))
    }

    fn entry_edit(&mut self, ty: &Type, depth: usize) -> Result<(Box<dyn Value>, EntryEdit), A::Error> {
        let (key, value) = self.expect(ty.kind().entry(), "it has keys for what is no map or set")?;
        let key = self.value(key)?;
        let edit = match self.number()? {
            CHANGE => EntryEdit::Change(self.edit(value, depth)?),
            INSERT => EntryEdit::Insert(self.value(value)?),
            REMOVE => EntryEdit::Remove,
            _ => return self.expect(None, "an edit of an entry is of no known kind"),
        };
        Ok((key, edit))
    }
}
