//! Compiles ONNX to an .om file, and reads .om files: ours and the vendor's.

pub mod compile;
pub mod compiled;
pub mod custom;
#[allow(non_camel_case_types, non_snake_case)]
pub mod custom_op;
mod gear_lookup;
mod image_input;
pub mod om;
mod output_sizes;
pub mod signature;
pub mod vendor;
