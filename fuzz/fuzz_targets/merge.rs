//! Any package merges with two versions of the level, as the base or as either side. An error leaves our file alone.
#![no_main]

use std::sync::LazyLock;

use fastrand::Rng;
use uobject::package::{Document, Format, merge_files};
use uobject_fuzz::{level, mutate, mutator};

static VERSIONS: LazyLock<Vec<Vec<u8>>> =
    LazyLock::new(|| (0..31).map(|seed| level::played(&mut Rng::with_seed(seed), Format::Binary)).collect());

mutator!(mutate::json, |random| level::played(random, Format::Json));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if Document::read(bytes).is_err() {
        return;
    }
    let (first, version) = (&level::FILE[..], &VERSIONS[bytes.len() % VERSIONS.len()][..]);
    let contents = match bytes.len() % 6 {
        0 => [bytes, first, version],
        1 => [&[], version, bytes],
        2 | 3 => [first, bytes, version],
        _ => [first, version, bytes],
    };
    let files = ["base", "ours", "theirs"]
        .map(|side| std::env::temp_dir().join(format!("uobject-fuzz-{}.{side}", std::process::id())));
    files.iter().zip(contents).for_each(|(file, content)| std::fs::write(file, content).unwrap());
    if let Err(error) = merge_files(&files[0], &files[1], &files[2]) {
        assert!(!error.to_string().contains("would not load"), "{error}");
        assert_eq!(std::fs::read(&files[1]).unwrap(), contents[1]);
    }
    files.iter().for_each(|file| std::fs::remove_file(file).unwrap());
});
