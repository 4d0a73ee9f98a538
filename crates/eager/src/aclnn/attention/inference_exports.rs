//! The exported forms of attention for inference.

use tensor::Result;

use super::inference::{Antiquant, Inference};
use super::layout::Masking;
use crate::call::{Call, Input, InputList, Ints, Output, Text};

/// `softmax(scale * query @ key^T + pseShift) @ value`, over a cache that may be paged or int8. A 1 in `attenMask` hides a
/// key, and a query that sees no key gives zeros. An int8 query, left padding and a shared prefix are not supported.
///
/// Header: aclnnop/aclnn_fused_infer_attention_score_v2.h
pub fn aclnnFusedInferAttentionScoreV2(
    b: &mut Call,
    query: Input,
    key: InputList,
    value: InputList,
    pseShift: Option<Input>,
    attenMask: Option<Input>,
    actualSeqLengths: Ints,
    actualSeqLengthsKv: Ints,
    dequantScale1: Option<Input>,
    quantScale1: Option<Input>,
    dequantScale2: Option<Input>,
    quantScale2: Option<Input>,
    quantOffset2: Option<Input>,
    antiquantScale: Option<Input>,
    antiquantOffset: Option<Input>,
    blockTable: Option<Input>,
    queryPaddingSize: Option<Input>,
    kvPaddingSize: Option<Input>,
    keyAntiquantScale: Option<Input>,
    keyAntiquantOffset: Option<Input>,
    valueAntiquantScale: Option<Input>,
    valueAntiquantOffset: Option<Input>,
    keySharedPrefix: Option<Input>,
    valueSharedPrefix: Option<Input>,
    _actualSharedPrefixLen: Ints,
    numHeads: i64,
    scale: f64,
    preTokens: i64,
    nextTokens: i64,
    inputLayout: Text,
    numKeyValueHeads: i64,
    sparseMode: i64,
    innerPrecise: i64,
    blockSize: i64,
    antiquantMode: i64,
    softmaxLseFlag: bool,
    keyAntiquantMode: i64,
    valueAntiquantMode: i64,
    output: Output,
    softmaxLse: Option<Output>,
) -> Result<()> {
    b.refuse_given(&[
        dequantScale1,
        quantScale1,
        dequantScale2,
        queryPaddingSize,
        kvPaddingSize,
        keySharedPrefix,
        valueSharedPrefix,
    ])?;
    let call = Inference {
        caches: [key, value],
        heads: [numHeads, numKeyValueHeads],
        layout: inputLayout,
        scale,
        shift: pseShift,
        masking: Masking { mask: attenMask, sparse_mode: sparseMode, window: [preTokens, nextTokens] },
        lengths: [actualSeqLengths, actualSeqLengthsKv],
        block_table: blockTable,
        block_size: blockSize,
        joint_antiquant: Antiquant(antiquantScale, antiquantOffset, antiquantMode),
        antiquant: [
            Antiquant(keyAntiquantScale, keyAntiquantOffset, keyAntiquantMode),
            Antiquant(valueAntiquantScale, valueAntiquantOffset, valueAntiquantMode),
        ],
        requant: [quantScale2, quantOffset2],
        inner_precise: innerPrecise,
        log_sum: softmaxLse.filter(|_| softmaxLseFlag),
        ..Inference::default()
    };
    call.run(b, query, output)
}

