//! Looking into a realm: a page for the browser, snapshots to compare or draw, and a console.
#![forbid(unsafe_code)]

mod console;
mod graphviz;
mod measures;
mod page;
mod snapshot;
mod values;

pub use console::Console;
pub use page::{page_with_source, save_html};
pub use snapshot::{Comparison, Snapshot, SnapshotObject};

use crate::error::Printable;

/// `text` on one line with its control characters escaped, cut short after `limit` characters.
fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}… ({} more bytes)", Printable(&text[..end]), text.len() - end),
        None => Printable(text).to_string(),
    }
}

/// `1 object`, `2 objects`.
fn count_of_objects(count: usize) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}
