//! After a deliberate change to the API, run `INSTA_UPDATE=always cargo test -p uobject-api`.
//!
//! Rustdoc leaves the methods of `dyn Value` out of its JSON, so `tests/core/signatures.rs` pins those.
#![cfg(test)]

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

#[test]
fn the_public_api_is_the_listed_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root.join("target"), |target| root.join(target));
    // Cargo would rebuild the dependencies if it saw RUSTC_BOOTSTRAP for more than this crate.
    let documented = Command::new(env!("CARGO"))
        .args(["rustdoc", "--quiet", "-p", "uobject", "--lib", "--all-features", "--", "-Zunstable-options"])
        .arg("--output-format=json")
        .env("RUSTC_BOOTSTRAP", "uobject")
        .current_dir(&root)
        .status();
    assert!(documented.unwrap().success());

    let api = public_api::Builder::from_rustdoc_json(target.join("doc/uobject.json"))
        .omit_blanket_impls(true)
        .omit_auto_derived_impls(false)
        .build()
        .unwrap();
    // Of the auto traits, only `Send` and `Sync` are promises. The others come and go with the compiler.
    let incidental = ["Freeze for", "Unpin for", "UnwindSafe for", "StructuralPartialEq for", "InternalBitFlags"];
    let lines = api.items().map(ToString::to_string).filter(|line| !incidental.iter().any(|name| line.contains(name)));
    let lines = lines.filter(|line| !line.starts_with("pub mod uobject::manual"));
    // What the prelude repeats is listed twice.
    let mut seen = HashSet::new();
    let lines: Vec<_> = lines.filter(|line| seen.insert(line.clone())).collect();
    insta::assert_snapshot!("public_api", lines.join("\n"));
}
