//! Aligned, zeroed memory whose allocation can fail without ending the process.

use std::ops::{Deref, DerefMut};

use memmap2::{Advice, MmapMut};

use super::{Error, Result};

/// Of every block, and of every tensor that the planner places: a cache line, and the widest SIMD register.
pub const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// From this size on, memory goes back to the system as soon as it is dropped.
const MAPPED_FROM: usize = 256 << 10;

#[derive(Default)]
pub struct Block {
    heap: Vec<u8>,
    mapping: Option<MmapMut>,
    start: usize,
    len: usize,
}

impl Block {
    pub fn zeroed(len: usize) -> Result<Self> {
        if len >= MAPPED_FROM {
            return Self::mapped(len).ok_or_else(|| Error::out_of_memory(len));
        }
        let heap = vec![0; len + ALIGNMENT];
        Ok(Self { start: heap.as_ptr().align_offset(ALIGNMENT), heap, mapping: None, len })
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut block = Self::zeroed(bytes.len())?;
        block.copy_from_slice(bytes);
        Ok(block)
    }

    fn mapped(len: usize) -> Option<Self> {
        let mapping = MmapMut::map_anon(len.checked_add(HUGE_PAGE)?).ok()?;
        let start = mapping.as_ptr().align_offset(HUGE_PAGE);
        // Only a hint: huge pages spare TLB misses. The tail is left out so that resident memory is not rounded up.
        let _ = mapping.advise_range(Advice::HugePage, start, len / HUGE_PAGE * HUGE_PAGE);
        Some(Self { heap: Vec::new(), mapping: Some(mapping), start, len })
    }
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.mapping.as_deref().unwrap_or(&self.heap)[self.start..][..self.len]
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.mapping.as_deref_mut().unwrap_or(&mut self.heap)[self.start..][..self.len]
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