/// `aclnnFusedInferAttentionScoreV2` with more columns of the query and the key in `queryRope` and `keyRope`.
///
/// Also: GetMaxWorkspaceSize
/// Header: aclnnop/aclnn_fused_infer_attention_score_v3.h
pub fn aclnnFusedInferAttentionScoreV3(
    b: &mut Call,
    query: Input,
    key: InputList,
    value: InputList,
    pseShift: Option<Input>,
    attenMask: Option<Input>,
    actualSeqLengths: Ints,
    actualSeqLengthsKv: Ints,
    dequantScale1: Option<Input>,
    quantScale1: Option<Input>,
    dequantScale2: Option<Input>,
    quantScale2: Option<Input>,
    quantOffset2: Option<Input>,
    antiquantScale: Option<Input>,
    antiquantOffset: Option<Input>,
    blockTable: Option<Input>,
    queryPaddingSize: Option<Input>,
    kvPaddingSize: Option<Input>,
    keyAntiquantScale: Option<Input>,
    keyAntiquantOffset: Option<Input>,
    valueAntiquantScale: Option<Input>,
    valueAntiquantOffset: Option<Input>,
    keySharedPrefix: Option<Input>,
    valueSharedPrefix: Option<Input>,
    _actualSharedPrefixLen: Ints,
    queryRope: Option<Input>,
    keyRope: Option<Input>,
    keyRopeAntiquantScale: Option<Input>,
    numHeads: i64,
    scale: f64,
    preTokens: i64,
    nextTokens: i64,
    inputLayout: Text,
    numKeyValueHeads: i64,
    sparseMode: i64,
    innerPrecise: i64,
    blockSize: i64,
    antiquantMode: i64,
    softmaxLseFlag: bool,
    keyAntiquantMode: i64,
    valueAntiquantMode: i64,
    output: Output,
    softmaxLse: Option<Output>,
) -> Result<()> {
    b.refuse_given(&[
        dequantScale1,
        quantScale1,
        dequantScale2,
        queryPaddingSize,
        kvPaddingSize,
        keySharedPrefix,
        valueSharedPrefix,
        keyRopeAntiquantScale,
    ])?;
    let call = Inference {
        caches: [key, value],
        heads: [numHeads, numKeyValueHeads],
        layout: inputLayout,
        scale,
        shift: pseShift,
        masking: Masking { mask: attenMask, sparse_mode: sparseMode, window: [preTokens, nextTokens] },
        lengths: [actualSeqLengths, actualSeqLengthsKv],
        ropes: [queryRope, keyRope],
        block_table: blockTable,
        block_size: blockSize,
        joint_antiquant: Antiquant(antiquantScale, antiquantOffset, antiquantMode),
        antiquant: [
            Antiquant(keyAntiquantScale, keyAntiquantOffset, keyAntiquantMode),
            Antiquant(valueAntiquantScale, valueAntiquantOffset, valueAntiquantMode),
        ],
        requant: [quantScale2, quantOffset2],
        inner_precise: innerPrecise,
        log_sum: softmaxLse.filter(|_| softmaxLseFlag),
        ..Inference::default()
    };
    call.run(b, query, output)
}

/// `aclnnFusedInferAttentionScoreV3` with one more score for each head in `learnableSink`.
///
/// Also: GetMaxWorkspaceSize
/// Header: aclnnop/aclnn_fused_infer_attention_score_v4.h
pub fn aclnnFusedInferAttentionScoreV4(
    b: &mut Call,
    query: Input,
    key: InputList,
    value: InputList,
    pseShift: Option<Input>,
    attenMask: Option<Input>,
    actualSeqQlen: Ints,
    actualSeqKvlen: Ints,
    dequantScale1: Option<Input>,
    quantScale1: Option<Input>,
    dequantScale2: Option<Input>,
    quantScaleOut: Option<Input>,
    quantOffsetOut: Option<Input>,
    antiquantScale: Option<Input>,
    antiquantOffset: Option<Input>,
    blockTable: Option<Input>,
    queryPaddingSize: Option<Input>,
    kvPaddingSize: Option<Input>,
    dequantScaleKey: Option<Input>,
    dequantOffsetKey: Option<Input>,
    dequantScaleValue: Option<Input>,
    dequantOffsetValue: Option<Input>,
    keySharedPrefix: Option<Input>,
    valueSharedPrefix: Option<Input>,
    _actualSharedPrefixLen: Ints,
    queryRope: Option<Input>,
    keyRope: Option<Input>,
    dequantScaleKeyRope: Option<Input>,
    dequantScaleQuery: Option<Input>,
    learnableSink: Option<Input>,
    numQueryHeads: i64,
    softmaxScale: f64,
    preTokens: i64,
    nextTokens: i64,
    inputLayout: Text,
    numKeyValueHeads: i64,
    sparseMode: i64,
    innerPrecise: i64,
    blockSize: i64,
    antiquantMode: i64,
    returnSoftmaxLse: bool,
    keyQuantMode: i64,
    valueQuantMode: i64,
    _queryQuantMode: i64,
    out: Output,
    softmaxLse: Option<Output>,
) -> Result<()> {
    b.refuse_given(&[
        dequantScale1,
        quantScale1,
        dequantScale2,
        queryPaddingSize,
        kvPaddingSize,
        keySharedPrefix,
        valueSharedPrefix,
        dequantScaleKeyRope,
        dequantScaleQuery,
    ])?;
    let call = Inference {
        caches: [key, value],
        heads: [numQueryHeads, numKeyValueHeads],
        layout: inputLayout,
        scale: softmaxScale,
        shift: pseShift,
        masking: Masking { mask: attenMask, sparse_mode: sparseMode, window: [preTokens, nextTokens] },
        lengths: [actualSeqQlen, actualSeqKvlen],
        ropes: [queryRope, keyRope],
        block_table: blockTable,
        block_size: blockSize,
        joint_antiquant: Antiquant(antiquantScale, antiquantOffset, antiquantMode),
        antiquant: [
            Antiquant(dequantScaleKey, dequantOffsetKey, keyQuantMode),
            Antiquant(dequantScaleValue, dequantOffsetValue, valueQuantMode),
        ],
        requant: [quantScaleOut, quantOffsetOut],
        sinks: learnableSink,
        inner_precise: innerPrecise,
        log_sum: softmaxLse.filter(|_| returnSoftmaxLse),
    };
    call.run(b, query, out)
}

