//! Reading an image at fractional positions: GridSample, AffineGrid and DeformConv.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::conv::{Groups, tiles};
use super::matmul::Product;
use super::resampling::cubic_weight;
use super::support::{checked_sizes, computed_in, each_row, expect_dims, product, size_attribute, zeros};
use super::window::spatial_dims;
use super::{Interpolation, Window};
use crate::arguments::choice;
use crate::arithmetic::number::Real;
use crate::{Attributes, Call, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Dims, Element, Result};

/// A sample has a number of corners that is exponential in the rank.
const MAX_SPATIAL_RANK: usize = 5;
/// Far enough to be outside any image, and near enough for integer arithmetic.
const FARTHEST: f64 = 1e15;

#[derive(Clone, Copy)]
enum Padding {
    Zeros,
    Border,
    Reflection,
}

#[derive(Clone, Copy)]
struct Sampler {
    interpolation: Interpolation,
    padding: Padding,
    align_corners: bool,
}

/// The weighted elements of a plane that make each of a list of samples. All channels share them.
#[derive(Default)]
struct Samples {
    corners: Vec<(usize, f64)>,
    counts: Vec<usize>,
}

impl Samples {
    fn read<T: Element>(&self, plane: &[T], values: &mut [T]) {
        let mut corners = self.corners.iter();
        for (value, &count) in values.iter_mut().zip(&self.counts) {
            let terms = corners.by_ref().take(count).map(|&(element, weight)| weight * plane[element].as_f64());
            *value = T::of_f64(terms.fold(0.0, |sum, term| sum + term));
        }
    }
}

impl Sampler {
    fn of(attributes: &Attributes) -> Result<Self> {
        let modes = [
            ("linear", Interpolation::Linear),
            ("bilinear", Interpolation::Linear),
            ("nearest", Interpolation::Nearest),
            ("cubic", Interpolation::Cubic),
            ("bicubic", Interpolation::Cubic),
        ];
        let paddings = [("zeros", Padding::Zeros), ("border", Padding::Border), ("reflection", Padding::Reflection)];
        Ok(Self {
            interpolation: choice(attributes, "mode", &modes)?,
            padding: choice(attributes, "padding_mode", &paddings)?,
            align_corners: attributes.flag_or("align_corners", false)?,
        })
    }

    /// The element that stands at a position of the padded axis.
    fn inside(&self, position: i64, size: usize) -> Option<usize> {
        let last = size as i64 - 1;
        let index = match self.padding {
            Padding::Zeros => position,
            Padding::Border => position.min(last).max(0),
            Padding::Reflection => {
                let repeated_edge = i64::from(!self.align_corners);
                let period = (2 * (last + repeated_edge)).max(1);
                let phase = position.rem_euclid(period);
                if phase <= last { phase } else { period - repeated_edge - phase }
            }
        };
        (0..=last).contains(&index).then_some(index as usize)
    }

    fn taps(&self, coordinate: f64, size: usize) -> SmallVec<[(usize, f64); 4]> {
        let coordinate = coordinate.clamp(-FARTHEST, FARTHEST);
        let (base, offsets) = match self.interpolation {
            Interpolation::Nearest => (coordinate.round_ties_even(), 0..1),
            Interpolation::Linear => (coordinate.floor(), 0..2),
            Interpolation::Cubic => (coordinate.floor(), -1..3),
        };
        let tap = |offset: i64| {
            let distance = (base + offset as f64 - coordinate).abs();
            let weight = match self.interpolation {
                Interpolation::Nearest => 1.0,
                Interpolation::Linear => 1.0 - distance,
                Interpolation::Cubic => cubic_weight(distance, -0.75),
            };
            Some((self.inside(base as i64 + offset, size)?, weight))
        };
        offsets.filter_map(tap).collect()
    }

    /// Adds the sample whose coordinate along each axis of `image` is `coordinate(axis)`.
    fn push(&self, samples: &mut Samples, image: &[usize], weight: f64, coordinate: &dyn Fn(usize) -> f64) {
        let mut corners: SmallVec<[(usize, f64); 16]> = smallvec![(0, weight)];
        for (axis, &size) in image.iter().enumerate() {
            let taps = self.taps(coordinate(axis), size);
            for (row, outer) in std::mem::take(&mut corners) {
                corners.extend(taps.iter().map(|(index, weight)| (row * size + index, outer * weight)));
            }
        }
        samples.counts.push(corners.len());
        samples.corners.extend(corners);
    }

