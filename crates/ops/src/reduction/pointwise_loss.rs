//! Losses that compare each element with its own target, and their gradients. Results for halves are float32.

use tensor::{Dims, Result};

use super::loss::LossReduction;
use super::reduce::{Reduction, reduce_and_squeeze};
use crate::elementwise::map::elementwise;
use crate::elementwise::{mul, scale, widen};
use crate::engine::{Builder, Value};
use crate::number::{Number, Real};
use crate::op::Op;

#[derive(Clone, Copy)]
pub enum PointwiseLoss {
    Squared,
    /// Squared within `beta` of the target, and absolute beyond. With 0, this is the L1 loss.
    SmoothL1 {
        beta: f64,
    },
    SoftMargin,
    /// The input holds probabilities. Their logarithms stop at -100.
    BinaryCrossEntropy,
    /// The weight of the positive examples broadcasts.
    BinaryCrossEntropyWithLogits {
        positive_weight: Value,
    },
    /// The input holds logarithms. With `log_target`, so does the target.
    KlDivergence {
        log_target: bool,
    },
}

impl PointwiseLoss {
    /// The loss of each element.
    pub fn losses(self, b: &mut Builder, x: Value, target: Value) -> Result<Value> {
        let (x, target, op) = (widen(b, x)?, widen(b, target)?, Op::Other("loss"));
        match self {
            Self::Squared => elementwise!(b, op, floats, |x: T, target: T| (x - target) * (x - target)),
            Self::SmoothL1 { beta } => elementwise!(b, op, floats, |x: T, target: T| {
                let (gap, beta) = ((x - target).abs(), beta as T);
                if gap < beta { 0.5 * gap * gap / beta } else { gap - 0.5 * beta }
            }),
            Self::SoftMargin => elementwise!(b, op, floats, |x: T, target: T| (-x * target).log_add_exp(0.0)),
            Self::BinaryCrossEntropy => elementwise!(b, op, floats, |x: T, target: T| {
                (target - 1.0) * (-x).ln_1p().larger(-100.0) - target * x.ln().larger(-100.0)
            }),
            Self::BinaryCrossEntropyWithLogits { positive_weight: weight } => {
                elementwise!(b, op, floats, |x: T, target: T, weight: T| {
                    (1.0 - target) * x + ((weight - 1.0) * target + 1.0) * (-x).log_add_exp(0.0)
                })
            }
            Self::KlDivergence { log_target } => elementwise!(b, op, floats, |x: T, target: T| match log_target {
                true => target.exp() * (target - x),
                false => (if target == 0.0 { 0.0 } else { target * target.ln() }) - target * x,
            }),
        }
    }

    /// The derivative of each element's loss in the input.
    pub fn slopes(self, b: &mut Builder, x: Value, target: Value) -> Result<Value> {
        let (x, target, op) = (widen(b, x)?, widen(b, target)?, Op::Other("loss_backward"));
        match self {
            Self::Squared => elementwise!(b, op, floats, |x: T, target: T| 2.0 * (x - target)),
            Self::SmoothL1 { beta } => elementwise!(b, op, floats, |x: T, target: T| match x - target {
                0.0 => 0.0,
                gap if gap.abs() < beta as T => gap / beta as T,
                gap => gap.signum(),
            }),
            Self::SoftMargin => elementwise!(b, op, floats, |x: T, target: T| -target * (-x * target).sigmoid()),
            Self::BinaryCrossEntropy => {
                elementwise!(b, op, floats, |x: T, target: T| (x - target) / (x * (1.0 - x)).larger(1e-12))
            }
            Self::BinaryCrossEntropyWithLogits { positive_weight: weight } => {
                elementwise!(b, op, floats, |x: T, target: T, weight: T| ((weight - 1.0) * target + 1.0) * x.sigmoid()
                    - weight * target)
            }
            Self::KlDivergence { log_target } => {
                let slopes = elementwise!(b, op, floats, |target: T| if log_target { -target.exp() } else { -target })?;
                let dims = tensor::broadcast_dims(b.dims(x), b.dims(target))?;
                crate::movement::broadcast_to(b, slopes, &dims)
            }
        }
    }
}

/// The derivative of each element's Kullback-Leibler divergence in the target. It is 0 where a probability is 0.
pub fn kl_divergence_target_slopes(b: &mut Builder, x: Value, target: Value, log_target: bool) -> Result<Value> {
    let (x, target) = (widen(b, x)?, widen(b, target)?);
    elementwise!(b, Op::Other("loss_backward"), floats, |x: T, target: T| match log_target {
        true => target.exp() * (target + 1.0 - x),
        false if target == 0.0 => 0.0,
        false => target.ln() + 1.0 - x,
    })
}

/// Reduces the losses of all elements. The mean of none is NaN.
pub fn reduce_losses(b: &mut Builder, losses: Value, reduction: LossReduction) -> Result<Value> {
    if reduction == LossReduction::None {
        return Ok(losses);
    }
    let sum = reduce_and_squeeze(b, losses, Reduction::Sum, &Dims::from_iter(0..b.rank(losses)))?;
    if reduction == LossReduction::Sum { Ok(sum) } else { scale(b, sum, (b.ty(losses).count() as f64).recip()) }
}

/// The chain rule through [`reduce_losses`], for losses with these slopes.
pub fn reduce_losses_backward(
    b: &mut Builder,
    gradient: Value,
    slopes: Value,
    reduction: LossReduction,
) -> Result<Value> {
    let mut gradient = crate::elementwise::convert(b, gradient, b.dtype(slopes))?;
    if reduction == LossReduction::Mean {
        gradient = scale(b, gradient, (b.ty(slopes).count() as f64).recip())?;
    }
    mul(b, slopes, gradient)
}
