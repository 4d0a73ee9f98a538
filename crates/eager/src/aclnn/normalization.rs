//! Layer and group normalisation, softmax, and their gradients.

use ops::validate::{checked_size, sizes};
use ops::{LayerNorm, NormGradient, Value};
use tensor::{Dims, Result, ensure};

use super::layer_arguments::{assign_masked, floats};
use crate::call::{Bools, Call, Input, Ints, Output};
use crate::promotion::FLOATS;

/// A parameter with `dims`, in the type that `x` is computed in. One that is NULL is filled with `default`.
pub(super) fn parameter(
    b: &mut Call,
    x: Input,
    given: impl Into<Option<Input>>,
    dims: &[usize],
    default: f64,
) -> Result<Value> {
    let Some(given) = given.into() else { return ops::norm_parameter(b, x.value, None, dims, default) };
    let value = floats(b, given)?;
    ops::norm_parameter(b, x.value, Some(value), dims, default).map_err(|error| error.within(given.name))
}

/// The dims of a row, and the number of rows.
fn rows_of(b: &Call, x: Input, shape: Ints) -> Result<(Dims, usize)> {
    let (dims, row) = (b.dims(floats(b, x)?), sizes(shape, "normalizedShape")?);
    ensure!(!row.is_empty() && dims.ends_with(&row), "normalizedShape is {shape:?}, but {} has shape {dims:?}", x.name);
    let rows = dims[..dims.len() - row.len()].iter().fold(1, |rows: usize, &dim| rows.saturating_mul(dim));
    Ok((row, rows))
}

fn assign_statistics(b: &mut Call, x: Input, rows: usize, epsilon: f64, outputs: [Option<Output>; 2]) -> Result<()> {
    let statistics = ops::row_statistics(b, x.value, rows, epsilon)?;
    outputs
        .into_iter()
        .zip(statistics)
        .try_for_each(|(out, value)| out.map_or(Ok(()), |out| out.assign_reshaped(b, value)))
}

/// Normalises over the last axes, which have the dims `normalizedShape`.
///
/// Header: aclnnop/aclnn_layer_norm.h
pub fn aclnnLayerNorm(
    b: &mut Call,
    input: Input,
    normalizedShape: Ints,
    weight: Option<Input>,
    bias: Option<Input>,
    eps: f64,
    output: Output,
    meanOut: Option<Output>,
    rstdOut: Option<Output>,
) -> Result<()> {
    let (row, rows) = rows_of(b, input, normalizedShape)?;
    let scale = parameter(b, input, weight, &row, 1.0)?;
    let bias = bias.map(|bias| parameter(b, input, bias, &row, 0.0)).transpose()?;
    let norm = LayerNorm { axis: b.rank(input.value) - row.len(), epsilon: eps as f32, centred: true, scale, bias };
    assign_statistics(b, input, rows, eps, [meanOut, rstdOut])?;
    ops::layer_norm(b, input.value, norm).and_then(|y| output.assign(b, y))
}

/// The same as `aclnnLayerNorm`.
///
/// Header: aclnnop/aclnn_fast_layer_norm.h
pub fn aclnnFastLayerNorm(
    b: &mut Call,
    input: Input,
    normalizedShape: Ints,
    weight: Option<Input>,
    bias: Option<Input>,
    eps: f64,
    output: Output,
    meanOut: Option<Output>,
    rstdOut: Option<Output>,
) -> Result<()> {
    aclnnLayerNorm(b, input, normalizedShape, weight, bias, eps, output, meanOut, rstdOut)
}

/// The gradients of a layer normalisation that `outputMask` asks for.
///
/// Header: aclnnop/aclnn_layer_norm_backward.h
pub fn aclnnLayerNormBackward(
    b: &mut Call,
    gradOut: Input,
    input: Input,
    normalizedShape: Ints,
    mean: Input,
    rstd: Input,
    weight: Option<Input>,
    bias: Option<Input>,
    outputMask: Bools,
    gradInput: Option<Output>,
    gradWeight: Option<Output>,
    gradBias: Option<Output>,
) -> Result<()> {
    let _ = bias;
    let (row, rows) = rows_of(b, input, normalizedShape)?;
    b.expect_same_dims(gradOut, input)?;
    let (mean, inverse) = (parameter(b, input, mean, &[rows], 0.0)?, parameter(b, input, rstd, &[rows], 1.0)?);
    let (gradient, scale) = (floats(b, gradOut)?, parameter(b, input, weight, &row, 1.0)?);
    let gradients = NormGradient { gradient, x: input.value, mean, inverse, scale }.of_layer_norm(b)?;
    assign_masked(b, outputMask, [gradInput, gradWeight, gradBias], gradients)
}

/// The batch, the channels and the groups of an input that must be `[N, C, ...]` with `HxW` elements in a plane.
fn groups_of(b: &Call, x: Input, stated: Option<[i64; 3]>, groups: i64) -> Result<[usize; 3]> {
    let (ty, groups) = (b.ty(floats(b, x)?), checked_size("group", groups, 1)?);
    let dims = &ty.dims;
    ensure!(ty.rank() >= 2 && dims[1].is_multiple_of(groups), "group is {groups}, but input has shape {dims:?}");
    if let Some(stated) = stated {
        let fits = <[usize; 3]>::from(ty.around(1)).map(|len| len as i64) == stated || ty.count() == 0;
        ensure!(fits, "N, C and HxW are {stated:?}, but input has shape {dims:?}");
    }
    Ok([dims[0], dims[1], groups])
}

