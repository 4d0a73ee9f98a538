//! Mathematical functions of one argument.

use super::map::{CHEAP, COSTLY, map_each};
use super::number::{Number, Real};
use crate::{Call, Kernel};
use tensor::Result;

macro_rules! float_functions {
    ($($operator:ident: $method:ident),* $(,)?) => {$(
        pub fn $operator(call: &Call<'_>) -> Result<Kernel> {
            map_each!(floats, call, COSTLY, |x: T| x.$method())
        }
    )*};
}

float_functions! {
    sqrt: sqrt, reciprocal: recip, exp: exp, expm1: exp_m1, log: ln, log1p: ln_1p, erf: error_function,
    floor: floor, ceil: ceil, round: round_ties_even,
    sin: sin, cos: cos, tan: tan, asin: asin, acos: acos, atan: atan, sinh: sinh, cosh: cosh, tanh: tanh,
}

// The standard library's inverse hyperbolic functions overflow early and lose digits near their poles.
macro_rules! libm_functions {
    ($($operator:ident),*) => {$(
        pub fn $operator(call: &Call<'_>) -> Result<Kernel> {
            map_each!(floats, call, COSTLY, |x: T| libm::Libm::<T>::$operator(x))
        }
    )*};
}

libm_functions!(asinh, acosh, atanh);

pub fn abs(call: &Call<'_>) -> Result<Kernel> {
    map_each!(numbers, call, CHEAP, |x: T| x.magnitude())
}

pub fn neg(call: &Call<'_>) -> Result<Kernel> {
    map_each!([F32 => f32, F64 => f64, I8 => i8, I16 => i16, I32 => i32, I64 => i64], call, CHEAP, |x: T| {
        x.times(T::ZERO - T::ONE)
    })
}

pub fn sign(call: &Call<'_>) -> Result<Kernel> {
    map_each!(numbers, call, CHEAP, |x: T| sign_of(x))
}

fn sign_of<T: Number>(x: T) -> T {
    if x > T::ZERO {
        T::ONE
    } else if x < T::ZERO {
        T::ZERO.minus(T::ONE)
    } else {
        x
    }
}
