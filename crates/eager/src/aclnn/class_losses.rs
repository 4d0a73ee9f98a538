//! Losses over classes, and their gradients. A label that is out of range fails the task.

use ops::{Ctc, LossReduction, Value};
use tensor::{DType, Dims, Result, ensure};

use super::layer_arguments::{INDEX_TYPES, assign_masked, expect_rank, floats};
use super::normalization::parameter;
use super::pointwise_losses::loss_reduction;
use crate::call::{Call, Input, Ints, Output, Text, about};
use crate::promotion::FLOATS;

/// The scores, the labels and the weights of the classes. A vector of scores becomes a batch of one.
fn labelled(b: &mut Call, [x, target]: [Input; 2], weight: Option<Input>, ranks: &[usize]) -> Result<[Value; 3]> {
    expect_rank(b, x, ranks)?;
    b.expect_type(target, &[DType::I64, DType::I32, DType::U8])?;
    let (mut scores, mut labels) = (floats(b, x)?, target.value);
    if b.rank(scores) == 1 {
        (scores, labels) = (ops::unsqueeze(b, scores, 0)?, ops::reshape(b, labels, &[1]).map_err(about(x, target))?);
    }
    let classes = b.dims(scores)[1];
    Ok([scores, labels, parameter(b, x, weight, &[classes], 1.0)?])
}

fn nll(
    b: &mut Call,
    [scores, labels, weights]: [Value; 3],
    reduction: i64,
    ignore_index: i64,
    [out, total]: [Output; 2],
) -> Result<()> {
    let (reduction, scores) = (loss_reduction(reduction)?, ops::widen(b, scores)?);
    let loss = ops::nll_loss(b, [scores, labels], Some(weights), ignore_index, reduction)?;
    let each = ops::label_weights(b, labels, weights, ignore_index)?;
    let sum = ops::reduce_losses(b, each, LossReduction::Sum)?;
    let is_single = b.ty(loss).count() == 1;
    if is_single { out.assign_reshaped(b, loss) } else { out.assign(b, loss) }?;
    // As in PyTorch, a batch that is not reduced has no total.
    let is_batch = reduction == LossReduction::None && b.rank(out.as_input().value) > 0;
    let sum = if is_batch { ops::scale(b, sum, 0.0)? } else { sum };
    total.assign_reshaped(b, sum)
}

fn nll_backward(
    b: &mut Call,
    [gradient, x, total]: [Input; 3],
    [scores, labels, weights]: [Value; 3],
    reduction: i64,
    ignore_index: i64,
    out: Output,
) -> Result<()> {
    let (reduction, dims) = (loss_reduction(reduction)?, Dims::from(b.dims(scores)));
    let each = if reduction == LossReduction::None { Dims::from(b.dims(labels)) } else { Dims::new() };
    let mut gradient = parameter(b, x, gradient, &each, 0.0)?;
    if reduction == LossReduction::Mean {
        gradient = parameter(b, x, total, &[], 1.0).and_then(|total| ops::div(b, gradient, total))?;
    }
    b.expect_same_dims(out.as_input(), x)?;
    ops::nll_loss_backward(b, [gradient, labels, weights], &dims, ignore_index).and_then(|y| out.assign_reshaped(b, y))
}

/// The negative log-likelihood of the label of each row.
///
/// Header: aclnnop/aclnn_nll_loss.h
pub fn aclnnNLLLoss(
    b: &mut Call,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    reduction: i64,
    ignoreIndex: i64,
    output: Output,
    totalWeight: Output,
) -> Result<()> {
    let operands = labelled(b, [self_, target], weight, &[1, 2])?;
    nll(b, operands, reduction, ignoreIndex, [output, totalWeight])
}

/// The gradient of `aclnnNLLLoss`.
///
/// Header: aclnnop/aclnn_nll_loss_backward.h
pub fn aclnnNLLLossBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    reduction: i64,
    ignoreIndex: i64,
    totalWeight: Input,
    gradInput: Output,
) -> Result<()> {
    let operands = labelled(b, [self_, target], weight, &[1, 2])?;
    nll_backward(b, [gradOutput, self_, totalWeight], operands, reduction, ignoreIndex, gradInput)
}

