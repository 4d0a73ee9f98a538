//! Padding, and its gradients. A list of pads holds a pair for each of the last axes, the very last first.

use ops::PadMode;
use tensor::{Result, ensure};

use super::axes::{expect_type_of, of};
use crate::call::{Call, Input, Ints, Output, Scalar};
use crate::promotion::{ALL_TYPES, FLOATS};

/// The entries to add before and after each axis of `x`.
fn borders(b: &Call, x: Input, pads: &[i64]) -> Result<Vec<(i64, i64)>> {
    let rank = b.rank(x.value);
    let fits = pads.len().is_multiple_of(2) && pads.len() <= 2 * rank;
    ensure!(fits, "the padding {pads:?} must hold pairs, for at most the {rank} dims of {}", x.name);
    Ok((0..rank).rev().map(|pair| pads.get(2 * pair).map_or((0, 0), |&before| (before, pads[2 * pair + 1]))).collect())
}

/// Pads with a number. A negative pad crops.
///
/// Header: aclnnop/aclnn_constant_pad_nd.h
pub fn aclnnConstantPadNd(b: &mut Call, self_: Input, pad: Ints, value: Scalar, out: Output) -> Result<()> {
    // The two parts of a complex number are not padded, and they can share only a value of 0.
    let is_complex = value.to_f64() == 0.0 && b.accept_complex_moves(&[self_], out);
    let pad = &[if is_complex { &[0, 0][..] } else { &[] }, pad].concat();
    let (dtype, borders) = (b.expect_type(self_, ALL_TYPES)?, borders(b, self_, pad)?);
    let value = ops::rounded_number(b, dtype, value.value)?;
    let y = ops::pad(b, self_.value, &borders, PadMode::Constant, Some(value)).map_err(of(self_))?;
    out.assign(b, y)
}

/// Like [`borders`], for a batch or a single item whose last `axes` are padded with their own entries.
fn repeated_borders(b: &Call, x: Input, pads: &[i64], axes: usize, mode: PadMode) -> Result<Vec<(i64, i64)>> {
    let dims = b.dims(x.value);
    ensure!(pads.len() == 2 * axes, "padding {pads:?} must have {} entries", 2 * axes);
    let (least, most) = (axes + 1, axes + 2);
    ensure!((least..=most).contains(&dims.len()), "self has shape {dims:?}, but it needs {least} or {most} dims");
    let is_short =
        |(pair, &len): (&[i64], &usize)| mode != PadMode::Reflect || pair.iter().all(|&pad| pad < len as i64);
    ensure!(
        pads.chunks(2).zip(dims.iter().rev()).all(is_short),
        "padding {pads:?} must be less than the dims {dims:?}"
    );
    borders(b, x, pads)
}

fn pad(b: &mut Call, x: Input, pads: &[i64], axes: usize, mode: PadMode, out: Output) -> Result<()> {
    let (mut borders, mut y) = (repeated_borders(b, x, pads, axes, mode)?, x.value);
    // PyTorch may repeat entries that the other border crops, which `ops::pad` does not.
    for (axis, border) in borders.iter_mut().enumerate().filter(|(_, border)| border.0 < 0 || border.1 < 0) {
        let len = b.dims(y)[axis];
        let sources = ops::pad_sources(b, len, std::mem::take(border), mode).map_err(of(x))?;
        y = ops::index_select(b, y, sources, axis)?;
    }
    let y = ops::pad(b, y, &borders, mode, None).map_err(of(x))?;
    out.assign(b, y)
}

fn pad_backward(
    b: &mut Call,
    [gradient, x]: [Input; 2],
    pads: &[i64],
    axes: usize,
    mode: PadMode,
    out: Output,
) -> Result<()> {
    b.expect_type(gradient, FLOATS).and(expect_type_of(b, gradient, x))?;
    let (borders, mut sums) = (repeated_borders(b, x, pads, axes, mode)?, gradient.value);
    for (axis, border) in borders.into_iter().enumerate().filter(|&(_, border)| border != (0, 0)) {
        let len = b.dims(x.value)[axis];
        sums = ops::pad_backward(b, sums, axis, len, border, mode).map_err(of(gradient))?;
    }
    b.expect_same_dims(x, out.as_input())?;
    out.assign(b, sums)
}

