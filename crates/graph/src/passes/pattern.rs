//! Finding a small graph inside a large one.

use std::collections::{HashMap, HashSet};

use super::editor::{Editor, NodeId, Port};
use tensor::ensure;
use tensor::{Error, Result};

const MAX_PATTERN_NODES: usize = 1024;

/// The properties that a match compares, besides operator types and edges.
#[derive(Clone, Copy, Default)]
pub struct Comparisons {
    pub constant_values: bool,
    /// The attributes that the pattern sets.
    pub attributes: bool,
}

/// A place to replace. Its inputs and outputs are in the pattern's order.
#[derive(Clone, Default)]
pub struct Match {
    pub pattern_name: String,
    /// The operators, in the order in which the pattern's were made.
    pub nodes: Vec<NodeId>,
    pub inputs: Vec<Option<Port>>,
    pub outputs: Vec<Port>,
    pub captured: Vec<Port>,
}

/// The edge that leads to a pattern's node from the node of an earlier step.
enum Link {
    Root,
    /// It makes that input of the earlier node.
    Feeds {
        step: usize,
        input: usize,
    },
    /// Its input `at` is that output of the earlier node.
    Reads {
        step: usize,
        output: usize,
        at: usize,
    },
    /// Its input `at` is also that input of the earlier node.
    Shares {
        step: usize,
        input: usize,
        at: usize,
    },
}

pub struct Pattern {
    graph: Editor,
    captured: Vec<Port>,
    comparisons: Comparisons,
    steps: Vec<(NodeId, Link)>,
}

impl Pattern {
    pub fn new(graph: Editor, captured: Vec<Port>, comparisons: Comparisons) -> Result<Self> {
        let operators = graph.to_graph()?.nodes.len();
        ensure!(operators <= MAX_PATTERN_NODES, "it has {operators} nodes; the limit is {MAX_PATTERN_NODES}");
        let outputs: Vec<_> = graph.outputs().iter().flatten().collect();
        let root = outputs.first().ok_or_else(|| Error::invalid("it has no output"))?.node;
        ensure!(outputs.iter().all(|port| graph.at(port.node).computes()), "an output is an input or a constant");
        for port in graph.inputs().chain(captured.iter().copied()) {
            let output = graph.output(port)?;
            ensure!(graph.at(port.node).computes() || !output.readers.is_empty(), "nothing reads '{}'", output.name);
        }
        let steps = search_order(&graph, root);
        ensure!(steps.len() == operators, "its nodes are not all connected");
        Ok(Self { graph, captured, comparisons, steps })
    }

    /// The matches whose first output `root` makes, among the nodes older than `limit`.
    pub(super) fn search(&self, root: NodeId, limit: NodeId) -> Search<'_> {
        Search { pattern: self, root, limit, bound: Vec::new(), tried: None }
    }

    pub(super) fn may_start_at(&self, graph: &Editor, id: NodeId) -> bool {
        self.is_alike(self.steps[0].0, graph, id)
    }

    fn is_alike(&self, own: NodeId, graph: &Editor, id: NodeId) -> bool {
        let (wanted, found) = (self.graph.at(own), graph.at(id));
        let has = |(name, value)| found.node.attributes.0.get(name) == Some(value);
        found.computes()
            && (&found.node.op_type, &found.node.domain) == (&wanted.node.op_type, &wanted.node.domain)
            && found.node.subgraphs.is_empty()
            && found.given_inputs().len() == wanted.given_inputs().len()
            && found.outputs.len() >= wanted.outputs.len()
            && (!self.comparisons.attributes || wanted.node.attributes.0.iter().all(has))
    }

    /// Checks the wiring of nodes whose types agree, given in the order of the steps.
    fn complete(&self, graph: &Editor, bound: &[NodeId]) -> Option<Match> {
        let mut pairs: Vec<_> = self.steps.iter().map(|step| step.0).zip(bound.iter().copied()).collect();
        pairs.sort();
        let inside: HashSet<_> = bound.iter().copied().collect();
        let mut tensors = HashMap::new();
        for &(own, found) in &pairs {
            tensors.extend((0..self.graph.at(own).outputs.len()).map(|index| (own.port(index), found.port(index))));
        }
        for &(own, found) in &pairs {
            for (wanted, actual) in self.graph.at(own).inputs.iter().zip(&graph.at(found).inputs) {
                let agrees = match (*wanted, *actual) {
                    (Some(wanted), Some(actual)) => {
                        let is_leaf = !self.graph.at(wanted.node).computes();
                        *tensors.entry(wanted).or_insert(actual) == actual
                            && !(is_leaf && inside.contains(&actual.node))
                            && self.constants_agree(wanted, graph, actual)
                    }
                    (wanted, actual) => wanted == actual,
                };
                agrees.then_some(())?;
            }
        }
        let outputs: Vec<_> = self.graph.outputs().iter().flatten().map(|port| tensors[port]).collect();
        for &id in bound {
            for (index, output) in graph.at(id).outputs.iter().enumerate() {
                let stays_inside = || output.readers.iter().all(|reader| inside.contains(&reader.node));
                (outputs.contains(&id.port(index)) || stays_inside()).then_some(())?;
            }
        }
        Some(Match {
            pattern_name: self.graph.name.clone(),
            nodes: pairs.iter().map(|pair| pair.1).collect(),
            inputs: self.graph.inputs().map(|port| tensors.get(&port).copied()).collect(),
            outputs,
            captured: self.captured.iter().map(|port| tensors[port]).collect(),
        })
    }

    fn constants_agree(&self, wanted: Port, graph: &Editor, actual: Port) -> bool {
        self.graph.constant(wanted).is_none_or(|wanted| {
            graph.constant(actual).is_some_and(|actual| !self.comparisons.constant_values || actual == wanted)
        })
    }
}

