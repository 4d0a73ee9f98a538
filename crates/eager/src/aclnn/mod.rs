//! The aclnn front end. It applies a card's checks and PyTorch's type promotion, and holds no arithmetic.
//!
//! Each `pub fn` in this folder is the only declaration of an operator. The build writes its two exports, its header
//! and its rows in the support table from the signature and the doc comment. `codegen/aclnn.rs` lists the parameter
//! types. A trailing underscore is dropped from a parameter's name.

// The names are C's.
#![allow(non_snake_case)]

mod activation;
mod arithmetic;
mod products;

pub use activation::*;
pub use arithmetic::*;
pub use products::*;
