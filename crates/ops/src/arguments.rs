//! Reads what operators of several families take: lists of axes and sizes, named modes, and dims of a fixed rank.

use crate::{Attributes, Call};
use tensor::ensure;
use tensor::{Dims, Error, Result, TensorType};

/// A list that must be given, as input `index` or, in early opsets, as the attribute `name`.
pub fn required_list(call: &Call<'_>, index: usize, name: &str) -> Result<Vec<i64>> {
    call.ints_or_attribute(index, name)?.ok_or_else(|| Error::invalid(format!("'{name}' is missing")))
}

pub fn sizes(list: &[i64], name: &str) -> Result<Dims> {
    ensure!(list.iter().all(|&size| size >= 0), "{name} {list:?} has a negative entry");
    Ok(list.iter().map(|&size| size as usize).collect())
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

/// The meaning of a string attribute. The first choice is the default.
pub fn choice<T: Copy>(attributes: &Attributes, name: &str, choices: &[(&str, T)]) -> Result<T> {
    let text = attributes.text_or(name, choices[0].0)?;
    let found = choices.iter().find(|(word, _)| *word == text);
    found.map(|(_, meaning)| *meaning).ok_or_else(|| Error::unsupported(format!("{name} '{text}' is not supported")))
}

/// The dims of an input that must have exactly `RANK`.
pub fn dims_of<const RANK: usize>(ty: &TensorType, name: &str) -> Result<[usize; RANK]> {
    ty.dims[..].try_into().map_err(|_| Error::invalid(format!("{name} must have {RANK} dims, but is {ty}")))
}
