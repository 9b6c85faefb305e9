//! The same number of objects in a thousand classes and in one.

use uobject::prelude::*;
use uobject_bench_classes::Kind;
use uobject_bench_harness::workload::{Graph, id_checksum};
use uobject_bench_harness::{Sample, Section};

use crate::Cases;
use crate::scale::no_cliff;

pub fn table(cases: &mut Cases) -> Section {
    cases.entered("one-class", |count, sample| spread_over_classes(1, count, sample));
    cases.entered("many-classes", |count, sample| spread_over_classes(1000, count, sample));

    let row = |title, metric| no_cliff(title, metric, "many-classes", ("one class", "one-class"));
    let rows = vec![
        row("create, each class in turn", "create"),
        row("`for_each` over their parent", "iterate"),
        row("full collection, all live", "collect"),
        row("destroy, each class in turn", "destroy"),
    ];
    Section { title: "A thousand classes", rows }
}

/// Takes the classes in turn, so no two objects in a row have the same.
fn spread_over_classes(classes: usize, count: usize, sample: &mut Sample) {
    let all: Vec<_> = find_class("Kind").unwrap().subclasses().take(classes).collect();
    assert_eq!(all.len(), classes);
    let create = |&class| ObjectBuilder::<Kind>::new().class(class).build().unwrap();
    // Linking a class and building its default object happen once, and are not what is measured.
    all.iter().map(create).for_each(|first| first.destroy().unwrap());

    let mut made = Vec::with_capacity(count);
    sample.time("create", count, || made.extend(all.iter().cycle().take(count).map(create)));
    let graph = Graph::all_live(count);
    for (id, (object, &[left, right])) in made.iter().zip(&graph.edges).enumerate() {
        let mut value = object.borrow_mut();
        (value.id, value.left, value.right) = (id as u64, Some(made[left]), Some(made[right]));
    }
    made[graph.root].add_to_root();

    sample.time_passes("iterate", count, id_checksum(count), || {
        let mut sum = 0;
        for_each::<Kind>(|_, value| sum += value.id);
        sum
    });
    assert_eq!(sample.time("collect", count, collect_garbage).unwrap().freed, 0);
    sample.time("destroy", count, || made.iter().for_each(|object| object.destroy().unwrap()));
    assert_eq!(objects::<Kind>().count(), 0);
}
