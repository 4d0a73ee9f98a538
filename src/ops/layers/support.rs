//! What the layers share: arithmetic over any number type, checked attributes, and buffers that can fail.

use num_traits::Float;
use parking_lot::Mutex;

use crate::ensure;
use crate::kernels::pool::Workers;
use crate::ops::{Attributes, Call};
use crate::tensor::{Element, Error, Result, TensorType};

/// The largest kernel size, stride, pad or count that an attribute may hold, so that a product of two cannot overflow.
const MAX_SIZE: i64 = i32::MAX as i64;

/// An element with sums and products. Integers wrap.
pub trait Number: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! numbers {
    ($add:path, $multiply:path, $($rust:ty),*) => {$(
        impl Number for $rust {
            #[inline]
            fn plus(self, other: Self) -> Self {
                $add(self, other)
            }
            #[inline]
            fn times(self, other: Self) -> Self {
                $multiply(self, other)
            }
        }
    )*};
}

numbers!(std::ops::Add::add, std::ops::Mul::mul, f32, f64);
numbers!(Self::wrapping_add, Self::wrapping_mul, u32, u64);

pub trait Real: Number + Float {}
impl Real for f32 {}
impl Real for f64 {}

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

pub fn checked_size(name: &str, value: i64, least: usize) -> Result<usize> {
    ensure!((least as i64..=MAX_SIZE).contains(&value), "'{name}' must be from {least} to {MAX_SIZE}, not {value}");
    Ok(value as usize)
}

/// A count that defaults to its least value.
pub fn size_attribute(attributes: &Attributes, name: &str, least: usize) -> Result<usize> {
    checked_size(name, attributes.int_or(name, least as i64)?, least)
}

pub fn checked_sizes(name: &str, values: &[i64], count: usize, least: usize) -> Result<Vec<usize>> {
    ensure!(values.len() == count, "'{name}' must have {count} values, not {values:?}");
    values.iter().map(|&value| checked_size(name, value, least)).collect()
}

/// A list of sizes, each of which defaults to its least value.
pub fn sizes_attribute(attributes: &Attributes, name: &str, count: usize, least: usize) -> Result<Vec<usize>> {
    match attributes.ints(name)? {
        None | Some([]) => Ok(vec![least; count]),
        Some(values) => checked_sizes(name, values, count, least),
    }
}

/// The meaning of a string attribute. The first choice is the default.
pub fn choice<T: Copy>(attributes: &Attributes, name: &str, choices: &[(&str, T)]) -> Result<T> {
    let text = attributes.text_or(name, choices[0].0)?;
    let found = choices.iter().find(|(word, _)| *word == text);
    found.map(|(_, meaning)| *meaning).ok_or_else(|| Error::unsupported(format!("{name} '{text}' is not supported")))
}

/// The dims of an input that must have exactly `RANK`.
pub fn dims_of<const RANK: usize>(ty: &TensorType, name: &str) -> Result<[usize; RANK]> {
    ty.dims[..].try_into().map_err(|_| Error::invalid(format!("{name} must have {RANK} dims, but is {ty}")))
}

/// Checks the dims of an input, if it is present.
pub fn expect_dims(call: &Call<'_>, index: usize, name: &str, dims: &[usize]) -> Result<()> {
    if let Some(ty) = call.optional(index) {
        ensure!(ty.dims[..] == *dims, "{name} must have dims {dims:?}, but is {ty}");
    }
    Ok(())
}
