//! Merging the three versions of one object.

use std::borrow::Cow;

use ahash::AHashSet;

use super::identity::{Id, Identities, is_made_by_outer};
use super::order::merge_order;
use super::report::Finding;
use super::value::{Members, Reader, Target, Value, member_type};
use super::values::{Dispute, Sides, Step, ValueMerge};
use super::{BASE, OURS, THEIRS, changed_side, other};
use crate::error::Result;
use crate::package::Document;
use crate::package::document::keys::{OWN_NAME, OWN_OUTER, is_about_template};
use crate::package::document::schema::{StoredClass, Ty};
use crate::package::document::table::Header;
use crate::package::document::wire::Input;

/// One version of an object, or the merged one.
#[derive(Clone)]
pub(super) struct Object<'a> {
    pub outer: Option<Id>,
    pub name: Cow<'a, str>,
    /// For its flags, rank and generation.
    pub header: Header,
    pub class: &'a StoredClass,
    /// Of its class and its bases, which say what its values mean.
    pub versions: Vec<u32>,
    pub archetype: Target<'a>,
    /// Its properties and kept values. Which of the two a value is depends on the class that its writer had.
    pub values: Members<'a>,
    /// Kept values that have the name of a stored property.
    pub shadowed: Members<'a>,
    pub overrides: Vec<&'a str>,
    /// The types that the values have had, under their names.
    pub types: Vec<Types<'a>>,
}

#[derive(Clone)]
pub(super) struct Types<'a> {
    document: &'a Document,
    properties: Ty,
    kept: Vec<(&'a str, Ty)>,
}

/// Nothing for a class that was declared by hand, which goes with any version.
pub(super) fn versions_of(class: &StoredClass) -> Vec<u32> {
    let bases = class.bases.iter().map(|(_, version)| *version);
    class.version.map_or_else(Vec::new, |own| [own].into_iter().chain(bases).collect())
}

impl<'a> Object<'a> {
    pub fn read(identities: &Identities<'a>, id: Id, version: usize) -> Result<Option<Self>> {
        let Some(index) = identities.positions[id][version] else { return Ok(None) };
        let (reader, of) = (Reader { identities, version }, &identities.versions[version]);
        let (document, header) = (of.document, of.header(index));
        let class = document.class_of(header);
        let (properties, notes) = document.read_object(header, &mut document.data_at(&document.entries()[index]))?;
        let mut values = reader.members(document.schema.members(class.properties), &mut Input(properties))?;
        let mut shadowed = Members::new();
        for kept in &notes.kept {
            let into = if values.contains_key(kept.path) { &mut shadowed } else { &mut values };
            into.insert(kept.path, reader.value(kept.ty, &mut Input(kept.bytes))?);
        }
        let kept = notes.kept.iter().map(|kept| (kept.path, kept.ty)).collect();
        Ok(Some(Object {
            outer: of.outer(index).map(|outer| of.ids[outer]),
            name: document.name_of(header),
            header,
            class,
            versions: versions_of(class),
            archetype: identities.linked(header.archetype, version),
            values,
            shadowed,
            overrides: notes.overrides,
            types: vec![Types { document, properties: class.properties, kept }],
        }))
    }

    /// A type that can hold `value`, of those that a version had under this name.
    pub fn type_for(&self, name: &str, value: &Value<'_>) -> Option<(&'a Document, Ty)> {
        self.types.iter().find_map(|&Types { document, properties, ref kept }| {
            let kept = kept.binary_search_by_key(&name, |&(path, _)| path).ok().map(|at| kept[at].1);
            let mut types = member_type(document.schema.members(properties), name).into_iter().chain(kept);
            types.find(|&ty| value.fits(&document.schema, ty)).map(|ty| (document, ty))
        })
    }

    /// The objects that its values refer to, each with the property's name and whether the reference is soft.
    pub fn references(&self) -> Vec<(Id, &'a str, bool)> {
        let mut found = Vec::new();
        for (&name, value) in self.values.iter().chain(&self.shadowed).filter(|(name, _)| !is_about_template(name)) {
            value.refers(&mut |id, is_soft| {
                found.push((id, name, is_soft));
                false
            });
        }
        found
    }

    /// Whether an earlier merge has given it another name, which is no edit. A user's rename starts a new generation.
    fn has_made_way(&self, base: &Self) -> bool {
        !self.name.eq_ignore_ascii_case(&base.name) && self.header.generation == base.header.generation
    }

