//! The geometry of a window that slides over the spatial axes of a `[batch, channel, ...]` tensor.

use std::ops::Range;

use smallvec::SmallVec;

use super::support::{checked_sizes, sizes_attribute};
use crate::arguments::choice;
use crate::{Attributes, Call};
use tensor::ensure;
use tensor::{Dims, Error, Result, TensorType};

/// Output position `o` reads input position `o * stride + tap * dilation - pad_before`. In a transposed convolution
/// that formula leads from an input position to the output position that it adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowAxis {
    pub input: usize,
    pub output: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pad_before: usize,
    /// As the node asks. A pool's last window may reach beyond it.
    pub pad_after: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub axes: SmallVec<[WindowAxis; 3]>,
}

/// Consecutive output positions at which one tap lies inside the input.
pub(super) struct Stretch {
    /// Counted from the first position that was asked for.
    pub outputs: Range<usize>,
    /// The input element under the first of them. The others follow at the last axis's stride.
    pub input: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum AutoPad {
    Explicit,
    Valid,
    SameUpper,
    SameLower,
}

impl AutoPad {
    fn of(attributes: &Attributes) -> Result<Self> {
        let choices = [
            ("NOTSET", Self::Explicit),
            ("", Self::Explicit),
            ("VALID", Self::Valid),
            ("SAME_UPPER", Self::SameUpper),
            ("SAME_LOWER", Self::SameLower),
        ];
        choice(attributes, "auto_pad", &choices)
    }

    fn is_same(self) -> bool {
        matches!(self, Self::SameUpper | Self::SameLower)
    }

    fn split(self, total: usize) -> (usize, usize) {
        let before = if self == Self::SameUpper { total / 2 } else { total.div_ceil(2) };
        (before, total - before)
    }
}

impl WindowAxis {
    /// The distance that the kernel covers, holes included.
    pub fn span(&self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// The taps of an output position that lie inside the input.
    pub fn taps_inside(&self, output: usize) -> Range<usize> {
        self.steps_inside(output * self.stride, self.dilation, self.kernel)
    }

    /// How many taps of an output position an average divides by. Those beyond the padding never count.
    pub fn averaged_taps(&self, output: usize, count_padding: bool) -> usize {
        let padded = Self { input: self.pad_before + self.input + self.pad_after, pad_before: 0, ..*self };
        let counted = if count_padding { &padded } else { self };
        counted.taps_inside(output).len()
    }

    /// The output positions at which a tap lies inside the input.
    pub fn outputs_inside(&self, tap: usize) -> Range<usize> {
        self.steps_inside(tap * self.dilation, self.stride, self.output)
    }

    fn steps_inside(&self, start: usize, step: usize, count: usize) -> Range<usize> {
        let steps_to = |edge: usize| edge.saturating_sub(start).div_ceil(step).min(count);
        steps_to(self.pad_before)..steps_to(self.pad_before + self.input)
    }

    /// The input position under a tap that lies inside the input.
    pub fn source(&self, output: usize, tap: usize) -> usize {
        output * self.stride + tap * self.dilation - self.pad_before
    }

    fn count_windows(&self, round_up: bool) -> usize {
        let room = self.input + self.pad_before + self.pad_after + if round_up { self.stride - 1 } else { 0 };
        let count = room.checked_sub(self.span()).map_or(0, |slack| slack / self.stride + 1);
        let last_is_all_padding = round_up && count > 0 && (count - 1) * self.stride >= self.input + self.pad_before;
        count - usize::from(last_is_all_padding)
    }
}

impl Window {
    pub fn of_conv(call: &Call<'_>) -> Result<Self> {
        let image = spatial_dims(call.input(0)?)?;
        let window = Self::sliding(call.attributes, image, &kernel_of_weights(call)?, false)?;
        let fits = window.axes.iter().all(|axis| axis.output > 0);
        ensure!(fits, "the kernel of {} is larger than the padded input {}", call.input(1)?, call.input(0)?);
        Ok(window)
    }

