//! Encoding only what differs from the archetype.
//!
//! Values are compared as bytes. So NaN equals NaN, the order of a hash map does not matter, and
//! neither does anything else that would not be saved.

use super::Frozen;
use super::describe::Describer;
use super::encode::{Encoder, Linker, child_of};
use crate::class::FieldRoute;
use crate::error::Result;
use crate::handle::{Obj, Object};
use crate::package::document::leaf::Leaf;
use crate::package::document::limits::descend;
use crate::package::document::number::{Number, with_number};
use crate::package::document::schema::{self, Schema, Shape, Ty};
use crate::package::document::table::Link;
use crate::package::document::wire::{Output, write_record};
use crate::realm::{Fields, Reader};
use crate::reflect::{Kind, Value};

/// An archetype, made ready once for comparing all its instances with it.
pub(crate) struct Archetype(Box<[Member]>);

struct Member {
    name: String,
    ty: Ty,
    /// The positions of the fields that lead to it.
    path: Box<[usize]>,
    /// The same as one offset, if it lies inside the object itself.
    route: Option<FieldRoute>,
    baseline: Baseline,
}

impl Member {
    #[inline(always)]
    fn value<'o>(&self, object: &'o Reader) -> Result<&'o dyn Value> {
        let by_path = || self.path.iter().try_fold(object.value(), |owner, &position| child_of(owner, position));
        self.route.as_ref().and_then(|route| object.follow(route)).map_or_else(by_path, Ok)
    }
}

/// What the archetype has for a member.
#[repr(u8)]
enum Baseline {
    /// A number that has a route, and so is compared without being encoded.
    Number(Leaf, Inherited),
    /// A short array of those.
    Numbers(Leaf, Box<[Inherited]>),
    /// An optional handle that is saved as `None`.
    NoHandle,
    Value(Frozen),
    Struct(Box<[Member]>),
    /// It cannot be saved, so nothing that can equals it.
    Unsavable,
}

/// Where a number lies, and the bits that the archetype has there.
type Inherited = (FieldRoute, u128);

/// An [`Inherited`] is far larger than its number, so a longer array is compared as bytes.
const MAX_ELEMENTS: usize = 16;

/// The object's own number, and whether that is another than the archetype's.
#[inline(always)]
fn own<N: Number>((route, bits): &Inherited, object: &Fields<'_>) -> (N, bool) {
    let own: N = object.get(route).expect("an object is of its archetype's class");
    (own, own.bits() != *bits)
}

/// Collects the handles of a baseline.
struct Collector<F>(Vec<Obj<Object>>, F);

impl<F: Fn(Obj<Object>) -> bool> Linker for Collector<F> {
    fn is_lost(&self, handle: Obj<Object>) -> bool {
        !(self.1)(handle)
    }

    fn link(&mut self, handle: Obj<Object>) -> Result<Link> {
        if !(self.1)(handle) {
            return Ok(Link::NONE);
        }
        self.0.push(handle);
        Ok(Link::object(self.0.len() - 1))
    }
}

struct Preparer<'a> {
    schema: &'a Schema,
    describer: &'a Describer,
    archetype: &'a Reader,
    is_saved: &'a dyn Fn(Obj<Object>) -> bool,
}

impl Archetype {
    /// `is_saved` says whether a handle is saved as anything but `None`.
    pub fn new(
        (schema, describer): (&Schema, &Describer),
        record: Ty,
        archetype: &Reader,
        is_saved: &dyn Fn(Obj<Object>) -> bool,
    ) -> Archetype {
        let route = |position| FieldRoute::to_property(archetype.view().class(), position);
        Archetype(Preparer { schema, describer, archetype, is_saved }.members(record, &[], &route))
    }

    /// The paths of the members in which the archetype has an element of a container, other than an array of numbers.
    pub fn nonempty_members(&self, archetype: &Reader) -> Vec<String> {
        fn collect(members: &[Member], owner: &str, archetype: &Reader, paths: &mut Vec<String>) {
            for member in members {
                match &member.baseline {
                    Baseline::Number(..) | Baseline::Numbers(..) | Baseline::NoHandle => {}
                    Baseline::Struct(inner) => collect(inner, &format!("{owner}{}.", member.name), archetype, paths),
                    _ if member.value(archetype).is_ok_and(holds_element) => {
                        paths.push(format!("{owner}{}", member.name))
                    }
                    _ => {}
                }
            }
        }
        let mut paths = Vec::new();
        collect(&self.0, "", archetype, &mut paths);
        paths
    }
}

