//! Overrides from the command line: `-ini:Game:[Section]:Key=Value`.

use super::folder::is_family;
use super::ini::quotes::unquote;
use super::ini::syntax::{split_index, trim, unquoted_bytes};
use super::ini::{Edit, Ini, NewLine, Operator};
use super::source::{Layer, Role};
use crate::error::{Location, Result, error};

/// The layers of one argument; none if it is no override.
pub(super) fn read_argument(argument: &str) -> Result<Vec<Layer>> {
    let Some((_, rest)) = argument.split_at_checked(5).filter(|(start, _)| start.eq_ignore_ascii_case("-ini:")) else {
        return Ok(Vec::new());
    };
    let malformed =
        || error!(Syntax, "expected `-ini:Family:[Section]:Key=Value`").at(Location::new(argument, None, None));
    let (family, settings) = rest.split_once(':').filter(|(family, _)| is_family(family)).ok_or_else(malformed)?;

    let layer = |setting: &str| {
        let (section, assignment) =
            setting.strip_prefix('[').and_then(|rest| rest.split_once("]:")).ok_or_else(malformed)?;
        let (key, value) = assignment.split_once('=').ok_or_else(malformed)?;
        let (operator, key) = Operator::split_off(trim(key));
        let (key, index) = split_index(trim(key));
        // Going through the writer keeps a line break, a `;` or a `//` in the value from being read as syntax.
        let line = NewLine::new(operator, index.map(str::to_owned), unquote(trim(value)).into_owned());
        let edit = Edit::of_text(trim(section), key, Vec::new(), vec![line]);
        let file = Ini::empty(&format!("-ini:{family}:{setting}")).edited(&[edit])?.without_line_numbers();
        Ok(Layer::new(file, Some(family.into()), Role::Single, None))
    };
    split_settings(settings).into_iter().map(layer).collect()
}

/// Splits at each `,[Section]:` outside quotes. Other commas belong to values.
fn split_settings(settings: &str) -> Vec<&str> {
    let begins_setting = |rest: &str| {
        let inner = rest.strip_prefix(",[");
        inner.and_then(|inner| Some(&inner[inner.find(['[', ']'])?..])).is_some_and(|end| end.starts_with("]:"))
    };
    let commas = unquoted_bytes(settings).filter(|&(at, byte)| byte == b',' && begins_setting(&settings[at..]));
    let mut start = 0;
    let ends = commas.map(|(at, _)| at).chain([settings.len()]);
    ends.map(|end| &settings[std::mem::replace(&mut start, end + 1)..end]).collect()
}
