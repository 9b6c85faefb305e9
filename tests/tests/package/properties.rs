//! Random graphs come back as they were.

use std::time::Duration;

use proptest::collection::{hash_map, hash_set, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use uobject::package::Document;
use uobject::prelude::*;

use crate::classes::*;
use crate::support::*;

fn seeded() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn assert_formats_convert(package: Obj<Package>) {
    let saved = FORMATS.map(|format| bytes(package, format));
    for (source, format, expected) in [(&saved[0], FORMATS[1], &saved[1]), (&saved[1], FORMATS[0], &saved[0])] {
        let mut converted = Vec::new();
        Document::read(&source[..]).unwrap().write(&mut converted, format).unwrap();
        assert_eq!(&converted, expected);
    }
}

/// Each object's path, archetype and properties, with references as paths.
fn describe(package: Obj<Package>) -> Vec<String> {
    let describe = |object: Obj<Object>| format!("{object} {:?} {:?}", object.archetype(), &*object.reflect().unwrap());
    let mut all: Vec<_> = package.nested_objects().map(describe).collect();
    all.sort();
    all
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn values_survive(
        integers in any::<(i8, u8, i16, u32, i64, i128, u128)>(),
        (single, double, seconds, nanoseconds, damage) in (any::<u32>(), any::<u64>(), any::<u64>(), 0..1_000_000_000u32, any::<u8>()),
        (letter, text, maybe) in (any::<char>(), vec(any::<char>(), 0..12), any::<Option<Option<u16>>>()),
        (set, scores) in (hash_set(any::<i32>(), 0..20), hash_map(".{0,4}", any::<f64>(), 0..4)),
    ) {
        let fill = |all: &mut Everything| {
            (all.tiny, all.byte, all.short, all.count, all.long, all.huge, all.vast) = integers;
            (all.single, all.double) = (f32::from_bits(single), f64::from_bits(double));
            (all.delay, all.damage) = (Duration::new(seconds >> (damage % 64), nanoseconds), Damage::from_bits_retain(damage));
            (all.letter, all.text, all.maybe) = (letter, text.iter().collect(), maybe);
            (all.set, all.scores) = (set.clone(), scores.clone());
        };
        in_new_realm(|| {
            make(level(), "All", fill);
            assert_formats_convert(level());
            after_trip(level(), |_| {
                let expected = make(None, "Expected", fill);
                assert!(at::<Everything>("/Game/Level.All").reflect().unwrap().same(&*expected.reflect().unwrap()));
            });
        });
    }

    #[test]
    fn graphs_with_templates_survive(steps in vec((0..7u8, any::<usize>(), any::<usize>()), 1..60)) {
        in_new_realm(|| {
            let mut all = vec![make::<Enemy>(level(), Name::NONE, |_| {})];
            for (step, (action, a, b)) in steps.into_iter().enumerate() {
                let (a, b) = (all[a % all.len()], all[b % all.len()]);
                match action {
                    0 => all.push(make(a, format!("Named{step}"), |_| {})),
                    1 => {
                        a.set_flags(ObjectFlags::ARCHETYPE, true).unwrap();
                        all.push(new_object(level(), Name::NONE, Some(a)).unwrap());
                    }
                    2 => a.borrow_mut().target = Some(b.upcast()),
                    3 => a.borrow_mut().friends.push(b.upcast()),
                    4 => a.borrow_mut().stats.armor = step as u8 % 7,
                    5 => a.borrow().mesh.borrow_mut().size = step as u32 % 4,
                    _ => {
                        let gear = make::<Mesh>(a, Name::NONE, |gear| gear.owner = b.downgrade());
                        a.borrow_mut().gear.push(gear);
                    }
                }
            }
            assert_formats_convert(level());
            let expected = describe(level());
            after_trip(level(), |loaded| assert_eq!(describe(loaded.package()), expected));
        });
    }
}
