//! Fourier transforms, their windows, and the mel filter bank. Everything is computed in float64.

use std::f64::consts::TAU;
use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftDirection, FftPlannerScalar};

use super::support::{checked_size, each_row, expect_dims, filled, product, zeros};
use crate::arguments::dims_of;
use crate::{Call, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Element, Result, TensorType, ViewMut};

/// The planner's tables cannot be allocated fallibly, so their size is bounded.
const MAX_TRANSFORM: usize = 1 << 26;

/// A scalar input that decides a shape.
fn size_input(call: &Call<'_>, index: usize, name: &str, least: usize) -> Result<usize> {
    checked_size(name, call.value(index)?.view().scalar_i64()?, least)
}

fn store(values: &[f64], output: ViewMut<'_>) -> Result<()> {
    dispatch!(all, output.ty.dtype, T => {
        output.into_data::<T>().iter_mut().zip(values).for_each(|(target, &value)| *target = T::of_f64(value));
        Ok(())
    })
}

/// Transforms of one length, over signals that lie at regular places in the input.
struct Transforms {
    length: usize,
    inverse: bool,
    /// The input is the first half of a spectrum with conjugate symmetry, and the output is real.
    mirrored: bool,
    /// How many of a signal's samples the input holds; the rest are zero.
    samples: usize,
    /// 1 for a real input, 2 for a complex one.
    parts: usize,
    /// The number of signals that are interleaved with each other, in both the input and the output.
    interleaved: usize,
    bins: usize,
}

impl Transforms {
    fn check(&self, input: &TensorType) -> Result<()> {
        ensure!(input.dtype.is_float(), "the input must be floating-point, but is {input}");
        ensure!(matches!(self.parts, 1 | 2), "the last dim of {input} must be 1, for real, or 2, for complex");
        let length = self.length;
        ensure!((1..=MAX_TRANSFORM).contains(&length), "the length must be from 1 to {MAX_TRANSFORM}, not {length}");
        Ok(())
    }

    /// `start` gives the first sample of each block of interleaved signals.
    fn run(&self, io: &mut Io<'_>, window: Option<&[f64]>, start: &(dyn Fn(usize) -> usize + Sync)) -> Result<()> {
        let direction = if self.inverse { FftDirection::Inverse } else { FftDirection::Forward };
        let fft: Arc<dyn Fft<f64>> = FftPlannerScalar::new().plan_fft(self.length, direction);
        let (input, output) = (io.view(0).to_f64s()?, io.view_mut(0));
        let (output_parts, scale) = (2 - usize::from(self.mirrored), if self.inverse { self.length } else { 1 } as f64);
        let mut results = zeros::<f64>(&[output.ty.count()])?;
        each_row(io.workers, &mut results, self.bins * self.interleaved * output_parts, 32, &|block, results| {
            let mut signal = filled(&[self.length], Complex64::ZERO)?;
            let mut scratch = filled(&[fft.get_inplace_scratch_len()], Complex64::ZERO)?;
            for lane in 0..self.interleaved {
                self.load(input.get((start(block) + lane) * self.parts..).unwrap_or_default(), window, &mut signal);
                fft.process_with_scratch(&mut signal, &mut scratch);
                for (bin, value) in results.chunks_mut(output_parts).skip(lane).step_by(self.interleaved).zip(&signal) {
                    bin.copy_from_slice(&[value.re / scale, value.im / scale][..output_parts]);
                }
            }
            Ok(())
        })?;
        store(&results, output)
    }

    fn load(&self, input: &[f64], window: Option<&[f64]>, signal: &mut [Complex64]) {
        signal.fill(Complex64::ZERO);
        for (value, sample) in signal.iter_mut().zip(input.chunks(self.parts * self.interleaved)).take(self.samples) {
            *value = Complex64::new(sample[0], if self.parts == 2 { sample[1] } else { 0.0 });
        }
        signal.iter_mut().zip(window.unwrap_or_default()).for_each(|(value, weight)| *value *= weight);
        if self.mirrored {
            (self.length / 2 + 1..self.length).for_each(|bin| signal[bin] = signal[self.length - bin].conj());
        }
    }
}

pub fn dft(call: &Call<'_>) -> Result<Kernel> {
    let input = call.input(0)?;
    let axis = input.axis(match call.optional(2) {
        Some(_) => call.value(2)?.view().scalar_i64()?,
        None => call.attributes.int_or("axis", if call.opset < 20 { 1 } else { -2 })?,
    })?;
    let last = input.rank() - 1;
    ensure!(axis < last, "the last axis of {input} holds the parts of a number, and cannot be transformed");
    let (inverse, onesided) = (call.attributes.flag_or("inverse", false)?, call.attributes.flag_or("onesided", false)?);
    let (samples, parts, mirrored) = (input.dims[axis], input.dims[last], inverse && onesided);
    let length = match call.optional(1) {
        Some(_) => size_input(call, 1, "dft_length", 1)?,
        None if mirrored => 2 * samples.saturating_sub(1),
        None => samples,
    };
    let bins = if onesided && !inverse { length / 2 + 1 } else { length };
    let interleaved = product(&input.dims[axis + 1..last]);
    let transforms = Transforms { length, inverse, mirrored, samples, parts, interleaved, bins };
    transforms.check(input)?;
    ensure!(!onesided || parts == 1 + usize::from(inverse), "a one-sided transform leads from or to a real signal");
    let mut output = input.clone();
    (output.dims[axis], output.dims[last]) = (bins, if mirrored { 1 } else { 2 });
    Ok(Kernel::new([output], move |io| transforms.run(io, None, &|block| block * samples * interleaved)))
}

