//! `softmax(queries x keys * scale + mask) x values`, a few queries at a time, so that the scores stay in cache.
//!
//! Trailing keys that the mask sets to -inf for every query are left out of the products, unless they or their values
//! hold something that would turn the plain result into NaN.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};

use super::Span;
use super::gemm::{Addresses, Finish, Format, Matrices, Panels, Product, Rows};
use super::rows::{exponentials, scale_row};
use super::simd::{Cpu, Lanes, MAX_LANES, on_cpu};
use super::windows::Windows;
use sys::pool::Workers;

const BLOCK_QUERIES: usize = 48;
/// With fewer queries than this, packing the keys and values would cost more than the products.
const PACKED_FROM: usize = 5;
/// The key counts that a masked attention is prepared for: at most this many, and at least this far apart.
const MOST_REACHES: usize = 16;
const LEAST_REACH_STEP: usize = 64;
/// Queries and keys up to this magnitude cannot make a score overflow.
const HARMLESS: f32 = 1e12;

pub struct AttentionShape {
    pub batch: Vec<usize>,
    pub query_count: usize,
    pub key_count: usize,
    pub key_width: usize,
    pub value_width: usize,
    /// Rows are contiguous.
    pub queries: Matrices,
    /// As in the product: a column for each key.
    pub keys: Matrices,
    pub values: Matrices,
    /// Rows are contiguous.
    pub mask: Option<Matrices>,
    /// Rows are contiguous.
    pub target: Matrices,
    pub scale: f32,
    /// Gives zeros instead of NaN for a query whose keys are all masked.
    pub guarded: bool,
}

pub struct AttentionOperands<'a> {
    pub queries: Span<'a>,
    pub keys: Span<'a>,
    pub values: Span<'a>,
    pub mask: Option<Span<'a>>,
    pub target: Span<'a>,
    pub scratch: Span<'a>,
}

pub struct Attention {
    cpu: Cpu,
    shape: AttentionShape,
    /// Rising; the last has every key.
    reaches: Vec<Reach>,
    score_step: usize,
    tasks_per_head: usize,
    windows: Windows,
}

/// Attention over the first keys only.
struct Reach {
    key_count: usize,
    /// Scoring and mixing, unless keys and values are read where they lie.
    products: Option<[Product; 2]>,
}

/// The addresses of one head.
struct Head {
    queries: *mut f32,
    keys: *mut f32,
    values: *mut f32,
    mask: *const f32,
    target: *mut f32,
    scores: *mut f32,
}

impl AttentionShape {
    pub fn multiply_adds(&self) -> usize {
        let scores = (self.batch.iter().product::<usize>() * self.query_count).saturating_mul(self.key_count);
        scores.saturating_mul(self.key_width + self.value_width)
    }
}

impl Attention {
    pub fn new(cpu: Cpu, shape: AttentionShape) -> Self {
        let in_place = shape.query_count < PACKED_FROM && shape.keys.steps[0] == 1 && shape.values.steps[1] == 1;
        let product = |depth, columns| Product::dense(Panels::new(cpu, depth, columns, Format::F32));
        let reach = |key_count| Reach {
            key_count,
            products: (!in_place).then(|| [product(shape.key_width, key_count), product(key_count, shape.value_width)]),
        };
        let whole = reach(shape.key_count);
        let products = whole.products.iter().flatten();
        let packed: usize = products.map(|product| (product.panels.bytes() / 4).next_multiple_of(MAX_LANES)).sum();
        let step = shape.key_count.div_ceil(MOST_REACHES).next_multiple_of(LEAST_REACH_STEP).max(LEAST_REACH_STEP);
        let shorter = (step..shape.key_count).step_by(step).filter(|_| shape.mask.is_some());
        let reaches = shorter.map(reach).chain([whole]).collect();
        let score_step = shape.key_count.next_multiple_of(2 * MAX_LANES) + MAX_LANES;
        let workers = Workers::all().for_cost(shape.multiply_adds() / 2);
        let heads: usize = shape.batch.iter().product();
        let tasks_per_head = (workers.threads() * 12).div_ceil(heads).min(shape.query_count.div_ceil(BLOCK_QUERIES));
        let windows = Windows::new(packed + BLOCK_QUERIES.min(shape.query_count) * score_step, workers);
        Self { cpu, shape, reaches, score_step, tasks_per_head, windows }
    }

    pub fn scratch_floats(&self) -> usize {
        self.windows.floats()
    }

