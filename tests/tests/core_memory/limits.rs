//! Input at a limit is taken. Input past it is refused, before it has cost much memory.

use std::fs;

use uobject::package::{Document, read_package};
use uobject::prelude::*;
use uobject::reflect::Type;
use uobject::runtime::{ClassBuilder, NewFunction};
use uobject::{ErrorKind, Result, table};

use crate::allocator::measure;

#[uclass(path = "/Script/Limits.Crate")]
struct Crate {
    #[uproperty(config)]
    weight: u32,
}

/// The most memory that `read` took to refuse its input as too large.
#[track_caller]
fn cost_of_refusal<T>(read: impl FnOnce() -> Result<T>) -> usize {
    let mut error = None;
    let usage = measure(|| error = read().err());
    let error = error.expect("the input is refused");
    assert!(error.kind() == ErrorKind::Limit && error.to_string().len() < 500, "{error:.500}");
    usage.peak.cast_unsigned()
}

fn joined(count: usize, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(",")
}

/// A package with one object, of a class that this program lacks.
fn package(class: &str, properties: &str, values: &str, types: &str) -> String {
    format!(
        r#"{{"uobject": 2, "package": "/Game/P", "objects": {{"A": {{"class": "{class}", "properties": {{{values}}}}}}},
        "classes": {{"{class}": {{"version": 0, "properties": {{{properties}}}}}}}, "types": {{{types}}}}}"#
    )
}

