//! Data tables.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use uobject::package::{load_package, save_package};
use uobject::prelude::*;
use uobject::table::{export, import};
use uobject::{ErrorKind, Result, Warning};

#[ustruct]
#[derive(Clone)]
struct Bonus {
    #[uproperty(default = 2)]
    armor: i32,
    note: String,
}

#[uclass]
struct Hilt {
    #[uproperty(default = 1.0)]
    length: f32,
}

#[uclass]
struct Ware {
    #[uproperty(default = "plain".to_owned())]
    title: String,
    #[uproperty(default = 10)]
    max_count: i64,
    weight: f32,
    rare: bool,
    #[uproperty(default = vec!["loot".to_owned()])]
    tags: Vec<String>,
    curve: Vec<f32>,
    upgrade: Obj<Ware>,
    recipe: Vec<(Soft<Ware>, u8)>,
    bonus: Bonus,
    motto: Option<String>,
    delay: Duration,
    prices: BTreeMap<String, f64>,
    #[uproperty(subobject)]
    hilt: Obj<Hilt>,
    #[uproperty(transient)]
    cache: u8,
}

fn wares() -> Obj<Package> {
    create_package("/Game/Wares").unwrap()
}

fn ware(name: &str) -> Obj<Ware> {
    find_object(wares(), name).unwrap()
}

fn import_bytes(package: Obj<Package>, sheet: impl AsRef<[u8]>) -> Result<Vec<Warning>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("Wares.csv"), sheet)?;
    import::<Ware>(package, folder.path().join("Wares.csv"))
}

fn read(sheet: impl AsRef<[u8]>) -> Result<Vec<Warning>> {
    import_bytes(wares(), sheet)
}

