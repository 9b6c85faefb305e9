//! The units of overriding: properties, with structs broken down into their members.

use std::cell::RefCell;
use std::ops::{Index, Range};
use std::sync::Arc;

use ahash::AHashMap;

use crate::class::Class;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::Heap;
use crate::reflect::{Field, FieldFlags, Kind, Value, find_field};

pub(super) struct Member {
    /// The position of the property, then that of each struct member on the way.
    route: Vec<usize>,
    /// Such as `stats.armor`.
    pub path: String,
    /// Those of all fields on the way.
    pub flags: FieldFlags,
}

impl Member {
    pub fn property(&self) -> usize {
        self.route[0]
    }

    /// Its value, given that of its property.
    pub fn within<'v>(&self, property: &'v dyn Value) -> &'v dyn Value {
        descend(property, &self.route[1..])
    }

    /// Its value, given a whole object's.
    pub fn of<'v>(&self, object: &'v dyn Value) -> &'v dyn Value {
        descend(object, &self.route)
    }

    /// Stores a value, as a change that a transaction records. Gives the one that was there.
    pub fn replace(&self, heap: &Heap, object: Obj<Object>, mut value: Box<dyn Value>) -> Result<Box<dyn Value>> {
        let mut writer = heap.write(object)?;
        let member = self.route.iter().try_fold(writer.value_mut(), |value, &child| value.child_mut(child));
        member.expect("the class has this member").swap(&mut *value)?;
        Ok(value)
    }
}

fn descend<'v>(value: &'v dyn Value, route: &[usize]) -> &'v dyn Value {
    route.iter().try_fold(value, |value, &child| value.child(child)).expect("the class has this member")
}

/// A class's members in declared order. A subclass's begin with its parent's, so positions carry over.
pub(super) struct Members {
    class: &'static Class,
    all: Vec<Member>,
}

#[derive(Default)]
struct Cache(RefCell<AHashMap<&'static Class, Arc<Members>>>);

/// The members that a path stands for.
pub(super) enum Named {
    /// A member, or a struct of any number of them.
    Whole(Range<usize>),
    /// Something inside this member, such as an element of a list.
    PartOf(usize),
}

impl Members {
    pub fn of(heap: &Heap, class: &'static Class) -> Arc<Members> {
        let list = || {
            let mut all = Vec::new();
            let root = Member { route: Vec::new(), path: String::new(), flags: FieldFlags::empty() };
            add_members(&mut all, &root, class.properties());
            Arc::new(Members { class, all })
        };
        heap.local(|Cache(cache): &Cache| cache.borrow_mut().entry(class).or_insert_with(list).clone())
    }

    pub fn positions(&self) -> Range<usize> {
        0..self.all.len()
    }

    /// The empty path names them all.
    pub fn find(&self, path: &str) -> Option<Named> {
        let (mut fields, mut route, mut rest) = (Some(self.class.properties()), Vec::new(), path);
        while let Some(present) = fields.filter(|_| !rest.is_empty()) {
            let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            let position = find_field(present, name)?;
            route.push(position);
            (fields, rest) = (struct_fields(&present[position]), after.strip_prefix('.').unwrap_or(after));
        }
        let first = self.all.partition_point(|member| member.route < route);
        let count = self.all[first..].iter().take_while(|member| member.route.starts_with(&route)).count();
        Some(if rest.is_empty() { Named::Whole(first..first + count) } else { Named::PartOf(first) })
    }
}

impl Index<usize> for Members {
    type Output = Member;

    fn index(&self, position: usize) -> &Member {
        &self.all[position]
    }
}

fn struct_fields(field: &Field) -> Option<&'static [Field]> {
    match field.ty().kind() {
        Kind::Struct(fields) => Some(fields),
        _ => None,
    }
}

fn add_members(all: &mut Vec<Member>, holder: &Member, fields: &[Field]) {
    for (position, field) in fields.iter().enumerate() {
        let dot = if holder.route.is_empty() { "" } else { "." };
        let member = Member {
            route: [&holder.route[..], &[position]].concat(),
            path: format!("{}{dot}{}", holder.path, field.name()),
            flags: holder.flags | field.flags(),
        };
        match struct_fields(field) {
            Some(fields) => add_members(all, &member, fields),
            None => all.push(member),
        }
    }
}
