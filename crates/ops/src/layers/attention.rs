//! Attention and RotaryEmbedding, written out in the operators that exporters use for them, so that they fuse alike.

use super::support::{checked_size, concat, expect_dims, expect_dtype, scaled, slice};
use crate::arguments::dims_of;
use crate::{Attributes, Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Dims, Result, Tensor, broadcast_dims};

const SWAP_HEADS_AND_TOKENS: [usize; 4] = [0, 2, 1, 3];

/// Views `[batch, tokens, heads * width]` as `[batch, tokens, heads, width]`, with the heads that an attribute gives.
fn split_heads(call: &Call<'_>, graph: &mut Expansion, index: usize, attribute: &str) -> Result<Term> {
    let input = call.input(index)?;
    let [batch, tokens, hidden] = dims_of(input, "an input without an axis of heads")?;
    let heads = checked_size(attribute, call.attributes.required(attribute, Attributes::int)?, 1)?;
    ensure!(hidden.is_multiple_of(heads), "{input} cannot be split into {heads} heads");
    graph.reshape(Term(index), &[batch, tokens, heads, hidden / heads])
}

/// An input as `[batch, heads, tokens, width]`, after its past if it has one.
fn by_head(call: &Call<'_>, graph: &mut Expansion, index: usize, heads: &str, past: Option<Term>) -> Result<Term> {
    let mut term = graph.input(index)?;
    if graph.ty(term).rank() != 4 {
        term = split_heads(call, graph, index, heads)?;
        term = graph.transpose(term, &SWAP_HEADS_AND_TOKENS)?;
    }
    past.map_or(Ok(term), |past| concat(graph, &[past, term], 2))
}

/// Builds what is added to the scores.
struct Masking<'a> {
    graph: &'a mut Expansion,
    dtype: DType,
    /// Batch, heads, queries and keys.
    scores: [usize; 4],
    bias: Option<Term>,
    /// Whether a query may be left with no key to attend to.
    may_starve: bool,
}

impl Masking<'_> {
    fn number(&mut self, dtype: DType, value: f64) -> Result<Term> {
        Ok(self.graph.constant(Tensor::scalar(dtype, value)?))
    }

    /// Masks out the keys at which `allowed` is false.
    fn allow(&mut self, allowed: Term) -> Result<()> {
        let kept = self.bias.map_or_else(|| self.number(self.dtype, 0.0), Ok)?;
        let never = self.number(self.dtype, f64::NEG_INFINITY)?;
        self.bias = Some(self.graph.apply("Where", &[allowed, kept, never])?);
        Ok(())
    }

    fn allow_if(&mut self, left: Term, comparison: &'static str, right: Term) -> Result<()> {
        let allowed = self.graph.apply(comparison, &[left, right])?;
        self.allow(allowed)
    }

    fn start_from(&mut self, mask: Term) -> Result<()> {
        let (ty, keys) = (self.graph.ty(mask).clone(), self.scores[3]);
        ensure!((1..=4).contains(&ty.rank()), "the mask must have 1 to 4 dims, but is {ty}");
        match ty.dtype {
            DType::Bool => self.allow(mask)?,
            _ => self.bias = Some(self.graph.cast(mask, self.dtype)?),
        }
        let mut dims = ty.dims.clone();
        let given = std::mem::replace(&mut dims[ty.rank() - 1], keys);
        let fits = given <= keys && broadcast_dims(&dims, &self.scores).is_ok_and(|joint| joint[..] == self.scores);
        ensure!(fits, "the mask {ty} does not fit scores of dims {:?}", self.scores);
        if let Some(bias) = self.bias.filter(|_| given < keys) {
            let (pads, last) = (self.graph.ints([0, (keys - given) as i64]), self.graph.ints([-1]));
            let never = self.number(self.dtype, f64::NEG_INFINITY)?;
            self.bias = Some(self.graph.apply("Pad", &[bias, pads, never, last])?);
        }
        self.may_starve = true;
        Ok(())
    }

    fn positions(&mut self, first: i64, count: usize) -> Result<Term> {
        let bounds = [first, first + count as i64, 1].map(|value| self.graph.constant(Tensor::new(&[], vec![value])));
        self.graph.apply("Range", &bounds)
    }

    /// Applies causality, the sliding window and the count of real keys.
    fn restrict(&mut self, call: &Call<'_>) -> Result<()> {
        let [batch, _, queries, keys] = self.scores;
        let reach = |name: &str| match call.attributes.int_or(name, -1)? {
            -1 => Ok(None),
            size => checked_size(name, size.min(i32::MAX.into()), 0).map(Some),
        };
        let (behind, ahead) = (reach("left_window_size")?, reach("right_window_size")?);
        let ahead = if call.attributes.flag_or("is_causal", false)? { Some(0) } else { ahead };
        let lengths = self.graph.optional(6).map(|term| self.graph.reshape(term, &[batch, 1, 1, 1])).transpose()?;
        if behind.is_none() && ahead.is_none() && lengths.is_none() {
            return Ok(());
        }
        self.may_starve |= behind.is_some() || lengths.is_some();
        let key_positions = self.positions(0, keys)?;
        let past = call.optional(4).map_or(0, |past| past.dims[2] as i64);
        let first_query = if lengths.is_some() { -(queries as i64) } else { past };
        let edges = [(behind, -1, "GreaterOrEqual"), (ahead, 1, "LessOrEqual")];
        for (distance, direction, comparison) in edges {
            let Some(distance) = distance else { continue };
            let edge = self.positions(first_query + direction * distance as i64, queries)?;
            let edge = self.graph.reshape(edge, &[queries, 1])?;
            let edge = lengths.map_or(Ok(edge), |lengths| self.graph.apply("Add", &[edge, lengths]))?;
            self.allow_if(key_positions, comparison, edge)?;
        }
        lengths.map_or(Ok(()), |lengths| self.allow_if(key_positions, "Less", lengths))
    }

    /// The bias for scores in which each key head's query heads lie end to end along the axis of queries.
    fn grouped(&mut self, key_heads: usize) -> Result<Option<Term>> {
        let Some(bias) = self.bias else { return Ok(None) };
        let mut dims = self.graph.ty(bias).dims.clone();
        dims.insert_many(0, std::iter::repeat_n(1, 4 - dims.len()));
        let (group, queries, keys) = (self.scores[1] / key_heads, self.scores[2], self.scores[3]);
        if group == 1 || dims[1..3] == [1, 1] {
            return self.graph.reshape(bias, &dims).map(Some);
        }
        let (batch, heads) = (dims[0], if dims[1] == 1 { 1 } else { key_heads });
        let bias = self.graph.reshape(bias, &[batch, heads, dims[1] / heads, dims[2], keys])?;
        let shape = self.graph.ints([batch, heads, group, queries, keys].map(|dim| dim as i64));
        let bias = self.graph.apply("Expand", &[bias, shape])?;
        self.graph.reshape(bias, &[batch, heads, group * queries, keys]).map(Some)
    }
}

