//! Finds the distinct elements or slices of a tensor.

use tensor::{DType, Result, Tensor, TensorRef, TensorType, dispatch, try_collect};

use super::gather::take_slices;
use super::sort::sort_key;
use crate::engine::{Builder, Deferred, Kernel, Value};
use crate::op::Op;

/// Which equal slices form a group, and the order of the groups.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    Sorted,
    /// In the order of their first occurrence.
    FirstSeen,
    /// Only neighbours are grouped.
    Consecutive,
}

/// A result of [`unique_parts`]. All but the first are int64.
#[derive(Clone, Copy)]
pub enum UniquePart {
    Values,
    /// The first index of each group.
    Firsts,
    /// The group of each slice.
    Inverse,
    Counts,
}

/// Gives all parts for the distinct slices along an axis. NaN equals NaN.
pub fn unique(b: &mut Builder, x: Value, axis: usize, sorted: bool) -> Result<Deferred> {
    let parts = [UniquePart::Values, UniquePart::Firsts, UniquePart::Inverse, UniquePart::Counts];
    unique_parts(b, x, Some(axis), if sorted { Grouping::Sorted } else { Grouping::FirstSeen }, true, parts.into())
}

/// Groups the equal slices along an axis, or else the equal elements, whose inverse then has the shape of `x`.
pub fn unique_parts(
    b: &mut Builder,
    x: Value,
    axis: Option<usize>,
    grouping: Grouping,
    equates_nan: bool,
    parts: Vec<UniquePart>,
) -> Result<Deferred> {
    let data = b.ty(x);
    let shape = if axis.is_some() { data.clone() } else { data.with_dims(&[data.count()]) };
    let inverse_type = TensorType::new(DType::I64, axis.map_or(&data.dims, |axis| &data.dims[axis..=axis]));
    let (axis, has_distinct_nan) = (axis.unwrap_or(0), data.dtype.is_float() && !equates_nan);
    let (outer, size, inner) = shape.around(axis);
    let kernel = Kernel::dynamic(move |io| {
        let data = TensorRef { ty: &shape, bytes: io.tensor(0).bytes };
        let keys: Vec<u64> =
            dispatch!(all, data.dtype(), T => try_collect(data.data::<T>().iter().map(|&each| sort_key(each))))?;
        let slice = |index: usize| {
            let keys = &keys;
            (0..outer).map(move |block| &keys[(block * size + index) * inner..][..inner])
        };
        let mut order = try_collect(0..size)?;
        if grouping != Grouping::Consecutive {
            // A stable sort would allocate, and abort if that failed.
            order.sort_unstable_by(|&left, &right| slice(left).cmp(slice(right)).then(left.cmp(&right)));
        }
        let stands_alone = |index| has_distinct_nan && slice(index).any(|keys| keys.contains(&sort_key(f64::NAN)));
        let mut groups =
            try_collect(order.chunk_by(|&left, &right| slice(left).eq(slice(right)) && !stands_alone(left)))?;
        if grouping == Grouping::FirstSeen {
            groups.sort_unstable_by_key(|group| group[0]);
        }
        let make = |part: &UniquePart| match part {
            UniquePart::Values => take_slices(data, axis, &try_collect(groups.iter().map(|group| group[0]))?),
            UniquePart::Firsts => try_collect(groups.iter().map(|group| group[0] as i64)).map(Tensor::vector),
            UniquePart::Counts => try_collect(groups.iter().map(|group| group.len() as i64)).map(Tensor::vector),
            UniquePart::Inverse => Tensor::build(inverse_type.clone(), |inverse| {
                let inverse = inverse.into_data::<i64>();
                for (number, group) in groups.iter().enumerate() {
                    group.iter().for_each(|&index| inverse[index] = number as i64);
                }
                Ok(())
            }),
        };
        parts.iter().map(make).collect()
    });
    b.add_deferred(Op::Other("unique"), [x], kernel)
}
