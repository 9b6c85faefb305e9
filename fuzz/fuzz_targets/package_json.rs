//! The JSON reader.
#![no_main]

mod package_checks;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| package_checks::check(bytes));
