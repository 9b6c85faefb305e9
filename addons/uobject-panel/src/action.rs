//! The edits that a row takes, and what each does to a copy of the value.

use uobject::reflect::{Kind, Scalar, Type, Value};
use uobject::{Class, Obj, Object, Result};

use crate::Place;
use crate::locate::Spot;
use crate::parts::new_part;
use crate::rules::{Rules, default_of};
use crate::text::plain_string;

/// An edit of one row.
#[derive(Debug)]
#[non_exhaustive]
pub enum Action {
    /// Stores a value of the row's type or its option's content. Numbers and handles convert if they fit.
    Set(Box<dyn Value>),
    /// Reads property text. A string is taken as it stands, also one in an option that is `Some`.
    SetText(String),
    /// Adds to a number, and stops at the ends of its range and its type. Each object keeps its distance from the
    /// others. For an integer the amount is rounded, and the sum is exact.
    Nudge(f64),
    /// Makes an option `Some` with a default value, or `None`.
    SetPresent(bool),
    /// Switches an enum to the variant of this name.
    SetVariant(String),
    /// Sets or clears some flags, and leaves each object its others.
    SetFlags {
        /// The flags.
        bits: u128,
        /// Whether to set them.
        is_on: bool,
    },
    /// Points a reference at an object, or at none.
    Pick(Option<Obj<Object>>),
    /// Gives an `instanced` handle a new part of this class, and destroys the one that it had.
    NewPart(&'static Class),
    /// Puts a default element into a list at this position, or at the end. In a list of parts it is a new part, if the
    /// element's class can be created.
    Insert(Option<usize>),
    /// Adds the key with this text to a map or a set.
    AddKey(String),
    /// Empties a container.
    Clear,
    /// Removes the row's element or entry. A part that it held is destroyed.
    Remove,
    /// Moves the row's element to this position.
    MoveTo(usize),
    /// Gives the row's entry the key with this text.
    SetKey(String),
    /// Gives up the overrides at and below the row, but for those that are read-only. The empty path means all.
    Revert,
    /// Makes those overrides an edit of the archetype.
    Apply,
}

impl Action {
    /// The label of its undo step.
    pub(crate) fn label(&self, path: &str) -> String {
        let verb = match self {
            Action::Insert(_) | Action::AddKey(_) => "Add to",
            Action::Clear => "Clear",
            Action::Remove => "Remove",
            Action::MoveTo(_) => "Move",
            Action::SetKey(_) => "Rename",
            Action::Revert => "Revert",
            Action::Apply => "Apply",
            _ => "Set",
        };
        format!("{verb} {:.200}", if path.is_empty() { "all" } else { path })
    }

    /// Whether it changes the container around the row.
    pub(crate) fn is_on_container(&self) -> bool {
        matches!(self, Action::Remove | Action::MoveTo(_) | Action::SetKey(_))
    }

    /// Whether it brings values, which the rules must check. The others move values that are there, or add defaults.
    pub(crate) fn brings_values(&self) -> bool {
        matches!(self, Action::Set(_) | Action::SetText(_))
    }

    /// Changes a copy of the value at `spot`, or of the container around it.
    pub(crate) fn change(&self, value: &mut dyn Value, spot: &Spot) -> Result<()> {
        let rules = spot.rules;
        match self {
            Action::Set(new) => store(value, &**new),
            Action::SetText(text) if plain_string(value).is_some() => {
                filled(value, rules)?.set_scalar(Scalar::Text(text))
            }
            Action::SetText(text) => value.set_text(text),
            Action::Nudge(amount) => nudge(filled(value, rules)?, *amount, rules),
            Action::SetPresent(_) if !matches!(value.kind(), Kind::Option(_)) => Err(not_a(value, "an option")),
            Action::SetPresent(true) => filled(value, rules).map(drop),
            Action::SetPresent(false) => value.clear(),
            Action::SetVariant(name) => filled(value, rules)?.set_variant(name),
            Action::SetFlags { bits, is_on } => {
                let flags = filled(value, rules)?;
                let Scalar::Flags(old) = flags.scalar()? else { return Err(not_a(flags, "a set of flags")) };
                flags.set_scalar(Scalar::Flags(if *is_on { old | bits } else { old & !bits }))
            }
            Action::Pick(object) => point(value, *object),
            Action::NewPart(_) if !rules.holds_parts() => Err(error!(NotAllowed, "it is not `instanced`")),
            Action::NewPart(class) => point(value, Some(new_part(spot.owner, class)?)),
            Action::Insert(index) => insert(filled(value, rules)?, *index, spot),
            Action::AddKey(text) => {
                let container = filled(value, rules)?;
                let item = match container.kind() {
                    Kind::Map(_, item) => rules.fresh(item)?,
                    _ => Box::new(()),
                };
                container.insert_entry(free_key(container, text)?, item)
            }
            Action::Clear => filled(value, rules)?.clear(),
            Action::Remove | Action::MoveTo(_) | Action::SetKey(_) => self.rearrange(filled(value, rules)?, spot),
            Action::Revert | Action::Apply => unreachable!("the template engine does these"),
        }
    }

