//! Sorting, and searching for extremes, ranks and places.

use ops::{Reduction, Value};
use tensor::{DType, Dims, Result};

use super::axes::{INDEX_TYPES, along, index_tensor, store, store_reduced};
use super::reductions::over_some;
use crate::call::{Call, Input, Output, Scalar};
use crate::promotion::{ALL_TYPES, promote_with_scalar};

fn best(
    b: &mut Call,
    x: Input,
    k: Option<i64>,
    dim: i64,
    largest: bool,
    values: Option<Output>,
    indices: Output,
) -> Result<()> {
    b.expect_type(indices.as_input(), INDEX_TYPES)?;
    let (x, axis) = along(b, x, dim)?;
    let k = k.unwrap_or(b.dims(x)[axis] as i64);
    let found = ops::top_k(b, x, k, axis, largest)?;
    values.map_or(Ok(()), |values| store(b, values, found[0]))?;
    store(b, indices, found[1])
}

/// Sorts along `dim`. NaN is above all else. Equal elements always keep their order.
///
/// Header: aclnnop/aclnn_sort.h
pub fn aclnnSort(
    b: &mut Call,
    self_: Input,
    stable: bool,
    dim: i64,
    descending: bool,
    values: Output,
    indices: Output,
) -> Result<()> {
    let _ = stable;
    best(b, self_, None, dim, descending, Some(values), indices)
}

/// The indices that `aclnnSort` gives.
///
/// Header: aclnnop/aclnn_argsort.h
pub fn aclnnArgsort(b: &mut Call, self_: Input, dim: i64, descending: bool, out: Output) -> Result<()> {
    best(b, self_, None, dim, descending, None, out)
}

/// The `k` largest or smallest elements along `dim`, and their indices. They are always sorted.
///
/// Header: aclnnop/aclnn_topk.h
pub fn aclnnTopk(
    b: &mut Call,
    self_: Input,
    k: i64,
    dim: i64,
    largest: bool,
    sorted: bool,
    values: Output,
    indices: Output,
) -> Result<()> {
    let _ = sorted;
    best(b, self_, Some(k), dim, largest, Some(values), indices)
}

/// Stores the index that `find` gives for each line along `dim`, and the element there.
fn pick(
    b: &mut Call,
    x: Input,
    (dim, keepdim): (i64, bool),
    values: Option<Output>,
    indices: Output,
    find: impl FnOnce(&mut Call, Value, usize) -> Result<Value>,
) -> Result<()> {
    b.expect_type(indices.as_input(), INDEX_TYPES)?;
    let (x, axes) = over_some(b, x, &[dim])?;
    let found = find(b, x, axes[0])?;
    if let Some(values) = values {
        let elements = ops::gather_elements(b, x, found, axes[0])?;
        store_reduced(b, values, elements, &axes, keepdim)?;
    }
    store_reduced(b, indices, found, &axes, keepdim)
}

/// The index of the first largest element along `dim`, or of the first NaN.
///
/// Header: aclnnop/aclnn_argmax.h
pub fn aclnnArgMax(b: &mut Call, self_: Input, dim: i64, keepdim: bool, out: Output) -> Result<()> {
    pick(b, self_, (dim, keepdim), None, out, |b, x, axis| ops::arg_extreme(b, x, axis, true, false))
}

/// The index of the first smallest element along `dim`, or of the first NaN.
///
/// Header: aclnnop/aclnn_argmin.h
pub fn aclnnArgMin(b: &mut Call, self_: Input, dim: i64, keepdim: bool, out: Output) -> Result<()> {
    pick(b, self_, (dim, keepdim), None, out, |b, x, axis| ops::arg_extreme(b, x, axis, false, false))
}

/// The largest element along `dim`, and its first index.
///
/// Header: aclnnop/aclnn_max_dim.h
pub fn aclnnMaxDim(b: &mut Call, self_: Input, dim: i64, keepdim: bool, output: Output, indices: Output) -> Result<()> {
    pick(b, self_, (dim, keepdim), Some(output), indices, |b, x, axis| ops::arg_extreme(b, x, axis, true, false))
}

