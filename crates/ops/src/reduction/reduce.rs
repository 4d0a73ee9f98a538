//! Reductions along axes, and the search for the index of an extreme.

use num_traits::{AsPrimitive, One, Signed};
use tensor::{DType, Dims, Result, TensorType, dispatch, ensure};

use super::fold::{Extent, Fold};
use crate::elementwise::{in_float32, widen};
use crate::engine::{Builder, Kernel, Value};
use crate::movement::{permute, reshape};
use crate::number::{Number, Real, Total};
use crate::op::Op;
use crate::simd::try_mean;
use crate::validate::expect_axis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    /// The mean of no elements is 0.
    Mean,
    Max,
    Min,
    Prod,
    L1,
    L2,
    SumSquare,
    LogSum,
    LogSumExp,
}

/// The axes stay in the result, with length 1. With no axes, each element is reduced alone. Integers saturate.
pub fn reduce(b: &mut Builder, x: Value, reduction: Reduction, axes: &[usize]) -> Result<Value> {
    let ty = b.ty(x).clone();
    if ty.dtype.is_half() {
        return in_float32(b, [x], |b, [x]| reduce(b, x, reduction, axes));
    }
    let output = reduced_type(&ty, axes)?;
    let (axes, kept): (Vec<usize>, Vec<usize>) = (0..ty.rank()).partition(|axis| axes.contains(axis));
    // The kernel needs the reduced axes side by side. Axes of length 1 do not separate them.
    let is_long = |axis: &&usize| ty.dims[**axis] != 1;
    let mut inner = 1;
    if let Some((&first, &last)) = axes.iter().find(is_long).zip(axes.iter().rfind(is_long)).filter(|_| ty.count() > 0)
    {
        if kept.iter().filter(is_long).any(|axis| (first..last).contains(axis)) {
            let (before, after) = kept.split_at(kept.partition_point(|&axis| axis < last));
            let x = permute(b, x, &[before, &axes, after].concat())?;
            let y = reduce(b, x, reduction, &Dims::from_iter(before.len()..before.len() + axes.len()))?;
            return reshape(b, y, &output.dims);
        }
        inner = ty.around(last).2;
    }
    let extent = Extent { output, len: axes.iter().map(|&axis| ty.dims[axis]).product(), inner };
    let kernel = match reduction {
        Reduction::Max | Reduction::Min => dispatch!(
            [F32 => f32, F64 => f64, I8 => i8, I32 => i32, I64 => i64, U8 | Bool => u8, U32 => u32, U64 => u64],
            ty.dtype, T => Ok(extreme::<T>(extent, reduction == Reduction::Max))),
        _ => dispatch!([F32 => f32, F64 => f64, I32 => i32, I64 => i64, U32 => u32, U64 => u64],
            ty.dtype, T => Ok(arithmetic::<T>(extent, reduction))),
    }?;
    match reduction {
        Reduction::Mean => b.add_tuned(Op::Mean { axes: axes.into() }, [x], kernel, try_mean),
        _ => b.add(Op::Other("reduce"), [x], kernel),
    }
}

/// Like [`reduce`], but removes the axes.
pub fn reduce_and_squeeze(b: &mut Builder, x: Value, reduction: Reduction, axes: &[usize]) -> Result<Value> {
    let y = reduce(b, x, reduction, axes)?;
    let dims: Dims = (0..b.rank(x)).filter(|axis| !axes.contains(axis)).map(|axis| b.dims(x)[axis]).collect();
    reshape(b, y, &dims)
}

fn reduced_type(ty: &TensorType, axes: &[usize]) -> Result<TensorType> {
    let mut output = ty.clone();
    axes.iter().try_for_each(|&axis| expect_axis(ty, axis).map(|()| output.dims[axis] = 1))?;
    Ok(output)
}

fn total<T: Number, A: Total>(
    extent: Extent,
    term: impl Fn(T) -> A + Send + Sync + 'static,
    finish: fn(A, usize) -> T,
) -> Kernel {
    Fold { start: A::zero(), step: move |sum: A, x| sum.with_term(term(x)), merge: Some(A::with_term), finish }
        .over(extent)
}

fn arithmetic<T: Number>(extent: Extent, reduction: Reduction) -> Kernel {
    match reduction {
        Reduction::Sum => total(extent, T::widen, |sum, _| T::narrow(sum)),
        Reduction::Mean => total(extent, T::widen, |sum, count| T::narrow(sum.shared_by(count.max(1)))),
        Reduction::LogSum => total(extent, T::widen, |sum, _| T::of_f64(sum.as_().ln())),
        Reduction::L1 => total(extent, |x: T| x.widen().abs(), |sum, _| T::narrow(sum)),
        Reduction::L2 => total(extent, |x: T| x.as_f64() * x.as_f64(), |sum, _| T::of_f64(sum.sqrt())),
        Reduction::SumSquare => total(extent, |x: T| x.widen().with_factor(x.widen()), |sum, _| T::narrow(sum)),
        Reduction::LogSumExp => {
            let step = |sum: f64, x: T| sum.log_add_exp(x.as_f64());
            Fold { start: f64::NEG_INFINITY, step, merge: None, finish: |sum, _| T::of_f64(sum) }.over(extent)
        }
        Reduction::Prod => {
            let step = |product: T::Wide, x: T| product.with_factor(x.widen());
            Fold { start: One::one(), step, merge: None, finish: |product, _| T::narrow(product) }.over(extent)
        }
        Reduction::Max | Reduction::Min => extreme::<T>(extent, reduction == Reduction::Max),
    }
}

fn extreme<T: Number>(extent: Extent, largest: bool) -> Kernel {
    if largest {
        return Fold { start: T::LEAST, step: T::larger, merge: Some(T::larger), finish: |max, _| max }.over(extent);
    }
    let start = if extent.output.dtype == DType::Bool { T::ONE } else { T::GREATEST };
    Fold { start, step: T::smaller, merge: Some(T::smaller), finish: |min, _| min }.over(extent)
}

/// The int64 index of the largest or smallest element, or of a NaN. The axis stays in the result, with length 1.
pub fn arg_extreme(b: &mut Builder, x: Value, axis: usize, largest: bool, last_of_ties: bool) -> Result<Value> {
    let x = widen(b, x)?;
    let ty = b.ty(x);
    let output = reduced_type(ty, &[axis])?.with_dtype(DType::I64);
    let (_, len, inner) = ty.around(axis);
    ensure!(len > 0 || output.count() == 0, "axis {axis} of {ty} is empty");
    let kernel = dispatch!(numbers, ty.dtype, T => {
        let step = move |(best, index, seen): (T, i64, i64), x: T| {
            let beats = |x: T, held: T| if largest || x.is_unordered() { x.outranks(held) } else { x < held };
            let leads = seen == 0 || if last_of_ties { !beats(best, x) } else { beats(x, best) };
            if leads { (x, seen, seen + 1) } else { (best, index, seen + 1) }
        };
        let fold = Fold { start: (T::ZERO, 0, 0), step, merge: None, finish: |(_, index, _), _| index };
        Ok(fold.over(Extent { output, len, inner }))
    })?;
    b.add(Op::Other("arg_extreme"), [x], kernel)
}
