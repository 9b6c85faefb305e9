//! Applying redirects inside property text, to the members of structs, to variants and to classes, and UE3's class names.

use std::borrow::Cow;

use super::sections::{find_ue3_class, full_class_path};
use crate::class::find_class;
use crate::config::ini::quotes::unquote;
use crate::config::ini::syntax::{members, split_index};
use crate::config::{Redirects, Use};
use crate::reflect::{Field, Kind, Type, find_field, find_variant};

/// Deeper text is left as it is.
const MAX_DEPTH: usize = 16;

/// `text` with each name that `ty` no longer has replaced by the one that it was redirected to.
pub(super) fn with_present_names<'t>(text: &'t str, ty: &Type, redirects: &Redirects) -> Cow<'t, str> {
    let mut renamer = Renamer { text, redirects, output: String::new(), copied: 0 };
    if !redirects.is_empty() || text.contains('.') {
        renamer.visit(text, ty, 0);
    }
    if renamer.copied == 0 { text.into() } else { (renamer.output + &text[renamer.copied..]).into() }
}

struct Renamer<'a> {
    text: &'a str,
    redirects: &'a Redirects,
    output: String,
    copied: usize,
}

impl Renamer<'_> {
    /// `part` is a slice of the text, behind all that were replaced before.
    fn replace(&mut self, part: &str, new: &str) {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.output.extend([&self.text[self.copied..start], new]);
        self.copied = start + part.len();
    }

    fn visit(&mut self, part: &str, ty: &Type, depth: usize) {
        if depth > MAX_DEPTH || part.is_empty() {
            return;
        }
        match ty.kind() {
            Kind::Option(inner) => self.visit(part, inner, depth + 1),
            Kind::Array(item, _) | Kind::List(item) | Kind::Set(item) => {
                members(part).into_iter().for_each(|(_, element)| self.visit(element, item, depth + 1));
            }
            Kind::Map(key, value) => members(part).into_iter().for_each(|(_, pair)| {
                members(pair).into_iter().zip([key, value]).for_each(|((_, side), ty)| self.visit(side, ty, depth + 1));
            }),
            Kind::Struct(fields) | Kind::Tuple(fields) => self.visit_members(part, ty, fields, depth),
            Kind::Enum(variants) => {
                let word = unquote(part);
                let old = word.rsplit("::").next().unwrap_or(&word);
                let exists = |name: &str| find_variant(variants, name).is_some();
                if !exists(old)
                    && let Some(new) = self.redirects.variant(&ty.name(), old).iter().find(|name| exists(name))
                {
                    self.replace(part, new);
                }
            }
            Kind::Class(_) => {
                // As in `class'Game.Lamp'`.
                let in_apostrophes = part.strip_suffix('\'').and_then(|start| Some(start.split_once('\'')?.1));
                let old = unquote(in_apostrophes.unwrap_or(part));
                let find = |path: &str| find_class(path).or_else(|| find_ue3_class(path));
                let later = || self.redirects.class(&full_class_path(&old), Use::Reference);
                if find_class(&old).is_none()
                    && let Some(new) = find_ue3_class(&old).or_else(|| later().iter().find_map(|path| find(path)))
                {
                    self.replace(part, new.path());
                }
            }
            _ => {}
        }
    }

    fn visit_members(&mut self, part: &str, ty: &Type, fields: &[Field], depth: usize) {
        for (position, (name, value)) in members(part).into_iter().enumerate() {
            let (name, index) = name.map(split_index).unzip();
            let found = name.map_or(Some(position), |name| {
                find_field(fields, name).or_else(|| {
                    let new =
                        self.redirects.property(&ty.name(), name).iter().find_map(|new| find_field(fields, new))?;
                    self.replace(name, fields[new].name());
                    Some(new)
                })
            });
            match (
                found.and_then(|found| fields.get(found)).map(|field| (field.ty(), field.ty().kind())),
                index.flatten(),
            ) {
                (Some((_, Kind::Array(item, _) | Kind::List(item))), Some(_)) => self.visit(value, item, depth + 1),
                (Some((ty, _)), _) => self.visit(value, ty, depth + 1),
                (None, _) => {}
            }
        }
    }
}
