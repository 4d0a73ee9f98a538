//! Tensor memory that is held by its address.

use std::ops::Range;
use std::ptr::NonNull;

use super::{ALIGNMENT, Result, TensorType};
use crate::ensure;

/// Bytes that a run may touch. It is an address, not a slice, because a caller's buffers may overlap.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    address: NonNull<u8>,
    len: usize,
}

// SAFETY: a region is only an address; `new` makes its creator answer for every use.
unsafe impl Send for Region {}
// SAFETY: as for `Send`.
unsafe impl Sync for Region {}

impl Region {
    /// # Safety
    /// The bytes must stay valid while any run that is given the region lasts, and writable unless it is only an input.
    pub unsafe fn new(address: *mut u8, len: usize) -> Self {
        match NonNull::new(address) {
            Some(address) if len > 0 => Self { address, len },
            _ => Self { address: NonNull::<u128>::dangling().cast(), len: 0 },
        }
    }

    /// # Safety
    /// As for [`Self::new`]; the region may only be an input.
    pub unsafe fn of(bytes: &[u8]) -> Self {
        // SAFETY: the caller's contract.
        unsafe { Self::new(bytes.as_ptr().cast_mut(), bytes.len()) }
    }

    /// # Safety
    /// The bytes must outlive every run that is given the region, and must not be used otherwise during one.
    pub unsafe fn writable(bytes: &mut [u8]) -> Self {
        // SAFETY: the caller's contract.
        unsafe { Self::new(bytes.as_mut_ptr(), bytes.len()) }
    }

    pub fn start(self) -> NonNull<u8> {
        self.address
    }

    pub fn address(self) -> *mut u8 {
        self.address.as_ptr()
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    pub fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range was just checked to lie inside.
        Self { address: unsafe { self.address.add(range.start) }, len: range.len() }
    }

    pub fn aligned(self) -> Self {
        self.part(self.address().align_offset(ALIGNMENT).min(self.len)..self.len)
    }

    /// # Safety
    /// Nothing may write to the region while the slice is in use.
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the contract of `new`, and the caller's.
        unsafe { std::slice::from_raw_parts(self.address(), self.len) }
    }

    pub fn overlaps(self, other: Self) -> bool {
        let (start, other_start) = (self.address().addr(), other.address().addr());
        start.max(other_start) < (start + self.len).min(other_start + other.len)
    }

    /// The leading bytes that a tensor of this type fills.
    pub fn fitted(self, ty: &TensorType, role: &str, index: usize) -> Result<Self> {
        ensure!(self.len >= ty.bytes(), "{role} {index} has {} bytes, but {ty} needs {}", self.len, ty.bytes());
        let aligned = self.address().addr().is_multiple_of(ty.dtype.size());
        ensure!(aligned, "{role} {index} is at {:p}, which is not aligned for {}", self.address, ty.dtype);
        Ok(self.part(0..ty.bytes()))
    }
}
