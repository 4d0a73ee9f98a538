//! Pooling, unpooling and their gradients.

use ops::{PoolDivisor, PoolWindows, Value};
use tensor::{DType, Result, ensure};

use super::layer_arguments::{INDEX_TYPES, WindowLists, expect_rank, floats, per_axis};
use crate::call::{Call, Input, Ints, Output};

/// `lists` are the kernel's size, the strides, the padding and the dilations.
fn sliding(b: &Call, x: Input, rank: usize, lists: [Ints; 4], ceil_mode: bool) -> Result<PoolWindows> {
    expect_rank(b, x, &[rank + 1, rank + 2])?;
    PoolWindows::sliding(b.ty(floats(b, x)?), WindowLists::new(rank, lists)?.options(ceil_mode))
}

fn adaptive(b: &Call, x: Input, rank: usize, output_size: Ints) -> Result<PoolWindows> {
    expect_rank(b, x, &[rank + 1, rank + 2])?;
    PoolWindows::adaptive(b.ty(floats(b, x)?), &per_axis("outputSize", output_size, rank)?)
}

/// The windows whose results have the shape of `gradient`.
fn adaptive_to(b: &Call, x: Input, rank: usize, gradient: Input) -> Result<PoolWindows> {
    expect_rank(b, gradient, &[rank + 1, rank + 2])?;
    let sizes: Vec<i64> = b.dims(gradient.value).iter().map(|&dim| dim as i64).collect();
    adaptive(b, x, rank, &sizes[sizes.len() - rank..])
}

fn divisor(counts_padding: bool, fixed: i64) -> PoolDivisor {
    match fixed {
        0 if counts_padding => PoolDivisor::ElementsAndPadding,
        0 => PoolDivisor::Elements,
        _ => PoolDivisor::Fixed(fixed),
    }
}

fn means(b: &mut Call, x: Input, windows: PoolWindows, divisor: PoolDivisor, out: Output) -> Result<()> {
    ops::pool_means(b, x.value, &windows, divisor).and_then(|y| out.assign(b, y))
}

fn means_backward(
    b: &mut Call,
    gradient: Input,
    windows: PoolWindows,
    divisor: PoolDivisor,
    out: Output,
) -> Result<()> {
    let gradient = floats(b, gradient)?;
    ops::pool_means_backward(b, gradient, &windows, divisor).and_then(|y| out.assign(b, y))
}

fn maxima(b: &mut Call, x: Input, windows: PoolWindows, out: Output, indices: Option<Output>) -> Result<()> {
    let Some(indices) = indices else {
        return ops::pool_maximum_values(b, x.value, &windows).and_then(|values| out.assign(b, values));
    };
    let [values, positions] = ops::pool_maxima(b, x.value, &windows)?;
    b.expect_type(indices.as_input(), INDEX_TYPES)?;
    indices.assign(b, positions)?;
    out.assign(b, values)
}

fn indices_of(b: &Call, indices: Input) -> Result<Value> {
    b.expect_type(indices, INDEX_TYPES).map(|_| indices.value)
}

fn maxima_backward(b: &mut Call, gradient: Input, indices: Value, windows: PoolWindows, out: Output) -> Result<()> {
    ops::validate::expect_dims(b, floats(b, gradient)?, "gradOutput", &windows.output_dims())?;
    ops::unpool(b, gradient.value, indices, windows.plane(), true).and_then(|y| out.assign(b, y))
}

fn unpool(b: &mut Call, x: Input, indices: Input, rank: usize, output_size: Ints, out: Output) -> Result<()> {
    use DType::*;
    b.expect_type(x, &[F32, F16, BF16, F64, I8, I16, I32, I64, U8])?;
    expect_rank(b, x, &[rank + 1, rank + 2])?;
    let (indices, plane) = (indices_of(b, indices)?, ops::validate::checked_sizes("outputSize", output_size, rank, 0)?);
    ops::unpool(b, x.value, indices, &plane, false).and_then(|y| out.assign(b, y))
}

/// The maximum of each window over two axes. `autoPad` must be 0.
///
/// Header: aclnnop/aclnn_max_pool.h
pub fn aclnnMaxPool(
    b: &mut Call,
    self_: Input,
    kernelShape: Ints,
    strides: Ints,
    autoPad: i64,
    pads: Ints,
    dilations: Ints,
    ceilMode: i64,
    out: Output,
) -> Result<()> {
    ensure!(autoPad == 0, "autoPad is {autoPad}, but it must be 0");
    let lists = [kernelShape, strides, if pads.is_empty() { &[0] } else { pads }, dilations];
    maxima(b, self_, sliding(b, self_, 2, lists, ceilMode != 0)?, out, None)
}

