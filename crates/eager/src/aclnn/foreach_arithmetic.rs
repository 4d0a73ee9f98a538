//! Arithmetic on lists of tensors. Each member takes one step.

use tensor::Result;

use super::arithmetic::add_combined;
use super::foreach_unary::each;
use super::operands::{Rule, binary};
use crate::call::{Call, Input, InputList, OutputList, Scalar, ScalarList};

/// `aclnnAdd` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_add_list_v2.h
pub fn aclnnForeachAddListV2(
    b: &mut Call,
    self_: InputList,
    other: InputList,
    alpha: Scalar,
    out: OutputList,
) -> Result<()> {
    each(out, &[("self", self_.len()), ("other", other.len())], |at| {
        super::aclnnAdd(b, self_[at], other[at], alpha, out[at])
    })
}

/// `aclnnSub` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_sub_list_v2.h
pub fn aclnnForeachSubListV2(
    b: &mut Call,
    self_: InputList,
    other: InputList,
    alpha: Scalar,
    out: OutputList,
) -> Result<()> {
    each(out, &[("self", self_.len()), ("other", other.len())], |at| {
        super::aclnnSub(b, self_[at], other[at], alpha, out[at])
    })
}

/// Adds `scalar` to each member.
///
/// Header: aclnnop/aclnn_foreach_add_scalar_v2.h
pub fn aclnnForeachAddScalarV2(b: &mut Call, self_: InputList, scalar: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| binary(b, Rule::Any, self_[at], scalar, out[at], ops::add))
}

/// Like `aclnnForeachAddScalarV2`, with a scalar for each member.
///
/// Header: aclnnop/aclnn_foreach_add_scalar_list.h
pub fn aclnnForeachAddScalarList(b: &mut Call, tensors: InputList, scalars: ScalarList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len()), ("scalars", scalars.len())], |at| {
        binary(b, Rule::Any, tensors[at], scalars[at], out[at], ops::add)
    })
}

/// Subtracts `scalar` from each member.
///
/// Header: aclnnop/aclnn_foreach_sub_scalar_v2.h
pub fn aclnnForeachSubScalarV2(b: &mut Call, self_: InputList, scalar: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| binary(b, Rule::Numbers, self_[at], scalar, out[at], ops::sub))
}

/// Like `aclnnForeachSubScalarV2`, with a scalar for each member.
///
/// Header: aclnnop/aclnn_foreach_sub_scalar_list.h
pub fn aclnnForeachSubScalarList(b: &mut Call, tensors: InputList, scalars: ScalarList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len()), ("scalars", scalars.len())], |at| {
        binary(b, Rule::Numbers, tensors[at], scalars[at], out[at], ops::sub)
    })
}

/// `aclnnMul` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_mul_list.h
pub fn aclnnForeachMulList(b: &mut Call, tensors1: InputList, tensors2: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors1", tensors1.len()), ("tensors2", tensors2.len())], |at| {
        super::aclnnMul(b, tensors1[at], tensors2[at], out[at])
    })
}

/// `aclnnMuls` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_mul_scalar_v2.h
pub fn aclnnForeachMulScalarV2(b: &mut Call, self_: InputList, scalar: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| super::aclnnMuls(b, self_[at], scalar, out[at]))
}

/// Like `aclnnForeachMulScalarV2`, with a scalar for each member.
///
/// Header: aclnnop/aclnn_foreach_mul_scalar_list.h
pub fn aclnnForeachMulScalarList(b: &mut Call, tensors: InputList, scalars: ScalarList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len()), ("scalars", scalars.len())], |at| {
        super::aclnnMuls(b, tensors[at], scalars[at], out[at])
    })
}

/// `aclnnDiv` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_div_list.h
pub fn aclnnForeachDivList(b: &mut Call, tensors1: InputList, tensors2: InputList, out: OutputList) -> Result<()> {
    each(out, &[("tensors1", tensors1.len()), ("tensors2", tensors2.len())], |at| {
        super::aclnnDiv(b, tensors1[at], tensors2[at], out[at])
    })
}

