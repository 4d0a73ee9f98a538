//! Scales packed weights until every row and column is of about the size 1.

use rten_simd::ops::{BitOps, FloatOps, NumOps};

use super::{LANES, TILE_VECTORS, Tables, power_near, third_of};
use crate::kernels::gemm::{Format, Panels};
use crate::kernels::simd::{Lanes, on_adders};

const SAMPLE_SIDE: usize = 32;
/// How many times the upper quartile of the weights the largest may be.
const MOST_OUTLYING: f64 = 1000.0;

/// Whether a sample of `weight(row, column)` is dense and irregular, and `largest` is not far beyond it. Pairing leaves
/// an error in proportion to a column's large weights even where they meet zeros, which would spoil the small or exact
/// results of a filter bank, a mask or a count.
pub fn looks_trained([depth, columns]: [usize; 2], weight: impl Fn(usize, usize) -> f32, largest: f32) -> bool {
    let mut random = fastrand::Rng::with_seed(0);
    let columns = [(); SAMPLE_SIDE].map(|()| random.usize(..columns));
    let size_unless_round = |weight: f32| if (weight * 16.0).fract() == 0.0 { 0.0 } else { f64::from(weight.abs()) };
    let mut lines: Vec<Vec<f64>> = Vec::new();
    for row in [(); SAMPLE_SIDE].map(|()| random.usize(..depth)) {
        lines.push(columns.iter().map(|&column| size_unless_round(weight(row, column))).collect());
    }
    let mut sizes = lines.concat();
    let upper_quartile = *sizes.select_nth_unstable_by(SAMPLE_SIDE * SAMPLE_SIDE * 3 / 4, f64::total_cmp).1;
    if !largest.is_finite() || f64::from(largest) > MOST_OUTLYING * upper_quartile {
        return false;
    }
    // Training leaves some channels dead and others large, which balancing copes with.
    for _ in 0..2 {
        lines.retain(|line| line.iter().any(|&size| size > 0.0));
        if lines.len() < SAMPLE_SIDE / 2 {
            return false;
        }
        let means: Vec<f64> = lines.iter().map(|line| line.iter().sum::<f64>() / line.len() as f64).collect();
        let across = |at: usize| lines.iter().zip(&means).map(|(line, mean)| line[at] / mean).collect();
        lines = (0..lines[0].len()).map(across).collect();
    }
    let ordinary = lines.iter().flatten().filter(|&&size| size > 1e-3).count();
    8 * ordinary >= 7 * lines.len() * lines[0].len()
}

/// One vector's width of a panel.
#[derive(Clone, Copy)]
struct Strip {
    start: *mut u8,
    row_bytes: usize,
    format: Format,
    first_column: usize,
}

impl Strip {
    #[inline(always)]
    unsafe fn load<I: Lanes>(self, isa: I, row: usize) -> I::F32 {
        // SAFETY: the caller names a row of the panel.
        unsafe {
            let from = self.start.add(row * self.row_bytes);
            match self.format {
                Format::F32 => isa.f32().load_ptr(from.cast()),
                Format::BF16 => isa.load_bf16(from.cast()),
                Format::F16 => isa.load_f16(from.cast()),
            }
        }
    }

    #[inline(always)]
    unsafe fn balanced<I: Lanes>(self, isa: I, row: usize, tables: Tables, column_inverses: I::F32) -> I::F32 {
        let ops = isa.f32();
        // SAFETY: as above.
        unsafe { ops.mul(ops.mul(self.load(isa, row), column_inverses), ops.splat(*tables.depth_inverses.add(row))) }
    }
}

impl Panels {
    fn strips(&self, packed: *const u8, panel: usize) -> impl Iterator<Item = Strip> {
        let (columns, format) = (self.columns_of(panel), self.format);
        let (start, first) = (packed.cast_mut().wrapping_add(self.offset_of(panel)), columns.start);
        let row_bytes = columns.len().next_multiple_of(LANES) * format.size();
        columns.step_by(LANES).map(move |first_column| Strip {
            start: start.wrapping_add((first_column - first) * format.size()),
            row_bytes,
            format,
            first_column,
        })
    }

