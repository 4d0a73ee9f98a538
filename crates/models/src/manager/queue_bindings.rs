//! The queues of a queue-driven model, and the format of their items.

use error::*;
use runtime::device::Device;
use runtime::queue::{self, Buf};
use tensor::TensorType;

/// The byte layout of headers and status items, which the C interface defines.
pub struct ItemFormat {
    pub header_bytes: usize,
    pub max_rank: usize,
    /// Takes exactly `header_bytes`.
    pub decode_header: fn(&[u8]) -> Header,
    pub encode_header: fn(request_id: u64, &TensorType) -> Vec<u8>,
    pub encode_status: fn(request_id: u64, model_id: u32, result: i32) -> Vec<u8>,
}

pub struct Header {
    pub request_id: u64,
    pub data_type: i32,
    /// `None` if the rank is too large for the format.
    pub dims: Option<Vec<i64>>,
}

/// In place of a queue's id: the items are dropped.
pub(crate) const NO_QUEUE: u32 = u32::MAX;

#[derive(Clone)]
pub struct QueueBindings {
    /// A queue for each input, and for each output.
    pub inputs: Vec<u32>,
    pub outputs: Vec<u32>,
    pub status: u32,
    /// Whether a header comes before each tensor's data.
    pub has_headers: bool,
    /// Whether inputs are paired by their headers' request ids, rather than by their order.
    pub matches_ids: bool,
    pub format: &'static ItemFormat,
}

impl QueueBindings {
    pub fn plain(inputs: &[u32], outputs: &[u32], format: &'static ItemFormat) -> Result<Self> {
        let has_both = !inputs.is_empty() && !outputs.is_empty();
        require!(has_both, ACL_ERROR_INVALID_PARAM, "a model needs at least one input and one output queue");
        let (inputs, outputs) = (inputs.into(), outputs.into());
        Ok(Self { inputs, outputs, status: NO_QUEUE, has_headers: false, matches_ids: false, format })
    }

    pub(crate) fn check_queues(&self, device: &Device) -> Result<()> {
        let targets = self.outputs.iter().chain([&self.status]).filter(|&&id| id != NO_QUEUE);
        self.inputs.iter().chain(targets).try_for_each(|&id| queue::check(device, id))
    }

    pub(super) fn data_offset(&self) -> usize {
        if self.has_headers { self.format.header_bytes } else { 0 }
    }

    pub(super) fn read_header(&self, buf: &Buf) -> Result<Header> {
        let (len, needed) = (valid_len(buf), self.format.header_bytes);
        require!(len >= needed, ACL_ERROR_GE_FAILURE, "an item of {len} bytes has no header of {needed}");
        let mut bytes = vec![0; needed];
        buf.area()?.read(&mut bytes);
        Ok((self.format.decode_header)(&bytes))
    }

    pub(super) fn check_header(&self, buf: &Buf, ty: &TensorType) -> Result<()> {
        let Header { data_type, dims, .. } = self.read_header(buf)?;
        let dims = dims.ok_or_else(|| Error::new(ACL_ERROR_GE_FAILURE, "the rank in its header is too large"))?;
        require!(
            data_type == ty.dtype.to_acl() && ty.dims.iter().map(|&dim| dim as i64).eq(dims.iter().copied()),
            ACL_ERROR_GE_FAILURE,
            "its header has data type {data_type} and dims {dims:?}, but the model takes {ty}"
        );
        Ok(())
    }
}

/// A card ignores the valid length, so programs that never set it mean the whole buf.
pub(super) fn valid_len(buf: &Buf) -> usize {
    if buf.len == 0 { buf.capacity() } else { buf.len }
}
