//! All queues and the routes between them.
//!
//! One lock covers all queues. Only handles move under it, never bytes. The thread that changes a queue forwards items
//! along the routes at once, so routes need no thread of their own.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::buf::Buf;
use crate::device::Device;
use crate::quota::Claim;
use error::{Error, Result, require};

pub static NETWORK: Mutex<Network> = Mutex::new(Network { queues: BTreeMap::new(), next_id: 0 });

pub struct Network {
    pub queues: BTreeMap<u32, Queue>,
    pub next_id: u32,
}

pub struct Queue {
    pub device: &'static Device,
    pub name: Vec<u8>,
    pub depth: usize,
    pub items: VecDeque<Buf>,
    pub changed: Arc<Condvar>,
    /// The other ends of its routes.
    pub sources: Vec<u32>,
    pub destinations: Vec<u32>,
    pub _slot: Claim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub source: u32,
    pub destination: u32,
}

impl Network {
    pub fn queue(&mut self, id: u32) -> Result<&mut Queue> {
        self.queues
            .get_mut(&id)
            .ok_or_else(|| Error::rt_invalid_param(format!("queue {id} does not exist, or has been destroyed")))
    }

    pub fn check(&mut self, device: &Device, id: u32) -> Result<()> {
        let owner = self.queue(id)?.device;
        require!(
            owner == device,
            ACL_ERROR_RT_PARAM_INVALID,
            "queue {id} is on device {}, not {}",
            owner.id,
            device.id
        );
        Ok(())
    }

    pub fn link(&mut self, device: &Device, Route { source, destination }: Route) -> Result<()> {
        self.check(device, source)?;
        self.check(device, destination)?;
        let closes_cycle = self.leads_to(destination, source);
        require!(!closes_cycle, ACL_ERROR_FAILURE, "a route from queue {source} to {destination} would close a cycle");
        if !self.queue(source)?.destinations.contains(&destination) {
            self.queue(source)?.destinations.push(destination);
            self.queue(destination)?.sources.push(source);
        }
        Ok(())
    }

    pub fn unlink(&mut self, device: &Device, Route { source, destination }: Route) -> Result<()> {
        self.check(device, source)?;
        let is_bound = self.queue(source)?.destinations.contains(&destination);
        require!(is_bound, ACL_ERROR_FAILURE, "no route from queue {source} to {destination} is bound");
        self.queue(source)?.destinations.retain(|&id| id != destination);
        self.queue(destination)?.sources.retain(|&id| id != source);
        Ok(())
    }

    fn leads_to(&self, start: u32, goal: u32) -> bool {
        let (mut seen, mut pending) = (BTreeSet::from([start]), vec![start]);
        while let Some(id) = pending.pop() {
            pending.extend(self.queues[&id].destinations.iter().filter(|&&next| seen.insert(next)));
        }
        seen.contains(&goal)
    }

    /// Forwards every item that can move after a change to this queue.
    pub fn forward_around(&mut self, changed: u32) {
        let Some(queue) = self.queues.get_mut(&changed) else { return };
        if queue.sources.is_empty() && queue.destinations.is_empty() {
            return;
        }
        let mut pending = queue.sources.clone();
        pending.push(changed);
        while let Some(id) = pending.pop() {
            if self.forward_one(id).is_some() {
                let queue = &self.queues[&id];
                pending.extend(queue.sources.iter().chain(&queue.destinations).chain([&id]));
            }
        }
    }

    /// Moves the oldest item on, if every destination has room for it.
    fn forward_one(&mut self, source: u32) -> Option<()> {
        let destinations = self.queues.get(&source)?.destinations.clone();
        if destinations.is_empty() || !destinations.iter().all(|id| self.queues[id].has_room()) {
            return None;
        }
        let queue = self.queues.get_mut(&source)?;
        let item = queue.items.pop_front()?;
        queue.changed.notify_all();
        for id in destinations {
            let queue = self.queues.get_mut(&id)?;
            queue.items.push_back(item.clone());
            queue.changed.notify_all();
            // Sources are tried from the back, so they take turns at a destination that is short of room.
            let turn = queue.sources.iter().position(|&id| id == source)?;
            queue.sources[..=turn].rotate_right(1);
        }
        Some(())
    }
}

impl Queue {
    pub fn has_room(&self) -> bool {
        self.items.len() < self.depth
    }
}
