//! Operators that keep some elements and drop, clear or reverse others: NonZero, Compress, Trilu and ReverseSequence.

use super::gather::take_runs;
use super::indices::{advance, check_index_type};
use crate::{Attributes, Call, Kernel};
use kernels::strided::BYTES_PER_OPERATION;
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Dims, Error, Result, Tensor, TensorType, View, try_collect};

/// The data's type and the `axis` attribute; with no such attribute, the data is taken as flat.
pub(super) fn along_or_flat(data: &TensorType, attributes: &Attributes) -> Result<(TensorType, usize)> {
    match attributes.int("axis")? {
        Some(axis) => Ok((data.clone(), data.axis(axis)?)),
        None => Ok((data.with_dims(&[data.count()]), 0)),
    }
}

/// The flat positions of the elements that are not zero.
fn occupied(view: View<'_>) -> Result<Vec<usize>> {
    dispatch!(all, view.dtype(), T => {
        let numbered = view.data::<T>().iter().enumerate();
        try_collect(numbered.filter(|(_, value)| **value != T::default()).map(|(position, _)| position))
    })
}

pub fn non_zero(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    // ONNX Runtime takes a scalar as a vector of one.
    let dims = if data.rank() == 0 { Dims::from_elem(1, 1) } else { data.dims.clone() };
    Ok(Kernel::dynamic(move |io| {
        let (positions, last) = (occupied(io.view(0))?, dims.len() - 1);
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
    }))
}

pub fn compress(call: &Call<'_>) -> Result<Kernel> {
    let (shape, axis) = along_or_flat(call.input(0)?, call.attributes)?;
    let condition = call.input(1)?;
    ensure!(condition.dtype == DType::Bool, "the condition must be bool, not {condition}");
    let (_, size, inner) = shape.around(axis);
    Ok(Kernel::dynamic(move |io| {
        let kept = occupied(io.view(1))?.into_iter().take_while(|&index| index < size);
        let offsets = try_collect(kept.map(|index| (index * inner) as u64))?;
        let mut output = shape.clone();
        output.dims[axis] = offsets.len();
        Ok(vec![Tensor::build(output, |output| {
            take_runs(io.workers, io.view(0), size * inner, &offsets, inner, output)
        })?])
    }))
}

pub fn trilu(call: &Call<'_>) -> Result<Kernel> {
    let data = call.input(0)?;
    let [.., rows, columns] = data.dims[..] else {
        return Err(Error::invalid(format!("{data} has fewer than 2 dims")));
    };
    if let Some(diagonal) = call.optional(1) {
        ensure!(diagonal.count() == 1 && diagonal.dtype.is_integer(), "k must be a single integer, not {diagonal}");
    }
    let (upper, width) = (call.attributes.flag_or("upper", true)?, data.dtype.size());
    Ok(Kernel::new([data.clone()], move |io| {
        let diagonal = io.optional_view(1).map_or(Ok(0), |diagonal| diagonal.scalar_i64())?;
        let (input, row_bytes) = (io.view(0).bytes, columns * width);
        io.workers.for_cost(input.len() / BYTES_PER_OPERATION).rows(
            io.view_mut(0).bytes,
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
    }))
}

pub fn reverse_sequence(call: &Call<'_>) -> Result<Kernel> {
    let (data, lens) = (call.input(0)?, call.input(1)?);
    let axes = (call.attributes.int_or("time_axis", 0)?, call.attributes.int_or("batch_axis", 1)?);
    ensure!(
        matches!(axes, (0, 1) | (1, 0)),
        "time_axis and batch_axis are {axes:?}, but must be 0 and 1 in some order"
    );
    ensure!(data.rank() >= 2, "{data} has fewer than 2 dims");
    let (steps, batches) = (data.dims[axes.0 as usize], data.dims[axes.1 as usize]);
    check_index_type(lens)?;
    ensure!(lens.dims[..] == [batches], "sequence_lens {lens} must have an entry for each of {batches} batches");
    let entry = data.around(1).2 * data.dtype.size();
    let (step_stride, batch_stride) = if axes.0 == 0 { (batches * entry, entry) } else { (entry, steps * entry) };
    Ok(Kernel::new([data.clone()], move |io| {
        let (input, output) = (io.view(0).bytes, io.view_mut(0).bytes);
        for (batch, len) in io.view(1).to_i64s()?.into_iter().enumerate() {
            ensure!((0..=steps as i64).contains(&len), "sequence length {len} is out of range for {steps} steps");
            for step in 0..steps {
                let source = (len as usize).checked_sub(step + 1).unwrap_or(step);
                let (from, to) =
                    (batch * batch_stride + source * step_stride, batch * batch_stride + step * step_stride);
                output[to..][..entry].copy_from_slice(&input[from..][..entry]);
            }
        }
        Ok(())
    }))
}
