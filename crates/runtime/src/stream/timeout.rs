//! The timeout of a running operator.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use error::Result;
use error::require;
use sys::clock;

/// From this limit on, the coarse clock is enough. Reading the exact clock would be a large part of a small kernel.
const COARSE_CLOCK_FROM: Duration = Duration::from_secs(1);

pub struct Timeout {
    limit: Duration,
    /// In nanoseconds.
    started: AtomicU64,
}

impl Timeout {
    pub fn start(limit: Duration) -> Self {
        Self { limit, started: now(limit).into() }
    }

    pub fn restart(&self) {
        self.started.store(now(self.limit), Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        let limit = self.limit;
        let tolerance = if limit < COARSE_CLOCK_FROM { Duration::ZERO } else { clock::COARSE_TICK };
        let elapsed = Duration::from_nanos(now(limit).saturating_sub(self.started.load(Relaxed)));
        require!(
            elapsed.saturating_sub(tolerance) <= limit,
            ACL_ERROR_RT_AICORE_TIMEOUT,
            "an operator ran for over {limit:?}"
        );
        Ok(())
    }
}

fn now(limit: Duration) -> u64 {
    let time = if limit < COARSE_CLOCK_FROM { clock::since_boot() } else { clock::coarse_since_boot() };
    time.as_nanos() as u64
}
