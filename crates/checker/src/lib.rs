//! The checker: finds the mistakes that a card punishes now and then, or silently.
//!
//! Order is judged by happens-before, never by timing. Where the program may have synchronised in a way that cannot be
//! seen, it is taken to have: a false accusation is worse than a missed bug.

mod access;
mod backlog;
mod blocks;
mod call;
pub mod fault;
mod finding;
mod history;
mod hooks;
mod host_code;
pub mod journal;
mod leftovers;
mod options;
mod order;
mod report;
pub mod rules;
pub mod session;
mod site;
mod sources;
mod stretches;
mod tasks;
mod waits;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

pub use call::Call;
pub use finding::Finding;
use once_cell::sync::OnceCell;
pub use options::Options;
use parking_lot::Mutex;

use runtime::machine::{RunMode, machine};
use sys::{fork, segv, traps};

/// The exit status after an error, or an incomplete check.
pub const FAILURE_STATUS: i32 = 86;

static STATE: OnceCell<Mutex<State>> = OnceCell::new();

thread_local! {
    static BUSY: Cell<bool> = const { Cell::new(false) };
}

struct State {
    reporter: report::Reporter,
    /// Whether this is a board, whose CPU and device reach each other's memory.
    shares_memory: bool,
    order: order::Order,
    blocks: blocks::Blocks,
    /// By block: the bytes that await a task's result, and when that task starts.
    pending_results: BTreeMap<usize, stretches::Stretches<order::Epoch>>,
    sources: sources::Sources,
    /// Reads of unwritten memory that are not reported yet.
    deferred: Vec<report::PendingFinding>,
    /// The last run of each model.
    model_runs: HashMap<u32, history::Access>,
    /// By stream id, as are the last failures.
    waits: BTreeMap<u32, waits::Wait>,
    failures: HashMap<u32, history::Agent>,
    /// Tasks that are queued or running, and the open waits among them.
    unfinished: usize,
    open_waits: usize,
    backlogs: backlog::Backlogs,
    /// Counts the starts and ends of tasks.
    progress: u64,
    has_watchdog: bool,
    /// By handle.
    objects: BTreeMap<usize, leftovers::Object>,
    /// Where `aclInit` and `aclrtSetDevice` were last called.
    setup_sites: HashMap<&'static str, &'static site::Site>,
}

/// Call it before the runtime is first used.
pub fn start(options: Options) {
    STATE.get_or_init(|| {
        Mutex::new(State {
            reporter: report::Reporter::new(options),
            shares_memory: machine().is_ok_and(|machine| machine.run_mode == RunMode::Device),
            order: order::Order::new(),
            blocks: blocks::Blocks::default(),
            pending_results: BTreeMap::new(),
            sources: sources::Sources::default(),
            deferred: Vec::new(),
            model_runs: HashMap::new(),
            waits: BTreeMap::new(),
            failures: HashMap::new(),
            unfinished: 0,
            open_waits: 0,
            backlogs: backlog::Backlogs::default(),
            progress: 0,
            has_watchdog: false,
            objects: BTreeMap::new(),
            setup_sites: HashMap::new(),
        })
    });
    runtime::observer::install(&hooks::Hooks);
    segv::catch_faults(segv::Handler { claims: hooks::claims_fault, handle: hooks::on_fault });
    traps::at_end(leftovers::report_at_exit);
}

fn with_state<T>(step: impl FnOnce(&mut State) -> T) -> T {
    let mut state = STATE.wait().lock();
    BUSY.set(true);
    let result = step(&mut state);
    BUSY.set(false);
    result
}

/// Whether `with_state` would wait for ever: a forked child has none of its parent's other threads, but their locks.
fn is_lock_orphaned() -> bool {
    fork::is_inherited() && STATE.wait().is_locked()
}

/// Whether this thread holds the checker's lock, and so cannot take it in a signal handler.
fn is_busy() -> bool {
    BUSY.get()
}
