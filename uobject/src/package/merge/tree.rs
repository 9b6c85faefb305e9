//! The merged objects, and the rules that hold between them.

use ahash::{AHashMap, AHashSet};

use super::identity::{Id, Identities, is_made_by_outer};
use super::objects::Object;
use super::order::merge_order;
use super::report::Finding;
use super::value::Target;
use super::values::ValueMerge;
use super::{BASE, OURS, THEIRS, changed_side, other};
use crate::error::Result;
use crate::name::split_number;
use crate::package::document::limits::MAX_IMPORT_DEPTH;
use crate::realm::{Address, Stop};

pub(super) struct Tree<'i, 'a> {
    pub identities: &'i Identities<'a>,
    pub package: Stop,
    /// By identity, the deleted ones too.
    pub objects: Vec<Object<'a>>,
    pub is_kept: Vec<bool>,
    /// The objects that are kept in each one, in their order. The last list is the package's.
    pub inner: Vec<Vec<Id>>,
    /// By object. The last list is the package's.
    pub findings: Vec<Vec<Finding<'a>>>,
    /// The objects that have made way for another of their name, with that name.
    pub renamed: Vec<(Id, String)>,
    /// Those among them that also had the other's generation, so that no reference tells the two apart.
    pub confusable: AHashSet<Id>,
}

impl<'i, 'a> Tree<'i, 'a> {
    pub fn merge(identities: &'i Identities<'a>) -> Result<Self> {
        let count = identities.positions.len();
        let packages = identities.versions.each_ref().map(|version| version.package());
        let side = changed_side(packages.each_ref());
        let mut tree = Tree {
            identities,
            package: packages[side.unwrap_or(OURS)].clone(),
            objects: Vec::new(),
            is_kept: vec![false; count],
            inner: vec![Vec::new(); count + 1],
            findings: Vec::new(),
            renamed: Vec::new(),
            confusable: AHashSet::new(),
        };
        let needs = tree.merge_objects(None)?;
        let mut reasons = tree.keep_needed(&needs);
        // What a deletion took out of other objects comes back with the object.
        let is_kept = tree.is_kept.clone();
        if (0..count).any(|id| is_kept[id] && identities.is_deleted(id)) {
            tree.merge_objects(Some(&|id| is_kept[id]))?;
        }
        reasons.extend(
            side.is_none().then(|| (count, Finding::Names([OURS, THEIRS].map(|it| packages[it].name.clone().into())))),
        );
        reasons.into_iter().for_each(|(id, reason)| tree.findings[id].push(reason));
        tree.arrange();
        tree.make_names_unique();
        Ok(tree)
    }

    /// Gives for each object the deleted ones that it refers to, with the property.
    fn merge_objects(&mut self, is_restored: Option<&dyn Fn(Id) -> bool>) -> Result<Vec<Vec<(Id, &'a str)>>> {
        let identities = self.identities;
        let (mut needs, mut our_links) = (Vec::new(), Vec::new());
        (self.objects, self.findings) = (Vec::new(), Vec::new());
        for id in 0..identities.positions.len() {
            let read = |version| Object::read(identities, id, version);
            let (versions, mut found) = ([read(BASE)?, read(OURS)?, read(THEIRS)?], Vec::new());
            let mut merge = ValueMerge { identities, is_restored, object: id, path: Vec::new(), disputes: Vec::new() };
            let object = match &versions {
                [base, Some(ours), Some(theirs)] => {
                    Object::merge(base.as_ref(), [ours, theirs], &mut merge, &mut found)
                }
                [base, Some(only), None] | [base, None, Some(only)] => {
                    let side = if versions[OURS].is_some() { OURS } else { THEIRS };
                    let edit = base.as_ref().and_then(|base| only.first_edit(base, side, &merge));
                    found.extend(edit.map(|what| Finding::DeletedAndChanged { by: other(side), what }));
                    only.clone()
                }
                [base, None, None] => base.clone().expect("some version has each object"),
            };
            found.extend(merge.disputes.into_iter().map(Finding::Dispute));
            needs.push(self.deleted_targets(&object, &versions));
            our_links.push(versions[OURS].as_ref().map(|ours| (ours.outer, ours.archetype)));
            self.objects.push(object);
            self.findings.push(found);
        }
        self.findings.push(Vec::new());
        self.break_cycles("@outer", |it| it.outer, |it, id| our_links[id].map(|(outer, _)| it.outer = outer));
        let template = |it: &Object<'_>| if let Target::Object(id) = it.archetype { Some(id) } else { None };
        self.break_cycles("@archetype", template, |it, id| {
            our_links[id].map(|(_, archetype)| it.archetype = archetype)
        });
        for (object, needs) in self.objects.iter().zip(&mut needs) {
            let links = object.outer.zip(Some("@outer")).into_iter().chain(template(object).zip(Some("@archetype")));
            needs.extend(links.filter(|&(id, _)| identities.is_deleted(id)));
        }
        Ok(needs)
    }

