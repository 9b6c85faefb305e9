//! `gc-arena` and Lua.

use gc_arena::lock::Lock;
use gc_arena::{Arena, Collect, Gc, Rootable};
use mlua::{Function, Lua, Table};
use uobject_bench_harness::side::{GC_ARENA, LUA};
use uobject_bench_harness::workload::{Graph, PAYLOAD_BYTES};
use uobject_bench_harness::{Case, Sample};

use crate::Stats;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("collect-live", GC_ARENA, |objects, sample| gc_arena(&Graph::all_live(objects), sample)),
        Case::new("collect-garbage", GC_ARENA, |objects, sample| gc_arena(&Graph::mostly_garbage(objects), sample)),
        Case::new("collect-live", LUA, |objects, sample| lua(&Graph::all_live(objects), sample).unwrap()),
        Case::new("collect-garbage", LUA, |objects, sample| lua(&Graph::mostly_garbage(objects), sample).unwrap()),
    ]
}

/// A `Lock` adds no borrow flag to the payload, as a `RefLock` would.
type Link<'gc> = Gc<'gc, Lock<Payload<'gc>>>;

#[derive(Clone, Copy, Default, Collect)]
#[collect(no_drop)]
#[allow(dead_code, reason = "a payload has its full size whichever fields a case reads")]
struct Payload<'gc> {
    #[collect(require_static)]
    stats: Stats,
    id: u64,
    left: Option<Link<'gc>>,
    right: Option<Link<'gc>>,
}

const _: () = assert!(size_of::<Lock<Payload<'_>>>() == PAYLOAD_BYTES);

fn gc_arena(graph: &Graph, sample: &mut Sample) {
    let mut arena = Arena::<Rootable![Link<'_>]>::new(|mutation| {
        let nodes: Vec<Link<'_>> = graph.edges.iter().map(|_| Gc::new(mutation, Lock::default())).collect();
        for (node, &[left, right]) in nodes.iter().zip(&graph.edges) {
            node.set(mutation, Payload { left: Some(nodes[left]), right: Some(nodes[right]), ..Payload::default() });
        }
        nodes[graph.root]
    });
    assert_eq!(arena.metrics().total_gc_count(), graph.edges.len());
    sample.time("time", graph.edges.len(), || arena.finish_cycle());
    assert_eq!(arena.metrics().total_gc_count(), graph.live);
}

/// Each node is a table with an array part alone, the cheapest kind to trace. Three numbers stand for the other 24 bytes.
const BUILD_GRAPH: &str = "
    local edges, root = ...
    local nodes = {}
    for id = 1, #edges // 8 do nodes[id] = { false, false, 100.0, 0.0, id } end
    for id, node in ipairs(nodes) do
        local left, right = string.unpack('<I4I4', edges, 8 * id - 7)
        node[1], node[2] = nodes[left + 1], nodes[right + 1]
    end
    return nodes[root], nodes
";

fn lua(graph: &Graph, sample: &mut Sample) -> mlua::Result<()> {
    let lua = Lua::new();
    lua.gc_stop();
    let build: Function = lua.load(BUILD_GRAPH).into_function()?;
    // As a string that is held to the end, the edges cost the collector nothing.
    let edges: Vec<u8> = graph.edges.iter().flatten().flat_map(|&target| (target as u32).to_le_bytes()).collect();
    let edges = lua.create_string(edges)?;
    let before = lua.used_memory();
    let (_root, nodes): (Table, Table) = build.call((&edges, graph.root + 1))?;
    // Lua counts bytes and not objects, so the check goes by the size of a node.
    let array_bytes = graph.edges.len().next_power_of_two() * 16;
    let node_bytes = (lua.used_memory() - before - array_bytes) as f64 / graph.edges.len() as f64;
    let heap_bytes = before as f64 + node_bytes * graph.live as f64;
    drop(nodes);

    sample.time("time", graph.edges.len(), || lua.gc_collect())?;
    let left_over = lua.used_memory() as f64 - heap_bytes;
    assert!(left_over.abs() < 65_536.0, "{left_over} bytes beyond the live nodes");
    Ok(())
}
