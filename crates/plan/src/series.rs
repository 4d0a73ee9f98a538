//! Gives each seeded random node one series of draws, which all the kernels that are planned for it continue.

use graph::{Graph, Node};
use ops::{Body, Kernel, Series, registry};

/// The attribute that holds a node's position among the series. Names cannot serve, since they may repeat.
const SERIES: &str = "softacl_series";

/// Adds a series for each seeded node, those in subgraphs included.
pub fn assign(graph: &mut Graph, series: &mut Vec<Series>) {
    for node in &mut graph.nodes {
        let is_random = registry::find(&node.domain, &node.op_type).is_some_and(|operator| operator.is_random());
        if is_random && node.attributes.0.contains_key("seed") {
            node.attributes.0.insert(SERIES.to_owned(), (series.len() as i64).into());
            series.push(Series::default());
        }
        node.subgraphs.iter_mut().for_each(|subgraph| assign(&mut subgraph.graph, series));
    }
}

/// Makes the node's kernel draw from the node's series, if it has one.
pub fn attach(kernel: Kernel, node: &Node, series: &[Series]) -> Kernel {
    let own = node.attributes.int(SERIES).ok().flatten().and_then(|position| series.get(position as usize));
    let body = match (kernel.body, own.cloned()) {
        (Body::Run(run), Some(own)) => Body::Run(Box::new(move |io| {
            io.series = Some(own.clone());
            run(io)
        })),
        (body, _) => body,
    };
    Kernel { body, ..kernel }
}
