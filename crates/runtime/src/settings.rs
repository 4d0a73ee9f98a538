//! Settings that a program makes for the process, a device or a stream.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use super::chip::Chip;
use error::Result;
use error::require;

/// The timeout of operators that are submitted from now on. Unset means the chip's default.
pub static OPERATOR_TIMEOUT: Timeout = Timeout(AtomicU64::new(0));
/// The timeout of event waits that are submitted from now on. Unset means for ever.
pub static WAIT_TIMEOUT: Timeout = Timeout(AtomicU64::new(0));

pub struct Timeout(AtomicU64);

impl Timeout {
    /// Zero unsets it.
    pub fn set(&self, time: Duration) {
        self.0.store(time.as_micros().try_into().unwrap_or(u64::MAX), Relaxed);
    }

    pub fn get(&self) -> Option<Duration> {
        Some(Duration::from_micros(self.0.load(Relaxed))).filter(|time| !time.is_zero())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Core {
    Cube,
    Vector,
}

impl Core {
    pub fn count(self, chip: &Chip) -> u32 {
        match self {
            Self::Cube => chip.cube_cores,
            Self::Vector => chip.vector_cores,
        }
    }
}

/// The number of cores of each kind that may be used. Each is stored plus one, so that zero means no limit.
#[derive(Default)]
pub struct CoreLimits([AtomicU32; 2]);

impl CoreLimits {
    pub fn get(&self, core: Core) -> Option<u32> {
        self.0[core as usize].load(Relaxed).checked_sub(1)
    }

    pub fn set(&self, core: Core, limit: u32, chip: &Chip) -> Result<()> {
        let count = core.count(chip);
        require!(limit <= count, ACL_ERROR_RT_PARAM_INVALID, "the limit {limit} exceeds the {count} {core:?} cores");
        self.0[core as usize].store(limit + 1, Relaxed);
        Ok(())
    }

    pub fn reset(&self) {
        self.0.iter().for_each(|limit| limit.store(0, Relaxed));
    }
}
