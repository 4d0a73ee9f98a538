//! Models that read their inputs from queues and write their outputs to queues.

mod reader;

use std::sync::Arc;

use reader::{QueuedRequest, RequestReader};

use super::described::Side;
use super::load::{LoadOptions, load};
use super::source::Source;
use super::worker::RequestSource;
use super::{Model, Shapes, registry};
use crate::queue_items::{SOFTACL_QUEUE_MAX_RANK, softaclQueueHeader, softaclQueueStatus};
use error::log::{self, Level};
use error::require;
use error::*;
use runtime::device::Device;
use runtime::memory::Range;
use runtime::queue::{self, Buf, Cancel, USER_DATA_BYTES, Until};
use tensor::TensorType;

/// In place of a queue's id: the items are dropped.
pub const NO_QUEUE: u32 = u32::MAX;
const HEADER_BYTES: usize = size_of::<softaclQueueHeader>();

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
}

impl QueueBindings {
    pub fn plain(inputs: &[u32], outputs: &[u32]) -> Result<Self> {
        let has_both = !inputs.is_empty() && !outputs.is_empty();
        require!(has_both, ACL_ERROR_INVALID_PARAM, "a model needs at least one input and one output queue");
        Ok(Self {
            inputs: inputs.into(),
            outputs: outputs.into(),
            status: NO_QUEUE,
            has_headers: false,
            matches_ids: false,
        })
    }

    pub(super) fn check_queues(&self, device: &Device) -> Result<()> {
        let targets = self.outputs.iter().chain([&self.status]).filter(|&&id| id != NO_QUEUE);
        self.inputs.iter().chain(targets).try_for_each(|&id| queue::check(device, id))
    }

    fn check(&self, model: &Model) -> Result<()> {
        require!(model.is_static(), ACL_ERROR_GE_FAILURE, "only a model with fixed shapes can be loaded with queues");
        for (side, queues) in [(Side::Input, &self.inputs), (Side::Output, &self.outputs)] {
            let (ports, given) = (model.described.ports(side), queues.len());
            require!(
                given == ports.len(),
                ACL_ERROR_GE_EXEC_MODEL_QUEUE_ID_INVALID,
                "{given} {} queues are given, but the model needs {}",
                side.name(),
                ports.len()
            );
            let fit = !self.has_headers || ports.iter().all(|each| each.port.dims().len() <= SOFTACL_QUEUE_MAX_RANK);
            require!(fit, ACL_ERROR_GE_FAILURE, "a header holds no more than {SOFTACL_QUEUE_MAX_RANK} dims");
        }
        self.check_queues(queue::home()?)
    }

    fn data_offset(&self) -> usize {
        if self.has_headers { HEADER_BYTES } else { 0 }
    }
}

/// Gives the model's id. It runs from now until it is unloaded.
pub fn load_with_queues(source: Source<'_>, options: &LoadOptions, bindings: QueueBindings) -> Result<u32> {
    let model = load(source, options)?;
    bindings.check(&model)?;
    model.queues.get_or_init(|| bindings.clone());
    let cancel = Arc::new(Cancel::default());
    // Registered first, so that an exception callback can look up a failure of the very first run.
    let id = registry::insert(model.clone());
    let started = model.start_worker(RequestSource::Queues(cancel.clone()), move |model| {
        let Err(error) = QueueServer { model, bindings: &bindings, cancel: &cancel }.serve();
        if !cancel.is_cancelled() {
            log::write(Level::Error, log::ENGINE, format_args!("model {id} has stopped: {error}"));
        }
    });
    started.map(|()| id).inspect_err(|_| drop(registry::remove(id)))
}

struct QueueServer<'a> {
    model: &'a Model,
    bindings: &'a QueueBindings,
    cancel: &'a Cancel,
}

