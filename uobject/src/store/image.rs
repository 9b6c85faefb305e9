//! A value, or a copy of its properties, outside any slot.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::any::Any;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;
use std::ptr::NonNull;

use super::memory::prefetch;
use super::slot::{EMPTY, Hints, READERS_FULL, Slot, WRITER};
use crate::class::{Added, CopyStep, Links};
use crate::reflect::{Kind, Tracer, Type, Value};

/// Memory that is laid out as a value of a class. A copy has only the properties, so no `Drop` of the class sees it.
pub(crate) struct Image {
    links: &'static Links,
    memory: NonNull<u8>,
    /// How many steps of the class's plan for copying have been filled in, or [`WHOLE`]. Outside this file, all have.
    filled: usize,
}

/// It is a whole value: moved here, or built from the field defaults.
const WHOLE: usize = usize::MAX;

// SAFETY: it owns its memory, and the values of classes are `Send`.
unsafe impl Send for Image {}

fn layout_of(links: &Links) -> Layout {
    let value = links.class.memory.layout;
    Layout::from_size_align(value.size().max(1), value.align()).expect("it is that of a type, or of one aligned byte")
}

/// Whether an assignment leaves nothing of the former value but its capacity.
fn is_overwritten_whole(ty: &Type) -> bool {
    ty.is_plain()
        || match ty.kind() {
            Kind::Option(item) | Kind::List(item) => item.is_plain() || matches!(item.kind(), Kind::Text),
            kind => matches!(kind, Kind::Text | Kind::Path),
        }
}

/// Moves a clone of the `ty` at `from` to `to`, and drops what is there if `is_occupied`.
///
/// # Safety
/// Both must have room for a `ty`, and `from` must hold one that nothing writes to. Nothing else may reach `to`.
unsafe fn clone_to(ty: &Type, from: *mut u8, to: *mut u8, is_occupied: bool) {
    // SAFETY: the caller vouches for it.
    let mut clone = unsafe { &*ty.as_value(from) }.raw_clone();
    assert!(<dyn Any>::type_id(&*clone) == ty.id(), "a clone is of the type of its original");
    // SAFETY: the box holds a `ty`, and a value may move. If `to` held none, neither does the box now.
    unsafe {
        if is_occupied {
            swap_bytes(std::ptr::from_mut(&mut *clone).cast(), to, ty.size());
        } else {
            let raw = Box::into_raw(clone);
            to.copy_from_nonoverlapping(raw.cast(), ty.size());
            drop(Box::from_raw(raw as *mut ManuallyDrop<dyn Value>));
        }
    }
}

/// For a few dozen bytes, three copies are several times faster than `swap_nonoverlapping`.
///
/// # Safety
/// As for that. The bytes need not be initialized.
unsafe fn swap_bytes(one: *mut u8, other: *mut u8, length: usize) {
    let mut buffer = [MaybeUninit::<u8>::uninit(); 256];
    // SAFETY: the caller vouches for the two, and the buffer is used only if it has room. All copies are untyped.
    unsafe {
        if length > buffer.len() {
            return std::ptr::swap_nonoverlapping(one.cast::<MaybeUninit<u8>>(), other.cast(), length);
        }
        buffer.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(one, length);
        one.copy_from_nonoverlapping(other, length);
        other.copy_from_nonoverlapping(buffer.as_ptr().cast(), length);
    }
}

impl Image {
    fn empty(links: &'static Links) -> Image {
        let layout = layout_of(links);
        // SAFETY: the size is not 0.
        let memory = NonNull::new(unsafe { alloc(layout) }).unwrap_or_else(|| handle_alloc_error(layout));
        Image { links, memory, filled: 0 }
    }

    /// A whole value that has the field defaults of its class.
    pub fn of_defaults(links: &'static Links) -> Image {
        let mut image = Image::empty(links);
        // SAFETY: the memory is laid out as the class, and holds nothing. After a panic it still holds nothing.
        unsafe { (links.class.memory.construct)(image.memory.as_ptr()) };
        image.filled = WHOLE;
        image
    }

    /// A copy of the properties, unless the value is missing or mutably borrowed. It takes over the memory of
    /// `spare`, if that is a copy of the same class.
    pub fn of(slot: Slot<'_>, spare: Option<Image>) -> Option<Image> {
        slot.borrowed_unlisted(1, WRITER | READERS_FULL, |from| {
            let links = slot.links();
            let spare = spare.filter(|spare| spare.links.class == links.class && !spare.is_whole());
            let mut image = spare.unwrap_or_else(|| Image::empty(links));
            let to = image.memory.as_ptr();
            for (position, step) in links.copy_all.steps().iter().enumerate() {
                let is_occupied = position < image.filled;
                // SAFETY: both are laid out as the class, whose steps cover only whole properties, and bytes only of
                // `Copy` ones. The claim keeps writers off the one, and the other is ours.
                unsafe {
                    match *step {
                        CopyStep::Bytes { offset, length } => {
                            to.add(offset).copy_from_nonoverlapping(from.add(offset), length)
                        }
                        CopyStep::Assign { offset, ty } if is_occupied && is_overwritten_whole(ty) => {
                            (*ty.as_value(to.add(offset))).raw_assign(&*ty.as_value(from.add(offset)));
                        }
                        CopyStep::Assign { offset, ty } => clone_to(ty, from.add(offset), to.add(offset), is_occupied),
                    }
                }
                image.filled = image.filled.max(position + 1);
            }
            image
        })
    }

