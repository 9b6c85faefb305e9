//! Three-way merging of package files.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use uobject::package::{ConflictKind, Document, Merged, load_package, merge_files, save_package};
use uobject::prelude::*;

use crate::support::{assert_mentions, at, in_new_realm, level, load, make, warnings};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    struct Senses: u8 {
        const SEES = 1;
        const HEARS = 2;
        const SMELLS = 4;
    }
}
uobject::uflags!(Senses);

#[ustruct]
#[derive(Clone)]
struct Stack {
    item: String,
    count: u32,
}

#[uenum]
#[derive(Clone, Default)]
enum Duty {
    #[default]
    Idle,
    Patrol {
        speed: u8,
        laps: u8,
    },
}

#[uclass]
struct Torch {
    power: u32,
}

#[uclass]
struct Tower {
    #[uproperty(default = vec!["a".to_owned(), "b".to_owned()])]
    flags: Vec<String>,
    doors: [String; 2],
    notes: Vec<String>,
    #[uproperty(subobject)]
    keeper: Obj<Guard>,
}

#[uclass]
struct Guard {
    /// Says which one it is, whatever its name.
    badge: u32,
    hp: u32,
    position: [i32; 3],
    hands: [Option<String>; 3],
    tags: Vec<String>,
    purse: Stack,
    bag: Vec<Stack>,
    skills: BTreeMap<String, u8>,
    senses: Senses,
    duty: Duty,
    target: Option<Obj<Guard>>,
    squad: Vec<Obj<Guard>>,
    post: Soft<Guard>,
    #[uproperty(subobject)]
    torch: Obj<Torch>,
    #[uproperty(instanced)]
    spares: Vec<Obj<Torch>>,
}

fn guard(name: &str) -> Obj<Guard> {
    at(&format!("/Game/Level.{name}"))
}

/// Lines such as `A hp 3`, `new B`, `delete A`, `rename A B`, `move A B` and `first A`. `@` stands for the package.
fn play(script: &str) {
    for line in script.split(';').map(str::trim).filter(|line| !line.is_empty()) {
        let line = line.replace('@', "/Game/Level.");
        let object = |name: &str| at::<Object>(&format!("/Game/Level.{name}"));
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["new", name] => new_object::<Guard>(level(), name, None).map(drop),
            ["new", name, outer] => new_object::<Guard>(object(outer), name, None).map(drop),
            ["tower", name] => new_object::<Tower>(level(), name, None).map(drop),
            ["prefab", name] => {
                ObjectBuilder::<Guard>::new().outer(level()).name(name).flags(ObjectFlags::ARCHETYPE).build().map(drop)
            }
            ["copy", prefab, name] => new_object(level(), name, Some(guard(prefab))).map(drop),
            ["spare", name, outer] => {
                let spare = make::<Torch>(guard(outer), name, |_| ());
                guard(outer).edit_with(|guard| guard.spares.push(spare))
            }
            ["delete", name] => delete(object(name)),
            ["rename", name, new] => object(name).rename(object(name).outer(), new),
            ["move", name, outer] => object(name).rename(object(outer), object(name).name()),
            ["first", name] => object(name).move_before(level().inner_objects().next()),
            ["last", name] => object(name).move_before(None),
            [name, path, text] => object(name).edit_text(path, text),
            _ => panic!("{line}"),
        }
        .unwrap_or_else(|error| panic!("{line}: {error}"));
    }
}

/// As an editor does it, which also takes the object out of lists.
fn delete(object: Obj<Object>) -> uobject::Result<()> {
    object.destroy()?;
    for mut guard in guards().iter().map(Obj::borrow_mut) {
        guard.squad.retain(Obj::is_alive);
        guard.spares.retain(Obj::is_alive);
    }
    Ok(())
}

fn guards() -> Vec<Obj<Guard>> {
    level().nested_objects().filter_map(|object| object.cast()).collect()
}

