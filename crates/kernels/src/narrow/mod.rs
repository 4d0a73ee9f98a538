//! Products and attention over operands that may change between runs, and so cannot be packed ahead.
//!
//! Float16, bfloat16, int8 and int4 operands stay narrow in memory. A few rows read them where they lie, and widen them
//! in registers. Many rows widen one panel at a time into the thread's scratch.

mod attention;
mod block;
mod dequantize;
#[cfg(target_arch = "x86_64")]
mod integer;
mod matmul;
mod matrix;
mod quantized_bands;
mod slices;

pub use attention::NarrowAttention;
pub use block::FEW_ROWS;
pub use matmul::{NarrowMatMul, ProductInputs, Scaling};
pub use matrix::Shape;
pub use slices::SliceProduct;

/// How far ahead of itself a pass over the weights asks for them, in bytes.
const FETCH_AHEAD: usize = 4096;
