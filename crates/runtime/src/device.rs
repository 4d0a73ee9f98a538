//! A device, and the contexts that keep it open.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::callback_set::CallbackSet;
use super::chip::Chip;
use super::context::{self, Context, DrainPolicy};
use super::machine::{self, machine};
use super::quota::Quota;
use super::settings::{Core, CoreLimits};
use super::stream::Stream;
use super::{memory, queue};
use error::require;
use error::*;

const MAX_QUEUES: usize = 8192;

#[derive(Clone, Copy)]
pub enum Transition {
    BeforeSet,
    AfterSet,
    BeforeReset,
    AfterReset,
}

/// Keyed by the name that the program gave; told the user id.
pub static CALLBACKS: CallbackSet<Vec<u8>, (u32, Transition)> = CallbackSet::new();

pub struct Device {
    /// The id that every call takes and returns.
    pub id: u32,
    pub logical_id: u32,
    /// The chip until a model has decided it.
    first_chip: &'static Chip,
    /// In bytes. Claim from it what a card would keep in device memory, such as weights.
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
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    times_set: usize,
    default_context: Option<Arc<Context>>,
    /// Default and explicit ones, until their teardown has ended.
    contexts: usize,
}

pub fn device(id: impl Into<i64>) -> Result<&'static Device> {
    let (id, devices) = (id.into(), &machine()?.devices);
    usize::try_from(id).ok().and_then(|index| devices.get(index)).ok_or_else(|| {
        Error::new(ACL_ERROR_RT_INVALID_DEVICEID, format!("there is no device {id}; the count is {}", devices.len()))
            .with_solution("Ids count the visible devices from 0. See SOFTACL_DEVICES and ASCEND_RT_VISIBLE_DEVICES.")
    })
}

impl Device {
    pub(super) fn new(id: u32, logical_id: u32, chip: &'static Chip) -> Self {
        let limits = chip.family.limits();
        Self {
            id,
            logical_id,
            first_chip: chip,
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

    pub fn chip(&self) -> &'static Chip {
        machine::decided_chip().unwrap_or(self.first_chip)
    }

    pub(super) fn take_limits_of(&self, chip: &Chip) {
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

    /// Counts one more use of the default context, and makes it the caller's.
    pub fn set(&'static self) -> Result<Arc<Context>> {
        CALLBACKS.call((self.id, Transition::BeforeSet));
        let mut usage = self.usage.lock();
        let is_first = usage.default_context.is_none();
        let context = match &usage.default_context {
            Some(context) => context.clone(),
            None => Context::new(self, true)?,
        };
        usage.default_context = Some(context.clone());
        usage.contexts += usize::from(is_first);
        usage.times_set += 1;
        drop(usage);
        context.make_current();
        if is_first {
            context.announce_default_stream();
        }
        CALLBACKS.call((self.id, Transition::AfterSet));
        Ok(context)
    }

    /// Gives the caller the default context, and counts as a `set` only if there is none.
    pub fn adopt(&'static self) -> Result<()> {
        let present = self.usage.lock().default_context.clone();
        present.map_or_else(|| self.set(), Ok).map(|context| context.make_current())
    }

    /// Undoes one `set`, or all of them when forced. The last one tears the default context down.
    pub fn reset(&self, force: bool) -> Result<()> {
        self.streams_in_use().iter().try_for_each(|stream| stream.refuse_if_held_by_caller())?;
        let mut usage = self.usage.lock();
        require!(
            usage.times_set > 0,
            ACL_ERROR_RT_CONTEXT_RELEASE_ERROR,
            "device {} is not set: each reset needs an aclrtSetDevice of its own",
            self.id
        );
        usage.times_set = if force { 0 } else { usage.times_set - 1 };
        let last = if usage.times_set == 0 { usage.default_context.take() } else { None };
        drop(usage);
        CALLBACKS.call((self.id, Transition::BeforeReset));
        if let Some(context) = last {
            self.release(&context, if force { DrainPolicy::WhileRunning } else { DrainPolicy::Endless });
        }
        CALLBACKS.call((self.id, Transition::AfterReset));
        Ok(())
    }

    /// Also makes it the caller's.
    pub fn create_context(&'static self) -> Result<Arc<Context>> {
        let context = Context::new(self, false)?;
        self.usage.lock().contexts += 1;
        context.make_current();
        context.announce_default_stream();
        Ok(context)
    }

    pub(super) fn release(&self, context: &Context, policy: DrainPolicy) {
        context.tear_down(policy);
        let mut usage = self.usage.lock();
        usage.contexts -= 1;
        if usage.contexts == 0 {
            queue::release_device(self);
            memory::release_device(self);
            self.core_limits.reset();
            self.peers.store(0, Relaxed);
        }
    }

    pub fn is_set(&self) -> bool {
        self.usage.lock().times_set > 0
    }

    pub fn require_open(&self) -> Result<()> {
        let is_open = self.usage.lock().contexts > 0;
        require!(is_open, ACL_ERROR_RT_DEV_SETUP_ERROR, "device {} is not set; call aclrtSetDevice first", self.id);
        Ok(())
    }

    /// The streams of all its contexts.
    pub fn streams_in_use(&self) -> Vec<Arc<Stream>> {
        context::on_device(self).iter().flat_map(|context| context.streams()).collect()
    }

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