/// Zeroes the rows of queries that have no key, for which the softmax gives NaN.
fn zero_starved(graph: &mut Expansion, rows: Term, bias: Option<Term>) -> Result<Term> {
    let Some(bias) = bias else { return Ok(rows) };
    let (last, never, zero) = (graph.ints([-1]), graph.scalar(bias, f64::NEG_INFINITY)?, graph.scalar(rows, 0.0)?);
    let largest = graph.apply("ReduceMax", &[bias, last])?;
    let starved = graph.apply("Equal", &[largest, never])?;
    graph.apply("Where", &[starved, zero, rows])
}

fn soft_capped(graph: &mut Expansion, scores: Term, cap: f32) -> Result<Term> {
    if cap <= 0.0 {
        return Ok(scores);
    }
    let scores = scaled(graph, scores, 1.0 / f64::from(cap))?;
    let scores = graph.apply("Tanh", &[scores])?;
    scaled(graph, scores, cap.into())
}

pub fn attention(call: &Call<'_>) -> Result<Kernel> {
    let (mut graph, dtype) = (Expansion::new(call), call.shared_dtype([0, 1, 4])?);
    ensure!(dtype.is_float() && call.shared_dtype([2, 5])?.is_float(), "Q, K and V must be floating-point");
    let (past_key, past_value) = (graph.optional(4), graph.optional(5));
    ensure!(past_key.is_some() == past_value.is_some(), "'past_key' and 'past_value' must be given together");
    ensure!(past_key.is_none() || call.optional(6).is_none(), "'nonpad_kv_seqlen' cannot be used with a past");
    let query = by_head(call, &mut graph, 0, "q_num_heads", None)?;
    let present_key = by_head(call, &mut graph, 1, "kv_num_heads", past_key)?;
    let present_value = by_head(call, &mut graph, 2, "kv_num_heads", past_value)?;
    let [query_type, key_type, value_type] = [query, present_key, present_value].map(|term| graph.ty(term));
    let ([batch, heads, queries, width], [_, key_heads, keys, value_width]) =
        (dims_of(query_type, "Q")?, dims_of(value_type, "V")?);
    let fits = key_type.dims[..] == [batch, key_heads, keys, width] && value_type.dims[0] == batch;
    let divides = heads > 0 && heads.is_multiple_of(key_heads);
    ensure!(fits && divides, "by head, Q is {query_type}, which does not fit K {key_type} and V {value_type}");
    expect_dims(call, 6, "'nonpad_kv_seqlen'", &[batch])?;
    expect_dtype(call, 6, "'nonpad_kv_seqlen'", DType::I64)?;

    let working = if dtype == DType::F64 { dtype } else { DType::F32 };
    let scores = [batch, heads, queries, keys];
    let mut masking = Masking { graph: &mut graph, dtype: working, scores, bias: None, may_starve: false };
    if call.optional(3).is_some() {
        masking.start_from(Term(3))?;
    }
    masking.restrict(call)?;
    let bias = masking.grouped(key_heads)?;
    let starving = bias.filter(|_| masking.may_starve);

    // Query heads that share a key head become more queries of that head, so keys and values are never repeated.
    let query = graph.reshape(query, &[batch, key_heads, heads / key_heads * queries, width])?;
    let (query, value) = (graph.cast(query, working)?, graph.cast(present_value, working)?);
    let key = graph.cast(present_key, working)?;
    let key = graph.transpose(key, &[0, 1, 3, 2])?;
    let products = graph.apply("MatMul", &[query, key])?;
    let scale = call.attributes.float("scale")?.map_or(1.0 / (width.max(1) as f64).sqrt(), f64::from);
    let raw = scaled(&mut graph, products, scale)?;
    let capped = soft_capped(&mut graph, raw, call.attributes.float_or("softcap", 0.0)?)?;
    let masked = bias.map_or(Ok(capped), |bias| graph.apply("Add", &[capped, bias]))?;
    let weights = graph.apply("Softmax", &[masked])?;
    let mixed = graph.apply("MatMul", &[weights, value])?;
    let mixed = zero_starved(&mut graph, mixed, starving)?;
    let mut output = graph.reshape(mixed, &[batch, heads, queries, value_width])?;
    if call.input(0)?.rank() == 3 {
        output = graph.transpose(output, &SWAP_HEADS_AND_TOKENS)?;
        output = graph.reshape(output, &[batch, queries, heads * value_width])?;
    }

    let mut results = vec![graph.cast(output, dtype)?, present_key, present_value];
    results.truncate(call.outputs.max(1));
    if call.outputs > 3 {
        let mode = call.attributes.int_or("qk_matmul_output_mode", 0)?;
        ensure!((0..4).contains(&mode), "'qk_matmul_output_mode' must be from 0 to 3, not {mode}");
        let stage = [raw, capped, masked, weights][mode as usize];
        let stage = zero_starved(&mut graph, stage, starving.filter(|_| mode == 3))?;
        let stage = graph.reshape(stage, &scores)?;
        results.push(graph.cast(stage, dtype)?);
    }
    graph.finish(&results)
}

