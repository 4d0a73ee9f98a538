//! Works out a simplified graph's signature, checking on the way that it can be typed.

use std::time::{Duration, Instant};

use once_cell::unsync::OnceCell;

use super::error::{Code, Result};
use super::inputs::{Positions, fixed_types};
use super::outputs::OutputName;
use super::probes::{self, Evidence, Probe};
use super::{Event, Options};
use crate::graph::{self, Declared, Graph};
use crate::kernels::pool::Workers;
use crate::model::signature::{Axis, Format, Gear, Gears, Port, Signature};
use crate::ops::{Operand, Signals};
use crate::plan::{Program, Run, Settings};
use crate::tensor::{self, DType, Error, ErrorKind, Tensor, TensorType};

const TRIAL_TIME: Duration = Duration::from_secs(20);

/// A simplified graph, and ways to learn its outputs' types.
pub struct Simplified<'a> {
    pub graph: Graph,
    /// The output types, if they follow from the fixed inputs.
    settled: Option<Vec<TensorType>>,
    settings: &'a Settings,
    /// Made only when needed, since it may widen the weights.
    program: OnceCell<Program>,
    trial: OnceCell<Option<Vec<Tensor>>>,
}

impl<'a> Simplified<'a> {
    pub fn new(mut graph: Graph, inputs: &[Port], settings: &'a Settings) -> Result<Self> {
        let operands = fixed_types(&graph, inputs).into_iter().map(|ty| ty.map(Operand::from)).collect();
        let types = graph::infer_types(&graph, operands, settings)?;
        let settled = graph.outputs.iter().map(|id| types[id.0].clone()).collect();
        for (value, ty) in graph.values.iter_mut().zip(&types) {
            value.declared = ty.as_ref().map(Declared::from).or(value.declared.take());
        }
        Ok(Self { graph, settled, settings, program: OnceCell::new(), trial: OnceCell::new() })
    }

    pub fn signature(
        &self,
        inputs: Vec<Port>,
        names: Vec<OutputName>,
        options: &Options,
        report: &mut dyn FnMut(Event),
    ) -> Result<Signature> {
        let mut signature = Signature { inputs, ranged: options.has_ranges(), ..Signature::default() };
        let at_gear = |values: &[usize]| self.probe(signature.input_types(values).unwrap_or_default());
        let probes = match &options.gears {
            _ if signature.ranged => self.probe_ranges(&signature.inputs, report)?,
            Some(gears) => {
                let probe =
                    |values: &Vec<usize>| at_gear(values).map_err(|error| error.within(format!("gear {values:?}")));
                gears.values.iter().map(probe).collect::<tensor::Result<_>>()?
            }
            None => vec![at_gear(&[])?],
        };
        signature.ranged |= probes.iter().any(|probe| probe.outputs.contains(&None));
        signature.gears = gears(&self.graph, options, &probes)?;

        let described = signature.gears.as_ref().map_or(&probes[..], |gears| &probes[gears.largest..=gears.largest]);
        let evidence = Evidence::new(&self.graph, &signature.inputs, described);
        for (position, OutputName { full, tensor }) in names.into_iter().enumerate() {
            let unknown = || format!("cannot tell the type of output '{tensor}'; declare it in the ONNX file");
            let (dtype, rank) =
                self.dtype_and_rank(position, &probes).ok_or_else(|| Code::UnsupportedFeature.because(unknown()))?;
            // With no axis to leave open, only an unknown rank can say that the shape is not certain.
            let open = rank.filter(|&rank| rank > 0).map(|rank| vec![Axis::OPEN; rank]);
            let axes = evidence.axes(position, self.declared(position)).or(open);
            let bytes = axes.as_deref().and_then(|axes| bounded_bytes(dtype, axes)).map_or(0, |described| {
                let sizes = probes.iter().filter_map(|probe| Some(probe.outputs[position].as_ref()?.bytes()));
                sizes.fold(described, usize::max)
            });
            let format = if axes.as_ref().is_some_and(|axes| axes.len() == 4) { Format::Nchw } else { Format::Nd };
            signature.outputs.push(Port { name: full, tensor, dtype, format, axes, bytes });
        }
        Ok(signature)
    }

    fn declared(&self, output: usize) -> Option<&Declared> {
        self.graph.value(self.graph.outputs[output]).declared.as_ref()
    }

