//! The costly functions inside activations and their gradients.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use kernels::fused::{Function, FusedOp};
use smallvec::{SmallVec, smallvec};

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
