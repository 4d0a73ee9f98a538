//! The portable graph: what ONNX is imported into, what passes edit, and what an .om stores.

mod ir;
pub mod onnx;

pub use ir::{Declared, Dim, Graph, Node, Subgraph, Tie, Value, ValueId, Variable};
