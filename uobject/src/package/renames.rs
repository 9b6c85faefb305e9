//! Finding what a stored name means today: by itself, by an alias, or through `[CoreRedirects]`.

use std::borrow::Cow;
use std::sync::Arc;

use ahash::AHashMap;

use super::document::check_import;
use crate::class::{Class, find_class, try_find_class};
use crate::config::{Redirects, Use};
use crate::error::{ErrorKind, Result};
use crate::handle::{Obj, Object};
use crate::name::Name;
use crate::realm::{Address, find_by_path, find_object};
use crate::reflect::{Field, FieldFlags, Kind, Scalar, Value, Variant, find_field, find_variant};

#[derive(Clone)]
pub(crate) struct Renames {
    redirects: Arc<Redirects>,
    /// The path that a package was saved under, and the one that it is loaded under.
    moved: Option<(String, String)>,
    /// The present paths of the soft references of one document.
    pub softs: Arc<AHashMap<String, String>>,
}

/// A member of a class or of a struct inside it, as it is called today.
pub(super) struct Place {
    pub positions: Vec<usize>,
    pub path: String,
}

impl Renames {
    pub fn of_current_realm() -> Self {
        Self {
            redirects: crate::config::with_current(|config| config.redirects().clone()),
            moved: None,
            softs: Arc::default(),
        }
    }

    pub fn with_move(&self, from: &str, to: &str) -> Self {
        Self { moved: (from != to).then(|| (from.to_owned(), to.to_owned())), ..self.clone() }
    }

    /// The path that a package has today.
    pub fn package(&self, path: &str) -> String {
        match &self.moved {
            Some((from, to)) if from.eq_ignore_ascii_case(path) => to.clone(),
            _ => self.redirects.package(path).pop().unwrap_or_else(|| path.to_owned()),
        }
    }

    /// The path that a soft reference of the document is loaded as.
    pub fn soft<'a>(&'a self, path: &'a str) -> Cow<'a, str> {
        if let Some(present) = self.softs.get(path) {
            return present.into();
        }
        let (package, rest) = path.split_at(path.find(['.', ':']).unwrap_or(path.len()));
        if path.is_empty() { path.into() } else { (self.package(package) + rest).into() }
    }

    /// Whether a redirect is about an object, an outer or its package.
    pub fn is_redirected(&self, address: &Address) -> bool {
        !self.redirects.is_empty() && !self.redirects.object(&address.path()).is_empty()
    }

    /// Finds an object, through `ObjectRedirects` only if it is missing: a name that is in use means itself.
    /// `find` gives the last address that it knows for an object that it cannot find.
    pub fn locate<T>(&self, mut address: Address, find: impl Fn(Address) -> Result<T, Address>) -> Result<T, Address> {
        let stored = (!self.redirects.is_empty()).then(|| address.path());
        address.0[0].name = self.package(&address.0[0].name);
        let tried = stored.as_ref().map(|_| address.path());
        find(address).or_else(|last| {
            let later = stored.into_iter().chain([last.path()]).flat_map(|path| self.redirects.object(&path));
            let mut later = later.filter(|path| Some(path) != tried.as_ref() && check_import(path).is_ok());
            let mut outcome = Err(last);
            while let (Err(_), Some(path)) = (&outcome, later.next()) {
                outcome = find(Address::parse(&path));
            }
            outcome
        })
    }

