//! Pooling over the regions that an object detector proposes.

use std::ops::Range;

use tensor::{Element, Result, dispatch, ensure};

use crate::engine::{Builder, Io, Kernel, Value};
use crate::number::{Number, Real};
use crate::op::Op;
use crate::util::{each_row, product};
use crate::validate::{checked_index, dims_of, expect_dims};

/// Samples along one side of a bin: when stated, and when they follow from a region's size.
const MAX_SAMPLING_RATIO: usize = 256;
const MAX_ADAPTIVE_SAMPLES: usize = 1 << 20;

pub struct RoiAlign {
    /// The height and width of the result.
    pub bins: [usize; 2],
    /// The samples along one side of a bin. With 0, they follow from the region's size.
    pub sampling_ratio: usize,
    /// Converts the regions' coordinates to pixels.
    pub scale: f32,
    /// Shifts the regions by half a pixel. PyTorch calls this `aligned`.
    pub half_pixel: bool,
    pub takes_maximum: bool,
}

/// The samples of one bin along one axis.
struct BinSide<T> {
    /// The two neighbours of every sample that is inside the image.
    taps: Vec<(usize, T)>,
    samples: usize,
}

/// Each region is `[left, top, right, bottom]`, in the image of the batch that `items` names.
pub fn roi_align(b: &mut Builder, x: Value, regions: Value, items: Value, layer: RoiAlign) -> Result<Value> {
    let (input, [count, _]) = (dims_of(b.ty(x), "the input")?, dims_of(b.ty(regions), "the regions")?);
    expect_dims(b, regions, "the regions", &[count, 4])?;
    expect_dims(b, items, "the batch indices", &[count])?;
    ensure!(layer.sampling_ratio <= MAX_SAMPLING_RATIO, "'sampling_ratio' is over the limit of {MAX_SAMPLING_RATIO}");
    let output = b.ty(x).with_dims(&[count, input[1], layer.bins[0], layer.bins[1]]);
    let kernel = dispatch!(floats, b.shared_dtype([x, regions])?, T => Ok(Kernel::new([output], move |io| layer.run::<T>(io, input))))?;
    b.add(Op::Other("roi_align"), [x, regions, items], kernel)
}

impl RoiAlign {
    fn run<T: Real>(&self, io: &mut Io<'_>, [batch, channels, height, width]: [usize; 4]) -> Result<()> {
        let area = self.bins[0] * self.bins[1];
        let (input, regions, items) = (io.input::<T>(0), io.input::<T>(1), io.tensor(2).to_i64s()?);
        each_row(io.workers, io.output::<T>(0), channels * area, 16, &|index, planes| {
            let (item, region) = (checked_index("batch item", items[index], batch)?, &regions[4 * index..]);
            let rows = self.sides(region[1], region[3], self.bins[0], height)?;
            let columns = self.sides(region[0], region[2], self.bins[1], width)?;
            for (channel, pooled) in planes.chunks_mut(area).enumerate() {
                let plane = &input[(item * channels + channel) * height * width..];
                for (down, line) in rows.iter().zip(pooled.chunks_mut(self.bins[1])) {
                    line.iter_mut()
                        .zip(&columns)
                        .for_each(|(value, across)| *value = self.pool(plane, width, down, across));
                }
            }
            Ok(())
        })
    }

