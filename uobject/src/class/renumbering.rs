//! Where the properties of one version of a run-time class are in another.
#![forbid(unsafe_code)]

use super::Links;
use crate::reflect::{Field, names_match};

pub(crate) struct Renumbering {
    /// By the old position: the property that has its name, or has that as an alias.
    pub successors: Vec<Option<usize>>,
    /// The same, if its type is the same too.
    pub properties: Vec<Option<usize>>,
    members: Vec<Option<usize>>,
}

impl Renumbering {
    pub fn between(old: &'static Links, new: &'static Links) -> Renumbering {
        let (before, after) = (&old.property_link, &new.property_link);
        let named = |fields: &[Field], name: &str| fields.iter().position(|field| names_match(field.name(), name));
        let mut successors = Vec::from_iter(before.iter().map(|field| named(after, field.name())));
        for (position, field) in after.iter().enumerate().filter(|(_, field)| named(before, field.name()).is_none()) {
            let mut former = field.aliases().iter().filter_map(|alias| named(before, alias));
            if let Some(former) = former.find(|&former| successors[former].is_none()) {
                successors[former] = Some(position);
            }
        }
        let is_alike =
            |(field, successor): (&Field, &Option<usize>)| successor.filter(|&at| after[at].ty() == field.ty());
        let properties = Vec::from_iter(before.iter().zip(&successors).map(is_alike));
        let first = |links: &'static Links, property| links.members().partition_point(|it| it.property() < property);
        let members = old.members().iter().enumerate().map(|(position, member)| {
            Some(first(new, properties[member.property()]?) + position - first(old, member.property()))
        });
        Renumbering { members: members.collect(), successors, properties }
    }

    pub fn member(&self, old: usize) -> Option<usize> {
        *self.members.get(old)?
    }

    /// Gives the entries of a table by member their new keys, and returns those of members that are gone.
    pub fn rekey<V, M>(&self, table: &mut M) -> Vec<V>
    where
        M: Default + IntoIterator<Item = (usize, V)> + Extend<(usize, V)>,
    {
        let mut lost = Vec::new();
        for (old, value) in std::mem::take(table) {
            match self.member(old) {
                Some(new) => table.extend([(new, value)]),
                None => lost.push(value),
            }
        }
        lost
    }
}
