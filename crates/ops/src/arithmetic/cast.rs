//! Conversions between element types.

use bytemuck::{cast_slice, cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use num_traits::AsPrimitive;

use super::map::{self, Loop, Map};
use super::number::Number;
use crate::{Attributes, Call, Expansion, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Element, Result};

fn target(attributes: &Attributes) -> Result<DType> {
    DType::from_onnx(attributes.required("to", Attributes::int)?)
}

pub fn check_target(attributes: &Attributes) -> Result<()> {
    target(attributes).map(drop)
}

pub fn cast(call: &Call<'_>) -> Result<Kernel> {
    let (x, to) = (call.input(0)?, target(call.attributes)?);
    if x.dtype == to {
        return Ok(Kernel::view(x.clone()));
    }
    let each = match (x.dtype, to) {
        (DType::F32, half) if half.is_half() => dispatch!([F16 => f16, BF16 => bf16], half, T => {
            Ok::<Loop, _>(Box::new(|x, y| cast_slice_mut::<u8, T>(y).convert_from_f32_slice(cast_slice(x[0]))))
        })?,
        (half, DType::F32) if half.is_half() => dispatch!([F16 => f16, BF16 => bf16], half, T => {
            Ok::<Loop, _>(Box::new(|x, y| cast_slice::<u8, T>(x[0]).convert_to_f32_slice(cast_slice_mut(y))))
        })?,
        (from, _) if from.is_half() || to.is_half() => return cast_through(call, &[DType::F32, to]),
        (from, _) => conversion(from, to)?,
    };
    Ok(Map::broadcasting(call, 1, to, each)?.into_kernel())
}

/// Between any two types but the halves.
fn conversion(from: DType, to: DType) -> Result<Loop> {
    let from = if from == DType::Bool { DType::U8 } else { from };
    if to == DType::Bool {
        return dispatch!(numbers, from, T => Ok(map::unary(|x: T| u8::from(x != T::ZERO))));
    }
    if to.is_float() {
        return dispatch!(numbers, from, T => dispatch!(floats, to, U => Ok(map::unary::<T, U>(T::as_))));
    }
    if from.is_integer() {
        return dispatch!(integers, from, T => dispatch!(bits, to, U => Ok(map::unary::<T, U>(T::as_))));
    }
    // ONNX leaves floats out of range undefined. As in C on common machines, those just outside a narrow type wrap.
    dispatch!(floats, from, T => match to {
        DType::I32 => Ok(map::unary::<T, i32>(T::as_)),
        DType::U64 => Ok(map::unary(|x: T| if x < 0.0 { x.as_i64() as u64 } else { x as u64 })),
        _ => dispatch!(bits, to, U => Ok(map::unary(|x: T| U::of_i64(x.as_i64())))),
    })
}

fn cast_through(call: &Call<'_>, dtypes: &[DType]) -> Result<Kernel> {
    let mut steps = Expansion::new(call);
    let mut term = steps.input(0)?;
    for &dtype in dtypes {
        term = steps.cast(term, dtype)?;
    }
    steps.finish(&[term])
}

pub fn cast_like(call: &Call<'_>) -> Result<Kernel> {
    let (x, like) = (call.input(0)?, call.input(1)?);
    if x.dtype == like.dtype { Ok(Kernel::view(x.clone())) } else { cast_through(call, &[like.dtype]) }
}

pub fn bit_cast(call: &Call<'_>) -> Result<Kernel> {
    let (x, to) = (call.input(0)?, target(call.attributes)?);
    ensure!(x.dtype.size() == to.size(), "{} and {to} differ in width", x.dtype);
    Ok(Kernel::view(x.with_dtype(to)))
}
