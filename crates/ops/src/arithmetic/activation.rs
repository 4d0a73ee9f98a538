//! Activation functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::map::{self, CHEAP, COSTLY, Map, map_each};
use super::number::{Number, Real};
use crate::{Attributes, Call, Expansion, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{Element, Error, Result, Tensor, TensorType};

fn parameter(call: &Call<'_>, name: &str, default: f32) -> Result<f64> {
    call.attributes.float_or(name, default).map(f64::from)
}

pub fn relu(call: &Call<'_>) -> Result<Kernel> {
    map_each!(numbers, call, CHEAP, |x: T| x.larger(T::ZERO))
}

fn leak<T: Number>(x: T, slope: T) -> T {
    if x < T::ZERO { x.times(slope) } else { x }
}

pub fn leaky_relu(call: &Call<'_>) -> Result<Kernel> {
    let alpha = parameter(call, "alpha", 0.01)?;
    map_each!(floats, call, CHEAP, |x: T| leak(x, T::of_f64(alpha)))
}

pub fn prelu(call: &Call<'_>) -> Result<Kernel> {
    let dtype = call.shared_dtype(0..2)?;
    let each = dispatch!([F32 => f32, F64 => f64, I32 => i32, I64 => i64, U32 => u32, U64 => u64], dtype, T => {
        Ok(map::binary(leak::<T>))
    })?;
    Ok(Map::broadcasting(call, 2, dtype, each)?.into_kernel())
}

pub fn thresholded_relu(call: &Call<'_>) -> Result<Kernel> {
    let alpha = parameter(call, "alpha", 1.0)?;
    map_each!(floats, call, CHEAP, |x: T| if x > T::of_f64(alpha) { x } else { 0.0 })
}

/// `outer * x` above zero, and `outer * alpha * (exp(x / inner) - 1)` below.
fn exponential_unit(call: &Call<'_>, outer: f64, alpha: f64, inner: f64) -> Result<Kernel> {
    map_each!(floats, call, COSTLY, |x: T| {
        T::of_f64(outer) * if x < 0.0 { T::of_f64(alpha) * (x / T::of_f64(inner)).exp_m1() } else { x }
    })
}

pub fn elu(call: &Call<'_>) -> Result<Kernel> {
    exponential_unit(call, 1.0, parameter(call, "alpha", 1.0)?, 1.0)
}

pub fn selu(call: &Call<'_>) -> Result<Kernel> {
    exponential_unit(call, parameter(call, "gamma", 1.050_701)?, parameter(call, "alpha", 1.673_263_2)?, 1.0)
}

pub fn celu(call: &Call<'_>) -> Result<Kernel> {
    let alpha = parameter(call, "alpha", 1.0)?;
    ensure!(alpha != 0.0, "alpha must not be 0");
    exponential_unit(call, 1.0, alpha, alpha)
}

pub fn sigmoid(call: &Call<'_>) -> Result<Kernel> {
    map_each!(floats, call, COSTLY, |x: T| x.sigmoid())
}

pub fn hard_sigmoid(call: &Call<'_>) -> Result<Kernel> {
    let (alpha, beta) = (parameter(call, "alpha", 0.2)?, parameter(call, "beta", 0.5)?);
    map_each!(floats, call, CHEAP, |x: T| (T::of_f64(alpha) * x + T::of_f64(beta)).clamp(0.0, 1.0))
}

pub fn hard_swish(call: &Call<'_>) -> Result<Kernel> {
    map_each!(floats, call, CHEAP, |x: T| x * (x * (1.0 / 6.0) + 0.5).clamp(0.0, 1.0))
}

pub fn swish(call: &Call<'_>) -> Result<Kernel> {
    let alpha = parameter(call, "alpha", 1.0)?;
    map_each!(floats, call, COSTLY, |x: T| x * (T::of_f64(alpha) * x).sigmoid())
}

pub fn softplus(call: &Call<'_>) -> Result<Kernel> {
    map_each!(floats, call, COSTLY, |x: T| x.log_add_exp(0.0))
}

pub fn softsign(call: &Call<'_>) -> Result<Kernel> {
    map_each!(floats, call, CHEAP, |x: T| x / (1.0 + x.abs()))
}

pub fn mish(call: &Call<'_>) -> Result<Kernel> {
    map_each!(floats, call, COSTLY, |x: T| x * x.log_add_exp(0.0).tanh())
}

fn approximates_by_tanh(attributes: &Attributes) -> Result<bool> {
    match attributes.text_or("approximate", "none")? {
        "none" => Ok(false),
        "tanh" => Ok(true),
        other => Err(Error::invalid(format!("approximate must be 'none' or 'tanh', not '{other}'"))),
    }
}

pub fn check_gelu(attributes: &Attributes) -> Result<()> {
    approximates_by_tanh(attributes).map(drop)
}

pub fn gelu(call: &Call<'_>) -> Result<Kernel> {
    if approximates_by_tanh(call.attributes)? {
        // (1 + tanh(z)) / 2 is sigmoid(2z), which keeps its digits in the lower tail.
        let factor = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        return map_each!(floats, call, COSTLY, |x: T| x * (T::of_f64(factor) * (x + 0.044715 * x * x * x)).sigmoid());
    }
    // 1 + erf(z) is erfc(-z), which keeps its digits in the lower tail.
    map_each!(floats, call, COSTLY, |x: T| 0.5 * x * libm::Libm::<T>::erfc(-x * T::of_f64(FRAC_1_SQRT_2)))
}

fn gated(call: &Call<'_>, activation: &'static str) -> Result<Kernel> {
    let (gate, value) = (call.input(0)?, call.input(1)?);
    ensure!(gate == value, "the gate {gate} and the value {value} must have one type and shape");
    let mut steps = Expansion::new(call);
    let activated = steps.apply_with(activation, &[steps.input(0)?], call.attributes.clone())?;
    let product = steps.apply("Mul", &[activated, steps.input(1)?])?;
    steps.finish(&[product])
}

pub fn swiglu(call: &Call<'_>) -> Result<Kernel> {
    gated(call, "Swish")
}

pub fn geglu(call: &Call<'_>) -> Result<Kernel> {
    gated(call, "Gelu")
}

pub fn shrink(call: &Call<'_>) -> Result<Kernel> {
    let (bias, limit) = (parameter(call, "bias", 0.0)?, parameter(call, "lambd", 0.5)?);
    map_each!(numbers, call, CHEAP, |x: T| match x.as_f64() {
        x if x < -limit => T::of_f64(x + bias),
        x if x > limit => T::of_f64(x - bias),
        _ => T::ZERO,
    })
}

pub fn clip(call: &Call<'_>) -> Result<Kernel> {
    let (x, dtype) = (call.input(0)?, call.shared_dtype(0..3)?);
    let (each, defaults) = dispatch!(numbers, dtype, T => {
        Ok((map::ternary(clamp::<T>), [T::MIN, T::MAX].map(|bound| Tensor::new(&[], vec![bound]))))
    })?;
    let mut map = Map::new(x.clone(), each).reading(0, x);
    for ((index, name), default) in [(1, "min"), (2, "max")].into_iter().zip(defaults) {
        map = match (call.optional(index), call.attributes.float(name)?) {
            (Some(bound), _) if bound.count() == 1 => map.reading(index, &TensorType::new(dtype, &[])),
            (Some(bound), _) => return Err(Error::invalid(format!("{name} must be a single value, not {bound}"))),
            (None, Some(bound)) => map.reading_fixed(Tensor::scalar(dtype, bound.into())?),
            (None, None) => map.reading_fixed(default),
        };
    }
    Ok(map.into_kernel())
}

/// Gives `high` when the bounds cross.
fn clamp<T: Number>(x: T, low: T, high: T) -> T {
    let raised = if x < low { low } else { x };
    if raised > high { high } else { raised }
}
