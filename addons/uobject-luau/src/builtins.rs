//! What every object and class offers, beside its own properties and functions.

use mlua::{Lua, Table, Value};
use uobject::frame::Node;
use uobject::reflect::Kind;
use uobject::{Class, Obj, Object, ObjectBuilder};

use crate::error::{Result, fault, shorten, unknown};
use crate::handles::Id;
use crate::place::Place;
use crate::report::Report;
use crate::types::known_types;
use crate::vm::{Host, Vm};

pub(crate) fn add_to(host: &Host<'_>) -> Result<()> {
    host.add("describe", |_, vm, id: Id| Ok(vm.describe(id)))?;
    host.add("is_alive", |_, vm, id: Id| Ok(vm.object(id).is_alive()))?;
    host.add("is_open", |_, vm, id: Id| Ok(vm.is_shown(vm.object(id))))?;
    host.add("is_node", |_, vm, id: Id| Ok(vm.object(id).is_a::<Node>()))?;
    host.add("is_a", |_, vm, (id, path): (Id, String)| {
        let base = vm.class_at(&path)?;
        Ok(vm.object(id).try_class().is_ok_and(|class| class.derives_from(base)))
    })?;
    host.add("get_class", |_, vm, id: Id| Ok(vm.open(id)?.1.path()))?;
    host.add("get_name", |_, vm, id: Id| {
        // `Obj::name` would keep the text for as long as the process runs.
        Ok(vm.open(id)?.0.path().rsplit(['.', ':']).next().unwrap_or_default().to_owned())
    })?;
    host.add("get_outer", |_, vm, id: Id| vm.proxy(vm.open(id)?.0.outer().unwrap_or_default()))?;
    host.add("destroy", |_, vm, id: Id| Ok(vm.open(id)?.0.destroy()?))?;

    host.add("get_parent", |_, vm, id: Id| vm.proxy(node(vm, id)?.parent().unwrap_or_default().erase()))?;
    host.add("get_children", |lua, vm, id: Id| vm.list(lua, node(vm, id)?.children().map(|child| child.erase())))?;
    host.add("find_child", |_, vm, (id, name): (Id, String)| vm.found(node(vm, id)?.find_child(name)))?;
    host.add("add_child", |_, vm, (id, child): (Id, Id)| Ok(node(vm, id)?.add_child(node(vm, child)?)?))?;
    host.add("remove_from_parent", |_, vm, id: Id| Ok(node(vm, id)?.remove_from_parent()))?;
    host.add("is_running", |_, vm, id: Id| Ok(vm.object(id).is_alive() && node(vm, id)?.is_running()))?;

    host.add("new", |lua, vm, (path, values, options): (String, Option<Table>, Option<Table>)| {
        create(lua, vm, vm.class_at(&path)?, values, options)
    })?;
    host.add("all", |lua, vm, path: String| vm.list(lua, vm.class_at(&path)?.objects()))?;
    host.add("find", |_, vm, path: String| vm.found(uobject::find_by_path(&path)))?;
    host.add("global", |lua, vm, (name, others): (String, Vec<String>)| global(lua, vm, &name, others))?;
    host.add("unknown", |_, _, (problem, name, candidates): (String, String, Vec<String>)| -> Result<()> {
        Err(unknown(problem, &name, candidates))
    })?;
    host.add("print", |_, vm, text: mlua::LuaString| {
        let mut text = text.to_string_lossy();
        shorten(&mut text);
        vm.report(Report::Printed(text));
        Ok(())
    })
}

fn node(vm: &Vm, id: Id) -> Result<Obj<Node>> {
    Ok(vm.open(id)?.0.try_cast()?)
}

impl Vm {
    pub fn class_at(&self, path: &str) -> Result<&'static Class> {
        match uobject::try_find_class(path) {
            Ok(class) if self.sandbox.shows_class(class) => Ok(class),
            Ok(class) => Err(fault!(NotAllowed, "the class {class} is hidden from scripts")),
            Err(_) if path.starts_with(crate::declare::PACKAGE) => Err(fault!(
                NotAllowed,
                "{path} exists only once its file has run; use it in a function, or in `script.on_load`"
            )),
            Err(cause) => Err(cause.into()),
        }
    }

    fn is_shown(&self, object: Obj<Object>) -> bool {
        object.try_class().is_ok_and(|class| self.sandbox.shows_class(class))
    }

    fn found(&self, object: Option<Obj<Object>>) -> Result<Value> {
        self.proxy(object.filter(|&object| self.is_shown(object)).unwrap_or_default())
    }

    fn list(&self, lua: &Lua, objects: impl Iterator<Item = Obj<Object>>) -> Result<Table> {
        let list = lua.create_table()?;
        for object in objects.filter(|&object| self.is_shown(object)) {
            list.raw_push(self.proxy(object)?)?;
        }
        Ok(list)
    }
}

fn create(lua: &Lua, vm: &Vm, class: &'static Class, values: Option<Table>, options: Option<Table>) -> Result<Value> {
    let mut builder = ObjectBuilder::<Object>::new().class(class).fail_if_exists();
    for pair in options.iter().flat_map(Table::pairs::<String, Value>) {
        let (option, value) = pair?;
        let id = || vm.id_in(&value)?.ok_or_else(|| vm.mismatch("an object", &value).about(&option));
        builder = match (&*option, &value) {
            ("name", Value::String(name)) => builder.name(&*name.to_str()?),
            ("name", _) => return Err(vm.mismatch("a string", &value).about("name")),
            ("outer", _) => builder.outer(vm.object(id()?)),
            ("template", _) => builder.template(vm.open(id()?)?.0),
            _ => return Err(unknown("`new` has no option", &option, ["name", "outer", "template"])),
        };
    }
    check_room(vm)?;
    let object = builder.build()?;
    vm.state().created.borrow_mut().push(object);
    let set_up = || -> Result<Value> {
        let (proxy, id) = (vm.proxy(object)?, vm.id_of(object)?);
        for pair in values.iter().flat_map(Table::pairs::<Value, Value>) {
            let (key, value) = pair?;
            vm.set(lua, id, &Place::default(), &key, &value)?;
        }
        Ok(proxy)
    };
    set_up().inspect_err(|_| _ = object.destroy())
}

fn check_room(vm: &Vm) -> Result<()> {
    let (state, most) = (vm.state(), vm.sandbox.objects);
    let mut created = state.created.borrow_mut();
    if created.len() >= most {
        created.retain(Obj::is_alive);
    }
    match created.len() < most {
        true => Ok(()),
        false => Err(fault!(Limit, "scripts may have at most {most} objects of their own at once")),
    }
}

/// The class or enum of this name.
fn global(lua: &Lua, vm: &Vm, name: &str, others: Vec<String>) -> Result<Value> {
    match uobject::try_find_class(name) {
        Ok(class) if class.name() == name && vm.sandbox.shows_class(class) => {
            return Ok(vm.runtime().class.call(class.path())?);
        }
        Err(cause) if cause.kind() == uobject::ErrorKind::Ambiguous => return Err(cause.into()),
        _ => {}
    }
    let mut types = known_types(&vm.sandbox);
    types.retain(|_, ty| matches!(ty.kind(), Kind::Enum(_)));
    if let Some(Kind::Enum(variants)) = types.get(name).map(|ty| ty.kind()) {
        let names = lua.create_table_from(variants.iter().map(|variant| (variant.name(), variant.name())))?;
        return vm.call("enum", (name, names));
    }
    let classes = vm.sandbox.classes().map(|class| class.name().to_owned());
    Err(unknown("there is no global", name, classes.chain(types.into_keys()).chain(others)))
}
