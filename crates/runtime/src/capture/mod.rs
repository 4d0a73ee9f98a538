//! Graphs of stored tasks, which the C interface calls models (`aclmdlRI`): captured from streams, or built on them.

pub mod built;
pub mod conditions;
pub mod debug;
pub mod events;
pub mod groups;
pub mod modes;
pub mod recording;
mod replay;
mod task_graph;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::Duration;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;
pub use recording::Role;
use task_graph::TaskGraph;

use super::callback_set::CallbackSet;
use super::context::{Context, DrainPolicy};
use super::stream::{self, Stream};
use super::table::Table;
use super::wait_queue::{Deadline, WaitQueue};
use error::require;
use error::*;

const DESTROY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_NAME_BYTES: usize = 512;

pub static GRAPHS: Table<Graph> = Table::new("modelRI", ACL_ERROR_RT_INVALID_HANDLE);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Captured,
    Built,
    /// A branch of a conditional task, which the graph around it owns.
    Body {
        depth: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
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
    context: Arc<Context>,
    kind: Kind,
    name: Mutex<Vec<u8>>,
    state: Mutex<State>,
    /// Queued and running ones.
    replays: AtomicUsize,
    is_running: AtomicBool,
    current_run: Mutex<Weak<replay::Run>>,
    changed: Arc<WaitQueue>,
    /// For replays that the caller waits for.
    own_stream: OnceCell<Arc<Stream>>,
}

struct State {
    phase: Phase,
    open_group: Option<groups::OpenGroup>,
    task_graph: Arc<TaskGraph>,
}

impl State {
    fn is_capturing(&self) -> bool {
        matches!(self.phase, Phase::Capturing | Phase::Invalidated)
    }

    fn edit(&mut self) -> &mut TaskGraph {
        Arc::make_mut(&mut self.task_graph)
    }
}

pub(super) fn release_context(context: &Context) {
    GRAPHS.select(|graph| graph.context.handle == context.handle).iter().for_each(|graph| graph.discard());
    built::release_context(context);
}

impl Graph {
    fn create(context: &Arc<Context>, kind: Kind, phase: Phase) -> Arc<Self> {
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
            current_run: Mutex::default(),
            changed: Arc::default(),
            own_stream: OnceCell::new(),
        };
        GRAPHS.insert_with(make).1
    }

    pub fn name(&self) -> Vec<u8> {
        self.name.lock().clone()
    }

    pub fn set_name(&self, name: &[u8]) {
        *self.name.lock() = name[..name.len().min(MAX_NAME_BYTES)].into();
    }

    /// Waits for its replays first, though not for ever.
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

    fn task_graph(&self) -> Arc<TaskGraph> {
        self.state.lock().task_graph.clone()
    }

    fn is_body(&self) -> bool {
        matches!(self.kind, Kind::Body { .. })
    }

    fn is_capturing(&self) -> bool {
        self.state.lock().is_capturing()
    }

    /// Refuses a body, and a graph into which streams are still capturing.
    fn require_complete(&self) -> Result<()> {
        let id = self.id;
        require!(!self.is_capturing(), ACL_ERROR_RT_MODEL_CAPTURED, "model {id} is still being captured");
        require!(!self.is_body(), ACL_ERROR_RT_PARAM_INVALID, "model {id} is a part of a conditional task");
        self.refuse_open_bodies()
    }

    fn refuse_open_bodies(&self) -> Result<()> {
        self.task_graph().bodies.iter().try_for_each(|body| {
            let id = body.id;
            require!(!body.is_capturing(), ACL_ERROR_RT_SUB_ACLGRAPH_IS_CAPTURING, "body {id} is still being captured");
            body.refuse_open_bodies()
        })
    }

    fn check_context(&self, stream: &Stream) -> Result<()> {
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
    fn release_streams(&self, task_graph: &TaskGraph) {
        modes::close(self);
        for stream in task_graph.lanes.iter().filter_map(|lane| stream::get(lane.source).ok()) {
            stream.role.lock().take_if(|role| role.graph().is_some_and(|graph| graph.handle == self.handle));
        }
    }

    /// Drops everything that it stores and owns.
    fn clear(&self, phase: Phase) {
        let task_graph = {
            let mut state = self.state.lock();
            (state.phase, state.open_group) = (phase, None);
            std::mem::take(&mut state.task_graph)
        };
        self.release_streams(&task_graph);
        task_graph.release();
    }

    fn discard(&self) {
        if GRAPHS.remove(self.handle).is_ok() {
            self.clear(Phase::Unusable);
            // It fails only if the context's teardown has closed the stream.
            let _ = self.own_stream.get().map(|stream| stream.close(DrainPolicy::WhileRunning));
            self.on_destroy.call(());
        }
    }
}
