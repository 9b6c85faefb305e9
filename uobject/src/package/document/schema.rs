//! The types and classes that a package declares. Both formats spell a type as text, such as `list<option<u8>>`.

use std::borrow::Cow;
use std::ops::Index;

use ahash::{AHashMap, AHashSet};

use super::keys::check_member_name;
use super::leaf::{LEAVES, Leaf};
use super::limits::{MAX_MEMBERS, MAX_TYPE_LENGTH, MAX_TYPE_NESTING};
use crate::error::{Result, did_you_mean, error};

/// The position of a type in its [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ty(u32);

impl Ty {
    pub const OBJECT: Ty = Ty(LEAVES.len() as u32);

    pub fn of(leaf: Leaf) -> Ty {
        Ty(LEAVES.iter().position(|&(_, known)| known == leaf).expect("Rust has no other integer widths") as u32)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A member of a record, or a variant, whose type is the record of its fields.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: String,
    pub ty: Ty,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Leaf(Leaf),
    Object,
    Option(Ty),
    List(Ty),
    Map(Ty, Ty),
    Tuple(Vec<Ty>),
    /// A struct, the fields of a variant, or the properties of a class.
    Record(Vec<Member>),
    Enum(Vec<Member>),
    Flags(Vec<(String, u128)>),
    /// A name that is taken while its definition is being made.
    Pending,
}

#[derive(Clone, Debug)]
pub(crate) struct StoredClass {
    /// Its path, with a `~2` after it if the package has two classes of that path.
    pub key: String,
    /// `None` in a file written by hand, which is taken to be of the present version.
    pub version: Option<u32>,
    /// The base classes whose version is above 0, by path.
    pub bases: Vec<(String, u32)>,
    pub properties: Ty,
    /// The sorted paths of the members whose default holds an element of a container. A merge needs to know.
    pub nonempty_defaults: Vec<String>,
}

impl StoredClass {
    pub fn path(&self) -> &str {
        without_suffix(&self.key)
    }

    pub fn add_nonempty_defaults(&mut self, paths: impl IntoIterator<Item = String>) {
        self.nonempty_defaults.extend(paths);
        self.nonempty_defaults.sort_unstable();
        self.nonempty_defaults.dedup();
    }

    /// Whether generated names of its objects have this stem.
    pub fn is_named(&self, stem: &str) -> bool {
        self.path().rsplit('.').next() == Some(stem)
    }
}

pub(crate) fn without_suffix(name: &str) -> &str {
    name.split_once('~').map_or(name, |(name, _)| name)
}

/// The first of `name`, `name~2`, `name~3` and so on that is free.
pub(super) fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{}~{number}", without_suffix(name)));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).expect("the numbers do not end")
}

#[derive(Clone, Debug)]
pub(crate) struct Schema {
    shapes: Vec<Shape>,
    /// Empty for the record of a variant or class.
    spellings: Vec<Cow<'static, str>>,
    /// Without the built-in types, which would be most of the cost of opening a small file.
    by_spelling: AHashMap<String, Ty>,
}

/// In the order of their [`Ty`].
fn built_in_names() -> impl Iterator<Item = &'static str> {
    LEAVES.iter().map(|&(name, _)| name).chain(["object"])
}

impl Default for Schema {
    fn default() -> Self {
        let shapes = LEAVES.iter().map(|&(_, leaf)| Shape::Leaf(leaf)).chain([Shape::Object]).collect();
        Self { shapes, spellings: built_in_names().map(Cow::Borrowed).collect(), by_spelling: AHashMap::new() }
    }
}

impl Index<Ty> for Schema {
    type Output = Shape;

    #[inline]
    fn index(&self, ty: Ty) -> &Shape {
        &self.shapes[ty.index()]
    }
}

impl Schema {
    fn add(&mut self, spelling: String, shape: Shape) -> Ty {
        let ty = Ty(self.shapes.len() as u32);
        if !spelling.is_empty() {
            self.by_spelling.insert(spelling.clone(), ty);
        }
        self.spellings.push(spelling.into());
        self.shapes.push(shape);
        ty
    }

    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    pub fn spelling(&self, ty: Ty) -> &str {
        &self.spellings[ty.index()]
    }

