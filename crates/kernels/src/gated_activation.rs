//! Activations that multiply a value by a function of itself: hard swish, SiLU and GELU, each as one tight loop.

use std::f32::consts::{LOG2_E, SQRT_2};

use rten_simd::Isa;
use rten_simd::ops::{BitOps, FloatOps, MaskOps, NumOps};

use super::functions::{normal_cdf, sigmoid, split_power_of_two};
use super::fused_op::{Function, FusedOp, Source};
use super::simd::{Cpu, Lanes, on_cpu};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Hard {
        offset: f32,
        bounds: [f32; 2],
    },
    Sigmoid,
    /// The normal distribution's cumulative function.
    Normal,
}

/// `x * shape(slope * x) * scale + shift`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct GatedActivation {
    shape: Shape,
    slope: f32,
    scale: f32,
    shift: f32,
}

impl GatedActivation {
    /// Takes the activation that `ops` start with out of them.
    pub fn take_from(ops: &mut Vec<FusedOp>) -> Option<Self> {
        let (inner, rest) =
            ops.strip_prefix(&[FusedOp::Save])?.split_at(ops.iter().position(|&op| op == FusedOp::TIMES_SAVED)? - 1);
        let (slope, offset, inner) = leading_affine(inner);
        let (scale, shift, rest) = leading_affine(&rest[1..]);
        let (shape, slope, scale) = match *inner {
            [FusedOp::Clamp(bounds)] => (Shape::Hard { offset, bounds }, slope, scale),
            [FusedOp::Apply(Function::Sigmoid)] if offset == 0.0 => (Shape::Sigmoid, slope, scale),
            [FusedOp::Apply(Function::NormalCdf)] if offset == 0.0 => (Shape::Normal, slope, scale),
            [FusedOp::Apply(Function::Erf), FusedOp::Affine(half, lift)] if offset == 0.0 && half == lift => {
                (Shape::Normal, slope * SQRT_2, 2.0 * half * scale)
            }
            _ => return None,
        };
        let mut before_next_save = rest.iter().take_while(|&&op| op != FusedOp::Save);
        if before_next_save.any(|op| matches!(op, FusedOp::Combine(_, Source::Saved))) {
            return None;
        }
        *ops = rest.to_vec();
        Some(Self { shape, slope, scale, shift })
    }

    /// # Safety
    /// The block must be valid, and no other task may touch it.
    pub unsafe fn apply(self, cpu: Cpu, start: *mut f32, [rows, columns, row_stride]: [usize; 3]) {
        let (rows, columns) = if columns == row_stride { (1, rows * columns) } else { (rows, columns) };
        macro_rules! each_vector {
            (|$isa:ident, $x:ident| $opening:expr) => {
                on_cpu!(cpu, |$isa| {
                    let (ops, whole) = ($isa.f32(), columns / $isa.f32().len() * $isa.f32().len());
                    let (scale, shift) = (ops.splat(self.scale), ops.splat(self.shift));
                    for row in (0..rows).map(|row| start.wrapping_add(row * row_stride)) {
                        // SAFETY: the caller's contract.
                        unsafe {
                            for at in (0..whole).step_by(ops.len()) {
                                let $x = ops.load_ptr(row.add(at));
                                ops.store_ptr(ops.mul_add($opening, scale, shift), row.add(at));
                            }
                            if whole < columns {
                                let $x = $isa.load_some(row.add(whole), columns - whole);
                                $isa.store_some(ops.mul_add($opening, scale, shift), row.add(whole), columns - whole);
                            }
                        }
                    }
                })
            };
        }
        let slope = self.slope;
        match self.shape {
            Shape::Hard { offset, bounds } => each_vector!(|isa, x| hard(isa, x, [slope, offset], bounds)),
            Shape::Sigmoid => each_vector!(|isa, x| swish(isa, x, slope)),
            Shape::Normal => each_vector!(|isa, x| gelu(isa, x, slope)),
        }
    }
}

fn leading_affine(ops: &[FusedOp]) -> (f32, f32, &[FusedOp]) {
    match ops {
        [FusedOp::Affine(scale, shift), rest @ ..] => (*scale, *shift, rest),
        _ => (1.0, -0.0, ops),
    }
}

#[inline(always)]
fn hard<I: Lanes>(isa: I, x: I::F32, [slope, offset]: [f32; 2], bounds: [f32; 2]) -> I::F32 {
    let ops = isa.f32();
    ops.mul(x, isa.clamp(ops.mul_add(x, ops.splat(slope), ops.splat(offset)), bounds))
}

#[inline(always)]
fn swish<I: Lanes>(isa: I, x: I::F32, slope: f32) -> I::F32 {
    let ops = isa.f32();
    let (exponent, limit) = (ops.mul(x, ops.splat(-slope * LOG2_E)), ops.splat(126.0));
    let ([whole, rest], _) = split_power_of_two::<I, 0>(isa, ops.max(ops.splat(-126.0), exponent), ops.one());
    let (quick, overflows) = (ops.div(x, ops.mul_add(whole, rest, ops.one())), ops.gt(exponent, limit));
    if isa.m32().any(overflows) {
        return ops.select(ops.mul(x, sigmoid(isa, ops.mul(x, ops.splat(slope)))), quick, overflows);
    }
    quick
}

#[inline(always)]
fn gelu<I: Lanes>(isa: I, x: I::F32, slope: f32) -> I::F32 {
    let ops = isa.f32();
    ops.mul(x, normal_cdf(isa, ops.mul(x, ops.splat(slope))))
}