fn group_norm(
    b: &mut Call,
    x: Input,
    [weight, bias]: [Option<Input>; 2],
    [batch, channels, groups]: [usize; 3],
    epsilon: f64,
    outputs: [Option<Output>; 2],
) -> Result<Value> {
    let inputs =
        [ops::widen(b, x.value)?, parameter(b, x, weight, &[channels], 1.0)?, parameter(b, x, bias, &[channels], 0.0)?];
    assign_statistics(b, x, batch.saturating_mul(groups), epsilon, outputs)?;
    ops::group_norm(b, inputs, groups, false, epsilon as f32)
}

/// Normalises each group of channels of each sample.
///
/// Header: aclnnop/aclnn_group_norm.h
pub fn aclnnGroupNorm(
    b: &mut Call,
    input: Input,
    weight: Option<Input>,
    bias: Option<Input>,
    N: i64,
    C: i64,
    HxW: i64,
    group: i64,
    eps: f64,
    out: Output,
    mean: Option<Output>,
    rstd: Option<Output>,
) -> Result<()> {
    let sizes = groups_of(b, input, Some([N, C, HxW]), group)?;
    group_norm(b, input, [weight, bias], sizes, eps, [mean, rstd]).and_then(|y| out.assign(b, y))
}

/// A group normalisation, and then SiLU.
///
/// Header: aclnnop/aclnn_group_norm_silu.h
pub fn aclnnGroupNormSilu(
    b: &mut Call,
    input: Input,
    weight: Option<Input>,
    bias: Option<Input>,
    group: i64,
    eps: f64,
    out: Output,
    mean: Option<Output>,
    rstd: Option<Output>,
) -> Result<()> {
    let sizes = groups_of(b, input, None, group)?;
    let y = group_norm(b, input, [weight, bias], sizes, eps, [mean, rstd])?;
    ops::swish(b, y, 1.0).and_then(|y| out.assign(b, y))
}

/// The gradients of a group normalisation that `outputMask` asks for.
///
/// Header: aclnnop/aclnn_group_norm_backward.h
pub fn aclnnGroupNormBackward(
    b: &mut Call,
    gradOut: Input,
    input: Input,
    mean: Input,
    rstd: Input,
    weight: Option<Input>,
    N: i64,
    C: i64,
    HxW: i64,
    group: i64,
    outputMask: Bools,
    gradX: Option<Output>,
    gradGamma: Option<Output>,
    gradBeta: Option<Output>,
) -> Result<()> {
    let [batch, channels, groups] = groups_of(b, input, Some([N, C, HxW]), group)?;
    b.expect_same_dims(gradOut, input)?;
    let [mean, inverse] = [mean, rstd].map(|statistic| parameter(b, input, statistic, &[batch, groups], 0.0));
    let (gradient, scale) = (floats(b, gradOut)?, parameter(b, input, weight, &[channels], 1.0)?);
    let gradients =
        NormGradient { gradient, x: input.value, mean: mean?, inverse: inverse?, scale }.of_group_norm(b)?;
    assign_masked(b, outputMask, [gradX, gradGamma, gradBeta], gradients)
}

fn along(
    b: &mut Call,
    x: Input,
    dim: i64,
    out: Output,
    operator: fn(&mut ops::Builder, Value, usize) -> Result<Value>,
) -> Result<()> {
    let (axis, mut lines) = (b.axis(x, "dim", dim)?, floats(b, x)?);
    if b.dtype(lines) != b.dtype(out.as_input().value) {
        lines = ops::widen(b, lines)?;
    }
    b.expect_same_dims(out.as_input(), x)?;
    if b.rank(lines) > 0 {
        return operator(b, lines, axis).and_then(|y| out.assign(b, y));
    }
    let line = ops::unsqueeze(b, lines, 0)?;
    operator(b, line, 0).and_then(|y| out.assign_reshaped(b, y))
}

/// The exponentials of `self`, divided by their sum along `dim`.
///
/// Header: aclnnop/aclnn_softmax.h
pub fn aclnnSoftmax(b: &mut Call, self_: Input, dim: i64, out: Output) -> Result<()> {
    along(b, self_, dim, out, ops::softmax)
}

/// The logarithm of the softmax along `dim`.
///
/// Header: aclnnop/aclnn_logsoftmax.h
pub fn aclnnLogSoftmax(b: &mut Call, self_: Input, dim: i64, out: Output) -> Result<()> {
    along(b, self_, dim, out, ops::log_softmax)
}

/// The gradient of a log-softmax along `dim`, from its `output`.
///
/// Header: aclnnop/aclnn_log_softmax_backward.h
pub fn aclnnLogSoftmaxBackward(
    b: &mut Call,
    gradOutput: Input,
    output: Input,
    dim: i64,
    gradInput: Output,
) -> Result<()> {
    let (gradient, y) = b.promote(gradOutput, output, FLOATS)?;
    b.expect_same_dims(gradOutput, output)?;
    let axis = b.axis(output, "dim", dim)?;
    ops::log_softmax_backward(b, gradient, y, axis).and_then(|result| gradInput.assign(b, result))
}
