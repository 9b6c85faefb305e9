//! Running files, and running them again when they or what they require have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mlua::chunk::ChunkMode;
use mlua::{Lua, Table, Value};

use crate::error::{Result, fault, unknown};
use crate::report::Report;
use crate::vm::{Engine, Host, Vm};

/// The largest script, in bytes.
pub(crate) const MAX_SOURCE: usize = 1 << 20;

/// Room to load the mended version of a script that has taken all the memory.
const SPARE_FOR_LOADING: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Stale,
    Running,
    Loaded,
    Failed,
}

struct File {
    source: Arc<[u8]>,
    status: Status,
    required_by: BTreeSet<String>,
}

/// By name, which has `/` between its parts.
#[derive(Default)]
pub(crate) struct Files(BTreeMap<String, File>);

impl Files {
    pub fn has_source(&self, name: &str, source: &[u8]) -> bool {
        self.0.get(name).is_some_and(|file| *file.source == *source)
    }

    /// The file and all that require it are to run again.
    pub fn set_source(&mut self, name: &str, source: &[u8]) {
        let required_by = self.0.remove(name).map(|old| old.required_by).unwrap_or_default();
        self.0.insert(name.into(), File { source: source.into(), status: Status::Loaded, required_by });
        let mut pending = vec![name.to_owned()];
        while let Some(name) = pending.pop() {
            if let Some(file) = self.0.get_mut(&name).filter(|file| file.status != Status::Stale) {
                file.status = Status::Stale;
                pending.extend(file.required_by.iter().cloned());
            }
        }
    }

    /// Another file may have brought what these were missing.
    pub fn retry_failed(&mut self) {
        self.0.values_mut().filter(|file| file.status == Status::Failed).for_each(|file| file.status = Status::Stale);
    }

    fn set_status(&mut self, name: &str, status: Status) {
        self.0.get_mut(name).into_iter().for_each(|file| file.status = status);
    }

    /// The file that `require(path)` means in the file `from`. Only known files can be reached.
    fn resolve(&self, from: &str, path: &str) -> Result<String> {
        let mut parts: Vec<_> = from.split('/').collect();
        parts.pop();
        for part in path.split('/') {
            match part {
                "." => {}
                ".." if parts.last().is_some_and(|last| !matches!(*last, "." | "..")) => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        let stem = parts.join("/");
        let names = [format!("{stem}.luau"), format!("{stem}/init.luau")];
        let found = names.iter().find(|&name| self.0.contains_key(name));
        found.cloned().ok_or_else(|| unknown("there is no script", &names[0], self.0.keys()))
    }
}

pub(crate) fn add_to(host: &Host<'_>) -> Result<()> {
    host.add("require", |_, vm, (from, path): (String, String)| {
        let (name, status) = {
            let state = vm.state();
            let mut files = state.files.borrow_mut();
            let name = files.resolve(&from, &path)?;
            let file = files.0.get_mut(&name).expect("it has just been found");
            file.required_by.insert(from);
            (name, file.status)
        };
        match (status, vm.engine().upgrade()) {
            (Status::Stale, Some(engine)) => {
                engine.run_file(&name).map(|()| vm.report(Report::Loaded(name.clone())))?
            }
            (Status::Running, _) => return Err(fault!(Cycle, "{name} requires itself, directly or through others")),
            (Status::Failed, _) => return Err(fault!(NotFound, "{name} has a mistake, and was not loaded")),
            _ => {}
        }
        Ok(name)
    })
}

impl Engine {
    pub fn run_stale_files(&self) {
        let next = || {
            let state = self.vm.state();
            let files = state.files.borrow();
            files.0.iter().find(|(_, file)| file.status == Status::Stale).map(|(name, _)| name.clone())
        };
        while let Some(name) = next() {
            match self.run_file(&name) {
                Ok(()) => self.vm.report(Report::Loaded(name)),
                Err(fault) => self.vm.fail(fault),
            }
        }
    }

    /// Until the new version has run and its classes are defined, the old one stays.
    pub fn run_file(&self, name: &str) -> Result<()> {
        let set_status = |status| self.vm.state().files.borrow_mut().set_status(name, status);
        let source = self.vm.state().files.borrow().0.get(name).map(|file| file.source.clone()).unwrap_or_default();
        set_status(Status::Running);
        let outcome = self.with_spare_memory(SPARE_FOR_LOADING, || {
            let version = self.enter(|_, vm| vm.call_to_the_end::<Table>("begin_version", name))?;
            let outcome = self.enter(|lua, vm| {
                let exports = compile(lua, vm, name, &source, Some(&version))?.call::<Value>(())?;
                crate::declare::define_all(lua, vm, &version.raw_get::<Vec<Table>>("drafts")?)?;
                Ok(exports)
            });
            let ending = (&version, outcome.is_ok(), outcome.as_ref().ok());
            self.enter(|_, vm| vm.call_to_the_end::<()>("end_version", ending))?;
            self.vm.state().may_be_full.set(true);
            outcome.map(|_| version)
        });
        set_status(if outcome.is_ok() { Status::Loaded } else { Status::Failed });
        let started = outcome.and_then(|version| self.enter(|_, vm| vm.call::<()>("start_version", version)));
        started.map_err(|fault| fault.or_at(name, None))
    }

    /// Ends the file's listeners and tasks. Its classes stay, since they may have objects.
    pub fn forget_file(&self, name: &str) -> Result<()> {
        self.vm.state().files.borrow_mut().0.remove(name);
        self.enter(|_, vm| vm.call_to_the_end("forget_file", name))
    }
}

/// Each chunk has globals of its own.
pub(crate) fn compile(
    lua: &Lua,
    vm: &Vm,
    name: &str,
    source: &[u8],
    version: Option<&Table>,
) -> Result<mlua::Function> {
    if source.len() > MAX_SOURCE {
        return Err(fault!(Limit, "a script may have at most {MAX_SOURCE} bytes"));
    }
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    if source.contains(&0) {
        return Err(fault!(Syntax, "this is not UTF-8 text"));
    }
    // Luau looks up `a.b.c` once as it loads a chunk whose environment is marked safe. That is right for the standard
    // library alone, so the rest comes into sight afterwards.
    let environment = vm.call::<Table>("bare_environment", ())?;
    environment.set_safeenv(true);
    let chunk = lua.load(source).set_name(format!("@{name}")).set_mode(ChunkMode::Text);
    let function = chunk.set_environment(environment.clone()).into_function()?;
    vm.call::<()>("furnish", (environment, name, version))?;
    Ok(function)
}
