//! A finished plan: steps in order, each with the place of everything that it touches.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::backlog::Remainder;
use super::layout::Layout;
use super::weights::Packed;
use super::{Label, Report, Weights};
use graph::ValueId;
use ops::{Body, Packing};
use tensor::{ALIGNMENT, Result, TensorType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Input(usize),
    Output(usize),
    Weight(usize),
    Work,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub base: Base,
    pub offset: usize,
    pub ty: TensorType,
}

pub struct Step {
    pub label: Label,
    pub flops: usize,
    pub(super) body: Body,
    pub(super) inputs: Vec<Option<Slot>>,
    pub(super) outputs: Vec<Slot>,
    /// What output 0 must hold before the kernel runs.
    pub(super) updates: Option<Slot>,
    pub(super) packed: Vec<usize>,
    /// A range of the work block.
    pub(super) scratch: std::ops::Range<usize>,
    pub(super) results: Vec<Option<ValueId>>,
}

impl Step {
    pub fn input_types(&self) -> impl Iterator<Item = &TensorType> {
        self.updates.iter().chain(self.inputs.iter().flatten()).map(|slot| &slot.ty)
    }

    pub fn output_types(&self) -> impl Iterator<Item = &TensorType> {
        self.outputs.iter().map(|slot| &slot.ty)
    }
}

pub struct Plan {
    /// Unique in the process, so that later plans can be cached under it.
    pub(super) serial: u64,
    pub(super) layout: Layout,
    pub(super) reads: Vec<ValueId>,
    pub(super) remainder: Option<Remainder>,
    pub(super) weight_sizes: Vec<(u128, usize)>,
    store: Arc<Weights>,
    /// Holds the source weights, so it is emptied once they are packed.
    unpacked: Mutex<Vec<Packing>>,
    packed: OnceCell<Vec<Arc<Packed>>>,
}

impl Plan {
    pub(super) fn new(
        layout: Layout,
        packings: Vec<Packing>,
        reads: Vec<ValueId>,
        remainder: Option<Remainder>,
        store: Arc<Weights>,
    ) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        let weight_sizes = packings.iter().map(|packing| (packing.key, packing.bytes)).collect();
        Self {
            serial,
            layout,
            reads,
            remainder,
            weight_sizes,
            store,
            unpacked: Mutex::new(packings),
            packed: OnceCell::new(),
        }
    }

    pub fn inputs(&self) -> &[TensorType] {
        &self.layout.input_types
    }

    /// `None` when a shape depends on data; only [`super::Program::run`] can run such a plan.
    pub fn outputs(&self) -> Option<&[TensorType]> {
        self.remainder.is_none().then_some(&self.layout.output_types)
    }

    /// The size of the work block, which may start at any address. Nothing in it has to survive between runs.
    pub fn work_bytes(&self) -> usize {
        self.layout.arena_bytes + ALIGNMENT
    }

    pub fn steps(&self) -> &[Step] {
        &self.layout.steps
    }

    pub fn report(&self) -> Report<'_> {
        Report(self)
    }

    /// Packs the weights, if that has not happened yet, and lets go of their sources.
    pub fn load(&self) -> Result<()> {
        self.packed().map(drop)
    }

    /// The packings, for a plan around this one to load first. This plan then finds them in the store by their keys.
    pub(super) fn shared_packings(&self) -> Vec<Packing> {
        let share = |packing: &mut Packing| {
            let own = Arc::new(std::mem::replace(&mut packing.fill, Box::new(|_| {})));
            let shared = own.clone();
            packing.fill = Box::new(move |block| own(block));
            Packing { key: packing.key, bytes: packing.bytes, fill: Box::new(move |block| shared(block)) }
        };
        self.unpacked.lock().iter_mut().map(share).collect()
    }

    pub(super) fn packed(&self) -> Result<&[Arc<Packed>]> {
        let pack = || {
            let mut unpacked = self.unpacked.lock();
            let packed = self.store.pack(&unpacked)?;
            *unpacked = Vec::new();
            LOADED.fetch_add(1, Ordering::Relaxed);
            Ok(packed)
        };
        self.packed.get_or_try_init(pack).map(Vec::as_slice)
    }
}

static LOADED: AtomicU64 = AtomicU64::new(0);

/// How many plans the process has loaded. Source weights are read only when this grows.
pub fn plans_loaded() -> u64 {
    LOADED.load(Ordering::Relaxed)
}

/// The size of a block, at any address, that holds the packed weights of all these plans.
pub fn weight_bytes(plans: &[Arc<Plan>]) -> usize {
    let distinct: HashMap<_, _> = plans.iter().flat_map(|plan| plan.weight_sizes.iter().copied()).collect();
    distinct.values().map(|bytes| bytes.next_multiple_of(ALIGNMENT)).sum::<usize>() + ALIGNMENT
}