    fn program(&self) -> tensor::Result<&Program> {
        self.program.get_or_try_init(|| Program::new(self.graph.clone(), self.settings.clone()))
    }

    fn probe(&self, inputs: Vec<TensorType>) -> tensor::Result<Probe> {
        let inputs = self.graph.with_variable_types(inputs);
        let outputs = match &self.settled {
            Some(types) => types.iter().cloned().map(Some).collect(),
            None => self.program()?.infer(&inputs)?,
        };
        Ok(Probe { inputs, outputs })
    }

    /// Keeps the probes that the model takes. If it takes none, only a run can tell whether the model is sound.
    fn probe_ranges(&self, inputs: &[Port], report: &mut dyn FnMut(Event)) -> Result<Vec<Probe>> {
        // What fails before any shape is known is no probe's fault.
        self.program()?;
        let (mut probes, mut errors) = (Vec::new(), Vec::new());
        for candidate in probes::candidates(&self.graph, inputs) {
            match self.probe(candidate) {
                Ok(found) => probes.push(found),
                Err(error) => errors.push(error),
            }
        }
        if let ([], Some(first)) = (&probes[..], errors.first()) {
            if let Some(unsupported) = errors.iter().find(|error| error.kind == ErrorKind::Unsupported) {
                return Err(unsupported.clone().into());
            }
            report(Event::Warning(format!(
                "no shape that was tried fits, so the model is checked when it runs: {first}"
            )));
        }
        Ok(probes)
    }

    /// From inference if it got that far, else from the source, else from a run.
    fn dtype_and_rank(&self, output: usize, probes: &[Probe]) -> Option<(DType, Option<usize>)> {
        let inferred: Vec<_> = probes.iter().filter_map(|probe| probe.outputs[output].as_ref()).collect();
        if let Some(first) = inferred.first() {
            return Some((first.dtype, inferred.iter().all(|ty| ty.rank() == first.rank()).then(|| first.rank())));
        }
        if let Some(declared) = self.declared(output) {
            return Some((declared.dtype, declared.dims.as_ref().map(Vec::len)));
        }
        let result = &self.trial.get_or_init(|| self.run_on_zeros(&probes.first()?.inputs)).as_ref()?[output];
        Some((result.dtype(), Some(result.ty().rank())))
    }

    fn run_on_zeros(&self, types: &[TensorType]) -> Option<Vec<Tensor>> {
        let zeros = types.iter().map(|ty| Tensor::build(ty.clone(), |_| Ok(())).ok()).collect::<Option<Vec<_>>>()?;
        let run = Run { workers: Workers::all(), signals: &Deadline(Instant::now() + TRIAL_TIME), observer: None };
        self.program().ok()?.evaluate(&zeros.iter().map(Tensor::view).collect::<Vec<_>>(), &run).ok()
    }
}

pub struct Deadline(pub Instant);

impl Signals for Deadline {
    fn check(&self) -> tensor::Result<()> {
        if Instant::now() < self.0 { Ok(()) } else { Err(Error::new(ErrorKind::Stopped, "out of time")) }
    }
}

fn bounded_bytes(dtype: DType, axes: &[Axis]) -> Option<usize> {
    let bound = |axis: &Axis| axis.largest_under(&[]);
    Some(TensorType { dtype, dims: axes.iter().map(bound).collect::<Option<_>>()? }.bytes())
}

fn gears(graph: &Graph, options: &Options, probes: &[Probe]) -> Result<Option<Gears>> {
    let Some(typed) = &options.gears else { return Ok(None) };
    let gear = |(values, probe): (&Vec<usize>, &Probe)| Gear {
        values: values.clone(),
        outputs: probe.outputs.iter().map(|ty| Some(ty.as_ref()?.dims.to_vec())).collect(),
    };
    let input_bytes = |&gear: &usize| probes[gear].inputs.iter().map(TensorType::bytes).sum::<usize>();
    let positions = Positions::of(graph);
    let named = options.input_shapes.iter().map(|shape| positions.find("input_shape", &shape.name));
    Ok(Some(Gears {
        kind: typed.kind,
        list: typed.values.iter().zip(probes).map(gear).collect(),
        // Reversed, so that the first of equals wins.
        largest: (0..probes.len()).rev().max_by_key(input_bytes).unwrap_or_default(),
        named_inputs: named.collect::<Result<_>>()?,
    }))
}
