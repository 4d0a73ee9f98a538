//! softacl: a software AscendCL device. docs/architecture.md maps the modules.

pub mod cli;
pub mod error;
pub mod ffi;
pub mod graph;
pub mod inspect;
pub mod kernels;
pub mod media;
pub mod model;
pub mod ops;
pub mod plan;
pub mod runtime;
pub mod sys;
pub mod tensor;
