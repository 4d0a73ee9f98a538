//! The Reduce operators, ArgMax and ArgMin.

use num_traits::{AsPrimitive, One, Signed};

use super::fold::{Extent, Fold};
use super::number::{Number, Real, Total};
use crate::{Call, Expansion, Kernel, Term};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Dims, Result, TensorType};

/// Adds a reduction to an expansion. It keeps the dims, and no axes mean all.
pub(super) fn reduced(steps: &mut Expansion, op_type: &'static str, term: Term, axes: &[i64]) -> Result<Term> {
    let axes = steps.ints(axes.iter().copied());
    steps.apply(op_type, &[term, axes])
}

/// Engines disagree on what values other than 0 and 1 mean, so those are refused.
fn switch(call: &Call<'_>, name: &str, default: bool) -> Result<bool> {
    let value = call.attributes.int_or(name, default.into())?;
    ensure!(matches!(value, 0 | 1), "{name} must be 0 or 1, not {value}");
    Ok(value == 1)
}

fn reduced_dims(call: &Call<'_>, is_reduced: &dyn Fn(usize) -> bool) -> Result<Dims> {
    let keep = switch(call, "keepdims", true)?;
    let dims = call.input(0)?.dims.iter().enumerate();
    Ok(dims.filter_map(|(axis, &dim)| if is_reduced(axis) { keep.then_some(1) } else { Some(dim) }).collect())
}

fn reduce(call: &Call<'_>, op_type: &'static str, build: &dyn Fn(DType, Extent) -> Result<Kernel>) -> Result<Kernel> {
    let x = call.input(0)?;
    let axes = call.ints_or_attribute(1, "axes")?.unwrap_or_default();
    let mut is_reduced = vec![axes.is_empty() && !switch(call, "noop_with_empty_axes", false)?; x.rank()];
    for axis in axes {
        is_reduced[x.axis(axis)?] = true;
    }
    let output = x.with_dims(&reduced_dims(call, &|axis| is_reduced[axis])?);
    let (folded, kept): (Vec<usize>, Vec<usize>) = (0..x.rank()).partition(|&axis| is_reduced[axis]);
    let len = folded.iter().map(|&axis| x.dims[axis]).product();
    // Axes of size 1 do not come between their neighbours.
    let long = |axis: &&usize| x.dims[**axis] != 1;
    let span = folded.iter().find(long).zip(folded.iter().rfind(long));
    let Some((&first, &last)) = span.filter(|_| x.count() > 0) else {
        return build(x.dtype, Extent { output, len, inner: 1 });
    };
    if !kept.iter().filter(long).any(|axis| (first..last).contains(axis)) {
        return build(x.dtype, Extent { output, len, inner: x.around(last).2 });
    }
    let (before, after) = kept.split_at(kept.partition_point(|&axis| axis < last));
    let mut steps = Expansion::new(call);
    let gathered = steps.transpose(steps.input(0)?, &[before, &folded, after].concat())?;
    let axes: Vec<i64> = (before.len()..before.len() + folded.len()).map(|axis| axis as i64).collect();
    let result = reduced(&mut steps, op_type, gathered, &axes)?;
    let result = steps.reshape(result, &output.dims)?;
    steps.finish(&[result])
}

macro_rules! reductions {
    ($($operator:ident, $op_type:literal: $set:tt => $build:ident;)*) => {$(
        pub fn $operator(call: &Call<'_>) -> Result<Kernel> {
            reduce(call, $op_type, &|dtype, extent| reductions!(@dispatch $set, dtype, T => Ok($build::<T>(extent))))
        }
    )*};
    (@dispatch wide, $($rest:tt)+) => {
        dispatch!([F32 => f32, F64 => f64, I32 => i32, I64 => i64, U32 => u32, U64 => u64], $($rest)+)
    };
    (@dispatch ordered, $($rest:tt)+) => {
        dispatch!([F32 => f32, F64 => f64, I8 => i8, I32 => i32, I64 => i64, U8 | Bool => u8, U32 => u32, U64 => u64],
            $($rest)+)
    };
}

