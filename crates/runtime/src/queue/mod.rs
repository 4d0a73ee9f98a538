//! Bounded queues of bufs, and the routes between them.

mod buf;
mod network;
pub mod route;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

pub use buf::{Buf, USER_DATA_BYTES};
use network::{NETWORK, Queue};

use super::context;
use super::device::Device;
use super::machine::{RunMode, device, machine};
use super::wait_queue::Deadline;
use error::require;
use error::*;

pub(crate) const DEPTHS: std::ops::RangeInclusive<usize> = 2..=8192;

/// A cancellation token. It ends the current and all later waits that use it.
#[derive(Default)]
pub struct Cancel(AtomicBool);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, SeqCst);
        NETWORK.lock().queues.values().for_each(|queue| _ = queue.changed.notify_all());
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(SeqCst)
    }
}

/// The end of a wait, which then fails with `ACL_ERROR_RT_QUEUE_FULL` or `ACL_ERROR_RT_QUEUE_EMPTY`.
#[derive(Clone, Copy)]
pub enum Until<'a> {
    Deadline(Deadline),
    Cancelled(&'a Cancel),
}

/// The device whose queues the caller sees: the current device on a card, and device 0 on a board.
pub fn current_device() -> Result<&'static Device> {
    match machine()?.run_mode {
        RunMode::Host => Ok(context::current()?.device),
        RunMode::Device => device(0),
    }
}

/// An empty name is never a duplicate.
pub fn create(device: &'static Device, name: &[u8], depth: usize) -> Result<u32> {
    require!(DEPTHS.contains(&depth), ACL_ERROR_RT_PARAM_INVALID, "depth {depth} is outside {DEPTHS:?}");
    sys::fork::mark_in_use();
    let slot = device.queues.claim(1)?;
    let mut network = NETWORK.lock();
    let is_taken =
        !name.is_empty() && network.queues.values().any(|queue| queue.device == device && queue.name == name);
    require!(!is_taken, ACL_ERROR_RT_PARAM_INVALID, "a queue named \"{}\" exists already", name.escape_ascii());
    let id = network.next_id;
    require!(id < u32::MAX, ACL_ERROR_RT_OVER_LIMIT, "all queue ids have been used");
    network.next_id += 1;
    let queue = Queue {
        device,
        name: name.to_vec(),
        depth,
        items: VecDeque::new(),
        changed: Arc::default(),
        sources: Vec::new(),
        destinations: Vec::new(),
        _slot: slot,
    };
    network.queues.insert(id, queue);
    Ok(id)
}

/// Fails unless the queue exists on this device.
pub fn check(device: &Device, id: u32) -> Result<()> {
    NETWORK.lock().check(device, id)
}

/// Discards the queue's items. Threads that wait on it get `ACL_ERROR_RT_PARAM_INVALID`.
pub fn destroy(id: u32) -> Result<()> {
    let mut network = NETWORK.lock();
    let queue = network.queue(id)?;
    let is_routed = !(queue.sources.is_empty() && queue.destinations.is_empty());
    require!(!is_routed, ACL_ERROR_FAILURE, "queue {id} is an end of a bound route; unbind that first");
    queue.changed.notify_all();
    network.queues.remove(&id);
    Ok(())
}

pub(super) fn release_device(device: &Device) {
    // A board's queues belong to no context.
    if machine().is_ok_and(|machine| machine.run_mode == RunMode::Host) {
        NETWORK.lock().queues.retain(|_, queue| {
            queue.changed.notify_all();
            queue.device != device
        });
    }
}

pub fn push(id: u32, buf: &Buf, until: Until<'_>) -> Result<()> {
    let pushed = transfer(id, until, |queue| Ok(queue.has_room().then(|| queue.items.push_back(buf.clone()))))?;
    pushed.ok_or_else(|| Error::new(ACL_ERROR_RT_QUEUE_FULL, format!("queue {id} is full")))
}

pub fn pop(id: u32, until: Until<'_>) -> Result<Buf> {
    pop_if(id, until, |_| Ok(()))
}

/// Leaves the item queued if `accept` refuses it.
pub fn pop_if(id: u32, until: Until<'_>, mut accept: impl FnMut(&Buf) -> Result<()>) -> Result<Buf> {
    let popped = transfer(id, until, |queue| {
        queue.items.front().map_or(Ok(()), &mut accept)?;
        Ok(queue.items.pop_front())
    })?;
    popped.ok_or_else(|| Error::new(ACL_ERROR_RT_QUEUE_EMPTY, format!("queue {id} is empty")))
}

/// Repeats `attempt` whenever the queue changes. `None` if the wait ended first.
fn transfer<T>(
    id: u32,
    until: Until<'_>,
    mut attempt: impl FnMut(&mut Queue) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let mut network = NETWORK.lock();
    loop {
        let deadline = match until {
            Until::Cancelled(cancel) if cancel.is_cancelled() => return Ok(None),
            Until::Cancelled(_) => Deadline::NEVER,
            Until::Deadline(deadline) => deadline,
        };
        let queue = network.queue(id)?;
        if let Some(done) = attempt(queue)? {
            queue.changed.notify_all();
            network.forward_around(id);
            return Ok(Some(done));
        }
        if deadline.has_passed() {
            return Ok(None);
        }
        let changed = queue.changed.clone();
        deadline.sleep(&changed, &mut network);
    }
}
