//! Gives each seeded random node one series of draws, which it continues in every plan.

use graph::frontend;
use graph::{Graph, Node};
use ops::engine::RandomState;

/// The attribute that holds a node's position among the series. Names cannot serve, since they may repeat.
const SERIES: &str = "softacl_series";

/// Adds a series for each seeded node, those in subgraphs included.
pub fn assign(graph: &mut Graph, series: &mut Vec<RandomState>) {
    for node in &mut graph.nodes {
        let is_random = frontend::find(&node.domain, &node.op_type).is_some_and(|operator| operator.is_random());
        if is_random && node.attributes.0.contains_key("seed") {
            node.attributes.0.insert(SERIES.to_owned(), (series.len() as i64).into());
            series.push(RandomState::default());
        }
        node.subgraphs.iter_mut().for_each(|subgraph| assign(&mut subgraph.graph, series));
    }
}

pub fn of(node: &Node, series: &[RandomState]) -> Option<RandomState> {
    series.get(node.attributes.int(SERIES).ok()?? as usize).cloned()
}
