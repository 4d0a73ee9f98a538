//! Comparisons, logical and bitwise operators, and selection.

use tensor::{DType, Element, Result, dispatch, ensure};

use super::map::{Loop, elementwise, map};
use crate::engine::{Builder, Value};
use crate::number::Number;
use crate::op::Op;

macro_rules! binary_operators {
    ($($name:ident: $set:tt |$x:ident, $y:ident| $(-> $bool:ident)? $body:block)*) => {$(
        pub fn $name(b: &mut Builder, $x: Value, $y: Value) -> Result<Value> {
            elementwise!(b, Op::Other(stringify!($name)), $set, |$x: T, $y: T| $(-> $bool)? $body)
        }
    )*};
}

binary_operators! {
    equal: all |x, y| -> bool { x == y }
    not_equal: all |x, y| -> bool { x != y }
    less: numbers |x, y| -> bool { x < y }
    less_or_equal: numbers |x, y| -> bool { x <= y }
    greater: numbers |x, y| -> bool { x > y }
    greater_or_equal: numbers |x, y| -> bool { x >= y }
    and: bools |x, y| -> bool { (x != 0) & (y != 0) }
    or: bools |x, y| -> bool { (x != 0) | (y != 0) }
    xor: bools |x, y| -> bool { (x != 0) ^ (y != 0) }
    bitwise_and: integers |x, y| { x & y }
    bitwise_or: integers |x, y| { x | y }
    bitwise_xor: integers |x, y| { x ^ y }
    // A negative distance shifts everything out, as one past the width does.
    shift_left: integers |x, by| { x.unbounded_shl(u32::try_from(by.widen()).unwrap_or(u32::MAX)) }
    shift_right: integers |x, by| { x.unbounded_shr(u32::try_from(by.widen()).unwrap_or(u32::MAX)) }
}

pub fn not(b: &mut Builder, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("not"), bools, |x: T| -> bool { x == 0 })
}

pub fn bitwise_not(b: &mut Builder, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("bitwise_not"), integers, |x: T| !x)
}

pub fn is_nan(b: &mut Builder, x: Value) -> Result<Value> {
    elementwise!(b, Op::IsNan, floats, |x: T| -> bool { x.is_nan() })
}

/// Finds the infinities of the chosen signs.
pub fn is_inf(b: &mut Builder, x: Value, negative: bool, positive: bool) -> Result<Value> {
    elementwise!(b, Op::Other("is_inf"), floats, |x: T| -> bool {
        negative && x == T::LEAST || positive && x == T::GREATEST
    })
}

pub fn is_finite(b: &mut Builder, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("is_finite"), floats, |x: T| -> bool { x.is_finite() })
}

/// Whether the sign bit is set, as it is for -0.
pub fn is_sign_negative(b: &mut Builder, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("is_sign_negative"), floats, |x: T| -> bool { x.is_sign_negative() })
}

/// Whether `x` equals `y`, or lies within `absolute + relative * |y|` of it.
pub fn is_close(b: &mut Builder, x: Value, y: Value, [relative, absolute]: [f64; 2], equal_nan: bool) -> Result<Value> {
    elementwise!(b, Op::Other("is_close"), floats, |x: T, y: T| -> bool {
        let (distance, limit) = ((x - y).abs(), T::of_f64(absolute) + (T::of_f64(relative) * y).abs());
        x == y || distance.is_finite() && distance <= limit || equal_nan && x.is_nan() && y.is_nan()
    })
}

/// Takes `x` where the condition holds, and `y` elsewhere.
pub fn select(b: &mut Builder, condition: Value, x: Value, y: Value) -> Result<Value> {
    let dtype = b.shared_dtype([x, y])?;
    ensure!(b.dtype(condition) == DType::Bool, "the condition must be bool, not {}", b.ty(condition));
    // Only bits are moved, so one loop serves all types of a width.
    let each = dispatch!(bits, dtype, T => Ok(Loop::ternary(|holds: u8, x: T, y: T| if holds != 0 { x } else { y })))?;
    map(b, Op::Select, &[condition, x, y], dtype, each.on_bits_of(dtype))
}
