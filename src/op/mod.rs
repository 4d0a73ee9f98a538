//! The single-operator interface: `aclop` and `aclblas`.

mod array;
pub mod attributes;
pub mod blas;
pub mod compiler;
pub mod execute;
pub mod kernels;
pub mod models;
mod operands;
pub mod options;
