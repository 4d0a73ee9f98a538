//! Concrete shapes and the arithmetic on them.

use std::fmt;

use smallvec::SmallVec;

use super::{DType, Error, Result};
use crate::ensure;

pub type Dims = SmallVec<[usize; 6]>;

/// The largest tensor that is planned. It leaves room to add and multiply sizes without overflow.
const MAX_BYTES: usize = 1 << 44;
const MAX_RANK: usize = 128;

/// The element type and dims of a dense, row-major tensor.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    pub dtype: DType,
    pub dims: Dims,
}

/// Clones a list with one fixed-size copy. `SmallVec::clone` pushes each item, which an eager operator would notice.
#[inline]
pub(crate) fn copy_of<T: Copy>(list: &SmallVec<[T; 6]>) -> SmallVec<[T; 6]> {
    // SAFETY: a list that has not spilled owns no memory, and its items are `Copy`.
    if list.spilled() { SmallVec::from_slice(list) } else { unsafe { std::ptr::read(list) } }
}

impl Clone for TensorType {
    #[inline]
    fn clone(&self) -> Self {
        self.with_dtype(self.dtype)
    }
}

impl TensorType {
    pub fn new(dtype: DType, dims: &[usize]) -> Self {
        Self { dtype, dims: Dims::from_slice(dims) }
    }

    pub fn with_dims(&self, dims: &[usize]) -> Self {
        Self::new(self.dtype, dims)
    }

    #[inline]
    pub fn with_dtype(&self, dtype: DType) -> Self {
        Self { dtype, dims: copy_of(&self.dims) }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The element count. It saturates, so that `check_size` sees an overflow.
    pub fn count(&self) -> usize {
        self.dims.iter().fold(1, |count, &dim| count.saturating_mul(dim))
    }

    pub fn bytes(&self) -> usize {
        self.dtype.bytes_of(self.count())
    }

    /// Refuses a type too large to plan. Empty axes count as 1, so that no partial product can overflow either.
    pub fn check_size(&self) -> Result<()> {
        ensure!(self.rank() <= MAX_RANK, "a tensor has {} dims; the limit is {MAX_RANK}", self.rank());
        let bytes = self.dims.iter().fold(self.dtype.size(), |bytes, &dim| bytes.saturating_mul(dim.max(1)));
        ensure!(bytes <= MAX_BYTES, "a tensor of {self} is over the limit of {MAX_BYTES} bytes");
        Ok(())
    }

    /// Resolves an ONNX axis, which counts from the end when negative.
    pub fn axis(&self, axis: i64) -> Result<usize> {
        let rank = self.rank() as i64;
        ensure!((-rank..rank).contains(&axis), "axis {axis} is out of range for {self}");
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// The element counts before, along and after an axis.
    pub fn around(&self, axis: usize) -> (usize, usize, usize) {
        (self.dims[..axis].iter().product(), self.dims[axis], self.dims[axis + 1..].iter().product())
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype, self.dims)
    }
}

/// Row-major strides, in elements.
pub fn dense_strides(dims: &[usize]) -> Dims {
    let mut strides = Dims::from_elem(1, dims.len());
    for axis in (1..dims.len()).rev() {
        strides[axis - 1] = strides[axis] * dims[axis];
    }
    strides
}

/// The dims that NumPy's broadcasting gives two operands.
pub fn broadcast_dims(a: &[usize], b: &[usize]) -> Result<Dims> {
    if a.is_empty() || a == b {
        return Ok(Dims::from_slice(b));
    }
    let rank = a.len().max(b.len());
    let at = |dims: &[usize], axis: usize| (axis + dims.len()).checked_sub(rank).map_or(1, |own| dims[own]);
    (0..rank)
        .map(|axis| match (at(a, axis), at(b, axis)) {
            (size, 1) | (1, size) => Ok(size),
            (x, y) if x == y => Ok(x),
            _ => Err(Error::invalid(format!("shapes {a:?} and {b:?} do not broadcast"))),
        })
        .collect()
}

/// The strides that read a dense tensor of `dims` as one of `rank` axes: 0 wherever it is repeated.
pub fn broadcast_strides(dims: &[usize], rank: usize) -> Dims {
    let own = dims.iter().zip(dense_strides(dims)).map(|(&dim, stride)| if dim == 1 { 0 } else { stride });
    std::iter::repeat_n(0, rank - dims.len()).chain(own).collect()
}
