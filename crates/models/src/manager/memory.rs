//! The memory that a model runs in, and the step from a program's addresses to the engine's regions.

use std::sync::Arc;

use error::{ACL_ERROR_GE_FAILURE, ACL_ERROR_GE_MEMORY_ALLOCATION, Error, Result};
use plan::Weights;
use runtime::allocator::Loan;
use runtime::device::Device;
use runtime::machine::{RunMode, machine};
use runtime::memory::{Range, Span};
use runtime::quota::Claim;
use sys::pages::is_mapped;
use tensor::{Block, Region};

/// The bytes at a program's address. A board's device also reaches ordinary host memory; a card's does not.
pub fn reach(range: Range) -> Result<Span> {
    range.resolve().or_else(|error| {
        if machine()?.run_mode == RunMode::Device && is_mapped(range.address, range.len) {
            // SAFETY: the program vouches for the memory that it hands to a model.
            return unsafe { range.resolve_or_host() };
        }
        Err(error.with_code(ACL_ERROR_GE_FAILURE).with_solution("Give a model memory from aclrtMalloc."))
    })
}

/// Hold the span for as long as the region is in use.
pub fn region(span: &Span) -> Region {
    // SAFETY: a span keeps its bytes mapped, and every caller keeps the span until the run has ended.
    unsafe { Region::new(span.as_ptr(), span.len()) }
}

/// Counts bytes against the device's memory, as a card would hold them there.
pub fn claim(device: &'static Device, bytes: usize) -> Result<Claim> {
    device.memory.claim(bytes).map_err(as_allocation_failure)
}

pub fn as_allocation_failure(error: Error) -> Error {
    error.with_code(ACL_ERROR_GE_MEMORY_ALLOCATION)
}

/// Room for intermediate tensors. Nothing in it survives a run.
#[derive(Default)]
pub struct Work {
    /// The program's block, which is used whenever it is large enough.
    pub lent: Option<Range>,
    /// Set when `lent` came from a registered allocator.
    _loan: Option<Loan>,
    /// Copies of inputs that an output overwrites.
    pub spare_blocks: Vec<Block>,
    /// What AIPP made, by input.
    converted: Vec<Growing>,
    own: Growing,
}

/// A block that only ever grows, so its address stays the same once the largest shape has run.
#[derive(Default)]
struct Growing {
    block: Block,
    _claim: Option<Claim>,
}

impl Growing {
    /// Its first bytes, once `fill` has written them.
    fn filled(
        &mut self,
        device: &'static Device,
        bytes: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Region> {
        if self.block.len() < bytes {
            *self = Self::default();
            let claim = claim(device, bytes)?;
            *self = Self { block: Block::zeroed(bytes)?, _claim: Some(claim) };
        }
        fill(&mut self.block[..bytes])?;
        // SAFETY: runs hold the lock around the `Work`, and the block is replaced only when a run asks for it again.
        Ok(unsafe { Region::writable(&mut self.block[..bytes]) })
    }
}

impl Work {
    pub fn in_block(block: Range) -> Self {
        Self { lent: Some(block), ..Self::default() }
    }

    pub fn on_loan(loan: Loan) -> Self {
        Self { lent: Some(loan.range), _loan: Some(loan), ..Self::default() }
    }

    pub fn own(&mut self, device: &'static Device, bytes: usize) -> Result<Region> {
        self.own.filled(device, bytes, |_| Ok(()))
    }

    /// The tensor that `fill` writes for an input with AIPP.
    pub fn converted(
        &mut self,
        device: &'static Device,
        input: usize,
        bytes: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Region> {
        self.converted.resize_with(self.converted.len().max(input + 1), Default::default);
        self.converted[input].filled(device, bytes, fill)
    }
}

/// What keeps a model's weights in place.
#[derive(Default)]
pub struct WeightHold {
    /// Program memory that the weights lie in, or are read from.
    pub ranges: Vec<Range>,
    /// The block that the weights are packed into, if it is the program's.
    pub lent: Option<Range>,
    pub loan: Option<Loan>,
    pub claim: Option<Claim>,
    spans: Vec<Span>,
}

impl WeightHold {
    /// A store that packs into the block, which stays mapped while `self` lives even if the program frees it.
    pub fn lend(&mut self, block: Range) -> Result<Arc<Weights>> {
        let span = reach(block)?;
        // SAFETY: the model holds `self`, and so the span, for as long as it holds the plans.
        let weights = unsafe { Weights::lent(region(&span)) };
        self.lent = Some(block);
        self.ranges.push(block);
        self.spans.push(span);
        Ok(weights)
    }
}
