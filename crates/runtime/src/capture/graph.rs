//! A graph, its life cycle, and how streams store tasks in it.
//!
//! This file and `task_graph` import each other, because the bodies of a conditional task are graphs themselves.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::Duration;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::groups::OpenGroup;
use super::modes;
use super::task_graph::{Action, Lane, Marker, TaskGraph};
use crate::callback_set::CallbackSet;
use crate::context::{Context, DrainPolicy, Stage};
use crate::event::Capture;
use crate::exception::TaskId;
use crate::stream::{self, Recorder, Stream, Submission};
use crate::table::Table;
use crate::wait_queue::{Deadline, WaitQueue};
use error::require;
use error::*;

const DESTROY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_NAME_BYTES: usize = 512;

pub static GRAPHS: Table<Graph> = Table::new("modelRI", ACL_ERROR_RT_INVALID_HANDLE);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Captured,
    Built,
    /// A branch of a conditional task, which the graph around it owns.
    Body {
        depth: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// A body that nothing has been captured into.
    Empty,
    Capturing,
    Invalidated,
    Building,
    Ready,
    /// A built graph that has lost a stream, or any graph that has been destroyed.
    Unusable,
}

pub struct Graph {
    pub handle: usize,
    pub id: u32,
    /// Keyed by the function's address.
    pub on_destroy: CallbackSet<usize, ()>,
    pub(super) context: Arc<Context>,
    pub(super) kind: Kind,
    name: Mutex<Vec<u8>>,
    pub(super) state: Mutex<State>,
    /// The number of queued and running replays.
    pub(super) replays: AtomicUsize,
    pub(super) is_running: AtomicBool,
    /// Fails the run that is under way, if there is one.
    pub(super) abort_run: Mutex<Option<Abort>>,
    pub(super) changed: Arc<WaitQueue>,
    /// The stream for replays that the caller waits for.
    pub(super) own_stream: OnceCell<Arc<Stream>>,
}

type Abort = Box<dyn Fn(Error) + Send>;

pub(super) struct State {
    pub(super) phase: Phase,
    pub(super) open_group: Option<OpenGroup>,
    pub(super) task_graph: Arc<TaskGraph>,
}

impl State {
    pub(super) fn is_capturing(&self) -> bool {
        matches!(self.phase, Phase::Capturing | Phase::Invalidated)
    }

    pub(super) fn edit(&mut self) -> &mut TaskGraph {
        Arc::make_mut(&mut self.task_graph)
    }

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

    pub(super) fn store(&mut self, stream: &Stream, mut submission: Submission, mut action: Action) -> Result<TaskId> {
        self.check_open()?;
        submission.id.task = self.lane(stream)?.steps.len() as u32 + 1;
        if let Some(group) = &mut self.open_group {
            action =
                Action::Updatable(group.admit(stream, &submission).inspect_err(|_| self.phase = Phase::Invalidated)?);
        }
        Ok(self.lane(stream)?.push(submission, action))
    }

    /// Stores a step that the replay itself carries out.
    pub(super) fn mark(&mut self, stream: &Stream, name: &'static str, action: Action) -> Result<()> {
        self.store(stream, stream.new_submission(Arc::new(Marker(name))), action).map(drop)
    }