    /// From -1..1 to elements. In the grid's own precision, which decides ties between neighbours.
    fn denormalize<T: Real>(&self, coordinate: T, size: usize) -> f64 {
        let (one, two, size) = (T::one(), T::of_i64(2), T::of_i64(size as i64));
        let shifted = coordinate + one;
        if self.align_corners { shifted / two * (size - one) } else { (shifted * size - one) / two }.as_f64()
    }
}

fn sampled_dims(call: &Call<'_>) -> Result<Dims> {
    let image = spatial_dims(call.input(0)?)?;
    ensure!(image.len() <= MAX_SPATIAL_RANK, "the input has over {MAX_SPATIAL_RANK} spatial dims");
    Ok(image.into())
}

pub fn check_grid_sample(attributes: &Attributes) -> Result<()> {
    Sampler::of(attributes).map(drop)
}

pub fn grid_sample(call: &Call<'_>) -> Result<Kernel> {
    let (input, grid, sampler) = (call.input(0)?, call.input(1)?, Sampler::of(call.attributes)?);
    ensure!(grid.dtype.is_float(), "the grid must be floating-point, but is {grid}");
    if input.dtype != grid.dtype || input.dtype.is_half() {
        let wide = grid.dtype == DType::F64 || (input.dtype.size() >= 4 && input.dtype != DType::F32);
        return computed_in(call, "GridSample", if wide { DType::F64 } else { DType::F32 }, 0..2, &[input.dtype]);
    }
    let image = sampled_dims(call)?;
    let rank = image.len();
    let fits = grid.rank() == rank + 2 && grid.dims[0] == input.dims[0] && grid.dims[rank + 1] == rank;
    ensure!(fits, "the grid {grid} does not fit the input {input}");
    let (channels, input_area, area) = (input.dims[1], product(&image), product(&grid.dims[1..=rank]));
    let output = input.with_dims(&[&input.dims[..2], &grid.dims[1..=rank]].concat());
    dispatch!(floats, input.dtype, T => Ok(Kernel::new([output], move |io| {
        let (input, grid, workers) = (io.input::<T>(0), io.input::<T>(1), io.workers);
        each_row(workers, io.output::<T>(0), channels * area, 8, &|item, planes| {
            let mut samples = Samples::default();
            for point in grid[item * area * rank..][..area * rank].chunks(rank) {
                let coordinate = |axis: usize| sampler.denormalize(point[rank - 1 - axis], image[axis]);
                sampler.push(&mut samples, &image, 1.0, &coordinate);
            }
            each_row(workers, planes, area, 8, &|channel, plane| {
                samples.read(&input[(item * channels + channel) * input_area..], plane);
                Ok(())
            })
        })
    })))
}

pub fn affine_grid(call: &Call<'_>) -> Result<Kernel> {
    let (theta, size) = (call.input(0)?, call.value(1)?.view().to_i64s()?);
    ensure!(matches!(size.len(), 4 | 5), "'size' must have 4 or 5 values, not {size:?}");
    let size = checked_sizes("size", &size, size.len(), 0)?;
    let (image, rank) = (Dims::from(&size[2..]), size.len() - 2);
    expect_dims(call, 0, "theta", &[size[0], rank, rank + 1])?;
    let align_corners = call.attributes.flag_or("align_corners", false)?;
    let normalize = move |index: usize, size: usize| {
        let extent = if align_corners { size - 1 } else { size };
        (2.0 * index as f64 + 1.0 - size as f64) / extent.max(1) as f64
    };
    let output = theta.with_dims(&[&size[..1], &image, &[rank]].concat());
    dispatch!(floats, theta.dtype, T => Ok(Kernel::new([output], move |io| {
        let (matrices, width) = (io.view(0).to_f64s()?, image[rank - 1]);
        each_row(io.workers, io.output::<T>(0), width * rank, 4, &|mut line, points| {
            let mut outer = [0.0; 2];
            for (coordinate, &size) in outer.iter_mut().zip(image[..rank - 1].iter().rev()) {
                (*coordinate, line) = (normalize(line % size, size), line / size);
            }
            for (axis, row) in matrices[line * rank * (rank + 1)..].chunks(rank + 1).take(rank).enumerate() {
                let start = row[rank] + row[1..rank].iter().zip(outer).map(|(factor, at)| factor * at).sum::<f64>();
                for (column, point) in points.chunks_mut(rank).enumerate() {
                    point[axis] = T::of_f64(start + row[0] * normalize(column, width));
                }
            }
            Ok(())
        })
    })))
}

