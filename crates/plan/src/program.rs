//! A graph that is planned on demand, and the loop that runs it when shapes depend on data.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backlog::Remainder;
use crate::compiled::Plan;
use crate::memory::{CarriedMemory, Memory, OwnedMemory, check_fit};
use crate::observer::Run;
use crate::series;
use crate::settings::Settings;
use crate::specialize::{Conversions, Specialized, Start, specialize};
use graph::{FoldLimit, Graph, ValueId};
use ops::engine::Operand;
use tensor::ensure;
use tensor::{Buffer, Result, Tensor, TensorRef, TensorType};

/// Plans kept for each segment of the graph; the least recently used goes first.
const CACHED_SHAPES: usize = 32;

pub struct Program {
    graph: Graph,
    settings: Settings,
    conversions: Conversions,
    cache: Mutex<Cache>,
}

/// Everything that a plan was specialised for.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// The serial of the plan that runs before it; 0 for the first.
    after: u64,
    types: Vec<TensorType>,
    digests: Vec<u128>,
}

#[derive(Default)]
struct Cache {
    plans: HashMap<Key, (Arc<Plan>, u64)>,
    clock: u64,
    /// The most plans that one run has needed.
    segments: usize,
}

impl Program {
    /// The init phase: folds whatever does not depend on shapes, once for all plans.
    pub fn new(mut graph: Graph, mut settings: Settings) -> Result<Self> {
        if let Some((node, error)) = graph::refusals(&graph, &settings).into_iter().next() {
            return Err(error.within(node.label()));
        }
        let mut all_series = Vec::new();
        series::assign(&mut graph, &mut all_series);
        settings.series = all_series.into();
        let graph = graph::fold(graph, &[], &settings, FoldLimit::LOADED)?;
        Ok(Self { graph, settings, conversions: Conversions::default(), cache: Mutex::default() })
    }

