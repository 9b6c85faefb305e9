//! What most programs need: `use uobject::prelude::*`.

pub use crate::config::{Config, set_config};
#[cfg(feature = "edit")]
pub use crate::edit::History;
pub use crate::gc::{GcStats, assert_no_leaks, collect_garbage, collect_step, referencers, why_alive};
#[cfg(feature = "package")]
pub use crate::package::{Loaded, load_package, save_package};
pub use crate::{
    Class, Delegate, Hooks, IntoName, IntoOuter, Name, Obj, Object, ObjectArray, ObjectBuilder, ObjectFlags,
    ObjectInitializer, ObjectItem, Package, Realm, Ref, RefMut, Soft, Strong, SubclassOf, This, UClass, Warning, Weak,
    autorelease_pool, create, create_package, create_with, default_object, defer, duplicate_object, find_by_path,
    find_class, find_object, for_each, for_each_mut, new_object, objects, try_for_each, try_for_each_mut, uclass,
    uenum, ufunction, ufunctions, uinterface, uoverride, ustruct, uvirtual,
};
