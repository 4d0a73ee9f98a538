//! Channels, which carry whole datasets. No graph runs on the far side, so the host receives what it has sent.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::chip::Family;
use super::device::Device;
use super::queue::DEPTHS;
use super::wait_queue::Deadline;
use error::require;
use error::*;

const MAX_NAME_BYTES: usize = 127;
const RECEIVING_PREFIX: &[u8] = b"TF_RECEIVE_";

pub struct Channel<Message> {
    pub device: &'static Device,
    /// The kind without a capacity.
    pub is_legacy: bool,
    receives: bool,
    capacity: usize,
    state: Mutex<State<Message>>,
    changed: Condvar,
}

struct State<Message> {
    messages: VecDeque<Message>,
    is_stopped: bool,
}

impl<Message> Channel<Message> {
    /// No capacity makes a legacy channel.
    pub fn new(device: &'static Device, name: &[u8], capacity: Option<usize>) -> Result<Self> {
        if let Some(capacity) = capacity {
            require!(name.len() <= MAX_NAME_BYTES, ACL_ERROR_INVALID_PARAM, "name is over {MAX_NAME_BYTES} bytes long");
            require!(
                DEPTHS.contains(&capacity),
                ACL_ERROR_RT_PARAM_INVALID,
                "capacity {capacity} is outside {DEPTHS:?}"
            );
        } else {
            let (name, is_possible) = (device.chip().name, device.chip().family != Family::A2);
            require!(is_possible, ACL_ERROR_FEATURE_UNSUPPORTED, "{name} needs acltdtCreateChannelWithCapacity");
        }
        Ok(Self {
            device,
            is_legacy: capacity.is_none(),
            receives: capacity.is_some() || name.starts_with(RECEIVING_PREFIX),
            capacity: capacity.unwrap_or(*DEPTHS.end()),
            state: Mutex::new(State { messages: VecDeque::new(), is_stopped: false }),
            changed: Condvar::new(),
        })
    }

    pub fn send(&self, message: Message, timeout: i32) -> Result<()> {
        let state = self.wait(timeout, |queued| queued < self.capacity)?;
        state.ok_or_else(|| Error::new(ACL_ERROR_RT_QUEUE_FULL, "the channel is full"))?.messages.push_back(message);
        self.changed.notify_all();
        Ok(())
    }

    pub fn receive(&self, timeout: i32) -> Result<Message> {
        require!(self.receives, ACL_ERROR_INVALID_PARAM, "only a channel named TF_RECEIVE_... can receive");
        let message = self.wait(timeout, |queued| queued > 0)?.and_then(|mut state| state.messages.pop_front());
        self.changed.notify_all();
        message.ok_or_else(|| Error::new(ACL_ERROR_RT_QUEUE_EMPTY, "the channel is empty"))
    }

    /// `None` at the timeout.
    fn wait(&self, timeout: i32, is_ready: impl Fn(usize) -> bool) -> Result<Option<MutexGuard<'_, State<Message>>>> {
        require!(
            !self.is_legacy || timeout == -1,
            ACL_ERROR_INVALID_PARAM,
            "a channel without a capacity takes timeout -1 only"
        );
        let deadline = Deadline::after_millis(timeout);
        let mut state = self.state.lock();
        while !is_ready(state.messages.len()) {
            require!(!state.is_stopped, ACL_ERROR_FAILURE, "the channel has been stopped");
            if deadline.has_passed() {
                return Ok(None);
            }
            deadline.sleep(&self.changed, &mut state);
        }
        Ok(Some(state))
    }

    /// Fails every wait, now and from then on.
    pub fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.changed.notify_all();
    }

    pub fn queued(&self) -> Result<usize> {
        self.refuse_legacy()?;
        Ok(self.state.lock().messages.len())
    }

    pub fn clear(&self) -> Result<()> {
        self.refuse_legacy()?;
        self.state.lock().messages.clear();
        self.changed.notify_all();
        Ok(())
    }

    fn refuse_legacy(&self) -> Result<()> {
        require!(!self.is_legacy, ACL_ERROR_FEATURE_UNSUPPORTED, "the channel was created without a capacity");
        Ok(())
    }
}