/// `aclnnDivs` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_div_scalar_v2.h
pub fn aclnnForeachDivScalarV2(b: &mut Call, self_: InputList, scalar: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| super::aclnnDivs(b, self_[at], scalar, out[at]))
}

/// Like `aclnnForeachDivScalarV2`, with a scalar for each member.
///
/// Header: aclnnop/aclnn_foreach_div_scalar_list.h
pub fn aclnnForeachDivScalarList(b: &mut Call, tensors: InputList, scalars: ScalarList, out: OutputList) -> Result<()> {
    each(out, &[("tensors", tensors.len()), ("scalars", scalars.len())], |at| {
        super::aclnnDivs(b, tensors[at], scalars[at], out[at])
    })
}

/// `aclnnMaximum` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_maximum_list.h
pub fn aclnnForeachMaximumList(b: &mut Call, self_: InputList, other: InputList, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len()), ("other", other.len())], |at| {
        super::aclnnMaximum(b, self_[at], other[at], out[at])
    })
}

/// `aclnnClampMin` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_maximum_scalar_v2.h
pub fn aclnnForeachMaximumScalarV2(b: &mut Call, self_: InputList, scalar: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| super::aclnnClampMin(b, self_[at], scalar, out[at]))
}

/// Like `aclnnForeachMaximumScalarV2`, with a scalar for each member.
///
/// Header: aclnnop/aclnn_foreach_maximum_scalar_list.h
pub fn aclnnForeachMaximumScalarList(
    b: &mut Call,
    self_: InputList,
    scalars: ScalarList,
    out: OutputList,
) -> Result<()> {
    each(out, &[("self", self_.len()), ("scalars", scalars.len())], |at| {
        super::aclnnClampMin(b, self_[at], scalars[at], out[at])
    })
}

/// `aclnnMinimum` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_minimum_list.h
pub fn aclnnForeachMinimumList(b: &mut Call, self_: InputList, other: InputList, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len()), ("other", other.len())], |at| {
        super::aclnnMinimum(b, self_[at], other[at], out[at])
    })
}

/// `aclnnClampMax` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_minimum_scalar_v2.h
pub fn aclnnForeachMinimumScalarV2(b: &mut Call, self_: InputList, scalar: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| super::aclnnClampMax(b, self_[at], scalar, out[at]))
}

/// Like `aclnnForeachMinimumScalarV2`, with a scalar for each member.
///
/// Header: aclnnop/aclnn_foreach_minimum_scalar_list.h
pub fn aclnnForeachMinimumScalarList(
    b: &mut Call,
    self_: InputList,
    scalars: ScalarList,
    out: OutputList,
) -> Result<()> {
    each(out, &[("self", self_.len()), ("scalars", scalars.len())], |at| {
        super::aclnnClampMax(b, self_[at], scalars[at], out[at])
    })
}

/// `aclnnPowTensorTensor` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_pow_list.h
pub fn aclnnForeachPowList(b: &mut Call, self_: InputList, exponent: InputList, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len()), ("exponent", exponent.len())], |at| {
        super::aclnnPowTensorTensor(b, self_[at], exponent[at], out[at])
    })
}

/// `aclnnPowTensorScalar` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_pow_scalar_v2.h
pub fn aclnnForeachPowScalarV2(b: &mut Call, self_: InputList, scalar: Scalar, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len())], |at| super::aclnnPowTensorScalar(b, self_[at], scalar, out[at]))
}

/// Like `aclnnForeachPowScalarV2`, with a scalar for each member.
///
/// Header: aclnnop/aclnn_foreach_pow_scalar_list.h
pub fn aclnnForeachPowScalarList(b: &mut Call, self_: InputList, exponent: ScalarList, out: OutputList) -> Result<()> {
    each(out, &[("self", self_.len()), ("exponent", exponent.len())], |at| {
        super::aclnnPowTensorScalar(b, self_[at], exponent[at], out[at])
    })
}

