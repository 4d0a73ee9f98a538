//! Replaces the sequences inside a graph by the tensors that they are made of. The engine has only tensors.

use std::collections::HashMap;

use super::{Graph, Node, Subgraph, Value, ValueId};
use crate::ops::Attributes;
use crate::ops::registry::{LATEST_OPSET, OWN_DOMAIN};
use crate::tensor::Tensor;

/// An attribute of Loop: its last outputs are concatenated along these axes instead of stacked.
pub const JOINED_AXES: &str = "softacl_joined_axes";

const MAKERS: [&str; 3] = ["SequenceEmpty", "SequenceConstruct", "SplitToSequence"];
/// A Loop's trip count and condition come before its carried values, as do its body's counter and condition.
pub const LOOP_CONTROLS: usize = 2;

#[derive(Clone)]
enum Sequence {
    Parts(Vec<Part>),
    /// The inputs and attributes of a SplitToSequence.
    Split {
        data: ValueId,
        split: Option<ValueId>,
        attributes: Attributes,
    },
}

#[derive(Clone, PartialEq)]
enum Part {
    Tensor(ValueId),
    /// What every trip of the Loop at this position appends, in terms of its body.
    Trips {
        node: usize,
        appended: Vec<Part>,
    },
    /// In a body: all that the Loop's input at this position holds when the trip starts.
    Earlier(usize),
}

type Sequences = HashMap<ValueId, Sequence>;

/// Leaves the graph as it is if any sequence has a use that cannot be lowered; its operators are then refused.
pub fn lower(graph: &mut Graph) {
    if makes_sequences(graph)
        && let Some((lowered, sequences)) = Lowering::run(graph.clone(), Sequences::new())
        && !lowered.outputs.iter().any(|output| sequences.contains_key(output))
    {
        *graph = lowered;
    }
}

fn makes_sequences(graph: &Graph) -> bool {
    let inside = |node: &Node| node.subgraphs.iter().any(|subgraph| makes_sequences(&subgraph.graph));
    graph.nodes.iter().any(|node| MAKERS.iter().any(|maker| node.is(maker)) || inside(node))
}

impl Sequence {
    fn into_parts(self) -> Option<Vec<Part>> {
        if let Self::Parts(parts) = self { Some(parts) } else { None }
    }

    /// The values that it is made of, unless a loop adds to it.
    fn values_mut(&mut self) -> Option<Vec<&mut ValueId>> {
        match self {
            Self::Split { data, split, .. } => Some([data].into_iter().chain(split).collect()),
            Self::Parts(parts) => {
                parts.iter_mut().map(|part| if let Part::Tensor(value) = part { Some(value) } else { None }).collect()
            }
        }
    }
}

fn tensors(parts: &[Part]) -> Option<Vec<ValueId>> {
    parts.iter().map(|part| if let Part::Tensor(value) = part { Some(*value) } else { None }).collect()
}

/// Every method gives `None` for a use that it cannot lower.
struct Lowering {
    graph: Graph,
    sequences: Sequences,
    /// The last reader takes a sequence over, so that a long chain of appends copies nothing.
    reads_left: Vec<usize>,
}

impl Lowering {
    /// `sequences` are those among the inputs. Also gives the sequences among the outputs.
    fn run(mut graph: Graph, sequences: Sequences) -> Option<(Graph, Sequences)> {
        let nodes = std::mem::take(&mut graph.nodes);
        let mut reads_left = vec![0; graph.values.len()];
        nodes.iter().flat_map(Node::reads).chain(graph.outputs.iter().copied()).for_each(|id| reads_left[id.0] += 1);
        let mut lowering = Self { graph, sequences, reads_left };
        nodes.into_iter().try_for_each(|node| lowering.add(node))?;
        Some((lowering.graph, lowering.sequences))
    }

    fn is_sequence(&self, value: Option<ValueId>) -> bool {
        value.is_some_and(|value| self.sequences.contains_key(&value))
    }

    fn read(&mut self, value: ValueId) -> Option<Sequence> {
        self.reads_left[value.0] -= 1;
        if self.reads_left[value.0] == 0 { self.sequences.remove(&value) } else { self.sequences.get(&value).cloned() }
    }

