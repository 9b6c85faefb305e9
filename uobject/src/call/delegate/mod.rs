//! Typed multicast events.

mod bindings;
mod closures;
mod erased;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Function;
use super::arguments::{Values, fit_to_parameters};
use super::function::call_with;
use super::registry::find_function;
use crate::class::UClass;
use crate::error::{Result, error};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::OnExit;
use crate::realm::{Stage, on_restore};
use crate::reflect::layout::{Typed, boxed_clone};
use crate::reflect::{Field, Kind, Reflect, Sequence, Tracer, Type, Value};
use bindings::{Binding, Bindings};
use closures::Closures;
pub use closures::Subscription;
pub use erased::DelegateType;

/// An event that any number of listeners hear: a field of the class that sends it.
///
/// `A` is what it carries: one value, a tuple of several, or `()`. A listener is an object's
/// `#[ufunction]` ([`bind`](Self::bind)) or a closure ([`subscribe`](Self::subscribe)). It keeps
/// no object alive.
///
/// As a property it is the list of its bound functions, so those are saved, copied and undone.
/// Closures are no part of that: a clone has none, and an assignment leaves them where they are.
///
/// ```
/// # use uobject::prelude::*;
/// # #[uclass] struct Actor { health: f32 }
/// #[uclass]
/// struct Trap {
///     on_sprung: Delegate<f32>,
/// }
///
/// let trap = new_object::<Trap>(None, "Trap", None)?;
/// let wolf = new_object::<Actor>(None, "Wolf", None)?;
/// trap.borrow_mut().on_sprung.subscribe(move |damage| wolf.borrow_mut().health -= damage);
///
/// trap.borrow().on_sprung.broadcast(25.0); // The listener runs when this borrow ends.
/// assert_eq!(wolf.borrow().health, -25.0);
/// # uobject::Result::<()>::Ok(())
/// ```
#[doc(alias = "FMulticastScriptDelegate", alias = "TMulticastDelegate", alias = "signal", alias = "event")]
pub struct Delegate<A = ()> {
    bindings: Bindings,
    closures: Closures<A>,
}

/// Up to so many listeners, a search of all is cheaper than an index.
const FEW: usize = 16;

/// The length at which a list that has just lost its dead does so again: each time while it is short, and then
/// whenever it has doubled.
fn next_sweep(length: usize) -> usize {
    if length < FEW { 0 } else { 2 * length }
}

/// Tells the broadcasts that are under way that their listener was removed. A sender that is only
/// dropped does not set it, so its last broadcast still arrives.
#[derive(Debug, Default)]
struct Removal(Arc<AtomicBool>);

