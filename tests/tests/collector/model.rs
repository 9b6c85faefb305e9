//! Random programs between tiny steps, against a plain graph and a naive search.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use uobject::prelude::*;

use crate::{Item, finish_in_tiny_steps, tiny_step};

#[derive(Default)]
struct Node {
    outer: Option<Obj<Item>>,
    edges: Vec<Obj<Item>>,
    is_rooted: bool,
    counts: Vec<Strong<Item>>,
}

#[derive(Default)]
struct Model {
    nodes: HashMap<Obj<Item>, Node>,
    /// The same handles in a fixed order, so that a seed repeats.
    order: Vec<Obj<Item>>,
}

impl Model {
    fn reachable(&self) -> HashSet<Obj<Item>> {
        let roots = self.nodes.iter().filter(|(_, node)| node.is_rooted || !node.counts.is_empty());
        let (mut pending, mut seen): (Vec<_>, HashSet<_>) = (roots.map(|(&item, _)| item).collect(), HashSet::new());
        while let Some(item) = pending.pop() {
            if let Some(node) = self.nodes.get(&item).filter(|_| seen.insert(item)) {
                pending.extend(node.edges.iter().chain(&node.outer));
            }
        }
        seen
    }

    fn is_within(&self, item: Obj<Item>, outer: Obj<Item>) -> bool {
        std::iter::successors(Some(item), |item| self.nodes[item].outer).any(|item| item == outer)
    }

    fn remove(&mut self, gone: &HashSet<Obj<Item>>) {
        self.order.retain(|item| !gone.contains(item));
        self.nodes.retain(|item, _| !gone.contains(item));
    }

    fn create(&mut self, outer: Option<Obj<Item>>) {
        let item = new_object::<Item>(outer.map(|outer| outer.erase()), Name::NONE, None).unwrap();
        self.nodes.insert(item, Node { outer, ..Node::default() });
        self.order.push(item);
    }

    /// Picks among all live objects, as a program may that upgrades weak handles.
    fn mutate(&mut self, rng: &mut Rng) {
        let (Some(&a), Some(&b)) = (rng.choice(&self.order), rng.choice(&self.order)) else { return self.create(None) };
        let is_cycle = self.is_within(b, a);
        let node = self.nodes.get_mut(&a).unwrap();
        match rng.u8(..100) {
            0..25 => self.create(rng.bool().then_some(a)),
            25..65 => {
                node.edges.push(b);
                a.borrow_mut().others.push(b);
            }
            65..75 => {
                let moved = std::mem::take(&mut node.edges);
                self.nodes.get_mut(&b).unwrap().edges.extend(moved);
                let moved = std::mem::take(&mut a.borrow_mut().others);
                b.borrow_mut().others.extend(moved);
            }
            75..82 => assert_eq!(node.edges.pop(), a.borrow_mut().others.pop()),
            82..85 => {
                node.is_rooted = !node.is_rooted;
                if node.is_rooted { a.add_to_root() } else { a.remove_from_root() }
            }
            85..88 if node.counts.pop().is_none() => node.counts.push(a.retain()),
            88..94 if !is_cycle => {
                node.outer = Some(b);
                a.rename(b, Name::NONE).unwrap();
            }
            94..98 => {
                node.edges.clear();
                assert_eq!(new_object::<Item>(a.outer(), a.name(), None).unwrap(), a);
            }
            98 => {
                let gone = self.order.iter().copied().filter(|&item| self.is_within(item, a)).collect();
                a.destroy().unwrap();
                self.remove(&gone);
            }
            _ => {}
        }
    }

    fn check_after_step(&mut self, seed: u64) {
        let dead: HashSet<_> = self.order.iter().copied().filter(|item| !item.is_alive()).collect();
        assert!(dead.is_empty() || self.reachable().is_disjoint(&dead), "seed {seed}: a reachable object died");
        self.remove(&dead);
    }
}

#[test]
fn nothing_reachable_dies_and_all_garbage_goes_within_two_cycles() {
    let (mut cycles, mut steps) = (0, 0);
    for seed in 0..12 {
        Realm::new().enter(|| {
            let (mut rng, mut model) = (Rng::with_seed(seed), Model::default());
            (0..3000).for_each(|_| model.mutate(&mut rng));
            for _ in 0..250 {
                (0..rng.u8(..25)).for_each(|_| model.mutate(&mut rng));
                (cycles, steps) = (cycles + usize::from(tiny_step().is_some()), steps + 1);
                model.check_after_step(seed);
            }
            ObjectArray::verify().unwrap();
            finish_in_tiny_steps();
            finish_in_tiny_steps();
            assert_eq!(objects::<Item>().collect::<HashSet<_>>(), model.reachable(), "seed {seed}");
        });
    }
    assert!(cycles > 50 && steps > 4 * cycles, "{cycles} cycles in {steps} steps is too few, or not incremental");
}
