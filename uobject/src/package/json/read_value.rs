//! Encoding a JSON value by the type that its file declares.

use std::borrow::Cow;
use std::time::Duration;

use ahash::AHashMap;

use super::node::{Node, Pair, Source, UNNAMED, compact};
use super::{can_be_null, suits_as_key};
use crate::error::{Error, Result, did_you_mean, error};
use crate::package::document::builder::Builder;
use crate::package::document::check_import;
use crate::package::document::keys::{END, INHERITED, OVERRIDE, split_note};
use crate::package::document::leaf::Leaf;
use crate::package::document::limits::descend;
use crate::package::document::schema::{Shape, Ty};
use crate::package::document::table::Link;
use crate::package::document::wire::{Output, write_record};
use crate::realm::plain_path;
use crate::reflect::decimal::{Whole, exact_seconds};
use crate::reflect::{Scalar, names_match};

/// A key in the form in which it is looked up.
pub(super) fn fold(key: &str) -> String {
    key.chars().map(|c| if c == ':' { '.' } else { c.to_ascii_lowercase() }).collect()
}

pub(super) enum Note<'a> {
    Override(String),
    Kept(String, Ty, Node<'a>),
}

pub(super) struct ValueReader {
    pub builder: Builder,
    /// The position of each object, by its folded key and its anchor.
    pub objects: AHashMap<String, u32>,
    /// The folded path of the package, with a dot after it.
    pub own_prefix: String,
}

/// Adds one value that stands alone to the data of `builder`. Its references all become imports.
pub(crate) fn encode_value(json: &str, ty: Ty, builder: Builder) -> Result<Builder> {
    let mut reader = ValueReader { builder, objects: AHashMap::new(), own_prefix: String::new() };
    let source = Source { text: json, file: UNNAMED };
    // A place in this text is none in the file.
    let read = source.root().and_then(|node| reader.value(ty, node, 1));
    read.map(|()| reader.builder).map_err(|error| Error::new(error.kind(), error.message()))
}

impl AsMut<Vec<u8>> for ValueReader {
    fn as_mut(&mut self) -> &mut Vec<u8> {
        &mut self.builder.data
    }
}

impl ValueReader {
    pub fn link(&mut self, node: Node<'_>) -> Result<Link> {
        let text = if node.is_null() { Cow::Borrowed("") } else { node.text()? };
        if text.is_empty() || text.eq_ignore_ascii_case("None") {
            return Ok(Link::NONE);
        }
        let folded = fold(&text);
        if let Some(&index) = self.objects.get(folded.strip_prefix(&self.own_prefix).unwrap_or(&folded)) {
            return Ok(Link::object(index as usize));
        }
        check_import(&text).map_err(|error| node.blame(error.context(format_args!("`{text:.80}` is no reference"))))?;
        Ok(self.builder.import(&text))
    }

    pub fn value(&mut self, ty: Ty, node: Node<'_>, depth: usize) -> Result<()> {
        match self.builder.schema[ty] {
            Shape::Leaf(leaf) => self.leaf(leaf, ty, node),
            Shape::Object => self.link(node).map(|link| link.write(&mut self.builder.data)),
            Shape::Flags(ref names) => read_flags(names, node).map(|bits| self.builder.data.put_wide(bits)),
            _ => descend(depth).and_then(|depth| self.parts(ty, node, depth)),
        }
        .map_err(|error| node.blame(error))
    }

    fn parts(&mut self, ty: Ty, node: Node<'_>, depth: usize) -> Result<()> {
        match self.builder.schema[ty] {
            Shape::Option(item) => self.option(item, node, depth),
            Shape::List(item) => {
                let items = node.items()?;
                self.builder.data.put_count(items.len());
                items.into_iter().try_for_each(|node| self.value(item, node, depth))
            }
            Shape::Map(key, value) => self.map([key, value], node, depth),
            Shape::Tuple(ref items) => self.tuple(&items.clone(), node, depth),
            Shape::Enum(_) => self.variant(ty, node, depth),
            _ => self.record(ty, Some(node), depth, false).map(drop),
        }
    }

    fn option(&mut self, item: Ty, node: Node<'_>, depth: usize) -> Result<()> {
        self.builder.data.push((!node.is_null()).into());
        match node {
            _ if node.is_null() => Ok(()),
            _ if can_be_null(&self.builder.schema, item) && node.raw.starts_with('[') => {
                self.tuple(&[item], node, depth)
            }
            _ => self.value(item, node, depth),
        }
    }

    fn tuple(&mut self, types: &[Ty], node: Node<'_>, depth: usize) -> Result<()> {
        let items = node.items()?;
        if items.len() != types.len() {
            return Err(node.blame(error!(WrongType, "expected {} items, found {}", types.len(), items.len())));
        }
        if types.is_empty() {
            self.builder.data.push(0);
        }
        types.iter().zip(items).try_for_each(|(&ty, node)| self.value(ty, node, depth))
    }

