//! The inner loop of a paired product.

use std::ops::Range;

use rten_simd::ops::{BitOps, FloatOps, NumOps};

use super::stage::{HEADER_FLOATS, Header};
use super::{Fetch, LANES, Levels, TILE_ROWS, Tables, third_of};
use crate::kernels::gemm::rows::Cursor;
use crate::kernels::gemm::{Addresses, Finish, Format, NARROW_ROWS, Panels, Rows, STREAM_AHEAD};
use crate::kernels::simd::{Lanes, with_adders};

/// One panel on its way through the staged tiles.
struct Sweep {
    tile: *const f32,
    right: *const f32,
    depth: usize,
    tables: Tables,
    bias: *const f32,
    columns: Range<usize>,
    target: Cursor,
    finish: Finish,
    fetch: Fetch,
}

impl Panels {
    /// Multiplies the staged rows by one panel. `spare` has room to widen it.
    ///
    /// # Safety
    /// The addresses must be valid for those rows and columns, and no other task may touch that part of the target.
    pub(in crate::kernels::gemm) unsafe fn multiply_paired(
        &self,
        at: &Addresses,
        panel: usize,
        rows: Range<usize>,
        [staged, spare]: [*mut f32; 2],
    ) {
        let (columns, mut right) =
            (self.columns_of(panel), at.packed.wrapping_add(self.offset_of(panel)).cast::<f32>());
        if self.format != Format::F32 {
            // SAFETY: the caller's contract.
            unsafe { self.write_balanced(at.packed, panel, spare) };
            right = spare;
        }
        let tiles = rows.len().div_ceil(TILE_ROWS).max(1);
        let start = match self.format {
            Format::F32 if rows.len() <= NARROW_ROWS => right.cast::<u8>().wrapping_add(STREAM_AHEAD),
            _ => at.packed.wrapping_add(self.offset_of(panel + 1)),
        };
        let fetch = Fetch { start, step: (3 * self.width() * self.format.size()).div_ceil(tiles) };
        let mut sweep = Sweep {
            tile: staged,
            right,
            depth: self.depth,
            tables: self.tables(at.packed),
            bias: at.bias,
            target: Rows { start: at.target.start.wrapping_add(columns.start), ..at.target }.cursor(rows.start),
            columns,
            finish: at.finish,
            fetch,
        };
        for first in rows.clone().step_by(TILE_ROWS) {
            macro_rules! by_height {
                ($isa:ident: $($rows:literal)*) => {
                    // SAFETY: the caller's contract.
                    match (TILE_ROWS.min(rows.end - first), sweep.columns.len() > LANES) {
                        $(($rows, true) => $isa.enter(#[inline(always)] || unsafe { sweep.tile::<_, $rows, 2>($isa) }),
                        ($rows, false) => $isa.enter(#[inline(always)] || unsafe { sweep.tile::<_, $rows, 1>($isa) }),)*
                        _ => unreachable!("a tile without rows"),
                    }
                };
            }
            with_adders!(self.cpu, |isa| by_height!(isa: 1 2 3 4 5 6 7 8 9 10 11 12));
            sweep.tile = sweep.tile.wrapping_add(self.tile_floats());
        }
    }
}

#[allow(clippy::needless_range_loop, reason = "counted loops over several arrays unroll into registers")]
impl Sweep {
    #[inline(always)]
    unsafe fn tile<I: Lanes, const ROWS: usize, const VECTORS: usize>(&mut self, isa: I) {
        let (ops, third, headers) = (isa.f32(), third_of(self.depth), self.tile.cast::<Header>());
        let (mut target, mut sums) = ([std::ptr::null_mut(); ROWS], [[ops.zero(); VECTORS]; ROWS]);
        // SAFETY: the contract of `multiply_paired`; panels, tables and biases are padded to whole vectors.
        unsafe {
            for row in 0..ROWS {
                target[row] = self.target.next();
                self.finish.fetch_ahead::<I, VECTORS>(isa, target[row]);
            }
            // A loop of its own, which is small enough to unroll.
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    let terms = ops.load_ptr(self.tables.column_terms.add(self.columns.start + vector * LANES));
                    sums[row][vector] = ops.sub(ops.neg(terms), ops.splat((*headers.add(row)).term));
                }
            }
            #[cfg(target_arch = "x86_64")]
            Levels { left: self.tile.add(HEADER_FLOATS), right: self.right, count: third, fetch: self.fetch }
                .add_to(&mut sums);
            self.fetch.start = self.fetch.start.wrapping_add(third * self.fetch.step);
            for level in 3 * third..self.depth {
                for vector in 0..VECTORS {
                    let weights = ops.load_ptr(self.right.add((level * VECTORS + vector) * LANES));
                    for row in 0..ROWS {
                        let factor = ops.splat((*headers.add(row)).rest[(level - 3 * third) % 3]);
                        sums[row][vector] = ops.mul_add(factor, weights, sums[row][vector]);
                    }
                }
            }
            for vector in 0..VECTORS {
                let column = self.columns.start + vector * LANES;
                let scales = ops.load_ptr(self.tables.column_scales.add(column));
                let bias = if self.bias.is_null() { ops.zero() } else { ops.load_ptr(self.bias.add(column)) };
                for row in 0..ROWS {
                    let row_scale = ops.splat((*headers.add(row)).scale);
                    sums[row][vector] = ops.mul_add(ops.mul(sums[row][vector], scales), row_scale, bias);
                }
            }
            self.finish.store(isa, sums, target, self.columns.len());
        }
    }
}
