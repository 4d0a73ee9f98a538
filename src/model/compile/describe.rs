//! Works out the signature of a simplified graph, checking on the way that it can be typed.

use std::time::{Duration, Instant};

use super::error::{Code, Result};
use super::inputs::Positions;
use super::outputs::OutputName;
use super::probes::{self, Evidence, Probe};
use super::{Event, Options};
use crate::graph::{Declared, Graph};
use crate::kernels::pool::Workers;
use crate::model::signature::{Axis, Format, Gear, Gears, Port, Signature};
use crate::ops::Signals;
use crate::plan::{Program, Run, Settings};
use crate::tensor::{self, Error, ErrorKind, Tensor, TensorType};

const TRIAL_TIME: Duration = Duration::from_secs(20);

pub fn signature(
    graph: &Graph,
    inputs: Vec<Port>,
    names: Vec<OutputName>,
    options: &Options,
    settings: &Settings,
    report: &mut dyn FnMut(Event),
) -> Result<Signature> {
    let program = Program::new(graph.clone(), settings.clone())?;
    let probe = |inputs: Vec<TensorType>| -> tensor::Result<Probe> {
        let inputs = graph.with_variable_types(inputs);
        Ok(Probe { outputs: program.infer(&inputs)?, inputs })
    };
    let mut signature = Signature { inputs, ranged: options.has_ranges(), ..Signature::default() };
    let mut probes = Vec::new();
    if signature.ranged {
        probes = probe_ranges(probes::candidates(graph, &signature.inputs), probe, report)?;
    } else if let Some(gears) = &options.gears {
        for values in &gears.values {
            let types = signature.input_types(values).unwrap_or_default();
            probes.push(probe(types).map_err(|error| error.within(format_args!("at gear {values:?}")))?);
        }
    } else {
        probes.push(probe(signature.input_types(&[]).unwrap_or_default())?);
    }
    signature.gears = gears(graph, options, &probes)?;

    let described = signature.gears.as_ref().map_or(&probes[..], |gears| &probes[gears.largest..=gears.largest]);
    let evidence = Evidence::new(&signature.inputs, described);
    let mut trial = None;
    for (position, name) in names.into_iter().enumerate() {
        let inferred = || probes.iter().filter_map(|probe| probe.outputs[position].as_ref());
        let declared = match inferred().next().map(Declared::from).or(graph.value(graph.outputs[position]).declared.clone()) {
            Some(declared) => declared,
            None => {
                let results = trial.get_or_insert_with(|| run_on_zeros(&program, probes.first()?));
                let advice = || format!("cannot tell the type of output '{}'; declare it in the ONNX file", name.tensor);
                results.as_ref().ok_or_else(|| Code::UnsupportedFeature.because(advice()))?[position].ty().into()
            }
        };
        let rank = declared.dims.map(|dims| dims.len()).filter(|&rank| inferred().all(|ty| ty.rank() == rank));
        let known_axes = evidence.axes(position);
        signature.ranged |= inferred().count() < probes.len();
        let bound = |axis: &Axis| if let Axis::Range { high, .. } = axis { *high } else { axis.fixed() };
        let bounds = known_axes.as_ref().and_then(|axes| axes.iter().map(bound).collect());
        let bytes = bounds.map_or(0, |dims| {
            inferred().map(TensorType::bytes).fold(TensorType { dtype: declared.dtype, dims }.bytes(), usize::max)
        });
        // With no axis to leave open, only an unknown rank can say that the shape is not certain.
        let axes = known_axes.or(rank.filter(|&rank| rank > 0).map(|rank| vec![Axis::OPEN; rank]));
        let format = if axes.as_ref().is_some_and(|axes| axes.len() == 4) { Format::Nchw } else { Format::Nd };
        signature.outputs.push(Port { name: name.full, tensor: name.tensor, dtype: declared.dtype, format, axes, bytes });
    }
    Ok(signature)
}

/// Keeps the probes that the model takes. If it takes none, only a run can tell whether the model is sound.
fn probe_ranges(
    candidates: Vec<Vec<TensorType>>,
    probe: impl Fn(Vec<TensorType>) -> tensor::Result<Probe>,
    report: &mut dyn FnMut(Event),
) -> Result<Vec<Probe>> {
    let (mut probes, mut errors) = (Vec::new(), Vec::new());
    for candidate in candidates {
        match probe(candidate) {
            Ok(found) => probes.push(found),
            Err(error) => errors.push(error),
        }
    }
    if let ([], Some(first)) = (&probes[..], errors.first()) {
        if let Some(unsupported) = errors.iter().find(|error| error.kind == ErrorKind::Unsupported) {
            return Err(unsupported.clone().into());
        }
        report(Event::Warning(format!("no shape that was tried fits the model, so it is checked when it runs: {first}")));
    }
    Ok(probes)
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

/// The last resort for the type of an output that depends on data and that the source does not declare.
fn run_on_zeros(program: &Program, probe: &Probe) -> Option<Vec<Tensor>> {
    struct Deadline(Instant);
    impl Signals for Deadline {
        fn check(&self) -> tensor::Result<()> {
            if Instant::now() < self.0 { Ok(()) } else { Err(Error::new(ErrorKind::Stopped, "out of time")) }
        }
    }
    let zeros = probe.inputs.iter().map(|ty| Tensor::build(ty.clone(), |_| Ok(())).ok()).collect::<Option<Vec<_>>>()?;
    let run = Run { workers: Workers::all(), signals: &Deadline(Instant::now() + TRIAL_TIME), observer: None };
    program.evaluate(&zeros.iter().map(Tensor::view).collect::<Vec<_>>(), &run).ok()
}
