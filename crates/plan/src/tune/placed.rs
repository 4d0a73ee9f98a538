//! Where the elements of a float32 value lie in the memory of another.

use std::cmp::Reverse;

use crate::typed::Id;
use kernels::Picture;
use tensor::{Dims, dense_strides};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placed {
    pub base: Id,
    /// In elements, as the steps are.
    pub offset: usize,
    pub dims: Dims,
    pub steps: Dims,
}

/// Axes from the outermost in memory to the innermost.
pub type Order = Dims;

pub fn row_major(rank: usize) -> Order {
    (0..rank).collect()
}

/// Row-major, except that one axis is innermost.
pub fn with_innermost(rank: usize, innermost: usize) -> Order {
    (0..rank).filter(|&axis| axis != innermost).chain([innermost]).collect()
}

pub fn permute(list: &[usize], order: &[usize]) -> Dims {
    order.iter().map(|&axis| list[axis]).collect()
}

impl Placed {
    /// Fills all of `base`, in this order.
    pub fn whole(base: Id, dims: &[usize], order: &[usize]) -> Self {
        let mut steps = Dims::from_elem(0, dims.len());
        order.iter().zip(dense_strides(&permute(dims, order))).for_each(|(&axis, step)| steps[axis] = step);
        Self { base, offset: 0, dims: Dims::from_slice(dims), steps }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn count(&self) -> usize {
        self.dims.iter().product()
    }

    pub fn order(&self) -> Order {
        let mut order = row_major(self.rank());
        if !self.repeats() {
            order.sort_by_key(|&axis| Reverse(self.steps[axis]));
        }
        order
    }

    /// Whether it shows some elements more than once.
    pub fn repeats(&self) -> bool {
        self.dims.iter().zip(&self.steps).any(|(&dim, &step)| dim > 1 && step == 0)
    }

    pub fn is_dense_in(&self, order: &[usize]) -> bool {
        let dense = Self::whole(self.base, &self.dims, order);
        (0..self.rank()).all(|axis| self.dims[axis] == 1 || self.steps[axis] == dense.steps[axis])
    }

    pub fn is_contiguous_along(&self, axis: usize) -> bool {
        self.dims[axis] == 1 || self.steps[axis] == 1
    }

    pub fn transposed(&self, order: &[usize]) -> Self {
        Self { dims: permute(&self.dims, order), steps: permute(&self.steps, order), ..*self }
    }

    pub fn cut(mut self, axis: usize, first: usize, len: usize, step: usize) -> Self {
        self.offset += first * self.steps[axis];
        (self.dims[axis], self.steps[axis]) = (len, self.steps[axis] * step);
        self
    }

    /// With leading axes of length 1 added.
    pub fn at_rank(&self, rank: usize) -> Self {
        let padded =
            |list: &Dims, filler| std::iter::repeat_n(filler, rank - self.rank()).chain(list.iter().copied()).collect();
        Self { dims: padded(&self.dims, 1), steps: padded(&self.steps, 0), ..*self }
    }

    pub fn broadcast(&self, dims: &[usize]) -> Self {
        let own = self.at_rank(dims.len());
        let steps = own.dims.iter().zip(&own.steps).map(|(&dim, &step)| if dim == 1 { 0 } else { step }).collect();
        Self { dims: Dims::from_slice(dims), steps, ..own }
    }

    /// The same elements, in row-major order, under other dims, if steps can express that.
    pub fn reshaped(&self, dims: &[usize]) -> Option<Self> {
        let mut old = self.dims.iter().zip(&self.steps).rev().filter(|(dim, _)| **dim != 1);
        let mut steps = Dims::from_elem(0, dims.len());
        // The part of the old axes that no new axis covers yet: its length, and its step.
        let (mut left, mut step) = (1, 1);
        for (axis, &dim) in dims.iter().enumerate().rev() {
            while !usize::is_multiple_of(left, dim) {
                let (&outer_dim, &outer_step) = old.next()?;
                if left == 1 {
                    step = outer_step;
                } else if outer_step != left * step {
                    return None;
                }
                left *= outer_dim;
            }
            steps[axis] = step;
            (left, step) = (left / dim, step * dim);
        }
        Some(Self { dims: Dims::from_slice(dims), steps, ..*self })
    }

    /// Reads `[batch, channel, height, width]`, or `[batch, channel, length]` as one column of pixels.
    pub fn picture(&self) -> Picture {
        let pick = |list: &Dims, filler| [list[0], list[2], list.get(3).copied().unwrap_or(filler), list[1]];
        Picture { dims: pick(&self.dims, 1), steps: pick(&self.steps, 0) }
    }
}
