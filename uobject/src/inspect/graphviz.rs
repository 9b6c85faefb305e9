//! A snapshot's references in Graphviz's DOT language.

use std::io::{BufWriter, Write};

use super::excerpt;
use super::snapshot::{EdgeKind, Origin, Snapshot};
use crate::error::Result;

const MAX_LABEL: usize = 200;

impl Snapshot {
    /// Writes the objects and their references as a Graphviz graph, to be drawn by `dot -Tsvg`.
    ///
    /// Roots are bold, weak and soft references dashed, and links to outers and archetypes dotted.
    /// A class default object is left out unless another object refers to it.
    ///
    /// # Errors
    /// If the writer fails.
    #[doc(alias = "dot")]
    pub fn write_graphviz(&self, writer: impl Write) -> Result<()> {
        let mut is_drawn: Vec<bool> = self.nodes.iter().map(|node| node.origin != Origin::BuiltIn).collect();
        let targets = self.nodes.iter().filter(|node| node.origin != Origin::BuiltIn).flat_map(|node| &node.edges);
        targets.for_each(|edge| is_drawn[edge.to] = true);

        let (mut out, label) = (BufWriter::new(writer), |text| escape(self.texts.get(text)));
        writeln!(out, "digraph objects {{\n  rankdir=LR;\n  node [shape=box];")?;
        for (index, node) in self.nodes.iter().enumerate().filter(|&(index, _)| is_drawn[index]) {
            let (name, class) = (label(node.name), label(self.classes[node.class].name));
            let style = if node.root.is_some() { ", style=bold" } else { "" };
            writeln!(out, "  n{index} [label=\"{name}\\n{class}\"{style}];")?;
            for edge in node.edges.iter().filter(|edge| is_drawn[edge.to]) {
                let style = match edge.kind {
                    EdgeKind::Property => "",
                    EdgeKind::Weak => ", style=dashed",
                    EdgeKind::Structure => ", style=dotted",
                };
                writeln!(out, "  n{index} -> n{} [label=\"{}\"{style}];", edge.to, label(edge.via))?;
            }
        }
        writeln!(out, "}}")?;
        Ok(out.flush()?)
    }
}

/// Graphviz expands both `\N` and `&lt;` in a quoted label.
fn escape(text: &str) -> String {
    excerpt(text, MAX_LABEL).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