    fn map(&mut self, [key, value]: [Ty; 2], node: Node<'_>, depth: usize) -> Result<()> {
        if suits_as_key(&self.builder.schema, key) {
            let pairs = node.all_pairs()?;
            self.builder.data.put_count(pairs.len());
            pairs.into_iter().try_for_each(|pair| {
                self.value(key, pair.key, depth)?;
                self.value(value, pair.value, depth)
            })
        } else {
            let pairs = node.items()?;
            self.builder.data.put_count(pairs.len());
            pairs.into_iter().try_for_each(|pair| self.tuple(&[key, value], pair, depth))
        }
    }

    /// The position of the member or variant that `name` means.
    fn find(&self, of: Ty, name: &str) -> Option<usize> {
        let members = self.builder.schema.members(of);
        let exact = members.iter().position(|member| member.name == name);
        exact.or_else(|| members.iter().position(|member| names_match(&member.name, name)))
    }

    fn variant(&mut self, ty: Ty, node: Node<'_>, depth: usize) -> Result<()> {
        let (record, fields) = self.start_variant(ty, node)?;
        if self.builder.schema.members(record).is_empty() {
            Ok(())
        } else {
            self.record(record, fields, depth, false).map(drop)
        }
    }

    /// Writes which variant it is, and returns the type and the node of its fields.
    fn start_variant<'a>(&mut self, ty: Ty, node: Node<'a>) -> Result<(Ty, Option<Node<'a>>)> {
        let pairs = if node.raw.starts_with('{') { node.pairs()? } else { Vec::new() };
        let (name, fields) = match <[Pair<'_>; 1]>::try_from(pairs) {
            Ok([pair]) => (pair.name, Some(pair.value)),
            Err(_) if node.is_text() => (node.text()?, None),
            Err(_) => return Err(node.expected(format_args!("a variant of {}", self.builder.schema.spelling(ty)))),
        };
        let known = self.find(ty, &name);
        let schema = &mut self.builder.schema;
        let index = match known {
            Some(index) => index,
            None => schema.record(Vec::new()).and_then(|record| schema.set_member(ty, &name, record))?,
        };
        let record = schema.members(ty)[index].ty;
        if let Some(fields) = fields.filter(|_| schema.members(record).is_empty()) {
            // A variant without fields is encoded without a mask, so only a new one can be given some.
            if !self.arrange(record, Some(fields))?.is_empty() && known.is_some() {
                return Err(fields.blame(error!(WrongType, "the variant `{name:.60}` is declared without fields")));
            }
        }
        self.builder.data.put_count(index);
        Ok((record, fields))
    }

    /// The given members in the order of their type, which gains those that it does not declare.
    fn arrange<'a>(&mut self, ty: Ty, node: Option<Node<'a>>) -> Result<Vec<(usize, Pair<'a>)>> {
        let mut members = Vec::new();
        for pair in node.map_or(Ok(Vec::new()), Node::all_pairs)? {
            if (pair.name == END && pair.value.is_null()) || split_note(&pair.name).is_some() {
                continue;
            }
            let known = self.find(ty, &pair.name);
            let index = known.map_or_else(|| self.builder.schema.set_member(ty, &pair.name, Ty::of(Leaf::Any)), Ok);
            members.push((index.map_err(|error| pair.key.blame(error))?, pair));
        }
        members.sort_by_key(|&(index, _)| index);
        match members.windows(2).find(|neighbours| neighbours[0].0 == neighbours[1].0) {
            Some(twins) => Err(twins[1].1.repeated()),
            None => Ok(members),
        }
    }

    /// What stands beside the members of an object's properties, and of the structs among them.
    pub fn notes<'a>(&self, ty: Ty, node: Node<'a>) -> Result<Vec<Note<'a>>> {
        let (mut notes, mut pending) = (Vec::new(), vec![(String::new(), ty, node)]);
        while let Some((path, ty, node)) = pending.pop() {
            for pair in if node.raw.contains('@') { node.pairs()? } else { Vec::new() } {
                let (name, ending) = split_note(&pair.name).unwrap_or((&pair.name, ""));
                let member = self.find(ty, name).map(|index| &self.builder.schema.members(ty)[index]);
                let path = format!("{path}{}", member.map_or(name, |member| &member.name));
                match (ending, member) {
                    (OVERRIDE, _) => match pair.value.raw {
                        "true" => notes.push(Note::Override(path)),
                        "false" => {}
                        _ => return Err(pair.value.expected("`true` or `false`")),
                    },
                    (INHERITED, Some(member)) => notes.push(Note::Kept(path + INHERITED, member.ty, pair.value)),
                    (_, Some(member)) if matches!(self.builder.schema[member.ty], Shape::Record(_)) => {
                        pending.push((path + ".", member.ty, pair.value));
                    }
                    _ => {}
                }
            }
        }
        Ok(notes)
    }

    /// Says whether it has any member. Among properties, a struct without any is left out.
    pub fn record(&mut self, ty: Ty, node: Option<Node<'_>>, depth: usize, is_properties: bool) -> Result<bool> {
        let given = self.arrange(ty, node)?;
        let (mut rest, members) = (given.iter().peekable(), given.last().map_or(0, |(last, _)| last + 1));
        let write = |this: &mut Self, index: usize| {
            let Some((_, pair)) = rest.next_if(|(given, _)| *given == index) else { return Ok(false) };
            let (ty, start) = (this.builder.schema.members(ty)[index].ty, this.builder.data.len());
            let read = match this.builder.schema[ty] {
                Shape::Record(_) if is_properties => descend(depth)
                    .and_then(|depth| this.record(ty, Some(pair.value), depth, true))
                    .inspect(|&has_any| _ = (!has_any).then(|| this.builder.data.truncate(start))),
                _ => this.value(ty, pair.value, depth).map(|()| true),
            };
            read.map_err(|error| pair.value.blame(error))
                .map_err(|error| if depth == 1 { error.context(&pair.name) } else { error })
        };
        write_record(self, 0..members, write)
    }

    fn leaf(&mut self, leaf: Leaf, ty: Ty, node: Node<'_>) -> Result<()> {
        if leaf == Leaf::Soft
            && let Ok(address) = node.text()
            && address.starts_with('/')
            && check_import(&address).is_ok()
        {
            self.builder.note_soft(&address);
            return leaf.write(&Scalar::Soft(&plain_path(&address)), &mut self.builder.data);
        }
        let spelling = self.builder.schema.spelling(ty);
        let text;
        let scalar = match leaf {
            Leaf::Json | Leaf::Any => Some(Scalar::Foreign(compact(node.raw).into())),
            Leaf::Soft | Leaf::Class if node.is_null() => Some(Scalar::Text("")),
            Leaf::Text | Leaf::Name | Leaf::Path | Leaf::Soft | Leaf::Class => {
                text = node.text()?;
                Some(Scalar::Text(&text))
            }
            Leaf::Char => node.text()?.parse().ok().map(Scalar::Char),
            Leaf::Bool => node.digits()?.to_ascii_lowercase().parse().ok().map(Scalar::Bool),
            Leaf::Duration => parse_duration(&node.digits()?).map(Scalar::Duration),
            _ => parse_number(leaf, &node.digits()?)
                .map(|number| number.ok_or_else(|| error!(OutOfRange, "{:.60} does not fit in {spelling}", node.raw)))
                .transpose()?,
        };
        leaf.write(&scalar.ok_or_else(|| node.expected(spelling))?, &mut self.builder.data)
    }
}

