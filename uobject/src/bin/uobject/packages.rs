//! The commands on package files.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use uobject::inspect::Snapshot;
use uobject::package::{Difference, Document, Format, StoredObject, StoredProperty, StoredReference};
use uobject::{Error, ErrorKind, Result};

use crate::Status;
use crate::files::{check_not_input, check_one_stream, is_stream, open};
use crate::output::{complain, fault_json, print, print_json, print_lines, printable, printable_json};
use crate::progress::Progress;

fn format_name(format: Format) -> &'static str {
    if format == Format::Json { "json" } else { "binary" }
}

fn read(progress: &Progress, file: &Path) -> Result<Document> {
    let document = progress.step("reading", file, || open(file))?;
    warn_of(&document);
    Ok(document)
}

fn warn_of(document: &Document) {
    document.warnings().iter().for_each(|warning| complain(&format_args!("warning: {warning}")));
}

fn summary(document: &Document) -> Value {
    json!({
        "package": document.package_path(),
        "format": format_name(document.format()),
        "object_count": document.objects().len(),
        "dependencies": document.dependencies(),
    })
}

pub fn show(file: &Path, json: bool) -> Result<Status> {
    // Git stops a whole diff if its textconv fails, and a file that was added empty has nothing to list.
    if !json
        && !is_stream(file)
        && (file == Path::new("/dev/null") || file.metadata().is_ok_and(|it| it.is_file() && it.len() == 0))
    {
        return Ok(Status::Yes);
    }
    let document = read(&Progress::over(&[file]), file)?;
    print(|out| Ok(if json { write_json(out, &document) } else { write!(out, "{document}") }?))?;
    Ok(Status::Yes)
}

/// One object at a time, since the whole may be many times the size of the file.
fn write_json(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    write!(out, "{},\"objects\":[", printable_json(&left_open(summary(document))))?;
    for object in document.objects() {
        let comma = if object.index() == 0 { "" } else { "," };
        write!(out, "{comma}\n{}", printable_json(&object_json(object)))?;
    }
    writeln!(out, "\n]}}")
}

/// A JSON object without its last brace, for members that are text already.
fn left_open(object: Value) -> String {
    let mut text = object.to_string();
    text.pop();
    text
}

fn object_json(object: StoredObject<'_>) -> String {
    let about = json!({
        "path": object.path(),
        "class": object.class(),
        "version": object.class_version(),
        "flags": object.flags().collect::<Vec<_>>(),
        "archetype": object.archetype().map(|archetype| archetype.path),
        "rank": object.rank(),
        "overrides": object.overrides(),
    });
    // A value is passed on as text, which keeps every digit of a 128-bit number.
    let property = |property: &StoredProperty| {
        let about = left_open(json!({"path": property.path, "type": property.type_name}));
        format!("{about},\"value\":{}}}", property.text)
    };
    let properties: Vec<_> = object.properties().iter().map(property).collect();
    format!("{},\"properties\":[{}]}}", left_open(about), properties.join(","))
}

pub fn verify(files: &[PathBuf], json: bool) -> Result<Status> {
    check_one_stream(files)?;
    let progress = Progress::over(files);
    let verdicts: Vec<_> = files.iter().map(|file| (file, progress.step("checking", file, || check(file)))).collect();
    drop(progress);

    let status = verdicts.iter().map(|(_, verdict)| match verdict {
        Ok(_) => Status::Yes,
        Err(cause) if cause.kind() == ErrorKind::Io => Status::Trouble,
        Err(_) => Status::No,
    });
    if json {
        print_json(&verdicts.iter().map(|(file, verdict)| verdict_json(file, verdict)).collect())?;
    }
    for (file, verdict) in &verdicts {
        match verdict {
            Ok(_) if json => {}
            Ok(_) => print_lines([format!("{}: ok", printable(file.display()))])?,
            Err(cause) => complain(cause),
        }
    }
    Ok(status.max().unwrap_or(Status::Yes))
}