    fn add(&mut self, node: Node) -> Option<()> {
        if !node.subgraphs.is_empty() {
            return self.add_control_flow(node);
        }
        let makes = MAKERS.iter().any(|maker| node.is(maker));
        if !makes && !node.inputs.iter().any(|&input| self.is_sequence(input)) {
            self.graph.nodes.push(node);
            return Some(());
        }
        let input = |position: usize| node.inputs.get(position).copied().flatten();
        let ([Some(output)], "") = (&node.outputs[..], node.domain.as_str()) else { return None };
        if node.inputs.iter().skip(usize::from(!makes)).any(|&other| self.is_sequence(other)) {
            return None;
        }
        let sequence = match node.op_type.as_str() {
            "SequenceEmpty" | "SequenceConstruct" => {
                Sequence::Parts(node.inputs.iter().map(|input| input.map(Part::Tensor)).collect::<Option<_>>()?)
            }
            "SplitToSequence" => Sequence::Split { data: input(0)?, split: input(1), attributes: node.attributes },
            "Identity" => self.read(input(0)?)?,
            "SequenceInsert" => {
                let mut parts = self.read(input(0)?)?.into_parts()?;
                let place = input(2).map_or(Some(parts.len()), |position| self.place(&parts, position))?;
                parts.insert(place, Part::Tensor(input(1)?));
                Sequence::Parts(parts)
            }
            "SequenceErase" => {
                let mut parts = self.read(input(0)?)?.into_parts()?;
                let place = input(1).map_or(parts.len().checked_sub(1), |position| self.place(&parts, position))?;
                matches!(parts.get(place)?, Part::Tensor(_)).then(|| parts.remove(place))?;
                Sequence::Parts(parts)
            }
            _ => return self.add_reader(&node, input(0)?, input(1), *output),
        };
        self.sequences.insert(*output, sequence);
        Some(())
    }

    /// Resolves a constant position, from 0 to the length, in a list of tensors.
    fn place(&self, parts: &[Part], position: ValueId) -> Option<usize> {
        let position = self.graph.value(position).constant.as_ref()?.view().scalar_i64().ok()?;
        let place = usize::try_from(if position < 0 { position + parts.len() as i64 } else { position }).ok()?;
        (place <= parts.len() && parts.iter().all(|part| matches!(part, Part::Tensor(_)))).then_some(place)
    }

    /// Lowers a node that makes the tensor `output` from a sequence.
    fn add_reader(&mut self, node: &Node, sequence: ValueId, position: Option<ValueId>, output: ValueId) -> Option<()> {
        let sequence = self.read(sequence)?;
        let place =
            if let Sequence::Parts(parts) = &sequence { position.and_then(|at| self.place(parts, at)) } else { None };
        let mut builder = Builder { graph: &mut self.graph, name: &node.name };
        let none = Attributes::default();
        let result = match (node.op_type.as_str(), sequence) {
            ("SequenceAt", Sequence::Split { data, split, attributes }) => {
                builder.node(OWN_DOMAIN, "SplitPart", vec![Some(data), split, position], attributes)
            }
            ("SequenceLength", Sequence::Split { data, split, attributes }) => {
                builder.node(OWN_DOMAIN, "SplitCount", vec![Some(data), split], attributes)
            }
            ("SequenceAt", Sequence::Parts(parts)) => match (place.and_then(|place| parts.get(place)), &parts[..]) {
                (Some(&Part::Tensor(chosen)), _) => chosen,
                (_, [Part::Trips { appended, .. }]) if appended.len() == 1 => {
                    let stacked = builder.join(&parts, 0, true)?;
                    builder.node("", "Gather", vec![Some(stacked), position], none.clone())
                }
                _ => {
                    let inputs = [position].into_iter().chain(tensors(&parts)?.into_iter().map(Some)).collect();
                    builder.node(OWN_DOMAIN, "Pick", inputs, none.clone())
                }
            },
            ("SequenceLength", Sequence::Parts(parts)) => {
                builder.graph.add_constant(&node.name, Tensor::new(&[], vec![tensors(&parts)?.len() as i64]))
            }
            ("ConcatFromSequence", Sequence::Parts(parts)) => {
                let new_axis = node.attributes.flag_or("new_axis", false).ok()?;
                builder.join(&parts, node.attributes.int("axis").ok()??, new_axis)?
            }
            _ => return None,
        };
        builder.node("", "Identity", vec![Some(result)], none);
        self.graph.nodes.last_mut()?.outputs = vec![Some(output)];
        Some(())
    }