    fn rearrange(&self, container: &mut dyn Value, spot: &Spot) -> Result<()> {
        match (self, spot.place) {
            (Action::Remove, Place::Element { index, .. }) => container.remove(index).map(drop),
            (Action::MoveTo(to), Place::Element { index, length }) if *to < length => {
                container.remove(index).and_then(|item| container.insert(*to, item))
            }
            (Action::MoveTo(to), Place::Element { length, .. }) => {
                Err(error!(OutOfRange, "position {to} is past the end of a list of {length}"))
            }
            (Action::Remove, Place::Entry) => key_of(container, spot).map(|key| _ = container.remove_entry(&*key)),
            (Action::SetKey(text), Place::Entry) => {
                let old = key_of(container, spot)?;
                if typed_key(container, text)?.same(&*old) {
                    return Ok(());
                }
                let new = free_key(container, text)?;
                // All are put in again, so that an ordered map keeps its order.
                let renamed = |key: &dyn Value| if key.same(&*old) { new.to_boxed() } else { key.to_boxed() };
                let entries = Vec::from_iter(container.entries().map(|(key, item)| (renamed(key), item.to_boxed())));
                container.clear()?;
                entries.into_iter().try_for_each(|(key, item)| container.insert_entry(key, item))
            }
            (Action::SetKey(_), _) => Err(error!(WrongType, "it is no entry of a map or set")),
            _ => Err(error!(WrongType, "it is no element of a list")),
        }
    }
}

fn not_a(value: &dyn Value, what: &str) -> uobject::Error {
    error!(WrongType, "{} is not {what}", value.ty())
}

/// What the options around a value hold. One that is `None` gains a default first.
fn filled(mut value: &mut dyn Value, rules: Rules) -> Result<&mut dyn Value> {
    while let Kind::Option(_) = value.kind() {
        let was_none = value.is_empty();
        value.resize(1)?;
        value = value.child_mut(0).expect("the option has just been filled");
        if was_none {
            rules.clamp(value)?;
        }
    }
    Ok(value)
}

fn store(value: &mut dyn Value, new: &dyn Value) -> Result<()> {
    if value.ty() == new.ty() {
        return value.assign(new);
    }
    let value = filled(value, Rules::default())?;
    if new.kind().is_scalar() { value.set_scalar(new.scalar()?) } else { value.assign(new) }
}

fn nudge(number: &mut dyn Value, amount: f64, rules: Rules) -> Result<()> {
    if !amount.is_finite() {
        return Err(error!(OutOfRange, "{amount} cannot be added to a number"));
    }
    let whole = amount.round() as i128;
    let sum = match (number.kind(), number.scalar()) {
        (Kind::Int(bits), Ok(Scalar::Int(old))) => {
            Scalar::Int(old.saturating_add(whole).clamp(i128::MIN >> (128 - bits), i128::MAX >> (128 - bits)))
        }
        (Kind::UInt(bits), Ok(Scalar::UInt(old))) => {
            Scalar::UInt(old.saturating_add_signed(whole).min(u128::MAX >> (128 - bits)))
        }
        (_, Ok(Scalar::F32(old))) => Scalar::F32(decimal_sum(&old.to_string(), amount) as f32),
        (_, Ok(Scalar::F64(old))) => Scalar::F64(decimal_sum(&old.to_string(), amount)),
        _ => return Err(not_a(number, "a number")),
    };
    number.set_scalar(sum).and_then(|()| rules.clamp(number))
}

/// Adds as on paper, so that 0.1 and 0.2 make 0.3.
fn decimal_sum(number: &str, amount: f64) -> f64 {
    let decimals = |text: &str| text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let sum = number.parse().unwrap_or(f64::NAN) + amount;
    format!("{sum:.*}", decimals(number).max(decimals(&amount.to_string()))).parse().unwrap_or(sum)
}

fn point(value: &mut dyn Value, object: Option<Obj<Object>>) -> Result<()> {
    let is_optional = matches!(value.kind(), Kind::Option(_));
    let reference = filled(value, Rules::default())?;
    match object {
        _ if !matches!(reference.kind(), Kind::Reference(..) | Kind::Soft(_)) => Err(not_a(reference, "a reference")),
        Some(object) => object.try_class().and_then(|_| reference.set_scalar(Scalar::Object(object))),
        None if is_optional => value.clear(),
        None => reference.set_text("None"),
    }
}

fn insert(list: &mut dyn Value, index: Option<usize>, spot: &Spot) -> Result<()> {
    let Kind::List(ty) = list.kind() else { return Err(not_a(list, "a list")) };
    let index = index.unwrap_or(list.len());
    list.insert(index, spot.rules.fresh(ty)?)?;
    match (class_of_parts(ty).filter(|_| spot.rules.holds_parts()), list.child_mut(index)) {
        (Some(class), Some(item)) => point(item, Some(new_part(spot.owner, class)?)),
        _ => Ok(()),
    }
}

fn class_of_parts(ty: &Type) -> Option<&'static Class> {
    let Kind::Reference(_, target) = ty.kind() else { return None };
    uobject::find_class(target.path()).filter(|&class| crate::can_create(class))
}

fn default_key(container: &dyn Value) -> Result<Box<dyn Value>> {
    match container.kind() {
        Kind::Map(ty, _) | Kind::Set(ty) => default_of(ty),
        _ => Err(not_a(container, "a map or a set")),
    }
}

fn key_of(container: &dyn Value, spot: &Spot) -> Result<Box<dyn Value>> {
    let mut key = default_key(container)?;
    key.set_nested_text(spot.label()).map(|()| key)
}

/// A label shows a string in quotes, and a user may type it with or without.
fn typed_key(container: &dyn Value, text: &str) -> Result<Box<dyn Value>> {
    let mut key = default_key(container)?;
    if !(text.starts_with('"') && key.set_nested_text(text).is_ok()) {
        key.set_text(text)?;
    }
    Ok(key)
}

fn free_key(container: &dyn Value, text: &str) -> Result<Box<dyn Value>> {
    let key = typed_key(container, text)?;
    match container.entry(&*key) {
        Some(_) => Err(error!(NameTaken, "it has the key `{text:.60}` already")),
        None => Ok(key),
    }
}
