//! The checker's hooks into the address space.

use once_cell::sync::OnceCell;

use super::block::Block;
use super::range::Range;

pub(crate) static MEMORY_OBSERVER: OnceCell<&'static dyn MemoryObserver> = OnceCell::new();

pub trait MemoryObserver: Sync {
    fn mapped(&self, block: &Block);

    fn unmapped(&self, block: &Block, by_reset: bool);

    /// Physical memory now backs this part of a reservation, which `mapped` announced as a block.
    /// `written` holds the offsets that were written through its earlier mappings.
    fn attached(&self, range: Range, is_host_memory: bool, written: &[std::ops::Range<usize>]);

    /// Another mapping shows the same physical memory as this one.
    fn aliased(&self, range: Range);

    /// The parts of a mapping that may have been written, as offsets from its start.
    fn written_offsets(&self, range: Range) -> Vec<std::ops::Range<usize>>;

    fn detached(&self, range: Range, by_reset: bool);

    /// The library has taken hold of these bytes, and may write them.
    fn resolved(&self, range: Range);

    /// Whether the observer keeps this address reserved, as part of a freed block.
    fn holds_freed(&self, address: usize) -> bool;
}

#[inline]
pub(super) fn notify<T>(hook: impl FnOnce(&dyn MemoryObserver) -> T) -> Option<T> {
    MEMORY_OBSERVER.get().map(|observer| hook(*observer))
}
