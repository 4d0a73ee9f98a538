//! Datasets: ordered lists of borrowed data buffers.
//!
//! Header: acl/acl_mdl.h

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::tensor_desc::{HeldDesc, aclTensorDesc, with_desc};
use crate::data_buffer::{DATA_BUFFERS, aclDataBuffer};
use crate::prelude::*;
use models::manager::tensor_desc::TensorDesc;
use models::manager::{MAX_INLINE_BUFFERS, Model, PlacedOutput, Shapes};
use runtime::memory::Range;
use runtime::table::Table;
use tensor::{Dims, TensorType};

pub struct aclmdlDataset;

pub(super) static DATASETS: Table<Mutex<Dataset>> = Table::new("dataset", ACL_ERROR_INVALID_PARAM);

pub(super) type Ranges = SmallVec<[Range; MAX_INLINE_BUFFERS]>;

#[derive(Default)]
pub(super) struct Dataset {
    slots: Vec<Slot>,
    /// The values of the gear that was last set on it.
    pub(super) gear: Option<Dims>,
}

struct Slot {
    buffer: usize,
    desc: Option<HeldDesc>,
}

impl Dataset {
    pub(super) fn add(&mut self, buffer: usize) {
        self.slots.push(Slot { buffer, desc: None });
    }

    fn slot(&mut self, index: usize) -> Result<&mut Slot> {
        let count = self.slots.len();
        self.slots
            .get_mut(index)
            .ok_or_else(|| Error::invalid_param(format!("there is no buffer {index}; the count is {count}")))
    }

    pub(super) fn range(&mut self, index: usize) -> Result<Range> {
        let buffer = DATA_BUFFERS.get(self.slot(index)?.buffer);
        Ok(*buffer.map_err(|error| error.within(format_args!("buffer {index} of the dataset")))?.lock())
    }

    /// The present address and size of each buffer.
    pub(super) fn read_ranges(&mut self, ranges: &mut Ranges) -> Result<()> {
        for index in 0..self.slots.len() {
            ranges.push(self.range(index)?);
        }
        Ok(())
    }

    pub(super) fn has_descs(&self) -> bool {
        self.slots.iter().any(|slot| slot.desc.is_some())
    }

    pub(super) fn shapes(&self, model: &Model) -> Shapes {
        let counts = !model.is_static() && self.has_descs();
        let dims = |slot: &Slot| Some(slot.desc.as_ref()?.desc().lock().dims.clone());
        Shapes { gear: self.gear.clone(), dims: self.slots.iter().filter(|_| counts).map(dims).collect() }
    }

    pub(super) fn describe_outputs(&mut self, model: &Model, types: &[TensorType]) {
        for ((slot, port), ty) in self.slots.iter_mut().zip(&model.signature().outputs).zip(types) {
            let held = slot.desc.get_or_insert_with(|| HeldDesc::new(TensorDesc::default()));
            held.desc().lock().describe(ty, port.format);
        }
    }

    /// Points a buffer at an output that had no address, and leaves its memory to the program.
    pub(super) fn adopt(&mut self, placed: PlacedOutput) -> Result<()> {
        *DATA_BUFFERS.get(self.slot(placed.output)?.buffer)?.lock() = placed.range;
        if let Some(block) = placed.block {
            block.hand_over();
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlCreateDataset() -> *mut aclmdlDataset {
    boundary_or("aclmdlCreateDataset", std::ptr::null_mut(), || Ok(DATASETS.create(Mutex::default())))
}

/// Frees neither its buffers nor their memory.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlDestroyDataset(dataset: *const aclmdlDataset) -> aclError {
    boundary("aclmdlDestroyDataset", || DATASETS.remove(dataset).map(drop))
}

/// The buffer is borrowed: its address and size are read at each run.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlAddDatasetBuffer(dataset: *mut aclmdlDataset, dataBuffer: *mut aclDataBuffer) -> aclError {
    boundary("aclmdlAddDatasetBuffer", || {
        DATA_BUFFERS.get(dataBuffer)?;
        DATASETS.get(dataset)?.lock().add(dataBuffer.addr());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDatasetNumBuffers(dataset: *const aclmdlDataset) -> usize {
    boundary_or("aclmdlGetDatasetNumBuffers", 0, || Ok(DATASETS.get(dataset)?.lock().slots.len()))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDatasetBuffer(dataset: *const aclmdlDataset, index: usize) -> *mut aclDataBuffer {
    let buffer = boundary_or("aclmdlGetDatasetBuffer", 0, || Ok(DATASETS.get(dataset)?.lock().slot(index)?.buffer));
    std::ptr::without_provenance_mut(buffer)
}

/// Gives an input its shape for later runs. The desc is copied, and only its dims count. NULL clears it.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetDatasetTensorDesc(
    dataset: *mut aclmdlDataset,
    tensorDesc: *mut aclTensorDesc,
    index: usize,
) -> aclError {
    boundary("aclmdlSetDatasetTensorDesc", || {
        let copy = (!tensorDesc.is_null()).then(|| with_desc(tensorDesc, |desc| desc.clone())).transpose()?;
        DATASETS.get(dataset)?.lock().slot(index)?.desc = copy.map(HeldDesc::new);
        Ok(())
    })
}

/// After a run of a range model, an output's real shape. The dataset owns it. NULL if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDatasetTensorDesc(dataset: *const aclmdlDataset, index: usize) -> *mut aclTensorDesc {
    boundary_or("aclmdlGetDatasetTensorDesc", std::ptr::null_mut(), || {
        Ok(DATASETS.get(dataset)?.lock().slot(index)?.desc.as_ref().map_or(std::ptr::null_mut(), HeldDesc::handle))
    })
}
