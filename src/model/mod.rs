//! Models: the compiler, the .om file and the model manager.

pub mod compiled;
pub mod om;
pub mod signature;
