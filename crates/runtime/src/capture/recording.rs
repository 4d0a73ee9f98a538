//! Streams that store their tasks, and the beginning and end of a capture.

use std::sync::Arc;

use super::groups::Update;
use super::modes::{self, Mode};
use super::task_graph::{Action, Lane, Marker, Start};
use super::{Graph, Kind, Phase, State};
use crate::exception::TaskId;
use crate::stream::{Stream, Submission, Task};
use error::require;
use error::*;

/// Why a stream does not run what it is given.
#[derive(Clone)]
pub enum Role {
    Capturing(Arc<Graph>),
    Bound(Arc<Graph>),
    Updating(Arc<Update>),
}

pub enum Status {
    Active,
    Invalidated,
}

impl Role {
    pub(super) fn graph(&self) -> Option<&Arc<Graph>> {
        match self {
            Self::Capturing(graph) | Self::Bound(graph) => Some(graph),
            Self::Updating(_) => None,
        }
    }

    /// Takes a task in place of the stream.
    pub(crate) fn store(&self, stream: &Stream, submission: Submission) -> Result<TaskId> {
        match self {
            Self::Capturing(graph) | Self::Bound(graph) => graph.state.lock().store(stream, submission, Action::Run),
            Self::Updating(update) => update.take(submission),
        }
    }

    /// The error of a call that needs a stream with no role.
    pub fn refusal(&self, stream: &Stream) -> Error {
        let id = stream.id;
        match self {
            Self::Capturing(_) => Error::new(ACL_ERROR_RT_STREAM_CAPTURED, format!("stream {id} is being captured"))
                .with_solution("Make this call before aclmdlRICaptureBegin or after aclmdlRICaptureEnd."),
            Self::Bound(graph) => {
                Error::new(ACL_ERROR_RT_STREAM_MODEL, format!("stream {id} is bound to model {}", graph.id))
            }
            Self::Updating(_) => {
                Error::new(ACL_ERROR_STREAM_TASK_GROUP_STATUS, format!("stream {id} is updating a task group"))
            }
        }
    }
}

impl Stream {
    pub fn role(&self) -> Option<Role> {
        self.role.lock().clone()
    }

    /// The graph that it is capturing into.
    pub fn capture(&self) -> Option<Arc<Graph>> {
        match self.role() {
            Some(Role::Capturing(graph)) => Some(graph),
            _ => None,
        }
    }

    pub fn refuse_if_capturing(&self) -> Result<()> {
        self.capture().map_or(Ok(()), |graph| Err(Role::Capturing(graph).refusal(self)))
    }

    pub fn refuse_any_role(&self) -> Result<()> {
        self.role().map_or(Ok(()), |role| Err(role.refusal(self)))
    }

    pub(super) fn require_capture(&self) -> Result<Arc<Graph>> {
        let idle = || Error::new(ACL_ERROR_RT_STREAM_NOT_CAPTURED, format!("stream {} is not being captured", self.id));
        self.capture().ok_or_else(idle)
    }

    /// Gives it a role, if it has none and `prepare` succeeds.
    pub(super) fn assume(&self, prepare: impl FnOnce() -> Result<Role>) -> Result<()> {
        let mut role = self.role.lock();
        if let Some(present) = &*role {
            return Err(present.refusal(self));
        }
        *role = Some(prepare()?);
        Ok(())
    }

    pub(super) fn is_default(&self) -> bool {
        self.handle == self.context.default_stream()
    }
}

impl State {
    pub(super) fn check_open(&self) -> Result<()> {
        match self.phase {
            Phase::Capturing | Phase::Building => Ok(()),
            Phase::Invalidated => Err(invalidated().with_solution("End the capture, and begin a new one.")),
            _ => Err(Error::new(ACL_ERROR_RT_STREAM_MODEL, "the model is complete, and takes no more tasks")),
        }
    }

    pub(super) fn lane(&mut self, stream: &Stream) -> Result<&mut Lane> {
        let outside = || Error::new(ACL_ERROR_RT_STREAM_MODEL, format!("stream {} is not in the model", stream.id));
        let index = self.task_graph.lane_of(stream.handle).ok_or_else(outside)?;
        Ok(&mut self.edit().lanes[index])
    }

    fn store(&mut self, stream: &Stream, mut submission: Submission, mut action: Action) -> Result<TaskId> {
        self.check_open()?;
        submission.id.task = self.lane(stream)?.steps.len() as u32 + 1;
        if let Some(group) = &mut self.open_group {
            action = group.admit(stream, &submission).inspect_err(|_| self.phase = Phase::Invalidated)?;
        }
        Ok(self.lane(stream)?.push(submission, action))
    }

    /// Stores a step that the replay itself carries out.
    pub(super) fn mark(&mut self, stream: &Stream, name: &'static str, action: Action) -> Result<()> {
        self.store(stream, stream.new_submission(Arc::new(Marker(name))), action).map(drop)
    }

    fn check_complete(&self) -> Result<()> {
        if self.phase == Phase::Invalidated {
            return Err(invalidated());
        }
        require!(self.open_group.is_none(), ACL_ERROR_STREAM_TASK_GROUP_STATUS, "a task group is still open");
        self.task_graph.unjoined_lane().map_or(Ok(()), |lane| {
            Err(Error::new(ACL_ERROR_RT_STREAM_UNJOINED, format!("stream {} has not joined back", lane.source_id))
                .with_solution("End its work with an event record, and make the first stream wait for that event."))
        })
    }
}

fn invalidated() -> Error {
    Error::new(ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED, "an earlier failure has invalidated the capture")
}

pub fn begin(stream: &Stream, mode: Mode) -> Result<()> {
    let graph = Graph::create(&stream.context, Kind::Captured, Phase::Empty);
    begin_into(stream, &graph, mode).inspect_err(|_| graph.discard())
}

/// Captures into a body of a conditional task.
pub fn begin_into(stream: &Stream, graph: &Arc<Graph>, mode: Mode) -> Result<()> {
    require!(!stream.is_default(), ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the default stream cannot be captured");
    graph.check_context(stream)?;
    stream.assume(|| {
        let mut state = graph.state.lock();
        require!(state.phase == Phase::Empty, ACL_ERROR_RT_PARAM_INVALID, "model {} is no empty body", graph.id);
        state.edit().add_lane(stream, Start::WithGraph)?;
        state.phase = Phase::Capturing;
        modes::open(graph, mode);
        Ok(Role::Capturing(graph.clone()))
    })
}

/// `None` for a stream that is not being captured.
pub fn status(stream: &Stream) -> Option<(Status, usize)> {
    let graph = stream.capture()?;
    let is_valid = graph.state.lock().phase != Phase::Invalidated;
    Some((if is_valid { Status::Active } else { Status::Invalidated }, graph.handle))
}

/// Returns the graph's handle. A capture that cannot be completed is discarded.
pub fn end(stream: &Stream) -> Result<usize> {
    let graph = stream.require_capture()?;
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
        modes::caller_may_end(graph),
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
pub fn store_together(graph: &Graph, tasks: &[(&Arc<Stream>, Arc<dyn Task>)]) -> Result<()> {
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
