//! Non-maximum suppression.

use tensor::{DType, Result, Tensor, ensure, try_collect, try_reserve};

use crate::engine::{Builder, Deferred, Kernel, Value};
use crate::op::Op;
use crate::util::{each_row, filled};
use crate::validate::{dims_of, expect_dims, expect_dtype};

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
            let rectangle = |index: usize| Rectangle::of(&boxes[4 * index..], centred);
            let kept = survivors(scores, rectangle, limit, overlap, least_score)?.into_iter();
            chosen[0] =
                try_collect(kept.flat_map(|at| [list / classes, list % classes, at].map(|index| index as i64)))?;
            Ok(())
        })?;
        let indexes = try_collect(chosen.into_iter().flatten())?;
        Ok(vec![Tensor::new(&[indexes.len() / 3, 3], indexes)])
    });
    b.add_deferred(Op::Other("non_max_suppression"), [Some(boxes), Some(scores)].into_iter().chain(limits), kernel)
}

/// The `total` best boxes of each batch item that survive in their class. `boxes` is `[batch, count, 1 or classes, 4]`,
/// and `scores` is `[batch, count, classes]`. `thresholds` are the largest intersection over union, and the score to exceed.
///
/// Gives the boxes, scores, classes and positions, padded with zeros, and then the number of boxes of each item.
pub fn padded_non_max_suppression(
    b: &mut Builder,
    boxes: Value,
    scores: Value,
    thresholds: [Value; 2],
    [per_class, total]: [usize; 2],
) -> Result<Vec<Value>> {
    let [batch, count, classes] = dims_of(b.ty(scores), "the scores")?;
    let kinds = if b.dims(boxes).get(2) == Some(&1) { 1 } else { classes };
    expect_dims(b, boxes, "the boxes", &[batch, count, kinds, 4])?;
    expect_dtype(b, boxes, "the boxes", DType::F32)?;
    expect_dtype(b, scores, "the scores", DType::F32)?;
    ensure!(thresholds.iter().all(|&each| b.ty(each).count() == 1), "each threshold must be a single value");
    let list = b.ty(scores).with_dims(&[batch, total]);
    let integers = list.with_dtype(DType::I32);
    let outputs =
        [list.with_dims(&[batch, total, 4]), list, integers.clone(), integers.clone(), integers.with_dims(&[batch])];
    let kernel = Kernel::new(outputs, move |io| {
        let (overlap, least) = (io.tensor(2).scalar_f64()? as f32, io.tensor(3).scalar_f64()? as f32);
        ensure!((0.0..=1.0).contains(&overlap), "'iou_threshold' must be from 0 to 1, not {overlap}");
        let (boxes, scores) = (io.input::<f32>(0), io.input::<f32>(1));
        let [best_boxes, best_scores] = [0, 1].map(|output| io.output::<f32>(output));
        let [best_classes, positions, counts] = [2, 3, 4].map(|output| io.output::<i32>(output));
        [&mut *best_boxes, &mut *best_scores].into_iter().for_each(|output| output.fill(0.0));
        [&mut *best_classes, &mut *positions].into_iter().for_each(|output| output.fill(0));
        for (item, found) in counts.iter_mut().enumerate() {
            let corners = |at: usize, class: usize| &boxes[((item * count + at) * kinds + class % kinds) * 4..][..4];
            let mut kept = Vec::new();
            for class in (0..classes).take_while(|_| count > 0) {
                let own = try_collect((0..count).map(|at| scores[(item * count + at) * classes + class]))?;
                let chosen =
                    survivors(&own, |at| Rectangle::of(corners(at, class), false), per_class, overlap, Some(least))?;
                try_reserve(&mut kept, chosen.len())?;
                kept.extend(chosen.into_iter().map(|at| (own[at], class, at)));
            }
            kept.sort_by(|first, second| (second.0 + 0.0).total_cmp(&(first.0 + 0.0)));
            kept.truncate(total);
            *found = kept.len() as i32;
            for (place, (score, class, at)) in (item * total..).zip(kept) {
                best_boxes[4 * place..][..4].copy_from_slice(corners(at, class));
                (best_scores[place], best_classes[place], positions[place]) = (score, class as i32, at as i32);
            }
        }
        Ok(())
    });
    b.add_many(Op::Other("padded_non_max_suppression"), [boxes, scores, thresholds[0], thresholds[1]], kernel)
}

/// The positions of the first `limit` boxes that overlap no better one, best first.
fn survivors(
    scores: &[f32],
    rectangle_at: impl Fn(usize) -> Rectangle,
    limit: usize,
    overlap: f32,
    least_score: Option<f32>,
) -> Result<Vec<usize>> {
    let mut kept: Vec<(usize, Rectangle)> = Vec::new();
    for candidate in best_first(scores, least_score)? {
        if kept.len() == limit {
            break;
        }
        let rectangle = rectangle_at(candidate);
        if !kept.iter().any(|(_, better)| better.overlaps(&rectangle, overlap)) {
            try_reserve(&mut kept, 1)?;
            kept.push((candidate, rectangle));
        }
    }
    try_collect(kept.into_iter().map(|(position, _)| position))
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
