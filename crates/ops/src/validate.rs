//! Checks of operands and parameters that several operators and front ends share.

use tensor::{DType, Dims, Error, Result, TensorType, broadcast_dims, ensure};

use crate::engine::{Builder, Value};

/// The largest kernel size, stride, pad or count that a parameter may hold, so that a product of two cannot overflow.
const MAX_SIZE: i64 = i32::MAX as i64;

pub fn sizes(list: &[i64], name: &str) -> Result<Dims> {
    ensure!(list.iter().all(|&size| size >= 0), "{name} {list:?} has a negative entry");
    Ok(list.iter().map(|&size| size as usize).collect())
}

pub fn checked_size(name: &str, value: i64, least: usize) -> Result<usize> {
    ensure!((least as i64..=MAX_SIZE).contains(&value), "'{name}' must be from {least} to {MAX_SIZE}, not {value}");
    Ok(value as usize)
}

pub fn checked_sizes(name: &str, values: &[i64], count: usize, least: usize) -> Result<Vec<usize>> {
    ensure!(values.len() == count, "'{name}' must have {count} values, not {values:?}");
    values.iter().map(|&value| checked_size(name, value, least)).collect()
}

/// Checks an index that came with the data.
pub fn checked_index(name: &str, index: i64, count: usize) -> Result<usize> {
    ensure!((0..count as i64).contains(&index), "{name} {index} is out of range: there are {count}");
    Ok(index as usize)
}

pub fn expect_axis(ty: &TensorType, axis: usize) -> Result<()> {
    ensure!(axis < ty.rank(), "axis {axis} is out of range for {ty}");
    Ok(())
}

/// Resolves axes that count from the end when negative, and refuses repeats.
pub fn distinct_axes(axes: &[i64], rank: usize) -> Result<Dims> {
    let mut seen = vec![false; rank];
    let mut resolved = Dims::new();
    for &axis in axes {
        ensure!((-(rank as i64)..rank as i64).contains(&axis), "axis {axis} is out of range for {rank} dims");
        let axis = axis.rem_euclid(rank as i64) as usize;
        ensure!(!std::mem::replace(&mut seen[axis], true), "axes {axes:?} name axis {axis} twice");
        resolved.push(axis);
    }
    Ok(resolved)
}

/// [`distinct_axes`], or every axis when none are given.
pub fn axes_or_all(axes: Option<&[i64]>, rank: usize) -> Result<Dims> {
    axes.map_or_else(|| Ok((0..rank).collect()), |axes| distinct_axes(axes, rank))
}

/// The dims of an operand that must have exactly `RANK`.
pub fn dims_of<const RANK: usize>(ty: &TensorType, name: &str) -> Result<[usize; RANK]> {
    ty.dims[..].try_into().map_err(|_| Error::invalid(format!("{name} must have {RANK} dims, but is {ty}")))
}

/// Checks the dims of an operand, if it is present.
pub fn expect_dims(b: &Builder, value: impl Into<Option<Value>>, name: &str, dims: &[usize]) -> Result<()> {
    if let Some(ty) = value.into().map(|value| b.ty(value)) {
        ensure!(ty.dims[..] == *dims, "{name} must have dims {dims:?}, but is {ty}");
    }
    Ok(())
}

/// Checks the element type of an operand, if it is present.
pub fn expect_dtype(b: &Builder, value: impl Into<Option<Value>>, name: &str, dtype: DType) -> Result<()> {
    if let Some(ty) = value.into().map(|value| b.ty(value)) {
        ensure!(ty.dtype == dtype, "{name} must be {dtype}, but is {ty}");
    }
    Ok(())
}

/// Fails unless a parameter of `dims` can be repeated to the shape of `target`.
pub fn expect_broadcast(name: &str, dims: &[usize], target: &TensorType) -> Result<()> {
    let fits = broadcast_dims(dims, &target.dims).is_ok_and(|both| both == target.dims);
    ensure!(fits, "{name} of shape {dims:?} does not broadcast to {target}");
    Ok(())
}
