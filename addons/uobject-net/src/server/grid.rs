//! Objects by where they are, so that a view that moves looks only at those near its edge.

use std::collections::BTreeSet;

use ahash::AHashMap;
use uobject::reflect::{Scalar, Value};

use super::world::Slot;

pub type Cell = [i32; 3];

/// The cells that are at most `reach` from `center` along each axis.
#[derive(Clone, Copy, PartialEq)]
pub struct Area {
    center: Cell,
    reach: u32,
}

impl Area {
    pub fn has(self, cell: Cell) -> bool {
        (0..3).all(|axis| cell[axis].abs_diff(self.center[axis]) <= self.reach)
    }

    fn cell_count(self) -> u128 {
        (2 * u128::from(self.reach) + 1).pow(3)
    }

    fn cells(self) -> impl Iterator<Item = Cell> {
        let along = move |axis: usize| {
            self.center[axis].saturating_sub_unsigned(self.reach)
                ..=self.center[axis].saturating_add_unsigned(self.reach)
        };
        along(0).flat_map(move |x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])))
    }
}

pub struct Grid {
    cell_size: f64,
    occupied: AHashMap<Cell, BTreeSet<Slot>>,
}

impl Grid {
    pub fn new(cell_size: f32) -> Grid {
        Grid { cell_size: cell_size.into(), occupied: AHashMap::new() }
    }

    pub fn cell_of(&self, position: &dyn Value) -> Cell {
        [0, 1, 2].map(|axis| match position.child(axis).map(|along| along.scalar()) {
            Some(Ok(Scalar::F32(along))) => (f64::from(along) / self.cell_size).floor() as i32,
            Some(Ok(Scalar::F64(along))) => (along / self.cell_size).floor() as i32,
            _ => 0,
        })
    }

    pub fn area(&self, position: &dyn Value, radius: f32) -> Area {
        Area { center: self.cell_of(position), reach: (f64::from(radius) / self.cell_size).ceil() as u32 }
    }

    pub fn shift(&mut self, slot: Slot, from: Option<Cell>, to: Option<Cell>) {
        if let Some(from) = from
            && self.occupied.get_mut(&from).is_some_and(|slots| slots.remove(&slot) && slots.is_empty())
        {
            self.occupied.remove(&from);
        }
        if let Some(to) = to {
            self.occupied.entry(to).or_default().insert(slot);
        }
    }

    /// Adds, in no order, what lies in one of the areas and not in the other.
    pub fn collect_between(&self, areas: [Option<Area>; 2], found: &mut Vec<Slot>) {
        let differs = |cell: &Cell| areas.iter().flatten().filter(|area| area.has(*cell)).count() == 1;
        if areas.iter().flatten().map(|area| area.cell_count()).sum::<u128>() < self.occupied.len() as u128 {
            let cells = areas.into_iter().flatten().flat_map(Area::cells).filter(differs);
            found.extend(cells.filter_map(|cell| self.occupied.get(&cell)).flatten());
        } else {
            found.extend(self.occupied.iter().filter(|(cell, _)| differs(cell)).flat_map(|(_, slots)| slots));
        }
    }
}