/// The negative log-likelihood of the label of each pixel.
///
/// Header: aclnnop/aclnn_nll_loss2d.h
pub fn aclnnNLLLoss2d(
    b: &mut Call,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    reduction: i64,
    ignoreIndex: i64,
    output: Output,
    totalWeight: Output,
) -> Result<()> {
    let operands = labelled(b, [self_, target], weight, &[4])?;
    nll(b, operands, reduction, ignoreIndex, [output, totalWeight])
}

/// The gradient of `aclnnNLLLoss2d`.
///
/// Header: aclnnop/aclnn_nll_loss2d_backward.h
pub fn aclnnNLLLoss2dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    reduction: i64,
    ignoreIndex: i64,
    totalWeight: Input,
    gradInput: Output,
) -> Result<()> {
    let operands = labelled(b, [self_, target], weight, &[4])?;
    nll_backward(b, [gradOutput, self_, totalWeight], operands, reduction, ignoreIndex, gradInput)
}

/// The cross entropy of each row of logits with a row of probabilities. `backprop` is the softmax less `labels`.
///
/// Header: aclnnop/aclnn_softmax_cross_entropy_with_logits.h
pub fn aclnnSoftmaxCrossEntropyWithLogits(
    b: &mut Call,
    features: Input,
    labels: Input,
    loss: Output,
    backprop: Output,
) -> Result<()> {
    let (scores, probabilities) = b.promote(features, labels, FLOATS)?;
    let results = ops::softmax_cross_entropy(b, scores, probabilities).map_err(about(features, labels))?;
    assign_masked(b, &[true; 2], [Some(loss), Some(backprop)], results)
}

/// The hinge loss of rows that have several labels, which end at the first -1.
///
/// Header: aclnnop/aclnn_multilabel_margin_loss.h
pub fn aclnnMultilabelMarginLoss(
    b: &mut Call,
    self_: Input,
    target: Input,
    reduction: i64,
    output: Output,
    isTarget: Output,
) -> Result<()> {
    b.expect_type(target, INDEX_TYPES)?;
    let scores = floats(b, self_)?;
    let [losses, marks] = ops::multilabel_margin_loss(b, scores, target.value)?;
    isTarget.assign_reshaped(b, marks)?;
    ops::reduce_losses(b, losses, loss_reduction(reduction)?).and_then(|loss| output.assign_reshaped(b, loss))
}

/// One sample becomes a batch of one.
fn ctc(b: &mut Call, scores: Input, targets: Input, lengths: [Ints; 2], blank: i64) -> Result<(Ctc, Value)> {
    b.expect_type(targets, INDEX_TYPES).and(expect_rank(b, scores, &[2, 3]))?;
    let scores = floats(b, scores)?;
    let scores = if b.rank(scores) == 2 { ops::unsqueeze(b, scores, 1)? } else { scores };
    Ok((Ctc::new(b.ty(scores), b.ty(targets.value), lengths, blank)?, scores))
}

/// The loss of connectionist temporal classification for each sample. As in ATen, only the gradient heeds
/// `zeroInfinity`.
///
/// Header: aclnnop/aclnn_ctc_loss.h
pub fn aclnnCtcLoss(
    b: &mut Call,
    logProbs: Input,
    targets: Input,
    inputLengths: Ints,
    targetLengths: Ints,
    blank: i64,
    zeroInfinity: bool,
    negLogLikelihood: Output,
    logAlpha: Output,
) -> Result<()> {
    let _ = zeroInfinity;
    expect_rank(b, logAlpha.as_input(), &[3])?;
    let (ctc, scores) = ctc(b, logProbs, targets, [inputLengths, targetLengths], blank)?;
    let width = b.dims(logAlpha.as_input().value)[2];
    let [losses, alphas] = ctc.loss(b, [scores, targets.value], width)?;
    negLogLikelihood.assign_reshaped(b, losses).and(logAlpha.assign(b, alphas))
}

/// The gradient of `aclnnCtcLoss`. It computes `negLogLikelihood` and `logAlpha` again, in float64.
///
/// Header: aclnnop/aclnn_ctc_loss_backward.h
pub fn aclnnCtcLossBackward(
    b: &mut Call,
    grad: Input,
    logProbs: Input,
    targets: Input,
    inputLengths: Ints,
    targetLengths: Ints,
    negLogLikelihood: Input,
    logAlpha: Input,
    blank: i64,
    zeroInfinity: bool,
    gradInput: Output,
) -> Result<()> {
    let _ = (negLogLikelihood, logAlpha);
    let (ctc, scores) = ctc(b, logProbs, targets, [inputLengths, targetLengths], blank)?;
    let batch = b.dims(scores)[1];
    let gradient = parameter(b, logProbs, grad, &[batch], 0.0)?;
    b.expect_same_dims(gradInput.as_input(), logProbs)?;
    ctc.backward(b, [gradient, scores, targets.value], zeroInfinity).and_then(|y| gradInput.assign_reshaped(b, y))
}

