//! The one pass from an image's bytes to the model's tensor.

use super::settings::{Adjustments, Crop, Fault, Padding, PixelFormat, Size, Source, rule};
use kernels::pixels::{Channel, PixelRow};
use kernels::simd::Cpu;
use sys::pool::Workers;
use tensor::dispatch;
use tensor::{DType, Element, Error, Result};

/// Pixels converted at a time where the tensor is not planar float32. It is even, so that no chroma pair is split.
const STRIP: usize = 256;
const COST_PER_ELEMENT: usize = 2;

/// The tensor that a model takes.
#[derive(Clone, Copy)]
pub struct Target {
    pub dtype: DType,
    pub batch: usize,
    pub channels: usize,
    pub size: Size,
    pub channels_last: bool,
}

impl Target {
    pub fn image_bytes(&self) -> usize {
        self.channels * self.size.height * self.size.width * self.dtype.size()
    }

    /// Whether these settings make one image of this tensor.
    pub fn check(&self, source: &Source, adjustments: &Adjustments) -> std::result::Result<(), Fault> {
        let made = adjustments.result_size(source)?;
        let [width_field, height_field] = match adjustments {
            Adjustments { padding: Some(_), .. } => ["padding"; 2],
            Adjustments { crop: Some(_), .. } => ["crop_size_w", "crop_size_h"],
            _ => ["src_image_size_w", "src_image_size_h"],
        };
        rule!(
            made == self.size,
            if made.width == self.size.width { height_field } else { width_field },
            "after crop and padding the image is {made}, but the model takes one {}; AIPP does not scale",
            self.size
        );
        rule!(
            self.channels == 1 || self.channels == 3 && source.format != PixelFormat::Yuv400,
            "input_format",
            "{} cannot fill the model's {} channels",
            source.format.name(),
            self.channels
        );
        Ok(())
    }
}

/// Converts one image. `image` holds the source's bytes, and `tensor` one image of the target.
pub fn convert(
    source: &Source,
    adjustments: &Adjustments,
    target: &Target,
    image: &[u8],
    tensor: &mut [u8],
    workers: Workers,
) -> Result<()> {
    target.check(source, adjustments).map_err(|fault| Error::invalid(fault.to_string()))?;
    let normalises = target.dtype != DType::U8;
    let pass = Pass {
        cpu: Cpu::chosen(),
        source,
        image,
        window: adjustments.window(source),
        padding: adjustments.padding.unwrap_or_default(),
        channels: [0, 1, 2].map(|index| channel(source, normalises.then_some(adjustments), index)),
        target,
    };
    dispatch!(all, target.dtype, T => {
        pass.fill::<T>(bytemuck::cast_slice_mut(tensor), workers);
        Ok(())
    })
}

/// Folds the swap, the colour conversion and its bias into one weighted sum, which gives the same integers.
fn channel(source: &Source, normalisation: Option<&Adjustments>, index: usize) -> Channel {
    let mut weights = [0; 3];
    weights[index] = 256;
    let mut bias = 0;
    if let Some(conversion) = &source.conversion {
        weights = conversion.matrix[index].map(i32::from);
        bias = match source.format {
            PixelFormat::Yuv420sp => (0..3).map(|part| -weights[part] * i32::from(conversion.input_bias[part])).sum(),
            _ => i32::from(conversion.output_bias[index]) << 8,
        };
    }
    match source.format {
        PixelFormat::Yuv420sp if source.swaps_components => weights.swap(1, 2),
        PixelFormat::Rgb888 | PixelFormat::Xrgb8888 if source.swaps_components => weights.swap(0, 2),
        _ => {}
    }
    let (offset, scale) =
        normalisation.map_or((0.0, 1.0), |each| (f32::from(each.mean[index]) + each.min[index], each.scale[index]));
    Channel { weights, bias, offset, scale }
}

struct Pass<'a> {
    cpu: Cpu,
    source: &'a Source,
    image: &'a [u8],
    window: Crop,
    padding: Padding,
    channels: [Channel; 3],
    target: &'a Target,
}

impl Pass<'_> {
    fn fill<T: Element>(&self, tensor: &mut [T], workers: Workers) {
        let Target { channels, size: Size { width, height }, channels_last, .. } = *self.target;
        let interleaved = if channels_last { channels } else { 1 };
        workers.rows(tensor, width * interleaved, COST_PER_ELEMENT, &|first, rows| {
            for (position, row) in (first..).zip(rows.chunks_exact_mut(width * interleaved)) {
                self.fill_row(position % height, &self.channels[position / height..][..interleaved], row);
            }
        });
    }

    /// Row `y` of the padded image, with these channels interleaved.
    fn fill_row<T: Element>(&self, y: usize, channels: &[Channel], row: &mut [T]) {
        let border = T::of_f64(self.padding.value.into());
        let Some(y) = y.checked_sub(self.padding.top.into()).filter(|&y| y < self.window.size.height) else {
            return row.fill(border);
        };
        let (left, rest) = row.split_at_mut(usize::from(self.padding.left) * channels.len());
        let (inside, right) = rest.split_at_mut(self.window.size.width * channels.len());
        left.fill(border);
        right.fill(border);
        if let ([channel], DType::F32) = (channels, T::DTYPE) {
            return channel.fill(self.cpu, self.pixels(0, y), bytemuck::cast_slice_mut(inside));
        }
        let mut floats = [0.0; STRIP];
        for (x, strip) in (0..).step_by(STRIP).zip(inside.chunks_mut(STRIP * channels.len())) {
            let floats = &mut floats[..strip.len() / channels.len()];
            for (index, channel) in channels.iter().enumerate() {
                channel.fill(self.cpu, self.pixels(x, y), floats);
                for (pixel, &value) in strip.chunks_exact_mut(channels.len()).zip(&*floats) {
                    pixel[index] = T::of_f64(value.into());
                }
            }
        }
    }

    /// The pixels from this place in the window on.
    fn pixels(&self, x: usize, y: usize) -> PixelRow<'_> {
        let (x, y, Size { width, height }) = (self.window.left + x, self.window.top + y, self.source.size);
        let (image, first) = (self.image, y * width + x);
        match self.source.format {
            PixelFormat::Yuv400 => PixelRow::Grey(&image[first..]),
            PixelFormat::Rgb888 => PixelRow::Triples(&image[3 * first..]),
            PixelFormat::Xrgb8888 => {
                PixelRow::Quads { bytes: &image[4 * first..], unused_first: self.source.unused_first }
            }
            PixelFormat::Yuv420sp => {
                PixelRow::Subsampled { luma: &image[first..], chroma: &image[(height + y / 2) * width + x..] }
            }
        }
    }
}
