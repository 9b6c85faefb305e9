//! A virtual machine may hand its free memory back to its host, and then waits for the host when it next touches it.
//! That hits whichever process gets such pages, and can cost ten times the work that is measured.
#![allow(unsafe_code, reason = "maps memory")]

use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap_anonymous, munmap};

/// Touches and frees `bytes` of memory, so that the next process gets pages that the host has at hand.
pub(crate) fn warm_free_memory(bytes: usize) -> std::io::Result<()> {
    // SAFETY: the mapping is new and private, is written only within its length, and is not used once it is gone.
    unsafe {
        let start = mmap_anonymous(std::ptr::null_mut(), bytes, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)?;
        // Large blocks are what goes back to the host. Without huge pages, this warms small ones instead.
        let _ = madvise(start, bytes, Advice::LinuxHugepage);
        (0..bytes).step_by(4096).for_each(|offset| start.cast::<u8>().add(offset).write_volatile(1));
        Ok(munmap(start, bytes)?)
    }
}
