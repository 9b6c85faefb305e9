//! A type's description, and the facts about its memory that fast paths rely on.
//!
//! [`Value`] and [`Reflect`] are safe traits: nothing unsafe trusts their methods. What unsafe code
//! needs travels in a [`Typed<T>`], whose safe constructors state only what the compiler checked,
//! and which cannot be passed off as the description of another type.
#![allow(unsafe_code, reason = "values are built in place and reached by offset")]

use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, forget};
use std::sync::OnceLock;

use super::lasting::{lasting, lasting_anyway};
use super::{Field, Kind, Meta, Tracer, Value};
use crate::error::Result;

/// A type that can be a property: it has a description and a default, and can be cloned.
///
/// The ordinary types of `std` have it. Give it to your own with [`ustruct`](crate::ustruct),
/// [`uenum`](crate::uenum) or [`uflags`](crate::uflags), not by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a property",
    label = "this type is not reflected",
    note = "if the type is yours, mark it `#[ustruct]` or `#[uenum]`; refer to a class with `Obj<T>`",
    note = "or mark the field `#[uproperty(serde)]` to store it through serde, or `#[uproperty(skip)]` to leave it out"
)]
pub trait Reflect: Value + Clone {
    #[doc(hidden)]
    const TYPE: &'static Typed<Self>;
}

type BuildInPlace = unsafe fn(*mut u8);
type MakeBoxed = fn() -> Box<dyn Value>;

/// The description of a reflected type.
#[doc(alias = "UScriptStruct", alias = "UEnum")]
pub struct Type {
    id: TypeId,
    rust_name: fn() -> &'static str,
    kind: fn() -> Kind,
    meta: Meta,
    size: usize,
    /// A copy of its bytes is a clone.
    plain: bool,
    /// The fields or elements that `kind` lists lie inside the value, at their stated offsets.
    has_offsets: bool,
    default: Option<(BuildInPlace, MakeBoxed)>,
    as_value: fn(*mut u8) -> *mut dyn Value,
    /// Takes the address of a value of this type. One call, where `as_value` would cost two.
    pub(crate) trace: unsafe fn(*const u8, &mut Tracer),
    made: Option<&'static Made>,
}

type MakeOfType = fn(&'static Type) -> Box<dyn Value>;

/// What tells a type that is made at run time from the others that the same Rust type holds.
struct Made {
    name: String,
    kind: Kind,
    default: Option<MakeOfType>,
    ty: OnceLock<Type>,
}

impl Made {
    fn ty<Holder: Value>(&'static self) -> &'static Type {
        self.ty.get_or_init(|| Type { made: Some(self), ..Typed::<Holder>::stub().0 })
    }
}

impl Type {
    /// The one type with this key whose values are `Holder`s. Those must know their type.
    pub(crate) fn made<Holder: Value>(
        key: impl fmt::Debug,
        name: String,
        kind: Kind,
        default: Option<MakeOfType>,
    ) -> Result<&'static Type> {
        let key = format!("{:?} {key:?}", TypeId::of::<Holder>());
        lasting(key, name.len(), || Made { name, kind, default, ty: OnceLock::new() }).map(Made::ty::<Holder>)
    }

    /// The same for the properties of a class that has been admitted.
    pub(crate) fn made_anyway<Holder: Value>(key: impl fmt::Debug, name: String, kind: Kind) -> &'static Type {
        let key = format!("{:?} {key:?}", TypeId::of::<Holder>());
        lasting_anyway(key, name.len(), || Made { name, kind, default: None, ty: OnceLock::new() }).ty::<Holder>()
    }

    pub(crate) fn is_made(&self) -> bool {
        self.made.is_some()
    }

    /// Tells it from every other type.
    #[inline]
    pub(crate) fn key(&self) -> (TypeId, usize) {
        (self.id, self.made.map_or(0, |made| std::ptr::from_ref(made).addr()))
    }

    pub(crate) fn has_default(&self) -> bool {
        self.made.map_or(self.default.is_some(), |made| made.default.is_some())
    }

    /// The description of `T`.
    #[inline]
    pub const fn of<T: Reflect>() -> &'static Type {
        T::TYPE.erase()
    }

    /// Its shape.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.made.map_or_else(self.kind, |made| made.kind)
    }

    /// The id of the Rust type. Types that are made at run time share theirs, so compare and hash the `Type` itself.
    #[inline]
    pub fn id(&self) -> TypeId {
        self.id
    }

    /// The Rust name without module paths, such as `Vec<Obj<Actor>>`.
    pub fn name(&self) -> String {
        self.made.map_or_else(|| without_paths((self.rust_name)()), |made| made.name.clone())
    }

    /// Its doc comment and `meta(…)` entries.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// A new value with the type's default. A foreign type and an object's properties have none.
    pub fn default_value(&self) -> Option<Box<dyn Value>> {
        match self.made {
            Some(made) => Some(made.default?(made.ty.get()?)),
            None => self.default.map(|(_, boxed)| boxed()),
        }
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) const fn is_plain(&self) -> bool {
        self.plain
    }

    pub(crate) fn has_offsets(&self) -> bool {
        self.has_offsets
    }

    /// Adds this type's vtable to a pointer. Using the result is the caller's promise.
    #[inline]
    pub(crate) fn as_value(&self, address: *mut u8) -> *mut dyn Value {
        (self.as_value)(address)
    }
}

