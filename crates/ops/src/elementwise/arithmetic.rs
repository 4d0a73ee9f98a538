//! Arithmetic on two inputs. Integers wrap around.

use tensor::{DType, Element, Result, ensure};

use super::map::{COSTLY, Loop, compute_type, elementwise, map};
use crate::engine::{Builder, Value};
use crate::number::Number;
use crate::op::Op;
use crate::scalar::Scalar;

pub fn add(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    elementwise!(b, Op::Add, numbers, |x: T, y: T| x.plus(y))
}

/// `x + alpha * y`, with one rounding for halves. For bools, the sum is a logical or.
pub fn add_scaled(b: &mut Builder, x: Value, y: Value, alpha: Scalar) -> Result<Value> {
    elementwise!(b, Op::Other("add_scaled"), all, |x: T, y: T| x.plus(y.times(alpha.to())))
}

/// Like [`add_scaled`], with a number for `y`. That number is not rounded to a half.
pub fn add_scalar(b: &mut Builder, x: Value, y: Scalar, alpha: Scalar) -> Result<Value> {
    elementwise!(b, Op::Other("add_scalar"), all, |x: T| x.plus(y.to::<T>().times(alpha.to())))
}

/// The sum with an addend that may be left out.
pub fn add_optional(b: &mut Builder, x: Value, addend: Option<Value>) -> Result<Value> {
    addend.map_or(Ok(x), |addend| add(b, x, addend))
}

pub fn sub(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    elementwise!(b, Op::Sub, numbers, |x: T, y: T| x.minus(y))
}

pub fn mul(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    elementwise!(b, Op::Mul, numbers, |x: T, y: T| x.times(y))
}

/// The product with a number, which is first converted to the element type.
pub fn scale(b: &mut Builder, x: Value, factor: f64) -> Result<Value> {
    if factor == 1.0 {
        return Ok(x);
    }
    let factor = b.scalar(x, factor)?;
    mul(b, x, factor)
}

pub fn maximum(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    elementwise!(b, Op::Maximum, numbers, |x: T, y: T| x.larger(y))
}

pub fn minimum(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    elementwise!(b, Op::Minimum, numbers, |x: T, y: T| x.smaller(y))
}

fn check_divisor<T: Number>(tiles: &[&[u8]]) -> Result<()> {
    ensure!(T::DTYPE.is_float() || !bytemuck::cast_slice(tiles[1]).contains(&T::ZERO), "integer division by zero");
    Ok(())
}

/// Integers round towards zero, and the run fails if a divisor is zero.
pub fn div(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    let dtype = b.shared_dtype([x, y])?;
    let each = compute_type!(numbers, dtype, T => Ok(Loop::binary(T::over).guarded_by(check_divisor::<T>)))?;
    map(b, Op::Div, &[x, y], dtype, each)
}

/// The result has the sign of the divisor if `floored`, and else that of the dividend.
pub fn remainder(b: &mut Builder, x: Value, y: Value, floored: bool) -> Result<Value> {
    let dtype = b.shared_dtype([x, y])?;
    let each = compute_type!(numbers, dtype, T => {
        let each = Loop::binary(move |x: T, y: T| if floored { floored_remainder(x, y) } else { x.remainder(y) });
        Ok(each.guarded_by(check_divisor::<T>))
    })?;
    map(b, Op::Other("remainder"), &[x, y], dtype, each.costing(COSTLY))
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

/// The result has the type of the base. The exponent may have another.
pub fn pow(b: &mut Builder, base: Value, exponent: Value) -> Result<Value> {
    let (dtype, exponent_dtype) = (b.dtype(base), b.dtype(exponent));
    ensure!(exponent_dtype != DType::Bool, "the exponent must be a number, not bool");
    let is_single = |dtype: DType| dtype.is_float() && dtype != DType::F64;
    let each = match b.known(exponent).and_then(|exponent| exponent.view().scalar_f64().ok()) {
        Some(2.0) if dtype.is_float() => compute_type!(floats, dtype, T => Ok(Loop::binary(|x: T, _: T| x * x))),
        Some(3.0) if dtype.is_float() => compute_type!(floats, dtype, T => Ok(Loop::binary(|x: T, _: T| x * x * x))),
        _ if is_single(dtype) && is_single(exponent_dtype) => Ok(Loop::binary(f32::powf)),
        _ if dtype.is_integer() && exponent_dtype.is_integer() => Ok(Loop::binary(integer_power)),
        _ => compute_type!(numbers, dtype, T => Ok(Loop::binary(|x: T, y: f64| T::of_f64(x.as_f64().powf(y))))),
    }?;
    map(b, Op::Pow, &[base, exponent], dtype, each.costing(COSTLY))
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
