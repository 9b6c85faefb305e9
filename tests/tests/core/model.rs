//! Random creates, recycles, renames, destroys and finds, against a plain map.

use std::collections::BTreeMap;

use fastrand::Rng;
use uobject::prelude::*;
use uobject::{ErrorKind, Result};

use crate::support::*;

#[uclass]
struct Cell {
    value: u32,
}

#[uclass]
struct Tagged {
    #[base]
    cell: Cell,
    tag: String,
}

/// Few enough to clash often, also with generated names.
const NAMES: [&str; 10] = ["a", "A", "b", "b_1", "B_1", "b_01", "Cell_0", "cell_3", "Cell_40", "Tagged_2"];

/// The names from the package down, in lower case.
type Key = Vec<String>;

#[derive(Clone)]
struct Entry {
    handle: Obj<Cell>,
    name: String,
    class: &'static Class,
    value: u32,
}

struct Model {
    rng: Rng,
    live: BTreeMap<Key, Entry>,
    dead: Vec<Obj<Cell>>,
}

fn child(outer: &Key, name: &str) -> Key {
    outer.iter().cloned().chain([name.to_ascii_lowercase()]).collect()
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

impl Model {
    fn any_object(&mut self) -> Option<(Key, Entry)> {
        self.rng.choice(self.live.iter()).map(|(key, entry)| (key.clone(), entry.clone()))
    }

    fn any_outer(&mut self) -> (Key, Obj<Object>) {
        let object = self.any_object().filter(|_| self.rng.bool());
        object.map_or((Key::new(), level().upcast()), |(key, entry)| (key, entry.handle.upcast()))
    }

    /// One in four asks for a generated name.
    fn any_name(&mut self) -> Name {
        if self.rng.u8(..4) == 0 { Name::NONE } else { Name::new(self.rng.choice(NAMES).unwrap()).unwrap() }
    }

    fn occupant(&self, outer: &Key, name: Name) -> Option<Entry> {
        self.live.get(&child(outer, &name.to_string())).cloned()
    }

    /// The key of an object that was just given `asked`, and its name. A generated one must be free.
    fn place(&self, outer: &Key, asked: Name, handle: Obj<Cell>) -> (Key, String) {
        let name = if asked.is_none() { handle.name() } else { asked };
        assert!(!asked.is_none() || (name.stem() == handle.class().name() && self.occupant(outer, name).is_none()));
        (child(outer, &name.to_string()), name.to_string())
    }

    fn take_tree(&mut self, root: &Key) -> Vec<(Key, Entry)> {
        self.live.extract_if(.., |key, _| key.starts_with(root)).collect()
    }

    fn create(&mut self) {
        let ((outer_key, outer), name) = (self.any_outer(), self.any_name());
        let template = self.any_object().filter(|_| self.rng.bool()).map(|(_, entry)| entry);
        let (result, class, value) = match (&template, self.rng.bool()) {
            (Some(template), _) => (new_object(outer, name, Some(template.handle)), template.class, template.value),
            (None, true) => (new_object::<Cell>(outer, name, None), Cell::static_class(), 0),
            (None, false) => {
                (new_object::<Tagged>(outer, name, None).map(|new| new.upcast()), Tagged::static_class(), 0)
            }
        };
        let handle = match self.occupant(&outer_key, name) {
            Some(old) if old.class != class => return assert_eq!(kind(result), Some(ErrorKind::NameTaken)),
            Some(old) if template.is_some_and(|template| template.handle == old.handle) => {
                return assert_eq!(kind(result), Some(ErrorKind::Cycle));
            }
            Some(old) => result.inspect(|&new| assert_eq!(new, old.handle)).unwrap(),
            None => result.inspect(|new| assert!(!self.dead.contains(new))).unwrap(),
        };
        assert_eq!(handle.borrow().value, value);
        let (value, (key, name)) = (self.rng.u32(..), self.place(&outer_key, name, handle));
        handle.borrow_mut().value = value;
        self.live.insert(key, Entry { handle, name, class, value });
    }

    fn rename(&mut self) {
        let Some((old_key, entry)) = self.any_object() else { return };
        let ((outer_key, outer), name) = (self.any_outer(), self.any_name());
        let result = entry.handle.rename(outer, name);
        if outer_key.starts_with(&old_key) {
            return assert_eq!(kind(result), Some(ErrorKind::Cycle));
        }
        if self.occupant(&outer_key, name).is_some_and(|other| other.handle != entry.handle) {
            return assert_eq!(kind(result), Some(ErrorKind::NameTaken));
        }
        result.unwrap();
        let mut moved = self.take_tree(&old_key);
        let new_key;
        (new_key, moved[0].1.name) = self.place(&outer_key, name, entry.handle);
        self.live.extend(moved.into_iter().map(|(key, entry)| ([&new_key, &key[old_key.len()..]].concat(), entry)));
    }

    fn destroy(&mut self) {
        let Some((key, entry)) = self.any_object() else { return };
        entry.handle.destroy().unwrap();
        let gone = self.take_tree(&key);
        self.dead.extend(gone.into_iter().map(|(_, entry)| entry.handle));
    }

    fn find(&mut self) {
        let ((outer_key, outer), name) = (self.any_outer(), self.any_name());
        assert_eq!(find_object(outer, name.to_string()), self.occupant(&outer_key, name).map(|entry| entry.handle));
    }

    fn compare(&self) {
        for (key, Entry { handle, name, class, value }) in &self.live {
            assert_eq!((&handle.name().to_string(), handle.class(), handle.borrow().value), (name, *class, *value));
            let path = format!("/game/level.{}", key.join("."));
            assert_eq!(handle.path().to_ascii_lowercase().replace(':', "."), path);
            assert_eq!(find_by_path(&path), Some(*handle));
            let inside = self.live.keys().filter(|other| other.len() == key.len() + 1 && other.starts_with(key));
            assert_eq!(handle.inner_objects().count(), inside.count());
        }
        assert_eq!(objects::<Cell>().count(), self.live.len());
        assert_eq!(Cell::static_class().object_count() + Tagged::static_class().object_count(), self.live.len());
        assert!(!self.dead.iter().any(Obj::is_alive));
    }
}

#[test]
fn the_table_behaves_like_a_map_of_paths() {
    for seed in 0..40 {
        println!("seed {seed}");
        Realm::new().enter(|| {
            let mut model = Model { rng: Rng::with_seed(seed), live: BTreeMap::new(), dead: Vec::new() };
            for step in 1..=1000 {
                match model.rng.u8(..10) {
                    0..5 => model.create(),
                    5..7 => model.rename(),
                    7 => model.destroy(),
                    _ => model.find(),
                }
                // A look-up hashes generated names, so most steps must go without this.
                if step % 100 == 0 {
                    model.compare();
                }
            }
        });
    }
}
