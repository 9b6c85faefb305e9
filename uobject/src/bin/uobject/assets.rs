//! The commands on a project's content folder.

use serde_json::json;
use uobject::Result;
use uobject::package::{Asset, AssetRegistry, Dependency, mount};

use crate::Status;
use crate::arguments::Content;
use crate::output::{complain, print_json, print_lines, printable};
use crate::progress::Progress;

fn scan(content: &Content) -> Result<AssetRegistry> {
    mount(&content.root, &content.folder)?;
    let mut progress = None;
    let registry = AssetRegistry::scan_with_progress(|done, total| {
        progress.get_or_insert_with(|| Progress::counting("scanning", total)).reach(done);
    });
    drop(progress);
    registry.faults().iter().for_each(|fault| complain(&format_args!("warning: {fault}")));
    Ok(registry)
}

pub fn assets(content: &Content, class: Option<&str>, under: &str, json: bool) -> Result<Status> {
    let registry = scan(content)?;
    let is_of_class = |asset: &Asset<'_>| {
        let name = asset.class().rsplit('.').next().unwrap_or_default();
        class.is_none_or(|class| class.eq_ignore_ascii_case(asset.class()) || class.eq_ignore_ascii_case(name))
    };
    let found: Vec<_> = registry.assets_in(under).filter(is_of_class).collect();
    let as_json = |it: &Asset<'_>| json!({"path": it.path(), "class": it.class(), "prefab": it.is_prefab(), "file": it.file().to_string_lossy()});
    match json {
        true => print_json(&found.iter().map(as_json).collect()),
        false => print_lines(found.iter().map(|it| format!("{}\t{}", printable(it.path()), printable(it.class())))),
    }?;
    Ok(Status::yes_if(!found.is_empty()))
}

pub fn refs(content: &Content, path: &str, needs: bool, json: bool) -> Result<Status> {
    let registry = scan(content)?;
    let package = path.split(['.', ':']).next().unwrap_or_default();
    let found = if needs { registry.dependencies(package).iter().collect() } else { registry.referrers(path) };
    // Otherwise a slip in the path would read as "nothing uses this".
    if found.is_empty() && registry.file(package).is_none() {
        let (root, folder) = (&content.root, content.folder.display());
        return Err(uobject::Error::other(format!("{folder}, taken as {root}, has no package {package}")));
    }
    let as_json = |it: &&Dependency| json!({"package": it.package, "target": it.target, "soft": it.is_soft});
    let as_line = |it: &&Dependency| {
        printable(format_args!("{} -> {}{}", it.package, it.target, if it.is_soft { " (soft)" } else { "" }))
    };
    if json { print_json(&found.iter().map(as_json).collect()) } else { print_lines(found.iter().map(as_line)) }?;
    Ok(Status::yes_if(!found.is_empty()))
}
