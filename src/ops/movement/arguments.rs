//! Reads the lists of axes and sizes that these operators take.

use crate::ensure;
use crate::ops::Call;
use crate::tensor::{Dims, Error, Result};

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
