//! Routes, which move items from one queue to others without loss and in order.

use super::network::NETWORK;
pub use super::network::Route;
use crate::device::Device;
use error::Result;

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
