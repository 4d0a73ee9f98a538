//! Matrix products.

use tensor::Result;

use crate::call::{Call, Input, Output, about};
use crate::promotion::CUBE_TYPES;

/// The matrix product, by NumPy's rules for vectors and batches. The operands may differ in type. Sums are in float32.
///
/// Header: aclnnop/aclnn_matmul.h
pub fn aclnnMatmul(b: &mut Call, self_: Input, other: Input, out: Output, cubeMathType: i8) -> Result<()> {
    b.use_cube_core(self_, other, cubeMathType)?;
    let dtype = b.expect_type(out.as_input(), CUBE_TYPES)?;
    let product = ops::matmul_as(b, self_.value, other.value, dtype).map_err(about(self_, other))?;
    out.assign(b, product)
}
