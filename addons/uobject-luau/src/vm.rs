//! The Luau state, what Rust keeps beside it, and the one way into it.
//!
//! Scripts see objects, views and classes as empty userdata, which the Luau code in `runtime/` makes. That code calls
//! the functions of the table `host`, which no script can reach, and names an object to them by a number.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock, Weak};

use mlua::{FromLuaMulti, Function, IntoLuaMulti, Lua, Table, VmState};
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use uobject::{Obj, Object, Realm};

use crate::callbacks::{Chain, Released};
use crate::error::{Fault, RUNTIME, Result, fault};
use crate::files::Files;
use crate::handles::Handles;
use crate::report::{Report, Reports};
use crate::sandbox::{Sandbox, Work};
use crate::watchdog::Watch;

/// How deep calls from Rust to scripts may run inside one another.
const MAX_DEPTH: u32 = 32;

/// Owns the Luau state. What the realm holds leads here weakly, so dropping it ends all scripts.
pub(crate) struct Engine {
    pub lua: Lua,
    pub vm: Arc<Vm>,
}

/// What the host's functions share.
pub(crate) struct Vm {
    pub realm: Realm,
    pub sandbox: Sandbox,
    pub released: Released,
    engine: OnceLock<Weak<Engine>>,
    runtime: OnceLock<Runtime>,
    watch: Arc<Watch>,
    /// Locked for the whole of a call, after the realm, so the host's functions enter it again with no atomic write.
    state: ReentrantMutex<State>,
}

/// No borrow of these is open while a script or users' code runs.
#[derive(Default)]
pub(crate) struct State {
    pub depth: Cell<u32>,
    pub handles: RefCell<Handles>,
    pub files: RefCell<Files>,
    pub created: RefCell<Vec<Obj<Object>>>,
    pub chain: Chain,
    reports: RefCell<Reports>,
    /// A call has failed, or a version of a file has ended.
    pub may_be_full: Cell<bool>,
    /// Only this crate's Luau code is running, which must not be stopped halfway.
    is_trusted: Cell<bool>,
    steps: Cell<u64>,
    bytes_stored: Cell<usize>,
    /// Why the present call was stopped, with the place where that first happened.
    stopped: RefCell<Option<Fault>>,
}

/// What Rust uses of the Luau code's exports, which describes them.
pub(crate) struct Runtime {
    pub exports: Table,
    pub ids: Table,
    pub proxies: Table,
    pub metas: Table,
    pub anchored: Table,
    pub views: Table,
    pub class_paths: Table,
    pub callbacks: Table,
    pub wide: Table,
    pub proxy: Function,
    pub class: Function,
    pub fire: Function,
}

/// Adds functions to the table `host`.
pub(crate) struct Host<'a> {
    lua: &'a Lua,
    vm: &'a Arc<Vm>,
    table: Table,
}

impl Host<'_> {
    pub fn add<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        name: &str,
        function: impl Fn(&Lua, &Arc<Vm>, A) -> Result<R> + Send + 'static,
    ) -> Result<()> {
        Ok(self.table.raw_set(name, self.vm.function(self.lua, function)?)?)
    }
}

impl Engine {
    pub fn new(sandbox: Sandbox) -> Result<Arc<Engine>> {
        let (released, engine, runtime, watch, state) = Default::default();
        let vm = Arc::new(Vm { realm: Realm::current(), sandbox, released, engine, runtime, watch, state });
        let engine = Arc::new(Engine { lua: Lua::new(), vm });
        engine.vm.engine.get_or_init(|| Arc::downgrade(&engine));
        let runtime = engine.load_runtime()?;
        engine.vm.runtime.get_or_init(|| runtime);
        engine.lua.sandbox(true)?;
        engine.lua.set_memory_limit(engine.vm.sandbox.memory)?;
        engine.limit_work()?;
        uobject::gc::set_foreign_heap(&engine)?;
        Ok(engine)
    }

