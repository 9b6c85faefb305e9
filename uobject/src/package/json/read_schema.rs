//! Reading the `types` and `classes` of a JSON package.

use ahash::AHashMap;

use super::node::{Node, Pair, items_of, pairs_of};
use super::read_value::read_integer;
use crate::error::Result;
use crate::package::document::check_class_path;
use crate::package::document::schema::{Member, Schema, Shape, StoredClass, Ty};

pub(super) fn read_type(node: Node<'_>, schema: &mut Schema) -> Result<Ty> {
    schema.parse(&node.text()?).map_err(|error| node.blame(error))
}

fn read_members(node: Option<Node<'_>>, schema: &mut Schema) -> Result<Vec<Member>> {
    let member = |pair: Pair<'_>| Ok(Member { name: pair.name.into(), ty: read_type(pair.value, schema)? });
    pairs_of(node)?.into_iter().map(member).collect()
}

fn read_record(node: Option<Node<'_>>, schema: &mut Schema) -> Result<Ty> {
    read_members(node, schema).and_then(|members| schema.record(members))
}

fn read_numbers<N: TryFrom<u128>>(node: Option<Node<'_>>) -> Result<Vec<(String, N)>> {
    pairs_of(node)?.into_iter().map(|pair| Ok((pair.name.into(), read_integer(pair.value)?))).collect()
}

pub(super) fn read_types(node: Option<Node<'_>>, schema: &mut Schema) -> Result<()> {
    let pairs = pairs_of(node)?;
    let declare = |pair: &Pair<'_>| schema.declare(&pair.name).map_err(|error| pair.key.blame(error));
    let declared: Vec<Ty> = pairs.iter().map(declare).collect::<Result<_>>()?;
    for (ty, Pair { value, .. }) in declared.into_iter().zip(pairs) {
        read_shape(value, schema).and_then(|shape| schema.define(ty, shape)).map_err(|error| value.blame(error))?;
    }
    Ok(())
}

fn read_shape(node: Node<'_>, schema: &mut Schema) -> Result<Shape> {
    match node.fields(["struct", "enum", "flags"])? {
        [members @ Some(_), None, None] => read_members(members, schema).map(Shape::Record),
        [None, Some(variants), None] => {
            let variant =
                |pair: Pair<'_>| Ok(Member { name: pair.name.into(), ty: read_record(Some(pair.value), schema)? });
            variants.pairs()?.into_iter().map(variant).collect::<Result<_>>().map(Shape::Enum)
        }
        [None, None, flags @ Some(_)] => read_numbers(flags).map(Shape::Flags),
        _ => Err(node.expected("exactly one of `struct`, `enum` and `flags`")),
    }
}

pub(super) fn read_classes(node: Option<Node<'_>>, schema: &mut Schema) -> Result<AHashMap<String, StoredClass>> {
    let class = |pair: Pair<'_>| {
        let class = read_class(&pair.name, Some(pair.value), schema).map_err(|error| pair.key.blame(error))?;
        Ok((pair.name.into(), class))
    };
    pairs_of(node)?.into_iter().map(class).collect()
}

/// A class that the file does not declare has no node.
pub(super) fn read_class(key: &str, node: Option<Node<'_>>, schema: &mut Schema) -> Result<StoredClass> {
    let [version, bases, properties, nonempty] =
        node.map_or(Ok([None; 4]), |node| node.fields(["version", "bases", "properties", "nonempty_defaults"]))?;
    let class = StoredClass {
        key: key.to_owned(),
        version: version.map(read_integer).transpose()?,
        bases: read_numbers(bases)?,
        properties: read_record(properties, schema)?,
        nonempty_defaults: items_of(nonempty)?
            .into_iter()
            .map(|path| Ok(path.text()?.into()))
            .collect::<Result<_>>()?,
    };
    check_class_path(class.path()).map(|()| class)
}
