//! Batch normalisation, its gradient, and the steps into which several devices split them.

use ops::{NormGradient, PartialStatistics, Value};
use tensor::{DType, Result, ensure};

use super::layer_arguments::{assign_masked, floats};
use super::normalization::parameter;
use crate::call::{Bools, Call, Input, Output};
use crate::promotion::ALL_TYPES;

fn channels(b: &Call, x: Input) -> Result<usize> {
    let dims = b.dims(floats(b, x)?);
    ensure!(dims.len() >= 2, "{} has shape {dims:?}, but it must have batch and channel axes", x.name);
    Ok(dims[1])
}

/// A vector with an element for each channel of `x`.
fn vector(b: &mut Call, x: Input, given: impl Into<Option<Input>>, default: f64) -> Result<Value> {
    let channels = channels(b, x)?;
    parameter(b, x, given, &[channels], default)
}

/// The mean and the inverse deviation that running statistics stand for.
fn fixed_statistics(b: &mut Call, x: Input, [mean, variance]: [Option<Input>; 2], epsilon: f64) -> Result<[Value; 2]> {
    let variance = vector(b, x, variance, 1.0)?;
    Ok([vector(b, x, mean, 0.0)?, ops::inverse_deviation(b, variance, epsilon)?])
}

/// Moves the running statistics towards a batch's mean and biased variance, which are of `count` elements.
fn update(
    b: &mut Call,
    running: [Option<Output>; 2],
    [mean, variance, count]: [Value; 3],
    momentum: f64,
) -> Result<()> {
    let current = [mean, ops::unbiased_variance(b, variance, count)?];
    for (running, current) in running.into_iter().zip(current) {
        let Some(running) = running else { continue };
        let old = floats(b, running.as_input())?;
        let new =
            ops::running_average(b, old, current, momentum).map_err(|error| error.within(running.as_input().name))?;
        running.assign_reshaped(b, new)?;
    }
    Ok(())
}

/// Normalises each channel. In training, it uses the batch's statistics and updates the running ones.
///
/// Header: aclnnop/aclnn_batch_norm.h
pub fn aclnnBatchNorm(
    b: &mut Call,
    input: Input,
    weight: Option<Input>,
    bias: Option<Input>,
    runningMean: Option<Output>,
    runningVar: Option<Output>,
    training: bool,
    momentum: f64,
    eps: f64,
    out: Output,
    saveMean: Option<Output>,
    saveInvstd: Option<Output>,
) -> Result<()> {
    let (scale, bias) = (vector(b, input, weight, 1.0)?, vector(b, input, bias, 0.0)?);
    let (running, count) = ([runningMean, runningVar], b.ty(input.value).count() / channels(b, input)?.max(1));
    let [mean, inverse] = if training {
        let [mean, variance] = ops::channel_moments(b, input.value)?;
        if count > 0 {
            let count = b.scalar(mean, count as f64)?;
            update(b, running, [mean, variance, count], momentum)?;
        }
        [mean, ops::inverse_deviation(b, variance, eps)?]
    } else {
        fixed_statistics(b, input, running.map(|each| each.map(Output::as_input)), eps)?
    };
    for (saved, value) in [(saveMean, mean), (saveInvstd, inverse)] {
        let saved = saved.filter(|saved| training || b.ty(saved.as_input().value).count() > 0);
        saved.map_or(Ok(()), |saved| saved.assign_reshaped(b, value))?;
    }
    ops::normalize_channels(b, input.value, [mean, inverse, scale, bias]).and_then(|y| out.assign(b, y))
}

fn saved(
    b: &mut Call,
    [gradient, x]: [Input; 2],
    [mean, inverse]: [Value; 2],
    weight: Option<Input>,
) -> Result<NormGradient> {
    b.expect_same_dims(gradient, x)?;
    Ok(NormGradient { gradient: floats(b, gradient)?, x: x.value, mean, inverse, scale: vector(b, x, weight, 1.0)? })
}

/// The gradients of a batch normalisation that `outputMask` asks for.
///
/// Header: aclnnop/aclnn_batch_norm_backward.h
pub fn aclnnBatchNormBackward(
    b: &mut Call,
    gradOut: Input,
    input: Input,
    weight: Option<Input>,
    runningMean: Option<Input>,
    runningVar: Option<Input>,
    saveMean: Option<Input>,
    saveInvstd: Option<Input>,
    train: bool,
    eps: f64,
    outputMask: Bools,
    gradInput: Option<Output>,
    gradWeight: Option<Output>,
    gradBias: Option<Output>,
) -> Result<()> {
    ensure!(!train || saveMean.and(saveInvstd).is_some(), "saveMean and saveInvstd cannot be NULL in training");
    let statistics = match train {
        true => [vector(b, input, saveMean, 0.0)?, vector(b, input, saveInvstd, 1.0)?],
        false => fixed_statistics(b, input, [runningMean, runningVar], eps)?,
    };
    let gradients = saved(b, [gradOut, input], statistics, weight)?.of_batch_norm(b, train)?;
    assign_masked(b, outputMask, [gradInput, gradWeight, gradBias], gradients)
}

/// The mean and the inverse deviation of each channel.
///
/// Header: aclnnop/aclnn_batch_norm_stats.h
pub fn aclnnBatchNormStats(b: &mut Call, input: Input, eps: f64, mean: Output, invstd: Output) -> Result<()> {
    channels(b, input)?;
    let [means, variance] = ops::channel_moments(b, input.value)?;
    mean.assign(b, means)?;
    ops::inverse_deviation(b, variance, eps).and_then(|inverse| invstd.assign(b, inverse))
}

