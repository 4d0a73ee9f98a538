//! Neural-network layers: products, convolutions, pooling, attention and others.

mod attention;
mod bit_packing;
mod conv;
mod conv_gradient;
mod detection;
mod determinant;
mod dot_product_attention;
mod einsum;
mod linear_algebra;
mod linear_attention;
mod matmul;
#[cfg(test)]
mod narrow_tests;
mod plane_pool;
mod pool;
#[cfg(test)]
mod product_tests;
mod quantized;
mod recurrent;
mod resize;
mod rnn_activation;
mod sampling;
mod sampling_gradient;
mod separable;
mod signal;
mod suppression;
mod unrolled_recurrence;
mod upsample;
mod weight_quant;
mod window_options;

pub use attention::*;
pub use bit_packing::*;
pub use conv::*;
pub use conv_gradient::*;
pub use detection::*;
pub use determinant::*;
pub use dot_product_attention::*;
pub use einsum::*;
pub use linear_algebra::*;
pub use linear_attention::*;
pub use matmul::*;
pub use plane_pool::*;
pub use pool::*;
pub use quantized::*;
pub use recurrent::*;
pub use resize::*;
pub use rnn_activation::*;
pub use sampling::*;
pub use sampling_gradient::*;
pub use signal::*;
pub use suppression::*;
pub use unrolled_recurrence::*;
pub use upsample::*;
pub use weight_quant::*;
pub use window_options::*;
