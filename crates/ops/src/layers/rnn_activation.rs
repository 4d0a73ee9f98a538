//! The activation functions of recurrent layers.

use kernels::fused;
use kernels::simd::Cpu;
use tensor::DType;

use crate::number::Real;

#[derive(Clone, Copy)]
pub enum RnnActivation {
    Relu,
    Tanh,
    Sigmoid,
    Affine { alpha: f32, beta: f32 },
    LeakyRelu { alpha: f32 },
    ThresholdedRelu { alpha: f32 },
    ScaledTanh { alpha: f32, beta: f32 },
    HardSigmoid { alpha: f32, beta: f32 },
    Elu { alpha: f32 },
    Softsign,
    Softplus,
}

impl RnnActivation {
    /// Values are first limited to `-clip..=clip`.
    pub(super) fn apply<T: Real>(self, clip: Option<f32>, values: &mut [T]) {
        fn map<T: Copy>(values: &mut [T], function: impl Fn(T) -> T) {
            values.iter_mut().for_each(|value| *value = function(*value));
        }
        let (real, zero, one) = (|value: f32| T::of_f64(value.into()), T::zero(), T::one());
        if let Some(limit) = clip.map(real) {
            map(values, |x| x.clamp(-limit, limit));
        }
        let mut tuned = |function| fused::apply_in_place(Cpu::chosen(), function, bytemuck::cast_slice_mut(values));
        match self {
            Self::Tanh if T::DTYPE == DType::F32 => tuned(fused::Function::Tanh),
            Self::Sigmoid if T::DTYPE == DType::F32 => tuned(fused::Function::Sigmoid),
            Self::Relu => map(values, |x| x.larger(zero)),
            Self::Tanh => map(values, T::tanh),
            Self::Sigmoid => map(values, T::sigmoid),
            Self::Affine { alpha, beta } => map(values, |x| real(alpha) * x + real(beta)),
            Self::LeakyRelu { alpha } => map(values, |x| if x < zero { real(alpha) * x } else { x }),
            Self::ThresholdedRelu { alpha } => map(values, |x| if x > real(alpha) { x } else { zero }),
            Self::ScaledTanh { alpha, beta } => map(values, |x| real(alpha) * (real(beta) * x).tanh()),
            Self::HardSigmoid { alpha, beta } => map(values, |x| (real(alpha) * x + real(beta)).clamp(zero, one)),
            Self::Elu { alpha } => map(values, |x| if x < zero { real(alpha) * x.exp_m1() } else { x }),
            Self::Softsign => map(values, |x| x / (one + x.abs())),
            Self::Softplus => map(values, |x| x.log_add_exp(zero)),
        }
    }
}
