//! The activation functions that a recurrent layer names in its attributes.

use crate::Attributes;
use crate::arithmetic::number::Real;
use kernels::chain;
use kernels::simd::Cpu;
use tensor::DType;
use tensor::{Error, Result};

#[derive(Clone, Copy)]
enum Function {
    Relu,
    Tanh,
    Sigmoid,
    Affine,
    LeakyRelu,
    ThresholdedRelu,
    ScaledTanh,
    HardSigmoid,
    Elu,
    Softsign,
    Softplus,
}

/// With the defaults of alpha and beta, for the functions that take them.
const FUNCTIONS: [(&str, Function, Option<f32>, Option<f32>); 11] = [
    ("Relu", Function::Relu, None, None),
    ("Tanh", Function::Tanh, None, None),
    ("Sigmoid", Function::Sigmoid, None, None),
    ("Affine", Function::Affine, Some(1.0), Some(0.0)),
    ("LeakyRelu", Function::LeakyRelu, Some(0.01), None),
    ("ThresholdedRelu", Function::ThresholdedRelu, Some(1.0), None),
    ("ScaledTanh", Function::ScaledTanh, Some(1.0), Some(1.0)),
    ("HardSigmoid", Function::HardSigmoid, Some(0.2), Some(0.5)),
    ("Elu", Function::Elu, Some(1.0), None),
    ("Softsign", Function::Softsign, None, None),
    ("Softplus", Function::Softplus, None, None),
];

#[derive(Clone, Copy)]
pub(super) struct Gate {
    function: Function,
    alpha: f32,
    beta: f32,
    clip: Option<f32>,
}

impl Gate {
    /// The gates that the `activations` attribute names, or else `defaults`.
    pub fn list(attributes: &Attributes, defaults: &[&str]) -> Result<Vec<Self>> {
        let names: Vec<&str> = match attributes.texts("activations")? {
            None | Some([]) => defaults.to_vec(),
            Some(names) => names.iter().map(String::as_str).collect(),
        };
        let clip = attributes.float("clip")?;
        tensor::ensure!(clip.is_none_or(|clip| clip > 0.0), "'clip' must be positive");
        // Each list is handed out in order, to just the functions that take such a parameter.
        let mut alphas = attributes.floats("activation_alpha")?.unwrap_or_default().iter().copied();
        let mut betas = attributes.floats("activation_beta")?.unwrap_or_default().iter().copied();
        let gate = |name: &str| {
            let row = FUNCTIONS.iter().find(|row| row.0.eq_ignore_ascii_case(name));
            let &(_, function, alpha, beta) =
                row.ok_or_else(|| Error::unsupported(format!("activation '{name}' is not supported")))?;
            let alpha = alpha.map_or(0.0, |default| alphas.next().unwrap_or(default));
            let beta = beta.map_or(0.0, |default| betas.next().unwrap_or(default));
            Ok(Self { function, alpha, beta, clip })
        };
        names.into_iter().map(gate).collect()
    }

    pub fn unclipped(self) -> Self {
        Self { clip: None, ..self }
    }

    pub fn apply<T: Real>(self, values: &mut [T]) {
        fn map<T: Copy>(values: &mut [T], function: impl Fn(T) -> T) {
            values.iter_mut().for_each(|value| *value = function(*value));
        }
        let (alpha, beta, zero, one) = (T::of_f64(self.alpha.into()), T::of_f64(self.beta.into()), T::zero(), T::one());
        if let Some(limit) = self.clip.map(|clip| T::of_f64(clip.into())) {
            map(values, |x| x.clamp(-limit, limit));
        }
        let mut tuned = |function| chain::apply_in_place(Cpu::chosen(), function, bytemuck::cast_slice_mut(values));
        match self.function {
            Function::Tanh if T::DTYPE == DType::F32 => tuned(chain::Function::Tanh),
            Function::Sigmoid if T::DTYPE == DType::F32 => tuned(chain::Function::Sigmoid),
            Function::Relu => map(values, |x| x.larger(zero)),
            Function::Tanh => map(values, T::tanh),
            Function::Sigmoid => map(values, T::sigmoid),
            Function::Affine => map(values, |x| alpha * x + beta),
            Function::LeakyRelu => map(values, |x| if x < zero { alpha * x } else { x }),
            Function::ThresholdedRelu => map(values, |x| if x > alpha { x } else { zero }),
            Function::ScaledTanh => map(values, |x| alpha * (beta * x).tanh()),
            Function::HardSigmoid => map(values, |x| (alpha * x + beta).clamp(zero, one)),
            Function::Elu => map(values, |x| if x < zero { alpha * x.exp_m1() } else { x }),
            Function::Softsign => map(values, |x| x / (one + x.abs())),
            Function::Softplus => map(values, |x| x.log_add_exp(zero)),
        }
    }
}
