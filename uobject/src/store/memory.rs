//! Where slots and slabs get their memory.
//!
//! A small realm takes each from the allocator. A large one on Linux takes 2 MiB at a time and asks
//! for a huge page there, which saves most page faults as it grows and most misses of the TLB.

use std::alloc::{self, Layout};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use crate::hashing::RealmMap;

const PAGE_BYTES: usize = 2 << 20;
const PAGE: Layout = match Layout::from_size_align(PAGE_BYTES, PAGE_BYTES) {
    Ok(layout) => layout,
    Err(_) => panic!("the size is a power of two"),
};
/// A huge page is resident as a whole, so pages are used only once this much has been taken in pieces.
const LOOSE_BYTES: usize = if cfg!(target_os = "linux") { 2 * PAGE_BYTES } else { usize::MAX };
/// Larger pieces would leave too much of a page unused.
const LARGEST_PIECE: usize = PAGE_BYTES / 16;

/// # Safety
/// The size must not be zero.
unsafe fn allocate(layout: Layout) -> NonNull<u8> {
    // SAFETY: the caller's promise.
    NonNull::new(unsafe { alloc::alloc(layout) }).unwrap_or_else(|| alloc::handle_alloc_error(layout))
}

fn allocate_page() -> NonNull<u8> {
    // SAFETY: a page is not empty.
    let page = unsafe { allocate(PAGE) };
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: the range is ours, and this advice changes none of its contents. A refusal costs only speed.
    unsafe {
        libc::madvise(page.as_ptr().cast(), PAGE_BYTES, libc::MADV_HUGEPAGE);
    }
    page
}

/// Most values are so small that a call of `memcpy` would cost more than the copy.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub(super) unsafe fn copy_bytes(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: the caller's promise. Each piece lies within the length, as it is no longer than that.
    unsafe {
        let from_both_ends = |piece: usize| {
            to.copy_from_nonoverlapping(from, piece);
            to.add(length - piece).copy_from_nonoverlapping(from.add(length - piece), piece);
        };
        match length {
            32..=64 => from_both_ends(32),
            16..32 => from_both_ends(16),
            _ => {
                // So that the caller saves its registers only here.
                std::hint::cold_path();
                to.copy_from_nonoverlapping(from, length)
            }
        }
    }
}

/// Starts loading a cache line.
#[inline]
pub(super) fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Room for values that are never freed.
pub(super) struct Forever<T: 'static> {
    loose_bytes: usize,
    rest_of_page: &'static mut [MaybeUninit<T>],
}

impl<T> Forever<T> {
    pub const fn new() -> Self {
        assert!(size_of::<T>() != 0 && size_of::<T>() <= LARGEST_PIECE);
        Self { loose_bytes: 0, rest_of_page: &mut [] }
    }

    pub fn take(&mut self) -> &'static mut MaybeUninit<T> {
        if self.loose_bytes < LOOSE_BYTES {
            self.loose_bytes += size_of::<T>();
            return Box::leak(Box::new_uninit());
        }
        if self.rest_of_page.is_empty() {
            let page = NonNull::slice_from_raw_parts(allocate_page().cast(), PAGE_BYTES / size_of::<T>());
            // SAFETY: the page is new and never freed, and has room for that many. A `T` is aligned to
            // no more than its size, and so to less than the page.
            self.rest_of_page = unsafe { &mut *page.as_ptr() };
        }
        self.rest_of_page.split_off_first_mut().expect("a page has room for one")
    }
}

/// The slabs of one realm. A slab that is never given back is leaked.
#[derive(Default)]
pub(crate) struct Slabs(RealmMap<Layout, Bin>);

/// The slabs of one layout.
#[derive(Default)]
struct Bin {
    loose_bytes: usize,
    /// By address.
    pages: BTreeMap<usize, Page>,
    with_room: BTreeSet<usize>,
}

struct Page {
    start: NonNull<u8>,
    /// The offsets of the slabs that are not in use.
    vacant: Vec<usize>,
}

