//! Element-wise quotients and remainders.

use tensor::{Error, Result};

use super::complex;
use super::operands::{Rule, Term, binary};
use crate::call::{Call, Input, Output, Scalar};

/// `out = self / other`, with broadcasting. Integers give float32.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnDiv(b: &mut Call, self_: Input, other: Input, out: Output) -> Result<()> {
    divide(b, self_, other, 0, out)
}

/// `aclnnDiv` in place.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnInplaceDiv(b: &mut Call, selfRef: Output, other: Input) -> Result<()> {
    aclnnDiv(b, selfRef.as_input(), other, selfRef)
}

/// Like `aclnnDiv`, with a scalar for `other`.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnDivs(b: &mut Call, self_: Input, other: Scalar, out: Output) -> Result<()> {
    divide(b, self_, other, 0, out)
}

/// `aclnnDivs` in place.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnInplaceDivs(b: &mut Call, selfRef: Output, other: Scalar) -> Result<()> {
    aclnnDivs(b, selfRef.as_input(), other, selfRef)
}

fn divide(b: &mut Call, x: Input, y: impl Into<Term>, mode: i32, out: Output) -> Result<()> {
    match mode {
        0 if b.accept_complex() => complex::apply(b, [x.into(), y.into()], out, |b, [x, y]| x.over(b, y)),
        0 => binary(b, Rule::Real, x, y, out, ops::div),
        1 | 2 => binary(b, Rule::Any, x, y, out, |b, x, y| ops::whole_quotient(b, x, y, mode == 2)),
        _ => Err(Error::invalid(format!("mode is {mode}, but it must be 0 to 2"))),
    }
}

/// The quotient: as it is in `mode` 0, rounded towards zero in 1, and rounded down in 2.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnDivMod(b: &mut Call, self_: Input, other: Input, mode: i32, out: Output) -> Result<()> {
    divide(b, self_, other, mode, out)
}

/// `aclnnDivMod` in place.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnInplaceDivMod(b: &mut Call, selfRef: Output, other: Input, mode: i32) -> Result<()> {
    aclnnDivMod(b, selfRef.as_input(), other, mode, selfRef)
}

/// Like `aclnnDivMod`, with a scalar for `other`.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnDivMods(b: &mut Call, self_: Input, other: Scalar, mode: i32, out: Output) -> Result<()> {
    divide(b, self_, other, mode, out)
}

/// `aclnnDivMods` in place.
///
/// Header: aclnnop/aclnn_div.h
pub fn aclnnInplaceDivMods(b: &mut Call, selfRef: Output, other: Scalar, mode: i32) -> Result<()> {
    aclnnDivMods(b, selfRef.as_input(), other, mode, selfRef)
}

/// The quotient, rounded down. The task fails if an integer divisor is 0.
///
/// Header: aclnnop/aclnn_floor_divide.h
pub fn aclnnFloorDivide(b: &mut Call, self_: Input, other: Input, out: Output) -> Result<()> {
    divide(b, self_, other, 2, out)
}

/// `aclnnFloorDivide` in place.
///
/// Header: aclnnop/aclnn_floor_divide.h
pub fn aclnnInplaceFloorDivide(b: &mut Call, selfRef: Output, other: Input) -> Result<()> {
    aclnnFloorDivide(b, selfRef.as_input(), other, selfRef)
}

/// Like `aclnnFloorDivide`, with a scalar for `other`.
///
/// Header: aclnnop/aclnn_floor_divides.h
pub fn aclnnFloorDivides(b: &mut Call, self_: Input, other: Scalar, out: Output) -> Result<()> {
    divide(b, self_, other, 2, out)
}

/// `aclnnFloorDivides` in place.
///
/// Header: aclnnop/aclnn_floor_divides.h
pub fn aclnnInplaceFloorDivides(b: &mut Call, selfRef: Output, other: Scalar) -> Result<()> {
    aclnnFloorDivides(b, selfRef.as_input(), other, selfRef)
}

fn remainder(b: &mut Call, x: impl Into<Term>, y: impl Into<Term>, floored: bool, out: Output) -> Result<()> {
    binary(b, Rule::Exact, x, y, out, |b, x, y| ops::remainder(b, x, y, floored))
}

/// The remainder with the sign of `other`. The task fails if an integer divisor is 0.
///
/// Header: aclnnop/aclnn_remainder_tensor_tensor.h
pub fn aclnnRemainderTensorTensor(b: &mut Call, self_: Input, other: Input, out: Output) -> Result<()> {
    remainder(b, self_, other, true, out)
}

/// `aclnnRemainderTensorTensor` in place.
///
/// Header: aclnnop/aclnn_remainder_tensor_tensor.h
pub fn aclnnInplaceRemainderTensorTensor(b: &mut Call, selfRef: Output, other: Input) -> Result<()> {
    aclnnRemainderTensorTensor(b, selfRef.as_input(), other, selfRef)
}

/// Like `aclnnRemainderTensorTensor`, with a scalar for `other`.
///
/// Header: aclnnop/aclnn_remainder_tensor_scalar.h
pub fn aclnnRemainderTensorScalar(b: &mut Call, self_: Input, other: Scalar, out: Output) -> Result<()> {
    remainder(b, self_, other, true, out)
}

/// `aclnnRemainderTensorScalar` in place.
///
/// Header: aclnnop/aclnn_remainder_tensor_scalar.h
pub fn aclnnInplaceRemainderTensorScalar(b: &mut Call, selfRef: Output, other: Scalar) -> Result<()> {
    aclnnRemainderTensorScalar(b, selfRef.as_input(), other, selfRef)
}

/// Like `aclnnRemainderTensorTensor`, with a scalar for `self`.
///
/// Header: aclnnop/aclnn_remainder_scalar_tensor.h
pub fn aclnnRemainderScalarTensor(b: &mut Call, self_: Scalar, other: Input, out: Output) -> Result<()> {
    remainder(b, self_, other, true, out)
}

/// The remainder with the sign of `self`. The task fails if an integer divisor is 0.
///
/// Header: aclnnop/aclnn_fmod_tensor.h
pub fn aclnnFmodTensor(b: &mut Call, self_: Input, other: Input, out: Output) -> Result<()> {
    remainder(b, self_, other, false, out)
}

/// `aclnnFmodTensor` in place.
///
/// Header: aclnnop/aclnn_fmod_tensor.h
pub fn aclnnInplaceFmodTensor(b: &mut Call, selfRef: Output, other: Input) -> Result<()> {
    aclnnFmodTensor(b, selfRef.as_input(), other, selfRef)
}

/// Like `aclnnFmodTensor`, with a scalar for `other`.
///
/// Header: aclnnop/aclnn_fmod_scalar.h
pub fn aclnnFmodScalar(b: &mut Call, self_: Input, other: Scalar, out: Output) -> Result<()> {
    remainder(b, self_, other, false, out)
}

/// `aclnnFmodScalar` in place.
///
/// Header: aclnnop/aclnn_fmod_scalar.h
pub fn aclnnInplaceFmodScalar(b: &mut Call, selfRef: Output, other: Scalar) -> Result<()> {
    aclnnFmodScalar(b, selfRef.as_input(), other, selfRef)
}

/// The greatest common divisor.
///
/// Header: aclnnop/aclnn_gcd.h
pub fn aclnnGcd(b: &mut Call, self_: Input, other: Input, out: Output) -> Result<()> {
    binary(b, Rule::Integers, self_, other, out, ops::gcd)
}
