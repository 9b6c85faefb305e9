//! The config of a realm, and how objects take their values from it when they are built.

use std::cell::RefCell;
use std::sync::Arc;

use ahash::AHashMap;
use parking_lot::ReentrantMutex;

use super::bind::{Bindings, Subject, config_properties, has_config};
use super::update::Update;
use super::{Config, Setting};
use crate::class::Class;
use crate::error::{Result, Warning, did_you_mean, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{ObjectFlags, with_local, with_objects};
use crate::reflect::{Field, Value, find_field};
use crate::template::{Configure, set_configure};

/// The values of a class's config properties, in their order.
///
/// They are shared, so that no `RefCell` is borrowed while a user's `Clone` runs. The mutex only makes them `Sync`.
#[derive(Clone)]
pub(super) struct Values(Arc<ReentrantMutex<Vec<Box<dyn Value>>>>);

impl Values {
    pub(super) fn new(values: Vec<Box<dyn Value>>) -> Self {
        Self(Arc::new(ReentrantMutex::new(values)))
    }

    pub(super) fn of(class: &'static Class, object: &dyn Value) -> Self {
        Self::new(config_properties(class).filter_map(|(at, _)| Some(object.child(at)?.to_boxed())).collect())
    }

    pub(super) fn read(&self) -> impl std::ops::Deref<Target = Vec<Box<dyn Value>>> {
        self.0.lock()
    }
}

#[derive(Default)]
pub(super) struct State {
    pub bindings: RefCell<Arc<Bindings>>,
    /// What each class has without any config.
    pub defaults: RefCell<AHashMap<&'static Class, Values>>,
    /// What config last gave each class, and each object with a section of its own.
    pub given: RefCell<AHashMap<Subject, Values>>,
}

pub(super) fn with_state<R>(f: impl FnOnce(&State) -> R) -> R {
    with_local(f)
}

pub(super) fn current_bindings() -> Arc<Bindings> {
    with_state(|state| state.bindings.borrow().clone())
}

/// Makes `config` the current realm's, and returns what is wrong with it.
///
/// It fills the `config` properties of class default objects, now or when they are made, and new objects copy those.
/// Where a value differs from that of the previous config, the objects that still had the old one get the new one and
/// are told through [`Hooks::post_change`](crate::Hooks::post_change). A key that is gone gives way to the class's default.
///
/// ```
/// # use uobject::prelude::*;
/// #[uclass(path = "/Script/MyGame.Racer")]
/// struct Racer {
///     #[uproperty(config, default = 1.0)]
///     speed: f32,
/// }
///
/// let mut config = Config::new();
/// config.add_text("Game.ini", "[/Script/MyGame.Racer]\nSpeed=2.5")?;
/// assert!(set_config(config)?.is_empty()); // There are no warnings.
/// assert_eq!(new_object::<Racer>(None, "Hare", None)?.borrow().speed, 2.5);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// If the config is strict and has a warning, or an object that may have to change is borrowed. Nothing changes then.
#[doc(alias = "LoadConfig")]
pub fn set_config(config: Config) -> Result<Vec<Warning>> {
    let bindings = Bindings::new(config);
    let warnings = bindings.config.judge(bindings.check())?;
    with_objects(|_| Update::plan(bindings)?.commit(|| Ok(())))?;
    Ok(warnings)
}

/// Reads the files and folders of the current realm's config again, and applies them as [`set_config`] does.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass(path = "/Script/MyGame.Wind")] struct Wind { #[uproperty(config)] speed: f32 }
/// # let folder = tempfile::tempdir()?;
/// # let file = folder.path().join("Game.ini");
/// std::fs::write(&file, "[/Script/MyGame.Wind]\nSpeed=2")?;
/// let mut config = Config::new();
/// config.add_file(&file)?;
/// set_config(config)?;
/// let wind = new_object::<Wind>(None, "Wind", None)?;
///
/// std::fs::write(&file, "[/Script/MyGame.Wind]\nSpeed=9")?;
/// uobject::config::reload_config()?;
/// assert_eq!(wind.borrow().speed, 9.0);
/// # uobject::Result::<()>::Ok(())
/// ```
///
/// # Errors
/// As for [`set_config`], and if a file cannot be read. Nothing changes then.
#[doc(alias = "ReloadConfig")]
pub fn reload_config() -> Result<Vec<Warning>> {
    // The realm stays locked throughout, so that a save on another thread is not undone.
    with_objects(|_| set_config(current_bindings().config.read_again()?))
}

/// The current realm's config, with what has been saved or reloaded since it was set.
pub fn current_config() -> Config {
    with_current(Config::clone)
}

pub(crate) fn with_current<R>(f: impl FnOnce(&Config) -> R) -> R {
    f(&current_bindings().config)
}

/// Fills a class default object that is being built.
pub(super) fn configure_default(_: Obj<Object>, class: &'static Class, value: &mut dyn Value) {
    if has_config(class) {
        with_objects(|_| {
            let subject = Subject::of_class(class);
            fill(&bindings_for(class), &subject, value);
            let given = Values::of(class, value);
            drop(with_state(|state| state.given.borrow_mut().insert(subject, given)));
        });
    }
}

/// Fills an object that is being built under a given name.
pub(super) fn configure_named(object: Obj<Object>, class: &'static Class, value: &mut dyn Value) {
    if has_config(class) {
        fill(&current_bindings(), &Subject::of_object(class, *object.held_name()), value);
    }
}

fn fill(bindings: &Bindings, subject: &Subject, value: &mut dyn Value) {
    if bindings.has_sections_for(subject) {
        for (at, _) in config_properties(subject.class) {
            if let Some(property) = value.child_mut(at) {
                bindings.apply(subject, at, property, |_, _| true);
            }
        }
    }
}

/// A class that the linker dropped registers itself on first use, which may be after the config was set.
fn bindings_for(class: &'static Class) -> Arc<Bindings> {
    let bindings = current_bindings();
    if bindings.knows(class) {
        return bindings;
    }
    let bindings = Arc::new(Bindings::new(bindings.config.clone()));
    install(bindings.clone());
    bindings
}

pub(super) fn install(bindings: Arc<Bindings>) {
    // Creating a named object is slower while this is set.
    set_configure(configure_default, bindings.has_object_sections().then_some(configure_named as Configure));
    with_state(|state| state.bindings.replace(bindings));
}

/// What the last of the sections that apply to a live object is about: the object itself, or its class.
pub(super) fn subject_of(bindings: &Bindings, object: Obj<Object>, class: &'static Class) -> Subject {
    match object.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT) {
        true => Subject::of_class(class),
        false => subject_named(bindings, *object.held_name(), class),
    }
}

pub(super) fn subject_named(bindings: &Bindings, name: Name, class: &'static Class) -> Subject {
    let own = bindings.has_object_sections().then(|| Subject::of_object(class, name));
    own.filter(|own| bindings.has_sections_for(own)).unwrap_or(Subject::of_class(class))
}

/// # Explaining config
impl<T: ?Sized> Obj<T> {
    /// The config lines about one of this object's properties, in the order in which they apply: those that gave it its
    /// value and those that they overrode. It is empty where the class's own default holds.
    ///
    /// # Errors
    /// If the handle is dead or of another realm, or the class has no such property.
    pub fn config_provenance(&self, property: &str) -> Result<Vec<Setting>> {
        with_objects(|_| {
            let class = self.try_class()?;
            let at = find_field(class.properties(), property).ok_or_else(|| {
                let hint = did_you_mean(property, class.properties().iter().map(Field::name));
                error!(NotFound, "{class} has no property `{property:.60}`{hint}")
            })?;
            let bindings = current_bindings();
            Ok(bindings.provenance(class, subject_of(&bindings, self.erase(), class).object, at))
        })
    }
}
