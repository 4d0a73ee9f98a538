//! The geometry of a window that slides over the spatial axes of a `[batch, channel, ...]` tensor.

use std::ops::Range;

use smallvec::SmallVec;
use tensor::Dims;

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
    /// A pool's last window may reach beyond this padding.
    pub pad_after: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub axes: SmallVec<[WindowAxis; 3]>,
}

/// Consecutive output positions at which one tap lies inside the input.
pub(crate) struct TapRun {
    /// Counted from the first position that was asked for.
    pub outputs: Range<usize>,
    /// The input element under the first of them. The others follow at the last axis's stride.
    pub input: usize,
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

    pub(crate) fn count_windows(&self, round_up: bool) -> usize {
        let room = self.input + self.pad_before + self.pad_after + if round_up { self.stride - 1 } else { 0 };
        let count = room.checked_sub(self.span()).map_or(0, |slack| slack / self.stride + 1);
        let last_is_all_padding = round_up && count > 0 && (count - 1) * self.stride >= self.input + self.pad_before;
        count - usize::from(last_is_all_padding)
    }
}

impl Window {
    /// The convolution whose gradient this transposed convolution is.
    pub(crate) fn reversed(&self) -> Self {
        let reverse = |axis: &WindowAxis| WindowAxis { input: axis.output, output: axis.input, ..*axis };
        Self { axes: self.axes.iter().map(reverse).collect() }
    }

    /// The axes after enough leading ones of length 1, unless there are more than three.
    pub(crate) fn three_axes(&self) -> Option<[WindowAxis; 3]> {
        let mut axes =
            [WindowAxis { input: 1, output: 1, kernel: 1, stride: 1, dilation: 1, pad_before: 0, pad_after: 0 }; 3];
        axes[3usize.checked_sub(self.axes.len())?..].copy_from_slice(&self.axes);
        Some(axes)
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

    pub(crate) fn last_stride(&self) -> usize {
        self.axes[self.axes.len() - 1].stride
    }

    /// Where a tap lies inside the input, among some output positions. Taps and positions count in row-major order.
    pub(crate) fn tap_runs(&self, tap: usize, positions: Range<usize>) -> impl Iterator<Item = TapRun> {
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
            Some(TapRun { outputs: start - positions.start..end - positions.start, input })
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
