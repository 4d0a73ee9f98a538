//! `softmax(queries x keys * scale + mask) x values`, a few queries at a time, so that the scores stay in cache.
//!
//! Trailing keys that the mask sets to -inf for every query are left out of the products, unless they or their values
//! hold something that would turn the plain result into NaN.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};

use tensor::{Dims, Layout, View, ViewMut};

use super::gemm::{Addresses, Finish, Format, Matrices, Panels, Product, Rows};
use super::raw::{RawView, RawViewMut};
use super::rows::{exponentials, scale_row};
use super::scratch::ThreadScratch;
use super::simd::{Cpu, Lanes, MAX_LANES, on_cpu};
use sys::pool::Workers;

const BLOCK_QUERIES: usize = 48;
/// With fewer queries than this, packing the keys and values would cost more than the products.
const PACKED_FROM: usize = 5;
/// The key counts that a masked attention is prepared for: at most this many, and at least this far apart.
const MOST_PREFIXES: usize = 16;
const LEAST_PREFIX_GAP: usize = 64;
/// Queries and keys up to this magnitude cannot make a score overflow.
const HARMLESS: f32 = 1e12;

/// A layout, a view or a value for each input. The keys are as in the product, with a column for each key.
#[derive(Clone, Copy)]
pub struct AttentionInputs<T> {
    pub queries: T,
    pub keys: T,
    pub values: T,
    pub mask: Option<T>,
}

impl<T> AttentionInputs<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> AttentionInputs<U> {
        let [queries, keys, values] = [self.queries, self.keys, self.values].map(&convert);
        AttentionInputs { queries, keys, values, mask: self.mask.map(convert) }
    }
}

struct AttentionShape {
    batch: Dims,
    query_count: usize,
    key_count: usize,
    key_width: usize,
    value_width: usize,
    queries: Matrices,
    keys: Matrices,
    values: Matrices,
    mask: Option<Matrices>,
    target: Matrices,
    scale: f32,
    zero_masked_rows: bool,
}

pub struct Attention {
    cpu: Cpu,
    shape: AttentionShape,
    target: Layout,
    /// Rising; the last has every key.
    prefixes: Vec<KeyPrefix>,
    score_stride: usize,
    tasks_per_head: usize,
    scratch: ThreadScratch,
}

/// Attention over the first keys only.
struct KeyPrefix {
    key_count: usize,
    /// Scoring and mixing, unless keys and values are read where they lie.
    products: Option<[Product; 2]>,
}

/// The addresses of one head.
struct Head {
    queries: *const f32,
    keys: *const f32,
    values: *const f32,
    mask: *const f32,
    target: *mut f32,
    scores: *mut f32,
}

impl AttentionShape {
    fn multiply_adds(&self) -> usize {
        let scores = (self.batch.iter().product::<usize>() * self.query_count).saturating_mul(self.key_count);
        scores.saturating_mul(self.key_width + self.value_width)
    }
}

impl Attention {
    /// The rows of the queries, the mask and the target must be contiguous. With `zero_masked_rows`, a query whose
    /// keys are all masked gives zeros instead of NaN.
    pub fn new(
        cpu: Cpu,
        inputs: AttentionInputs<&Layout>,
        target: &Layout,
        scale: f32,
        zero_masked_rows: bool,
    ) -> Self {
        let (batch, &[query_count, value_width]) = target.dims.split_last_chunk().expect("the target holds matrices");
        let &[key_width, key_count] = inputs.keys.dims.last_chunk().expect("the keys are matrices");
        let matrices = |layout: &Layout| Matrices::of(layout, batch);
        let [queries, keys, values] = [inputs.queries, inputs.keys, inputs.values].map(matrices);
        let shape = AttentionShape {
            batch: batch.into(),
            query_count,
            key_count,
            key_width,
            value_width,
            queries,
            keys,
            values,
            mask: inputs.mask.map(matrices),
            target: matrices(target),
            scale,
            zero_masked_rows,
        };
        assert!([&shape.queries, &shape.target].into_iter().chain(&shape.mask).all(|each| each.strides[1] == 1));
        assert!(target.count() > 0 && inputs.keys.count() > 0);
        let in_place = shape.query_count < PACKED_FROM && shape.keys.strides[0] == 1 && shape.values.strides[1] == 1;
        let product = |depth, columns| Product::dense(Panels::new(cpu, depth, columns, Format::F32));
        let prefix = |key_count| KeyPrefix {
            key_count,
            products: (!in_place).then(|| [product(shape.key_width, key_count), product(key_count, shape.value_width)]),
        };
        let whole = prefix(shape.key_count);
        let products = whole.products.iter().flatten();
        let packed: usize = products.map(|product| (product.panels.bytes() / 4).next_multiple_of(MAX_LANES)).sum();
        let gap = shape.key_count.div_ceil(MOST_PREFIXES).next_multiple_of(LEAST_PREFIX_GAP).max(LEAST_PREFIX_GAP);
        let shorter = (gap..shape.key_count).step_by(gap).filter(|_| shape.mask.is_some());
        let prefixes = shorter.map(prefix).chain([whole]).collect();
        let score_stride = shape.key_count.next_multiple_of(2 * MAX_LANES) + MAX_LANES;
        let workers = Workers::all().for_cost(shape.multiply_adds() / 2);
        let heads: usize = shape.batch.iter().product();
        let tasks_per_head = (workers.threads() * 12).div_ceil(heads).min(shape.query_count.div_ceil(BLOCK_QUERIES));
        let scratch = ThreadScratch::new(packed + BLOCK_QUERIES.min(shape.query_count) * score_stride, workers);
        Self { cpu, shape, target: target.clone(), prefixes, score_stride, tasks_per_head, scratch }
    }

