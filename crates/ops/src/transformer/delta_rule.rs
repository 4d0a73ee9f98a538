//! The gated delta rule over sequences that lie end to end, with their states in a pool.

use bytemuck::{cast_slice, cast_slice_mut};
use parking_lot::Mutex;
use tensor::{DType, Result, ensure};

use super::grouped::ranges;
use crate::elementwise::cast;
use crate::elementwise::convert::conversion;
use crate::engine::{Builder, Io, Kernel, Value};
use crate::layers::dot;
use crate::op::Op;
use crate::util::{each_row, product, zeros};
use crate::validate::{checked_index, dims_of, expect_dims};

#[derive(Clone, Copy)]
pub struct DeltaRule {
    /// The queries and the keys are `[tokens, key heads, key width]`, and the values `[tokens, heads, value width]`.
    pub vectors: [Value; 3],
    /// The rate of each update, `[tokens, heads]`.
    pub beta: Value,
    /// The logarithms of the share of the state that is kept: for each head, and for each element of its key.
    pub decays: [Option<Value>; 2],
    /// `[slots, heads, value width, key width]`.
    pub states: Value,
    /// The number of tokens in each sequence.
    pub lengths: Value,
    /// The slot that receives the state after each token. Without it, each sequence has the slot with its own number.
    pub slots: Option<Value>,
    /// A sequence starts from the slot of its token with this number, counted from 1. The default is its first token.
    pub accepted: Option<Value>,
    pub scale: f32,
}

/// The new states, and the float32 results with the dims of the values.
pub fn gated_delta_rule(b: &mut Builder, rule: DeltaRule) -> Result<[Value; 2]> {
    let DeltaRule { vectors: [queries, keys, values], beta, decays, states, lengths, slots, accepted, scale } = rule;
    let ([tokens, key_heads, width], [pool, heads, value_width, _]) =
        (dims_of(b.ty(queries), "the queries")?, dims_of(b.ty(states), "the states")?);
    let [sequences] = dims_of(b.ty(lengths), "the lengths")?;
    ensure!(
        key_heads > 0 && heads.is_multiple_of(key_heads),
        "{key_heads} key heads do not divide {heads} value heads"
    );
    ensure!(width > 0 && pool > 0, "the states {} must not be empty", b.ty(states));
    expect_dims(b, states, "the states", &[if slots.is_some() { pool } else { sequences }, heads, value_width, width])?;
    expect_dims(b, keys, "the keys", &[tokens, key_heads, width])?;
    expect_dims(b, values, "the values", &[tokens, heads, value_width])?;
    expect_dims(b, beta, "beta", &[tokens, heads])?;
    expect_dims(b, decays[0], "the decay", &[tokens, heads])?;
    expect_dims(b, decays[1], "the decay of the keys", &[tokens, heads, width])?;
    expect_dims(b, slots, "the slots", &[tokens])?;
    expect_dims(b, accepted, "the accepted tokens", &[sequences])?;
    let mut inputs = vec![Some(states), Some(lengths), slots, accepted];
    for input in [Some(queries), Some(keys), Some(values), Some(beta), decays[0], decays[1]] {
        inputs.push(input.map(|input| cast(b, input, DType::F32)).transpose()?);
    }
    let outputs = [b.ty(states).clone(), b.ty(values).with_dtype(DType::F32)];
    let results =
        b.add_many(Op::Other("gated_delta_rule"), inputs, Kernel::new(outputs, move |io| run(io, scale)).updating(0))?;
    Ok([results[0], results[1]])
}

fn run(io: &mut Io<'_>, scale: f32) -> Result<()> {
    let (states, results) = (io.tensor_mut(0), io.output::<f32>(1));
    let ([pool, heads, value_width, width], [tokens, key_heads, _]) =
        (dims_of(states.ty, "the states")?, dims_of(io.tensor(4).ty, "the queries")?);
    let (dtype, indices) = (states.ty.dtype, |input| io.optional_tensor(input).map(|list| list.to_i64s()).transpose());
    let (sequences, slots, accepted) = (ranges(&io.tensor(1).to_i64s()?, true, tokens)?, indices(2)?, indices(3)?);
    let ([queries, keys, values, beta], [decay, key_decay]) =
        ([4, 5, 6, 7].map(|at| io.input::<f32>(at)), [8, 9].map(|at| io.optional::<f32>(at)));
    let (widen, round, bytes) =
        (conversion(dtype, DType::F32)?, conversion(DType::F32, dtype)?, dtype.bytes_of(value_width * width));
    results.fill(0.0);
    let (states, results, control) = (Mutex::new(states.bytes), Mutex::new(results), io.control);
    // Each task takes one head through all sequences, so tasks never share a state.
    each_row(io.workers, &mut zeros::<u8>(&[heads])?, 1, product(&[4, tokens, value_width, width]), &|head, _| {
        let (mut state, mut result, mut kept) =
            (zeros::<f32>(&[value_width, width])?, zeros::<f32>(&[value_width])?, zeros::<f32>(&[width])?);
        for (number, range) in sequences.iter().enumerate().filter(|(_, range)| !range.is_empty()) {
            control.check()?;
            let place = |token: usize| {
                let slot = slots.as_ref().map_or(Ok(number), |slots| checked_index("slot", slots[token], pool))?;
                Result::Ok((slot * heads + head) * bytes..(slot * heads + head + 1) * bytes)
            };
            let first = checked_index(
                "accepted token",
                accepted.as_ref().map_or(0, |it| it[number].saturating_sub(1)),
                range.len(),
            )?;
            widen(&states.lock()[place(range.start + first)?], cast_slice_mut(&mut state));
            for token in range.clone() {
                let (own, shared) = (token * heads + head, (token * key_heads + head / (heads / key_heads)) * width);
                let (query, key, common) =
                    (&queries[shared..][..width], &keys[shared..][..width], decay.map_or(0.0, |it| it[own]));
                match key_decay {
                    Some(logs) => {
                        kept.iter_mut().zip(&logs[own * width..]).for_each(|(kept, log)| *kept = (common + log).exp())
                    }
                    None => kept.fill(common.exp()),
                }
                for ((row, result), value) in
                    state.chunks_exact_mut(width).zip(&mut result).zip(&values[own * value_width..])
                {
                    row.iter_mut().zip(&kept).for_each(|(x, kept)| *x *= kept);
                    let change = beta[own] * (value - dot(row, key));
                    row.iter_mut().zip(key).for_each(|(x, key)| *x += change * key);
                    *result = dot(row, query) * scale;
                }
                results.lock()[own * value_width..][..value_width].copy_from_slice(&result);
                if slots.is_some() || token + 1 == range.end {
                    round(cast_slice(&state), &mut states.lock()[place(token)?]);
                }
            }
        }
        Ok(())
    })
}
