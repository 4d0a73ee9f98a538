//! Tensor descs.
//!
//! Header: acl/acl_base_mdl.h
//!
//! ```c
//! #define ACL_UNKNOWN_RANK 0xFFFFFFFFFFFFFFFE
//! ```

use std::ffi::{CString, c_int};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::prelude::*;
use models::manager::tensor_desc::TensorDesc;
use runtime::table::Table;

pub const ACL_TENSOR_SHAPE_RANGE_NUM: usize = 2;
pub const ACL_TENSOR_VALUE_RANGE_NUM: usize = 2;
const UNKNOWN_RANK: usize = usize::MAX - 1;
const UNDEFINED: i32 = -1;

pub struct aclTensorDesc;

#[repr(i32)]
#[derive(Clone, Copy, Debug, CheckedBitPattern)]
pub enum aclFormat {
    ACL_FORMAT_UNDEFINED = -1,
    ACL_FORMAT_NCHW = 0,
    ACL_FORMAT_NHWC = 1,
    ACL_FORMAT_ND = 2,
    ACL_FORMAT_NC1HWC0 = 3,
    ACL_FORMAT_FRACTAL_Z = 4,
    ACL_FORMAT_NC1HWC0_C04 = 12,
    ACL_FORMAT_HWCN = 16,
    ACL_FORMAT_NDHWC = 27,
    ACL_FORMAT_FRACTAL_NZ = 29,
    ACL_FORMAT_NCDHW = 30,
    ACL_FORMAT_NDC1HWC0 = 32,
    ACL_FRACTAL_Z_3D = 33,
    ACL_FORMAT_NC = 35,
    ACL_FORMAT_NCL = 47,
    ACL_FORMAT_FRACTAL_NZ_C0_16 = 50,
    ACL_FORMAT_FRACTAL_NZ_C0_32 = 51,
    ACL_FORMAT_FRACTAL_NZ_C0_2 = 52,
    ACL_FORMAT_FRACTAL_NZ_C0_4 = 53,
    ACL_FORMAT_FRACTAL_NZ_C0_8 = 54,
}

#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum aclMemType {
    ACL_MEMTYPE_DEVICE = 0,
    ACL_MEMTYPE_HOST = 1,
    ACL_MEMTYPE_HOST_COMPILE_INDEPENDENT = 2,
}

struct Entry {
    desc: Mutex<TensorDesc>,
    /// Whether a dataset or an array owns it, so that the program cannot destroy it.
    is_held: bool,
    /// The further elements of an array that starts with this one.
    followers: Vec<HeldDesc>,
}

static DESCS: Table<Entry> = Table::new("tensorDesc", ACL_ERROR_INVALID_PARAM);

/// A desc whose handle lives as long as this does.
pub(super) struct HeldDesc {
    handle: usize,
    entry: Arc<Entry>,
}

impl HeldDesc {
    pub(super) fn new(desc: TensorDesc) -> Self {
        let (handle, entry) = DESCS.insert_with(|_| Entry { desc: desc.into(), is_held: true, followers: Vec::new() });
        Self { handle, entry }
    }

    pub(super) fn handle(&self) -> *mut aclTensorDesc {
        std::ptr::without_provenance_mut(self.handle)
    }

    pub(super) fn desc(&self) -> &Mutex<TensorDesc> {
        &self.entry.desc
    }
}

impl Drop for HeldDesc {
    fn drop(&mut self) {
        drop(DESCS.remove(self.handle));
    }
}

/// One handle that owns all of them; NULL if there are none.
pub(super) fn create_array(descs: &[TensorDesc]) -> *mut aclTensorDesc {
    let Some((first, rest)) = descs.split_first() else { return std::ptr::null_mut() };
    let followers = rest.iter().cloned().map(HeldDesc::new).collect();
    DESCS.create(Entry { desc: first.clone().into(), is_held: false, followers })
}

pub(crate) fn with_desc<T>(desc: *const aclTensorDesc, access: impl FnOnce(&mut TensorDesc) -> T) -> Result<T> {
    Ok(access(&mut DESCS.get(desc)?.desc.lock()))
}

fn read_dims(numDims: c_int, dims: In<i64>) -> Result<Vec<i64>> {
    let count = usize::try_from(numDims).map_err(|_| Error::invalid_param(format!("numDims is {numDims}")))?;
    Ok(dims.slice(count, "dims")?.to_vec())
}

fn dim(desc: *const aclTensorDesc, index: usize) -> Result<i64> {
    with_desc(desc, |desc| {
        desc.dims.get(index).copied().ok_or_else(|| Error::invalid_param(format!("{:?} has no dim {index}", desc.dims)))
    })?
}

