//! A graph that is planned on demand, and the loop that runs it when shapes depend on data.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::backlog::Remainder;
use super::layout::lay_out;
use super::specialize::{Conversions, Specialized, Start, specialize};
use super::{Memory, OwnedMemory, Plan, Run, Settings, series, tune};
use graph::{FoldLimit, Graph, ValueId};
use ops::Operand;
use tensor::ensure;
use tensor::{Region, Result, Tensor, TensorType, View};

/// Plans kept for each stretch of the graph; the least recently used goes first.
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
    stretches: usize,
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

    pub fn run(&self, types: &[TensorType], inputs: &[Region], memory: &mut dyn Memory, run: &Run<'_>) -> Result<()> {
        let mut plan = self.plan(types)?;
        if plan.remainder.is_none() {
            return plan.run(inputs, memory, run);
        }
        ensure!(inputs.len() == types.len(), "{} inputs are given for {}", inputs.len(), types.len());
        let mut values = Values::default();
        for (index, ((&value, region), ty)) in self.graph.inputs.iter().zip(inputs).zip(types).enumerate() {
            values.given.insert(value, (ty, region.fitted(ty, "input", index)?));
        }
        let mut stretches = 1;
        while let Some(remainder) = &plan.remainder {
            let mut carrying = Carrying { outputs: OwnedMemory::default(), caller: memory };
            let results = plan.execute(&values.regions(&plan.reads), &mut carrying, run)?;
            values.advance(remainder, carrying.outputs.take_outputs());
            stretches += 1;
            plan = self.plan_after(plan.serial, remainder, results, &mut values, stretches)?;
        }
        plan.run(&values.regions(&plan.reads), memory, run)
    }

    /// Runs on tensors in host memory.
    pub fn run_on(&self, inputs: &[View<'_>], memory: &mut dyn Memory, run: &Run<'_>) -> Result<()> {
        let types: Vec<_> = inputs.iter().map(|input| input.ty.clone()).collect();
        // SAFETY: the views outlive the run, which only reads them.
        let regions: Vec<_> = inputs.iter().map(|input| unsafe { Region::of(input.bytes) }).collect();
        self.run(&types, &regions, memory, run)
    }

    pub fn evaluate(&self, inputs: &[View<'_>], run: &Run<'_>) -> Result<Vec<Tensor>> {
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
        stretches: usize,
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
        self.cached(key, stretches, || specialize(&self.graph, start, &self.settings, &self.conversions))
    }

    fn cached(
        &self,
        key: Key,
        stretches: usize,
        specialize: impl FnOnce() -> Result<Specialized>,
    ) -> Result<Arc<Plan>> {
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
        let Specialized { mut typed, reads, remainder, .. } = specialize()?;
        if self.settings.tuned {
            typed = tune::tune(typed, &self.settings)?;
        }
        let (layout, packings) = lay_out(typed, self.settings.reuse_memory)?;
        let plan = Arc::new(Plan::new(layout, packings, reads, remainder, self.settings.weights.clone()));

        let mut cache = self.cache.lock();
        cache.stretches = cache.stretches.max(stretches);
        if cache.plans.len() >= CACHED_SHAPES * cache.stretches {
            // A whole run's worth goes at once, so that the search is not repeated for each plan of a long run.
            let mut uses: Vec<u64> = cache.plans.values().map(|(_, used)| *used).collect();
            let oldest_kept = *uses.select_nth_unstable(cache.stretches).1;
            cache.plans.retain(|_, (_, used)| *used >= oldest_kept);
        }
        Ok(cache.plans.entry(key).or_insert((plan, now)).0.clone())
    }
}

/// The values that cross from one plan of a run to the next.
#[derive(Default)]
struct Values<'a> {
    given: HashMap<ValueId, (&'a TensorType, Region)>,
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

    fn regions(&self, reads: &[ValueId]) -> Vec<Region> {
        // SAFETY: computed tensors are replaced only between plans, and plans only read their inputs.
        let computed = |value| unsafe { Region::of(self.computed[value].bytes()) };
        reads.iter().map(|value| self.given.get(value).map_or_else(|| computed(value), |given| given.1)).collect()
    }

    fn tensor(&self, value: ValueId) -> Result<Tensor> {
        match self.given.get(&value) {
            // SAFETY: no step is running, and the bytes are copied at once.
            Some(&(ty, region)) => Tensor::copy_of(View { ty, bytes: unsafe { region.bytes() } }),
            None => Ok(self.computed[&value].clone()),
        }
    }
}

/// Keeps a plan's outputs for the next plan, while its work memory still comes from the caller.
struct Carrying<'a> {
    outputs: OwnedMemory,
    caller: &'a mut dyn Memory,
}

impl Memory for Carrying<'_> {
    fn output(&mut self, index: usize, ty: &TensorType) -> Result<Region> {
        self.outputs.output(index, ty)
    }

    fn work(&mut self, bytes: usize) -> Result<Region> {
        self.caller.work(bytes)
    }
}
