//! Choosing the experts of each token.

use ops::{ExpertGroups, Reduction, Value};
use tensor::{DType, Result, ensure};

use super::fused::{INDEX_TYPES, numbered, size};
use crate::call::{Call, Input, Output};
use crate::promotion::CUBE_TYPES;

/// The logits in float32, and their last axis.
fn logits(b: &mut Call, x: Input) -> Result<(Value, usize)> {
    b.expect_type(x, CUBE_TYPES)?;
    ensure!(matches!(b.rank(x.value), 2 | 3), "x has shape {:?}, but it must have 2 or 3 dims", b.dims(x.value));
    Ok((ops::widen(b, x.value)?, b.rank(x.value) - 1))
}

/// The `k` largest values of the softmax of each row, and their experts. `rowIdx` numbers the results column by column.
///
/// Header: aclnnop/aclnn_moe_gating_top_k_softmax.h
pub fn aclnnMoeGatingTopKSoftmax(
    b: &mut Call,
    x: Input,
    finished: Option<Input>,
    k: i64,
    y: Output,
    expertIdx: Output,
    rowIdx: Output,
) -> Result<()> {
    aclnnMoeGatingTopKSoftmaxV2(b, x, finished, k, 0, false, y, expertIdx, None)?;
    let (rows, k, _) = b.ty(y.as_input().value).around(b.rank(x.value) - 1);
    let numbers = ops::integer_range(b, DType::I32, 0, (rows * k) as i64, 1)?;
    let columns = ops::reshape(b, numbers, &[k, rows])?;
    let numbers = ops::transpose(b, columns)?;
    rowIdx.assign_reshaped(b, numbers)
}

/// Like `aclnnMoeGatingTopKSoftmax`. With a `renorm` of 1, the softmax is over the chosen logits alone. A `finished` row
/// gets the number of experts for each index.
///
/// Header: aclnnop/aclnn_moe_gating_top_k_softmax_v2.h
pub fn aclnnMoeGatingTopKSoftmaxV2(
    b: &mut Call,
    x: Input,
    finished: Option<Input>,
    k: i64,
    renorm: i64,
    softmaxFlag: bool,
    y: Output,
    expertIdx: Output,
    softmaxResult: Option<Output>,
) -> Result<()> {
    let ((logits, axis), renormalizes) = (logits(b, x)?, numbered("renorm", renorm, &[false, true])?);
    let (mut experts, chances) =
        (ops::choose_experts(b, logits, size("k", k, 1)?, None)?, ops::softmax(b, logits, axis)?);
    let chosen = ops::gather_elements(b, if renormalizes { logits } else { chances }, experts, axis)?;
    let weights = if renormalizes { ops::softmax(b, chosen, axis)? } else { chosen };
    if let Some(finished) = b.given(finished, &[DType::Bool])? {
        let mut dims = b.ty(logits).dims.clone();
        let none = b.scalar(experts, std::mem::replace(&mut dims[axis], 1) as f64)?;
        let column = b.reshaped(finished, &dims)?;
        experts = ops::select(b, column, none, experts)?;
    }
    y.assign(b, weights)?;
    expertIdx.assign(b, experts)?;
    b.assign_wanted(softmaxResult.filter(|_| softmaxFlag), chances)
}

/// Scores the experts by softmax (`normType` 0) or sigmoid (1), and chooses `k` by score plus `bias` from the best
/// `kGroup` groups. Their scores are divided by their sum for a sigmoid or a `renorm` of 1, and then scaled.
///
/// Header: aclnnop/aclnn_moe_gating_top_k.h
pub fn aclnnMoeGatingTopK(
    b: &mut Call,
    x: Input,
    bias: Option<Input>,
    k: i64,
    kGroup: i64,
    groupCount: i64,
    groupSelectMode: i64,
    renorm: i64,
    normType: i64,
    outFlag: bool,
    routedScalingFactor: f64,
    eps: f64,
    y: Output,
    expertIdx: Output,
    out: Option<Output>,
) -> Result<()> {
    aclnnMoeGatingTopKV2(
        b,
        x,
        bias,
        None,
        None,
        k,
        kGroup,
        groupCount,
        groupSelectMode,
        renorm,
        normType,
        outFlag,
        routedScalingFactor,
        eps,
        y,
        expertIdx,
        out,
    )
}

/// `aclnnMoeGatingTopK`. With `inputIds` and `tid2eid`, a token's experts are its row of that table.
///
/// Header: aclnnop/aclnn_moe_gating_top_k_v2.h
pub fn aclnnMoeGatingTopKV2(
    b: &mut Call,
    x: Input,
    bias: Option<Input>,
    inputIds: Option<Input>,
    tid2eid: Option<Input>,
    k: i64,
    kGroup: i64,
    groupCount: i64,
    groupSelectMode: i64,
    renorm: i64,
    normType: i64,
    outFlag: bool,
    routedScalingFactor: f64,
    eps: f64,
    y: Output,
    expertIdx: Output,
    out: Option<Output>,
) -> Result<()> {
    let ((logits, axis), by_sigmoid) = (logits(b, x)?, numbered("normType", normType, &[false, true])?);
    let scores = if by_sigmoid { ops::sigmoid(b, logits)? } else { ops::softmax(b, logits, axis)? };
    let experts = match b.given(inputIds, INDEX_TYPES)?.zip(b.given(tid2eid, INDEX_TYPES)?) {
        Some((ids, table)) => ops::index_select(b, table.value, ids.value, 0)?,
        None => {
            let ranked_by = numbered("groupSelectMode", groupSelectMode, &[1, 2])?;
            let groups =
                ExpertGroups { count: size("groupCount", groupCount, 1)?, kept: size("kGroup", kGroup, 1)?, ranked_by };
            let bias = b.given(bias, CUBE_TYPES)?.map(|bias| bias.value);
            let biased = ops::shift_and_scale(b, scores, None, None, bias)?;
            ops::choose_experts(b, biased, size("k", k, 1)?, Some(groups))?
        }
    };
    let mut weights = ops::gather_elements(b, scores, experts, axis)?;
    if numbered("renorm", renorm, &[by_sigmoid, true])? {
        let (total, eps) = (ops::reduce(b, weights, Reduction::Sum, &[axis])?, b.scalar(weights, eps)?);
        let total = ops::add(b, total, eps)?;
        weights = ops::div(b, weights, total)?;
    }
    let weights = ops::scale(b, weights, routedScalingFactor)?;
    y.assign(b, weights)?;
    expertIdx.assign(b, experts)?;
    b.assign_wanted(out.filter(|_| outFlag), scores)
}