fn edited(file: &[u8], extension: &str, edit: impl FnOnce()) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Level").with_extension(extension);
    in_new_realm(|| {
        let _loaded =
            (!file.is_empty()).then(|| fs::write(&path, file).map(|()| load_package(&path).unwrap()).unwrap());
        edit();
        save_package(level(), &path).unwrap();
    });
    fs::read(path).unwrap()
}

fn merge_bytes(files: [&[u8]; 3]) -> (Merged, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let [base, ours, theirs] = [0, 1, 2].map(|side| folder.path().join(side.to_string()));
    [&base, &ours, &theirs].into_iter().zip(files).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    (merge_files(base, &ours, theirs).unwrap(), fs::read(ours).unwrap())
}

fn places(merged: &Merged) -> Vec<String> {
    merged.conflicts.iter().map(|it| format!("{} {}", it.object.replace("/Game/Level.", ""), it.what)).collect()
}

fn contents() -> Vec<String> {
    level().nested_objects().map(|object| format!("{object} {}", object.get_text("").unwrap())).collect()
}

fn contents_of(file: &[u8]) -> Vec<String> {
    in_new_realm(|| {
        let loaded = load(file);
        assert_eq!(warnings(&loaded), [""; 0]);
        contents()
    })
}

/// In both formats, the merge has these conflicts, and loads as if `expected` had been done to the base.
#[track_caller]
fn check(base: &str, [ours, theirs]: [&str; 2], expected: &str, conflicts: &[&str]) -> Merged {
    let [_, merged] = ["upkg", "json"].map(|extension| {
        let base = if base.is_empty() { Vec::new() } else { edited(&[], extension, || play(base)) };
        let [our_file, their_file, expected] = [ours, theirs, expected].map(|it| edited(&base, extension, || play(it)));
        let (merged, file) = merge_bytes([&base, &our_file, &their_file]);
        assert_eq!(places(&merged), conflicts, "{ours} | {theirs}: {merged:?}");
        assert_eq!(contents_of(&file), contents_of(&expected), "{ours} | {theirs}");
        assert_eq!(file.starts_with(b"{"), extension == "json");
        merged
    });
    merged
}

#[test]
fn changes_to_different_members_and_elements_merge() {
    for (path, [base, ours, theirs], expected) in [
        ("purse", ["()", "(item=gold)", "(count=3)"], "(item=gold,count=3)"),
        ("purse", ["(item=gold)", "(item=\"\")", "(count=3)"], "(item=\"\",count=3)"),
        ("position", ["(0,0,1)", "(0,1,0)", "(5,0,1)"], "(5,1,0)"),
        ("hands", ["(a,None,None)", "(None,a,None)", "(a,None,b)"], "(None,a,b)"),
        ("tags", ["(a,b,c)", "(a,b,c,x)", "(a,b,c,y)"], "(a,b,c,x,y)"),
        ("tags", ["(a,b,c)", "(b,c)", "(a,c,y)"], "(c,y)"),
        ("tags", ["(a,b,c)", "(a,x,b,c)", "(a,B,c)"], "(a,x,B,c)"),
        ("tags", ["(a,b,c,d)", "(d,a,b,c)", "(a,c,d,e)"], "(d,a,c,e)"),
        ("tags", ["(a,b,c,d)", "(d,a,b,c)", "(a,b,c)"], "(a,b,c)"),
        ("tags", ["(a)", "(a,x,y)", "(a,y)"], "(a,x,y)"),
        ("tags", ["()", "(x)", "(y)"], "(x,y)"),
        (
            "bag",
            ["((item=a,count=1))", "((item=n,count=7),(item=a,count=2))", "((item=A,count=1))"],
            "((item=n,count=7),(item=A,count=2))",
        ),
        ("skills", ["((a,1),(b,1))", "((a,2),(b,1),(c,1))", "((a,1),(d,1))"], "((a,2),(c,1),(d,1))"),
        ("senses", ["SEES", "SEES|HEARS", "SMELLS"], "HEARS|SMELLS"),
        ("duty", ["Patrol(speed=1,laps=1)", "Patrol(speed=2)", "Patrol(laps=2)"], "Patrol(speed=2,laps=2)"),
    ] {
        let set = |text| format!("A {path} {text}");
        // A value that equals the default is stored only once it is edited.
        let base = if base == "()" { "new A".to_owned() } else { format!("new A; {}", set(base)) };
        _ = check(&base, [&set(ours), &set(theirs)], &set(expected), &[]);
    }
    _ = check("new A", ["A hp 1; A:torch power 2", "A tags (x); A hp 1"], "A hp 1; A:torch power 2; A tags (x)", &[]);
}

