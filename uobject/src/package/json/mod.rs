//! The JSON format, as a translation of a [`Document`](super::Document).

mod cursor;
mod node;
mod printer;
mod read;
mod read_order;
mod read_schema;
mod read_value;
mod skim;
mod write;
mod write_properties;
mod write_value;

use super::document::leaf::Leaf;
use super::document::schema::{Schema, Shape, Ty};
pub(crate) use node::{UNNAMED, check_embedded};
pub(crate) use read::read;
pub(crate) use read_value::encode_value;
pub(crate) use skim::Skimmer;
pub(crate) use write::{write, write_with_softs};
pub(crate) use write_value::{one_line, split_flags};

/// Whether `null` is a value of this type, so that an option must put its content in brackets.
fn can_be_null(schema: &Schema, ty: Ty) -> bool {
    matches!(schema[ty], Shape::Option(_) | Shape::Leaf(Leaf::Json | Leaf::Any))
}

/// Whether a map with these keys is a JSON object. Any other is a list of pairs.
fn suits_as_key(schema: &Schema, ty: Ty) -> bool {
    matches!(schema[ty], Shape::Leaf(Leaf::Text | Leaf::Name | Leaf::Path | Leaf::Int(_) | Leaf::UInt(_)))
}
