//! A compiled model's plans, and the memory that they need.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use compiler::compiled::CompiledModel;
use compiler::custom::Libraries;
use compiler::plugins::Loader;
use compiler::signature::{Axis, Port, Signature};
use error::Result;
use graph::Tie;
use plan::{Plan, Program, Settings, Weights};
use sys::file::release_mapped_pages;
use tensor::{Dims, TensorType};

/// Sizes to try on unbounded axes, in search of one shape that a model accepts.
const PROBES: [usize; 4] = [64, 224, 1, 320];

pub struct Engine {
    /// One plan for each gear, or a single plan. A range model has one for a typical shape, or none.
    pub plans: Vec<Arc<Plan>>,
    /// Only a range model keeps its graph, and with it the source of its weights.
    pub program: Option<Program>,
    /// A static model's graph, which its plans do not need.
    static_source: Option<Program>,
    pub variable_types: Vec<TensorType>,
    pub ties: Vec<Tie>,
    weights: Arc<Weights>,
    /// How many plans the process had loaded when this model last gave back the pages of its file.
    released_at: AtomicU64,
}

/// In bytes.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub work: usize,
    pub weights: usize,
}

impl Engine {
    /// Plans, and packs nothing. With `probe`, a model with unbounded axes is planned too, at a shape made up here.
    pub fn plan(model: CompiledModel, weights: Arc<Weights>, probe: bool, loader: Loader) -> Result<Self> {
        let CompiledModel { description, graph, attachments } = model;
        let signature = &description.signature;
        let variable_types: Vec<_> = graph.variables.iter().map(|variable| variable.initial.ty().clone()).collect();
        let ties = graph.ties.clone();
        let settings = Libraries::embedded_in(&attachments, loader)?.settings();
        let program = Program::new(graph, Settings { weights: weights.clone(), ..settings })?;
        let plan = |inputs: Vec<TensorType>| program.plan(&[inputs, variable_types.clone()].concat());

        let plans: Vec<_> = match fixed_input_types(signature) {
            Some(variants) => variants.into_iter().map(plan).collect::<std::result::Result<_, _>>()?,
            None => {
                let probes = PROBES.into_iter().filter(|_| probe).map(Some);
                let shapes = [None].into_iter().chain(probes).filter_map(|open| largest_input_types(signature, open));
                // A shape that the graph refuses is no error until a caller asks for it.
                shapes.filter_map(|inputs| plan(inputs).ok()).take(1).collect()
            }
        };
        let is_static = !signature.ranged && plans.iter().all(|plan| plan.outputs().is_some());
        let (program, static_source) = if is_static { (None, Some(program)) } else { (Some(program), None) };
        Ok(Self { plans, program, static_source, variable_types, ties, weights, released_at: AtomicU64::new(u64::MAX) })
    }

    /// The program that the plans were made from, if it was kept.
    pub fn source(&self) -> Option<&Program> {
        self.program.as_ref().or(self.static_source.as_ref())
    }

    /// Lets a static model's source weights go as they are packed.
    pub(crate) fn forget_static_source(&mut self) {
        self.static_source = None;
    }

    /// The sizes that queries report. A range model asks for no work block.
    pub fn sizes(&self) -> Sizes {
        let work = if self.program.is_some() { 0 } else { self.planned_work_bytes() };
        Sizes { work, weights: plan::weight_bytes(&self.plans) }
    }

    pub(crate) fn planned_work_bytes(&self) -> usize {
        self.plans.iter().map(|plan| plan.work_bytes()).max().unwrap_or(0)
    }

    /// Packs the weights of its plans. Later plans stay out of a lent block, which other instances may share.
    pub fn load(&self) -> Result<()> {
        self.plans.iter().try_for_each(|plan| plan.load())?;
        self.weights.end_loan();
        Ok(())
    }

    /// Gives back the file pages that a range model's packing has read, so that the weights are resident once.
    pub(crate) fn release_sources(&self) {
        let loaded = plan::plans_loaded();
        if self.program.is_some() && self.released_at.load(Relaxed) != loaded {
            self.released_at.store(loaded, Relaxed);
            release_mapped_pages();
        }
    }
}

/// The input types of each gear, or the only ones; `None` if an input has a range.
pub(crate) fn fixed_input_types(signature: &Signature) -> Option<Vec<Vec<TensorType>>> {
    match &signature.gears {
        Some(gears) => gears.list.iter().map(|gear| signature.input_types(&gear.values)).collect(),
        None => Some(vec![signature.input_types(&[])?]),
    }
}

/// Every range at its upper bound, or at `open` where it has none.
fn largest_input_types(signature: &Signature, open: Option<usize>) -> Option<Vec<TensorType>> {
    let size = |axis: &Axis| match *axis {
        Axis::Range { low, high } => high.or(open.map(|open| open.max(low))),
        other => other.fixed(),
    };
    let ty = |port: &Port| {
        let dims = port.axes.as_ref()?.iter().map(size).collect::<Option<Dims>>()?;
        Some(TensorType { dtype: port.dtype, dims })
    };
    signature.inputs.iter().map(ty).collect()
}
