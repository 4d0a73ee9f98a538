//! The control stage's output for given shapes, kept in device memory.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::batch::Batch;
use super::pool::Block;
use super::program::{Identity, Program, Tensor};
use crate::device::Device;
use crate::memory::Range;
use crate::table::Table;
use error::require;
use error::*;

/// The number of identical copies of the tasks. Launches use them in turn.
const RING: usize = 4;

pub static CACHES: Table<Cache> = Table::new("cache", ACL_ERROR_RT_INVALID_HANDLE);

pub struct Cache {
    device: &'static Device,
    program: Identity,
    tensors: Vec<Tensor>,
    /// The size of each batch, in words.
    batch_sizes: Vec<usize>,
    ring: Arc<Block>,
    launches: AtomicUsize,
}

/// One launch's copy.
pub(super) struct Slot {
    cache: Arc<Cache>,
    address: usize,
}

impl Cache {
    /// Runs the control function on this thread.
    pub fn new(device: &'static Device, program: &Program, tensors: Vec<Tensor>) -> Result<Self> {
        let (mut words, mut batch_sizes) = (Vec::<u64>::new(), Vec::new());
        let mut keep = |batch: Batch| {
            let fits = RING * size_of_val(&words[..]) <= device.memory.available()
                && words.try_reserve(batch.words.len()).is_ok();
            require!(fits, ACL_ERROR_RT_MEMORY_ALLOCATION, "the tasks do not fit in memory");
            batch_sizes.push(batch.words.len());
            words.extend(batch.words);
            Ok(())
        };
        program.run_control(&tensors, &mut keep).map_err(|error| error.within(&program.name))?;
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        let ring = Block::new(device, format!("the control-flow cache of {}", program.name), RING * bytes.len())?;
        for copy in 0..RING {
            Range::new(ring.range().address + copy * bytes.len(), bytes.len()).resolve()?.write(bytes);
        }
        Ok(Self { device, program: program.identity, tensors, batch_sizes, ring, launches: AtomicUsize::new(0) })
    }

    pub(super) fn next_slot(self: &Arc<Self>, device: &Device, program: &Program, tensors: &[Tensor]) -> Result<Slot> {
        require!(self.program == program.identity, ACL_ERROR_INVALID_PARAM, "the cache is for another program");
        require!(self.device == device, ACL_ERROR_INVALID_PARAM, "the cache is on device {}", self.device.id);
        if self.tensors.len() != tensors.len()
            || !self.tensors.iter().zip(tensors).all(|(own, given)| own.is_like(given))
        {
            let shapes: Vec<_> = self.tensors.iter().map(|tensor| (tensor.element.name(), tensor.dims())).collect();
            return Err(Error::invalid_param(format!("the cache is for other tensors: {shapes:?}")));
        }
        let (ring, copy) = (self.ring.range(), self.launches.fetch_add(1, Relaxed) % RING);
        Ok(Slot { cache: self.clone(), address: ring.address + copy * (ring.len / RING) })
    }
}

impl Slot {
    pub fn replay(&self, deliver: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let mut address = self.address;
        for &size in &self.cache.batch_sizes {
            let mut words = vec![0; size];
            let range = Range::new(address, size_of_val(&words[..]));
            range.resolve()?.read(bytemuck::cast_slice_mut(&mut words));
            deliver(Batch { words })?;
            address = range.end();
        }
        Ok(())
    }
}
