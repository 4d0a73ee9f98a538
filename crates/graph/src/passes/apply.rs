//! Runs one instance of a pass, according to its kind, on a graph and its subgraphs.

use std::sync::Arc;

use super::editor::{NodeId, SharedEditor};
use super::pass::{Context, Instance, Kind, Pass, edit};
use super::pattern::{Match, Pattern};
use crate::ir::{Graph, Node, plain_domain};
use tensor::Result;

pub fn apply(instance: &Instance, graph: &mut Graph, context: &Arc<Context>) -> Result<()> {
    let run = PassRun { pass: &*instance.pass, context };
    match &instance.registration.kind {
        Kind::WholeGraph => visit(graph, true, &|graph, is_main| run.pass.run(graph, is_main, context)),
        Kind::Pattern => {
            let patterns = run.pass.patterns(context)?;
            visit(graph, true, &|graph, _| {
                edit(graph, context, |editor| patterns.iter().try_for_each(|pattern| run.fuse(editor, pattern)))
            })
        }
        Kind::Decompose(op_types) => visit(graph, true, &|graph, _| {
            let is_listed = |node: &Node| op_types.iter().any(|op_type| has_type(node, op_type));
            if !graph.nodes.iter().any(is_listed) {
                return Ok(());
            }
            edit(graph, context, |editor| run.decompose(editor, &is_listed))
        }),
    }
}

fn visit(graph: &mut Graph, is_main: bool, work: &dyn Fn(&mut Graph, bool) -> Result<()>) -> Result<()> {
    work(graph, is_main)?;
    for node in graph.nodes.iter_mut().filter(|node| !node.subgraphs.is_empty()) {
        let label = node.label();
        for subgraph in &mut node.subgraphs {
            let inside = visit(&mut subgraph.graph, false, work);
            inside.map_err(|error| error.within(format!("{} of {label}", subgraph.role)))?;
        }
    }
    Ok(())
}

/// A bare type stands for that type in any domain.
fn has_type(node: &Node, op_type: &str) -> bool {
    match op_type.rsplit_once("::") {
        Some((domain, op_type)) => node.op_type == op_type && node.domain == plain_domain(domain),
        None => node.op_type == op_type,
    }
}

struct PassRun<'a> {
    pass: &'a dyn Pass,
    context: &'a Arc<Context>,
}

impl PassRun<'_> {
    /// A pattern never sees the nodes that it has put in, so it cannot go on for ever.
    fn fuse(&self, editor: &SharedEditor, pattern: &Pattern) -> Result<()> {
        let (roots, limit) = {
            let graph = editor.lock();
            let roots: Vec<_> = graph.nodes().filter(|&id| pattern.may_start_at(&graph, id)).collect();
            (roots, NodeId(graph.entries.len()))
        };
        for root in roots {
            let mut search = pattern.search(root, limit);
            let mut next = || search.next(&editor.lock());
            while let Some(found) = next() {
                if self.try_replace(editor, &found)? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn decompose(&self, editor: &SharedEditor, is_listed: &dyn Fn(&Node) -> bool) -> Result<()> {
        let nodes: Vec<_> = {
            let graph = editor.lock();
            graph.nodes().filter(|&id| graph.at(id).computes() && is_listed(&graph.at(id).node)).collect()
        };
        for id in nodes {
            let found = {
                let graph = editor.lock();
                let outputs = (0..graph.at(id).outputs.len()).map(|index| id.port(index)).collect();
                Match { nodes: vec![id], inputs: graph.at(id).inputs.clone(), outputs, ..Match::default() }
            };
            self.try_replace(editor, &found)?;
        }
        Ok(())
    }

    /// Says whether the match was replaced.
    fn try_replace(&self, editor: &SharedEditor, found: &Match) -> Result<bool> {
        self.context.count(1, 0);
        let replace = || {
            if !self.pass.accepts(editor, found, self.context)? || !editor.lock().can_fuse(&found.nodes) {
                return Ok(false);
            }
            let replacement = self.pass.replacement(editor, found, self.context)?;
            editor.lock().splice(found, replacement, &*self.context.environment.resolver)?;
            self.context.count(0, 1);
            Ok(true)
        };
        let outcome: Result<bool> = replace();
        outcome.map_err(|error| error.within(format!("at {}", editor.lock().at(found.nodes[0]).node.label())))
    }
}
