//! Large values and long chains on a 256 KiB stack.

use uobject::prelude::*;

use crate::support::*;

const MIB: usize = 1 << 20;
/// A million take half a minute in a debug build, where a few thousand would overflow any recursion.
const LINKS: usize = if cfg!(debug_assertions) { 100_000 } else { 1_000_000 };

#[ustruct]
#[derive(Clone)]
struct Grid {
    cells: [[u32; 512]; 512],
    label: String,
}

#[uclass]
struct Terrain {
    bytes: [u8; MIB],
    #[uproperty(config, default = [0.5; MIB / 8])]
    heights: [f64; MIB / 8],
    #[uproperty(transient)]
    labels: [String; MIB / 24],
    grid: Grid,
    #[uproperty(skip)]
    scratch: [u64; MIB / 8],
}

#[uclass(hooks)]
struct Island(#[base] Terrain);

impl Hooks for Island {
    fn construct(&mut self, _: &mut ObjectInitializer) {
        self.scratch[0] = 1;
    }
}

#[uclass]
struct Link {
    next: Obj<Link>,
}

#[uclass]
struct Doll {
    #[uproperty(instanced)]
    inner: Obj<Doll>,
}

/// Runs `work` in a realm of its own, which is dropped on that stack too.
fn run(work: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(|| Realm::new().enter(work));
    thread.unwrap().join().unwrap();
}

#[test]
fn arrays_of_a_mebibyte_are_built_and_copied() {
    run(|| {
        let original = make::<Island>(None, "Original");
        let mut value = original.borrow_mut();
        (value.bytes[MIB - 1], value.grid.cells[511][511], value.labels[9]) = (7, 8, "nine".to_owned());
        drop(value);
        let copy = new_object(None, "Copy", Some(original)).unwrap();
        let duplicate = duplicate_object(original, None, "Duplicate").unwrap();
        for (island, label) in [(copy, "nine"), (duplicate, "")] {
            let value = island.borrow();
            assert_eq!((value.bytes[MIB - 1], value.grid.cells[511][511], value.heights[MIB / 8 - 1]), (7, 8, 0.5));
            assert_eq!((value.labels[9].as_str(), value.scratch[0]), (label, 1));
        }
        assert_eq!(make::<Island>(None, "Copy").borrow().bytes[MIB - 1], 0);
    });
}

#[test]
fn a_long_chain_of_references_is_duplicated() {
    run(|| {
        let level = level();
        let mut head = make::<Link>(level, "Tail");
        for _ in 1..LINKS {
            let next = std::mem::replace(&mut head, make(level, Name::NONE));
            head.borrow_mut().next = next;
        }
        let copy = duplicate_object(level, None, "/Game/Copy").unwrap();
        let links = std::iter::successors(find_object::<Link>(copy, head.name()), |link| {
            Some(link.borrow().next).filter(|&next| next != Obj::default())
        });
        let (steps, tail) = links.enumerate().last().unwrap();
        assert_eq!((steps, tail.path().as_str()), (LINKS - 1, "/Game/Copy.Tail"));
    });
}

#[test]
fn a_hundred_thousand_nested_outers_are_copied_found_and_destroyed() {
    run(|| {
        let outermost = make::<Doll>(level(), "Doll");
        let innermost = (1..100_000).fold(outermost, |outer, _| {
            let inner = make::<Doll>(outer, "D");
            outer.borrow_mut().inner = inner;
            inner
        });
        assert_eq!(find_by_path(&innermost.path()), Some(innermost));
        assert!(outermost.rename(innermost, "Loop").is_err());
        for is_duplicate in [true, false] {
            let copy = match is_duplicate {
                true => duplicate_object(outermost, level(), "Copy").unwrap(),
                false => new_object(level(), "Copy", Some(outermost)).unwrap(),
            };
            let chain = std::iter::successors(Some(copy), |doll| Some(doll.borrow().inner).filter(Obj::is_alive));
            assert!(chain.skip(1).map(|doll| doll.upcast::<Object>()).eq(copy.nested_objects()));
            assert_eq!(Doll::static_class().object_count(), 200_000);
            copy.destroy().unwrap();
        }
    });
}
