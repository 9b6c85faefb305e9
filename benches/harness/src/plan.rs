//! What the tables show: which figures each row compares, and its target.

use crate::Case;
use crate::side::{UOBJECT, UOBJECT_OUTSIDE_ENTER};

/// All that the benchmark can run.
pub struct Plan {
    pub cases: Vec<Case>,
    /// The tables of the main command.
    pub run_time: Vec<Section>,
    /// The tables of `build-times`.
    pub build_time: Vec<Section>,
}

/// One table.
#[derive(Debug)]
pub struct Section {
    pub title: &'static str,
    pub rows: Vec<Row>,
}

/// How many objects a figure is taken at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// The row is repeated for each of `--sizes`.
    Each,
    Smallest,
    Largest,
    TenTimesLargest,
    Exactly(usize),
}

impl Size {
    /// `sizes` is sorted and not empty, and `each` is the one that the row is at.
    pub(crate) fn resolve(self, sizes: &[usize], each: usize) -> usize {
        match self {
            Self::Each => each,
            Self::Smallest => sizes[0],
            Self::Largest => sizes[sizes.len() - 1],
            Self::TenTimesLargest => 10 * sizes[sizes.len() - 1],
            Self::Exactly(size) => size,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Unit {
    Nanoseconds,
    Milliseconds,
    Seconds,
    Bytes,
    Times,
    Count,
}

/// One metric of one case.
#[derive(Clone, Copy, Debug)]
pub struct Figure {
    pub case: &'static str,
    pub metric: &'static str,
    pub side: &'static str,
    pub size: Size,
}

impl Figure {
    /// Our figure, at each size.
    pub fn of(case: &'static str, metric: &'static str) -> Self {
        Self { case, metric, side: UOBJECT, size: Size::Each }
    }

    pub fn at(self, size: Size) -> Self {
        Self { size, ..self }
    }

    pub fn by(self, side: &'static str) -> Self {
        Self { side, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    /// For our figure divided by the lowest that it is compared with.
    Ratio(f64),
    AtMost(f64),
    AtLeast(f64),
}

/// Our figure, with those that stand beside it.
#[derive(Debug)]
pub struct Row {
    pub(crate) title: &'static str,
    pub(crate) unit: Unit,
    pub(crate) ours: Figure,
    pub(crate) outside_enter: Option<Figure>,
    pub(crate) rivals: Vec<(&'static str, Figure)>,
    pub(crate) floors: Vec<(&'static str, Figure)>,
    pub(crate) target: Option<Target>,
}

impl Row {
    pub fn new(title: &'static str, unit: Unit, ours: Figure) -> Self {
        Self { title, unit, ours, outside_enter: None, rivals: Vec::new(), floors: Vec::new(), target: None }
    }

    /// A row of nanoseconds that also shows our cost outside `enter`.
    pub fn operation(title: &'static str, case: &'static str, metric: &'static str) -> Self {
        let ours = Figure::of(case, metric);
        Self { outside_enter: Some(ours.by(UOBJECT_OUTSIDE_ENTER)), ..Self::new(title, Unit::Nanoseconds, ours) }
    }

    /// Compares ours with the same figure of each of `sides`.
    pub fn peers(mut self, sides: &[&'static str]) -> Self {
        self.rivals.extend(sides.iter().map(|&side| (side, self.ours.by(side))));
        self
    }

    /// Compares ours with any other figure.
    pub fn against(mut self, label: &'static str, figure: Figure) -> Self {
        self.rivals.push((label, figure));
        self
    }

    /// Shows the same figure of each of `sides`, which do less than we do. They take no part in the ratio.
    pub fn floors(mut self, sides: &[&'static str]) -> Self {
        self.floors.extend(sides.iter().map(|&side| (side, self.ours.by(side))));
        self
    }

    /// The target is that ours, divided by the lowest that it is compared with, is at most `limit`.
    pub fn ratio(self, limit: f64) -> Self {
        Self { target: Some(Target::Ratio(limit)), ..self }
    }

    pub fn at_most(self, limit: f64) -> Self {
        Self { target: Some(Target::AtMost(limit)), ..self }
    }

    pub fn at_least(self, limit: f64) -> Self {
        Self { target: Some(Target::AtLeast(limit)), ..self }
    }

    pub(crate) fn figures(&self) -> impl Iterator<Item = Figure> {
        let others = self.rivals.iter().chain(&self.floors).map(|&(_, figure)| figure);
        [self.ours].into_iter().chain(others).chain(self.outside_enter)
    }

    /// The sizes at which this row is shown.
    pub(crate) fn sizes(&self, sizes: &[usize]) -> Vec<usize> {
        match self.ours.size {
            Size::Each => sizes.to_vec(),
            size => vec![size.resolve(sizes, sizes[0])],
        }
    }
}
