//! Conditional tasks: bodies that a word of device memory selects, or repeats, when the graph runs.

use std::sync::Arc;

use super::task_graph::Action;
use super::{Graph, Kind, Phase};
use crate::memory::{Allocation, Range};
use crate::stream::{Effect, Execution, Stream};
use crate::table::Table;
use error::require;
use error::*;

const MAX_BODIES: usize = 1024;
/// Running and destroying a graph recurse through its bodies.
const MAX_NESTING: usize = 64;

pub static CONDITIONS: Table<Condition> = Table::new("condition", ACL_ERROR_RT_INVALID_HANDLE);

pub struct Condition {
    pub handle: usize,
    context: usize,
    word: Allocation,
    /// What each run of the graph sets it to first.
    default: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BranchKind {
    /// The first body for a word that is not zero, and otherwise the second, if there is one.
    If,
    While,
    /// The body with that index, if there is one.
    Switch,
}

pub struct Branch {
    pub(super) kind: BranchKind,
    condition: Arc<Condition>,
    bodies: Vec<Arc<Graph>>,
}

impl Condition {
    pub fn create(graph: &Graph, value: u64, resets: bool) -> Result<usize> {
        let mut state = graph.state.lock();
        require!(state.is_capturing(), ACL_ERROR_RT_STREAM_NOT_CAPTURED, "model {} is not being captured", graph.id);
        let word = Allocation::for_library(graph.context.device, size_of::<u64>())?;
        word.span(size_of::<u64>())?.write(&value.to_ne_bytes());
        let (context, default) = (graph.context.handle, resets.then_some(value));
        let (handle, condition) = CONDITIONS.insert_with(|handle| Self { handle, context, word, default });
        state.edit().conditions.push(condition);
        Ok(handle)
    }

    pub fn range(&self) -> Range {
        Range::new(self.word.address(), size_of::<u64>())
    }

    pub(super) fn assign_default(&self, execution: &Execution<'_>) -> Result<()> {
        let Some(value) = self.default else { return Ok(()) };
        execution.declare(Effect::Writes(self.range()));
        self.range().resolve().map(|span| span.write(&value.to_ne_bytes()))
    }
}

impl Branch {
    /// The body to run now.
    pub(super) fn choose(&self, execution: &Execution<'_>) -> Result<Option<&Arc<Graph>>> {
        let value: u64 = execution.read(self.condition.word.address())?;
        let index = if self.kind == BranchKind::Switch { value as usize } else { usize::from(value == 0) };
        Ok(self.bodies.get(index))
    }
}

/// Stores a conditional task, and returns the handles of its bodies, which are empty.
pub fn add(stream: &Stream, condition: Arc<Condition>, kind: BranchKind, count: usize) -> Result<Vec<usize>> {
    let graph = stream.require_capture()?;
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
