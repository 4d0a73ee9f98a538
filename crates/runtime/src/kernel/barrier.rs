//! The barrier at which the blocks of one launch wait for each other.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crate::wait_queue::{Deadline, WaitQueue};
use error::{Error, Result};

const CHECK_INTERVAL: Duration = Duration::from_millis(10);

pub struct Barrier {
    blocks: usize,
    /// The number of arrivals in all rounds so far.
    arrivals: AtomicUsize,
    any_block_ended: AtomicBool,
    changed: WaitQueue,
}

impl Barrier {
    pub(super) fn new(blocks: usize) -> Self {
        Self { blocks, arrivals: 0.into(), any_block_ended: false.into(), changed: WaitQueue::default() }
    }

    /// Fails if `check` fails, or with `code` if a block has ended without reaching the barrier.
    pub(super) fn wait(&self, check: impl Fn() -> Result<()>, code: i32) -> Result<()> {
        let round_end = (self.arrivals.fetch_add(1, SeqCst) + 1).next_multiple_of(self.blocks);
        self.changed.notify();
        let poll = || {
            let is_short = self.any_block_ended.load(SeqCst);
            let is_complete = self.arrivals.load(SeqCst) >= round_end;
            (is_short || is_complete).then_some(is_complete)
        };
        loop {
            match self.changed.wait(Deadline::after(CHECK_INTERVAL), poll) {
                Some(true) => return Ok(()),
                Some(false) => return Err(Error::new(code, "another block returned without reaching softaclSyncAll")),
                None => check()?,
            }
        }
    }

    pub(super) fn leave(&self) {
        self.any_block_ended.store(true, SeqCst);
        self.changed.notify();
    }
}