impl PartialEq for Type {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Type {}

impl std::hash::Hash for Type {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// `a::B<c::D>` as `B<D>`.
pub(crate) fn without_paths(rust_name: &str) -> String {
    let ends_path = |c: char| !(c.is_alphanumeric() || matches!(c, '_' | ':' | '{' | '}'));
    rust_name.split_inclusive(ends_path).filter_map(|path| path.rsplit("::").next()).collect()
}

/// A [`Type`] that is known to describe `T`.
#[doc(hidden)]
#[derive(Debug)]
pub struct Typed<T>(Type, PhantomData<fn(T) -> T>);

/// Supplies the default of a type that is built on the stack.
#[doc(hidden)]
pub trait MakeDefault<T> {
    fn make() -> T;
}

struct ByDefaultTrait;

impl<T: Default> MakeDefault<T> for ByDefaultTrait {
    #[inline]
    fn make() -> T {
        T::default()
    }
}

impl<T: Value> Typed<T> {
    pub(crate) const fn without_default(kind: fn() -> Kind) -> Self {
        let ty = Type {
            id: TypeId::of::<T>(),
            rust_name: type_name::<T>,
            kind,
            meta: Meta::EMPTY,
            size: size_of::<T>(),
            plain: false,
            has_offsets: false,
            default: None,
            as_value: |address| address.cast::<T>() as *mut dyn Value,
            // SAFETY: the field is an `unsafe fn`, whose caller passes the address of a `T`.
            trace: |address, tracer| unsafe { &*address.cast::<T>() }.raw_trace(tracer),
            made: None,
        };
        Self(ty, PhantomData)
    }

    /// Stands in beside a macro's error, in code that never runs.
    pub const fn stub() -> Self {
        Self::without_default(|| Kind::Foreign)
    }

    pub(crate) const fn named(mut self, rust_name: fn() -> &'static str) -> Self {
        self.0.rust_name = rust_name;
        self
    }

    pub const fn with_meta(mut self, meta: Meta) -> Self {
        self.0.meta = meta;
        self
    }

    /// # Safety
    /// Each field or element that the kind lists must lie in `T` at its offset, with its type.
    pub const unsafe fn with_offsets(mut self) -> Self {
        self.0.has_offsets = true;
        self
    }

    pub const fn erase(&self) -> &Type {
        &self.0
    }
}

impl<T: Reflect> Typed<T> {
    pub const fn new(kind: fn() -> Kind) -> Self
    where
        T: Default,
    {
        Self::made_by::<ByDefaultTrait>(kind)
    }

