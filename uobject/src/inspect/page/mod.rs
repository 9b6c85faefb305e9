//! A snapshot as one HTML file. All of the user's text is JSON data, which the script shows as text nodes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::snapshot::{ClassRow, Node, Snapshot};
use crate::error::Result;
use crate::file::replace_atomically;

const START: &str = concat!(
    include_str!("head.html"),
    "<style>\n",
    include_str!("style.css"),
    "</style>\n",
    include_str!("body.html"),
    "<script id=\"data\" type=\"application/json\">"
);

const END: &str = concat!(
    "</script>\n<script>\n\"use strict\";\n",
    include_str!("graph.js"),
    include_str!("widgets.js"),
    include_str!("tree.js"),
    include_str!("object.js"),
    include_str!("classes.js"),
    include_str!("main.js"),
    "</script>\n</html>\n"
);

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
        write!(out, "{START}{{\"package\":{},\"texts\":", json!(self.package))?;
        // Without a `<`, nothing can end the script element or open a comment in it.
        let texts = json!(self.texts.iter().collect::<Vec<_>>()).to_string();
        out.write_all(texts.replace('<', "\\u003c").as_bytes())?;
        write_rows(&mut out, "classes", self.classes.iter().map(class_row))?;
        write_rows(&mut out, "objects", self.nodes.iter().map(object_row))?;
        write!(out, "}}{END}")?;
        Ok(out.flush()?)
    }
}

fn write_rows(out: &mut impl Write, key: &str, rows: impl Iterator<Item: Serialize>) -> io::Result<()> {
    write!(out, ",\n\"{key}\":")?;
    Ok(serde::Serializer::collect_seq(&mut serde_json::Serializer::new(out), rows)?)
}

// Rows hold only numbers. `graph.js` reads them in this order.

fn class_row(class: &ClassRow) -> impl Serialize {
    (class.name, class.path, class.docs, class.parent, class.properties.as_flattened(), class.bytes, class.slab_bytes)
}

fn object_row(node: &Node) -> impl Serialize {
    let edges: Vec<usize> = node.edges.iter().flat_map(|edge| [edge.via, edge.to, edge.kind as usize]).collect();
    let Node { name, class, outer, origin, flags, archetype, properties, overrides, root, holder, .. } = node;
    (name, class, outer, *origin as u8, flags, archetype, properties.as_flattened(), overrides, edges, root, holder)
}
