//! Reading and changing descriptors.
//!
//! Header: aclnn/acl_meta.h

use eager::descriptor::*;
use runtime::table::{Handle, Table};

use super::descriptors::*;
use crate::model::tensor_desc::aclFormat;
use crate::prelude::*;

fn find<T>(table: &Table<T>, handle: impl Handle) -> Result<std::sync::Arc<T>> {
    if handle.number() == 0 { Err(null("the descriptor")) } else { table.get(handle) }
}

fn query<T, R>(call: &str, table: &Table<T>, handle: impl Handle, out: Out<R>, read: impl Fn(&T) -> R) -> aclnnStatus {
    boundary(call, || {
        out.optional().ok_or_else(|| null("the result pointer"))?.write(read(&*find(table, handle)?));
        Ok(())
    })
}

/// Allocates with the program's `new (std::nothrow) char[]`. Where that is not visible, `delete[]` is the C++ library's
/// own, which calls `free`.
fn new_array(bytes: usize) -> *mut c_void {
    type NewArray = unsafe extern "C" fn(usize, &u8) -> *mut c_void;
    // SAFETY: that is the signature of this mangled name, and both functions take any size.
    unsafe {
        let program = libloading::os::unix::Library::this();
        program.get::<NewArray>(c"_ZnamRKSt9nothrow_t").map_or_else(|_| libc::malloc(bytes), |new| new(bytes, &0))
    }
}

/// Hands an array to a caller who frees it with `delete[]`.
pub(super) fn give_array(numbers: &[i64], array: Out<*mut i64>, len: Out<u64>) -> Result<()> {
    let (array, len) = array.optional().zip(len.optional()).ok_or_else(|| null("the result pointer"))?;
    let block = new_array(size_of_val(numbers).max(1)).cast::<i64>();
    require!(!block.is_null(), ACL_ERROR_BAD_ALLOC, "the host has no memory for {} numbers", numbers.len());
    // SAFETY: the block is new, and large enough.
    unsafe { block.copy_from_nonoverlapping(numbers.as_ptr(), numbers.len()) };
    array.write(block);
    len.write(numbers.len() as u64);
    Ok(())
}

/// An operator whose result's shape depends on data has set it when phase two returns. Free it with `delete[]`.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetViewShape(
    tensor: *const aclTensor,
    viewDims: Out<*mut i64>,
    viewDimsNum: Out<u64>,
) -> aclnnStatus {
    boundary("aclGetViewShape", || {
        let numbers = Array::from_iter(find(&TENSORS, tensor)?.layout.dims.iter().map(|&dim| dim as i64));
        give_array(&numbers, viewDims, viewDimsNum)
    })
}

/// An axis of length 1, and each axis of an empty tensor, has its row-major stride. Free the array with `delete[]`.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetViewStrides(
    tensor: *const aclTensor,
    stridesValue: Out<*mut i64>,
    stridesNum: Out<u64>,
) -> aclnnStatus {
    boundary("aclGetViewStrides", || {
        let numbers = Array::from_iter(find(&TENSORS, tensor)?.layout.strides.iter().map(|&stride| stride as i64));
        give_array(&numbers, stridesValue, stridesNum)
    })
}

/// Free the array with `delete[]`.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetStorageShape(
    tensor: *const aclTensor,
    storageDims: Out<*mut i64>,
    storageDimsNum: Out<u64>,
) -> aclnnStatus {
    boundary("aclGetStorageShape", || {
        let numbers = find(&TENSORS, tensor)?.labels.storage_dims.clone();
        give_array(&numbers, storageDims, storageDimsNum)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetViewOffset(tensor: *const aclTensor, offset: Out<i64>) -> aclnnStatus {
    query("aclGetViewOffset", &TENSORS, tensor, offset, |tensor| tensor.offset as i64)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetFormat(tensor: *const aclTensor, format: Out<Enum<aclFormat>>) -> aclnnStatus {
    query("aclGetFormat", &TENSORS, tensor, format, |tensor| Enum::from_raw(tensor.labels.format))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetDataType(tensor: *const aclTensor, dataType: Out<Enum<aclDataType>>) -> aclnnStatus {
    query("aclGetDataType", &TENSORS, tensor, dataType, |tensor| Enum::from_raw(tensor.labels.data_type))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetRawTensorAddr(tensor: *const aclTensor, addr: Out<*mut c_void>) -> aclnnStatus {
    query("aclGetRawTensorAddr", &TENSORS, tensor, addr, |tensor| std::ptr::with_exposed_provenance_mut(tensor.data))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetIntArraySize(array: *const aclIntArray, size: Out<u64>) -> aclnnStatus {
    query("aclGetIntArraySize", &INT_ARRAYS, array, size, |found| found.len() as u64)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetFloatArraySize(array: *const aclFloatArray, size: Out<u64>) -> aclnnStatus {
    query("aclGetFloatArraySize", &FLOAT_ARRAYS, array, size, |found| found.len() as u64)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetBoolArraySize(array: *const aclBoolArray, size: Out<u64>) -> aclnnStatus {
    query("aclGetBoolArraySize", &BOOL_ARRAYS, array, size, |found| found.len() as u64)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorListSize(tensorList: *const aclTensorList, size: Out<u64>) -> aclnnStatus {
    query("aclGetTensorListSize", &TENSOR_LISTS, tensorList, size, |found| found.len() as u64)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetScalarListSize(scalarList: *const aclScalarList, size: Out<u64>) -> aclnnStatus {
    query("aclGetScalarListSize", &SCALAR_LISTS, scalarList, size, |found| found.len() as u64)
}

/// Changes the data pointer. Executors that exist keep the old one.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetRawTensorAddr(tensor: *mut aclTensor, addr: *mut c_void) -> aclnnStatus {
    boundary("aclSetRawTensorAddr", || TENSORS.replace(tensor, find(&TENSORS, tensor)?.with_data(addr.addr())))
}

/// Makes a descriptor describe another tensor, with the parameters of `aclCreateTensor`.
#[unsafe(no_mangle)]
pub extern "C" fn aclInitTensor(
    tensor: *mut aclTensor,
    viewDims: In<i64>,
    viewDimsNum: u64,
    dataType: Enum<aclDataType>,
    stride: In<i64>,
    offset: i64,
    format: Enum<aclFormat>,
    storageDims: In<i64>,
    storageDimsNum: u64,
    tensorData: *mut c_void,
) -> aclnnStatus {
    boundary("aclInitTensor", || {
        find(&TENSORS, tensor)?;
        let (shape, storage) = ((viewDims, viewDimsNum), (storageDims, storageDimsNum));
        TENSORS.replace(tensor, describe(shape, dataType, (stride, offset), format, storage, tensorData)?)
    })
}