    pub const fn made_by<M: MakeDefault<T>>(kind: fn() -> Kind) -> Self {
        /// # Safety
        /// `place` must be valid for writing a `T`.
        #[inline]
        unsafe fn build<T, M: MakeDefault<T>>(place: *mut u8) {
            // SAFETY: the caller's promise.
            unsafe { place.cast::<T>().write(M::make()) }
        }
        // SAFETY: `build` writes a whole `T`, or panics before it writes.
        unsafe { Self::built_in_place(kind, build::<T, M>) }
    }

    /// # Safety
    /// Given room for a `T`, `build` must leave a valid one there, or panic and leave nothing.
    pub const unsafe fn built_in_place(kind: fn() -> Kind, build: BuildInPlace) -> Self {
        let mut typed = Self::without_default(kind);
        typed.0.default = Some((build, || boxed_default::<T>()));
        typed
    }

    pub const fn copied(self) -> Self
    where
        T: Copy,
    {
        self.copied_if(IsCopy::YES)
    }

    pub const fn copied_if(mut self, is_copy: IsCopy<T>) -> Self {
        self.0.plain = is_copy.0;
        self
    }
}

/// Says yes only if `T` is `Copy`. A `bool` would not do: users can steer which constant a name finds.
#[doc(hidden)]
#[derive(Debug)]
pub struct IsCopy<T>(bool, PhantomData<fn(T) -> T>);

impl<T> IsCopy<T> {
    pub(crate) const NO: Self = Self(false, PhantomData);

    /// # Safety
    /// `T` must be `Copy` if `Content` is.
    const unsafe fn like<Content: Reflect>() -> Self {
        Self(Content::TYPE.0.plain, PhantomData)
    }
}

impl<T: Copy> IsCopy<T> {
    pub(crate) const YES: Self = Self(true, PhantomData);
}

impl<T: Reflect> Typed<Option<T>> {
    pub(super) const fn option() -> Self {
        // SAFETY: an `Option` is `Copy` when its content is.
        Self::new(|| Kind::Option(Type::of::<T>())).copied_if(unsafe { IsCopy::like::<T>() })
    }
}

impl<T: Reflect, const N: usize> Typed<[T; N]> {
    pub(super) const fn array() -> Self {
        /// # Safety
        /// `place` must be valid for writing a `[T; N]`.
        unsafe fn build<T: Reflect, const N: usize>(place: *mut u8) {
            // SAFETY: the caller's promise; each element is built by its own type.
            forget(unsafe { build_array(place.cast::<[T; N]>(), |item| forget(build_default(item))) });
        }
        let kind = || Kind::Array(Type::of::<T>(), N);
        // SAFETY: `build` fills every element or drops those it made. An array is `Copy` when its
        // elements are, and they lie one after another.
        unsafe { Self::built_in_place(kind, build::<T, N>).copied_if(IsCopy::like::<T>()).with_offsets() }
    }
}

/// Drops the elements built so far, unless it is forgotten once all that follow are built too.
#[doc(hidden)]
#[derive(Debug)]
pub struct Built<T>(*mut T, usize);

impl<T> Built<T> {
    /// # Safety
    /// `place` must hold a valid `T` that nothing else will drop while the result exists.
    #[inline]
    pub unsafe fn at(place: *mut T) -> Self {
        Built(place, 1)
    }

    /// `forget`, which users may have told clippy to refuse in their crates.
    #[inline]
    pub fn keep(self) {
        forget(self);
    }
}

impl<T> Drop for Built<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a `Built` covers exactly the elements that were written and are not yet owned.
        unsafe { std::ptr::slice_from_raw_parts_mut(self.0, self.1).drop_in_place() }
    }
}

/// # Safety
/// `place` must be valid for writing a `T`, and stay so while the result exists.
#[inline]
pub unsafe fn build_default<T: Reflect>(place: *mut T) -> Built<T> {
    let (build, _) = const { T::TYPE.0.default.expect("a `Reflect` type has a default") };
    // SAFETY: `T::TYPE` is a `Typed<T>`, so `build` writes a `T`.
    unsafe {
        build(place.cast());
        Built::at(place)
    }
}