#[test]
fn a_true_conflict_is_named_and_the_rest_is_merged() {
    for (path, [base, ours, theirs], expected, conflict) in [
        ("hp", ["1", "2", "3"], "2", "A hp: ours is 2, theirs is 3; kept ours"),
        ("position", ["(1,1,1)", "(2,1,1)", "(3,1,4)"], "(2,1,4)", "A position[0]: ours is 2"),
        ("hands", ["(a,None,None)", "(a,b,None)", "(a,c,None)"], "(a,b,None)", "A hands[1]: ours is \"b\""),
        ("tags", ["(a,b,c)", "(a,c)", "(a,B,c,d)"], "(a,c,d)", "A tags[1]: ours is removed, theirs is \"B\""),
        ("skills", ["((a,1))", "((a,2))", "((a,3),(b,1))"], "((a,2),(b,1))", "A skills[\"a\"]: ours is 2"),
        ("duty", ["Patrol(speed=1)", "Idle", "Patrol(speed=2)"], "Idle", "A duty: ours is Idle, theirs is Patrol("),
    ] {
        let set = |text| format!("A {path} {text}");
        let (theirs, expected) = (set(theirs) + "; A badge 9", set(expected) + "; A badge 9");
        let merged = check(
            &format!("new A; {}", set(base)),
            [&set(ours), &theirs],
            &expected,
            &[conflict.split(':').next().unwrap()],
        );
        assert_mentions(&merged.conflicts[0], &[conflict]);
        assert_eq!(merged.conflicts[0].kind, ConflictKind::BothChanged);
    }
}

#[test]
fn an_element_that_one_side_took_out_of_a_default_does_not_come_back() {
    let base = "prefab P; P tags (a,b,c); P skills ((a,1),(b,1)); copy P I";
    for (path, ours, theirs) in [
        ("tags", "(a,b)", "(a,b,c,d)"),
        ("tags", "(a,b)", "(a,c)"),
        ("tags", "()", "(a,b,c,d)"),
        ("tags", "(a)", "(b)"),
        ("skills", "((a,1))", "((b,1))"),
        ("skills", "((a,1))", "((a,1),(b,1),(c,1))"),
    ] {
        let [ours, theirs] = [ours, theirs].map(|text| format!("I {path} {text}"));
        _ = check(base, [&ours, &theirs], &ours, &[&format!("I {path}")]);
    }
}

#[test]
fn first_values_of_a_container_are_additions_only_if_its_default_is_empty() {
    for (path, ours, theirs) in [("flags", "(a)", "(b)"), ("flags", "(x)", "(y)"), ("doors", "(a,b)", "(c,d)")] {
        let [ours, theirs] = [ours, theirs].map(|text| format!("T {path} {text}"));
        _ = check("tower T", [&ours, &theirs], &ours, &[&format!("T {path}")]);
    }
    _ = check("tower T", ["T notes (a,x)", "T notes (a,y)"], "T notes (a,x,y)", &[]);
    let skills =
        ["((a,1),(b,1))", "((a,1),(c,1))", "((a,1),(b,1),(c,1))"].map(|text| format!("T:keeper skills {text}"));
    _ = check("tower T", [&skills[0], &skills[1]], &skills[2], &[]);
}

