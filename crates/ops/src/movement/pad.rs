//! Pad and CenterCropPad.

use super::rearrange::strided;
use crate::arguments::{axes_or_all, choice, required_list, sizes};
use crate::{Attributes, Call, Kernel};
use kernels::strided::Strides;
use tensor::dispatch;
use tensor::ensure;
use tensor::{Element, Error, Result, Tensor, dense_strides};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Constant,
    Edge,
    Reflect,
    Wrap,
}

impl Mode {
    fn of(attributes: &Attributes) -> Result<Self> {
        let modes =
            [("constant", Self::Constant), ("edge", Self::Edge), ("reflect", Self::Reflect), ("wrap", Self::Wrap)];
        choice(attributes, "mode", &modes)
    }

    /// Which of `len` entries is repeated at `position`, which lies outside them.
    fn source(self, position: isize, len: usize) -> usize {
        let last = len as isize - 1;
        let source = match self {
            Self::Wrap => position.rem_euclid(last + 1),
            Self::Reflect if last > 0 => last - (position.rem_euclid(2 * last) - last).abs(),
            _ => position.clamp(0, last),
        };
        source as usize
    }
}

/// One axis of the output: `kept` entries of the input between two borders.
#[derive(Clone, Copy)]
struct Span {
    before: usize,
    kept: usize,
    after: usize,
    input_stride: usize,
    output_stride: usize,
}

pub fn check_pad(attributes: &Attributes) -> Result<()> {
    Mode::of(attributes).map(drop)
}

pub fn pad(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let pads = required_list(call, 1, "pads")?;
    let axes = axes_or_all(call.ints(3)?.as_deref(), data.rank())?;
    ensure!(pads.len() == 2 * axes.len(), "pads {pads:?} must have two entries for each of {} axes", axes.len());
    if let Some(value) = call.optional(2) {
        ensure!(value.count() <= 1, "constant_value must be a single element, not {value}");
        call.shared_dtype([0, 2])?;
    }
    let mut borders = vec![(0, 0); data.rank()];
    for (entry, &axis) in axes.iter().enumerate() {
        borders[axis] = (pads[entry], pads[axes.len() + entry]);
    }
    padded(call, &borders, Mode::of(call.attributes)?)
}

pub fn center_crop_pad(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    ensure!(call.inputs.len() <= 2, "the node has {} inputs, but the operator takes 2", call.inputs.len());
    let shape = sizes(&required_list(call, 1, "shape")?, "shape")?;
    let axes = axes_or_all(call.attributes.ints("axes")?, data.rank())?;
    ensure!(shape.len() == axes.len(), "shape {shape:?} must have an entry for each of {} axes", axes.len());
    let mut borders = vec![(0, 0); data.rank()];
    for (axis, size) in axes.into_iter().zip(shape) {
        let growth = size as i64 - data.dims[axis] as i64;
        borders[axis] = (growth / 2, growth - growth / 2);
    }
    padded(call, &borders, Mode::Constant)
}

/// Grows each axis of input 0 by its two borders; a negative one crops.
fn padded(call: &Call<'_>, borders: &[(i64, i64)], mode: Mode) -> Result<Kernel> {
    let data = call.input(0)?;
    let mut output = data.clone();
    for (dim, &(before, after)) in output.dims.iter_mut().zip(borders) {
        let size = usize::try_from(*dim as i128 + i128::from(before) + i128::from(after));
        *dim = size.map_err(|_| Error::invalid(format!("pads ({before}, {after}) crop more than {data} has")))?;
    }
    output.check_size()?;
    let (input_strides, output_strides) = (dense_strides(&data.dims), dense_strides(&output.dims));
    let (mut spans, mut start) = (Vec::new(), 0);
    for (axis, &(before, after)) in borders.iter().enumerate() {
        let cropped = |border: i64| (border.min(0).unsigned_abs() as usize).min(data.dims[axis]);
        let kept = data.dims[axis].saturating_sub(cropped(before) + cropped(after));
        let repeatable = mode == Mode::Constant || kept > 0 || output.count() == 0;
        ensure!(repeatable, "axis {axis} of {data} has no elements left to pad with");
        start += cropped(before) * input_strides[axis];
        let before = (before.max(0) as usize).min(output.dims[axis] - kept);
        let after = output.dims[axis] - kept - before;
        spans.push(Span {
            before,
            kept,
            after,
            input_stride: input_strides[axis],
            output_stride: output_strides[axis],
        });
    }
    if spans.iter().all(|span| span.before + span.after == 0) && call.known(2).is_some() == call.optional(2).is_some() {
        let strides: Strides = input_strides.iter().map(|&stride| stride as isize).collect();
        return strided(call, output.clone(), &output.dims, start, &strides);
    }
    // Untouched axes at the front are shared between threads, and those at the back are copied as one run.
    let untouched = |border: &&(i64, i64)| **border == (0, 0);
    spans.truncate(borders.len() - borders.iter().rev().take_while(untouched).count());
    spans.drain(..borders.iter().take_while(untouched).count().min(spans.len()));
    let leading = borders.iter().take_while(untouched).count();
    let (input_len, output_len) =
        (data.dims[leading..].iter().product::<usize>(), output.dims[leading..].iter().product());
    let all_border = spans.iter().any(|span| span.kept == 0);
    let default = Tensor::scalar(data.dtype, call.attributes.float_or("value", 0.0)?.into())?;
    dispatch!(bits, data.dtype, T => Ok(Kernel::new([output], move |io| {
        let value = *io.optional::<T>(2).and_then(<[T]>::first).unwrap_or(&default.data()[0]);
        let (input, output) = (io.input::<T>(0), io.output::<T>(0));
        if all_border {
            output.fill(value);
            return Ok(());
        }
        io.workers.rows(output, output_len, 1, &|first, planes| {
            for (plane, target) in (first..).zip(planes.chunks_mut(output_len)) {
                pad_block(&spans, mode, value, &input[plane * input_len + start..], target);
            }
        });
        Ok(())
    })))
}

/// Fills the middle along the first axis, then makes the borders from the finished middle.
fn pad_block<T: Element>(spans: &[Span], mode: Mode, value: T, input: &[T], output: &mut [T]) {
    let Some((&Span { before, kept, after, input_stride, output_stride: stride }, inner)) = spans.split_first() else {
        return output.copy_from_slice(&input[..output.len()]);
    };
    let middle = &mut output[before * stride..][..kept * stride];
    if inner.is_empty() {
        middle.copy_from_slice(&input[..middle.len()]);
    } else {
        for (index, entry) in middle.chunks_mut(stride).enumerate() {
            pad_block(inner, mode, value, &input[index * input_stride..], entry);
        }
    }
    if mode == Mode::Constant {
        output[..before * stride].fill(value);
        return output[(before + kept) * stride..].fill(value);
    }
    for index in (0..before).chain(before + kept..before + kept + after) {
        let source = before + mode.source(index as isize - before as isize, kept);
        match stride {
            1 => output[index] = output[source],
            _ => output.copy_within(source * stride..(source + 1) * stride, index * stride),
        }
    }
}
