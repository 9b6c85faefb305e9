//! Reading JSON that was typed by hand without a declaration, once it has a place whose type can say what it is.

use super::decode::{Decoder, Resolver};
use super::describe::Describer;
use crate::error::{Error, Result, error};
use crate::handle::{Obj, Object};
use crate::package::document::builder::Builder;
use crate::package::document::table::{Link, Linked};
use crate::package::document::wire::Input;
use crate::package::json::encode_value;
use crate::package::renames::Renames;
use crate::reflect::Value;

/// All references of such a value are imports of its own.
struct Imports<'a> {
    handles: Vec<Obj<Object>>,
    document: &'a dyn Resolver,
}

impl Resolver for Imports<'_> {
    fn handle(&self, link: Link) -> Obj<Object> {
        if let Linked::Import(index) = link.target() { self.handles[index] } else { Obj::default() }
    }

    fn missing(&self, handle: Obj<Object>) -> Option<Error> {
        self.document.missing(handle)
    }

    fn ghost_of(&self, handle: Obj<Object>) -> Obj<Object> {
        self.document.ghost_of(handle)
    }

    fn by_path(&self, import: &str) -> Option<Obj<Object>> {
        self.document.by_path(import)
    }
}

/// Returns whether `target` took the value, and the faults in its parts.
pub(super) fn read(
    json: &str,
    target: &mut dyn Value,
    renames: &Renames,
    document: &dyn Resolver,
) -> Result<(bool, Vec<Error>)> {
    let mut builder = Builder::default();
    let ty = Describer::default().describe(target.ty(), &mut builder.schema)?;
    let builder = encode_value(json, ty, builder)?;
    let follow = |import: &String| {
        let untyped = || error!(WrongType, "the reference `{import:.60}` has no type; declare it under `classes`");
        document.by_path(import).ok_or_else(untyped)
    };
    let handles = builder.imports.iter().map(follow).collect::<Result<_>>()?;
    let mut decoder = Decoder::new(&builder.schema, renames, Imports { handles, document });
    Ok((decoder.value(ty, &mut Input(&builder.data), target)?, decoder.faults))
}
