//! Between the graph IR and the editor.

use super::editor::{Editor, NodeId, Port, Role};
use super::types::infer_types;
use crate::ir::{Graph, Node, Value, ValueId};
use crate::onnx::sort_nodes;
use crate::resolver::Resolver;
use ops::engine::Operand;
use tensor::ensure;
use tensor::{Error, Result};

/// The value of each output of each entry.
type Numbering = Vec<Vec<Option<ValueId>>>;

impl Editor {
    /// `graph` must be valid. New nodes get `opset` and are named after `author`.
    pub fn of(graph: &Graph, opset: i64, author: &str) -> Result<Self> {
        let mut editor = Self::new(&graph.name);
        let mut ports = vec![None; graph.values.len()];
        for &id in &graph.inputs {
            ports[id.0] = Some(editor.add_input(&graph.value(id).name)?);
        }
        for (value, port) in graph.values.iter().zip(&mut ports) {
            if let Some(tensor) = &value.constant {
                *port = Some(editor.add_constant(&value.name, tensor.clone())?);
            }
        }
        for (position, node) in graph.nodes.iter().enumerate() {
            let inputs: Vec<_> = node.operands().map(|id| ports[id?.0]).collect();
            let added = editor.add_node(node.clone(), &inputs, node.outputs.len())?;
            editor.raise(added, position + 1);
            for (index, output) in node.outputs.iter().enumerate() {
                match output {
                    Some(id) => ports[id.0] = Some(added.port(index)),
                    None => editor.output_mut(added.port(index)).omitted = true,
                }
            }
        }
        for (value, port) in graph.values.iter().zip(&ports) {
            if let Some(port) = *port {
                let output = editor.output_mut(port);
                (output.name, output.declared) = (value.name.clone(), value.declared.clone());
            }
        }
        graph.outputs.iter().filter_map(|id| ports[id.0]).try_for_each(|port| editor.add_output(port))?;
        (editor.opset, editor.author, editor.changed) = (opset, format!("{author}/"), false);
        Ok(editor)
    }

    /// Refuses loose ends and cycles. The result has no variables or ties.
    pub fn to_graph(&self) -> Result<Graph> {
        self.numbered().map(|(graph, _)| graph)
    }

    /// Types every tensor that follows from the inputs' types. Unknown operators are passed over.
    pub fn infer(&mut self, resolver: &dyn Resolver) -> Result<()> {
        let inputs: Vec<_> = self.inputs().map(|port| self.operand(port)).collect();
        self.infer_from(inputs, resolver)
    }

    pub(super) fn infer_from(&mut self, inputs: Vec<Option<Operand>>, resolver: &dyn Resolver) -> Result<()> {
        let (graph, numbering) = self.numbered()?;
        let types = infer_types(&graph, inputs, resolver)?;
        for (entry, ids) in self.entries.iter_mut().zip(numbering) {
            for (output, id) in entry.outputs.iter_mut().zip(ids) {
                if let Some(ty) = id.and_then(|id| types[id.0].as_ref()) {
                    output.declared = Some(ty.into());
                }
            }
        }
        Ok(())
    }

    /// A tensor as inference sees it, if its shape is fixed.
    pub(super) fn operand(&self, port: Port) -> Option<Operand> {
        self.constant(port).map(Operand::from).or_else(|| Some(self.declared(port)?.fixed()?.into()))
    }

    fn numbered(&self) -> Result<(Graph, Numbering)> {
        let mut graph = Graph { name: self.name.clone(), ..Graph::default() };
        let mut numbering = vec![Vec::new(); self.entries.len()];
        for id in self.nodes() {
            numbering[id.0] =
                self.add_values(id, &mut graph).map_err(|error| error.within(self.at(id).node.label()))?;
        }
        let mut operators: Vec<_> = self.nodes().filter(|&id| self.at(id).computes()).collect();
        operators.sort_by_key(|&id| self.at(id).rank);
        for id in operators {
            let node = self.wired(id, &numbering).map_err(|error| error.within(self.at(id).node.label()))?;
            graph.nodes.push(node);
        }
        graph.inputs = self.inputs.iter().filter_map(|id| numbering[id.0][0]).collect();
        for (position, &port) in self.outputs().iter().enumerate() {
            let id = self.connected(port, &numbering).map_err(|error| error.within(format!("output {position}")))?;
            graph.outputs.push(id);
        }
        sort_nodes(&mut graph)?;
        Ok((graph, numbering))
    }

    fn add_values(&self, id: NodeId, graph: &mut Graph) -> Result<Vec<Option<ValueId>>> {
        let entry = self.at(id);
        let constant = entry.is_constant().then(|| entry.node.attributes.constant()).transpose()?;
        let values = entry.outputs.iter().enumerate().map(|(index, output)| {
            let exists = !output.omitted || !output.readers.is_empty();
            let declared = self.declared(id.port(index));
            exists.then(|| graph.add_value(Value { name: output.name.clone(), declared, constant: constant.clone() }))
        });
        Ok(values.collect())
    }

    fn wired(&self, id: NodeId, numbering: &Numbering) -> Result<Node> {
        let entry = self.at(id);
        let mut node = entry.node.clone();
        node.opset = self.opset_of(&node);
        let captured: usize = node.subgraphs.iter().map(|subgraph| subgraph.captures.len()).sum();
        let (inputs, captures) = entry.inputs.split_at(entry.inputs.len() - captured);
        let optional = |&port: &Option<Port>| port.map(|_| self.connected(port, numbering)).transpose();
        node.inputs = inputs.iter().map(optional).collect::<Result<_>>()?;
        let slots = node.subgraphs.iter_mut().flat_map(|subgraph| &mut subgraph.captures);
        for (slot, &port) in slots.zip(captures) {
            *slot = self.connected(port, numbering)?;
        }
        node.outputs.clone_from(&numbering[id.0]);
        Ok(node)
    }

    fn connected(&self, port: Option<Port>, numbering: &Numbering) -> Result<ValueId> {
        let port = port.ok_or_else(|| Error::invalid("a tensor that it needs is not connected"))?;
        let source = self.at(port.node);
        ensure!(source.role != Role::Removed, "it still reads {}, which was removed", source.node.label());
        Ok(numbering[port.node.0][port.index].expect("an output that is read has a value"))
    }
}