    fn load_runtime(&self) -> Result<Runtime> {
        let host = Host { lua: &self.lua, vm: &self.vm, table: self.lua.create_table()? };
        crate::builtins::add_to(&host)?;
        crate::callbacks::add_to(&host)?;
        crate::files::add_to(&host)?;
        crate::members::add_to(&host)?;
        crate::views::add_to(&host)?;
        let exports = self.lua.create_table()?;
        for source in [
            include_str!("runtime/objects.luau"),
            include_str!("runtime/views.luau"),
            include_str!("runtime/classes.luau"),
            include_str!("runtime/callbacks.luau"),
            include_str!("runtime/files.luau"),
            include_str!("runtime/library.luau"),
        ] {
            // An environment that is marked safe lets Luau use its fast built-in calls.
            let environment =
                self.lua.create_table_from(self.lua.globals().pairs::<String, mlua::Value>().flatten())?;
            environment.set_safeenv(true);
            let chunk = self.lua.load(source).set_name(format!("={RUNTIME}")).set_environment(environment);
            chunk.call::<()>((&host.table, &exports, self.lua.globals()))?;
        }
        Ok(Runtime {
            ids: exports.raw_get("ids")?,
            proxies: exports.raw_get("proxies")?,
            metas: exports.raw_get("metas")?,
            anchored: exports.raw_get("anchored")?,
            views: exports.raw_get("views")?,
            class_paths: exports.raw_get("class_paths")?,
            callbacks: exports.raw_get("callbacks")?,
            wide: exports.raw_get("wide")?,
            proxy: exports.raw_get("proxy")?,
            class: exports.raw_get("class")?,
            fire: exports.raw_get("fire")?,
            exports,
        })
    }

    fn limit_work(&self) -> Result<()> {
        let vm = self.vm.clone();
        match vm.sandbox.work {
            Work::Time(limit) => {
                let interrupt = self.lua.set_interrupt_oneshot(move |lua| match vm.watch.interrupts() {
                    true => vm.stop(lua, format_args!("{limit:?}")),
                    false => Ok(VmState::Continue),
                });
                self.vm.watch.start(interrupt, limit).map_err(|cause| fault!(Io, "cannot start a thread: {cause}"))?;
            }
            Work::Steps(limit) => self.lua.set_interrupt(move |lua| {
                let steps = &vm.state().steps;
                match steps.replace(steps.get() + 1) < limit {
                    true => Ok(VmState::Continue),
                    false => vm.stop(lua, format_args!("{limit} steps")),
                }
            }),
        }
        Ok(())
    }

    /// Runs one call into the scripts, in their realm and within their limits.
    pub fn enter<R>(&self, call: impl FnOnce(&Lua, &Arc<Vm>) -> Result<R>) -> Result<R> {
        self.vm.realm.enter(|| self.enter_from_realm(call))
    }

    /// The same, where their realm is current and locked.
    #[inline]
    pub fn enter_from_realm<R>(&self, call: impl FnOnce(&Lua, &Arc<Vm>) -> Result<R>) -> Result<R> {
        let state = self.vm.state();
        let depth = state.depth.get();
        if depth == MAX_DEPTH {
            return Err(fault!(Limit, "scripts and Rust call each other more than {MAX_DEPTH} deep"));
        }
        if depth == 0 {
            if state.may_be_full.take() {
                self.make_room();
            }
            state.steps.set(0);
            state.bytes_stored.set(0);
            state.stopped.take();
            self.vm.watch.turn();
        }
        state.depth.set(depth + 1);
        let _leave = Leave { was_trusted: state.is_trusted.take(), state: &state, watch: &self.vm.watch };
        call(&self.lua, &self.vm).inspect_err(|_| state.may_be_full.set(true))
    }

