//! Delegates and timers that call scripts.
//!
//! The script's function stays in Luau's heap, with its owner. The realm holds only its number, and so is no root.

use std::cell::Cell;
use std::sync::{Arc, Weak};

use mlua::{Lua, MultiValue, Table, UserData, UserDataRef, Value};
use parking_lot::Mutex;
use uobject::frame::{Scheduler, Timer};
use uobject::reflect::{self, Kind};
use uobject::{DelegateType, ErrorKind, Obj, Object, Subscription};

use crate::error::{Fault, Result, fault};
use crate::from_luau::new_value;
use crate::handles::Id;
use crate::place::Place;
use crate::rules::Rules;
use crate::views::PlaceRef;
use crate::vm::{Engine, Host, Vm};

/// The numbers of the callbacks that the realm has dropped.
pub(crate) type Released = Arc<Mutex<Vec<u64>>>;

pub(crate) fn add_to(host: &Host<'_>) -> Result<()> {
    host.add("subscribe", |_, vm, (id, place, owner, number): (Id, PlaceRef, Option<Id>, u64)| {
        let (event, callback) = (vm.look(id, &place, |value, _| delegate(value))?, Callback::new(vm, number)?);
        let (owner, listener) = (owner.map(|owner| vm.object(owner)), move |it: &dyn reflect::Value| callback.hear(it));
        let subscription = vm.change(id, &place, |value| Ok(event.subscribe(value, owner, listener)?))?;
        Ok(Link::Delegate(vm.object(id), place.clone(), subscription))
    })?;
    host.add("schedule", |_, vm, (owner, seconds, number): (Option<Id>, f32, u64)| {
        let owner = owner.map_or_else(|| uobject::transient_package().erase(), |owner| vm.object(owner));
        let (key, callback) = (format!("(script {number})"), Callback::new(vm, number)?);
        Scheduler::schedule(owner, &key, Timer::once(seconds), move |_, _| callback.fire(&()))?;
        Ok(Link::Timer(owner, key))
    })?;
    host.add("depth", |_, vm, ()| Ok(vm.state().depth.get()))?;
    host.add("unlink", |_, _, link: UserDataRef<Link>| {
        link.clone().end();
        Ok(())
    })?;
    host.add("broadcast", |lua, vm, (id, place, arguments): (Id, PlaceRef, MultiValue)| {
        vm.look(id, &place, |value, rules| {
            rules.check_writable()?;
            let event = delegate(value)?;
            Ok(event.broadcast(value, &*payload(lua, vm, event, arguments)?)?)
        })
    })?;
    host.add("task_failed", |_, vm, (error, traceback): (Value, String)| {
        let fault = match error {
            Value::Error(error) => Fault::from(*error),
            Value::String(text) if text == "not enough memory" => mlua::Error::MemoryError(String::new()).into(),
            Value::String(text) => Fault::parse(ErrorKind::Other, &text.to_string_lossy()),
            other => fault!(Other, "a task failed with a {}", other.type_name()),
        };
        vm.fail(fault.or_traced(&traceback));
        Ok(())
    })
}

fn delegate(value: &dyn reflect::Value) -> Result<&'static DelegateType> {
    value.delegate().ok_or_else(|| fault!(WrongType, "{} is not a delegate", value.ty()))
}

fn payload(lua: &Lua, vm: &Vm, event: &DelegateType, arguments: MultiValue) -> Result<Box<dyn reflect::Value>> {
    let mut payload = new_value(event.payload())?;
    let is_spread = matches!(payload.kind(), Kind::Tuple(_));
    let expected = if is_spread { payload.len() } else { 1 };
    if arguments.len() > expected {
        return Err(fault!(WrongType, "too many arguments: it carries {}", event.payload()));
    }
    for position in 0..expected {
        let target = if is_spread { payload.child_mut(position) } else { Some(&mut *payload) };
        let source = arguments.get(position).unwrap_or(&Value::Nil);
        let filled = target.map(|target| vm.fill(lua, target, source, Rules::NEW)).transpose();
        filled.map_err(|fault| fault.about(format_args!("argument {}", position + 1)))?;
    }
    Ok(payload)
}

