//! What must hold for any bytes that are read as a package.

use uobject::package::{Document, Format, read_package};
use uobject::prelude::*;

#[allow(dead_code, reason = "the golden files, which seed the corpus, hold these classes")]
#[path = "../../tests/tests/package/classes.rs"]
mod classes;

fn written(document: &Document, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    document.write(&mut bytes, format).expect("a document can be written");
    bytes
}

/// They are refused, or can be listed and converted. A load leaves nothing, or a package that can be saved.
pub fn check(bytes: &[u8]) {
    let Ok(document) = Document::read(bytes) else { return };
    let listing = document.to_string();
    let binary = Document::read(&written(&document, Format::Binary)[..]).expect("the binary form can be read");
    assert_eq!(binary.to_string(), listing);
    let json = Document::read(&written(&document, Format::Json)[..]).expect("the JSON form can be read");
    assert_eq!(json.objects().len(), document.objects().len());

    Realm::new().enter(|| match read_package(bytes) {
        Ok(loaded) => {
            let saved = Document::of(loaded.package()).expect("what was loaded can be saved");
            let _reloaded = read_package(&written(&saved, Format::Binary)[..]).expect("what was saved can be loaded");
        }
        Err(_) => assert_eq!(objects::<classes::Actor>().count(), 0),
    });
}
