//! The binary reader.
#![no_main]

mod package_checks;
#[path = "../../tests/tests/package/reseal.rs"]
mod reseal;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = uobject::package::Document::read(bytes);
    // Next to no input would get past the checksums by itself.
    if bytes.len() >= 40 {
        let mut sealed = bytes.to_vec();
        reseal::reseal(&mut sealed);
        package_checks::check(&sealed);
    }
});