/// How to take a callback out of the realm again.
#[derive(Clone)]
enum Link {
    Delegate(Obj<Object>, Place, Subscription),
    Timer(Obj<Object>, String),
}

impl UserData for Link {}

impl Link {
    /// The Luau code already ignores the callback, so it does no harm if this comes late or finds nothing.
    fn end(self) {
        match self {
            Link::Timer(owner, key) => _ = Scheduler::unschedule(owner, &key),
            Link::Delegate(sender, place, subscription) => uobject::defer(move || {
                let Ok(mut sender) = sender.reflect_mut() else { return };
                let Ok(value) = place.follow_mut(&mut *sender) else { return };
                _ = value.delegate().map(|event| event.unsubscribe(value, subscription));
            }),
        }
    }
}

struct Callback {
    engine: Weak<Engine>,
    released: Released,
    number: u64,
}

impl Drop for Callback {
    fn drop(&mut self) {
        self.released.lock().push(self.number);
    }
}

impl Callback {
    fn new(vm: &Vm, number: u64) -> Result<Callback> {
        vm.drop_released()?;
        Ok(Callback { engine: vm.engine(), released: vm.released.clone(), number })
    }

    fn fire(&self, payload: &dyn reflect::Value) {
        let Some(engine) = self.engine.upgrade() else { return };
        let outcome = engine.enter(|lua, vm| {
            let arguments = match payload.kind() {
                Kind::Tuple(_) => payload.children().map(|value| vm.copy(lua, value)).collect::<Result<_>>()?,
                _ => MultiValue::from_vec(vec![vm.copy(lua, payload)?]),
            };
            Ok(vm.runtime().fire.call((self.number, arguments))?)
        });
        outcome.unwrap_or_else(|fault| engine.vm.fail(fault));
    }

    fn hear(&self, payload: &dyn reflect::Value) {
        let Some(engine) = self.engine.upgrade() else { return };
        engine.vm.realm.enter(|| {
            let state = engine.vm.state();
            if state.chain.length.get() >= Chain::LONGEST {
                let place = engine.enter(|_, vm| vm.call::<(String, u32)>("place_of_callback", self.number));
                let fault = fault!(Limit, "broadcasts have set each other off {} times", Chain::LONGEST);
                return place.map_or((), |(file, line)| engine.vm.fail(fault.or_at(&file, Some(line))));
            }
            self.fire(payload);
            state.chain.note_listener(&self.engine);
        });
    }
}

/// Listeners that run after one another, because each has broadcast. Each is a call of its own, so the limit on work
/// would never stop them. A job that is deferred behind them, again and again, sees when they have come to an end.
#[derive(Default)]
pub(crate) struct Chain {
    /// How many have run since that job first came round.
    length: Cell<u32>,
    is_followed: Cell<bool>,
    has_grown: Cell<bool>,
}

impl Chain {
    const LONGEST: u32 = 50_000;

    fn note_listener(&self, engine: &Weak<Engine>) {
        self.has_grown.set(true);
        self.length.update(|length| length + u32::from(length > 0));
        if !self.is_followed.replace(true) {
            Chain::follow(engine.clone());
        }
    }

    fn follow(engine: Weak<Engine>) {
        uobject::defer(move || {
            let Some(strong) = engine.upgrade() else { return };
            let chain = &strong.vm.state().chain;
            let goes_on = chain.has_grown.take();
            chain.length.update(|length| if goes_on { length.max(1) } else { 0 });
            chain.is_followed.set(goes_on);
            if goes_on {
                Chain::follow(engine);
            }
        });
    }
}

impl Vm {
    /// Lets Luau collect the functions that nothing in the realm can call any more.
    pub fn drop_released(&self) -> Result<()> {
        let numbers = std::mem::take(&mut *self.released.lock());
        for number in numbers {
            if let Some(callback) = self.runtime().callbacks.raw_get::<Option<Table>>(number)? {
                callback.raw_get::<Table>("holder")?.raw_set(&callback, Value::Nil)?;
            }
        }
        Ok(())
    }
}