    /// Subgraphs may capture sequences, and a Loop may carry those that it only appends to.
    fn add_control_flow(&mut self, mut node: Node) -> Option<()> {
        let carried: Vec<usize> = (0..node.inputs.len()).filter(|&at| self.is_sequence(node.inputs[at])).collect();
        if carried.first().is_some_and(|&first| !node.is("Loop") || node.subgraphs.len() > 1 || first < LOOP_CONTROLS) {
            return None;
        }
        for subgraph in &mut node.subgraphs {
            let mut inherited = self.capture_parts(subgraph)?;
            let own_inputs = subgraph.graph.inputs.len() - subgraph.captures.len();
            for &position in carried.iter().rev() {
                let input = (position < own_inputs).then(|| subgraph.graph.inputs.remove(position))?;
                inherited.insert(input, Sequence::Parts(vec![Part::Earlier(position)]));
            }
            let (mut body, results) = Self::run(std::mem::take(&mut subgraph.graph), inherited)?;
            for &position in carried.iter().rev() {
                let output = (position <= body.outputs.len()).then(|| body.outputs.remove(position - 1))?;
                let Some(Sequence::Parts(parts)) = results.get(&output) else { return None };
                let appended = parts.strip_prefix(&[Part::Earlier(position)])?.to_vec();
                let mut parts = self.read(node.inputs.remove(position)?)?.into_parts()?;
                if !appended.is_empty() {
                    parts.push(Part::Trips { node: self.graph.nodes.len(), appended });
                }
                let listed = position - LOOP_CONTROLS;
                if let Some(result) = (listed < node.outputs.len()).then(|| node.outputs.remove(listed)).flatten() {
                    self.sequences.insert(result, Sequence::Parts(parts));
                }
            }
            if body.outputs.iter().any(|output| results.contains_key(output)) {
                return None;
            }
            subgraph.graph = body;
        }
        self.graph.nodes.push(node);
        Some(())
    }

    /// Makes a subgraph capture the tensors of each sequence that it captures, and restates those sequences for it.
    fn capture_parts(&mut self, subgraph: &mut Subgraph) -> Option<Sequences> {
        let Subgraph { graph, captures, .. } = subgraph;
        let inner = graph.inputs.split_off(graph.inputs.len() - captures.len());
        let mut inherited = Sequences::new();
        for (outer, inner) in std::mem::take(captures).into_iter().zip(inner) {
            if !self.is_sequence(Some(outer)) {
                captures.push(outer);
                graph.inputs.push(inner);
                continue;
            }
            let mut sequence = self.read(outer)?;
            for value in sequence.values_mut()? {
                captures.push(*value);
                *value = graph.add_value(Value { constant: None, ..self.graph.value(*value).clone() });
                graph.inputs.push(*value);
            }
            inherited.insert(inner, sequence);
        }
        Some(inherited)
    }
}

/// Adds nodes under the name of the one that they stand for.
struct Builder<'a> {
    graph: &'a mut Graph,
    name: &'a str,
}

impl Builder<'_> {
    fn value(&mut self) -> ValueId {
        self.graph.add_value(Value { name: format!("{}/{}", self.name, self.graph.values.len()), ..Value::default() })
    }

    fn node(&mut self, domain: &str, op_type: &str, inputs: Vec<Option<ValueId>>, attributes: Attributes) -> ValueId {
        let output = self.value();
        let (name, domain, op_type) = (self.name.to_owned(), domain.to_owned(), op_type.to_owned());
        let (opset, outputs) = (if domain.is_empty() { LATEST_OPSET } else { 1 }, vec![Some(output)]);
        self.graph.nodes.push(Node { name, domain, op_type, opset, inputs, outputs, attributes, ..Node::default() });
        output
    }

    /// ConcatFromSequence. A loop joins its own pieces as it goes, in a further output.
    fn join(&mut self, parts: &[Part], axis: i64, new_axis: bool) -> Option<ValueId> {
        let mut inputs = Vec::new();
        for part in parts {
            inputs.push(Some(match part {
                Part::Earlier(_) => return None,
                Part::Tensor(value) if !new_axis => *value,
                Part::Tensor(value) => {
                    let axes = self.graph.add_constant(format!("{}/axis", self.name), Tensor::vector(vec![axis]));
                    self.node("", "Unsqueeze", vec![Some(*value), Some(axes)], Attributes::default())
                }
                Part::Trips { node, appended } => {
                    let joined = self.value();
                    let node = &mut self.graph.nodes[*node];
                    let body = &mut node.subgraphs[0].graph;
                    let piece = Builder { graph: body, name: self.name }.join(appended, axis, new_axis)?;
                    node.outputs.resize(body.outputs.len().checked_sub(1)?, None);
                    node.outputs.push(Some(joined));
                    body.outputs.push(piece);
                    let axes = [node.attributes.ints(JOINED_AXES).ok()?.unwrap_or_default(), &[axis]].concat();
                    node.attributes.0.insert(JOINED_AXES.to_owned(), axes.into());
                    joined
                }
            }));
        }
        Some(self.node("", "Concat", inputs, Attributes::default().with("axis", axis)))
    }
}
