//! Classes that scripts declare.
//!
//! All of a file's declarations are checked before the first is defined, so a mistake leaves the old version whole.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use mlua::{FromLua, Lua, MultiValue, Table, Value};
use uobject::Class;
use uobject::reflect::{self, FieldFlags, Type};
use uobject::runtime::{Call, ClassBuilder, NewFunction, NewProperty};

use crate::error::{Fault, Result, fault, unknown};
use crate::from_luau::new_value;
use crate::rules::{Rules, shown};
use crate::types::TypeNames;
use crate::vm::{Engine, Vm};

/// How the path of a script's class begins.
pub(crate) const PACKAGE: &str = "/Script/Mods.";

/// What a class has or will have, as far as a subclass's declaration needs to know. By name.
#[derive(Default)]
struct Outline {
    /// The default and the rules. `None` for a hidden property, whose name is taken all the same.
    properties: BTreeMap<String, Option<Property>>,
    /// Whether a script may override it.
    functions: BTreeMap<String, bool>,
}

type Property = (Box<dyn reflect::Value>, Rules);
type Step = Box<dyn FnOnce(ClassBuilder) -> ClassBuilder>;

struct Declaration<'a> {
    lua: &'a Lua,
    vm: &'a Arc<Vm>,
    types: &'a TypeNames,
    outline: Outline,
    steps: Vec<Step>,
}

/// Defines the classes that a file has declared, each a draft of `classes.luau`.
pub(crate) fn define_all(lua: &Lua, vm: &Arc<Vm>, drafts: &[Table]) -> Result<()> {
    if drafts.is_empty() {
        return Ok(());
    }
    let paths = drafts.iter().map(|draft| draft.raw_get("path")).collect::<mlua::Result<Vec<String>>>()?;
    let types = TypeNames::new(&vm.sandbox, paths.iter().map(|path| (path.replacen(PACKAGE, "", 1), path.clone())));
    let mut checked: Vec<Declaration<'_>> = Vec::new();
    for (draft, path) in drafts.iter().zip(&paths) {
        let check = || {
            let parent = draft.raw_get::<String>("parent")?;
            check_path(path, &parent)?;
            let outline = match checked.iter().zip(&paths).find(|(_, path)| **path == parent) {
                Some((parent, _)) => parent.outline.copy(),
                None => Outline::of(vm, vm.class_at(&parent)?)?,
            };
            Declaration { lua, vm, types: &types, outline, steps: Vec::new() }.read(draft)
        };
        checked.push(check().map_err(|fault| locate(fault, draft))?);
    }
    for ((draft, path), declaration) in drafts.iter().zip(&paths).zip(checked) {
        let builder = ClassBuilder::new(path, vm.class_at(&draft.raw_get::<String>("parent")?)?);
        let builder = declaration.steps.into_iter().fold(builder, |builder, step| step(builder));
        builder.define().map_err(|cause| locate(cause.into(), draft))?;
        vm.restart_clock();
        vm.call_to_the_end::<()>("adopt", draft)?;
    }
    Ok(())
}

fn locate(fault: Fault, draft: &Table) -> Fault {
    let text = |key| draft.raw_get::<String>(key).unwrap_or_default();
    fault.about(text("name")).or_at(&text("file"), draft.raw_get("line").ok())
}

fn check_path(path: &str, parent: &str) -> Result<()> {
    let name = path.strip_prefix(PACKAGE).unwrap_or(path);
    match uobject::classes().find(|class| class.name().eq_ignore_ascii_case(name)) {
        Some(other) if other.path() != path => Err(fault!(NameTaken, "there is already a class {}", other.path())),
        Some(old) if old.parent().map(Class::path) != Some(parent) => {
            Err(fault!(NotAllowed, "a class cannot change its parent while the program runs"))
        }
        _ => Ok(()),
    }
}

impl Outline {
    fn of(vm: &Vm, class: &'static Class) -> Result<Outline> {
        let mut properties: BTreeMap<_, _> = class.properties().iter().map(|it| (it.name().to_owned(), None)).collect();
        let defaults = class.default_object()?.reflect()?;
        for (position, field) in shown(class.properties()) {
            let default = defaults.child(position).map(|value| (value.to_boxed(), Rules::NEW.inside(field)));
            properties.insert(field.name().into(), default);
        }
        let functions = class.functions().map(|function| {
            (function.name().to_owned(), function.is_virtual() && vm.sandbox.shows_function(class, function))
        });
        Ok(Outline { properties, functions: functions.collect() })
    }

    fn copy(&self) -> Outline {
        let copy = |it: &Option<Property>| it.as_ref().map(|it| (it.0.to_boxed(), it.1));
        let properties = self.properties.iter().map(|(name, property)| (name.clone(), copy(property)));
        Outline { properties: properties.collect(), functions: self.functions.clone() }
    }

