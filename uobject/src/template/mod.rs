//! Creating objects from class defaults and templates, and keeping instances true to those.
//!
//! `new_object` leads to `create::build`, which takes a slot, and to `assemble`, which builds the value and copies the
//! template into it. The module `follow` holds the rule by which an instance then follows its template.
#![forbid(unsafe_code)]

mod align;
mod assemble;
mod builder;
mod catch_up;
mod counted;
mod create;
mod creator;
mod cycle;
mod defaults;
mod duplicate;
mod engine;
mod follow;
mod former;
mod initializer;
mod instancing;
mod interim;
mod lineage;
mod listing;
mod member;
mod merge;
mod order;
mod outline;
mod overrides;
mod package;
mod pair;
mod parcel;
mod place;
mod rank;
mod reach;
mod rebase;
mod recycle;
mod reset;
mod reshape;
mod spot;
mod stored;
mod swap;
mod travellers;
mod withheld;

pub use builder::ObjectBuilder;
pub use counted::{create, create_with};
pub use create::new_object;
pub(crate) use create::{Request, create_object};
pub use creator::Creator;
pub(crate) use cycle::{note_loaded_yielders, value_with_yielders};
pub use defaults::default_object;
pub(crate) use defaults::{Configure, is_configured_by_name, set_configure, take_unconfigured};
pub(crate) use duplicate::{duplicate_as, without_sharing};
pub use duplicate::{duplicate_object, duplicate_objects};
pub(crate) use engine::{also_follow, check_followers, install};
pub(crate) use follow::{HeldUp, hold, settle, try_hold};
pub use instancing::InstancingGraph;
pub(crate) use lineage::turn;
pub(crate) use member::follow_values;
pub(crate) use merge::{has_elements, pick, weave};
pub(crate) use order::{PartOrder, order_to_store};
pub(crate) use overrides::{apply, has_overrides, overridden, record_overrides, revert};
use package::resolve_outer;
pub use package::{create_package, transient_package};
pub(crate) use parcel::{Counterparts, Parcel};
pub(crate) use place::OwnPlace;
pub(crate) use rebase::{check_models, make_template, unpack};
pub(crate) use reset::clear_standing;
pub(crate) use reshape::{
    Defaults, SharedValues, carry_pins, defaults_of_class, is_own_value, renumber, set_defaults_of_class,
};
pub(crate) use stored::{
    Differences, base_to_store, complete_loaded, inherited_handle, link_loaded, own_members_of_stranded, own_place,
    pin_loaded, start_from_archetype, template_depth,
};
pub(crate) use swap::swap_template;
