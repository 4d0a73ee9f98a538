//! Where the elements of a tensor lie in a buffer.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use crate::shape::{Dims, copy_of};

/// The distance between neighbours along each axis, in elements.
pub type Strides = SmallVec<[isize; 6]>;

/// Axes from the outermost in memory to the innermost.
pub type Order = Dims;

pub fn row_major_order(rank: usize) -> Order {
    (0..rank).collect()
}

/// Row-major order, except that one axis is innermost.
pub fn with_innermost(rank: usize, innermost: usize) -> Order {
    (0..rank).filter(|&axis| axis != innermost).chain([innermost]).collect()
}

pub fn permuted<T: Copy>(list: &[T], order: &[usize]) -> SmallVec<[T; 6]> {
    order.iter().map(|&axis| list[axis]).collect()
}

/// The element at index `i` lies at `offset + sum(i[axis] * strides[axis])`, counted in elements.
///
/// A layout is only arithmetic. [`crate::Slot`] checks it before it is used on memory.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub dims: Dims,
    pub strides: Strides,
    pub offset: usize,
}

impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self { dims: copy_of(&self.dims), strides: copy_of(&self.strides), offset: self.offset }
    }
}

impl Layout {
    pub fn row_major(dims: &[usize]) -> Self {
        Self::filling(dims, 0..dims.len())
    }

    /// A layout without gaps, with its axes in this order.
    pub fn dense(dims: &[usize], order: &[usize]) -> Self {
        Self::filling(dims, order.iter().copied())
    }

    fn filling(dims: &[usize], order: impl DoubleEndedIterator<Item = usize>) -> Self {
        let (mut strides, mut stride) = (Strides::from_elem(0, dims.len()), 1isize);
        for axis in order.rev() {
            strides[axis] = stride;
            stride = stride.saturating_mul(dims[axis].max(1) as isize);
        }
        Self { dims: Dims::from_slice(dims), strides, offset: 0 }
    }

    pub fn at_offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn count(&self) -> usize {
        self.dims.iter().fold(1, |count, &dim| count.saturating_mul(dim))
    }

