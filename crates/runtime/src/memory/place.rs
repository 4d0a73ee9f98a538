//! The kind of memory at an address, and the direction of a copy.

use super::address_space::find;
use crate::device::Device;

/// The direction of a copy, as the caller states it or as its addresses show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    Unstated,
}

impl Direction {
    pub fn between(source_is_device: bool, target_is_device: bool) -> Self {
        match (source_is_device, target_is_device) {
            (false, false) => Self::HostToHost,
            (false, true) => Self::HostToDevice,
            (true, false) => Self::DeviceToHost,
            (true, true) => Self::DeviceToDevice,
        }
    }
}

/// The kind of memory at an address.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Pageable,
    Pinned,
    Device(&'static Device),
}

impl Place {
    pub fn of(address: usize) -> Self {
        find(address).map_or(Self::Pageable, |block| block.device.map_or(Self::Pinned, Self::Device))
    }

    pub fn is_device(self) -> bool {
        matches!(self, Self::Device(_))
    }
}
