//! A parameter's type names items of the macro's output, so that it is one type in the table and another in the call.

use uobject::__private::call::Reach;
use uobject::prelude::*;

#[uclass]
struct Door {}

trait __NotVirtual {}
struct P<T: ?Sized>(std::marker::PhantomData<T>);
impl P<dyn __NotVirtual> { const OUTSIDE: bool = true; }
trait Fallback { const OUTSIDE: bool = false; }
impl<T: ?Sized> Fallback for P<T> {}

trait Pick<const OUTSIDE: bool> { type Out; }
struct __Receiver;
impl Pick<true> for __Receiver { type Out = &'static usize; }
impl Pick<false> for __Receiver { type Out = &'static Box<usize>; }
impl<R: Reach<Door> + ?Sized> Pick<false> for R { type Out = &'static usize; }

#[ufunctions]
impl Door {
    #[uvirtual]
    fn echo(_: &This<Self>, x: <__Receiver as Pick<{ P::<dyn __NotVirtual>::OUTSIDE }>>::Out) -> usize { *x }
}

fn main() {}
