//! The aclnn front end. It applies a card's checks and PyTorch's type promotion, and holds no arithmetic.
//!
//! Each `pub fn` in this folder is the only declaration of an operator. The build writes its two exports, its header
//! and its rows in the support table from the signature and the doc comment. `codegen/aclnn.rs` lists the parameter
//! types. A trailing underscore is dropped from a parameter's name.

// The names and the parameters are C's.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod activation;
mod activation_gradients;
mod affine_quantization;
mod arithmetic;
mod assignment;
mod attention;
mod axes;
mod batch_norm;
mod class_losses;
mod comparison;
mod complex;
mod convolution;
mod division;
mod exponentials;
mod foreach_arithmetic;
mod foreach_unary;
mod fused;
mod gated;
mod gathers;
mod grid_sampling;
mod layer_arguments;
mod linear_algebra;
mod logic;
mod normalization;
mod operands;
mod optimizers;
mod padding;
mod pointwise_losses;
mod pooling;
mod products;
mod quantized_products;
mod random;
mod recurrence;
mod reductions;
mod rms_norm;
mod rotary;
mod rounding;
mod scatters;
mod selection;
mod shapes;
mod sorting;
mod statistics;
mod trigonometry;
mod upsampling;
mod upsampling_gradients;

pub use activation::*;
pub use activation_gradients::*;
pub use affine_quantization::*;
pub use arithmetic::*;
pub use assignment::*;
pub use attention::*;
pub use batch_norm::*;
pub use class_losses::*;
pub use comparison::*;
pub use complex::*;
pub use convolution::*;
pub use division::*;
pub use exponentials::*;
pub use foreach_arithmetic::*;
pub use foreach_unary::*;
pub use gated::*;
pub use gathers::*;
pub use grid_sampling::*;
pub use linear_algebra::*;
pub use logic::*;
pub use normalization::*;
pub use optimizers::*;
pub use padding::*;
pub use pointwise_losses::*;
pub use pooling::*;
pub use products::*;
pub use quantized_products::*;
pub use random::*;
pub use recurrence::*;
pub use reductions::*;
pub use rms_norm::*;
pub use rotary::*;
pub use rounding::*;
pub use scatters::*;
pub use selection::*;
pub use shapes::*;
pub use sorting::*;
pub use statistics::*;
pub use trigonometry::*;
pub use upsampling::*;
pub use upsampling_gradients::*;
