//! The layers of linear-attention models, which carry a state of fixed size from token to token.

use super::matmul::Product;
use super::support::{checked_size, computed_in, concat, each_row, expect_dims, product, size_attribute, slice, zeros};
use crate::arguments::{choice, dims_of};
use crate::{Attributes, Call, Expansion, Io, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Result};

#[derive(Clone, Copy)]
struct LinearAttention {
    tokens: usize,
    query_heads: usize,
    key_heads: usize,
    state_heads: usize,
    output_heads: usize,
    key_width: usize,
    value_width: usize,
    scale: f32,
    keeps_states: bool,
}

pub fn linear_attention(call: &Call<'_>) -> Result<Kernel> {
    let (query, value, dtype) = (call.input(0)?, call.input(2)?, call.shared_dtype([0, 1, 2, 4, 5])?);
    let state_dtype = call.optional(3).map_or(dtype, |state| state.dtype);
    ensure!(dtype.is_float() && state_dtype.is_float(), "the inputs must be floating-point");
    if [dtype, state_dtype] != [DType::F32; 2] {
        return computed_in(call, "LinearAttention", DType::F32, 0..6, &[dtype, state_dtype, state_dtype]);
    }
    let heads = |name: &str| checked_size(name, call.attributes.required(name, Attributes::int)?, 1);
    let (query_heads, key_heads) = (heads("q_num_heads")?, heads("kv_num_heads")?);
    let (state_heads, output_heads) = match size_attribute(call.attributes, "v_num_heads", 0)? {
        0 => (key_heads, query_heads),
        value_heads => (value_heads, value_heads),
    };
    let nested = output_heads.is_multiple_of(key_heads) && [key_heads, output_heads].contains(&query_heads);
    ensure!(nested, "{query_heads} query, {key_heads} key and {state_heads} value heads do not go together");
    let ([batch, tokens, queries], [_, _, values]) = (dims_of(query, "the query")?, dims_of(value, "the value")?);
    let (key_width, value_width) = (queries / query_heads, values / state_heads);
    ensure!(key_width > 0 && value_width > 0, "{query} or {value} is narrower than its number of heads");
    call.input(1)?;
    expect_dims(call, 0, "the query", &[batch, tokens, query_heads * key_width])?;
    expect_dims(call, 1, "the key", &[batch, tokens, key_heads * key_width])?;
    expect_dims(call, 2, "the value", &[batch, tokens, state_heads * value_width])?;
    expect_dims(call, 3, "the past state", &[batch, state_heads, key_width, value_width])?;
    let rules =
        [("gated_delta", [true; 2]), ("gated", [true, false]), ("delta", [false, true]), ("linear", [false; 2])];
    let wanted = choice(call.attributes, "update_rule", &rules)?;
    let gates = [(4, "decay", product(&[state_heads, key_width])), (5, "beta", 1)];
    for ((index, name, other_width), wanted) in gates.into_iter().zip(wanted) {
        let gate = call.optional(index);
        ensure!(gate.is_some() == wanted, "'{name}' must be given just when the update rule uses it");
        let per_head = gate.is_some_and(|gate| gate.dims.last() == Some(&state_heads));
        expect_dims(call, index, name, &[batch, tokens, if per_head { state_heads } else { other_width }])?;
    }
    let scale = Some(call.attributes.float_or("scale", 0.0)?).filter(|&scale| scale != 0.0);
    let (scale, keeps_states) = (scale.unwrap_or(1.0 / (key_width as f32).sqrt()), call.outputs > 2);
    let mut outputs = vec![
        query.with_dims(&[batch, tokens, product(&[output_heads, value_width])]),
        query.with_dims(&[batch, state_heads, key_width, value_width]),
    ];
    outputs.extend(keeps_states.then(|| query.with_dims(&[batch, tokens, state_heads, key_width, value_width])));
    let layer = LinearAttention {
        tokens,
        query_heads,
        key_heads,
        state_heads,
        output_heads,
        key_width,
        value_width,
        scale,
        keeps_states,
    };
    Ok(Kernel::new(outputs, move |io| layer.run(io)))
}

/// One head of one sequence: its state, and its share of each token's outputs.
struct Head<'a> {
    state: &'a mut [f32],
    outputs: Vec<&'a mut [f32]>,
    snapshots: Vec<&'a mut [f32]>,
}

