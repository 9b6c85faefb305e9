//! How the compiler sees that a class, or one of its parents, implements an interface.
//!
//! "This one or a later one" takes two `impl`s that must not overlap, and Rust cannot say that two types differ. So
//! each interface has a number, spelt as a type, and the search goes by a comparison of those.
#![allow(unsafe_code, reason = "these traits vouch for the type of a handle")]

use std::marker::PhantomData;

use super::Interface;

/// A class, or what is left to search of its interfaces, that has `I`.
///
/// # Safety
/// Only this module and `#[uclass]` may implement this, and only for an `I` that the class or a parent declares.
pub unsafe trait Implements<I: ?Sized> {}

/// The interface `First`, and then `Rest`: more of these, or the parent class.
#[derive(Debug)]
pub struct Interfaces<First: ?Sized, Rest>(PhantomData<(*const First, Rest)>);

// SAFETY: as `Choose` promises.
unsafe impl<I: Interface + ?Sized, First: Interface + ?Sized, Rest> Implements<I> for Interfaces<First, Rest> where
    First::Number: Compare<I::Number, Verdict: Choose<I, First, Rest>>
{
}

/// # Safety
/// `I` must be `First`, or `Rest` must have it.
pub unsafe trait Choose<I: ?Sized, First: ?Sized, Rest> {}

// SAFETY: they are the same type, whatever their numbers.
unsafe impl<I: ?Sized, Rest> Choose<I, I, Rest> for Equal {}
// SAFETY: `Rest` has it.
unsafe impl<I: ?Sized, First: ?Sized, Rest: Implements<I>> Choose<I, First, Rest> for Different {}

/// A bit of a number, and then its other bits or `()`.
#[derive(Debug)]
pub struct Bit<const IS_SET: bool, Rest>(Rest);

#[derive(Debug)]
pub struct Equal;

#[derive(Debug)]
pub struct Different;

pub trait Compare<Other> {
    type Verdict;
}

impl Compare<()> for () {
    type Verdict = Equal;
}

impl<const IS_SET: bool, A: Compare<B>, B> Compare<Bit<IS_SET, B>> for Bit<IS_SET, A> {
    type Verdict = A::Verdict;
}

impl<A, B> Compare<Bit<true, B>> for Bit<false, A> {
    type Verdict = Different;
}

impl<A, B> Compare<Bit<false, B>> for Bit<true, A> {
    type Verdict = Different;
}
