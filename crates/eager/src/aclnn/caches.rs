//! The caches and states that a language model keeps from token to token.

use ops::{DeltaRule, PagedSequences, Paging, Pairing, Value};
use tensor::{DType, Result, ensure};

use super::fused::{HALVES, INDEX_TYPES, named};
use crate::call::{Call, Input, Ints, Output, Text, about};
use crate::promotion::CUBE_TYPES;

/// The bytes in one part of a token, in a cache that is blocked like FRACTAL_NZ.
const BLOCKED_BYTES: usize = 32;

/// "Norm" is `[blocks, tokens, heads, width]`, and "PA_NZ" is `[blocks, parts, tokens, width]`.
fn paging(b: &Call, cache: Input, mode: Text) -> Result<Paging> {
    let [blocks, second, third, width] = b.dims_at_rank(cache)?;
    let plain = Paging { blocks, parts: 1, tokens: second, width: third.saturating_mul(width) };
    named("cacheMode", mode, &[("Norm", plain), ("PA_NZ", Paging { blocks, parts: second, tokens: third, width })])
}

/// Writes each token of `key` to its slot of a paged cache. A negative slot is skipped. Compression is not supported.
///
/// Header: aclnnop/aclnn_scatter_pa_cache.h
pub fn aclnnScatterPaCache(
    b: &mut Call,
    key: Input,
    keyCache: Output,
    slotMapping: Input,
    compressLens: Option<Input>,
    compressSeqOffsets: Option<Input>,
    seqLens: Option<Input>,
    cacheMode: Text,
) -> Result<()> {
    b.refuse_given(&[compressLens, compressSeqOffsets, seqLens])?;
    b.expect_type(slotMapping, INDEX_TYPES)?;
    let (cache, paging) = (keyCache.as_input(), paging(b, keyCache.as_input(), cacheMode)?);
    let updated =
        ops::store_tokens(b, cache.value, paging, key.value, slotMapping.value, false).map_err(about(key, cache))?;
    keyCache.assign(b, updated)
}

/// `aclnnScatterPaCache` for keys and values. Their descriptors give their strides.
///
/// Header: aclnnop/aclnn_scatter_pa_kv_cache.h
pub fn aclnnScatterPaKvCache(
    b: &mut Call,
    key: Input,
    keyCache: Output,
    slotMapping: Input,
    value: Option<Input>,
    valueCache: Option<Output>,
    compressLens: Option<Input>,
    compressSeqOffsets: Option<Input>,
    seqLens: Option<Input>,
    cacheMode: Text,
    scatterMode: Text,
    _strides: Ints,
    _offsets: Ints,
) -> Result<()> {
    named("scatterMode", scatterMode, &[("None", ())])?;
    let values = value.filter(|value| b.ty(value.value).count() > 0).zip(valueCache);
    let mut pairs = [(key, keyCache)].into_iter().chain(values);
    pairs.try_for_each(|(x, cache)| {
        aclnnScatterPaCache(b, x, cache, slotMapping, compressLens, compressSeqOffsets, seqLens, cacheMode)
    })
}

/// Copies sequences out of paged caches, end to end. With `isSeqLensCumsum`, `seqLens` holds running totals from 0.
///
/// Header: aclnnop/aclnn_gather_pa_kv_cache.h
pub fn aclnnGatherPaKvCache(
    b: &mut Call,
    keyCache: Input,
    valueCache: Input,
    blockTables: Input,
    seqLens: Input,
    key: Output,
    value: Output,
    seqOffset: Option<Input>,
    cacheMode: Text,
    isSeqLensCumsum: bool,
) -> Result<()> {
    b.expect_type(blockTables, INDEX_TYPES).and(b.expect_type(seqLens, INDEX_TYPES))?;
    let starts = b.given(seqOffset, INDEX_TYPES)?.map(|starts| starts.value);
    let sequences =
        PagedSequences { block_table: blockTables.value, lengths: seqLens.value, has_totals: isSeqLensCumsum, starts };
    for (cache, out) in [(keyCache, key), (valueCache, value)] {
        let (before, paging) = (out.as_input(), paging(b, cache, cacheMode)?);
        let loaded = ops::load_tokens(b, before.value, cache.value, paging, sequences).map_err(about(cache, before))?;
        out.assign(b, loaded)?;
    }
    Ok(())
}

