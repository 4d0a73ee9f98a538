//! The memory that a model runs in.

use std::sync::Arc;

use error::{ACL_ERROR_GE_FAILURE, ACL_ERROR_GE_MEMORY_ALLOCATION, Error, Result};
use plan::Weights;
use runtime::allocator::Loan;
use runtime::device::Device;
use runtime::memory::{Range, Span};
use runtime::quota::Claim;
use tensor::Block;

/// The bytes at an address that the program has given to a model.
pub fn resolve(range: Range) -> Result<Span> {
    range
        .resolve_for_core()
        .map_err(|error| error.with_code(ACL_ERROR_GE_FAILURE).with_solution("Give a model memory from aclrtMalloc."))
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
pub struct WorkMemory {
    /// The program's block, which is used whenever it is large enough.
    pub lent: Option<Range>,
    /// Set when `lent` came from a registered allocator.
    _loan: Option<Loan>,
    /// Copies of inputs that an output overwrites.
    pub spare_blocks: Vec<Block>,
    /// The tensors that AIPP has made, by input.
    pub converted: Vec<GrowingBlock>,
    pub own: GrowingBlock,
}

/// A block that only ever grows, so its address stays the same once the largest shape has run.
#[derive(Default)]
pub struct GrowingBlock {
    block: Block,
    _claim: Option<Claim>,
}

impl GrowingBlock {
    /// Its first bytes, once it has grown to have them.
    pub fn reserve(&mut self, device: &'static Device, bytes: usize) -> Result<&mut [u8]> {
        if self.block.len() < bytes {
            *self = Self::default();
            let claim = claim(device, bytes)?;
            *self = Self { block: Block::zeroed(bytes)?, _claim: Some(claim) };
        }
        Ok(&mut self.block[..bytes])
    }
}

impl WorkMemory {
    pub fn in_block(block: Range) -> Self {
        Self { lent: Some(block), ..Self::default() }
    }

    pub fn on_loan(loan: Loan) -> Self {
        Self { lent: Some(loan.range), _loan: Some(loan), ..Self::default() }
    }
}

/// Keeps a model's weights in place.
#[derive(Default)]
pub struct WeightMemory {
    /// Program memory that the weights lie in, or are read from.
    pub ranges: Vec<Range>,
    /// The block that the weights are packed into, if it is the program's.
    pub lent: Option<Range>,
    pub loan: Option<Loan>,
    pub claim: Option<Claim>,
}

impl WeightMemory {
    /// A store that packs into the block, which stays mapped while the store or its weights live, even if the program frees it.
    pub fn lend(&mut self, block: Range) -> Result<Arc<Weights>> {
        let weights = Weights::lent(resolve(block)?.buffer());
        self.lent = Some(block);
        self.ranges.push(block);
        Ok(weights)
    }
}
