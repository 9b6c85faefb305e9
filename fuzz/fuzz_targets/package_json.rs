//! The JSON reader.
#![no_main]

use uobject::package::Format;
use uobject_fuzz::{level, mutate, mutator, package};

mutator!(mutate::json, |random| level::played(random, Format::Json));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| package::check(bytes));