    pub fn run(&self, workers: Workers, operands: &AttentionOperands<'_>) {
        let shape = &self.shape;
        let (heads, blocks) = (shape.batch.iter().product::<usize>(), shape.query_count.div_ceil(BLOCK_QUERIES));
        self.windows.run(workers, operands.scratch, heads * self.tasks_per_head, &|task, window| {
            let (index, part) = (task / self.tasks_per_head, task % self.tasks_per_head);
            let locate = |matrices: &Matrices, span, dims| matrices.locate(span, &shape.batch, index, dims);
            let keys = locate(&shape.keys, operands.keys, [shape.key_width, shape.key_count]);
            let values = locate(&shape.values, operands.values, [shape.key_count, shape.value_width]);
            let mask = shape
                .mask
                .as_ref()
                .zip(operands.mask)
                .map(|(mask, span)| locate(mask, span, [shape.query_count, shape.key_count]));
            let mut head = Head {
                queries: locate(&shape.queries, operands.queries, [shape.query_count, shape.key_width]).0,
                keys: keys.0,
                values: values.0,
                mask: mask.map_or(std::ptr::null(), |mask| mask.0.cast_const()),
                target: locate(&shape.target, operands.target, [shape.query_count, shape.value_width]).0,
                scores: window.start,
            };
            // SAFETY: `locate` checked each matrix, the window was sized for this, and tasks have disjoint queries.
            unsafe {
                let reach = self.reach(&head);
                if let Some([scoring, mixing]) = &reach.products {
                    head.keys = window.start;
                    head.values = head.keys.add((scoring.panels.bytes() / 4).next_multiple_of(MAX_LANES));
                    head.scores = head.values.add((mixing.panels.bytes() / 4).next_multiple_of(MAX_LANES));
                    if !window.already_holds(index) {
                        scoring.panels.pack_into(keys, shape.keys.steps, head.keys);
                        mixing.panels.pack_into(values, shape.values.steps, head.values);
                    }
                }
                for block in blocks * part / self.tasks_per_head..blocks * (part + 1) / self.tasks_per_head {
                    self.block(&head, reach, block * BLOCK_QUERIES..shape.query_count.min((block + 1) * BLOCK_QUERIES));
                }
            }
        });
    }

    /// The shortest that leaves out only keys that are masked and harmless.
    unsafe fn reach(&self, head: &Head) -> &Reach {
        let (rows, row_step) = (self.shape.query_count, self.shape.mask.as_ref().map_or(0, |mask| mask.steps[0]));
        let is_masked = |keys: Range<usize>| {
            // Under a causal mask the last query sees the most.
            (0..rows).rev().all(|row| {
                // SAFETY: the contract that `run` states; only a masked attention has several reaches.
                let shifts =
                    unsafe { std::slice::from_raw_parts(head.mask.add(row * row_step + keys.start), keys.len()) };
                shifts.iter().fold(true, |masked, &shift| masked & (shift == f32::NEG_INFINITY))
            })
        };
        let needed = self.reaches.windows(2).rfind(|pair| !is_masked(pair[0].key_count..pair[1].key_count));
        let (reach, shape) = (needed.map_or(&self.reaches[0], |pair| &pair[1]), &self.shape);
        let (first, left_out) = (reach.key_count, shape.key_count - reach.key_count);
        // SAFETY: the contract that `run` states.
        let harmless = |start, dims, matrices: &Matrices| unsafe { self.is_harmless(start, dims, matrices.steps) };
        let may_shorten = left_out == 0
            || harmless(head.queries, [rows, shape.key_width], &shape.queries)
                && harmless(
                    head.keys.wrapping_add(first * shape.keys.steps[1]),
                    [shape.key_width, left_out],
                    &shape.keys,
                )
                && harmless(
                    head.values.wrapping_add(first * shape.values.steps[0]),
                    [left_out, shape.value_width],
                    &shape.values,
                );
        if may_shorten { reach } else { &self.reaches[self.reaches.len() - 1] }
    }

    /// Whether a matrix holds only moderate numbers. One with no contiguous axis is not worth reading to find out.
    unsafe fn is_harmless(&self, start: *mut f32, [rows, columns]: [usize; 2], steps: [usize; 2]) -> bool {
        let lines = match steps {
            [step, 1] => [rows, columns, step],
            [1, step] => [columns, rows, step],
            _ => return false,
        };
        // SAFETY: the contract that `run` states.
        on_cpu!(self.cpu, |isa| unsafe { isa.peak_of(start, lines) }) <= HARMLESS
    }