    /// The length and stride of each axis that has more than one element.
    pub fn long_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + '_ {
        self.dims.iter().copied().zip(self.strides.iter().copied()).filter(|&(dim, _)| dim > 1)
    }

    /// The axes from the largest stride to the smallest. A layout that repeats elements counts as row-major.
    pub fn order(&self) -> Order {
        let mut order = row_major_order(self.rank());
        if !self.repeats() {
            order.sort_by_key(|&axis| Reverse(self.strides[axis].unsigned_abs()));
        }
        order
    }

    /// Whether an axis is broadcast, so that it shows its elements more than once.
    pub fn repeats(&self) -> bool {
        self.long_axes().any(|(_, stride)| stride == 0)
    }

    pub fn has_negative_stride(&self) -> bool {
        self.long_axes().any(|(_, stride)| stride < 0)
    }

    pub fn is_row_major(&self) -> bool {
        self.fills(0..self.rank())
    }

    pub fn is_dense_in(&self, order: &[usize]) -> bool {
        self.fills(order.iter().copied())
    }

    fn fills(&self, order: impl DoubleEndedIterator<Item = usize>) -> bool {
        let next = |stride: isize, axis: usize| {
            (self.dims[axis] == 1 || self.strides[axis] == stride)
                .then(|| stride.saturating_mul(self.dims[axis] as isize))
        };
        order.rev().try_fold(1, next).is_some() || self.dims.contains(&0)
    }

    pub fn is_contiguous_along(&self, axis: usize) -> bool {
        self.dims[axis] == 1 || self.strides[axis] == 1
    }

    /// Whether the two step through memory alike. Their offsets may differ.
    pub fn has_strides_of(&self, other: &Self) -> bool {
        self.dims == other.dims && self.long_axes().eq(other.long_axes())
    }

    /// The elements from the lowest to the highest, or `None` if that range is negative or overflows.
    pub fn extent(&self) -> Option<Range<usize>> {
        if self.dims.contains(&0) {
            return Some(0..0);
        }
        let (mut low, mut high) = (self.offset, self.offset);
        for (dim, stride) in self.long_axes() {
            let reach = (dim - 1).checked_mul(stride.unsigned_abs())?;
            (low, high) = if stride < 0 { (low.checked_sub(reach)?, high) } else { (low, high.checked_add(reach)?) };
        }
        Some(low..high.checked_add(1)?)
    }

    /// False only if no two indices lead to one element. The test is exact for any layout that is made from a dense
    /// one by permuting, slicing and broadcasting.
    pub fn may_overlap_itself(&self) -> bool {
        if self.is_row_major() {
            return false;
        }
        let mut axes: SmallVec<[_; 6]> = self.long_axes().map(|(dim, stride)| (stride.unsigned_abs(), dim)).collect();
        axes.sort_unstable();
        let widen = |reach: usize, &(stride, dim): &(usize, usize)| {
            (stride > reach).then(|| reach.saturating_add(stride.saturating_mul(dim - 1)))
        };
        axes.iter().try_fold(0, widen).is_none() && !self.dims.contains(&0)
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        Self { dims: permuted(&self.dims, order), strides: permuted(&self.strides, order), offset: self.offset }
    }

    /// Takes `len` elements of an axis, from index `first` on, `step` apart.
    pub fn sliced(mut self, axis: usize, first: usize, len: usize, step: isize) -> Self {
        if len > 0 {
            self.offset = self.offset.wrapping_add_signed(first as isize * self.strides[axis]);
        }
        self.dims[axis] = len;
        self.strides[axis] *= if len > 1 { step } else { 1 };
        self
    }

    /// Adds leading axes of length 1.
    pub fn at_rank(&self, rank: usize) -> Self {
        let mut padded = self.clone();
        for _ in self.rank()..rank {
            padded.dims.insert(0, 1);
            padded.strides.insert(0, 0);
        }
        padded
    }

    /// Repeats the tensor to `dims`, by NumPy's rule.
    pub fn broadcast(&self, dims: &[usize]) -> Self {
        let mut repeated = self.at_rank(dims.len());
        for ((own, stride), &dim) in repeated.dims.iter_mut().zip(&mut repeated.strides).zip(dims) {
            if *own == 1 {
                (*own, *stride) = (dim, 0);
            }
        }
        repeated
    }

    /// The same elements, in row-major order, under other dims. `None` if strides cannot express that.
    pub fn reshaped(&self, dims: &[usize]) -> Option<Self> {
        if dims.contains(&0) {
            return Some(Self::row_major(dims));
        }
        let mut old = self.long_axes().rev();
        let mut strides = Strides::from_elem(0, dims.len());
        // The length and stride of the part of the old axes that no new axis covers yet.
        let (mut left, mut stride) = (1, 1);
        for (axis, &dim) in dims.iter().enumerate().rev() {
            while !usize::is_multiple_of(left, dim) {
                let (outer_dim, outer_stride) = old.next()?;
                if left == 1 {
                    stride = outer_stride;
                } else if outer_stride != left as isize * stride {
                    return None;
                }
                left *= outer_dim;
            }
            strides[axis] = stride;
            (left, stride) = (left / dim, stride * dim as isize);
        }
        Some(Self { dims: Dims::from_slice(dims), strides, offset: self.offset })
    }

    /// The stride of the one axis that these axes can be read as, if there is one. It is 0 for a single element.
    pub fn merged_stride(&self, axes: Range<usize>) -> Option<isize> {
        let mut long = axes.rev().filter(|&axis| self.dims[axis] != 1);
        let Some(inner) = long.next() else { return Some(0) };
        let after = |axis: usize| self.dims[axis] as isize * self.strides[axis];
        let merges = long.try_fold(after(inner), |next, axis| (self.strides[axis] == next).then(|| after(axis)));
        merges.map(|_| self.strides[inner])
    }

    /// Where the element lies that is number `position` in row-major order.
    pub fn offset_of(&self, mut position: usize) -> usize {
        let mut offset = self.offset;
        for (dim, stride) in self.long_axes().rev() {
            offset = offset.wrapping_add_signed((position % dim) as isize * stride);
            position /= dim;
        }
        offset
    }
}