    pub(super) fn check_complete(&self) -> Result<()> {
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

fn release_context(context: &Context, _: DrainPolicy) {
    GRAPHS.select(|graph| graph.context.handle == context.handle).iter().for_each(|graph| graph.discard());
}

impl Graph {
    pub(super) fn create(context: &Arc<Context>, kind: Kind, phase: Phase) -> Arc<Self> {
        static IDS: AtomicU32 = AtomicU32::new(0);
        let make = |handle| Self {
            handle,
            id: IDS.fetch_add(1, Relaxed),
            on_destroy: CallbackSet::new(),
            context: context.clone(),
            kind,
            name: Mutex::default(),
            state: Mutex::new(State { phase, open_group: None, task_graph: Arc::default() }),
            replays: AtomicUsize::new(0),
            is_running: AtomicBool::new(false),
            abort_run: Mutex::default(),
            changed: Arc::default(),
            own_stream: OnceCell::new(),
        };
        context.on_teardown(Stage::Graphs, release_context);
        GRAPHS.insert_with(make).1
    }

    /// The graph into which the stream is being captured.
    pub(crate) fn capturing(stream: &Stream) -> Option<Arc<Self>> {
        stream.recorder_as::<Self>().filter(|graph| graph.is_capture())
    }

    pub(super) fn require_capture(stream: &Stream) -> Result<Arc<Self>> {
        let idle =
            || Error::new(ACL_ERROR_RT_STREAM_NOT_CAPTURED, format!("stream {} is not being captured", stream.id));
        Self::capturing(stream).ok_or_else(idle)
    }

    pub fn name(&self) -> Vec<u8> {
        self.name.lock().clone()
    }

    pub fn set_name(&self, name: &[u8]) {
        *self.name.lock() = name[..name.len().min(MAX_NAME_BYTES)].into();
    }

    /// Waits for the graph's replays first, for up to `DESTROY_TIMEOUT`.
    pub fn destroy(&self) -> Result<()> {
        self.require_complete()?;
        let is_idle = || (self.replays.load(SeqCst) == 0).then_some(());
        require!(
            self.changed.wait(Deadline::after(DESTROY_TIMEOUT), is_idle).is_some(),
            ACL_ERROR_RT_MODEL_RUNNING,
            "model {} is still running after {DESTROY_TIMEOUT:?}",
            self.id
        );
        self.discard();
        Ok(())
    }

    pub(super) fn task_graph(&self) -> Arc<TaskGraph> {
        self.state.lock().task_graph.clone()
    }

    pub(super) fn is_body(&self) -> bool {
        matches!(self.kind, Kind::Body { .. })
    }

    pub(super) fn require_idle(&self) -> Result<()> {
        require!(self.replays.load(SeqCst) == 0, ACL_ERROR_RT_MODEL_RUNNING, "model {} is running", self.id);
        Ok(())
    }

    /// Refuses a body, and a graph into which streams are still capturing.
    pub(super) fn require_complete(&self) -> Result<()> {
        let id = self.id;
        require!(!self.is_capturing(), ACL_ERROR_RT_MODEL_CAPTURED, "model {id} is still being captured");
        require!(!self.is_body(), ACL_ERROR_RT_PARAM_INVALID, "model {id} is a part of a conditional task");
        self.refuse_open_bodies()
    }

    pub(super) fn refuse_open_bodies(&self) -> Result<()> {
        self.task_graph().bodies.iter().try_for_each(|body| {
            let id = body.id;
            require!(!body.is_capturing(), ACL_ERROR_RT_SUB_ACLGRAPH_IS_CAPTURING, "body {id} is still being captured");
            body.refuse_open_bodies()
        })
    }

    pub(super) fn require_built(&self) -> Result<()> {
        require!(self.kind == Kind::Built, ACL_ERROR_RT_PARAM_INVALID, "model {} was captured, not built", self.id);
        Ok(())
    }

    pub(super) fn check_context(&self, stream: &Stream) -> Result<()> {
        require!(
            self.context.handle == stream.context.handle,
            ACL_ERROR_RT_MODEL_CONTEXT,
            "model {} and stream {} are of different contexts",
            self.id,
            stream.id
        );
        Ok(())
    }

    /// Lets the program's streams run their tasks again.
    pub(super) fn release_streams(&self, task_graph: &TaskGraph) {
        modes::close(self.handle);
        for stream in task_graph.lanes.iter().filter_map(|lane| stream::get(lane.source).ok()) {
            stream.detach(self);
        }
    }

    /// Drops everything that it stores and owns.
    pub(super) fn clear(&self, phase: Phase) {
        let task_graph = {
            let mut state = self.state.lock();
            (state.phase, state.open_group) = (phase, None);
            std::mem::take(&mut state.task_graph)
        };
        self.release_streams(&task_graph);
        task_graph.release();
    }

    pub(super) fn discard(&self) {
        if GRAPHS.remove(self.handle).is_ok() {
            self.clear(Phase::Unusable);
            // Closing fails only if the context's teardown has closed the stream.
            let _ = self.own_stream.get().map(|stream| stream.close(DrainPolicy::WhileRunning));
            self.on_destroy.call(());
        }
    }
}

impl Capture for Graph {
    fn is_capturing(&self) -> bool {
        self.state.lock().is_capturing()
    }
}

impl Recorder for Graph {
    fn store(&self, stream: &Stream, submission: Submission) -> Result<TaskId> {
        self.state.lock().store(stream, submission, Action::Run)
    }

    fn refusal(&self, stream: &Stream) -> Error {
        let id = stream.id;
        if !self.is_capture() {
            return Error::new(ACL_ERROR_RT_STREAM_MODEL, format!("stream {id} is bound to model {}", self.id));
        }
        Error::new(ACL_ERROR_RT_STREAM_CAPTURED, format!("stream {id} is being captured"))
            .with_solution("Make this call before aclmdlRICaptureBegin or after aclmdlRICaptureEnd.")
    }

    fn is_capture(&self) -> bool {
        self.kind != Kind::Built
    }

    /// A built graph then takes new tasks again.
    fn drop_tasks(&self, stream: &Stream) -> Result<()> {
        if self.is_capture() {
            return Ok(());
        }
        self.require_idle()?;
        let mut state = self.state.lock();
        state.lane(stream)?.steps.clear();
        if state.phase == Phase::Ready {
            state.phase = Phase::Building;
        }
        Ok(())
    }
}
