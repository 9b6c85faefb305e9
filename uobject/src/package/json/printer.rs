//! The layout of JSON text: brackets, commas and indentation.

use std::fmt::{self, Write};

use crate::error::is_unprintable;

#[derive(Default)]
pub(super) struct Printer {
    pub text: String,
    depth: usize,
    /// How many of the open brackets keep their content on one line.
    inline: usize,
    /// Whether the innermost bracket has no item yet.
    empty: bool,
    /// How many empty lines come before the next item.
    pub gaps: usize,
    /// The address for each path of a soft reference. Without this, no reference is shown with its generations.
    pub addresses: Option<ahash::AHashMap<String, String>>,
}

impl Printer {
    /// A printer that never starts a new line.
    pub fn one_line() -> Self {
        Self { inline: 1, ..Self::default() }
    }

    pub fn open(&mut self, bracket: char, inline: bool) {
        self.text.push(bracket);
        self.inline += usize::from(inline || self.inline > 0);
        (self.depth, self.empty) = (self.depth + 1, true);
    }

    pub fn close(&mut self, bracket: char) {
        self.depth -= 1;
        if self.inline > 0 {
            self.inline -= 1;
        } else if !self.empty {
            self.new_line();
        }
        self.text.push(bracket);
        self.empty = false;
    }

    /// Ends the innermost bracket with `text`, on the present line.
    pub fn close_with(&mut self, text: &str) {
        self.depth -= 1;
        self.text.push_str(text);
    }

    /// Starts an item on the line of the one before.
    pub fn item_beside(&mut self) -> &mut Self {
        self.text.push_str(", ");
        self
    }

    /// The same for the value of a key.
    pub fn key_beside(&mut self, key: &str) -> &mut Self {
        self.item_beside().string(key);
        self.text.push_str(": ");
        self
    }

    /// Starts an item of a list.
    pub fn item(&mut self) -> &mut Self {
        if !std::mem::take(&mut self.empty) {
            self.text.push_str(if self.inline > 0 { ", " } else { "," });
        }
        if self.inline == 0 {
            self.new_line();
        }
        self
    }

    /// Starts the value of a key.
    pub fn key(&mut self, key: &str) -> &mut Self {
        self.item().string(key);
        self.text.push_str(": ");
        self
    }

    fn new_line(&mut self) {
        self.text.extend(std::iter::repeat_n('\n', 1 + std::mem::take(&mut self.gaps)));
        self.text.extend(std::iter::repeat_n("  ", self.depth));
    }

    pub fn raw(&mut self, value: impl fmt::Display) {
        let _ = write!(self.text, "{value}");
    }

    /// Escapes more than JSON demands, so that no text can drive a terminal or reorder a diff.
    pub fn string(&mut self, text: &str) {
        self.text.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' | '\n' | '\r' | '\t' => self.text.extend(c.escape_default()),
                _ if is_unprintable(c) => self.raw(format_args!("\\u{:04x}", u32::from(c))),
                _ => self.text.push(c),
            }
        }
        self.text.push('"');
    }

    /// A list of texts on one line.
    pub fn strings<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) {
        self.open('[', true);
        texts.into_iter().for_each(|text| self.item().string(text));
        self.close(']');
    }

    /// An integer, in quotes if a tool that reads all numbers as `f64` would round it.
    pub fn integer(&mut self, value: impl fmt::Display, magnitude: u128) {
        if magnitude < 1 << 53 { self.raw(value) } else { self.raw(format_args!("\"{value}\"")) }
    }
}
