//! A finished plan: steps in order, with a place for everything that they touch.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use graph::ValueId;
use kernels::simd::Cpu;
use once_cell::sync::OnceCell;
use ops::engine::{Packing, Schedule};
use parking_lot::Mutex;
use tensor::{ALIGNMENT, Bindings, Block, Buffer, Frame, Result, Tensor, TensorType, ensure};

use crate::backlog::Remainder;
use crate::fusion;
use crate::memory::{Memory, check_fit};
use crate::memory_plan::{MemoryPlan, plan_memory};
use crate::observer::{Run, StepView};
use crate::typed::{Label, TypedGraph};
use crate::weights::Weights;

/// The part of a graph that one plan computes.
pub(crate) struct Segment {
    pub typed: TypedGraph,
    /// The graph's values that the typed graph's inputs are.
    pub reads: Vec<ValueId>,
    /// For each dynamic node in order, the graph's values that its results are.
    pub results: Vec<Vec<Option<ValueId>>>,
    pub remainder: Option<Remainder>,
}

/// The optimisations that are applied to a segment.
#[derive(Clone, Copy)]
pub struct Optimizations {
    /// Merge equal nodes, and fuse neighbours into one kernel.
    pub rewrites: bool,
    /// The instruction set of the SIMD kernels. `None` keeps the reference kernels.
    pub cpu: Option<Cpu>,
    /// Let tensors whose lifetimes do not overlap share memory.
    pub reuse_memory: bool,
}

pub struct Plan {
    /// Unique in the process, so that later plans can be cached under it.
    pub(crate) serial: u64,
    pub(crate) memory: MemoryPlan,
    /// One for each step.
    pub(crate) labels: Vec<Label>,
    input_types: Vec<TensorType>,
    pub(crate) output_types: Vec<TensorType>,
    pub(crate) reads: Vec<ValueId>,
    results: Vec<Vec<Option<ValueId>>>,
    pub(crate) remainder: Option<Remainder>,
    pub(crate) weight_sizes: Vec<(u128, usize)>,
    store: Arc<Weights>,
    /// Holds the source weights, so it is emptied once they are packed.
    unpacked: Mutex<Vec<Packing>>,
    packed: OnceCell<Vec<Arc<Buffer<'static>>>>,
}

