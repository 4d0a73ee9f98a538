//! Bufs, the items of a queue.

use std::sync::Arc;

use crate::device::Device;
use crate::memory::{Allocation, Span};
use error::Result;

pub const USER_DATA_BYTES: usize = 96;

/// A clone shares the data area and copies the rest.
#[derive(Clone)]
pub struct Buf {
    area: Arc<Allocation>,
    capacity: usize,
    /// The number of valid bytes in the data area.
    pub len: usize,
    pub user_data: [u8; USER_DATA_BYTES],
    /// The bufs chained behind this one.
    pub chain: Vec<Buf>,
}

impl Buf {
    /// Its valid length starts at 0.
    pub fn new(device: &'static Device, capacity: usize) -> Result<Self> {
        let area = Arc::new(Allocation::for_library(device, capacity)?);
        Ok(Self { area, capacity, len: 0, user_data: [0; USER_DATA_BYTES], chain: Vec::new() })
    }

    /// A full buf with a copy of these bytes.
    pub fn copy_of(device: &'static Device, bytes: &Span) -> Result<Self> {
        let buf = Self { len: bytes.len(), ..Self::new(device, bytes.len())? };
        buf.area()?.copy_from(bytes);
        Ok(buf)
    }

    pub fn address(&self) -> usize {
        self.area.address()
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The whole data area.
    pub fn area(&self) -> Result<Span> {
        self.area.span(self.capacity)
    }

    pub fn valid_bytes(&self) -> Result<Span> {
        self.area.span(self.len)
    }
}
