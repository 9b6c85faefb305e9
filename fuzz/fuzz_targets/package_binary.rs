//! The binary reader.
#![no_main]

use uobject::package::{Document, Format};
use uobject_fuzz::{level, mutate, mutator, package};

mutator!(mutate::byte, |random| level::played(random, Format::Binary));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Document::read(bytes);
    package::check(&package::resealed(bytes));
});
