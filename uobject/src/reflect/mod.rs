//! Reflection: what a type looks like, and access to a value whose type you do not know.
//!
//! Match on [`Kind`] to learn what a [`dyn Value`](Value) is, then use the methods for that kind.

mod composed;
pub(crate) mod decimal;
mod exact;
mod field;
mod fingerprint;
mod impls;
pub(crate) mod json;
mod kind;
pub(crate) mod lasting;
pub(crate) mod layout;
mod patch;
mod scalar;
mod size;
mod tracer;
pub(crate) mod value;
mod walk;

pub(crate) use composed::made_value_methods;
pub(crate) use exact::{copying_exactly, is_copying_exactly};
pub use field::{Field, FieldFlags, Meta, MetaValue, Variant};
pub(crate) use field::{find_field, find_variant, names_match};
pub use impls::flags::FlagNames;
pub(crate) use impls::{flags, foreign};
pub(crate) use kind::{Contents, contents_of};
pub use kind::{Kind, ReferenceKind, Target};
pub use layout::{Reflect, Type};
pub use scalar::Scalar;
pub(crate) use scalar::wrong_scalar;
#[doc(hidden)]
pub use tracer::Tracer;
pub(crate) use value::{Collection, Sequence, common_value_methods};
pub use value::{Entry, Value};

pub(crate) use fingerprint::{fingerprint, fingerprint_with};
pub use patch::{Edit, EntryEdit, ListAction, ListEdit, Patch};
pub(crate) use size::bytes_of;
pub(crate) use walk::{ContentsCache, Step, for_each_leaf, for_each_leaf_mut};
