//! What the macros' output refers to. None of it is API.

pub use crate::reflect::layout::{
    Built, LARGE_VALUE, MakeDefault, Typed, boxed_clone, build_default, build_repeated, build_with, default_of, field,
    field_mut, swap_values,
};
