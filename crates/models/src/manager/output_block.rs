//! The memory of an output that a run allocates, which then belongs to the program.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::memory::as_allocation_failure;
use error::Result;
use runtime::allocator::{Allocator, Loan};
use runtime::device::Device;
use runtime::memory::{Allocation, Range};

/// The allocators' blocks that the program holds as outputs, by address.
static HANDED_OVER: Mutex<BTreeMap<usize, Loan>> = Mutex::new(BTreeMap::new());

/// It is freed when it is dropped, unless it has been handed over.
pub enum OutputBlock {
    Device(Allocation),
    Borrowed(Loan),
}

impl OutputBlock {
    pub(super) fn allocate(
        device: &'static Device,
        allocator: Option<&Allocator>,
        bytes: usize,
    ) -> Result<(Self, Range)> {
        let allocated = match allocator {
            Some(allocator) => allocator.borrow(bytes).map(|loan| (loan.range.address, Self::Borrowed(loan))),
            None => Allocation::for_program(device, bytes).map(|block| (block.address(), Self::Device(block))),
        };
        allocated.map(|(address, block)| (block, Range::new(address, bytes))).map_err(as_allocation_failure)
    }

    pub fn hand_over(self) {
        match self {
            Self::Device(allocation) => _ = allocation.hand_over(),
            // An earlier block at this address is one that the program has freed through its allocator.
            Self::Borrowed(loan) => std::mem::forget(HANDED_OVER.lock().insert(loan.range.address, loan)),
        }
    }
}

/// Gives an output back to the allocator that it came from. Returns false if it came from none.
pub fn return_to_allocator(address: usize) -> bool {
    // The lock is released first, because dropping the block calls the program.
    let loan = HANDED_OVER.lock().remove(&address);
    loan.is_some()
}
