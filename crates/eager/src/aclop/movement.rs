//! Operators that move, order or pick elements.

use ops::validate::{distinct_axes, sizes};
use ops::{PadMode, Value};
use tensor::{DType, Error, Result, ensure};

use super::node::{Node, Operator};
use crate::call::Call;

pub(super) const OPERATORS: &[Operator] = &[
    ("ArgMaxV2", arg_max),
    ("ArgMaxWithValue", |b, node| extreme_with_index(b, node, true)),
    ("ArgMinWithValue", |b, node| extreme_with_index(b, node, false)),
    ("BroadcastTo", |b, node| broadcast(b, node, 0, 1)),
    ("Fill", |b, node| broadcast(b, node, 1, 0)),
    ("Identity", |_, node| Ok(vec![node.input(0)?])),
    ("PadV3", pad),
    ("Slice", slice),
    ("Sort", sort),
    ("Transpose", |b, node| node.input_ints(b, 1).and_then(|order| transpose(b, node, &order))),
    ("TransposeD", |b, node| transpose(b, node, node.required("perm", super::Attributes::ints)?)),
];

/// The input and an axis of it. A tensor of rank 0 counts as a vector.
fn along(b: &mut Call, node: &Node<'_>, axis: i64) -> Result<(Value, usize)> {
    let x = node.input(0)?;
    let x = if b.rank(x) == 0 { ops::flatten(b, x)? } else { x };
    Ok((x, b.ty(x).axis(axis)?))
}

fn arg_max(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    let [axis] = node.input_ints(b, 1)?[..] else { return Err(Error::invalid("dimension must hold one element")) };
    let (x, axis) = along(b, node, axis)?;
    let index = ops::arg_extreme(b, x, axis, true, false).and_then(|index| ops::squeeze(b, index, axis))?;
    let is_narrow = node.int("dtype")? == Some(DType::I32.to_acl().into());
    Ok(vec![if is_narrow { ops::cast(b, index, DType::I32)? } else { index }])
}

fn extreme_with_index(b: &mut Call, node: &Node<'_>, largest: bool) -> Result<Vec<Value>> {
    let (x, axis) = along(b, node, node.required("dimension", super::Attributes::int)?)?;
    let index = ops::arg_extreme(b, x, axis, largest, false)?;
    let value = ops::reduce(b, x, if largest { ops::Reduction::Max } else { ops::Reduction::Min }, &[axis])?;
    let results = vec![ops::cast(b, index, DType::I32)?, value];
    if node.flag_or("keep_dims", false)? {
        return Ok(results);
    }
    results.into_iter().map(|result| ops::squeeze(b, result, axis)).collect()
}

fn sort(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    let (x, axis) = along(b, node, node.int("axis")?.unwrap_or(-1))?;
    let len = b.dims(x)[axis] as i64;
    let sorted = ops::top_k(b, x, len, axis, node.flag_or("descending", false)?)?;
    Ok(vec![sorted[0], ops::cast(b, sorted[1], DType::I32)?])
}

/// `data` and `shape` are positions among the inputs.
fn broadcast(b: &mut Call, node: &Node<'_>, data: usize, shape: usize) -> Result<Vec<Value>> {
    let (x, dims) = (node.input(data)?, sizes(&node.input_ints(b, shape)?, "the shape")?);
    let x = if b.ty(x).count() == 1 { ops::reshape(b, x, &[])? } else { x };
    Ok(vec![ops::broadcast_to(b, x, &dims)?])
}

fn transpose(b: &mut Call, node: &Node<'_>, order: &[i64]) -> Result<Vec<Value>> {
    let x = node.input(0)?;
    ensure!(order.len() == b.rank(x), "perm {order:?} must have an entry for each axis of {}", b.ty(x));
    let order = distinct_axes(order, order.len())?;
    Ok(vec![ops::permute(b, x, &order)?])
}

/// A size of -1 reaches to the end.
fn slice(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    let (mut x, offsets, lengths) = (node.input(0)?, node.input_ints(b, 1)?, node.input_ints(b, 2)?);
    let ty = b.ty(x).clone();
    let misfit = || Error::invalid(format!("offsets {offsets:?} and size {lengths:?} do not fit {ty}"));
    if offsets.len() != ty.rank() || lengths.len() != ty.rank() {
        return Err(misfit());
    }
    for (axis, (&start, &len)) in offsets.iter().zip(&lengths).enumerate() {
        let dim = ty.dims[axis] as i64;
        let end = if len == -1 { dim } else { start.saturating_add(len) };
        if !(0 <= start && start <= end && end <= dim) {
            return Err(misfit());
        }
        x = ops::slice(b, x, axis, start as usize..end as usize)?;
    }
    Ok(vec![x])
}

fn pad(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    let (x, paddings) = (node.input(0)?, node.input_ints(b, 1)?);
    let (rank, is_paired) = (b.rank(x), node.flag_or("paddings_contiguous", true)?);
    ensure!(paddings.len() == 2 * rank, "paddings {paddings:?} must have two entries for each axis of {}", b.ty(x));
    let border = |axis| match is_paired {
        true => (paddings[2 * axis], paddings[2 * axis + 1]),
        false => (paddings[axis], paddings[rank + axis]),
    };
    let modes = [
        ("constant", PadMode::Constant),
        ("reflect", PadMode::Reflect),
        ("edge", PadMode::Edge),
        ("circular", PadMode::Wrap),
    ];
    let borders: Vec<_> = (0..rank).map(border).collect();
    Ok(vec![ops::pad(b, x, &borders, node.choice("mode", &modes)?, node.optional(2))?])
}
