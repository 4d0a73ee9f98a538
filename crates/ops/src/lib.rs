//! ONNX operators, by family.
//!
//! An operator is one function from a [`Call`] (attributes, input types, the values of constant inputs) to a
//! [`Kernel`] (output types, and the code that computes them), plus one line in [`registry`].

mod arguments;
mod arithmetic;
mod attributes;
mod call;
mod evaluate;
mod expansion;
mod io;
mod kernel;
pub mod layers;
pub mod movement;
pub mod registry;

pub use attributes::{Attribute, Attributes};
pub use call::{Call, Operand};
pub use evaluate::evaluate;
pub use expansion::{Expansion, Recipe, Term};
pub use io::{Bound, Io, Series, Signals};
pub use kernel::{Body, Kernel, Overlap, Packing};
pub use movement::sequence::nothing;
