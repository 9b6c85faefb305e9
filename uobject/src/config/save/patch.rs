//! Changing property text so that it reads as another value, and leaving the rest as it was typed.

use super::three_way::{has_same_shape, origins};
use crate::config::align::Origin;
use crate::config::bind::{Bindings, has_inner_strings};
use crate::config::ini::quotes::{beyond_doubt, unquote, with_paths_escaped};
use crate::config::ini::syntax::{is_blank, split_index, split_member, split_outside, trim};
use crate::error::Result;
use crate::property::{new_value, sorted_entries, to_nested_text, to_text};
use crate::reflect::{Kind, Value, find_field};

/// The text of a value that has a line to itself.
pub(super) fn line_text(value: &dyn Value) -> Result<String> {
    let text = to_text(value)?;
    Ok(if has_inner_strings(value.ty()) { beyond_doubt(&text).into_owned() } else { text })
}

fn nested_text(value: &dyn Value) -> Result<String> {
    Ok(beyond_doubt(&to_nested_text(value)?).into_owned())
}

/// `text`, which reads as `old`, changed to read as `new`. Its spelling, and members that the type lacks, stay.
pub(super) fn patch(bindings: &Bindings, text: &str, old: &dyn Value, new: &dyn Value) -> Result<String> {
    // A path's last backslash would hide its closing quote.
    let splittable = if text.contains(r#"\""#) { with_paths_escaped(text) } else { text.into() };
    match old.same(new) {
        true => Ok(text.to_owned()),
        false => Patcher { bindings }.composite(&splittable, old, new)?.map_or_else(|| line_text(new), Ok),
    }
}

/// Like [`patch`], for the elements of a list.
pub(super) fn patch_list(bindings: &Bindings, text: &str, old: &[&dyn Value], new: &[&dyn Value]) -> Result<String> {
    let mut group = Group::of(text).filter(|group| group.items.len() == old.len()).unwrap_or_default();
    let old = &old[..group.items.len()];
    Patcher { bindings }.list(&mut group, old, new).map(|()| group.text())
}

/// Text in parentheses, taken apart at its commas.
struct Group {
    /// Each with the blanks around it.
    items: Vec<String>,
    /// Blanks, perhaps a comma, and the `)`.
    end: String,
}

impl Default for Group {
    fn default() -> Self {
        Self { items: Vec::new(), end: ")".into() }
    }
}

impl Group {
    fn of(text: &str) -> Option<Self> {
        let inner = text.strip_prefix('(')?.strip_suffix(')')?.trim_end_matches(is_blank);
        let inner = inner.strip_suffix(',').unwrap_or(inner);
        let items = split_outside(inner, b',').filter(|_| !inner.is_empty()).map(str::to_owned).collect();
        Some(Self { items, end: text[1 + inner.len()..].to_owned() })
    }

    /// An item that is set apart as the last one is.
    fn spaced(&self, item: &str) -> String {
        let is_spaced = self.items.last().is_some_and(|last| last.starts_with(is_blank));
        format!("{}{item}", if is_spaced { " " } else { "" })
    }

    fn push(&mut self, item: &str) {
        self.items.push(self.spaced(item));
    }

    fn text(&self) -> String {
        format!("({}{}", self.items.join(","), if self.items.is_empty() { ")" } else { &self.end })
    }
}

#[derive(Clone, Copy)]
struct Patcher<'a> {
    bindings: &'a Bindings,
}

