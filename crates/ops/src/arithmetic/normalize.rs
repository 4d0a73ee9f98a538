//! Normalisations by statistics of the input itself.

use super::fold::sum_of;
use super::map::{COSTLY, check_stretches};
use super::number::Real;
use super::reduce::reduced;
use super::softmax::each_row;
use crate::{Attributes, Call, Expansion, Io, Kernel, Term};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Result, TensorType};

const COST: usize = 4;

/// The mean of a row (0 unless `centre` is set), and the inverse of its deviation from that.
fn statistics<T: Real>(row: &[T], centre: bool, epsilon: f32) -> (T, T) {
    let count = row.len() as f64;
    let mean = if centre { sum_of(row, |x| x) / count } else { 0.0 };
    let variance = sum_of(row, |x| (x - mean) * (x - mean)) / count;
    (T::of_f64(mean), T::of_f64((variance + f64::from(epsilon)).sqrt().recip()))
}

/// Adds the mean, the input less the mean, and the variance to an expansion.
pub(super) fn moments(steps: &mut Expansion, x: Term, axes: &[i64]) -> Result<(Term, Term, Term)> {
    let mean = reduced(steps, "ReduceMean", x, axes)?;
    let centred = steps.apply("Sub", &[x, mean])?;
    Ok((mean, centred, mean_square(steps, centred, axes)?))
}

fn mean_square(steps: &mut Expansion, x: Term, axes: &[i64]) -> Result<Term> {
    let squares = steps.apply("Mul", &[x, x])?;
    reduced(steps, "ReduceMean", squares, axes)
}

/// Adds the normalised, scaled and shifted values to an expansion, and the inverse deviation.
pub(super) fn standardized(
    steps: &mut Expansion,
    centred: Term,
    variance: Term,
    epsilon: f32,
    scale: Term,
    bias: Option<Term>,
) -> Result<(Term, Term)> {
    let epsilon = steps.scalar(variance, epsilon.into())?;
    let padded = steps.apply("Add", &[variance, epsilon])?;
    let deviation = steps.apply("Sqrt", &[padded])?;
    let inverse = steps.apply("Reciprocal", &[deviation])?;
    let normalized = steps.apply("Mul", &[centred, inverse])?;
    let scaled = steps.apply("Mul", &[normalized, scale])?;
    Ok((bias.map_or(Ok(scaled), |bias| steps.apply("Add", &[scaled, bias]))?, inverse))
}

/// The normalisations over the last axes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trailing {
    /// Its outputs are the result, the mean and the inverse deviation.
    Layer,
    /// It takes no mean and no bias, and its result has the type of the scale.
    Rms,
}

pub fn layer_normalization(call: &Call<'_>) -> Result<Kernel> {
    trailing(call, Trailing::Layer)
}

pub fn rms_normalization(call: &Call<'_>) -> Result<Kernel> {
    ensure!(call.outputs <= 1, "the node lists {} outputs, but the operator has 1", call.outputs);
    trailing(call, Trailing::Rms)
}

pub(super) fn trailing(call: &Call<'_>, kind: Trailing) -> Result<Kernel> {
    let (x, scale, bias) = (call.input(0)?, call.input(1)?, call.optional(2));
    ensure!(kind == Trailing::Layer || bias.is_none(), "the operator takes no bias");
    let axis = x.axis(call.attributes.int_or("axis", -1)?)?;
    let epsilon = call.attributes.float_or("epsilon", 1e-5)?;
    let len: usize = x.dims[axis..].iter().product();
    let (mut by_rows, mut same_types) = (call.outputs <= 1, !x.dtype.is_half());
    for (name, parameter) in [("the scale", Some(scale)), ("the bias", bias)] {
        let Some(parameter) = parameter else { continue };
        ensure!(x.dtype.is_float() && parameter.dtype.is_float(), "expected floats, not {x} and {parameter}");
        check_stretches(name, &parameter.dims, x)?;
        by_rows &= parameter.count() == len && parameter.dims.iter().rev().skip(x.rank() - axis).all(|&dim| dim == 1);
        same_types &= parameter.dtype == x.dtype;
    }
    if !(by_rows && same_types) {
        return expand_trailing(call, kind, by_rows, axis, epsilon);
    }
    dispatch!(floats, x.dtype, T => Ok(Kernel::new([x.clone()], move |io| {
        normalize_rows::<T>(io, len, kind == Trailing::Layer, epsilon);
        Ok(())
    })))
}

fn normalize_rows<T: Real>(io: &mut Io<'_>, len: usize, centre: bool, epsilon: f32) {
    let (scale, bias) = (io.input::<T>(1), io.optional::<T>(2));
    each_row(io, len, COST, &|_, x: &[T], y| {
        let (mean, inverse) = statistics(x, centre, epsilon);
        y.iter_mut().zip(x).zip(scale).for_each(|((y, &x), &scale)| *y = (x - mean) * inverse * scale);
        y.iter_mut().zip(bias.unwrap_or_default()).for_each(|(y, &bias)| *y = *y + bias);
    });
}

