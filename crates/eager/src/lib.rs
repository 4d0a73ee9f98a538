//! Eager operators: the aclnn front end, and its executor.
//!
//! In phase one, a function of [`aclnn`] records operator calls in a [`Call`], which lowers them to an [`Executor`]. In
//! phase two, the executor is submitted as one stream task. There is no graph, planner or cache on this path.

pub mod aclnn;
mod call;
mod descriptor;
mod executor;
mod lowering;
mod promotion;
#[cfg(test)]
mod tests;

pub use call::{Call, Input, Output, Scalar};
pub use descriptor::{SCALARS, ScalarDescriptor, TENSORS, TensorDescriptor};
pub use executor::{EXECUTORS, Executor};
