//! The graph's types. Operators keep their ONNX names and meaning.

use std::fmt;

use crate::attributes::Attributes;
use tensor::ensure;
use tensor::{DType, Result, Tensor, TensorType};

/// An index into [`Graph::values`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dim {
    Fixed(usize),
    /// Not fixed; ONNX's name for it, or empty.
    Open(String),
}

impl Dim {
    pub fn fixed(&self) -> Option<usize> {
        if let Self::Fixed(size) = self { Some(*size) } else { None }
    }
}

/// A type as a source file states it. It is a hint: planning infers every shape afresh.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub dtype: DType,
    /// `None` when even the rank is unknown.
    pub dims: Option<Vec<Dim>>,
}

impl From<&TensorType> for Declared {
    fn from(ty: &TensorType) -> Self {
        Self { dtype: ty.dtype, dims: Some(ty.dims.iter().map(|&dim| Dim::Fixed(dim)).collect()) }
    }
}

impl Declared {
    /// The type, if no axis is open.
    pub fn fixed(&self) -> Option<TensorType> {
        Some(TensorType { dtype: self.dtype, dims: self.dims.as_ref()?.iter().map(Dim::fixed).collect::<Option<_>>()? })
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(dims) = &self.dims else { return self.dtype.fmt(f) };
        let size = |dim: &Dim| dim.fixed().map_or("?".to_owned(), |size| size.to_string());
        write!(f, "{}[{}]", self.dtype, dims.iter().map(size).collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    pub name: String,
    pub declared: Option<Declared>,
    /// Set for initializers and folded results, which no node produces.
    pub constant: Option<Tensor>,
}

/// A branch or loop body. It is closed: outer values that it reads are its last inputs, in the order of `captures`.
#[derive(Clone, Debug, PartialEq)]
pub struct Subgraph {
    /// The attribute that ONNX keeps it in, such as `body` or `then_branch`.
    pub role: String,
    pub graph: Graph,
    /// Values of the enclosing graph.
    pub captures: Vec<ValueId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    /// Empty for ONNX's default domain, also when the source says `ai.onnx`.
    pub domain: String,
    pub op_type: String,
    pub opset: i64,
    /// `None` is an optional input or output that was left out.
    pub inputs: Vec<Option<ValueId>>,
    pub outputs: Vec<Option<ValueId>>,
    pub attributes: Attributes,
    pub subgraphs: Vec<Subgraph>,
    /// The source nodes that were fused into this one; empty if it is an original.
    pub origins: Vec<String>,
}

impl Node {
    /// Its inputs, then the captures of each subgraph in turn.
    pub fn operands(&self) -> impl Iterator<Item = Option<ValueId>> + '_ {
        let captures = self.subgraphs.iter().flat_map(|subgraph| &subgraph.captures);
        self.inputs.iter().copied().chain(captures.copied().map(Some))
    }

    /// Every value that the node reads.
    pub fn reads(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.operands().flatten()
    }

    pub fn is(&self, op_type: &str) -> bool {
        self.domain.is_empty() && self.op_type == op_type
    }

    /// Names the node in a message.
    pub fn label(&self) -> String {
        format!("node '{}' ({})", self.name, self.op_type)
    }
}

/// A domain as a [`Node`] keeps it: ONNX's default one, which has two spellings, is empty.
pub fn plain_domain(domain: &str) -> &str {
    if domain == "ai.onnx" { "" } else { domain }
}

/// State that lasts across runs. To the engine it is one more input, which the model manager supplies.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// A position in [`Graph::inputs`]. Variables come after all other inputs.
    pub input: usize,
    pub initial: Tensor,
}

/// An output that is written to the memory of an input or a variable. Both are positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tie {
    pub output: usize,
    pub input: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub name: String,
    pub values: Vec<Value>,
    /// In an order that can be run.
    pub nodes: Vec<Node>,
    pub inputs: Vec<ValueId>,
    /// An output may be an input or a constant, and may be listed twice.
    pub outputs: Vec<ValueId>,
    pub variables: Vec<Variable>,
    pub ties: Vec<Tie>,
}

impl Graph {
    pub fn add_value(&mut self, value: Value) -> ValueId {
        self.values.push(value);
        ValueId(self.values.len() - 1)
    }

    pub fn add_constant(&mut self, name: impl Into<String>, tensor: Tensor) -> ValueId {
        self.add_value(Value { name: name.into(), declared: None, constant: Some(tensor) })
    }

    pub fn value(&self, id: ValueId) -> &Value {
        &self.values[id.0]
    }

    /// How often each value is read. Being an output counts as a read.
    pub(crate) fn read_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.values.len()];
        self.nodes.iter().flat_map(Node::reads).chain(self.outputs.iter().copied()).for_each(|id| counts[id.0] += 1);
        counts
    }

    /// The types of all inputs, given those that the caller supplies.
    pub fn with_variable_types(&self, mut supplied: Vec<TensorType>) -> Vec<TensorType> {
        supplied.extend(self.variables.iter().map(|variable| variable.initial.ty().clone()));
        supplied
    }

    /// Checks the wiring, subgraphs included: each value is defined once, before it is read. All other code that is
    /// handed a graph relies on this.
    pub fn validate(&self) -> Result<()> {
        let mut defined: Vec<bool> = self.values.iter().map(|value| value.constant.is_some()).collect();
        let define = |defined: &mut [bool], id: ValueId| -> Result<()> {
            ensure!(id.0 < defined.len(), "value number {} does not exist", id.0);
            ensure!(!defined[id.0], "'{}' is defined twice", self.value(id).name);
            defined[id.0] = true;
            Ok(())
        };
        let read = |defined: &[bool], id: ValueId| -> Result<()> {
            ensure!(id.0 < defined.len(), "value number {} does not exist", id.0);
            ensure!(defined[id.0], "'{}' is read before anything defines it", self.value(id).name);
            Ok(())
        };
        self.inputs.iter().try_for_each(|&id| define(&mut defined, id))?;
        for node in &self.nodes {
            let mut check = || -> Result<()> {
                node.reads().try_for_each(|id| read(&defined, id))?;
                for Subgraph { role, graph, captures } in &node.subgraphs {
                    ensure!(captures.len() <= graph.inputs.len(), "{role} has fewer inputs than captured values");
                    graph.validate().map_err(|error| error.within(role))?;
                }
                node.outputs.iter().flatten().try_for_each(|&id| define(&mut defined, id))
            };
            check().map_err(|error| error.within(node.label()))?;
        }
        self.outputs.iter().try_for_each(|&id| read(&defined, id))?;
        let first_variable = self.inputs.len().wrapping_sub(self.variables.len());
        let in_place = |(place, variable): (usize, &Variable)| variable.input == first_variable.wrapping_add(place);
        let last = self.variables.len() <= self.inputs.len() && self.variables.iter().enumerate().all(in_place);
        ensure!(last, "variables must be the last inputs, in order");
        let in_range = |tie: &Tie| tie.output < self.outputs.len() && tie.input < self.inputs.len();
        ensure!(self.ties.iter().all(in_range), "a tie names an input or output that does not exist");
        Ok(())
    }
}
