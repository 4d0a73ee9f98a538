//! Comparisons, logical and bitwise operators, and Where.

use super::binary::pairwise;
use super::map::{self, CHEAP, Map, map_each};
use super::number::Number;
use crate::{Attributes, Call, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Error, Result};

macro_rules! comparisons {
    ($($operator:ident: $set:tt $compare:tt;)*) => {$(
        pub fn $operator(call: &Call<'_>) -> Result<Kernel> {
            let dtype = call.shared_dtype(0..2)?;
            let each = dispatch!($set, dtype, T => Ok(map::binary(|a: T, b: T| u8::from(a $compare b))))?;
            Ok(Map::broadcasting(call, 2, DType::Bool, each)?.into_kernel())
        }
    )*};
}

comparisons! {
    equal: [F32 => f32, F64 => f64, I8 | U8 | Bool => u8, I16 | U16 => u16, I32 | U32 => u32, I64 | U64 => u64] ==;
    less: numbers <;
    less_or_equal: numbers <=;
    greater: numbers >;
    greater_or_equal: numbers >=;
}

macro_rules! connectives {
    ($($logical:ident, $bitwise:ident: $connect:tt;)*) => {$(
        pub fn $logical(call: &Call<'_>) -> Result<Kernel> {
            let choose = |dtype| {
                dispatch!([Bool => u8], dtype, T => Ok(map::binary(|a: T, b: T| T::from((a != 0) $connect (b != 0)))))
            };
            pairwise(call, &choose).map(Map::into_kernel)
        }

        pub fn $bitwise(call: &Call<'_>) -> Result<Kernel> {
            let choose = |dtype| dispatch!(bits, integer(dtype)?, T => Ok(map::binary(|a: T, b: T| a $connect b)));
            pairwise(call, &choose).map(Map::into_kernel)
        }
    )*};
}

connectives! {
    and, bitwise_and: &;
    or, bitwise_or: |;
    xor, bitwise_xor: ^;
}

fn integer(dtype: DType) -> Result<DType> {
    ensure!(dtype.is_integer(), "expected integers, not {dtype}");
    Ok(dtype)
}

pub fn not(call: &Call<'_>) -> Result<Kernel> {
    map_each!([Bool => u8], call, CHEAP, |x: T| T::from(x == 0))
}

pub fn bitwise_not(call: &Call<'_>) -> Result<Kernel> {
    integer(call.input(0)?.dtype)?;
    map_each!(bits, call, CHEAP, |x: T| !x)
}

fn shifts_left(attributes: &Attributes) -> Result<bool> {
    match attributes.required("direction", Attributes::text)? {
        "LEFT" => Ok(true),
        "RIGHT" => Ok(false),
        other => Err(Error::invalid(format!("direction must be 'LEFT' or 'RIGHT', not '{other}'"))),
    }
}

pub fn check_bit_shift(attributes: &Attributes) -> Result<()> {
    shifts_left(attributes).map(drop)
}

pub fn bit_shift(call: &Call<'_>) -> Result<Kernel> {
    let left = shifts_left(call.attributes)?;
    let choose = |dtype| {
        dispatch!(integers, dtype, T => Ok(map::binary(move |x: T, by: T| {
            // A negative distance shifts everything out, as one past the width does.
            let by = u32::try_from(by.widen()).unwrap_or(u32::MAX);
            if left { x.unbounded_shl(by) } else { x.unbounded_shr(by) }
        })))
    };
    pairwise(call, &choose).map(Map::into_kernel)
}

pub fn is_nan(call: &Call<'_>) -> Result<Kernel> {
    let each = dispatch!(floats, call.input(0)?.dtype, T => Ok(map::unary(|x: T| u8::from(x.is_nan()))))?;
    Ok(Map::broadcasting(call, 1, DType::Bool, each)?.into_kernel())
}

pub fn is_inf(call: &Call<'_>) -> Result<Kernel> {
    let negative = call.attributes.flag_or("detect_negative", true)?;
    let positive = call.attributes.flag_or("detect_positive", true)?;
    let each = dispatch!(floats, call.input(0)?.dtype, T => {
        Ok(map::unary(move |x: T| u8::from(negative && x == T::LEAST || positive && x == T::GREATEST)))
    })?;
    Ok(Map::broadcasting(call, 1, DType::Bool, each)?.into_kernel())
}

pub fn select(call: &Call<'_>) -> Result<Kernel> {
    let (condition, dtype) = (call.input(0)?, call.shared_dtype(1..3)?);
    ensure!(condition.dtype == DType::Bool, "the condition must be bool, not {condition}");
    let each = dispatch!(bits, dtype, T => Ok(map::ternary(|holds: u8, a: T, b: T| if holds != 0 { a } else { b })))?;
    Ok(Map::broadcasting(call, 3, dtype, each)?.into_kernel())
}