struct DeformConv {
    window: Window,
    image: Dims,
    groups: Groups,
    offset_groups: usize,
}

pub fn deform_conv(call: &Call<'_>) -> Result<Kernel> {
    let (input, window, groups) = (call.input(0)?, Window::of_conv(call)?, Groups::of_conv(call)?);
    let (image, offset_groups) = (sampled_dims(call)?, size_attribute(call.attributes, "offset_group", 1)?);
    let (batch, points) = (input.dims[0], product(&[offset_groups, window.taps()]));
    ensure!(input.dims[1].is_multiple_of(offset_groups), "{input} cannot be split into {offset_groups} offset groups");
    call.input(2)?;
    expect_dims(call, 2, "the offsets", &window.output_dims(batch, product(&[points, image.len()])))?;
    expect_dims(call, 3, "the bias", &[groups.all_outputs()])?;
    expect_dims(call, 4, "the mask", &window.output_dims(batch, points))?;
    let output = input.with_dims(&window.output_dims(batch, groups.all_outputs()));
    let layer = DeformConv { window, image, groups, offset_groups };
    dispatch!(floats, call.shared_dtype(0..5)?, T => Ok(Kernel::new([output], move |io| layer.run::<T>(io))))
}

impl DeformConv {
    fn run<T: Real>(&self, io: &mut Io<'_>) -> Result<()> {
        let Self { window, groups, offset_groups, .. } = self;
        let (input, weights, workers) = (io.input::<T>(0), io.input::<T>(1), io.workers);
        let (offsets, bias, mask) = (io.input::<T>(2), io.optional::<T>(3), io.optional::<T>(4));
        let (input_area, area, taps) = (window.input_area(), window.output_area(), window.taps());
        let (channels, depth, points) = (groups.count * groups.inputs, groups.inputs * taps, offset_groups * taps);
        each_row(workers, io.output::<T>(0), groups.all_outputs() * area, depth, &|item, planes| {
            planes.fill(T::ZERO);
            let (tiles, width) = tiles(area, channels * taps);
            let mut patches = zeros::<T>(&[channels * taps, width])?;
            for tile in tiles {
                let (columns, samples_of) = (tile.len(), |point| self.samples(point, tile.clone(), offsets, mask));
                let samples: Vec<Samples> = (item * points..(item + 1) * points).map(samples_of).collect();
                each_row(workers, &mut patches[..channels * taps * columns], columns, 8, &|level, row| {
                    let (channel, tap) = (level / taps, level % taps);
                    let plane = &input[(item * channels + channel) * input_area..];
                    samples[channel * offset_groups / channels * taps + tap].read(plane, row);
                    Ok(())
                })?;
                for (group, planes) in planes.chunks_mut(groups.outputs * area).enumerate() {
                    let (left, right) =
                        (&weights[group * groups.outputs * depth..], &patches[group * depth * columns..]);
                    Product { left, right, depth, columns }.add_to(workers, &mut planes[tile.start..], area);
                }
            }
            for (group, planes) in planes.chunks_mut(groups.outputs * area).enumerate() {
                groups.add_bias(group, bias, planes);
            }
            Ok(())
        })
    }

    /// Where one tap reads at some output positions. `point` counts taps through the offset groups and the batch.
    fn samples<T: Real>(&self, point: usize, positions: Range<usize>, offsets: &[T], mask: Option<&[T]>) -> Samples {
        let sampler = Sampler { interpolation: Interpolation::Linear, padding: Padding::Zeros, align_corners: false };
        let (area, rank, mut samples) = (self.window.output_area(), self.image.len(), Samples::default());
        for position in positions {
            let (mut coordinates, mut output, mut tap) = ([0.0; MAX_SPATIAL_RANK], position, point);
            for (index, axis) in self.window.axes.iter().enumerate().rev() {
                let padded = output % axis.output * axis.stride + tap % axis.kernel * axis.dilation;
                let offset = offsets[(point * rank + index) * area + position].as_f64();
                coordinates[index] = padded as f64 - axis.pad_before as f64 + offset;
                (output, tap) = (output / axis.output, tap / axis.kernel);
            }
            let weight = mask.map_or(1.0, |mask| mask[point * area + position].as_f64());
            sampler.push(&mut samples, &self.image, weight, &|axis| coordinates[axis]);
        }
        samples
    }
}
