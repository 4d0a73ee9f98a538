//! A few rows of activations times row-major int8 or int4 weights, which are scaled in registers.

#![allow(clippy::needless_range_loop, reason = "counted loops over several arrays unroll into registers")]

use rten_simd::ops::{BitOps, IntOps, NumOps, ToFloat};
use tensor::DType;

use super::block::{Block, band_rows};
use super::dequantize::Quantized;
use super::matrix::spans;
use crate::shuffle::Shuffle;
use crate::simd::{Cpu, MAX_LANES, on_cpu};

/// More rows share a block that is turned into floats once.
const MOST_ROWS: usize = 4;
/// The width of a tile.
const VECTORS: usize = 4;

impl Quantized {
    /// Multiplies as many whole tiles of a block as suit this kernel, and returns the number of their columns. The block's
    /// right operand is the values from column `first` on.
    ///
    /// # Safety
    /// The addresses must be valid for the block's sizes, and `scratch` must have room for two floats for each column.
    pub(super) unsafe fn multiply_bands(&self, cpu: Cpu, block: &Block, first: usize, scratch: *mut f32) -> usize {
        let (right, columns) = (block.right, block.columns - block.columns % (VECTORS * cpu.lanes()));
        let starts_bytes = right.starts_byte() && right.dtype.starts_byte(right.strides[0]);
        if block.rows > MOST_ROWS || right.strides[1] != 1 || !starts_bytes || columns == 0 {
            return 0;
        }
        // SAFETY: the caller's contract.
        unsafe {
            let (scales, offsets) = (scratch, scratch.add(columns));
            offsets.write_bytes(0, columns);
            for (group, levels) in spans(block.depth, self.group).enumerate() {
                self.scale.widen_row(cpu, group, first..first + columns, scales);
                if let Some(offset) = self.offset {
                    offset.widen_row(cpu, group, first..first + columns, offsets);
                }
                for band in spans(levels.len(), band_rows(block.depth)) {
                    for rows in spans(block.rows, 2) {
                        let top = levels.start + band.start;
                        let part = block.part(rows, top..top + band.len(), 0..columns);
                        match (part.rows, right.dtype) {
                            (1, DType::I4) => on_cpu!(cpu, |isa| band_of::<_, 1, 4>(isa, &part, scales, offsets)),
                            (1, _) => on_cpu!(cpu, |isa| band_of::<_, 1, 8>(isa, &part, scales, offsets)),
                            (_, DType::I4) => on_cpu!(cpu, |isa| band_of::<_, 2, 4>(isa, &part, scales, offsets)),
                            _ => on_cpu!(cpu, |isa| band_of::<_, 2, 8>(isa, &part, scales, offsets)),
                        }
                    }
                }
            }
        }
        columns
    }
}

#[inline(always)]
unsafe fn band_of<I: Shuffle, const ROWS: usize, const BITS: usize>(
    isa: I,
    band: &Block,
    scales: *const f32,
    offsets: *const f32,
) {
    let (ops, stride) = (isa.f32(), band.right.strides[0] * BITS / 8);
    // SAFETY: the contract of `multiply_bands`.
    unsafe {
        for first in (0..band.columns).step_by(VECTORS * I::LANES) {
            let mut sums = [[ops.zero(); VECTORS]; ROWS];
            for level in 0..band.depth {
                let line = band.right.start::<u8>().add(level * stride + first * BITS / 8);
                isa.prefetch(line.wrapping_add(band.depth * stride));
                let values = load_tile::<I, BITS>(isa, line);
                for vector in 0..VECTORS {
                    let at = first + vector * I::LANES;
                    let weights =
                        ops.mul(ops.add(values[vector], ops.load_ptr(offsets.add(at))), ops.load_ptr(scales.add(at)));
                    for row in 0..ROWS {
                        let factor = ops.splat(*band.left.add(row * band.left_stride + level));
                        sums[row][vector] = ops.mul_add(factor, weights, sums[row][vector]);
                    }
                }
            }
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    band.sums.store(isa, sums[row][vector], [row, first + vector * I::LANES], I::LANES);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn load_tile<I: Shuffle, const BITS: usize>(isa: I, from: *const u8) -> [I::F32; VECTORS] {
    let (ints, mut values) = (isa.i32(), [isa.f32().zero(); VECTORS]);
    for vector in 0..VECTORS * BITS / 8 {
        let mut wide = [0; MAX_LANES];
        for lane in 0..I::LANES {
            // SAFETY: the caller checked the tile.
            wide[lane] = i32::from(unsafe { *from.add(vector * I::LANES + lane) } as i8);
        }
        let bytes = ints.load(&wide);
        if BITS == 8 {
            values[vector] = ints.to_float(bytes);
        } else {
            let (even, odd) = (ints.shift_right::<28>(ints.shift_left::<28>(bytes)), ints.shift_right::<4>(bytes));
            [values[2 * vector], values[2 * vector + 1]] = isa.interleave(ints.to_float(even), ints.to_float(odd));
        }
    }
    values
}
