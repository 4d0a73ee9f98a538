//! The storage that a change of format needs.
//!
//! Header: aclnnop/aclnn_npu_format_cast.h

use eager::descriptor::TENSORS;

use super::descriptors::*;
use super::queries::give_array;
use crate::model::tensor_desc::aclFormat;
use crate::prelude::*;

/// Gives the shape of `src` and `ACL_FORMAT_ND`, because softacl keeps every tensor strided. Free the shape with
/// `delete[]`.
#[unsafe(no_mangle)]
pub extern "C" fn aclnnNpuFormatCastCalculateSizeAndFormat(
    src: *const aclTensor,
    dstFormat: i32,
    additionalDtype: i32,
    dstShape: Out<*mut i64>,
    dstShapeSize: Out<u64>,
    actualFormat: Out<i32>,
) -> aclnnStatus {
    let _ = (dstFormat, additionalDtype);
    boundary("aclnnNpuFormatCastCalculateSizeAndFormat", || {
        let format = actualFormat.optional().ok_or_else(|| null("actualFormat"))?;
        let tensor = if src.is_null() { Err(null("src")) } else { TENSORS.get(src) }?;
        let dims: Vec<_> = tensor.layout.dims.iter().map(|&dim| dim as i64).collect();
        give_array(&dims, dstShape, dstShapeSize)?;
        format.write(aclFormat::ACL_FORMAT_ND as i32);
        Ok(())
    })
}
