//! Gathers one item from each input queue into a request.

use std::collections::VecDeque;
use std::time::Duration;

use crate::manager::queue_bindings::QueueBindings;
use error::require;
use error::{ACL_ERROR_GE_FAILURE, ACL_ERROR_RT_QUEUE_EMPTY, Error, Result};
use runtime::queue::{self, Buf, Cancel, USER_DATA_BYTES, Until};
use runtime::wait_queue::Deadline;

/// The most items of one queue that may wait for a match. Beyond that, the oldest fails.
const MAX_UNMATCHED: usize = 1024;
/// While every queue has an unmatched item, the next match may come from any, so they are polled in turn.
const POLL: Duration = Duration::from_millis(2);

pub struct QueuedRequest {
    pub request_id: u64,
    pub user_data: [u8; USER_DATA_BYTES],
    /// A buf for each of the model's inputs, or the reason why the request cannot run.
    pub inputs: Result<Vec<Buf>>,
}

pub struct RequestReader<'a> {
    bindings: &'a QueueBindings,
    cancel: &'a Cancel,
    /// The distinct input queues, each with its unmatched items and their request ids.
    queues: Vec<(u32, VecDeque<(u64, Buf)>)>,
    /// For each input, its position in `queues`.
    queue_of_input: Vec<usize>,
    /// Requests so far when they are paired in order; polls so far when they are matched.
    count: u64,
}

impl<'a> RequestReader<'a> {
    pub fn new(bindings: &'a QueueBindings, cancel: &'a Cancel) -> Self {
        let mut queues: Vec<(u32, VecDeque<_>)> = Vec::new();
        let mut slot = |&id: &u32| {
            queues.iter().position(|slot| slot.0 == id).unwrap_or_else(|| {
                queues.push((id, VecDeque::new()));
                queues.len() - 1
            })
        };
        let queue_of_input = bindings.inputs.iter().map(&mut slot).collect();
        Self { bindings, cancel, queues, queue_of_input, count: 0 }
    }

    /// Fails when the model is unloaded, or a queue is destroyed.
    pub fn next(&mut self) -> Result<QueuedRequest> {
        if self.bindings.matches_ids { self.next_match() } else { self.next_in_order() }
    }

    fn next_in_order(&mut self) -> Result<QueuedRequest> {
        let bufs = self.queues.iter().map(|slot| queue::pop(slot.0, Until::Cancelled(self.cancel)));
        let bufs = bufs.collect::<Result<Vec<_>>>()?;
        let id = self
            .bindings
            .has_headers
            .then(|| self.bindings.read_header(&bufs[0]).map_or(0, |header| header.request_id));
        self.count += 1;
        Ok(self.arrival(id.unwrap_or(self.count - 1), &bufs))
    }

    fn next_match(&mut self) -> Result<QueuedRequest> {
        loop {
            let Some((slot, buf)) = self.take_any()? else { continue };
            let id = match self.bindings.read_header(&buf) {
                Ok(header) => header.request_id,
                Err(error) => return Ok(QueuedRequest { request_id: 0, user_data: buf.user_data, inputs: Err(error) }),
            };
            self.queues[slot].1.push_back((id, buf));
            let positions = self.queues.iter().map(|(_, items)| items.iter().position(|item| item.0 == id));
            if let Some(positions) = positions.collect::<Option<Vec<_>>>() {
                let items = self.queues.iter_mut().zip(positions).filter_map(|(slot, at)| slot.1.remove(at));
                let bufs: Vec<_> = items.map(|item| item.1).collect();
                return Ok(self.arrival(id, &bufs));
            }
            let items = &mut self.queues[slot].1;
            if let Some((request_id, oldest)) = (items.len() > MAX_UNMATCHED).then(|| items.pop_front()).flatten() {
                let message = format!("request {request_id} is dropped: {MAX_UNMATCHED} later ones wait for a match");
                let inputs = Err(Error::new(ACL_ERROR_GE_FAILURE, message));
                return Ok(QueuedRequest { request_id, user_data: oldest.user_data, inputs });
            }
        }
    }

    /// An item and the position of its queue, or `None` after a poll that found nothing.
    fn take_any(&mut self) -> Result<Option<(usize, Buf)>> {
        // No request can be complete without an item from a queue that has none waiting.
        if let Some(slot) = self.queues.iter().position(|slot| slot.1.is_empty()) {
            return Ok(Some((slot, queue::pop(self.queues[slot].0, Until::Cancelled(self.cancel))?)));
        }
        require!(!self.cancel.is_cancelled(), ACL_ERROR_RT_QUEUE_EMPTY, "the model is being unloaded");
        self.count += 1;
        for turn in 0..=self.queues.len() {
            let slot = (self.count as usize + turn) % self.queues.len();
            let timeout = if turn == self.queues.len() { POLL } else { Duration::ZERO };
            match queue::pop(self.queues[slot].0, Until::Deadline(Deadline::after(timeout))) {
                Err(error) if error.code == ACL_ERROR_RT_QUEUE_EMPTY => {}
                outcome => return outcome.map(|buf| Some((slot, buf))),
            }
        }
        Ok(None)
    }

    /// `bufs` has one buf for each distinct queue.
    fn arrival(&self, request_id: u64, bufs: &[Buf]) -> QueuedRequest {
        let inputs = self.queue_of_input.iter().map(|&slot| bufs[slot].clone()).collect();
        QueuedRequest { request_id, user_data: bufs[0].user_data, inputs: Ok(inputs) }
    }
}