/// Nothing if `text` is no number, and nothing inside if the number does not fit.
fn parse_number(leaf: Leaf, text: &str) -> Option<Option<Scalar<'static>>> {
    let float: f64 = text.parse().ok()?;
    let overflows = |is_infinite: bool| is_infinite && text.contains(|c: char| c.is_ascii_digit());
    // A tool may have rewritten 1000 as 1000.0 or 1e3.
    // Digits after the point that a float would not keep do not count.
    let rounded =
        || (float.fract() == 0.0 && float.abs() < (1u64 << 53) as f64).then(|| Whole::parse(&float.to_string()).ok());
    let whole = Whole::parse(text).ok().or_else(|| rounded()?);
    Some(match leaf {
        Leaf::Int(bits) => {
            whole.and_then(Whole::to).filter(|n: &i128| matches!(n >> (bits - 1), 0 | -1)).map(Scalar::Int)
        }
        Leaf::UInt(bits) => {
            whole.and_then(Whole::to).filter(|n: &u128| n.leading_zeros() >= 128 - bits).map(Scalar::UInt)
        }
        Leaf::F32 => text.parse().ok().filter(|n: &f32| !overflows(n.is_infinite())).map(Scalar::F32),
        _ => (!overflows(float.is_infinite())).then_some(Scalar::F64(float)),
    })
}

pub(super) fn read_integer<N: TryFrom<u128>>(node: Node<'_>) -> Result<N> {
    match parse_number(Leaf::UInt(128), &node.digits()?) {
        Some(Some(Scalar::UInt(number))) => number.try_into().ok(),
        _ => None,
    }
    .ok_or_else(|| node.expected(format_args!("a whole number that fits in {}", std::any::type_name::<N>())))
}

fn parse_duration(text: &str) -> Option<Duration> {
    match exact_seconds(text) {
        Some((false, span)) => Some(span),
        _ => Duration::try_from_secs_f64(text.parse().ok()?).ok(),
    }
}

fn read_flags(names: &[(String, u128)], node: Node<'_>) -> Result<u128> {
    node.items()?.into_iter().try_fold(0, |bits, item| {
        let text = item.digits()?;
        let exact = names.iter().find(|(name, _)| item.is_text() && *name == text);
        let named = exact.or_else(|| names.iter().find(|(name, _)| item.is_text() && names_match(name, &text)));
        match named {
            Some((_, own)) => Ok(bits | own),
            None => read_integer(item).map(|own: u128| bits | own).map_err(|_| {
                let hint = did_you_mean(&text, names.iter().map(|(name, _)| &**name));
                item.blame(error!(NotFound, "the flag `{text:.60}` is not declared under `types`{hint}"))
            }),
        }
    })
}
