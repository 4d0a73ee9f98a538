//! The heads of object detectors: pooling over regions, and non-maximum suppression.

use std::ops::Range;

use tensor::{DType, Element, Result, Tensor, dispatch, ensure, try_collect, try_reserve};

use crate::engine::{Builder, Deferred, Io, Kernel, Value};
use crate::number::{Number, Real};
use crate::op::Op;
use crate::util::{each_row, filled, product};
use crate::validate::{checked_index, dims_of, expect_dims, expect_dtype};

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

#[derive(Clone, Copy)]
struct Rectangle {
    low: [f32; 2],
    high: [f32; 2],
}

impl Rectangle {
    fn of(values: &[f32], centred: bool) -> Self {
        if centred {
            let edges = |side: f32| [0, 1].map(|axis| values[axis] + side * values[axis + 2]);
            return Self { low: edges(-0.5), high: edges(0.5) };
        }
        let edges = |pick: fn(f32, f32) -> f32| [0, 1].map(|axis| pick(values[axis], values[axis + 2]));
        Self { low: edges(f32::min), high: edges(f32::max) }
    }

    fn area(&self) -> f32 {
        (self.high[0] - self.low[0]) * (self.high[1] - self.low[1])
    }

    fn overlaps(&self, other: &Self, threshold: f32) -> bool {
        let sides = [0, 1].map(|axis| self.high[axis].min(other.high[axis]) - self.low[axis].max(other.low[axis]));
        let shared = sides[0] * sides[1];
        sides[0] > 0.0 && sides[1] > 0.0 && shared / (self.area() + other.area() - shared) > threshold
    }
}

/// Gives `[batch item, class, box]` for each box that is kept. A box is two corners or, if `centred`, a centre and a size.
/// `limits` are the most boxes per class, the largest intersection over union, and the score that a box must exceed.
pub fn non_max_suppression(
    b: &mut Builder,
    boxes: Value,
    scores: Value,
    limits: [Option<Value>; 3],
    centred: bool,
) -> Result<Deferred> {
    let [batch, classes, count] = dims_of(b.ty(scores), "the scores")?;
    expect_dims(b, boxes, "the boxes", &[batch, count, 4])?;
    expect_dtype(b, boxes, "the boxes", DType::F32)?;
    expect_dtype(b, scores, "the scores", DType::F32)?;
    let kernel = Kernel::dynamic(move |io| {
        let setting = |index: usize| {
            let given = io.optional_tensor(index).filter(|view| view.ty.count() > 0);
            given.map(|view| view.scalar_f64()).transpose()
        };
        let (limit, overlap) = (setting(2)?.unwrap_or(0.0) as usize, setting(3)?.unwrap_or(0.0) as f32);
        ensure!((0.0..=1.0).contains(&overlap), "'iou_threshold' must be from 0 to 1, not {overlap}");
        let least_score = setting(4)?.map(|score| score as f32);
        let (boxes, scores) = (io.input::<f32>(0), io.input::<f32>(1));
        let mut chosen = filled(&[count.min(1), batch, classes], Vec::new())?;
        each_row(io.workers, &mut chosen, 1, 4 * count, &|list, chosen| {
            let (boxes, scores) = (&boxes[list / classes * count * 4..], &scores[list * count..][..count]);
            let mut kept: Vec<Rectangle> = Vec::new();
            for candidate in best_first(scores, least_score)? {
                if kept.len() == limit {
                    break;
                }
                let rectangle = Rectangle::of(&boxes[4 * candidate..], centred);
                if !kept.iter().any(|better| better.overlaps(&rectangle, overlap)) {
                    try_reserve(&mut kept, 1)?;
                    try_reserve(&mut chosen[0], 3)?;
                    kept.push(rectangle);
                    chosen[0].extend([list / classes, list % classes, candidate].map(|index| index as i64));
                }
            }
            Ok(())
        })?;
        let indexes = try_collect(chosen.into_iter().flatten())?;
        Ok(vec![Tensor::new(&[indexes.len() / 3, 3], indexes)])
    });
    b.add_deferred(Op::Other("non_max_suppression"), [Some(boxes), Some(scores)].into_iter().chain(limits), kernel)
}

/// Equal scores keep their order.
fn best_first(scores: &[f32], least: Option<f32>) -> Result<Vec<usize>> {
    let passes = |&index: &usize| least.is_none_or(|least| scores[index] > least);
    let mut order = try_collect((0..scores.len()).filter(passes))?;
    // Adding zero makes the two zeros equal.
    order.sort_unstable_by(|&first, &second| {
        (scores[second] + 0.0).total_cmp(&(scores[first] + 0.0)).then(first.cmp(&second))
    });
    Ok(order)
}
