//! Copies left-hand rows into tiles, scaled to the size of balanced weights.
//!
//! A tile is a header for each row, and then chunks. A chunk has, for each row, one vector from each third of the depth.

use std::ops::Range;

use rten_simd::ops::{BitOps, FloatOps, NumOps};

use super::{LANES, TILE_ROWS, power_near, third_of};
use crate::kernels::gemm::{Panels, Rows, Segment};
use crate::kernels::simd::{Lanes, on_adders};

pub(super) const ROW_FLOATS: usize = 3 * LANES;
pub(super) const CHUNK_FLOATS: usize = TILE_ROWS * ROW_FLOATS;
pub(super) const HEADER_FLOATS: usize = (TILE_ROWS * size_of::<Header>() / size_of::<f32>()).next_multiple_of(LANES);

#[repr(C)]
pub(super) struct Header {
    /// The sum of `a0 a1` along the row.
    pub term: f32,
    pub scale: f32,
    /// What is left of the depth after three equal thirds.
    pub rest: [f32; 3],
}

impl Panels {
    pub(super) fn tile_floats(&self) -> usize {
        HEADER_FLOATS + third_of(self.depth).div_ceil(LANES) * CHUNK_FLOATS
    }

    pub(in crate::kernels::gemm) fn staged_floats(&self, rows: usize) -> usize {
        rows.div_ceil(TILE_ROWS).saturating_mul(self.tile_floats())
    }

    /// # Safety
    /// `packed` must be a balanced block, and the rows valid for the segments. `staged` must have room for them, and
    /// `spare` for a tile of rows.
    pub(in crate::kernels::gemm) unsafe fn stage(
        &self,
        packed: *const u8,
        (left, segments): (Rows, &[Segment]),
        rows: Range<usize>,
        [staged, spare]: [*mut f32; 2],
    ) {
        let (scales, mut cursor) = (self.tables(packed).depth_scales, left.cursor(rows.start));
        // SAFETY: the caller's contract.
        on_adders!(self.cpu, |isa| unsafe {
            for first in (0..rows.len()).step_by(TILE_ROWS) {
                let (tile, count) =
                    (staged.add(first / TILE_ROWS * self.tile_floats()), TILE_ROWS.min(rows.len() - first));
                // Measuring all rows first lets their long chains of dependent operations overlap.
                let mut measured = [(std::ptr::null(), [0.0; 2]); TILE_ROWS];
                for (index, measured) in measured.iter_mut().enumerate().take(count) {
                    let row = gathered(isa, cursor.next(), segments, spare.wrapping_add(index * self.depth));
                    *measured = (row, power_near(size_of_row(isa, [row, scales], self.depth)));
                }
                for (index, &(row, powers)) in measured.iter().enumerate().take(count) {
                    let header =
                        stage_row(isa, [row, scales], self.depth, powers, tile.add(HEADER_FLOATS + index * ROW_FLOATS));
                    tile.cast::<Header>().add(index).write(header);
                }
            }
        });
    }
}

/// A row in one piece, copied to `spare` if it has several.
#[inline(always)]
unsafe fn gathered<I: Lanes>(isa: I, row: *const f32, segments: &[Segment], spare: *mut f32) -> *const f32 {
    // SAFETY: the contract of `stage`.
    unsafe {
        if let [only] = segments {
            return row.add(only.offset);
        }
        let mut to = spare;
        for &Segment { offset, len } in segments {
            for at in (0..len).step_by(LANES) {
                isa.store_some(isa.load_some(row.add(offset + at), len - at), to.add(at), len - at);
            }
            to = to.add(len);
        }
    }
    spare
}

/// Up to `count` values of a row, times the scales of their depth.
#[inline(always)]
unsafe fn weighted<I: Lanes>(isa: I, [row, scales]: [*const f32; 2], at: usize, count: usize) -> I::F32 {
    // SAFETY: the contract of `stage`.
    unsafe { isa.f32().mul(isa.load_some(row.add(at), count), isa.load_some(scales.add(at), count)) }
}

/// The root mean square of a row.
#[inline(always)]
unsafe fn size_of_row<I: Lanes>(isa: I, row: [*const f32; 2], depth: usize) -> f32 {
    let (ops, whole) = (isa.f32(), depth / (2 * LANES) * 2 * LANES);
    let mut squares = [ops.zero(); 2];
    // SAFETY: the contract of `stage`.
    unsafe {
        for at in (0..whole).step_by(2 * LANES) {
            let values = [weighted(isa, row, at, LANES), weighted(isa, row, at + LANES, LANES)];
            squares = [ops.mul_add(values[0], values[0], squares[0]), ops.mul_add(values[1], values[1], squares[1])];
        }
        for at in (whole..depth).step_by(LANES) {
            let values = weighted(isa, row, at, depth - at);
            squares[0] = ops.mul_add(values, values, squares[0]);
        }
        let mean = ops.sum(ops.add(squares[0], squares[1])) * (1.0 / depth as f32);
        if mean.is_normal() {
            return mean.sqrt();
        }
        // The squares are beyond float32. The largest value will do.
        let mut largest = ops.zero();
        for at in (0..depth).step_by(LANES) {
            largest = ops.max(largest, ops.abs(weighted(isa, row, at, depth - at)));
        }
        isa.largest(largest)
    }
}

#[inline(always)]
unsafe fn stage_row<I: Lanes>(
    isa: I,
    row: [*const f32; 2],
    depth: usize,
    [scale, inverse]: [f32; 2],
    mut to: *mut f32,
) -> Header {
    let (ops, third) = (isa.f32(), third_of(depth));
    // SAFETY: the contract of `stage`.
    unsafe {
        let mut term = ops.zero();
        for at in (0..third).step_by(LANES) {
            let (mut parts, inside) = ([ops.splat(inverse); 3], isa.first_lanes(third - at));
            for (index, part) in parts.iter_mut().enumerate() {
                let values = ops.load_ptr_mask(row[0].add(index * third + at), inside);
                *part = ops.mul(ops.mul(values, ops.load_ptr_mask(row[1].add(index * third + at), inside)), *part);
                ops.store_ptr(*part, to.add(index * LANES));
            }
            term = ops.mul_add(parts[0], parts[1], term);
            to = to.wrapping_add(CHUNK_FLOATS);
        }
        let mut rest = [0.0; 3];
        for (rest, at) in rest.iter_mut().zip(3 * third..depth) {
            *rest = *row[0].add(at) * *row[1].add(at) * inverse;
        }
        Header { term: ops.sum(term), scale, rest }
    }
}
