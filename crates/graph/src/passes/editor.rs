//! A graph in the form that passes read and edit: everything is a node, and edges can be followed both ways.
//!
//! Inputs are `Data` nodes, constants are `Constant` nodes, and one `NetOutput` node reads the outputs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::attributes::{Attribute, Attributes};
use crate::ir::{Declared, Node};
use crate::onnx::limits::MAX_NODES;
use tensor::ensure;
use tensor::{Error, Result, Tensor};

/// The opset of new nodes in a graph that belongs to no model, or to one that imports no ONNX opset.
pub const DEFAULT_OPSET: i64 = 17;
const MAX_PORTS: usize = MAX_NODES;
/// Removed nodes count too, so a pass that adds nodes without end is stopped.
const MAX_ENTRIES: usize = 4 * MAX_NODES;

/// Stays valid, and is never reused, for as long as its editor lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub usize);

/// One output of a node, that is, a tensor; or, in a list of readers, one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Port {
    pub node: NodeId,
    pub index: usize,
}

impl NodeId {
    pub fn port(self, index: usize) -> Port {
        Port { node: self, index }
    }
}

#[derive(Clone, Default)]
pub struct Output {
    pub name: String,
    pub declared: Option<Declared>,
    /// An optional output that the source left out. It comes to exist if something reads it.
    pub(super) omitted: bool,
    pub readers: BTreeSet<Port>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Outputs,
    Operator,
    Removed,
}

#[derive(Clone)]
pub struct Entry {
    /// Its own wiring is unused here. An opset of 0 stands for the editor's.
    pub node: Node,
    /// The node's operands, so the values that its subgraphs capture come last.
    pub inputs: Vec<Option<Port>>,
    pub outputs: Vec<Output>,
    pub(super) role: Role,
    /// Never above a reader's, which keeps a search for cycles local.
    pub(super) rank: usize,
}

impl Entry {
    pub(super) fn is_constant(&self) -> bool {
        self.node.is("Constant")
    }

    /// Neither an input, a constant nor the list of outputs.
    pub(super) fn computes(&self) -> bool {
        self.role == Role::Operator && !self.is_constant()
    }

    /// The inputs, without those left out at the end.
    pub(super) fn given_inputs(&self) -> &[Option<Port>] {
        &self.inputs[..self.inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1)]
    }

    pub(super) fn readers(&self) -> impl Iterator<Item = Port> + '_ {
        self.outputs.iter().flat_map(|output| output.readers.iter().copied())
    }
}

/// The editor is never locked while a pass is called.
pub type SharedEditor = Arc<Mutex<Editor>>;

#[derive(Clone)]
pub struct Editor {
    pub name: String,
    /// Tells this graph's nodes from those of others. A clone has the same nodes, and keeps it.
    pub serial: u32,
    pub opset: i64,
    /// Goes before the names that are made up for new nodes.
    pub(super) author: String,
    pub(super) entries: Vec<Entry>,
    pub(super) inputs: Vec<NodeId>,
    pub(super) changed: bool,
}

impl Editor {
    pub const OUTPUTS: NodeId = NodeId(0);

    pub fn new(name: &str) -> Self {
        static SERIALS: AtomicU32 = AtomicU32::new(1);
        let node = Node { name: "NetOutput".to_owned(), op_type: "NetOutput".to_owned(), ..Node::default() };
        Self {
            name: name.to_owned(),
            serial: SERIALS.fetch_add(1, Relaxed),
            opset: DEFAULT_OPSET,
            author: String::new(),
            entries: vec![Entry {
                node,
                inputs: Vec::new(),
                outputs: Vec::new(),
                role: Role::Outputs,
                rank: usize::MAX,
            }],
            inputs: Vec::new(),
            changed: false,
        }
    }

    /// Refuses a node that has been removed.
    pub fn entry(&self, id: NodeId) -> Result<&Entry> {
        let entry = self.entries.get(id.0).ok_or_else(|| Error::invalid("the graph has no such node"))?;
        ensure!(entry.role != Role::Removed, "{} has been removed", entry.node.label());
        Ok(entry)
    }

