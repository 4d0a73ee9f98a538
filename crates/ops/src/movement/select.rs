//! Operators that keep some elements, and drop, clear or reverse others.

use kernels::strided::BYTES_PER_OPERATION;
use tensor::{DType, Dims, Error, Result, Tensor, TensorRef, TensorType, dispatch, ensure, try_collect};

use super::gather::take_runs;
use super::indices::{advance, check_index_type};
use crate::engine::{Builder, Deferred, Kernel, Value};
use crate::op::Op;

/// The flat positions of the elements that are not zero.
fn non_zero_positions(view: TensorRef<'_>) -> Result<Vec<usize>> {
    dispatch!(all, view.dtype(), T => {
        let numbered = view.data::<T>().iter().enumerate();
        try_collect(numbered.filter(|(_, value)| **value != T::default()).map(|(position, _)| position))
    })
}

/// The coordinates of the elements that are not zero, with a row for each axis. A scalar counts as a vector of one.
pub fn non_zero(b: &mut Builder, x: Value) -> Result<Deferred> {
    let dims = if b.rank(x) == 0 { Dims::from_elem(1, 1) } else { b.ty(x).dims.clone() };
    let kernel = Kernel::dynamic(move |io| {
        let (positions, last) = (non_zero_positions(io.tensor(0))?, dims.len() - 1);
        let found = positions.len();
        let coordinates = Tensor::build(TensorType::new(DType::I64, &[dims.len(), found]), |output| {
            let output = output.into_data::<i64>();
            let (mut row, mut row_start) = (Dims::from_elem(0, last), 0);
            for (column, &position) in positions.iter().enumerate() {
                while position >= row_start + dims[last] {
                    advance(&mut row, &dims);
                    row_start += dims[last];
                }
                row.iter()
                    .enumerate()
                    .for_each(|(axis, &coordinate)| output[axis * found + column] = coordinate as i64);
                output[last * found + column] = (position - row_start) as i64;
            }
            Ok(())
        })?;
        Ok(vec![coordinates])
    });
    b.add_deferred(Op::Other("non_zero"), [x], kernel)
}

/// Keeps the slices along an axis for which the condition holds.
pub fn compress(b: &mut Builder, x: Value, condition: Value, axis: usize) -> Result<Deferred> {
    ensure!(b.dtype(condition) == DType::Bool, "the condition must be bool, not {}", b.ty(condition));
    let (shape, (_, size, inner)) = (b.ty(x).clone(), b.ty(x).around(axis));
    let kernel = Kernel::dynamic(move |io| {
        let kept = non_zero_positions(io.tensor(1))?.into_iter().take_while(|&index| index < size);
        let offsets = try_collect(kept.map(|index| (index * inner) as u64))?;
        let mut output = shape.clone();
        output.dims[axis] = offsets.len();
        Ok(vec![Tensor::build(output, |output| {
            take_runs(io.workers, io.tensor(0), size * inner, &offsets, inner, output)
        })?])
    });
    b.add_deferred(Op::Other("compress"), [x, condition], kernel)
}

/// Keeps the upper or lower triangle of each matrix, from a diagonal on, and clears the rest.
pub fn triangle(b: &mut Builder, x: Value, diagonal: Option<Value>, upper: bool) -> Result<Value> {
    let data = b.ty(x);
    let [.., rows, columns] = data.dims[..] else {
        return Err(Error::invalid(format!("{data} has fewer than 2 dims")));
    };
    if let Some(diagonal) = diagonal.map(|diagonal| b.ty(diagonal)) {
        ensure!(diagonal.count() == 1 && diagonal.dtype.is_integer(), "k must be a single integer, not {diagonal}");
    }
    let width = data.dtype.size();
    let kernel = Kernel::new([data.clone()], move |io| {
        let diagonal = io.optional_tensor(1).map_or(Ok(0), |diagonal| diagonal.scalar_i64())?;
        let (input, row_bytes) = (io.tensor(0).bytes, columns * width);
        io.workers.for_cost(input.len() / BYTES_PER_OPERATION).rows(
            io.tensor_mut(0).bytes,
            row_bytes,
            1,
            &|first, part| {
                for (row, target) in (first..).zip(part.chunks_mut(row_bytes)) {
                    let edge = diagonal.saturating_add((row % rows) as i64 + i64::from(!upper));
                    let edge = edge.clamp(0, columns as i64) as usize * width;
                    let (kept, cleared) = if upper { (edge..row_bytes, 0..edge) } else { (0..edge, edge..row_bytes) };
                    target[kept.clone()].copy_from_slice(&input[row * row_bytes..][kept]);
                    target[cleared].fill(0);
                }
            },
        );
        Ok(())
    });
    b.add(Op::Other("triangle"), [Some(x), diagonal], kernel)
}

/// Reverses the first `lengths[i]` steps of sequence `i`. The first two axes are those of time and of the batch.
pub fn reverse_sequence(b: &mut Builder, x: Value, lengths: Value, batch_first: bool) -> Result<Value> {
    let (data, lens) = (b.ty(x), b.ty(lengths));
    ensure!(data.rank() >= 2, "{data} has fewer than 2 dims");
    let (steps, batches) = (data.dims[usize::from(batch_first)], data.dims[usize::from(!batch_first)]);
    check_index_type(lens)?;
    ensure!(lens.dims[..] == [batches], "sequence_lens {lens} must have an entry for each of {batches} batches");
    let entry = data.around(1).2 * data.dtype.size();
    let (step_stride, batch_stride) = if batch_first { (entry, steps * entry) } else { (batches * entry, entry) };
    let kernel = Kernel::new([data.clone()], move |io| {
        let (input, output) = (io.tensor(0).bytes, io.tensor_mut(0).bytes);
        for (batch, len) in io.tensor(1).to_i64s()?.into_iter().enumerate() {
            ensure!((0..=steps as i64).contains(&len), "sequence length {len} is out of range for {steps} steps");
            for step in 0..steps {
                let source = (len as usize).checked_sub(step + 1).unwrap_or(step);
                let (from, to) =
                    (batch * batch_stride + source * step_stride, batch * batch_stride + step * step_stride);
                output[to..][..entry].copy_from_slice(&input[from..][..entry]);
            }
        }
        Ok(())
    });
    b.add(Op::Other("reverse_sequence"), [x, lengths], kernel)
}
