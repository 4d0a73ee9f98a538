//! RMS normalisation, alone and fused with an addition.

use ops::Value;
use tensor::{DType, Result};

use crate::call::{Call, Input, Output, about};
use crate::promotion::CUBE_TYPES;

/// Drops the leading axes of length 1 from a parameter, which are not normalised over.
pub(super) fn trailing(b: &mut Call, parameter: Input) -> Result<Value> {
    b.expect_type(parameter, CUBE_TYPES)?;
    let dims = b.ty(parameter.value).dims.clone();
    let first = dims.iter().position(|&dim| dim != 1).unwrap_or(dims.len().saturating_sub(1));
    b.reshaped(parameter, &dims[first..])
}

fn assign_rstd(b: &mut Call, rstd: Option<Output>, inverse: Value) -> Result<()> {
    b.given(rstd.map(Output::as_input), &[DType::F32])?;
    b.assign_wanted(rstd, inverse)
}

/// `self * rstd * gamma`, where `rstd` is the inverse root mean square over the axes that `gamma` has.
///
/// Header: aclnnop/aclnn_rms_norm.h
pub fn aclnnRmsNorm(
    b: &mut Call,
    self_: Input,
    gamma: Input,
    epsilon: f64,
    y: Output,
    rstd: Option<Output>,
) -> Result<()> {
    b.expect_type(self_, CUBE_TYPES)?;
    let scale = trailing(b, gamma)?;
    let (result, inverse) = ops::rms_norm(b, self_.value, scale, epsilon as f32).map_err(about(self_, gamma))?;
    y.assign(b, result)?;
    assign_rstd(b, rstd, inverse)
}

/// `aclnnRmsNorm` with `1 + gamma` for `gamma`.
///
/// Header: aclnnop/aclnn_gemma_rms_norm.h
pub fn aclnnGemmaRmsNorm(
    b: &mut Call,
    self_: Input,
    gamma: Input,
    epsilon: f64,
    y: Output,
    rstd: Option<Output>,
) -> Result<()> {
    b.expect_type(gamma, CUBE_TYPES)?;
    let wide = ops::widen(b, gamma.value)?;
    let one = b.scalar(wide, 1.0)?;
    let gamma = Input { value: ops::add(b, wide, one)?, ..gamma };
    aclnnRmsNorm(b, self_, gamma, epsilon, y, rstd)
}

/// The normalised sum in `dtype`, its statistic, and the sum.
pub(super) fn add_rms_norm(
    b: &mut Call,
    [x1, x2, gamma]: [Input; 3],
    epsilon: f64,
    dtype: DType,
) -> Result<[Value; 3]> {
    b.expect_type(x1, CUBE_TYPES)?;
    b.expect_type_of(x1, &[x2])?;
    b.expect_same_dims(x1, x2)?;
    let scale = trailing(b, gamma)?;
    ops::add_rms_norm(b, [x1.value, x2.value], scale, epsilon as f32, dtype).map_err(about(x1, gamma))
}

/// `x` is `x1 + x2`, and `y` and `rstd` are its `aclnnRmsNorm`. If `x` and `y` are one tensor, it receives `y`.
///
/// Header: aclnnop/aclnn_add_rms_norm.h
pub fn aclnnAddRmsNorm(
    b: &mut Call,
    x1: Input,
    x2: Input,
    gamma: Input,
    epsilon: f64,
    y: Output,
    rstd: Option<Output>,
    x: Option<Output>,
) -> Result<()> {
    let dtype = b.expect_type(y.as_input(), CUBE_TYPES)?;
    let [result, inverse, sum] = add_rms_norm(b, [x1, x2, gamma], epsilon, dtype)?;
    y.assign(b, result)?;
    if let Some(x) = x.filter(|x| !b.is_same_tensor(x.as_input(), y.as_input())) {
        x.assign(b, sum)?;
    }
    assign_rstd(b, rstd, inverse)
}

/// `aclnnAddRmsNorm` in place: `x1` receives the result, and `x2` the sum.
///
/// Header: aclnnop/aclnn_add_rms_norm.h
pub fn aclnnInplaceAddRmsNorm(
    b: &mut Call,
    x1: Output,
    x2: Output,
    gamma: Input,
    epsilon: f64,
    rstd: Option<Output>,
) -> Result<()> {
    aclnnAddRmsNorm(b, x1.as_input(), x2.as_input(), gamma, epsilon, x1, rstd, Some(x2))
}

/// `aclnnAddRmsNorm`, with the result in float32 too.
///
/// Header: aclnnop/aclnn_add_rms_norm_cast.h
pub fn aclnnAddRmsNormCast(
    b: &mut Call,
    x1: Input,
    x2: Input,
    gamma: Input,
    epsilon: f64,
    yFloat: Output,
    y: Output,
    rstd: Option<Output>,
    x: Output,
) -> Result<()> {
    let [result, inverse, sum] = add_rms_norm(b, [x1, x2, gamma], epsilon, DType::F32)?;
    yFloat.assign(b, result)?;
    y.assign(b, result)?;
    x.assign(b, sum)?;
    assign_rstd(b, rstd, inverse)
}

/// The gradients of `aclnnRmsNorm`.
///
/// Header: aclnnop/aclnn_rms_norm_grad.h
pub fn aclnnRmsNormGrad(
    b: &mut Call,
    dy: Input,
    self_: Input,
    rstd: Input,
    gamma: Input,
    dx: Output,
    dgamma: Output,
) -> Result<()> {
    b.expect_cube_types(&[dy, self_])?;
    b.expect_type(rstd, &[DType::F32])?;
    b.expect_same_dims(dy, self_)?;
    let scale = trailing(b, gamma)?;
    let [of_data, of_scale] =
        ops::rms_norm_backward(b, dy.value, self_.value, rstd.value, scale).map_err(about(rstd, gamma))?;
    dx.assign(b, of_data)?;
    dgamma.assign_reshaped(b, of_scale)
}