/// Each branch places a `Guard_0`, and refers to it and to its torch from a package of its own.
#[test]
fn other_packages_of_each_branch_keep_their_own_of_two_new_namesakes() {
    for (extension, saves_user_first) in [("json", false), ("upkg", true)] {
        let base = edited(&[], extension, || play("new A"));
        let branch = |hp: u32| {
            let user = || {
                let other = create_package(&format!("/Game/Other{hp}")).unwrap();
                let target = guard("Guard_0");
                make::<Guard>(other, "User", |user| (user.target, user.post) = (Some(target), target.into()));
                crate::support::json(other)
            };
            let mut early = None;
            let file = edited(&base, extension, || {
                play(&format!("new Guard_0; Guard_0 hp {hp}"));
                early = saves_user_first.then(user);
            });
            assert_eq!(file, edited(&base, extension, || play(&format!("new Guard_0; Guard_0 hp {hp}"))));
            let late = || in_new_realm(|| (load(&file), user()).1);
            (early.unwrap_or_else(late), file)
        };
        let [(our_user, ours), (their_user, theirs)] = [1, 2].map(branch);
        let (merged, file) = merge_bytes([&base, &ours, &theirs]);
        assert!(merged.conflicts.is_empty() && merged.warnings.is_empty(), "{merged:?}");
        in_new_realm(|| {
            let _loaded = [&file, our_user.as_bytes(), their_user.as_bytes()].map(load);
            for (hp, name) in [(1, "Guard_0"), (2, "Guard_1")] {
                let user = at::<Guard>(&format!("/Game/Other{hp}.User")).borrow();
                assert_eq!(
                    (user.target, user.post.get(), guard(name).borrow().hp),
                    (Some(guard(name)), user.target, hp)
                );
            }
        });
        // Neither passes for the other once that is deleted, whichever has the higher generation.
        for (file, user) in [(&ours, &their_user), (&theirs, &our_user)] {
            in_new_realm(|| {
                assert_mentions(&(load(file), load(user)).1.warnings()[0], &["another object has its name"])
            });
        }
    }
}

#[test]
fn namesakes_that_no_reference_can_tell_apart_get_a_warning() {
    let sides = ["new Guard_0; Guard_0 hp 1", "new Guard_0; Guard_0 hp 2"];
    let merged = check("", sides, "new Guard_0; Guard_0 hp 1; new Guard_1; Guard_1 hp 2", &[]);
    assert_mentions(&merged.warnings[0], &["/Game/Level.Guard_0 the same generation", "/Game/Level.Guard_1"]);
}

#[test]
fn two_new_objects_of_one_name_are_both_kept_with_their_references() {
    let ours = "new Guard_0; Guard_0 hp 1; A squad (@Guard_0); A target @Guard_0";
    let theirs = |name| {
        format!(
            "new {name}; {name} hp 2; {name}:torch power 5; {name} target @{name}; B post @{name}; B target @{name}"
        )
    };
    let expected = format!("{ours}; {}; A squad (@Guard_0,@Guard_1)", theirs("Guard_1"));
    let merged = check("new A; new B", [ours, &(theirs("Guard_0") + "; A squad (@Guard_0)")], &expected, &[]);
    assert_eq!(merged.renamed, [("/Game/Level.Guard_0".to_owned(), "/Game/Level.Guard_1".to_owned())]);

    _ = check("new A", ["new Guard_0", "new Guard_0; new Guard_1"], "new Guard_0; new Guard_2; new Guard_1", &[]);
    let picked = "new Guard_0; Guard_0 hp 4";
    _ = check("new A", [picked, &format!("{picked}; A hp 1")], &format!("{picked}; A hp 1"), &[]);
    let merged = check("new A", ["new X; X hp 1", "new X; X hp 2"], "new X; X hp 1; new X_0; X_0 hp 2", &["X_0 @name"]);
    assert_eq!(merged.conflicts[0].kind, ConflictKind::SameName);
}

