//! Luau's heap in the realm's collections.
//!
//! A proxy keeps its object alive. An object keeps what scripts have attached to it, by an entry in the table
//! `anchored`. To free a cycle through both heaps, the objects that only scripts can still reach lose those entries,
//! their references to each other are copied into Luau's heap, and Luau's collector decides which of them stay.

use ahash::AHashMap;
use mlua::{Table, Value};
use uobject::gc::{ForeignHeap, Marks};
use uobject::{Obj, Object};

use crate::error::Result;
use crate::handles::Id;
use crate::vm::Engine;

impl ForeignHeap for Engine {
    fn label(&self) -> &str {
        "a script"
    }

    fn held(&self) -> Vec<Obj<Object>> {
        self.vm.state().handles.borrow().all().into_iter().map(|(_, object)| object).collect()
    }

    fn trace(&self, marks: &Marks<'_>) -> Vec<Obj<Object>> {
        if let Err(fault) = self.with_spare_memory(usize::MAX, || self.drop_unreachable(marks)) {
            self.vm.fail(fault);
        }
        self.held()
    }
}

impl Engine {
    /// It runs no Luau code, which a call that is overdue would interrupt halfway.
    fn drop_unreachable(&self, marks: &Marks<'_>) -> Result<()> {
        let (vm, runtime) = (&self.vm, self.vm.runtime());
        vm.drop_released()?;
        vm.sweep_handles()?;
        let mut doubtful = vm.state().handles.borrow().all();
        doubtful.retain(|&(_, object)| !marks.is_reached(object));
        // A listener that has destroyed its sender may be collecting, and the others are yet to be called.
        if vm.state().depth.get() > 0 {
            doubtful.retain(|(_, object)| object.is_alive());
        }

        let mut unanchored = Vec::new();
        for &(id, object) in &doubtful {
            if runtime.anchored.raw_get::<bool>(id)? {
                unanchored.extend(object.is_alive().then_some(id));
            }
        }
        if !unanchored.is_empty() {
            self.copy_references(marks, &doubtful)?;
        }
        for &(id, _) in &doubtful {
            runtime.anchored.raw_set(id, Value::Nil)?;
        }
        if !doubtful.iter().any(|(_, object)| object.is_alive()) {
            return Ok(());
        }

        self.lua.gc_collect()?;
        for id in unanchored {
            runtime.anchored.raw_set(id, runtime.metas.raw_get::<Value>(id)?)?;
        }
        for (id, _) in doubtful {
            runtime.metas.raw_get::<Option<Table>>(id)?.map(|meta| meta.raw_set("node", Value::Nil)).transpose()?;
        }
        vm.sweep_handles()
    }

    /// Makes a table for each unmarked object that these lead to, which lists those of the objects that it keeps.
    fn copy_references(&self, marks: &Marks<'_>, from: &[(Id, Obj<Object>)]) -> Result<()> {
        // One table holds them meanwhile: Rust can have only so many references into Luau.
        let (nodes, mut positions, mut pending) = (self.lua.create_table()?, AHashMap::new(), Vec::new());
        let mut node_of = |object: Obj<Object>, pending: &mut Vec<_>| -> Result<Table> {
            let next = positions.len() + 1;
            let position = *positions.entry(object).or_insert(next);
            if position == next {
                nodes.raw_set(position, self.lua.create_table()?)?;
                pending.push(object);
            }
            Ok(nodes.raw_get(position)?)
        };
        for &(id, object) in from {
            if let Some(meta) = self.vm.runtime().metas.raw_get::<Option<Table>>(id)? {
                let node = node_of(object, &mut pending)?;
                node.raw_push(&meta)?;
                meta.raw_set("node", node)?;
            }
        }
        while let Some(object) = pending.pop() {
            let node = node_of(object, &mut pending)?;
            for kept in marks.kept_by(object).into_iter().filter(|&kept| kept.is_alive() && !marks.is_reached(kept)) {
                node.raw_push(node_of(kept, &mut pending)?)?;
            }
        }
        Ok(())
    }
}