/// Stores `[batch, heads, tokens, width]` in a cache, as int8 if the cache is.
fn store(
    b: &mut Call,
    entries: Value,
    cache: Output,
    [scale, offset]: [Option<Input>; 2],
    index: Input,
    mode: Text,
) -> Result<()> {
    let (before, [_, heads, _, width]) = (cache.as_input(), ops::validate::dims_of(b.ty(entries), "kv")?);
    let (dtype, [blocks, second, third, _]) =
        (b.expect_type(before, &[HALVES, &[DType::I8]].concat())?, b.dims_at_rank(before)?);
    let stored = match b.given(scale, CUBE_TYPES)?.filter(|_| dtype == DType::I8) {
        Some(scale) => {
            let dims = [b.ty(scale.value).count() / width.max(1), 1, width];
            let offset = b.given(offset, CUBE_TYPES)?.map(|offset| b.reshaped(offset, &dims)).transpose()?;
            let scale = b.reshaped(scale, &dims)?;
            ops::scale_to_int8(b, entries, scale, offset, ops::ScaleUse::Multiply)?
        }
        None => {
            ensure!(dtype != DType::I8, "{} is DT_INT8, so it needs a scale", before.name);
            ops::convert(b, entries, dtype)?
        }
    };
    let (all, part) = (heads.saturating_mul(width), BLOCKED_BYTES / dtype.size());
    let paged = (Paging { blocks, parts: 1, tokens: second, width: all }, false);
    let by_item = (Paging { blocks, parts: heads, tokens: third, width }, true);
    let blocked = (Paging { blocks, parts: all / part, tokens: second, width: part }, false);
    let (paging, by_item) =
        named("cacheMode", mode, &[("Norm", by_item), ("PA", paged), ("PA_BNSD", paged), ("PA_NZ", blocked)])?;
    let by_token = ops::move_axis(b, stored, 1, 2)?;
    let updated =
        ops::store_tokens(b, before.value, paging, by_token, index.value, by_item).map_err(about(index, before))?;
    cache.assign(b, updated)
}

/// Normalises the first elements of `kv` by `gamma` and rotates the rest, and writes them to two caches at `index`. The
/// modes "PA_BLK_BNSD" and "PA_BLK_NZ" are not supported.
///
/// Header: aclnnop/aclnn_kv_rms_norm_rope_cache.h
pub fn aclnnKvRmsNormRopeCache(
    b: &mut Call,
    kv: Input,
    gamma: Input,
    cos: Input,
    sin: Input,
    index: Input,
    kCache: Output,
    ckvCache: Output,
    kRopeScale: Option<Input>,
    cKvScale: Option<Input>,
    kRopeOffset: Option<Input>,
    cKvOffset: Option<Input>,
    epsilon: f64,
    cacheMode: Text,
    isOutputKv: bool,
    kRope: Option<Output>,
    cKv: Option<Output>,
) -> Result<()> {
    aclnnKvRmsNormRopeCacheV2(
        b,
        kv,
        gamma,
        cos,
        sin,
        index,
        kCache,
        ckvCache,
        kRopeScale,
        cKvScale,
        kRopeOffset,
        cKvOffset,
        None,
        epsilon,
        cacheMode,
        isOutputKv,
        kRope,
        cKv,
    )
}