    pub fn of_pool(call: &Call<'_>) -> Result<Self> {
        let image = spatial_dims(call.input(0)?)?;
        let kernel = kernel_attribute(call.attributes, image.len())?;
        let mut window = Self::sliding(call.attributes, image, &kernel, call.attributes.flag_or("ceil_mode", false)?)?;
        // As in ONNX Runtime, a kernel that overhangs the padded input by less than a stride still pools it once.
        for axis in window.axes.iter_mut().filter(|axis| axis.output == 0) {
            axis.output = axis.count_windows(true);
        }
        let padded_less = window.axes.iter().all(|axis| axis.pad_before.max(axis.pad_after) < axis.span());
        ensure!(padded_less, "'pads' must be smaller than the kernel {kernel:?}");
        Ok(window)
    }

    pub fn of_conv_transpose(call: &Call<'_>) -> Result<Self> {
        let image = spatial_dims(call.input(0)?)?;
        Self::spreading(call.attributes, image, &kernel_of_weights(call)?)
    }

    /// The window as the attributes state it, with no output size yet.
    fn stated(attributes: &Attributes, image: &[usize], kernel: &[usize]) -> Result<Self> {
        let rank = image.len();
        let strides = sizes_attribute(attributes, "strides", rank, 1)?;
        let dilations = sizes_attribute(attributes, "dilations", rank, 1)?;
        let explicit = AutoPad::of(attributes)? == AutoPad::Explicit;
        let pads = if explicit { sizes_attribute(attributes, "pads", 2 * rank, 0)? } else { vec![0; 2 * rank] };
        let axis = |index: usize| WindowAxis {
            input: image[index],
            output: 0,
            kernel: kernel[index],
            stride: strides[index],
            dilation: dilations[index],
            pad_before: pads[index],
            pad_after: pads[rank + index],
        };
        Ok(Self { axes: (0..rank).map(axis).collect() })
    }

    pub(super) fn sliding(attributes: &Attributes, image: &[usize], kernel: &[usize], round_up: bool) -> Result<Self> {
        let auto_pad = AutoPad::of(attributes)?;
        let mut window = Self::stated(attributes, image, kernel)?;
        for axis in &mut window.axes {
            if auto_pad.is_same() {
                axis.output = axis.input.div_ceil(axis.stride);
                let reach = axis.output.saturating_sub(1) * axis.stride + axis.span();
                (axis.pad_before, axis.pad_after) = auto_pad.split(reach.saturating_sub(axis.input));
            } else {
                axis.output = axis.count_windows(round_up);
            }
        }
        Ok(window)
    }

    pub(super) fn spreading(attributes: &Attributes, image: &[usize], kernel: &[usize]) -> Result<Self> {
        let (rank, auto_pad) = (image.len(), AutoPad::of(attributes)?);
        let extra = sizes_attribute(attributes, "output_padding", rank, 0)?;
        let asked = match attributes.ints("output_shape")? {
            None | Some([]) => None,
            Some([_, _, spatial @ ..]) if spatial.len() == rank => Some(spatial),
            spatial => spatial,
        };
        let asked = asked.map(|sizes| checked_sizes("output_shape", sizes, rank, 1)).transpose()?;
        let mut window = Self::stated(attributes, image, kernel)?;
        for (index, axis) in window.axes.iter_mut().enumerate() {
            ensure!((1..=i32::MAX as usize).contains(&axis.input), "the input cannot have the spatial dims {image:?}");
            let whole = (axis.input - 1) * axis.stride + axis.span() + extra[index];
            let same = auto_pad.is_same().then_some(whole.min(axis.input * axis.stride));
            if let Some(output) = asked.as_ref().map(|sizes| sizes[index]).or(same) {
                axis.output = output;
                (axis.pad_before, axis.pad_after) = auto_pad.split(whole.saturating_sub(output));
            } else {
                axis.output = whole.saturating_sub(axis.pad_before + axis.pad_after);
            }
            ensure!(axis.output > 0, "'pads' leave nothing of the output");
        }
        Ok(window)
    }