/// For mixed or half types, parameters of other shapes, and the statistics outputs.
fn expand_trailing(call: &Call<'_>, kind: Trailing, by_rows: bool, axis: usize, epsilon: f32) -> Result<Kernel> {
    let ty = call.input(0)?;
    let working = if ty.dtype.is_half() { DType::F32 } else { ty.dtype };
    let (op_type, result) = match kind {
        Trailing::Layer => ("LayerNormalization", ty.dtype),
        Trailing::Rms => ("RMSNormalization", call.input(1)?.dtype),
    };
    let mut steps = Expansion::new(call);
    let given: Vec<Term> = (0..3).filter_map(|index| steps.optional(index)).collect();
    let inputs = given.into_iter().map(|term| steps.cast(term, working)).collect::<Result<Vec<_>>>()?;
    if by_rows {
        let y = steps.apply_with(op_type, &inputs, call.attributes.clone())?;
        let y = steps.cast(y, result)?;
        return steps.finish(&[y]);
    }
    let axes: Vec<i64> = (axis as i64..ty.rank() as i64).collect();
    let (mean, centred, variance) = match kind {
        Trailing::Layer => {
            moments(&mut steps, inputs[0], &axes).map(|(mean, x, variance)| (Some(mean), x, variance))?
        }
        Trailing::Rms => (None, inputs[0], mean_square(&mut steps, inputs[0], &axes)?),
    };
    let (y, inverse) = standardized(&mut steps, centred, variance, epsilon, inputs[1], inputs.get(2).copied())?;
    let mut results = vec![steps.cast(y, result)?];
    let stash = DType::from_onnx(call.attributes.int_or("stash_type", 1)?)?;
    for statistic in mean.into_iter().chain([inverse]).take(call.outputs.saturating_sub(1)) {
        results.push(steps.cast(statistic, stash)?);
    }
    steps.finish(&results)
}

fn channels_of(x: &TensorType) -> Result<usize> {
    ensure!(x.rank() >= 2, "the input must have batch and channel axes, but is {x}");
    Ok(x.dims[1])
}

pub fn instance_normalization(call: &Call<'_>) -> Result<Kernel> {
    let channels = channels_of(call.input(0)?)?;
    grouped(call, channels, channels)
}

pub fn group_normalization(call: &Call<'_>) -> Result<Kernel> {
    let channels = channels_of(call.input(0)?)?;
    let asked = call.attributes.required("num_groups", Attributes::int)?;
    let groups = usize::try_from(asked).unwrap_or(0);
    ensure!(groups > 0 && channels.is_multiple_of(groups), "num_groups = {asked} does not divide {channels} channels");
    // Before opset 21, the scale and the bias had one value for each group.
    let per_group = call.opset < 21 && call.input(1)?.count() == groups;
    grouped(call, groups, if per_group { groups } else { channels })
}

/// Each sample has `groups` sets of statistics, and `pieces` equal parts with a scale and a bias of their own.
fn grouped(call: &Call<'_>, groups: usize, pieces: usize) -> Result<Kernel> {
    let (x, dtype) = (call.input(0)?, call.shared_dtype(0..3)?);
    let epsilon = call.attributes.float_or("epsilon", 1e-5)?;
    for (name, parameter) in [("scale", call.input(1)?), ("bias", call.input(2)?)] {
        ensure!(parameter.count() == pieces, "the {name} must hold {pieces} values for {x}, but is {parameter}");
    }
    let sample: usize = x.dims[1..].iter().product();
    dispatch!(floats, dtype, T => Ok(Kernel::new([x.clone()], move |io| {
        normalize_groups::<T>(io, sample / groups, sample / pieces, epsilon);
        Ok(())
    })))
}

fn normalize_groups<T: Real>(io: &mut Io<'_>, group_len: usize, piece_len: usize, epsilon: f32) {
    let (scale, bias) = (io.input::<T>(1), io.input::<T>(2));
    each_row(io, group_len, COST, &|group, x: &[T], y| {
        let (mean, inverse) = statistics(x, true, epsilon);
        let first = group * group_len / piece_len % scale.len();
        for (piece, (y, x)) in (first..).zip(y.chunks_exact_mut(piece_len).zip(x.chunks_exact(piece_len))) {
            let (gain, bias) = (inverse * scale[piece], bias[piece]);
            y.iter_mut().zip(x).for_each(|(y, &x)| *y = (x - mean) * gain + bias);
        }
    });
}

pub fn mean_variance_normalization(call: &Call<'_>) -> Result<Kernel> {
    let axes = call.attributes.ints("axes")?.unwrap_or(&[0, 2, 3]);
    let mut steps = Expansion::new(call);
    let x = steps.input(0)?;
    let (_, centred, variance) = moments(&mut steps, x, axes)?;
    let deviation = steps.apply("Sqrt", &[variance])?;
    let epsilon = steps.scalar(x, call.attributes.float_or("epsilon", 1e-9)?.into())?;
    let padded = steps.apply("Add", &[deviation, epsilon])?;
    let y = steps.apply("Div", &[centred, padded])?;
    steps.finish(&[y])
}

pub fn local_response_normalization(call: &Call<'_>) -> Result<Kernel> {
    let x = call.input(0)?;
    let (channels, area) = (channels_of(x)?, x.around(1).2);
    let size = call.attributes.required("size", Attributes::int)?;
    ensure!(size > 0, "size must be positive, not {size}");
    let (below, above) = ((size as usize - 1) / 2, size as usize / 2);
    let alpha = call.attributes.float_or("alpha", 1e-4)? / size as f32;
    let terms = [alpha, call.attributes.float_or("beta", 0.75)?, call.attributes.float_or("bias", 1.0)?];
    dispatch!(floats, x.dtype, T => Ok(Kernel::new([x.clone()], move |io| {
        let (planes, [alpha, beta, bias]) = (io.input::<T>(0), terms.map(T::from));
        each_row(io, area, COSTLY, &|plane, x: &[T], y| {
            let channel = plane % channels;
            let (first, last) = (plane - below.min(channel), plane + above.min(channels - 1 - channel));
            y.fill(0.0);
            for neighbour in planes[first * area..(last + 1) * area].chunks_exact(area) {
                y.iter_mut().zip(neighbour).for_each(|(sum, x)| *sum += x * x);
            }
            y.iter_mut().zip(x).for_each(|(y, x)| *y = x * (bias + alpha * *y).powf(-beta));
        });
        Ok(())
    })))
}
