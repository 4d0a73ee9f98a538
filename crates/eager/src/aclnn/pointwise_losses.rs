//! Losses that compare each element with its own target, and their gradients.

use ops::{LossReduction, PointwiseLoss, Value};
use tensor::{Result, ensure};

use super::layer_arguments::floats;
use crate::call::{Call, Input, Output, about};
use crate::promotion::{ALL_TYPES, FLOATS};

/// From PyTorch's number for it.
pub(super) fn loss_reduction(reduction: i64) -> Result<LossReduction> {
    ensure!((0..=2).contains(&reduction), "reduction is {reduction}, but it must be 0 (none), 1 (mean) or 2 (sum)");
    Ok([LossReduction::None, LossReduction::Mean, LossReduction::Sum][reduction as usize])
}

/// The operands of a loss, converted to the type that it is computed in.
struct Operands {
    x: Value,
    target: Value,
    weight: Option<Value>,
    reduction: LossReduction,
}

impl Operands {
    /// One of the input and the target may hold integers.
    fn new(b: &mut Call, [x, target]: [Input; 2], weight: Option<Input>, reduction: i64) -> Result<Self> {
        tensor::broadcast_dims(b.dims(x.value), b.dims(target.value)).map_err(about(x, target))?;
        if !b.dtype(target.value).is_float() {
            floats(b, x)?;
        }
        let (wide, other) = b.promote(x, target, ALL_TYPES)?;
        let (x, target, reduction) = (ops::widen(b, wide)?, ops::widen(b, other)?, loss_reduction(reduction)?);
        let operands = Self { x, target, weight: None, reduction };
        Ok(Self { weight: weight.map(|weight| operands.factor(b, weight)).transpose()?, ..operands })
    }

    fn factor(&self, b: &mut Call, factor: Input) -> Result<Value> {
        b.expect_type(factor, FLOATS)?;
        let dims = tensor::broadcast_dims(b.dims(self.x), b.dims(self.target))?;
        ops::validate::expect_broadcast(
            &factor.name.to_string(),
            b.dims(factor.value),
            &b.ty(self.x).with_dims(&dims),
        )?;
        let dtype = b.dtype(self.x);
        ops::convert(b, factor.value, dtype)
    }

    fn with_logits(&self, b: &mut Call, weight: Option<Input>) -> Result<PointwiseLoss> {
        let positive_weight = match weight {
            Some(weight) => self.factor(b, weight)?,
            None => b.scalar(self.x, 1.0)?,
        };
        Ok(PointwiseLoss::BinaryCrossEntropyWithLogits { positive_weight })
    }

    fn weighted(&self, b: &mut Call, terms: Value) -> Result<Value> {
        self.weight.map_or(Ok(terms), |weight| ops::mul(b, terms, weight))
    }

    fn forward(&self, b: &mut Call, loss: PointwiseLoss, out: Output) -> Result<()> {
        let losses = loss.losses(b, self.x, self.target).and_then(|losses| self.weighted(b, losses))?;
        let y = ops::reduce_losses(b, losses, self.reduction)?;
        if self.reduction == LossReduction::None { out.assign(b, y) } else { out.assign_reshaped(b, y) }
    }

    fn backward(&self, b: &mut Call, loss: PointwiseLoss, gradient: Input, out: Output) -> Result<()> {
        let slopes = loss.slopes(b, self.x, self.target)?;
        self.chain(b, slopes, gradient, out)
    }

    /// An output that was broadcast in the loss gets the sum of its copies' gradients.
    fn chain(&self, b: &mut Call, slopes: Value, gradient: Input, out: Output) -> Result<()> {
        let (gradient, slopes) = (floats(b, gradient)?, self.weighted(b, slopes)?);
        let y = ops::reduce_losses_backward(b, gradient, slopes, self.reduction)?;
        let (dims, own) = (b.dims(y), b.dims(out.as_input().value));
        if dims == own {
            return out.assign(b, y);
        }
        ops::validate::expect_broadcast("gradInput", own, b.ty(y))?;
        let leading = dims.len() - own.len();
        let axes: Vec<_> = (0..dims.len()).filter(|&axis| axis < leading || own[axis - leading] == 1).collect();
        ops::reduce(b, y, ops::Reduction::Sum, &axes).and_then(|sum| out.assign_reshaped(b, sum))
    }
}

fn smooth_l1(beta: f32) -> Result<PointwiseLoss> {
    ensure!(beta >= 0.0, "beta is {beta}, but it must not be negative");
    Ok(PointwiseLoss::SmoothL1 { beta: beta.into() })
}

/// The squared differences, with their mean or sum if `reduction` is 1 or 2.
///
/// Header: aclnnop/aclnn_mse_loss.h
pub fn aclnnMseLoss(b: &mut Call, self_: Input, target: Input, reduction: i64, out: Output) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.forward(b, PointwiseLoss::Squared, out)
}

/// The gradient of `aclnnMseLoss` in `self`.
///
/// Header: aclnnop/aclnn_mse_loss_backward.h
pub fn aclnnMseLossBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    reduction: i64,
    gradInput: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.backward(b, PointwiseLoss::Squared, gradOutput, gradInput)
}

