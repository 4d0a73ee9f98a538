//! Operators that write elements by index. They update their first input in place where nothing else needs it.

use tensor::{DType, Element, Error, Result, dispatch, ensure};

use super::indices::{Addressing, check_index_type};
use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;

/// How an update is combined with the element that it addresses.
#[derive(Clone, Copy, PartialEq)]
pub enum ScatterMode {
    Replace,
    Add,
    Multiply,
    Max,
    Min,
    Mean,
}

impl ScatterMode {
    /// Floats go through float64, which rounds as their own arithmetic would; integers wrap.
    #[inline]
    fn apply<T: Element>(self, old: T, new: T) -> T {
        match (self, T::DTYPE.is_float()) {
            (Self::Add, true) => T::of_f64(old.as_f64() + new.as_f64()),
            (Self::Add, false) => T::of_i64(old.as_i64().wrapping_add(new.as_i64())),
            (Self::Multiply, true) => T::of_f64(old.as_f64() * new.as_f64()),
            (Self::Multiply, false) => T::of_i64(old.as_i64().wrapping_mul(new.as_i64())),
            (Self::Max | Self::Min, true) if new.as_f64().is_nan() => new,
            (Self::Max, _) if old < new => new,
            (Self::Min, _) if new < old => new,
            _ => old,
        }
    }
}

/// Each index replaces the coordinate along `axis` of its update's position.
pub fn scatter_elements(
    b: &mut Builder,
    x: Value,
    indices: Value,
    updates: Value,
    axis: usize,
    reduction: ScatterMode,
) -> Result<Value> {
    ensure!(
        b.dims(indices) == b.dims(updates),
        "indices {} and updates {} must have one shape",
        b.ty(indices),
        b.ty(updates)
    );
    scatter(b, [x, indices, updates], Addressing::elements(b.ty(x), b.ty(indices), axis)?, reduction)
}

/// The last axis of `indices` holds coordinates, which address the leading axes.
pub fn scatter_nd(b: &mut Builder, x: Value, indices: Value, updates: Value, reduction: ScatterMode) -> Result<Value> {
    let ((addressing, slices), given) = (Addressing::tuples(b.ty(x), b.ty(indices), 0)?, b.ty(updates));
    ensure!(slices.dims == given.dims, "indices {} call for updates of {slices}, not {given}", b.ty(indices));
    scatter(b, [x, indices, updates], addressing, reduction)
}

fn scatter(b: &mut Builder, inputs: [Value; 3], addressing: Addressing, reduction: ScatterMode) -> Result<Value> {
    let (dtype, run) = (b.shared_dtype([inputs[0], inputs[2]])?, addressing.run);
    let reduction = match (reduction, dtype) {
        (ScatterMode::Add, DType::Bool) => ScatterMode::Max,
        (ScatterMode::Mean, DType::Bool) => return Err(Error::invalid("reduction 'mean' does not apply to bool")),
        (reduction, _) => reduction,
    };
    let kernel = addressing.kernel(b.ty(inputs[0]).clone(), move |io, offsets| match reduction {
        ScatterMode::Replace => dispatch!(bits, dtype, T => {
            replace::<T>(io.output(0), offsets, run, io.input(2));
            Ok(())
        }),
        _ => dispatch!(all, dtype, T => {
            match reduction {
                ScatterMode::Mean => average::<T>(io.output(0), offsets, run, io.input(2)),
                _ => combine::<T>(io.output(0), offsets, run, io.input(2), reduction),
            }
            Ok(())
        }),
    });
    b.add(Op::Other("scatter"), inputs, kernel.updating(0))
}

fn replace<T: Element>(data: &mut [T], offsets: &[u64], run: usize, updates: &[T]) {
    if run == 1 {
        return offsets.iter().zip(updates).for_each(|(&offset, &update)| data[offset as usize] = update);
    }
    for (&offset, update) in offsets.iter().zip(updates.chunks_exact(run)) {
        data[offset as usize..][..run].copy_from_slice(update);
    }
}

