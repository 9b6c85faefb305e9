//! Any bytes are refused, or are a patch that prints, that can be sent on, and that either does not fit or can be taken
//! back.
#![no_main]

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use uobject::prelude::*;
use uobject::reflect::{Patch, Type};
use uobject_fuzz::{mutate, mutator};

#[uenum]
#[derive(Clone, Debug, Default, PartialEq)]
enum Tree {
    #[default]
    Leaf,
    Fork(char, Vec<Tree>),
}

type Sample = (u8, Vec<Vec<String>>, BTreeMap<u8, Option<[i32; 2]>>, BTreeSet<String>, Tree);

fn sample(random: &mut Rng) -> Sample {
    let words = |random: &mut Rng| (0..random.u8(..4)).map(|_| random.char('a'..'d').to_string()).collect::<Vec<_>>();
    let lists = (0..random.u8(2..5)).map(|_| words(random)).collect();
    let map = (0..3).map(|_| (random.u8(..3), random.bool().then(|| [random.i32(..), 3]))).collect();
    let tree = (0..random.u8(..4)).fold(Tree::Leaf, |tree, _| Tree::Fork('x', vec![tree; random.usize(1..3)]));
    (random.u8(..2), lists, map, words(random).into_iter().collect(), tree)
}

fn start() -> Sample {
    let map = [(0, None), (1, Some([2, 3]))].into();
    (1, vec![vec!["a".into(), "b".into()], vec![]], map, ["a".into()].into(), Tree::Fork('x', vec![Tree::Leaf]))
}

fn read(bytes: &[u8]) -> uobject::Result<Patch> {
    match bytes.first() {
        Some(b'[') => Patch::read_from(Type::of::<Sample>(), &mut serde_json::Deserializer::from_slice(bytes)),
        _ => Patch::read_from(Type::of::<Sample>(), &mut postcard::Deserializer::from_bytes(bytes)),
    }
}

mutator!(
    |bytes, random| if bytes.starts_with(b"[") { mutate::json(bytes, random) } else { mutate::byte(bytes, random) },
    |random| {
        let patch = Patch::between(&start(), &sample(random)).unwrap();
        if random.bool() {
            serde_json::to_vec(&patch).unwrap()
        } else {
            postcard::to_extend(&patch, Vec::new()).unwrap()
        }
    }
);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(patch) = read(bytes) else { return };
    let (printed, sent) = (patch.to_string(), postcard::to_extend(&patch, Vec::new()).unwrap());
    let again = Patch::read_from(Type::of::<Sample>(), &mut postcard::Deserializer::from_bytes(&sent)).unwrap();
    assert_eq!(again.to_string(), printed);
    let mut value = start();
    if let Ok(inverse) = patch.apply(&mut value) {
        inverse.apply(&mut value).unwrap();
    }
    assert_eq!(value, start(), "{printed}");
});
