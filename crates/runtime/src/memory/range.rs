//! Ranges of addresses.

use tensor::{Footprint, Layout};

/// Addresses as the program knows them. Nothing says that they are allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub address: usize,
    pub len: usize,
}

impl Range {
    pub fn new(address: usize, len: usize) -> Self {
        Self { address, len }
    }

    pub fn end(self) -> usize {
        self.address.saturating_add(self.len)
    }

    pub fn addresses(self) -> std::ops::Range<usize> {
        self.address..self.end()
    }

    /// The bytes of `count` such ranges, each `pitch` bytes after the one before.
    pub fn repeated(self, count: usize, pitch: usize) -> Footprint {
        // Larger sizes lie outside every block too, and could overflow.
        let most = isize::MAX.unsigned_abs();
        let (len, pitch) = (self.len.min(most), pitch.min(most / count.max(1)).cast_signed());
        let layout = Layout { dims: [count, len][..].into(), strides: [pitch, 1][..].into(), offset: 0 };
        Footprint::new(self.address, 1, &layout)
    }
}
