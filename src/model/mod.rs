//! Models: the compiler, the .om file and the model manager.

pub mod abi;
pub mod chunk;
pub mod compile;
pub mod compiled;
pub mod custom;
pub mod image_input;
pub mod manager;
pub mod om;
mod output_sizes;
pub mod signature;
pub mod vendor;
