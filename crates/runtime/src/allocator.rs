//! An allocator of the program's, registered on a stream, from which models take their work memory.

use std::sync::Arc;

use super::memory::Range;
use error::Result;
use error::require;

/// The program's functions, wrapped by the C layer. Blocks are named by the program's own handles.
pub trait BlockSource: std::any::Any + Send + Sync {
    /// Zero on failure.
    fn allocate(&self, bytes: usize) -> usize;
    fn address(&self, block: usize) -> usize;
    fn free(&self, block: usize);
}

#[derive(Clone)]
pub struct Allocator(pub Arc<dyn BlockSource>);

/// A block that goes back to its allocator when it is dropped.
pub struct Loan {
    pub range: Range,
    block: usize,
    source: Arc<dyn BlockSource>,
}

impl Allocator {
    /// Calls into the program, so hold no lock.
    pub fn borrow(&self, bytes: usize) -> Result<Loan> {
        let block = self.0.allocate(bytes);
        require!(block != 0, ACL_ERROR_RT_MEMORY_ALLOCATION, "the stream's allocator has no block of {bytes} bytes");
        Ok(Loan { range: Range::new(self.0.address(block), bytes), block, source: self.0.clone() })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.source.free(self.block);
    }
}