pub fn stft(call: &Call<'_>) -> Result<Kernel> {
    let input = call.input(0)?;
    // PyTorch exports a real signal without its last axis.
    let [batch, samples, parts] = match input.dims[..] {
        [batch, samples] => [batch, samples, 1],
        _ => dims_of(input, "the signal")?,
    };
    let step = size_input(call, 1, "frame_step", 1)?;
    let length = match call.optional(3) {
        Some(_) => size_input(call, 3, "frame_length", 1)?,
        None => call.optional(2).map_or(samples, TensorType::count),
    };
    expect_dims(call, 2, "the window", &[length])?;
    ensure!(length <= samples, "a frame of {length} samples is longer than the signal {input}");
    let bins = if call.attributes.flag_or("onesided", true)? { length / 2 + 1 } else { length };
    let transforms =
        Transforms { length, inverse: false, mirrored: false, samples: length, parts, interleaved: 1, bins };
    transforms.check(input)?;
    let frames = (samples - length) / step + 1;
    Ok(Kernel::new([input.with_dims(&[batch, frames, bins, 2])], move |io| {
        let window = io.optional_view(2).map(|window| window.to_f64s()).transpose()?;
        transforms.run(io, window.as_deref(), &|frame| frame / frames * samples + frame % frames * step)
    }))
}

fn output_type(call: &Call<'_>, dims: &[usize]) -> Result<TensorType> {
    let dtype = DType::from_onnx(call.attributes.int_or("output_datatype", 1)?)?;
    ensure!(dtype != DType::Bool, "'output_datatype' cannot be bool");
    Ok(TensorType::new(dtype, dims))
}

/// The window that is a sum of cosines of 0, 1 and 2 periods with these weights.
fn cosine_window(call: &Call<'_>, weights: [f64; 3]) -> Result<Kernel> {
    let size = size_input(call, 0, "size", 0)?;
    let period = size as f64 - if call.attributes.flag_or("periodic", true)? { 0.0 } else { 1.0 };
    Ok(Kernel::new([output_type(call, &[size])?], move |io| {
        let mut window = zeros::<f64>(&[size])?;
        for (index, value) in window.iter_mut().enumerate() {
            let angle = TAU * index as f64 / period;
            *value = weights[0] + weights[1] * angle.cos() + weights[2] * (2.0 * angle).cos();
        }
        store(&window, io.view_mut(0))
    }))
}

pub fn hann_window(call: &Call<'_>) -> Result<Kernel> {
    cosine_window(call, [0.5, -0.5, 0.0])
}

pub fn hamming_window(call: &Call<'_>) -> Result<Kernel> {
    let (alpha, beta) = if call.opset < 29 { (25.0 / 46.0, 21.0 / 46.0) } else { (0.54, 0.46) };
    let weight = |name: &str, default: f64| call.attributes.float(name).map(|value| value.map_or(default, f64::from));
    cosine_window(call, [weight("alpha", alpha)?, -weight("beta", beta)?, 0.0])
}

pub fn blackman_window(call: &Call<'_>) -> Result<Kernel> {
    cosine_window(call, [0.42, -0.5, 0.08])
}

pub fn mel_weight_matrix(call: &Call<'_>) -> Result<Kernel> {
    let (bands, length) = (size_input(call, 0, "num_mel_bins", 0)?, size_input(call, 1, "dft_length", 0)?);
    let bins = length / 2 + 1;
    (2..5).try_for_each(|index| call.input(index).map(drop))?;
    Ok(Kernel::new([output_type(call, &[bins, bands])?], move |io| {
        let (rate, lowest, highest) = (io.view(2).scalar_f64()?, io.view(3).scalar_f64()?, io.view(4).scalar_f64()?);
        let bin_of = |hertz: f64| ((length + 1) as f64 * hertz / rate).floor();
        let in_range =
            lowest <= highest && [lowest, highest].iter().all(|&edge| (0.0..bins as f64).contains(&bin_of(edge)));
        ensure!(in_range, "the band from {lowest} to {highest} Hz is not within a spectrum sampled at {rate} Hz");
        let [low, high] = [lowest, highest].map(|hertz| 2595.0 * (1.0 + hertz / 700.0).log10());
        let edge = |index: usize| {
            let mel = low + (high - low) / (bands + 2) as f64 * index as f64;
            (bin_of(700.0 * (10f64.powf(mel / 2595.0) - 1.0)) as usize).min(bins - 1)
        };
        let mut weights = zeros::<f64>(&[bins, bands])?;
        for band in 0..bands {
            let [start, peak, end] = [band, band + 1, band + 2].map(edge);
            (start..peak).for_each(|bin| weights[bin * bands + band] = (bin - start) as f64 / (peak - start) as f64);
            (peak..end).for_each(|bin| weights[bin * bands + band] = (end - bin) as f64 / (end - peak) as f64);
            weights[peak * bands + band] = 1.0;
        }
        store(&weights, io.view_mut(0))
    }))
}
