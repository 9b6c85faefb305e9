//! Encoding only what differs from the archetype.
//!
//! Values are compared as bytes. So NaN equals NaN, the order of a hash map does not matter, and
//! neither does anything else that would not be saved.

use super::Frozen;
use super::describe::Describer;
use super::direct::{DeltaPlan, DirectDelta, Scratch};
use super::encode::{Encoder, Linker, child_of};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::object::Reader;
use crate::package::document::limits::descend;
use crate::package::document::schema::{Schema, Shape, Ty};
use crate::package::document::table::Link;
use crate::package::document::wire::Masks;
use crate::reflect::Value;

/// An archetype, made ready once for comparing all its instances with it.
pub(crate) struct Archetype {
    pub members: Vec<Baseline>,
    pub plan: DeltaPlan,
}

/// A member of an archetype, encoded once for all its instances.
pub(crate) enum Baseline {
    Value(Frozen),
    Struct(Vec<Baseline>),
    /// It cannot be saved, so nothing that can equals it.
    Unsavable,
}

/// Collects the handles of a baseline.
struct Collector<F>(Vec<Obj<Object>>, F);

impl<F: Fn(Obj<Object>) -> bool> Linker for Collector<F> {
    fn link(&mut self, handle: Obj<Object>) -> Result<Link> {
        if !(self.1)(handle) {
            return Ok(Link::NONE);
        }
        self.0.push(handle);
        Ok(Link::object(self.0.len() - 1))
    }
}

impl Baseline {
    /// One for each member of `record`. `is_saved` says whether a handle is saved as anything but `None`.
    pub fn of_members(
        (schema, describer): (&Schema, &Describer),
        record: Ty,
        archetype: &dyn Value,
        is_saved: &dyn Fn(Obj<Object>) -> bool,
    ) -> Vec<Baseline> {
        let of_member = |ty: Ty, position: usize| {
            let value = child_of(archetype, position)?;
            if let Shape::Record(_) = schema[ty] {
                return Ok(Baseline::Struct(Self::of_members((schema, describer), ty, value, is_saved)));
            }
            let (mut linker, mut bytes) = (Collector(Vec::new(), is_saved), Vec::new());
            let encoded = Encoder { schema, describer, linker: &mut linker, out: &mut bytes }.value(ty, value, 1);
            encoded.map(|()| Baseline::Value(Frozen { bytes, handles: linker.0 }))
        };
        let members = schema.members(record).iter().zip(describer.positions(record));
        members.map(|(member, &position)| of_member(member.ty, position).unwrap_or(Baseline::Unsavable)).collect()
    }
}

/// An exception for one member, whatever the archetype holds.
#[derive(Clone, Copy)]
pub(crate) enum Rule<'a> {
    /// Store it: it is a recorded override.
    Store,
    /// Leave it out: a kept value of another type stands for it.
    Omit,
    /// Store this kept value in its place.
    Restore(&'a Frozen),
}

/// Rules by the positions of the fields that lead to their members. The first for a member holds.
pub(crate) type Rules<'a> = [(&'a [usize], Rule<'a>)];

/// What comparing needs of a [`Linker`].
pub(crate) trait DeltaLinker: Linker {
    /// What the object being saved holds by default, where its archetype holds `handle`.
    fn inherited(&self, handle: Obj<Object>) -> Obj<Object>;
    fn import_count(&self) -> usize;
    /// Takes back the imports that only a discarded value needed.
    fn keep_imports(&mut self, count: usize);
}

