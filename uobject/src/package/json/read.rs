//! Reading a JSON package, whose keys may come in any order.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;

use super::node::{Node, Pair, Source, UNNAMED, items_of, pairs_of};
use super::read_order::{arrange, split_key};
use super::read_schema::{read_class, read_classes, read_type, read_types};
use super::read_value::{Note, ValueReader, fold, read_integer};
use crate::error::{Error, Result, did_you_mean, error};
use crate::file::{Decoded, decode_text};
use crate::name::{check_package_path, split_number};
use crate::package::document::builder::Builder;
use crate::package::document::past::Past;
use crate::package::document::schema::StoredClass;
use crate::package::document::table::{FLAG_NAMES, Header, Link};
use crate::package::document::{FillGaps, check_import, check_version};
use crate::package::{Document, Format};

const KEYS: [&str; 9] =
    ["uobject", "package", "objects", "classes", "types", "generation", "next_generation", "next_numbers", "moved"];
const OBJECT_KEYS: [&str; 10] =
    ["class", "anchor", "after", "generation", "rank", "flags", "archetype", "overrides", "properties", "kept"];

type ObjectFields<'a> = [Option<Node<'a>>; OBJECT_KEYS.len()];

/// Refuses the values of keys that only the other version of the format has.
fn refuse_keys(version: u32, values: &[Option<Node<'_>>]) -> Result<()> {
    let foreign = |value: &Node<'_>| value.blame(error!(Corrupt, "format version {version} does not have this key"));
    values.iter().flatten().next().map(foreign).map_or(Ok(()), Err)
}

fn read_past([generation, next_generation, next_numbers, moved]: [Option<Node<'_>>; 4]) -> Result<Past> {
    let address = |node: Node<'_>| {
        node.text().and_then(|text| check_import(&text).map(|()| text.into_owned())).map_err(|error| node.blame(error))
    };
    let number = |pair: Pair<'_>| Ok((pair.name.into(), read_integer(pair.value)?));
    let forward = |pair: Pair<'_>| Ok((address(pair.key)?, address(pair.value)?));
    let past = Past {
        generation: generation.map_or(Ok(0), read_integer)?,
        next_generation: next_generation.map_or(Ok(0), read_integer)?,
        next_numbers: pairs_of(next_numbers)?.into_iter().map(number).collect::<Result<_>>()?,
        moved: pairs_of(moved)?.into_iter().map(forward).collect::<Result<_>>()?,
    };
    past.check().map(|()| past).map_err(|error| next_numbers.into_iter().fold(error, |error, node| node.blame(error)))
}

fn not_a_package(why: &str) -> Error {
    error!(Corrupt, "not a package: {why}")
}

pub(crate) fn read(bytes: Vec<u8>, file: Option<&str>, fill: Option<FillGaps<'_>>) -> Result<Document> {
    let neither = "it is neither of the binary format nor JSON";
    let mut start = bytes.iter().take(4096).filter(|byte| byte.is_ascii_graphic());
    let is_json = start.next() == Some(&b'{');
    let file = file.unwrap_or(UNNAMED);
    let Decoded { text, warning, .. } =
        decode_text(bytes, file).map_err(|error| if is_json { error } else { not_a_package(neither) })?;
    let source = Source { text: &text, file };
    match text.trim_start().chars().next() {
        None => return Err(source.at(0, not_a_package("it is empty"))),
        Some('{' | '/' | '<') => {}
        Some(_) => return Err(source.at(0, not_a_package(neither))),
    }
    let root = source.root()?;
    // A newer version may have other keys, so the version comes first.
    let version = root.all_pairs()?.into_iter().find(|pair| pair.name.eq_ignore_ascii_case("uobject"));
    let version =
        version.ok_or_else(|| root.blame(not_a_package("it has no key `uobject` with the format's version")))?;
    let (node, version) = (version.value, read_integer(version.value)?);
    check_version(version).map_err(|error| node.blame(error))?;

    let [_, package, objects, classes, types, past @ ..] = root.fields(KEYS)?;
    refuse_keys(version, if version == 1 { &past } else { &[] })?;
    let package = root.require("package", package)?;
    let path = package.text()?;
    check_package_path(&path).map_err(|error| package.blame(error))?;
    let mut builder = Builder::default();
    (builder.past, builder.is_version_1) = (read_past(past)?, version == 1);
    read_types(types, &mut builder.schema)?;
    let declared = read_classes(classes, &mut builder.schema)?;
    let objects = objects.map_or(Ok(Vec::new()), Node::all_pairs)?;
    let fields: Vec<_> = objects.iter().map(|object| object.value.fields(OBJECT_KEYS)).collect::<Result<_>>()?;
    fields.iter().try_for_each(|own| refuse_keys(version, if version == 1 { &own[2..4] } else { &own[4..5] }))?;
    let (order, positions) = arrange(&objects, |index| [fields[index][1], fields[index][2]])?;

    let values = ValueReader { builder, objects: positions, own_prefix: fold(&path) + "." };
    let mut reader = ObjectReader { values, declared, used: AHashMap::new(), fill };
    reader.add_classes(order.iter().map(|&(index, _)| (&objects[index], fields[index][0])))?;
    for &(index, depth) in &order {
        let object = &objects[index];
        reader.object(object, fields[index], depth).map_err(|error| object.key.blame(error.context(&object.name)))?;
    }
    let mut document = reader.values.builder.finish(path.into(), Format::Json);
    let lines = line_numbers(&text, &objects);
    document.lines = order.into_iter().map(|(index, _)| lines[index]).collect();
    document.warning = warning;
    document.file = Some(file.into());
    document.check_archetypes().map(|()| document)
}

fn line_numbers(text: &str, objects: &[Pair<'_>]) -> Vec<u32> {
    let (mut line, mut counted) = (1, 0);
    let line_of = |object: &Pair<'_>| {
        line += text[counted..object.key.offset()].bytes().filter(|&byte| byte == b'\n').count() as u32;
        counted = object.key.offset();
        line
    };
    objects.iter().map(line_of).collect()
}

struct ObjectReader<'a> {
    values: ValueReader,
    declared: AHashMap<String, StoredClass>,
    used: AHashMap<String, u32>,
    fill: Option<FillGaps<'a>>,
}

