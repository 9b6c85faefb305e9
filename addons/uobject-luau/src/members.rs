//! The properties and functions of a class, each looked up once and made a Luau function.

use std::sync::Arc;

use mlua::{IntoLuaMulti, Lua, MultiValue, Value};
use uobject::reflect::{self, Field, Kind, Reflect, Type};
use uobject::{Caller, Class, Function, Obj, Object, PropertyPath};

use crate::error::{Fault, Result, fault, unknown};
use crate::from_luau::plain;
use crate::handles::Id;
use crate::place::{Place, Step};
use crate::rules::{Rules, find_field, shown};
use crate::views::{PlaceRef, form, place_value};
use crate::vm::{Host, Vm};

pub(crate) fn add_to(host: &Host<'_>) -> Result<()> {
    host.add("class_key", |_, vm, id: Id| Ok(std::ptr::from_ref(vm.object(id).try_class()?).addr()))?;
    host.add("lineage", |_, vm, id: Id| Ok(lineage(vm.object(id).try_class()?)))?;
    host.add("class_lineage", |_, vm, path: String| vm.class_at(&path).map(lineage))?;
    host.add("property", |lua, vm, (id, place, name): (Id, PlaceRef, String)| property(lua, vm, id, &place, &name))?;
    host.add("method", |lua, vm, (id, name): (Id, String)| method(lua, vm, vm.open(id)?.1, &name, false))?;
    host.add("class_method", |lua, vm, (path, name): (String, String)| {
        method(lua, vm, vm.class_at(&path)?, &name, true)
    })?;
    host.add("no_member", |_, vm, (id, name, others): (Id, String, Vec<String>)| -> Result<()> {
        let class = vm.open(id)?.1;
        let properties = shown(class.properties()).map(|(_, field)| field.name());
        let all = properties.chain(vm.sandbox.functions(class).map(Function::name)).map(String::from).chain(others);
        Err(unknown(format!("{class} has no property or function"), &name, all))
    })?;
    host.add("no_class_member", |_, vm, (path, name, others): (String, String, Vec<String>)| -> Result<()> {
        let class = vm.class_at(&path)?;
        let all = vm.sandbox.functions(class).map(|function| function.name().to_owned()).chain(others);
        Err(unknown(format!("the class {class} has no function"), &name, all))
    })
}