/// The smallest element along `dim`, and its first index.
///
/// Header: aclnnop/aclnn_min_dim.h
pub fn aclnnMinDim(b: &mut Call, self_: Input, dim: i64, keepdim: bool, output: Output, indices: Output) -> Result<()> {
    pick(b, self_, (dim, keepdim), Some(output), indices, |b, x, axis| ops::arg_extreme(b, x, axis, false, false))
}

/// The `k`th smallest element along `dim`, counted from 1, and its index.
///
/// Header: aclnnop/aclnn_kthvalue.h
pub fn aclnnKthvalue(
    b: &mut Call,
    self_: Input,
    k: i64,
    dim: i64,
    keepdim: bool,
    values: Output,
    indices: Output,
) -> Result<()> {
    let rank = super::axes::size("k", k, 1)?;
    pick(b, self_, (dim, keepdim), Some(values), indices, |b, x, axis| {
        let order = ops::top_k(b, x, k, axis, false)?[1];
        ops::slice(b, order, axis, rank - 1..rank)
    })
}

/// The lower median along `dim` and its index, or the first NaN.
///
/// Header: aclnnop/aclnn_median_dim.h
pub fn aclnnMedianDim(
    b: &mut Call,
    self_: Input,
    dim: i64,
    keepdim: bool,
    values: Output,
    indices: Output,
) -> Result<()> {
    pick(b, self_, (dim, keepdim), Some(values), indices, |b, x, axis| ops::arg_median(b, x, axis, false))
}

/// The lower median along `dim` of the elements that are not NaN, and its index.
///
/// Header: aclnnop/aclnn_nan_median_dim.h
pub fn aclnnNanMedianDim(
    b: &mut Call,
    self_: Input,
    dim: i64,
    keepdim: bool,
    output: Output,
    indices: Output,
) -> Result<()> {
    pick(b, self_, (dim, keepdim), Some(output), indices, |b, x, axis| ops::arg_median(b, x, axis, true))
}

fn median(b: &mut Call, x: Input, skips_nan: bool, out: Output) -> Result<()> {
    let x = ops::flatten(b, x.value)?;
    let median = match b.ty(x).count() {
        0 => b.scalar(x, f64::NAN),
        _ => ops::arg_median(b, x, 0, skips_nan).and_then(|index| ops::gather_elements(b, x, index, 0)),
    }?;
    store(b, out, median)
}

/// The lower median of all elements, or NaN if there is one.
///
/// Header: aclnnop/aclnn_median.h
pub fn aclnnMedian(b: &mut Call, self_: Input, out: Output) -> Result<()> {
    median(b, self_, false, out)
}

/// The lower median of all elements that are not NaN.
///
/// Header: aclnnop/aclnn_nan_median.h
pub fn aclnnNanMedian(b: &mut Call, self_: Input, out: Output) -> Result<()> {
    median(b, self_, true, out)
}

fn running_extreme(b: &mut Call, x: Input, dim: i64, largest: bool, values: Output, indices: Output) -> Result<()> {
    b.expect_type(indices.as_input(), INDEX_TYPES)?;
    let (x, axis) = along(b, x, dim)?;
    let found = ops::running_arg_extreme(b, x, axis, largest)?;
    let elements = ops::gather_elements(b, x, found, axis)?;
    store(b, values, elements).and_then(|()| store(b, indices, found))
}

/// The largest element so far along `dim`, and its last index.
///
/// Header: aclnnop/aclnn_cummax.h
pub fn aclnnCummax(b: &mut Call, self_: Input, dim: i64, values: Output, indices: Output) -> Result<()> {
    running_extreme(b, self_, dim, true, values, indices)
}

/// The smallest element so far along `dim`, and its last index.
///
/// Header: aclnnop/aclnn_cummin.h
pub fn aclnnCummin(b: &mut Call, self_: Input, dim: i64, values: Output, indices: Output) -> Result<()> {
    running_extreme(b, self_, dim, false, values, indices)
}

