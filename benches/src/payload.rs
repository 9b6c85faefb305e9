//! Our payload, and the current realm as a store of payloads.

use uobject::prelude::*;
use uobject_bench_harness::store::{NamedStore, Store};
use uobject_bench_harness::workload::{Graph, Numbers, PAYLOAD_BYTES};

#[ustruct]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stats {
    #[uproperty(default = 100.0)]
    pub health: f32,
    pub speed: f32,
    pub resist: [f32; 2],
}

impl Stats {
    pub fn of(id: usize) -> Self {
        let Numbers { health, speed, resist } = Numbers::of(id);
        Self { health, speed, resist }
    }
}

#[uclass]
pub struct Payload {
    pub stats: Stats,
    pub id: u64,
    pub left: Option<Obj<Payload>>,
    pub right: Option<Obj<Payload>>,
}

const _: () = assert!(size_of::<Payload>() == PAYLOAD_BYTES);

pub fn level() -> Obj<Package> {
    create_package("/Game/Level").unwrap()
}

/// Makes one object under `outer` for each node of `graph`, with its id, its numbers and its references.
pub fn linked(outer: Obj<Object>, graph: &Graph) -> Vec<Obj<Payload>> {
    let nodes: Vec<Obj<Payload>> = graph.edges.iter().map(|_| new_object(outer, Name::NONE, None).unwrap()).collect();
    for (id, (node, &[left, right])) in nodes.iter().zip(&graph.edges).enumerate() {
        let (left, right) = (Some(nodes[left]), Some(nodes[right]));
        *node.borrow_mut() = Payload { stats: Stats::of(id), id: id as u64, left, right };
    }
    nodes
}

/// Anonymous objects go in the transient package, and named ones in a level.
pub struct Objects {
    level: Obj<Package>,
}

impl Objects {
    pub fn new() -> Self {
        // The class is linked before anything is timed, as the peers' component is registered.
        default_object::<Payload>();
        Self { level: level() }
    }
}

impl Store for Objects {
    type Handle = Obj<Payload>;

    #[inline]
    fn create(&mut self) -> Obj<Payload> {
        new_object(None, Name::NONE, None).unwrap()
    }

    #[inline]
    fn destroy(&mut self, object: Obj<Payload>) {
        object.destroy().unwrap();
    }

    #[inline]
    fn id(&self, object: Obj<Payload>) -> u64 {
        object.borrow().id
    }

    #[inline]
    fn set_id(&mut self, object: Obj<Payload>, id: u64) {
        object.borrow_mut().id = id;
    }

    fn count(&mut self) -> usize {
        objects::<Payload>().count()
    }
}

impl NamedStore for Objects {
    const PATH_PREFIX: &str = "/Game/Level.";

    #[inline]
    fn create_named(&mut self, name: &str) -> Obj<Payload> {
        new_object(self.level, name, None).unwrap()
    }

    #[inline]
    fn recycle(&mut self, _old: Obj<Payload>, name: &str) -> Obj<Payload> {
        self.create_named(name)
    }

    #[inline]
    fn find(&self, name: &str) -> Option<Obj<Payload>> {
        find_object(self.level, name)
    }

    #[inline]
    fn find_by_path(&self, path: &str) -> Option<Obj<Payload>> {
        find_by_path(path)
    }
}
