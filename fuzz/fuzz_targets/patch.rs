//! Any bytes are refused, or are a patch that prints, and that either does not fit or can be taken back.
#![no_main]

use std::collections::BTreeMap;

use uobject::reflect::{Patch, Type};

type Sample = (u8, Vec<Vec<String>>, BTreeMap<u8, Option<[i32; 2]>>);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(patch) = Patch::read_from(Type::of::<Sample>(), &mut postcard::Deserializer::from_bytes(bytes)) else {
        return;
    };
    let printed = patch.to_string();
    let before: Sample = (1, vec![vec!["a".into()], vec![]], [(0, None), (1, Some([2, 3]))].into());
    let mut value = before.clone();
    if let Ok(inverse) = patch.apply(&mut value) {
        inverse.apply(&mut value).unwrap();
    }
    assert_eq!(value, before, "{printed}");
});