/// Orders the operators so that each is next to an earlier one. Producers come first, since they leave no choice.
fn search_order(graph: &Editor, root: NodeId) -> Vec<(NodeId, Link)> {
    let mut steps = vec![(root, Link::Root)];
    let mut placed = HashSet::from([root]);
    let (mut next_to_follow, mut choices) = (0, Vec::new());
    loop {
        let mut place = |steps: &mut Vec<_>, id: NodeId, link| {
            if graph.at(id).computes() && placed.insert(id) {
                steps.push((id, link));
            }
        };
        let Some(&(id, _)) = steps.get(next_to_follow) else {
            let Some((id, link)) = choices.pop() else { return steps };
            place(&mut steps, id, link);
            continue;
        };
        let step = next_to_follow;
        next_to_follow += 1;
        for (input, source) in graph.at(id).inputs.iter().enumerate() {
            let Some(source) = *source else { continue };
            place(&mut steps, source.node, Link::Feeds { step, input });
            let siblings = &graph.at(source.node).outputs[source.index].readers;
            choices.extend(siblings.iter().map(|reader| (reader.node, Link::Shares { step, input, at: reader.index })));
        }
        for (output, made) in graph.at(id).outputs.iter().enumerate() {
            let readers = made.readers.iter();
            choices.extend(readers.map(|reader| (reader.node, Link::Reads { step, output, at: reader.index })));
        }
    }
}

/// A backtracking search that holds no borrow of the graph, so that a pass can be asked about each match.
pub(super) struct Search<'a> {
    pattern: &'a Pattern,
    root: NodeId,
    limit: NodeId,
    /// The node found for each step so far.
    bound: Vec<NodeId>,
    /// The node last tried for the next step.
    tried: Option<NodeId>,
}

impl Search<'_> {
    /// The graph must not have changed since the last call.
    pub fn next(&mut self, graph: &Editor) -> Option<Match> {
        loop {
            let mut found = None;
            if self.bound.len() == self.pattern.steps.len() {
                found = self.pattern.complete(graph, &self.bound);
            } else if let Some(id) = self.candidate(graph) {
                self.bound.push(id);
                self.tried = None;
                continue;
            }
            self.tried = Some(self.bound.pop()?);
            if found.is_some() {
                return found;
            }
        }
    }

    fn candidate(&self, graph: &Editor) -> Option<NodeId> {
        let (own, link) = &self.pattern.steps[self.bound.len()];
        let first = self.tried.map_or(NodeId(0), |tried| NodeId(tried.0 + 1));
        let fits = |id: &NodeId| {
            (first..self.limit).contains(id) && !self.bound.contains(id) && self.pattern.is_alike(*own, graph, *id)
        };
        let (tensor, at) = match *link {
            Link::Root => return Some(self.root).filter(fits),
            Link::Feeds { step, input } => return Some(graph.input(self.bound[step], input)?.node).filter(fits),
            Link::Reads { step, output, at } => (self.bound[step].port(output), at),
            Link::Shares { step, input, at } => (graph.input(self.bound[step], input)?, at),
        };
        let readers = graph.at(tensor.node).outputs[tensor.index].readers.range(first.port(0)..self.limit.port(0));
        readers.filter(|reader| reader.index == at).map(|reader| reader.node).find(fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Node;

    /// A chain of unary operators. The result has the input, then each operator's output.
    fn chain(op_types: &[&str]) -> (Editor, Vec<Port>) {
        let mut graph = Editor::new("chain");
        let mut tensors = vec![graph.add_input("x").unwrap()];
        for &op_type in op_types {
            let node = Node { op_type: op_type.into(), ..Node::default() };
            tensors.push(graph.add_node(node, &[tensors.last().copied()], 1).unwrap().port(0));
        }
        graph.add_output(tensors[op_types.len()]).unwrap();
        (graph, tensors)
    }

    #[test]
    fn a_match_needs_the_same_types_and_no_other_reader_inside() {
        let pattern = Pattern::new(chain(&["Exp", "Log"]).0, Vec::new(), Comparisons::default()).unwrap();
        let (mut graph, tensors) = chain(&["Neg", "Log", "Exp", "Log"]);
        let find = |graph: &Editor, root: Port| pattern.search(root.node, NodeId(graph.entries.len())).next(graph);
        assert!(find(&graph, tensors[2]).is_none());
        let found = find(&graph, tensors[4]).unwrap();
        assert_eq!((found.inputs, found.outputs), (vec![Some(tensors[2])], vec![tensors[4]]));
        graph.add_output(tensors[3]).unwrap();
        assert!(find(&graph, tensors[4]).is_none());
    }

    #[test]
    fn nodes_with_an_outside_path_between_them_cannot_fuse() {
        let (graph, tensors) = chain(&["Neg", "Exp", "Log"]);
        assert!(graph.can_fuse(&[tensors[1].node, tensors[2].node]));
        assert!(!graph.can_fuse(&[tensors[1].node, tensors[3].node]));
    }
}
