//! Coding reflected values against stored types, straight between `dyn Value` and bytes.

pub(super) mod complete;
pub(super) mod decode;
pub(super) mod delta;
pub(super) mod describe;
pub(super) mod direct;
pub(super) mod encode;

pub(super) mod mismatch;
pub(super) mod positions;
mod untyped;

use super::document::schema::{Schema, Ty};
use super::document::table::{Link, Linked};
use crate::error::Result;
use crate::handle::{Obj, Object};

/// An encoded value that belongs to no document: its references lead into its own list of handles.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frozen {
    pub bytes: Vec<u8>,
    pub handles: Vec<Obj<Object>>,
}

impl Frozen {
    pub fn new(schema: &Schema, ty: Ty, value: &[u8], mut handle: impl FnMut(Link) -> Obj<Object>) -> Result<Self> {
        let (mut bytes, mut handles) = (Vec::new(), Vec::new());
        schema.relink(ty, value, &mut bytes, |link| {
            handles.extend((link != Link::NONE).then(|| handle(link)));
            Ok(if link == Link::NONE { link } else { Link::object(handles.len() - 1) })
        })?;
        Ok(Self { bytes, handles })
    }

    pub fn handle(&self, link: Link) -> Obj<Object> {
        match link.target() {
            Linked::Object(index) => self.handles[index],
            _ => Obj::default(),
        }
    }

    /// Writes it with the references of another document.
    pub fn thaw(
        &self,
        schema: &Schema,
        ty: Ty,
        out: &mut Vec<u8>,
        mut link: impl FnMut(Obj<Object>) -> Result<Link>,
    ) -> Result<()> {
        schema.relink(ty, &self.bytes, out, |own| link(self.handle(own)))
    }
}
