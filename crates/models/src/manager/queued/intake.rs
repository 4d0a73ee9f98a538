//! Gathers one item from each input queue into a request.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Wiring, read_header};
use error::require;
use error::{ACL_ERROR_GE_FAILURE, ACL_ERROR_RT_QUEUE_EMPTY, Error, Result};
use runtime::queue::{self, Buf, Cancel, USER_DATA_BYTES, Until};
use runtime::wait_queue::Deadline;

/// How many items of one queue may wait for their partners. Past that the oldest fails.
const MOST_UNMATCHED: usize = 1024;
/// While every queue has an unmatched item, the next match may come from any, so they are polled in turn.
const POLL: Duration = Duration::from_millis(2);

pub struct Arrival {
    pub request_id: u64,
    pub user_data: [u8; USER_DATA_BYTES],
    /// One for each of the model's inputs, or why the request cannot run.
    pub inputs: Result<Vec<Buf>>,
}

pub struct Intake<'a> {
    wiring: &'a Wiring,
    cancel: &'a Cancel,
    /// The distinct input queues, each with its unmatched items and their request ids.
    lanes: Vec<(u32, VecDeque<(u64, Buf)>)>,
    /// The lane of each input.
    lane_of: Vec<usize>,
    /// Requests so far when they are paired in order; polls so far when they are matched.
    count: u64,
}

impl<'a> Intake<'a> {
    pub fn new(wiring: &'a Wiring, cancel: &'a Cancel) -> Self {
        let mut lanes: Vec<(u32, VecDeque<_>)> = Vec::new();
        let mut lane = |&id: &u32| {
            lanes.iter().position(|lane| lane.0 == id).unwrap_or_else(|| {
                lanes.push((id, VecDeque::new()));
                lanes.len() - 1
            })
        };
        let lane_of = wiring.inputs.iter().map(&mut lane).collect();
        Self { wiring, cancel, lanes, lane_of, count: 0 }
    }

    /// Fails when the model is unloaded, or a queue is destroyed.
    pub fn next(&mut self) -> Result<Arrival> {
        if self.wiring.matches_ids { self.next_match() } else { self.next_in_order() }
    }

    fn next_in_order(&mut self) -> Result<Arrival> {
        let bufs = self.lanes.iter().map(|lane| queue::pop(lane.0, Until::Cancelled(self.cancel)));
        let bufs = bufs.collect::<Result<Vec<_>>>()?;
        let header = self.wiring.has_headers.then(|| read_header(&bufs[0]).unwrap_or_default());
        self.count += 1;
        Ok(self.arrival(header.map_or(self.count - 1, |header| header.requestId), &bufs))
    }

    fn next_match(&mut self) -> Result<Arrival> {
        loop {
            let Some((lane, buf)) = self.take_any()? else { continue };
            let id = match read_header(&buf) {
                Ok(header) => header.requestId,
                Err(error) => return Ok(Arrival { request_id: 0, user_data: buf.user_data, inputs: Err(error) }),
            };
            self.lanes[lane].1.push_back((id, buf));
            let positions = self.lanes.iter().map(|(_, items)| items.iter().position(|item| item.0 == id));
            if let Some(positions) = positions.collect::<Option<Vec<_>>>() {
                let items = self.lanes.iter_mut().zip(positions).filter_map(|(lane, at)| lane.1.remove(at));
                let bufs: Vec<_> = items.map(|item| item.1).collect();
                return Ok(self.arrival(id, &bufs));
            }
            let items = &mut self.lanes[lane].1;
            if let Some((request_id, oldest)) = (items.len() > MOST_UNMATCHED).then(|| items.pop_front()).flatten() {
                let message = format!("request {request_id} is dropped: {MOST_UNMATCHED} later ones wait for a match");
                let inputs = Err(Error::new(ACL_ERROR_GE_FAILURE, message));
                return Ok(Arrival { request_id, user_data: oldest.user_data, inputs });
            }
        }
    }

    /// An item and its lane, or `None` after a poll that found nothing.
    fn take_any(&mut self) -> Result<Option<(usize, Buf)>> {
        // No request can be complete without an item from a lane that is empty.
        if let Some(lane) = self.lanes.iter().position(|lane| lane.1.is_empty()) {
            return Ok(Some((lane, queue::pop(self.lanes[lane].0, Until::Cancelled(self.cancel))?)));
        }
        require!(!self.cancel.is_cancelled(), ACL_ERROR_RT_QUEUE_EMPTY, "the model is being unloaded");
        self.count += 1;
        for turn in 0..=self.lanes.len() {
            let lane = (self.count as usize + turn) % self.lanes.len();
            let policy = if turn == self.lanes.len() { POLL } else { Duration::ZERO };
            match queue::pop(self.lanes[lane].0, Until::Deadline(Deadline::after(policy))) {
                Err(error) if error.code == ACL_ERROR_RT_QUEUE_EMPTY => {}
                outcome => return outcome.map(|buf| Some((lane, buf))),
            }
        }
        Ok(None)
    }

    /// `bufs` has one for each lane.
    fn arrival(&self, request_id: u64, bufs: &[Buf]) -> Arrival {
        let inputs = self.lane_of.iter().map(|&lane| bufs[lane].clone()).collect();
        Arrival { request_id, user_data: bufs[0].user_data, inputs: Ok(inputs) }
    }
}