/// The sum of each channel, and the sum of its squares.
///
/// Header: aclnnop/aclnn_batch_norm_reduce.h
pub fn aclnnBatchNormReduce(b: &mut Call, self_: Input, sum: Output, squareSum: Output) -> Result<()> {
    channels(b, self_)?;
    let sums = ops::channel_sums(b, self_.value)?;
    assign_masked(b, &[true; 2], [Some(sum), Some(squareSum)], sums)
}

/// Normalises each channel by a given mean and inverse deviation.
///
/// Header: aclnnop/aclnn_batch_norm_elemt.h
pub fn aclnnBatchNormElemt(
    b: &mut Call,
    input: Input,
    weight: Option<Input>,
    bias: Option<Input>,
    mean: Input,
    invstd: Input,
    eps: f64,
    out: Output,
) -> Result<()> {
    let _ = eps;
    let (mean, inverse) = (vector(b, input, mean, 0.0)?, vector(b, input, invstd, 1.0)?);
    let parameters = [mean, inverse, vector(b, input, weight, 1.0)?, vector(b, input, bias, 0.0)?];
    ops::normalize_channels(b, input.value, parameters).and_then(|y| out.assign(b, y))
}

fn gather(
    b: &mut Call,
    [first, second, counts]: [Input; 3],
    kind: PartialStatistics,
    running: [Option<Output>; 2],
    [momentum, epsilon]: [f64; 2],
    outputs: [Output; 2],
) -> Result<()> {
    b.expect_type(counts, ALL_TYPES)?;
    let parts = [floats(b, first)?, floats(b, second)?, counts.value];
    let statistics @ [mean, variance, _] = ops::gather_statistics(b, parts, kind)?;
    update(b, running, statistics, momentum)?;
    let inverse = ops::inverse_deviation(b, variance, epsilon)?;
    assign_masked(b, &[true; 2], outputs.map(Some), [mean, inverse])
}

/// Joins the means and the inverse deviations of several devices, and updates the running statistics.
///
/// Header: aclnnop/aclnn_batch_norm_gather_stats_with_counts.h
pub fn aclnnBatchNormGatherStatsWithCounts(
    b: &mut Call,
    input: Input,
    mean: Input,
    invstd: Input,
    runningMean: Option<Output>,
    runningVar: Option<Output>,
    momentum: f64,
    eps: f64,
    counts: Input,
    meanOut: Output,
    invstdOut: Output,
) -> Result<()> {
    channels(b, input)?;
    let kind = PartialStatistics::Moments { epsilon: eps };
    gather(b, [mean, invstd, counts], kind, [runningMean, runningVar], [momentum, eps], [meanOut, invstdOut])
}

/// Joins the sums of several devices to a mean and an inverse deviation, and updates the running statistics.
///
/// Header: aclnnop/aclnn_sync_batch_norm_gather_stats.h
pub fn aclnnSyncBatchNormGatherStats(
    b: &mut Call,
    sum: Input,
    squareSum: Input,
    counts: Input,
    runningMean: Option<Output>,
    runningVar: Option<Output>,
    momentum: f32,
    eps: f32,
    mean: Output,
    invstd: Output,
) -> Result<()> {
    let (running, rates) = ([runningMean, runningVar], [momentum.into(), eps.into()]);
    gather(b, [sum, squareSum, counts], PartialStatistics::Sums, running, rates, [mean, invstd])
}

/// The sums over each channel that the input's gradient needs, and the gradients of the weight and the bias.
///
/// Header: aclnnop/aclnn_batch_norm_reduce_backward.h
pub fn aclnnBatchNormReduceBackward(
    b: &mut Call,
    gradOut: Input,
    input: Input,
    mean: Input,
    invstd: Input,
    weight: Option<Input>,
    inputG: bool,
    weightG: bool,
    biasG: bool,
    sumDy: Option<Output>,
    sumDyXmu: Option<Output>,
    gradWeight: Option<Output>,
    gradBias: Option<Output>,
) -> Result<()> {
    let statistics = [vector(b, input, mean, 0.0)?, vector(b, input, invstd, 1.0)?];
    let [plain, centred] = saved(b, [gradOut, input], statistics, weight)?.channel_sums(b)?;
    let results = [plain, centred, ops::mul(b, centred, statistics[1])?, plain];
    assign_masked(b, &[inputG, inputG, weightG, biasG], [sumDy, sumDyXmu, gradWeight, gradBias], results)
}

/// The input's gradient, from the sums over all devices. `count` has the number of elements on each.
///
/// Header: aclnnop/aclnn_batch_norm_elemt_backward.h
pub fn aclnnBatchNormElemtBackward(
    b: &mut Call,
    gradOut: Input,
    input: Input,
    mean: Input,
    invstd: Input,
    weight: Option<Input>,
    sumDy: Input,
    sumDyXmu: Input,
    count: Input,
    gradInput: Output,
) -> Result<()> {
    b.expect_type(count, ALL_TYPES)?;
    let statistics = [vector(b, input, mean, 0.0)?, vector(b, input, invstd, 1.0)?];
    let (norm, counts) = (saved(b, [gradOut, input], statistics, weight)?, ops::cast(b, count.value, DType::F64)?);
    let total = ops::reduce_losses(b, counts, ops::LossReduction::Sum)?;
    let total = ops::norm_parameter(b, input.value, Some(total), &[], 1.0)?;
    let share = ops::div(b, norm.scale, total)?;
    let [plain, centred] =
        [sumDy, sumDyXmu].map(|sums| vector(b, input, sums, 0.0).and_then(|sums| ops::mul(b, sums, share)));
    norm.of_input(b, Some([plain?, centred?])).and_then(|y| gradInput.assign(b, y))
}
