//! Priorities: between its steps, a run yields to more urgent ones. All devices share one scheduler.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use error::{Error, Result};

/// 0 is the most urgent.
const LEAST_URGENT: u8 = 7;
/// The total time that one run may wait, so that urgent work can delay it but never starve it.
const MAX_WAIT: Duration = Duration::from_millis(250);

pub fn checked(priority: i32) -> Result<u8> {
    let valid = u8::try_from(priority).ok().filter(|&priority| priority <= LEAST_URGENT);
    valid.ok_or_else(|| Error::invalid_param(format!("priority {priority} is outside 0 to {LEAST_URGENT}")))
}

pub(crate) struct Scheduler {
    running: [AtomicUsize; LEAST_URGENT as usize + 1],
    waiting: AtomicUsize,
    wait_lock: Mutex<()>,
    run_ended: Condvar,
}

pub(crate) static SCHEDULER: Scheduler = Scheduler::new();

/// One run's place in the schedule.
pub(crate) struct ScheduledRun<'a> {
    scheduler: &'a Scheduler,
    priority: usize,
    wait_left: Mutex<Duration>,
}

impl Scheduler {
    const fn new() -> Self {
        Self {
            running: [const { AtomicUsize::new(0) }; _],
            waiting: AtomicUsize::new(0),
            wait_lock: Mutex::new(()),
            run_ended: Condvar::new(),
        }
    }

    pub fn enter(&self, priority: u8) -> ScheduledRun<'_> {
        self.running[usize::from(priority)].fetch_add(1, SeqCst);
        ScheduledRun { scheduler: self, priority: priority.into(), wait_left: Mutex::new(MAX_WAIT) }
    }
}

impl ScheduledRun<'_> {
    fn has_more_urgent(&self) -> bool {
        self.scheduler.running[..self.priority].iter().any(|count| count.load(SeqCst) > 0)
    }

    /// Returns whether it waited.
    pub(crate) fn yield_to_urgent(&self) -> bool {
        if !self.has_more_urgent() {
            return false;
        }
        let mut wait_left = self.wait_left.lock();
        if wait_left.is_zero() {
            return false;
        }
        let deadline = Instant::now() + *wait_left;
        let scheduler = self.scheduler;
        scheduler.waiting.fetch_add(1, SeqCst);
        scheduler.run_ended.wait_while_until(&mut scheduler.wait_lock.lock(), |()| self.has_more_urgent(), deadline);
        scheduler.waiting.fetch_sub(1, SeqCst);
        *wait_left = deadline.saturating_duration_since(Instant::now());
        true
    }
}

impl Drop for ScheduledRun<'_> {
    fn drop(&mut self) {
        self.scheduler.running[self.priority].fetch_sub(1, SeqCst);
        if self.scheduler.waiting.load(SeqCst) > 0 {
            let _guard = self.scheduler.wait_lock.lock();
            self.scheduler.run_ended.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_less_urgent_run_waits_and_only_up_to_the_limit() {
        let scheduler = Scheduler::new();
        let (urgent, equal, background) = (scheduler.enter(2), scheduler.enter(2), scheduler.enter(3));
        for run in [&urgent, &equal, &background] {
            run.yield_to_urgent();
        }
        assert_eq!(
            [&urgent, &equal, &background].map(|run| *run.wait_left.lock()),
            [MAX_WAIT, MAX_WAIT, Duration::ZERO]
        );
    }

    #[test]
    fn a_waiting_run_goes_on_when_the_urgent_one_ends() {
        let scheduler = Scheduler::new();
        let (urgent, background) = (scheduler.enter(0), scheduler.enter(7));
        *background.wait_left.lock() = Duration::from_secs(3600);
        std::thread::scope(|scope| {
            scope.spawn(|| background.yield_to_urgent());
            while scheduler.waiting.load(SeqCst) == 0 {
                std::thread::yield_now();
            }
            drop(urgent);
        });
        assert!(!background.wait_left.lock().is_zero());
    }
}