/// A dim of -1 is unknown, and a leading -2 stands for an unknown rank.
#[unsafe(no_mangle)]
pub extern "C" fn aclCreateTensorDesc(
    dataType: Enum<aclDataType>,
    numDims: c_int,
    dims: In<i64>,
    format: Enum<aclFormat>,
) -> *mut aclTensorDesc {
    boundary_or("aclCreateTensorDesc", std::ptr::null_mut(), || {
        let (data_type, format, dims) = (dataType.raw(), format.raw(), read_dims(numDims, dims)?);
        Ok(create_array(&[TensorDesc { data_type, format, dims, ..TensorDesc::default() }]))
    })
}

/// On the first element of an array, destroys all of it. NULL is harmless.
#[unsafe(no_mangle)]
pub extern "C" fn aclDestroyTensorDesc(desc: *const aclTensorDesc) {
    boundary("aclDestroyTensorDesc", || {
        if desc.is_null() {
            return Ok(());
        }
        require!(!DESCS.get(desc)?.is_held, ACL_ERROR_INVALID_PARAM, "the desc belongs to a dataset or an array");
        DESCS.remove(desc).map(drop)
    });
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescType(desc: *const aclTensorDesc) -> Enum<aclDataType> {
    Enum::from_raw(boundary_or("aclGetTensorDescType", UNDEFINED, || with_desc(desc, |desc| desc.data_type)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescFormat(desc: *const aclTensorDesc) -> Enum<aclFormat> {
    Enum::from_raw(boundary_or("aclGetTensorDescFormat", UNDEFINED, || with_desc(desc, |desc| desc.format)))
}

/// 0 if a dim is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescElementCount(desc: *const aclTensorDesc) -> usize {
    boundary_or("aclGetTensorDescElementCount", 0, || with_desc(desc, |desc| desc.element_count().unwrap_or(0)))
}

/// In bytes; 0 if a dim is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescSize(desc: *const aclTensorDesc) -> usize {
    let bytes = |desc: &TensorDesc| desc.element_count()?.checked_mul(aclDataTypeSize(Enum::from_raw(desc.data_type)));
    boundary_or("aclGetTensorDescSize", 0, || with_desc(desc, |desc| bytes(desc).unwrap_or(0)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescNumDims(desc: *const aclTensorDesc) -> usize {
    boundary_or("aclGetTensorDescNumDims", 0, || with_desc(desc, |desc| desc.rank().unwrap_or(UNKNOWN_RANK)))
}

/// -1 on failure, as for an unknown dim. `aclGetTensorDescDimV2` tells them apart.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescDim(desc: *const aclTensorDesc, index: usize) -> i64 {
    boundary_or("aclGetTensorDescDim", -1, || dim(desc, index))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescDimV2(desc: *const aclTensorDesc, index: usize, dimSize: Out<i64>) -> aclError {
    boundary("aclGetTensorDescDimV2", || dimSize.set("dimSize", || dim(desc, index)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorShapeRange(
    desc: *mut aclTensorDesc,
    dimsCount: usize,
    dimsRange: Out<[i64; 2]>,
) -> aclError {
    boundary("aclSetTensorShapeRange", || {
        let ranges = dimsRange.as_input().slice(dimsCount, "dimsRange")?.to_vec();
        with_desc(desc, |desc| desc.shape_range = ranges)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescDimRange(
    desc: *const aclTensorDesc,
    index: usize,
    dimRangeNum: usize,
    dimRange: Out<i64>,
) -> aclError {
    boundary("aclGetTensorDescDimRange", || {
        require!(dimRangeNum >= 2, ACL_ERROR_INVALID_PARAM, "dimRangeNum is {dimRangeNum}, but a range has 2 values");
        let range = with_desc(desc, |desc| desc.shape_range.get(index).copied())?;
        dimRange
            .cast()
            .set("dimRange", || range.ok_or_else(|| Error::invalid_param(format!("dim {index} has no range"))))
    })
}

/// NULL clears the name.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorDescName(desc: *mut aclTensorDesc, name: In<c_char>) {
    let name = name.c_str("name").map(CString::from).unwrap_or_default();
    boundary("aclSetTensorDescName", || with_desc(desc, |desc| desc.name = name));
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescName(desc: *mut aclTensorDesc) -> *const c_char {
    boundary_or("aclGetTensorDescName", c"".as_ptr(), || with_desc(desc, |desc| desc.name.as_ptr()))
}

/// An element of an array from `aclmdlCreateAndGetOpDesc`.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescByIndex(desc: *mut aclTensorDesc, index: usize) -> *mut aclTensorDesc {
    boundary_or("aclGetTensorDescByIndex", std::ptr::null_mut(), || {
        let followers = &DESCS.get(desc)?.followers;
        require!(index <= followers.len(), ACL_ERROR_INVALID_PARAM, "the array has no element {index}");
        Ok(index.checked_sub(1).map_or(desc, |follower| followers[follower].handle()))
    })
}

/// The tensor's address, for a desc from `aclmdlCreateAndGetOpDesc`.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetTensorDescAddress(desc: *const aclTensorDesc) -> *mut c_void {
    boundary_or("aclGetTensorDescAddress", 0, || with_desc(desc, |desc| desc.address)) as *mut c_void
}

#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorOriginFormat(desc: *mut aclTensorDesc, format: Enum<aclFormat>) -> aclError {
    boundary("aclSetTensorOriginFormat", || with_desc(desc, |desc| desc.format = format.raw()))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorOriginShape(desc: *mut aclTensorDesc, numDims: c_int, dims: In<i64>) -> aclError {
    boundary("aclSetTensorOriginShape", || {
        read_dims(numDims, dims).and_then(|dims| with_desc(desc, |desc| desc.dims = dims))
    })
}

fn set_storage_format(desc: *mut aclTensorDesc, format: Enum<aclFormat>) -> Result<()> {
    with_desc(desc, |desc| desc.operand.storage_format = Some(format.raw()))
}

fn set_storage_shape(desc: *mut aclTensorDesc, numDims: c_int, dims: In<i64>) -> Result<()> {
    let dims = read_dims(numDims, dims)?;
    with_desc(desc, |desc| desc.operand.storage_dims = Some(dims))
}

/// Only single-operator calls read the storage format. No getter reports it.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorFormat(desc: *mut aclTensorDesc, format: Enum<aclFormat>) -> aclError {
    boundary("aclSetTensorFormat", || set_storage_format(desc, format))
}

/// Only single-operator calls read the storage format. No getter reports it.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorStorageFormat(desc: *mut aclTensorDesc, format: Enum<aclFormat>) -> aclError {
    boundary("aclSetTensorStorageFormat", || set_storage_format(desc, format))
}

/// Only single-operator calls read the storage shape. No getter reports it.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorShape(desc: *mut aclTensorDesc, numDims: c_int, dims: In<i64>) -> aclError {
    boundary("aclSetTensorShape", || set_storage_shape(desc, numDims, dims))
}

/// Only single-operator calls read the storage shape. No getter reports it.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorStorageShape(desc: *mut aclTensorDesc, numDims: c_int, dims: In<i64>) -> aclError {
    boundary("aclSetTensorStorageShape", || set_storage_shape(desc, numDims, dims))
}

/// Copies the elements of an input of a single operator.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorConst(desc: *mut aclTensorDesc, dataBuffer: Out<c_void>, length: usize) -> aclError {
    boundary("aclSetTensorConst", || {
        require!(length > 0, ACL_ERROR_INVALID_PARAM, "length must not be 0");
        let bytes = dataBuffer.as_input().cast::<u8>().slice(length, "dataBuffer")?.to_vec();
        with_desc(desc, |desc| desc.operand.constant = bytes)
    })
}

/// A single-operator call copies an input that is on the host before it returns.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorPlaceMent(desc: *mut aclTensorDesc, memType: Enum<aclMemType>) -> aclError {
    boundary("aclSetTensorPlaceMent", || with_desc(desc, |desc| desc.operand.placement = memType.raw()))
}

/// No effect: single operators take their inputs by position.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorDynamicInput(desc: *mut aclTensorDesc, dynamicInputName: In<c_char>) -> aclError {
    boundary("aclSetTensorDynamicInput", || {
        let name = dynamicInputName.c_str("dynamicInputName")?.into();
        with_desc(desc, |desc| desc.operand.dynamic_input = name)
    })
}

/// No effect: single operators need no range of values.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorValueRange(
    desc: *mut aclTensorDesc,
    valueCount: usize,
    valueRange: Out<[i64; 2]>,
) -> aclError {
    boundary("aclSetTensorValueRange", || {
        let ranges = valueRange.as_input().slice(valueCount, "valueRange")?.to_vec();
        with_desc(desc, |desc| desc.operand.value_range = ranges)
    })
}

/// Refuses: a card refuses it too.
#[unsafe(no_mangle)]
pub extern "C" fn aclTransTensorDescFormat(
    srcDesc: *const aclTensorDesc,
    dstFormat: Enum<aclFormat>,
    dstDesc: Out<*mut aclTensorDesc>,
) -> aclError {
    let _ = (srcDesc, dstFormat, dstDesc);
    boundary("aclTransTensorDescFormat", || Err(Error::new(ACL_ERROR_API_NOT_SUPPORT, "formats are never converted")))
}