/// `aclnnPowScalarTensor` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_pow_scalar_and_tensor.h
pub fn aclnnForeachPowScalarAndTensor(b: &mut Call, self_: Scalar, exponent: InputList, out: OutputList) -> Result<()> {
    each(out, &[("exponent", exponent.len())], |at| super::aclnnPowScalarTensor(b, self_, exponent[at], out[at]))
}

/// `aclnnLerp` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_lerp_list.h
pub fn aclnnForeachLerpList(
    b: &mut Call,
    tensors1: InputList,
    tensors2: InputList,
    weights: InputList,
    out: OutputList,
) -> Result<()> {
    each(out, &[("tensors1", tensors1.len()), ("tensors2", tensors2.len()), ("weights", weights.len())], |at| {
        super::aclnnLerp(b, tensors1[at], tensors2[at], weights[at], out[at])
    })
}

/// `aclnnLerps` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_lerp_scalar.h
pub fn aclnnForeachLerpScalar(
    b: &mut Call,
    tensors1: InputList,
    tensors2: InputList,
    weight: Scalar,
    out: OutputList,
) -> Result<()> {
    each(out, &[("tensors1", tensors1.len()), ("tensors2", tensors2.len())], |at| {
        super::aclnnLerps(b, tensors1[at], tensors2[at], weight, out[at])
    })
}

fn add_each_combined(
    b: &mut Call,
    [x, y, z]: [InputList; 3],
    factors: Input,
    divides: bool,
    out: OutputList,
) -> Result<()> {
    let count = b.ty(factors.value).count();
    let factors = ops::reshape(b, factors.value, &[count])?;
    each(out, &[("self", x.len()), ("tensor1", y.len()), ("tensor2", z.len()), ("scalars", count)], |at| {
        let factor = ops::slice(b, factors, 0, at..at + 1)?;
        let factor = ops::reshape(b, factor, &[])?;
        add_combined(b, [x[at], y[at], z[at]], factor, divides, out[at])
    })
}

/// `aclnnAddcmul` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_addcmul_scalar_v2.h
pub fn aclnnForeachAddcmulScalarV2(
    b: &mut Call,
    self_: InputList,
    tensor1: InputList,
    tensor2: InputList,
    value: Scalar,
    out: OutputList,
) -> Result<()> {
    each(out, &[("self", self_.len()), ("tensor1", tensor1.len()), ("tensor2", tensor2.len())], |at| {
        super::aclnnAddcmul(b, self_[at], tensor1[at], tensor2[at], value, out[at])
    })
}

/// Like `aclnnForeachAddcmulScalarV2`. `scalars` is a tensor with an element for each member.
///
/// Header: aclnnop/aclnn_foreach_addcmul_scalar_list.h
pub fn aclnnForeachAddcmulScalarList(
    b: &mut Call,
    self_: InputList,
    tensor1: InputList,
    tensor2: InputList,
    scalars: Input,
    out: OutputList,
) -> Result<()> {
    add_each_combined(b, [self_, tensor1, tensor2], scalars, false, out)
}

/// `aclnnAddcdiv` on each member of the lists.
///
/// Header: aclnnop/aclnn_foreach_addcdiv_scalar_v2.h
pub fn aclnnForeachAddcdivScalarV2(
    b: &mut Call,
    self_: InputList,
    tensor1: InputList,
    tensor2: InputList,
    value: Scalar,
    out: OutputList,
) -> Result<()> {
    each(out, &[("self", self_.len()), ("tensor1", tensor1.len()), ("tensor2", tensor2.len())], |at| {
        super::aclnnAddcdiv(b, self_[at], tensor1[at], tensor2[at], value, out[at])
    })
}

/// Like `aclnnForeachAddcdivScalarV2`. `scalars` is a tensor with an element for each member.
///
/// Header: aclnnop/aclnn_foreach_addcdiv_scalar_list.h
pub fn aclnnForeachAddcdivScalarList(
    b: &mut Call,
    self_: InputList,
    tensor1: InputList,
    tensor2: InputList,
    scalars: Input,
    out: OutputList,
) -> Result<()> {
    add_each_combined(b, [self_, tensor1, tensor2], scalars, true, out)
}
