//! A product of small float32 matrices on one thread, for kernels that keep their blocks in slices.

use super::block::{Block, Sums};
use super::matrix::Matrix;
use crate::raw::box_floats;
use crate::simd::{Cpu, MAX_LANES};

/// The left matrix is dense. The others start at their slices.
pub struct SliceProduct<'a> {
    /// The rows, the depth and the columns.
    pub dims: [usize; 3],
    pub left: &'a [f32],
    pub right: &'a [f32],
    /// Between the rows and between the columns of the right matrix. One of them is 1.
    pub right_strides: [usize; 2],
    pub sums: &'a mut [f32],
    pub sums_stride: usize,
    /// Whether the product is added to the sums, instead of replacing them.
    pub adds: bool,
}

impl SliceProduct<'_> {
    /// Panics unless the slices hold the matrices. `scratch` grows to the size of one panel.
    pub fn run(self, cpu: Cpu, scratch: &mut Vec<f32>) {
        let Self { dims: [rows, depth, columns], left, right, right_strides, sums, sums_stride, adds } = self;
        if rows == 0 || columns == 0 {
            return;
        }
        assert!(sums_stride >= columns && sums.len() >= box_floats([(rows, sums_stride), (columns, 1)]));
        if depth == 0 {
            return (0..rows).filter(|_| !adds).for_each(|row| sums[row * sums_stride..][..columns].fill(0.0));
        }
        assert!(left.len() >= rows * depth && right_strides.contains(&1));
        assert!(right.len() >= box_floats([depth, columns].into_iter().zip(right_strides)));
        scratch.resize(scratch.len().max(MAX_LANES + Block::scratch_floats(cpu, rows, depth)), 0.0);
        let skipped = scratch.as_ptr().align_offset(MAX_LANES * size_of::<f32>());
        let block = Block {
            left: left.as_ptr(),
            left_stride: depth,
            right: Matrix::of_floats(right.as_ptr(), right_strides),
            sums: Sums { start: sums.as_mut_ptr(), stride: sums_stride, adds },
            rows,
            depth,
            columns,
        };
        // SAFETY: the slices and the scratch were just checked for the block's sizes.
        unsafe { block.multiply(cpu, scratch[skipped..].as_mut_ptr()) };
    }
}
