//! The graphs being built, outermost first. ONNX's subgraphs read outer values freely; ours are closed.

use std::collections::HashMap;

use super::order::sort_nodes;
use crate::ir::{Graph, Value, ValueId};
use tensor::Result;

/// A value of the graph at some depth.
#[derive(Clone, Copy)]
pub struct Place {
    depth: usize,
    pub id: ValueId,
}

#[derive(Default)]
struct Frame {
    graph: Graph,
    /// This graph's own value for each value of the enclosing one that it reads.
    captured_inputs: HashMap<ValueId, ValueId>,
    captures: Vec<ValueId>,
}

#[derive(Default)]
pub struct Frames(Vec<Frame>);

impl Frames {
    pub fn open(&mut self) {
        self.0.push(Frame::default());
    }

    /// Gives the innermost graph, and the values of the enclosing one that are its last inputs.
    pub fn close(&mut self) -> Result<(Graph, Vec<ValueId>)> {
        let Frame { mut graph, captured_inputs, captures } = self.0.pop().expect("a graph is open");
        graph.inputs.extend(captures.iter().map(|outer| captured_inputs[outer]));
        sort_nodes(&mut graph)?;
        Ok((graph, captures))
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.0.last_mut().expect("a graph is open").graph
    }

    pub fn add(&mut self, value: Value) -> Place {
        Place { id: self.graph().add_value(value), depth: self.0.len() - 1 }
    }

    /// The innermost graph's id for a value, which is handed down through every graph in between.
    pub fn resolve(&mut self, place: Place) -> ValueId {
        (place.depth + 1..self.0.len()).fold(place.id, |outer, depth| {
            if let Some(&known) = self.0[depth].captured_inputs.get(&outer) {
                return known;
            }
            let value = self.0[depth - 1].graph.value(outer).clone();
            let frame = &mut self.0[depth];
            // A constant is shared outright, so that it folds and packs there too.
            if value.constant.is_none() {
                frame.captures.push(outer);
            }
            let inner = frame.graph.add_value(value);
            frame.captured_inputs.insert(outer, inner);
            inner
        })
    }
}
