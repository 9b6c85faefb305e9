//! `slotmap`, `Rc` and `rust-ini`: what a program with no object model would use.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;

use ini::{Ini, ParseOption};
use slotmap::{DefaultKey, SlotMap};
use uobject_bench_harness::measure::speed_up_on_two_threads;
use uobject_bench_harness::side::{RC, RUST_INI, SLOTMAP};
use uobject_bench_harness::store::{self, Store};
use uobject_bench_harness::workload::{LAST_INI_ENTRY, id_checksum, ini_text};
use uobject_bench_harness::{Case, Sample};

crate::payload!(DefaultKey);

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("fill", SLOTMAP, |objects, sample| store::fill(Slots::default(), objects, sample)),
        Case::new("fill", RC, fill_with_rc),
        Case::new("churn", SLOTMAP, |objects, sample| store::churn(Slots::default(), objects, sample)),
        Case::new("destroy", SLOTMAP, |objects, sample| store::destroy(Slots::default(), objects, sample)),
        Case::new("destroy", RC, |objects, sample| {
            let mut all = counted_payloads(objects);
            sample.time("time", objects, || all.clear());
        }),
        Case::new("read", SLOTMAP, |objects, sample| store::read(Slots::default(), objects, sample)),
        Case::new("iterate", SLOTMAP, iterate),
        Case::new("threads", SLOTMAP, |objects, sample| {
            speed_up_on_two_threads(sample, || store::turn_over(Slots::default(), objects));
        }),
        Case::new("retain", RC, clone_and_drop),
        Case::new("update", RC, update),
        Case::new("ini", RUST_INI, parse_ini),
    ]
}

#[derive(Default)]
struct Slots(SlotMap<DefaultKey, Payload>);

impl Store for Slots {
    type Handle = DefaultKey;

    #[inline]
    fn create(&mut self) -> DefaultKey {
        self.0.insert(Payload::default())
    }

    #[inline]
    fn destroy(&mut self, key: DefaultKey) {
        assert!(self.0.remove(key).is_some());
    }

    #[inline]
    fn id(&self, key: DefaultKey) -> u64 {
        self.0[key].id
    }

    fn set_id(&mut self, key: DefaultKey, id: u64) {
        self.0[key].id = id;
    }

    fn count(&mut self) -> usize {
        self.0.len()
    }
}

fn iterate(objects: usize, sample: &mut Sample) {
    let mut slots = Slots::default();
    store::populate(&mut slots, objects);
    let expected = id_checksum(objects);
    sample.time_passes("read", objects, expected, || black_box(&slots.0).values().map(|payload| payload.id).sum());
    sample.time_passes("write", objects, expected, || {
        black_box(&mut slots.0).values_mut().fold(0, |sum, payload| {
            payload.stats.health += 1.0;
            sum + payload.id
        })
    });
}

fn counted_payloads(objects: usize) -> Vec<Rc<RefCell<Payload>>> {
    black_box((0..objects).map(|_| Rc::default()).collect())
}

fn fill_with_rc(objects: usize, sample: &mut Sample) {
    assert_eq!(sample.time("time", objects, || counted_payloads(objects)).len(), objects);
}

fn clone_and_drop(pairs: usize, sample: &mut Sample) {
    let shared = Rc::new(Payload::default());
    sample.time_passes("time", pairs, 1, || {
        (0..pairs).for_each(|_| drop(black_box(Rc::clone(black_box(&shared)))));
        Rc::strong_count(&shared) as u64
    });
}

trait Update {
    fn update(&mut self, delta: f32);
}

impl Update for Payload {
    fn update(&mut self, delta: f32) {
        self.stats.health += delta;
        self.id += 1;
    }
}

fn update(objects: usize, sample: &mut Sample) {
    let payloads = counted_payloads(objects);
    let nodes: Vec<_> = payloads.iter().map(|payload| Rc::clone(payload) as Rc<RefCell<dyn Update>>).collect();
    let mut frames = 0;
    sample.time_passes("time", objects, 0, || {
        black_box(&nodes).iter().for_each(|node| node.borrow_mut().update(1.0 / 60.0));
        frames += 1;
        frames - payloads[0].borrow().id
    });
    assert!(payloads.iter().all(|payload| payload.borrow().id == frames));
}

fn parse_ini(lines: usize, sample: &mut Sample) {
    let text = ini_text(lines);
    // Unreal's files hold quotes and backslashes that belong to the value.
    let options = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    let ini = sample.time("time", lines, || Ini::load_from_str_opt(&text, options)).unwrap();
    let [section, key, value] = LAST_INI_ENTRY;
    assert_eq!(ini.get_from(Some(section), key), Some(value));
}
