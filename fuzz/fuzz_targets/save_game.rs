//! Any save game is refused and changes nothing, or leaves a level whose next save can be applied.
#![no_main]

use uobject::package::{Document, Format, SaveGame};
use uobject::prelude::*;
use uobject_fuzz::package::written;
use uobject_fuzz::{level, mutate, mutator};

mutator!(mutate::json, |random| {
    Realm::new().enter(|| {
        let level = level::load();
        let game = SaveGame::track(level).unwrap();
        level::play(level, random);
        game.document().map(|save| written(&save, Format::Json)).unwrap_or_default()
    })
});

fn apply(save: &Document) -> Option<Document> {
    let mut game = SaveGame::track(level::load()).unwrap();
    let before = level::state();
    let is_applied = game.apply(save).is_ok();
    ObjectArray::verify().unwrap();
    assert!(is_applied || level::state() == before);
    is_applied.then(|| game.document().expect("what was applied can be saved"))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(save) = Document::read(bytes) else { return };
    let Some(next) = Realm::new().enter(|| apply(&save)) else { return };
    let next = Document::read(&written(&next, Format::Binary)[..]).expect("what was saved can be read");
    Realm::new().enter(|| apply(&next)).expect("what was saved can be applied");
});
