//! Kernels: functions in a host shared library that run as blocks on the pool.

pub mod arguments;
mod barrier;
pub mod binary;
pub mod call;
pub mod launch;
pub mod random;
pub mod reduce;
