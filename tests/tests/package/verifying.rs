//! A `Document` accepts what a load accepts, and refuses what no program could load.

use uobject::ErrorKind::*;
use uobject::package::{Document, Format, read_package};
use uobject::prelude::*;

use crate::support::*;

#[uclass(path = "/Script/Game.Meter")]
struct Meter {
    total: u64,
    balance: i128,
    wait: std::time::Duration,
}

fn file(package: &str, objects: &str) -> String {
    format!(r#"{{"uobject": 1, "package": "{package}", "objects": {{{objects}}}}}"#)
}

fn templates(links: &[(&str, &str)]) -> String {
    let object = |(name, archetype): &(&str, &str)| {
        format!("\n\"{name}\": {{\"class\": \"Meter\", \"archetype\": \"{archetype}\"}}")
    };
    file("/Game/Level", &links.iter().map(object).collect::<Vec<_>>().join(","))
}

#[uobject::test]
fn a_cycle_of_archetypes_is_refused_at_its_line() {
    for (links, place) in
        [(&[("A", "A")][..], ":2: /Game/Level.A"), (&[("A", "B"), ("B", "C"), ("C", "B")], ":3: /Game/Level.B")]
    {
        let error = Document::read(templates(links).as_bytes()).unwrap_err();
        assert_eq!(error.kind(), Cycle);
        assert_mentions(error, &[place]);
    }
    let mut binary = Vec::new();
    let shared = Document::read(templates(&[("A", "C"), ("B", "C"), ("C", "None")]).as_bytes()).unwrap();
    shared.write(&mut binary, Format::Binary).unwrap();
    // The last header states its archetype, before one byte of data for each object. Now it is `A`.
    let archetype = binary.len() - 4;
    binary[archetype] = 1;
    crate::reseal::reseal(&mut binary);
    assert_eq!(Document::read(&binary[..]).unwrap_err().kind(), Cycle);
}

#[uobject::test]
fn a_package_of_the_realm_is_refused() {
    for package in ["/Script/Game", "/engine/transient"] {
        let text = file(package, "");
        assert_eq!(read_package(text.as_bytes()).unwrap_err().kind(), NotAllowed);
        assert_eq!(Document::read(text.as_bytes()).unwrap_err().kind(), NotAllowed);
    }
}

#[uobject::test]
fn a_whole_number_is_exact_in_any_spelling() {
    let meter = |properties: &str| {
        file("/Game/Level", &format!(r#""M": {{"class": "Meter", "properties": {{{properties}}}}}"#))
    };
    let _loaded =
        load(meter(r#""total": 1.8446744073709551615e19, "balance": "-17E37", "wait": 1.700000000000000001e9"#));
    let loaded = at::<Meter>("/Game/Level.M").get_text("").unwrap();
    assert_eq!(loaded, format!("(total={},balance=-17{:037},wait=1700000000.000000001s)", u64::MAX, 0));
    for number in ["1.8446744073709551616e19", "9007199254740993.5", "1e4000000000000", "-1e0", "1e-1"] {
        let error = read_package(meter(&format!(r#""total": {number}"#)).as_bytes()).unwrap_err();
        assert_eq!(error.kind(), OutOfRange, "{number}");
    }
}