    /// The library matches names without case and underscores.
    fn check_free(&self, name: &str) -> Result<()> {
        let fold = |name: &str| name.replace('_', "").to_ascii_lowercase();
        if let Some(taken) = self.properties.keys().find(|taken| fold(taken) == fold(name)) {
            return Err(fault!(NameTaken, "it already has the property `{taken}`; give that a value in `defaults`"));
        }
        match self.functions.keys().find(|taken| fold(taken) == fold(name)) {
            Some(taken) => Err(fault!(NameTaken, "it already has the function `{taken}`")),
            None => Ok(()),
        }
    }
}

/// A table whose keys are names, in an order that depends on no hash.
struct Options(BTreeMap<String, Value>);

impl Options {
    fn of(table: Option<Table>) -> Result<Options> {
        let entry = |pair: mlua::Result<(Value, Value)>| match pair? {
            (Value::String(name), value) if is_identifier(&name.to_string_lossy()) => {
                Ok((name.to_string_lossy(), value))
            }
            (key, _) => Err(fault!(InvalidName, "{key:?} is not a name")),
        };
        table.iter().flat_map(Table::pairs).map(entry).collect::<Result<_>>().map(Options)
    }

    fn only(table: Option<Table>, known: &[&str]) -> Result<Options> {
        let options = Options::of(table)?;
        match options.0.keys().find(|key| !known.contains(&key.as_str())) {
            Some(wrong) => Err(unknown("there is no option", wrong, known)),
            None => Ok(options),
        }
    }

    fn get<T: FromLua>(&self, lua: &Lua, key: &str) -> Result<Option<T>> {
        let value = self.0.get(key).map(|value| T::from_lua(value.clone(), lua));
        value.transpose().map_err(|cause| Fault::from(cause).about(key))
    }
}

pub(crate) fn is_identifier(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

const FLAGS: [(&str, FieldFlags); 4] = [
    ("config", FieldFlags::CONFIG),
    ("transient", FieldFlags::TRANSIENT),
    ("save_game", FieldFlags::SAVE_GAME),
    ("replicated", FieldFlags::REPLICATED),
];

impl Declaration<'_> {
    fn add(&mut self, step: impl FnOnce(ClassBuilder) -> ClassBuilder + 'static) {
        self.steps.push(Box::new(step));
    }

    fn read(mut self, draft: &Table) -> Result<Self> {
        let spec = Options::only(draft.raw_get("spec")?, &["doc", "properties", "defaults", "functions"])?;
        let lua = self.lua;
        let section = |name| Options::of(spec.get(lua, name)?).map(|options| options.0);
        if let Some(doc) = spec.get::<String>(lua, "doc")? {
            self.add(move |builder| builder.doc(&doc));
        }
        for (name, value) in section("defaults")? {
            self.default(name, &value)?;
        }
        for (name, value) in section("properties")? {
            self.property(&name, value).map_err(|fault| fault.about(&name))?;
        }
        let (mut signatures, methods) = (section("functions")?, Options::of(draft.raw_get("methods")?)?.0);
        for (name, value) in &methods {
            match value {
                Value::Function(function) => {
                    let body = Body::new(self.vm, function, !signatures.contains_key(name))?;
                    let (file, line) = (body.file.clone(), body.line);
                    self.method(name, signatures.remove(name), body).map_err(|it| it.about(name).or_at(&file, line))?;
                }
                _ => self.outline.check_free(name).map_err(|fault| fault.about(name))?,
            }
        }
        match signatures.keys().next() {
            Some(name) => Err(unknown("`functions` lists a method that is not defined:", name, methods.keys())),
            None => Ok(self),
        }
    }

    fn default(&mut self, name: String, source: &Value) -> Result<()> {
        let Some(Some((value, rules))) = self.outline.properties.get_mut(&name) else {
            let shown = self.outline.properties.iter().filter(|(_, it)| it.is_some()).map(|(name, _)| name);
            return Err(unknown("its parent has no property", &name, shown));
        };
        let filled = rules.check_writable().and_then(|()| self.vm.fill(self.lua, &mut **value, source, *rules));
        filled.map_err(|fault| fault.about(&name))?;
        let value = value.to_boxed();
        self.add(move |builder| builder.default_value(&name, value));
        Ok(())
    }

    fn property(&mut self, name: &str, spec: Value) -> Result<()> {
        const KNOWN: [&str; 10] =
            ["type", "default", "doc", "range", "read_only", "alias", "config", "transient", "save_game", "replicated"];
        self.outline.check_free(name)?;
        let lua = self.lua;
        let spec = match spec {
            Value::Table(table) => Options::only(Some(table), &KNOWN)?,
            default => Options([("default".into(), default)].into()),
        };
        let ty = match (spec.get::<String>(lua, "type")?, spec.0.get("default")) {
            (Some(text), _) => self.types.parse(&text)?,
            (_, Some(Value::Boolean(_))) => Type::of::<bool>(),
            (_, Some(Value::Integer(_) | Value::Number(_))) => Type::of::<f64>(),
            (_, Some(Value::String(_))) => Type::of::<String>(),
            _ => return Err(fault!(WrongType, "give it a type, as in `{{ type = \"{{string}}\" }}`")),
        };
        let range = spec.get::<[f64; 2]>(lua, "range")?.map(|[least, most]| (least, most));
        let (mut value, rules) = (new_value(ty)?, Rules::new_in(range));
        spec.0.get("default").map(|source| self.vm.fill(lua, &mut *value, source, rules)).transpose()?;

        let mut property = NewProperty::with_value(name, value.to_boxed());
        for (option, flag) in FLAGS {
            property = if spec.get(lua, option)? == Some(true) { property.flags(flag) } else { property };
        }
        property = if spec.get(lua, "read_only")? == Some(true) { property.read_only() } else { property };
        property = range.into_iter().fold(property, |property, (least, most)| property.range(least..=most));
        property = spec.get::<String>(lua, "doc")?.iter().fold(property, |property, doc| property.doc(doc));
        property = spec.get::<String>(lua, "alias")?.iter().fold(property, |property, alias| property.alias(alias));
        self.outline.properties.insert(name.into(), Some((value, rules)));
        self.add(move |builder| builder.property(property));
        Ok(())
    }

    fn method(&mut self, name: &str, signature: Option<Value>, body: Body) -> Result<()> {
        match (self.outline.functions.get(name), signature) {
            (Some(true), None) => {
                let name = name.to_owned();
                self.add(move |builder| builder.override_function(&name, move |call| body.run(call)));
            }
            (Some(false), _) => return Err(fault!(NotAllowed, "the parent's function is not open to overrides")),
            (_, None) => self.outline.check_free(name)?,
            (_, Some(signature)) => {
                self.outline.check_free(name)?;
                let signature = self.signature(name, signature)?;
                self.outline.functions.insert(name.into(), true);
                self.add(move |builder| builder.function(signature, move |call| body.run(call)));
            }
        }
        Ok(())
    }

    fn signature(&self, name: &str, spec: Value) -> Result<NewFunction> {
        let spec = Options::only(FromLua::from_lua(spec, self.lua)?, &["parameters", "result", "doc"])?;
        let mut signature = NewFunction::new(name);
        for parameter in spec.get::<Vec<String>>(self.lua, "parameters")?.unwrap_or_default() {
            let Some((name, ty)) = parameter.split_once(':').filter(|(name, _)| is_identifier(name.trim())) else {
                return Err(fault!(Syntax, "write a parameter as \"name: type\", not \"{parameter}\""));
            };
            signature = signature.parameter(name.trim(), self.types.parse(ty)?);
        }
        if let Some(result) = spec.get::<String>(self.lua, "result")? {
            signature = signature.result(self.types.parse(&result)?);
        }
        Ok(spec.get::<String>(self.lua, "doc")?.iter().fold(signature, |signature, doc| signature.doc(doc)))
    }
}

