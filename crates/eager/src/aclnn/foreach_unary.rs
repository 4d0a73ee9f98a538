//! Operators of one input on lists of tensors. Each member takes one step.

use tensor::{Error, Result, ensure};

use crate::call::{Call, InputList, OutputList, Scalar};
use crate::promotion::FLOATS;

/// Checks that the lists have the length of `out`, and calls `member` with each index.
pub(super) fn each(out: OutputList, lists: &[(&str, usize)], member: impl FnMut(usize) -> Result<()>) -> Result<()> {
    for &(name, len) in lists {
        ensure!(len == out.len(), "{name} has {len} members, but there are {} results", out.len());
    }
    (0..out.len()).try_for_each(member)
}

/// `aclnnAbs` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_abs.h
pub fn aclnnForeachAbs(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnAbs(b, tensors[at], out[at]))
}

/// `aclnnNeg` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_neg.h
pub fn aclnnForeachNeg(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnNeg(b, tensors[at], out[at]))
}

/// `aclnnSign` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_sign.h
pub fn aclnnForeachSign(b: &mut Call, self_: InputList, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| super::aclnnSign(b, self_[at], out[at]))
}

/// `aclnnSqrt` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_sqrt.h
pub fn aclnnForeachSqrt(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnSqrt(b, tensors[at], out[at]))
}

/// `aclnnReciprocal` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_reciprocal.h
pub fn aclnnForeachReciprocal(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnReciprocal(b, tensors[at], out[at]))
}

/// `aclnnExp` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_exp.h
pub fn aclnnForeachExp(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnExp(b, tensors[at], out[at]))
}

/// `aclnnExpm1` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_expm1.h
pub fn aclnnForeachExpm1(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnExpm1(b, tensors[at], out[at]))
}

/// `aclnnLog` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_log.h
pub fn aclnnForeachLog(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnLog(b, tensors[at], out[at]))
}

/// `aclnnLog2` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_log2.h
pub fn aclnnForeachLog2(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnLog2(b, tensors[at], out[at]))
}

/// `aclnnLog10` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_log10.h
pub fn aclnnForeachLog10(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnLog10(b, tensors[at], out[at]))
}

/// `aclnnLog1p` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_log1p.h
pub fn aclnnForeachLog1p(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnLog1p(b, tensors[at], out[at]))
}

/// `aclnnErf` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_erf.h
pub fn aclnnForeachErf(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnErf(b, tensors[at], out[at]))
}

/// `aclnnErfc` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_erfc.h
pub fn aclnnForeachErfc(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnErfc(b, tensors[at], out[at]))
}

/// `aclnnSigmoid` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_sigmoid.h
pub fn aclnnForeachSigmoid(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnSigmoid(b, tensors[at], out[at]))
}

/// `aclnnSin` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_sin.h
pub fn aclnnForeachSin(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnSin(b, tensors[at], out[at]))
}

/// `aclnnCos` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_cos.h
pub fn aclnnForeachCos(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnCos(b, tensors[at], out[at]))
}

/// `aclnnTan` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_tan.h
pub fn aclnnForeachTan(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnTan(b, tensors[at], out[at]))
}

/// `aclnnAsin` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_asin.h
pub fn aclnnForeachAsin(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnAsin(b, tensors[at], out[at]))
}

/// `aclnnAcos` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_acos.h
pub fn aclnnForeachAcos(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnAcos(b, tensors[at], out[at]))
}

/// `aclnnAtan` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_atan.h
pub fn aclnnForeachAtan(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnAtan(b, tensors[at], out[at]))
}

/// `aclnnSinh` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_sinh.h
pub fn aclnnForeachSinh(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnSinh(b, tensors[at], out[at]))
}

/// `aclnnCosh` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_cosh.h
pub fn aclnnForeachCosh(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnCosh(b, tensors[at], out[at]))
}

/// `aclnnTanh` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_tanh.h
pub fn aclnnForeachTanh(b: &mut Call, tensors: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len())], |at| super::aclnnTanh(b, tensors[at], out[at]))
}

/// Rounds each member. `roundMode` is 1 for nearest, 2 for down, 3 for up and 5 for towards zero. 7 keeps the fraction.
///
/// Header: aclnnop/aclnn_foreach_round_off_number_v2.h
pub fn aclnnForeachRoundOffNumberV2(b: &mut Call, self_: InputList, roundMode: Scalar, out: OutputList) -> Result<()> {
    let round = match roundMode.value.to::<i64>() {
        1 => super::aclnnRound,
        2 => super::aclnnFloor,
        3 => super::aclnnCeil,
        5 => super::aclnnTrunc,
        7 => super::aclnnFrac,
        mode => return Err(Error::invalid(format!("roundMode is {mode}, but it must be 1, 2, 3, 5 or 7"))),
    };
    each(out, &[("self", self_.len())], |at| round(b, self_[at], out[at]))
}

/// `aclnnInplaceZero` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_zero_inplace.h
pub fn aclnnForeachZeroInplace(b: &mut Call, selfRef: OutputList) -> Result<()> {
    each(selfRef, &[], |at| super::aclnnInplaceZero(b, selfRef[at]))
}

/// `aclnnInplaceCopy` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_copy.h
pub fn aclnnForeachCopy(b: &mut Call, src: InputList, dst: OutputList) -> Result<()> {
    each(dst, &[("src", src.len())], |at| super::aclnnInplaceCopy(b, dst[at], src[at]))
}

/// The vector norm of each member.
///
/// Header: aclnnop/aclnn_foreach_norm.h
pub fn aclnnForeachNorm(b: &mut Call, self_: InputList, ord: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| {
        b.expect_type(self_[at], FLOATS)?;
        let axes: Vec<_> = (0..b.rank(self_[at].value)).collect();
        let norm = ops::reduce(b, self_[at].value, ops::Reduction::Norm(ord.to_f64()), &axes)?;
        out[at].assign_reshaped(b, norm)
    })
}
