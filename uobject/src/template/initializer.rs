//! Default subobjects, and the rest of what a constructor can do.

use std::panic::Location;

use super::Request;
use super::assemble::{Rollback, Source, assemble};
use super::create::check_creatable;
use super::defaults::default_of;
use crate::change;
use crate::class::{Class, Creatable, ObjectInitializer};
use crate::error::{Error, Result, a, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Heap, IntoName, Naming, ObjectFlags, Site, Writer, with_heap};
use crate::reflect::{Kind, Scalar};

impl ObjectInitializer {
    /// The object under construction. It can be an outer and be stored, but not yet be borrowed.
    pub fn object(&self) -> Obj<Object> {
        self.object
    }

    /// The template whose properties are copied after the constructor, unless that is the class
    /// default object.
    pub fn template(&self) -> Option<Obj<Object>> {
        self.template
    }

    /// Whether the object under construction is the class default object.
    pub fn is_default_object(&self) -> bool {
        self.object.flags().contains(ObjectFlags::CLASS_DEFAULT_OBJECT)
    }

    /// Makes a part of this object. Each copy of the object has its own part of that name.
    ///
    /// A subclass may swap its class with `#[uclass(subobject(name = Subclass))]`, or leave it out
    /// with `= None`, which gives a dead handle. A failure gives one too, and fails the whole object.
    #[doc(alias = "CreateDefaultSubobject")]
    #[track_caller]
    pub fn subobject<T: Creatable>(&mut self, name: impl IntoName) -> Obj<T> {
        let at = Location::caller();
        let made = name
            .as_argument()
            .for_object()
            .map(|name| name.lasting())
            .and_then(|name| with_heap(|heap| make_subobject(heap, self.object, name, T::static_class(), at)));
        let part = made.unwrap_or_else(|failure| {
            self.has_failed_part |= self.failure.is_none();
            self.fail(failure);
            None
        });
        part.and_then(|part| part.cast()).unwrap_or_default()
    }

    /// Makes the creation fail with `error` once this constructor returns. Nothing is left behind.
    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }
}

#[inline(never)]
pub(super) fn make_subobject_fields(heap: &Heap, mut writer: Writer, at: Site) -> Result<Writer> {
    let (object, links) = (writer.slot().handle(), writer.slot().links());
    for &(index, class) in &links.subobject_fields {
        let name = Name::for_object(links.property_link[index].name())?;
        let Some(part) = make_subobject(heap, object, name, class(), at)? else { continue };
        let mut value = writer.value_mut().child_mut(index).expect("the class has this property");
        if let Kind::Option(_) = value.kind() {
            value.resize(1)?;
            value = value.child_mut(0).expect("it was just filled");
        }
        value.set_scalar(Scalar::Object(part))?;
    }
    Ok(writer)
}

/// Gives `None` if a subclass leaves the part out.
fn make_subobject(
    heap: &Heap,
    outer: Obj<Object>,
    name: Name,
    declared: &'static Class,
    at: Site,
) -> Result<Option<Obj<Object>>> {
    let outer_class = heap.resolve(outer)?.class();
    let spelled = name.to_string();
    let swap = outer_class.links().subobject_swaps.iter().find(|swap| crate::reflect::names_match(swap.name, &spelled));
    let class = match swap {
        Some(swap) => match swap.class {
            Some(class) => class(),
            None => return Ok(None),
        },
        None => declared,
    };
    if !class.derives_from(declared) {
        return Err(error!(
            WrongType,
            "{outer_class} swaps its subobject `{name}` for {}, which is not {}",
            a(class),
            a(declared)
        ));
    }
    if name.is_none() {
        return Err(error!(InvalidName, "a subobject of {outer_class} needs a name, by which its copies are matched"));
    }
    check_creatable(heap, class, None, ObjectFlags::empty())?;
    let storage = heap.storage(class)?;
    let default = default_of(heap, storage)?;
    let outer_slot = heap.resolve(outer)?;
    if let Some(other) = heap.find_named(Some(outer_slot), name) {
        return Err(error!(NameTaken, "{} exists; each subobject needs a name of its own", other.path()));
    }
    let slot = heap.register(storage, Some(outer_slot), Naming::Given(name), ObjectFlags::DEFAULT_SUBOBJECT)?;
    slot.note_site(at);
    change::will_create(heap, slot, outer_slot, false);
    let rollback = Rollback::new(heap, slot.handle(), false);
    let (request, source) =
        (Request::new(class, Some(outer), name, at), Source { template: None, default: default.handle() });
    assemble(heap, slot, &request, (source, default), None)?;
    Ok(Some(rollback.complete()?.handle()))
}
