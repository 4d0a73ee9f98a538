//! Descriptors of tensors and scalars, and the executor's handle.
//!
//! Header: aclnn/acl_meta.h

use eager::{EXECUTORS, SCALARS, ScalarDescriptor, TENSORS, TensorDescriptor};
use runtime::table::{Handle, Table};
use tensor::{DType, dispatch};

use crate::model::tensor_desc::aclFormat;
use crate::prelude::*;

pub type aclnnStatus = i32;

pub struct aclTensor;
pub struct aclScalar;
pub struct aclOpExecutor;

/// The engine's type, or the reason why operators refuse it.
fn element_type(dataType: Enum<aclDataType>) -> Result<std::result::Result<DType, String>> {
    let known = dataType.get("dataType")?;
    let name = || format!("{known:?}").replace("ACL_DT_", "ACL_").replace("ACL_", "DT_");
    Ok(DType::from_acl(dataType.raw()).ok_or_else(|| format!("is {}", name())))
}

/// Whether the strides alone say where the elements lie. llama.cpp labels such weights `FRACTAL_NZ`, with one storage dim.
fn is_strided(format: aclFormat, storage_rank: u64) -> bool {
    use aclFormat::*;
    match format {
        ACL_FORMAT_UNDEFINED | ACL_FORMAT_ND | ACL_FORMAT_NC | ACL_FORMAT_NCL | ACL_FORMAT_NCHW | ACL_FORMAT_NHWC
        | ACL_FORMAT_HWCN | ACL_FORMAT_NCDHW | ACL_FORMAT_NDHWC => true,
        ACL_FORMAT_FRACTAL_NZ => storage_rank == 1,
        _ => false,
    }
}

/// Describes a tensor in device memory, or returns NULL. `stride` and `offset` count elements, and a NULL `stride`
/// means row-major. The arrays are copied. A launch checks the tensor against its allocation, not against `storageDims`.
#[unsafe(no_mangle)]
pub extern "C" fn aclCreateTensor(
    viewDims: In<i64>,
    viewDimsNum: u64,
    dataType: Enum<aclDataType>,
    stride: In<i64>,
    offset: i64,
    format: Enum<aclFormat>,
    storageDims: In<i64>,
    storageDimsNum: u64,
    tensorData: *mut c_void,
) -> *mut aclTensor {
    let _ = storageDims;
    boundary_or("aclCreateTensor", std::ptr::null_mut(), || {
        let (rank, format) = (viewDimsNum as usize, format.get("format")?);
        let dims = viewDims.slice(rank, "viewDims")?;
        let strides = (!stride.is_null()).then(|| stride.slice(rank, "stride")).transpose()?;
        let mut dtype = element_type(dataType)?;
        if !is_strided(format, storageDimsNum) {
            dtype = Err(format!("has the format {format:?}"));
        }
        Ok(TENSORS.create(TensorDescriptor::new(dtype, dims, strides, offset, tensorData.addr())?))
    })
}

/// Copies a value of `dataType` from host memory, or returns NULL.
#[unsafe(no_mangle)]
pub extern "C" fn aclCreateScalar(value: Out<c_void>, dataType: Enum<aclDataType>) -> *mut aclScalar {
    boundary_or("aclCreateScalar", std::ptr::null_mut(), || {
        let value = value.as_input();
        let first_byte: u8 = value.cast().read("value")?;
        let scalar = match element_type(dataType)? {
            Ok(DType::Bool) => Ok((DType::Bool, u8::from(first_byte != 0).into())),
            Ok(dtype) => dispatch!(all, dtype, T => Ok((dtype, value.cast::<T>().read("value")?.into())))
                .map_err(|error: tensor::Error| error.message),
            Err(reason) => Err(reason),
        };
        Ok(SCALARS.create(ScalarDescriptor(scalar)))
    })
}

fn destroy<T>(call: &str, table: &Table<T>, handle: impl Handle) -> aclnnStatus {
    boundary(call, || if handle.number() == 0 { Ok(()) } else { table.remove(handle).map(drop) })
}

/// Frees no device memory. Executors and queued work do not need the descriptor. NULL is accepted.
#[unsafe(no_mangle)]
pub extern "C" fn aclDestroyTensor(tensor: *const aclTensor) -> aclnnStatus {
    destroy("aclDestroyTensor", &TENSORS, tensor)
}

/// NULL is accepted.
#[unsafe(no_mangle)]
pub extern "C" fn aclDestroyScalar(scalar: *const aclScalar) -> aclnnStatus {
    destroy("aclDestroyScalar", &SCALARS, scalar)
}

/// Destroys an executor that has not been launched. NULL is accepted.
#[unsafe(no_mangle)]
pub extern "C" fn aclDestroyAclOpExecutor(executor: *mut aclOpExecutor) -> aclnnStatus {
    destroy("aclDestroyAclOpExecutor", &EXECUTORS, executor)
}
