//! Compiles ONNX to an .om file, and reads .om files: ours and the vendor's.

pub mod compile;
pub mod compiled;
pub mod custom;
mod gear_lookup;
mod image_input;
pub mod om;
mod output_sizes;
pub mod plugins;
pub mod signature;
pub mod vendor;
