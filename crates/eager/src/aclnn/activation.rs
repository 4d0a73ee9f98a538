//! Activation functions and their gradients.

use tensor::Result;

use crate::call::{Call, Input, Output, Scalar};
use crate::promotion::FLOATS;

/// `out` is `self` where that is positive, and `negativeSlope * self` elsewhere.
///
/// Header: aclnnop/aclnn_leaky_relu.h
pub fn aclnnLeakyRelu(b: &mut Call, self_: Input, negativeSlope: Scalar, out: Output) -> Result<()> {
    b.expect_type(self_, FLOATS)?;
    let y = ops::leaky_relu(b, self_.value, negativeSlope.to_f64())?;
    out.assign(b, y)
}

/// Multiplies the negative elements of `selfRef` by `negativeSlope`.
///
/// Header: aclnnop/aclnn_leaky_relu.h
pub fn aclnnInplaceLeakyRelu(b: &mut Call, selfRef: Output, negativeSlope: Scalar) -> Result<()> {
    aclnnLeakyRelu(b, selfRef.as_input(), negativeSlope, selfRef)
}

/// The gradient of a softmax along `dim`, from that softmax's `output`.
///
/// Header: aclnnop/aclnn_softmax_backward.h
pub fn aclnnSoftmaxBackward(b: &mut Call, gradOutput: Input, output: Input, dim: i64, gradInput: Output) -> Result<()> {
    let (gradient, y) = b.promote(gradOutput, output, FLOATS)?;
    b.expect_same_dims(gradOutput, output)?;
    let axis = b.axis(output, "dim", dim)?;
    let result = ops::softmax_backward(b, gradient, y, axis)?;
    gradInput.assign(b, result)
}
