//! Gated linear units, which multiply one half of a tensor by an activation of the other half.

use tensor::{DType, Result, ensure};

use super::rows::{activation, map_rows, row_len};
use crate::engine::{Builder, Value};
use crate::movement::slice;
use crate::op::Op;
use crate::validate::expect_axis;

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
