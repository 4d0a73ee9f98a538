//! The gradients of element-wise operators. `dy` is the gradient of the result `y`, and `x` is the operator's input.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use tensor::{Element, Result};

use super::map::elementwise;
use super::stage::{GELU_CUBIC, GELU_SLOPE, Stage};
use super::staged::staged;
use super::{glu, in_float32, mul};
use crate::engine::{Builder, Value};
use crate::number::{Number, Real};
use crate::op::Op;
use crate::scalar::Scalar;

pub fn sigmoid_backward(b: &mut Builder, dy: Value, y: Value) -> Result<Value> {
    elementwise!(b, Op::Other("sigmoid_backward"), floats, |dy: T, y: T| dy * (1.0 - y) * y)
}

pub fn tanh_backward(b: &mut Builder, dy: Value, y: Value) -> Result<Value> {
    elementwise!(b, Op::Other("tanh_backward"), floats, |dy: T, y: T| dy * (1.0 - y * y))
}

/// Gives zero wherever `x` is at most `limit`. With a limit of 0, this is the gradient of ReLU.
pub fn threshold_backward(b: &mut Builder, dy: Value, x: Value, limit: Scalar) -> Result<Value> {
    elementwise!(b, Op::Other("threshold_backward"), numbers, |dy: T, x: T| if x <= limit.to() { T::ZERO } else { dy })
}

/// The gradient of `x` for leaky ReLU and for PReLU.
pub fn prelu_backward(b: &mut Builder, dy: Value, x: Value, slope: Value) -> Result<Value> {
    elementwise!(b, Op::Other("prelu_backward"), floats, |dy: T, x: T, slope: T| if x > 0.0 { dy } else { dy * slope })
}

/// The gradient of PReLU's slope, before it is summed.
pub fn prelu_slope_backward(b: &mut Builder, dy: Value, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("prelu_slope_backward"), floats, |dy: T, x: T| if x > 0.0 { 0.0 } else { dy * x })
}

/// The parameters are those of [`super::elu`]. With `is_result`, `x` is the operator's result instead.
pub fn elu_backward(
    b: &mut Builder,
    dy: Value,
    x: Value,
    [alpha, scale, width]: [f64; 3],
    is_result: bool,
) -> Result<Value> {
    elementwise!(b, Op::Other("elu_backward"), floats, |dy: T, x: T| {
        let [depth, scale, width] = [alpha * scale, scale, width].map(T::of_f64);
        let below = || if is_result { x + depth } else { depth * (x / width).exp() };
        dy * if x <= 0.0 { below() / width } else { scale }
    })
}

/// For a slope of 1/6 and a shift of 1/2.
pub fn hard_sigmoid_backward(b: &mut Builder, dy: Value, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("hard_sigmoid_backward"), floats, |dy: T, x: T| if x.abs() < 3.0 {
        dy / 6.0
    } else {
        0.0
    })
}

pub fn hard_swish_backward(b: &mut Builder, dy: Value, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("hard_swish_backward"), floats, |dy: T, x: T| match x {
        ..=-3.0 => 0.0,
        ..3.0 => dy * (x / 3.0 + 0.5),
        _ => dy,
    })
}

/// Gives zero at the bounds and beyond them.
pub fn clamp_backward(b: &mut Builder, dy: Value, x: Value, low: f64, high: f64) -> Result<Value> {
    elementwise!(b, Op::Other("clamp_backward"), floats, |dy: T, x: T| {
        if (x <= T::of_f64(low)) | (x >= T::of_f64(high)) { 0.0 } else { dy }
    })
}

/// Gives zero where `x` lies from `-limit` to `limit`.
pub fn shrink_backward(b: &mut Builder, dy: Value, x: Value, limit: f64) -> Result<Value> {
    elementwise!(b, Op::Other("shrink_backward"), floats, |dy: T, x: T| if x.abs() <= T::of_f64(limit) {
        0.0
    } else {
        dy
    })
}

pub fn swish_backward(b: &mut Builder, dy: Value, x: Value, slope: f64) -> Result<Value> {
    staged!(b, "swish_backward", [Stage::Sigmoid(slope)], |dy, x, [open]| {
        dy * open * (1.0 + T::of_f64(slope) * x * (1.0 - open))
    })
}

pub fn gelu_backward(b: &mut Builder, dy: Value, x: Value, by_tanh: bool) -> Result<Value> {
    const PEAK_DENSITY: f64 = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    if !by_tanh {
        return staged!(b, "gelu_backward", [Stage::NormalCdf, Stage::Gaussian], |dy, x, [cdf, bell]| {
            dy * (cdf + x * bell * T::of_f64(PEAK_DENSITY))
        });
    }
    staged!(b, "gelu_backward", [Stage::TanhCdf], |dy, x, [cdf]| {
        let slope = T::of_f64(GELU_SLOPE) + T::of_f64(3.0 * GELU_CUBIC * GELU_SLOPE) * x * x;
        dy * (cdf + x * cdf * (1.0 - cdf) * slope)
    })
}

/// The parameters are those of [`super::scaled_softplus`].
pub fn softplus_backward(b: &mut Builder, dy: Value, x: Value, beta: f64, limit: f64) -> Result<Value> {
    staged!(b, "softplus_backward", [Stage::Sigmoid(beta)], |dy, x, [slope]| {
        if T::of_f64(beta) * x > T::of_f64(limit) { dy } else { dy * slope }
    })
}

pub fn log_sigmoid_backward(b: &mut Builder, dy: Value, x: Value) -> Result<Value> {
    softplus_backward(b, dy, x, -1.0, f64::INFINITY)
}

pub fn mish_backward(b: &mut Builder, dy: Value, x: Value) -> Result<Value> {
    elementwise!(b, Op::Other("mish_backward"), floats, |dy: T, x: T| {
        let gate = x.log_add_exp(0.0).tanh();
        dy * (gate + x * x.sigmoid() * (1.0 - gate * gate))
    })
}

/// Gives zero where the margin replaced `x`. Without a margin, it gives NaN outside the range from 0 to 1.
pub fn logit_backward(b: &mut Builder, dy: Value, x: Value, margin: Option<f64>) -> Result<Value> {
    let (low, outside) = margin.map_or((0.0, f64::NAN), |margin| (margin, 0.0));
    elementwise!(b, Op::Other("logit_backward"), floats, |dy: T, x: T| {
        if x < T::of_f64(low) || x > 1.0 - T::of_f64(low) { T::of_f64(outside) } else { dy / (x * (1.0 - x)) }
    })
}

/// The gradients of `x` and of the gate.
pub fn glu_backward(b: &mut Builder, dy: Value, x: Value, gate: Value) -> Result<[Value; 2]> {
    let gate_gradient = in_float32(b, [dy, x, gate], |b, [dy, x, gate]| {
        let product = mul(b, dy, x)?;
        staged!(b, "glu_backward", [Stage::Sigmoid(1.0)], |product, gate, [open]| product * open * (1.0 - open))
    })?;
    Ok([glu(b, dy, gate)?, gate_gradient])
}
