//! What one plan hands to the next when a shape depends on data.
//!
//! A run may need thousands of plans. So each looks only at the next few nodes, and records only what it changes.

use std::collections::HashMap;
use std::sync::Arc;

use graph::{Graph, ValueId};
use ops::engine::Operand;

/// A later plan ends once this many of its nodes have had to wait.
pub const MOST_WAITING: usize = 64;

/// The nodes that a run's first plan left, which all its later plans share.
pub struct Backlog {
    /// Positions in the graph's nodes.
    pub nodes: Vec<usize>,
    /// For each value, the last entry of `nodes` that reads it. The graph's outputs are read after them all.
    last_reads: HashMap<ValueId, usize>,
}

impl Backlog {
    pub fn new(graph: &Graph, nodes: Vec<usize>) -> Self {
        let reads = nodes
            .iter()
            .enumerate()
            .flat_map(|(entry, &node)| graph.nodes[node].reads().map(move |value| (value, entry)));
        let last_reads = reads.chain(graph.outputs.iter().map(|&value| (value, usize::MAX))).collect();
        Self { nodes, last_reads }
    }

    pub fn is_read_from(&self, entry: usize, value: ValueId) -> bool {
        self.last_reads.get(&value).is_some_and(|&last| last >= entry)
    }
}

/// What is left for a later plan.
pub struct Remainder {
    /// The nodes that had to wait, as positions in the graph's nodes. The backlog from entry `next` on follows them.
    pub waiting: Vec<usize>,
    pub backlog: Arc<Backlog>,
    pub next: usize,
    /// The graph's values that this plan's outputs are.
    pub carried: Vec<ValueId>,
    /// What this plan learned of the values that the remaining nodes read.
    pub learned: Vec<(ValueId, Operand)>,
    /// Values from earlier plans that no remaining node reads.
    pub released: Vec<ValueId>,
    /// Values whose contents the next plan is made for.
    pub deciding: Vec<ValueId>,
}
