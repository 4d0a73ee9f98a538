//! Statistics that are made of reductions: variance, histograms, and limits on norms.

use tensor::{DType, Dims, Element, Result, TensorType};

use super::reduce::{Reduction, reduce, reduce_as};
use crate::elementwise::map::{Loop, elementwise, map};
use crate::elementwise::{full, in_float32, rounded_number, sub, widen};
use crate::engine::{Builder, Value};
use crate::movement::{Addressing, ScatterMode, scatter, slice};
use crate::op::Op;

/// The variance and the mean along some axes, which stay with length 1. The squares are divided by their count less
/// `correction`. The results for halves are float32.
pub fn variance(b: &mut Builder, x: Value, axes: &[usize], correction: f64) -> Result<[Value; 2]> {
    let count = axes.iter().map(|&axis| b.dims(x)[axis] as f64).product::<f64>();
    let x = widen(b, x)?;
    let mean = mean_as(b, x, axes, true, b.dtype(x))?;
    let deviations = sub(b, x, mean)?;
    let (squares, divisor) = (reduce(b, deviations, Reduction::SumSquare, axes)?, (count - correction).max(0.0));
    Ok([elementwise!(b, Op::Other("variance"), floats, |squares: T| squares / T::of_f64(divisor))?, mean])
}

/// Like [`reduce_as`] with [`Reduction::Mean`], but the mean of no elements is NaN.
pub fn mean_as(b: &mut Builder, x: Value, axes: &[usize], keeps_axes: bool, dtype: DType) -> Result<Value> {
    let mean = reduce_as(b, x, Reduction::Mean, axes, keeps_axes, dtype)?;
    if b.ty(x).count() == 0 { full(b, b.ty(mean).clone(), f64::NAN) } else { Ok(mean) }
}

/// Scales down each slice along `axis` whose norm of this order is above `limit`.
pub fn limit_norms(b: &mut Builder, x: Value, axis: usize, order: f64, limit: f64) -> Result<Value> {
    let others: Dims = (0..b.rank(x)).filter(|&other| other != axis).collect();
    in_float32(b, [x], |b, [x]| {
        let norm = reduce(b, x, Reduction::Norm(order), &others)?;
        elementwise!(b, Op::Other("limit_norms"), floats, |x: T, norm: T| {
            if norm.as_f64() > limit { x * T::of_f64(limit / (norm.as_f64() + 1e-7)) } else { x }
        })
    })
}

/// Adds up, in each of `bins` bins, the weights of the indices that name it.
pub fn bin_totals(b: &mut Builder, indices: Value, weights: Value, bins: usize) -> Result<Value> {
    let zeros = full(b, TensorType::new(b.dtype(weights), &[bins]), 0)?;
    scatter(b, zeros, Addressing::slices(b, zeros, indices, 0)?.non_negative(), weights, ScatterMode::Add)
}

/// The int64 counts of the elements in equal bins. The last bin includes its upper edge. Other elements do not count.
///
/// Without a range, the bins span the elements. A range of no width grows by 1 at each end.
pub fn histogram(b: &mut Builder, x: Value, bins: usize, range: Option<[f64; 2]>) -> Result<Value> {
    fn bin<T: crate::number::Real>(x: T, low: T, high: T, bins: usize) -> i64 {
        let (low, high) = if low == high { (low - T::ONE, high + T::ONE) } else { (low, high) };
        let place = ((x - low) * T::of_i64(bins as i64) / (high - low)).as_i64();
        if low <= x && x <= high { place.min(bins as i64 - 1) } else { bins as i64 }
    }
    let (axes, is_single): (Dims, _) = ((0..b.rank(x)).collect(), b.dtype(x).is_half() || b.dtype(x) == DType::F32);
    let dtype = if is_single { DType::F32 } else { DType::F64 };
    let mut edge = |end: usize, extreme| match range {
        Some(range) => rounded_number(b, dtype, range[end]),
        None => reduce_as(b, x, extreme, &axes, false, dtype),
    };
    let inputs = [x, edge(0, Reduction::Min)?, edge(1, Reduction::Max)?];
    let each = match is_single {
        true => Loop::ternary(move |x, low, high| bin::<f32>(x, low, high, bins)),
        false => Loop::ternary(move |x, low, high| bin::<f64>(x, low, high, bins)),
    };
    let indices = map(b, Op::Other("bin"), &inputs, DType::I64, each)?;
    let one = b.scalar(indices, 1.0)?;
    let counts = bin_totals(b, indices, one, bins + 1)?;
    slice(b, counts, 0, 0..bins)
}
