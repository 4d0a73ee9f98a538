//! Gated linear units.

use ops::{Clipping, GateFunction, Gating};
use tensor::Result;

use super::fused::{INDEX_TYPES, named, numbered};
use crate::call::{Call, Input, Output, Text, about};
use crate::promotion::CUBE_TYPES;

fn gating(b: &Call, x: Input, dim: i64, function: GateFunction, activates_first: bool) -> Result<Gating> {
    b.expect_type(x, CUBE_TYPES)?;
    Ok(Gating { function, axis: b.axis(x, "dim", dim)?, activates_first })
}

fn gelu(approximate: i64) -> Result<GateFunction> {
    numbered("approximate", approximate, &[false, true]).map(|by_tanh| GateFunction::Gelu { by_tanh })
}

fn assign_gated(b: &mut Call, x: Input, gating: Gating, out: Output) -> Result<()> {
    let dtype = b.expect_type(out.as_input(), CUBE_TYPES)?;
    let result = ops::gated_unit(b, x.value, gating, dtype).map_err(|error| error.within(x.name))?;
    out.assign(b, result)
}

/// `silu(a) * b`, where `a` and `b` are the halves of `self` along `dim`.
///
/// Header: aclnnop/aclnn_swi_glu.h
pub fn aclnnSwiGlu(b: &mut Call, self_: Input, dim: i64, out: Output) -> Result<()> {
    assign_gated(b, self_, gating(b, self_, dim, GateFunction::Silu, true)?, out)
}

/// `gelu(a) * b` if `activateLeft`, and else `a * gelu(b)`, of the halves along `dim`. `outGelu` receives the GELU.
/// `approximate` is 0 for erf and 1 for tanh.
///
/// Header: aclnnop/aclnn_geglu.h
pub fn aclnnGeGluV3(
    b: &mut Call,
    self_: Input,
    dim: i64,
    approximate: i64,
    activateLeft: bool,
    out: Output,
    outGelu: Output,
) -> Result<()> {
    let gating = gating(b, self_, dim, gelu(approximate)?, activateLeft)?;
    let [result, gate] = ops::gated_unit_with_gate(b, self_.value, gating).map_err(|error| error.within(self_.name))?;
    out.assign(b, result)?;
    outGelu.assign(b, gate)
}

/// `gelu(a) * b`, where `a` and `b` are the halves of the last axis. `approximate` is "none" or "tanh".
///
/// Header: aclnnop/aclnn_gelu_mul.h
pub fn aclnnGeluMul(b: &mut Call, input: Input, approximate: Text, out: Output) -> Result<()> {
    let function = gelu(named("approximate", approximate, &[("none", 0), ("tanh", 1)])?)?;
    assign_gated(b, input, gating(b, input, -1, function, true)?, out)
}

fn assign_gradient(b: &mut Call, gradient: Input, x: Input, gating: Gating, out: Output) -> Result<()> {
    b.expect_type_of(x, &[gradient])?;
    let result = ops::gated_unit_backward(b, gradient.value, x.value, gating).map_err(about(gradient, x))?;
    out.assign(b, result)
}

/// The gradient of `aclnnSwiGlu`.
///
/// Header: aclnnop/aclnn_swi_glu_grad.h
pub fn aclnnSwiGluGrad(b: &mut Call, gradOutput: Input, self_: Input, dim: i64, gradInput: Output) -> Result<()> {
    assign_gradient(b, gradOutput, self_, gating(b, self_, dim, GateFunction::Silu, true)?, gradInput)
}

/// The gradient of `aclnnGeGluV3`. It computes `gelu` again, without rounding.
///
/// Header: aclnnop/aclnn_ge_glu_v3_backward.h
pub fn aclnnGeGluV3Backward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    gelu: Input,
    dim: i64,
    approximate: i64,
    activateLeft: bool,
    gradInput: Output,
) -> Result<()> {
    b.expect_same_dims(gelu, gradOutput)?;
    assign_gradient(b, gradOutput, self_, gating(b, self_, dim, self::gelu(approximate)?, activateLeft)?, gradInput)
}

/// `a * sigmoid(alpha * a) * (b + bias)`, where `a` is at most `limit` and `b` lies within it. They are the halves along
/// `dim`, or alternate if `interleaved`. Rows past the groups of `groupIndex` are computed too.
///
/// Header: aclnnop/aclnn_clipped_swiglu.h
pub fn aclnnClippedSwiglu(
    b: &mut Call,
    x: Input,
    groupIndex: Option<Input>,
    dim: i64,
    alpha: f64,
    limit: f64,
    bias: f64,
    interleaved: bool,
    out: Output,
) -> Result<()> {
    b.given(groupIndex, INDEX_TYPES)?;
    let (gating, dtype) = (gating(b, x, dim, GateFunction::Silu, true)?, b.expect_type(out.as_input(), CUBE_TYPES)?);
    let clipping = Clipping { limit: limit as f32, slope: alpha, bias: bias as f32, is_interleaved: interleaved };
    let result = ops::clipped_swiglu(b, x.value, gating, clipping, dtype).map_err(|error| error.within(x.name))?;
    out.assign(b, result)
}
