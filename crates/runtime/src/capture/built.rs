//! Graphs that the program builds on streams that it binds, with labels, jumps and switches between streams.

use std::collections::HashMap;
use std::sync::Arc;

use once_cell::sync::Lazy;

use super::branch::{Comparison, Jump};
use super::graph::{Graph, Kind, Phase};
use super::task_graph::{Action, Start, TaskGraph};
use crate::context::{Context, DrainPolicy, Stage};
use crate::memory::Range;
use crate::quota::{Claim, Quota};
use crate::stream::{Recorder, Stream, flags};
use crate::table::Table;
use error::require;
use error::*;

pub const MAX_LABELS: usize = 65535;

pub static LABELS: Table<Label> = Table::new("label", ACL_ERROR_RT_INVALID_HANDLE);
/// Lists of label handles.
pub static LABEL_LISTS: Table<Vec<usize>> = Table::new("labelList", ACL_ERROR_RT_INVALID_HANDLE);

pub struct Label {
    context: usize,
    _slot: Claim,
}

fn release_context(context: &Context, _: DrainPolicy) {
    LABELS.remove_all(|label| label.context == context.handle);
}

pub fn create_label(context: &Context) -> Result<usize> {
    static SLOTS: Lazy<Quota> = Lazy::new(|| Quota::new("labels", MAX_LABELS, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL));
    context.on_teardown(Stage::Handles, release_context);
    Ok(LABELS.insert(Label { context: context.handle, _slot: SLOTS.claim(1)? }))
}

pub fn begin(context: &Arc<Context>) -> usize {
    Graph::create(context, Kind::Built, Phase::Building).handle
}

impl Graph {
    pub fn bind(self: &Arc<Self>, stream: &Stream, is_head: bool) -> Result<()> {
        self.require_built()?;
        self.check_context(stream)?;
        let id = stream.id;
        require!(stream.flags & flags::PERSISTENT != 0, ACL_ERROR_RT_PARAM_INVALID, "stream {id} is not persistent");
        let is_plain = stream.flags & flags::FAST_LAUNCH == 0 && !stream.attributes.lock().stops_on_failure;
        require!(is_plain, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "stream {id} launches fast or stops on failure");
        stream.attach(|| {
            let mut state = self.state.lock();
            state.check_open()?;
            state.edit().add_lane(stream, if is_head { Start::WithGraph } else { Start::OnActivation })?;
            Ok(self.clone())
        })
    }

    /// The stream's tasks go with it, so a complete graph cannot run again.
    pub fn unbind(&self, stream: &Stream) -> Result<()> {
        self.require_bound(stream)?;
        self.require_idle()?;
        stream.detach(self);
        let mut state = self.state.lock();
        if state.phase == Phase::Ready {
            state.phase = Phase::Unusable;
        }
        let lane = state.task_graph.lane_of(stream.handle).map(|index| state.edit().lanes.remove(index));
        drop(state);
        lane.inspect(|lane| lane.release());
        Ok(())
    }

    pub fn mark_end(&self, stream: &Stream) -> Result<()> {
        self.require_bound(stream)?;
        self.state.lock().mark(stream, "end of model", Action::End)
    }

    pub fn finish(&self) -> Result<()> {
        self.require_built()?;
        let mut state = self.state.lock();
        state.check_open()?;
        state.edit().link()?;
        state.phase = Phase::Ready;
        Ok(())
    }

    fn require_bound(&self, stream: &Stream) -> Result<()> {
        self.require_built()?;
        let is_own = graph_of(stream)?.handle == self.handle;
        require!(is_own, ACL_ERROR_RT_STREAM_MODEL, "stream {} is bound to another model", stream.id);
        Ok(())
    }
}

impl TaskGraph {
    /// Finds every label, and checks that every jump and activation has a place to go.
    fn link(&mut self) -> Result<()> {
        let mut labels = HashMap::new();
        for (lane_index, lane) in self.lanes.iter().enumerate() {
            for (step_index, step) in lane.steps.iter().enumerate() {
                if let Action::Label(label) = step.action {
                    let is_first = labels.insert(label, (lane_index, step_index)).is_none();
                    require!(is_first, ACL_ERROR_RT_PARAM_INVALID, "label {label:#x} is set twice");
                }
            }
        }
        for step in self.lanes.iter().flat_map(|lane| &lane.steps) {
            let has_target = match &step.action {
                Action::Jump(jump) => jump.labels.iter().all(|label| labels.contains_key(label)),
                Action::Activate(target) | Action::Switch(_, target) => self.lane_of(*target).is_some(),
                _ => true,
            };
            let id = step.submission.id;
            require!(
                has_target,
                ACL_ERROR_RT_PARAM_INVALID,
                "task {} of stream {} leads to a label or stream that is not in the model",
                id.task,
                id.stream
            );
        }
        self.labels = labels;
        Ok(())
    }
}

fn graph_of(stream: &Stream) -> Result<Arc<Graph>> {
    let unbound = || Error::new(ACL_ERROR_RT_STREAM_MODEL, format!("stream {} is not bound to a model", stream.id));
    stream.recorder_as::<Graph>().filter(|graph| !graph.is_capture()).ok_or_else(unbound)
}

pub fn set_label(label: usize, stream: &Stream) -> Result<()> {
    let is_own = LABELS.get(label)?.context == stream.context.handle;
    require!(is_own, ACL_ERROR_RT_LABEL_CONTEXT, "the label and stream {} are of different contexts", stream.id);
    graph_of(stream)?.state.lock().mark(stream, "label", Action::Label(label))
}

pub fn jump(index: usize, limit: usize, labels: Arc<Vec<usize>>, stream: &Stream) -> Result<()> {
    let graph = graph_of(stream)?;
    Range::new(index, size_of::<u32>()).resolve()?;
    graph.state.lock().mark(stream, "label switch", Action::Jump(Arc::new(Jump { index, limit, labels })))
}

/// With a comparison, `target` starts only if that holds, and then `stream` stops.
pub fn activate(target: &Stream, comparison: Option<Comparison>, stream: &Stream) -> Result<()> {
    let graph = graph_of(stream)?;
    graph.require_bound(target)?;
    let Some(comparison) = comparison else {
        return graph.state.lock().mark(stream, "stream activation", Action::Activate(target.handle));
    };
    let width = if comparison.is_wide { size_of::<i64>() } else { size_of::<i32>() };
    comparison.operands.iter().try_for_each(|&address| Range::new(address, width).resolve().map(drop))?;
    graph.state.lock().mark(stream, "stream switch", Action::Switch(Arc::new(comparison), target.handle))
}
