//! Random draws, and Dropout.
//!
//! A `seed` attribute makes the series of a node's runs repeatable; each run still draws new values.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::number::Number;
use crate::{Attributes, Call, Expansion, Io, Kernel, Series};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Dims, Element, Error, Result, Tensor, TensorType};

fn asked_dtype(attributes: &Attributes) -> Result<Option<DType>> {
    attributes.int("dtype")?.map(DType::from_onnx).transpose()
}

pub fn check_dtype(attributes: &Attributes) -> Result<()> {
    asked_dtype(attributes).map(drop)
}

fn float_seed(call: &Call<'_>) -> Result<Option<u64>> {
    Ok(call.attributes.float("seed")?.map(|seed| seed.to_bits().into()))
}

fn drawing(
    outputs: impl IntoIterator<Item = TensorType>,
    seed: Option<u64>,
    run: impl Fn(&mut Io<'_>, &mut Rng) -> Result<()> + Send + Sync + 'static,
) -> Kernel {
    let own = Series::default();
    Kernel::new(outputs, move |io| {
        let series = io.series.as_ref().unwrap_or(&own);
        let mut rng = series.lock().get_or_insert_with(|| seed.map_or_else(Rng::new, Rng::with_seed)).fork();
        run(io, &mut rng)
    })
}

/// Fills output 0, of any type, with `value(position)`.
fn fill(io: &mut Io<'_>, value: &mut dyn FnMut(usize) -> f64) -> Result<()> {
    let output = io.view_mut(0);
    dispatch!(all, output.ty.dtype, T => {
        output.into_data::<T>().iter_mut().enumerate().for_each(|(position, y)| *y = T::of_f64(value(position)));
        Ok(())
    })
}

fn shaped_by_attribute(call: &Call<'_>) -> Result<TensorType> {
    let shape = call.attributes.required("shape", Attributes::ints)?;
    let dims: Option<Dims> = shape.iter().map(|&dim| usize::try_from(dim).ok()).collect();
    let dims = dims.ok_or_else(|| Error::invalid(format!("shape {shape:?} has a negative dim")))?;
    Ok(TensorType { dtype: asked_dtype(call.attributes)?.unwrap_or(DType::F32), dims })
}

fn shaped_by_input(call: &Call<'_>) -> Result<TensorType> {
    let like = call.input(0)?;
    Ok(like.with_dtype(asked_dtype(call.attributes)?.unwrap_or(like.dtype)))
}

fn normal(call: &Call<'_>, output: TensorType) -> Result<Kernel> {
    ensure!(output.dtype.is_float(), "the output must hold floats, not {}", output.dtype);
    let mean = f64::from(call.attributes.float_or("mean", 0.0)?);
    let scale = f64::from(call.attributes.float_or("scale", 1.0)?);
    Ok(drawing([output], float_seed(call)?, move |io, rng| {
        // The Box-Muller transform, which gives two values at a time.
        let mut spare = None;
        let mut standard = || {
            spare.take().unwrap_or_else(|| {
                let (radius, (sin, cos)) = ((-2.0 * (1.0 - rng.f64()).ln()).sqrt(), (TAU * rng.f64()).sin_cos());
                spare = Some(radius * sin);
                radius * cos
            })
        };
        fill(io, &mut |_| mean + scale * standard())
    }))
}

fn uniform(call: &Call<'_>, output: TensorType) -> Result<Kernel> {
    let low = f64::from(call.attributes.float_or("low", 0.0)?);
    let high = f64::from(call.attributes.float_or("high", 1.0)?);
    // With no more digits than the output has, a draw below 1 is never rounded up to it.
    let digits = match output.dtype {
        DType::F64 => f64::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F16 => half::f16::MANTISSA_DIGITS,
        DType::BF16 => half::bf16::MANTISSA_DIGITS,
        other => return Err(Error::invalid(format!("the output must hold floats, not {other}"))),
    };
    let levels = 1u64 << digits;
    Ok(drawing([output], float_seed(call)?, move |io, rng| {
        fill(io, &mut |_| low + (high - low) * (rng.u64(..levels) as f64 / levels as f64))
    }))
}

pub fn random_normal(call: &Call<'_>) -> Result<Kernel> {
    normal(call, shaped_by_attribute(call)?)
}

pub fn random_normal_like(call: &Call<'_>) -> Result<Kernel> {
    normal(call, shaped_by_input(call)?)
}

pub fn random_uniform(call: &Call<'_>) -> Result<Kernel> {
    uniform(call, shaped_by_attribute(call)?)
}

pub fn random_uniform_like(call: &Call<'_>) -> Result<Kernel> {
    uniform(call, shaped_by_input(call)?)
}

fn float_input<'a>(call: &Call<'a>) -> Result<&'a TensorType> {
    let x = call.input(0)?;
    ensure!(x.dtype.is_float(), "expected floats, not {x}");
    Ok(x)
}