impl LinearAttention {
    fn run(&self, io: &mut Io<'_>) -> Result<()> {
        let Self { tokens, state_heads, key_width, value_width, .. } = *self;
        let (readers, state_len) = (self.output_heads / state_heads, key_width * value_width);
        let states = io.output::<f32>(1);
        match io.optional(3) {
            Some(past) => states.copy_from_slice(past),
            None => states.fill(0.0),
        }
        let start = |state| Head { state, outputs: Vec::new(), snapshots: Vec::new() };
        let mut heads: Vec<Head<'_>> = states.chunks_mut(state_len).map(start).collect();
        let owner = |part: usize| part / (tokens * state_heads) * state_heads + part % state_heads;
        for (part, output) in io.output(0).chunks_mut(readers * value_width).enumerate() {
            heads[owner(part)].outputs.push(output);
        }
        if self.keeps_states {
            for (part, snapshot) in io.output(2).chunks_mut(state_len).enumerate() {
                heads[owner(part)].snapshots.push(snapshot);
            }
        }
        let [queries, keys, values] = [0, 1, 2].map(|index| io.input::<f32>(index));
        let gate = |index: usize| io.optional_view(index).map(|view| (view.data::<f32>(), view.ty.dims[2]));
        let (decay, beta, alone) = (gate(4), gate(5), io.workers.at_most(1));
        each_row(io.workers, &mut heads, 1, product(&[tokens, state_len, 4]), &|index, heads| {
            let (Head { state, outputs, snapshots }, head) = (&mut heads[0], index % state_heads);
            let mut recalled = zeros::<f32>(&[value_width])?;
            let read = |left: &[f32], state: &[f32], sums: &mut [f32]| {
                sums.fill(0.0);
                Product { left, right: state, depth: key_width, columns: value_width }.add_to(alone, sums, value_width);
            };
            for (step, output) in outputs.iter_mut().enumerate() {
                let token = index / state_heads * tokens + step;
                let own = |heads: usize| token * heads + head * heads / state_heads;
                let key = &keys[own(self.key_heads) * key_width..][..key_width];
                let mut update = values[own(state_heads) * value_width..][..value_width].to_vec();
                if let Some((decay, width)) = decay {
                    let rates = &decay[own(width)..][..width / state_heads];
                    for (part, rate) in state.chunks_mut(state_len / rates.len()).zip(rates) {
                        let kept = rate.exp();
                        part.iter_mut().for_each(|value| *value *= kept);
                    }
                }
                if let Some((beta, width)) = beta {
                    read(key, state, &mut recalled);
                    let rate = beta[own(width)];
                    update.iter_mut().zip(&recalled).for_each(|(value, old)| *value = rate * (*value - old));
                }
                Product { left: key, right: &update, depth: 1, columns: value_width }.add_to(alone, state, value_width);
                read(&queries[own(self.query_heads) * key_width..], state, output);
                output.iter_mut().for_each(|value| *value *= self.scale);
                if let Some(snapshot) = snapshots.get_mut(step) {
                    snapshot.copy_from_slice(state);
                }
            }
            Ok(())
        })
    }
}

pub fn causal_conv_with_state(call: &Call<'_>) -> Result<Kernel> {
    let [batch, channels, length] = dims_of(call.input(0)?, "the input")?;
    let [_, _, kernel] = dims_of(call.input(1)?, "the weights")?;
    let (kernel, dilation) =
        (checked_size("kernel", kernel as i64, 1)?, size_attribute(call.attributes, "dilation", 1)?);
    let history = (kernel - 1) * dilation;
    let gated = choice(call.attributes, "activation", &[("none", false), ("silu", true), ("swish", true)])?;
    expect_dims(call, 1, "the weights", &[channels, 1, kernel])?;
    expect_dims(call, 3, "the past state", &[batch, channels, history])?;
    let mut graph = Expansion::new(call);
    let samples = if let Some(past) = graph.optional(3) {
        concat(&mut graph, &[past, Term(0)], 2)?
    } else {
        let pads = graph.ints([0, 0, history as i64, 0, 0, 0]);
        graph.apply("Pad", &[Term(0), pads])?
    };
    let mut output = Term(0);
    if length > 0 && channels > 0 {
        let attributes = Attributes::default().with("group", channels as i64).with("dilations", vec![dilation as i64]);
        output = graph.node("Conv", vec![Some(samples), Some(Term(1)), graph.optional(2)], attributes, 1)?[0];
    }
    if gated {
        let gate = graph.apply("Sigmoid", &[output])?;
        output = graph.apply("Mul", &[output, gate])?;
    }
    let state = slice(&mut graph, samples, 2, length..length + history, 1)?;
    graph.finish(&[output, state])
}
