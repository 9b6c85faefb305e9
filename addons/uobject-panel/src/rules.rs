//! What the fields on the way to a value say about it, and the check that an edit keeps to that.

use uobject::Result;
use uobject::reflect::{Field, FieldFlags, Kind, MetaValue, Scalar, Type, Value};

/// As deep as property text goes.
const MAX_DEPTH: usize = 128;

/// A field's rules hold for all that is inside it, but do not pass through a handle.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rules {
    pub is_read_only: bool,
    pub is_multiline: bool,
    pub range: Option<(f64, f64)>,
    pub flags: FieldFlags,
}

impl Rules {
    pub fn within(self, field: &Field) -> Rules {
        let is_set = |key| field.meta().get(key) == Some(MetaValue::Bool(true));
        Rules {
            is_read_only: self.is_read_only || is_set("read_only"),
            is_multiline: self.is_multiline || is_set("multiline"),
            range: match field.meta().get("range") {
                Some(MetaValue::Range(min, max)) => Some((min, max)),
                _ => self.range,
            },
            flags: self.flags | field.flags(),
        }
    }

    /// The rules of the child at a position of `parent`.
    pub fn of_child(self, parent: &dyn Value, index: usize) -> Rules {
        parent.fields().get(index).map_or(self, |field| self.within(field))
    }

    pub fn holds_parts(self) -> bool {
        self.flags.intersects(FieldFlags::INSTANCED | FieldFlags::SUBOBJECT)
    }

    /// A subobject is made with its outer and cannot be exchanged.
    pub fn is_locked(self) -> bool {
        self.is_read_only || self.flags.contains(FieldFlags::SUBOBJECT)
    }

    pub fn check_unlocked(self, path: &str) -> Result<()> {
        match (self.is_read_only, self.is_locked()) {
            (true, _) => Err(error!(NotAllowed, "`{path:.200}` is read-only")),
            (_, true) => Err(error!(NotAllowed, "`{path:.200}` holds a subobject; edit its properties instead")),
            _ => Ok(()),
        }
    }

    /// Refuses what differs from `old` and is read-only or out of range. With no `old`, all counts as different.
    pub fn check_change(self, path: &str, old: Option<&dyn Value>, new: &dyn Value) -> Result<()> {
        self.check_at(&mut path.to_owned(), old, new, 0)
    }

    fn check_at(self, path: &mut String, old: Option<&dyn Value>, new: &dyn Value, depth: usize) -> Result<()> {
        if old.is_some_and(|old| old.same(new)) {
            return Ok(());
        }
        self.check_unlocked(path)?;
        if new.kind().is_scalar() {
            return self.check_range(path, new);
        }
        if depth > MAX_DEPTH {
            return Err(error!(Limit, "`{path:.200}` is nested more than {MAX_DEPTH} levels deep"));
        }
        let length = path.len();
        let mut check = |rules: Rules, step: &str, old: Option<&dyn Value>, new: &dyn Value| {
            // What is new starts from its defaults, which a read-only member may keep.
            let fresh = (old.is_none() && !new.kind().is_scalar()).then(|| new.ty().default_value()).flatten();
            path.truncate(length);
            path.push_str(step);
            rules.check_at(path, old.or(fresh.as_deref()), new, depth + 1)
        };
        if let Kind::Map(..) = new.kind() {
            return new.entries().try_for_each(|(key, item)| {
                check(self, &format!("[{}]", key.get_nested_text()?), old.and_then(|old| old.entry(key)), item)
            });
        }
        let switched = in_variant_of(old, new);
        let old = switched.as_deref().or(old);
        new.children().enumerate().try_for_each(|(index, child)| {
            let step = match (new.fields().get(index), new.kind()) {
                (Some(field), _) => format!(".{}", field.name()),
                (None, Kind::Option(_)) => String::new(),
                (None, _) => format!("[{index}]"),
            };
            check(self.of_child(new, index), &step, old.and_then(|old| old.child(index)), child)
        })
    }

    fn check_range(self, path: &str, leaf: &dyn Value) -> Result<()> {
        let Some((min, max)) = self.range.filter(|&range| nearest_within(leaf, range).is_some()) else { return Ok(()) };
        let bound = |end: f64| if end.is_finite() { end.to_string() } else { String::new() };
        let (found, equals) = (leaf.get_text()?, if max.is_finite() { "=" } else { "" });
        Err(error!(OutOfRange, "`{path:.200}`: {found} is outside its range {}..{equals}{}", bound(min), bound(max)))
    }

    /// Brings a default number into the range, so that a new element can be made at all.
    pub fn clamp(self, leaf: &mut dyn Value) -> Result<()> {
        self.range.and_then(|range| nearest_within(leaf, range)).map_or(Ok(()), |nearest| leaf.set_scalar(nearest))
    }

    /// The value that a new element, entry or content starts with.
    pub fn fresh(self, ty: &Type) -> Result<Box<dyn Value>> {
        let mut value = default_of(ty)?;
        self.clamp(&mut *value).map(|()| value)
    }
}

pub(crate) fn default_of(ty: &Type) -> Result<Box<dyn Value>> {
    ty.default_value().ok_or_else(|| error!(NotAllowed, "{ty} has no default value"))
}

/// The defaults of the variant of `new`, if `old` is not of that variant.
fn in_variant_of(old: Option<&dyn Value>, new: &dyn Value) -> Option<Box<dyn Value>> {
    let name = new.variant()?.name();
    if old.and_then(<dyn Value>::variant).is_some_and(|variant| variant.name() == name) {
        return None;
    }
    let mut fresh = new.ty().default_value()?;
    fresh.set_variant(name).ok().map(|()| fresh)
}

/// For a number outside the range, the end that it lies beyond. The ends are rounded to the number's type, and not the
/// number to `f64`, so that `0.1_f32` is within `..=0.1` and large integers are compared exactly.
fn nearest_within(leaf: &dyn Value, (min, max): (f64, f64)) -> Option<Scalar<'static>> {
    fn beyond<T: PartialOrd>(number: T, min: T, max: T) -> Option<T> {
        if number >= min { (number > max).then_some(max) } else { Some(min) }
    }
    match leaf.scalar().ok()? {
        Scalar::Int(number) => beyond(number, min.ceil() as i128, max.floor() as i128).map(Scalar::Int),
        Scalar::UInt(number) => beyond(number, min.ceil() as u128, max.floor() as u128).map(Scalar::UInt),
        Scalar::F32(number) => beyond(number, min as f32, max as f32).map(Scalar::F32),
        Scalar::F64(number) => beyond(number, min, max).map(Scalar::F64),
        Scalar::Duration(span) => beyond(span.as_secs_f64(), min, max)
            .map(|seconds| Scalar::Duration(std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default())),
        _ => None,
    }
}
