//! Conditional tasks: bodies that a word of device memory selects, or repeats, when the graph runs.

use std::sync::Arc;

use super::branch::{BranchKind, CONDITIONS, Condition};
use super::graph::{Graph, Kind, Phase};
use super::task_graph::{Action, Branch};
use crate::memory::Allocation;
use crate::stream::Stream;
use error::require;
use error::*;

const MAX_BODIES: usize = 1024;
/// Running and destroying a graph recurse through its bodies.
const MAX_NESTING: usize = 64;

pub fn create_condition(graph: &Graph, value: u64, resets: bool) -> Result<usize> {
    let mut state = graph.state.lock();
    require!(state.is_capturing(), ACL_ERROR_RT_STREAM_NOT_CAPTURED, "model {} is not being captured", graph.id);
    let word = Allocation::for_library(graph.context.device, size_of::<u64>())?;
    word.span(size_of::<u64>())?.write(&value.to_ne_bytes());
    let (context, default) = (graph.context.handle, resets.then_some(value));
    let (handle, condition) = CONDITIONS.insert_with(|handle| Condition { handle, context, word, default });
    state.edit().conditions.push(condition);
    Ok(handle)
}

/// Stores a conditional task, and returns the handles of its bodies, which are empty.
pub fn add(stream: &Stream, condition: Arc<Condition>, kind: BranchKind, count: usize) -> Result<Vec<usize>> {
    let graph = Graph::require_capture(stream)?;
    require!(
        condition.context == stream.context.handle,
        ACL_ERROR_RT_MODEL_CONTEXT,
        "the condition is of another context"
    );
    let most = match kind {
        BranchKind::If => 2,
        BranchKind::While => 1,
        BranchKind::Switch => MAX_BODIES,
    };
    require!((1..=most).contains(&count), ACL_ERROR_RT_PARAM_INVALID, "size is {count}, and must be 1 to {most}");
    let depth = if let Kind::Body { depth } = graph.kind { depth + 1 } else { 1 };
    require!(depth <= MAX_NESTING, ACL_ERROR_RT_PARAM_INVALID, "conditional tasks nest at most {MAX_NESTING} deep");
    let bodies: Vec<_> =
        (0..count).map(|_| Graph::create(&graph.context, Kind::Body { depth }, Phase::Empty)).collect();
    let handles = bodies.iter().map(|body| body.handle).collect();
    let mut state = graph.state.lock();
    state.edit().bodies.extend(bodies.iter().cloned());
    state.mark(stream, "conditional", Action::Branch(Arc::new(Branch { kind, condition, bodies })))?;
    Ok(handles)
}
