//! Routes, which move items from one queue to others without loss and in order.

use std::collections::BTreeSet;

use super::{NETWORK, Network};
use crate::device::Device;
use error::Result;
use error::require;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub source: u32,
    pub destination: u32,
}

/// The outcome for each route. Waiting items move only once all are bound, so every destination gets them.
pub fn bind(device: &Device, routes: &[Route]) -> Vec<Result<()>> {
    let mut network = NETWORK.lock();
    let outcomes = routes.iter().map(|route| network.link(device, *route)).collect();
    routes.iter().for_each(|route| network.forward_around(route.source));
    outcomes
}

/// The outcome for each route.
pub fn unbind(device: &Device, routes: &[Route]) -> Vec<Result<()>> {
    let mut network = NETWORK.lock();
    let outcomes = routes.iter().map(|route| network.unlink(device, *route)).collect();
    // A full destination may have held the others back.
    routes.iter().for_each(|route| network.forward_around(route.source));
    outcomes
}

pub fn bound(device: &Device) -> Vec<Route> {
    let network = NETWORK.lock();
    let queues = network.queues.iter().filter(|(_, queue)| queue.device == device);
    queues
        .flat_map(|(&source, queue)| queue.destinations.iter().map(move |&destination| Route { source, destination }))
        .collect()
}

impl Network {
    fn link(&mut self, device: &Device, Route { source, destination }: Route) -> Result<()> {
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

    fn unlink(&mut self, device: &Device, Route { source, destination }: Route) -> Result<()> {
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

    /// Moves every item that a change to this queue has set free.
    pub(super) fn forward_around(&mut self, changed: u32) {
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
