//! Mathematical functions of one argument.

use tensor::Result;

use super::map::elementwise;
use crate::engine::{Builder, Value};
use crate::number::{Number, Real};
use crate::op::Op;

macro_rules! functions {
    ($($name:ident $(as $op:ident)?: $set:tt |$x:ident| $body:expr;)*) => {$(
        pub fn $name(b: &mut Builder, $x: Value) -> Result<Value> {
            let [op, ..] = [$(Op::$op,)? Op::Other(stringify!($name))];
            elementwise!(b, op, $set, |$x: T| $body)
        }
    )*};
}

functions! {
    abs as Abs: numbers |x| x.magnitude();
    neg as Neg: numbers |x| x.times(T::ZERO.minus(T::ONE));
    sign: numbers |x| if x > T::ZERO { T::ONE } else if x < T::default() { T::ZERO.minus(T::ONE) } else { x };
    sqrt as Sqrt: floats |x| x.sqrt();
    reciprocal as Reciprocal: floats |x| x.recip();
    exp as Exp: floats |x| x.exp();
    expm1: floats |x| x.exp_m1();
    log: floats |x| x.ln();
    log1p: floats |x| x.ln_1p();
    erf as Erf: floats |x| x.error_function();
    floor: floats |x| x.floor();
    ceil: floats |x| x.ceil();
    round as Round: floats |x| x.round_ties_even();
    sin: floats |x| x.sin();
    cos: floats |x| x.cos();
    tan: floats |x| x.tan();
    asin: floats |x| x.asin();
    acos: floats |x| x.acos();
    atan: floats |x| x.atan();
    sinh: floats |x| x.sinh();
    cosh: floats |x| x.cosh();
    tanh as Tanh: floats |x| x.tanh();
    // The standard library's inverse hyperbolic functions overflow early, and lose digits near their poles.
    asinh: floats |x| libm::Libm::<T>::asinh(x);
    acosh: floats |x| libm::Libm::<T>::acosh(x);
    atanh: floats |x| libm::Libm::<T>::atanh(x);
}
