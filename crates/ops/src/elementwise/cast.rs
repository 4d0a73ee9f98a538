//! Conversions between element types, and the rule that halves are computed in float32.

use tensor::{DType, Result, TensorMut, TensorRef};

use super::convert::conversion;
use super::map::{Loop, map};
use crate::engine::{Builder, Value};
use crate::op::Op;
use crate::util::zeros;

pub fn cast(b: &mut Builder, x: Value, to: DType) -> Result<Value> {
    let from = b.dtype(x);
    if from == to {
        return Ok(x);
    }
    let convert = conversion(from, to)?;
    map(b, Op::Cast, &[x], to, Loop::new(&[from], to, move |x, y| convert(x[0], y)))
}

pub(crate) fn computes_in_float32(dtype: DType) -> bool {
    dtype == DType::F32 || dtype.is_half()
}

/// Whether an operator should read these operands as they are stored, because no planner will fuse or pack them.
pub(crate) fn stays_narrow(b: &Builder, operands: impl IntoIterator<Item = Value>) -> bool {
    !b.is_planned && operands.into_iter().all(|operand| computes_in_float32(b.dtype(operand)))
}

/// The elements as float32, for a reference kernel whose operands may differ in type.
pub(crate) fn floats_of(tensor: TensorRef<'_>) -> Result<Vec<f32>> {
    let mut floats = zeros::<f32>(&tensor.ty.dims)?;
    conversion(tensor.dtype(), DType::F32)?(tensor.bytes, bytemuck::cast_slice_mut(&mut floats));
    Ok(floats)
}

/// Rounds the results of such a kernel to the type of its output.
pub(crate) fn store_floats(floats: &[f32], output: TensorMut<'_>) -> Result<()> {
    conversion(DType::F32, output.ty.dtype).map(|convert| convert(bytemuck::cast_slice(floats), output.bytes))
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
