//! Git's merge driver for package files.

use std::path::{Path, PathBuf};

use serde_json::json;
use uobject::package::{Conflict, merge_files};
use uobject::{Error, Result};

use crate::Status;
use crate::files::is_stream;
use crate::output::{complain, print_json, print_lines, printable};

/// `name` is what messages call the package's file, since git passes temporary ones.
pub fn merge(files: [PathBuf; 3], name: Option<&Path>, json: bool) -> Result<Status> {
    let prefix = name.map_or_else(String::new, |name| format!("{}: ", printable(name.display())));
    let [base, ours, theirs] = &files;
    if files.iter().any(|file| is_stream(file)) {
        return Err(Error::other("a merge needs three files, and none can be `-`"));
    }
    let merged = merge_files(base, ours, theirs).map_err(|error| {
        let is_at_fault = |file: &PathBuf| error.location().is_some_and(|place| Path::new(place.file()) == file);
        let side = files.iter().zip(["base: ", "ours: ", "theirs: "]).find(|(file, _)| is_at_fault(file));
        Error::other(format!("{prefix}nothing was merged: {}{error}", side.map_or("", |(_, side)| side)))
    })?;
    merged.warnings.iter().for_each(|warning| complain(&format_args!("warning: {prefix}{warning}")));
    if json {
        let conflict = |Conflict { kind, object, what, message, .. }: &Conflict| json!({"kind": format!("{kind:?}"), "object": object, "what": what, "message": message});
        let renamed = Vec::from_iter(merged.renamed.iter().map(|(from, to)| json!({"from": from, "to": to})));
        print_json(&json!({"conflicts": Vec::from_iter(merged.conflicts.iter().map(conflict)), "renamed": renamed}))?;
    } else {
        let renamed =
            merged.renamed.iter().map(|(from, to)| format!("{prefix}both sides have a {from}; theirs is now {to}"));
        print_lines(renamed.chain(merged.conflicts.iter().map(|conflict| format!("{prefix}conflict: {conflict}"))))?;
    }
    Ok(Status::yes_if(merged.conflicts.is_empty()))
}
