//! The hasher of the tree's table.

use std::hash::Hasher;

/// Hashes a handle so that sixteen neighbouring slots get neighbouring buckets. Siblings are mostly made in a row, and
/// drawing them would otherwise miss the cache for each. No input chooses a slot, so it needs no seed.
#[derive(Default)]
pub(super) struct BySlot(u64);

impl Hasher for BySlot {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a handle is hashed as one `u64`")
    }

    fn write_u64(&mut self, handle: u64) {
        let (index, scatter) = (handle & u64::from(u32::MAX), |bits: u64| bits.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        // The table takes the bucket from the low bits, and tells keys apart by the highest.
        self.0 = (scatter(handle) & (u64::MAX << 36)) | ((scatter(index / 16) >> 32) << 4) | (index % 16);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