    unsafe fn block(&self, head: &Head, reach: &Reach, queries: Range<usize>) {
        let (shape, count) = (&self.shape, queries.len());
        let from_first = |start: *mut f32, matrices: &Matrices| {
            Rows::evenly(start.wrapping_add(queries.start * matrices.steps[0]), matrices.steps[0])
        };
        let (asking, target) = (from_first(head.queries, &shape.queries), from_first(head.target, &shape.target));
        let scores = Rows::evenly(head.scores, self.score_step);
        let row = |rows: Rows, index: usize| rows.start.wrapping_add(index * rows.step);
        // SAFETY: the contract that `run` states.
        unsafe {
            let multiply = |product: &Product, left, packed: *mut f32, target| {
                let at = Addresses {
                    left,
                    packed: packed.cast(),
                    target,
                    bias: std::ptr::null(),
                    finish: Finish::default(),
                    scratch: std::ptr::null_mut(),
                };
                (0..product.panels.count()).for_each(|panel| product.panel(&at, panel, 0..count));
            };
            match &reach.products {
                Some([scoring, _]) => multiply(scoring, asking, head.keys, scores),
                None => (0..count).for_each(|index| {
                    let (query, scores) = (row(asking, index), row(scores, index));
                    on_cpu!(self.cpu, |isa| self.score(isa, query, head.keys, reach.key_count, scores));
                }),
            }
            let mut sums = [0.0; BLOCK_QUERIES];
            for (index, sum) in sums.iter_mut().enumerate().take(count) {
                let mask_step = shape.mask.as_ref().map_or(0, |mask| mask.steps[0]);
                let (scores, mask) = (row(scores, index), head.mask.wrapping_add((queries.start + index) * mask_step));
                *sum = on_cpu!(self.cpu, |isa| exponentials(isa, scores, shape.scale, mask, scores, reach.key_count));
                if shape.guarded && sum.is_nan() {
                    scores.write_bytes(0, reach.key_count);
                    *sum = 1.0;
                }
            }
            let mix = || match &reach.products {
                Some([_, mixing]) => multiply(mixing, scores, head.values, target),
                None => (0..count).for_each(|index| {
                    let (scores, target) = (row(scores, index), row(target, index));
                    on_cpu!(self.cpu, |isa| self.mix(isa, scores, head.values, reach.key_count, target));
                }),
            };
            let normalize = |rows: Rows, len: usize| {
                for (index, sum) in sums.iter().enumerate().take(count) {
                    let row = row(rows, index);
                    on_cpu!(self.cpu, |isa| scale_row(isa, row, len, 1.0 / sum));
                }
            };
            mix();
            // Dividing the results is cheaper than dividing the scores, but their sums can overflow before it.
            if on_cpu!(self.cpu, |isa| isa.peak_of(target.start, [count, shape.value_width, target.step])).is_finite() {
                normalize(target, shape.value_width);
            } else {
                normalize(scores, reach.key_count);
                mix();
            }
        }
    }

    #[inline(always)]
    unsafe fn score<I: Lanes>(&self, isa: I, query: *const f32, keys: *const f32, count: usize, scores: *mut f32) {
        let (ops, width) = (isa.f32(), self.shape.key_width);
        // SAFETY: the contract that `run` states.
        unsafe {
            for index in 0..count {
                let (key, mut sum) = (keys.add(index * self.shape.keys.steps[1]), ops.zero());
                for at in (0..width).step_by(I::LANES) {
                    sum = ops.mul_add(
                        isa.load_some(query.add(at), width - at),
                        isa.load_some(key.add(at), width - at),
                        sum,
                    );
                }
                *scores.add(index) = ops.sum(sum);
            }
        }
    }

    #[inline(always)]
    unsafe fn mix<I: Lanes>(&self, isa: I, scores: *const f32, values: *const f32, count: usize, target: *mut f32) {
        const VECTORS: usize = 4;
        let (ops, width) = (isa.f32(), self.shape.value_width);
        // SAFETY: the contract that `run` states; vectors past the width are neither loaded nor stored.
        unsafe {
            for first in (0..width).step_by(VECTORS * I::LANES) {
                let mut sums = [ops.zero(); VECTORS];
                for index in 0..count {
                    let (value, weight) =
                        (values.add(index * self.shape.values.steps[0]), ops.splat(*scores.add(index)));
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        let at = first + vector * I::LANES;
                        if at < width {
                            *sum = ops.mul_add(weight, isa.load_some(value.add(at), width - at), *sum);
                        }
                    }
                }
                for (vector, &sum) in sums.iter().enumerate() {
                    let at = first + vector * I::LANES;
                    if at < width {
                        isa.store_some(sum, target.add(at), width - at);
                    }
                }
            }
        }
    }
}