/// A script's method, as Rust calls it.
struct Body {
    engine: Weak<Engine>,
    /// Takes the object's number, and then the arguments.
    entry: mlua::Function,
    is_override: bool,
    file: String,
    line: Option<u32>,
}

impl Body {
    fn new(vm: &Vm, function: &mlua::Function, is_override: bool) -> Result<Body> {
        let (entry, info) = (vm.call("entry", function)?, function.info());
        let line = info.line_defined.and_then(|line| line.try_into().ok());
        Ok(Body { engine: vm.engine(), entry, is_override, file: info.short_src.unwrap_or_default(), line })
    }

    /// The caller of an override knows nothing of scripts, and would end the game with a mod's error.
    fn run(&self, call: &mut Call<'_>) -> uobject::Result<()> {
        let Some(engine) = self.engine.upgrade() else {
            return if self.is_override {
                call.call_parent()
            } else {
                Err(uobject::Error::other("its script has ended"))
            };
        };
        let Err(fault) = engine.enter_from_realm(|lua, vm| self.call(lua, vm, call)) else { return Ok(()) };
        let fault = fault.or_at(&self.file, self.line);
        if !self.is_override {
            return Err(fault.0.into());
        }
        engine.vm.fail(fault);
        match call.function().result().default_value() {
            Some(default) => call.result().assign(&*default),
            None => Ok(()),
        }
    }

    #[inline]
    fn call(&self, lua: &Lua, vm: &Vm, call: &mut Call<'_>) -> Result<()> {
        // The number comes last, since it must have its proxy before another is given out.
        let (copy, id) = (|value: &&dyn reflect::Value| vm.copy(lua, *value), || vm.id_of(call.this()));
        let result: Value = match call.arguments() {
            [] => self.entry.call(id()?)?,
            [a] => copy(a).and_then(|a| Ok(self.entry.call((id()?, a))?))?,
            [a, b] => copy(a).and_then(|a| copy(b).and_then(|b| Ok(self.entry.call((id()?, a, b))?)))?,
            all => all
                .iter()
                .map(copy)
                .collect::<Result<MultiValue>>()
                .and_then(|it| Ok(self.entry.call((id()?, it))?))?,
        };
        if call.function().result() == Type::of::<()>() {
            return Ok(());
        }
        let name = call.function().name();
        vm.fill(lua, call.result(), &result, Rules::NEW).map_err(|it| it.about(format_args!("the result of `{name}`")))
    }
}
