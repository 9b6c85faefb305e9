//! Reading and writing the structs and containers inside an object.
//!
//! A write is prepared under a shared borrow, so one that is refused does not count as a change.

use mlua::{AnyUserData, Lua, Table, UserDataRef, Value};
use uobject::reflect::{self, Kind, Patch};

use crate::error::{Fault, Result, fault};
use crate::from_luau::{number, plain, position};
use crate::handles::Id;
use crate::place::{Place, Step, is_list};
use crate::rules::{Rules, are_positional, shown};
use crate::to_luau::{content, is_leaf, ordered_entries};
use crate::vm::{Host, Vm};

pub(crate) type PlaceRef = UserDataRef<Place>;
type Owned = Box<dyn reflect::Value>;

pub(crate) fn add_to(host: &Host<'_>) -> Result<()> {
    host.add("root_place", |_, _, ()| Ok(Place::default()))?;
    host.add("get", |lua, vm, (id, place, key): (Id, PlaceRef, Value)| vm.get(lua, id, &place, &key))?;
    host.add("set", |lua, vm, (id, place, key, value): (Id, PlaceRef, Value, Value)| {
        vm.set(lua, id, &place, &key, &value)
    })?;
    host.add("length", |_, vm, (id, place): (Id, PlaceRef)| vm.look(id, &place, |value, _| Ok(value.len())))?;
    host.add("keys", |lua, vm, (id, place): (Id, PlaceRef)| vm.look(id, &place, |value, _| keys(lua, vm, value)))?;
    host.add("copy", |lua, vm, (id, place): (Id, PlaceRef)| vm.look(id, &place, |value, _| vm.copy(lua, value)))?;
    host.add("insert", |lua, vm, (id, place, at, item): (Id, PlaceRef, Value, Value)| {
        vm.insert(lua, id, &place, &at, &item)
    })?;
    host.add("remove", |lua, vm, (id, place, at): (Id, PlaceRef, Value)| vm.remove(lua, id, &place, &at))?;
    host.add("clear", |_, vm, (id, place): (Id, PlaceRef)| {
        vm.look(id, &place, |value, rules| match value.delegate() {
            Some(_) => Err(fault!(NotAllowed, "scripts cannot clear a delegate")),
            None => rules.check_writable(),
        })?;
        vm.change(id, &place, |value| Ok(value.clear()?))
    })?;
    host.add("reorder", |_, vm, (id, place, order): (Id, PlaceRef, Vec<usize>)| vm.reorder(id, &place, &order))
}

/// Which of the Luau code's kinds of view shows the value.
pub(crate) fn form(value: &dyn reflect::Value) -> &'static str {
    match value.kind() {
        _ if value.delegate().is_some() => "delegate",
        Kind::List(_) | Kind::Array(..) => "list",
        Kind::Map(..) | Kind::Set(_) => "map",
        _ => "struct",
    }
}

/// What a script's assignment comes to.
enum Write {
    Scalar(Step, reflect::Scalar<'static>),
    Swap(Step, Owned),
    /// Leaves alone what does not differ, such as a `skip` field or a delegate's closures.
    Patch(Step, Patch),
    Push(Owned),
    Put(Owned, Owned),
    Take(Owned),
}

impl Vm {
    pub fn look<R>(
        &self,
        id: Id,
        place: &Place,
        look: impl FnOnce(&dyn reflect::Value, Rules) -> Result<R>,
    ) -> Result<R> {
        let object = self.object(id).reflect().map_err(|cause| self.blame(id, cause))?;
        place.follow(&*object).and_then(|(value, rules)| look(value, rules)).map_err(|it| self.locate(id, place, it))
    }

    /// What `change` gives back is dropped after the borrow, since it may hold an object's last count.
    pub fn change<R>(
        &self,
        id: Id,
        place: &Place,
        change: impl FnOnce(&mut dyn reflect::Value) -> Result<R>,
    ) -> Result<R> {
        let mut object = self.object(id).reflect_mut().map_err(|cause| self.blame(id, cause))?;
        place.follow_mut(&mut *object).and_then(change).map_err(|fault| self.locate(id, place, fault))
    }

    #[cold]
    fn locate(&self, id: Id, place: &Place, fault: Fault) -> Fault {
        match place.spelling().strip_prefix('.') {
            Some(path) => fault.about(format_args!("{}: {path}", self.describe(id))),
            None => fault.about(self.describe(id)),
        }
    }

