//! Replaces the sequences inside a graph by the tensors that they are made of. The engine has only tensors.

mod builder;

use std::collections::HashMap;

pub use builder::JOINED_AXES;
use builder::{Builder, Joining, Part};

use crate::attributes::Attributes;
use crate::frontend::OWN_DOMAIN;
use crate::ir::{Graph, Node, Subgraph, Value, ValueId};
use tensor::Tensor;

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

    /// The values that it is made of, unless a subgraph adds to it.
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
        let reads_left = graph.read_counts();
        let nodes = std::mem::take(&mut graph.nodes);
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
            return if node.is("If") { self.add_branches(node) } else { self.add_loop(node) };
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
                (_, [Part::Inner { added, .. }]) if matches!(&added[..], [trip] if matches!(trip[..], [Part::Tensor(_)])) =>
                {
                    let stacked = builder.join(&parts, Joining { axis: 0, new_axis: true, partial: false })?;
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
            ("ConcatFromSequence", sequence) => {
                let (axis, new_axis) =
                    (node.attributes.int("axis").ok()??, node.attributes.flag_or("new_axis", false).ok()?);
                match sequence {
                    Sequence::Parts(parts) => builder.join(&parts, Joining { axis, new_axis, partial: false })?,
                    Sequence::Split { data, split, attributes } => {
                        let attributes = attributes.with("join_axis", axis).with("new_axis", i64::from(new_axis));
                        builder.node(OWN_DOMAIN, "SplitJoin", vec![Some(data), split], attributes)
                    }
                }
            }
            _ => return None,
        };
        builder.node("", "Identity", vec![Some(result)], none);
        self.graph.nodes.last_mut()?.outputs = vec![Some(output)];
        Some(())
    }

    /// Branches may give sequences of their own, or both add to the end of one from outside.
    fn add_branches(&mut self, mut node: Node) -> Option<()> {
        let mut lowered = Vec::new();
        for subgraph in &mut node.subgraphs {
            let (inherited, hidden) = self.capture(subgraph)?;
            let (branch, results) = Self::run(std::mem::take(&mut subgraph.graph), inherited)?;
            (branch.outputs.len() == node.outputs.len()).then(|| subgraph.graph = branch)?;
            lowered.push((results, hidden));
        }
        for index in (0..node.outputs.len()).rev() {
            let mut branches = node.subgraphs.iter().zip(&lowered);
            if !branches.any(|(subgraph, (results, _))| results.contains_key(&subgraph.graph.outputs[index])) {
                continue;
            }
            let (mut starts, mut added) = (Vec::new(), Vec::new());
            for (subgraph, (results, hidden)) in node.subgraphs.iter_mut().zip(&lowered) {
                let mut parts = results.get(&subgraph.graph.outputs.remove(index))?.clone().into_parts()?;
                let start = if let Some(Part::Earlier(input)) = parts.first() { hidden.get(input) } else { None };
                starts.push(start.map_or_else(Vec::new, Vec::clone));
                added.push(parts.split_off(usize::from(start.is_some())));
            }
            let mut parts = starts.pop().filter(|last| starts.iter().all(|start| start == last))?;
            parts.push(Part::Inner { node: self.graph.nodes.len(), added });
            self.sequences.extend(node.outputs.remove(index).map(|output| (output, Sequence::Parts(parts))));
        }
        self.push_lowered(node)
    }

    /// A Loop may carry sequences that it only appends to.
    fn add_loop(&mut self, mut node: Node) -> Option<()> {
        let carried: Vec<usize> = (0..node.inputs.len()).filter(|&at| self.is_sequence(node.inputs[at])).collect();
        if carried.first().is_some_and(|&first| !node.is("Loop") || node.subgraphs.len() > 1 || first < LOOP_CONTROLS) {
            return None;
        }
        for subgraph in &mut node.subgraphs {
            let (mut inherited, _) = self.capture(subgraph)?;
            let own_inputs = subgraph.graph.inputs.len() - subgraph.captures.len();
            let mut inputs = Vec::new();
            for &position in carried.iter().rev() {
                let input = (position < own_inputs).then(|| subgraph.graph.inputs.remove(position))?;
                inherited.insert(input, Sequence::Parts(vec![Part::Earlier(input)]));
                inputs.push((position, input));
            }
            let (mut body, results) = Self::run(std::mem::take(&mut subgraph.graph), inherited)?;
            for (position, input) in inputs {
                let output = (position <= body.outputs.len()).then(|| body.outputs.remove(position - 1))?;
                let Some(Sequence::Parts(parts)) = results.get(&output) else { return None };
                let appended = parts.strip_prefix(&[Part::Earlier(input)])?.to_vec();
                let mut parts = self.read(node.inputs.remove(position)?)?.into_parts()?;
                if !appended.is_empty() {
                    parts.push(Part::Inner { node: self.graph.nodes.len(), added: vec![appended] });
                }
                let listed = position - LOOP_CONTROLS;
                let result = (listed < node.outputs.len()).then(|| node.outputs.remove(listed)).flatten();
                self.sequences.extend(result.map(|result| (result, Sequence::Parts(parts))));
            }
            if body.outputs.iter().any(|output| results.contains_key(output)) {
                return None;
            }
            subgraph.graph = body;
        }
        self.push_lowered(node)
    }

    fn push_lowered(&mut self, node: Node) -> Option<()> {
        node.inputs.iter().all(|&input| !self.is_sequence(input)).then(|| self.graph.nodes.push(node))
    }

    /// Makes a subgraph capture the tensors of each sequence that it captures, and restates those sequences for it.
    /// One that another subgraph adds to stays hidden behind [`Part::Earlier`]; its parts are given too.
    fn capture(&mut self, subgraph: &mut Subgraph) -> Option<(Sequences, HashMap<ValueId, Vec<Part>>)> {
        let Subgraph { graph, captures, .. } = subgraph;
        let inner = graph.inputs.split_off(graph.inputs.len() - captures.len());
        let (mut inherited, mut hidden) = (Sequences::new(), HashMap::new());
        for (outer, inner) in std::mem::take(captures).into_iter().zip(inner) {
            if !self.is_sequence(Some(outer)) {
                captures.push(outer);
                graph.inputs.push(inner);
                continue;
            }
            let mut sequence = self.read(outer)?;
            let Some(values) = sequence.values_mut() else {
                hidden.insert(inner, sequence.into_parts()?);
                inherited.insert(inner, Sequence::Parts(vec![Part::Earlier(inner)]));
                continue;
            };
            for value in values {
                captures.push(*value);
                *value = graph.add_value(Value { constant: None, ..self.graph.value(*value).clone() });
                graph.inputs.push(*value);
            }
            inherited.insert(inner, sequence);
        }
        Some((inherited, hidden))
    }
}
