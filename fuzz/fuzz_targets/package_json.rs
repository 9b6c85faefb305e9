//! The JSON reader. Seed the corpus with `tests/tests/package/golden/v1.json`.
#![no_main]

mod package_checks;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| package_checks::check(bytes));
