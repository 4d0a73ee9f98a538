//! What reference kernels share: allocations that can fail, and work on rows in parallel.

use parking_lot::Mutex;
use sys::pool::Workers;
use tensor::{Element, Error, Result};

/// A buffer whose size comes from a model, and so may be more than the machine has.
pub fn filled<T: Clone>(dims: &[usize], value: T) -> Result<Vec<T>> {
    let count = product(dims);
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(count).map_err(|_| Error::out_of_memory(count.saturating_mul(size_of::<T>())))?;
    buffer.resize(count, value);
    Ok(buffer)
}

pub fn zeros<T: Element>(dims: &[usize]) -> Result<Vec<T>> {
    filled(dims, T::default())
}

/// Saturates, as it also serves for costs and for sizes that are yet to be checked.
pub fn product(factors: &[usize]) -> usize {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor))
}

/// Calls `work(index, row)` on every row of `items`, in parallel when that pays. `cost` is the work per item.
pub fn each_row<T: Send>(
    workers: Workers,
    items: &mut [T],
    row_len: usize,
    cost: usize,
    work: &(dyn Fn(usize, &mut [T]) -> Result<()> + Sync),
) -> Result<()> {
    let outcome = Mutex::new(Ok(()));
    workers.rows(items, row_len, cost, &|first, rows| {
        if let Err(error) = (first..).zip(rows.chunks_mut(row_len)).try_for_each(|(index, row)| work(index, row)) {
            *outcome.lock() = Err(error);
        }
    });
    outcome.into_inner()
}
