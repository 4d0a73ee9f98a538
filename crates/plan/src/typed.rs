//! A graph in which every value has a concrete type and every node a kernel.

use std::collections::HashMap;
use std::fmt;

use graph::ValueId;
use ops::{Attributes, Body, Kernel, Operand};
use tensor::{Tensor, TensorType};

/// An index into [`Typed::values`].
pub type Id = usize;

/// What a step is called in messages, reports and dumps.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub name: String,
    pub op_type: String,
    /// The tuned kernel that runs it; empty for the operator's plain one.
    pub kernel: &'static str,
    /// Every source node that the step computes, if it is more than the one named.
    pub origins: Vec<String>,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node '{}' ({})", self.name, self.op_type)
    }
}

pub struct Item {
    pub label: Label,
    /// The default-domain operator that this is; empty for anything else.
    pub op: &'static str,
    pub opset: i64,
    pub attributes: Attributes,
    pub inputs: Vec<Option<Id>>,
    /// One for each output of the kernel.
    pub outputs: Vec<Id>,
    /// Where the results of a dynamic kernel belong in the program's graph.
    pub results: Vec<Option<ValueId>>,
    pub kernel: Kernel,
}

impl Item {
    /// An item that is no ONNX operator.
    pub fn internal(label: Label, inputs: Vec<Option<Id>>, outputs: Vec<Id>, kernel: Kernel) -> Self {
        Self {
            label,
            op: "",
            opset: 0,
            attributes: Attributes::default(),
            inputs,
            outputs,
            results: Vec::new(),
            kernel,
        }
    }

    pub fn reads(&self) -> impl Iterator<Item = Id> + '_ {
        self.inputs.iter().flatten().copied()
    }
}

#[derive(Default)]
pub struct Typed {
    pub values: Vec<Operand>,
    pub items: Vec<Item>,
    pub inputs: Vec<Id>,
    pub outputs: Vec<Id>,
    /// Values that lie inside another, at a byte offset: parts of a concatenation, and slices.
    pub nested: HashMap<Id, (Id, usize)>,
}

impl Typed {
    pub fn add(&mut self, operand: impl Into<Operand>) -> Id {
        self.values.push(operand.into());
        self.values.len() - 1
    }

    pub fn ty(&self, id: Id) -> &TensorType {
        &self.values[id].ty
    }

    pub fn constant(&self, id: Id) -> Option<&Tensor> {
        self.values[id].value.as_ref()
    }

    /// Drops the items whose outputs nothing reads. Only valid while no value is nested.
    pub fn remove_dead(&mut self) {
        let mut live = vec![false; self.values.len()];
        self.outputs.iter().for_each(|&id| live[id] = true);
        self.items.reverse();
        self.items.retain(|item| {
            let needed = matches!(item.kernel.body, Body::Dynamic(_)) || item.outputs.iter().any(|&id| live[id]);
            if needed {
                item.reads().for_each(|id| live[id] = true);
            }
            needed
        });
        self.items.reverse();
    }
}
