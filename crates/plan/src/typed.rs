//! A graph in which every value has a concrete type and every node is one operator call.

use std::fmt;
use std::ops::Deref;

use ops::engine::{Node, Operand, Step, Value};

/// The name of a step in messages, reports and dumps.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub name: String,
    pub op_type: String,
    /// The SIMD kernel that runs it; empty for the operator's reference kernel.
    pub kernel: &'static str,
    /// Every source node that the step computes, if it is more than the one named.
    pub origins: Vec<String>,
}

impl Label {
    /// The label of one of the node's steps.
    pub(crate) fn of_step(&self, step: &Step) -> Self {
        match step.is_copy {
            true => {
                Self { name: self.name.clone(), op_type: "Reorder".into(), kernel: step.kernel, origins: Vec::new() }
            }
            false => Self { kernel: step.kernel, ..self.clone() },
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node '{}' ({})", self.name, self.op_type)
    }
}

pub struct TypedNode {
    pub node: Node,
    pub label: Label,
}

impl Deref for TypedNode {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}

#[derive(Default)]
pub struct TypedGraph {
    pub values: Vec<Operand>,
    pub nodes: Vec<TypedNode>,
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
}

impl TypedGraph {
    /// Drops the nodes whose outputs nothing reads.
    pub(crate) fn remove_dead(&mut self) {
        let mut live = vec![false; self.values.len()];
        self.outputs.iter().for_each(|output| live[output.0] = true);
        self.nodes.reverse();
        self.nodes.retain(|node| {
            let needed = node.is_dynamic() || node.outputs.iter().any(|output| live[output.0]);
            if needed {
                node.reads().for_each(|input| live[input.0] = true);
            }
            needed
        });
        self.nodes.reverse();
    }
}
