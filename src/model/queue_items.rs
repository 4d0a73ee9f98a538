//! The headers and status items of a queue-driven model.
//!
//! Header: softacl/model.h

use bytemuck::{Pod, Zeroable};

use models::manager::queue_bindings::{Header, ItemFormat};

pub const SOFTACL_QUEUE_MAX_RANK: usize = 14;

/// The 128 bytes that come before a tensor's data under `SOFTACL_QUEUE_HEADERS`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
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

pub(super) const ITEM_FORMAT: ItemFormat = ItemFormat {
    header_bytes: size_of::<softaclQueueHeader>(),
    max_rank: SOFTACL_QUEUE_MAX_RANK,
    decode_header: |bytes| {
        let softaclQueueHeader { requestId, dataType, rank, dims } = bytemuck::pod_read_unaligned(bytes);
        Header { request_id: requestId, data_type: dataType, dims: dims.get(..rank as usize).map(Vec::from) }
    },
    encode_header: |requestId, ty| {
        let dims = std::array::from_fn(|axis| ty.dims.get(axis).map_or(0, |&dim| dim as i64));
        let header = softaclQueueHeader { requestId, dataType: ty.dtype.to_acl(), rank: ty.rank() as u32, dims };
        bytemuck::bytes_of(&header).into()
    },
    encode_status: |requestId, modelId, result| {
        bytemuck::bytes_of(&softaclQueueStatus { requestId, modelId, result }).into()
    },
};
