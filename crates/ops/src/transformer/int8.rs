//! Quantisation to int8 as language models use it, where scales and offsets are floats that broadcast.

use tensor::{DType, Result, Tensor};

use crate::elementwise::map::{Loop, map};
use crate::engine::{Builder, Value};
use crate::op::Op;
use crate::quantize::quantized;
use crate::validate::expect_broadcast;

#[derive(Clone, Copy, PartialEq)]
pub enum ScaleUse {
    Multiply,
    Divide,
}

fn or_zero(b: &mut Builder, x: Option<Value>) -> Result<Value> {
    x.map_or_else(|| Ok(b.constant(Tensor::scalar(DType::F32, 0.0)?)), Ok)
}

/// Scales `x`, adds the offset, rounds to the nearest even integer and saturates.
pub fn scale_to_int8(b: &mut Builder, x: Value, scale: Value, offset: Option<Value>, how: ScaleUse) -> Result<Value> {
    let offset = or_zero(b, offset)?;
    expect_broadcast("the scale", b.dims(scale), b.ty(x))?;
    expect_broadcast("the offset", b.dims(offset), b.ty(x))?;
    let each = match how {
        ScaleUse::Multiply => Loop::ternary(|x: f32, scale: f32, offset: f32| quantized(x * scale + offset, 1.0, 0i8)),
        ScaleUse::Divide => Loop::ternary(|x: f32, scale: f32, offset: f32| quantized(x / scale + offset, 1.0, 0i8)),
    };
    map(b, Op::Other("scale_to_int8"), &[x, scale, offset], DType::I8, each)
}

/// A packed word keeps these bits of a float32 scale, in its low half.
const SCALE_BITS: u32 = 0xffff_e000;
/// The position of its offset, which is a signed integer of 9 bits.
const OFFSET_SHIFT: u32 = 37;
/// The bit that marks the result as signed.
const SIGNED_BIT: u64 = 1 << 46;

/// The 64-bit words in which the cube core takes a scale and an offset. The scale is cut unless `rounds` is set.
pub fn pack_scale_and_offset(b: &mut Builder, scale: Value, offset: Option<Value>, rounds: bool) -> Result<Value> {
    let inputs = [scale, or_zero(b, offset)?];
    let each = Loop::binary(move |scale: f32, offset: f32| {
        let bits = scale.to_bits();
        let bits = if rounds { bits.wrapping_add((!SCALE_BITS >> 1) + (bits >> 13 & 1)) } else { bits };
        let offset = offset.round_ties_even().clamp(-256.0, 255.0) as i64 as u64 & 0x1ff;
        u64::from(bits & SCALE_BITS) | offset << OFFSET_SHIFT | SIGNED_BIT
    });
    map(b, Op::Other("pack_scale_and_offset"), &inputs, DType::U64, each)
}

/// The float32 scales and offsets in such words.
pub fn unpack_scale_and_offset(b: &mut Builder, words: Value) -> Result<[Value; 2]> {
    let scale = Loop::unary(|word: i64| f32::from_bits(word as u32));
    let offset = Loop::unary(|word: i64| (word << (55 - OFFSET_SHIFT) >> 55) as f32);
    let mut unpack = |each: Loop| map(b, Op::Other("unpack_scale_and_offset"), &[words], DType::F32, each);
    Ok([unpack(scale)?, unpack(offset)?])
}
