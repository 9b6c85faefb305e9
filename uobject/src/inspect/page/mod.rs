//! The page, and a snapshot as one HTML file of it. All of the user's text is JSON data, which the script shows as text nodes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::snapshot::{ClassRow, Node, Snapshot};
use crate::error::Result;
use crate::file::replace_atomically;

const SCRIPTS: &str = concat!(
    "<script>\n\"use strict\";\n",
    include_str!("widgets.js"),
    include_str!("address.js"),
    include_str!("classes.js"),
    include_str!("tree.js"),
    include_str!("object.js"),
    include_str!("main.js"),
);

const SAVED_SOURCE: &str = concat!(include_str!("saved-graph.js"), include_str!("saved.js"));
const END: &str = "</script>\n</html>\n";

/// All before the scripts. `requests` says where those may send any.
fn start(requests: &str, more_style: &str) -> String {
    let (head, style, body) = (include_str!("head.html"), include_str!("style.css"), include_str!("body.html"));
    let policy =
        format!("default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src {requests}");
    format!(
        "{head}<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n<style>\n{style}{more_style}</style>\n{body}"
    )
}

/// The page without any objects, for a server that has its own source of them, as `uobject-remote` does.
///
/// `script` runs after the page's own, and may send requests to the page's origin. It must call `start` with a source,
/// which a comment in the page describes. That interface may change with any version. Neither text is escaped.
pub fn page_with_source(script: &str, style: &str) -> String {
    format!("{}{SCRIPTS}{script}{END}", start("'self'", style))
}

/// Writes the current realm as one HTML file, which needs no server and no network.
///
/// # Errors
/// If any object is mutably borrowed, or the file cannot be written. An old file then stays as it was.
pub fn save_html(path: impl AsRef<Path>) -> Result<()> {
    Snapshot::take()?.save_html(path)
}

impl Snapshot {
    /// Writes the inspector's page to a file. An old file is replaced in one step.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_html(&self, path: impl AsRef<Path>) -> Result<()> {
        replace_atomically(path.as_ref(), |writer| self.write_html(writer))
    }

    /// Writes the inspector's page to a stream, and flushes that. Equal graphs give equal bytes.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_html(&self, writer: impl Write) -> Result<()> {
        let mut out = BufWriter::new(writer);
        write!(out, "{}<script id=\"data\" type=\"application/json\">", start("'none'", ""))?;
        write!(out, "{{\"package\":{},\"texts\":", json!(self.package))?;
        // Without a `<`, nothing can end the script element or open a comment in it.
        let texts = json!(self.texts.iter().collect::<Vec<_>>()).to_string();
        out.write_all(texts.replace('<', "\\u003c").as_bytes())?;
        write_rows(&mut out, "classes", self.classes.iter().map(class_row))?;
        write_rows(&mut out, "objects", self.nodes.iter().map(object_row))?;
        write!(out, "}}</script>\n{SCRIPTS}{SAVED_SOURCE}{END}")?;
        Ok(out.flush()?)
    }
}

fn write_rows(out: &mut impl Write, key: &str, rows: impl Iterator<Item: Serialize>) -> io::Result<()> {
    write!(out, ",\n\"{key}\":")?;
    Ok(serde::Serializer::collect_seq(&mut serde_json::Serializer::new(out), rows)?)
}

// Rows hold only numbers. `saved-graph.js` reads them in this order.

fn class_row(class: &ClassRow) -> impl Serialize {
    (class.name, class.path, class.docs, class.parent, class.properties.as_flattened(), class.bytes, class.slab_bytes)
}

fn object_row(node: &Node) -> impl Serialize {
    let edges: Vec<usize> = node.edges.iter().flat_map(|edge| [edge.via, edge.to, edge.kind as usize]).collect();
    let Node { name, class, outer, origin, flags, archetype, properties, overrides, root, holder, bytes, .. } = node;
    let (origin, properties) = (*origin as u8, properties.as_flattened());
    (name, class, outer, origin, flags, archetype, properties, overrides, edges, root, holder, bytes)
}