/// `aclnnFusedInferAttentionScoreV2` for one new token. `actualSeqLengths` counts the keys.
///
/// Header: aclnnop/aclnn_incre_flash_attention_v4.h
pub fn aclnnIncreFlashAttentionV4(
    b: &mut Call,
    query: Input,
    key: InputList,
    value: InputList,
    pseShift: Option<Input>,
    attenMask: Option<Input>,
    actualSeqLengths: Ints,
    dequantScale1: Option<Input>,
    quantScale1: Option<Input>,
    dequantScale2: Option<Input>,
    quantScale2: Option<Input>,
    quantOffset2: Option<Input>,
    antiquantScale: Option<Input>,
    antiquantOffset: Option<Input>,
    blockTable: Option<Input>,
    kvPaddingSize: Option<Input>,
    numHeads: i64,
    scaleValue: f64,
    inputLayout: Text,
    numKeyValueHeads: i64,
    blockSize: i64,
    innerPrecise: i64,
    out: Output,
) -> Result<()> {
    b.refuse_given(&[dequantScale1, quantScale1, dequantScale2, kvPaddingSize])?;
    let call = Inference {
        caches: [key, value],
        heads: [numHeads, numKeyValueHeads],
        layout: inputLayout,
        scale: scaleValue,
        shift: pseShift,
        masking: Masking { mask: attenMask, sparse_mode: 1, window: [0; 2] },
        lengths: [&[], actualSeqLengths],
        block_table: blockTable,
        block_size: blockSize,
        joint_antiquant: Antiquant(antiquantScale, antiquantOffset, 0),
        requant: [quantScale2, quantOffset2],
        inner_precise: innerPrecise,
        ..Inference::default()
    };
    call.run(b, query, out)
}

/// `aclnnFusedInferAttentionScoreV2` for a prompt.
///
/// Header: aclnnop/aclnn_prompt_flash_attention_v3.h
pub fn aclnnPromptFlashAttentionV3(
    b: &mut Call,
    query: Input,
    key: Input,
    value: Input,
    pseShift: Option<Input>,
    attenMask: Option<Input>,
    actualSeqLengths: Ints,
    actualSeqLengthsKv: Ints,
    deqScale1: Option<Input>,
    quantScale1: Option<Input>,
    deqScale2: Option<Input>,
    quantScale2: Option<Input>,
    quantOffset2: Option<Input>,
    numHeads: i64,
    scaleValue: f64,
    preTokens: i64,
    nextTokens: i64,
    inputLayout: Text,
    numKeyValueHeads: i64,
    sparseMode: i64,
    innerPrecise: i64,
    out: Output,
) -> Result<()> {
    b.refuse_given(&[deqScale1, quantScale1, deqScale2])?;
    let call = Inference {
        caches: [&[key], &[value]],
        heads: [numHeads, numKeyValueHeads],
        layout: inputLayout,
        scale: scaleValue,
        shift: pseShift,
        masking: Masking { mask: attenMask, sparse_mode: sparseMode, window: [preTokens, nextTokens] },
        lengths: [actualSeqLengths, actualSeqLengthsKv],
        requant: [quantScale2, quantOffset2],
        inner_precise: innerPrecise,
        ..Inference::default()
    };
    call.run(b, query, out)
}
