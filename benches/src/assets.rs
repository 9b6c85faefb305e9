//! Scanning a project's files, beside loading them.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use uobject::package::{AssetRegistry, Format, mount, write_package};
use uobject::prelude::*;
use uobject_bench_harness::{Figure, Row, Sample, Section, Size, Unit};

use crate::Cases;

const PACKAGES: usize = 10_000;
const OBJECTS_IN_EACH: usize = 20;

#[uclass]
struct Prop {
    label: String,
    tags: Vec<String>,
    position: [f32; 3],
    model: Soft<Prop>,
}

pub fn table(cases: &mut Cases) -> Section {
    cases.bare("assets-binary", |count, sample| scan_and_load(Format::Binary, count, sample));
    cases.bare("assets-json", |count, sample| scan_and_load(Format::Json, count, sample));
    let row = |title, case, metric| {
        let figure = |metric| Figure::of(case, metric).at(Size::Exactly(PACKAGES));
        Row::new(title, Unit::Nanoseconds, figure(metric)).against("loading", figure("load")).ratio(0.1)
    };
    let rows = vec![
        row("scan a binary package", "assets-binary", "scan"),
        row("scan a binary package for the first time", "assets-binary", "first"),
        row("scan a JSON package", "assets-json", "scan"),
        row("scan a JSON package for the first time", "assets-json", "first"),
    ];
    Section { title: "The asset registry", rows }
}

fn write_one(folder: &Path, index: usize, format: Format) -> uobject::Result<std::path::PathBuf> {
    let package = create_package(&format!("/Game/F{}/P{index}", index / 100))?;
    for number in 0..OBJECTS_IN_EACH {
        let prop = new_object::<Prop>(package, Name::NONE, None)?;
        let mut prop = prop.borrow_mut();
        (prop.label, prop.tags) = (format!("Prop {number}"), vec!["Static".into(), "Lit".into()]);
        (prop.position, prop.model) = ([number as f32; 3], Soft::new("/Game/F0/P0.Prop_0")?);
    }
    let extension = if format == Format::Json { "json" } else { "upkg" };
    let path = folder.join(format!("F{}/P{index}.{extension}", index / 100));
    fs::create_dir_all(path.with_file_name(""))?;
    write_package(package, File::create(&path)?, format)?;
    Ok(path)
}

fn scan_and_load(format: Format, count: usize, sample: &mut Sample) {
    let folder = tempfile::tempdir().unwrap();
    let files: Vec<_> =
        Realm::new().enter(|| (0..count).map(|index| write_one(folder.path(), index, format).unwrap()).collect());
    // The cache does not trust the time of a file that has only just been written.
    std::thread::sleep(Duration::from_millis(50));
    mount("/Game", &folder).unwrap();
    for metric in ["first", "scan"] {
        let registry = sample.time(metric, count, AssetRegistry::scan);
        assert_eq!(registry.assets().count(), count * OBJECTS_IN_EACH);
        assert_eq!(registry.referrers("/Game/F0/P0").len(), count - 1);
    }
    let _loaded: Vec<_> = sample.time("load", count, || files.iter().map(|file| load_package(file).unwrap()).collect());
    assert_eq!(objects::<Prop>().count(), count * OBJECTS_IN_EACH);
}