impl Slabs {
    /// Memory for `layout` that overlaps no other slab, until it is given back.
    pub(super) fn take(&mut self, layout: Layout) -> NonNull<u8> {
        let layout = layout.pad_to_align();
        if layout.size() == 0 {
            return layout.dangling_ptr();
        }
        let bin = self.0.entry(layout).or_default();
        if bin.with_room.is_empty() && (bin.loose_bytes < LOOSE_BYTES || layout.size() > LARGEST_PIECE) {
            bin.loose_bytes += layout.size();
            // SAFETY: the size is not zero.
            return unsafe { allocate(layout) };
        }
        // Always the lowest, so that the other pages can empty.
        let address = bin.with_room.first().copied().unwrap_or_else(|| bin.add_page(layout.size()));
        let page = bin.pages.get_mut(&address).expect("a page with room exists");
        let offset = page.vacant.pop().expect("it has room");
        if page.vacant.is_empty() {
            bin.with_room.remove(&address);
        }
        // SAFETY: the slab lies within the page. Its offset is a multiple of its size, so it is aligned.
        unsafe { page.start.add(offset) }
    }

    /// A page goes back to the allocator with the last of its slabs.
    ///
    /// # Safety
    /// `slab` must have come from `take` on this value with this layout, and must not be used again.
    pub(super) unsafe fn give_back(&mut self, slab: NonNull<u8>, layout: Layout) {
        let layout = layout.pad_to_align();
        // Only an empty layout has no bin.
        let Some(bin) = self.0.get_mut(&layout) else { return };
        let offset = slab.addr().get() % PAGE_BYTES;
        let address = slab.addr().get() - offset;
        let Some(page) = bin.pages.get_mut(&address) else {
            bin.loose_bytes -= layout.size();
            // SAFETY: it lies in none of the pages, so `take` allocated it on its own.
            return unsafe { alloc::dealloc(slab.as_ptr(), layout) };
        };
        page.vacant.push(offset);
        if page.vacant.len() < PAGE_BYTES / layout.size() {
            bin.with_room.insert(address);
            return;
        }
        // SAFETY: `allocate_page` made it, and none of its slabs is in use.
        unsafe { alloc::dealloc(page.start.as_ptr(), PAGE) };
        bin.pages.remove(&address);
        bin.with_room.remove(&address);
    }
}

impl Bin {
    fn add_page(&mut self, slab_bytes: usize) -> usize {
        let start = allocate_page();
        let vacant = (0..PAGE_BYTES / slab_bytes).rev().map(|position| position * slab_bytes).collect();
        self.pages.insert(start.addr().get(), Page { start, vacant });
        self.with_room.insert(start.addr().get());
        start.addr().get()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_any_length_writes_just_that() {
        let from: [u8; 80] = std::array::from_fn(|position| position as u8 + 1);
        for length in 0..=from.len() {
            let mut to = [0; 81];
            // SAFETY: both arrays are that long.
            unsafe { copy_bytes(from.as_ptr(), to.as_mut_ptr(), length) };
            assert_eq!((&to[..length], to[length]), (&from[..length], 0));
        }
    }

    #[test]
    fn slabs_never_overlap_and_a_page_goes_with_its_last() {
        let layout = Layout::from_size_align(96 * 256, 32).unwrap();
        let (mut slabs, count) = (Slabs::default(), (LOOSE_BYTES + 5 * PAGE_BYTES / 2) / layout.size());
        let mut taken: Vec<_> = (0..count).map(|_| slabs.take(layout)).collect();
        for slab in taken.iter_mut().step_by(3) {
            // SAFETY: it came from `take`, and is replaced.
            unsafe { slabs.give_back(*slab, layout) };
            *slab = slabs.take(layout);
        }
        taken.sort();
        assert!(taken.iter().all(|slab| slab.addr().get() % layout.align() == 0));
        assert!(taken.windows(2).all(|pair| pair[0].addr().get() + layout.size() <= pair[1].addr().get()));
        assert_eq!(slabs.0[&layout].pages.len(), 3);

        for slab in taken {
            // SAFETY: it came from `take` with this size, and is given back once.
            unsafe {
                slab.write_bytes(1, layout.size());
                slabs.give_back(slab, layout);
            }
        }
        let bin = &slabs.0[&layout];
        assert_eq!((bin.loose_bytes, bin.pages.len(), bin.with_room.len()), (0, 0, 0));
    }
}