impl QueueServer<'_> {
    /// Ends when the model is unloaded, or a queue is destroyed.
    fn serve(&self) -> Result<std::convert::Infallible> {
        let mut reader = RequestReader::new(self.bindings, self.cancel);
        loop {
            let QueuedRequest { request_id, user_data, inputs } = reader.next()?;
            let outcome = match inputs {
                Ok(inputs) => catch_panic(|| self.run(request_id, &inputs)),
                Err(error) => Err(self.reported(error)),
            };
            let result = outcome.as_ref().map_or_else(|error| error.code, |_| ACL_SUCCESS);
            for (&id, buf) in self.bindings.outputs.iter().zip(outcome.unwrap_or_default()) {
                self.send(id, buf, user_data)?;
            }
            if self.bindings.status != NO_QUEUE {
                let status = softaclQueueStatus { requestId: request_id, modelId: self.model.id, result };
                let buf = self.new_buf(size_of_val(&status), bytemuck::bytes_of(&status))?;
                self.send(self.bindings.status, buf, user_data)?;
            }
        }
    }

    fn reported(&self, error: Error) -> Error {
        self.model.report_failure(None, &error);
        error
    }

    fn run(&self, request_id: u64, inputs: &[Buf]) -> Result<Vec<Buf>> {
        let plan = &self.model.engine.plans[0];
        let output = |ty: &TensorType| {
            let header = self.bindings.has_headers.then(|| header_of(request_id, ty));
            self.new_buf(self.bindings.data_offset() + ty.bytes(), header.as_ref().map_or(&[], bytemuck::bytes_of))
        };
        let sources = self.data_ranges(inputs);
        let prepare = || {
            if self.bindings.has_headers {
                inputs.iter().zip(plan.inputs()).enumerate().try_for_each(|(index, (buf, ty))| {
                    let supplied = self.model.supplied_type(index, ty, &sources[self.model.signature().inputs.len()..]);
                    let checked = supplied.map_or(Ok(()), |ty| check_header(buf, &ty));
                    checked.map_err(|error| error.within(self.model.label(Side::Input, index)))
                })?;
            }
            plan.outputs().unwrap_or_default().iter().map(output).collect::<Result<Vec<_>>>()
        };
        let outputs = prepare().map_err(|error| self.reported(error))?;
        let targets = self.data_ranges(&outputs);
        let request = self.model.request(&sources, &targets, &Shapes::default(), false);
        self.model.run(&request.map_err(|error| self.reported(error))?)?;
        Ok(outputs)
    }

    fn data_ranges(&self, bufs: &[Buf]) -> Vec<Range> {
        let offset = self.bindings.data_offset();
        bufs.iter().map(|buf| Range::new(buf.address() + offset, filled(buf).saturating_sub(offset))).collect()
    }

    fn new_buf(&self, len: usize, start: &[u8]) -> Result<Buf> {
        let mut buf = Buf::new(self.model.device, len)?;
        buf.len = len;
        buf.area()?.write(start);
        Ok(buf)
    }

    fn send(&self, id: u32, mut buf: Buf, user_data: [u8; USER_DATA_BYTES]) -> Result<()> {
        buf.user_data = user_data;
        if id == NO_QUEUE { Ok(()) } else { queue::push(id, &buf, Until::Cancelled(self.cancel)) }
    }
}

/// A card ignores the valid length, so programs that never set it mean the whole buf.
fn filled(buf: &Buf) -> usize {
    if buf.len == 0 { buf.capacity() } else { buf.len }
}

fn header_of(request_id: u64, ty: &TensorType) -> softaclQueueHeader {
    let dims = std::array::from_fn(|axis| ty.dims.get(axis).map_or(0, |&dim| dim as i64));
    softaclQueueHeader { requestId: request_id, dataType: ty.dtype.to_acl(), rank: ty.rank() as u32, dims }
}

fn read_header(buf: &Buf) -> Result<softaclQueueHeader> {
    let len = filled(buf);
    require!(len >= HEADER_BYTES, ACL_ERROR_GE_FAILURE, "an item of {len} bytes has no header of {HEADER_BYTES}");
    let mut header = softaclQueueHeader::default();
    buf.area()?.read(bytemuck::bytes_of_mut(&mut header));
    Ok(header)
}

fn check_header(buf: &Buf, ty: &TensorType) -> Result<()> {
    let (given, own) = (read_header(buf)?, header_of(0, ty));
    let dims = &given.dims[..SOFTACL_QUEUE_MAX_RANK.min(given.rank as usize)];
    require!(
        (given.dataType, given.rank, dims) == (own.dataType, own.rank, &own.dims[..ty.rank()]),
        ACL_ERROR_GE_FAILURE,
        "its header has data type {} and dims {dims:?}, but the model takes {ty}",
        given.dataType
    );
    Ok(())
}
