//! Making a document of the merged objects.

use std::collections::BTreeMap;

use ahash::{AHashMap, AHashSet};

use super::objects::{Object, versions_of};
use super::past::merged_past;
use super::tree::Tree;
use super::value::{Target, Targets, Writer, member_type};
use super::{BASE, OURS, THEIRS};
use crate::error::Result;
use crate::name::split_number;
use crate::package::document::adopt::{Adoption, alike};
use crate::package::document::builder::Builder;
use crate::package::document::order::depth_first;
use crate::package::document::schema::{Schema, StoredClass, Ty};
use crate::package::document::table::{Header, Link, compare_names};
use crate::package::{Document, Format};

struct Output<'t, 'a> {
    tree: &'t Tree<'t, 'a>,
    /// By identity.
    positions: Vec<Option<usize>>,
}

impl Targets for Output<'_, '_> {
    fn link(&self, target: Target<'_>, builder: &mut Builder) -> Link {
        match target {
            Target::Nothing => Link::NONE,
            Target::Object(id) => self.positions[id].map_or(Link::NONE, Link::object),
            Target::Path(address) => builder.import(address),
        }
    }

    fn soft_path(&self, target: Target<'_>) -> String {
        match target {
            Target::Nothing => String::new(),
            Target::Object(id) => self.tree.path(Some(id)),
            Target::Path(path) => path.to_owned(),
        }
    }
}

pub(super) fn document(tree: &Tree<'_, '_>) -> Result<Document> {
    let documents = tree.identities.versions.each_ref().map(|version| version.document);
    let mut builder = Builder::default();
    // Two files of the old version lack what the new one has to say, and their readers may not know it.
    builder.is_version_1 = documents[OURS].version == 1 && documents[THEIRS].version == 1;
    let (mut inner, mut ranks) = (tree.inner.clone(), vec![0; tree.objects.len()]);
    if builder.is_version_1 {
        for siblings in &mut inner {
            siblings
                .iter()
                .filter(|&&id| tree.objects[id].header.rank > 0)
                .zip(1..)
                .for_each(|(&id, rank)| ranks[id] = rank);
            siblings.sort_by(|&a, &b| {
                compare_names(split_number(&tree.objects[a].name), split_number(&tree.objects[b].name))
            });
        }
    } else {
        builder.past = merged_past(tree);
        let old = AHashSet::from_iter(&documents[BASE].softs);
        let new = documents[THEIRS].softs.iter().chain(&documents[OURS].softs).filter(|soft| !old.contains(soft));
        documents[BASE].softs.iter().chain(new).for_each(|address| builder.note_soft(address));
    }

    let order = depth_first(&inner);
    let mut output = Output { tree, positions: vec![None; tree.objects.len()] };
    order.iter().enumerate().for_each(|(position, &(id, _))| output.positions[id] = Some(position));
    // The schema is complete before any value is written.
    let mut declared = AHashMap::new();
    let mut layouts = Vec::new();
    for object in order.iter().map(|&(id, _)| &tree.objects[id]) {
        let class = match declared.get(&(object.class.path(), &object.versions)) {
            Some(&class) => class,
            None => declare(object, documents, &mut builder)?,
        };
        declared.insert((object.class.path(), &object.versions), class);
        layouts.push((class, kept_types(object, builder.classes()[class as usize].properties, &mut builder.schema)?));
    }
    let schema = &builder.schema.clone();
    for ((id, depth), (class, kept)) in order.into_iter().zip(layouts) {
        let object = &tree.objects[id];
        let (stem, suffix) = split_number(&object.name);
        let (stem, archetype) = (builder.string(stem), output.link(object.archetype, &mut builder));
        let members = schema.members(builder.classes()[class as usize].properties);
        let mut writer = Writer { builder: &mut builder, schema, targets: &output };
        let is_property = |name: &str| kept.get(name).is_none_or(|kept| kept.is_shadowed);
        writer.members(members, |member| object.values.get(&*member.name).filter(|_| is_property(&member.name)))?;
        let has_notes = !object.overrides.is_empty() || !kept.is_empty();
        if has_notes {
            writer.builder.start_notes(&object.overrides, kept.len());
        }
        for (name, Kept { ty, is_shadowed }) in kept {
            writer.builder.start_kept(name, ty);
            writer.value(if is_shadowed { &object.shadowed[name] } else { &object.values[name] }, ty)?;
        }
        let generation = if builder.is_version_1 { 0 } else { object.header.generation };
        let (flags, rank) = (object.header.flags, ranks[id]);
        builder.end_object(Header { depth, stem, suffix, class, flags, archetype, rank, generation, has_notes })?;
    }
    Ok(builder.finish(tree.package.name.clone(), Format::Binary))
}

struct Kept {
    ty: Ty,
    is_shadowed: bool,
}

/// The values that the declared class has no place for. A load puts them where they belong.
fn kept_types<'a>(object: &Object<'a>, properties: Ty, schema: &mut Schema) -> Result<BTreeMap<&'a str, Kept>> {
    let mut kept = BTreeMap::new();
    for (values, is_shadowed) in [(&object.shadowed, true), (&object.values, false)] {
        for (&name, value) in values {
            if is_shadowed || !member_type(schema.members(properties), name).is_some_and(|ty| value.fits(schema, ty)) {
                let (source, ty) = object.type_for(name, value).expect("a merged value has a type");
                kept.insert(name, Kept { ty: Adoption::new(&source.schema).adopt(ty, schema)?, is_shadowed });
            }
        }
    }
    Ok(kept)
}

/// The object's class as the side that has changed it declares it, with the members that the other has added.
fn declare(object: &Object<'_>, documents: [&Document; 3], builder: &mut Builder) -> Result<u32> {
    let is_it = |class: &&StoredClass| {
        class.path() == object.class.path() && (class.version.is_none() || versions_of(class) == object.versions)
    };
    let [base, ours, theirs] = documents.map(|it| it.classes.iter().find(is_it).map(|class| (&it.schema, class)));
    let is_old = |(schema, class): (&Schema, &StoredClass)| {
        base.is_some_and(|(old_schema, old)| alike(schema, class.properties, old_schema, old.properties))
    };
    let mut sides = Vec::from_iter(ours.into_iter().chain(theirs));
    sides.sort_by_key(|&side| (side.1.version.is_none(), is_old(side)));
    let (schema, class) = sides[0];
    let properties = Adoption::new(schema).adopt(class.properties, &mut builder.schema)?;
    for &(schema, class) in &sides[1..] {
        for member in schema.members(class.properties) {
            let has = |schema: &Schema, record| member_type(schema.members(record), &member.name).is_some();
            if !has(&builder.schema, properties) && !base.is_some_and(|(schema, old)| has(schema, old.properties)) {
                let ty = Adoption::new(schema).adopt(member.ty, &mut builder.schema)?;
                builder.schema.set_member(properties, &member.name, ty)?;
            }
        }
    }
    let mut merged = StoredClass { key: class.path().to_owned(), properties, ..class.clone() };
    merged.add_nonempty_defaults(sides.iter().flat_map(|(_, class)| class.nonempty_defaults.clone()));
    Ok(builder.add_class(merged))
}