/// `aclnnKvRmsNormRopeCache`. With `v`, all of `kv` is normalised and its first elements are then rotated, and `v` goes
/// to `ckvCache`.
///
/// Header: aclnnop/aclnn_kv_rms_norm_rope_cache_v2.h
pub fn aclnnKvRmsNormRopeCacheV2(
    b: &mut Call,
    kv: Input,
    gamma: Input,
    cos: Input,
    sin: Input,
    index: Input,
    kCache: Output,
    ckvCache: Output,
    kRopeScale: Option<Input>,
    cKvScale: Option<Input>,
    kRopeOffset: Option<Input>,
    cKvOffset: Option<Input>,
    v: Option<Input>,
    epsilon: f64,
    cacheMode: Text,
    isOutputKv: bool,
    kRope: Option<Output>,
    cKv: Option<Output>,
) -> Result<()> {
    b.expect_type(kv, HALVES).and(b.expect_type(index, INDEX_TYPES))?;
    b.expect_type_of(kv, &[Some(gamma), Some(cos), Some(sin), v])?;
    let ([_, _, _, width], [normalized], [_, _, _, rotated]) =
        (b.dims_at_rank(kv)?, b.dims_at_rank(gamma)?, b.dims_at_rank(cos)?);
    let fits = if v.is_some() { normalized == width && rotated <= width } else { normalized + rotated == width };
    ensure!(fits, "kv has a last dim of {width}, which does not fit gamma's {normalized} and cos's {rotated}");
    let wide = ops::cast(b, kv.value, DType::F32)?;
    let head = ops::slice(b, wide, 3, 0..normalized)?;
    let (head, _) = ops::rms_norm(b, head, gamma.value, epsilon as f32)?;
    let pairs =
        if v.is_some() { ops::slice(b, head, 3, 0..rotated)? } else { ops::slice(b, wide, 3, normalized..width)? };
    let (mut keys, mut values) =
        (ops::rotate_pairs(b, pairs, [cos.value, sin.value], Pairing::NeighboursToHalves)?, head);
    if let Some(v) = v {
        let rest = ops::slice(b, head, 3, rotated..width)?;
        (keys, values) = (ops::concat(b, &[keys, rest], 3)?, v.value);
    }
    store(b, keys, kCache, [kRopeScale, kRopeOffset], index, cacheMode)?;
    store(b, values, ckvCache, [cKvScale, cKvOffset], index, cacheMode)?;
    b.assign_wanted(kRope.filter(|_| isOutputKv), keys)?;
    b.assign_wanted(cKv.filter(|_| isOutputKv), values)
}

fn delta_rule(
    b: &Call,
    [query, key, value, beta, states]: [Input; 5],
    lengths: Input,
    decays: [Option<Input>; 2],
    scale: f32,
) -> Result<DeltaRule> {
    b.expect_cube_types(&[Some(query), Some(key), Some(value), Some(beta), Some(states), decays[0], decays[1]])?;
    b.expect_type(lengths, INDEX_TYPES)?;
    let (vectors, decays) = ([query, key, value].map(|x| x.value), decays.map(|x| x.map(|x| x.value)));
    Ok(DeltaRule {
        vectors,
        beta: beta.value,
        decays,
        states: states.value,
        lengths: lengths.value,
        slots: None,
        accepted: None,
        scale,
    })
}

/// The gated delta rule over sequences that lie end to end, each from its own initial state.
///
/// Header: aclnnop/aclnn_chunk_gated_delta_rule.h
pub fn aclnnChunkGatedDeltaRule(
    b: &mut Call,
    query: Input,
    key: Input,
    value: Input,
    beta: Input,
    initialState: Input,
    actualSeqLengths: Input,
    scale: f32,
    g: Option<Input>,
    out: Output,
    finalState: Output,
) -> Result<()> {
    let rule = delta_rule(b, [query, key, value, beta, initialState], actualSeqLengths, [g, None], scale)?;
    let [states, results] = ops::gated_delta_rule(b, rule)?;
    out.assign(b, results)?;
    finalState.assign(b, states)
}

/// The gated delta rule, which writes the state after each token to that token's entry of `ssmStateIndices`. A sequence
/// starts from the entry of its last accepted token.
///
/// Header: aclnnop/aclnn_recurrent_gated_delta_rule.h
pub fn aclnnRecurrentGatedDeltaRule(
    b: &mut Call,
    query: Input,
    key: Input,
    value: Input,
    beta: Input,
    state: Output,
    actualSeqLengths: Input,
    ssmStateIndices: Input,
    g: Option<Input>,
    gk: Option<Input>,
    numAcceptedTokens: Option<Input>,
    scale: f32,
    out: Output,
) -> Result<()> {
    b.expect_type(ssmStateIndices, INDEX_TYPES)?;
    let rule = delta_rule(b, [query, key, value, beta, state.as_input()], actualSeqLengths, [g, gk], scale)?;
    let accepted = b.given(numAcceptedTokens, INDEX_TYPES)?.map(|accepted| accepted.value);
    let [states, results] =
        ops::gated_delta_rule(b, DeltaRule { slots: Some(ssmStateIndices.value), accepted, ..rule })?;
    state.assign(b, states)?;
    out.assign(b, results)
}
