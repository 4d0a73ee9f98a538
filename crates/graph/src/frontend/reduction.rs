//! Reductions, scans, softmax and losses.

use ops::{Builder, LossReduction, Reduction, ScanOrder, Value};
use tensor::{Dims, Error, Result, Tensor, ensure};

use super::operator::{OnnxNode, Operator, multiple, op};
use crate::attributes::Attributes;

pub const OPERATORS: &[Operator] = &[
    op("ArgMax", |b, node| arg_extreme(b, node, true)),
    op("ArgMin", |b, node| arg_extreme(b, node, false)),
    op("ReduceL1", |b, node| reduce(b, node, Reduction::L1)),
    op("ReduceL2", |b, node| reduce(b, node, Reduction::L2)),
    op("ReduceLogSum", |b, node| reduce(b, node, Reduction::LogSum)),
    op("ReduceLogSumExp", |b, node| reduce(b, node, Reduction::LogSumExp)),
    op("ReduceMax", |b, node| reduce(b, node, Reduction::Max)),
    op("ReduceMean", |b, node| reduce(b, node, Reduction::Mean)),
    op("ReduceMin", |b, node| reduce(b, node, Reduction::Min)),
    op("ReduceProd", |b, node| reduce(b, node, Reduction::Prod)),
    op("ReduceSum", |b, node| reduce(b, node, Reduction::Sum)),
    op("ReduceSumSquare", |b, node| reduce(b, node, Reduction::SumSquare)),
    op("CumProd", |b, node| ops::cumprod(b, node.input(0)?, node.input(1)?, scan_order(node)?)),
    op("CumSum", |b, node| ops::cumsum(b, node.input(0)?, node.input(1)?, scan_order(node)?)),
    op("LogCumSumExp", |b, node| {
        let axis = b.constant(Tensor::new(&[], vec![node.int_or("axis", 0)?]));
        ops::log_cumsum_exp(b, node.input(0)?, axis, ScanOrder::default())
    }),
    op("Hardmax", |b, node| along_axis(b, node, ops::hardmax)),
    op("LogSoftmax", |b, node| along_axis(b, node, ops::log_softmax)),
    op("Softmax", |b, node| along_axis(b, node, ops::softmax)),
    op("NegativeLogLikelihoodLoss", |b, node| nll_loss(b, node, node.input(0)?)).checked_by(check_loss),
    multiple("SoftmaxCrossEntropyLoss", |b, node| {
        let log_probabilities = ops::log_softmax(b, node.input(0)?, 1)?;
        Ok(vec![nll_loss(b, node, log_probabilities)?, log_probabilities])
    })
    .checked_by(check_loss),
];

/// Engines disagree on what values other than 0 and 1 mean, so those are refused.
fn strict_flag(node: &OnnxNode<'_>, name: &str, default: bool) -> Result<bool> {
    let value = node.int_or(name, default.into())?;
    ensure!(matches!(value, 0 | 1), "{name} must be 0 or 1, not {value}");
    Ok(value == 1)
}

/// Resolves axes, which may repeat. An empty list means all.
pub(super) fn reduced_axes(b: &Builder, x: Value, axes: &[i64]) -> Result<Dims> {
    if axes.is_empty() { Ok((0..b.rank(x)).collect()) } else { axes.iter().map(|&axis| b.ty(x).axis(axis)).collect() }
}

fn reduce(b: &mut Builder, node: &OnnxNode<'_>, reduction: Reduction) -> Result<Value> {
    let (x, axes) = (node.input(0)?, node.list(b, 1, "axes")?.unwrap_or_default());
    let has_no_axes = axes.is_empty() && strict_flag(node, "noop_with_empty_axes", false)?;
    let axes = if has_no_axes { Dims::new() } else { reduced_axes(b, x, &axes)? };
    let reduce = if strict_flag(node, "keepdims", true)? { ops::reduce } else { ops::reduce_and_squeeze };
    reduce(b, x, reduction, &axes)
}

fn arg_extreme(b: &mut Builder, node: &OnnxNode<'_>, largest: bool) -> Result<Value> {
    let axis = node.axis_or(b, 0)?;
    let y = ops::arg_extreme(b, node.input(0)?, axis, largest, strict_flag(node, "select_last_index", false)?)?;
    if strict_flag(node, "keepdims", true)? { Ok(y) } else { ops::squeeze(b, y, axis) }
}

fn scan_order(node: &OnnxNode<'_>) -> Result<ScanOrder> {
    Ok(ScanOrder { exclusive: node.flag_or("exclusive", false)?, reverse: node.flag_or("reverse", false)? })
}

/// Merges the axes from `axis` on into one.
pub(super) fn flatten_from(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let (before, after) = b.dims(x).split_at(axis);
    ops::reshape(b, x, &[before, &[after.iter().product()]].concat())
}

/// Before opset 13, the input was a matrix whose rows began at the axis.
fn along_axis(
    b: &mut Builder,
    node: &OnnxNode<'_>,
    operator: fn(&mut Builder, Value, usize) -> Result<Value>,
) -> Result<Value> {
    let (x, axis) = (node.input(0)?, node.axis_or(b, if node.opset < 13 { 1 } else { -1 })?);
    let lines = if node.opset < 13 { flatten_from(b, x, axis)? } else { x };
    let y = operator(b, lines, axis)?;
    ops::reshape(b, y, &Dims::from(b.dims(x)))
}

fn loss_reduction(attributes: &Attributes) -> Result<LossReduction> {
    match attributes.text_or("reduction", "mean")? {
        "none" => Ok(LossReduction::None),
        "sum" => Ok(LossReduction::Sum),
        "mean" => Ok(LossReduction::Mean),
        other => Err(Error::invalid(format!("reduction must be 'none', 'sum' or 'mean', not '{other}'"))),
    }
}

fn check_loss(attributes: &Attributes) -> Result<()> {
    loss_reduction(attributes).map(drop)
}

fn nll_loss(b: &mut Builder, node: &OnnxNode<'_>, scores: Value) -> Result<Value> {
    let ignore_index = node.int_or("ignore_index", i64::MIN)?;
    ops::nll_loss(b, [scores, node.input(1)?], node.optional(2), ignore_index, loss_reduction(node)?)
}
