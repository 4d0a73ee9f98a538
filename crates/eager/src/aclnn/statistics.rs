//! Variances, histograms, and distances between rows.

use tensor::{DType, Result, ensure};

use super::axes::{index_vector, of, over, size, store_reduced, type_of};
use crate::call::{Call, Input, Ints, Output, Scalar, about};
use crate::promotion::{ALL_TYPES, FLOATS};

/// Stores the variance, or its root, and the mean if there is an output for it.
fn spread(
    b: &mut Call,
    x: Input,
    dims: &[i64],
    correction: i64,
    keepdim: bool,
    takes_root: bool,
    (out, mean_out): (Output, Option<Output>),
) -> Result<()> {
    b.expect_type(x, FLOATS)?;
    let (x, axes) = over(b, x, dims)?;
    let [variance, mean] = ops::variance(b, x, &axes, correction as f64)?;
    let y = if takes_root { ops::sqrt(b, variance)? } else { variance };
    store_reduced(b, out, y, &axes, keepdim)?;
    mean_out.map_or(Ok(()), |out| store_reduced(b, out, mean, &axes, keepdim))
}

/// The variance over `dim`. The squares are divided by their count less `correction`.
///
/// Header: aclnnop/aclnn_var_correction.h
pub fn aclnnVarCorrection(
    b: &mut Call,
    self_: Input,
    dim: Ints,
    correction: i64,
    keepdim: bool,
    out: Output,
) -> Result<()> {
    spread(b, self_, dim, correction, keepdim, false, (out, None))
}

/// The variance and the mean over `dim`.
///
/// Header: aclnnop/aclnn_var_mean.h
pub fn aclnnVarMean(
    b: &mut Call,
    self_: Input,
    dim: Ints,
    correction: i64,
    keepdim: bool,
    var: Output,
    mean: Output,
) -> Result<()> {
    spread(b, self_, dim, correction, keepdim, false, (var, Some(mean)))
}

/// The standard deviation over `dim`.
///
/// Header: aclnnop/aclnn_std.h
pub fn aclnnStd(b: &mut Call, self_: Input, dim: Ints, correction: i64, keepdim: bool, out: Output) -> Result<()> {
    spread(b, self_, dim, correction, keepdim, true, (out, None))
}

/// The standard deviation and the mean over `dim`.
///
/// Header: aclnnop/aclnn_std_mean_correction.h
pub fn aclnnStdMeanCorrection(
    b: &mut Call,
    self_: Input,
    dim: Ints,
    correction: i64,
    keepdim: bool,
    stdOut: Output,
    meanOut: Output,
) -> Result<()> {
    spread(b, self_, dim, correction, keepdim, true, (stdOut, Some(meanOut)))
}

/// How often each number occurs in `self`, or the sum of its weights. The task fails if `out` has no bin for a number.
///
/// Header: aclnnop/aclnn_bincount.h
pub fn aclnnBincount(b: &mut Call, self_: Input, weights: Option<Input>, minlength: i64, out: Output) -> Result<()> {
    b.expect_type(self_, &[DType::I8, DType::I16, DType::I32, DType::I64, DType::U8])?;
    let (bins, mut numbers) = (type_of(b, out, ALL_TYPES)?.count(), self_);
    ensure!(bins >= size("minlength", minlength, 0)?, "out has {bins} elements, but minlength is {minlength}");
    numbers.value = ops::cast(b, self_.value, DType::I64)?;
    let numbers = index_vector(b, numbers)?;
    let weights = match weights {
        Some(weights) => b.expect_same_dims(self_, weights).and_then(|()| ops::cast(b, weights.value, DType::F64)),
        None => b.scalar(numbers, 1.0),
    }?;
    let totals = ops::bin_totals(b, numbers, weights, bins)?;
    out.assign_converted(b, totals)
}

/// The counts of the elements in equal bins from `min` to `max`. If those are equal, the bins span the elements.
///
/// Header: aclnnop/aclnn_histc.h
pub fn aclnnHistc(b: &mut Call, self_: Input, bins: i64, min: Scalar, max: Scalar, out: Output) -> Result<()> {
    let (bins, low, high) = (size("bins", bins, 1)?, min.to_f64(), max.to_f64());
    ensure!(low <= high && (high - low).is_finite(), "min is {low} and max is {high}, which is not a finite range");
    let counts = ops::histogram(b, self_.value, bins, (low < high).then_some([low, high]))?;
    out.assign(b, counts)
}

/// torch_npu passes -1 for the infinity norm.
fn distance_order(p: f32) -> Result<f64> {
    ensure!(p >= 0.0 || p == -1.0, "p is {p}, but it must not be negative");
    Ok(if p < 0.0 { f64::INFINITY } else { p.into() })
}

/// The distance of order `p` from each row of `x1` to each row of `x2`. Every `computeMode` gives the same result.
///
/// Header: aclnnop/aclnn_cdist.h
pub fn aclnnCdist(b: &mut Call, x1: Input, x2: Input, p: f32, computeMode: i64, out: Output) -> Result<()> {
    ensure!((0..=2).contains(&computeMode), "computeMode is {computeMode}, but it must be 0 to 2");
    let (x, y) = b.promote(x1, x2, FLOATS)?;
    let distances = ops::cross_distances(b, x, y, distance_order(p)?).map_err(about(x1, x2))?;
    out.assign(b, distances)
}

/// The gradient of `aclnnCdist` for `x1`.
///
/// Header: aclnnop/aclnn_cdist_backward.h
pub fn aclnnCdistBackward(
    b: &mut Call,
    grad: Input,
    x1: Input,
    x2: Input,
    cdist: Input,
    p: f32,
    gradInput: Output,
) -> Result<()> {
    b.expect_same_dims(grad, cdist)?;
    let (x, y) = b.promote(x1, x2, FLOATS)?;
    b.expect_type(grad, &[b.dtype(x)])?;
    let gradient = ops::cross_distances_backward(b, grad.value, x, y, distance_order(p)?).map_err(about(x1, x2))?;
    gradInput.assign(b, gradient)
}

/// The distance of order `p` from each row of a matrix to each later row.
///
/// Header: aclnnop/aclnn_pdist.h
pub fn aclnnPdist(b: &mut Call, self_: Input, p: f32, out: Output) -> Result<()> {
    b.expect_type(self_, FLOATS)?;
    let distances = ops::pairwise_distances(b, self_.value, distance_order(p)?).map_err(of(self_))?;
    out.assign(b, distances)
}
