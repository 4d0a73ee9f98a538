//! Quantisation whose zero point may have any type. The operands are the data, the scale and the zero point.

use tensor::{DType, Element, Result, dispatch};

use super::map::{COSTLY, Loop, map};
use crate::engine::{Builder, Value};
use crate::op::Op;

/// The quantised value before it saturates. As in PyTorch, the scale is inverted first.
#[inline]
fn level(x: f32, scale: f32, zero: f32) -> f32 {
    ((x * scale.recip()).round_ties_even() + zero).round_ties_even()
}

/// Quantises to the levels from `low` to `high`, and converts back. Also returns where no level saturated.
pub fn fake_quantize(b: &mut Builder, operands: [Value; 3], low: i64, high: i64) -> Result<[Value; 2]> {
    let (low, high, dtype) = (low as f32, high as f32, b.dtype(operands[0]));
    let restored = Loop::ternary(move |x, scale, zero| (level(x, scale, zero).max(low).min(high) - zero) * scale);
    let is_in_range = Loop::ternary(move |x, scale, zero| u8::from((low..=high).contains(&level(x, scale, zero))));
    let restored = map(b, Op::Other("fake_quantize"), &operands, dtype, restored.costing(COSTLY))?;
    Ok([restored, map(b, Op::Other("fake_quantize_mask"), &operands, DType::Bool, is_in_range.costing(COSTLY))?])
}

/// Quantises to an integer type, and saturates. Unlike [`crate::quantize`], it also gives int32.
pub fn quantize_with_any_zero(b: &mut Builder, operands: [Value; 3], to: DType) -> Result<Value> {
    let each = dispatch!([I8 => i8, U8 => u8, I32 => i32], to, Q => {
        Ok(Loop::ternary(|x, scale, zero| Q::of_f64(level(x, scale, zero).into())))
    })?;
    map(b, Op::Other("quantize"), &operands, to, each.costing(COSTLY))
}
