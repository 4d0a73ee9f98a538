//! Operators whose output is their input read with other strides.

use crate::arguments::{dims_of, distinct_axes, required_list, sizes};
use crate::{Attributes, Call, Kernel};
use kernels::strided::{StridedCopy, Strides};
use tensor::ensure;
use tensor::{Dims, Result, TensorType, broadcast_dims, broadcast_strides, dense_strides};

fn signed(strides: Dims) -> Strides {
    strides.into_iter().map(|stride| stride as isize).collect()
}

/// Reads a box of `dims` out of input 0, and gives it the type `output`. The other inputs must be constants.
pub(super) fn strided(
    call: &Call<'_>,
    output: TensorType,
    dims: &[usize],
    start: usize,
    strides: &[isize],
) -> Result<Kernel> {
    output.check_size()?;
    let copy = StridedCopy::gathering(output.dtype.size(), dims, start, strides);
    if copy.is_verbatim(call.input(0)?.bytes()) {
        return Ok(Kernel::view(output));
    }
    let kernel = Kernel::new([output], move |io| {
        copy.copy(io.workers, io.view(0).bytes, io.view_mut(0).bytes);
        Ok(())
    });
    Ok(kernel.not_reading(1..call.inputs.len()))
}

/// Reads input 0 as a tensor of `dims`, with its axes in `order`.
fn permuted(call: &Call<'_>, output: TensorType, dims: &[usize], order: &[usize]) -> Result<Kernel> {
    let reorder = |list: &[usize]| order.iter().map(|&axis| list[axis]).collect::<Dims>();
    strided(call, output, &reorder(dims), 0, &signed(reorder(&dense_strides(dims))))
}

pub fn transpose(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let order = match call.attributes.ints("perm")? {
        Some(perm) => distinct_axes(perm, data.rank()).map_err(|error| error.within("perm"))?,
        None => (0..data.rank()).rev().collect(),
    };
    ensure!(order.len() == data.rank(), "perm {order:?} does not list every axis of {data}");
    let dims: Dims = order.iter().map(|&axis| data.dims[axis]).collect();
    permuted(call, data.with_dims(&dims), &data.dims, &order)
}

/// What a Slice takes from one axis.
#[derive(Clone, Copy)]
pub struct Cut {
    pub axis: usize,
    pub first: usize,
    pub len: usize,
    pub step: isize,
}

pub fn cuts(call: &Call<'_>) -> Result<Vec<Cut>> {
    let data = call.input(0)?;
    let (starts, ends) = (required_list(call, 1, "starts")?, required_list(call, 2, "ends")?);
    let given = |list: Option<Vec<i64>>| list.filter(|list| !list.is_empty());
    let axes = given(call.ints_or_attribute(3, "axes")?).unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = given(call.ints(4)?).unwrap_or_else(|| vec![1; starts.len()]);
    ensure!(
        [&ends, &axes, &steps].iter().all(|list| list.len() == starts.len()),
        "starts {starts:?}, ends {ends:?}, axes {axes:?} and steps {steps:?} differ in length"
    );
    let cut = |(entry, axis): (usize, usize)| {
        ensure!(steps[entry] != 0, "the step along axis {axis} is 0");
        let (first, len) = sliced_range(data.dims[axis] as i64, starts[entry], ends[entry], steps[entry]);
        Ok(Cut { axis, first, len, step: if len > 1 { steps[entry] as isize } else { 1 } })
    };
    distinct_axes(&axes, data.rank())?.into_iter().enumerate().map(cut).collect()
}

pub fn slice(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let (mut dims, mut strides, mut start) = (data.dims.clone(), signed(dense_strides(&data.dims)), 0);
    for Cut { axis, first, len, step } in cuts(call)? {
        start += first * strides[axis] as usize;
        strides[axis] *= step;
        dims[axis] = len;
    }
    strided(call, data.with_dims(&dims), &dims, start, &strides)
}