/// Pads the last axis with a mirror image, which leaves out the edge.
///
/// Header: aclnnop/aclnn_reflection_pad1d.h
pub fn aclnnReflectionPad1d(b: &mut Call, self_: Input, padding: Ints, out: Output) -> Result<()> {
    pad(b, self_, padding, 1, PadMode::Reflect, out)
}

/// The gradient of `aclnnReflectionPad1d`.
///
/// Header: aclnnop/aclnn_reflection_pad1d_backward.h
pub fn aclnnReflectionPad1dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    padding: Ints,
    gradInput: Output,
) -> Result<()> {
    pad_backward(b, [gradOutput, self_], padding, 1, PadMode::Reflect, gradInput)
}

/// Pads the last two axes with a mirror image, which leaves out the edge.
///
/// Header: aclnnop/aclnn_reflection_pad2d.h
pub fn aclnnReflectionPad2d(b: &mut Call, self_: Input, padding: Ints, out: Output) -> Result<()> {
    pad(b, self_, padding, 2, PadMode::Reflect, out)
}

/// The gradient of `aclnnReflectionPad2d`.
///
/// Header: aclnnop/aclnn_reflection_pad2d_backward.h
pub fn aclnnReflectionPad2dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    padding: Ints,
    gradInput: Output,
) -> Result<()> {
    pad_backward(b, [gradOutput, self_], padding, 2, PadMode::Reflect, gradInput)
}

/// Pads the last three axes with a mirror image, which leaves out the edge.
///
/// Header: aclnnop/aclnn_reflection_pad3d.h
pub fn aclnnReflectionPad3d(b: &mut Call, self_: Input, padding: Ints, out: Output) -> Result<()> {
    pad(b, self_, padding, 3, PadMode::Reflect, out)
}

/// The gradient of `aclnnReflectionPad3d`.
///
/// Header: aclnnop/aclnn_reflection_pad3d_backward.h
pub fn aclnnReflectionPad3dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    padding: Ints,
    gradInput: Output,
) -> Result<()> {
    pad_backward(b, [gradOutput, self_], padding, 3, PadMode::Reflect, gradInput)
}

/// Pads the last axis with copies of the edge.
///
/// Header: aclnnop/aclnn_replication_pad1d.h
pub fn aclnnReplicationPad1d(b: &mut Call, self_: Input, padding: Ints, out: Output) -> Result<()> {
    pad(b, self_, padding, 1, PadMode::Edge, out)
}

/// The gradient of `aclnnReplicationPad1d`.
///
/// Header: aclnnop/aclnn_replication_pad1d_backward.h
pub fn aclnnReplicationPad1dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    padding: Ints,
    gradInput: Output,
) -> Result<()> {
    pad_backward(b, [gradOutput, self_], padding, 1, PadMode::Edge, gradInput)
}

/// Pads the last two axes with copies of the edge.
///
/// Header: aclnnop/aclnn_replication_pad2d.h
pub fn aclnnReplicationPad2d(b: &mut Call, self_: Input, padding: Ints, out: Output) -> Result<()> {
    pad(b, self_, padding, 2, PadMode::Edge, out)
}

/// The gradient of `aclnnReplicationPad2d`.
///
/// Header: aclnnop/aclnn_replication_pad2d_backward.h
pub fn aclnnReplicationPad2dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    padding: Ints,
    gradInput: Output,
) -> Result<()> {
    pad_backward(b, [gradOutput, self_], padding, 2, PadMode::Edge, gradInput)
}

/// Pads the last three axes with copies of the edge.
///
/// Header: aclnnop/aclnn_replication_pad3d.h
pub fn aclnnReplicationPad3d(b: &mut Call, self_: Input, padding: Ints, out: Output) -> Result<()> {
    pad(b, self_, padding, 3, PadMode::Edge, out)
}

/// The gradient of `aclnnReplicationPad3d`.
///
/// Header: aclnnop/aclnn_replication_pad3d_backward.h
pub fn aclnnReplicationPad3dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    padding: Ints,
    gradInput: Output,
) -> Result<()> {
    pad_backward(b, [gradOutput, self_], padding, 3, PadMode::Edge, gradInput)
}
