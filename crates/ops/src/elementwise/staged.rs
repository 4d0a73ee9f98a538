//! Element-wise operators of two inputs whose costly part is a SIMD function of the second.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use bytemuck::{cast_slice, cast_slice_mut};
use kernels::elementwise::TILE;
use kernels::fused::{Function, FusedOp};
use kernels::simd::vectorized;
use smallvec::{SmallVec, smallvec};

use super::map::Loop;
use crate::number::Real;

/// The tanh form of GELU is `x * sigmoid(GELU_SLOPE * (x + GELU_CUBIC * x^3))`.
pub const GELU_SLOPE: f64 = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
pub const GELU_CUBIC: f64 = 0.044715;

/// A function of one value that has both a plain form and a SIMD form.
#[derive(Clone, Copy)]
pub enum Stage {
    /// `sigmoid(slope * x)`
    Sigmoid(f64),
    /// The standard normal distribution's cumulative function.
    NormalCdf,
    /// The approximation of that function in the tanh form of GELU.
    TanhCdf,
    /// `exp(-x^2 / 2)`
    Gaussian,
}

impl Stage {
    #[inline]
    pub fn at<T: Real>(self, x: T) -> T {
        let constant = T::of_f64;
        match self {
            Self::Sigmoid(slope) => (constant(slope) * x).sigmoid(),
            // 1 + erf(z) is erfc(-z), which keeps its digits in the lower tail.
            Self::NormalCdf => constant(0.5) * (-x * constant(FRAC_1_SQRT_2)).error_complement(),
            // (1 + tanh(z)) / 2 is sigmoid(2z), for the same reason.
            Self::TanhCdf => (constant(GELU_SLOPE) * (x + constant(GELU_CUBIC) * x * x * x)).sigmoid(),
            Self::Gaussian => (constant(-0.5) * x * x).exp(),
        }
    }

    /// The SIMD form, which must follow a `FusedOp::Save` of its input.
    pub fn after_save(self) -> SmallVec<[FusedOp; 5]> {
        use FusedOp::{Affine, Apply};
        match self {
            Self::Sigmoid(slope) => smallvec![FusedOp::scale(slope as f32), Apply(Function::Sigmoid)],
            Self::NormalCdf => smallvec![Apply(Function::NormalCdf)],
            Self::TanhCdf => {
                let inner = Affine((GELU_CUBIC * GELU_SLOPE) as f32, GELU_SLOPE as f32);
                smallvec![FusedOp::SQUARE, inner, FusedOp::TIMES_SAVED, Apply(Function::Sigmoid)]
            }
            Self::Gaussian => smallvec![FusedOp::SQUARE, FusedOp::scale(-0.5), Apply(Function::Exp)],
        }
    }
}

/// A loop that gives `finish` both inputs, and the value of each stage at the second.
pub fn plain<T: Real, const N: usize>(
    stages: [Stage; N],
    finish: impl Fn(T, T, [T; N]) -> T + Send + Sync + 'static,
) -> Loop {
    Loop::binary(move |x: T, y: T| finish(x, y, stages.map(|stage| stage.at(y))))
}

/// Like [`plain`], with SIMD stages where they are on.
pub fn tuned<const N: usize>(
    stages: [Stage; N],
    finish: impl Fn(f32, f32, [f32; N]) -> f32 + Copy + Send + Sync + 'static,
) -> Loop {
    let programs =
        stages.map(|stage| SmallVec::<[_; 5]>::from_iter([FusedOp::Save].into_iter().chain(stage.after_save())));
    plain(stages, finish).tuned(move |cpu, inputs, output| {
        let (output, mut tiles) = (cast_slice_mut::<_, f32>(output), [[0.0; TILE]; N]);
        let len = output.len().min(TILE);
        let [x, y] = [0, 1].map(|input| &cast_slice::<_, f32>(inputs[input])[..len]);
        tiles.iter_mut().zip(&programs).for_each(|(tile, ops)| kernels::fused::apply(cpu, ops, y, &mut tile[..len]));
        vectorized(
            #[inline(always)]
            || {
                for (at, result) in output[..len].iter_mut().enumerate() {
                    *result = finish(x[at], y[at], std::array::from_fn(|stage| tiles[stage][at]));
                }
            },
        );
    })
}

/// An operator on floats from its stages and one closure, whose first two parameters are named after their `Value`s.
macro_rules! staged {
    ($b:ident, $name:literal, $stages:expr, |$x:ident, $y:ident, $values:pat_param| $body:expr) => {{
        use $crate::elementwise::{map, staged};
        let dtype = map::operand_dtype($b, &[$x, $y])?;
        tensor::ensure!(dtype.is_float(), "expected floats, not {dtype}");
        #[allow(unused_variables, reason = "a closure may need only the stages of its second input")]
        let each = if dtype == tensor::DType::F64 {
            #[allow(dead_code, reason = "not every closure names its type")]
            type T = f64;
            staged::plain($stages, move |$x: f64, $y: f64, $values| $body)
        } else {
            #[allow(dead_code, reason = "not every closure names its type")]
            type T = f32;
            staged::tuned($stages, move |$x: f32, $y: f32, $values| $body)
        };
        map::map($b, $crate::op::Op::Other($name), &[$x, $y], dtype, each.costing(map::COSTLY))
    }};
}

pub(crate) use staged;
