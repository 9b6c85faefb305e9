//! From the references of a document to handles.

use std::cell::RefCell;

use ahash::AHashMap;

use super::gather::is_script;
use super::part::Part;
use crate::error::{Error, error};
use crate::handle::{Obj, Object};
use crate::package::document::split_import;
use crate::package::document::table::{Link, Linked};
use crate::realm::{
    Address, Objects, Strong, find_object, is_placeholder, locate, placeholder_for, placeholder_for_path,
};

use crate::package::value::decode::Resolver;

/// Why things are missing.
#[derive(Default)]
pub(super) struct Absences {
    /// By path, in lower case.
    pub packages: AHashMap<String, Error>,
    objects: RefCell<AHashMap<Obj<Object>, Error>>,
}

#[derive(Clone, Copy)]
pub(super) struct Handles<'a> {
    pub objects: Objects<'a>,
    pub part: &'a Part,
    pub absences: &'a Absences,
}

impl Handles<'_> {
    /// All objects of all the packages of the load exist by the time this is asked.
    #[inline(never)]
    fn import(&self, index: usize) -> Obj<Object> {
        **self.part.imports[index].get_or_init(|| {
            let handle = self.find(&self.part.document.imports[index]);
            if is_placeholder(handle) { Strong::adopt(handle) } else { handle.try_retain().unwrap_or_default() }
        })
    }

    fn find(&self, stored: &str) -> Obj<Object> {
        let of_class = is_script(stored).then(|| self.default_object(stored)).flatten();
        let address =
            Address::parse_in(&self.part.document.past.stop(&self.part.path), of_class.as_deref().unwrap_or(stored));
        let address = match self.part.renames.locate(address, locate) {
            Ok(found) => return found,
            Err(last) => last,
        };
        let path = address.path();
        let later = self.objects.find_path(&path).map(|_| " (another object has its name now)");
        if let Some(object) = self.through_renamed_subobjects(&path).filter(|_| later.is_none()) {
            return object;
        }
        let cause = split_import(&path).0.and_then(|package| self.absences.packages.get(&package.to_ascii_lowercase()));
        let cause =
            cause.map_or_else(|| later.unwrap_or_default().to_owned(), |cause| format!(" ({})", cause.message()));
        let placeholder = placeholder_for_path(&address.to_string());
        self.absences
            .objects
            .borrow_mut()
            .insert(placeholder, error!(NotFound, "it refers to {path}, which is missing{cause}"));
        placeholder
    }

    fn through_renamed_subobjects(&self, path: &str) -> Option<Obj<Object>> {
        let (package, mut names) = split_import(path);
        names.try_fold(self.objects.find_path(package?)?.handle(), |outer, name| {
            find_object(outer, name)
                .or_else(|| find_object(outer, self.part.renames.subobject(outer.class(), name)?))
                .or_else(|| self.part.renames.renamed_instance(outer, name))
        })
    }

    /// Builds the class default object that a path leads into, and gives the path that it has today.
    fn default_object(&self, stored: &str) -> Option<String> {
        let (package, rest) = stored.split_once(".Default__")?;
        let (class, parts) = rest.split_at(rest.find(['.', ':']).unwrap_or(rest.len()));
        let default = self.part.renames.referenced_class(&format!("{package}.{class}")).ok()?.default_object().ok()?;
        Some(default.path() + parts)
    }
}

impl Resolver for Handles<'_> {
    #[inline]
    fn handle(&self, link: Link) -> Obj<Object> {
        match link.target() {
            Linked::Nothing => Obj::default(),
            Linked::Object(index) => self.part.rows.get(index).unwrap_or_else(|| self.part.objects[index]),
            Linked::Import(index) => self.import(index),
        }
    }

    #[inline]
    fn missing(&self, handle: Obj<Object>) -> Option<Error> {
        if is_placeholder(handle) { self.absences.objects.borrow().get(&handle).cloned() } else { None }
    }

    fn ghost_of(&self, handle: Obj<Object>) -> Obj<Object> {
        placeholder_for(handle)
    }

    fn by_path(&self, import: &str) -> Option<Obj<Object>> {
        Some(self.find(import))
    }
}