    /// The first thing that `side` has changed, other than by deleting what it referred to.
    pub fn first_edit(&self, base: &Self, side: usize, merge: &ValueMerge<'_, 'a>) -> Option<&'a str> {
        let [old, new] = [base, self].map(|object| Value::Reference(object.archetype));
        // A copied part goes where its prefab moves the original.
        let is_copy = [base, self].iter().all(|it| is_made_by_outer(it.header) && it.archetype != Target::Nothing);
        let follows = |own| is_copy && !self.overrides.contains(&own);
        let about = [
            ("@name", self.name == base.name || self.has_made_way(base) || follows(OWN_NAME)),
            ("@outer", self.outer == base.outer || follows(OWN_OUTER)),
            ("@archetype", is_copy || merge.is_unedited(Some(&old), Some(&new), side)),
        ];
        let names = self.values.keys().chain(base.values.keys()).filter(|name| !is_about_template(name));
        let values = names.map(|&name| (name, merge.is_unedited(base.values.get(name), self.values.get(name), side)));
        about.into_iter().chain(values).find(|(_, is_same)| !is_same).map(|(what, _)| what)
    }

    /// For an object that both sides have.
    pub fn merge(
        base: Option<&Self>,
        [ours, theirs]: [&Self; 2],
        merge: &mut ValueMerge<'_, 'a>,
        found: &mut Vec<Finding<'a>>,
    ) -> Self {
        let all = [base.unwrap_or(ours), ours, theirs];
        let mut pick = |side: Option<usize>, finding: Finding<'a>| {
            found.extend(side.is_none().then_some(finding));
            all[side.unwrap_or(OURS)]
        };
        let chosen = [OURS, THEIRS].into_iter().find(|&side| all[other(side)].has_made_way(all[BASE]));
        let name = pick(
            changed_side(all.map(|it| &it.name)).or(chosen),
            Finding::Names([ours, theirs].map(|it| it.name.clone())),
        );
        let outer = pick(changed_side(all.map(|it| it.outer)), Finding::Outers([ours.outer, theirs.outer]));
        let placed = [ours, theirs].into_iter().find(|it| it.name == name.name && it.outer == outer.outer);
        let generation = placed.map_or(ours.header.generation.max(theirs.header.generation), |it| it.header.generation);
        let [old, our_flags, their_flags] = all.map(|it| it.header.flags);
        let flags = (our_flags & their_flags) | ((our_flags | their_flags) & !old);
        let archetypes = all.map(|it| Value::Reference(it.archetype));
        let archetype = match merge.at(Step::Member("@archetype"), |merge| merge.value(archetypes.each_ref().map(Some)))
        {
            Some(Value::Reference(archetype)) => archetype,
            _ => ours.archetype,
        };

        let class_side = changed_side(all.map(|it| it.class.path()));
        let content = if class_side.is_some() && !are_at_odds(ours, theirs) {
            let with_class = all[class_side.unwrap_or(OURS)];
            let versions = [with_class, ours, theirs].into_iter().map(|it| &it.versions).find(|it| !it.is_empty());
            let class = (with_class.class, versions.cloned().unwrap_or_default());
            Self::merge_values(base, [ours, theirs], class, merge)
        } else {
            // Values of different versions do not mix, so one side's must do. A load migrates them if they are old.
            let by_values = changed_side([base, Some(ours), Some(theirs)].map(|it| it.map(|it| &it.values)));
            let side =
                if ours.values == theirs.values && ours.versions < theirs.versions { Some(THEIRS) } else { by_values };
            pick(class_side.and(side), Finding::Classes([ours.class, theirs.class])).clone()
        };
        let header = Header { flags, generation, rank: ours.header.rank.max(theirs.header.rank), ..ours.header };
        Object { outer: outer.outer, name: name.name.clone(), header, archetype, ..content }
    }

    fn merge_values(
        base: Option<&Self>,
        [ours, theirs]: [&Self; 2],
        (class, versions): (&'a StoredClass, Vec<u32>),
        merge: &mut ValueMerge<'_, 'a>,
    ) -> Self {
        let none = Members::new();
        let overrides = [base.map_or(&[][..], |base| &base.overrides), &ours.overrides, &theirs.overrides];
        let [old, we_have, they_have] = overrides.map(AHashSet::from_iter);
        let is_kept = |path| !old.contains(&path) || (we_have.contains(&path) && they_have.contains(&path));
        let mut merged = Object {
            class,
            versions,
            values: merge.members([base.map_or(&none, |base| &base.values), &ours.values, &theirs.values]),
            shadowed: merge.members([base.map_or(&none, |base| &base.shadowed), &ours.shadowed, &theirs.shadowed]),
            overrides: merge_order(overrides, is_kept).0,
            types: [ours, theirs].into_iter().chain(base).flat_map(|it| it.types.clone()).collect(),
            name: ours.name.clone(),
            ..*ours
        };
        // Each side may have given a type a member or variant that the other lacks, and used it in the same value.
        let fields: [for<'o> fn(&'o Self) -> &'o Members<'a>; 2] = [|it| &it.values, |it| &it.shadowed];
        let [values, shadowed] = fields.map(|field| {
            let mut settle = |(&name, value): (&&'a str, &Value<'a>)| {
                if merged.type_for(name, value).is_some() {
                    return Some((name, value.clone()));
                }
                let sides = [ours, theirs].map(|it| field(it).get(name).cloned());
                merge.disputes.push(Dispute { path: vec![Step::Member(name)], sides: Sides::Values(sides.clone()) });
                sides.into_iter().next()?.map(|ours| (name, ours))
            };
            field(&merged).iter().filter_map(&mut settle).collect()
        });
        (merged.values, merged.shadowed) = (values, shadowed);
        merged
    }
}

fn are_at_odds(ours: &Object<'_>, theirs: &Object<'_>) -> bool {
    !ours.versions.is_empty() && !theirs.versions.is_empty() && ours.versions != theirs.versions
}
