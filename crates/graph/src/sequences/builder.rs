//! Writes the tensor operators that stand for a sequence's reader.

use crate::attributes::Attributes;
use crate::frontend::{LATEST_OPSET, OWN_DOMAIN};
use crate::ir::{Graph, Node, Subgraph, Value, ValueId};
use tensor::Tensor;

/// An attribute of Loop: its last outputs are concatenated along these axes instead of stacked.
pub const JOINED_AXES: &str = "softacl_joined_axes";

#[derive(Clone, PartialEq)]
pub enum Part {
    Tensor(ValueId),
    /// The parts that each subgraph of the If or Loop at this position appends, as the subgraph's own values.
    Inner {
        node: usize,
        added: Vec<Vec<Part>>,
    },
    /// In a subgraph: all that the sequence which was this input holds on entry.
    Earlier(ValueId),
}

#[derive(Clone, Copy)]
pub struct Joining {
    pub axis: i64,
    pub new_axis: bool,
    /// Only a part of the sequence is joined, which may be empty.
    pub partial: bool,
}

/// Adds nodes under the name of the one that they stand for.
pub struct Builder<'a> {
    pub graph: &'a mut Graph,
    pub name: &'a str,
}

impl Builder<'_> {
    fn value(&mut self) -> ValueId {
        self.graph.add_value(Value { name: format!("{}/{}", self.name, self.graph.values.len()), ..Value::default() })
    }

    pub fn node(
        &mut self,
        domain: &str,
        op_type: &str,
        inputs: Vec<Option<ValueId>>,
        attributes: Attributes,
    ) -> ValueId {
        let output = self.value();
        let (name, domain, op_type) = (self.name.to_owned(), domain.to_owned(), op_type.to_owned());
        let (opset, outputs) = (if domain.is_empty() { LATEST_OPSET } else { 1 }, vec![Some(output)]);
        self.graph.nodes.push(Node { name, domain, op_type, opset, inputs, outputs, attributes, ..Node::default() });
        output
    }

    /// ConcatFromSequence. Each subgraph joins its own pieces, in a further output.
    pub fn join(&mut self, parts: &[Part], joining: Joining) -> Option<ValueId> {
        let mut inputs = Vec::new();
        for part in parts {
            inputs.push(Some(match part {
                Part::Earlier(_) => return None,
                Part::Tensor(value) if !joining.new_axis => *value,
                Part::Tensor(value) => {
                    let axes =
                        self.graph.add_constant(format!("{}/axis", self.name), Tensor::vector(vec![joining.axis]));
                    self.node("", "Unsqueeze", vec![Some(*value), Some(axes)], Attributes::default())
                }
                Part::Inner { node, added } => self.join_inside(*node, added, joining)?,
            }));
        }
        let attributes = Attributes::default().with("axis", joining.axis).with("partial", i64::from(joining.partial));
        Some(self.node(OWN_DOMAIN, "Join", inputs, attributes))
    }

    fn join_inside(&mut self, node: usize, added: &[Vec<Part>], joining: Joining) -> Option<ValueId> {
        let joined = self.value();
        let node = &mut self.graph.nodes[node];
        for (Subgraph { graph, .. }, parts) in node.subgraphs.iter_mut().zip(added) {
            let piece = Builder { graph, name: self.name }.join(parts, Joining { partial: true, ..joining })?;
            graph.outputs.push(piece);
        }
        if node.is("Loop") {
            // The body's outputs are also its condition and the new piece.
            node.outputs.resize(node.subgraphs[0].graph.outputs.len().checked_sub(2)?, None);
            let axes = [node.attributes.ints(JOINED_AXES).ok()?.unwrap_or_default(), &[joining.axis]].concat();
            node.attributes.0.insert(JOINED_AXES.to_owned(), axes.into());
        }
        node.outputs.push(Some(joined));
        Some(joined)
    }
}
