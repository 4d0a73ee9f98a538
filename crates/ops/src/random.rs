//! Random draws, and dropout.
//!
//! A seed makes the series of a node's runs repeatable; each run still draws new values.

use std::f64::consts::TAU;

use fastrand::Rng;
use tensor::{DType, Element, Error, Result, TensorType, dispatch, ensure};

use crate::engine::{Builder, Io, Kernel, Value};
use crate::number::Number;
use crate::op::Op;

/// An impure kernel, which is given a new generator for each run.
fn drawing(
    b: &Builder,
    outputs: impl IntoIterator<Item = TensorType>,
    seed: Option<u64>,
    run: impl Fn(&mut Io<'_>, &mut Rng) -> Result<()> + Send + Sync + 'static,
) -> Kernel {
    let state = b.random_state.clone().unwrap_or_default();
    let next = move || state.lock().get_or_insert_with(|| seed.map_or_else(Rng::new, Rng::with_seed)).fork();
    Kernel::new(outputs, move |io| run(io, &mut next())).impure()
}

/// Fills output 0, of any type, with `value(position)`.
fn fill(io: &mut Io<'_>, value: &mut dyn FnMut(usize) -> f64) -> Result<()> {
    let output = io.tensor_mut(0);
    dispatch!(all, output.ty.dtype, T => {
        output.into_data::<T>().iter_mut().enumerate().for_each(|(position, y)| *y = T::of_f64(value(position)));
        Ok(())
    })
}

pub fn random_normal(
    b: &mut Builder,
    output: TensorType,
    mean: f64,
    deviation: f64,
    seed: Option<u64>,
) -> Result<Value> {
    ensure!(output.dtype.is_float(), "the output must hold floats, not {}", output.dtype);
    let kernel = drawing(b, [output], seed, move |io, rng| {
        // The Box-Muller transform, which gives two values at a time.
        let mut spare = None;
        let mut standard = || {
            spare.take().unwrap_or_else(|| {
                let (radius, (sin, cos)) = ((-2.0 * (1.0 - rng.f64()).ln()).sqrt(), (TAU * rng.f64()).sin_cos());
                spare = Some(radius * sin);
                radius * cos
            })
        };
        fill(io, &mut |_| mean + deviation * standard())
    });
    b.add(Op::Other("random_normal"), None::<Value>, kernel)
}

pub fn random_uniform(b: &mut Builder, output: TensorType, low: f64, high: f64, seed: Option<u64>) -> Result<Value> {
    // With no more digits than the output has, a draw below 1 is never rounded up to it.
    let digits = match output.dtype {
        DType::F64 => f64::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F16 => half::f16::MANTISSA_DIGITS,
        DType::BF16 => half::bf16::MANTISSA_DIGITS,
        other => return Err(Error::invalid(format!("the output must hold floats, not {other}"))),
    };
    let levels = 1u64 << digits;
    let kernel = drawing(b, [output], seed, move |io, rng| {
        fill(io, &mut |_| low + (high - low) * (rng.u64(..levels) as f64 / levels as f64))
    });
    b.add(Op::Other("random_uniform"), None::<Value>, kernel)
}

fn floats(b: &Builder, x: Value) -> Result<&TensorType> {
    ensure!(b.dtype(x).is_float(), "expected floats, not {}", b.ty(x));
    Ok(b.ty(x))
}

/// Gives 1 with each probability, and else 0.
pub fn bernoulli(b: &mut Builder, probabilities: Value, dtype: DType, seed: Option<u64>) -> Result<Value> {
    let kernel = drawing(b, [floats(b, probabilities)?.with_dtype(dtype)], seed, |io, rng| {
        let chances = io.tensor(0).to_f64s()?;
        fill(io, &mut |position| f64::from(rng.f64() < chances[position]))
    });
    b.add(Op::Other("bernoulli"), [probabilities], kernel)
}

/// Draws classes, with replacement, from each row of unnormalised log-probabilities.
pub fn multinomial(b: &mut Builder, logits: Value, samples: usize, dtype: DType, seed: Option<u64>) -> Result<Value> {
    let x = floats(b, logits)?;
    ensure!(x.rank() == 2 && x.dims[1] > 0, "the input must be [batch, classes], not {x}");
    ensure!(matches!(dtype, DType::I32 | DType::I64), "dtype must be int32 or int64, not {dtype}");
    let classes = x.dims[1];
    let kernel = drawing(b, [TensorType::new(dtype, &[x.dims[0], samples])], seed, move |io, rng| {
        let mut totals = io.tensor(0).to_f64s()?;
        totals.chunks_exact_mut(classes).try_for_each(accumulate_odds)?;
        fill(io, &mut |position| {
            let totals = &totals[position / samples * classes..][..classes];
            let drawn = rng.f64() * totals[classes - 1];
            totals[..classes - 1].partition_point(|&total| total <= drawn) as f64
        })
    });
    b.add(Op::Other("multinomial"), [logits], kernel)
}

/// Turns log-probabilities into running totals of the odds. Classes that are not finite are never drawn.
fn accumulate_odds(row: &mut [f64]) -> Result<()> {
    let max = row.iter().copied().filter(|logit| logit.is_finite()).fold(f64::LEAST, f64::max);
    ensure!(max.is_finite(), "a row has no class with a finite log-probability");
    let mut total = 0.0;
    for logit in row {
        total += if logit.is_finite() { (*logit - max).exp() } else { 0.0 };
        *logit = total;
    }
    Ok(())
}

/// Zeroes a share `ratio` of the elements and scales up the others, unless `training` is 0. Returns the result and the
/// mask of the kept elements.
pub fn dropout(b: &mut Builder, x: Value, ratio: Value, training: Value, seed: Option<u64>) -> Result<[Value; 2]> {
    let ty = floats(b, x)?;
    for (value, name) in [(ratio, "ratio"), (training, "training_mode")] {
        ensure!(b.ty(value).count() == 1, "{name} must be a single value");
    }
    let kernel = drawing(b, [ty.clone(), ty.with_dtype(DType::Bool)], seed, |io, rng| {
        let ratio = if io.tensor(2).scalar_i64()? == 0 { 0.0 } else { io.tensor(1).scalar_f64()? };
        ensure!((0.0..1.0).contains(&ratio), "ratio must be at least 0 and below 1, not {ratio}");
        let (x, mask) = (io.tensor(0).to_f64s()?, io.output::<u8>(1));
        mask.fill_with(|| u8::from(rng.f64() >= ratio));
        fill(io, &mut |position| x[position] * f64::from(mask[position]) / (1.0 - ratio))
    });
    b.add_many(Op::Other("dropout"), [x, ratio, training], kernel).map(|outputs| [outputs[0], outputs[1]])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::RandomState;
    use crate::testing::run;

    #[test]
    fn a_seed_repeats_unless_the_state_is_shared() {
        let draw = |state: Option<&RandomState>| {
            let y = run([], |b, []| {
                b.random_state = state.cloned();
                random_uniform(b, TensorType::new(DType::F32, &[4]), 0.0, 1.0, Some(7))
            });
            y.unwrap()
        };
        let state = RandomState::default();
        assert_eq!(draw(None), draw(Some(&state)));
        assert_ne!(draw(None), draw(Some(&state)));
    }
}
