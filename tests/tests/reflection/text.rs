//! Property text: how values print, what else is read, and what is refused.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use uobject::ErrorKind::*;
use uobject::prelude::*;
use uobject::reflect::{Reflect, Value};

use crate::fixtures::*;
use crate::support::{assert_fails, assert_survives, fresh, on_a_small_stack, parse, text_of};

#[track_caller]
fn assert_reads<T: Reflect + PartialEq + std::fmt::Debug>(expected: T, texts: &[&str]) {
    for text in texts {
        assert_eq!(parse::<T>(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn values_print_in_unreal_syntax() {
    let stats = Stats { armour: 7, resist: [0.1, -0.0, 1e30], is_boss: true, tags: Vec::new() };
    let cases: &[(&dyn Value, &str)] = &[
        (&stats, "(armour=7,resist=(0.1,-0.0,1e30),is_boss=True,tags=)"),
        (&(f32::NAN, f64::NEG_INFINITY, 50.0), "(NaN,-inf,50.0)"),
        (&" a \"b\", c".to_owned(), " a \"b\", c"),
        (&vec![String::new(), "a\"\\\n\u{1b}".to_owned()], r#"("","a\"\\\n\u001B")"#),
        (&Vec::<u8>::new(), "()"),
        (&vec![Shape::Point, Shape::Circle { radius: 2.0 }, Shape::Size(1, 2)], "(Point,Circle(radius=2.0),Size(1,2))"),
        (&(None::<u8>, Some(5), Some(None::<u8>), Some(Mood::None)), "(None,5,Some(None),Some(None))"),
        (&Some("None".to_owned()), "Some(\"None\")"),
        (&(Damage::FIRE | Damage::ACID, Damage::empty(), Damage::from_bits_retain(0x82)), "(FIRE|ACID,0,ICE|0x80)"),
        (&(Duration::from_millis(1500), Duration::from_secs(10), Duration::ZERO), "(1.5s,10s,0s)"),
    ];
    for (value, text) in cases {
        assert_eq!(text_of(*value), *text);
    }
}

#[test]
fn hash_containers_print_sorted() {
    let numbers: HashSet<i32> = (-2..12).collect();
    assert_eq!(text_of(&numbers), "(-2,-1,0,1,2,3,4,5,6,7,8,9,10,11)");
    let cells = HashMap::from([((10, 1), 'c'), ((2, 5), 'b'), ((2, -1), 'a')]);
    assert_eq!(text_of(&cells), r#"(((2,-1), "a"),((2,5), "b"),((10,1), "c"))"#);
    assert_eq!(text_of(&HashSet::from([Mood::None, Mood::Calm, Mood::VeryAngry])), "(Calm,VeryAngry,None)");
}

#[test]
fn leaves_read_as_ini_files_spell_them() {
    assert_reads(true, &["True", "true", "YES", "on", "1", " True\r\n", "\"True\""]);
    assert_reads(false, &["False", "no", "Off", "0"]);
    assert_reads(255u8, &["255", "+255", "0xFF", "0Xff", "255.000000", "255.f", "0255"]);
    assert_reads(i128::MIN, &["-0x80000000000000000000000000000000"]);
    assert_reads(1.0f32, &["1", "1.f", "1.0F", "1.000000", "+1", "1e0", ".1e1"]);
    assert_reads(f64::INFINITY, &["inf", "Infinity"]);
    assert_reads(Mood::VeryAngry, &["VeryAngry", "very_angry", "EMood::VeryAngry", "\"VeryAngry\""]);
    assert_reads(Damage::FIRE | Damage::ICE, &["FIRE|ICE", "ice | fire", "3", "FIRE|0x2"]);
    assert_reads(Damage::empty(), &["", "0", "None"]);
    assert_reads(Duration::from_millis(250), &["0.25", ".25f", "0.25s", "250ms", "250000 us", "0.2500000001s"]);
    assert_reads(Key(Name::new("SpaceBar").unwrap()), &["SpaceBar", "(SpaceBar)", "(\"SpaceBar\")"]);
    assert_reads(None::<i32>, &["", "None", " none "]);
    assert_reads(Some(5), &["5", "Some(5)"]);
}

#[test]
fn a_number_that_may_be_thousands_is_not_guessed() {
    assert_reads(12, &["12.000000", "12.0", "12.00", "12.000f", "1.2e1"]);
    assert_reads(0, &["0.000"]);
    assert_reads(1.0, &["1.000"]);
    for text in ["1.000", "-12.000", "1.500", "1,000"] {
        assert_fails(parse::<i32>(text), Syntax, &[text, "ambiguous", "thousands"]);
    }
    for text in ["1.000.000", "1,000,000", "1 000 000", "1'000'000", "1_000_000"] {
        assert_fails(parse::<u32>(text), Syntax, &["thousands separators", "write 1000000"]);
    }
    assert_fails(parse::<Stats>("(armour=1.000)"), Syntax, &["`armour`", "thousands"]);
    assert_fails(parse::<Damage>("1.000"), Syntax, &["thousands"]);
    assert_fails(parse::<f32>("1,000"), Syntax, &["thousands"]);
    assert_fails(parse::<f32>("1,5"), Syntax, &["not a comma"]);
    assert_fails(parse::<Vec<u32>>("(5, 1,000)"), Syntax, &["`1,000`", "two numbers"]);
    assert_eq!(parse::<Vec<u32>>("(1, 000,001,100,200,0)").unwrap(), [1, 0, 1, 100, 200, 0]);
}

#[test]
fn a_character_past_16_bits_has_two_escapes() {
    let texts = r#"("\U0001F600", "\uD83D\uDE00", "C:\Users\Us", "\U0000D83D", "\U+001F600")"#;
    assert_eq!(parse::<Vec<String>>(texts).unwrap(), ["😀", "😀", r"C:\Users\Us", r"\U0000D83D", r"\U+001F600"]);
}

#[test]
fn strings_are_verbatim_alone_and_quoted_or_bare_inside() {
    assert_reads("\"a\\n\" ".to_owned(), &["\"a\\n\" "]);
    assert_reads("Hi, you".to_owned(), &[r#"NSLOCTEXT("[/Script/A]", "7F", "Hi, you")"#, r#"INVTEXT("Hi, you")"#]);
    let texts = r#"( two words , "it\'s" , LOCTEXT("k", "x"), "C:\users\me", "\uD83D\uDE00\u00e9", f(a,b), , )"#;
    assert_eq!(parse::<Vec<String>>(texts).unwrap(), ["two words", "it's", "x", r"C:\users\me", "😀é", "f(a,b)", ""]);
}

#[test]
fn members_come_in_any_order_and_spelling_and_the_rest_stay() {
    let mut stats = Stats { armour: 9, resist: [1.0; 3], is_boss: false, tags: vec!["old".into()] };
    let value: &mut dyn Value = &mut stats;
    value.set_text("(\n\tbIsBoss = true,\r\n\tResist[1]=2.f, Labels[2]=c, Tags[1]=b,\n)").unwrap();
    assert_eq!(text_of(value), r#"(armour=9,resist=(1.0,2.0,1.0),is_boss=True,tags=("old","b","c"))"#);
    value.set_text("(Tags=,Armour=1)").unwrap();
    assert_eq!(text_of(value), "(armour=1,resist=(1.0,2.0,1.0),is_boss=True,tags=)");
}

#[test]
fn containers_are_replaced() {
    let mut all = (vec![1, 2, 3], BTreeSet::from([1]), HashMap::from([(1, 1)]));
    (&mut all as &mut dyn Value).set_text("((4,),(6,5,6),((7, 8),))").unwrap();
    assert_eq!(all, (vec![4], BTreeSet::from([5, 6]), HashMap::from([(7, 8)])));
}

#[test]
fn errors_give_the_column_the_place_and_what_was_expected() {
    let cases: &[(&str, _, &[&str])] = &[
        ("(armor=1)", NotFound, &["column 2", "Stats has no property `armor`", "did you mean `armour`?"]),
        ("(armour=300)", OutOfRange, &["column 9, in `armour`", "300 does not fit in u8"]),
        ("(armour=-1)", OutOfRange, &["-1 does not fit in u8"]),
        ("(armour=1.5)", Syntax, &["expected a whole number (u8), found `1.5`"]),
        ("(armour=)", Syntax, &["found nothing"]),
        ("(tags=(é),resist=(1,x,3))", Syntax, &["column 21, in `resist[1]`", "expected a number (f32)"]),
        ("(resist=(1,1e39,3))", OutOfRange, &["1e39 does not fit in f32"]),
        ("(resist=(1,2))", Syntax, &["expected 3 values for [f32; 3], found 2"]),
        ("(resist=(1,2,3,4))", Syntax, &["column 16", "found more"]),
        ("(resist[3]=1)", OutOfRange, &["index 3 is past the end"]),
        ("(armour[0]=1)", WrongType, &["u8 has no elements"]),
        ("(tags[99999999999]=a)", Limit, &["skips more than 1024"]),
        ("(tags=(\"a))", Syntax, &["column 8", "never closed"]),
        ("(tags[0]=a armour=1)", Syntax, &["column 18", "expected `,` or `)`"]),
        ("(armour=1,\n is_boss=maybe)", Syntax, &["line 2, column 10", "`True` or `False`"]),
        ("(armour=1", Syntax, &["column 10", "found the end of the text"]),
        ("(armour=1) x", Syntax, &["column 12", "expected the end of the value"]),
        ("armour=1", Syntax, &["column 1", "expected `(`"]),
    ];
    for (text, kind, parts) in cases {
        let mut stats = fresh::<Stats>();
        assert_fails(stats.set_text(text), *kind, parts);
        assert!(stats.same(&*fresh::<Stats>()), "{text} left {stats:?}");
    }
    assert_fails(parse::<Mood>("Clam"), NotFound, &["did you mean `Calm`?"]);
    assert_fails(parse::<Mood>("1"), NotFound, &["no variant `1`"]);
    assert_fails(parse::<Damage>("FIRE|ACD"), NotFound, &["did you mean `ACID`?"]);
    assert_fails(parse::<char>("ab"), Syntax, &["one character"]);
    assert_fails(parse::<i32>("-+1"), Syntax, &["whole number"]);
    assert_fails(parse::<Duration>("-1s"), Syntax, &["a duration"]);
    assert_fails(parse::<Duration>("99999999999999999999"), OutOfRange, &["Duration"]);
    assert_fails(parse::<u8>("\u{1b}[2J"), Syntax, &["`\\u{1b}[2J`"]);
}

#[cfg(unix)]
#[test]
fn a_file_path_that_is_not_unicode_is_refused_not_mangled() {
    use std::os::unix::ffi::OsStrExt;
    let path = std::path::PathBuf::from(std::ffi::OsStr::from_bytes(b"a\xff"));
    assert_fails((&path as &dyn Value).get_text(), WrongType, &["not Unicode"]);
}

#[test]
fn nesting_stops_at_128_levels() {
    on_a_small_stack(|| {
        let deepest = chain_of(128);
        assert_eq!(parse::<Chain>(&text_of(&deepest)).unwrap(), deepest);
        assert_fails((&chain_of(129) as &dyn Value).get_text(), Limit, &["more than 128 levels"]);
        assert_fails(parse::<Chain>(&"(next=".repeat(1_000_000)), Limit, &["more than 128 levels"]);
        assert_fails(parse::<Shape>(&"Group((".repeat(1_000_000)), Limit, &["more than 128 levels"]);
        assert_fails(parse::<Vec<String>>(&format!("(f{}", "(".repeat(1_000_000))), Limit, &["column 131"]);
    });
}

#[uclass]
struct Terrain {
    heights: [u64; 128 * 1024],
}

#[test]
fn a_value_larger_than_the_stack_is_read_and_written() {
    on_a_small_stack(|| {
        Realm::new().enter(|| {
            let terrain = spawn::<Terrain>("Terrain");
            terrain.reflect_mut().unwrap().set_text("(heights[70000]=5)").unwrap();
            let copy = spawn::<Terrain>("Copy");
            copy.set_text("heights", &terrain.get_text("heights").unwrap()).unwrap();
            assert_eq!(copy.borrow().heights[70_000], 5);
        });
    });
}

#[uobject::test]
fn references_are_paths() {
    let (wolf, dragon) = (spawn::<Creature>("Wolf"), spawn::<Dragon>("Smaug"));
    spawn::<Rock>("Rock");
    for text in [
        "/Game/Level.Smaug",
        "\"/Game/Level.Smaug\"",
        "Dragon'/Game/Level.Smaug'",
        "Dragon'\"/Game/Level.Smaug\"'",
        "\"/Script/reflection.Dragon'/game/level.smaug'\"",
    ] {
        wolf.set_text("target", "None").unwrap();
        wolf.set_text("target", text).unwrap();
        wolf.set_text("", &format!("(rival={text},health=1)")).unwrap();
        assert_eq!(wolf.borrow().target, Some(dragon.upcast()));
        assert_eq!(wolf.get_text("rival").unwrap(), "/Game/Level.Smaug");
    }
    assert_survives(&vec![dragon]);
    assert_fails(wolf.set_text("target", "/Game/Level.Rock"), WrongType, &["/Game/Level.Rock", "Creature"]);
    assert_fails(wolf.set_text("target", "/Game/Level.Gone"), NotFound, &["no object `/Game/Level.Gone`"]);
    assert_fails(wolf.set_text("target", "Dragon'/Game/Level.Smaug"), Syntax, &["never closed"]);

    dragon.destroy().unwrap();
    assert_eq!([wolf.get_text("target").unwrap(), wolf.get_text("rival").unwrap()], ["None", "None"]);
}

#[uobject::test]
fn a_handle_of_another_realm_has_no_text() {
    let elsewhere = Realm::new();
    let stranger = elsewhere.enter(|| spawn::<Rock>("Rock"));
    assert_fails((&Some(stranger) as &dyn Value).get_text(), WrongRealm, &["realm"]);
}

#[uclass(path = "/Script/Zoo.Keeper")]
struct Keeper {
    #[uproperty(config)]
    stats: Stats,
    #[uproperty(config)]
    mood: Mood,
    #[uproperty(config)]
    shape: Shape,
}

#[uobject::test]
fn config_skips_unknown_members_and_takes_variants_by_position() -> uobject::Result<()> {
    let mut config = Config::new();
    let lines = [
        "[/Script/Zoo.Keeper]",
        r#"Stats=(Gone[1]=(a="),",b=f(x)),Armour=8)"#,
        "Mood=1",
        "Shape=Circle(gone=1,radius=x)",
    ];
    config.add_text("zoo", lines.join("\n"))?;
    let warnings: Vec<_> = set_config(config)?.iter().map(ToString::to_string).collect();
    let keeper = default_object::<Keeper>().borrow();
    assert_eq!((keeper.stats.armour, keeper.mood, &keeper.shape), (8, Mood::VeryAngry, &Shape::Point));
    assert_eq!(warnings.len(), 2, "{warnings:#?}");
    assert!(warnings[0].contains("no property `Gone`") && warnings[1].contains("expected a number"), "{warnings:#?}");
    Ok(())
}
