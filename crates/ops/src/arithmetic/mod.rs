//! Element-wise operators, casts, reductions, normalisations, quantisation and random draws.
//!
//! These are the plain kernels for every element type. The planner puts tuned ones in their place where it can.

pub mod activation;
pub mod batch_norm;
pub mod binary;
pub mod cast;
pub mod cumulative;
mod fold;
pub mod logic;
pub mod loss;
mod map;
pub mod microsoft;
pub mod normalize;
pub(super) mod number;
pub mod quantize;
pub mod random;
pub mod reduce;
pub mod softmax;
pub mod unary;
