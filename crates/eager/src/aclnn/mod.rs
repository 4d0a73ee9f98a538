//! The aclnn front end. It applies a card's checks and PyTorch's type promotion, and holds no arithmetic.
//!
//! Each `pub fn` in this folder is the only declaration of an operator. The build writes its two exports, its header
//! and its rows in the support table from the signature and the doc comment. `codegen/aclnn.rs` lists the parameter
//! types. A trailing underscore is dropped from a parameter's name.

// The names are C's.
#![allow(non_snake_case)]

mod activation;
mod activation_gradients;
mod affine_quantization;
mod arithmetic;
mod assignment;
mod attention;
mod comparison;
mod division;
mod exponentials;
mod foreach_arithmetic;
mod foreach_unary;
mod fused;
mod gated;
mod logic;
mod operands;
mod optimizers;
mod products;
mod quantized_products;
mod rms_norm;
mod rotary;
mod rounding;
mod trigonometry;

pub use activation::*;
pub use activation_gradients::*;
pub use affine_quantization::*;
pub use arithmetic::*;
pub use assignment::*;
pub use attention::*;
pub use comparison::*;
pub use division::*;
pub use exponentials::*;
pub use foreach_arithmetic::*;
pub use foreach_unary::*;
pub use gated::*;
pub use logic::*;
pub use optimizers::*;
pub use products::*;
pub use quantized_products::*;
pub use rms_norm::*;
pub use rotary::*;
pub use rounding::*;
pub use trigonometry::*;