#[test]
fn later_edits_of_a_branch_reach_its_object_that_a_merge_has_renamed() {
    for (extension, our_hp) in [("json", "; Guard_0 hp 1"), ("upkg", "")] {
        let mut base = edited(&[], extension, || play("new A"));
        let mut ours = edited(&base, extension, || play(&format!("new Guard_0; A target @Guard_0{our_hp}")));
        let mut expected = ours.clone();
        // As in a rebase: each commit of theirs, and what it must amount to.
        for (commit, effect) in [
            ("new Guard_0", "new Guard_1"),
            ("Guard_0 hp 2; A squad (@Guard_0)", "Guard_1 hp 2; A squad (@Guard_1)"),
            ("new Guard_1; Guard_0:torch power 3", "new Guard_2; Guard_1:torch power 3"),
            ("Guard_1 hp 4; rename Guard_0 Chief", "Guard_2 hp 4; rename Guard_1 Chief"),
            ("delete Guard_1; Chief hp 5", "delete Guard_2; Chief hp 5"),
        ] {
            let theirs = edited(&base, extension, || play(commit));
            let (merged, file) = merge_bytes([&base, &ours, &theirs]);
            expected = edited(&expected, extension, || play(effect));
            assert_eq!((places(&merged), contents_of(&file)), (vec![], contents_of(&expected)), "{commit}");
            // What the merge has recorded must outlast a save.
            (base, ours) = (theirs, edited(&file, extension, || ()));
        }
    }
}

#[test]
fn a_package_that_both_sides_added_is_merged_without_a_base() {
    let sides = ["new A; A hp 1; A badge 1; new Guard_0; Guard_0 hp 1", "new A; A tags (x); A badge 2; new Guard_0"];
    _ = check("", sides, &format!("{}; A tags (x); new Guard_1", sides[0]), &["A badge"]);
}

#[test]
fn what_follows_from_a_deletion_is_no_conflict() {
    let base = "new A; new B; new C; new D; A target @B; A squad (@B); A post @B; C target @B; B target @C";
    _ = check(base, ["delete B", "delete C"], "delete B; delete C", &[]);
    let theirs = "A target @D; A post @D; A squad (@B,@D)";
    _ = check(base, ["delete B", theirs], &format!("{theirs}; delete B"), &[]);
    _ = check(base, ["delete B", "A hp 1"], "delete B; A hp 1", &[]);
}

#[test]
fn a_deleted_object_that_the_other_side_changed_or_uses_is_kept() {
    let base = "new A; new B; new C; new D; A target @B; A squad (@B,@C,@D); B:torch power 3";
    for (change, place, kind) in [
        ("B hp 5", "B hp", ConflictKind::DeletedAndChanged),
        ("B:torch power 4", "B:torch power", ConflictKind::DeletedAndChanged),
        ("D target @B", "D target", ConflictKind::DeletedAndUsed),
        ("D post @B", "D post", ConflictKind::DeletedAndUsed),
        ("new E B", "B:E @outer", ConflictKind::DeletedAndUsed),
    ] {
        for sides in [["delete B; delete C", change], [change, "delete B; delete C"]] {
            assert_eq!(check(base, sides, &format!("{change}; delete C"), &[place]).conflicts[0].kind, kind);
        }
    }
}

#[test]
fn the_order_of_siblings_merges() {
    let base = "new A; new B; new C; new D; new E";
    _ = check(base, ["first D; new X", "last B; new Y"], "first D; new X; last B; new Y", &[]);
    _ = check(base, ["first C", "last C"], "first C", &["C @order"]);
}

#[test]
fn parts_that_each_side_gave_an_instance_are_all_kept() {
    let base = "prefab P; spare S P; spare T P; copy P I";
    _ = check(base, ["spare X I; I:S power 1", "spare Y I"], "spare X I; I:S power 1; spare Y I", &[]);
    _ = check(base, ["spare X I", "delete I:T"], "spare X I; delete I:T", &[]);
    _ = check(base, ["P hp 4", "copy P J; J badge 1"], "P hp 4; copy P J; J badge 1", &[]);
}

