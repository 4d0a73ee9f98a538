//! Putting a replacement graph in the place of some nodes.

use std::collections::{BTreeSet, HashSet};

use super::editor::{Editor, NodeId, Port, Role};
use super::pattern::Match;
use crate::ir::{Declared, Dim};
use crate::resolver::Resolver;
use tensor::ensure;
use tensor::{Error, Result};

impl Editor {
    /// Whether the nodes can become one without a cycle, that is, no path leaves them and comes back.
    pub fn can_fuse(&self, nodes: &[NodeId]) -> bool {
        let inside: HashSet<_> = nodes.iter().copied().collect();
        let sources = nodes.iter().flat_map(|&id| self.at(id).inputs.iter().flatten());
        let outer_sources = sources.filter(|source| !inside.contains(&source.node));
        let Some(highest_rank) = outer_sources.map(|source| self.at(source.node).rank).max() else { return true };
        let readers = nodes.iter().flat_map(|&id| self.at(id).readers());
        let mut pending: Vec<_> = readers.map(|reader| reader.node).filter(|id| !inside.contains(id)).collect();
        let mut seen = HashSet::new();
        while let Some(id) = pending.pop() {
            if inside.contains(&id) {
                return false;
            }
            if self.at(id).rank <= highest_rank && seen.insert(id) {
                pending.extend(self.at(id).readers().map(|reader| reader.node));
            }
        }
        true
    }

    /// The nodes that compute `outputs` from `inputs` and constants.
    pub fn region(&self, inputs: Vec<Option<Port>>, outputs: Vec<Port>) -> Result<Match> {
        inputs.iter().flatten().chain(&outputs).try_for_each(|&port| self.output(port).map(drop))?;
        let boundary: HashSet<_> = inputs.iter().flatten().collect();
        let mut nodes = BTreeSet::new();
        let mut pending = outputs.clone();
        while let Some(port) = pending.pop() {
            let entry = self.entry(port.node)?;
            if boundary.contains(&port) || entry.is_constant() {
                continue;
            }
            ensure!(entry.computes(), "the boundary is not closed: its outputs also depend on '{}'", entry.node.name);
            if nodes.insert(port.node) {
                pending.extend(entry.inputs.iter().flatten());
            }
        }
        let nodes: Vec<_> = nodes.into_iter().collect();
        ensure!(self.can_fuse(&nodes), "replacing the nodes inside the boundary would make a cycle");
        Ok(Match { nodes, inputs, outputs, ..Match::default() })
    }

    /// Inputs and outputs correspond by position.
    pub fn splice(&mut self, place: &Match, mut replacement: Editor, resolver: &dyn Resolver) -> Result<()> {
        self.check_fit(place, &mut replacement, resolver)?;
        let first_new = self.entries.len();
        let results = self.copy_in(place, &replacement)?;
        let old: HashSet<_> = place.nodes.iter().copied().collect();
        for (&from, to) in place.outputs.iter().zip(results) {
            let replaced = self.output(from)?.clone();
            // The name and the type outlive the node: dumps and later matches go by them.
            if to.node.0 >= first_new {
                let output = self.output_mut(to);
                (output.name, output.declared) = (replaced.name, output.declared.take().or(replaced.declared));
            }
            let outer = |reader: &Port| !old.contains(&reader.node) && reader.node.0 < first_new;
            replaced.readers.into_iter().filter(outer).for_each(|reader| self.connect(reader, Some(to)));
        }
        let mut pending = place.nodes.clone();
        while let Some(id) = pending.pop() {
            let entry = self.at(id);
            if entry.computes() && entry.readers().next().is_none() {
                pending.extend(entry.inputs.iter().flatten().map(|source| source.node).filter(|id| old.contains(id)));
                self.remove(id)?;
            }
        }
        Ok(())
    }

    fn check_fit(&self, place: &Match, replacement: &mut Editor, resolver: &dyn Resolver) -> Result<()> {
        let (given, needed) = (replacement.inputs.len(), place.inputs.len());
        ensure!(given == needed, "the replacement has {given} inputs, but what it replaces has {needed}");
        // Outputs at the end that nothing reads may be left out.
        let is_read = |port: &Port| !self.at(port.node).outputs[port.index].readers.is_empty();
        let (given, listed) = (replacement.outputs().len(), place.outputs.len());
        let fits = given <= listed && !place.outputs[given..].iter().any(is_read);
        ensure!(fits, "the replacement has {given} outputs, but what it replaces has {listed}");

        replacement.opset = self.opset;
        // The replacement's declared types may come from another match.
        replacement.entries.iter_mut().flat_map(|entry| &mut entry.outputs).for_each(|output| output.declared = None);
        for (port, source) in replacement.inputs().collect::<Vec<_>>().into_iter().zip(&place.inputs) {
            replacement.declare(port, source.and_then(|source| self.declared(source)))?;
        }
        let operands = place.inputs.iter().map(|&port| self.operand(port?)).collect();
        replacement.infer_from(operands, resolver).map_err(|error| error.within("the replacement does not fit"))?;
        for (position, (&new, &old)) in replacement.outputs().iter().flatten().zip(&place.outputs).enumerate() {
            if let (Some(new), Some(old)) = (replacement.declared(new), self.declared(old)) {
                ensure!(agree(&new, &old), "the replacement's output {position} is {new}, but it replaces {old}");
            }
        }
        Ok(())
    }

    /// Adds the replacement's nodes, and gives its outputs.
    fn copy_in(&mut self, place: &Match, replacement: &Editor) -> Result<Vec<Port>> {
        let origins = self.origins(&place.nodes);
        let rank = place.nodes.iter().map(|&id| self.at(id).rank).min().unwrap_or(0);
        let mut copies = vec![Vec::new(); replacement.entries.len()];
        replacement.inputs.iter().zip(&place.inputs).for_each(|(id, &source)| copies[id.0] = vec![source]);
        let mut added = Vec::new();
        for id in replacement.nodes().filter(|&id| replacement.at(id).role == Role::Operator) {
            let entry = replacement.at(id);
            let mut node = entry.node.clone();
            node.name = format!("{}{}_{}", self.author, node.name, self.entries.len());
            node.origins.clone_from(&origins);
            let copy = self.add_node(node, &vec![None; entry.inputs.len()], entry.outputs.len())?;
            self.raise(copy, if entry.computes() { rank } else { 0 });
            for (index, output) in entry.outputs.iter().enumerate() {
                self.output_mut(copy.port(index)).declared.clone_from(&output.declared);
                copies[id.0].push(Some(copy.port(index)));
            }
            added.push((entry, copy));
        }
        let copy_of = |port: Option<Port>| port.and_then(|port| copies[port.node.0][port.index]);
        for (entry, copy) in added {
            entry.inputs.iter().enumerate().for_each(|(index, &port)| self.connect(copy.port(index), copy_of(port)));
        }
        let absent = || Error::invalid("an output of the replacement is an input that the node leaves out");
        replacement.outputs().iter().map(|&port| copy_of(port).ok_or_else(absent)).collect()
    }
}

/// Whether one tensor could have both types.
fn agree(new: &Declared, old: &Declared) -> bool {
    let differ = |pair: (&Dim, &Dim)| matches!(pair, (Dim::Fixed(new), Dim::Fixed(old)) if new != old);
    let dims = new.dims.as_ref().zip(old.dims.as_ref());
    new.dtype == old.dtype && dims.is_none_or(|(new, old)| new.len() == old.len() && !new.iter().zip(old).any(differ))
}