fn holds_element(value: &dyn Value) -> bool {
    let (mut next, mut pending) = (Some(value), Vec::new());
    while let Some(value) = next {
        match value.kind() {
            Kind::Array(item, _)
                if matches!(item.kind(), Kind::Bool | Kind::Int(_) | Kind::UInt(_) | Kind::F32 | Kind::F64) => {}
            Kind::List(_) | Kind::Array(..) | Kind::Set(_) | Kind::Map(..) if !value.is_empty() => return true,
            _ => pending.extend(value.children()),
        }
        next = pending.pop();
    }
    false
}

impl Preparer<'_> {
    fn members(&self, record: Ty, owner: &[usize], route: &dyn Fn(usize) -> Option<FieldRoute>) -> Box<[Member]> {
        let prepare = |(stored, &position): (&schema::Member, _)| {
            let path = [owner, &[position]].concat().into();
            let member = Member {
                name: stored.name.clone(),
                ty: stored.ty,
                path,
                route: route(position),
                baseline: Baseline::Unsavable,
            };
            Member { baseline: self.baseline(&member).unwrap_or(Baseline::Unsavable), ..member }
        };
        self.schema.members(record).iter().zip(self.describer.positions(record)).map(prepare).collect()
    }

    fn baseline(&self, member: &Member) -> Result<Baseline> {
        let Preparer { schema, describer, archetype, is_saved } = *self;
        let Member { ty, ref path, route, .. } = *member;
        // Encoding it whole reports that it lies too deep.
        descend(path.len())?;
        if let Shape::Record(_) = schema[ty] {
            return Ok(Baseline::Struct(self.members(ty, path, &|position| route?.child(position))));
        }
        if let Some(numbers) = route.and_then(|route| self.numbers(ty, route)) {
            return Ok(numbers);
        }
        let (mut linker, mut bytes) = (Collector(Vec::new(), is_saved), Vec::new());
        Encoder { schema, describer, linker: &mut linker, out: &mut bytes }.value(ty, member.value(archetype)?, 1)?;
        Ok(match schema[ty] {
            Shape::Option(Ty::OBJECT) if linker.0.is_empty() => Baseline::NoHandle,
            _ => Baseline::Value(Frozen { bytes, handles: linker.0 }),
        })
    }

    fn numbers(&self, ty: Ty, route: FieldRoute) -> Option<Baseline> {
        let (item, routes) = match (&self.schema[ty], route.ty().kind()) {
            (&Shape::List(item), Kind::Array(_, length @ ..=MAX_ELEMENTS)) => {
                (item, (0..length).map(|at| route.child(at)).collect())
            }
            _ => (ty, vec![Some(route)]),
        };
        let Shape::Leaf(leaf) = self.schema[item] else { return None };
        with_number!(leaf,
            N => {
                let inherited = |route: Option<_>| Some((route?, self.archetype.fields().get::<N>(&route?)?.bits()));
                let all: Box<[_]> = routes.into_iter().map(inherited).collect::<Option<_>>()?;
                Some(if item == ty { Baseline::Number(leaf, all[0]) } else { Baseline::Numbers(leaf, all) })
            },
            _ => None,
        )
    }
}

/// An exception for one member, whatever the archetype holds.
#[derive(Clone, Copy)]
pub(crate) enum Rule<'a> {
    /// Store it: it is a recorded override.
    Store,
    /// Leave it out: a kept value of another type stands for it.
    Omit,
    /// Store this kept value in its place.
    Restore(&'a Frozen),
}

/// Rules by the positions of the fields that lead to their members. The first for a member holds.
pub(crate) type Rules<'a> = [(&'a [usize], Rule<'a>)];

/// What comparing needs of a [`Linker`].
pub(crate) trait DeltaLinker: Linker {
    /// What the object being saved holds by default, where its archetype holds `handle`.
    fn inherited(&self, handle: Obj<Object>) -> Obj<Object>;
    fn import_count(&self) -> usize;
    /// Takes back the imports that only a discarded value needed.
    fn keep_imports(&mut self, count: usize);
}

/// The object that is being saved.
struct Source<'a> {
    object: &'a Reader,
    fields: Fields<'a>,
    rules: &'a Rules<'a>,
}