    pub fn output(&self, port: Port) -> Result<&Output> {
        let entry = self.entry(port.node)?;
        let missing = || Error::invalid(format!("{} has no output {}", entry.node.label(), port.index));
        entry.outputs.get(port.index).ok_or_else(missing)
    }

    pub(super) fn at(&self, id: NodeId) -> &Entry {
        &self.entries[id.0]
    }

    pub(super) fn output_mut(&mut self, port: Port) -> &mut Output {
        &mut self.entries[port.node.0].outputs[port.index]
    }

    /// Oldest first, with the list of outputs last.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        let ids = (1..self.entries.len()).map(NodeId).chain([Self::OUTPUTS]);
        ids.filter(|&id| self.at(id).role != Role::Removed)
    }

    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Port> + '_ {
        self.inputs.iter().map(|id| id.port(0))
    }

    pub fn outputs(&self) -> &[Option<Port>] {
        &self.at(Self::OUTPUTS).inputs
    }

    pub fn input(&self, id: NodeId, index: usize) -> Option<Port> {
        self.at(id).inputs.get(index).copied().flatten()
    }

    pub fn opset_of(&self, node: &Node) -> i64 {
        match node.opset {
            0 if node.domain.is_empty() => self.opset,
            0 => 1,
            stated => stated,
        }
    }

    pub fn constant(&self, port: Port) -> Option<Tensor> {
        let entry = self.at(port.node);
        entry.is_constant().then(|| entry.node.attributes.constant().ok())?
    }

    /// A tensor's type, as far as it is known.
    pub fn declared(&self, port: Port) -> Option<Declared> {
        let of_constant = self.constant(port).map(|tensor| tensor.ty().into());
        of_constant.or_else(|| self.at(port.node).outputs[port.index].declared.clone())
    }

    pub fn declare(&mut self, port: Port, declared: Option<Declared>) -> Result<()> {
        self.output(port)?;
        self.output_mut(port).declared = declared;
        Ok(())
    }

    pub fn add_input(&mut self, name: &str) -> Result<Port> {
        let id =
            self.add_node(Node { name: name.to_owned(), op_type: "Data".to_owned(), ..Node::default() }, &[], 1)?;
        let entry = &mut self.entries[id.0];
        entry.role = Role::Input;
        entry.outputs[0].name.clone_from(&entry.node.name);
        self.inputs.push(id);
        Ok(id.port(0))
    }

    pub fn add_output(&mut self, tensor: Port) -> Result<()> {
        self.output(tensor)?;
        self.entries[Self::OUTPUTS.0].inputs.push(None);
        self.set_input(Self::OUTPUTS.port(self.outputs().len() - 1), Some(tensor))
    }

    pub fn add_constant(&mut self, name: &str, tensor: Tensor) -> Result<Port> {
        let attributes = Attributes::default().with("value", tensor);
        let node = Node { name: name.to_owned(), op_type: "Constant".to_owned(), attributes, ..Node::default() };
        Ok(self.add_node(node, &[], 1)?.port(0))
    }

    pub fn add_node(&mut self, mut node: Node, inputs: &[Option<Port>], outputs: usize) -> Result<NodeId> {
        ensure!(!node.op_type.is_empty(), "a node needs an operator type");
        ensure!(outputs <= MAX_PORTS, "a node cannot have {outputs} outputs; the limit is {MAX_PORTS}");
        ensure!(self.entries.len() < MAX_ENTRIES, "the graph has grown to the limit of {MAX_ENTRIES} nodes");
        inputs.iter().flatten().try_for_each(|&port| self.output(port).map(drop))?;
        let id = NodeId(self.entries.len());
        if node.name.is_empty() {
            node.name = format!("{}{}_{}", self.author, node.op_type, id.0);
        }
        let output = |index| Output { name: format!("{}:{index}", node.name), ..Output::default() };
        let outputs = (0..outputs).map(output).collect();
        self.entries.push(Entry { node, inputs: vec![None; inputs.len()], outputs, role: Role::Operator, rank: 0 });
        inputs.iter().enumerate().for_each(|(index, &source)| self.connect(id.port(index), source));
        self.changed = true;
        Ok(id)
    }

    /// `None` leaves the input out. An operator's list of inputs grows as needed.
    pub fn set_input(&mut self, input: Port, source: Option<Port>) -> Result<()> {
        source.map(|port| self.output(port)).transpose()?;
        let entry = self.entry(input.node)?;
        if input.index >= entry.inputs.len() {
            let grows = entry.computes() && entry.node.subgraphs.is_empty() && input.index < MAX_PORTS;
            ensure!(grows, "{} has no input {}", entry.node.label(), input.index);
            self.entries[input.node.0].inputs.resize(input.index + 1, None);
        }
        self.connect(input, source);
        Ok(())
    }

    /// `None` removes the attribute.
    pub fn set_attribute(&mut self, id: NodeId, name: &str, value: Option<Attribute>) -> Result<()> {
        let entry = self.entry(id)?;
        ensure!(entry.role == Role::Operator, "{} cannot have attributes", entry.node.label());
        let attributes = &mut self.entries[id.0].node.attributes.0;
        match value {
            Some(value) => attributes.insert(name.to_owned(), value),
            None => attributes.remove(name),
        };
        self.changed = true;
        Ok(())
    }

    /// Makes the readers of `from` read `to`, except for the node that makes `to`, so that it can be put in between.
    pub fn redirect(&mut self, from: Port, to: Port) -> Result<()> {
        self.output(to)?;
        let readers: Vec<_> =
            self.output(from)?.readers.iter().copied().filter(|reader| reader.node != to.node).collect();
        readers.into_iter().for_each(|reader| self.connect(reader, Some(to)));
        Ok(())
    }

    /// The node's readers must be connected elsewhere before the graph is used.
    pub fn remove(&mut self, id: NodeId) -> Result<()> {
        let entry = self.entry(id)?;
        ensure!(entry.role == Role::Operator, "{} cannot be removed", entry.node.label());
        (0..entry.inputs.len()).for_each(|index| self.connect(id.port(index), None));
        self.entries[id.0].role = Role::Removed;
        self.changed = true;
        Ok(())
    }

    /// The source nodes behind these nodes, which may have been removed.
    pub(super) fn origins(&self, nodes: &[NodeId]) -> Vec<String> {
        let of_node = |&id: &NodeId| {
            let Node { name, origins, .. } = &self.at(id).node;
            if origins.is_empty() { std::slice::from_ref(name) } else { origins }
        };
        let mut seen = BTreeSet::new();
        nodes.iter().flat_map(of_node).filter(|&name| seen.insert(name)).cloned().collect()
    }

    /// Records, for dumps and profiles, that `after` do the work of `before`.
    pub fn note_fusion(&mut self, before: &[NodeId], after: &[NodeId]) -> Result<()> {
        ensure!(before.iter().chain(after).all(|id| id.0 < self.entries.len()), "the graph has no such node");
        let origins = self.origins(before);
        after.iter().for_each(|id| self.entries[id.0].node.origins.clone_from(&origins));
        Ok(())
    }

    pub(super) fn connect(&mut self, input: Port, source: Option<Port>) {
        if let Some(old) = std::mem::replace(&mut self.entries[input.node.0].inputs[input.index], source) {
            self.output_mut(old).readers.remove(&input);
        }
        if let Some(source) = source {
            self.output_mut(source).readers.insert(input);
            self.raise(input.node, self.at(source.node).rank);
        }
        self.changed = true;
    }

    /// Lifts a node, and all that depend on it, to at least this rank.
    pub(super) fn raise(&mut self, id: NodeId, rank: usize) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let entry = &mut self.entries[id.0];
            if entry.rank < rank {
                entry.rank = rank;
                pending.extend(entry.readers().map(|reader| reader.node));
            }
        }
    }
}
