//! The operators that read a sequence, once the import has replaced the sequence by the tensors that it is made of.

use ops::validate::{distinct_axes, sizes};
use ops::{Builder, Value, resolve_index};
use tensor::{DType, Dims, Result, Tensor, TensorType, ensure};

use super::operator::{OnnxNode, Operator, op};
use super::shapes::concat;
use crate::attributes::Attributes;

pub const OPERATORS: &[Operator] = &[
    op("Join", join).internal().taking_halves(),
    // SequenceAt, with the position as input 0, of the other inputs.
    op("Pick", |b, node| ops::choose(b, node.input(0)?, &node.all_inputs()?[1..])).internal().taking_halves(),
    // SequenceLength of a SplitToSequence.
    op("SplitCount", |b, node| Ok(b.constant(Tensor::new(&[], vec![Split::of(b, node)?.count() as i64]))))
        .internal()
        .taking_halves(),
    op("SplitJoin", split_join).internal().taking_halves(),
    op("SplitPart", split_part).internal().taking_halves(),
];

/// Each part of a split that is joined again is planned as a tensor of its own.
const MAX_JOINED_PARTS: usize = 100_000;

/// Stands for the concatenation of no tensors, whose element type and rank are unknown.
pub fn empty_join_type() -> TensorType {
    TensorType::new(DType::Bool, &[0; 8])
}

enum Parts {
    /// All but the last have this length.
    Even(usize),
    Listed(Dims),
}

/// How SplitToSequence cuts input 0, by the optional input 1.
struct Split {
    axis: usize,
    size: usize,
    parts: Parts,
}

impl Split {
    fn of(b: &Builder, node: &OnnxNode<'_>) -> Result<Self> {
        let axis = node.axis_or(b, 0)?;
        let size = b.dims(node.input(0)?)[axis];
        let Some(split) = node.input_ints(b, 1)? else { return Ok(Self { axis, size, parts: Parts::Even(1) }) };
        let lens = sizes(&split, "split")?;
        if b.rank(node.input(1)?) == 0 {
            ensure!(lens[0] > 0, "split is 0");
            return Ok(Self { axis, size, parts: Parts::Even(lens[0]) });
        }
        let total = lens.iter().fold(0usize, |total, &len| total.saturating_add(len));
        ensure!(total == size, "split {split:?} does not add up to the axis's size, {size}");
        Ok(Self { axis, size, parts: Parts::Listed(lens) })
    }

    /// ONNX ignores `keepdims` when a split is given, but PyTorch's `unbind` gives 1, and ONNX Runtime obeys.
    fn drops_axis(&self, node: &OnnxNode<'_>) -> Result<bool> {
        Ok(matches!(self.parts, Parts::Even(1)) && !node.flag_or("keepdims", true)?)
    }

    fn count(&self) -> usize {
        match &self.parts {
            Parts::Even(len) => self.size.div_ceil(*len),
            Parts::Listed(lens) => lens.len(),
        }
    }
}

/// SequenceAt, with the position as input 2, of a SplitToSequence.
fn split_part(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let (split, x, index) = (Split::of(b, node)?, node.input(0)?, node.input(2)?);
    if let Parts::Even(len) = split.parts
        && split.size.is_multiple_of(len)
    {
        // Every part has one shape, so the position may stay unknown until the run.
        let mut dims = b.ty(x).dims.clone();
        dims[split.axis] = split.count();
        if !split.drops_axis(node)? {
            dims.insert(split.axis + 1, len);
        }
        let (stacked, index) = (ops::reshape(b, x, &dims)?, ops::reshape(b, index, &[])?);
        return ops::index_select(b, stacked, index, split.axis);
    }
    let index = resolve_index(b.contents(index)?.view().scalar_i64()?, split.count(), 0)?;
    let (start, len) = match &split.parts {
        Parts::Even(len) => (index * len, *len),
        Parts::Listed(lens) => (lens[..index].iter().sum(), lens[index]),
    };
    ops::slice(b, x, split.axis, start..split.size.min(start + len))
}

/// ConcatFromSequence, by `join_axis` and `new_axis`, of a SplitToSequence.
fn split_join(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let (split, axis) = (Split::of(b, node)?, node.required("join_axis", Attributes::int)?);
    ensure!(split.count() <= MAX_JOINED_PARTS, "the sequence has more than {MAX_JOINED_PARTS} tensors");
    ensure!(split.count() > 0, "the sequence is empty");
    let lens = match &split.parts {
        Parts::Even(len) => (0..split.size).step_by(*len).map(|start| (split.size - start).min(*len)).collect(),
        Parts::Listed(lens) => lens.clone(),
    };
    let mut parts = ops::split(b, node.input(0)?, split.axis, &lens)?;
    for part in &mut parts {
        if split.drops_axis(node)? {
            *part = ops::squeeze(b, *part, split.axis)?;
        }
        if node.flag_or("new_axis", false)? {
            *part = ops::unsqueeze(b, *part, distinct_axes(&[axis], b.rank(*part) + 1)?[0])?;
        }
    }
    ops::concat(b, &parts, b.ty(parts[0]).axis(axis)?)
}

/// Concat of the inputs that are not of [`empty_join_type`]. Only a `partial` join may have none.
fn join(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let is_present = |input: &Option<Value>| input.is_some_and(|input| *b.ty(input) != empty_join_type());
    let parts: Vec<_> = node.inputs.iter().copied().filter(is_present).collect();
    if parts.is_empty() {
        ensure!(node.flag_or("partial", false)?, "the sequence is empty");
        return Ok(b.constant(Tensor::build(empty_join_type(), |_| Ok(()))?));
    }
    concat(b, &OnnxNode { inputs: &parts, ..*node })
}
