//! Operators that give indices: places in sorted rows, and the sources of repeated slices.

use tensor::{DType, Result, TensorType, dispatch, ensure};

use super::sort::sort_key;
use crate::elementwise::cast;
use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;

/// The int64 place at which each value would keep a row in order: before its equals, or after them if `right`.
///
/// `sorted` is one row for all values, or has a row for each row of the values. NaN is above all else.
pub fn search_sorted(b: &mut Builder, sorted: Value, values: Value, right: bool) -> Result<Value> {
    let (dtype, rows, wanted) = (b.shared_dtype([sorted, values])?, b.ty(sorted), b.ty(values));
    let batch = |ty: &TensorType| ty.dims.split_last().map(|(_, batch)| batch.to_vec());
    let fits = rows.rank() == 1 || rows.rank() > 1 && batch(rows) == batch(wanted);
    ensure!(fits, "the sorted rows {rows} must be a vector, or differ from the values {wanted} only in the last dim");
    let len = rows.dims[rows.rank() - 1];
    let per_row = if rows.rank() == 1 { wanted.count() } else { wanted.dims[wanted.rank() - 1] };
    let kernel = Kernel::new([wanted.with_dtype(DType::I64)], move |io| {
        dispatch!(all, dtype, T => {
            let (rows, values) = (io.input::<T>(0), io.input::<T>(1));
            io.workers.rows(io.output::<i64>(0), 1, 32, &|first, places| {
                for (position, place) in (first..).zip(places) {
                    let (row, key) = (&rows[position / per_row * len..][..len], sort_key(values[position]));
                    // As in PyTorch, a value that is NaN goes after all entries.
                    let is_after = right || dtype.is_float() && key == u64::MAX;
                    *place = row.partition_point(|&entry| sort_key(entry) < key || is_after && sort_key(entry) == key) as i64;
                }
            });
            Ok(())
        })
    });
    b.add(Op::Other("search_sorted"), [sorted, values], kernel)
}

/// An int64 vector that holds each index `i` as often as `repeats[i]` says. The run fails unless that makes `total`.
pub fn repeated_indices(b: &mut Builder, repeats: Value, total: usize) -> Result<Value> {
    let repeats = cast(b, repeats, DType::I64)?;
    let kernel = Kernel::new([TensorType::new(DType::I64, &[total])], move |io| {
        let (repeats, mut rest) = (io.input::<i64>(0), io.output::<i64>(0));
        ensure!(repeats.iter().all(|&times| times >= 0), "repeats has a negative entry");
        let sum: i128 = repeats.iter().map(|&times| i128::from(times)).sum();
        ensure!(sum == total as i128, "repeats add up to {sum}, but the output has room for {total}");
        for (index, &times) in (0..).zip(repeats) {
            rest.split_off_mut(..times as usize).expect("the sum was checked").fill(index);
        }
        Ok(())
    });
    b.add(Op::Other("repeated_indices"), [repeats], kernel)
}
