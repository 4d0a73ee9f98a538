//! Gated linear units, which multiply one half of a tensor by an activation of the other half.

use tensor::{DType, Result, ensure};

use super::rows::{activation, map_rows, row_len};
use crate::elementwise::{gelu, gelu_backward, mul, narrow, relu, swish, swish_backward, threshold_backward, widen};
use crate::engine::{Builder, Value};
use crate::movement::{concat, slice, slice_by};
use crate::op::{Cut, Op};
use crate::validate::{expect_axis, expect_dims};

#[derive(Clone, Copy)]
pub enum GateFunction {
    Relu,
    Silu,
    Gelu { by_tanh: bool },
}

#[derive(Clone, Copy)]
pub struct Gating {
    pub function: GateFunction,
    /// The axis that is halved.
    pub axis: usize,
    /// Whether the first half goes through the function, instead of the second.
    pub activates_first: bool,
}

impl Gating {
    /// The half that is activated, and the other one.
    fn halves(self, b: &mut Builder, x: Value) -> Result<[Value; 2]> {
        expect_axis(b.ty(x), self.axis)?;
        let len = b.dims(x)[self.axis];
        ensure!(len.is_multiple_of(2), "axis {} of {} must have an even length", self.axis, b.ty(x));
        let (first, second) = (slice(b, x, self.axis, 0..len / 2)?, slice(b, x, self.axis, len / 2..len)?);
        Ok(if self.activates_first { [first, second] } else { [second, first] })
    }

    fn op(self) -> Op {
        match self.function {
            GateFunction::Relu => Op::Relu,
            GateFunction::Silu => Op::Swish { slope: 1.0 },
            GateFunction::Gelu { by_tanh } => Op::Gelu { by_tanh },
        }
    }
}

/// The product of the activated half and the other half, rounded to `dtype`.
pub fn gated_unit(b: &mut Builder, x: Value, gating: Gating, dtype: DType) -> Result<Value> {
    let (halves, activate) = (gating.halves(b, x)?, activation(&gating.op()));
    let [y] = map_rows(b, "gated_unit", halves, [(dtype, row_len(b, halves[0]))], move |[gate, linear], [y]| {
        activate(gate, y);
        y.iter_mut().zip(linear).for_each(|(y, linear)| *y *= linear);
    })?;
    Ok(y)
}

/// Like [`gated_unit`], with the activated half as a second result.
pub fn gated_unit_with_gate(b: &mut Builder, x: Value, gating: Gating) -> Result<[Value; 2]> {
    let (halves, activate) = (gating.halves(b, x)?, activation(&gating.op()));
    map_rows(
        b,
        "gated_unit",
        halves,
        [(b.dtype(x), row_len(b, halves[0])); 2],
        move |[gate, linear], [y, activated]| {
            activate(gate, activated);
            y.iter_mut().zip(linear).zip(activated).for_each(|((y, linear), activated)| *y = *activated * linear);
        },
    )
}

/// The gradient of `x` in [`gated_unit`].
pub fn gated_unit_backward(b: &mut Builder, gradient: Value, x: Value, gating: Gating) -> Result<Value> {
    let [gate, linear] = gating.halves(b, x)?;
    expect_dims(b, gradient, "the gradient", b.dims(gate))?;
    let (dtype, gradient, gate, linear) = (b.dtype(x), widen(b, gradient)?, widen(b, gate)?, widen(b, linear)?);
    let of_activated = mul(b, gradient, linear)?;
    let (activated, of_gate) = match gating.function {
        GateFunction::Relu => (relu(b, gate)?, threshold_backward(b, of_activated, gate, 0u8.into())?),
        GateFunction::Silu => (swish(b, gate, 1.0)?, swish_backward(b, of_activated, gate, 1.0)?),
        GateFunction::Gelu { by_tanh } => (gelu(b, gate, by_tanh)?, gelu_backward(b, of_activated, gate, by_tanh)?),
    };
    let of_linear = mul(b, gradient, activated)?;
    let mut halves = [narrow(b, of_gate, dtype)?, narrow(b, of_linear, dtype)?];
    halves.rotate_left(usize::from(!gating.activates_first));
    concat(b, &halves, gating.axis)
}

/// The constants of `swish(min(gate, limit), slope) * (clamp(linear, -limit, limit) + bias)`.
#[derive(Clone, Copy)]
pub struct Clipping {
    pub limit: f32,
    pub slope: f64,
    pub bias: f32,
    /// Whether gates and linear parts alternate, instead of filling the halves. A gate then comes first.
    pub is_interleaved: bool,
}

/// A SwiGLU whose operands are clipped, rounded to `dtype`. The gating's function is not used.
pub fn clipped_swiglu(b: &mut Builder, x: Value, gating: Gating, clipping: Clipping, dtype: DType) -> Result<Value> {
    let (Clipping { limit, slope, bias, is_interleaved }, mut parts) = (clipping, gating.halves(b, x)?);
    for (first, part) in parts.iter_mut().enumerate().filter(|_| is_interleaved) {
        let len = b.dims(*part)[gating.axis];
        *part = slice_by(b, x, Cut { axis: gating.axis, first: first.min(len), len, step: 2 })?;
    }
    let activate = activation(&Op::Swish { slope });
    let outputs = [(dtype, row_len(b, parts[0])), (DType::F32, row_len(b, parts[0]))];
    let [y, _] = map_rows(b, "clipped_swiglu", parts, outputs, move |[gate, linear], [y, clipped]| {
        let at_most = |x: f32| if x > limit { limit } else { x };
        clipped.iter_mut().zip(gate).for_each(|(clipped, &gate)| *clipped = at_most(gate));
        activate(clipped, y);
        y.iter_mut().zip(linear).for_each(|(y, &linear)| *y *= bias - at_most(-at_most(linear)));
    })?;
    Ok(y)
}
