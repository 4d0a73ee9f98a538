//! Softmax and normalisation along contiguous rows.

use std::f32::consts::LOG2_E;

use rten_simd::ops::{BitOps, NumOps};

use tensor::{View, ViewMut};

use super::functions::power_of_two;
use super::raw::{RawView, RawViewMut};
use super::simd::{Cpu, Lanes, on_cpu};
use sys::pool::Workers;

const TASK_FLOATS: usize = 4096;
/// Below this, squares that underflowed could be a noticeable part of a variance.
const LEAST_VARIANCE: f32 = 1e-30;

/// Writes `exp(x * scale + mask - the largest such value)` for a row, and gives the sum. `mask` may be null.
///
/// # Safety
/// The addresses must be valid for `len` floats. `from` and `to` may be equal.
#[inline(always)]
pub(super) unsafe fn exponentials<I: Lanes>(
    isa: I,
    mut from: *const f32,
    mut scale: f32,
    mask: *const f32,
    to: *mut f32,
    len: usize,
) -> f32 {
    let ops = isa.f32();
    let (whole, lowest) = (len / I::LANES * I::LANES, ops.splat(f32::NEG_INFINITY));
    // SAFETY: the caller's contract.
    unsafe {
        if !mask.is_null() || scale <= 0.0 {
            for at in (0..len).step_by(I::LANES) {
                let shift = if mask.is_null() { ops.zero() } else { isa.load_some(mask.add(at), len - at) };
                isa.store_some(
                    ops.mul_add(isa.load_some(from.add(at), len - at), ops.splat(scale), shift),
                    to.add(at),
                    len - at,
                );
            }
            (from, scale) = (to, 1.0);
        }
        let last = ops.select(isa.load_some(from.add(whole), len - whole), lowest, isa.first_lanes(len - whole));
        let mut largest = [last, lowest];
        for at in (0..whole).step_by(I::LANES) {
            largest = [largest[1], ops.max(largest[0], ops.load_ptr(from.add(at)))];
        }
        let (peak, factor) = (ops.splat(isa.largest(ops.max(largest[0], largest[1]))), ops.splat(scale * LOG2_E));
        let mut sum = ops.zero();
        for at in (0..whole).step_by(I::LANES) {
            let power = power_of_two(isa, ops.sub(ops.load_ptr(from.add(at)), peak), factor);
            ops.store_ptr(power, to.add(at));
            sum = ops.add(sum, power);
        }
        if whole < len {
            let power = power_of_two(isa, ops.sub(last, peak), factor);
            isa.store_some(power, to.add(whole), len - whole);
            sum = ops.add(sum, power);
        }
        ops.sum(sum)
    }
}

/// # Safety
/// The row must be valid for `len` floats.
#[inline(always)]
pub(super) unsafe fn scale_row<I: Lanes>(isa: I, row: *mut f32, len: usize, factor: f32) {
    for at in (0..len).step_by(I::LANES) {
        // SAFETY: the caller's contract.
        unsafe {
            isa.store_some(
                isa.f32().mul(isa.load_some(row.add(at), len - at), isa.f32().splat(factor)),
                row.add(at),
                len - at,
            )
        };
    }
}

/// Adds to each sum the product of `vector` with one row of `matrix`, as a recurrent layer does at every step.
pub fn add_row_products(cpu: Cpu, matrix: &[f32], vector: &[f32], sums: &mut [f32]) {
    assert!(matrix.len() >= sums.len() * vector.len());
    // SAFETY: the matrix was just checked to have a row for each sum.
    on_cpu!(cpu, |isa| unsafe { row_products(isa, matrix.as_ptr(), vector, sums) });
}

#[inline(always)]
unsafe fn row_products<I: Lanes>(isa: I, matrix: *const f32, vector: &[f32], sums: &mut [f32]) {
    const ROWS: usize = 4;
    let (ops, len, last_row) = (isa.f32(), vector.len(), sums.len().saturating_sub(1));
    for (group, sums) in sums.chunks_mut(ROWS).enumerate() {
        let mut partials = [ops.zero(); ROWS];
        for at in (0..len).step_by(I::LANES) {
            // SAFETY: the caller's contract; a short group repeats the last row.
            unsafe {
                let factors = isa.load_some(vector.as_ptr().add(at), len - at);
                for (row, partial) in partials.iter_mut().enumerate() {
                    let weights = matrix.add((group * ROWS + row).min(last_row) * len + at);
                    *partial = ops.mul_add(isa.load_some(weights, len - at), factors, *partial);
                }
            }
        }
        for (sum, partial) in sums.iter_mut().zip(partials) {
            *sum += ops.sum(partial);
        }
    }
}

/// Rows of `len` floats that fill a source and a target with equal strides. The target may be the source.
#[derive(Clone, Copy)]
pub struct RowWise {
    pub cpu: Cpu,
    pub len: usize,
}

#[derive(Clone, Copy)]
pub struct Normalization<'a> {
    /// Subtracts the mean first, as layer normalisation does and RMS normalisation does not.
    pub centred: bool,
    pub epsilon: f32,
    pub scale: Option<View<'a>>,
    pub bias: Option<View<'a>>,
}