    /// A subgraph, which was checked with the graph around it and is folded as it is planned.
    pub(super) fn nested(graph: Graph, settings: &Settings) -> Self {
        Self { graph, settings: settings.clone(), conversions: Conversions::default(), cache: Mutex::default() }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The output types for these input types; `None` for one that depends on data.
    pub fn infer(&self, inputs: &[TensorType]) -> Result<Vec<Option<TensorType>>> {
        Ok(self.specialize_start(inputs)?.output_types)
    }

    pub fn plan(&self, inputs: &[TensorType]) -> Result<Arc<Plan>> {
        self.cached(Key { after: 0, types: inputs.to_vec(), digests: Vec::new() }, 1, || self.specialize_start(inputs))
    }

    pub fn run(
        &self,
        types: &[TensorType],
        inputs: &[Buffer<'_>],
        memory: &mut dyn Memory,
        run: &Run<'_>,
    ) -> Result<()> {
        let mut plan = self.plan(types)?;
        if plan.remainder.is_none() {
            return plan.run(inputs, memory, run);
        }
        ensure!(inputs.len() == types.len(), "{} inputs are given for {}", inputs.len(), types.len());
        let mut values = Values::default();
        for (index, ((&value, buffer), ty)) in self.graph.inputs.iter().zip(inputs).zip(types).enumerate() {
            check_fit(buffer, ty, "input", index)?;
            values.given.insert(value, (ty, buffer));
        }
        let mut segments = 1;
        while let Some(remainder) = &plan.remainder {
            let mut carried = CarriedMemory { outputs: OwnedMemory::default(), caller: memory };
            let results = plan.execute(&values.buffers(&plan.reads), &mut carried, run)?;
            values.advance(remainder, carried.outputs.take_outputs());
            segments += 1;
            plan = self.plan_after(plan.serial, remainder, results, &mut values, segments)?;
        }
        plan.run(&values.buffers(&plan.reads), memory, run)
    }

    /// Runs on tensors in host memory.
    pub fn run_on(&self, inputs: &[TensorRef<'_>], memory: &mut dyn Memory, run: &Run<'_>) -> Result<()> {
        let types: Vec<_> = inputs.iter().map(|input| input.ty.clone()).collect();
        let buffers: Vec<_> = inputs.iter().map(|input| Buffer::from(input.bytes)).collect();
        self.run(&types, &buffers, memory, run)
    }

    pub fn evaluate(&self, inputs: &[TensorRef<'_>], run: &Run<'_>) -> Result<Vec<Tensor>> {
        let mut memory = OwnedMemory::default();
        self.run_on(inputs, &mut memory, run)?;
        Ok(memory.take_outputs())
    }

    fn specialize_start(&self, inputs: &[TensorType]) -> Result<Specialized> {
        let graph = &self.graph;
        ensure!(inputs.len() == graph.inputs.len(), "{} inputs are given for {}", inputs.len(), graph.inputs.len());
        inputs.iter().try_for_each(TensorType::check_size)?;
        specialize(graph, Start::Inputs(inputs), &self.settings, &self.conversions)
    }

    fn plan_after(
        &self,
        after: u64,
        remainder: &Remainder,
        results: Vec<(ValueId, Tensor)>,
        values: &mut Values<'_>,
        segments: usize,
    ) -> Result<Arc<Plan>> {
        let deciding = remainder.deciding.iter().map(|&value| values.tensor(value)).collect::<Result<Vec<_>>>()?;
        let types = results.iter().map(|(_, tensor)| tensor.ty().clone()).collect();
        let key = Key { after, types, digests: deciding.iter().map(Tensor::digest).collect() };
        values.known.extend(remainder.deciding.iter().copied().zip(deciding.into_iter().map(Operand::from)));
        for (value, tensor) in results.into_iter().filter(|(value, _)| remainder.backlog.is_read_from(0, *value)) {
            values.known.insert(value, tensor.ty().clone().into());
            values.computed.insert(value, tensor);
        }
        let start = Start::After(remainder, &values.known);
        self.cached(key, segments, || specialize(&self.graph, start, &self.settings, &self.conversions))
    }

    fn cached(&self, key: Key, segments: usize, specialize: impl FnOnce() -> Result<Specialized>) -> Result<Arc<Plan>> {
        let now = {
            let mut cache = self.cache.lock();
            cache.clock += 1;
            let now = cache.clock;
            if let Some((plan, used)) = cache.plans.get_mut(&key) {
                *used = now;
                return Ok(plan.clone());
            }
            now
        };
        let plan =
            Arc::new(Plan::new(specialize()?.segment, self.settings.optimizations, self.settings.weights.clone())?);

        let mut cache = self.cache.lock();
        cache.segments = cache.segments.max(segments);
        if cache.plans.len() >= CACHED_SHAPES * cache.segments {
            // A whole run's worth goes at once, so that the search is not repeated for each plan of a long run.
            let mut uses: Vec<u64> = cache.plans.values().map(|(_, used)| *used).collect();
            let oldest_kept = *uses.select_nth_unstable(cache.segments).1;
            cache.plans.retain(|_, (_, used)| *used >= oldest_kept);
        }
        Ok(cache.plans.entry(key).or_insert((plan, now)).0.clone())
    }
}

/// The values that cross from one plan of a run to the next.
#[derive(Default)]
struct Values<'a> {
    given: HashMap<ValueId, (&'a TensorType, &'a Buffer<'a>)>,
    computed: HashMap<ValueId, Tensor>,
    /// What planning knows of them.
    known: HashMap<ValueId, Operand>,
}

impl Values<'_> {
    /// Takes in a plan's outputs, and lets go of what no later plan reads.
    fn advance(&mut self, remainder: &Remainder, outputs: Vec<Tensor>) {
        for value in &remainder.released {
            self.computed.remove(value);
            self.known.remove(value);
        }
        self.computed.extend(remainder.carried.iter().copied().zip(outputs));
        self.known.extend(remainder.learned.iter().cloned());
    }

    fn buffers(&self, reads: &[ValueId]) -> Vec<Buffer<'_>> {
        let computed = |value| Buffer::from(self.computed[value].bytes());
        reads
            .iter()
            .map(|value| self.given.get(value).map_or_else(|| computed(value), |given| given.1.read_only()))
            .collect()
    }

    fn tensor(&self, value: ValueId) -> Result<Tensor> {
        self.given.get(&value).map_or_else(|| Ok(self.computed[&value].clone()), |(ty, buffer)| buffer.to_tensor(ty))
    }
}