/// The first index and the number of indices that a slice takes from an axis of `size`.
fn sliced_range(size: i64, start: i64, end: i64, step: i64) -> (usize, usize) {
    if size == 0 {
        return (0, 0);
    }
    let from_front = |index: i64| if index < 0 { index + size } else { index };
    let (first, distance) = if step > 0 {
        let first = from_front(start).clamp(0, size);
        (first, from_front(end).clamp(0, size) - first)
    } else {
        // Exporters write the largest integer for "to the end" in either direction, and ONNX Runtime reads it so.
        let open = end == i64::MAX || end == i64::from(i32::MAX);
        let first = from_front(start).clamp(0, size - 1);
        (first, first - if open { -1 } else { from_front(end).clamp(-1, size - 1) })
    };
    (first as usize, (distance.max(0) as u64).div_ceil(step.unsigned_abs()) as usize)
}

pub fn expand(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let dims = broadcast_dims(&data.dims, &sizes(&required_list(call, 1, "shape")?, "shape")?)?;
    strided(call, data.with_dims(&dims), &dims, 0, &signed(broadcast_strides(&data.dims, dims.len())))
}

pub fn tile(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let repeats = sizes(&required_list(call, 1, "repeats")?, "repeats")?;
    ensure!(repeats.len() == data.rank(), "repeats {repeats:?} must have an entry for each axis of {data}");
    let pairs = || repeats.iter().zip(&data.dims);
    let output: Dims = pairs().map(|(times, &dim)| times.saturating_mul(dim)).collect();
    let dims: Dims = pairs().flat_map(|(&times, &dim)| [times, dim]).collect();
    let strides: Strides = signed(dense_strides(&data.dims)).into_iter().flat_map(|stride| [0, stride]).collect();
    strided(call, data.with_dims(&output), &dims, 0, &strides)
}

/// The side of the squares that move between space and depth, and how the depth is ordered.
struct Blocks {
    side: usize,
    channel_outermost: bool,
}

impl Blocks {
    fn of(attributes: &Attributes) -> Result<Self> {
        let side = attributes.required("blocksize", Attributes::int)?;
        ensure!((1..=i64::from(i32::MAX)).contains(&side), "blocksize {side} is out of range");
        let mode = attributes.text_or("mode", "DCR")?;
        ensure!(matches!(mode, "DCR" | "CRD"), "mode '{mode}' is neither DCR nor CRD");
        Ok(Self { side: side as usize, channel_outermost: mode == "CRD" })
    }
}

pub fn check_blocks(attributes: &Attributes) -> Result<()> {
    Blocks::of(attributes).map(drop)
}

pub fn depth_to_space(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let Blocks { side, channel_outermost } = Blocks::of(call.attributes)?;
    let [batch, depth, height, width] = dims_of(data, "the input")?;
    ensure!(depth.is_multiple_of(side * side), "the channels of {data} do not divide into blocks of {side} by {side}");
    let channels = depth / (side * side);
    let output = data.with_dims(&[batch, channels, height.saturating_mul(side), width.saturating_mul(side)]);
    output.check_size()?;
    if channel_outermost {
        permuted(call, output, &[batch, channels, side, side, height, width], &[0, 1, 4, 2, 5, 3])
    } else {
        permuted(call, output, &[batch, side, side, channels, height, width], &[0, 3, 4, 1, 5, 2])
    }
}

pub fn space_to_depth(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let Blocks { side, channel_outermost } = Blocks::of(call.attributes)?;
    let [batch, channels, height, width] = dims_of(data, "the input")?;
    let divides = height.is_multiple_of(side) && width.is_multiple_of(side);
    ensure!(divides, "the height and width of {data} do not divide into blocks of {side} by {side}");
    let output = data.with_dims(&[batch, channels.saturating_mul(side * side), height / side, width / side]);
    output.check_size()?;
    let order = if channel_outermost { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    permuted(call, output, &[batch, channels, height / side, side, width / side, side], &order)
}