impl RowWise {
    fn each_row(
        &self,
        workers: Workers,
        source: View<'_>,
        target: ViewMut<'_>,
        row: &(dyn Fn(*const f32, *mut f32) + Sync),
    ) {
        let (layout, count) = (source.layout(), source.ty().count());
        assert!(layout.has_strides_of(target.as_view().layout()) && source.addresses().len() == source.ty().bytes());
        let (source, target, rows) = (RawView::of(source), RawViewMut::of(target), count / self.len);
        let rows_per_task = (TASK_FLOATS / self.len).max(1);
        workers.for_cost(rows * self.len * 3).run(rows.div_ceil(rows_per_task), &|task, _| {
            for at in (task * rows_per_task..rows.min((task + 1) * rows_per_task)).map(|index| index * self.len) {
                row(source.skip(at).checked(self.len), target.skip(at).checked(self.len));
            }
        });
    }

    pub fn softmax(&self, workers: Workers, source: View<'_>, target: ViewMut<'_>) {
        // SAFETY: `each_row` checked the row, and gives it to one task.
        self.each_row(workers, source, target, &|from, to| {
            on_cpu!(self.cpu, |isa| unsafe {
                let sum = exponentials(isa, from, 1.0, std::ptr::null(), to, self.len);
                scale_row(isa, to, self.len, 1.0 / sum);
            });
        });
    }

    pub fn normalize(&self, workers: Workers, how: &Normalization<'_>, source: View<'_>, target: ViewMut<'_>) {
        self.each_row(workers, source, target, &|from, to| {
            // SAFETY: `each_row` checked the row, and gives it to one task.
            on_cpu!(self.cpu, |isa| unsafe { normalize_row(isa, how, from, to, self.len) });
        });
    }
}

/// A vector of values less `centre`, with zeros after the first `count`.
#[inline(always)]
unsafe fn gaps<I: Lanes>(isa: I, from: *const f32, count: usize, centre: I::F32) -> I::F32 {
    let ops = isa.f32();
    // SAFETY: the caller checked the row.
    let gaps = ops.sub(unsafe { isa.load_some(from, count) }, centre);
    if count < I::LANES { ops.select(gaps, ops.zero(), isa.first_lanes(count)) } else { gaps }
}

#[inline(always)]
unsafe fn normalize_row<I: Lanes>(isa: I, how: &Normalization<'_>, from: *const f32, to: *mut f32, len: usize) {
    let ops = isa.f32();
    let address = |view: Option<View<'_>>| view.map_or(std::ptr::null(), |view| RawView::of(view).checked(len));
    let (scale, bias) = (address(how.scale), address(how.bias));
    // SAFETY: the rows were checked for `len` floats by the caller, and the parameters just now.
    unsafe {
        // Summing distances from the first value keeps the mean of an even row exact.
        let (pivot, mut sum) = (if how.centred { *from } else { 0.0 }, ops.zero());
        for at in (0..if how.centred { len } else { 0 }).step_by(I::LANES) {
            sum = ops.add(sum, gaps(isa, from.add(at), len - at, ops.splat(pivot)));
        }
        let (mean, mut squares) = (ops.splat(pivot + ops.sum(sum) / len as f32), ops.zero());
        for at in (0..len).step_by(I::LANES) {
            let gap = gaps(isa, from.add(at), len - at, mean);
            squares = ops.mul_add(gap, gap, squares);
        }
        let variance = ops.sum(squares) / len as f32 + how.epsilon;
        if !(LEAST_VARIANCE..=f32::MAX).contains(&variance) {
            return normalize_row_in_f64(how, from, [scale, bias], to, len);
        }
        let inverse = ops.splat(1.0 / variance.sqrt());
        for at in (0..len).step_by(I::LANES) {
            let standard = ops.mul(ops.sub(isa.load_some(from.add(at), len - at), mean), inverse);
            let scale = if scale.is_null() { ops.one() } else { isa.load_some(scale.add(at), len - at) };
            let bias = if bias.is_null() { ops.zero() } else { isa.load_some(bias.add(at), len - at) };
            isa.store_some(ops.mul_add(standard, scale, bias), to.add(at), len - at);
        }
    }
}

/// For a row whose squares overflow or underflow in float32. The scale and the bias may be null.
#[cold]
unsafe fn normalize_row_in_f64(
    how: &Normalization<'_>,
    from: *const f32,
    [scale, bias]: [*const f32; 2],
    to: *mut f32,
    len: usize,
) {
    // SAFETY: the caller checked all four for `len` floats.
    let read = |row: *const f32, at: usize| (!row.is_null()).then(|| f64::from(unsafe { *row.add(at) }));
    let values = || (0..len).filter_map(|at| read(from, at));
    let mean = if how.centred { values().sum::<f64>() / len as f64 } else { 0.0 };
    let variance = values().map(|value| (value - mean).powi(2)).sum::<f64>() / len as f64;
    let inverse = (variance + f64::from(how.epsilon)).sqrt().recip();
    for (at, value) in values().enumerate() {
        let result = (value - mean) * inverse * read(scale, at).unwrap_or(1.0) + read(bias, at).unwrap_or(0.0);
        // SAFETY: as above.
        unsafe { *to.add(at) = result as f32 };
    }
}
