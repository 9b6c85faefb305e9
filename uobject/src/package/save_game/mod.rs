//! What a player has done to a level, apart from the level.
//!
//! The file is a package with one object for each that was spawned or changed, and one that names the level and what
//! was destroyed. All their content is in kept values: a member's under its path, the rest under the keys in [`key`].

mod apply;
mod capture;
mod guests;
mod merge;
mod order;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use ahash::{AHashMap, AHashSet, RandomState};
use indexmap::IndexMap;

use super::Document;
use super::document::schema::{Schema, StoredClass, Ty};
use super::save::guests_of;
use super::state::{check_not_loading, read_state};
use super::value::Frozen;
use crate::class::{Class, Member};
use crate::error::{Result, Warning, error};
use crate::handle::{Obj, Object};
use crate::name::HeldName;
use crate::realm::{Package, Strong, address_of, find_by_path, under, with_objects};
use crate::reflect::{Contents, ContentsCache, FieldFlags, Scalar, Value, for_each_leaf_mut};
use crate::template::inherited_handle;

const PACKAGE: &str = "/Engine/SaveGame";
/// No program has this class. It marks the object that is about the save as a whole.
const SUMMARY_CLASS: &str = "/Script/CoreUObject.SaveGame";

mod key {
    pub const LEVEL: &str = "@level";
    pub const DESTROYED: &str = "@destroyed";
    /// The objects that soft references mean, by their paths.
    pub const SOFTS: &str = "@softs";

    /// The level's object that a record is about. A spawned object has none.
    pub const OBJECT: &str = "@object";
    pub const OUTER: &str = "@outer";
    pub const NAME: &str = "@name";
    /// The sibling of the level that it stands before, or none for the end.
    pub const BEFORE: &str = "@before";
    pub const TEMPLATE: &str = "@template";
    /// A spawned object's flags, by their names.
    pub const FLAGS: &str = "@flags";
    /// Among those: it is made with its outer.
    pub const INHERITED: &str = "INHERITED";
    /// After the path of a container of parts: what it held before the player changed it.
    pub const BASE: &str = "@base";
    /// After the path of a member without a mark: it is saved because it leads to the copy of a guest.
    pub const GUEST: &str = "@guest";
}

/// An object as it came with the level.
struct Origin {
    outer: Option<Obj<Object>>,
    name: HeldName,
    /// One for each of its [`saved_members`]. Unlike real values, these hold no counts.
    values: Box<[(&'static Member, Frozen)]>,
}

impl Origin {
    /// What the saved member at `index` had. One that a run-time class has gained since had what it inherits.
    fn value(
        &self,
        index: usize,
        object: Obj<Object>,
        member: &Member,
        coder: &mut capture::Coder,
    ) -> Result<Cow<'_, Frozen>> {
        let mut likeliest_first = self.values.get(index).into_iter().chain(&self.values);
        match likeliest_first.find(|(then, _)| is_same_member(then, member)) {
            Some((_, value)) => Ok(Cow::Borrowed(value)),
            None => Ok(Cow::Owned(coder.freeze(&*inherited_value(object, member, &|_| true)?, &|_| false)?.1)),
        }
    }
}

/// Positions would not do, since a run-time class may be redefined while its level is tracked.
fn is_same_member(one: &Member, other: &Member) -> bool {
    std::ptr::eq(one, other) || (one.path == other.path && one.ty == other.ty)
}

#[derive(Clone)]
struct Stored {
    path: String,
    ty: Ty,
    value: Frozen,
    /// If it was applied as far as it fitted: the member, and what that became. It is saved while the member stays so.
    fitted: Option<(&'static Member, Frozen)>,
}

struct Record {
    class: StoredClass,
    values: Vec<Stored>,
}

/// What an applied save adds to all later ones.
#[derive(Default)]
struct Carried {
    /// The paths of the members that it has set. They are the player's, even where the level has the same value by now.
    members: AHashSet<(Obj<Object>, &'static str)>,
    /// What found no place, by its object or by a placeholder for that. Its types are in `schema`.
    records: IndexMap<Obj<Object>, Record, RandomState>,
    schema: Schema,
    destroyed: Vec<Obj<Object>>,
    softs: Vec<(String, Obj<Object>)>,
}

/// Saves and restores what a player does to one level: the properties marked `save_game` that have changed, and the
/// objects that have been spawned, moved and destroyed.
///
/// A save fits later versions of the level, whose other changes stay.
///
/// ```
/// # use uobject::prelude::*;
/// use uobject::package::SaveGame;
///
/// #[uclass]
/// struct Door {
///     #[uproperty(save_game)]
///     is_open: bool,
/// }
///
/// let build = || new_object::<Door>(create_package("/Game/Cellar")?, "Door", None);
/// let door = build()?;
/// let game = SaveGame::track(door.package().unwrap())?;
/// door.borrow_mut().is_open = true;
/// let save = game.document()?;
///
/// Realm::new().enter(|| {
///     let door = build()?;
///     SaveGame::track(door.package().unwrap())?.apply(&save)?;
///     assert!(door.borrow().is_open);
///     uobject::Result::<()>::Ok(())
/// })?;
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "USaveGame")]
pub struct SaveGame {
    level: Strong<Package>,
    origins: IndexMap<Obj<Object>, Origin, RandomState>,
    /// How a save refers to the level's objects, whatever becomes of them, and to those that an applied save missed.
    addresses: AHashMap<Obj<Object>, String>,
    /// The counted objects that came with the level from outside it. They have no address, so they are saved whole.
    guests: IndexMap<Obj<Object>, Origin, RandomState>,
    carried: Option<Carried>,
}

impl SaveGame {
    /// Notes what a level is like now, and keeps it loaded. Call it right after the level has been loaded or built.
    ///
    /// # Errors
    /// If the package is dead or still being loaded, an object is mutably borrowed, or a value cannot be stored.
    pub fn track(level: Obj<Package>) -> Result<SaveGame> {
        with_objects(|objects| {
            let (origins, addresses, guests) = Default::default();
            let mut game = SaveGame { level: level.try_retain()?, origins, addresses, guests, carried: None };
            check_not_loading(level)?;
            let mut coder = capture::Coder::default();
            let mut origin_of = |object: Obj<Object>| -> Result<Origin> {
                let reader = objects.read(object)?;
                let freeze = |(_, member): (_, &'static Member)| {
                    Ok((member, coder.freeze(member.of(reader.value()), &|_| false)?.1))
                };
                let values = saved_members(reader.view().class()).map(freeze).collect::<Result<_>>();
                let values = values.map_err(|error| error.context(object))?;
                Ok(Origin { outer: object.outer(), name: object.held_name(), values })
            };
            for object in capture::saved_tree(objects, level.erase()) {
                game.origins.insert(object, origin_of(object)?);
                game.addresses.extend(address_of(object).map(|address| (object, address)));
            }
            for object in guests_of(objects, level)?.into_iter().flat_map(|guest| capture::saved_tree(objects, guest)) {
                game.guests.insert(object, origin_of(object)?);
            }
            Ok(game)
        })
    }