    /// The class of a stored object.
    pub fn class(&self, path: &str) -> Result<&'static Class> {
        self.class_for(path, Use::Instance)
    }

    /// A class that is a value, a base or the owner of a default object.
    pub fn referenced_class(&self, path: &str) -> Result<&'static Class> {
        self.class_for(path, Use::Reference)
    }

    /// A class that has moved to another crate is found by its name alone.
    fn class_for(&self, path: &str, usage: Use) -> Result<&'static Class> {
        let find = |path: &str| match try_find_class(path) {
            Err(miss) if miss.kind() == ErrorKind::NotFound => {
                let name = path.rsplit('.').next().unwrap_or(path);
                try_find_class(name).map_err(|again| if again.kind() == ErrorKind::Ambiguous { again } else { miss })
            }
            found => found,
        };
        let later = self.redirects.class(path, usage);
        match later.iter().find_map(|path| find_class(path)) {
            Some(class) => Ok(class),
            None => later.iter().find_map(|path| find(path).ok()).map_or_else(|| find(path), Ok),
        }
    }

    /// A name that is in use means itself, or else files saved today would not load as they were.
    pub fn field(&self, owners: &[&str], fields: &[Field], name: &str) -> Option<usize> {
        let find =
            |name: &str| find_field(fields, name).filter(|&at| !fields[at].flags().contains(FieldFlags::TRANSIENT));
        find(name).or_else(|| {
            owners.iter().flat_map(|owner| self.redirects.property(owner, name)).find_map(|name| find(&name))
        })
    }

    pub fn property(&self, class: &'static Class, name: &str) -> Option<usize> {
        let owners: Vec<&str> = class.lineage().iter().rev().map(|class| class.path()).collect();
        self.field(&owners, class.properties(), name)
    }

    pub fn renames_instances(&self) -> bool {
        self.redirects.renames_instances()
    }

    /// The name that a class redirect's `ValueChanges` give an object of this class.
    #[inline]
    pub fn instance(&self, class: &'static Class, name: Name) -> Option<Name> {
        let later =
            self.redirects.renames_instances().then(|| self.redirects.instance(class.path(), &name.to_string()));
        Name::for_object(&later?.pop()?).ok()
    }

    /// The object in `outer` that `ValueChanges` have renamed from `name`.
    pub fn renamed_instance(&self, outer: Obj<Object>, name: &str) -> Option<Obj<Object>> {
        self.redirects.instance_names(name).find_map(|later| {
            let found = find_object::<Object>(outer, later.as_str())?;
            (self.instance(found.class(), Name::new(name).ok()?)? == found.name()).then_some(found)
        })
    }

    /// The present name of a subobject that is named after a property.
    pub fn subobject(&self, outer: &'static Class, name: &str) -> Option<&'static str> {
        let field = &outer.properties()[self.property(outer, name)?];
        field.flags().contains(FieldFlags::SUBOBJECT).then(|| field.name())
    }

    /// The object in memory that a path means, if a renamed `subobject` field or `ValueChanges` have changed that path.
    pub fn renamed_by_class(&self, path: &str) -> Option<Obj<Object>> {
        let (mut names, mut is_renamed) = (path.split(['.', ':']), false);
        let package = find_by_path::<Object>(names.next()?)?;
        let target = names.try_fold(package, |outer, name| {
            find_object(outer, name).or_else(|| {
                is_renamed = true;
                let subobject = self.subobject(outer.class(), name).and_then(|name| find_object(outer, name));
                subobject.or_else(|| self.renamed_instance(outer, name))
            })
        });
        target.filter(|_| is_renamed)
    }

    pub fn variant(&self, owners: &[&str], variants: &[Variant], name: &str) -> Option<usize> {
        let mut later = owners.iter().flat_map(|owner| self.redirects.variant(owner, name));
        find_variant(variants, name).or_else(|| later.find_map(|name| find_variant(variants, &name)))
    }

    /// Follows a path such as `stats.speed` through the structs of a class.
    pub(super) fn place(&self, class: &'static Class, path: &str) -> Option<Place> {
        let mut names = path.split('.');
        let position = self.property(class, names.next()?)?;
        let mut field = &class.properties()[position];
        let mut place = Place { positions: vec![position], path: field.name().to_owned() };
        for name in names {
            let Kind::Struct(fields) = field.ty().kind() else { return None };
            let position = self.field(&[&field.ty().name()], fields, name)?;
            field = &fields[position];
            place.positions.push(position);
            place.path = format!("{}.{}", place.path, field.name());
        }
        Some(place)
    }

    /// Renames the function in a struct that is one binding of a delegate.
    #[inline]
    pub fn bound_function(&self, binding: &mut dyn Value) -> Result<()> {
        if self.redirects.is_empty() || !binding.fields().iter().map(Field::name).eq(["object", "function"]) {
            return Ok(());
        }
        let [object, function] = [0, 1].map(|position| binding.child(position).and_then(|child| child.scalar().ok()));
        let (Some(Scalar::Object(object)), Some(Scalar::Name(function))) = (object, function) else { return Ok(()) };
        let lineage = object.try_class().map_or(&[][..], Class::lineage);
        let renamed =
            lineage.iter().rev().find_map(|class| self.redirects.function(class.path(), &function.to_string()).pop());
        renamed.zip(binding.child_mut(1)).map_or(Ok(()), |(name, function)| function.set_scalar(Scalar::Text(&name)))
    }
}