impl<L: DeltaLinker> Encoder<'_, L> {
    /// Writes the record of the properties that must be stored.
    #[inline(always)]
    pub fn delta(&mut self, object: &Reader, archetype: &Archetype, rules: &Rules<'_>) -> Result<()> {
        let source = &Source { object, fields: object.fields(), rules };
        match rules {
            [] => self.members::<false>(&archetype.0, source),
            _ => self.members::<true>(&archetype.0, source),
        }
        .map(drop)
    }

    /// Writes a record of the members that must be stored, and returns whether there are any.
    #[inline(never)]
    fn members<const HAS_RULES: bool>(&mut self, members: &[Member], source: &Source<'_>) -> Result<bool> {
        write_record(
            self,
            members.iter(),
            #[inline(always)]
            |this, member| {
                let stored = if HAS_RULES { this.member_by_rules(member, source) } else { this.member(member, source) };
                stored.map_err(|error| error.context(&member.name))
            },
        )
    }

    /// Writes it if it differs from the archetype's, and says whether it has.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn member(&mut self, member: &Member, source: &Source<'_>) -> Result<bool> {
        match &member.baseline {
            Baseline::Number(leaf, one) => Ok(with_number!(*leaf, N => self.number::<N>(one, source), _ => false)),
            Baseline::Numbers(leaf, all) => Ok(with_number!(*leaf, N => self.numbers::<N>(all, source), _ => false)),
            Baseline::NoHandle => match member.value(source.object)?.child(0) {
                Some(handle) => self.some_link(handle),
                None => Ok(false),
            },
            Baseline::Struct(members) => self.if_stored(|this| this.members::<false>(members, source)),
            Baseline::Value(inherited) => self.if_stored(|this| this.against(member, source, inherited)),
            Baseline::Unsavable => self.whole(member, source),
        }
    }

    #[inline(always)]
    fn number<N: Number>(&mut self, inherited: &Inherited, source: &Source<'_>) -> bool {
        let (own, differs) = own::<N>(inherited, &source.fields);
        if differs {
            own.write(self.out);
        }
        differs
    }

    #[inline(always)]
    fn numbers<N: Number>(&mut self, inherited: &[Inherited], source: &Source<'_>) -> bool {
        let differs = inherited.iter().any(|one| own::<N>(one, &source.fields).1);
        if differs {
            self.out.put_count(inherited.len());
            for one in inherited {
                own::<N>(one, &source.fields).0.write(self.out);
            }
        }
        differs
    }

    /// Takes back what `write` has written, unless it says that this is to be stored.
    #[inline(always)]
    fn if_stored(&mut self, write: impl FnOnce(&mut Self) -> Result<bool>) -> Result<bool> {
        let start = self.out.len();
        let is_stored = write(self)?;
        if !is_stored {
            self.out.truncate(start);
        }
        Ok(is_stored)
    }

    #[inline]
    fn whole(&mut self, member: &Member, source: &Source<'_>) -> Result<bool> {
        self.value(member.ty, member.value(source.object)?, member.path.len()).map(|()| true)
    }

    /// Writes it, and says whether it differs from `inherited`.
    #[inline(never)]
    fn against(&mut self, member: &Member, source: &Source<'_>, inherited: &Frozen) -> Result<bool> {
        let (ty, start, imports_before) = (member.ty, self.out.len(), self.linker.import_count());
        self.whole(member, source)?;
        if inherited.handles.is_empty() {
            return Ok(self.out[start..] != *inherited.bytes);
        }
        let (end, imports_after) = (self.out.len(), self.linker.import_count());
        let thawed =
            inherited.thaw(self.schema, ty, self.out, |handle| self.linker.link(self.linker.inherited(handle)));
        let differs = thawed.is_err() || self.out[start..end] != self.out[end..];
        self.out.truncate(end);
        self.linker.keep_imports(if differs { imports_after } else { imports_before });
        Ok(differs)
    }

    fn member_by_rules(&mut self, member: &Member, source: &Source<'_>) -> Result<bool> {
        let own = source.rules.iter().find(|(path, _)| **path == *member.path);
        let of_owner =
            || source.rules.iter().find(|(path, rule)| matches!(rule, Rule::Store) && member.path.starts_with(path));
        match (own.or_else(of_owner), &member.baseline) {
            (Some((_, Rule::Omit)), _) => Ok(false),
            (Some((_, Rule::Restore(kept))), _) => {
                kept.thaw(self.schema, member.ty, self.out, |handle| self.linker.link(handle)).map(|()| true)
            }
            (_, Baseline::Struct(members)) => self.if_stored(|this| this.members::<true>(members, source)),
            (Some((_, Rule::Store)), _) => self.whole(member, source),
            (None, _) => self.member(member, source),
        }
    }
}
