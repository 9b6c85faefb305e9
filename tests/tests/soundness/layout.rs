//! Values without a size, with a large alignment, and with gaps.

use std::sync::atomic::{AtomicUsize, Ordering};

use uobject::Result;
use uobject::prelude::*;

#[test]
fn a_value_without_size_is_aligned_and_dropped_once() -> Result<()> {
    static DROPS: AtomicUsize = AtomicUsize::new(0);

    #[uclass]
    #[repr(align(4096))]
    struct Nothing([String; 0], ());

    impl Drop for Nothing {
        fn drop(&mut self) {
            assert_eq!(std::hint::black_box(std::ptr::from_mut(self).addr()) % 4096, 0);
            DROPS.fetch_add(1, Ordering::Relaxed);
        }
    }

    Realm::new().enter(|| -> Result<()> {
        let first = new_object::<Nothing>(None, "First", None)?;
        (0..300).try_for_each(|_| new_object(None, "Recycled", Some(first)).map(drop))?;
        (0..300).try_for_each(|_| new_object(None, Name::NONE, Some(first)).map(drop))?;
        collect_garbage().map(drop)
    })?;
    assert_eq!(DROPS.load(Ordering::Relaxed), 602, "with the default object");
    Ok(())
}

#[uobject::test]
fn copying_plain_fields_touches_neither_gaps_nor_skipped_fields() -> Result<()> {
    #[uclass]
    struct Padded(u64, u8);

    #[uclass]
    struct Gaps(
        #[base] Padded,
        #[uproperty(name = "a")] u8,
        #[uproperty(skip)] Box<u8>,
        (),
        u16,
        #[uproperty(skip)] u8,
        u8,
    );

    let original = new_object::<Gaps>(None, "Original", None)?;
    *original.borrow_mut() = Gaps(Padded(1, 2), 3, Box::new(4), (), 5, 6, 7);
    let copy = new_object(None, "Copy", Some(original))?.borrow();
    assert_eq!((copy.0.0, copy.0.1, copy.1, *copy.2, copy.4, copy.5, copy.6), (1, 2, 3, 0, 5, 0, 7));
    Ok(())
}

/// Past 4 MiB, the slabs of a class are cut from shared pages.
#[uobject::test]
fn slabs_in_shared_pages_are_aligned_and_apart() -> Result<()> {
    #[uclass]
    #[repr(align(128))]
    struct Wide([usize; 40]);

    let mut kept = Vec::new();
    for round in 0..2 {
        for number in 0..16_000 {
            let wide = new_object::<Wide>(None, Name::NONE, None)?;
            wide.borrow_mut().0 = [number + round; _];
            kept.extend((number % 700 == 0).then(|| (wide.retain(), number + round)));
        }
        collect_garbage()?;
    }
    for (wide, number) in kept {
        let wide = wide.borrow();
        assert_eq!((std::hint::black_box(&raw const *wide).addr() % 128, wide.0), (0, [number; _]));
    }
    Ok(())
}