    /// Moves the value out of a slot, unless it has none or is borrowed.
    pub fn take_from(slot: Slot<'_>) -> Option<Image> {
        slot.chunk().settle();
        (slot.has_value() && !slot.is_borrowed()).then(|| {
            let mut image = Image::empty(slot.links());
            // SAFETY: the slot has a value of that class, which nothing else reaches, and counts as empty from here on.
            unsafe { image.memory.as_ptr().copy_from_nonoverlapping(slot.address(), slot.class().size()) };
            slot.add_bits(EMPTY);
            image.filled = WHOLE;
            image
        })
    }

    fn fits(&self, slot: Slot<'_>) -> bool {
        slot.chunk().settle();
        slot.is_used() && slot.class() == self.links.class && !slot.is_borrowed()
    }

    /// Moves a value that was taken from a slot into an empty one of its class.
    pub fn put_into(mut self, slot: Slot<'_>) {
        assert!(self.is_whole() && self.fits(slot) && !slot.has_value(), "a value returns to an empty slot");
        // SAFETY: the slot has room for a value of this class, and this counts as empty from here on.
        unsafe { slot.address().copy_from_nonoverlapping(self.memory.as_ptr(), slot.class().size()) };
        self.filled = 0;
        slot.state().bits.update(|bits| bits & !(EMPTY | Hints::SELFLESS.bits()));
    }

    /// Exchanges the properties with those of an object of the class that is not borrowed. No code of users' runs.
    pub fn swap_with(&mut self, slot: Slot<'_>) {
        assert!(self.fits(slot) && slot.has_value(), "an image is exchanged with a free value of its class");
        // SAFETY: both have all properties, a run covers whole ones that are adjacent, and nothing else reaches either.
        let swap = |run: Range<usize>| unsafe {
            swap_bytes(self.memory.as_ptr().add(run.start), slot.address().add(run.start), run.len())
        };
        let last = self.links.copy_all.steps().iter().fold(0..0, |run, step| {
            let (offset, length) = match *step {
                CopyStep::Bytes { offset, length } => (offset, length),
                CopyStep::Assign { offset, ty } => (offset, ty.size()),
            };
            if offset == run.end {
                return run.start..offset + length;
            }
            swap(run);
            offset..offset + length
        });
        swap(last);
        slot.set_hint(Hints::SELFLESS, false);
    }

    /// Starts loading what `swap_with` reads.
    #[inline]
    pub fn prefetch_with(&self, slot: Slot<'_>) {
        prefetch(std::ptr::from_ref(slot.state()).cast());
        for start in [self.memory.as_ptr(), slot.address()] {
            [0, 64, self.links.class.size().saturating_sub(1)]
                .into_iter()
                .for_each(|at| prefetch(start.wrapping_add(at)));
        }
    }

    #[inline]
    fn added(&self) -> Option<&Added> {
        let class = self.links.class;
        // SAFETY: the value of a run-time class has one there, and each version's plan for copying covers it.
        self.links.version.as_ref().map(|_| unsafe { self.memory.add(class.extension.added_at).cast().as_ref() })
    }

    /// Those of the version of its class that its properties are for.
    #[inline]
    pub fn links(&self) -> &'static Links {
        self.added().and_then(Added::links).unwrap_or(self.links)
    }

    #[inline]
    pub fn is_whole(&self) -> bool {
        self.filled == WHOLE
    }

    #[inline]
    pub fn property(&self, position: usize) -> &dyn Value {
        self.try_property(position).expect("it has all properties")
    }

    #[inline]
    fn try_property(&self, position: usize) -> Option<&dyn Value> {
        let compiled = self.links.property_link.len() - self.links.added_fields().len();
        let Some(field) = self.links.property_link[..compiled].get(position) else {
            return self.added()?.raw_child(position - compiled);
        };
        // SAFETY: it has all properties, and the class vouches for the type and offset of each compiled one.
        Some(unsafe { &*field.ty().as_value(self.memory.as_ptr().add(field.offset)) })
    }

    pub fn properties(&self) -> impl Iterator<Item = &dyn Value> {
        (0..).map_while(|position| self.try_property(position))
    }

    /// Gathers the handles that `tracer` wants.
    pub fn trace(&self, tracer: &mut Tracer) {
        let wanted = tracer.wanted;
        let holders = self.links().property_contents.iter().enumerate().filter(|(_, held)| held.intersects(wanted));
        holders.filter_map(|(position, _)| self.try_property(position)).for_each(|value| value.raw_trace(tracer));
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        struct Free(*mut u8, Layout);
        impl Drop for Free {
            fn drop(&mut self) {
                // SAFETY: the memory was allocated with this layout, and the image that owned it is gone.
                unsafe { dealloc(self.0, self.1) }
            }
        }
        /// The properties that are yet to be dropped. A panic in one does not leak the others, as in a struct.
        struct Rest<'a>(*mut u8, &'a [CopyStep]);
        impl Drop for Rest<'_> {
            fn drop(&mut self) {
                for (position, step) in self.1.iter().enumerate() {
                    if let CopyStep::Assign { offset, ty } = *step {
                        let later = Rest(self.0, &self.1[position + 1..]);
                        // SAFETY: each step's value is there, and only one `Rest` that is dropped ever reaches it.
                        unsafe { ty.as_value(self.0.add(offset)).drop_in_place() };
                        std::mem::forget(later);
                    }
                }
            }
        }
        let memory = self.memory.as_ptr();
        let _free = Free(memory, layout_of(self.links));
        match self.links.copy_all.steps().get(..self.filled) {
            // SAFETY: `filled` says that the value is whole.
            None => self.links.class.memory.destruct.into_iter().for_each(|destruct| unsafe { destruct(memory) }),
            Some(steps) => drop(Rest(memory, steps)),
        }
    }
}