/// The paths of a class and its ancestors, nearest first.
fn lineage(class: &'static Class) -> Vec<&'static str> {
    class.lineage().iter().rev().map(|class| class.path()).collect()
}

/// How a field is reached that every object of the class has, as one of these:
/// `"leaf", getter, setter`; a form and the place of a view; `"varying"`, if that depends on the value; or nothing.
fn property(lua: &Lua, vm: &Arc<Vm>, id: Id, parent: &Place, name: &str) -> Result<MultiValue> {
    let class = vm.open(id)?.1;
    // A method is looked up here first, and its object may be borrowed.
    if parent.0.is_empty() && find_field(class.properties(), name).is_none() {
        return Ok(MultiValue::new());
    }
    vm.look(id, parent, |value, rules| {
        let Some((position, field)) = find_field(value.fields(), name) else { return Ok(MultiValue::new()) };
        let place = parent.then(Step::Field(field.name()));
        Ok(match (place.property_path(), value.child(position)) {
            (Some(path), _) if is_always_leaf(field.ty()) => {
                let path = PropertyPath::new(class, &path)?;
                let setter = setter(lua, vm, class, path.clone(), parent.clone(), field, rules.inside(field))?;
                ("leaf", getter(lua, vm, path, field.ty())?, setter).into_lua_multi(lua)?
            }
            (_, Some(child)) if !matches!(child.kind(), Kind::Option(_) | Kind::Enum(_)) => {
                (form(child), place_value(lua, place)?).into_lua_multi(lua)?
            }
            _ => "varying".into_lua_multi(lua)?,
        })
    })
}

fn is_always_leaf(ty: &Type) -> bool {
    match ty.kind() {
        Kind::Option(content) => is_always_leaf(content),
        Kind::Enum(variants) => variants.iter().all(|variant| variant.fields().is_empty()),
        Kind::Tuple(fields) => fields.is_empty(),
        kind => kind.is_scalar(),
    }
}

fn getter(lua: &Lua, vm: &Arc<Vm>, path: PropertyPath, ty: &Type) -> Result<mlua::Function> {
    fn exact<T: Reflect + mlua::IntoLua>(lua: &Lua, vm: &Arc<Vm>, path: PropertyPath) -> Result<mlua::Function> {
        vm.function(lua, move |_, vm, id: Id| path.get::<T>(vm.object(id)).map_err(|cause| vm.blame(id, cause)))
    }
    match ty {
        _ if ty == Type::of::<f32>() => exact::<f32>(lua, vm, path),
        _ if ty == Type::of::<f64>() => exact::<f64>(lua, vm, path),
        _ if ty == Type::of::<i32>() => exact::<i32>(lua, vm, path),
        _ if ty == Type::of::<u32>() => exact::<u32>(lua, vm, path),
        _ if ty == Type::of::<bool>() => exact::<bool>(lua, vm, path),
        _ => vm.function(lua, move |lua, vm, id: Id| {
            path.read(vm.object(id), |value| vm.copy(lua, value)).map_err(|cause| vm.blame(id, cause))?
        }),
    }
}

fn setter(
    lua: &Lua,
    vm: &Arc<Vm>,
    class: &'static Class,
    path: PropertyPath,
    parent: Place,
    field: &'static Field,
    rules: Rules,
) -> Result<mlua::Function> {
    let (kind, revision, key) = (field.ty().kind(), class.revision(), lua.pack(field.name())?);
    vm.function(lua, move |lua, vm, (id, value): (Id, Value)| {
        match plain(kind, &value, rules).filter(|_| !rules.is_read_only && class.revision() == revision) {
            Some(scalar) => path.set_scalar(vm.object(id), scalar).map_err(|cause| vm.blame(id, cause)),
            None => vm.set(lua, id, &parent, &key, &value),
        }
    })
}

/// A function that takes an object's number and then the arguments, and how many parameters it has.
type Bound = (Option<mlua::Function>, usize);

struct Method {
    class: &'static Class,
    revision: u64,
    function: &'static Function,
    /// It runs the body that `class` has, where a call on an object runs the most derived one.
    is_inherited: bool,
}

fn method(lua: &Lua, vm: &Arc<Vm>, class: &'static Class, name: &str, is_inherited: bool) -> Result<Bound> {
    let is_named = |function: &&Function| function.name() == name || function.aliases().contains(&name);
    let Some(function) = vm.sandbox.functions(class).find(is_named) else { return Ok((None, 0)) };
    let method = Method { class, revision: class.revision(), function, is_inherited };
    // A tuple takes no allocation. It has room for one argument too many, to notice that.
    let parameters = function.parameters().len();
    let function = match parameters {
        0..=1 => vm.function(lua, move |lua, vm, (id, a, b): (_, Value, Value)| method.call(lua, vm, id, &[a, b])),
        2..=3 => vm.function(lua, move |lua, vm, (id, a, b, c, d): (_, Value, Value, Value, Value)| {
            method.call(lua, vm, id, &[a, b, c, d])
        }),
        _ => vm.function(lua, move |lua, vm, (id, all): (_, MultiValue)| method.call(lua, vm, id, &all.into_vec())),
    };
    Ok((Some(function?), parameters))
}

impl Method {
    #[inline]
    fn call(&self, lua: &Lua, vm: &Vm, id: Option<Id>, arguments: &[Value]) -> Result<Value> {
        let name = self.function.name();
        let id = id.ok_or_else(|| fault!(WrongType, "`{name}` needs an object: write `object:{name}(…)`"))?;
        let object = vm.object(id);
        let class = object.try_class().map_err(|cause| vm.blame(id, cause))?;
        let is_as_looked_up = class == self.class && class.revision() == self.revision;
        let function = if is_as_looked_up { self.function } else { self.look_up(vm, object, class)? };
        let expected = function.parameters().len();
        if arguments.iter().skip(expected).any(|extra| !extra.is_nil()) {
            return Err(fault!(WrongType, "too many arguments for `{function}`"));
        }
        let mut call = FromScript { lua, vm, function, arguments, outcome: Ok(Value::Nil) };
        let outcome = match self.is_inherited {
            true => function.call_as(self.class, object, &mut call),
            false => function.call_with(object, &mut call),
        };
        call.outcome.and_then(|result| outcome.map(|()| result).map_err(Fault::from))
    }

    /// For an object of another class, which may hide the function, and after a class has been redefined.
    fn look_up(&self, vm: &Vm, object: Obj<Object>, class: &'static Class) -> Result<&'static Function> {
        let name = self.function.name();
        if !class.derives_from(self.function.class()) {
            return Err(fault!(WrongType, "`{name}` is a function of {}, and {object} is not one", self.class));
        }
        let owner = if self.is_inherited { self.class } else { class };
        let found = owner.function(name).filter(|function| vm.sandbox.shows_function(class, function));
        found.ok_or_else(|| fault!(NotFound, "{class} has no function `{name}`"))
    }
}

struct FromScript<'a> {
    lua: &'a Lua,
    vm: &'a Vm,
    function: &'static Function,
    arguments: &'a [Value],
    /// Kept here, since the library's error cannot carry a fault's kind.
    outcome: Result<Value>,
}

impl Caller for FromScript<'_> {
    #[inline]
    fn argument(&mut self, position: usize, value: &mut dyn reflect::Value) -> uobject::Result<()> {
        let source = self.arguments.get(position).unwrap_or(&Value::Nil);
        self.vm.fill(self.lua, value, source, Rules::NEW).map_err(|fault| {
            let parameter = self.function.parameters()[position].name();
            self.outcome = Err(fault.about(format_args!("`{}`: argument `{parameter}`", self.function)));
            uobject::Error::other("an argument does not fit")
        })
    }

    #[inline]
    fn result(&mut self, value: &mut dyn reflect::Value) -> uobject::Result<()> {
        self.outcome = self.vm.copy(self.lua, value);
        Ok(())
    }
}
