//! ONNX asks for nodes in running order, but graph editors often leave them out of it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ir::Graph;
use tensor::{Error, Result};

/// Puts each node after those that it reads from. An order that is already right is kept.
pub fn sort_nodes(graph: &mut Graph) -> Result<()> {
    let mut producers = vec![None; graph.values.len()];
    for (position, node) in graph.nodes.iter().enumerate() {
        node.outputs.iter().flatten().for_each(|id| producers[id.0] = Some(position));
    }
    let mut readers = vec![Vec::new(); graph.nodes.len()];
    let mut awaited = vec![0usize; graph.nodes.len()];
    for (position, node) in graph.nodes.iter().enumerate() {
        for producer in node.reads().filter_map(|id| producers[id.0]) {
            readers[producer].push(position);
            awaited[position] += 1;
        }
    }
    let mut ready: BinaryHeap<_> = (0..awaited.len()).filter(|&position| awaited[position] == 0).map(Reverse).collect();
    let mut unplaced: Vec<_> = graph.nodes.drain(..).map(Some).collect();
    while let Some(Reverse(position)) = ready.pop() {
        graph.nodes.extend(unplaced[position].take());
        for &reader in &readers[position] {
            awaited[reader] -= 1;
            if awaited[reader] == 0 {
                ready.push(Reverse(reader));
            }
        }
    }
    match unplaced.iter().flatten().next() {
        Some(node) => Err(Error::invalid(format!("the graph has a cycle, which {} depends on", node.label()))),
        None => Ok(()),
    }
}
