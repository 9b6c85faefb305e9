//! `-Key=a` after `Key=(a,b)`.

use ahash::AHashMap;

use super::read::{read_new, text_of};
use crate::config::Redirects;
use crate::config::merge::Line;
use crate::error::Result;
use crate::property::{new_value, to_text};
use crate::reflect::{Kind, Type, Value};

/// Takes out the first element that each line names. As among lines, one that names none does nothing.
pub(super) fn remove_elements(container: &mut dyn Value, lines: &[Line<'_>], redirects: &Redirects) -> Result<()> {
    let read = |ty: &Type, text: &str| read_new(ty, text, redirects);
    let elements = |item| lines.iter().filter_map(move |&line| read(item, text_of(line, item)));
    match container.kind() {
        Kind::List(item) if !lines.is_empty() => return remove_from_list(container, elements(item)),
        Kind::Set(item) => elements(item).for_each(|key| _ = container.remove_entry(&*key)),
        Kind::Map(..) => {
            let ty = container.ty();
            for pair in lines.iter().filter_map(|&line| read(ty, &format!("({})", text_of(line, ty)))) {
                for (key, value) in pair.entries() {
                    if container.entry(key).is_some_and(|present| present.same(value)) {
                        container.remove_entry(key);
                    }
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// Compares by text, so that many removals from a long list take one pass.
fn remove_from_list(list: &mut dyn Value, unwanted: impl Iterator<Item = Box<dyn Value>>) -> Result<()> {
    let mut counts = AHashMap::<String, usize>::new();
    for element in unwanted {
        *counts.entry(to_text(&*element)?).or_default() += 1;
    }
    let mut kept = new_value(list.ty())?;
    for element in list.children() {
        match counts.get_mut(&to_text(element)?) {
            Some(count @ 1..) => *count -= 1,
            _ => kept.insert(kept.len(), element.to_boxed())?,
        }
    }
    list.swap(&mut *kept)
}
