//! Zeroed memory that is shared with C code, and so is only ever held by its address.

use std::alloc::{self, Layout};
use std::ops::RangeInclusive;
use std::sync::{Arc, Once};

use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};

use super::dual_mapping::{DualMapping, page_size};

/// A larger block may be a cache that a model is given whole, and touches here and there.
const HUGE_PAGE_SIZES: RangeInclusive<usize> = 2 << 20..=64 << 20;
/// From this size on, memory costs nothing until it is touched and goes back to the system when it is dropped.
const MAPPED_FROM: usize = 256 << 10;

pub struct Pages {
    address: usize,
    source: Source,
}

enum Source {
    Heap(Layout),
    Mapping(MmapRaw, Once),
    DualMapping(Arc<DualMapping>),
}

impl Pages {
    pub const ALIGNMENT: usize = 64;

    pub fn new(len: usize) -> Option<Self> {
        Self::aligned(len, Self::ALIGNMENT)
    }

    /// `alignment` is at most a page.
    pub fn aligned(len: usize, alignment: usize) -> Option<Self> {
        if len >= MAPPED_FROM {
            return Self::mapped(len);
        }
        let layout = Layout::from_size_align(len.max(1), alignment).ok()?;
        // SAFETY: the layout is not empty.
        let address = unsafe { alloc::alloc_zeroed(layout) } as usize;
        (address != 0).then(|| Self { address, source: Source::Heap(layout) })
    }

    /// Pages that can be closed to the program.
    pub fn dual_mapped(len: usize) -> Option<Self> {
        DualMapping::new(len).map(|dual_mapping| Self {
            address: dual_mapping.pages().start,
            source: Source::DualMapping(Arc::new(dual_mapping)),
        })
    }

    pub fn dual_mapping(&self) -> Option<&Arc<DualMapping>> {
        if let Source::DualMapping(dual_mapping) = &self.source { Some(dual_mapping) } else { None }
    }

    fn mapped(len: usize) -> Option<Self> {
        // A card has more memory than most hosts, and programs take it all for a pool that they barely touch.
        let mapping = MmapRaw::from(MmapOptions::new().len(len).no_reserve_swap().map_anon().ok()?);
        // With huge pages, each byte that is touched here and there would take 2 MiB.
        let _ = mapping.advise(Advice::NoHugePage);
        Some(Self { address: mapping.as_mut_ptr() as usize, source: Source::Mapping(mapping, Once::new()) })
    }

    /// Says that `len` bytes are about to be used. A tensor that is used whole gets huge pages, which spare faults and TLB
    /// misses.
    #[inline]
    pub fn expect_use(&self, len: usize) {
        if let Source::Mapping(mapping, advised) = &self.source
            && HUGE_PAGE_SIZES.contains(&mapping.len())
            && len > mapping.len() / 2
        {
            advised.call_once(|| _ = mapping.advise(Advice::HugePage));
        }
    }

    /// Gives a mapping's memory back to the system, and keeps its addresses.
    pub fn discard(&mut self) {
        self.dual_mapping().inspect(|dual_mapping| dual_mapping.discard());
        if let Source::Mapping(mapping, _) = &self.source {
            // SAFETY: this zeroes the bytes, to which no reference exists.
            let _ = unsafe { mapping.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: allocated in `new` with this layout.
            unsafe { alloc::dealloc(self.address as *mut u8, layout) };
        }
    }
}

/// Whether the process has memory at all these addresses.
pub fn is_mapped(address: usize, len: usize) -> bool {
    let offset = address % page_size();
    // SAFETY: an asynchronous `msync` only looks the range up.
    unsafe { libc::msync((address - offset) as *mut _, len.saturating_add(offset), libc::MS_ASYNC) == 0 }
}
