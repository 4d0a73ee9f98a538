//! What the layers share: checked attributes and inputs, buffers that can fail, and steps of expansions.

use std::ops::Range;

use parking_lot::Mutex;

use crate::{Attributes, Call, Expansion, Kernel, Term};
use sys::pool::Workers;
use tensor::ensure;
use tensor::{DType, Element, Result, try_collect};

/// The largest kernel size, stride, pad or count that an attribute may hold, so that a product of two cannot overflow.
const MAX_SIZE: i64 = i32::MAX as i64;

/// A buffer whose size comes from a model, and so may be more than the machine has.
pub fn filled<T: Clone>(dims: &[usize], value: T) -> Result<Vec<T>> {
    try_collect(std::iter::repeat_n(value, product(dims)))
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

/// Checks the dims of an input, if it is present.
pub fn expect_dims(call: &Call<'_>, index: usize, name: &str, dims: &[usize]) -> Result<()> {
    if let Some(ty) = call.optional(index) {
        ensure!(ty.dims[..] == *dims, "{name} must have dims {dims:?}, but is {ty}");
    }
    Ok(())
}

pub fn expect_dtype(call: &Call<'_>, index: usize, name: &str, dtype: DType) -> Result<()> {
    if let Some(ty) = call.optional(index) {
        ensure!(ty.dtype == dtype, "{name} must be {dtype}, but is {ty}");
    }
    Ok(())
}

/// An index that came with the data.
pub fn checked_index(name: &str, index: i64, count: usize) -> Result<usize> {
    ensure!((0..count as i64).contains(&index), "{name} {index} is out of range: there are {count}");
    Ok(index as usize)
}

pub fn slice(graph: &mut Expansion, term: Term, axis: usize, range: Range<usize>, step: usize) -> Result<Term> {
    let [start, end, axis, step] = [range.start, range.end, axis, step].map(|value| graph.ints([value as i64]));
    graph.apply("Slice", &[term, start, end, axis, step])
}

pub fn concat(graph: &mut Expansion, terms: &[Term], axis: i64) -> Result<Term> {
    graph.apply_with("Concat", terms, Attributes::default().with("axis", axis))
}

pub fn scaled(graph: &mut Expansion, term: Term, factor: f64) -> Result<Term> {
    if factor == 1.0 {
        return Ok(term);
    }
    let factor = graph.scalar(term, factor)?;
    graph.apply("Mul", &[term, factor])
}

/// Expands a call into the same operator with some of its inputs cast to `working`, and its outputs to `results`.
pub fn computed_in(
    call: &Call<'_>,
    op_type: &'static str,
    working: DType,
    cast_inputs: Range<usize>,
    results: &[DType],
) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let mut inputs: Vec<_> = (0..call.inputs.len()).map(|index| graph.optional(index)).collect();
    for term in inputs.iter_mut().flatten().filter(|term| cast_inputs.contains(&term.0)) {
        *term = graph.cast(*term, working)?;
    }
    let outputs = graph.node(op_type, inputs, call.attributes.clone(), call.outputs.max(1))?;
    let outputs = outputs.into_iter().zip(results).map(|(term, &dtype)| graph.cast(term, dtype));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    graph.finish(&outputs)
}