    pub fn scratch_floats(&self) -> usize {
        self.scratch.floats()
    }

    pub fn multiply_adds(&self) -> usize {
        self.shape.multiply_adds()
    }

    pub fn run(&self, workers: Workers, inputs: AttentionInputs<View<'_>>, target: ViewMut<'_>, scratch: &mut [f32]) {
        let (views, written) = ([inputs.queries, inputs.keys, inputs.values], target.as_view());
        assert!(written.layout().has_strides_of(&self.target) && inputs.mask.is_some() == self.shape.mask.is_some());
        assert!(!views.iter().chain(&inputs.mask).any(|view| view.may_overlap(&written)));
        let ([queries, keys, values], mask) = (views.map(RawView::of), inputs.mask.map(RawView::of));
        let (operands, target) = (AttentionInputs { queries, keys, values, mask }, RawViewMut::of(target));
        let shape = &self.shape;
        let (heads, blocks) = (shape.batch.iter().product::<usize>(), shape.query_count.div_ceil(BLOCK_QUERIES));
        self.scratch.run(workers, scratch.into(), heads * self.tasks_per_head, &|task, local| {
            let (index, part) = (task / self.tasks_per_head, task % self.tasks_per_head);
            let locate = |matrices: &Matrices, view, dims| matrices.locate(view, &shape.batch, index, dims);
            let keys = locate(&shape.keys, operands.keys, [shape.key_width, shape.key_count]);
            let values = locate(&shape.values, operands.values, [shape.key_count, shape.value_width]);
            let mask = shape
                .mask
                .as_ref()
                .zip(operands.mask)
                .map(|(mask, view)| locate(mask, view, [shape.query_count, shape.key_count]));
            let mut head = Head {
                queries: locate(&shape.queries, operands.queries, [shape.query_count, shape.key_width]).0,
                keys: keys.0,
                values: values.0,
                mask: mask.map_or(std::ptr::null(), |mask| mask.0),
                target: shape.target.locate(target, &shape.batch, index, [shape.query_count, shape.value_width]).0,
                scores: local.start,
            };
            // SAFETY: `locate` checked each matrix, the scratch was sized for this, and tasks have disjoint queries.
            unsafe {
                let prefix = self.prefix(&head);
                if let Some([scoring, mixing]) = &prefix.products {
                    let packed_values = local.start.add((scoring.panels.bytes() / 4).next_multiple_of(MAX_LANES));
                    (head.keys, head.values) = (local.start, packed_values);
                    head.scores = packed_values.add((mixing.panels.bytes() / 4).next_multiple_of(MAX_LANES));
                    if !local.already_holds(index) {
                        scoring.panels.pack_into(keys, shape.keys.strides, local.start);
                        mixing.panels.pack_into(values, shape.values.strides, packed_values);
                    }
                }
                for block in blocks * part / self.tasks_per_head..blocks * (part + 1) / self.tasks_per_head {
                    self.block(
                        &head,
                        prefix,
                        block * BLOCK_QUERIES..shape.query_count.min((block + 1) * BLOCK_QUERIES),
                    );
                }
            }
        });
    }

