//! Copying objects as text, and pasting that anywhere.
//!
//! The text is a package in JSON. A paste loads it aside and duplicates its objects, so it is an ordinary edit.

use ahash::{AHashMap, AHashSet};

use super::atomically;
use crate::error::{Result, Warning};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::package::{Document, Format, paste_aside};
use crate::realm::{IntoOuter, find_object};
use crate::template::{duplicate_as, transient_package};

/// What [`paste_objects`] has made.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pasted {
    /// One for each object that was copied, in that order.
    pub objects: Vec<Obj<Object>>,
    /// What could not be read as it was copied, such as a reference to an object that is missing here. All of that is kept.
    pub warnings: Vec<Warning>,
}

/// These objects and all inside them as text, which [`paste_objects`] reads in this process or any other.
///
/// The text has what a saved package would have of them. One that lies inside another is copied as part of that.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Barrel { litres: u32 }
/// use uobject::edit::{copy_objects, paste_objects};
///
/// let barrel = new_object::<Barrel>(create_package("/Game/Cellar")?, "Barrel", None)?;
/// barrel.borrow_mut().litres = 200;
/// let text = copy_objects(&[barrel])?;
///
/// let pasted = paste_objects(&text, create_package("/Game/Ship")?)?;
/// assert_eq!(pasted.objects[0].get::<u32>("litres")?, 200);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If there are none; if one is dead, a package, flagged `TRANSIENT` or a creator's; if an object is mutably
/// borrowed; or if a value cannot be stored.
#[doc(alias = "ExportObjects", alias = "edactCopySelected")]
pub fn copy_objects<T: ?Sized>(objects: &[Obj<T>]) -> Result<String> {
    let mut text = Vec::new();
    Document::of_selection(&Vec::from_iter(objects.iter().map(Obj::erase)))?.write(&mut text, Format::Json)?;
    Ok(String::from_utf8(text).expect("JSON is written as UTF-8"))
}

/// Makes new objects in `outer` from the text of [`copy_objects`] or of a package in JSON.
///
/// References among them lead to the new objects, and all others are kept. Packages that they need are loaded from the
/// mounted folders. A name that is taken gets a number. A node that is pasted into a node becomes its last child.
/// The call is part of the open transaction, if there is one.
///
/// # Errors
/// If the text is no package, is damaged or is of a newer version, `outer` is dead, or a constructor fails. Nothing
/// changes then.
#[doc(alias = "edactPasteSelected")]
pub fn paste_objects(text: &str, outer: impl IntoOuter) -> Result<Pasted> {
    let outer = outer.into_outer().unwrap_or_else(|| transient_package().erase());
    let paste = |loaded: &crate::package::Loaded| {
        let originals = with_free_names(loaded.package().inner_objects().collect(), outer);
        let objects = atomically(|| {
            let copies = duplicate_as(&originals, outer)?;
            #[cfg(feature = "frame")]
            if let Some(parent) = outer.cast::<crate::frame::Node>() {
                let mut nodes = copies.iter().filter_map(Obj::cast::<crate::frame::Node>);
                nodes.try_for_each(|node| parent.add_child(node))?;
            }
            Ok(copies)
        })?;
        Ok(Pasted { objects, warnings: loaded.warnings().to_vec() })
    };
    outer.try_class().and_then(|_| paste_aside(text, paste)).map_err(|error| error.context("cannot paste"))
}

/// `Lamp` becomes `Lamp_1` and so on. A generated name is generated anew, so that it is never a deleted object's.
fn with_free_names(originals: Vec<Obj<Object>>, outer: Obj<Object>) -> Vec<(Obj<Object>, Name)> {
    let is_free = |name| find_object::<Object>(outer, name).is_none();
    let own: AHashSet<_> = originals.iter().map(Obj::name).collect();
    let mut next_numbers = AHashMap::new();
    let name = |original: Obj<Object>| match original.name() {
        name if name.looks_generated_for(original.class().name()) => Name::NONE,
        name if is_free(name) => name,
        name => {
            let next = next_numbers.entry(name.stem_key()).or_insert(1..=crate::name::MAX_NUMBER);
            let mut numbered = next.map(|number| name.with_number(number));
            let fits = |&name: &Name| is_free(name) && !own.contains(&name);
            numbered.find(fits).filter(|name| name.check_for_object().is_ok()).unwrap_or_default()
        }
    };
    originals.iter().copied().zip(originals.iter().copied().map(name)).collect()
}
