//! Checks of axes, indices and sizes, which the front ends of reductions, indexing and shapes share.

use ops::Value;
use tensor::{DType, Dims, Error, Result, TensorType, ensure};

use crate::call::{Call, Input, Output};
use crate::promotion::{ALL_TYPES, type_name};

pub(super) const INDEX_TYPES: &[DType] = &[DType::I32, DType::I64];

/// A size, which must be at least `least`.
pub(super) fn size(name: &str, value: i64, least: i64) -> Result<usize> {
    ensure!(value >= least, "{name} is {value}, but it must be at least {least}");
    Ok(value as usize)
}

/// The tensor, as a vector of one element if it has rank 0.
pub(super) fn with_axis(b: &mut Call, x: Input) -> Result<Value> {
    b.expect_type(x, ALL_TYPES)?;
    if b.rank(x.value) == 0 { ops::flatten(b, x.value) } else { Ok(x.value) }
}

/// [`with_axis`], and the axis that `dim` names.
pub(super) fn along(b: &mut Call, x: Input, dim: i64) -> Result<(Value, usize)> {
    Ok((with_axis(b, x)?, b.axis(x, "dim", dim)?))
}

/// Distinct axes of [`with_axis`].
pub(super) fn listed_axes(b: &Call, x: Input, dims: &[i64]) -> Result<Dims> {
    let mut axes = Dims::new();
    for &dim in dims {
        let axis = b.axis(x, "dim", dim)?;
        ensure!(!axes.contains(&axis), "dims {dims:?} name axis {axis} of {} twice", x.name);
        axes.push(axis);
    }
    Ok(axes)
}

/// [`with_axis`], and the axes that `dims` name. An empty list names all of them.
pub(super) fn over(b: &mut Call, x: Input, dims: &[i64]) -> Result<(Value, Dims)> {
    let value = with_axis(b, x)?;
    Ok((value, if dims.is_empty() { (0..b.rank(value)).collect() } else { listed_axes(b, x, dims)? }))
}

/// A tensor of indices with at least one axis.
pub(super) fn index_tensor(b: &mut Call, index: Input) -> Result<Value> {
    b.expect_type(index, INDEX_TYPES)?;
    with_axis(b, index)
}

pub(super) fn index_vector(b: &mut Call, index: Input) -> Result<Value> {
    ensure!(b.rank(index.value) <= 1, "{} has shape {:?}, but it must be a vector", index.name, b.dims(index.value));
    index_tensor(b, index)
}

pub(super) fn expect_least_rank(b: &Call, x: Input, least: usize) -> Result<()> {
    ensure!(b.rank(x.value) >= least, "{} has shape {:?}, but it needs at least {least} dims", x.name, b.dims(x.value));
    Ok(())
}

/// Fails unless `other` has the type of `x`.
pub(super) fn expect_type_of(b: &Call, x: Input, other: Input) -> Result<DType> {
    b.expect_type(other, &[b.expect_type(x, ALL_TYPES)?])
}

/// The type that a `dtype` parameter asks for, or else that of the output.
pub(super) fn result_dtype(b: &Call, dtype: Option<DType>, out: Output, allowed: &[DType]) -> Result<DType> {
    let dtype = dtype.map_or_else(|| b.expect_type(out.as_input(), allowed), Ok)?;
    let is_allowed = allowed.contains(&dtype) && b.chip_has(dtype);
    ensure!(is_allowed, "dtype is {}, but it must be one of {}", type_name(dtype), b.type_list(allowed));
    Ok(dtype)
}

/// The type of an output that the operator fills, whatever its shape.
pub(super) fn type_of(b: &Call, out: Output, allowed: &[DType]) -> Result<TensorType> {
    b.expect_type(out.as_input(), allowed).map(|_| b.ty(out.as_input().value).clone())
}

/// Adds the name of an argument to an operator's error.
pub(super) fn of(x: Input) -> impl Fn(Error) -> Error {
    move |error| error.within(x.name)
}

/// Like [`Output::assign`], but a single element fits at any rank. That serves inputs of rank 0, and ggml's totals.
pub(super) fn store(b: &mut Call, out: Output, result: Value) -> Result<()> {
    if b.ty(result).count() == 1 { out.assign_reshaped(b, result) } else { out.assign(b, result) }
}

/// Stores a result that still has the reduced axes, with length 1.
pub(super) fn store_reduced(b: &mut Call, out: Output, result: Value, axes: &[usize], keepdim: bool) -> Result<()> {
    let dims = ops::reduced_type(b.ty(result), axes, keepdim)?.dims;
    let result = ops::reshape(b, result, &dims)?;
    store(b, out, result)
}