    fn sides<T: Real>(&self, start: T, end: T, bins: usize, size: usize) -> Result<Vec<BinSide<T>>> {
        let (count, half) = (|value: usize| T::of_i64(value as i64), T::of_f64(0.5));
        let shift = if self.half_pixel { half } else { T::zero() };
        let [start, end] = [start, end].map(|edge| edge * T::of_f64(self.scale.into()) - shift);
        let bin = if self.half_pixel { end - start } else { (end - start).max(T::one()) } / count(bins);
        let samples = if self.sampling_ratio > 0 { self.sampling_ratio } else { bin.ceil().as_f64() as usize };
        ensure!(samples <= MAX_ADAPTIVE_SAMPLES, "a region from {start:?} to {end:?} is too large to sample");
        let side = |index: usize| {
            let mut taps = Vec::new();
            for sample in 0..samples {
                let at = start + count(index) * bin + (count(sample) + half) * bin / count(samples);
                if size > 0 && at >= -T::one() && at <= count(size) {
                    let at = at.max(T::zero()).min(count(size - 1));
                    let [low, high] = [0, 1].map(|step| (at.as_i64() as usize + step).min(size - 1));
                    taps.extend([(low, T::one() - at.fract()), (high, at.fract())]);
                }
            }
            BinSide { taps, samples }
        };
        Ok((0..bins).map(side).collect())
    }

    /// The maximum is taken over each sample's weighted neighbours, not over the samples.
    fn pool<T: Real>(&self, plane: &[T], width: usize, down: &BinSide<T>, across: &BinSide<T>) -> T {
        let terms = down.taps.iter().flat_map(|&(row, outer)| {
            let line = &plane[row * width..];
            across.taps.iter().map(move |&(column, inner)| outer * inner * line[column])
        });
        let samples = down.samples * across.samples;
        if !self.takes_maximum {
            return terms.fold(T::zero(), T::plus) / T::of_i64(samples.max(1) as i64);
        }
        let all_inside = samples > 0 && down.taps.len() * across.taps.len() == 4 * samples;
        terms.fold(if all_inside { T::neg_infinity() } else { T::zero() }, T::larger)
    }
}

/// Each region is `[batch item, left, top, right, bottom]`, and `scale` converts its coordinates to pixels.
pub fn roi_max_pool(b: &mut Builder, x: Value, regions: Value, bins: [usize; 2], scale: f32) -> Result<Value> {
    let ([count, _], area) = (dims_of(b.ty(regions), "the regions")?, product(&bins));
    let [batch, channels, height, width] = dims_of(b.ty(x), "the input")?;
    expect_dims(b, regions, "the regions", &[count, 5])?;
    let output = b.ty(x).with_dims(&[count, channels, bins[0], bins[1]]);
    let kernel = dispatch!(floats, b.shared_dtype([x, regions])?, T => Ok(Kernel::new([output], move |io| {
        let (input, regions) = (io.input::<T>(0), io.input::<T>(1));
        each_row(io.workers, io.output::<T>(0), channels * area, 16, &|index, planes| {
            let item = checked_index("batch item", regions[5 * index].as_i64(), batch)?;
            let edge = |at: usize| (regions[5 * index + at].as_f64() as f32 * scale).round();
            let rows = bin_ranges(edge(2), edge(4), bins[0], height);
            let columns = bin_ranges(edge(1), edge(3), bins[1], width);
            for (channel, pooled) in planes.chunks_mut(area).enumerate() {
                let plane = &input[(item * channels + channel) * height * width..];
                let bins = rows.iter().flat_map(|down| columns.iter().map(move |across| (down, across)));
                for (value, (down, across)) in pooled.iter_mut().zip(bins) {
                    let values = down.clone().flat_map(|row| &plane[row * width..][across.clone()]);
                    *value = values.copied().reduce(T::larger).unwrap_or(0.0);
                }
            }
            Ok(())
        })
    })))?;
    b.add(Op::Other("roi_max_pool"), [x, regions], kernel)
}

fn bin_ranges(first: f32, last: f32, bins: usize, size: usize) -> Vec<Range<usize>> {
    let bin = (last - first + 1.0).max(1.0) / bins as f32;
    let inside = |offset: f32| ((first + offset) as usize).min(size);
    let range = |index: usize| {
        let start = inside((index as f32 * bin).floor());
        start..inside(((index + 1) as f32 * bin).ceil()).max(start)
    };
    (0..bins).map(range).collect()
}
