//! The steps of optimisers, and loss scaling.

use ops::Value;
use tensor::{DType, Result, ensure};

use super::foreach_unary::each;
use super::operands::single;
use crate::call::{Call, Input, InputList, Output, OutputList};
use crate::promotion::FLOATS;

/// Checks that the tensors of one step hold floats in the shape of the parameter.
fn expect_alike(b: &Call, parameter: Input, others: impl IntoIterator<Item = Input>) -> Result<()> {
    b.expect_type(parameter, FLOATS)?;
    others
        .into_iter()
        .try_for_each(|other| b.expect_type(other, FLOATS).and_then(|_| b.expect_same_dims(other, parameter)))
}

fn assign_present<const N: usize>(
    b: &mut Call,
    outputs: [Option<Output>; N],
    results: [Option<Value>; N],
) -> Result<()> {
    let mut pairs = outputs.into_iter().zip(results).filter_map(|(output, result)| output.zip(result));
    pairs.try_for_each(|(output, result)| output.assign(b, result))
}

fn gradient(b: &mut Call, gradient: Input, scale: Option<Input>, found_inf: Option<Input>) -> Result<ops::Gradient> {
    let [scale, found_inf] = [scale, found_inf].map(|number| number.map(|number| single(b, number)).transpose());
    Ok(ops::Gradient { value: gradient.value, scale: scale?, found_inf: found_inf? })
}

/// One step of AdamW for one parameter. `step` is the count of steps before this one.
///
/// Header: aclnnop/aclnn_apply_adam_w_v2.h
pub fn aclnnApplyAdamWV2(
    b: &mut Call,
    param: Output,
    expAvg: Output,
    expAvgSq: Output,
    maxExpAvgSq: Option<Output>,
    grad: Input,
    step: Input,
    lr: f32,
    beta1: f32,
    beta2: f32,
    weightDecay: f32,
    eps: f32,
    amsgrad: bool,
    maximize: bool,
) -> Result<()> {
    ensure!(!amsgrad || maxExpAvgSq.is_some(), "amsgrad needs maxExpAvgSq");
    let peak = maxExpAvgSq.filter(|_| amsgrad);
    expect_alike(b, param.as_input(), [expAvg, expAvgSq].into_iter().chain(peak).map(Output::as_input).chain([grad]))?;
    let adam = ops::Adam {
        learning_rate: lr.into(),
        betas: [beta1.into(), beta2.into()],
        weight_decay: weightDecay.into(),
        is_decoupled: true,
        epsilon: eps.into(),
        maximize,
        counts_this_step: false,
    };
    let (gradient, steps) = (gradient(b, grad, None, None)?, single(b, step)?);
    let results = adam.step(b, ([param, expAvg, expAvgSq].map(contents), peak.map(contents)), gradient, steps)?;
    assign_present(b, [Some(param), Some(expAvg), Some(expAvgSq), peak, None], results)
}

fn contents(state: Output) -> Value {
    state.as_input().value
}

/// One step of Adam for each parameter. `stateSteps` count this step too.
///
/// With `gradScale`, the gradients are first divided by it, in place. If `foundInf` is 1, nothing changes.
///
/// Header: aclnnop/aclnn_fused_adam.h
pub fn aclnnFusedAdam(
    b: &mut Call,
    params: OutputList,
    grads: OutputList,
    expAvgs: OutputList,
    expAvgSqs: OutputList,
    maxExpAvgSqs: OutputList,
    stateSteps: InputList,
    gradScale: Option<Input>,
    foundInf: Option<Input>,
    lr: f64,
    beta1: f64,
    beta2: f64,
    weightDecay: f64,
    eps: f64,
    amsgrad: bool,
    maximize: bool,
) -> Result<()> {
    let adam = ops::Adam {
        learning_rate: lr,
        betas: [beta1, beta2],
        weight_decay: weightDecay,
        is_decoupled: false,
        epsilon: eps,
        maximize,
        counts_this_step: true,
    };
    let lists = [
        ("grads", grads.len()),
        ("expAvgs", expAvgs.len()),
        ("expAvgSqs", expAvgSqs.len()),
        ("stateSteps", stateSteps.len()),
        ("maxExpAvgSqs", if amsgrad { maxExpAvgSqs.len() } else { params.len() }),
    ];
    each(params, &lists, |at| {
        let (states @ [parameter, mean, square], peak) =
            ([params[at], expAvgs[at], expAvgSqs[at]], amsgrad.then(|| maxExpAvgSqs[at]));
        expect_alike(b, parameter.as_input(), [mean, square, grads[at]].into_iter().chain(peak).map(Output::as_input))?;
        let (gradient, steps) = (gradient(b, grads[at].as_input(), gradScale, foundInf)?, single(b, stateSteps[at])?);
        let results = adam.step(b, (states.map(contents), peak.map(contents)), gradient, steps)?;
        assign_present(b, [Some(parameter), Some(mean), Some(square), peak, Some(grads[at])], results)
    })
}

