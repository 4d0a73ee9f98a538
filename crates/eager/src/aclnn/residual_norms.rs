//! Layer normalisation of a sum.

use ops::{NormGradient, Value};
use tensor::{DType, Result};

use super::aclnnLayerNorm;
use super::rms_norm::trailing;
use crate::call::{Call, Input, Output, about};
use crate::promotion::CUBE_TYPES;

/// `alpha * x + other`, in float32.
fn sum(b: &mut Call, x: Input, alpha: f64, other: Input) -> Result<Input> {
    b.expect_cube_types(&[x, other]).and(b.expect_same_dims(x, other))?;
    let (first, second) = (ops::widen(b, x.value)?, ops::widen(b, other.value)?);
    Ok(Input { value: ops::add_scaled(b, second, first, alpha.into())?, ..x })
}

fn normalize(
    b: &mut Call,
    x: Input,
    [gamma, beta]: [Input; 2],
    epsilon: f64,
    [y, mean, rstd]: [Output; 3],
) -> Result<()> {
    let scale = trailing(b, gamma)?;
    let shape: Vec<_> = b.dims(scale).iter().map(|&dim| dim as i64).collect();
    aclnnLayerNorm(b, x, &shape, Some(gamma), Some(beta), epsilon, y, Some(mean), Some(rstd))
}

/// Stores the gradients of `gamma` and `beta`, and gives that of the sum.
fn backward(
    b: &mut Call,
    dy: Input,
    x: Input,
    [gamma, mean, rstd]: [Input; 3],
    [dgamma, dbeta]: [Output; 2],
) -> Result<Value> {
    b.expect_type(dy, CUBE_TYPES).and(b.expect_type(mean, &[DType::F32]))?;
    b.expect_type_of(mean, &[rstd]).and(b.expect_same_dims(dy, x))?;
    let scale = trailing(b, gamma)?;
    let (gradient, scale, rows) =
        (ops::widen(b, dy.value)?, ops::widen(b, scale)?, b.ty(x.value).count() / b.ty(scale).count().max(1));
    let saved = NormGradient {
        gradient,
        x: x.value,
        mean: b.reshaped(mean, &[rows])?,
        inverse: b.reshaped(rstd, &[rows])?,
        scale,
    };
    ops::validate::expect_broadcast("gamma", b.dims(scale), b.ty(x.value))?;
    let [of_sum, of_scale, of_bias] = saved.of_layer_norm(b).map_err(about(x, gamma))?;
    dgamma.assign_reshaped(b, of_scale)?;
    dbeta.assign_reshaped(b, of_bias)?;
    Ok(of_sum)
}

/// The layer normalisation of `x1 + x2 + bias`. With `additionalOutput`, `x` receives that sum.
///
/// Header: aclnnop/aclnn_add_layer_norm.h
pub fn aclnnAddLayerNorm(
    b: &mut Call,
    x1: Input,
    x2: Input,
    gamma: Input,
    beta: Input,
    bias: Option<Input>,
    epsilon: f64,
    additionalOutput: bool,
    y: Output,
    mean: Output,
    rstd: Output,
    x: Option<Output>,
) -> Result<()> {
    let (mut total, bias) = (sum(b, x1, 1.0, x2)?, b.given(bias, CUBE_TYPES)?);
    total.value = ops::shift_and_scale(b, total.value, None, None, bias.map(|bias| bias.value))?;
    b.assign_wanted(x.filter(|_| additionalOutput), total.value)?;
    normalize(b, total, [gamma, beta], epsilon, [y, mean, rstd])
}

/// The gradients of `aclnnAddLayerNorm`. `dSum` is the gradient of its output `x`.
///
/// Header: aclnnop/aclnn_add_layer_norm_grad.h
pub fn aclnnAddLayerNormGrad(
    b: &mut Call,
    dy: Input,
    x1: Input,
    x2: Input,
    rstd: Input,
    mean: Input,
    gamma: Input,
    dSum: Option<Input>,
    dx: Output,
    dgamma: Output,
    dbeta: Output,
) -> Result<()> {
    let (total, direct) = (sum(b, x1, 1.0, x2)?, b.given(dSum, CUBE_TYPES)?);
    let of_sum = backward(b, dy, total, [gamma, mean, rstd], [dgamma, dbeta])?;
    let result = ops::shift_and_scale(b, of_sum, None, None, direct.map(|direct| direct.value))?;
    dx.assign(b, result)
}

/// The layer normalisation of `alpha * x + gx`.
///
/// Header: aclnnop/aclnn_deep_norm.h
pub fn aclnnDeepNorm(
    b: &mut Call,
    x: Input,
    gx: Input,
    beta: Input,
    gamma: Input,
    alpha: f64,
    epsilon: f64,
    mean: Output,
    rstd: Output,
    y: Output,
) -> Result<()> {
    let total = sum(b, x, alpha, gx)?;
    normalize(b, total, [gamma, beta], epsilon, [y, mean, rstd])
}

/// The gradients of `aclnnDeepNorm`.
///
/// Header: aclnnop/aclnn_deep_norm_grad.h
pub fn aclnnDeepNormGrad(
    b: &mut Call,
    dy: Input,
    x: Input,
    gx: Input,
    gamma: Input,
    mean: Input,
    rstd: Input,
    alpha: f64,
    dx: Output,
    dgx: Output,
    dbeta: Output,
    dgamma: Output,
) -> Result<()> {
    let total = sum(b, x, alpha, gx)?;
    let of_sum = backward(b, dy, total, [gamma, mean, rstd], [dgamma, dbeta])?;
    let scaled = ops::scale(b, of_sum, alpha)?;
    dx.assign(b, scaled)?;
    dgx.assign(b, of_sum)
}