    /// Luau does not collect when an allocation fails, so the garbage of a runaway call would fail the next ones.
    #[cold]
    fn make_room(&self) {
        if self.lua.used_memory() > self.vm.sandbox.memory / 2 {
            _ = self.lua.gc_collect();
        }
    }

    /// Runs this crate's own work, which must succeed even when scripts have taken all their memory.
    pub fn with_spare_memory<R>(&self, spare: usize, work: impl FnOnce() -> Result<R>) -> Result<R> {
        let before = self.lua.set_memory_limit(self.vm.sandbox.memory.saturating_add(spare))?;
        let outcome = work();
        self.lua.set_memory_limit(before)?;
        outcome
    }
}

/// Ends a call, also one that a panic cuts short.
struct Leave<'a> {
    state: &'a State,
    watch: &'a Watch,
    was_trusted: bool,
}

impl Drop for Leave<'_> {
    #[inline]
    fn drop(&mut self) {
        self.state.is_trusted.set(self.was_trusted);
        if self.state.depth.replace(self.state.depth.get() - 1) == 1 {
            self.watch.turn();
        }
    }
}

impl Vm {
    #[inline]
    pub fn state(&self) -> ReentrantMutexGuard<'_, State> {
        self.state.lock()
    }

    #[inline]
    pub fn runtime(&self) -> &Runtime {
        self.runtime.get().expect("it is loaded before any script")
    }

    pub fn engine(&self) -> Weak<Engine> {
        self.engine.get().cloned().unwrap_or_default()
    }

    /// Calls an export of the Luau code that is seldom needed.
    pub fn call<R: FromLuaMulti>(&self, export: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        Ok(self.runtime().exports.raw_get::<Function>(export)?.call(arguments)?)
    }

    /// Like `call`, past the limit on work, for an export that calls no script.
    pub fn call_to_the_end<R: FromLuaMulti>(&self, export: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        let was_trusted = self.state().is_trusted.replace(true);
        let outcome = self.call(export, arguments);
        self.state().is_trusted.set(was_trusted);
        outcome
    }

    /// Gives the present call its full time again, after work that was not the script's.
    pub fn restart_clock(&self) {
        self.watch.turn();
        self.watch.turn();
    }

    pub fn function<A: FromLuaMulti, R: IntoLuaMulti>(
        self: &Arc<Self>,
        lua: &Lua,
        function: impl Fn(&Lua, &Arc<Vm>, A) -> Result<R> + Send + 'static,
    ) -> Result<Function> {
        let vm = self.clone();
        Ok(lua.create_function(move |lua, arguments| Ok(function(lua, &vm, arguments)?))?)
    }

    pub fn report(&self, report: Report) {
        self.state().reports.borrow_mut().add(report);
    }

    pub fn fail(&self, fault: Fault) {
        self.state().may_be_full.set(true);
        self.report(Report::Failed(fault.0));
    }

    pub fn take_reports(&self) -> Vec<Report> {
        self.state().reports.borrow_mut().take()
    }

    /// Counts what leaves Luau's heap, since one table may stand for far more than its own size.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        let stored = &self.state().bytes_stored;
        stored.set(stored.get().saturating_add(bytes));
        match stored.get() <= self.sandbox.memory {
            true => Ok(()),
            false => Err(fault!(Limit, "one call may store at most {} bytes in objects", self.sandbox.memory)),
        }
    }

    #[cold]
    fn stop(&self, lua: &Lua, limit: std::fmt::Arguments<'_>) -> mlua::Result<VmState> {
        if self.state().is_trusted.get() {
            return Ok(VmState::Continue);
        }
        let earlier = self.state().stopped.take();
        let fault = earlier.unwrap_or_else(|| {
            let traceback = lua.traceback(None, 0).map(|text| text.to_string_lossy()).unwrap_or_default();
            fault!(Limit, "the script was stopped after {limit} in one call").or_traced(&traceback)
        });
        self.state().stopped.replace(Some(fault.clone()));
        Err(fault.into())
    }
}