    pub fn find(&self, spelling: &str) -> Option<Ty> {
        let built_in = || built_in_names().position(|name| name == spelling).map(|index| Ty(index as u32));
        self.by_spelling.get(spelling).copied().or_else(built_in)
    }

    /// The members of a record or the variants of an enum.
    #[inline]
    pub fn members(&self, ty: Ty) -> &[Member] {
        match &self[ty] {
            Shape::Record(members) | Shape::Enum(members) => members,
            _ => &[],
        }
    }

    /// The structs, enums and flags types, by name.
    pub fn named(&self) -> Vec<Ty> {
        let is_named = |ty: &Ty| matches!(self[*ty], Shape::Record(_) | Shape::Enum(_) | Shape::Flags(_));
        let mut named: Vec<Ty> = self.by_spelling.values().copied().filter(is_named).collect();
        named.sort_by_key(|&ty| self.spelling(ty));
        named
    }

    /// Whether a member was typed by hand without a type.
    pub fn has_untyped_members(&self) -> bool {
        let any = Ty::of(Leaf::Any);
        (0..self.len() as u32).any(|ty| self.members(Ty(ty)).iter().any(|member| member.ty == any))
    }

    /// Whether a member, an item or a key is of this type.
    pub fn uses(&self, ty: Ty) -> bool {
        self.shapes.iter().any(|shape| match shape {
            Shape::Option(item) | Shape::List(item) => *item == ty,
            Shape::Map(key, value) => [key, value].contains(&&ty),
            Shape::Tuple(items) => items.contains(&ty),
            Shape::Record(members) => members.iter().any(|member| member.ty == ty),
            _ => false,
        })
    }

    /// Takes the name of a type that is about to be defined.
    pub fn declare(&mut self, name: &str) -> Result<Ty> {
        if name.is_empty() || name.len() > MAX_TYPE_LENGTH || name.contains(ends_name) {
            return Err(error!(Corrupt, "`{name:.60}` cannot name a type"));
        }
        if self.find(name).is_some() {
            return Err(error!(Corrupt, "the type `{name}` is defined twice"));
        }
        Ok(self.add(name.to_owned(), Shape::Pending))
    }

    /// Like `declare`, with a number after the name if it is taken.
    pub fn declare_like(&mut self, name: &str) -> Result<Ty> {
        self.declare(&free_name(name, |name| self.find(name).is_some()))
    }

    pub fn define(&mut self, ty: Ty, shape: Shape) -> Result<()> {
        match &shape {
            Shape::Record(members) | Shape::Enum(members) => check_names(members.iter().map(|member| &*member.name))?,
            Shape::Flags(flags) => check_names(flags.iter().map(|(name, _)| &**name))?,
            _ => {}
        }
        if let Shape::Record(members) = &shape {
            members.iter().try_for_each(|member| check_member_name(&member.name))?;
        }
        self.shapes[ty.index()] = shape;
        Ok(())
    }

    /// Adds the record of a variant or class.
    pub fn record(&mut self, members: Vec<Member>) -> Result<Ty> {
        let ty = self.add(String::new(), Shape::Pending);
        self.define(ty, Shape::Record(members)).map(|()| ty)
    }

    /// Adds a member or variant at the end, which leaves the values encoded so far valid. Or changes its type.
    pub fn set_member(&mut self, of: Ty, name: &str, ty: Ty) -> Result<usize> {
        if let Shape::Record(_) = self[of] {
            check_member_name(name)?;
        }
        let (Shape::Record(members) | Shape::Enum(members)) = &mut self.shapes[of.index()] else {
            return Err(error!(WrongType, "`{}` has no members", self.spelling(of)));
        };
        let index = members.iter().position(|member| member.name == name).unwrap_or(members.len());
        check_count(index + 1)?;
        match members.get_mut(index) {
            Some(member) => member.ty = ty,
            None => members.push(Member { name: name.to_owned(), ty }),
        }
        Ok(index)
    }

