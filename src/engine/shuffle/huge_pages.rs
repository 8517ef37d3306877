//! [`HugePageArray`]: the memory of hash tables, in transparent huge pages.
//!
//! With 4 KB pages, nearly every lookup in a large table misses the TLB: counting words in prose takes 22% longer.

use std::ops::{Deref, DerefMut};

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A fixed-length array. If it has at least the size of a huge page, it is aligned to one and the kernel is asked for
/// them.
pub struct HugePageArray<T> {
    /// Padding for alignment, and then the elements.
    storage: Vec<T>,
    padding_len: usize,
}

impl<T: Default> HugePageArray<T> {
    /// Creates `len` default elements.
    pub fn new(len: usize) -> Self {
        let is_large = len * size_of::<T>() >= HUGE_PAGE_BYTES;
        // The slack covers the padding, and the remainder of the last huge page.
        let slack_len = if is_large { 2 * HUGE_PAGE_BYTES.div_ceil(size_of::<T>()) } else { 0 };
        let mut storage = Vec::<T>::with_capacity(len + slack_len);
        let mut padding_len = 0;
        if is_large {
            let padding_bytes = storage.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
            padding_len = padding_bytes / size_of::<T>();
            advise_huge_pages(storage.spare_capacity_mut(), padding_bytes, len * size_of::<T>());
        }
        storage.resize_with(padding_len + len, T::default);
        Self { storage, padding_len }
    }
}

impl<T> Deref for HugePageArray<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.padding_len..]
    }
}

impl<T> DerefMut for HugePageArray<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.padding_len..]
    }
}

/// Requests huge pages for `byte_count` bytes of `memory` from the aligned `byte_offset`, rounded up to whole pages.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise_huge_pages<T>(memory: &mut [T], byte_offset: usize, byte_count: usize) {
    use nix::sys::mman::{MmapAdvise, madvise};

    let byte_count = byte_count.next_multiple_of(HUGE_PAGE_BYTES);
    assert!(byte_offset + byte_count <= size_of_val(memory));
    let start = std::ptr::NonNull::from(memory);
    // SAFETY: the range lies within `memory`, which is borrowed mutably, and this advice changes no content.
    let _ = unsafe { madvise(start.byte_add(byte_offset).cast(), byte_count, MmapAdvise::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages<T>(_memory: &mut [T], _byte_offset: usize, _byte_count: usize) {}
