//! The numbers by which the Luau code names objects.

use ahash::AHashMap;
use mlua::Value;
use uobject::{Class, Obj, Object};

use crate::error::{Fault, Result, fault};
use crate::vm::Vm;

/// An object's number. It is free again once Luau has collected the object's proxy.
pub(crate) type Id = u32;

#[derive(Default)]
pub(crate) struct Handles {
    /// Each object, with the path that it had when scripts met it: a dead object has none to give.
    by_id: Vec<Option<(Obj<Object>, Box<str>)>>,
    ids: AHashMap<Obj<Object>, Id>,
    free: Vec<Id>,
    /// How many were left by the last sweep.
    swept: usize,
}

impl Handles {
    pub fn all(&self) -> Vec<(Id, Obj<Object>)> {
        (1..).zip(&self.by_id).filter_map(|(id, entry)| Some((id, entry.as_ref()?.0))).collect()
    }

    #[inline]
    fn get(&self, id: Id) -> Option<&(Obj<Object>, Box<str>)> {
        self.by_id.get((id as usize).wrapping_sub(1))?.as_ref()
    }
}

impl Vm {
    #[inline]
    pub fn object(&self, id: Id) -> Obj<Object> {
        self.state().handles.borrow().get(id).map(|entry| entry.0).unwrap_or_default()
    }

    /// The object and its class, if it is alive and scripts may use it.
    pub fn open(&self, id: Id) -> Result<(Obj<Object>, &'static Class)> {
        let object = self.object(id);
        match object.try_class().map_err(|cause| self.blame(id, cause))? {
            class if self.sandbox.shows_class(class) => Ok((object, class)),
            _ => Err(fault!(NotAllowed, "{object} is hidden from scripts")),
        }
    }

    pub fn describe(&self, id: Id) -> String {
        match self.state().handles.borrow().get(id) {
            Some((object, path)) if !object.is_alive() => path.to_string(),
            entry => entry.map(|entry| entry.0.path()).unwrap_or_default(),
        }
    }

    /// Names the object if its death is the cause, which the library's own message cannot.
    #[cold]
    pub fn blame(&self, id: Id, cause: uobject::Error) -> Fault {
        match cause.kind() {
            uobject::ErrorKind::Dead if !self.object(id).is_alive() => {
                fault!(Dead, "{} has been destroyed", self.describe(id))
            }
            _ => cause.into(),
        }
    }

    /// The caller must make its proxy before another number is asked for.
    #[inline]
    pub fn id_of(&self, object: Obj<Object>) -> Result<Id> {
        let known = self.state().handles.borrow().ids.get(&object).copied();
        known.map_or_else(|| self.add_handle(object), Ok)
    }

    fn add_handle(&self, object: Obj<Object>) -> Result<Id> {
        let state = self.state();
        if state.handles.borrow().ids.len() >= 2 * state.handles.borrow().swept + 256 {
            self.sweep_handles()?;
        }
        let (entry, mut handles) = (Some((object, object.path().into())), state.handles.borrow_mut());
        let id = handles.free.pop().unwrap_or_else(|| {
            handles.by_id.push(None);
            handles.by_id.len() as Id
        });
        handles.by_id[id as usize - 1] = entry;
        handles.ids.insert(object, id);
        Ok(id)
    }

    /// Frees the numbers whose proxies are gone.
    pub fn sweep_handles(&self) -> Result<()> {
        let state = self.state();
        let mut handles = state.handles.borrow_mut();
        for (id, object) in handles.all() {
            if !self.runtime().proxies.raw_get::<bool>(id)? {
                handles.by_id[id as usize - 1] = None;
                handles.ids.remove(&object);
                handles.free.push(id);
            }
        }
        handles.swept = handles.ids.len();
        Ok(())
    }

    /// The object's one proxy, or nil if it is dead.
    pub fn proxy(&self, object: Obj<Object>) -> Result<Value> {
        if !object.is_alive() {
            return Ok(Value::Nil);
        }
        let id = self.id_of(object)?;
        Ok(match self.runtime().proxies.raw_get(id)? {
            Value::Nil => self.runtime().proxy.call(id)?,
            proxy => proxy,
        })
    }

    pub fn id_in(&self, value: &Value) -> Result<Option<Id>> {
        Ok(if value.is_userdata() { self.runtime().ids.raw_get(value)? } else { None })
    }
}
