//! Resize and Upsample, one axis at a time.

use std::borrow::Cow;

use super::support::{each_row, product, zeros};
use super::{Interpolation, Resampling, Tap, Taps};
use crate::arithmetic::number::Real;
use crate::{Attributes, Call, Io, Kernel};
use sys::pool::Workers;
use tensor::dispatch;
use tensor::{DType, Dims, Element, Result, Tensor};

/// Keeps an integer result that rounding left just short of a whole number from being truncated to the one below.
const TRUNCATION_SLACK: f64 = 1e-4;

/// Makes output positions from their taps.
trait Blend<T> {
    fn element(taps: &[Tap], source: &[T]) -> T;
    /// For an axis whose positions are lines of `target.len()` elements.
    fn line(taps: &[Tap], source: &[T], target: &mut [T]);
}

struct Copied;

impl<T: Element> Blend<T> for Copied {
    fn element(taps: &[Tap], source: &[T]) -> T {
        taps.first().map_or(T::default(), |tap| source[tap.source])
    }

    fn line(taps: &[Tap], source: &[T], target: &mut [T]) {
        if let Some(tap) = taps.first() {
            target.copy_from_slice(&source[tap.source * target.len()..][..target.len()]);
        }
    }
}

struct Weighted;

impl<T: Real> Blend<T> for Weighted {
    fn element(taps: &[Tap], source: &[T]) -> T {
        taps.iter().fold(T::zero(), |sum, tap| sum + T::of_f64(tap.weight.into()) * source[tap.source])
    }

    fn line(taps: &[Tap], source: &[T], target: &mut [T]) {
        target.fill(T::zero());
        for tap in taps {
            let (weight, line) = (T::of_f64(tap.weight.into()), &source[tap.source * target.len()..]);
            target.iter_mut().zip(line).for_each(|(sum, &value)| *sum = *sum + weight * value);
        }
    }
}

pub fn check(attributes: &Attributes) -> Result<()> {
    Resampling::of_attributes(attributes).map(drop)
}

pub fn resize(call: &Call<'_>) -> Result<Kernel> {
    let (input, resampling) = (call.input(0)?, Resampling::of(call)?);
    let output = input.with_dims(&resampling.output_dims());
    if !resampling.crops() && output == *input {
        return Ok(Kernel::view(output));
    }
    let run: fn(&mut Io<'_>, &Resampling) -> Result<()> = match (resampling.interpolation, input.dtype) {
        (Interpolation::Nearest, dtype) => dispatch!(bits, dtype, T => Ok(run::<T, Copied> as _))?,
        (_, DType::F32) => run::<f32, Weighted>,
        (_, DType::F64) => run::<f64, Weighted>,
        (_, dtype) => dispatch!(integers, dtype, T => Ok(run_on_integers::<T> as _))?,
    };
    Ok(Kernel::new([output], move |io| match resampling.crops() {
        true => run(io, &resampling.cropped_to(io.view(1))?),
        false => run(io, &resampling),
    }))
}

fn run<T: Element, B: Blend<T>>(io: &mut Io<'_>, resampling: &Resampling) -> Result<()> {
    let outside = Tensor::scalar(io.view(0).dtype(), resampling.extrapolation.into())?;
    resample::<T, B>(io.workers, resampling, io.input(0), io.output(0), outside.data()[0])
}

/// As in ONNX Runtime, plain linear interpolation truncates, and the wider filters round.
fn run_on_integers<T: Element>(io: &mut Io<'_>, resampling: &Resampling) -> Result<()> {
    let output = io.output::<T>(0);
    let mut exact = zeros(&[output.len()])?;
    resample::<f64, Weighted>(
        io.workers,
        resampling,
        &io.view(0).to_f64s()?,
        &mut exact,
        resampling.extrapolation.into(),
    )?;
    let truncates = resampling.interpolation == Interpolation::Linear && !resampling.antialias;
    let nudge = if truncates { TRUNCATION_SLACK } else { 0.5 };
    output.iter_mut().zip(exact).for_each(|(target, value)| *target = T::of_f64(value + nudge.copysign(value)));
    Ok(())
}

fn resample<T: Element, B: Blend<T>>(
    workers: Workers,
    resampling: &Resampling,
    input: &[T],
    output: &mut [T],
    outside: T,
) -> Result<()> {
    let passes = passes(resampling)?;
    if passes.is_empty() {
        output.copy_from_slice(input);
    }
    let mut dims: Dims = resampling.axes.iter().map(|axis| axis.input).collect();
    let mut source = Cow::Borrowed(input);
    for (pass, (axis, taps)) in passes.iter().enumerate() {
        let (before, after) = (dims[*axis], resampling.axes[*axis].output);
        dims[*axis] = after;
        let last = pass + 1 == passes.len();
        let mut between = if last { Vec::new() } else { zeros(&dims)? };
        let target = if last { &mut *output } else { &mut between[..] };
        match product(&dims[axis + 1..]) {
            1 => each_row(workers, target, after, 4, &|row, target| {
                let source = &source[row * before..][..before];
                (0..).zip(target).for_each(|(position, value)| *value = B::element(taps.of(position), source));
                Ok(())
            }),
            inner => each_row(workers, target, inner, 2, &|line, target| {
                B::line(taps.of(line % after), &source[line / after * before * inner..], target);
                Ok(())
            }),
        }?;
        source = Cow::Owned(between);
    }
    for (axis, taps) in passes.iter().filter(|_| resampling.crops()) {
        let lines = output.chunks_mut(product(&dims[axis + 1..])).zip((0..dims[*axis]).cycle());
        lines.filter(|(_, position)| taps.of(*position).is_empty()).for_each(|(line, _)| line.fill(outside));
    }
    Ok(())
}

/// The axes to resample, in the order that does least work: those that shrink first, and the innermost axis, which
/// cannot be vectorised, while the tensor is smallest.
fn passes(resampling: &Resampling) -> Result<Vec<(usize, Taps)>> {
    let changed = (0..resampling.axes.len()).filter(|&axis| resampling.changes(axis));
    let (shrinking, growing): (Vec<_>, Vec<_>) =
        changed.partition(|&axis| resampling.axes[axis].output < resampling.axes[axis].input);
    shrinking.into_iter().chain(growing.into_iter().rev()).map(|axis| Ok((axis, resampling.taps(axis)?))).collect()
}
