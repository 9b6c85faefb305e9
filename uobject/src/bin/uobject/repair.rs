//! The command that rewrites a project's references.

use std::path::PathBuf;

use serde_json::json;
use uobject::Result;
use uobject::config::set_config;
use uobject::package::{mount, repair_references};

use crate::Status;
use crate::arguments::{Content, Layers};
use crate::output::{complain, fault_json, print_json, print_lines, printable};
use crate::progress::Progress;

pub fn repair(content: &Content, redirects: Vec<PathBuf>, json: bool) -> Result<Status> {
    mount(&content.root, &content.folder)?;
    if !redirects.is_empty() {
        let config = crate::ini::read(&Layers { paths: redirects, platform: None, family: None })?;
        config.warnings().iter().for_each(|warning| complain(&format_args!("warning: {warning}")));
        set_config(config)?;
    }
    let mut progress = None;
    let repair = repair_references(|done, total| {
        progress.get_or_insert_with(|| Progress::counting("repairing", total)).reach(done);
    })?;
    drop(progress);
    let files = repair.rewritten.iter().map(|file| file.to_string_lossy());
    if json {
        let warnings = Vec::from_iter(repair.warnings.iter().map(|it| fault_json(it.message(), it.location())));
        print_json(&json!({"rewritten": Vec::from_iter(files), "warnings": warnings}))?;
    } else {
        repair.warnings.iter().for_each(|warning| complain(&format_args!("warning: {warning}")));
        print_lines(files.map(printable))?;
    }
    Ok(Status::yes_if(repair.warnings.is_empty()))
}