impl Patcher<'_> {
    /// Nothing if the text must be written anew.
    fn composite(self, text: &str, old: &dyn Value, new: &dyn Value) -> Result<Option<String>> {
        let is_container = matches!(new.kind(), Kind::List(_) | Kind::Set(_) | Kind::Map(..));
        if new.kind().is_scalar() || !is_container && !has_same_shape(old, new) {
            return Ok(None);
        }
        if let (Kind::Option(_), Some((old, new))) = (new.kind(), old.child(0).zip(new.child(0))) {
            return self.composite(text, old, new);
        }
        let (variant, text) = text.split_at(text.find('(').filter(|_| new.variant().is_some()).unwrap_or(0));
        let Some(mut group) = Group::of(text) else { return Ok(None) };
        let [before, after] = [old, new].map(|value| value.children().collect::<Vec<_>>());
        match new.kind() {
            Kind::Set(_) | Kind::Map(..) => self.entries(&mut group, new)?,
            _ if new.fields().first().is_some_and(|field| field.name() != "0") => self.members(&mut group, old, new)?,
            _ if group.items.len() != old.len() => return Ok(None),
            Kind::List(_) => self.list(&mut group, &before, &after)?,
            _ => {
                for (item, (old, new)) in group.items.iter_mut().zip(before.into_iter().zip(after)) {
                    *item = self.item(item, trim(item), old, new)?;
                }
            }
        }
        Ok(Some(variant.to_owned() + &group.text()))
    }

    /// `item` with its slice `value` patched.
    fn item(self, item: &str, value: &str, old: &dyn Value, new: &dyn Value) -> Result<String> {
        if old.same(new) {
            return Ok(item.to_owned());
        }
        let text = match self.composite(value, old, new)? {
            Some(text) => text,
            None => as_bare_as(value, nested_text(new)?),
        };
        let start = value.as_ptr().addr() - item.as_ptr().addr();
        Ok([&item[..start], &text, &item[start + value.len()..]].concat())
    }

    fn list(self, group: &mut Group, old: &[&dyn Value], new: &[&dyn Value]) -> Result<()> {
        let item = |(origin, &new): (Option<Origin>, &&dyn Value)| match origin {
            Some(origin) => {
                self.item(&group.items[origin.index], trim(&group.items[origin.index]), old[origin.index], new)
            }
            None => Ok(group.spaced(&nested_text(new)?)),
        };
        group.items = origins(old, new)?.into_iter().zip(new).map(item).collect::<Result<_>>()?;
        Ok(())
    }

    fn members(self, group: &mut Group, old: &dyn Value, new: &dyn Value) -> Result<()> {
        let pairs = old.children().zip(new.children()).enumerate();
        for (position, (old_child, new_child)) in pairs.filter(|(_, (old, new))| !old.same(*new)) {
            let name = new.fields()[position].name();
            // For an item that is about this member, its index if it has one.
            let index_in = |item: &str| {
                let (name, index) = split_index(split_member(item).0?);
                (find_field(new.fields(), &unquote(name)) == Some(position)).then(|| index?.parse::<usize>().ok())
            };
            let is_indexed = group.items.iter().any(|item| index_in(item).flatten().is_some());
            let by_index = is_indexed && matches!(new_child.kind(), Kind::List(_) | Kind::Array(..));
            let kept_indices = if by_index { new_child.len() } else { 0 };
            group.items.retain(|item| index_in(item).flatten().is_none_or(|index| index < kept_indices));

            let places: ahash::AHashMap<_, _> =
                group.items.iter().enumerate().filter_map(|(at, item)| Some((index_in(item)?, at))).collect();
            let changes: Vec<_> = match by_index {
                true => {
                    new_child.children().enumerate().map(|(at, new)| (Some(at), old_child.child(at), new)).collect()
                }
                false => vec![(None, Some(old_child), new_child)],
            };
            for (index, old, new) in changes {
                match (places.get(&index), old) {
                    (_, Some(old)) if old.same(new) => {}
                    (Some(&at), Some(old)) => {
                        group.items[at] = self.item(&group.items[at], split_member(&group.items[at]).1, old, new)?;
                    }
                    _ => {
                        let index = index.map(|index| format!("[{index}]")).unwrap_or_default();
                        group.push(&format!("{name}{index}={}", nested_text(new)?));
                    }
                }
            }
        }
        Ok(())
    }

    /// For a set or a map.
    fn entries(self, group: &mut Group, new: &dyn Value) -> Result<()> {
        let mut unplaced = new.to_boxed();
        for item in std::mem::take(&mut group.items) {
            let one = self.bindings.read(new.ty(), &format!("({item})"));
            let Some((key, old)) = one.as_ref().and_then(|one| one.entries().next()) else { continue };
            let Some(new) = unplaced.remove_entry(key) else { continue };
            let value =
                trim(&item).strip_prefix('(').and_then(|pair| split_outside(pair.strip_suffix(')')?, b',').nth(1));
            group.items.push(self.item(&item, trim(value.unwrap_or(&item)), old, &*new)?);
        }
        for (key, value) in sorted_entries(&*unplaced) {
            group.push(&entry_text(new, key, value)?);
        }
        Ok(())
    }
}

/// One entry of a set or a map, as it stands among the others.
pub(super) fn entry_text(container: &dyn Value, key: &dyn Value, value: &dyn Value) -> Result<String> {
    let mut one = new_value(container.ty())?;
    one.insert_entry(key.to_boxed(), value.to_boxed())?;
    nested_text(&*one).map(|text| text[1..text.len() - 1].to_owned())
}

/// Drops the quotes around a word, if the text that it replaces had none.
fn as_bare_as(old: &str, new: String) -> String {
    let word = new.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default();
    let is_word = |text: &str| {
        !text.is_empty() && !text.eq_ignore_ascii_case("None") && text.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    if is_word(old) && is_word(word) { word.to_owned() } else { new }
}
