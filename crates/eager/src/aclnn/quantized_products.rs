//! Matrix products with integer operands.

use ops::{QuantizedWeights, Value};
use runtime::chip::Family;
use tensor::{DType, Result, ensure};

use super::fused::{HALVES, numbered, size};
use crate::call::{Call, Input, Output, about};
use crate::promotion::CUBE_TYPES;

const MAX_WEIGHT_DIM: usize = 65535;

/// Int8 or int4 weights. Each int32 holds eight int4.
pub(super) fn integer_weights(b: &mut Call, weight: Input) -> Result<Input> {
    let has_int4 = b.chip.family != Family::Ascend310P;
    match b.expect_type(weight, if has_int4 { &[DType::I8, DType::I4, DType::I32] } else { &[DType::I8] })? {
        DType::I32 => b.unpack_int4(weight),
        _ => Ok(weight),
    }
}

/// `x @ ((weight + antiquantOffset) * antiquantScale) + bias`, for int8 or int4 weights. With `quantScale`, the result is
/// scaled, shifted and rounded to int8.
///
/// Header: aclnnop/aclnn_weight_quant_batch_matmul_v2.h
pub fn aclnnWeightQuantBatchMatmulV2(
    b: &mut Call,
    x: Input,
    weight: Input,
    antiquantScale: Input,
    antiquantOffset: Option<Input>,
    quantScale: Option<Input>,
    quantOffset: Option<Input>,
    bias: Option<Input>,
    antiquantGroupSize: i32,
    out: Output,
) -> Result<()> {
    let (dtype, weight) = (b.expect_type(x, HALVES)?, integer_weights(b, weight)?);
    let (offset, bias) = (b.given(antiquantOffset, HALVES)?, b.given(bias, CUBE_TYPES)?);
    b.expect_type_of(x, &[Some(antiquantScale), offset])?;
    let (group, [depth, columns]) = (size("antiquantGroupSize", antiquantGroupSize, 0)?, b.dims_at_rank(weight)?);
    ensure!(
        depth.max(columns) <= MAX_WEIGHT_DIM,
        "weight has shape {:?}; the limit is {MAX_WEIGHT_DIM}",
        [depth, columns]
    );
    ensure!(
        group == 0 || group.is_multiple_of(32) && group < depth,
        "antiquantGroupSize is {group}, but it must be 0, or a multiple of 32 below {depth}"
    );
    b.engine = runtime::kernel::call::Engine::Cube;
    let mut by_column = |it: Input| match b.dims(it.value) {
        [rows, 1] if group == 0 && *rows == columns => b.reshaped(it, &[columns]),
        _ => Ok(it.value),
    };
    let (scale, offset) = (by_column(antiquantScale)?, offset.map(by_column).transpose()?);
    let (weights, bias) =
        (QuantizedWeights { values: weight.value, scale, offset, group }, bias.map(|bias| bias.value));
    let requantizes = b.given(quantScale, &[DType::F32, DType::U64, DType::I64])?;
    b.expect_type(out.as_input(), &[if requantizes.is_some() { DType::I8 } else { dtype }])?;
    let dtype = if requantizes.is_some() { DType::F32 } else { dtype };
    let mut result = ops::weight_quant_matmul(b, x.value, weights, bias, dtype).map_err(about(x, weight))?;
    if let Some(scale) = requantizes {
        result = requantize(b, result, scale, quantOffset)?;
    }
    out.assign(b, result)
}

/// `aclnnWeightQuantBatchMatmulV2`. `innerPrecise` is 0 or 1, and has no effect.
///
/// Header: aclnnop/aclnn_weight_quant_batch_matmul_v3.h
pub fn aclnnWeightQuantBatchMatmulV3(
    b: &mut Call,
    x: Input,
    weight: Input,
    antiquantScale: Input,
    antiquantOffset: Option<Input>,
    quantScale: Option<Input>,
    quantOffset: Option<Input>,
    bias: Option<Input>,
    antiquantGroupSize: i32,
    innerPrecise: i64,
    out: Output,
) -> Result<()> {
    numbered("innerPrecise", innerPrecise, &[(); 2])?;
    aclnnWeightQuantBatchMatmulV2(
        b,
        x,
        weight,
        antiquantScale,
        antiquantOffset,
        quantScale,
        quantOffset,
        bias,
        antiquantGroupSize,
        out,
    )
}

/// The scale and the offset in a tensor of floats, or in one that `aclnnTransQuantParamV2` wrote.
pub(super) fn unpacked_scale(b: &mut Call, scale: Input) -> Result<(Value, Option<Value>)> {
    if b.expect_type(scale, &[DType::F32, DType::F16, DType::BF16, DType::U64, DType::I64])?.is_float() {
        return Ok((scale.value, None));
    }
    ops::unpack_scale_and_offset(b, scale.value).map(|[scale, offset]| (scale, Some(offset)))
}

/// `x * scale + offset` as int8.
pub(super) fn requantize(b: &mut Call, x: Value, scale: Input, offset: Option<Input>) -> Result<Value> {
    let (factor, packed_offset) = unpacked_scale(b, scale)?;
    let offset = b.given(offset, CUBE_TYPES)?.map(|offset| offset.value).or(packed_offset);
    ops::scale_to_int8(b, x, factor, offset, ops::ScaleUse::Multiply).map_err(|error| error.within(scale.name))
}

/// Packs each scale, cut to 19 bits, and its offset, rounded to 9 bits, into a 64-bit word.
///
/// Header: aclnnop/aclnn_trans_quant_param_v2.h
pub fn aclnnTransQuantParamV2(b: &mut Call, scale: Input, offset: Option<Input>, out: Output) -> Result<()> {
    aclnnTransQuantParamV3(b, scale, offset, 0, out)
}

/// `aclnnTransQuantParamV2`. With a `roundMode` of 1, the scale is rounded to the nearest instead of cut.
///
/// Header: aclnnop/aclnn_trans_quant_param_v3.h
pub fn aclnnTransQuantParamV3(
    b: &mut Call,
    scale: Input,
    offset: Option<Input>,
    roundMode: i64,
    out: Output,
) -> Result<()> {
    b.expect_type(scale, &[DType::F32])?;
    let (offset, rounds) = (b.given(offset, &[DType::F32])?, numbered("roundMode", roundMode, &[false, true])?);
    let dtype = b.expect_type(out.as_input(), &[DType::U64, DType::I64])?;
    let words = ops::pack_scale_and_offset(b, scale.value, offset.map(|offset| offset.value), rounds)?;
    let words = ops::bit_cast(b, words, dtype)?;
    out.assign_reshaped(b, words)
}