fn exported(package: Obj<Package>, name: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    export::<Ware>(package, folder.path().join(name)).unwrap();
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn contents() -> Vec<String> {
    wares().nested_objects().map(|object| format!("{object} {}", object.get_text("").unwrap())).collect()
}

fn contents_of(sheet: impl AsRef<[u8]>) -> Vec<String> {
    Realm::new().enter(|| read(sheet).map(|_| contents()).unwrap())
}

#[uobject::test]
fn rows_become_objects() -> Result<()> {
    let warnings = read(
        "Name,title,tags,upgrade,recipe,bonus,hilt.length,delay\n\
         Dagger,\"Small, sharp\",\"steel, light\",sword,\"(Sword,1),(Dagger,2)\",note=old,0.5,250ms\n\
         Sword,,(),None,\"(/Game/Other.Ore,3)\"\n",
    )?;
    assert!(warnings.is_empty(), "{warnings:?}");
    wares().add_to_root();
    collect_garbage()?;
    let (dagger, sword) = (ware("Dagger").borrow(), ware("Sword").borrow());
    assert_eq!((&*dagger.title, &*sword.title), ("Small, sharp", "plain"));
    assert_eq!((dagger.tags.join("+"), sword.tags.len()), ("steel+light".to_owned(), 0));
    assert_eq!((dagger.upgrade, dagger.bonus.armor, &*dagger.bonus.note), (ware("Sword"), 2, "old"));
    assert_eq!(ware("Dagger").get_text("recipe")?, "((/Game/Wares.Sword,1),(/Game/Wares.Dagger,2))");
    assert_eq!(ware("Sword").get_text("recipe")?, "((/Game/Other.Ore,3))");
    assert_eq!((dagger.hilt.borrow().length, sword.hilt.borrow().length, dagger.delay.as_millis()), (0.5, 1.0, 250));
    Ok(())
}

#[test]
fn sheets_as_spreadsheets_save_them_give_the_same_objects() {
    let clean = "Name,title,max_count,weight,rare\nÉpée,\"Très\nbien\",1200,0.25,True\nAxe,big,-3,1234.5,False\n";
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let sheets: Vec<Vec<u8>> = vec![
        format!("\u{FEFF}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace('\n', "\r").trim_end().into(),
        utf16(&format!("\u{FEFF}{}", clean.replace(',', "\t"))),
        clean.chars().map(|c| c as u8).collect(),
        format!("sep=:\n{}", clean.replace(',', ":")).into(),
        "Wares, all; weight\n;;\n\n;TITLE;Max Count; Weight ;bRare;;\nÉpée;\"Très\nbien\";1.200;0,25;WAHR;;\n;;;;;;\n\
         # blunt ones\n Axe ; big ;−3;1.234,5;FALSCH;;\n"
            .into(),
        ",Weight\n,---,Title,max-count,Weight,Rare,# Notes\n,Épée,\"Très\nbien\",\"1,200\",25%,TRUE,nice\n\
         ,---,Title,max-count,Weight,Rare,# Notes\n,Axe,big,-3.00,\"1,234.50\",FALSE\n"
            .into(),
        "Name;title;max_count;weight;rare\nÉpée;\"Très\nbien\";1\u{202F}200;2,5E-01;1\nAxe;big;-3;1'234,500;0\n".into(),
    ];
    for sheet in sheets {
        assert_eq!(contents_of(&sheet), contents_of(clean), "{}", String::from_utf8_lossy(&sheet));
    }
}

#[uobject::test]
fn a_bad_or_ambiguous_cell_is_named_and_nothing_changes() -> Result<()> {
    read("Name,weight\nA,7")?;
    new_object::<Hilt>(wares(), "Grip", None)?;
    let before = contents();
    for (sheet, message) in [
        ("Name,weight\nA,1\n\nB,heavy\nC,x", "csv:4: row 4, column B (weight), `heavy`: expected a number"),
        ("Name,weight\nA,1\n\nB,heavy\nC,x", "(see also B5)"),
        ("Name,title,weight\nA,\"a\nb\",1\nB,,x", "csv:4: row 3, column C (weight), `x`"),
        ("Name;weight\nB;1.250", "row 2, column B (weight), `1.250`: this is ambiguous"),
        ("Name;weight\nA;0,5\nB;1.250", "`1.250`: this is ambiguous"),
        ("Name;weight\nA;0,5\nC;0.5\nB;1,250", "`1,250`: this is ambiguous"),
        ("Name,max_count\nB,\"1,000\"", "write 1000 or 1,0000"),
        ("Name;curve\nB;1,5", "`1,5`: this is ambiguous"),
        ("Name;max_count\nB;1,5", "expected a whole number"),
        ("Name,max_count\nB,1.23457E+11", "may have rounded"),
        ("Name,title\nB,#REF!", "error of a formula"),
        ("Name,upgrade\nSword,\nB,Swrod", "did you mean `Sword`?"),
        ("Name,upgrade\nB,Grip", "row 2, column B (upgrade), `Grip`"),
        ("Name,weight\nB,1\nb,2", "row 3, column A (Name), `b`: row 2 has this name too"),
        ("Name,weight\nB,1\n,2", "row 3, column A (Name): the row needs a name"),
        ("Name,weight\nBig Axe,1", "it contains ' '"),
        ("Name,weight\nGrip,1", "is of the class"),
        ("Name,bonus,Bonus.Armor\nB,,1", "row 1, column C, `Bonus.Armor`: column B sets this too"),
        ("Name,weight\nB,1,5", "row 2, column C, `5`: the row is longer than the header"),
        ("Name,title\nB,\"open\nC,x", "row 2: a cell's quote is never closed"),
        ("Name,title\nB,\"open\nC,\"x\"\n", "row 2: a cell's quote is never closed"),
        ("B,1\nC,2", "is a header"),
        ("", "is a header"),
        ("PK\u{3}\u{4}", "save the sheet as CSV"),
    ] {
        let error = read(sheet).expect_err(sheet).to_string();
        assert!(error.contains(message), "{sheet:?}: {error}");
        assert_eq!(contents(), before, "{sheet:?}");
    }
    assert_eq!(read(format!("Name,weight\nB{}", ",".repeat(20_000))).unwrap_err().kind(), ErrorKind::Limit);
    Ok(())
}

#[uobject::test]
fn columns_that_set_nothing_are_reported() -> Result<()> {
    let warnings = read("Name,wieght,rare,cache,tags[0],\nA,1,yes,2,x,note\nB,,,,,more")?;
    let expected = ["did you mean `weight`?", "transient", "`tags` is set as a whole", "row 2, column F, `note`"];
    assert_eq!(warnings.len(), expected.len(), "{warnings:?}");
    warnings.iter().zip(expected).for_each(|(found, part)| assert!(found.message().contains(part), "{found}"));
    assert!(ware("A").borrow().rare);
    read("Title,rare\nC,no")?;
    assert_eq!(ware("C").borrow().title, "C");
    let warnings = read("Title,Name,weight\n#1,D,2\n# a remark\n,Total,2")?;
    assert!(warnings[0].message().contains("`Total`: this row becomes an object too"), "{warnings:?}");
    assert_eq!(ware("D").borrow().title, "#1");
    Ok(())
}

#[uobject::test]
fn importing_again_keeps_handles_and_is_one_step() -> Result<()> {
    ObjectBuilder::<Ware>::new().outer(wares()).name("A").flags(ObjectFlags::ARCHETYPE).build()?;
    read("Name,title,tags,bonus\nA,first,\"x,y\",\"armor=5,note=n\"\nB,second")?;
    let (a, b, mut history) = (ware("A"), ware("B"), History::new());
    a.edit("weight", 3.0)?;
    let instance = new_object(create_package("/Game/Level")?, "Mine", Some(a))?;
    let before = contents();

    let second = "Name,title,tags,bonus,upgrade\nC,third\nA,,z,note=m,C";
    let warnings = history.transact("Import", || read(second))?;
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].kind() == ErrorKind::NotFound && warnings[0].message().contains("/Game/Wares.B"));
    assert_eq!((ware("A"), b.is_alive(), a.borrow().weight), (a, true, 3.0));
    assert_eq!((a.get_text("title")?, a.get_text("bonus")?), ("plain".into(), "(armor=2,note=\"m\")".into()));
    assert_eq!(instance.borrow().tags, ["z"]);

    let after = contents();
    history.transact("Again", || read(second))?;
    assert!(history.undo()? && !history.undo()?);
    assert_eq!((contents(), instance.borrow().tags.len()), (before, 2));
    history.redo()?;
    assert_eq!(contents(), after);
    Ok(())
}

