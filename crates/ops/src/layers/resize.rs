//! Resizing, one axis at a time.

use std::borrow::Cow;

use sys::pool::Workers;
use tensor::{DType, Dims, Element, Error, Result, Tensor, dispatch, ensure};

use crate::elementwise::in_float32;
use crate::engine::{Builder, Io, Kernel, Value};
use crate::geometry::{Interpolation, Resampling, ResizeOptions, ResizeTarget, Tap, Taps};
use crate::number::Real;
use crate::op::Op;
use crate::simd::try_resample;
use crate::util::{each_row, product, zeros};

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

/// Only cropping reads `region`: the starts and then the ends along `axes`, as fractions of each axis.
pub fn resize(
    b: &mut Builder,
    x: Value,
    axes: &[usize],
    target: ResizeTarget<'_>,
    region: Option<Value>,
    options: ResizeOptions,
) -> Result<Value> {
    let resampling = Resampling::new(b.ty(x), axes, target, options)?;
    let (dims, region) = (resampling.output_dims(), region.filter(|_| resampling.crops()));
    if resampling.crops() {
        let (region, count) = (b.ty(region.ok_or_else(|| Error::invalid("'roi' is missing"))?), 2 * axes.len());
        ensure!(region.count() == count, "'roi' must have {count} values, but is {region}");
    } else if *dims == *b.dims(x) {
        return Ok(x);
    }
    in_float32(b, [x], |b, [x]| {
        let run: fn(&mut Io<'_>, &Resampling) -> Result<()> = match (options.interpolation, b.dtype(x)) {
            (Interpolation::Nearest, dtype) => dispatch!(bits, dtype, T => Ok(run::<T, Copied> as _))?,
            (_, DType::F32) => run::<f32, Weighted>,
            (_, DType::F64) => run::<f64, Weighted>,
            (_, dtype) => dispatch!(integers, dtype, T => Ok(run_on_integers::<T> as _))?,
        };
        let op = Op::Resize(Box::new(resampling.clone()));
        let kernel = Kernel::new([b.ty(x).with_dims(&dims)], move |io| match io.optional_tensor(1) {
            Some(region) => run(io, &resampling.cropped_to(region)?),
            None => run(io, &resampling),
        });
        b.add_tuned(op, [Some(x), region], kernel, try_resample)
    })
}

fn run<T: Element, B: Blend<T>>(io: &mut Io<'_>, resampling: &Resampling) -> Result<()> {
    let outside = Tensor::scalar(io.tensor(0).dtype(), resampling.options.extrapolation.into())?;
    resample::<T, B>(io.workers, resampling, io.input(0), io.output(0), outside.data()[0])
}

/// Plain linear interpolation truncates, and the wider filters round.
fn run_on_integers<T: Element>(io: &mut Io<'_>, resampling: &Resampling) -> Result<()> {
    let output = io.output::<T>(0);
    let mut exact = zeros(&[output.len()])?;
    resample::<f64, Weighted>(
        io.workers,
        resampling,
        &io.tensor(0).to_f64s()?,
        &mut exact,
        resampling.options.extrapolation.into(),
    )?;
    let truncates = resampling.options.interpolation == Interpolation::Linear && !resampling.options.antialias;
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
