//! Conversions between element types, and the rule that halves are computed in float32.

use tensor::{DType, Result};

use super::convert::conversion;
use super::map::{Loop, map};
use crate::engine::{Builder, Value};
use crate::op::Op;

pub fn cast(b: &mut Builder, x: Value, to: DType) -> Result<Value> {
    let from = b.dtype(x);
    if from == to {
        return Ok(x);
    }
    let convert = conversion(from, to)?;
    map(b, Op::Cast, &[x], to, Loop::new(&[from], to, move |x, y| convert(x[0], y)))
}

/// A half as float32; any other value as it is. A half that [`narrow`] made gives back its unrounded source.
pub fn widen(b: &mut Builder, x: Value) -> Result<Value> {
    if !b.dtype(x).is_half() {
        return Ok(x);
    }
    b.wide_form(x).map_or_else(|| cast(b, x, DType::F32).inspect(|&wide| b.set_wide_form(x, wide)), Ok)
}

/// Rounds a float32 result to `dtype` if that is a half. Any other value stays as it is.
pub fn narrow(b: &mut Builder, y: Value, dtype: DType) -> Result<Value> {
    if b.dtype(y) != DType::F32 || !dtype.is_half() {
        return Ok(y);
    }
    cast(b, y, dtype).inspect(|&half| b.set_wide_form(half, y))
}

/// Like [`cast`], but through [`widen`] and [`narrow`], so that a chain of operators on halves is rounded only once.
pub fn convert(b: &mut Builder, x: Value, to: DType) -> Result<Value> {
    if b.dtype(x) == to {
        return Ok(x);
    }
    let x = widen(b, x)?;
    let x = narrow(b, x, to)?;
    cast(b, x, to)
}

/// Calls an operator with its halves widened, and rounds its result once, to the type of the first input.
pub fn in_float32<const N: usize>(
    b: &mut Builder,
    mut inputs: [Value; N],
    operator: impl FnOnce(&mut Builder, [Value; N]) -> Result<Value>,
) -> Result<Value> {
    let dtype = b.dtype(inputs[0]);
    for input in &mut inputs {
        *input = widen(b, *input)?;
    }
    let result = operator(b, inputs)?;
    narrow(b, result, dtype)
}
