//! Operators that order elements.

use parking_lot::Mutex;
use smallvec::SmallVec;
use tensor::{DType, Element, Result, TensorRef, dispatch, ensure};

use super::gather::gather_elements;
use crate::elementwise::equal;
use crate::elementwise::map::{Loop, map};
use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;
use crate::reduction::{Reduction, reduce_as};

/// A sort key and a position: their order is the order of the results, ties included.
type Candidate = [u64; 2];

/// The most threads that share one `top_k`. It is fixed, so that the workspace is the same on every machine.
const LANES: usize = 8;
/// Elements that are checked against the threshold at once, in SIMD registers.
const CHUNK: usize = 16;

/// An integer that orders as the element does. The two zeros are equal, and NaN is above all else.
#[inline]
pub(super) fn sort_key<T: Element>(value: T) -> u64 {
    const SIGN: u64 = 1 << 63;
    if !T::DTYPE.is_float() {
        return value.as_i64() as u64 ^ if T::DTYPE == DType::U64 { 0 } else { SIGN };
    }
    match value.as_f64() + 0.0 {
        value if value.is_nan() => u64::MAX,
        value if value < 0.0 => !value.to_bits(),
        value => value.to_bits() | SIGN,
    }
}

#[derive(Clone, Copy)]
struct Selection {
    k: usize,
    largest: bool,
    size: usize,
    inner: usize,
}

/// The `k` largest or smallest elements along an axis, in order, and their indices. Equal elements keep their order.
pub fn top_k(b: &mut Builder, x: Value, k: i64, axis: usize, largest: bool) -> Result<Vec<Value>> {
    let data = b.ty(x);
    let (outer, size, inner) = data.around(axis);
    ensure!((0..=size as i64).contains(&k), "k is {k}, but axis {axis} of {data} has {size} elements");
    let selection = Selection { k: k as usize, largest, size, inner };
    let mut values = data.clone();
    values.dims[axis] = selection.k;
    let (blocks_per_lane, room) = (outer.div_ceil(LANES), size.min(2 * selection.k + 2 * CHUNK));
    let words = outer.min(LANES) * room * 2;
    let select: fn(Selection, TensorRef<'_>, usize, &mut [Candidate]) =
        dispatch!(all, data.dtype, T => Ok(select_line::<T> as _))?;
    let kernel = Kernel::new([values.clone(), values.with_dtype(DType::I64)], move |io| {
        let (data, width, block) = (io.tensor(0), io.tensor(0).dtype().size(), selection.k * inner);
        let candidates: &mut [Candidate] = bytemuck::cast_slice_mut(io.scratch::<u64>(words));
        let values = io.tensor_mut(0).bytes.chunks_mut(blocks_per_lane * block * width);
        let indices = io.output::<i64>(1).chunks_mut(blocks_per_lane * block);
        let lanes: SmallVec<[_; LANES]> =
            values.zip(indices).zip(candidates.chunks_mut(room)).map(Mutex::new).collect();
        io.workers.for_cost(data.ty.count()).run(lanes.len(), &|lane, _| {
            let ((values, indices), candidates) = &mut *lanes[lane].lock();
            for own_block in 0..indices.len() / block {
                for column in 0..inner {
                    let start = (lane * blocks_per_lane + own_block) * size * inner + column;
                    select(selection, data, start, candidates);
                    for (place, &[_, index]) in candidates[..selection.k].iter().enumerate() {
                        let (from, to) = (start + index as usize * inner, own_block * block + place * inner + column);
                        indices[to] = index as i64;
                        values[to * width..][..width].copy_from_slice(&data.bytes[from * width..][..width]);
                    }
                }
            }
        });
        Ok(())
    });
    b.add_many(Op::Other("top_k"), [x], kernel.with_scratch(words * size_of::<u64>()))
}

/// Leaves the best `k` of the line from element `start` on, in order, at the front of `candidates`. Whenever they fill
/// up, all but the best `k` are dropped, and the worst of those becomes a threshold that most later elements fail.
fn select_line<T: Element>(selection: Selection, data: TensorRef<'_>, start: usize, candidates: &mut [Candidate]) {
    let Selection { k, largest, size, inner } = selection;
    let line = &data.data::<T>()[start..];
    let (mut held, mut threshold) = (0, None);
    for first in (0..size).step_by(CHUNK) {
        let end = size.min(first + CHUNK);
        if held + (end - first) > candidates.len() {
            threshold = Some(line[keep_best(&mut candidates[..held], k) * inner]);
            held = k;
        }
        let fails = |value: T, worst: T| if largest { value <= worst } else { value >= worst };
        if let (Some(worst), 1, Some(chunk)) = (threshold, inner, line[first..].first_chunk::<CHUNK>())
            && chunk.iter().fold(true, |all, &value| all & fails(value, worst))
        {
            continue;
        }
        for index in first..end {
            let value = line[index * inner];
            if !threshold.is_some_and(|worst| fails(value, worst)) {
                candidates[held] = [if largest { !sort_key(value) } else { sort_key(value) }, index as u64];
                held += 1;
            }
        }
    }
    sort_best(&mut candidates[..held], k);
}

fn as_number(&[key, index]: &Candidate) -> u128 {
    u128::from(key) << 64 | u128::from(index)
}

/// Moves the best `k` to the front, and gives the position of the worst of them.
fn keep_best(candidates: &mut [Candidate], k: usize) -> usize {
    candidates.select_nth_unstable_by_key(k - 1, as_number).1[1] as usize
}

fn sort_best(candidates: &mut [Candidate], k: usize) {
    keep_best(candidates, k);
    candidates[..k].sort_unstable_by_key(as_number);
}

/// The int64 index of the lower median along an axis, which stays with length 1. NaN wins, unless it is skipped.
pub fn arg_median(b: &mut Builder, x: Value, axis: usize, skips_nan: bool) -> Result<Value> {
    let len = b.dims(x)[axis] as i64;
    let order = top_k(b, x, len, axis, false)?[1];
    let is_number = equal(b, x, x)?;
    let numbers = reduce_as(b, is_number, Reduction::Sum, &[axis], true, DType::I64)?;
    let rank = move |numbers: i64| match numbers {
        _ if !skips_nan && numbers < len => numbers,
        0 => (len - 1) / 2,
        _ => (numbers - 1) / 2,
    };
    let rank = map(b, Op::Other("median_rank"), &[numbers], DType::I64, Loop::unary(rank))?;
    gather_elements(b, order, rank, axis)
}
