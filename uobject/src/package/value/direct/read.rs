//! Reading along a plan.

use super::Direct;
use crate::object::Writer;
use crate::package::document::leaf::Leaf;
use crate::package::document::table::{Link, Linked};
use crate::package::document::wire::{Input, Present};
use crate::package::value::decode::Resolver;
use crate::package::value::numbers::by_leaf;
use crate::reflect::Scalar;

/// Reads properties into one object. After a `None`, the property must be read again.
pub(crate) struct DirectDecoder<'a, 'i, R> {
    pub object: &'a mut Writer,
    pub resolver: &'a R,
    pub input: Input<'i>,
}

impl<R: Resolver> DirectDecoder<'_, '_, R> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn value(&mut self, direct: &Direct) -> Option<()> {
        match direct {
            Direct::Number(leaf, route) => {
                macro_rules! read_as {
                    ($ty:ty, $leaf:expr, $kind:ident) => {{
                        // Reading has checked that the number fits.
                        if let Scalar::$kind(number) = *std::mem::ManuallyDrop::new($leaf.read(&mut self.input).ok()?) {
                            *self.object.follow_mut_as::<$ty>(route)? = number as $ty;
                        }
                        true
                    }};
                }
                by_leaf!(*leaf, read_as).then_some(())
            }
            Direct::OptionalHandle(route) if !self.input.flag().ok()? => {
                self.object.follow_mut(route)?.raw_set_variant(0).then_some(())
            }
            Direct::Handle(route) | Direct::OptionalHandle(route) => {
                let link =
                    Link::read(&mut self.input).ok().filter(|link| matches!(link.target(), Linked::Object(_)))?;
                let mut field = self.object.follow_mut(route)?;
                if let Direct::OptionalHandle(_) = direct {
                    field.raw_set_variant(1);
                    field = field.child_mut(0)?;
                }
                field.raw_set_scalar(Scalar::Object(self.resolver.handle(link))).ok()
            }
            Direct::Array(items) => self.array(items),
            Direct::Struct(members) => self.record(members),
        }
    }

    #[inline(never)]
    fn array(&mut self, items: &[Direct]) -> Option<()> {
        items.get(..self.input.count().ok()?)?.iter().try_for_each(|item| self.value(item))
    }

    #[inline(never)]
    fn record(&mut self, members: &[Direct]) -> Option<()> {
        let mut present = Present::start(&mut self.input, members.len()).ok()?;
        while let Some(index) = present.next(&mut self.input).ok()? {
            self.value(&members[index])?;
        }
        Some(())
    }
}