/// The weight of each class in each row's cross entropy, and the total weight of the labels if they are averaged.
fn class_weights(
    b: &mut Call,
    [x, target]: [Input; 2],
    weight: Option<Input>,
    reduction: Text,
    ignore_index: i64,
    [smoothing, z_scale]: [f64; 2],
) -> Result<(Value, Option<Value>)> {
    ensure!(
        matches!(reduction, "none" | "mean" | "sum"),
        "reduction is {reduction:?}, but it must be none, mean or sum"
    );
    ensure!((0.0..=1.0).contains(&smoothing), "labelSmoothing is {smoothing}, but it must be from 0 to 1");
    ensure!(z_scale == 0.0, "lseSquareScaleForZloss is {z_scale}, but it must be 0");
    let [scores, labels, weights] = labelled(b, [x, target], weight, &[2])?;
    ops::validate::expect_dims(b, labels, "target", &b.dims(scores)[..1])?;
    let each = ops::label_weights(b, labels, weights, ignore_index)?;
    let total = (reduction == "mean").then(|| ops::reduce_losses(b, each, LossReduction::Sum)).transpose()?;
    Ok((ops::smoothed_labels(b, labels, weights, ignore_index, smoothing)?, total))
}

/// The cross entropy of rows of logits, and their log-softmax. There is no z-loss.
///
/// Header: aclnnop/aclnn_cross_entropy_loss.h
pub fn aclnnCrossEntropyLoss(
    b: &mut Call,
    input: Input,
    target: Input,
    weight: Option<Input>,
    reduction: Text,
    ignoreIndex: i64,
    labelSmoothing: f64,
    lseSquareScaleForZloss: f64,
    returnZloss: bool,
    loss: Output,
    logProb: Output,
    zloss: Option<Output>,
    lseForZloss: Option<Output>,
) -> Result<()> {
    let _ = (zloss, lseForZloss);
    ensure!(!returnZloss, "returnZloss must be false");
    let (weights, total) =
        class_weights(b, [input, target], weight, reduction, ignoreIndex, [labelSmoothing, lseSquareScaleForZloss])?;
    let logarithms = ops::widen(b, input.value).and_then(|scores| ops::log_softmax(b, scores, 1))?;
    let losses = ops::weighted_cross_entropy(b, logarithms, weights)?;
    let sum =
        ops::reduce_losses(b, losses, if reduction == "none" { LossReduction::None } else { LossReduction::Sum })?;
    let result = total.map_or(Ok(sum), |total| ops::div(b, sum, total))?;
    loss.assign_reshaped(b, result).and(logProb.assign(b, logarithms))
}

/// The gradient of `aclnnCrossEntropyLoss`.
///
/// Header: aclnnop/aclnn_cross_entropy_loss_grad.h
pub fn aclnnCrossEntropyLossGrad(
    b: &mut Call,
    gradLoss: Input,
    logProb: Input,
    target: Input,
    weight: Option<Input>,
    gradZloss: Option<Input>,
    lseForZloss: Option<Input>,
    reduction: Text,
    ignoreIndex: i64,
    labelSmoothing: f64,
    lseSquareScaleForZloss: f64,
    gradInput: Output,
) -> Result<()> {
    let _ = (gradZloss, lseForZloss);
    let (weights, total) =
        class_weights(b, [logProb, target], weight, reduction, ignoreIndex, [labelSmoothing, lseSquareScaleForZloss])?;
    let rows = if reduction == "none" { b.dims(weights)[0] } else { 1 };
    let gradient = parameter(b, logProb, gradLoss, &[rows, 1], 0.0).and_then(|gradient| ops::neg(b, gradient))?;
    let gradient = total.map_or(Ok(gradient), |total| ops::div(b, gradient, total))?;
    let (of_logarithms, logarithms) = (ops::mul(b, weights, gradient)?, ops::widen(b, logProb.value)?);
    ops::log_softmax_backward(b, of_logarithms, logarithms, 1).and_then(|y| gradInput.assign(b, y))
}
