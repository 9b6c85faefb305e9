//! What a panel shows of one value.

use uobject::reflect::{FlagNames, Target, Type, Variant};
use uobject::{Obj, Object};

/// One line of a panel: a property, a member, an element or an entry of one or several objects.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// Names it to [`rows`](crate::rows) and [`edit`](crate::edit), as in `stats.resist[2]` or `mesh.scale`.
    pub path: String,
    /// The field's name, the index or the key.
    pub label: String,
    /// The field's doc comment.
    pub docs: &'static str,
    /// The field's `meta(category = "…")`.
    pub category: Option<&'static str>,
    /// The value's type.
    pub ty: &'static Type,
    /// How to show and edit it. Any state in it is the first object's.
    pub control: Control,
    /// The first object's value: exact for a leaf, the name of an enum's variant, and else a summary.
    pub text: String,
    /// The text was cut at [`MAX_TEXT`](crate::MAX_TEXT). Edit [`full_text`](crate::full_text) instead.
    pub is_cut: bool,
    /// For an `Option`, whether it holds a value; the control is then that of the content. An optional reference is
    /// just a reference.
    pub is_present: Option<bool>,
    /// The objects differ here.
    pub is_mixed: bool,
    /// Edits are refused.
    pub is_read_only: bool,
    /// One of the objects does not follow its archetype here. It is false inside a container, which is overridden whole.
    pub is_overridden: bool,
    /// How many rows lie directly below it.
    pub children: usize,
    /// What it is to the value around it.
    pub place: Place,
}

/// What a row is to the value around it, and so which [`Action`](crate::Action)s it takes besides those of its control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A field, or an element of an array.
    Field,
    /// An element of a list, which takes `Remove` and `MoveTo`.
    Element {
        /// Its position.
        index: usize,
        /// The length of the list.
        length: usize,
    },
    /// An entry of a map or a member of a set, which takes `Remove` and `SetKey`.
    Entry,
}

/// The widget that fits a value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Control {
    /// A `bool`.
    Toggle {
        /// Its value.
        is_on: bool,
    },
    /// An integer. Edit it as text to keep all digits.
    Integer {
        /// Whether it can be negative.
        is_signed: bool,
        /// Its width.
        bits: u32,
        /// Its `meta(range = …)`, with both ends. An open end is infinite.
        range: Option<(f64, f64)>,
    },
    /// A floating-point number.
    Float {
        /// Its width.
        bits: u32,
        /// Its `meta(range = …)`, with both ends. An open end is infinite.
        range: Option<(f64, f64)>,
    },
    /// A string, or any other value that is best typed: a name, a file path, a duration or a `serde` field.
    Text {
        /// The field has `meta(multiline)`.
        is_multiline: bool,
    },
    /// An enum. The rows below are the fields of its present variant.
    Choice {
        /// What `SetVariant` can choose.
        variants: &'static [Variant],
    },
    /// A `bitflags` type.
    Flags {
        /// The named flags.
        names: FlagNames,
        /// Those that are set.
        bits: u128,
    },
    /// A handle or a soft path, which takes `Pick`.
    Reference {
        /// What it can lead to.
        target: Target,
        /// Its object, if that is alive.
        object: Option<Obj<Object>>,
    },
    /// An `instanced` or `subobject` handle, which takes `NewPart`. The rows below are the part's properties.
    Part {
        /// What it can hold.
        target: Target,
        /// The part, if there is one.
        object: Option<Obj<Object>>,
    },
    /// A `SubclassOf`. Set it to the path of one of [`classes_for`](crate::classes_for).
    Class {
        /// What the class must derive from.
        target: Target,
    },
    /// A struct, a tuple, an array or a whole object.
    Group,
    /// A list, which takes `Insert` and `Clear`.
    List,
    /// A map, which takes `AddKey` and `Clear`.
    Map,
    /// A set, which takes `AddKey` and `Clear`.
    Set,
    /// A member of a set, which has only its label.
    Nothing,
}