#[test]
fn rows_are_saved_and_an_unchanged_sheet_leaves_their_package_clean() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, sheet) = (folder.path().join("Wares.json"), "Name,max_count,upgrade,bonus\nA,10,B,armor=2\nB,4,,");
    let saved = Realm::new().enter(|| read(sheet).and_then(|_| save_package(wares(), &file)).map(|_| contents()))?;
    Realm::new().enter(|| {
        let _loaded = load_package(&file)?;
        read(sheet)?;
        assert_eq!((contents(), wares().is_dirty()), (saved, false));
        read("Name,max_count\nA,1")?;
        assert!(wares().is_dirty());
        Ok(())
    })
}

#[uobject::test]
fn exported_text_stays_text() -> Result<()> {
    let row = new_object::<Ware>(wares(), "007", None)?;
    row.borrow_mut().max_count = -5;
    for (title, cell) in [
        ("=1+1", "'=1+1"),
        ("+x", "'+x"),
        ("-x", "'-x"),
        ("@x", "'@x"),
        ("1-2", "'1-2"),
        ("SEPT2", "'SEPT2"),
        ("1e5", "'1e5"),
        ("true", "'true"),
        ("'Tis", "''Tis"),
        ("Mark 2", "Mark 2"),
        ("", r#""INVTEXT("""")""#),
        ("\t=x", r#""INVTEXT(""\t=x"")""#),
        ("a;=x", r#""INVTEXT(""a;\u003Dx"")""#),
    ] {
        row.borrow_mut().title = title.to_owned();
        let sheet = exported(wares(), "Wares.csv");
        assert!(sheet.starts_with("\u{FEFF}Name,title,max_count,") && sheet.contains(",hilt.length\r\n"), "{sheet}");
        assert!(sheet.contains(&format!("\r\n'007,{cell},-5,0.0,False,")), "{sheet}");
    }
    read("Name,title\n007,'Tis")?;
    assert_eq!(row.borrow().title, "'Tis");
    Ok(())
}

#[test]
fn an_export_imports_unchanged() {
    const PIECES: &str =
        "'|\"|=|-|;|,|\n|\r|\t| |\0|\\|(|)|1|000|.|é|None|Some(|INVTEXT(\"x\")|#N/A|#|TRUE|/Game/Wares.R0";
    let pieces = Vec::from_iter(PIECES.split('|'));
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text = |random: &mut fastrand::Rng| {
            String::from_iter((0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]))
        };
        let (sheet, expected) = Realm::new().enter(|| {
            let rows = Vec::from_iter((0..8).map(|n| new_object::<Ware>(wares(), &*format!("R{n}"), None).unwrap()));
            for row in &rows {
                let mut ware = row.borrow_mut();
                (ware.title, ware.bonus.note) = (text(&mut random), text(&mut random));
                ware.motto = random.bool().then(|| text(&mut random));
                ware.tags = (0..random.usize(..3)).map(|_| text(&mut random)).collect();
                ware.max_count = random.i64(..) >> random.u32(..64);
                ware.weight = [1.125, -100.375, 1e30, f32::NEG_INFINITY, 0.0][random.usize(..5)];
                ware.curve = (0..random.usize(..3)).map(|_| random.f32()).collect();
                ware.delay = Duration::from_millis(random.u64(..3000));
                ware.prices.insert(text(&mut random), random.f64());
                ware.upgrade = rows[random.usize(..8)];
                ware.hilt.borrow_mut().length = 2.625;
            }
            (exported(wares(), ["Wares.csv", "Wares.tsv"][seed as usize % 2]), contents())
        });
        assert_eq!(contents_of(&sheet), expected, "seed {seed}: {sheet}");
    }
}

#[uobject::test]
fn references_between_exported_rows_hold_in_another_package() -> Result<()> {
    read("Name,upgrade,recipe,tags\nA,B,\"(B,1)\",/Game/Wares.B\nB")?;
    let copy = create_package("/Game/Copy")?;
    import_bytes(copy, exported(wares(), "Wares.csv"))?;
    let a = find_object::<Ware>(copy, "A").unwrap();
    assert_eq!((a.get_text("upgrade")?, a.get_text("recipe")?), ("/Game/Copy.B".into(), "((/Game/Copy.B,1))".into()));
    assert_eq!(a.borrow().tags, ["/Game/Wares.B"]);
    Ok(())
}