reductions! {
    sum, "ReduceSum": wide => sum_kernel;
    mean, "ReduceMean": wide => mean_kernel;
    log_sum, "ReduceLogSum": wide => log_sum_kernel;
    log_sum_exp, "ReduceLogSumExp": wide => log_sum_exp_kernel;
    l1, "ReduceL1": wide => l1_kernel;
    l2, "ReduceL2": wide => l2_kernel;
    sum_square, "ReduceSumSquare": wide => sum_square_kernel;
    prod, "ReduceProd": wide => prod_kernel;
    max, "ReduceMax": ordered => max_kernel;
    min, "ReduceMin": ordered => min_kernel;
}

fn total<T: Number, A: Total>(
    extent: Extent,
    term: impl Fn(T) -> A + Send + Sync + 'static,
    finish: fn(A, usize) -> T,
) -> Kernel {
    Fold { start: A::zero(), step: move |sum: A, x| sum.with_term(term(x)), merge: Some(A::with_term), finish }
        .over(extent)
}

fn sum_kernel<T: Number>(extent: Extent) -> Kernel {
    total(extent, T::widen, |sum, _| T::narrow(sum))
}

/// The mean of nothing is 0, as in ONNX Runtime.
fn mean_kernel<T: Number>(extent: Extent) -> Kernel {
    total(extent, T::widen, |sum, count| T::narrow(sum.shared_by(count.max(1))))
}

fn log_sum_kernel<T: Number>(extent: Extent) -> Kernel {
    total(extent, T::widen, |sum, _| T::of_f64(sum.as_().ln()))
}

fn l1_kernel<T: Number>(extent: Extent) -> Kernel {
    total(extent, |x: T| x.widen().abs(), |sum, _| T::narrow(sum))
}

fn l2_kernel<T: Number>(extent: Extent) -> Kernel {
    total(extent, |x: T| x.as_f64() * x.as_f64(), |sum, _| T::of_f64(sum.sqrt()))
}

fn sum_square_kernel<T: Number>(extent: Extent) -> Kernel {
    total(extent, |x: T| x.widen().with_factor(x.widen()), |sum, _| T::narrow(sum))
}

fn log_sum_exp_kernel<T: Number>(extent: Extent) -> Kernel {
    let step = |sum: f64, x: T| sum.log_add_exp(x.as_f64());
    Fold { start: f64::NEG_INFINITY, step, merge: None, finish: |sum, _| T::of_f64(sum) }.over(extent)
}

fn prod_kernel<T: Number>(extent: Extent) -> Kernel {
    let step = |product: T::Wide, x: T| product.with_factor(x.widen());
    Fold { start: One::one(), step, merge: None, finish: |product, _| T::narrow(product) }.over(extent)
}

fn max_kernel<T: Number>(extent: Extent) -> Kernel {
    Fold { start: T::LEAST, step: T::larger, merge: Some(T::larger), finish: |max, _| max }.over(extent)
}

fn min_kernel<T: Number>(extent: Extent) -> Kernel {
    let start = if extent.output.dtype == DType::Bool { T::ONE } else { T::GREATEST };
    Fold { start, step: T::smaller, merge: Some(T::smaller), finish: |min, _| min }.over(extent)
}

/// The best element so far, its index, and how many have been seen.
type Leader<T> = (T, i64, i64);

fn arg_extreme(call: &Call<'_>, greatest: bool) -> Result<Kernel> {
    let x = call.input(0)?;
    let axis = x.axis(call.attributes.int_or("axis", 0)?)?;
    let ties_go_last = switch(call, "select_last_index", false)?;
    let output = TensorType::new(DType::I64, &reduced_dims(call, &|each| each == axis)?);
    let (_, len, inner) = x.around(axis);
    ensure!(len > 0 || output.count() == 0, "axis {axis} of {x} is empty");
    dispatch!(numbers, x.dtype, T => {
        let step = move |(best, index, seen): Leader<T>, x: T| {
            let beats = |x: T, held: T| if greatest || x.is_unordered() { x.outranks(held) } else { x < held };
            let leads = seen == 0 || if ties_go_last { !beats(best, x) } else { beats(x, best) };
            if leads { (x, seen, seen + 1) } else { (best, index, seen + 1) }
        };
        let fold = Fold { start: (T::ZERO, 0, 0), step, merge: None, finish: |(_, index, _), _| index };
        Ok(fold.over(Extent { output, len, inner }))
    })
}

pub fn arg_max(call: &Call<'_>) -> Result<Kernel> {
    arg_extreme(call, true)
}

pub fn arg_min(call: &Call<'_>) -> Result<Kernel> {
    arg_extreme(call, false)
}
