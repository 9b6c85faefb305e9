//! How the compiler matches an override with its virtual method.
//!
//! A `#[uvirtual]` gives its class a hidden method that returns a [`Found`]. Rust's own look-up finds that from any
//! subclass, in any crate, through `Deref`. At the end of the chain, a trait of the asking block returns [`NotFound`].
#![allow(unsafe_code, reason = "a table of virtual methods trusts the code that it is given")]

use std::marker::PhantomData;

use super::private::Receiver;
use crate::class::{Body, UClass, VirtualRegistration};
use crate::handle::Object;

#[derive(Debug)]
#[doc(hidden)]
pub struct Found<Declarer, Signature>(pub PhantomData<(Declarer, Signature)>);

#[derive(Debug)]
#[doc(hidden)]
pub struct NotFound;

/// A class at which the look-up ends.
pub trait ChainEnd {}

impl<T: UClass<Parent = Object>> ChainEnd for T {}

#[diagnostic::on_unimplemented(
    message = "no parent class has a virtual method of this name",
    label = "this overrides nothing",
    note = "check the spelling, and that the parent's method is marked `#[uvirtual]` and is visible here"
)]
pub trait IsVirtual {
    type Declarer: UClass;
    type Signature;
}

#[diagnostic::do_not_recommend]
impl<Declarer: UClass, Signature> IsVirtual for Found<Declarer, Signature> {
    type Declarer = Declarer;
    type Signature = Signature;
}

#[diagnostic::on_unimplemented(
    message = "a parent class has a virtual method of this name",
    label = "this would hide it",
    note = "mark this method `#[uoverride]`, or rename it"
)]
pub trait IsUnused {}

#[diagnostic::do_not_recommend]
impl IsUnused for NotFound {}

#[diagnostic::on_unimplemented(
    message = "this override does not have the signature of its virtual method",
    label = "the receiver, a parameter or the result differs",
    note = "expected `{Self}`",
    note = "   found `{Own}`"
)]
pub trait IsSignatureOf<Own> {}

#[diagnostic::do_not_recommend]
impl<Signature> IsSignatureOf<Signature> for Signature {}

#[doc(hidden)]
pub const fn refuse_hiding<Parent, Outcome: IsUnused>(_look_up: fn(&Parent) -> Outcome) {}

/// # Safety
/// `code` must be a function pointer that is sound to call on any object of the class `T`.
pub const unsafe fn register_override<T: Receiver, Outcome, Signature: Copy + 'static>(
    name: &'static str,
    _look_up: fn(&T::Parent) -> Outcome,
    code: Signature,
) -> VirtualRegistration
where
    Outcome: IsVirtual<Signature: IsSignatureOf<Signature>>,
{
    // SAFETY: the caller's promise.
    VirtualRegistration::Override(unsafe { Body::new(T::CLASS, Outcome::Declarer::static_class, name, code) })
}
