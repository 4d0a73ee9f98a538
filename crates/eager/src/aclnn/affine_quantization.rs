//! Quantisation with a scale and a zero point, and its simulation in training.

use ops::Value;
use tensor::{DType, Result, ensure};

use super::operands::single;
use crate::call::{Call, DataType, Input, Output};
use crate::promotion::{FLOATS, type_name};

/// A scale or a zero point: one value, or one for each index of an axis of `x`. Returns it in dims that broadcast.
fn along_axis(b: &mut Call, x: Input, parameter: Input, axis: Option<i64>) -> Result<Value> {
    let count = b.ty(parameter.value).count();
    let Some(axis) = axis.filter(|_| count != 1) else { return single(b, parameter) };
    let axis = b.axis(x, "axis", axis)?;
    let len = b.dims(x.value).get(axis).copied().unwrap_or(1);
    ensure!(count == len, "{} has {count} elements, but axis {axis} of self has length {len}", parameter.name);
    let dims: Vec<_> = (0..b.rank(x.value)).map(|each| if each == axis { len } else { 1 }).collect();
    ops::reshape(b, parameter.value, &dims)
}

fn fake_quantize(
    b: &mut Call,
    [x, scale, zero]: [Input; 3],
    axis: Option<i64>,
    [low, high]: [i64; 2],
    [out, mask]: [Output; 2],
) -> Result<()> {
    b.expect_type(x, FLOATS)?;
    b.expect_type(scale, FLOATS)?;
    ensure!(low <= high, "quantMin is {low}, which is above the quantMax of {high}");
    let operands = [x.value, along_axis(b, x, scale, axis)?, along_axis(b, x, zero, axis)?];
    let [y, is_in_range] = ops::fake_quantize(b, operands, low, high)?;
    out.assign(b, y)?;
    mask.assign(b, is_in_range)
}

/// Quantises and converts back, with a scale for each index of `axis`. `mask` is true where `self` was in range.
///
/// Header: aclnnop/aclnn_fake_quant_per_channel_affine_cachemask.h
pub fn aclnnFakeQuantPerChannelAffineCachemask(
    b: &mut Call,
    self_: Input,
    scale: Input,
    zeroPoint: Input,
    axis: i64,
    quantMin: i64,
    quantMax: i64,
    out: Output,
    mask: Output,
) -> Result<()> {
    fake_quantize(b, [self_, scale, zeroPoint], Some(axis), [quantMin, quantMax], [out, mask])
}

/// Like `aclnnFakeQuantPerChannelAffineCachemask`, with one scale. If `fakeQuantEnabled` is below 1, it copies `self`.
///
/// Header: aclnnop/aclnn_fake_quant_per_tensor_affine_cachemask.h
pub fn aclnnFakeQuantPerTensorAffineCachemask(
    b: &mut Call,
    self_: Input,
    scale: Input,
    zeroPoint: Input,
    fakeQuantEnabled: f32,
    quantMin: i64,
    quantMax: i64,
    out: Output,
    mask: Output,
) -> Result<()> {
    if fakeQuantEnabled >= 1.0 {
        return fake_quantize(b, [self_, scale, zeroPoint], None, [quantMin, quantMax], [out, mask]);
    }
    let ty = b.ty(self_.value).with_dtype(DType::Bool);
    let everywhere = ops::full(b, ty, 1)?;
    out.assign(b, self_.value)?;
    mask.assign(b, everywhere)
}

/// `round(self / scales) + zeroPoints`, which saturates in int8, uint8 or int32. `zeroPoints` may be NULL.
///
/// There is one scale, or one for each index of `axis`.
///
/// Header: aclnnop/aclnn_quantize.h
pub fn aclnnQuantize(
    b: &mut Call,
    self_: Input,
    scales: Input,
    zeroPoints: Option<Input>,
    dtype: DataType,
    axis: i64,
    out: Output,
) -> Result<()> {
    b.expect_type(self_, FLOATS)?;
    b.expect_type(scales, FLOATS)?;
    let stored = b.expect_type(out.as_input(), &[DType::I8, DType::U8, DType::I32])?;
    ensure!(stored == dtype, "dtype is {}, but out is {}", type_name(dtype), type_name(stored));
    let scale = along_axis(b, self_, scales, Some(axis))?;
    let zero = match zeroPoints {
        Some(zero) => along_axis(b, self_, zero, Some(axis))?,
        None => ops::number(b, DType::F32, 0.0)?,
    };
    let quantized = ops::quantize_with_any_zero(b, [self_.value, scale, zero], dtype)?;
    out.assign(b, quantized)
}