    /// The shortest prefix that leaves out only keys that are masked and harmless.
    unsafe fn prefix(&self, head: &Head) -> &KeyPrefix {
        let (rows, row_stride) = (self.shape.query_count, self.shape.mask.as_ref().map_or(0, |mask| mask.strides[0]));
        let is_masked = |keys: Range<usize>| {
            // Under a causal mask the last query sees the most.
            (0..rows).rev().all(|row| {
                // SAFETY: the contract that `run` states; only a masked attention has several prefixes.
                let shifts =
                    unsafe { std::slice::from_raw_parts(head.mask.add(row * row_stride + keys.start), keys.len()) };
                shifts.iter().fold(true, |masked, &shift| masked & (shift == f32::NEG_INFINITY))
            })
        };
        let needed = self.prefixes.windows(2).rfind(|pair| !is_masked(pair[0].key_count..pair[1].key_count));
        let (prefix, shape) = (needed.map_or(&self.prefixes[0], |pair| &pair[1]), &self.shape);
        let (first, left_out) = (prefix.key_count, shape.key_count - prefix.key_count);
        // SAFETY: the contract that `run` states.
        let harmless = |start, dims, matrices: &Matrices| unsafe { self.is_harmless(start, dims, matrices.strides) };
        let may_shorten = left_out == 0
            || harmless(head.queries, [rows, shape.key_width], &shape.queries)
                && harmless(
                    head.keys.wrapping_add(first * shape.keys.strides[1]),
                    [shape.key_width, left_out],
                    &shape.keys,
                )
                && harmless(
                    head.values.wrapping_add(first * shape.values.strides[0]),
                    [left_out, shape.value_width],
                    &shape.values,
                );
        if may_shorten { prefix } else { &self.prefixes[self.prefixes.len() - 1] }
    }

    /// Whether a matrix holds only moderate numbers. One with no contiguous axis is not worth reading to find out.
    unsafe fn is_harmless(&self, start: *const f32, [rows, columns]: [usize; 2], strides: [usize; 2]) -> bool {
        let lines = match strides {
            [stride, 1] => [rows, columns, stride],
            [1, stride] => [columns, rows, stride],
            _ => return false,
        };
        // SAFETY: the contract that `run` states.
        on_cpu!(self.cpu, |isa| unsafe { isa.peak_of(start, lines) }) <= HARMLESS
    }

    unsafe fn block(&self, head: &Head, prefix: &KeyPrefix, queries: Range<usize>) {
        let (shape, count) = (&self.shape, queries.len());
        let (query_stride, target_stride) = (shape.queries.strides[0], shape.target.strides[0]);
        let query_rows = Rows::evenly(head.queries.wrapping_add(queries.start * query_stride), query_stride);
        let target = Rows::evenly(head.target.wrapping_add(queries.start * target_stride), target_stride);
        let scores = Rows::evenly(head.scores, self.score_stride);
        let row = |rows: Rows, index: usize| rows.start.wrapping_add(index * rows.stride);
        // SAFETY: the contract that `run` states.
        unsafe {
            let multiply = |product: &Product, left, packed: *const f32, target| {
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
            match &prefix.products {
                Some([scoring, _]) => multiply(scoring, query_rows, head.keys, scores),
                None => (0..count).for_each(|index| {
                    let (query, scores) = (query_rows.start.wrapping_add(index * query_stride), row(scores, index));
                    on_cpu!(self.cpu, |isa| self.score(isa, query, head.keys, prefix.key_count, scores));
                }),
            }
            let mut sums = [0.0; BLOCK_QUERIES];
            for (index, sum) in sums.iter_mut().enumerate().take(count) {
                let mask_stride = shape.mask.as_ref().map_or(0, |mask| mask.strides[0]);
                let (scores, mask) =
                    (row(scores, index), head.mask.wrapping_add((queries.start + index) * mask_stride));
                *sum = on_cpu!(self.cpu, |isa| exponentials(isa, scores, shape.scale, mask, scores, prefix.key_count));
                if shape.zero_masked_rows && sum.is_nan() {
                    scores.write_bytes(0, prefix.key_count);
                    *sum = 1.0;
                }
            }
            let mix = || match &prefix.products {
                Some([_, mixing]) => {
                    multiply(mixing, Rows::evenly(head.scores.cast_const(), self.score_stride), head.values, target)
                }
                None => (0..count).for_each(|index| {
                    let (scores, target) = (row(scores, index), row(target, index));
                    on_cpu!(self.cpu, |isa| self.mix(isa, scores, head.values, prefix.key_count, target));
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
            if on_cpu!(self.cpu, |isa| isa.peak_of(target.start, [count, shape.value_width, target.stride])).is_finite()
            {
                normalize(target, shape.value_width);
            } else {
                normalize(scores, prefix.key_count);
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
                let (key, mut sum) = (keys.add(index * self.shape.keys.strides[1]), ops.zero());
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
                        (values.add(index * self.shape.values.strides[0]), ops.splat(*scores.add(index)));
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
