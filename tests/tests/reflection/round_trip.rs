//! Every value comes back exactly, from property text and from serde formats.

use std::path::PathBuf;
use std::time::Duration;

use proptest::collection::{btree_map, btree_set, hash_map, hash_set, vec, vec_deque};
use proptest::option::of;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use uobject::Name;

use crate::fixtures::{Damage, Key, Mood, Shape, Stats};
use crate::support::{assert_survives, assert_survives_all_but_json, assert_survives_all_but_ron};

/// Text made of the pieces that mean something to the reader.
fn awkward() -> impl Strategy<Value = String> + Clone {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "\"", "\\", "'", "(", ")", ",", "=", "[", "]", " ", "\t", "\n", "\r", "\0", "\u{1b}", "\u{a0}", "\u{202e}",
        "\u{feff}", "None", "none", "Some(", "Some(x)", "INVTEXT(\"a\")", "NSLOCTEXT(\"a\",\"b\",\"c\")", "\\u0041",
        "u0041", "n", "é", "😀", ";", "//", "_7",
    ];
    let piece = prop_oneof![
        4 => proptest::sample::select(PIECES).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ];
    vec(piece, 0..4).prop_map(|pieces| pieces.concat())
}

fn name() -> impl Strategy<Value = Name> {
    awkward().prop_map(|text| Name::new(&text).unwrap())
}

fn any_f32() -> impl Strategy<Value = f32> + Clone {
    // The second is misread by whoever rounds its digits to an `f64` first.
    prop_oneof![any::<u32>().prop_map(f32::from_bits), Just(7.038531e-26), proptest::num::f32::ANY]
}

fn any_f64() -> impl Strategy<Value = f64> {
    prop_oneof![any::<u64>().prop_map(f64::from_bits), proptest::num::f64::ANY]
}

fn duration() -> impl Strategy<Value = Duration> {
    (prop_oneof![0..100u64, any::<u64>()], prop_oneof![Just(0), 0..1_000_000_000u32])
        .prop_map(|(seconds, nanoseconds)| Duration::new(seconds, nanoseconds))
}

fn shape() -> impl Strategy<Value = Shape> {
    let plain = prop_oneof![
        Just(Shape::Point),
        any_f32().prop_map(|radius| Shape::Circle { radius }),
        any::<(i32, i32)>().prop_map(|(width, height)| Shape::Size(width, height)),
        of(awkward()).prop_map(Shape::Some),
    ];
    plain.prop_recursive(3, 12, 3, |inner| vec(inner, 0..3).prop_map(Shape::Group))
}

fn stats() -> impl Strategy<Value = Stats> {
    (any::<(u8, bool)>(), [any_f32(), any_f32(), any_f32()], vec(awkward(), 0..3))
        .prop_map(|((armour, is_boss), resist, tags)| Stats { armour, resist, is_boss, tags })
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn numbers(single in any_f32(), double in any_f64(), whole: (i8, u16, i64, usize), wide: (i128, u128)) {
        assert_survives_all_but_ron(&wide);
        assert_survives(&single);
        assert_survives(&double);
        assert_survives(&(single, double, whole));
    }

    #[test]
    fn durations(span in duration()) {
        assert_survives(&span);
    }

    #[test]
    fn text_alone(text in awkward(), name in name(), character: char) {
        assert_survives(&PathBuf::from(&text));
        assert_survives(&text);
        assert_survives(&name);
        assert_survives(&character);
    }

    #[test]
    fn options(text in of(of(awkward())), name in of(name()), list in of(of(vec(of(of(awkward())), 0..3)))) {
        assert_survives_all_but_json(&text);
        assert_survives(&text.flatten());
        assert_survives(&name);
        assert_survives_all_but_json(&list);
    }

    #[test]
    fn sequences(lists in vec(vec(awkward(), 0..3), 0..3), queue in vec_deque((any::<char>(), name(), any::<bool>()), 0..3)) {
        assert_survives(&(Box::new(lists), [queue.clone(), queue], ((),), vec![(); 2]));
    }

    #[test]
    fn maps_and_sets(
        by_text in hash_map(awkward(), of(any_f32()), 0..4),
        by_tuple in btree_map((any::<i8>(), of(awkward())), hash_set(name(), 0..3), 0..4),
        by_set in btree_map(btree_set(duration(), 0..3), any::<bool>(), 0..3),
    ) {
        assert_survives(&(by_text, by_tuple, by_set));
    }

    #[test]
    fn structs_enums_and_flags(
        stats in of(stats()),
        shape in of(shape()),
        mood in of(proptest::sample::select(&[Mood::Calm, Mood::None][..])),
        key in of(name().prop_map(Key)),
        damage in of(any::<u8>().prop_map(Damage::from_bits_retain)),
    ) {
        assert_survives(&shape);
        assert_survives(&mood);
        assert_survives(&(stats, shape, mood, key, damage));
    }
}
