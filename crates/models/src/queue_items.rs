//! The headers and status items of a queue-driven model.
//!
//! Header: softacl/model.h

use bytemuck::{Pod, Zeroable};

pub const SOFTACL_QUEUE_MAX_RANK: usize = 14;

/// The 128 bytes that come before a tensor's data under `SOFTACL_QUEUE_HEADERS`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct softaclQueueHeader {
    pub requestId: u64,
    /// An `aclDataType`.
    pub dataType: i32,
    pub rank: u32,
    pub dims: [i64; SOFTACL_QUEUE_MAX_RANK],
}

/// An item of the status queue: one for each request, after its outputs.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct softaclQueueStatus {
    /// From the first input's header; without headers, the requests count from 0.
    pub requestId: u64,
    pub modelId: u32,
    /// `ACL_SUCCESS`, or why the request gave no outputs.
    pub result: i32,
}
