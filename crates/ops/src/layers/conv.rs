//! Conv, ConvTranspose and Col2Im: matrix products over patches, a tile of positions at a time.

use std::ops::Range;

use super::Window;
use super::matmul::Product;
use super::support::{checked_sizes, computed_in, each_row, expect_dims, product, size_attribute, zeros};
use crate::arguments::dims_of;
use crate::arithmetic::number::Number;
use crate::{Call, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Result};

/// The elements in one tile of patches, unless that would leave it narrower than `LEAST_TILE_WIDTH`.
const TILE_ELEMENTS: usize = 1 << 18;
const LEAST_TILE_WIDTH: usize = 64;

/// How the channels are divided. `inputs` and `outputs` count those of one group.
#[derive(Clone, Copy)]
pub(super) struct Groups {
    pub count: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Groups {
    /// The ranks of the input and the weights must have been checked.
    pub fn of_conv(call: &Call<'_>) -> Result<Self> {
        let (input, weights, count) = (call.input(0)?, call.input(1)?, size_attribute(call.attributes, "group", 1)?);
        let fits = product(&[weights.dims[1], count]) == input.dims[1] && weights.dims[0].is_multiple_of(count);
        ensure!(fits, "the weights {weights} do not fit the input {input} in {count} group(s)");
        Ok(Self { count, inputs: weights.dims[1], outputs: weights.dims[0] / count })
    }

    fn of_conv_transpose(call: &Call<'_>) -> Result<Self> {
        let (input, weights, count) = (call.input(0)?, call.input(1)?, size_attribute(call.attributes, "group", 1)?);
        let fits = weights.dims[0] == input.dims[1] && weights.dims[0].is_multiple_of(count);
        ensure!(fits, "the weights {weights} do not fit the input {input} in {count} group(s)");
        Ok(Self { count, inputs: weights.dims[0] / count, outputs: weights.dims[1] })
    }

    pub fn all_outputs(&self) -> usize {
        product(&[self.count, self.outputs])
    }

    /// Adds their biases to one group's finished planes. A large bias would round the terms away if it came first.
    pub fn add_bias<T: Number>(&self, group: usize, bias: Option<&[T]>, planes: &mut [T]) {
        let Some(bias) = bias else { return };
        for (&bias, plane) in bias[group * self.outputs..].iter().zip(planes.chunks_mut(planes.len() / self.outputs)) {
            plane.iter_mut().for_each(|sum| *sum = sum.plus(bias));
        }
    }
}

/// Cuts `area` positions, each with a patch of `depth` elements, into tiles. Also gives the widest tile's width.
pub(super) fn tiles(area: usize, depth: usize) -> (impl Iterator<Item = Range<usize>>, usize) {
    let width = (TILE_ELEMENTS / depth.max(1)).max(LEAST_TILE_WIDTH).min(area);
    ((0..area).step_by(width.max(1)).map(move |start| start..area.min(start + width)), width)
}

pub fn conv(call: &Call<'_>) -> Result<Kernel> {
    let (input, window, groups) = (call.input(0)?, Window::of_conv(call)?, Groups::of_conv(call)?);
    expect_dims(call, 2, "the bias", &[groups.all_outputs()])?;
    let output = input.with_dims(&window.output_dims(input.dims[0], groups.all_outputs()));
    let flops = product(&[2, output.count(), groups.inputs, window.taps()]);
    dispatch!(floats, call.shared_dtype(0..3)?, T => {
        Ok(Kernel::new([output], move |io| convolve::<T>(io, &window, groups)).with_flops(flops))
    })
}

fn convolve<T: Number>(io: &mut Io<'_>, window: &Window, groups: Groups) -> Result<()> {
    let (input, weights, bias, workers) = (io.input::<T>(0), io.input::<T>(1), io.optional::<T>(2), io.workers);
    let (input_area, area, taps) = (window.input_area(), window.output_area(), window.taps());
    let depth = groups.inputs * taps;
    each_row(workers, io.output(0), groups.outputs * area, depth, &|index, planes| {
        let group = index % groups.count;
        let (image, left) = (&input[index * groups.inputs * input_area..], &weights[group * groups.outputs * depth..]);
        planes.fill(T::ZERO);
        let (tiles, width) = tiles(area, depth);
        let mut patches = zeros::<T>(&[depth, width])?;
        for tile in tiles {
            let patches = &mut patches[..depth * tile.len()];
            each_row(workers, patches, tile.len(), 1, &|level, row| {
                gather_tap(window, level % taps, tile.clone(), &image[level / taps * input_area..], row);
                Ok(())
            })?;
            let product = Product { left, right: patches, depth, columns: tile.len() };
            product.add_to(workers, &mut planes[tile.start..], area);
        }
        groups.add_bias(group, bias, planes);
        Ok(())
    })
}

/// Sets `row` to what one tap sees of `plane` at some output positions.
fn gather_tap<T: Number>(window: &Window, tap: usize, positions: Range<usize>, plane: &[T], row: &mut [T]) {
    row.fill(T::default());
    for stretch in window.stretches(tap, positions) {
        let (targets, sources) = (&mut row[stretch.outputs], &plane[stretch.input..]);
        match window.last_stride() {
            1 => targets.copy_from_slice(&sources[..targets.len()]),
            stride => targets.iter_mut().zip(sources.chunks(stride)).for_each(|(target, source)| *target = source[0]),
        }
    }
}

/// The reverse of gathering: adds `patches`, a row for each tap, to the elements of `plane` that they stand for.
fn scatter_taps<T: Number>(window: &Window, positions: Range<usize>, patches: &[T], plane: &mut [T]) {
    for (tap, row) in patches.chunks(positions.len()).enumerate() {
        for stretch in window.stretches(tap, positions.clone()) {
            for (sum, &value) in plane[stretch.input..].chunks_mut(window.last_stride()).zip(&row[stretch.outputs]) {
                sum[0] = sum[0].plus(value);
            }
        }
    }
}

pub fn conv_transpose(call: &Call<'_>) -> Result<Kernel> {
    let (input, window, groups) = (call.input(0)?, Window::of_conv_transpose(call)?, Groups::of_conv_transpose(call)?);
    expect_dims(call, 2, "the bias", &[groups.all_outputs()])?;
    let output = input.with_dims(&window.output_dims(input.dims[0], groups.all_outputs()));
    let flops = product(&[2, input.count(), groups.outputs, window.taps()]);
    let reversed = window.reversed();
    dispatch!(floats, call.shared_dtype(0..3)?, T => {
        Ok(Kernel::new([output], move |io| spread::<T>(io, &reversed, groups)).with_flops(flops))
    })
}

fn spread<T: Number>(io: &mut Io<'_>, reversed: &Window, groups: Groups) -> Result<()> {
    let (input, weights, bias, workers) = (io.input::<T>(0), io.input::<T>(1), io.optional::<T>(2), io.workers);
    let (input_area, area, taps) = (reversed.output_area(), reversed.input_area(), reversed.taps());
    let (depth, patch_len) = (groups.inputs, groups.outputs * taps);
    let mut transposed = zeros::<T>(&[weights.len()])?;
    for (channel, patch) in weights.chunks(patch_len).enumerate() {
        let column = &mut transposed[channel / depth * depth * patch_len + channel % depth..];
        column.iter_mut().step_by(depth).zip(patch).for_each(|(target, &weight)| *target = weight);
    }
    each_row(workers, io.output(0), groups.outputs * area, depth * taps, &|index, planes| {
        let group = index % groups.count;
        let (image, left) = (&input[index * depth * input_area..], &transposed[group * depth * patch_len..]);
        planes.fill(T::ZERO);
        let (tiles, width) = tiles(input_area, patch_len.max(depth));
        let (mut pixels, mut patches) = (zeros::<T>(&[depth, width])?, zeros::<T>(&[patch_len, width])?);
        for tile in tiles {
            let columns = tile.len();
            for (row, plane) in pixels.chunks_mut(columns).zip(image.chunks(input_area)).take(depth) {
                row.copy_from_slice(&plane[tile.clone()]);
            }
            let patches = &mut patches[..patch_len * columns];
            patches.fill(T::default());
            Product { left, right: &pixels, depth, columns }.add_to(workers, patches, columns);
            each_row(workers, planes, area, (taps * columns).div_ceil(area), &|channel, plane| {
                scatter_taps(reversed, tile.clone(), &patches[channel * taps * columns..][..taps * columns], plane);
                Ok(())
            })?;
        }
        groups.add_bias(group, bias, planes);
        Ok(())
    })
}

pub fn col2im(call: &Call<'_>) -> Result<Kernel> {
    let input = call.input(0)?;
    let (image, block) = (call.value(1)?.view().to_i64s()?, call.value(2)?.view().to_i64s()?);
    if !input.dtype.is_float() && input.dtype.size() < 8 {
        return computed_in(call, "Col2Im", DType::I64, 0..1, &[input.dtype]);
    }
    ensure!(!image.is_empty(), "'image_shape' is empty");
    let image = checked_sizes("image_shape", &image, image.len(), 1)?;
    let block = checked_sizes("block_shape", &block, image.len(), 1)?;
    let window = Window::sliding(call.attributes, &image, &block, false)?;
    let ([batch, rows, blocks], taps) = (dims_of(input, "the input")?, window.taps());
    let fits = rows.is_multiple_of(taps) && blocks == window.output_area() && blocks > 0;
    ensure!(fits, "{input} does not hold the {} blocks of {block:?} in an image of {image:?}", window.output_area());
    let output = input.with_dims(&window.reversed().output_dims(batch, rows / taps));
    dispatch!([F32 => f32, F64 => f64, I64 | U64 => u64], input.dtype, T => Ok(Kernel::new([output], move |io| {
        let patches = io.input::<T>(0);
        each_row(io.workers, io.output::<T>(0), window.input_area(), taps, &|index, plane| {
            plane.fill(T::default());
            scatter_taps(&window, 0..blocks, &patches[index * taps * blocks..][..taps * blocks], plane);
            Ok(())
        })
    })))
}
