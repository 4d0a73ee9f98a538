//! Operators that only change how memory is read, and the composites that are made of them.

use std::ops::Range;

use tensor::{DType, Dims, Result, ensure, permuted};

use crate::engine::{Builder, Value};
use crate::op::{Cut, Op};
use crate::validate::{dims_of, expect_broadcast};

fn view(b: &mut Builder, op: Op, x: Value, dims: &[usize]) -> Result<Value> {
    b.add_view(op, x, b.ty(x).with_dims(dims))
}

/// The same elements in row-major order. They are copied only where strides cannot express the new dims.
pub fn reshape(b: &mut Builder, x: Value, dims: &[usize]) -> Result<Value> {
    ensure!(b.ty(x).with_dims(dims).count() == b.ty(x).count(), "{} cannot be reshaped to {dims:?}", b.ty(x));
    if b.dims(x) == dims { Ok(x) } else { view(b, Op::Reshape, x, dims) }
}

/// Inserts an axis of length 1.
pub fn unsqueeze(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let mut dims = b.ty(x).dims.clone();
    dims.insert(axis, 1);
    reshape(b, x, &dims)
}

/// Removes an axis of length 1.
pub fn squeeze(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let mut dims = b.ty(x).dims.clone();
    ensure!(dims.remove(axis) == 1, "axis {axis} of {} cannot be squeezed, because its size is not 1", b.ty(x));
    reshape(b, x, &dims)
}

pub fn bit_cast(b: &mut Builder, x: Value, to: DType) -> Result<Value> {
    ensure!(b.dtype(x).bits() == to.bits(), "{} and {to} differ in width", b.dtype(x));
    if b.dtype(x) == to { Ok(x) } else { b.add_view(Op::BitCast, x, b.ty(x).with_dtype(to)) }
}

/// Axis `i` of the result is axis `order[i]` of the input.
pub fn permute(b: &mut Builder, x: Value, order: &[usize]) -> Result<Value> {
    let rank = b.rank(x);
    let is_complete = order.len() == rank && (0..rank).all(|axis| order.contains(&axis));
    ensure!(is_complete, "the order {order:?} does not list every axis of {}", b.ty(x));
    if order.is_sorted() { Ok(x) } else { view(b, Op::Permute(order.into()), x, &permuted(b.dims(x), order)) }
}

/// Moves one axis to another position, and keeps the order of the others.
pub fn move_axis(b: &mut Builder, x: Value, from: usize, to: usize) -> Result<Value> {
    let mut order: Dims = (0..b.rank(x)).filter(|&axis| axis != from).collect();
    order.insert(to, from);
    permute(b, x, &order)
}

/// Swaps the last two axes. A vector stays as it is.
pub fn transpose(b: &mut Builder, x: Value) -> Result<Value> {
    b.rank(x).checked_sub(2).map_or(Ok(x), |rows| move_axis(b, x, rows, rows + 1))
}

pub fn broadcast_to(b: &mut Builder, x: Value, dims: &[usize]) -> Result<Value> {
    let target = b.ty(x).with_dims(dims);
    expect_broadcast("the input", b.dims(x), &target)?;
    if target.count() == b.ty(x).count() { reshape(b, x, dims) } else { b.add_view(Op::Broadcast, x, target) }
}

/// Repeats two stacks of matrices until their batch dims agree.
pub fn broadcast_batches(b: &mut Builder, x: Value, y: Value) -> Result<[Value; 2]> {
    ensure!(b.rank(x) >= 2 && b.rank(y) >= 2, "{} and {} must each have at least 2 dims", b.ty(x), b.ty(y));
    let batch = tensor::broadcast_dims(&b.dims(x)[..b.rank(x) - 2], &b.dims(y)[..b.rank(y) - 2])?;
    let mut repeat = |stack| broadcast_to(b, stack, &[&batch, &b.dims(stack)[b.rank(stack) - 2..]].concat());
    Ok([repeat(x)?, repeat(y)?])
}

pub fn slice_by(b: &mut Builder, x: Value, cut: Cut) -> Result<Value> {
    let mut dims = b.ty(x).dims.clone();
    let size = std::mem::replace(&mut dims[cut.axis], cut.len);
    let last = cut.first as i128 + (cut.len as i128 - 1) * cut.step as i128;
    let is_inside = cut.len == 0 || cut.first < size && (0..size as i128).contains(&last) && cut.step != 0;
    ensure!(is_inside, "{cut:?} leaves {}", b.ty(x));
    if cut.len == size && (cut.step == 1 || size <= 1) { Ok(x) } else { view(b, Op::Slice(cut), x, &dims) }
}

pub fn slice(b: &mut Builder, x: Value, axis: usize, range: Range<usize>) -> Result<Value> {
    slice_by(b, x, Cut { axis, first: range.start, len: range.len(), step: 1 })
}

