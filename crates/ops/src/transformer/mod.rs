//! The fused operators of language models. They compute in float32, and read and write other types as they are stored.

mod attention;
mod gated;
mod int8;
mod rms_norm;
mod rotary;
mod rows;

pub use attention::*;
pub use gated::*;
pub use int8::*;
pub use rms_norm::*;
pub use rotary::*;
