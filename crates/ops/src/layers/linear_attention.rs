//! The layers of linear-attention models, which carry a state of fixed size from token to token.

use tensor::{DType, Result, TensorType, ensure};

use super::conv::{ConvOptions, convolution};
use super::matmul::Product;
use super::window_options::WindowOptions;
use crate::elementwise::cast;
use crate::engine::{Builder, Io, Kernel, Value};
use crate::movement::{concat, pad, slice};
use crate::op::{Op, PadMode};
use crate::util::{each_row, product, zeros};
use crate::validate::{checked_size, dims_of, expect_dims};

#[derive(Clone, Copy)]
pub struct LinearAttentionOptions {
    pub query_heads: usize,
    pub key_heads: usize,
    /// By default, there is a value head for each key head.
    pub value_heads: Option<usize>,
    /// The default is one over the root of a key's width.
    pub scale: Option<f32>,
    /// Adds a third result: the state after each token.
    pub keeps_states: bool,
}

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

/// Gives the output and the last state. Queries, keys and values are `[batch, tokens, heads * width]`. `decay` is the
/// logarithm of the share of the state that is kept, and `beta` is the rate of the delta rule.
pub fn linear_attention(
    b: &mut Builder,
    vectors: [Value; 3],
    past: Option<Value>,
    decay: Option<Value>,
    beta: Option<Value>,
    options: LinearAttentionOptions,
) -> Result<Vec<Value>> {
    let LinearAttentionOptions { query_heads, key_heads, value_heads, scale, keeps_states } = options;
    let ([query, key, value], [query_type, _, value_type]) = (vectors.map(Some), vectors.map(|vector| b.ty(vector)));
    let dtype = b.shared_dtype([query, key, value, decay, beta])?;
    let state_dtype = past.map_or(dtype, |past| b.dtype(past));
    ensure!(dtype.is_float() && state_dtype.is_float(), "the inputs must be floating-point");
    let (state_heads, output_heads) = (value_heads.unwrap_or(key_heads), value_heads.unwrap_or(query_heads));
    let nested =
        output_heads > 0 && output_heads.is_multiple_of(key_heads) && [key_heads, output_heads].contains(&query_heads);
    ensure!(nested, "{query_heads} query, {key_heads} key and {state_heads} value heads do not go together");
    let ([batch, tokens, queries], [_, _, values]) =
        (dims_of(query_type, "the query")?, dims_of(value_type, "the value")?);
    let (key_width, value_width) = (queries / query_heads, values / state_heads);
    ensure!(key_width > 0 && value_width > 0, "{query_type} or {value_type} is narrower than its number of heads");
    expect_dims(b, query, "the query", &[batch, tokens, query_heads * key_width])?;
    expect_dims(b, key, "the key", &[batch, tokens, key_heads * key_width])?;
    expect_dims(b, value, "the value", &[batch, tokens, state_heads * value_width])?;
    expect_dims(b, past, "the past state", &[batch, state_heads, key_width, value_width])?;
    for (gate, name, other_width) in [(decay, "decay", product(&[state_heads, key_width])), (beta, "beta", 1)] {
        let per_head = gate.is_some_and(|gate| b.dims(gate).last() == Some(&state_heads));
        expect_dims(b, gate, name, &[batch, tokens, if per_head { state_heads } else { other_width }])?;
    }
    let (scale, floats) =
        (scale.unwrap_or(1.0 / (key_width as f32).sqrt()), |dims: &[usize]| TensorType::new(DType::F32, dims));
    let mut outputs = vec![
        floats(&[batch, tokens, product(&[output_heads, value_width])]),
        floats(&[batch, state_heads, key_width, value_width]),
    ];
    outputs.extend(keeps_states.then(|| floats(&[batch, tokens, state_heads, key_width, value_width])));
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
    let inputs =
        [query, key, value, past, decay, beta].map(|input| input.map(|input| cast(b, input, DType::F32)).transpose());
    let inputs = inputs.into_iter().collect::<Result<Vec<_>>>()?;
    let results = b.add_many(Op::Other("linear_attention"), inputs, Kernel::new(outputs, move |io| layer.run(io)))?;
    results.into_iter().zip([dtype, state_dtype, state_dtype]).map(|(result, dtype)| cast(b, result, dtype)).collect()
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
        let gate = |index: usize| io.optional_tensor(index).map(|view| (view.data::<f32>(), view.ty.dims[2]));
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

/// A depthwise convolution over `[batch, channels, length]` that looks only backwards, into `past` or else into zeros.
/// Gives the output, and the `past` of the next call.
pub fn causal_convolution(
    b: &mut Builder,
    x: Value,
    weights: Value,
    bias: Option<Value>,
    past: Option<Value>,
    dilation: i64,
) -> Result<[Value; 2]> {
    let [batch, channels, length] = dims_of(b.ty(x), "the input")?;
    let [_, _, kernel] = dims_of(b.ty(weights), "the weights")?;
    let history = (checked_size("kernel", kernel as i64, 1)? - 1) * checked_size("dilation", dilation, 1)?;
    expect_dims(b, weights, "the weights", &[channels, 1, kernel])?;
    expect_dims(b, past, "the past state", &[batch, channels, history])?;
    let samples = match past {
        Some(past) => concat(b, &[past, x], 2)?,
        None => pad(b, x, &[(0, 0), (0, 0), (history as i64, 0)], PadMode::Constant, None)?,
    };
    let window = WindowOptions { dilations: &[dilation], ..WindowOptions::default() };
    let options = ConvOptions { window, groups: channels, transposed: false, exact: false };
    let output = if length > 0 && channels > 0 { convolution(b, samples, weights, bias, options)? } else { x };
    Ok([output, slice(b, samples, 2, length..length + history)?])
}