/// The elements as a vector, in row-major order.
pub fn flatten(b: &mut Builder, x: Value) -> Result<Value> {
    reshape(b, x, &[b.ty(x).count()])
}

/// Reverses an axis.
pub fn flip(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let len = b.dims(x)[axis];
    slice_by(b, x, Cut { axis, first: len.saturating_sub(1), len, step: -1 })
}

/// Repeats each slice along an axis, so that its copies are neighbours.
pub fn repeat_each(b: &mut Builder, x: Value, axis: usize, times: usize) -> Result<Value> {
    let (mut repeated, mut merged) = (b.ty(x).dims.clone(), b.ty(x).dims.clone());
    repeated.insert(axis + 1, times);
    merged[axis] = merged[axis].saturating_mul(times);
    let x = unsqueeze(b, x, axis + 1)?;
    let x = broadcast_to(b, x, &repeated)?;
    reshape(b, x, &merged)
}

/// Deals the channels of `groups` equal groups out in turn.
pub fn channel_shuffle(b: &mut Builder, x: Value, groups: usize) -> Result<Value> {
    let data = b.ty(x).clone();
    let (batch, channels, inner) = data.around(1);
    ensure!(groups > 0 && channels.is_multiple_of(groups), "the channels of {data} do not divide into {groups} groups");
    rearrange(b, x, &[batch, groups, channels / groups, inner], &[0, 2, 1, 3], &data.dims)
}

/// Cuts an axis into consecutive parts of these lengths.
pub fn split(b: &mut Builder, x: Value, axis: usize, lens: &[usize]) -> Result<Vec<Value>> {
    let (size, total) = (b.dims(x)[axis], lens.iter().fold(0usize, |total, &len| total.saturating_add(len)));
    ensure!(total == size, "split {lens:?} does not add up to the axis's size, {size}");
    let ranges = lens.iter().scan(0, |next, &len| Some(std::mem::replace(next, *next + len)..*next));
    ranges.map(|range| slice(b, x, axis, range)).collect()
}

/// Repeats the whole tensor along each axis.
pub fn tile(b: &mut Builder, x: Value, repeats: &[usize]) -> Result<Value> {
    let dims = b.ty(x).dims.clone();
    ensure!(repeats.len() == dims.len(), "repeats {repeats:?} must have an entry for each axis of {}", b.ty(x));
    let (mut single, mut repeated, mut merged) = (Dims::new(), Dims::new(), Dims::new());
    for (&times, &dim) in repeats.iter().zip(&dims) {
        for (from, to) in [(1, times), (dim, dim)].into_iter().filter(|&(_, to)| to != 1) {
            single.push(from);
            repeated.push(to);
        }
        merged.push(times.saturating_mul(dim));
    }
    b.ty(x).with_dims(&merged).check_size()?;
    let x = reshape(b, x, &single)?;
    let x = broadcast_to(b, x, &repeated)?;
    reshape(b, x, &merged)
}

/// Splits axes, permutes them, and merges them again.
fn rearrange(b: &mut Builder, x: Value, split: &[usize], order: &[usize], merged: &[usize]) -> Result<Value> {
    let x = reshape(b, x, split)?;
    let x = permute(b, x, order)?;
    reshape(b, x, merged)
}

/// Moves channels into squares of `side` by `side` pixels. With `channel_outermost`, this is PyTorch's pixel shuffle.
pub fn depth_to_space(b: &mut Builder, x: Value, side: usize, channel_outermost: bool) -> Result<Value> {
    let [batch, depth, height, width] = dims_of(b.ty(x), "the input")?;
    ensure!(
        depth.is_multiple_of(side * side),
        "the channels of {} do not divide into blocks of {side} by {side}",
        b.ty(x)
    );
    let channels = depth / (side * side);
    let merged = [batch, channels, height.saturating_mul(side), width.saturating_mul(side)];
    match channel_outermost {
        true => rearrange(b, x, &[batch, channels, side, side, height, width], &[0, 1, 4, 2, 5, 3], &merged),
        false => rearrange(b, x, &[batch, side, side, channels, height, width], &[0, 3, 4, 1, 5, 2], &merged),
    }
}

/// The reverse of [`depth_to_space`].
pub fn space_to_depth(b: &mut Builder, x: Value, side: usize, channel_outermost: bool) -> Result<Value> {
    let [batch, channels, height, width] = dims_of(b.ty(x), "the input")?;
    let divides = height.is_multiple_of(side) && width.is_multiple_of(side);
    ensure!(divides, "the height and width of {} do not divide into blocks of {side} by {side}", b.ty(x));
    let merged = [batch, channels.saturating_mul(side * side), height / side, width / side];
    let order = if channel_outermost { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    rearrange(b, x, &[batch, channels, height / side, side, width / side, side], &order, &merged)
}