/// The absolute differences, with their mean or sum if `reduction` is 1 or 2.
///
/// Header: aclnnop/aclnn_l1_loss.h
pub fn aclnnL1Loss(b: &mut Call, self_: Input, target: Input, reduction: i64, out: Output) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.forward(b, smooth_l1(0.0)?, out)
}

/// The gradient of `aclnnL1Loss` in `self`.
///
/// Header: aclnnop/aclnn_l1_loss_backward.h
pub fn aclnnL1LossBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    reduction: i64,
    gradInput: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.backward(b, smooth_l1(0.0)?, gradOutput, gradInput)
}

/// Differences that are squared up to `beta` and absolute beyond, with their mean or sum if `reduction` is 1 or 2.
///
/// Header: aclnnop/aclnn_smooth_l1_loss.h
pub fn aclnnSmoothL1Loss(
    b: &mut Call,
    self_: Input,
    target: Input,
    reduction: i64,
    beta: f32,
    out: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.forward(b, smooth_l1(beta)?, out)
}

/// The gradient of `aclnnSmoothL1Loss` in `self`.
///
/// Header: aclnnop/aclnn_smooth_l1_loss_backward.h
pub fn aclnnSmoothL1LossBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    reduction: i64,
    beta: f32,
    gradInput: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.backward(b, smooth_l1(beta)?, gradOutput, gradInput)
}

/// `log(1 + exp(-target * self))`, with their mean or sum if `reduction` is 1 or 2.
///
/// Header: aclnnop/aclnn_soft_margin_loss.h
pub fn aclnnSoftMarginLoss(b: &mut Call, self_: Input, target: Input, reduction: i64, out: Output) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.forward(b, PointwiseLoss::SoftMargin, out)
}

/// The gradient of `aclnnSoftMarginLoss` in `self`.
///
/// Header: aclnnop/aclnn_soft_margin_loss_backward.h
pub fn aclnnSoftMarginLossBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    reduction: i64,
    gradInput: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.backward(b, PointwiseLoss::SoftMargin, gradOutput, gradInput)
}

/// The terms of the Kullback-Leibler divergence, with their mean or sum if `reduction` is 1 or 2.
///
/// Header: aclnnop/aclnn_kl_div.h
pub fn aclnnKlDiv(
    b: &mut Call,
    self_: Input,
    target: Input,
    reduction: i64,
    logTarget: bool,
    out: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.forward(
        b,
        PointwiseLoss::KlDivergence { log_target: logTarget },
        out,
    )
}

/// The gradient of `aclnnKlDiv` in `self`.
///
/// Header: aclnnop/aclnn_kl_div_backward.h
pub fn aclnnKlDivBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    reduction: i64,
    logTarget: bool,
    gradInput: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], None, reduction)?.backward(
        b,
        PointwiseLoss::KlDivergence { log_target: logTarget },
        gradOutput,
        gradInput,
    )
}

/// The binary cross entropy of probabilities, with their mean or sum if `reduction` is 1 or 2.
///
/// Header: aclnnop/aclnn_binary_cross_entropy.h
pub fn aclnnBinaryCrossEntropy(
    b: &mut Call,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    reduction: i64,
    out: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], weight, reduction)?.forward(b, PointwiseLoss::BinaryCrossEntropy, out)
}

/// The gradient of `aclnnBinaryCrossEntropy` in `self`.
///
/// Header: aclnnop/aclnn_binary_cross_entropy_backward.h
pub fn aclnnBinaryCrossEntropyBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    reduction: i64,
    gradInput: Output,
) -> Result<()> {
    Operands::new(b, [self_, target], weight, reduction)?.backward(
        b,
        PointwiseLoss::BinaryCrossEntropy,
        gradOutput,
        gradInput,
    )
}

/// The binary cross entropy of logits, with their mean or sum if `reduction` is 1 or 2.
///
/// Header: aclnnop/aclnn_binary_cross_entropy_with_logits.h
pub fn aclnnBinaryCrossEntropyWithLogits(
    b: &mut Call,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    posWeight: Option<Input>,
    reduction: i64,
    out: Output,
) -> Result<()> {
    let operands = Operands::new(b, [self_, target], weight, reduction)?;
    let loss = operands.with_logits(b, posWeight)?;
    operands.forward(b, loss, out)
}

/// The gradient of `aclnnBinaryCrossEntropyWithLogits` in `self`.
///
/// Header: aclnnop/aclnn_binary_cross_entropy_with_logits_backward.h
pub fn aclnnBinaryCrossEntropyWithLogitsBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    weight: Option<Input>,
    posWeight: Option<Input>,
    reduction: i64,
    gradInput: Output,
) -> Result<()> {
    let operands = Operands::new(b, [self_, target], weight, reduction)?;
    let loss = operands.with_logits(b, posWeight)?;
    operands.backward(b, loss, gradOutput, gradInput)
}

/// The gradient of `aclnnKlDiv` in `target`.
///
/// Header: aclnnop/aclnn_kl_div_target_backward.h
pub fn aclnnKlDivTargetBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    target: Input,
    reduction: i64,
    logTarget: bool,
    gradInput: Output,
) -> Result<()> {
    let operands = Operands::new(b, [self_, target], None, reduction)?;
    let slopes = ops::kl_divergence_target_slopes(b, operands.x, operands.target, logTarget)?;
    operands.chain(b, slopes, gradOutput, gradInput)
}