    fn deleted_targets(&self, object: &Object<'a>, versions: &[Option<Object<'a>>; 3]) -> Vec<(Id, &'a str)> {
        let mut targets = object.references();
        targets.retain(|&(id, ..)| self.identities.is_deleted(id));
        // A soft reference may outlast its object, so only one that was made to a live object counts.
        let mut old_softs = AHashSet::new();
        for (version, object) in versions.iter().enumerate().filter(|_| !targets.is_empty()) {
            let all = object.iter().flat_map(Object::references).map(|(id, ..)| id);
            old_softs.extend(all.filter(|&id| version == BASE || self.identities.is_deleted_by(id, version)));
        }
        let mut seen = AHashSet::new();
        targets.retain(|&(id, _, is_soft)| !(is_soft && old_softs.contains(&id)) && seen.insert(id));
        targets.into_iter().map(|(id, name, _)| (id, name)).collect()
    }

    /// Neither side has a cycle, so each one has a link of theirs on an object of ours. That goes back to our link.
    fn break_cycles(
        &mut self,
        what: &'static str,
        next: impl Fn(&Object<'a>) -> Option<Id>,
        take_ours: impl Fn(&mut Object<'a>, Id) -> Option<()>,
    ) {
        let mut is_sound = vec![false; self.objects.len()];
        for start in 0..self.objects.len() {
            let (mut walk, mut at) = (indexmap::IndexSet::<Id, ahash::RandomState>::default(), Some(start));
            while let Some(id) = at.filter(|&id| !is_sound[id]) {
                let (position, is_new) = walk.insert_full(id);
                at = next(&self.objects[id]);
                if is_new {
                    continue;
                }
                let is_mended = |&position: &usize| {
                    let (id, object) = (walk[position], &mut self.objects[walk[position]]);
                    let before = next(object);
                    take_ours(object, id).is_some() && next(object) != before
                };
                // Objects of different classes may be each other's archetypes in one file.
                let Some(mended) = (position..walk.len()).find(is_mended) else { break };
                self.findings[walk[mended]].push(Finding::Cycle(what));
                at = Some(walk[mended]);
                walk.truncate(mended);
            }
            walk.into_iter().for_each(|id| is_sound[id] = true);
        }
    }

    /// Keeps what neither side has deleted, what was changed on the other side, and all that those need.
    fn keep_needed(&mut self, needs: &[Vec<(Id, &'a str)>]) -> Vec<(Id, Finding<'a>)> {
        let identities = self.identities;
        let exists = |id: Id| identities.positions[id][OURS].or(identities.positions[id][THEIRS]).is_some();
        // A part that a class or prefab has gained is nobody's work, and goes with its outer.
        let follows = |id: Id| identities.positions[id][BASE].is_none() && is_made_by_outer(self.objects[id].header);
        let (mut along, mut pending, mut reasons) =
            (needs.iter().map(|_| Vec::new()).collect::<Vec<_>>(), Vec::new(), Vec::new());
        for (id, object) in self.objects.iter().enumerate().filter(|&(id, _)| exists(id)) {
            along[id].extend(object.outer.into_iter().chain(needs[id].iter().map(|&(id, _)| id)));
            match object.outer {
                Some(outer) if follows(id) || (identities.is_deleted(id) && identities.is_deleted(outer)) => {
                    along[outer].push(id);
                }
                _ if !identities.is_deleted(id) => {
                    pending.push(id);
                    let reason = |&(target, what)| (id, Finding::DeletedAndUsed { what, target });
                    reasons.extend(needs[id].iter().map(reason));
                }
                _ => {}
            }
            pending.extend((!self.findings[id].is_empty()).then_some(id));
        }
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut self.is_kept[id], true) {
                pending.extend(&along[id]);
            }
        }
        reasons
    }

    fn arrange(&mut self) {
        let count = self.objects.len();
        for outer in (0..count).filter(|&id| self.is_kept[id]).map(Some).chain([None]) {
            let lists = [BASE, OURS, THEIRS].map(|version| self.identities.inner(outer, version));
            let is_here = |id: Id| self.is_kept[id] && self.objects[id].outer == outer;
            let (order, disputed) = merge_order(lists.each_ref().map(Vec::as_slice), is_here);
            disputed.into_iter().for_each(|id| self.findings[id].push(Finding::Places));
            self.inner[outer.unwrap_or(count)] = order;
        }
    }

    /// Of two objects in one place, the one that we have there keeps the name. The other gets a number that is new.
    fn make_names_unique(&mut self) {
        let mut next_numbers = AHashMap::<String, u32>::new();
        for version in &self.identities.versions {
            let document = version.document;
            let names = document
                .entries()
                .iter()
                .map(|entry| (&document.strings[entry.header.stem as usize], &entry.header.suffix));
            for (stem, &next) in names.chain(&document.past.next_numbers) {
                let known = next_numbers.entry(stem.to_ascii_lowercase()).or_default();
                *known = next.max(*known);
            }
        }
        let ours = &self.identities.versions[OURS];
        for siblings in &self.inner {
            let mut siblings = siblings.clone();
            siblings.sort_by_cached_key(|&id| {
                let place = self.identities.positions[id][OURS]
                    .map(|at| (ours.outer(at).map(|it| ours.ids[it]), ours.stop(at).name));
                place.is_none_or(|(outer, name)| outer != self.objects[id].outer || name != self.objects[id].name)
            });
            let mut keepers = AHashMap::new();
            siblings.retain(|&id| *keepers.entry(self.objects[id].name.to_ascii_lowercase()).or_insert(id) != id);
            for id in siblings {
                let old = std::mem::take(&mut self.objects[id].name).into_owned();
                let (stem, suffix) = split_number(&old);
                let number = next_numbers.entry(stem.to_ascii_lowercase()).or_default();
                self.objects[id].name = format!("{stem}_{number}").into();
                *number += 1;
                // Nobody has chosen a generated name, so nobody needs to choose again.
                self.findings[id].extend((suffix == 0).then(|| Finding::SameName(old.clone())));
                let [own, other] =
                    [id, keepers[&old.to_ascii_lowercase()]].map(|id| self.objects[id].header.generation);
                self.confusable.extend((own == other).then_some(id));
                self.renamed.push((id, old));
            }
        }
    }

    /// Nothing for an object that lies too deep to have one.
    pub fn address(&self, id: Id) -> Option<Address> {
        let outwards = std::iter::successors(Some(id), |&id| self.objects[id].outer).take(MAX_IMPORT_DEPTH + 1);
        let stop = |Object { name, header, .. }: &Object<'_>| Stop {
            name: name.to_string(),
            generation: Some(header.generation),
        };
        let stops = Vec::from_iter(outwards.map(|id| stop(&self.objects[id])).chain([self.package.clone()]));
        (stops.len() <= MAX_IMPORT_DEPTH + 1).then(|| Address(stops.into_iter().rev().collect()))
    }

    pub fn path(&self, id: Option<Id>) -> String {
        let Some(id) = id else { return self.package.name.clone() };
        let of_deep = || format!("{}.….{}", self.package.name, self.objects[id].name);
        self.address(id).map_or_else(of_deep, |address| address.path())
    }
}
