//! How graph code reaches operators without knowing where they come from.

use super::{Graph, Node};
use ops::{Call, Kernel};
use tensor::{Error, Result};

/// A source of kernels: the registry, control flow, or a user's library.
pub trait Resolver: Send + Sync {
    /// Refuses a node that no shapes could make runnable.
    fn check(&self, node: &Node) -> Result<()>;

    /// The call's inputs are the node's [`Node::operands`].
    fn prepare(&self, node: &Node, call: &Call<'_>) -> Result<Kernel>;

    /// Whether equal inputs always give equal outputs, so that the node may be folded or merged with its twin.
    fn is_pure(&self, node: &Node) -> bool;
}

/// Every node that cannot run, with the reason, subgraphs included.
pub fn refusals<'a>(graph: &'a Graph, resolver: &dyn Resolver) -> Vec<(&'a Node, Error)> {
    let mut refused = Vec::new();
    for node in &graph.nodes {
        refused.extend(resolver.check(node).err().map(|error| (node, error)));
        refused.extend(node.subgraphs.iter().flat_map(|subgraph| refusals(&subgraph.graph, resolver)));
    }
    refused
}