    /// The plain table that a view stands for, if `value` is a view.
    pub fn copy_of_view(&self, lua: &Lua, value: &Value) -> Result<Option<Value>> {
        let Some(view) = self.runtime().views.raw_get::<Option<Table>>(value)? else { return Ok(None) };
        let place = view.raw_get::<PlaceRef>("place")?;
        self.look(view.raw_get("id")?, &place, |value, _| self.copy(lua, value)).map(Some)
    }

    /// A leaf, or else a place and its form.
    fn get(&self, lua: &Lua, id: Id, place: &Place, key: &Value) -> Result<(Value, Option<&'static str>)> {
        self.look(id, place, |parent, rules| {
            let (step, child) = match (parent.kind(), parent.variant(), key) {
                (Kind::Set(_) | Kind::Map(..), _, Value::Nil) => return Ok((Value::Nil, None)),
                (Kind::Set(ty), ..) => {
                    let has = parent.entry(&*self.key(lua, ty, key)?).is_some();
                    return Ok((if has { Value::Boolean(true) } else { Value::Nil }, None));
                }
                (Kind::Map(ty, _), ..) => {
                    let key = self.key(lua, ty, key)?;
                    let child = parent.entry(&*key);
                    let has_view = child.and_then(content).is_some_and(|child| !is_leaf(child));
                    (Step::Key(if has_view { key.get_text()? } else { String::new() }), child)
                }
                (_, Some(variant), Value::String(name)) if name == "variant" => {
                    return Ok((Value::String(lua.create_string(variant.name())?), None));
                }
                _ => {
                    let step = self.step(parent, key)?;
                    let child = step.take(parent, rules)?.0;
                    (step, child)
                }
            };
            Ok(match child.and_then(content) {
                None => (Value::Nil, None),
                Some(child) if is_leaf(child) => (self.copy(lua, child)?, None),
                Some(child) => (Value::UserData(place_value(lua, place.then(step))?), Some(form(child))),
            })
        })
    }

    fn key(&self, lua: &Lua, ty: &reflect::Type, key: &Value) -> Result<Owned> {
        self.make(lua, ty, key, Rules::NEW).map_err(|fault| fault.about("its key"))
    }

    fn step(&self, parent: &dyn reflect::Value, key: &Value) -> Result<Step> {
        match (is_list(parent), number(key)) {
            (true, Some(_)) => Ok(Step::Index(position(key).unwrap_or(usize::MAX))),
            (true, None) => Err(self.mismatch("a position", key)),
            (false, _) => Step::to_field(parent, key),
        }
    }

    pub fn set(&self, lua: &Lua, id: Id, place: &Place, key: &Value, source: &Value) -> Result<()> {
        let write = self.look(id, place, |parent, rules| self.prepare(lua, parent, rules, key, source))?;
        let replaced = self.change(id, place, |parent| {
            Ok(match write {
                Write::Scalar(step, scalar) => step.take_mut(parent)?.set_scalar(scalar).map(|()| (None, None))?,
                Write::Swap(step, mut staged) => {
                    step.take_mut(parent)?.swap(&mut *staged).map(|()| (Some(staged), None))?
                }
                Write::Patch(step, patch) => (None, Some(patch.apply(step.take_mut(parent)?)?)),
                Write::Push(item) => parent.insert(parent.len(), item).map(|()| (None, None))?,
                Write::Put(key, item) => parent.insert_entry(key, item).map(|()| (None, None))?,
                Write::Take(key) => (parent.remove_entry(&*key), None),
            })
        });
        replaced.map(drop)
    }

