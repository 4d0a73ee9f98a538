//! Resizing. A scale that is not positive is none.

use ops::UpsampleFilter::{self, *};
use ops::validate::checked_sizes;
use ops::{UpsampledAxis, Upsampling};
use tensor::{DType, Result};

use super::layer_arguments::{expect_rank, floats};
use crate::call::{Call, Input, Ints, Output};

fn axes(input: &[usize], output_size: Ints, scales: &[f64]) -> Result<Vec<UpsampledAxis>> {
    let lens = input.iter().zip(checked_sizes("outputSize", output_size, scales.len(), 1)?);
    let axis = |((&input, output), &scale): ((_, _), &f64)| UpsampledAxis {
        input,
        output,
        scale: (scale > 0.0).then_some(scale),
    };
    Ok(lens.zip(scales).map(axis).collect())
}

/// The filter, whether the corners are aligned, and a scale for each axis.
type Method<'a> = (UpsampleFilter, bool, &'a [f64]);

fn forward(
    b: &mut Call,
    x: Input,
    output_size: Ints,
    (filter, align_corners, scales): Method<'_>,
    out: Output,
) -> Result<()> {
    expect_rank(b, x, &[scales.len() + 2])?;
    let axes = &axes(&b.dims(x.value)[2..], output_size, scales)?;
    let copies_bytes = matches!(filter, Nearest | NearestExact) && b.dtype(x.value) == DType::U8;
    let input = if copies_bytes { ops::cast(b, x.value, DType::F32)? } else { floats(b, x)? };
    let y = ops::upsample(b, input, Upsampling { filter, align_corners, axes })?;
    if copies_bytes { out.assign_converted(b, y) } else { out.assign(b, y) }
}

pub(super) fn backward(
    b: &mut Call,
    gradient: Input,
    [output_size, input_size]: [Ints; 2],
    (filter, align_corners, scales): Method<'_>,
    out: Output,
) -> Result<()> {
    expect_rank(b, gradient, &[scales.len() + 2])?;
    let axes = &axes(&checked_sizes("inputSize", input_size, scales.len() + 2, 0)?[2..], output_size, scales)?;
    let gradient = floats(b, gradient)?;
    ops::upsample_backward(b, gradient, Upsampling { filter, align_corners, axes }).and_then(|y| out.assign(b, y))
}

/// Resizes two axes by cubic interpolation.
///
/// Header: aclnnop/aclnn_upsample_bicubic2d.h
pub fn aclnnUpsampleBicubic2d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (Cubic, alignCorners, &[scalesH, scalesW]), out)
}

/// Resizes two axes with a cubic filter that widens when they shrink.
///
/// Header: aclnnop/aclnn_upsample_bicubic2d_aa.h
pub fn aclnnUpsampleBicubic2dAA(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (AntialiasedCubic, alignCorners, &[scalesH, scalesW]), out)
}

/// Resizes two axes by linear interpolation.
///
/// Header: aclnnop/aclnn_upsample_bilinear2d.h
pub fn aclnnUpsampleBilinear2d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (Linear, alignCorners, &[scalesH, scalesW]), out)
}

/// Resizes two axes with a linear filter that widens when they shrink.
///
/// Header: aclnnop/aclnn_upsample_bilinear2d_aa.h
pub fn aclnnUpsampleBilinear2dAA(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    alignCorners: bool,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (AntialiasedLinear, alignCorners, &[scalesH, scalesW]), out)
}

/// Resizes one axis by linear interpolation.
///
/// Header: aclnnop/aclnn_upsample_linear1d.h
pub fn aclnnUpsampleLinear1d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    alignCorners: bool,
    scales: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (Linear, alignCorners, &[scales]), out)
}

/// Resizes one axis by copying the element under each pixel's start.
///
/// Header: aclnnop/aclnn_upsample_nearest1d.h
pub fn aclnnUpsampleNearest1d(b: &mut Call, self_: Input, outputSize: Ints, out: Output) -> Result<()> {
    forward(b, self_, outputSize, (Nearest, false, &[0.0]), out)
}

/// Resizes one axis by copying the element under each pixel's start.
///
/// Header: aclnnop/aclnn_upsample_nearest1d_v2.h
pub fn aclnnUpsampleNearest1dV2(b: &mut Call, self_: Input, outputSize: Ints, scales: f32, out: Output) -> Result<()> {
    forward(b, self_, outputSize, (Nearest, false, &[scales.into()]), out)
}

/// Resizes two axes by copying the element under each pixel's start.
///
/// Header: aclnnop/aclnn_upsample_nearest_2d.h
pub fn aclnnUpsampleNearest2d(b: &mut Call, self_: Input, outputSize: Ints, out: Output) -> Result<()> {
    forward(b, self_, outputSize, (Nearest, false, &[0.0, 0.0]), out)
}

/// Resizes two axes by copying the element under each pixel's start.
///
/// Header: aclnnop/aclnn_upsample_nearest2d_v2.h
pub fn aclnnUpsampleNearest2dV2(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    scalesH: f32,
    scalesW: f32,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (Nearest, false, &[scalesH.into(), scalesW.into()]), out)
}

/// Resizes three axes by copying the element under each pixel's start.
///
/// Header: aclnnop/aclnn_upsample_nearest3d.h
pub fn aclnnUpsampleNearest3d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    scalesD: f64,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (Nearest, false, &[scalesD, scalesH, scalesW]), out)
}

/// Resizes one axis by copying the element under each pixel's centre.
///
/// Header: aclnnop/aclnn_upsample_nearest_exact1d.h
pub fn aclnnUpsampleNearestExact1d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    scales: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (NearestExact, false, &[scales]), out)
}

/// Resizes two axes by copying the element under each pixel's centre.
///
/// Header: aclnnop/aclnn_upsample_nearest_exact2d.h
pub fn aclnnUpsampleNearestExact2d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (NearestExact, false, &[scalesH, scalesW]), out)
}

/// Resizes three axes by copying the element under each pixel's centre.
///
/// Header: aclnnop/aclnn_upsample_nearest_exact3d.h
pub fn aclnnUpsampleNearestExact3d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    scalesD: f64,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (NearestExact, false, &[scalesD, scalesH, scalesW]), out)
}

/// Resizes three axes by linear interpolation.
///
/// Header: aclnnop/aclnn_upsample_trilinear3d.h
pub fn aclnnUpsampleTrilinear3d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    alignCorners: bool,
    scalesD: f64,
    scalesH: f64,
    scalesW: f64,
    out: Output,
) -> Result<()> {
    forward(b, self_, outputSize, (Linear, alignCorners, &[scalesD, scalesH, scalesW]), out)
}