fn search(
    b: &mut Call,
    (rows, values): (Value, Value),
    is_int32: bool,
    right: bool,
    sorter: Option<Input>,
    out: Output,
) -> Result<()> {
    b.expect_type(out.as_input(), &[if is_int32 { DType::I32 } else { DType::I64 }])?;
    let mut rows = rows;
    if let Some(sorter) = sorter {
        ops::validate::expect_dims(b, sorter.value, "sorter", b.dims(rows))?;
        let order = index_tensor(b, sorter)?;
        let sorted = ops::Addressing::elements(b, rows, order, b.rank(order) - 1)?.non_negative();
        rows = ops::gather(b, rows, sorted)?;
    }
    let places = ops::search_sorted(b, rows, values, right)?;
    store(b, out, places)
}

/// A tensor and a scalar, as tensors of their common type.
fn with_scalar(b: &mut Call, x: Input, scalar: Scalar) -> Result<(Value, Value)> {
    let dtype = promote_with_scalar(b.expect_type(x, ALL_TYPES)?, scalar.dtype);
    // A narrow integer type may not hold the scalar.
    let dtype = if dtype.is_integer() && dtype.size() < 8 { DType::I64 } else { dtype };
    Ok((ops::cast(b, x.value, dtype)?, ops::rounded_number(b, dtype, scalar.value)?))
}

/// The place of each element in a sorted row: before its equals, or after them if `right`.
///
/// Header: aclnnop/aclnn_search_sorted.h
pub fn aclnnSearchSorted(
    b: &mut Call,
    sortedSequence: Input,
    self_: Input,
    outInt32: bool,
    right: bool,
    sorter: Option<Input>,
    out: Output,
) -> Result<()> {
    let operands = b.promote(sortedSequence, self_, ALL_TYPES)?;
    search(b, operands, outInt32, right, sorter, out)
}

/// `aclnnSearchSorted` for one number.
///
/// Header: aclnnop/aclnn_search_sorteds.h
pub fn aclnnSearchSorteds(
    b: &mut Call,
    sortedSequence: Input,
    self_: Scalar,
    outInt32: bool,
    right: bool,
    sorter: Option<Input>,
    out: Output,
) -> Result<()> {
    let operands = with_scalar(b, sortedSequence, self_)?;
    search(b, operands, outInt32, right, sorter, out)
}

/// The bucket of each element, between sorted boundaries.
///
/// Header: aclnnop/aclnn_bucketize.h
pub fn aclnnBucketize(
    b: &mut Call,
    self_: Input,
    boundaries: Input,
    outInt32: bool,
    right: bool,
    out: Output,
) -> Result<()> {
    ops::validate::dims_of::<1>(b.ty(boundaries.value), "boundaries")?;
    aclnnSearchSorted(b, boundaries, self_, outInt32, right, None, out)
}

fn membership(b: &mut Call, (x, number): (Value, Value), is_any: bool, invert: bool, out: Output) -> Result<()> {
    let (mut found, axes): (_, Dims) = (ops::equal(b, x, number)?, (0..b.rank(x)).collect());
    if is_any {
        found = ops::reduce_as(b, found, Reduction::Max, &axes, false, DType::Bool)?;
    }
    let found = if invert { ops::not(b, found)? } else { found };
    store(b, out, found)
}

/// Whether a number is among `testElements`.
///
/// Header: aclnnop/aclnn_is_in_scalar_tensor.h
pub fn aclnnIsInScalarTensor(
    b: &mut Call,
    element: Scalar,
    testElements: Input,
    assumeUnique: bool,
    invert: bool,
    out: Output,
) -> Result<()> {
    let (operands, _) = (with_scalar(b, testElements, element)?, assumeUnique);
    membership(b, operands, true, invert, out)
}

/// Whether each element equals the number `testElements`.
///
/// Header: aclnnop/aclnn_is_in_tensor_scalar.h
pub fn aclnnIsInTensorScalar(
    b: &mut Call,
    element: Input,
    testElements: Scalar,
    assumeUnique: bool,
    invert: bool,
    out: Output,
) -> Result<()> {
    let (operands, _) = (with_scalar(b, element, testElements)?, assumeUnique);
    membership(b, operands, false, invert, out)
}
