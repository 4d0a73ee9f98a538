//! `--verify_passes`: runs the graph on seeded inputs after each pass, and compares with the results before it.

use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::graph::Graph;
use crate::model::compile::describe::Deadline;
use crate::model::compile::{Code, Event, Result};
use crate::plan::{Program, Run, Settings};
use crate::tensor::{self, DType, Error, ErrorKind, Tensor, TensorType};

const TRIALS: usize = 3;
const FLOAT_BOUND: f64 = 2.0;
const RUN_TIME: Duration = Duration::from_secs(120);
/// Integers are often indexes, so smaller ones are tried if a run refuses these.
const INTEGER_BOUNDS: [u32; 3] = [8, 2, 1];

struct Trial {
    inputs: Vec<Tensor>,
    /// `None` for an output that differs from run to run.
    expected: Vec<Option<Tensor>>,
}

pub struct Verifier<'a> {
    /// Smallest first.
    samples: Vec<Vec<TensorType>>,
    settings: &'a Settings,
    /// From the last graph that could run, or why none could.
    trials: tensor::Result<Vec<Trial>>,
}

impl<'a> Verifier<'a> {
    pub fn new(samples: &[Vec<TensorType>], settings: &'a Settings) -> Self {
        let mut samples = samples.to_vec();
        samples.sort_by_key(|sample| sample.iter().map(TensorType::bytes).fold(0, usize::saturating_add));
        Self { samples, settings, trials: Ok(Vec::new()) }
    }

    pub fn start(&mut self, graph: &Graph) {
        self.trials = self.record(graph);
    }

    /// Holds the graph that `pass` left against the one before it.
    pub fn check(&mut self, pass: &str, graph: &Graph, report: &mut dyn FnMut(Event)) -> Result<()> {
        let mut warn = |text: String| report(Event::Warning(format!("--verify_passes: pass '{pass}' {text}")));
        let trials = match &mut self.trials {
            Ok(trials) => trials,
            Err(error) => {
                warn(format!("is not verified, since the graph before it cannot run: {error}"));
                self.start(graph);
                return Ok(());
            }
        };
        let blame = |text: String| Code::PassFailed.because(format!("--verify_passes: pass '{pass}' {text}"));
        let broken = |error| blame(format!("leaves a graph that fails where the one before it ran: {error}"));
        let program = match Program::new(graph.clone(), self.settings.clone()) {
            Err(error) if error.kind == ErrorKind::Unsupported => {
                warn(format!("is verified together with the next, since the graph after it cannot run: {error}"));
                return Ok(());
            }
            program => program.map_err(broken)?,
        };
        if trials.iter().any(|trial| trial.expected.contains(&None)) {
            warn("is not verified on the outputs that are random".to_owned());
        }
        for Trial { inputs, expected } in trials {
            let results = evaluate(&program, inputs).map_err(broken)?;
            for (position, (expected, result)) in expected.iter_mut().zip(results).enumerate() {
                let Some(expected) = expected else { continue };
                if let Some(difference) = difference(expected, &result)? {
                    let shapes: Vec<_> = inputs.iter().map(|input| input.ty().to_string()).collect();
                    let place = format!("for inputs {}, output {position}", shapes.join(", "));
                    return Err(blame(format!("changes the results: {place} {difference}")));
                }
                *expected = result;
            }
        }
        Ok(())
    }

    fn record(&self, graph: &Graph) -> tensor::Result<Vec<Trial>> {
        // Two programs, so that a random operator with a seed starts alike in both and one without does not.
        let programs =
            [Program::new(graph.clone(), self.settings.clone())?, Program::new(graph.clone(), self.settings.clone())?];
        let mut trials = Vec::new();
        let mut refusal = Error::invalid("no input shape is known");
        let repeats = if self.samples.len() == 1 { TRIALS } else { 1 };
        for (seed, sample) in self.samples.iter().flat_map(|sample| std::iter::repeat_n(sample, repeats)).enumerate() {
            // One trial has no negative inputs, which a root or a logarithm would turn into NaN throughout.
            let lowest = if trials.len() == 1 { 0.0 } else { -FLOAT_BOUND };
            for bound in INTEGER_BOUNDS {
                match trial(&programs, seeded_inputs(graph, sample, seed as u64, lowest, bound)?) {
                    Ok(trial) => {
                        trials.push(trial);
                        break;
                    }
                    Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
                    Err(error) => refusal = error,
                }
            }
            if trials.len() == TRIALS {
                break;
            }
        }
        if trials.is_empty() { Err(refusal) } else { Ok(trials) }
    }
}

fn trial([first, second]: &[Program; 2], inputs: Vec<Tensor>) -> tensor::Result<Trial> {
    let pairs = evaluate(first, &inputs)?.into_iter().zip(evaluate(second, &inputs)?);
    let steady = |(first, second)| Ok(difference(&first, &second)?.is_none().then_some(first));
    Ok(Trial { expected: pairs.map(steady).collect::<tensor::Result<_>>()?, inputs })
}

fn evaluate(program: &Program, inputs: &[Tensor]) -> tensor::Result<Vec<Tensor>> {
    let run = Run { signals: &Deadline(Instant::now() + RUN_TIME), ..Run::default() };
    program.evaluate(&inputs.iter().map(Tensor::view).collect::<Vec<_>>(), &run)
}

/// Floats lie above `lowest`, and integers below `bound`. Variables have their initial values.
fn seeded_inputs(
    graph: &Graph,
    types: &[TensorType],
    seed: u64,
    lowest: f64,
    bound: u32,
) -> tensor::Result<Vec<Tensor>> {
    let mut rng = Rng::with_seed(seed);
    let mut draw = |dtype: DType| match dtype {
        DType::Bool => f64::from(rng.u32(..bound.min(2))),
        _ if dtype.is_float() => lowest + rng.f64() * (FLOAT_BOUND - lowest),
        _ => f64::from(rng.u32(..bound)),
    };
    let supplied =
        types[..types.len() - graph.variables.len()].iter().map(|ty| Tensor::from_fn(ty.clone(), || draw(ty.dtype)));
    supplied.chain(graph.variables.iter().map(|variable| Ok(variable.initial.clone()))).collect()
}

/// How `after` departs from `before` by more than rounding explains, if it does.
fn difference(before: &Tensor, after: &Tensor) -> tensor::Result<Option<String>> {
    if before.ty() != after.ty() {
        return Ok(Some(format!("was {} and is now {}", before.ty(), after.ty())));
    }
    if !before.dtype().is_float() {
        let pairs = before.view().to_i64s()?.into_iter().zip(after.view().to_i64s()?);
        return Ok(pairs.enumerate().find(|(_, (old, new))| old != new).map(describe));
    }
    let (old, new) = (before.view().to_f64s()?, after.view().to_f64s()?);
    let largest = old.iter().map(|value| value.abs()).filter(|value| value.is_finite()).fold(1e-6, f64::max);
    let allowed = largest * if before.dtype().is_half() { 2e-2 } else { 1e-3 };
    let agree = |old: f64, new: f64| old == new || (old - new).abs() <= allowed || old.is_nan() && new.is_nan();
    Ok(old.into_iter().zip(new).enumerate().find(|&(_, (old, new))| !agree(old, new)).map(describe))
}

fn describe<T: std::fmt::Display>((element, (old, new)): (usize, (T, T))) -> String {
    format!("had {old:.6} at element {element}, and now has {new:.6}")
}