/// The maximum of each window. `indices` is a card's private mask, which softacl leaves untouched.
///
/// Header: aclnnop/aclnn_max_pool2d_with_mask.h
pub fn aclnnMaxPool2dWithMask(
    b: &mut Call,
    self_: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceilMode: bool,
    output: Output,
    indices: Output,
) -> Result<()> {
    b.expect_type(indices.as_input(), &[DType::I8])?;
    maxima(b, self_, sliding(b, self_, 2, [kernelSize, stride, padding, dilation], ceilMode)?, output, None)
}

/// The gradient of `aclnnMaxPool2dWithMask`. It finds the maxima in `self` again, and does not read `indices`.
///
/// Header: aclnnop/aclnn_max_pool2d_with_mask_backward.h
pub fn aclnnMaxPool2dWithMaskBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    indices: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceilMode: bool,
    gradInput: Output,
) -> Result<()> {
    b.expect_type(indices, &[DType::I8])?;
    let windows = sliding(b, self_, 2, [kernelSize, stride, padding, dilation], ceilMode)?;
    let [_, positions] = ops::pool_maxima(b, self_.value, &windows)?;
    maxima_backward(b, gradOutput, positions, windows, gradInput)
}

/// The maximum of each window over two axes, and its index in the plane.
///
/// Header: aclnnop/aclnn_max_pool2d_with_indices.h
pub fn aclnnMaxPool2dWithIndices(
    b: &mut Call,
    self_: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceilMode: bool,
    output: Output,
    indices: Output,
) -> Result<()> {
    maxima(b, self_, sliding(b, self_, 2, [kernelSize, stride, padding, dilation], ceilMode)?, output, Some(indices))
}

/// The gradient of `aclnnMaxPool2dWithIndices`.
///
/// Header: aclnnop/aclnn_max_pool2d_with_indices_backward.h
pub fn aclnnMaxPool2dWithIndicesBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    indices: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceilMode: bool,
    gradInput: Output,
) -> Result<()> {
    let windows = sliding(b, self_, 2, [kernelSize, stride, padding, dilation], ceilMode)?;
    maxima_backward(b, gradOutput, indices_of(b, indices)?, windows, gradInput)
}

/// The maxima of windows that share two axes evenly, and their indices in the plane.
///
/// Header: aclnnop/aclnn_adaptive_max_pool2d.h
pub fn aclnnAdaptiveMaxPool2d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    out: Output,
    indices: Output,
) -> Result<()> {
    maxima(b, self_, adaptive(b, self_, 2, outputSize)?, out, Some(indices))
}

/// The gradient of `aclnnAdaptiveMaxPool2d`.
///
/// Header: aclnnop/aclnn_adaptive_max_pool2d_backward.h
pub fn aclnnAdaptiveMaxPool2dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    indices: Input,
    gradInput: Output,
) -> Result<()> {
    maxima_backward(b, gradOutput, indices_of(b, indices)?, adaptive_to(b, self_, 2, gradOutput)?, gradInput)
}

/// Puts each value at its index in a plane of zeros with two axes.
///
/// Header: aclnnop/aclnn_max_unpool2d.h
pub fn aclnnMaxUnpool2d(b: &mut Call, self_: Input, indices: Input, outputSize: Ints, out: Output) -> Result<()> {
    unpool(b, self_, indices, 2, outputSize, out)
}

/// The mean of each window over two axes. A `divisorOverride` of 0 is none.
///
/// Header: aclnnop/aclnn_avgpool2d.h
pub fn aclnnAvgPool2d(
    b: &mut Call,
    self_: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    ceilMode: bool,
    countIncludePad: bool,
    divisorOverride: i64,
    cubeMathType: i8,
    out: Output,
) -> Result<()> {
    let _ = cubeMathType;
    let windows = sliding(b, self_, 2, [kernelSize, stride, padding, &[]], ceilMode)?;
    means(b, self_, windows, divisor(countIncludePad, divisorOverride), out)
}

/// The gradient of `aclnnAvgPool2d`.
///
/// Header: aclnnop/aclnn_avg_pool2d_backward.h
pub fn aclnnAvgPool2dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    ceilMode: bool,
    countIncludePad: bool,
    divisorOverride: i64,
    cubeMathType: i8,
    gradInput: Output,
) -> Result<()> {
    let _ = cubeMathType;
    let windows = sliding(b, self_, 2, [kernelSize, stride, padding, &[]], ceilMode)?;
    means_backward(b, gradOutput, windows, divisor(countIncludePad, divisorOverride), gradInput)
}

/// The means of windows that share two axes evenly.
///
/// Header: aclnnop/aclnn_adaptive_avg_pool2d.h
pub fn aclnnAdaptiveAvgPool2d(b: &mut Call, self_: Input, outputSize: Ints, out: Output) -> Result<()> {
    means(b, self_, adaptive(b, self_, 2, outputSize)?, PoolDivisor::Elements, out)
}

