//! Operators that read elements by index. A negative index counts from the end.

use sys::pool::Workers;
use tensor::{Element, Result, TensorMut, TensorRef, TensorType, dispatch};

use super::indices::{Addressing, resolve_index};
use super::views::{reshape, slice};
use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;
use crate::validate::expect_axis;

/// Takes slices along an axis, which the axes of `indices` replace. With one known index, the result is a view.
pub fn index_select(b: &mut Builder, x: Value, indices: Value, axis: usize) -> Result<Value> {
    let data = b.ty(x);
    expect_axis(data, axis)?;
    let addressing = Addressing::slices(data, b.ty(indices), axis)?;
    let output = data.with_dims(&[&data.dims[..axis], b.dims(indices), &data.dims[axis + 1..]].concat());
    let (_, size, inner) = data.around(axis);
    if let Some(index) = b.known(indices).filter(|index| index.ty().count() == 1) {
        let index = resolve_index(index.view().scalar_i64()?, size, axis)?;
        let part = slice(b, x, axis, index..index + 1)?;
        return reshape(b, part, &output.dims);
    }
    b.add(Op::Other("index_select"), [x, indices], gathering(addressing, output, size * inner))
}

/// Each index replaces the coordinate along `axis` of its own position. This is PyTorch's `gather`.
pub fn gather_elements(b: &mut Builder, x: Value, indices: Value, axis: usize) -> Result<Value> {
    let addressing = Addressing::elements(b.ty(x), b.ty(indices), axis)?;
    let kernel = gathering(addressing, b.ty(x).with_dims(b.dims(indices)), b.ty(x).count());
    b.add(Op::Other("gather_elements"), [x, indices], kernel)
}

/// The last axis of `indices` holds coordinates, which address the axes after the first `batch_dims`.
pub fn gather_nd(b: &mut Builder, x: Value, indices: Value, batch_dims: usize) -> Result<Value> {
    let (addressing, output) = Addressing::tuples(b.ty(x), b.ty(indices), batch_dims)?;
    b.add(Op::Other("gather_nd"), [x, indices], gathering(addressing, output, b.ty(x).count()))
}

/// The choice at `index`. The index decides the result's shape, unless all choices have one type.
pub fn choose(b: &mut Builder, index: Value, choices: &[Value]) -> Result<Value> {
    let count = choices.len();
    if b.known(index).is_some() || count == 0 || choices.iter().any(|&choice| b.ty(choice) != b.ty(choices[0])) {
        return Ok(choices[resolve_index(b.contents(index)?.view().scalar_i64()?, count, 0)?]);
    }
    let kernel = Kernel::new([b.ty(choices[0]).clone()], move |io| {
        let chosen = io.tensor(1 + resolve_index(io.tensor(0).scalar_i64()?, count, 0)?);
        io.tensor_mut(0).bytes.copy_from_slice(chosen.bytes);
        Ok(())
    });
    b.add(Op::Other("choose"), [&[index], choices].concat(), kernel)
}

fn gathering(addressing: Addressing, output: TensorType, block: usize) -> Kernel {
    let run = addressing.run;
    addressing
        .kernel(output, move |io, offsets| take_runs(io.workers, io.tensor(0), block, offsets, run, io.tensor_mut(0)))
}

/// From each `block` of elements of the data in turn, takes the `run` elements at each of `offsets`.
pub(super) fn take_runs(
    workers: Workers,
    data: TensorRef<'_>,
    block: usize,
    offsets: &[u64],
    run: usize,
    output: TensorMut<'_>,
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
