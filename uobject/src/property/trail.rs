//! Where a reader or writer is inside a value, and how deep it may go.

use std::fmt;

use crate::error::{Result, error};

/// How many structs, tuples, variants and containers may lie inside one another.
pub(super) const MAX_DEPTH: usize = 128;

/// The depth inside one more level.
pub(super) fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(too_deep()) }
}

#[cold]
pub(super) fn too_deep() -> crate::error::Error {
    error!(Limit, "the value is nested more than {MAX_DEPTH} levels deep")
}

#[derive(Clone, Copy)]
pub(super) enum Turn {
    Field(&'static str),
    /// An element, or an entry by its place in the input.
    Index(usize),
}

/// The way from the outermost value to the present one. After a failure it leads to the fault.
#[derive(Default)]
pub(super) struct Trail(Vec<Turn>);

impl Trail {
    pub fn enter(&mut self, turn: Turn) -> Result<()> {
        deeper(self.0.len())?;
        self.0.push(turn);
        Ok(())
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }
}

impl fmt::Display for Trail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 12;
        let hidden = self.0.len().saturating_sub(SHOWN);
        f.write_str(if hidden > 0 { "…" } else { "" })?;
        self.0[hidden..].iter().enumerate().try_for_each(|(position, turn)| match turn {
            Turn::Field(name) if position == 0 => f.write_str(name),
            Turn::Field(name) => write!(f, ".{name}"),
            Turn::Index(index) => write!(f, "[{index}]"),
        })
    }
}
