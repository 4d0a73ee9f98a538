//! Convolutions, their gradients, and the patches that they read.

use ops::{ConvOptions, Value, WindowOptions};
use tensor::{Result, ensure};

use super::layer_arguments::{WindowLists, assign_masked, expect_rank, per_axis};
use crate::call::{Bools, Call, Input, Ints, Output, about};
use crate::promotion::{ALL_TYPES, CUBE_TYPES, FLOATS};

/// Checks a convolution's arguments, and calls `operator` with its options.
fn with_options<R>(
    b: &mut Call,
    (input, weight, math_type): (Input, Input, i8),
    [stride, padding, dilation, output_padding]: [Ints; 4],
    (transposed, groups): (bool, i64),
    operator: impl FnOnce(&mut Call, ConvOptions<'_>) -> Result<R>,
) -> Result<R> {
    b.use_cube_core(input, weight, math_type)?;
    expect_rank(b, input, &[3, 4, 5])?;
    let (rank, groups) = (b.rank(input.value) - 2, ops::validate::checked_size("groups", groups, 1)?);
    let lists = WindowLists::new(rank, [&[1], stride, padding, dilation])?;
    let extra = if transposed && !output_padding.is_empty() {
        per_axis("outputPadding", output_padding, rank)?
    } else {
        Vec::new()
    };
    let window = WindowOptions { kernel_shape: &[], output_padding: &extra, ..lists.options(false) };
    let is_short = |axis: usize| extra[axis] < window.strides[axis].max(window.dilations[axis]).max(1);
    ensure!((0..extra.len()).all(is_short), "outputPadding is {extra:?}, but it must be less than stride or dilation");
    operator(b, ConvOptions { window, groups, transposed, exact: false }).map_err(about(input, weight))
}

fn bias_of(b: &Call, bias: Option<Input>) -> Result<Option<Value>> {
    bias.map(|bias| b.expect_type(bias, CUBE_TYPES).map(|_| bias.value)).transpose()
}

/// A convolution or a transposed one, over one to three axes. Sums are in float32.
///
/// Header: aclnnop/aclnn_convolution.h
pub fn aclnnConvolution(
    b: &mut Call,
    input: Input,
    weight: Input,
    bias: Option<Input>,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    outputPadding: Ints,
    groups: i64,
    out: Output,
    cubeMathType: i8,
) -> Result<()> {
    let (bias, lists) = (bias_of(b, bias)?, [stride, padding, dilation, outputPadding]);
    let y = with_options(b, (input, weight, cubeMathType), lists, (transposed, groups), |b, options| {
        ops::convolution(b, input.value, weight.value, bias, options)
    })?;
    out.assign(b, y)
}

/// The gradients of a convolution that `outputMask` asks for.
///
/// Header: aclnnop/aclnn_convolution_backward.h
pub fn aclnnConvolutionBackward(
    b: &mut Call,
    gradOutput: Input,
    input: Input,
    weight: Input,
    biasSizes: Ints,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    outputPadding: Ints,
    groups: i64,
    outputMask: Bools,
    cubeMathType: i8,
    gradInput: Option<Output>,
    gradWeight: Option<Output>,
    gradBias: Option<Output>,
) -> Result<()> {
    let _ = biasSizes;
    b.expect_type(gradOutput, CUBE_TYPES)?;
    let lists = [stride, padding, dilation, outputPadding];
    let gradients = with_options(b, (input, weight, cubeMathType), lists, (transposed, groups), |b, options| {
        ops::convolution_backward(b, [gradOutput.value, input.value, weight.value], options)
    })?;
    assign_masked(b, outputMask, [gradInput, gradWeight, gradBias], gradients)
}

/// A convolution with a group for each input channel.
///
/// Header: aclnnop/aclnn_conv_depthwise2d.h
pub fn aclnnConvDepthwise2d(
    b: &mut Call,
    self_: Input,
    weight: Input,
    kernelSize: Ints,
    bias: Option<Input>,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    out: Output,
    cubeMathType: i8,
) -> Result<()> {
    expect_rank(b, self_, &[4])?;
    let (groups, dims) = (b.dims(self_.value)[1] as i64, b.dims(weight.value));
    let fits = dims.iter().skip(2).map(|&dim| dim as i64).eq(per_axis("kernelSize", kernelSize, 2)?);
    ensure!(fits, "kernelSize is {kernelSize:?}, but weight has shape {dims:?}");
    aclnnConvolution(b, self_, weight, bias, stride, padding, dilation, false, &[], groups, out, cubeMathType)
}

/// A tensor of rank 3 with its axes in another order.
fn reordered(b: &mut Call, x: Input, order: [usize; 3]) -> Result<Input> {
    expect_rank(b, x, &[3])?;
    Ok(Input { value: ops::permute(b, x.value, &order)?, ..x })
}

/// A convolution over time, of an input that is `[time, batch, channels]`.
///
/// Header: aclnnop/aclnn_conv_tbc.h
pub fn aclnnConvTbc(
    b: &mut Call,
    self_: Input,
    weight: Input,
    bias: Option<Input>,
    pad: i64,
    out: Output,
    cubeMathType: i8,
) -> Result<()> {
    let (x, weight, bias) = (reordered(b, self_, [1, 2, 0])?, reordered(b, weight, [2, 1, 0])?, bias_of(b, bias)?);
    let y = with_options(b, (x, weight, cubeMathType), [&[1], &[pad], &[1], &[]], (false, 1), |b, options| {
        ops::convolution(b, x.value, weight.value, bias, options)
    })?;
    let y = ops::widen(b, y).and_then(|y| ops::move_axis(b, y, 2, 0))?;
    out.assign(b, y)
}

/// The gradients of `aclnnConvTbc`.
///
/// Header: aclnnop/aclnn_conv_tbc_backward.h
pub fn aclnnConvTbcBackward(
    b: &mut Call,
    gradOutput: Input,
    input: Input,
    weight: Input,
    bias: Option<Input>,
    pad: i64,
    cubeMathType: i8,
    gradInput: Output,
    gradWeight: Output,
    gradBias: Output,
) -> Result<()> {
    b.expect_type(gradOutput, CUBE_TYPES).and(bias_of(b, bias))?;
    let (gradient, x) = (reordered(b, gradOutput, [1, 2, 0])?, reordered(b, input, [1, 2, 0])?);
    let weight = reordered(b, weight, [2, 1, 0])?;
    let [of_input, of_weight, of_bias] =
        with_options(b, (x, weight, cubeMathType), [&[1], &[pad], &[1], &[]], (false, 1), |b, options| {
            ops::convolution_backward(b, [gradient.value, x.value, weight.value], options)
        })?;
    let gradients = [ops::move_axis(b, of_input, 2, 0)?, ops::permute(b, of_weight, &[2, 1, 0])?, of_bias];
    assign_masked(b, &[true; 3], [gradInput, gradWeight, gradBias].map(Some), gradients)
}

/// Calls an operator on batches with a tensor that has this rank, or is one sample without the batch axis.
fn batched(
    b: &mut Call,
    x: Input,
    rank: usize,
    operator: impl FnOnce(&mut Call, Value) -> Result<Value>,
) -> Result<Value> {
    expect_rank(b, x, &[rank - 1, rank])?;
    if b.rank(x.value) == rank {
        return operator(b, x.value);
    }
    let batch = ops::unsqueeze(b, x.value, 0)?;
    operator(b, batch).and_then(|y| ops::squeeze(b, y, 0))
}

/// Copies each patch of an image to a column.
///
/// Header: aclnnop/aclnn_im2col.h
pub fn aclnnIm2col(
    b: &mut Call,
    self_: Input,
    kernelSize: Ints,
    dilation: Ints,
    padding: Ints,
    stride: Ints,
    out: Output,
) -> Result<()> {
    b.expect_type(self_, ALL_TYPES)?;
    let lists = WindowLists::new(2, [kernelSize, stride, padding, dilation])?;
    let y = batched(b, self_, 4, |b, x| ops::im2col(b, x, lists.options(false)))?;
    out.assign(b, y)
}

/// Adds each column to its patch of an image.
///
/// Header: aclnnop/aclnn_im2col_backward.h
pub fn aclnnIm2colBackward(
    b: &mut Call,
    self_: Input,
    outputSize: Ints,
    kernelSize: Ints,
    dilation: Ints,
    padding: Ints,
    stride: Ints,
    out: Output,
) -> Result<()> {
    b.expect_type(self_, FLOATS)?;
    let lists = WindowLists::new(2, [kernelSize, stride, padding, dilation])?;
    let image = per_axis("outputSize", outputSize, 2)?;
    let y = batched(b, self_, 3, |b, x| ops::col2im(b, x, &image, lists.options(false)))?;
    out.assign(b, y)
}
