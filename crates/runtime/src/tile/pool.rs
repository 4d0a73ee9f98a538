//! The launcher's device memory. In debug mode a sentinel follows each block, so that an overrun names its block.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Once, Weak};

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use crate::device::Device;
use crate::memory::{Allocation, Origin, Padding, Policy, Range};
use error::log::{self, Level};
use error::*;

const GRAIN: usize = 512;
const SENTINEL: [u64; 64] = [0xDEAD_BEEF_DEAD_BEEF; 64];
const SENTINEL_BYTES: usize = size_of_val(&SENTINEL);
const SHOWN_BYTES: usize = 32;

static IS_DEBUGGING: Lazy<AtomicBool> =
    Lazy::new(|| std::env::var_os("SOFTACL_LAUNCH_DEBUG").is_some_and(|value| value == "1").into());
pub static LIVE_BLOCKS: AtomicU64 = AtomicU64::new(0);
/// This map and the next are keyed by address.
static GUARDED: Mutex<BTreeMap<usize, Weak<Block>>> = Mutex::new(BTreeMap::new());
static HANDED_OVER: Mutex<BTreeMap<usize, Arc<Block>>> = Mutex::new(BTreeMap::new());

pub struct Block {
    name: String,
    size: usize,
    pub(super) is_guarded: bool,
    allocation: Allocation,
}

pub fn set_debugging(is_on: bool) {
    IS_DEBUGGING.store(is_on, Relaxed);
}

pub(super) fn is_debugging() -> bool {
    IS_DEBUGGING.load(Relaxed)
}

/// Checks every sentinel, and returns the first damage.
pub(crate) fn check_sentinels() -> Result<()> {
    let blocks: Vec<_> = GUARDED.lock().values().filter_map(Weak::upgrade).collect();
    let outcomes: Vec<_> = blocks.iter().map(|block| block.check()).collect();
    outcomes.into_iter().collect()
}

/// Frees a block that was handed over, even if its sentinel is damaged.
pub fn free(address: usize) -> Result<()> {
    let block = HANDED_OVER.lock().remove(&address);
    block
        .ok_or_else(|| Error::rt_invalid_param(format!("{address:#x} is no live block from softaclLaunchMalloc")))?
        .check()
}

extern "C" fn check_at_exit() {
    if !sys::fork::is_inherited() {
        // The damage has been logged, and there is nobody to return it to.
        let _ = catch_panic(check_sentinels);
    }
}

impl Block {
    pub fn new(device: &'static Device, name: String, size: usize) -> Result<Arc<Self>> {
        static WATCH_EXIT: Once = Once::new();
        let is_guarded = is_debugging();
        let len = size.max(1).checked_add(if is_guarded { SENTINEL_BYTES } else { 0 });
        let len = len.and_then(|len| len.checked_next_multiple_of(GRAIN)).unwrap_or(usize::MAX);
        let allocation = Allocation::on_device(device, len, Origin::Library, Policy::NormalOnly, Padding::None)
            .map_err(|error| error.within(&name))?;
        LIVE_BLOCKS.fetch_add(1, Relaxed);
        let block = Arc::new(Self { name, size, is_guarded, allocation });
        if is_guarded {
            block.sentinel().resolve()?.write(bytemuck::bytes_of(&SENTINEL));
            GUARDED.lock().insert(block.allocation.address(), Arc::downgrade(&block));
            WATCH_EXIT.call_once(|| sys::thread::at_exit(check_at_exit));
        }
        Ok(block)
    }

    /// The bytes that were asked for, without the sentinel.
    pub fn range(&self) -> Range {
        Range::new(self.allocation.address(), self.size)
    }

    /// Leaves it to the program to free, and returns its address.
    pub fn hand_over(self: Arc<Self>) -> usize {
        let address = self.allocation.address();
        HANDED_OVER.lock().insert(address, self);
        address
    }

    fn sentinel(&self) -> Range {
        Range::new(self.range().end(), SENTINEL_BYTES)
    }

    /// Logs any damage and repairs it, so that it is reported once.
    fn check(&self) -> Result<()> {
        if !self.is_guarded {
            return Ok(());
        }
        let (span, intact, mut found) =
            (self.sentinel().resolve()?, bytemuck::bytes_of(&SENTINEL), [0; SENTINEL_BYTES]);
        span.read(&mut found);
        let Some(first) = found.iter().zip(intact).position(|(found, intact)| found != intact) else { return Ok(()) };
        span.write(intact);
        let (Range { address, len }, shown) = (self.range(), &found[first..(first + SHOWN_BYTES).min(SENTINEL_BYTES)]);
        let cause =
            format!("{}, {len} bytes at {address:#x}, was overrun at offset {}: {shown:02x?}", self.name, len + first);
        log::write(Level::Error, log::RUNTIME, &cause);
        Err(Error::new(ACL_ERROR_RT_AICORE_TRAP_WRITE_OVERFLOW, cause))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // Any damage is logged.
        let _ = self.check();
        GUARDED.lock().remove(&self.allocation.address());
        LIVE_BLOCKS.fetch_sub(1, Relaxed);
    }
}