impl<L: DeltaLinker> Encoder<'_, L> {
    /// Like `delta` without rules, for a whole object, and the short way wherever there is a plan.
    #[inline(always)]
    pub fn planned_delta(
        &mut self,
        record: Ty,
        object: &Reader,
        archetype: &Archetype,
        scratch: &mut Scratch,
    ) -> Result<()> {
        match &archetype.plan {
            DeltaPlan::Whole(plan) if plan.write(object, self.linker, scratch, self.out).is_some() => Ok(()),
            DeltaPlan::Whole(_) => self.delta(record, object.value(), &archetype.members, &[], 1).map(drop),
            DeltaPlan::ByMember(plans) => self.delta_by_member(record, object, plans, &archetype.members, scratch),
        }
    }

    fn delta_by_member(
        &mut self,
        record: Ty,
        object: &Reader,
        plans: &[Option<DirectDelta>],
        baselines: &[Baseline],
        scratch: &mut Scratch,
    ) -> Result<()> {
        let mut masks = Masks::start(self.out);
        for (index, (plan, baseline)) in plans.iter().zip(baselines).enumerate() {
            masks.open(self.out, index);
            let is_stored = match plan.as_ref().and_then(|plan| plan.write(object, self.linker, scratch, self.out)) {
                Some(is_stored) => is_stored,
                None => self.unplanned_member(record, index, object.value(), baseline)?,
            };
            if is_stored { masks.keep(self.out, index) } else { masks.discard(self.out) }
        }
        Ok(())
    }

    #[inline(never)]
    fn unplanned_member(&mut self, record: Ty, index: usize, object: &dyn Value, baseline: &Baseline) -> Result<bool> {
        let (member, position) = (&self.schema.members(record)[index], self.describer.positions(record)[index]);
        self.member(member.ty, child_of(object, position)?, baseline, 1).map_err(|error| error.context(&member.name))
    }

    /// Writes the record of the members that must be stored, and returns whether there are any.
    pub fn delta(
        &mut self,
        record: Ty,
        value: &dyn Value,
        baselines: &[Baseline],
        rules: &Rules<'_>,
        depth: usize,
    ) -> Result<bool> {
        let mut masks = Masks::start(self.out);
        let members = self.schema.members(record).iter().zip(self.describer.positions(record));
        for (index, ((member, &position), baseline)) in members.zip(baselines).enumerate() {
            masks.open(self.out, index);
            let child = child_of(value, position)?;
            let stored = match rules {
                [] => self.member(member.ty, child, baseline, depth),
                _ => self.member_by_rules(member.ty, (position, child), baseline, rules, depth),
            };
            if stored.map_err(|error| error.context(&member.name))? {
                masks.keep(self.out, index);
            } else {
                masks.discard(self.out);
            }
        }
        Ok(!masks.is_empty())
    }

    #[inline]
    fn member(&mut self, ty: Ty, value: &dyn Value, baseline: &Baseline, depth: usize) -> Result<bool> {
        let start = self.out.len();
        match baseline {
            Baseline::Value(Frozen { bytes, handles }) if handles.is_empty() => {
                self.value(ty, value, depth).map(|()| self.out[start..] != *bytes)
            }
            Baseline::Value(inherited) => self.member_with_references(ty, value, inherited, depth),
            Baseline::Struct(members) => self.delta(ty, value, members, &[], descend(depth)?),
            Baseline::Unsavable => self.value(ty, value, depth).map(|()| true),
        }
    }

    fn member_with_references(&mut self, ty: Ty, value: &dyn Value, inherited: &Frozen, depth: usize) -> Result<bool> {
        let (start, imports_before) = (self.out.len(), self.linker.import_count());
        self.value(ty, value, depth)?;
        let (end, imports_after) = (self.out.len(), self.linker.import_count());
        let thawed =
            inherited.thaw(self.schema, ty, self.out, |handle| self.linker.link(self.linker.inherited(handle)));
        let differs = thawed.is_err() || self.out[start..end] != self.out[end..];
        self.out.truncate(end);
        self.linker.keep_imports(if differs { imports_after } else { imports_before });
        Ok(differs)
    }

    fn member_by_rules(
        &mut self,
        ty: Ty,
        (position, value): (usize, &dyn Value),
        baseline: &Baseline,
        rules: &Rules<'_>,
        depth: usize,
    ) -> Result<bool> {
        let own: Vec<_> =
            rules.iter().filter_map(|&(path, rule)| Some((path.strip_prefix(&[position])?, rule))).collect();
        match (own.iter().find(|(path, _)| path.is_empty()), baseline) {
            (Some((_, Rule::Omit)), _) => Ok(false),
            (Some((_, Rule::Restore(kept))), _) => {
                kept.thaw(self.schema, ty, self.out, |handle| self.linker.link(handle)).map(|()| true)
            }
            (None, Baseline::Struct(members)) => self.delta(ty, value, members, &own, descend(depth)?),
            (Some((_, Rule::Store)), Baseline::Struct(members)) => {
                let each =
                    self.describer.positions(ty).iter().map(|position| (std::slice::from_ref(position), Rule::Store));
                self.delta(ty, value, members, &own.into_iter().chain(each).collect::<Vec<_>>(), descend(depth)?)
            }
            (Some((_, Rule::Store)), _) => self.value(ty, value, depth).map(|()| true),
            (None, _) => self.member(ty, value, baseline, depth),
        }
    }
}
