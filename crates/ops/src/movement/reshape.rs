//! Operators that only change or report a shape.

use crate::arguments::{distinct_axes, required_list};
use crate::{Call, Kernel};
use tensor::ensure;
use tensor::{Dims, Error, Result, Tensor};

pub fn identity(call: &Call<'_>) -> Result<Kernel> {
    Ok(Kernel::view(call.input(0)?.clone()))
}

pub fn reshape(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let shape = required_list(call, 1, "shape")?;
    let allow_zero = call.attributes.flag_or("allowzero", false)?;
    let mismatch = || Error::invalid(format!("{data} cannot be reshaped to {shape:?}"));
    let mut output = data.with_dims(&[]);
    let mut inferred = None;
    for (axis, &size) in shape.iter().enumerate() {
        output.dims.push(match size {
            -1 if inferred.replace(axis).is_none() => 1,
            0 if !allow_zero => *data.dims.get(axis).ok_or_else(mismatch)?,
            0.. => size as usize,
            _ => return Err(mismatch()),
        });
    }
    if let Some(axis) = inferred {
        // Beside a copied empty axis any size would fit; the one that keeps the other axes' product is meant.
        let occupied = |dims: &[usize]| dims.iter().fold(1usize, |count, &dim| count.saturating_mul(dim.max(1)));
        output.dims[axis] = match output.count() {
            0 if allow_zero => return Err(mismatch()),
            0 => occupied(&data.dims) / occupied(&output.dims),
            others => data.count() / others,
        };
    }
    if output.count() == data.count() { Ok(Kernel::view(output)) } else { Err(mismatch()) }
}

pub fn flatten(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let axis = call.attributes.int_or("axis", 1)?;
    let axis = if axis == data.rank() as i64 { data.rank() } else { data.axis(axis)? };
    let (before, after) = data.dims.split_at(axis);
    Ok(Kernel::view(data.with_dims(&[before.iter().product(), after.iter().product()])))
}

pub fn squeeze(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let axes = call.ints_or_attribute(1, "axes")?.unwrap_or_default();
    let mut dropped: Vec<bool> = data.dims.iter().map(|&dim| axes.is_empty() && dim == 1).collect();
    for axis in axes {
        let axis = data.axis(axis)?;
        ensure!(data.dims[axis] == 1, "axis {axis} of {data} cannot be squeezed, because its size is not 1");
        dropped[axis] = true;
    }
    let dims: Dims = data.dims.iter().zip(dropped).filter(|(_, dropped)| !dropped).map(|(&dim, _)| dim).collect();
    Ok(Kernel::view(data.with_dims(&dims)))
}

pub fn unsqueeze(call: &Call<'_>) -> Result<Kernel> {
    let mut output = call.input(0)?.clone();
    let axes = required_list(call, 1, "axes")?;
    let mut axes = distinct_axes(&axes, output.rank() + axes.len())?;
    axes.sort_unstable();
    axes.into_iter().for_each(|axis| output.dims.insert(axis, 1));
    Ok(Kernel::view(output))
}

pub fn shape(call: &Call<'_>) -> Result<Kernel> {
    let dims = &call.input(0)?.dims;
    let rank = dims.len() as i64;
    let clamp = |bound: i64| (if bound < 0 { bound + rank } else { bound }).clamp(0, rank) as usize;
    let (start, end) = (clamp(call.attributes.int_or("start", 0)?), clamp(call.attributes.int_or("end", rank)?));
    Ok(Kernel::known(vec![Tensor::vector(dims[start..end.max(start)].iter().map(|&dim| dim as i64).collect())]))
}

pub fn size(call: &Call<'_>) -> Result<Kernel> {
    Ok(Kernel::known(vec![Tensor::new(&[], vec![call.input(0)?.count() as i64])]))
}
