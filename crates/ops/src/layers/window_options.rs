//! The parameters of convolutions and pools, and the windows that they describe.

use tensor::{Error, Result, TensorType, ensure};

use crate::geometry::{Window, WindowAxis};
use crate::validate::checked_sizes;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WindowPadding {
    /// As [`WindowOptions::pads`] says.
    #[default]
    Explicit,
    /// Pads so that only the stride changes the size. An odd element of padding goes at the end.
    SameUpper,
    /// Like `SameUpper`, with the odd element at the start.
    SameLower,
}

impl WindowPadding {
    fn split(self, total: usize) -> (usize, usize) {
        let before = if self == Self::SameUpper { total / 2 } else { total.div_ceil(2) };
        (before, total - before)
    }
}

/// Each list has an entry for every spatial axis, or is empty for its default.
#[derive(Clone, Copy, Debug, Default)]
pub struct WindowOptions<'a> {
    /// A convolution takes the default from its weights.
    pub kernel_shape: &'a [i64],
    pub strides: &'a [i64],
    pub dilations: &'a [i64],
    /// The padding before every axis, and then the padding after every axis.
    pub pads: &'a [i64],
    pub padding: WindowPadding,
    /// For pools: keeps a last window that reaches beyond the padding.
    pub ceil_mode: bool,
    /// For transposed windows: the positions added at the end of the output.
    pub output_padding: &'a [i64],
    /// For transposed windows: the output's spatial dims, from which the padding then follows.
    pub output_shape: &'a [i64],
}

fn sizes_or_least(name: &str, values: &[i64], count: usize, least: usize) -> Result<Vec<usize>> {
    if values.is_empty() { Ok(vec![least; count]) } else { checked_sizes(name, values, count, least) }
}

impl WindowOptions<'_> {
    pub(crate) fn conv_window(&self, input: &TensorType, weights: &TensorType, transposed: bool) -> Result<Window> {
        let image = spatial_dims(input)?;
        ensure!(weights.rank() == input.rank(), "the weights {weights} must have as many dims as the input {input}");
        let kernel: Vec<i64> = weights.dims[2..].iter().map(|&size| size as i64).collect();
        let stated = self.kernel_shape;
        ensure!(
            stated.is_empty() || stated == kernel,
            "'kernel_shape' {stated:?} is not that of the weights {weights}"
        );
        let options = WindowOptions { kernel_shape: &kernel, ..*self };
        let window = if transposed { options.transposed_window(image)? } else { options.window(image, false)? };
        ensure!(window.output_area() > 0, "the kernel of {weights} is larger than the padded input {input}");
        Ok(window)
    }

    pub(crate) fn pool_window(&self, input: &TensorType) -> Result<Window> {
        let mut window = self.window(spatial_dims(input)?, self.ceil_mode)?;
        // A kernel that overhangs the padded input by less than a stride still pools it once.
        for axis in window.axes.iter_mut().filter(|axis| axis.output == 0) {
            axis.output = axis.count_windows(true);
        }
        let padded_less = window.axes.iter().all(|axis| axis.pad_before.max(axis.pad_after) < axis.span());
        ensure!(padded_less, "'pads' must be smaller than the kernel {:?}", self.kernel_shape);
        Ok(window)
    }

    /// The window with no output size yet.
    fn unsized_window(&self, image: &[usize]) -> Result<Window> {
        let rank = image.len();
        let kernel = checked_sizes("kernel_shape", self.kernel_shape, rank, 1)?;
        let strides = sizes_or_least("strides", self.strides, rank, 1)?;
        let dilations = sizes_or_least("dilations", self.dilations, rank, 1)?;
        let pads = sizes_or_least("pads", self.pads, 2 * rank, 0)?;
        let axis = |index: usize| WindowAxis {
            input: image[index],
            output: 0,
            kernel: kernel[index],
            stride: strides[index],
            dilation: dilations[index],
            pad_before: pads[index],
            pad_after: pads[rank + index],
        };
        Ok(Window { axes: (0..rank).map(axis).collect() })
    }

    pub(crate) fn window(&self, image: &[usize], round_up: bool) -> Result<Window> {
        let mut window = self.unsized_window(image)?;
        for axis in &mut window.axes {
            if self.padding != WindowPadding::Explicit {
                axis.output = axis.input.div_ceil(axis.stride);
                let reach = axis.output.saturating_sub(1) * axis.stride + axis.span();
                (axis.pad_before, axis.pad_after) = self.padding.split(reach.saturating_sub(axis.input));
            } else {
                axis.output = axis.count_windows(round_up);
            }
        }
        Ok(window)
    }

    pub(crate) fn transposed_window(&self, image: &[usize]) -> Result<Window> {
        let (rank, mut window) = (image.len(), self.unsized_window(image)?);
        let extra = sizes_or_least("output_padding", self.output_padding, rank, 0)?;
        let asked = Some(self.output_shape).filter(|sizes| !sizes.is_empty());
        let asked = asked.map(|sizes| checked_sizes("output_shape", sizes, rank, 1)).transpose()?;
        for (index, axis) in window.axes.iter_mut().enumerate() {
            ensure!((1..=i32::MAX as usize).contains(&axis.input), "the input cannot have the spatial dims {image:?}");
            let whole = (axis.input - 1) * axis.stride + axis.span() + extra[index];
            let same = (self.padding != WindowPadding::Explicit).then_some(whole.min(axis.input * axis.stride));
            if let Some(output) = asked.as_ref().map(|sizes| sizes[index]).or(same) {
                axis.output = output;
                (axis.pad_before, axis.pad_after) = self.padding.split(whole.saturating_sub(output));
            } else {
                axis.output = whole.saturating_sub(axis.pad_before + axis.pad_after);
            }
            ensure!(axis.output > 0, "'pads' leave nothing of the output");
        }
        Ok(window)
    }
}

pub(crate) fn spatial_dims(input: &TensorType) -> Result<&[usize]> {
    let spatial = input.dims.get(2..).filter(|dims| !dims.is_empty());
    spatial.ok_or_else(|| Error::invalid(format!("the input must have at least 3 dims, but is {input}")))
}
