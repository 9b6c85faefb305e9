//! Which package refers to what, under the paths that the targets have today.

use super::walk::within;
use super::{AssetRegistry, Dependency};
use crate::package::trails::{KnownMoves, Trails};
use crate::realm::{Address, Forwards};

pub(super) struct Graph {
    /// In the order of the records, with the position of each one's first.
    all: Vec<Dependency>,
    starts: Vec<usize>,
    /// Each target in lower case with its position in `all`, sorted.
    by_target: Vec<(String, usize)>,
}

impl Graph {
    pub fn of(registry: &AssetRegistry) -> Graph {
        let links: Vec<_> = registry.records.iter().map(|record| (record, record.summary.links())).collect();
        let mut forwards = Forwards::default();
        for (record, links) in &links {
            links
                .past
                .taken_from(links.package, &record.package)
                .moves(&record.package)
                .for_each(|(from, to)| forwards.insert(from, to));
        }
        // All moves are known, so no file is asked for its own.
        let known = KnownMoves::of_files(forwards);
        let trails = Trails::new(&registry.mounts, &known, &|_| true);
        let today = |address| trails.follow(address, &registry.renames).path();

        let (mut all, mut starts) = (Vec::new(), vec![0]);
        for (record, links) in &links {
            let own = links.past.taken_from(links.package, &record.package).stop(&record.package);
            let is_mounted = |text: &&&str| registry.mounts.folders().any(|(root, _)| within(text, root).is_some());
            let hard = links.hard.iter().chain(links.untyped.iter().filter(is_mounted));
            let texts = hard.map(|text| (text, false)).chain(links.soft.iter().map(|text| (text, true)));
            let targets = texts.filter(|(text, _)| !text.is_empty());
            let targets = targets.map(|(text, is_soft)| (today(Address::parse_in(&own, text)), is_soft));
            let mut targets: Vec<_> = targets.filter(|(target, _)| !is_inside(target, &record.package)).collect();
            targets.sort_unstable();
            targets.dedup();
            let dependency = |(target, is_soft)| Dependency { package: record.package.clone(), target, is_soft };
            all.extend(targets.into_iter().map(dependency));
            starts.push(all.len());
        }
        let mut by_target: Vec<_> = all.iter().map(|it| it.target.to_ascii_lowercase()).zip(0..).collect();
        by_target.sort_unstable();
        Graph { all, starts, by_target }
    }

    pub fn from(&self, record: usize) -> &[Dependency] {
        &self.all[self.starts[record]..self.starts[record + 1]]
    }

    pub fn to(&self, path: &str) -> Vec<&Dependency> {
        let path = path.to_ascii_lowercase();
        let start = self.by_target.partition_point(|(target, _)| *target < path);
        let near = self.by_target[start..].iter().take_while(|(target, _)| target.starts_with(&path));
        let mut found: Vec<_> = near.filter(|(target, _)| is_inside(target, &path)).map(|&(_, it)| it).collect();
        found.sort_unstable();
        found.into_iter().map(|position| &self.all[position]).collect()
    }
}

/// Whether `target` is the package or object at `path`, or lies inside it. A folder of that name is something else.
fn is_inside(target: &str, path: &str) -> bool {
    within(target, path).is_some_and(|rest| !rest.starts_with('/'))
}
