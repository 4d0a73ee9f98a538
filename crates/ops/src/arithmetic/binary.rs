//! Arithmetic on two or more broadcast inputs.

use super::map::{self, COSTLY, Loop, Map};
use super::number::Number;
use crate::{Call, Expansion, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Element, Result};

/// The loop of a method that, as it wraps around, is the same for signed and unsigned integers.
macro_rules! wrapping {
    ($dtype:expr, $method:ident) => {
        dispatch!(
            [F32 => f32, F64 => f64, I8 | U8 => u8, I16 | U16 => u16, I32 | U32 => u32, I64 | U64 => u64],
            $dtype, T => Ok(map::binary(T::$method))
        )
    };
}

/// A map of two inputs whose element type is also the output's.
pub(super) fn pairwise(call: &Call<'_>, choose: &dyn Fn(DType) -> Result<Loop>) -> Result<Map> {
    let dtype = call.shared_dtype(0..2)?;
    Map::broadcasting(call, 2, dtype, choose(dtype)?)
}

pub fn add(call: &Call<'_>) -> Result<Kernel> {
    pairwise(call, &|dtype| wrapping!(dtype, plus)).map(Map::into_kernel)
}

pub fn sub(call: &Call<'_>) -> Result<Kernel> {
    pairwise(call, &|dtype| wrapping!(dtype, minus)).map(Map::into_kernel)
}

pub fn mul(call: &Call<'_>) -> Result<Kernel> {
    pairwise(call, &|dtype| wrapping!(dtype, times)).map(Map::into_kernel)
}

fn check_divisor(io: &Io<'_>) -> Result<()> {
    let divisor = io.view(1);
    let by_zero =
        divisor.dtype().is_integer() && dispatch!(bits, divisor.dtype(), T => Ok(divisor.data::<T>().contains(&0)))?;
    ensure!(!by_zero, "integer division by zero");
    Ok(())
}

pub fn div(call: &Call<'_>) -> Result<Kernel> {
    Ok(pairwise(call, &|dtype| dispatch!(numbers, dtype, T => Ok(map::binary(T::over))))?.guarded_by(check_divisor))
}

pub fn modulo(call: &Call<'_>) -> Result<Kernel> {
    let fmod = call.attributes.int_or("fmod", 0)?;
    ensure!(matches!(fmod, 0 | 1), "fmod must be 0 or 1, not {fmod}");
    let choose = |dtype| {
        dispatch!(numbers, dtype, T => {
            Ok(map::binary(move |a: T, b: T| if fmod == 1 { a.remainder(b) } else { floored_remainder(a, b) }))
        })
    };
    Ok(pairwise(call, &choose)?.costing(COSTLY).guarded_by(check_divisor))
}

/// The remainder with the sign of the divisor, also when it is zero.
fn floored_remainder<T: Number>(dividend: T, divisor: T) -> T {
    let remainder = dividend.remainder(divisor);
    if remainder == T::ZERO {
        T::ZERO.over(divisor)
    } else if (remainder < T::ZERO) != (divisor < T::ZERO) {
        remainder.plus(divisor)
    } else {
        remainder
    }
}

pub fn pow(call: &Call<'_>) -> Result<Kernel> {
    let (base, exponent) = (call.input(0)?.dtype, call.input(1)?.dtype);
    ensure!(exponent != DType::Bool, "the exponent must be a number, not bool");
    let computed_as = match (base, exponent) {
        (DType::F32, DType::F32) => DType::F32,
        _ if base.is_integer() && exponent.is_integer() => DType::I64,
        _ => DType::F64,
    };
    if exponent != computed_as {
        let mut steps = Expansion::new(call);
        let exponent = steps.cast(steps.input(1)?, computed_as)?;
        let power = steps.apply("Pow", &[steps.input(0)?, exponent])?;
        return steps.finish(&[power]);
    }
    let each = match (call.known(1).and_then(|exponent| exponent.view().scalar_f64().ok()), exponent) {
        (Some(2.0), _) if base.is_float() => dispatch!(floats, base, T => Ok(map::unary(|x: T| x * x))),
        (Some(3.0), _) if base.is_float() => dispatch!(floats, base, T => Ok(map::unary(|x: T| x * x * x))),
        (_, DType::F32) => Ok(map::binary(f32::powf)),
        (_, DType::I64) => dispatch!([I32 => i32, I64 => i64], base, T => {
            Ok(map::binary(|x: T, exponent| T::of_i64(integer_power(x.as_i64(), exponent))))
        }),
        _ => dispatch!([F32 => f32, F64 => f64, I32 => i32, I64 => i64], base, T => {
            Ok(map::binary(|x: T, exponent| T::of_f64(x.as_f64().powf(exponent))))
        }),
    }?;
    Ok(Map::broadcasting(call, 2, base, each)?.costing(COSTLY).into_kernel())
}

/// Wraps around. A negative exponent gives the real result, rounded towards zero.
fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let (mut power, mut square, mut bits) = (1i64, base, exponent.unsigned_abs());
    while bits != 0 {
        if bits & 1 == 1 {
            power = power.wrapping_mul(square);
        }
        (square, bits) = (square.wrapping_mul(square), bits >> 1);
    }
    power
}

/// Combines any number of inputs from left to right with a two-input operator.
fn chain(call: &Call<'_>, op_type: &'static str) -> Result<Kernel> {
    if let [only] = call.all_inputs()?[..] {
        return Ok(Kernel::view(only.clone()));
    }
    let mut steps = Expansion::new(call);
    let mut total = steps.input(0)?;
    for index in 1..call.inputs.len() {
        total = steps.apply(op_type, &[total, steps.input(index)?])?;
    }
    steps.finish(&[total])
}

pub fn max(call: &Call<'_>) -> Result<Kernel> {
    if call.inputs.len() != 2 {
        return chain(call, "Max");
    }
    pairwise(call, &|dtype| dispatch!(numbers, dtype, T => Ok(map::binary(T::larger)))).map(Map::into_kernel)
}

pub fn min(call: &Call<'_>) -> Result<Kernel> {
    if call.inputs.len() != 2 {
        return chain(call, "Min");
    }
    pairwise(call, &|dtype| dispatch!(numbers, dtype, T => Ok(map::binary(T::smaller)))).map(Map::into_kernel)
}

pub fn sum(call: &Call<'_>) -> Result<Kernel> {
    chain(call, "Add")
}

pub fn mean(call: &Call<'_>) -> Result<Kernel> {
    let first = call.input(0)?;
    ensure!(first.dtype.is_float(), "expected floats, not {first}");
    let mut steps = Expansion::new(call);
    let terms = (0..call.inputs.len()).map(|index| steps.input(index)).collect::<Result<Vec<_>>>()?;
    let total = steps.apply("Sum", &terms)?;
    let count = steps.scalar(total, terms.len() as f64)?;
    let mean = steps.apply("Div", &[total, count])?;
    steps.finish(&[mean])
}
