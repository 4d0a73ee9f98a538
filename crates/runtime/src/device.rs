//! A device: its chip, its finite resources and its settings.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::chip::Chip;
use super::quota::Quota;
use super::settings::{Core, CoreLimits};
use error::require;
use error::*;

const MAX_QUEUES: usize = 8192;

pub struct Device {
    /// The id that every call takes and returns.
    pub id: u32,
    pub logical_id: u32,
    /// The chip until a model has decided it.
    first_chip: &'static Chip,
    decided_chip: OnceCell<&'static Chip>,
    /// Device memory, in bytes. Data that a card would keep there, such as weights, counts against it too.
    pub memory: Quota,
    pub streams: Quota,
    pub events: Quota,
    pub notifies: Quota,
    pub queues: Quota,
    pub core_limits: CoreLimits,
    /// Whether the program wants float overflow to saturate, if it has said so.
    pub saturation: Mutex<Option<bool>>,
    /// A bit for each device that this one may reach.
    peers: AtomicU64,
    pub(crate) usage: Mutex<Usage>,
}

#[derive(Default)]
pub(crate) struct Usage {
    pub times_set: usize,
    /// The handle of the default context.
    pub default_context: Option<usize>,
    /// Default and explicit ones, until their teardown has ended.
    pub contexts: usize,
}

impl Device {
    pub(super) fn new(id: u32, logical_id: u32, chip: &'static Chip) -> Self {
        let limits = chip.family.limits();
        Self {
            id,
            logical_id,
            first_chip: chip,
            decided_chip: OnceCell::new(),
            memory: Quota::new("bytes of memory", chip.memory_bytes, ACL_ERROR_RT_MEMORY_ALLOCATION),
            streams: Quota::new("streams", limits.streams, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL),
            events: Quota::new("events", limits.events, ACL_ERROR_RT_NO_EVENT_RESOURCE),
            notifies: Quota::new("notifies", limits.notifies, ACL_ERROR_RT_NO_NOTIFY_RESOURCE),
            queues: Quota::new("queues", MAX_QUEUES, ACL_ERROR_RT_OVER_LIMIT),
            core_limits: CoreLimits::default(),
            saturation: Mutex::new(None),
            peers: AtomicU64::new(0),
            usage: Mutex::default(),
        }
    }

    #[inline]
    pub fn chip(&self) -> &'static Chip {
        self.decided_chip.get().copied().unwrap_or(self.first_chip)
    }

    pub(super) fn set_chip(&self, chip: &'static Chip) {
        self.decided_chip.get_or_init(|| chip);
        let limits = chip.family.limits();
        self.memory.set_limit(chip.memory_bytes);
        self.streams.set_limit(limits.streams);
        self.events.set_limit(limits.events);
        self.notifies.set_limit(limits.notifies);
    }

    /// Whether float overflow is to saturate rather than give infinity.
    pub fn saturates(&self) -> bool {
        self.saturation.lock().unwrap_or(!self.chip().family.is_a2_or_later())
    }

    pub(crate) fn reset_settings(&self) {
        self.core_limits.reset();
        self.peers.store(0, Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.usage.lock().times_set > 0
    }

    pub fn require_open(&self) -> Result<()> {
        let is_open = self.usage.lock().contexts > 0;
        require!(is_open, ACL_ERROR_RT_DEV_SETUP_ERROR, "device {} is not set; call aclrtSetDevice first", self.id);
        Ok(())
    }

    #[inline]
    pub fn core_limit(&self, core: Core) -> u32 {
        self.core_limits.get(core).unwrap_or(u32::MAX).min(core.count(self.chip()))
    }

    pub fn set_peer_access(&self, peer: &Self, enabled: bool) {
        if enabled {
            self.peers.fetch_or(1 << peer.id, Relaxed);
        } else {
            self.peers.fetch_and(!(1 << peer.id), Relaxed);
        }
    }

    pub fn reaches(&self, peer: &Self) -> bool {
        self == peer || self.peers.load(Relaxed) & (1 << peer.id) != 0
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
