//! Reading a JSON package, whose keys may come in any order.

use ahash::AHashMap;

use super::node::{Node, Pair, Source, UNNAMED, items_of, pairs_of};
use super::read_schema::{read_class, read_classes, read_type, read_types};
use super::read_value::{ValueReader, fold, read_integer};
use crate::error::{Error, Result, did_you_mean, error};
use crate::file::{Decoded, decode_text};
use crate::name::{check_object_name, check_package_path, split_number};
use crate::package::document::builder::Builder;
use crate::package::document::schema::StoredClass;
use crate::package::document::table::{FLAG_NAMES, Header, Link, compare_names};
use crate::package::document::{FillGaps, check_version};
use crate::package::{Document, Format};

const OBJECT_KEYS: [&str; 8] = ["class", "anchor", "flags", "archetype", "rank", "overrides", "properties", "kept"];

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
    check_version(read_integer(version.value)?).map_err(|error| version.value.blame(error))?;

    let [_, package, objects, classes, types] = root.fields(["uobject", "package", "objects", "classes", "types"])?;
    let package = root.require("package", package)?;
    let path = package.text()?;
    check_package_path(&path).map_err(|error| package.blame(error))?;
    let mut builder = Builder::default();
    read_types(types, &mut builder.schema)?;
    let declared = read_classes(classes, &mut builder.schema)?;
    let objects = objects.map_or(Ok(Vec::new()), Node::all_pairs)?;
    let (order, positions) = arrange(&objects)?;

    let values = ValueReader { builder, objects: positions, own_prefix: fold(&path) + "." };
    let mut reader = ObjectReader { values, declared, used: AHashMap::new(), fill };
    reader.add_classes(order.iter().map(|&(index, _)| &objects[index]))?;
    for &(index, depth) in &order {
        let object = &objects[index];
        reader.object(object, depth).map_err(|error| object.key.blame(error.context(&object.name)))?;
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

/// The key of the outer, unless that is the package, and the name.
fn split_key(key: &str) -> (Option<&str>, &str) {
    key.rsplit_once(['.', ':']).map_or((None, key), |(outer, name)| (Some(outer), name))
}

/// The position of each object among `objects` with its depth, in the order of a document.
type Order = Vec<(usize, u32)>;

/// Also returns the position in that order for each folded key and anchor.
fn arrange(objects: &[Pair<'_>]) -> Result<(Order, AHashMap<String, u32>)> {
    let mut by_key = AHashMap::with_capacity(objects.len());
    for (index, object) in objects.iter().enumerate() {
        check_object_name(split_key(&object.name).1).map_err(|error| object.key.blame(error))?;
        if by_key.insert(fold(&object.name), index as u32).is_some() {
            return Err(object.repeated());
        }
        if let [_, Some(anchor), ..] = object.value.fields(OBJECT_KEYS)? {
            let label = fold(&anchor.text()?);
            if !label.starts_with('#') || label.contains('.') || by_key.insert(label, index as u32).is_some() {
                return Err(anchor.expected("a label such as `#1` that no other object has"));
            }
        }
    }
    let outer_of = |object: &Pair<'_>| match split_key(&object.name).0 {
        None => Ok(None),
        Some(outer) => by_key.get(&fold(outer)).map(|&outer| Some(outer as usize)).ok_or_else(|| {
            object.key.blame(error!(NotFound, "the outer `{outer:.80}` of this object is not in the file"))
        }),
    };
    let outers: Vec<Option<usize>> = objects.iter().map(outer_of).collect::<Result<_>>()?;
    let order = walk_in_order(objects, &outers)?;

    let mut positions = vec![None; objects.len()];
    order.iter().zip(0..).for_each(|(&(index, _), position)| positions[index] = Some(position));
    if let Some(unreached) = positions.iter().position(Option::is_none) {
        return Err(objects[unreached].key.blame(error!(Cycle, "the outers of this object form a cycle")));
    }
    by_key.values_mut().for_each(|index| *index = positions[*index as usize].unwrap_or_default());
    Ok((order, by_key))
}

fn walk_in_order(objects: &[Pair<'_>], outers: &[Option<usize>]) -> Result<Order> {
    let names: Vec<_> = objects.iter().map(|object| split_number(split_key(&object.name).1)).collect();
    let compare = |&a: &usize, &b: &usize| outers[a].cmp(&outers[b]).then_with(|| compare_names(names[a], names[b]));
    let mut sorted: Vec<usize> = (0..objects.len()).collect();
    sorted.sort_by(compare);
    if let Some(twins) = sorted.windows(2).find(|pair| compare(&pair[0], &pair[1]).is_eq()) {
        return Err(objects[twins[1]].repeated());
    }
    let inside = |outer: Option<usize>| {
        let from = &sorted[sorted.partition_point(|&index| outers[index] < outer)..];
        from.iter().copied().take_while(move |&index| outers[index] == outer)
    };
    let (mut order, mut open) = (Vec::with_capacity(objects.len()), vec![inside(None)]);
    while let Some(siblings) = open.last_mut() {
        if let Some(index) = siblings.next() {
            order.push((index, open.len() as u32 - 1));
            open.push(inside(Some(index)));
        } else {
            open.pop();
        }
    }
    Ok(order)
}

struct ObjectReader<'a> {
    values: ValueReader,
    declared: AHashMap<String, StoredClass>,
    used: AHashMap<String, u32>,
    fill: Option<FillGaps<'a>>,
}

impl ObjectReader<'_> {
    /// Completing a class can change how its types are encoded, so this comes before any value.
    fn add_classes<'a>(&mut self, objects: impl Iterator<Item = &'a Pair<'a>>) -> Result<()> {
        let builder = &mut self.values.builder;
        for object in objects {
            let [class, ..] = object.value.fields(OBJECT_KEYS)?;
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

    fn object(&mut self, object: &Pair<'_>, depth: u32) -> Result<()> {
        let [class, _, flags, archetype, rank, overrides, properties, kept] = object.value.fields(OBJECT_KEYS)?;
        let values = &mut self.values;
        let (stem, suffix) = split_number(split_key(&object.name).1);
        let overrides = items_of(overrides)?.into_iter().map(Node::text).collect::<Result<Vec<_>>>()?;
        let mut kept = pairs_of(kept)?;
        kept.sort_by(|a, b| a.name.cmp(&b.name));
        let header = Header {
            depth,
            stem: values.builder.string(stem),
            suffix,
            class: self.used[&*object.value.require("class", class)?.text()?],
            flags: items_of(flags)?.into_iter().try_fold(0, |flags, node| read_flag(node).map(|flag| flags | flag))?,
            archetype: archetype.map_or(Ok(Link::NONE), |node| values.link(node))?,
            rank: rank.map_or(Ok(0), read_integer)?,
            has_notes: !overrides.is_empty() || !kept.is_empty(),
        };
        values.record(values.builder.classes()[header.class as usize].properties, properties, 1)?;
        if header.has_notes {
            values.builder.start_notes(&overrides, kept.len());
        }
        for Pair { name, value: node, .. } in kept {
            let ty = read_type(node.require("type", node.fields(["type", "value"])?[0])?, &mut values.builder.schema)?;
            // Here a `null` is a value.
            let value = node.all_pairs()?.into_iter().find(|pair| pair.name.eq_ignore_ascii_case("value"));
            values.builder.start_kept(&name, ty);
            values.value(ty, node.require("value", value.map(|pair| pair.value))?, 1)?;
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
