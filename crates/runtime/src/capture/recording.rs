//! Beginning and ending a capture, and a task group in it.

use std::sync::Arc;

use super::graph::{Graph, Kind, Phase};
use super::groups::OpenGroup;
use super::modes::{self, Mode};
use super::task_graph::{Action, Start};
use crate::stream::{Stream, Task};
use error::require;
use error::*;

pub enum Status {
    Active,
    Invalidated,
}

pub fn begin(stream: &Stream, mode: Mode) -> Result<()> {
    let graph = Graph::create(&stream.context, Kind::Captured, Phase::Empty);
    begin_into(stream, &graph, mode).inspect_err(|_| graph.discard())
}

/// Captures into a body of a conditional task.
pub fn begin_into(stream: &Stream, graph: &Arc<Graph>, mode: Mode) -> Result<()> {
    require!(!stream.is_default(), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the default stream cannot be captured");
    graph.check_context(stream)?;
    stream.attach(|| {
        let mut state = graph.state.lock();
        require!(state.phase == Phase::Empty, ACL_ERROR_RT_PARAM_INVALID, "model {} is no empty body", graph.id);
        state.edit().add_lane(stream, Start::WithGraph)?;
        state.phase = Phase::Capturing;
        modes::open(graph.handle, &graph.context, mode);
        Ok(graph.clone())
    })
}

/// `None` for a stream that is not being captured.
pub fn status(stream: &Stream) -> Option<(Status, usize)> {
    let graph = Graph::capturing(stream)?;
    let is_valid = graph.state.lock().phase != Phase::Invalidated;
    Some((if is_valid { Status::Active } else { Status::Invalidated }, graph.handle))
}

/// Returns the graph's handle. A capture that cannot be completed is discarded.
pub fn end(stream: &Stream) -> Result<usize> {
    let graph = Graph::require_capture(stream)?;
    let is_origin = graph.task_graph().lane_of(stream.handle) == Some(0);
    require!(is_origin, ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED, "stream {} only joined the capture", stream.id);
    graph.refuse_open_bodies()?;
    match complete(&graph) {
        Ok(()) => graph.release_streams(&graph.task_graph()),
        Err(error) => {
            if graph.is_body() {
                graph.clear(Phase::Empty)
            } else {
                graph.discard()
            }
            return Err(error);
        }
    }
    Ok(graph.handle)
}

fn complete(graph: &Graph) -> Result<()> {
    require!(
        modes::caller_may_end(graph.handle),
        ACL_ERROR_RT_STREAM_CAPTURE_WRONG_THREAD,
        "another thread began the capture, and not as RELAXED"
    );
    let mut state = graph.state.lock();
    state.check_complete()?;
    state.phase = Phase::Ready;
    Ok(())
}

/// Stores tasks that must run at the same time, all or none. A stream that is not in the capture gets a lane that
/// starts with the graph, and needs no events to enter or to leave.
pub(crate) fn store_together(graph: &Graph, tasks: &[(&Arc<Stream>, Arc<dyn Task>)]) -> Result<()> {
    let mut state = graph.state.lock();
    state.check_open()?;
    if state.open_group.is_some() {
        state.phase = Phase::Invalidated;
        return Err(Error::new(ACL_ERROR_RT_TASK_TYPE_NOT_SUPPORT, "a task group takes only kernels"));
    }
    for (stream, _) in tasks {
        if state.task_graph.lane_of(stream.handle).is_none() {
            state.edit().add_lane(stream, Start::WithGraph)?;
        }
    }
    tasks
        .iter()
        .try_for_each(|(stream, task)| state.store(stream, stream.new_submission(task.clone()), Action::Run).map(drop))
}

pub fn begin_group(stream: &Stream) -> Result<()> {
    let graph = Graph::require_capture(stream)?;
    let mut state = graph.state.lock();
    state.check_open()?;
    require!(state.open_group.is_none(), ACL_ERROR_STREAM_TASK_GROUP_STATUS, "a task group is open already");
    state.open_group = Some(OpenGroup::new(stream));
    Ok(())
}

/// Returns the group's handle, which dies with the graph.
pub fn end_group(stream: &Stream) -> Result<usize> {
    let graph = Graph::require_capture(stream)?;
    let mut state = graph.state.lock();
    let stray = || Error::new(ACL_ERROR_STREAM_TASK_GROUP_STATUS, format!("stream {} has no open group", stream.id));
    let group = state.open_group.take_if(|group| group.stream == stream.handle).ok_or_else(stray)?;
    state.check_open()?;
    let handle = group.close(stream);
    state.edit().groups.push(handle);
    Ok(handle)
}
