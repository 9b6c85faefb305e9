//! The inspector's page, with a source of objects that asks this server.

const SCRIPT: &str = concat!(
    include_str!("connection.js"),
    include_str!("dialogs.js"),
    include_str!("listings.js"),
    include_str!("controls.js"),
    include_str!("properties.js"),
    include_str!("details.js"),
    include_str!("plots.js"),
    include_str!("dock.js"),
    include_str!("live.js"),
);

pub(crate) fn page() -> String {
    let program = std::env::current_exe().ok().and_then(|file| Some(file.file_stem()?.to_string_lossy().into_owned()));
    // Without a `<`, the name cannot end the script.
    let program = serde_json::Value::from(program.unwrap_or_default()).to_string().replace('<', "\\u003c");
    uobject::inspect::page_with_source(&format!("const PROGRAM = {program};\n{SCRIPT}"), include_str!("live.css"))
}
