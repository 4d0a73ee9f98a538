//! Softmax and normalisation along contiguous rows.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Simd, SimdUnaryOp};

use super::Span;
use super::pool::Workers;
use super::simd::{Cpu, Lanes, on_cpu};

const TASK_FLOATS: usize = 4096;

/// Writes `exp(x * scale + mask - the largest such value)` for a row, and gives the sum. `mask` may be null.
///
/// # Safety
/// The addresses must be valid for `len` floats. `from` and `to` may be equal.
#[inline(always)]
pub(super) unsafe fn exponentials<I: Lanes>(
    isa: I,
    from: *const f32,
    scale: f32,
    mask: *const f32,
    to: *mut f32,
    len: usize,
) -> f32 {
    let ops = isa.f32();
    let (whole, tail) = (len / I::LANES * I::LANES, ops.first_n_mask(len % I::LANES));
    let lowest = ops.splat(f32::NEG_INFINITY);
    // SAFETY: the caller's contract.
    unsafe {
        macro_rules! scaled {
            ($at:expr, $count:expr) => {{
                let shift = if mask.is_null() { ops.zero() } else { isa.load_some(mask.add($at), $count) };
                ops.mul_add(isa.load_some(from.add($at), $count), ops.splat(scale), shift)
            }};
        }
        let last = if whole < len { ops.select(scaled!(whole, len - whole), lowest, tail) } else { lowest };
        let mut largest = last;
        for at in (0..whole).step_by(I::LANES) {
            largest = ops.max(largest, scaled!(at, I::LANES));
        }
        let mut peak = f32::NEG_INFINITY;
        for &lane in largest.to_array().as_ref() {
            peak = if lane > peak { lane } else { peak };
        }
        let peak = ops.splat(peak);
        let mut sum = ops.zero();
        for at in (0..whole).step_by(I::LANES) {
            let power = rten_vecmath::Exp {}.eval(isa, ops.sub(scaled!(at, I::LANES), peak));
            ops.store_ptr(power, to.add(at));
            sum = ops.add(sum, power);
        }
        if whole < len {
            let power = rten_vecmath::Exp {}.eval(isa, ops.sub(last, peak));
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

/// Dense rows. The target may be the source.
#[derive(Clone, Copy)]
pub struct RowWise {
    pub cpu: Cpu,
    pub rows: usize,
    pub len: usize,
}

#[derive(Clone, Copy)]
pub struct Normalization<'a> {
    /// Subtracts the mean first, as layer normalisation does and RMS normalisation does not.
    pub centred: bool,
    pub epsilon: f32,
    pub scale: Option<Span<'a>>,
    pub bias: Option<Span<'a>>,
}

impl RowWise {
    fn each_row(
        &self,
        workers: Workers,
        source: Span<'_>,
        target: Span<'_>,
        row: &(dyn Fn(*const f32, *mut f32) + Sync),
    ) {
        let rows_per_task = (TASK_FLOATS / self.len).max(1);
        workers.for_cost(self.rows * self.len * 3).run(self.rows.div_ceil(rows_per_task), &|task, _| {
            for at in (task * rows_per_task..self.rows.min((task + 1) * rows_per_task)).map(|index| index * self.len) {
                row(source.skip(at).reach(self.len), target.skip(at).reach(self.len));
            }
        });
    }

    pub fn softmax(&self, workers: Workers, source: Span<'_>, target: Span<'_>) {
        // SAFETY: `each_row` checked the row, and gives it to one task.
        self.each_row(workers, source, target, &|from, to| {
            on_cpu!(self.cpu, |isa| unsafe {
                let sum = exponentials(isa, from, 1.0, std::ptr::null(), to, self.len);
                scale_row(isa, to, self.len, 1.0 / sum);
            });
        });
    }

    pub fn normalize(&self, workers: Workers, how: &Normalization<'_>, source: Span<'_>, target: Span<'_>) {
        self.each_row(workers, source, target, &|from, to| {
            // SAFETY: `each_row` checked the row, and gives it to one task.
            on_cpu!(self.cpu, |isa| unsafe { normalize_row(isa, how, from, to, self.len) });
        });
    }
}

#[inline(always)]
unsafe fn normalize_row<I: Lanes>(isa: I, how: &Normalization<'_>, from: *const f32, to: *mut f32, len: usize) {
    let ops = isa.f32();
    let address = |span: Option<Span<'_>>| span.map_or(std::ptr::null(), |span| span.reach(len).cast_const());
    let (scale, bias) = (address(how.scale), address(how.bias));
    // SAFETY: the rows were checked for `len` floats by the caller, and the parameters just now.
    unsafe {
        let mut sum = ops.zero();
        for at in (0..if how.centred { len } else { 0 }).step_by(I::LANES) {
            sum = ops.add(sum, isa.load_some(from.add(at), len - at));
        }
        let (mean, mut squares) = (ops.splat(ops.sum(sum) / len as f32), ops.zero());
        for at in (0..len).step_by(I::LANES) {
            let mut gap = ops.sub(isa.load_some(from.add(at), len - at), mean);
            if len - at < I::LANES {
                gap = ops.select(gap, ops.zero(), ops.first_n_mask(len - at));
            }
            squares = ops.mul_add(gap, gap, squares);
        }
        let inverse = ops.splat(1.0 / (ops.sum(squares) / len as f32 + how.epsilon).sqrt());
        for at in (0..len).step_by(I::LANES) {
            let standard = ops.mul(ops.sub(isa.load_some(from.add(at), len - at), mean), inverse);
            let scale = if scale.is_null() { ops.one() } else { isa.load_some(scale.add(at), len - at) };
            let bias = if bias.is_null() { ops.zero() } else { isa.load_some(bias.add(at), len - at) };
            isa.store_some(ops.mul_add(standard, scale, bias), to.add(at), len - at);
        }
    }
}