    /// Fills the tables of a packed block that has them. Float32 weights are scaled now, others as they are widened.
    pub fn balance(&self, block: &mut [u8]) {
        if !self.balanced {
            return;
        }
        let packed = block[..self.bytes()].as_mut_ptr();
        let strips: Vec<Strip> = (0..self.count()).flat_map(|panel| self.strips(packed, panel)).collect();
        let mut spare = vec![0.0; self.depth * self.width()];
        // SAFETY: the block was just checked to hold the panels and their tables.
        unsafe {
            on_adders!(self.cpu, |isa| self.scale_depth(isa, &strips, self.tables(packed)));
            for (panel, strips) in strips.chunks(TILE_VECTORS).enumerate() {
                on_adders!(self.cpu, |isa| self.scale_columns(isa, strips, self.tables(packed)));
                if self.format == Format::F32 {
                    self.write_balanced(packed, panel, spare.as_mut_ptr());
                    let bytes = self.depth * strips[0].row_bytes;
                    strips[0].start.copy_from_nonoverlapping(spare.as_ptr().cast(), bytes);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn scale_depth<I: Lanes>(&self, isa: I, strips: &[Strip], tables: Tables) {
        let ops = isa.f32();
        let mut sizes = vec![ops.zero(); self.depth];
        // SAFETY: the contract that `balance` states.
        unsafe {
            std::slice::from_raw_parts_mut(tables.depth_inverses, self.depth).fill(1.0);
            for &strip in strips {
                // Without this, a few large columns would decide alone.
                let inverses = self.measure_columns(isa, strip, tables);
                for (row, size) in sizes.iter_mut().enumerate() {
                    *size = ops.mul_add(ops.abs(strip.load(isa, row)), inverses, *size);
                }
            }
            for (row, &size) in sizes.iter().enumerate() {
                // Mixed signs keep `a0 a1` from piling up where all activations are positive, as after a ReLU.
                let flips = row < third_of(self.depth) && (row as u32).wrapping_mul(0x9e37_79b9) >> 31 == 1;
                let powers = power_near(ops.sum(size) / self.columns as f32);
                let sign = if flips { -1.0 } else { 1.0 };
                (*tables.depth_scales.add(row), *tables.depth_inverses.add(row)) = (sign * powers[0], sign * powers[1]);
            }
        }
    }

    /// Sets the scales of a strip's columns, and gives their inverses.
    #[inline(always)]
    unsafe fn measure_columns<I: Lanes>(&self, isa: I, strip: Strip, tables: Tables) -> I::F32 {
        let (ops, mut sizes) = (isa.f32(), [0.0; LANES]);
        let mut sums = [ops.zero(); 2];
        // SAFETY: the contract that `balance` states.
        unsafe {
            for row in 0..self.depth {
                sums = [sums[1], ops.add(sums[0], ops.abs(strip.balanced(isa, row, tables, ops.one())))];
            }
            ops.store(ops.add(sums[0], sums[1]), &mut sizes);
            for (column, size) in (strip.first_column..).zip(sizes) {
                [*tables.column_scales.add(column), *tables.column_inverses.add(column)] =
                    power_near(size / self.depth as f32);
            }
            ops.load_ptr(tables.column_inverses.add(strip.first_column))
        }
    }

    #[inline(always)]
    unsafe fn scale_columns<I: Lanes>(&self, isa: I, strips: &[Strip], tables: Tables) {
        let (ops, third) = (isa.f32(), third_of(self.depth));
        for &strip in strips {
            // SAFETY: the contract that `balance` states.
            unsafe {
                let (inverses, mut term) = (self.measure_columns(isa, strip, tables), ops.zero());
                for row in 0..third {
                    let first = strip.balanced(isa, row, tables, inverses);
                    term = ops.mul_add(first, strip.balanced(isa, third + row, tables, inverses), term);
                }
                ops.store_ptr(term, tables.column_terms.add(strip.first_column));
            }
        }
    }

    /// Writes a panel as float32, balanced, with the three rows of each level together.
    ///
    /// # Safety
    /// `packed` must hold the panel as it was packed, and the tables, and `to` have room for the panel.
    pub(super) unsafe fn write_balanced(&self, packed: *const u8, panel: usize, to: *mut f32) {
        let (tables, columns) = (self.tables(packed), self.columns_of(panel));
        let width = columns.len().next_multiple_of(LANES);
        for strip in self.strips(packed, panel) {
            // SAFETY: the caller's contract.
            on_adders!(self.cpu, |isa| unsafe {
                let (inverses, to, strip, tables) = (
                    isa.load_some(tables.column_inverses.add(strip.first_column), LANES),
                    to.add(strip.first_column - columns.start),
                    strip,
                    tables,
                );
                let third = third_of(self.depth);
                for level in 0..third {
                    for part in 0..3 {
                        let weights = strip.balanced(isa, part * third + level, tables, inverses);
                        isa.store_some(weights, to.add((3 * level + part) * width), LANES);
                    }
                }
                for row in 3 * third..self.depth {
                    isa.store_some(strip.balanced(isa, row, tables, inverses), to.add(row * width), LANES);
                }
            });
        }
    }
}