    fn prepare(
        &self,
        lua: &Lua,
        parent: &dyn reflect::Value,
        rules: Rules,
        key: &Value,
        source: &Value,
    ) -> Result<Write> {
        rules.check_writable()?;
        let step = match (parent.kind(), source) {
            (Kind::Map(ty, _) | Kind::Set(ty), Value::Nil) | (Kind::Set(ty), Value::Boolean(false)) => {
                return Ok(Write::Take(self.key(lua, ty, key)?));
            }
            (Kind::Set(ty), Value::Boolean(true)) => {
                return Ok(Write::Put(self.key(lua, ty, key)?, Box::new(())));
            }
            (Kind::Set(_), _) => return Err(self.mismatch("true, false or nil", source)),
            (Kind::Map(key_type, item_type), _) => match self.key(lua, key_type, key)? {
                key if parent.entry(&*key).is_some() => Step::Key(key.get_text()?),
                key => return Ok(Write::Put(key, self.make(lua, item_type, source, rules)?)),
            },
            _ => self.step(parent, key)?,
        };
        let spelling = Place(vec![step.clone()]);
        let about = |fault: Fault| fault.about(spelling.spelling().trim_start_matches('.'));
        let (target, rules) = match (step.take(parent, rules)?, parent.kind(), &step) {
            ((Some(target), rules), ..) => (target, rules),
            (_, Kind::List(item), Step::Index(index)) if *index == parent.len() => {
                return self.make(lua, item, source, rules).map(Write::Push).map_err(about);
            }
            _ => return Err(outside(key, parent.len())),
        };
        rules.check_writable().map_err(about)?;
        if let Some(scalar) = plain(target.kind(), source, rules) {
            return Ok(Write::Scalar(step, scalar));
        }
        let mut staged = target.to_boxed();
        self.fill(lua, &mut *staged, source, rules).map_err(about)?;
        Ok(match staged.kind().is_scalar() {
            true => Write::Swap(step, staged),
            false => Write::Patch(step, Patch::between(target, &*staged)?),
        })
    }

    fn insert(&self, lua: &Lua, id: Id, place: &Place, at: &Value, source: &Value) -> Result<()> {
        let (index, item) = self.look(id, place, |list, rules| {
            let item = writable_list(list, rules)?;
            let index = if at.is_nil() { Some(list.len()) } else { position(at).filter(|&index| index <= list.len()) };
            Ok((index.ok_or_else(|| outside(at, list.len()))?, self.make(lua, item, source, rules)?))
        })?;
        self.change(id, place, |list| Ok(list.insert(index, item)?))
    }

    /// As `table.remove`, which gives nothing for a position that the list lacks.
    fn remove(&self, lua: &Lua, id: Id, place: &Place, at: &Value) -> Result<Value> {
        let found = self.look(id, place, |list, rules| {
            writable_list(list, rules)?;
            let index = if at.is_nil() { list.len().checked_sub(1) } else { position(at) };
            index.and_then(|index| Some(self.copy(lua, list.child(index)?).map(|copy| (index, copy)))).transpose()
        })?;
        let Some((index, copy)) = found else { return Ok(Value::Nil) };
        self.change(id, place, |list| Ok(list.remove(index)?))?;
        Ok(copy)
    }

    /// Moves the elements themselves, so they keep what scripts do not see. `order` lists old positions from 1.
    fn reorder(&self, id: Id, place: &Place, order: &[usize]) -> Result<()> {
        self.look(id, place, |list, rules| match writable_list(list, rules).map(|_| list.len() == order.len())? {
            true => Ok(()),
            false => Err(fault!(NotAllowed, "the list has changed while it was being sorted")),
        })?;
        self.change(id, place, |list| {
            let mut items: Vec<_> = (0..list.len()).rev().map(|index| list.remove(index).ok()).collect();
            items.reverse();
            let mut ordered = order.iter().filter_map(|position| items.get_mut(position - 1)?.take()).enumerate();
            ordered.try_for_each(|(index, item)| Ok(list.insert(index, item)?))
        })
    }
}

pub(crate) fn place_value(lua: &Lua, place: Place) -> Result<AnyUserData> {
    Ok(lua.create_userdata(place)?)
}

fn writable_list(value: &dyn reflect::Value, rules: Rules) -> Result<&'static reflect::Type> {
    rules.check_writable()?;
    match value.kind() {
        Kind::List(item) if is_list(value) => Ok(item),
        _ => Err(fault!(WrongType, "{} is not a list that can grow and shrink", value.ty())),
    }
}

fn outside(key: &Value, length: usize) -> Fault {
    fault!(OutOfRange, "position {} is outside a list of {length}", number(key).unwrap_or(f64::NAN))
}

fn keys(lua: &Lua, vm: &Vm, value: &dyn reflect::Value) -> Result<Table> {
    let keys = lua.create_table()?;
    for (key, _) in ordered_entries(value) {
        keys.raw_push(vm.copy(lua, key)?)?;
    }
    for (position, field) in shown(value.fields()) {
        if are_positional(value.fields()) { keys.raw_push(position + 1) } else { keys.raw_push(field.name()) }?;
    }
    Ok(keys)
}