#[test]
fn renames_and_moves_merge_with_edits() {
    let base = "new A; new B; new C; new D A";
    let edits = "A hp 1; A:D hp 2; A:torch power 3; B target @A:D; B post @A";
    for moves in ["rename A X", "move A:D C; rename A X; rename X Y", "rename A X; new A", "rename C Y; rename A C"] {
        _ = check(base, [moves, edits], &format!("{edits}; {moves}"), &[]);
        _ = check(base, [edits, moves], &format!("{edits}; {moves}"), &[]);
    }
    _ = check(base, ["rename A X", "move A B"], "rename A X; move X B", &[]);
    _ = check(base, ["rename A X", "rename A Y; Y hp 1"], "rename A X; X hp 1", &["X @name"]);
    _ = check(base, ["move B C", "move C B"], "move B C", &["C @outer"]);
    _ = check(base, ["delete B; new B", "B hp 1"], "B hp 1; rename B B_0; new B", &["B_0 hp", "B_0 @name"]);
}

#[test]
fn other_packages_find_an_object_by_any_address_that_it_has_had() {
    let base = edited(&[], "json", || play("new A; A hp 7; new B"));
    let sides = ["rename A X", "move A B"].map(|script| edited(&base, "json", || play(script)));
    let (_, merged) = merge_bytes([&base, &sides[0], &sides[1]]);
    for (level_file, name) in [(&base, "A"), (&sides[0], "X"), (&sides[1], "B:A")] {
        let user = in_new_realm(|| {
            let (_loaded, other) = (load(level_file), create_package("/Game/Other").unwrap());
            make::<Guard>(other, "User", |user| user.target = Some(guard(name)));
            crate::support::json(other)
        });
        in_new_realm(|| {
            let _loaded = (load(&merged), load(&user));
            assert_eq!(at::<Guard>("/Game/Other.User").borrow().target, Some(guard("B:X")), "{name}");
        });
    }
}

