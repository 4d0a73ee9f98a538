//! The gradients of resizing. A scale that is not positive is none.

use ops::UpsampleFilter::*;
use tensor::Result;

use super::upsampling::backward;
use crate::call::{Call, Input, Ints, Output};

/// The gradient of `aclnnUpsampleBicubic2dAA`.
///
/// Header: aclnnop/aclnn_upsample_bicubic2d_aa_grad.h
pub fn aclnnUpsampleBicubic2dAAGrad(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (AntialiasedCubic, alignCorners, &[scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleBicubic2d`.
///
/// Header: aclnnop/aclnn_upsample_bicubic2d_backward.h
pub fn aclnnUpsampleBicubic2dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Cubic, alignCorners, &[scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleBilinear2dAA`.
///
/// Header: aclnnop/aclnn_upsample_bilinear2d_aa_backward.h
pub fn aclnnUpsampleBilinear2dAABackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (AntialiasedLinear, alignCorners, &[scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleBilinear2d`.
///
/// Header: aclnnop/aclnn_upsample_bilinear2d_backward.h
pub fn aclnnUpsampleBilinear2dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Linear, alignCorners, &[scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleBilinear2d`.
///
/// Header: aclnnop/aclnn_upsample_bilinear2d_backward_v2.h
pub fn aclnnUpsampleBilinear2dBackwardV2(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Linear, alignCorners, &[scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleLinear1d`.
///
/// Header: aclnnop/aclnn_upsample_linear1d_backward.h
pub fn aclnnUpsampleLinear1dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    alignCorners: bool,
    scales: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Linear, alignCorners, &[scales]), gradInput)
}

/// The gradient of `aclnnUpsampleNearest1d`.
///
/// Header: aclnnop/aclnn_upsample_nearest1d_backward.h
pub fn aclnnUpsampleNearest1dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    scales: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Nearest, false, &[scales]), gradInput)
}

/// The gradient of `aclnnUpsampleNearest2d`.
///
/// Header: aclnnop/aclnn_upsample_nearest2d_backward.h
pub fn aclnnUpsampleNearest2dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Nearest, false, &[scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleNearest3d`.
///
/// Header: aclnnop/aclnn_upsample_nearest3d_backward.h
pub fn aclnnUpsampleNearest3dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    scalesD: f64,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Nearest, false, &[scalesD, scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleNearestExact1d`.
///
/// Header: aclnnop/aclnn_upsample_nearest_exact1d_backward.h
pub fn aclnnUpsampleNearestExact1dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    scales: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (NearestExact, false, &[scales]), gradInput)
}

/// The gradient of `aclnnUpsampleNearestExact2d`.
///
/// Header: aclnnop/aclnn_upsample_nearest_exact2d_backward.h
pub fn aclnnUpsampleNearestExact2dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (NearestExact, false, &[scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleNearestExact3d`.
///
/// Header: aclnnop/aclnn_upsample_nearest_exact3d_backward.h
pub fn aclnnUpsampleNearestExact3dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    scalesD: f64,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (NearestExact, false, &[scalesD, scalesH, scalesW]), gradInput)
}

/// The gradient of `aclnnUpsampleTrilinear3d`.
///
/// Header: aclnnop/aclnn_upsample_trilinear3d_backward.h
pub fn aclnnUpsampleTrilinear3dBackward(
    b: &mut Call,
    gradOutput: Input,
    outputSize: Ints,
    inputSize: Ints,
    alignCorners: bool,
    scalesD: f64,
    scalesH: f64,
    scalesW: f64,
    gradInput: Output,
) -> Result<()> {
    backward(b, gradOutput, [outputSize, inputSize], (Linear, alignCorners, &[scalesD, scalesH, scalesW]), gradInput)
}
