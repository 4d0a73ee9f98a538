//! Gather, GatherElements and GatherND.

use super::indices::{Addressing, position};
use super::rearrange::strided;
use crate::{Call, Kernel};
use sys::pool::Workers;
use tensor::dispatch;
use tensor::{Element, Result, TensorType, View, ViewMut};

pub fn gather(call: &Call<'_>) -> Result<Kernel> {
    let (data, indices) = (call.input(0)?, call.input(1)?);
    let axis = data.axis(call.attributes.int_or("axis", 0)?)?;
    let addressing = Addressing::slices(data, indices, axis)?;
    let output = data.with_dims(&[&data.dims[..axis], &indices.dims, &data.dims[axis + 1..]].concat());
    let (outer, size, inner) = data.around(axis);
    if let Some(index) = call.known(1).filter(|_| indices.count() == 1) {
        let start = position(index.view().scalar_i64()?, size, axis)? * inner;
        return strided(call, output, &[outer, inner], start, &[(size * inner) as isize, 1]);
    }
    Ok(gathering(addressing, output, size * inner))
}

pub fn gather_elements(call: &Call<'_>) -> Result<Kernel> {
    let (data, indices) = (call.input(0)?, call.input(1)?);
    let addressing = Addressing::elements(data, indices, call.attributes.int_or("axis", 0)?)?;
    Ok(gathering(addressing, indices.with_dtype(data.dtype), data.count()))
}

pub fn gather_nd(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let (addressing, output) = Addressing::tuples(data, call.input(1)?, call.attributes.int_or("batch_dims", 0)?)?;
    Ok(gathering(addressing, output, data.count()))
}

fn gathering(addressing: Addressing, output: TensorType, block: usize) -> Kernel {
    let run = addressing.run;
    addressing.kernel(output, move |io, offsets| take_runs(io.workers, io.view(0), block, offsets, run, io.view_mut(0)))
}

/// From each `block` of elements of the data in turn, takes the `run` elements at each of `offsets`.
pub(super) fn take_runs(
    workers: Workers,
    data: View<'_>,
    block: usize,
    offsets: &[u64],
    run: usize,
    output: ViewMut<'_>,
) -> Result<()> {
    dispatch!(bits, data.dtype(), T => {
        let data = data.data::<T>();
        workers.rows(output.into_data(), run, 1, &|first, part| take_part(data, block, offsets, run, first, part));
        Ok(())
    })
}

/// Fills `output` with the runs from number `first` on.
fn take_part<T: Element>(data: &[T], block: usize, offsets: &[u64], run: usize, first: usize, mut output: &mut [T]) {
    let mut remaining = &offsets[first % offsets.len()..];
    for source in data.chunks(block).skip(first / offsets.len()) {
        let (taken, rest) = output.split_at_mut(output.len().min(remaining.len() * run));
        if run == 1 {
            taken.iter_mut().zip(remaining).for_each(|(element, &offset)| *element = source[offset as usize]);
        } else {
            for (target, &offset) in taken.chunks_exact_mut(run).zip(remaining) {
                target.copy_from_slice(&source[offset as usize..][..run]);
            }
        }
        if rest.is_empty() {
            return;
        }
        (output, remaining) = (rest, offsets);
    }
}
