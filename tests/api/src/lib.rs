//! After a deliberate change to the API, run `INSTA_UPDATE=always cargo test -p uobject-api`.
//! A released line may never change or go.
#![cfg(test)]

use std::path::Path;
use std::process::Command;

#[test]
fn the_public_api_is_the_listed_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root.join("target"), Into::into);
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
    // Of the auto traits, these two are promises. The others come and go with the compiler.
    let is_incidental =
        |line: &String| ["Freeze for", "Unpin for", "UnwindSafe for"].iter().any(|name| line.contains(name));
    let mut lines: Vec<_> = api.items().map(ToString::to_string).filter(|line| !is_incidental(line)).collect();
    let mut seen = std::collections::HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    insta::assert_snapshot!("public_api", lines.join("\n"));
}