impl ObjectReader<'_> {
    /// Completing a class can change how its types are encoded, so this comes before any value.
    fn add_classes<'a>(&mut self, objects: impl Iterator<Item = (&'a Pair<'a>, Option<Node<'a>>)>) -> Result<()> {
        let builder = &mut self.values.builder;
        for (object, class) in objects {
            let node = object.value.require("class", class)?;
            let key = node.text()?;
            if !self.used.contains_key(&*key) {
                let declared = self.declared.remove(&*key);
                let class = declared.map_or_else(|| read_class(&key, None, &mut builder.schema), Ok);
                let class = class.map_err(|error| node.blame(error))?;
                self.fill
                    .map_or(Ok(()), |fill| fill(&mut builder.schema, &class))
                    .map_err(|error| node.blame(error))?;
                self.used.insert(key.into(), builder.add_class(class));
            }
        }
        Ok(())
    }

    fn object(&mut self, object: &Pair<'_>, fields: ObjectFields<'_>, depth: u32) -> Result<()> {
        let [class, _, _, generation, rank, flags, archetype, overrides, properties, kept] = fields;
        let values = &mut self.values;
        let (stem, suffix) = split_number(split_key(&object.name).1);
        let mut header = Header {
            depth,
            stem: values.builder.string(stem),
            suffix,
            class: self.used[&*object.value.require("class", class)?.text()?],
            flags: items_of(flags)?.into_iter().try_fold(0, |flags, node| read_flag(node).map(|flag| flags | flag))?,
            archetype: archetype.map_or(Ok(Link::NONE), |node| values.link(node))?,
            rank: rank.map_or(Ok(0), read_integer)?,
            generation: generation.map_or(Ok(0), read_integer)?,
            has_notes: false,
        };
        let record = values.builder.classes()[header.class as usize].properties;
        values.record(record, properties, 1, true)?;

        let mut notes = properties.map_or(Ok(Vec::new()), |node| values.notes(record, node))?;
        items_of(overrides)?
            .into_iter()
            .try_for_each(|node| node.text().map(|path| notes.push(Note::Override(path.into()))))?;
        for Pair { name, value: node, .. } in pairs_of(kept)? {
            let ty = read_type(node.require("type", node.fields(["type", "value"])?[0])?, &mut values.builder.schema)?;
            // Here a `null` is a value.
            let value = node.all_pairs()?.into_iter().find(|pair| pair.name.eq_ignore_ascii_case("value"));
            notes.push(Note::Kept(name.into(), ty, node.require("value", value.map(|pair| pair.value))?));
        }
        let (mut overrides, mut kept) = (BTreeSet::new(), BTreeMap::new());
        for note in notes {
            match note {
                Note::Override(path) => _ = overrides.insert(path),
                Note::Kept(path, ty, node) => _ = kept.insert(path, (ty, node)),
            }
        }
        header.has_notes = !overrides.is_empty() || !kept.is_empty();
        if header.has_notes {
            values.builder.start_notes(&Vec::from_iter(overrides), kept.len());
        }
        for (path, (ty, node)) in kept {
            values.builder.start_kept(&path, ty);
            values.value(ty, node, 1)?;
        }
        values.builder.end_object(header)
    }
}

fn read_flag(node: Node<'_>) -> Result<u32> {
    let name = node.text()?;
    let bit = FLAG_NAMES.iter().position(|known| known.eq_ignore_ascii_case(&name));
    let unknown = || node.blame(error!(NotFound, "no flag is named `{name:.60}`{}", did_you_mean(&name, FLAG_NAMES)));
    bit.map(|bit| 1 << bit).ok_or_else(unknown)
}