#[test]
fn each_limit_of_the_package_format_is_exact() {
    let class = "/Script/M.C";
    let members = |count| joined(count, |n| format!(r#""m{n}": "u8""#));
    let of_type = |ty: String| package(class, &format!(r#""p": "{ty}""#), "", "");
    let defining = |ty: String| package(class, r#""p": "T""#, "", &format!(r#""T": {ty}"#));
    let cases: [(usize, &dyn Fn(usize) -> String); 8] = [
        (4096, &|count| package(class, &members(count), "", "")),
        (4096, &|count| defining(format!(r#"{{"struct": {{{}}}}}"#, members(count)))),
        (4096, &|count| defining(format!(r#"{{"enum": {{"V": {{{}}}}}}}"#, members(count)))),
        (4096, &|count| defining(format!(r#"{{"enum": {{{}}}}}"#, joined(count, |n| format!(r#""V{n}": {{}}"#))))),
        (4096, &|count| defining(format!(r#"{{"flags": {{{}}}}}"#, joined(count, |n| format!(r#""F{n}": 1"#))))),
        // One more of these takes the spelling from 4,093 bytes to 4,097.
        (1022, &|count| of_type(format!("tuple<{}>", vec!["u8"; count].join(", ")))),
        (32, &|depth| of_type(format!("{}u8{}", "list<".repeat(depth), ">".repeat(depth)))),
        (256, &|depth| package(class, r#""p": "object""#, &format!(r#""p": "/Game/Far{}""#, ".N".repeat(depth)), "")),
    ];
    for (limit, text) in cases {
        Document::read(text(limit).as_bytes()).unwrap();
        for past in [limit + 1, 4 * limit].map(text) {
            let cost = cost_of_refusal(|| Document::read(past.as_bytes()));
            assert!(cost < (64 << 10) + 32 * past.len(), "{cost} bytes for {past:.200}");
        }
    }
    let of_class = |length: usize| package(&format!("/Script/M.{}", "C".repeat(length - 10)), "", "", "");
    assert_eq!([1024, 1025].map(|length| Document::read(of_class(length).as_bytes()).is_ok()), [true, false]);
}

#[uobject::test]
fn a_file_that_is_too_large_is_not_read() -> Result<()> {
    let (folder, rows) = (tempfile::tempdir()?, create_package("/Game/Rows")?);
    let file = folder.path().join("huge");
    fs::File::create(&file)?.set_len((64 << 20) + 1)?;
    assert!(cost_of_refusal(|| table::import::<Crate>(rows, &file)) < 1 << 20);
    assert!(cost_of_refusal(|| Config::new().add_file(&file).map(drop)) < 1 << 20);
    fs::File::create(&file)?.set_len((1 << 30) + 1)?;
    assert!(cost_of_refusal(|| Document::open(&file)) < 1 << 20);
    Ok(())
}

#[uobject::test]
fn a_sheet_has_so_many_columns_and_its_header_comes_so_soon() -> Result<()> {
    let (folder, rows) = (tempfile::tempdir()?, create_package("/Game/Rows")?);
    let import = |sheet: &str| {
        let file = folder.path().join("sheet.csv");
        fs::write(&file, sheet)?;
        table::import::<Crate>(rows, &file)
    };
    let wide = |columns: usize| format!("Name,weight\nA{}", ",".repeat(columns - 1));
    import(&wide(16_384))?;
    for sheet in [16_385, 500_000].map(wide) {
        let cost = cost_of_refusal(|| import(&sheet));
        assert!(cost < (1 << 20) + 32 * sheet.len(), "{cost}");
    }
    let late = |titles| format!("{}Name,weight\nA,1", "a title\n".repeat(titles));
    import(&late(99))?;
    assert!(import(&late(100)).unwrap_err().to_string().contains("none of the first 100 rows is a header"));
    Ok(())
}

#[uobject::test]
fn the_warnings_of_a_load_are_only_counted_after_ten_thousand() -> Result<()> {
    let objects =
        joined(10_003, |n| format!(r#""A{n}": {{"class": "/Script/Limits.Crate", "properties": {{"weight": -1}}}}"#));
    let classes = r#""/Script/Limits.Crate": {"version": 0, "properties": {"weight": "i8"}}"#;
    let text = format!(r#"{{"uobject": 2, "package": "/Game/P", "objects": {{{objects}}}, "classes": {{{classes}}}}}"#);
    let loaded = read_package(text.as_bytes())?;
    assert_eq!(loaded.warnings().len(), 10_001);
    assert!(loaded.warnings()[10_000].message().ends_with("3 more warnings are not listed"));
    Ok(())
}

#[test]
fn sixteen_files_can_lie_below_a_layer() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = |number: usize| folder.path().join(format!("{number}.ini"));
    fs::write(file(0), "[S]\n.K=0")?;
    for number in 1..=17 {
        fs::write(file(number), format!("[Configuration]\nBasedOn={}.ini\n[S]\n.K={number}", number - 1))?;
    }
    for (top, warnings) in [(16, vec![]), (17, vec![ErrorKind::Limit])] {
        let mut config = Config::new();
        config.add_file(file(top))?;
        assert_eq!(config.get_array("S", "K").len(), 17);
        assert_eq!(Vec::from_iter(config.warnings().iter().map(|warning| warning.kind())), warnings);
    }
    Ok(())
}

#[test]
fn a_chain_of_redirects_is_followed_for_32_steps() {
    let weight = |steps: usize| {
        let name = |step| if step == steps { "weight".to_owned() } else { format!("old{step}") };
        let redirect =
            |step| format!("+PropertyRedirects=(OldName=\"Crate.{}\",NewName=\"{}\")\n", name(step), name(step + 1));
        let redirects = String::from_iter((0..steps).map(redirect));
        let mut config = Config::new();
        config.add_text("chain", format!("[CoreRedirects]\n{redirects}[/Script/Limits.Crate]\nold0=7")).unwrap();
        Realm::new().enter(|| set_config(config).and_then(|_| default_object::<Crate>().get::<u32>("weight")).unwrap())
    };
    assert_eq!([32, 33].map(weight), [7, 0]);
}

#[uobject::test]
fn each_limit_of_a_run_time_class_is_exact() -> Result<()> {
    let class = |name: &str| ClassBuilder::new(name, Crate::static_class());
    let parameters =
        |count| (0..count).fold(NewFunction::new("f"), |f, n| f.parameter(&format!("p{n}"), Type::of::<u8>()));
    let cases: [&dyn Fn(usize) -> ClassBuilder; 3] = [
        &|count| (0..count).fold(class("A"), |class, n| class.function(NewFunction::new(&format!("f{n}")), |_| Ok(()))),
        &|count| class("B").function(parameters(count), |_| Ok(())),
        &|count| (0..count).fold(class("C"), |class, n| class.meta(&format!("key{n}"), true)),
    ];
    for with in cases {
        with(1024).define()?;
        assert!(cost_of_refusal(|| with(1025).define()) < 1 << 20);
    }

    class(&"N".repeat(128)).define()?;
    assert_eq!(class(&"N".repeat(129)).define().unwrap_err().kind(), ErrorKind::InvalidName);

    let derive = |parent, depth| ClassBuilder::new(&format!("Level{depth}"), parent).define();
    let deepest = (3..=64).try_fold(Crate::static_class(), derive)?;
    assert!(deepest.lineage().len() == 64 && cost_of_refusal(|| derive(deepest, 65)) < 1 << 20);
    Ok(())
}
