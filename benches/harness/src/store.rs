//! The cases that every store of objects can run. They are written once, so each library does the same work.

use std::hint::black_box;
use std::time::Duration;

use crate::Sample;
use crate::measure::{cpu_time, resident_bytes};
use crate::workload::{Naming, PAYLOAD_BYTES, Texts, id_checksum, seeded, shuffled};

/// Holds payloads behind handles.
pub trait Store {
    type Handle: Copy + PartialEq;

    /// Makes an object with the payload's defaults.
    fn create(&mut self) -> Self::Handle;
    fn destroy(&mut self, handle: Self::Handle);
    fn id(&self, handle: Self::Handle) -> u64;
    fn set_id(&mut self, handle: Self::Handle, id: u64);
    /// How many objects are alive. It is never timed.
    fn count(&mut self) -> usize;
}

/// Also holds payloads by name, under one outer.
pub trait NamedStore: Store {
    /// What comes before an object's name in its path.
    const PATH_PREFIX: &str;

    fn create_named(&mut self, name: &str) -> Self::Handle;
    /// Puts a new object in the place of `old`, which has this name.
    fn recycle(&mut self, old: Self::Handle, name: &str) -> Self::Handle;
    fn find(&self, name: &str) -> Option<Self::Handle>;
    fn find_by_path(&self, path: &str) -> Option<Self::Handle>;
}

/// Makes `objects` objects whose ids count up from 0.
pub fn populate<S: Store>(store: &mut S, objects: usize) -> Vec<S::Handle> {
    let numbered = |id| {
        let handle = store.create();
        store.set_id(handle, id);
        handle
    };
    (0..objects as u64).map(numbered).collect()
}

/// Runs `create` on each of `inputs`, and records the `time` and the `bytes` beyond the payload that each takes.
pub fn time_creation<I: ExactSizeIterator, H>(sample: &mut Sample, inputs: I, mut create: impl FnMut(I::Item) -> H) {
    let objects = inputs.len();
    let before = resident_bytes();
    sample.time("time", objects, || {
        for input in inputs {
            black_box(create(input));
        }
    });
    sample.record("bytes", (resident_bytes() - before) / objects as f64 - PAYLOAD_BYTES as f64);
}

/// Creates objects in an empty store, which has to grow.
pub fn fill<S: Store>(mut store: S, objects: usize, sample: &mut Sample) {
    time_creation(sample, 0..objects, |_| store.create());
    assert_eq!(store.count(), objects);
}

/// Replaces a tenth of the objects in each round, and gives the time that the creation took.
fn replace_all<S: Store>(store: &mut S, handles: &mut [S::Handle]) -> Duration {
    let rounds = handles.chunks_mut(handles.len().div_ceil(10)).map(|victims| {
        victims.iter().for_each(|&victim| store.destroy(victim));
        cpu_time(|| victims.iter_mut().for_each(|victim| *victim = store.create())).1
    });
    rounds.sum()
}

/// Times creation while the `oldest` objects are replaced, and gives those that remain.
pub(crate) fn churn_oldest<S: Store>(store: &mut S, objects: usize, sample: &mut Sample) -> Vec<S::Handle> {
    let mut handles = populate(store, objects);
    // The first turnover lets free lists reach their size.
    replace_all(store, &mut handles);
    sample.record_time("oldest", objects, replace_all(store, &mut handles));
    assert_eq!(store.count(), objects);
    handles
}

/// Times creation while objects are replaced. The victims are the `oldest`, then `random`.
pub fn churn<S: Store>(mut store: S, objects: usize, sample: &mut Sample) {
    let mut handles = churn_oldest(&mut store, objects, sample);
    seeded().shuffle(&mut handles);
    sample.record_time("random", objects, replace_all(&mut store, &mut handles));
    assert_eq!(store.count(), objects);
}

/// Destroys every object, oldest first.
pub fn destroy<S: Store>(mut store: S, objects: usize, sample: &mut Sample) {
    let handles = populate(&mut store, objects);
    sample.time("time", objects, || handles.iter().for_each(|&handle| store.destroy(handle)));
    assert_eq!(store.count(), 0);
}

/// Reads one field of each object through its handle, `in order` and at `random`.
pub fn read<S: Store>(mut store: S, objects: usize, sample: &mut Sample) {
    let in_order = populate(&mut store, objects);
    for (metric, handles) in [("in order", &in_order), ("random", &shuffled(in_order.iter().copied()))] {
        let pass = || black_box(handles).iter().map(|&handle| store.id(handle)).sum();
        sample.time_passes(metric, objects, id_checksum(objects), pass);
    }
}

/// The work of one thread in the case `threads`: fills a store, reads it and empties it, over and over.
pub fn turn_over<S: Store>(mut store: S, objects: usize) {
    for _ in 0..40 {
        let handles = populate(&mut store, objects);
        assert_eq!(handles.iter().map(|&handle| store.id(handle)).sum::<u64>(), id_checksum(objects));
        handles.into_iter().for_each(|handle| store.destroy(handle));
    }
}

/// Creates objects whose names are given as text.
pub fn create_named<S: NamedStore>(mut store: S, naming: Naming, objects: usize, sample: &mut Sample) {
    let names = Texts::names(naming, "", 0..objects);
    time_creation(sample, names.iter(), |name| store.create_named(name));
    assert_eq!(store.count(), objects);
    assert!(names.iter().step_by(1000).all(|name| store.find(name).is_some()));
}

/// Makes each object anew under its name.
pub fn recycle<S: NamedStore>(mut store: S, objects: usize, sample: &mut Sample) {
    let names = Texts::names(Naming::Numbered, "", 0..objects);
    let mut handles: Vec<_> = names.iter().map(|name| store.create_named(name)).collect();
    handles.iter().for_each(|&handle| store.set_id(handle, 1));
    sample.time("time", objects, || {
        for (handle, name) in handles.iter_mut().zip(names.iter()) {
            *handle = store.recycle(*handle, name);
        }
    });
    assert!(handles.iter().all(|&handle| store.id(handle) == 0));
    assert_eq!(store.count(), objects);
}

/// Looks objects up in random order, by `name` and by `path`.
pub fn find<S: NamedStore>(mut store: S, naming: Naming, objects: usize, sample: &mut Sample) {
    let handles: Vec<_> = Texts::names(naming, "", 0..objects).iter().map(|name| store.create_named(name)).collect();
    // More look-ups would take longer and show nothing new.
    let wanted = &shuffled(0..objects)[..objects.min(250_000)];
    let expected: Vec<_> = wanted.iter().map(|&id| Some(handles[id])).collect();
    let names = Texts::names(naming, "", wanted.iter().copied());
    let paths = Texts::names(naming, S::PATH_PREFIX, wanted.iter().copied());
    let expected = || expected.iter().copied();
    assert!(sample.time("name", wanted.len(), || names.iter().map(|name| store.find(name)).eq(expected())));
    assert!(sample.time("path", wanted.len(), || paths.iter().map(|path| store.find_by_path(path)).eq(expected())));
}
