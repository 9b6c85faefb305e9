//! Merging the three versions of a value.

use std::collections::BTreeSet;

use super::identity::{Id, Identities};
use super::value::{Members, Target, Value};
use super::{BASE, OURS, THEIRS, changed_side, other};
use crate::package::document::keys::is_about_template;

/// A value in each version that stores it.
pub(super) type Three<'v, 'a> = [Option<&'v Value<'a>>; 3];

#[derive(Clone)]
pub(super) enum Step<'a> {
    Member(&'a str),
    Index(usize),
    Key(Value<'a>),
}

/// What the two sides have at a path where they disagree.
pub(super) struct Dispute<'a> {
    pub path: Vec<Step<'a>>,
    pub sides: Sides<'a>,
}

pub(super) enum Sides<'a> {
    Values([Option<Value<'a>>; 2]),
    /// One has removed the element, and the other has changed it.
    Elements([Option<Value<'a>>; 2]),
    Places,
}

pub(super) struct ValueMerge<'m, 'a> {
    pub identities: &'m Identities<'a>,
    /// Whether an object is kept though one side has deleted it.
    pub is_restored: Option<&'m dyn Fn(Id) -> bool>,
    /// The object whose values these are.
    pub object: Id,
    pub path: Vec<Step<'a>>,
    pub disputes: Vec<Dispute<'a>>,
}

impl<'a> ValueMerge<'_, 'a> {
    pub fn at<R>(&mut self, step: Step<'a>, merge: impl FnOnce(&mut Self) -> R) -> R {
        self.path.push(step);
        let merged = merge(self);
        self.path.pop();
        merged
    }

    pub fn dispute(&mut self, sides: Sides<'a>) {
        if !matches!(self.path.first(), Some(Step::Member(name)) if is_about_template(name)) {
            self.disputes.push(Dispute { path: self.path.clone(), sides });
        }
    }

    /// Whether the files show that a container at the present path is empty unless the object stores it.
    pub fn is_empty_by_default(&self) -> bool {
        let names = self.path.iter().map_while(|step| if let Step::Member(name) = step { Some(*name) } else { None });
        let path = Vec::from_iter(names).join(".");
        let is_around =
            |member: &String| path.strip_prefix(member).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        [OURS, THEIRS].into_iter().all(|side| {
            let index = self.identities.positions[self.object][side];
            let nonempty = index.and_then(|index| self.identities.versions[side].nonempty_defaults(index));
            nonempty.is_some_and(|members| !members.iter().any(is_around))
        })
    }

    pub fn value(&mut self, values: Three<'_, 'a>) -> Option<Value<'a>> {
        let restores = [OURS, THEIRS].into_iter().find(|&side| self.is_restored_for(values[BASE], side));
        if let (Some(side), None) = (changed_side(values), restores) {
            return values[side].cloned();
        }
        if let [base, Some(ours), Some(theirs)] = values
            && let Some(merged) = self.inside(base, ours, theirs)
        {
            return Some(merged);
        }
        // A reference that a side lost by deleting its object gives way to a real change, and comes back with the object.
        let is_unedited = |&side: &usize| self.is_unedited(values[BASE], values[side], side);
        let side = restores.filter(is_unedited).map(other).or_else(|| changed_side(values));
        let side = side.or_else(|| [THEIRS, OURS].into_iter().find(is_unedited).map(other));
        if side.is_none() {
            self.dispute(Sides::Values([values[OURS].cloned(), values[THEIRS].cloned()]));
        }
        values[side.unwrap_or(OURS)].cloned()
    }

    /// Nothing if they cannot be merged part by part.
    fn inside(&mut self, base: Option<&Value<'a>>, ours: &Value<'a>, theirs: &Value<'a>) -> Option<Value<'a>> {
        Some(match (base, ours, theirs) {
            (Some(Value::Flags(base)), Value::Flags(ours), Value::Flags(theirs)) => {
                Value::Flags(&(ours & theirs) | &(&(ours | theirs) - base))
            }
            (_, Value::Option(Some(ours)), Value::Option(Some(theirs))) => {
                let base = if let Some(Value::Option(base)) = base { base.as_deref() } else { None };
                Value::Option(self.value([base, Some(ours), Some(theirs)]).map(Box::new))
            }
            (Some(Value::Tuple(base)), Value::Tuple(ours), Value::Tuple(theirs)) => {
                Value::Tuple(self.by_position([base, ours, theirs])?)
            }
            (_, Value::Record(ours), Value::Record(theirs)) => {
                let base = if let Some(Value::Record(base)) = base { base } else { &Members::new() };
                Value::Record(self.members([base, ours, theirs]))
            }
            (_, Value::Variant(name, ours), Value::Variant(their_name, theirs)) if name == their_name => {
                let base = match base {
                    Some(Value::Variant(old_name, base)) if old_name == name => base,
                    _ => &Members::new(),
                };
                Value::Variant(name, self.members([base, ours, theirs]))
            }
            (Some(Value::List(base)), Value::List(ours), Value::List(theirs)) => {
                Value::List(self.list([base, ours, theirs]))
            }
            (Some(Value::Map(base)), Value::Map(ours), Value::Map(theirs)) => {
                Value::Map(self.map([base, ours, theirs]))
            }
            (None, ..) => {
                return self.likely_base(ours, theirs).and_then(|base| self.inside(Some(&base), ours, theirs));
            }
            _ => return None,
        })
    }

    /// Nothing if their lengths differ.
    pub fn by_position(&mut self, lists: [&[Value<'a>]; 3]) -> Option<Vec<Value<'a>>> {
        let length = lists.iter().all(|list| list.len() == lists[BASE].len()).then_some(lists[BASE].len())?;
        (0..length).map(|at| self.at(Step::Index(at), |this| this.value(lists.map(|list| list.get(at))))).collect()
    }

    pub fn members(&mut self, records: [&Members<'a>; 3]) -> Members<'a> {
        let names = BTreeSet::from_iter(records.iter().flat_map(|record| record.keys().copied()));
        let merge = |name| {
            let stored = records.map(|record| record.get(name));
            if let (Some(side), None) = (changed_side(stored), self.is_restored) {
                return Some((name, stored[side]?.clone()));
            }
            let implied = [BASE, OURS, THEIRS].map(|version| self.implied(stored, version));
            let values = [BASE, OURS, THEIRS].map(|version| stored[version].or(implied[version].as_ref()));
            let merged = self.at(Step::Member(name), |this| this.value(values))?;
            (!implied.iter().flatten().any(|implied| *implied == merged)).then_some((name, merged))
        };
        names.into_iter().filter_map(merge).collect()
    }

    /// What it amounts to that a version leaves a member out, where that is known without the default.
    fn implied(&self, stored: Three<'_, 'a>, version: usize) -> Option<Value<'a>> {
        let is_emptied = || self.is_unedited(stored[BASE], None, version);
        match stored[BASE].filter(|_| stored[version].is_none())? {
            Value::Record(_) => Some(Value::Record(Members::new())),
            Value::List(_) if is_emptied() => Some(Value::List(Vec::new())),
            Value::Map(_) if is_emptied() => Some(Value::Map(Vec::new())),
            _ => None,
        }
    }

    /// Whether `base` refers to an object that `side` has deleted, and that is kept all the same.
    pub fn is_restored_for(&self, base: Option<&Value<'a>>, side: usize) -> bool {
        base.zip(self.is_restored).is_some_and(|(base, is_restored)| {
            base.refers(&mut |id, is_soft| !is_soft && is_restored(id) && self.identities.is_deleted_by(id, side))
        })
    }

    /// Whether a side has the value of the base, but for the references to the objects that it has deleted.
    pub fn is_unedited(&self, base: Option<&Value<'a>>, value: Option<&Value<'a>>, side: usize) -> bool {
        let is_gone = |id| self.identities.is_deleted_by(id, side);
        let has_lost = base.is_some_and(|base| base.refers(&mut |id, is_soft| !is_soft && is_gone(id)));
        match (base, value) {
            _ if base == value || !has_lost => base == value,
            (Some(Value::Record(base)), Some(Value::Record(own))) => {
                base.keys().chain(own.keys()).all(|name| self.is_unedited(base.get(name), own.get(name), side))
            }
            _ => base.and_then(|base| without(base, &is_gone)) == value.and_then(|value| without(value, &is_gone)),
        }
    }
}

/// What is left without the references that lead to nothing or to what `is_gone`.
fn without<'a>(value: &Value<'a>, is_gone: &impl Fn(Id) -> bool) -> Option<Value<'a>> {
    let left = match value {
        Value::Reference(Target::Nothing) => return None,
        Value::Reference(Target::Object(id)) if is_gone(*id) => return None,
        Value::Option(_) | Value::List(_) | Value::Tuple(_) => {
            Value::List(value.children().filter_map(|child| without(child, is_gone)).collect())
        }
        Value::Map(entries) => {
            let entry = |(key, item): &(_, _)| Some((without(key, is_gone)?, without(item, is_gone)?));
            Value::Map(entries.iter().filter_map(entry).collect())
        }
        Value::Record(members) => Value::Record(members_without(members, is_gone)),
        Value::Variant(name, members) => return Some(Value::Variant(name, members_without(members, is_gone))),
        leaf => return Some(leaf.clone()),
    };
    let is_empty = left.children().next().is_none();
    (!is_empty).then_some(left)
}

fn members_without<'a>(members: &Members<'a>, is_gone: &impl Fn(Id) -> bool) -> Members<'a> {
    members.iter().filter_map(|(name, value)| Some((*name, without(value, is_gone)?))).collect()
}
