//! The device memory behind a chunk's input or output.

use std::sync::Arc;

use error::Result;
use error::require;
use runtime::device::Device;
use runtime::memory::{Allocation, Range, Span};
use tensor::DType;

/// A linked output holds a clone of its input's.
#[derive(Clone)]
pub struct Buffer {
    range: Range,
    backing: Arc<Backing>,
}

enum Backing {
    Own {
        _allocation: Allocation,
    },
    /// If the owner frees the buffer, the span keeps its address from being reused, so that a run fails cleanly.
    Adopted {
        _span: Span,
    },
}

impl Buffer {
    pub fn allocate(device: &'static Device, bytes: usize) -> Result<Self> {
        let allocation = Allocation::for_library(device, bytes)?;
        allocation.span(bytes)?.fill([0; 4]);
        let range = Range::new(allocation.address(), bytes);
        Ok(Self { range, backing: Arc::new(Backing::Own { _allocation: allocation }) })
    }

    pub fn adopt(range: Range, dtype: DType) -> Result<Self> {
        let span = range.resolve().map_err(|error| error.within("the buffer to adopt"))?;
        let is_aligned = range.address.is_multiple_of(dtype.size());
        require!(is_aligned, ACL_ERROR_INVALID_PARAM, "{:#x} is not aligned for {dtype}", range.address);
        Ok(Self { range, backing: Arc::new(Backing::Adopted { _span: span }) })
    }

    pub fn range(&self) -> Range {
        self.range
    }

    pub fn is_adopted(&self) -> bool {
        matches!(*self.backing, Backing::Adopted { .. })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.range.address.max(other.range.address) < self.range.end().min(other.range.end())
    }
}