impl Plan {
    pub(crate) fn new(segment: Segment, optimizations: Optimizations, store: Arc<Weights>) -> Result<Self> {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let Segment { typed, reads, results, remainder } = segment;
        let [input_types, output_types] = [&typed.inputs, &typed.outputs]
            .map(|all| all.iter().map(|value| typed.values[value.0].ty.clone()).collect());
        let (lowered, sources) = fusion::lower(typed, optimizations.cpu, optimizations.rewrites)?;
        let (memory, packings) = plan_memory(lowered, optimizations.reuse_memory)?;
        Ok(Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            labels: memory.schedule.steps().iter().map(|step| sources[step.origin].of_step(step)).collect(),
            memory,
            input_types,
            output_types,
            reads,
            results,
            remainder,
            weight_sizes: packings.iter().map(|packing| (packing.key, packing.bytes)).collect(),
            store,
            unpacked: Mutex::new(packings),
            packed: OnceCell::new(),
        })
    }

    pub fn inputs(&self) -> &[TensorType] {
        &self.input_types
    }

    /// `None` when a shape depends on data. Only [`crate::Program::run`] can run such a plan.
    pub fn outputs(&self) -> Option<&[TensorType]> {
        self.remainder.is_none().then_some(&self.output_types)
    }

    /// The size of the work block, which may start at any address. Nothing in it has to survive between runs.
    pub fn work_bytes(&self) -> usize {
        self.memory.arena_bytes + ALIGNMENT
    }

    pub fn steps(&self) -> impl ExactSizeIterator<Item = (&Label, &ops::engine::Step)> {
        self.labels.iter().zip(self.memory.schedule.steps())
    }

    /// Packs the weights, if that has not happened yet, and lets go of their sources.
    pub fn load(&self) -> Result<()> {
        self.packed().map(drop)
    }

    /// The packings, for a plan around this one to load first. This plan then finds them in the store by their keys.
    pub(crate) fn shared_packings(&self) -> Vec<Packing> {
        let share = |packing: &mut Packing| {
            let own = Arc::new(std::mem::replace(&mut packing.fill, Box::new(|_| {})));
            let shared = own.clone();
            packing.fill = Box::new(move |block| own(block));
            Packing { key: packing.key, bytes: packing.bytes, fill: Box::new(move |block| shared(block)) }
        };
        self.unpacked.lock().iter_mut().map(share).collect()
    }

    fn packed(&self) -> Result<&[Arc<Buffer<'static>>]> {
        let pack = || {
            let mut unpacked = self.unpacked.lock();
            let packed = self.store.pack(&unpacked)?;
            *unpacked = Vec::new();
            LOADED.fetch_add(1, Ordering::Relaxed);
            Ok(packed)
        };
        self.packed.get_or_try_init(pack).map(Vec::as_slice)
    }

    /// Runs a plan whose [`Plan::outputs`] are known. A buffer may be given as both an input and an output.
    pub fn run(&self, inputs: &[Buffer<'_>], memory: &mut dyn Memory, run: &Run<'_>) -> Result<()> {
        ensure!(self.remainder.is_none(), "a shape in this model depends on data");
        self.execute(inputs, memory, run).map(drop)
    }

    /// Returns the results of the dynamic steps.
    pub(crate) fn execute(
        &self,
        inputs: &[Buffer<'_>],
        memory: &mut dyn Memory,
        run: &Run<'_>,
    ) -> Result<Vec<(ValueId, Tensor)>> {
        ensure!(
            inputs.len() == self.input_types.len(),
            "{} inputs are given for {}",
            inputs.len(),
            self.input_types.len()
        );
        self.load()?;
        let mut frame = Frame::default();
        for (index, (input, ty)) in inputs.iter().zip(&self.input_types).enumerate() {
            check_fit(input, ty, "input", index)?;
            frame.push(input.read_only().split_off_front(ty.bytes()));
        }
        let copies: &mut Vec<Block> = memory.supply(&self.output_types, self.work_bytes(), &mut frame)?;
        for (index, ty) in self.output_types.iter().enumerate() {
            check_fit(&frame[inputs.len() + index], ty, "output", index)?;
        }
        self.memory.schedule.protect_inputs(&mut frame, copies)?;
        self.run_steps(&mut frame, run)
    }

    /// Runs in a frame that holds the inputs, the outputs and the work block. Its inputs need no protection.
    pub(crate) fn run_steps(&self, frame: &mut Frame<'_>, run: &Run<'_>) -> Result<Vec<(ValueId, Tensor)>> {
        let (weights, schedule) = (self.packed()?, &self.memory.schedule);
        let (mut results, mut listed) = (Vec::new(), self.results.iter());
        frame.align(self.input_types.len() + self.output_types.len());
        for (index, (label, step)) in self.steps().enumerate() {
            run.context.control.check()?;
            let mut bindings = Bindings::new(frame);
            schedule.bind(step, &mut bindings, weights).map_err(|error| error.within(label))?;
            run.observer.inspect(|observer| observer.before(&StepView { index, label, step, views: bindings.views() }));
            let outcome = Schedule::call(step, &mut bindings, run.context);
            let view = StepView { index, label, step, views: bindings.views() };
            run.observer.inspect(|observer| {
                outcome.as_ref().map_or_else(|error| observer.failed(&view, error), |_| observer.after(&view))
            });
            let tensors = outcome.map_err(|error| error.within(label))?;
            if let Some(values) = step.is_dynamic().then(|| listed.next()).flatten() {
                let (made, listed) = (tensors.len(), values.len());
                ensure!(made >= listed, "{label}: the node lists {listed} outputs, but the operator has {made}");
                results.extend(values.iter().zip(tensors).filter_map(|(value, tensor)| Some(((*value)?, tensor))));
            }
        }
        Ok(results)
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
