//! The size of a weight in the FRACTAL_NZ format.
//!
//! Header: aclnnop/aclnn_trans_matmul_weight.h

use eager::descriptor::INT_ARRAYS;

use super::descriptors::*;
use crate::prelude::*;

/// The number of elements in a weight of this shape, once its last two dims are padded to whole FRACTAL_NZ blocks.
#[unsafe(no_mangle)]
pub extern "C" fn aclnnCalculateMatmulWeightSizeV2(
    tensorShape: *const aclIntArray,
    dataType: Enum<aclDataType>,
    weightTensorSize: Out<u64>,
) -> aclnnStatus {
    boundary("aclnnCalculateMatmulWeightSizeV2", || {
        let size = weightTensorSize.optional().ok_or_else(|| null("weightTensorSize"))?;
        let shape = if tensorShape.is_null() { Err(null("tensorShape")) } else { INT_ARRAYS.get(tensorShape) }?;
        let invalid = |message: String| Error::new(ACLNN_ERR_PARAM_INVALID, message);
        let block = match dataType.known() {
            Some(aclDataType::ACL_FLOAT16 | aclDataType::ACL_BF16 | aclDataType::ACL_FLOAT) => [16, 16],
            Some(aclDataType::ACL_INT8) => [16, 32],
            _ => {
                return Err(invalid(format!("dataType is {}, but it must be a float type or DT_INT8", dataType.raw())));
            }
        };
        let mut axes = shape.iter().rev().zip(block.into_iter().rev().chain(std::iter::repeat(1)));
        let count = axes.try_fold(1u64, |count, (&dim, unit)| {
            count.checked_mul(u64::try_from(dim).ok().filter(|&dim| dim > 0)?.next_multiple_of(unit))
        });
        let count = count.filter(|_| shape.len() >= 2);
        size.write(count.ok_or_else(|| invalid(format!("tensorShape {shape:?} is not that of a matrix")))?);
        Ok(())
    })
}