/// One step of stochastic gradient descent for each parameter. Without `momentumBuffers`, there is no momentum.
///
/// With `gradScale`, the gradients are first divided by it, in place.
///
/// Header: aclnnop/aclnn_fused_sgd.h
pub fn aclnnFusedSgd(
    b: &mut Call,
    params: OutputList,
    grads: OutputList,
    momentumBuffers: OutputList,
    gradScale: Option<Input>,
    weightDecay: f32,
    momentum: f32,
    lr: f32,
    dampening: f32,
    nesterov: bool,
    maximize: bool,
    isFirstStep: bool,
) -> Result<()> {
    let [learning_rate, weight_decay, momentum, dampening] = [lr, weightDecay, momentum, dampening].map(f64::from);
    let sgd =
        ops::Sgd { learning_rate, weight_decay, momentum, dampening, nesterov, maximize, is_first_step: isFirstStep };
    let buffers = if momentumBuffers.is_empty() { params.len() } else { momentumBuffers.len() };
    each(params, &[("grads", grads.len()), ("momentumBuffers", buffers)], |at| {
        let velocity = momentumBuffers.get(at).copied();
        expect_alike(b, params[at].as_input(), velocity.into_iter().chain([grads[at]]).map(Output::as_input))?;
        let gradient = gradient(b, grads[at].as_input(), gradScale, None)?;
        let results = sgd.step(b, contents(params[at]), velocity.map(contents), gradient)?;
        assign_present(b, [Some(params[at]), velocity, Some(grads[at])], results)
    })
}

/// Multiplies each member by `invScale`, and sets `foundInf` to 1 if one held an infinity or NaN.
///
/// Header: aclnnop/aclnn_foreach_non_finite_check_and_unscale.h
pub fn aclnnForeachNonFiniteCheckAndUnscale(
    b: &mut Call,
    selfRef: OutputList,
    foundInf: Output,
    invScale: Input,
) -> Result<()> {
    b.expect_type(foundInf.as_input(), &[DType::F32])?;
    let (factor, mut found) = (single(b, invScale)?, single(b, foundInf.as_input())?);
    let one = ops::number(b, DType::F32, 1.0)?;
    for &member in selfRef {
        b.expect_type(member.as_input(), FLOATS)?;
        let [product, is_found] = ops::scale_and_check(b, contents(member), factor)?;
        found = ops::select(b, is_found, one, found)?;
        member.assign(b, product)?;
    }
    foundInf.assign_reshaped(b, found)
}

/// Shrinks the loss scale after an overflow, and grows it after `growthInterval` steps without one.
///
/// Header: aclnnop/aclnn_amp_update_scale.h
pub fn aclnnAmpUpdateScale(
    b: &mut Call,
    scale: Input,
    growthTracker: Input,
    foundInf: Input,
    growthFactor: f64,
    backoffFactor: f64,
    growthInterval: i64,
    scaleOut: Output,
    growthTrackerOut: Output,
) -> Result<()> {
    b.expect_type(scale, FLOATS)?;
    b.expect_type(growthTracker, &[DType::I32, DType::I64])?;
    let inputs = [single(b, scale)?, single(b, growthTracker)?, single(b, foundInf)?];
    let [scale, good_steps] = ops::update_loss_scale(b, inputs, [growthFactor, backoffFactor], growthInterval)?;
    scaleOut.assign_reshaped(b, scale)?;
    growthTrackerOut.assign_reshaped(b, good_steps)
}
