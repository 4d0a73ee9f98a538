//! Seeded inputs for a graph, and its results on them.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::expected::Expected;
use crate::compile::describe::Deadline;
use graph::Graph;
use ops::engine::RunContext;
use plan::{Program, Run, Settings};
use tensor::{DType, Error, ErrorKind, Result, Tensor, TensorType};

const RUN_TIME: Duration = Duration::from_secs(120);
/// A range model's larger shapes are tried only up to this many input bytes.
const MOST_RANGE_BYTES: usize = 4 << 20;
/// Smaller float constants may be scales or bounds that decide a shape.
const SMALLEST_WEIGHT: usize = 9;
/// Each pattern is applied in both directions, so that a value at the edge of a Relu or a Clip crosses it.
const PERTURBATIONS: [(u64, f64); 4] = [(1, 1.0), (1, -1.0), (2, 1.0), (2, -1.0)];

/// The range of a trial's floats, and the ranges for its integers. Integers are often indexes, so the later ranges are
/// tried if a run refuses the earlier.
struct InputRanges {
    floats: (f64, f64),
    integers: &'static [(i32, i32)],
    is_wide: bool,
}

const INPUT_RANGES: [InputRanges; 3] = [
    InputRanges { floats: (-2.0, 2.0), integers: &[(0, 8), (0, 2), (0, 1)], is_wide: false },
    // A root or a logarithm turns negative inputs into NaN throughout.
    InputRanges { floats: (0.0, 2.0), integers: &[(0, 8), (1, 3), (0, 2), (0, 1)], is_wide: false },
    // These values reach the saturated parts of activations such as ReLU6 and HardSwish. The exponential of 10 still
    // fits float16.
    InputRanges { floats: (-10.0, 10.0), integers: &[(-100, 100), (0, 100), (0, 2), (0, 1)], is_wide: true },
];

pub struct Trial {
    pub inputs: Vec<Tensor>,
    /// `None` for an output that differs from run to run.
    pub expected: Vec<Option<Expected>>,
}

/// The smallest shape is tried with all of `INPUT_RANGES`, and each other with one. `exhaustive` skips no shape.
pub fn record(graph: &Graph, samples: &[Vec<TensorType>], exhaustive: bool, settings: &Settings) -> Result<Vec<Trial>> {
    // Two programs, so that a random operator with a seed starts alike in both and one without does not.
    let programs = [Program::new(graph.clone(), settings.clone())?, Program::new(graph.clone(), settings.clone())?];
    let bytes = |sample: &&Vec<TensorType>| sample.iter().map(TensorType::bytes).fold(0, usize::saturating_add);
    let mut samples: Vec<_> = samples.iter().collect();
    samples.sort_by_key(bytes);
    let mut trials = Vec::new();
    let mut refusal = Error::invalid("no input shape is known");
    let mut rng = Rng::with_seed(0);
    for sample in samples {
        if !exhaustive && trials.len() > INPUT_RANGES.len() + 1 && bytes(&sample) > MOST_RANGE_BYTES {
            break;
        }
        let range_sets =
            if trials.is_empty() { &INPUT_RANGES[..] } else { &INPUT_RANGES[trials.len() % INPUT_RANGES.len()..][..1] };
        for ranges in range_sets {
            for &integers in ranges.integers {
                match trial(&programs, seeded_inputs(graph, sample, &mut rng, ranges.floats, integers)?, ranges.is_wide)
                {
                    Ok(trial) => {
                        trials.push(trial);
                        break;
                    }
                    Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
                    Err(error) => refusal = error,
                }
            }
        }
    }
    drop(programs);
    if trials.is_empty() {
        return Err(refusal);
    }
    measure_sensitivity(graph, &mut trials, settings).map(|()| trials)
}

fn trial([first, second]: &[Program; 2], inputs: Vec<Tensor>, is_wide: bool) -> Result<Trial> {
    let pairs = evaluate(first, &inputs)?.into_iter().zip(evaluate(second, &inputs)?);
    let repeatable = |(first, second)| {
        let expected = Expected::new(first, is_wide);
        Ok(expected.difference(&second)?.is_none().then_some(expected))
    };
    Ok(Trial { expected: pairs.map(repeatable).collect::<Result<_>>()?, inputs })
}

/// Rounding moves most those results that a small change of the inputs and weights moves most.
fn measure_sensitivity(graph: &Graph, trials: &mut [Trial], settings: &Settings) -> Result<()> {
    for (seed, direction) in PERTURBATIONS {
        let mut rng = Rng::with_seed(seed);
        let mut changed = graph.clone();
        for weights in changed.values.iter_mut().filter_map(|value| value.constant.as_mut()) {
            if weights.ty().count() >= SMALLEST_WEIGHT {
                *weights = perturbed(weights, &mut rng, direction)?;
            }
        }
        let program = Program::new(changed, settings.clone())?;
        for Trial { inputs, expected } in &mut *trials {
            let inputs =
                inputs.iter().map(|input| perturbed(input, &mut rng, direction)).collect::<Result<Vec<_>>>()?;
            for (expected, result) in expected.iter_mut().zip(evaluate(&program, &inputs).unwrap_or_default()) {
                expected.as_mut().map_or(Ok(()), |expected| expected.observe(&result))?;
            }
        }
    }
    Ok(())
}

fn perturbed(tensor: &Tensor, rng: &mut Rng, direction: f64) -> Result<Tensor> {
    if !tensor.dtype().is_float() {
        return Ok(tensor.clone());
    }
    let share = direction * if tensor.dtype().is_half() { 1e-2 } else { 2e-4 };
    let mut values = tensor.view().to_f64s()?.into_iter();
    Tensor::from_fn(tensor.ty().clone(), || values.next().unwrap_or(0.0) * (1.0 + share * (2.0 * rng.f64() - 1.0)))
}

pub fn evaluate(program: &Program, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    let run = Run {
        context: RunContext { control: &Deadline(Instant::now() + RUN_TIME), ..RunContext::default() },
        observer: None,
    };
    program.evaluate(&inputs.iter().map(Tensor::view).collect::<Vec<_>>(), &run)
}

/// Variables have their initial values.
fn seeded_inputs(
    graph: &Graph,
    types: &[TensorType],
    rng: &mut Rng,
    floats: (f64, f64),
    integers: (i32, i32),
) -> Result<Vec<Tensor>> {
    let mut draw = |dtype: DType| match dtype {
        DType::Bool => f64::from(rng.i32(0..integers.1.min(2))),
        _ if dtype.is_float() => floats.0 + rng.f64() * (floats.1 - floats.0),
        _ => f64::from(rng.i32(integers.0..integers.1)),
    };
    let supplied =
        types[..types.len() - graph.variables.len()].iter().map(|ty| Tensor::from_fn(ty.clone(), || draw(ty.dtype)));
    supplied.chain(graph.variables.iter().map(|variable| Ok(variable.initial.clone()))).collect()
}
