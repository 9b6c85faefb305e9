//! Following a row's path, and noting the fields on the way.

use uobject::reflect::{Field, Kind, Scalar, Value};
use uobject::{Error, Obj, Object, Ref, Result};

use crate::Place;
use crate::rules::{Rules, default_of};

/// Where a value lies.
#[derive(Clone)]
pub(crate) struct Spot {
    /// The last object that the path passes through.
    pub owner: Obj<Object>,
    /// The path inside the owner, as the panel spells it.
    pub path: String,
    /// The length of the path of the value around it.
    pub parent: usize,
    pub rules: Rules,
    pub field: Option<&'static Field>,
    pub place: Place,
    /// Only struct fields lead to it, so it is overridden by itself.
    pub is_member: bool,
    /// It is a member of a set, to which no property path leads.
    pub is_in_set: bool,
}

/// A spot, with its owner borrowed.
pub(crate) struct Located {
    pub spot: Spot,
    reader: Ref<dyn Value>,
}

impl Located {
    pub fn value(&self) -> Result<&dyn Value> {
        if self.spot.is_in_set { Ok(&()) } else { self.reader.at(&self.spot.path) }
    }
}

/// What the options around a value hold, or the innermost that is `None`.
pub(crate) fn content(mut value: &dyn Value) -> &dyn Value {
    while let (Kind::Option(_), Some(inner)) = (value.kind(), value.child(0)) {
        value = inner;
    }
    value
}

/// The handle in a value, which may be dead.
pub(crate) fn handle_in(value: &dyn Value) -> Option<Obj<Object>> {
    let value = content(value);
    match matches!(value.kind(), Kind::Reference(..)).then(|| value.scalar()) {
        Some(Ok(Scalar::Object(object))) => Some(object),
        _ => None,
    }
}

pub(crate) fn field_path(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}

/// Puts the object's path in front of the message.
pub(crate) fn blame(object: Obj<Object>, cause: Error) -> Error {
    if object.is_alive() { Error::new(cause.kind(), format!("{object}: {}", cause.message())) } else { cause }
}

impl Spot {
    fn whole(owner: Obj<Object>) -> Spot {
        let (path, rules) = (String::new(), Rules::default());
        Spot { owner, path, parent: 0, rules, field: None, place: Place::Field, is_member: true, is_in_set: false }
    }

    /// The name, index or key of the last step.
    pub fn label(&self) -> &str {
        self.field.map_or_else(|| unbracket(&self.path[self.parent..]).unwrap_or_default(), |field| field.name())
    }

    /// Takes one step, which is a name or something in brackets.
    fn enter<'v>(&mut self, outer: &'v dyn Value, step: &str) -> Result<&'v dyn Value> {
        let parent = content(outer);
        self.is_member &= matches!(outer.kind(), Kind::Struct(_));
        (self.parent, self.field, self.place) = (self.path.len(), None, Place::Field);
        if let (Kind::Map(ty, _) | Kind::Set(ty), Some(text)) = (parent.kind(), unbracket(step)) {
            let mut key = default_of(ty)?;
            key.set_nested_text(text)?;
            let found = parent.entry(&*key).ok_or_else(|| error!(NotFound, "there is no key `{text:.60}`"))?;
            (self.place, self.is_in_set) = (Place::Entry, matches!(parent.kind(), Kind::Set(_)));
            self.path += &format!("[{}]", key.get_nested_text()?);
            return Ok(found);
        }
        let found = parent.at(step)?;
        // The library has read the step, so no other spelling can get around a field's rules.
        let is_found = |child: &dyn Value| std::ptr::addr_eq(child, found) && child.ty() == found.ty();
        let index = unbracket(step).and_then(|index| index.trim().parse().ok());
        let index = index.or_else(|| parent.children().position(is_found));
        let index = index.ok_or_else(|| error!(NotFound, "`{step:.60}` is no field or element"))?;
        self.rules = self.rules.of_child(parent, index);
        self.field = parent.fields().get(index);
        match self.field {
            Some(field) => self.path = field_path(&self.path, field.name()),
            None => self.path += &format!("[{index}]"),
        }
        if let Kind::List(_) = parent.kind() {
            self.place = Place::Element { index, length: parent.len() };
        }
        Ok(found)
    }
}

fn unbracket(step: &str) -> Option<&str> {
    step.strip_prefix('[')?.strip_suffix(']')
}

/// Splits off the first step. A key may have `]` inside quotes.
fn split_step(path: &str) -> Result<(&str, &str)> {
    if !path.starts_with('[') {
        let (name, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        return if name.is_empty() { Err(error!(Syntax, "expected a property's name")) } else { Ok((name, rest)) };
    }
    let (mut is_quoted, mut is_escaped) = (false, false);
    for (offset, byte) in path.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = is_quoted,
            b'"' => is_quoted = !is_quoted,
            b']' if !is_quoted => return Ok(path.split_at(offset + 1)),
            _ => {}
        }
    }
    Err(error!(Syntax, "expected `]`"))
}

/// Follows `path` from `start`, through any handles.
pub(crate) fn locate(start: Obj<Object>, path: &str) -> Result<Located> {
    start.try_class()?;
    follow(start, path).map_err(|cause| match path {
        "" => cause,
        _ => blame(start, Error::new(cause.kind(), format!("`{path:.200}`: {}", cause.message()))),
    })
}

fn follow(mut object: Obj<Object>, mut rest: &str) -> Result<Located> {
    'objects: loop {
        let (reader, mut spot) = (object.reflect()?, Spot::whole(object));
        let mut value = &*reader;
        while !rest.is_empty() {
            if let Some(target) = handle_in(value) {
                (object, rest) = (target, rest.strip_prefix('.').unwrap_or(rest));
                continue 'objects;
            }
            let step;
            (step, rest) = split_step(rest.strip_prefix('.').filter(|_| !spot.path.is_empty()).unwrap_or(rest))?;
            value = spot.enter(value, step)?;
        }
        return Ok(Located { spot, reader });
    }
}
