//! ScatterElements, ScatterND and TensorScatter. All update their first input in place where the planner allows.

use super::indices::{Addressing, check_index_type};
use crate::arguments::choice;
use crate::{Attributes, Call, Kernel, Overlap};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Element, Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Reduction {
    Replace,
    Add,
    Multiply,
    Max,
    Min,
    Mean,
}

impl Reduction {
    fn of(attributes: &Attributes) -> Result<Self> {
        let reductions = [
            ("none", Self::Replace),
            ("add", Self::Add),
            ("mul", Self::Multiply),
            ("max", Self::Max),
            ("min", Self::Min),
            ("mean", Self::Mean),
        ];
        choice(attributes, "reduction", &reductions)
    }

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

pub fn check_reduction(attributes: &Attributes) -> Result<()> {
    Reduction::of(attributes).map(drop)
}

pub fn scatter_elements(call: &Call<'_>) -> Result<Kernel> {
    let (indices, updates) = (call.input(1)?, call.input(2)?);
    ensure!(indices.dims == updates.dims, "indices {indices} and updates {updates} must have one shape");
    scattering(call, Addressing::elements(call.input(0)?, indices, call.attributes.int_or("axis", 0)?)?)
}

pub fn scatter_nd(call: &Call<'_>) -> Result<Kernel> {
    let (indices, updates) = (call.input(1)?, call.input(2)?);
    let (addressing, slices) = Addressing::tuples(call.input(0)?, indices, 0)?;
    ensure!(slices.dims == updates.dims, "indices {indices} call for updates of {slices}, not {updates}");
    scattering(call, addressing)
}

fn scattering(call: &Call<'_>, addressing: Addressing) -> Result<Kernel> {
    let (dtype, run) = (call.shared_dtype([0, 2])?, addressing.run);
    let reduction = match (Reduction::of(call.attributes)?, dtype) {
        (Reduction::Add, DType::Bool) => Reduction::Max,
        (Reduction::Mean, DType::Bool) => return Err(Error::invalid("reduction 'mean' does not apply to bool")),
        (reduction, _) => reduction,
    };
    let kernel = addressing.kernel(call.input(0)?.clone(), move |io, offsets| match reduction {
        Reduction::Replace => dispatch!(bits, dtype, T => {
            replace::<T>(io.output(0), offsets, run, io.input(2));
            Ok(())
        }),
        _ => dispatch!(all, dtype, T => {
            match reduction {
                Reduction::Mean => average::<T>(io.output(0), offsets, run, io.input(2)),
                _ => combine::<T>(io.output(0), offsets, run, io.input(2), reduction),
            }
            Ok(())
        }),
    });
    Ok(kernel.with_overlap(Overlap::Updates(0)))
}

fn replace<T: Element>(data: &mut [T], offsets: &[u64], run: usize, updates: &[T]) {
    if run == 1 {
        return offsets.iter().zip(updates).for_each(|(&offset, &update)| data[offset as usize] = update);
    }
    for (&offset, update) in offsets.iter().zip(updates.chunks_exact(run)) {
        data[offset as usize..][..run].copy_from_slice(update);
    }
}

fn combine<T: Element>(data: &mut [T], offsets: &[u64], run: usize, updates: &[T], reduction: Reduction) {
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

fn is_circular(attributes: &Attributes) -> Result<bool> {
    let mode = attributes.text_or("mode", "linear")?;
    ensure!(matches!(mode, "linear" | "circular"), "mode '{mode}' is neither linear nor circular");
    Ok(mode == "circular")
}

pub fn check_tensor_scatter(attributes: &Attributes) -> Result<()> {
    is_circular(attributes).map(drop)
}

pub fn tensor_scatter(call: &Call<'_>) -> Result<Kernel> {
    let (cache, update) = (call.input(0)?, call.input(1)?);
    let (width, circular) = (call.shared_dtype([0, 1])?.size(), is_circular(call.attributes)?);
    let axis = cache.axis(call.attributes.int_or("axis", -2)?)?;
    ensure!(axis > 0, "the sequence axis cannot be the batch axis");
    let agrees = |other: usize| other == axis || update.dims[other] == cache.dims[other];
    let fits = update.rank() == cache.rank() && (0..cache.rank()).all(agrees) && update.dims[axis] <= cache.dims[axis];
    ensure!(fits, "update {update} does not fit cache {cache} along axis {axis}");
    let (batches, len) = (cache.dims[0], update.dims[axis]);
    if let Some(starts) = call.optional(2) {
        check_index_type(starts)?;
        ensure!(
            starts.dims[..] == [batches],
            "write_indices {starts} must have an entry for each of {batches} batches"
        );
    }
    let (outer, capacity, inner) = cache.around(axis);
    let entry = inner * width;
    let kernel = Kernel::new([cache.clone()], move |io| {
        let start_of = |batch: usize| match io.optional_view(2) {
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
        let updates = io.view(1).bytes;
        for (index, sequence) in io.view_mut(0).bytes.chunks_mut(capacity * entry).enumerate() {
            let start = starts[index / (outer / batches)];
            let new = &updates[index * len * entry..][..len * entry];
            let (ahead, wrapped) = new.split_at(len.min(capacity - start) * entry);
            sequence[start * entry..][..ahead.len()].copy_from_slice(ahead);
            sequence[..wrapped.len()].copy_from_slice(wrapped);
        }
        Ok(())
    });
    Ok(kernel.with_overlap(Overlap::Updates(0)))
}
