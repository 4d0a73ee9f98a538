//! Padding and cropping.

use tensor::{DType, Element, Error, Result, TensorType, dense_strides, dispatch, ensure};

use super::generate::tabulate;
use super::scatter::sum_slices;
use super::views::slice;
use crate::engine::{Builder, Kernel, Value};
use crate::op::{Op, PadMode};
use crate::simd::try_resample;

impl PadMode {
    /// The index, among `len` entries, that is repeated at `position`, which lies outside them.
    pub(crate) fn source(self, position: isize, len: usize) -> usize {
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

/// Grows each axis by its two borders. A negative border crops. `value` fills constant borders, and defaults to zero.
pub fn pad(
    b: &mut Builder,
    mut x: Value,
    borders: &[(i64, i64)],
    mode: PadMode,
    value: Option<Value>,
) -> Result<Value> {
    let data = b.ty(x).clone();
    ensure!(borders.len() == data.rank(), "pads {borders:?} must have an entry for each axis of {data}");
    if let Some(value) = value.map(|value| b.ty(value)) {
        ensure!(value.count() <= 1, "constant_value must be a single element, not {value}");
    }
    b.shared_dtype([Some(x), value])?;
    let mut output = data.clone();
    for (dim, &(before, after)) in output.dims.iter_mut().zip(borders) {
        let size = usize::try_from(*dim as i128 + i128::from(before) + i128::from(after));
        *dim = size.map_err(|_| Error::invalid(format!("pads ({before}, {after}) crop more than {data} has")))?;
    }
    output.check_size()?;
    let mut added = Vec::new();
    for (axis, &(before, after)) in borders.iter().enumerate() {
        let cropped = |border: i64| (border.min(0).unsigned_abs() as usize).min(data.dims[axis]);
        let kept = data.dims[axis].saturating_sub(cropped(before) + cropped(after));
        let repeatable = mode == PadMode::Constant || kept > 0 || output.count() == 0;
        ensure!(repeatable, "axis {axis} of {data} has no elements left to pad with");
        x = slice(b, x, axis, cropped(before)..cropped(before) + kept)?;
        let before = (before.max(0) as usize).min(output.dims[axis] - kept);
        added.push((before, output.dims[axis] - kept - before));
    }
    // Untouched axes at the front are shared between threads, and those at the back are copied as one run.
    let is_padded = |border: &(usize, usize)| *border != (0, 0);
    let (Some(first), Some(last)) = (added.iter().position(is_padded), added.iter().rposition(is_padded)) else {
        return Ok(x);
    };
    let (dims, input_strides, output_strides) = (b.dims(x), dense_strides(b.dims(x)), dense_strides(&output.dims));
    let span = |axis: usize| {
        let ((before, after), input_stride, output_stride) = (added[axis], input_strides[axis], output_strides[axis]);
        Span { before, kept: dims[axis], after, input_stride, output_stride }
    };
    let spans: Vec<Span> = (first..=last).map(span).collect();
    let (input_len, output_len) = (dims[first] * input_strides[first], output.dims[first] * output_strides[first]);
    let kernel = dispatch!(bits, data.dtype, T => Ok(Kernel::new([output], move |io| {
        let value = io.optional::<T>(1).and_then(<[T]>::first).copied().unwrap_or_default();
        let (input, output) = (io.input::<T>(0), io.output::<T>(0));
        if input.is_empty() {
            output.fill(value);
            return Ok(());
        }
        io.workers.rows(output, output_len, 1, &|first, planes| {
            for (plane, target) in (first..).zip(planes.chunks_mut(output_len)) {
                pad_block(&spans, mode, value, &input[plane * input_len..], target);
            }
        });
        Ok(())
    })))?;
    b.add_tuned(Op::Pad { borders: added, mode }, [Some(x), value], kernel, try_resample)
}

/// The index that each entry of a padded axis repeats. The borders may be negative, and the mode is not constant.
pub fn pad_sources(b: &mut Builder, len: usize, (before, after): (i64, i64), mode: PadMode) -> Result<Value> {
    let padded = usize::try_from(len as i128 + i128::from(before) + i128::from(after)).ok().filter(|_| len > 0);
    let padded = padded.ok_or_else(|| Error::invalid(format!("pads ({before}, {after}) do not fit {len} entries")))?;
    tabulate(b, TensorType::new(DType::I64, &[padded]), move |position| {
        (mode.source((position as isize).saturating_sub(before as isize), len) as i64).into()
    })
}

/// The gradient of padding one axis of length `len` with its own entries.
pub fn pad_backward(
    b: &mut Builder,
    gradient: Value,
    axis: usize,
    len: usize,
    border: (i64, i64),
    mode: PadMode,
) -> Result<Value> {
    let sources = pad_sources(b, len, border, mode)?;
    sum_slices(b, gradient, sources, axis, len)
}

/// Fills the middle along the first axis, then makes the borders from the finished middle.
fn pad_block<T: Element>(spans: &[Span], mode: PadMode, value: T, input: &[T], output: &mut [T]) {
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
    if mode == PadMode::Constant {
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