/// The gradient of `aclnnAdaptiveAvgPool2d`.
///
/// Header: aclnnop/aclnn_adaptive_avg_pool2d_backward.h
pub fn aclnnAdaptiveAvgPool2dBackward(b: &mut Call, gradOutput: Input, self_: Input, gradInput: Output) -> Result<()> {
    means_backward(b, gradOutput, adaptive_to(b, self_, 2, gradOutput)?, PoolDivisor::Elements, gradInput)
}

/// The maximum of each window over three axes, and its index in the plane.
///
/// Header: aclnnop/aclnn_max_pool3d_with_argmax.h
pub fn aclnnMaxPool3dWithArgmax(
    b: &mut Call,
    self_: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceilMode: bool,
    output: Output,
    indices: Output,
) -> Result<()> {
    maxima(b, self_, sliding(b, self_, 3, [kernelSize, stride, padding, dilation], ceilMode)?, output, Some(indices))
}

/// The gradient of `aclnnMaxPool3dWithArgmax`.
///
/// Header: aclnnop/aclnn_max_pool3d_with_argmax_backward.h
pub fn aclnnMaxPool3dWithArgmaxBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    indices: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceilMode: bool,
    gradInput: Output,
) -> Result<()> {
    let windows = sliding(b, self_, 3, [kernelSize, stride, padding, dilation], ceilMode)?;
    maxima_backward(b, gradOutput, indices_of(b, indices)?, windows, gradInput)
}

/// The maxima of windows that share three axes evenly, and their indices in the plane.
///
/// Header: aclnnop/aclnn_adaptive_max_pool3d.h
pub fn aclnnAdaptiveMaxPool3d(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    out: Output,
    indices: Output,
) -> Result<()> {
    maxima(b, self_, adaptive(b, self_, 3, outputSize)?, out, Some(indices))
}

/// The gradient of `aclnnAdaptiveMaxPool3d`.
///
/// Header: aclnnop/aclnn_adaptive_max_pool3d_backward.h
pub fn aclnnAdaptiveMaxPool3dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    indices: Input,
    gradInput: Output,
) -> Result<()> {
    maxima_backward(b, gradOutput, indices_of(b, indices)?, adaptive_to(b, self_, 3, gradOutput)?, gradInput)
}

/// Puts each value at its index in a plane of zeros with three axes.
///
/// Header: aclnnop/aclnn_max_unpool3d.h
pub fn aclnnMaxUnpool3d(
    b: &mut Call,
    self_: Input,
    indices: Input,
    outputSize: Ints,
    stride: Ints,
    padding: Ints,
    out: Output,
) -> Result<()> {
    let _ = (stride, padding);
    unpool(b, self_, indices, 3, outputSize, out)
}

/// The mean of each window over three axes. A `divisorOverride` of 0 is none.
///
/// Header: aclnnop/aclnn_avg_pool3d.h
pub fn aclnnAvgPool3d(
    b: &mut Call,
    self_: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    ceilMode: bool,
    countIncludePad: bool,
    divisorOverride: i64,
    out: Output,
) -> Result<()> {
    let windows = sliding(b, self_, 3, [kernelSize, stride, padding, &[]], ceilMode)?;
    means(b, self_, windows, divisor(countIncludePad, divisorOverride), out)
}

/// The gradient of `aclnnAvgPool3d`.
///
/// Header: aclnnop/aclnn_avg_pool3d_backward.h
pub fn aclnnAvgPool3dBackward(
    b: &mut Call,
    gradOutput: Input,
    self_: Input,
    kernelSize: Ints,
    stride: Ints,
    padding: Ints,
    ceilMode: bool,
    countIncludePad: bool,
    divisorOverride: i64,
    gradInput: Output,
) -> Result<()> {
    let windows = sliding(b, self_, 3, [kernelSize, stride, padding, &[]], ceilMode)?;
    means_backward(b, gradOutput, windows, divisor(countIncludePad, divisorOverride), gradInput)
}

/// The means of windows that share three axes evenly.
///
/// Header: aclnnop/aclnn_adaptive_avg_pool3d.h
pub fn aclnnAdaptiveAvgPool3d(b: &mut Call, self_: Input, outputSize: Ints, out: Output) -> Result<()> {
    means(b, self_, adaptive(b, self_, 3, outputSize)?, PoolDivisor::Elements, out)
}

/// The gradient of `aclnnAdaptiveAvgPool3d`.
///
/// Header: aclnnop/aclnn_adaptive_avg_pool3d_backward.h
pub fn aclnnAdaptiveAvgPool3dBackward(b: &mut Call, gradOutput: Input, self_: Input, gradInput: Output) -> Result<()> {
    means_backward(b, gradOutput, adaptive_to(b, self_, 3, gradOutput)?, PoolDivisor::Elements, gradInput)
}