/// A version 1 file with one class, whose declaration and objects are given.
fn old_file(class: &str, objects: &[(&str, &str)]) -> Vec<u8> {
    let object = |(name, values): &(&str, &str)| {
        format!(r#""{name}": {{"class": "/Script/g.Box", "properties": {{{values}}}}}"#)
    };
    let objects = Vec::from_iter(objects.iter().map(object)).join(",");
    format!(
        r#"{{"uobject": 1, "package": "/G/L", "objects": {{{objects}}}, "classes": {{"/Script/g.Box": {{{class}}}}}}}"#
    )
    .into()
}

fn listing(file: &[u8]) -> String {
    Document::read(file).unwrap().to_string()
}

#[test]
fn files_of_version_1_merge_and_stay_of_that_version() {
    let class = r#""version": 0, "properties": {"gold": "u32", "next": "object"}"#;
    let base = old_file(class, &[("A", ""), ("Z", "")]);
    let ours = old_file(class, &[("A", r#""next": "Box_0""#), ("Box_0", r#""gold": 1"#), ("Z", "")]);
    let theirs = old_file(class, &[("A", r#""gold": 5"#), ("Box_0", r#""gold": 2"#), ("Z", r#""next": "Box_0""#)]);
    let (merged, file) = merge_bytes([&base, &ours, &theirs]);
    let objects = [
        ("A", r#""gold": 5, "next": "Box_0""#),
        ("Box_0", r#""gold": 1"#),
        ("Box_1", r#""gold": 2"#),
        ("Z", r#""next": "Box_1""#),
    ];
    assert_eq!((places(&merged), listing(&file)), (vec![], listing(&old_file(class, &objects))));
    assert_mentions(String::from_utf8_lossy(&file), &[r#""uobject": 1"#]);

    let base = br#"{"uobject": 1, "package": "/Game/Level", "objects": {"A": {"class": "/Script/package.Guard"}}}"#;
    let ours = String::from_utf8_lossy(base).replace("Guard\"", r#"Guard", "properties": {"hp": 3}"#);
    let theirs = edited(base, "json", || play("A tags (x); rename A B"));
    let (merged, file) = merge_bytes([base, ours.as_bytes(), &theirs]);
    let expected = edited(&theirs, "json", || play("B hp 3"));
    assert_eq!((places(&merged), contents_of(&file)), (vec![], contents_of(&expected)));
}

#[test]
fn edits_of_a_package_that_the_other_side_has_moved_can_follow_it() {
    let class = r#""version": 0, "properties": {"gold": "u32"}"#;
    let [base, theirs] = ["", r#""gold": 5"#].map(|values| old_file(class, &[("A", values), ("B", "")]));
    let stub = br#"{"uobject": 2, "package": "/G/L", "moved": {"/G/L#0": "/G/M#0"}}"#;
    let (merged, file) = merge_bytes([&base, stub, &theirs]);
    assert_eq!((places(&merged), listing(&file)), (vec!["/G/L @name".to_owned()], listing(&theirs)));

    let moved = |file| String::from_utf8_lossy(file).replace("/G/L", "/G/M");
    let (merged, file) = merge_bytes([&base, moved(&base).as_bytes(), &theirs]);
    assert_eq!((places(&merged), listing(&file)), (vec![], listing(moved(&theirs).as_bytes())));
}

#[test]
fn sides_whose_classes_differ_lose_no_value() {
    let class = |version, members| format!(r#""version": {version}, "properties": {{{members}}}"#);
    let base = old_file(&class(0, r#""gold": "u32""#), &[("A", r#""gold": 1"#), ("B", "")]);
    let ours = old_file(&class(0, r#""x": "bool", "gold": "f32""#), &[("A", r#""gold": 1.0, "x": true"#), ("B", "")]);
    let theirs =
        old_file(&class(0, r#""gold": "u32", "y": "text""#), &[("A", r#""gold": 1, "y": "z""#), ("B", r#""gold": 8"#)]);
    let (merged, file) = merge_bytes([&base, &ours, &theirs]);
    assert_eq!(places(&merged), [""; 0]);
    assert_mentions(listing(&file), &["x = true\n  gold = 1.0\n  y = \"z\"", "L.B (/Script/g.Box)\n  gold = 8"]);

    // What one side has migrated is not mixed with what the other has not.
    let ours = old_file(&class(1, r#""gold": "u32""#), &[("A", r#""gold": 100"#), ("B", "")]);
    let (merged, file) = merge_bytes([&base, &ours, &theirs]);
    assert_eq!(places(&merged), ["/G/L.A @class"]);
    assert_mentions(listing(&file), &["@version = 1\n  gold = 100", "L.B (/Script/g.Box)\n  gold = 8"]);
}

/// One change. `is_free` says which guards may be touched in which way, and `badge` is unused so far.
fn random_change(random: &mut Rng, badge: u32, is_free: &dyn Fn(u32, u32) -> bool) {
    // By badge, so that a seed does the same whatever the names and the order have become.
    let mut all = guards();
    all.retain(|guard| is_free(guard.borrow().badge, 9));
    all.sort_by_key(|guard| guard.borrow().badge);
    let (way, tag) = (random.u32(..9), format!("t{badge}"));
    let (Some(one), Some(other)) = (random.choice(&all).copied(), random.choice(&all).copied()) else { return };
    if !is_free(one.borrow().badge, way) {
        return;
    }
    match way {
        0 => one.edit("hp", badge).unwrap(),
        1 => one.edit("torch.power", badge).unwrap(),
        2 => one.edit_with(|it| it.tags.insert(random.usize(..=it.tags.len()), tag)).unwrap(),
        3 => one.edit_with(|it| it.target = Some(other)).unwrap(),
        4 => {
            let new = make::<Guard>(level(), Name::NONE, |it| (it.badge, it.target) = (badge, Some(other)));
            one.edit_with(|it| (it.squad.push(new), it.post = Soft::new(&new.path()).unwrap())).map(drop).unwrap();
        }
        5 => one.rename(one.outer(), &*tag).unwrap(),
        6 => _ = one.rename(other, one.name()),
        7 => one.move_before(None).unwrap(),
        _ => delete(one.erase()).unwrap(),
    }
}

fn random_base(extension: &str) -> Vec<u8> {
    let script = (0..6)
        .map(|n| format!("new G{n}; G{n} badge {n}; G{n} tags (a,b); G{n} squad (@G0); G{n} target @G{};", n / 2));
    edited(&[], extension, || play(&String::from_iter(script)))
}

fn random_changes(seed: u64, side: u32, is_free: &dyn Fn(u32, u32) -> bool) {
    let mut random = Rng::with_seed(seed * 2 + u64::from(side));
    (0..12).for_each(|step| random_change(&mut random, 100 * (side + 1) + step, is_free));
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("UOBJECT_MERGE_SEEDS").map_or(10, |count| count.parse().unwrap())
}

#[test]
fn changes_that_do_not_meet_give_what_making_one_after_the_other_gives() {
    let by_badge = |file: &[u8]| {
        in_new_realm(|| {
            let _loaded = load(file);
            let badge = |guard: Option<Obj<Guard>>| guard.map(|guard| guard.borrow().badge);
            let describe = |guard: Obj<Guard>| {
                let (it, name) =
                    (guard.borrow(), Some(guard.name().to_string()).filter(|name| !name.starts_with("Guard")));
                let squad = Vec::from_iter(it.squad.iter().map(|&member| badge(Some(member))));
                let links = [it.target, it.post.get(), guard.outer().and_then(|outer| outer.cast())].map(badge);
                (it.badge, format!("{name:?} {} {} {:?} {squad:?} {links:?}", it.hp, it.torch.borrow().power, it.tags))
            };
            BTreeMap::from_iter(guards().into_iter().map(describe))
        })
    };
    for seed in seeds() {
        let extension = ["upkg", "json"][seed as usize % 2];
        let change = |side: u32| {
            random_changes(seed, side, &|badge, way| match way {
                9 => badge < 100 || badge / 100 == side + 1,
                6 => side == 0 && badge < 100,
                7 | 8 => false,
                _ => badge >= 100 || (badge + way) % 2 == side,
            });
        };
        let base = random_base(extension);
        let [ours, theirs] = [0, 1].map(|side| edited(&base, extension, || change(side)));
        let expected = by_badge(&edited(&ours, extension, || change(1)));
        for [ours, theirs] in [[&ours, &theirs], [&theirs, &ours]] {
            let (merged, file) = merge_bytes([&base, ours, theirs]);
            assert_eq!((places(&merged), by_badge(&file)), (vec![], expected.clone()), "seed {seed}");
        }
    }
}

#[test]
fn any_changes_give_a_file_that_loads_and_has_all_new_objects() {
    let new_badges = |file: &[u8]| {
        in_new_realm(|| {
            let _loaded = load(file);
            let mut badges = Vec::from_iter(guards().iter().map(|it| it.borrow().badge).filter(|&badge| badge >= 100));
            badges.sort_unstable();
            badges
        })
    };
    for seed in seeds() {
        let extension = ["upkg", "json"][seed as usize % 2];
        let base = random_base(extension);
        let [ours, theirs] = [0, 1].map(|side| edited(&base, extension, || random_changes(seed, side, &|_, _| true)));
        for sides in [[&ours, &base], [&base, &ours]] {
            let (merged, file) = merge_bytes([&base, sides[0], sides[1]]);
            assert_eq!((places(&merged), contents_of(&file)), (vec![], contents_of(&ours)), "seed {seed}");
        }
        let [(merged, file), (swapped, _)] =
            [[&ours, &theirs], [&theirs, &ours]].map(|[a, b]| merge_bytes([&base, a, b]));
        assert_eq!(merged.conflicts.is_empty(), swapped.conflicts.is_empty(), "seed {seed}");
        contents_of(&file);
        assert_eq!(new_badges(&file), [new_badges(&ours), new_badges(&theirs)].concat(), "seed {seed}");
    }
}