/// A copy of a listener is removed on its own.
impl Clone for Removal {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Removal {
    fn announce(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// For a closure, which a checkpoint shares.
    fn announce_revocably(&self) {
        if !self.0.swap(true, Ordering::Relaxed) {
            on_restore(Stage::After, || {
                let flag = self.0.clone();
                move |_: &_| flag.store(false, Ordering::Relaxed)
            });
        }
    }

    fn is_announced(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl<A: Reflect> Delegate<A> {
    /// Makes an object's function a listener, unless it is one already.
    ///
    /// # Errors
    /// If the object is dead, it has no such function, or that does not take what the event carries.
    #[doc(alias = "AddDynamic", alias = "AddUniqueDynamic")]
    pub fn bind<T: ?Sized>(&mut self, listener: Obj<T>, function: &str) -> Result<()> {
        let object = listener.erase();
        let function = find_function(object.try_class()?, function)
            .and_then(|function| check_signature(function, Type::of::<A>()).map(|()| function))
            .map_err(|cause| object.blame(cause))?;
        self.bindings.add(object, function, Name::new(function.name())?);
        Ok(())
    }

    /// Removes a function that was bound, also from broadcasts under way. Returns whether it was.
    #[doc(alias = "RemoveDynamic")]
    pub fn unbind<T: ?Sized>(&mut self, listener: Obj<T>, function: &str) -> bool {
        let object = listener.erase();
        let Some(function) = object.try_class().ok().and_then(|class| class.function(function)) else { return false };
        self.bindings.remove(object, function)
    }

    /// Makes a closure a listener.
    #[doc(alias = "AddLambda")]
    pub fn subscribe(&mut self, listener: impl Fn(&A) + Send + Sync + 'static) -> Subscription {
        self.closures.add(None, Box::new(listener))
    }

    /// Makes a closure a listener for as long as `owner` lives.
    #[doc(alias = "AddWeakLambda")]
    pub fn subscribe_for<T: ?Sized>(
        &mut self,
        owner: Obj<T>,
        listener: impl Fn(&A) + Send + Sync + 'static,
    ) -> Subscription {
        self.closures.add(Some(owner.erase()), Box::new(listener))
    }

    /// Makes a closure a listener until the result is dropped, which needs neither the delegate nor its realm.
    pub(crate) fn subscribe_while(&mut self, listener: impl Fn(&A) + Send + Sync + 'static) -> Box<dyn Send> {
        let subscription = self.subscribe(listener);
        let removal = Removal(self.closures.get(subscription).removal.0.clone());
        Box::new(OnExit(move || removal.announce()))
    }

    /// Removes a closure, also from broadcasts under way. Returns whether it was there.
    pub fn unsubscribe(&mut self, subscription: Subscription) -> bool {
        self.closures.remove(subscription)
    }

    /// Removes all listeners, also from broadcasts under way.
    pub fn clear(&mut self) {
        self.bindings.iter().for_each(|binding| binding.removal.announce());
        self.closures.iter().for_each(|closure| closure.removal.announce_revocably());
        *self = Self::default();
    }

    /// Whether a broadcast would reach anyone.
    #[doc(alias = "IsBound")]
    pub fn has_listeners(&self) -> bool {
        self.bindings.iter().rev().any(|binding| binding.object.upgrade().is_some())
            || self.closures.iter().any(|closure| !closure.is_orphaned())
    }

    /// Calls the present listeners: the functions, then the closures, each in the order added.
    ///
    /// They run as soon as no object of the realm is borrowed: at once, or else when the last
    /// borrow ends. So a listener may borrow anything, the sender included. One that has died or
    /// been removed by its turn is skipped. After an error from one the rest still run. It is logged,
    /// and the frame loop's present or next step returns it.
    pub fn broadcast(&self, payload: A) {
        if self.bindings.length() == 0 && self.closures.is_empty() {
            return;
        }
        let snapshot = |binding: &Binding| (binding.object, binding.function, Arc::clone(&binding.removal.0));
        let functions: Vec<_> = self.bindings.iter().map(snapshot).collect();
        let closures: Vec<_> = self.closures.iter().cloned().collect();
        crate::change::defer_revocably(std::ptr::from_ref(self).addr(), move || {
            for (object, function, is_removed) in &functions {
                if let Some(object) = object.upgrade().filter(|_| !is_removed.load(Ordering::Relaxed)) {
                    deliver(object, *function, &payload);
                }
            }
            for closure in &closures {
                if !closure.is_orphaned() {
                    (closure.listen)(&payload);
                }
            }
        });
    }
}

fn deliver(object: Obj<Object>, function: Name, payload: &dyn Value) {
    let spread: Values = match payload.kind() {
        Kind::Tuple(_) => payload.children().map(|value| value.to_boxed()).collect(),
        _ => vec![payload.to_boxed()],
    };
    if let Err(cause) = call_with(object, &function.to_string(), |function| fit_to_parameters(function, spread)) {
        let failure = cause.context("a delegate's listener failed");
        // Logged too, since a program may never step a frame.
        tracing::warn!("{failure}");
        super::keep_failure(failure);
    }
}

fn check_signature(function: &Function, payload: &'static Type) -> Result<()> {
    let carried = match payload.kind() {
        Kind::Tuple(fields) => fields.iter().map(Field::ty).collect(),
        _ => vec![payload],
    };
    let parameters = function.parameters();
    if parameters.len() == carried.len() && parameters.iter().zip(carried).all(|(taken, ty)| accepts(taken.ty(), ty)) {
        return Ok(());
    }
    Err(error!(WrongType, "`{function}` cannot listen to a delegate that carries {payload}"))
}

/// The same type, or a handle to the same class or to one of its ancestors.
fn accepts(parameter: &Type, argument: &Type) -> bool {
    match (parameter.kind(), argument.kind()) {
        _ if parameter == argument => true,
        (Kind::Option(parameter), Kind::Option(argument)) => accepts(parameter, argument),
        (Kind::Reference(_, taken), Kind::Reference(_, given)) => {
            let is_taken = |class: &'static crate::class::Class| {
                class.lineage().iter().any(|ancestor| ancestor.path() == taken.path())
                    || class.interfaces().any(|interface| interface == taken.path())
            };
            taken.path() == given.path()
                || is_taken(crate::class::find_class(given.path()).unwrap_or(Object::static_class()))
        }
        _ => false,
    }
}

impl<A> Default for Delegate<A> {
    fn default() -> Self {
        Self { bindings: Bindings::default(), closures: Closures::NONE }
    }
}

impl<A> Clone for Delegate<A> {
    fn clone(&self) -> Self {
        Self { bindings: self.bindings.clone(), closures: self.closures.copy() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.bindings.clone_from(&source.bindings);
    }
}

impl<A> fmt::Debug for Delegate<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let functions: Vec<_> = self.bindings.iter().map(|binding| binding as &dyn Value).collect();
        f.debug_struct("Delegate")
            .field("functions", &functions)
            .field("closures", &self.closures.iter().count())
            .finish()
    }
}

impl<A: Reflect> Reflect for Delegate<A> {
    const TYPE: &'static Typed<Self> = &Typed::new(|| Kind::List(Type::of::<Binding>()));
}

impl<A: Reflect> Value for Delegate<A> {
    fn raw_type(&self) -> &'static Type {
        Type::of::<Self>()
    }

    fn raw_clone(&self) -> Box<dyn Value> {
        boxed_clone::<Self>(self)
    }

    fn raw_assign(&mut self, source: &dyn Value) -> bool {
        <dyn Any>::downcast_ref(source).map(|source| self.clone_from(source)).is_some()
    }

    fn raw_swap(&mut self, other: &mut dyn Value) -> bool {
        <dyn Any>::downcast_mut::<Self>(other)
            .map(|other| std::mem::swap(&mut self.bindings, &mut other.bindings))
            .is_some()
    }

    fn raw_trace(&self, tracer: &mut Tracer) {
        self.bindings.iter().for_each(|binding| binding.raw_trace(tracer));
    }

    fn raw_extension(&self) -> Option<&'static dyn Any> {
        Some(&const { DelegateType::of::<A>() })
    }

    fn raw_child(&self, index: usize) -> Option<&dyn Value> {
        Some(self.bindings.get(index)?)
    }

    fn raw_child_mut(&mut self, index: usize) -> Option<&mut dyn Value> {
        self.bindings.as_list().raw_child_mut(index)
    }

    fn raw_sequence(&self) -> Option<&dyn Sequence> {
        Some(&self.bindings)
    }

    fn raw_sequence_mut(&mut self) -> Option<&mut dyn Sequence> {
        Some(&mut self.bindings)
    }
}