pub fn bernoulli(call: &Call<'_>) -> Result<Kernel> {
    float_input(call)?;
    Ok(drawing([shaped_by_input(call)?], float_seed(call)?, |io, rng| {
        let chances = io.view(0).to_f64s()?;
        fill(io, &mut |position| f64::from(rng.f64() < chances[position]))
    }))
}

pub fn multinomial(call: &Call<'_>) -> Result<Kernel> {
    let x = float_input(call)?;
    ensure!(x.rank() == 2 && x.dims[1] > 0, "the input must be [batch, classes], not {x}");
    let (classes, samples) = (x.dims[1], call.attributes.int_or("sample_size", 1)?);
    ensure!(samples > 0, "sample_size must be positive, not {samples}");
    let dtype = asked_dtype(call.attributes)?.unwrap_or(DType::I32);
    ensure!(matches!(dtype, DType::I32 | DType::I64), "dtype must be int32 or int64, not {dtype}");
    let samples = samples as usize;
    Ok(drawing([TensorType::new(dtype, &[x.dims[0], samples])], float_seed(call)?, move |io, rng| {
        let mut totals = io.view(0).to_f64s()?;
        totals.chunks_exact_mut(classes).try_for_each(accumulate_odds)?;
        fill(io, &mut |position| {
            let totals = &totals[position / samples * classes..][..classes];
            let drawn = rng.f64() * totals[classes - 1];
            totals[..classes - 1].partition_point(|&total| total <= drawn) as f64
        })
    }))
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

pub fn dropout(call: &Call<'_>) -> Result<Kernel> {
    let x = float_input(call)?;
    let switched_off = call.known(2).map(|training| training.view().scalar_i64()).transpose()? == Some(0);
    if call.optional(2).is_some() && !switched_off {
        return training_dropout(call, x);
    }
    if call.outputs <= 1 {
        return Ok(Kernel::view(x.clone()));
    }
    let mut steps = Expansion::new(call);
    let y = steps.apply("Identity", &[steps.input(0)?])?;
    // Only opset 12 defines the mask outside training. Before it, ONNX Runtime gives zeros.
    let kept = Tensor::scalar(if call.opset < 10 { x.dtype } else { DType::Bool }, f64::from(call.opset >= 12))?;
    let (kept, shape) = (steps.constant(kept), steps.ints(x.dims.iter().map(|&dim| dim as i64)));
    let mask = steps.apply("Expand", &[kept, shape])?;
    steps.finish(&[y, mask])
}

fn training_dropout(call: &Call<'_>, x: &TensorType) -> Result<Kernel> {
    for (index, name) in [(1, "ratio"), (2, "training_mode")] {
        ensure!(call.optional(index).is_none_or(|ty| ty.count() == 1), "{name} must be a single value");
    }
    let seed = call.attributes.int("seed")?.map(i64::cast_unsigned);
    Ok(drawing([x.clone(), x.with_dtype(DType::Bool)], seed, |io, rng| {
        let asked = io.optional_view(1).map_or(Ok(0.5), |ratio| ratio.scalar_f64())?;
        let ratio = if io.view(2).scalar_i64()? == 0 { 0.0 } else { asked };
        ensure!((0.0..1.0).contains(&ratio), "ratio must be at least 0 and below 1, not {ratio}");
        let (x, mask) = (io.view(0).to_f64s()?, io.output::<u8>(1));
        mask.fill_with(|| u8::from(rng.f64() >= ratio));
        fill(io, &mut |position| x[position] * f64::from(mask[position]) / (1.0 - ratio))
    }))
}