/// A program loads a reference to an object that its own package lacks with a warning, so opening lets it pass.
fn check(file: &Path) -> Result<Value> {
    let document = open(file).inspect(warn_of)?;
    let is_missing = |reference: &StoredReference| {
        let package = reference.path.split_once('.').map(|(package, _)| package);
        reference.index.is_none() && package.is_some_and(|path| path.eq_ignore_ascii_case(document.package_path()))
    };
    for object in document.objects() {
        let in_properties = object.properties().into_iter().flat_map(|property| property.references);
        if let Some(missing) = object.archetype().into_iter().chain(in_properties).find(is_missing) {
            let fault = format!("{} refers to {}, which is not in the package", object.path(), missing.path);
            return Err(Error::other(format!("{}: {fault}", file.display())));
        }
    }
    Ok(summary(&document))
}

fn verdict_json(file: &Path, verdict: &Result<Value>) -> Value {
    let fault = |cause: &Error| json!({"error": fault_json(cause.message(), cause.location())});
    let mut entry = verdict.as_ref().map_or_else(fault, Value::clone);
    entry["file"] = file.to_string_lossy().into();
    entry["ok"] = verdict.is_ok().into();
    entry
}

pub fn convert(input: &Path, output: &Path, to: Option<Format>, json: bool) -> Result<Status> {
    check_not_input(input, output)?;
    let format = if is_stream(output) { to.unwrap_or(Format::Json) } else { Format::of_path(output) };
    if to.is_some_and(|asked| asked != format) {
        let rule = "a file is written as JSON if its name ends in .json, and else as binary";
        return Err(Error::other(format!("{}: the name does not go with --to: {rule}", output.display())));
    }
    if is_stream(output) && format == Format::Binary && io::stdout().is_terminal() {
        return Err(Error::other("binary output would garble the terminal; redirect it, or name a file"));
    }
    let progress = Progress::over(&[input, input]);
    let document = read(&progress, input)?;
    if is_stream(output) {
        drop(progress);
        return print(|out| document.write(out, format)).map(|()| Status::Yes);
    }
    progress.step("converting", input, || document.save(output))?;
    drop(progress);
    report_written(output, format_name(format), json)
}

pub fn diff(old: &Path, new: &Path, json: bool) -> Result<Status> {
    check_one_stream(&[old, new])?;
    let progress = Progress::over(&[old, new, new]);
    let (before, after) = (read(&progress, old)?, read(&progress, new)?);
    let differences = progress.step("comparing", new, || before.diff(&after));
    drop(progress);
    let as_json =
        |it: &Difference| json!({"object": it.object, "what": it.what, "before": it.before, "after": it.after});
    if json { print_json(&differences.iter().map(as_json).collect()) } else { print_lines(&differences) }?;
    Ok(Status::yes_if(differences.is_empty()))
}

fn snapshot(progress: &Progress, file: &Path) -> Result<Snapshot> {
    read(progress, file).map(|document| progress.step("listing", file, || Snapshot::of_document(&document)))
}

pub fn html(file: &Path, output: Option<PathBuf>, json: bool) -> Result<Status> {
    let output =
        output.unwrap_or_else(|| if is_stream(file) { file.into() } else { file.with_added_extension("html") });
    check_not_input(file, &output)?;
    let snapshot = snapshot(&Progress::over(&[file, file]), file)?;
    if is_stream(&output) {
        return print(|out| snapshot.write_html(out)).map(|()| Status::Yes);
    }
    snapshot.save_html(&output)?;
    report_written(&output, "html", json)
}

pub fn graph(file: &Path, json: bool) -> Result<Status> {
    if json {
        return Err(Error::other("a graph has no JSON form; use `show --json`, or pipe it to `dot -Tjson`"));
    }
    let snapshot = snapshot(&Progress::over(&[file, file]), file)?;
    print(|out| snapshot.write_graphviz(out)).map(|()| Status::Yes)
}

fn report_written(file: &Path, format: &str, json: bool) -> Result<Status> {
    match json {
        true => print_json(&json!({"file": file.to_string_lossy(), "format": format})),
        false => print_lines([format!("wrote {} ({format})", printable(file.display()))]),
    }?;
    Ok(Status::Yes)
}
