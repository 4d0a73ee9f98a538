//! Packed weights, held once however many plans, gears or model instances use them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use ops::engine::Packing;
use sys::file::note_copied;
use sys::pool::Workers;
use tensor::{ALIGNMENT, Block, Buffer, Result};

/// Small weights are gathered into blocks of about this size, so that they too lie in huge pages.
const SLAB_BYTES: usize = 8 << 20;

type Packed = Buffer<'static>;

#[derive(Default)]
pub struct Weights(Mutex<Store>);

#[derive(Default)]
struct Store {
    by_key: HashMap<u128, Weak<Packed>>,
    /// What is left of a caller's block.
    lent: Option<Buffer<'static>>,
}

impl Weights {
    /// The store that all models share unless they are lent a block.
    pub fn shared() -> Arc<Self> {
        static SHARED: Lazy<Arc<Weights>> = Lazy::new(Arc::default);
        SHARED.clone()
    }

    /// Packs into a caller's block, and into memory of its own once that is full. The same plans, loaded in the same
    /// order, write the same bytes, so a block can be lent to several loads of one model.
    pub fn lent(block: Buffer<'static>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Store { by_key: HashMap::new(), lent: Some(block.aligned()) })))
    }

    /// Keeps later plans out of the lent block. They depend on a run's shapes, so they differ between its sharers.
    pub fn end_loan(&self) {
        self.0.lock().lent = None;
    }

    pub(super) fn pack(&self, packings: &[Packing]) -> Result<Vec<Arc<Packed>>> {
        let mut store = self.0.lock();
        // Dead entries go only when the table would grow, so that a run of many small plans stays linear.
        if store.by_key.len() + packings.len() > store.by_key.capacity() {
            store.by_key.retain(|_, packed| packed.strong_count() > 0);
            let live = store.by_key.len();
            store.by_key.reserve(live + packings.len());
        }
        let mut held: HashMap<u128, Arc<Packed>> = packings
            .iter()
            .filter_map(|packing| Some((packing.key, store.by_key.get(&packing.key)?.upgrade()?)))
            .collect();
        let missing: Vec<&Packing> = packings.iter().filter(|packing| !held.contains_key(&packing.key)).collect();
        let mut owned = Vec::new();
        for packing in missing {
            match store.pack_into_lent(packing)? {
                Some(packed) => _ = held.insert(packing.key, Arc::new(packed)),
                None => owned.push(packing),
            }
        }
        held.extend(pack_into_slabs(&owned)?);
        store.by_key.extend(held.iter().map(|(&key, packed)| (key, Arc::downgrade(packed))));
        Ok(packings.iter().map(|packing| held[&packing.key].clone()).collect())
    }
}

fn fill(packing: &Packing, block: &mut [u8]) {
    (packing.fill)(block);
    note_copied(packing.bytes);
}

fn padded(packing: &Packing) -> usize {
    packing.bytes.next_multiple_of(ALIGNMENT)
}

impl Store {
    fn pack_into_lent(&mut self, packing: &Packing) -> Result<Option<Packed>> {
        let Some(lent) = self.lent.as_mut().filter(|lent| lent.len() >= padded(packing)) else { return Ok(None) };
        // Another instance may be running from this block, so it must only ever see the final bytes.
        let mut staged = Block::zeroed(packing.bytes)?;
        fill(packing, &mut staged);
        let mut packed = lent.split_off_front(padded(packing));
        packed.write(&staged);
        Ok(Some(packed))
    }
}

fn pack_into_slabs(packings: &[&Packing]) -> Result<Vec<(u128, Arc<Packed>)>> {
    let mut groups: Vec<(Vec<&Packing>, usize)> = Vec::new();
    for &packing in packings {
        match groups.last_mut().filter(|(_, bytes)| *bytes < SLAB_BYTES) {
            Some((members, bytes)) => {
                members.push(packing);
                *bytes += padded(packing);
            }
            None => groups.push((vec![packing], padded(packing))),
        }
    }
    let mut slabs = groups.iter().map(|(_, bytes)| Block::zeroed(*bytes)).collect::<Result<Vec<_>>>()?;
    let mut jobs = Vec::new();
    for ((members, _), slab) in groups.iter().zip(&mut slabs) {
        let mut rest = &mut slab[..];
        for packing in members {
            let part = rest.split_off_mut(..padded(packing)).expect("the slab was sized for its members");
            jobs.push((packing, Mutex::new(&mut part[..packing.bytes])));
        }
    }
    let workers = Workers::all().for_cost(packings.iter().map(|packing| packing.bytes).sum());
    workers.run(jobs.len(), &|job, _| fill(jobs[job].0, &mut jobs[job].1.lock()));

    let mut packed = Vec::new();
    for ((members, _), slab) in groups.iter().zip(slabs) {
        let (slab, mut start) = (Arc::new(slab), 0);
        for packing in members {
            packed.push((packing.key, Arc::new(Buffer::shared(&slab, start..start + packing.bytes))));
            start += padded(packing);
        }
    }
    Ok(packed)
}
