//! A delegate whose payload's type is known only at run time.

use std::fmt;

use super::{Delegate, Subscription};
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::reflect::{Reflect, Type, Value};

type Listener = Box<dyn Fn(&dyn Value) + Send + Sync>;
type Subscribe = fn(&mut dyn Value, Option<Obj<Object>>, Listener) -> Option<Subscription>;

/// What can be done with a [`Delegate`] without knowing its payload's type. Get one from
/// [`delegate`](Value#method.delegate), and pass that value to its methods.
#[derive(Clone, Copy)]
pub struct DelegateType {
    payload: &'static Type,
    subscribe: Subscribe,
    unsubscribe: fn(&mut dyn Value, Subscription) -> Option<bool>,
    broadcast: fn(&dyn Value, &dyn Value) -> Option<Result<()>>,
}

impl DelegateType {
    pub(super) const fn of<A: Reflect>() -> Self {
        Self {
            payload: Type::of::<A>(),
            subscribe: |value, owner, listener| {
                Some(value.downcast_mut::<Delegate<A>>()?.closures.add(owner, Box::new(move |it| listener(it))))
            },
            unsubscribe: |value, subscription| Some(value.downcast_mut::<Delegate<A>>()?.unsubscribe(subscription)),
            broadcast: |value, payload| {
                let delegate = value.downcast_ref::<Delegate<A>>()?;
                Some(payload.get().map(|payload| delegate.broadcast(payload)))
            },
        }
    }

    /// The type of what it carries.
    pub fn payload(&self) -> &'static Type {
        self.payload
    }

    /// As [`Delegate::subscribe_for`], or without an owner as [`Delegate::subscribe`].
    ///
    /// # Errors
    /// If `delegate` is not of this type.
    pub fn subscribe(
        &self,
        delegate: &mut dyn Value,
        owner: Option<Obj<Object>>,
        listener: impl Fn(&dyn Value) + Send + Sync + 'static,
    ) -> Result<Subscription> {
        (self.subscribe)(delegate, owner, Box::new(listener)).ok_or_else(|| self.mismatch(delegate))
    }

    /// As [`Delegate::unsubscribe`].
    ///
    /// # Errors
    /// If `delegate` is not of this type.
    pub fn unsubscribe(&self, delegate: &mut dyn Value, subscription: Subscription) -> Result<bool> {
        (self.unsubscribe)(delegate, subscription).ok_or_else(|| self.mismatch(delegate))
    }

    /// As [`Delegate::broadcast`].
    ///
    /// # Errors
    /// If `delegate` is not of this type, or `payload` does not [convert](Value#method.get) to what it carries.
    pub fn broadcast(&self, delegate: &dyn Value, payload: &dyn Value) -> Result<()> {
        (self.broadcast)(delegate, payload).ok_or_else(|| self.mismatch(delegate))?
    }

    fn mismatch(&self, found: &dyn Value) -> crate::error::Error {
        crate::error::error!(WrongType, "expected Delegate<{}>, found {}", self.payload, found.ty())
    }
}

impl fmt::Debug for DelegateType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Delegate<{}>", self.payload)
    }
}

/// For delegates, whose kind is that of their list of bound functions.
impl dyn Value {
    /// How to listen to it and broadcast on it, if it is a [`Delegate`].
    pub fn delegate(&self) -> Option<&'static DelegateType> {
        self.raw_extension()?.downcast_ref()
    }
}