/// # Safety
/// As for `build_default`.
#[inline]
pub unsafe fn build_with<T>(place: *mut T, make: impl FnOnce() -> T) -> Built<T> {
    // SAFETY: the caller's promise.
    unsafe {
        place.write(make());
        Built::at(place)
    }
}

/// Fills an array element by element, so that the whole of it is never on the stack.
///
/// # Safety
/// As for `build_default`.
#[inline]
pub unsafe fn build_repeated<T, const N: usize>(place: *mut [T; N], mut make: impl FnMut() -> T) -> Built<T> {
    // SAFETY: the caller's promise covers each element, and each is written.
    unsafe { build_array(place, |item| item.write(make())) }
}

/// # Safety
/// As for [`build_default`]; and `build` must leave a valid `T`, or panic and leave nothing.
#[inline]
unsafe fn build_array<T, const N: usize>(place: *mut [T; N], mut build: impl FnMut(*mut T)) -> Built<T> {
    let mut built = Built(place.cast::<T>(), 0);
    while built.1 < N {
        // SAFETY: the index is below `N`.
        build(unsafe { built.0.add(built.1) });
        built.1 += 1;
    }
    built
}

/// The default of `T`, on the stack.
#[inline]
pub fn default_of<T: Reflect>() -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: there is room for a `T`, and it is valid once built.
    unsafe {
        forget(build_default(value.as_mut_ptr()));
        value.assume_init()
    }
}

/// The default of `T`, without passing through the stack.
pub(crate) fn boxed_default<T: Reflect>() -> Box<T> {
    let mut value = Box::<T>::new_uninit();
    // SAFETY: there is room for a `T`, and it is valid once built.
    unsafe {
        forget(build_default(value.as_mut_ptr()));
        value.assume_init()
    }
}

/// The size above which a value is copied piece by piece, never through the stack.
pub const LARGE_VALUE: usize = 4096;

/// A clone of `value`, without passing through the stack.
pub fn boxed_clone<T: Reflect>(value: &T) -> Box<T> {
    fn small<T: Clone>(value: &T) -> Box<T> {
        Box::new(value.clone())
    }
    if size_of::<T>() <= LARGE_VALUE {
        return small(value);
    }
    let mut clone = boxed_default::<T>();
    clone.raw_assign(value);
    clone
}

#[inline]
fn field_of<T: Reflect>(index: usize) -> Option<&'static Field> {
    let ty = T::TYPE.erase();
    match ty.kind() {
        Kind::Struct(fields) | Kind::Tuple(fields) if ty.has_offsets => fields.get(index),
        _ => None,
    }
}

/// A field of a struct or tuple that has offsets.
#[inline]
pub fn field<T: Reflect>(value: &T, index: usize) -> Option<&dyn Value> {
    let field = field_of::<T>(index)?;
    // SAFETY: `has_offsets` promises a value of that type there; it is borrowed from `value`.
    Some(unsafe { &*field.ty().as_value(std::ptr::from_ref(value).cast::<u8>().cast_mut().add(field.offset)) })
}

/// A field of a struct or tuple that has offsets.
#[inline]
pub fn field_mut<T: Reflect>(value: &mut T, index: usize) -> Option<&mut dyn Value> {
    let field = field_of::<T>(index)?;
    // SAFETY: `has_offsets` promises a value of that type there; it is borrowed from `value`.
    Some(unsafe { &mut *field.ty().as_value(std::ptr::from_mut(value).cast::<u8>().add(field.offset)) })
}

/// Exchanges two values if they are of one type.
pub fn swap_values<T: Value>(this: &mut T, other: &mut dyn Value) -> bool {
    // As bytes, since a debug build of `mem::swap` has a whole value in its frame.
    fn bytes<T>(value: &mut T) -> *mut MaybeUninit<u8> {
        std::ptr::from_mut(value).cast()
    }
    let Some(other) = <dyn std::any::Any>::downcast_mut::<T>(other) else { return false };
    // SAFETY: two exclusive references do not overlap, and exchanging all bytes of two values is a move.
    unsafe { std::ptr::swap_nonoverlapping(bytes(this), bytes(other), size_of::<T>()) };
    true
}
