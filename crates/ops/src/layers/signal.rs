//! Fourier transforms, their windows, and the mel filter bank. Everything is computed in float64.

use std::f64::consts::TAU;
use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftDirection, FftPlannerScalar};
use tensor::{DType, Element, Result, TensorMut, TensorType, dispatch, ensure};

use crate::engine::{Builder, Io, Kernel, Value};
use crate::movement::add_generator;
use crate::op::Op;
use crate::util::{each_row, filled, product, zeros};
use crate::validate::{dims_of, expect_dims};

/// The FFT planner's tables cannot be allocated fallibly, so their size is bounded.
const MAX_TRANSFORM: usize = 1 << 26;

fn store(values: &[f64], output: TensorMut<'_>) -> Result<()> {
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
        let (input, output) = (io.tensor(0).to_f64s()?, io.tensor_mut(0));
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

/// The last axis holds a real number, or the two parts of a complex one. The signal is cut or padded to `length`.
/// A `onesided` spectrum is the first half of a real signal's.
pub fn dft(
    b: &mut Builder,
    x: Value,
    axis: usize,
    length: Option<usize>,
    inverse: bool,
    onesided: bool,
) -> Result<Value> {
    let input = b.ty(x);
    let last = input.rank() - 1;
    ensure!(axis < last, "the last axis of {input} holds the parts of a number, and cannot be transformed");
    let (samples, parts, mirrored) = (input.dims[axis], input.dims[last], inverse && onesided);
    let length = length.unwrap_or(if mirrored { 2 * samples.saturating_sub(1) } else { samples });
    let bins = if onesided && !inverse { length / 2 + 1 } else { length };
    let interleaved = product(&input.dims[axis + 1..last]);
    let transforms = Transforms { length, inverse, mirrored, samples, parts, interleaved, bins };
    transforms.check(input)?;
    ensure!(!onesided || parts == 1 + usize::from(inverse), "a one-sided transform leads from or to a real signal");
    let mut output = input.clone();
    (output.dims[axis], output.dims[last]) = (bins, if mirrored { 1 } else { 2 });
    let kernel = Kernel::new([output], move |io| transforms.run(io, None, &|block| block * samples * interleaved));
    b.add(Op::Other("dft"), [x], kernel)
}

/// Transforms frames that start `step` samples apart. Their default length is that of the window, or else of the signal.
pub fn stft(
    b: &mut Builder,
    x: Value,
    window: Option<Value>,
    step: usize,
    length: Option<usize>,
    onesided: bool,
) -> Result<Value> {
    let input = b.ty(x);
    // A real signal may come without its last axis.
    let [batch, samples, parts] = match input.dims[..] {
        [batch, samples] => [batch, samples, 1],
        _ => dims_of(input, "the signal")?,
    };
    let length = length.unwrap_or(window.map_or(samples, |window| b.ty(window).count()));
    expect_dims(b, window, "the window", &[length])?;
    ensure!(step > 0, "the step between frames is 0");
    ensure!(length <= samples, "a frame of {length} samples is longer than the signal {input}");
    let bins = if onesided { length / 2 + 1 } else { length };
    let transforms =
        Transforms { length, inverse: false, mirrored: false, samples: length, parts, interleaved: 1, bins };
    transforms.check(input)?;
    let frames = (samples - length) / step + 1;
    let kernel = Kernel::new([input.with_dims(&[batch, frames, bins, 2])], move |io| {
        let window = io.optional_tensor(1).map(|window| window.to_f64s()).transpose()?;
        transforms.run(io, window.as_deref(), &|frame| frame / frames * samples + frame % frames * step)
    });
    b.add(Op::Other("stft"), [Some(x), window], kernel)
}

/// The sum of cosines of 0, 1 and 2 periods with these weights, as in the Hann, Hamming and Blackman windows.
pub fn cosine_window(b: &mut Builder, dtype: DType, size: usize, periodic: bool, weights: [f64; 3]) -> Result<Value> {
    let period = size as f64 - if periodic { 0.0 } else { 1.0 };
    let kernel = Kernel::new([TensorType::new(dtype, &[size])], move |io| {
        let mut window = zeros::<f64>(&[size])?;
        for (index, value) in window.iter_mut().enumerate() {
            let angle = TAU * index as f64 / period;
            *value = weights[0] + weights[1] * angle.cos() + weights[2] * (2.0 * angle).cos();
        }
        store(&window, io.tensor_mut(0))
    });
    add_generator(b, "cosine_window", kernel)
}

/// Triangular filters that map the one-sided spectrum of `length` samples to mel bands. `frequencies` are the sample
/// rate, the lowest edge and the highest edge, in hertz.
pub fn mel_filter_bank(
    b: &mut Builder,
    dtype: DType,
    bands: usize,
    length: usize,
    frequencies: [Value; 3],
) -> Result<Value> {
    let bins = length / 2 + 1;
    let kernel = Kernel::new([TensorType::new(dtype, &[bins, bands])], move |io| {
        let (rate, lowest, highest) =
            (io.tensor(0).scalar_f64()?, io.tensor(1).scalar_f64()?, io.tensor(2).scalar_f64()?);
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
        store(&weights, io.tensor_mut(0))
    });
    b.add(Op::Other("mel_filter_bank"), frequencies, kernel)
}

#[cfg(test)]
mod tests {
    use tensor::Tensor;

    use super::*;
    use crate::testing::run;

    #[test]
    fn a_one_sided_transform_gives_half_the_spectrum() {
        let result = run([Tensor::new(&[4, 1], vec![1f32, 2.0, 3.0, 4.0])], |b, [x]| dft(b, x, 0, None, false, true));
        assert_eq!(result.unwrap().data::<f32>(), [10.0, 0.0, -2.0, 2.0, -2.0, 0.0]);
    }
}