    /// The convolution whose gradient this transposed convolution is.
    pub(super) fn reversed(&self) -> Self {
        let reverse = |axis: &WindowAxis| WindowAxis { input: axis.output, output: axis.input, ..*axis };
        Self { axes: self.axes.iter().map(reverse).collect() }
    }

    pub fn output_dims(&self, batch: usize, channels: usize) -> Dims {
        [batch, channels].into_iter().chain(self.axes.iter().map(|axis| axis.output)).collect()
    }

    pub fn input_area(&self) -> usize {
        self.product_of(|axis| axis.input)
    }

    pub fn output_area(&self) -> usize {
        self.product_of(|axis| axis.output)
    }

    pub fn taps(&self) -> usize {
        self.product_of(|axis| axis.kernel)
    }

    fn product_of(&self, size: fn(&WindowAxis) -> usize) -> usize {
        self.axes.iter().map(size).fold(1, usize::saturating_mul)
    }

    pub(super) fn last_stride(&self) -> usize {
        self.axes[self.axes.len() - 1].stride
    }

    /// Where a tap lies inside the input, among some output positions. Taps and positions count in row-major order.
    pub(super) fn stretches(&self, tap: usize, positions: Range<usize>) -> impl Iterator<Item = Stretch> {
        let (last, outer) = self.axes.split_last().expect("a window has an axis");
        let (outer_tap, last_tap) = (tap / last.kernel, tap % last.kernel);
        let inside = last.outputs_inside(last_tap);
        let rows = positions.start / last.output..positions.end.div_ceil(last.output);
        rows.filter_map(move |row| {
            let row_start = row * last.output;
            let start = positions.start.max(row_start + inside.start);
            let end = positions.end.min(row_start + inside.end);
            let source_row = source_row(outer, row, outer_tap).filter(|_| start < end)?;
            let input = source_row * last.input + last.source(start - row_start, last_tap);
            Some(Stretch { outputs: start - positions.start..end - positions.start, input })
        })
    }
}

fn source_row(axes: &[WindowAxis], mut row: usize, mut tap: usize) -> Option<usize> {
    let (mut source, mut step) = (0, 1);
    for axis in axes.iter().rev() {
        let padded = row % axis.output * axis.stride + tap % axis.kernel * axis.dilation;
        source += step * padded.checked_sub(axis.pad_before).filter(|&position| position < axis.input)?;
        (row, tap, step) = (row / axis.output, tap / axis.kernel, step * axis.input);
    }
    Some(source)
}

pub(super) fn spatial_dims(input: &TensorType) -> Result<&[usize]> {
    let spatial = input.dims.get(2..).filter(|dims| !dims.is_empty());
    spatial.ok_or_else(|| Error::invalid(format!("the input must have at least 3 dims, but is {input}")))
}

pub(super) fn kernel_attribute(attributes: &Attributes, rank: usize) -> Result<Vec<usize>> {
    checked_sizes("kernel_shape", attributes.required("kernel_shape", Attributes::ints)?, rank, 1)
}

fn kernel_of_weights(call: &Call<'_>) -> Result<Vec<usize>> {
    let (input, weights) = (call.input(0)?, call.input(1)?);
    ensure!(weights.rank() == input.rank(), "the weights {weights} must have as many dims as the input {input}");
    let kernel: Vec<i64> = weights.dims[2..].iter().map(|&size| size as i64).collect();
    let stated = call.attributes.ints("kernel_shape")?.unwrap_or_default();
    ensure!(stated.is_empty() || stated == kernel, "'kernel_shape' {stated:?} is not that of the weights {weights}");
    checked_sizes("kernel_shape", &kernel, kernel.len(), 1)
}