    /// Writes the player's state: as JSON if `path` ends in `.json`, else as binary. An old file is replaced in one
    /// step, so it stays whole if this fails or the process is killed.
    ///
    /// # Errors
    /// As for [`document`](Self::document), or if `path` is the level's own file or cannot be written.
    #[doc(alias = "SaveGameToSlot")]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if read_state(*self.level, |state| state.is_own_file(path)) {
            return Err(error!(NotAllowed, "a save game cannot replace the file of its level").in_file(path));
        }
        self.document()?.save(path)
    }

    /// What [`save`](Self::save) would write now, for another thread or another kind of storage.
    ///
    /// # Errors
    /// If the level has been unloaded, an object is mutably borrowed, or a saved property refers to an object that is
    /// in no package or has a value that cannot be stored.
    pub fn document(&self) -> Result<Document> {
        with_objects(|objects| capture::capture(self, objects)).map_err(|error| error.context("cannot save the game"))
    }

    /// Reads a file of either format, and [applies](Self::apply) it.
    ///
    /// # Errors
    /// If the file cannot be read or is damaged, or as for [`apply`](Self::apply). Nothing changes then.
    #[doc(alias = "LoadGameFromSlot")]
    pub fn load(&mut self, path: impl AsRef<Path>) -> Result<Vec<Warning>> {
        self.apply(&Document::open(path)?)
    }

    /// Gives the level the player's state. Each warning names something that has no place in this version of the level
    /// or the program. All of that is kept, and written by the next save.
    ///
    /// # Errors
    /// If the level has been played since it was [tracked](Self::track); if the document is no save game, is one of
    /// another level or has a newer version of a class; or if a constructor or migration fails. Nothing changes then.
    pub fn apply(&mut self, save: &Document) -> Result<Vec<Warning>> {
        let applied = with_objects(|objects| {
            if self.carried.is_some() || capture::has_changes(self, objects)? {
                return Err(error!(NotAllowed, "{} has been played; load it again and track that", *self.level));
            }
            apply::apply(self, objects, save)
        });
        applied.map_err(|error| save.locate(error.context("cannot apply the save game"), None))
    }
}

impl fmt::Debug for SaveGame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SaveGame").field("level", &*self.level).finish_non_exhaustive()
    }
}

fn is_marked(member: &Member) -> bool {
    member.flags.contains(FieldFlags::SAVE_GAME)
}

/// A spawned part belongs to the property that holds it, so that is saved without a mark.
fn is_saved(member: &Member) -> bool {
    !member.is_transient() && (is_marked(member) || member.holds_parts())
}

fn saved_members(class: &'static Class) -> impl Iterator<Item = (usize, &'static Member)> {
    class.members().iter().enumerate().filter(|(_, member)| is_saved(member))
}

/// Makes the references to the archetype of `object` and to its parts lead to those of its own that `accepts` takes.
fn inherit_references(object: Obj<Object>, value: &mut dyn Value, accepts: &dyn Fn(Obj<Object>) -> bool) -> Result<()> {
    let Some(archetype) = object.archetype() else { return Ok(()) };
    for_each_leaf_mut(value, Contents::REFERENCES, &mut ContentsCache::default(), &mut |leaf| {
        let target = match leaf.scalar()? {
            Scalar::Object(target) => Some(target),
            Scalar::Soft(path) => find_by_path(path),
            _ => None,
        };
        let own = target
            .map(|target| inherited_handle(object, archetype, target))
            .filter(|&own| Some(own) != target && accepts(own));
        own.map_or(Ok(()), |own| leaf.set_scalar(Scalar::Object(own)))
    })
}

/// What a member is if the object does not override it.
fn inherited_value(
    object: Obj<Object>,
    member: &Member,
    accepts: &dyn Fn(Obj<Object>) -> bool,
) -> Result<Box<dyn Value>> {
    let archetype = object.archetype().unwrap_or(object);
    let reader = with_objects(|objects| objects.read(archetype))?;
    let mut value = under(reader, |reader| member.of(reader.value()).to_boxed());
    inherit_references(object, &mut *value, accepts).map(|()| value)
}