    /// The one type of this shape, which is an option, list, map or tuple.
    pub fn compose(&mut self, shape: Shape) -> Result<Ty> {
        let (name, parts) = match &shape {
            Shape::Option(item) => ("option", &[*item][..]),
            Shape::List(item) => ("list", &[*item][..]),
            Shape::Map(key, value) => ("map", &[*key, *value][..]),
            Shape::Tuple(items) => ("tuple", &items[..]),
            _ => unreachable!("other shapes have names"),
        };
        let parts: Vec<&str> = parts.iter().map(|&part| self.spelling(part)).collect();
        let spelling = format!("{name}<{}>", parts.join(", "));
        if let Some(known) = self.find(&spelling) {
            return Ok(known);
        }
        check_spelling(&spelling)?;
        Ok(self.add(spelling, shape))
    }

    /// The type that `text` spells. The named types in it must be declared.
    pub fn parse(&mut self, text: &str) -> Result<Ty> {
        if let Some(known) = self.find(text) {
            return Ok(known);
        }
        check_spelling(text)?;
        let mut rest = text;
        match self.parse_from(&mut rest)? {
            Some(ty) if rest.is_empty() => Ok(ty),
            _ => Err(error!(Corrupt, "`{text:.80}` is not a type; write it like `list<option<u8>>`")),
        }
    }

    fn parse_from(&mut self, rest: &mut &str) -> Result<Option<Ty>> {
        fn eat(rest: &mut &str, mark: char) -> bool {
            *rest = rest.trim_start();
            rest.strip_prefix(mark).map(|after| *rest = after.trim_start()).is_some()
        }
        let name;
        *rest = rest.trim_start();
        (name, *rest) = rest.split_at(rest.find(ends_name).unwrap_or(rest.len()));
        if !eat(rest, '<') {
            let hint = || did_you_mean(name, self.spellings.iter().map(AsRef::as_ref));
            return self
                .find(name)
                .map(Some)
                .ok_or_else(|| error!(Corrupt, "no type `{name:.60}` is defined{}", hint()));
        }
        let mut parts = Vec::new();
        while !eat(rest, '>') {
            if !parts.is_empty() && !eat(rest, ',') {
                return Ok(None);
            }
            let Some(part) = self.parse_from(rest)? else { return Ok(None) };
            parts.push(part);
        }
        let shape = match (name, &parts[..]) {
            ("option", &[item]) => Shape::Option(item),
            ("list", &[item]) => Shape::List(item),
            ("map", &[key, value]) => Shape::Map(key, value),
            ("tuple", _) => Shape::Tuple(parts),
            _ => return Ok(None),
        };
        self.compose(shape).map(Some)
    }
}

fn ends_name(c: char) -> bool {
    matches!(c, '<' | '>' | ',') || c.is_whitespace()
}

fn check_spelling(text: &str) -> Result<()> {
    let mut depth = 0usize;
    let too_deep = |byte| {
        depth = (depth + usize::from(byte == b'<')).saturating_sub((byte == b'>').into());
        depth > MAX_TYPE_NESTING
    };
    if text.len() > MAX_TYPE_LENGTH || text.bytes().any(too_deep) {
        let limit = format_args!("{MAX_TYPE_LENGTH} bytes or {MAX_TYPE_NESTING} levels");
        return Err(error!(Limit, "the type `{text:.60}…` is past the limit of {limit}"));
    }
    Ok(())
}

fn check_count(members: usize) -> Result<()> {
    match members {
        0..=MAX_MEMBERS => Ok(()),
        _ => Err(error!(Limit, "a type has more than the limit of {MAX_MEMBERS} members")),
    }
}

fn check_names<'a>(mut names: impl ExactSizeIterator<Item = &'a str>) -> Result<()> {
    check_count(names.len())?;
    let mut seen = AHashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(error!(Corrupt, "a type has two members named `{name:.60}`")),
        None => Ok(()),
    }
}
