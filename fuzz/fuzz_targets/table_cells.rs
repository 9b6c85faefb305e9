//! Any sheet is either refused and changes nothing, or gives rows that survive an export and an import.
#![no_main]

use std::collections::BTreeMap;
use std::time::Duration;

use uobject::prelude::*;
use uobject::table::{export, import};

#[uclass]
struct Row {
    #[uproperty(default = "text".to_owned())]
    a: String,
    b: i64,
    c: f32,
    d: Vec<f64>,
    e: Option<String>,
    f: Obj<Row>,
    g: BTreeMap<String, (bool, Soft<Row>)>,
    h: Duration,
}

fn contents(package: Obj<Package>) -> Vec<String> {
    package.inner_objects().map(|row| format!("{row} {}", row.get_text("").unwrap())).collect()
}

libfuzzer_sys::fuzz_target!(|cells: &[u8]| {
    let file = std::env::temp_dir().join(format!("uobject-fuzz-{}.csv", std::process::id()));
    // With a header, most inputs reach the cells.
    for header in ["", "Name,a,b,c,d,e,f,g,h\nA,", "Name;c;d;b;h\nA;"] {
        std::fs::write(&file, [header.as_bytes(), cells].concat()).unwrap();
        let first = Realm::new().enter(|| {
            let package = create_package("/Game/Rows").unwrap();
            if import::<Row>(package, &file).is_err() {
                assert!(contents(package).is_empty());
            }
            export::<Row>(package, &file).unwrap();
            contents(package)
        });
        Realm::new().enter(|| {
            let package = create_package("/Game/Rows").unwrap();
            import::<Row>(package, &file).unwrap();
            assert_eq!(contents(package), first);
        });
    }
    std::fs::remove_file(file).unwrap();
});
