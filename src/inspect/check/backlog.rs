//! A task is judged when it starts, so the host is held back briefly to let it start before the program can end.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::with_state;

/// A stream that runs nothing starts its next task as soon as its thread is scheduled.
const PATIENCE: Duration = Duration::from_secs(1);
/// Lets a short task ahead finish, without making the host wait for a long one.
const PATIENCE_WHEN_BUSY: Duration = Duration::from_millis(1);

#[derive(Default)]
struct Backlog {
    unstarted: usize,
    is_running: bool,
}

/// The streams that have unfinished tasks from the host.
#[derive(Default)]
pub struct Backlogs(HashMap<u32, Backlog>);

impl Backlogs {
    pub fn queue(&mut self, stream: u32) {
        self.0.entry(stream).or_default().unstarted += 1;
    }

    pub fn start(&mut self, stream: u32) {
        if let Some(backlog) = self.0.get_mut(&stream) {
            (backlog.unstarted, backlog.is_running) = (backlog.unstarted.saturating_sub(1), true);
        }
    }

    pub fn finish(&mut self, stream: u32) {
        match self.0.get_mut(&stream) {
            Some(backlog) if backlog.unstarted > 0 => backlog.is_running = false,
            _ => _ = self.0.remove(&stream),
        }
    }
}

/// After a submission.
pub fn let_start(stream: u32) {
    wait_while(|| {
        with_state(|state| match state.backlogs.0.get(&stream).filter(|backlog| backlog.unstarted > 0)? {
            Backlog { is_running: false, .. } => Some(PATIENCE),
            _ => (state.open_waits == 0).then_some(PATIENCE_WHEN_BUSY),
        })
    });
}

/// At exit. Tasks behind an open wait may never start.
pub fn let_all_start() {
    wait_while(|| {
        with_state(|state| {
            let waiting = state.backlogs.0.values().any(|backlog| backlog.unstarted > 0);
            (waiting && state.open_waits == 0).then_some(PATIENCE)
        })
    });
}

/// `patience` gives the longest total wait that is still worthwhile, or `None` when there is nothing to wait for.
fn wait_while(patience: impl Fn() -> Option<Duration>) {
    let began = Instant::now();
    while patience().is_some_and(|patience| began.elapsed() < patience) {
        std::thread::yield_now();
    }
}
