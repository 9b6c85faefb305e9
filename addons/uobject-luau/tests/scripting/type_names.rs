//! Seeded fuzzing of the types that a script's declarations spell out.

use fastrand::Rng;
use uobject::ErrorKind;
use uobject::prelude::*;
use uobject::reflect::Type;
use uobject_luau::{ScriptError, Scripts};

use crate::fixtures::stage;

fn declare(scripts: &Scripts, class: &str, ty: &str) -> Result<&'static Type, ScriptError> {
    let source = format!("Enemy.extend('{class}', {{ properties = {{ fuzzed = {{ type = '{ty}' }} }} }})");
    scripts.load(&format!("{class}.luau"), &source)?;
    Ok(find_class(&format!("/Script/Mods.{class}")).unwrap().own_properties()[0].ty())
}

/// A type, and a way to spell it.
fn random_type(random: &mut Rng, depth: u32) -> (&'static Type, String) {
    if depth == 0 {
        return match random.bool() {
            true => (Type::of::<u8>(), "u8".into()),
            false => (Type::of::<String>(), " string".into()),
        };
    }
    let (inner, text) = random_type(random, depth - 1);
    match random.u8(..3) {
        0 => (Type::option_of(inner).unwrap(), format!("{text}? ")),
        1 => (Type::list_of(inner).unwrap(), format!("{{{text}}}")),
        _ => (Type::map_of(Type::of::<i64>(), inner).unwrap(), format!("{{ [i64]: {text}}}")),
    }
}

#[uobject::test]
fn a_spelling_gives_its_type_and_a_damaged_one_at_worst_an_error() {
    const DAMAGE: [&str; 9] = ["", "{", "}", "[", "]:", "?", "é", "<", "Enemy"];
    let ((scripts, _), mut random, mut refused) = (stage(), Rng::with_seed(1), 0);
    for round in 0..60 {
        let (ty, mut text) = random_type(&mut random, round % 4);
        assert_eq!(declare(&scripts, &format!("Sound{round}"), &text).unwrap(), ty, "{text}");
        for turn in 0..4 {
            let at = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.ceil_char_boundary(at + random.usize(..3));
            text.replace_range(at..end, DAMAGE[random.usize(..DAMAGE.len())]);
            let class = format!("Damaged{round}x{turn}");
            if let Err(error) = declare(&scripts, &class, &text) {
                assert!(error.message().contains("fuzzed"), "{text}: {error}");
                assert!(find_class(&class).is_none());
                refused += 1;
            }
        }
    }
    assert!(refused > 100);
}

#[uobject::test]
fn a_type_nests_only_so_deep() {
    let (scripts, _) = stage();
    for text in ["{".repeat(100_000) + "u8" + &"}".repeat(100_000), "u8".to_owned() + &"?".repeat(100_000)] {
        assert_eq!(declare(&scripts, "Deep", &text).unwrap_err().kind(), ErrorKind::Limit);
    }
}
