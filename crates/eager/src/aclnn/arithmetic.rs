//! Element-wise arithmetic.

use tensor::Result;

use crate::call::{Call, Input, Output, Scalar, about};
use crate::promotion::{ALL_TYPES, promote_with_scalar};

/// `out = self + alpha * other`, with broadcasting. For bools, the sum is a logical or.
///
/// Header: aclnnop/aclnn_add.h
pub fn aclnnAdd(b: &mut Call, self_: Input, other: Input, alpha: Scalar, out: Output) -> Result<()> {
    let (x, y) = b.promote(self_, other, ALL_TYPES)?;
    let alpha = alpha.factor_for(b.dtype(x))?;
    let sum = ops::add_scaled(b, x, y, alpha).map_err(about(self_, other))?;
    out.assign(b, sum)
}

/// `selfRef += alpha * other`.
///
/// Header: aclnnop/aclnn_add.h
pub fn aclnnInplaceAdd(b: &mut Call, selfRef: Output, other: Input, alpha: Scalar) -> Result<()> {
    aclnnAdd(b, selfRef.as_input(), other, alpha, selfRef)
}

/// `out = self + alpha * other`, where `other` is a scalar.
///
/// Header: aclnnop/aclnn_add.h
pub fn aclnnAdds(b: &mut Call, self_: Input, other: Scalar, alpha: Scalar, out: Output) -> Result<()> {
    let dtype = promote_with_scalar(b.dtype(self_.value), other.dtype);
    let x = ops::cast(b, self_.value, dtype)?;
    let sum = ops::add_scalar(b, x, other.value, alpha.factor_for(dtype)?)?;
    out.assign(b, sum)
}

/// `selfRef += alpha * other`, where `other` is a scalar.
///
/// Header: aclnnop/aclnn_add.h
pub fn aclnnInplaceAdds(b: &mut Call, selfRef: Output, other: Scalar, alpha: Scalar) -> Result<()> {
    aclnnAdds(b, selfRef.as_input(), other, alpha, selfRef)
}