pub fn rotary_embedding(call: &Call<'_>) -> Result<Kernel> {
    let (mut graph, input) = (Expansion::new(call), call.input(0)?);
    let (heads_axis, split) = match input.rank() {
        4 => (1, Term(0)),
        _ => (2, split_heads(call, &mut graph, 0, "num_heads")?),
    };
    let dims = graph.ty(split).dims.clone();
    let (batch, tokens, width) = (dims[0], dims[3 - heads_axis], dims[3]);
    let rotated = match checked_size("rotary_embedding_dim", call.attributes.int_or("rotary_embedding_dim", 0)?, 0)? {
        0 => width,
        stated => stated,
    };
    ensure!(rotated <= width && rotated.is_multiple_of(2), "cannot rotate {rotated} of a head's {width} elements");
    let half = rotated / 2;
    let mut table = |index: usize| {
        let cache = graph.input(index)?;
        let rows = graph.optional(3).map_or(Ok(cache), |positions| graph.apply("Gather", &[cache, positions]))?;
        let mut dims = graph.ty(rows).dims.clone();
        let fits = dims[..] == [batch, tokens, half] || dims[..] == [1, tokens, half];
        ensure!(fits, "the caches must give dims {:?}, not {dims:?}", [batch, tokens, half]);
        dims.insert(heads_axis, 1);
        graph.reshape(rows, &dims)
    };
    let (cos, sin) = (table(1)?, table(2)?);
    let interleaved = call.attributes.flag_or("interleaved", false)?;
    let (ranges, step) = if interleaved { ([0..rotated, 1..rotated], 2) } else { ([0..half, half..rotated], 1) };
    let [real, imaginary] = ranges.map(|range| slice(&mut graph, split, 3, range, step));
    let (real, imaginary) = (real?, imaginary?);
    let pair_axis = if interleaved { 4 } else { 3 };
    let mut turn = |op_type, with_cos: Term, with_sin: Term| {
        let terms = [graph.apply("Mul", &[with_cos, cos])?, graph.apply("Mul", &[with_sin, sin])?];
        let (sum, axes) = (graph.apply(op_type, &terms)?, graph.ints([pair_axis]));
        graph.apply("Unsqueeze", &[sum, axes])
    };
    let parts = [turn("Sub", real, imaginary)?, turn("Add", imaginary, real)?];
    let pairs = concat(&mut graph, &parts, pair_axis)?;
    let mut result = graph.reshape(pairs, &dims[..3].iter().copied().chain([rotated]).collect::<Dims>())?;
    if rotated < width {
        let rest = slice(&mut graph, split, 3, rotated..width, 1)?;
        result = concat(&mut graph, &[result, rest], 3)?;
    }
    let result = graph.reshape(result, &input.dims)?;
    graph.finish(&[result])
}