fn combine<T: Element>(data: &mut [T], offsets: &[u64], run: usize, updates: &[T], reduction: ScatterMode) {
    for (&offset, update) in offsets.iter().zip(updates.chunks_exact(run)) {
        for (old, &new) in data[offset as usize..][..run].iter_mut().zip(update) {
            *old = reduction.apply(*old, new);
        }
    }
}

/// The mean of each addressed element and all its updates. Integers round down.
fn average<T: Element>(data: &mut [T], offsets: &[u64], run: usize, updates: &[T]) {
    let exact =
        |value: T| if T::DTYPE == DType::U64 { i128::from(value.as_i64() as u64) } else { value.as_i64().into() };
    for group in by_offset(offsets).chunk_by(|left, right| left.0 == right.0) {
        let terms = group.len() + 1;
        for (column, old) in data[group[0].0 as usize..][..run].iter_mut().enumerate() {
            let values = group.iter().map(|&(_, update)| updates[update * run + column]).chain([*old]);
            *old = if T::DTYPE.is_float() {
                T::of_f64(values.map(T::as_f64).sum::<f64>() / terms as f64)
            } else {
                T::of_i64(values.map(exact).sum::<i128>().div_euclid(terms as i128) as i64)
            };
        }
    }
}

fn by_offset(offsets: &[u64]) -> Vec<(u64, usize)> {
    let mut numbered: Vec<_> = offsets.iter().copied().zip(0..).collect();
    numbered.sort_unstable();
    numbered
}

/// Writes new entries along the sequence axis of a cache, from each batch item's start on. A `circular` cache wraps around.
pub fn update_cache(
    b: &mut Builder,
    x: Value,
    entries: Value,
    starts: Option<Value>,
    axis: usize,
    circular: bool,
) -> Result<Value> {
    let (cache, update, width) = (b.ty(x), b.ty(entries), b.shared_dtype([x, entries])?.size());
    ensure!(axis > 0, "the sequence axis cannot be the batch axis");
    let agrees = |other: usize| other == axis || update.dims[other] == cache.dims[other];
    let fits = update.rank() == cache.rank() && (0..cache.rank()).all(agrees) && update.dims[axis] <= cache.dims[axis];
    ensure!(fits, "update {update} does not fit cache {cache} along axis {axis}");
    let (batches, len) = (cache.dims[0], update.dims[axis]);
    if let Some(starts) = starts.map(|starts| b.ty(starts)) {
        check_index_type(starts)?;
        ensure!(
            starts.dims[..] == [batches],
            "write_indices {starts} must have an entry for each of {batches} batches"
        );
    }
    let (outer, capacity, inner) = cache.around(axis);
    let entry = inner * width;
    let kernel = Kernel::new([cache.clone()], move |io| {
        let start_of = |batch: usize| match io.optional_tensor(2) {
            None => 0,
            Some(starts) if starts.dtype() == DType::I32 => starts.data::<i32>()[batch].into(),
            Some(starts) => starts.data::<i64>()[batch],
        };
        for start in (0..batches).map(start_of) {
            let inside = start >= 0 && (circular || start as usize + len <= capacity);
            ensure!(inside, "write index {start} with {len} new entries is out of range for a cache of {capacity}");
        }
        let starts: smallvec::SmallVec<[usize; 32]> =
            (0..batches).map(|batch| start_of(batch) as usize % capacity).collect();
        let updates = io.tensor(1).bytes;
        for (index, sequence) in io.tensor_mut(0).bytes.chunks_mut(capacity * entry).enumerate() {
            let start = starts[index / (outer / batches)];
            let new = &updates[index * len * entry..][..len * entry];
            let (ahead, wrapped) = new.split_at(len.min(capacity - start) * entry);
            sequence[start * entry..][..ahead.len()].copy_from_slice(ahead);
            sequence[..wrapped.len()].copy_from_slice(wrapped);
        }
        Ok(())
    });
    b.add(Op::Other("update_cache"), [Some(x), Some(entries), starts], kernel.updating(0))
}
