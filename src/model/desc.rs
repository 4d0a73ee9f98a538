//! Model descriptions.
//!
//! Header: acl/acl_mdl.h
//!
//! ```c
//! #define ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES "_datadump_original_op_names"
//! ```

use std::ffi::CStr;
use std::sync::Arc;

use parking_lot::Mutex;

use super::load::{file_source, memory_source};
use super::tensor_desc::aclFormat;
use crate::args::fixed_text;
use crate::prelude::*;
use models::manager::described::{ModelDesc, NamedPort, Side};
use models::manager::registry;
use models::manager::source::Source;
use models::manager::tensor_desc::format_number;
use runtime::table::Table;

pub const ACL_DIM_ENDPOINTS: usize = 2;
pub const ACL_MAX_DIM_CNT: usize = 128;
pub const ACL_MAX_TENSOR_NAME_LEN: usize = 128;
const ORIGINAL_NAMES: &CStr = c"_datadump_original_op_names";

pub struct aclmdlDesc;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclmdlIODims {
    pub name: [c_char; ACL_MAX_TENSOR_NAME_LEN],
    pub dimCount: usize,
    pub dims: [i64; ACL_MAX_DIM_CNT],
}

#[repr(C)]
pub struct aclmdlIODimsRange {
    pub rangeCount: usize,
    pub range: [[i64; ACL_DIM_ENDPOINTS]; ACL_MAX_DIM_CNT],
}

static DESCS: Table<Mutex<Arc<ModelDesc>>> = Table::new("modelDesc", ACL_ERROR_INVALID_PARAM);

pub(super) fn described(desc: *const aclmdlDesc) -> Result<Arc<ModelDesc>> {
    Ok(DESCS.get(desc)?.lock().clone())
}

/// The items, padded to the size of a C array.
pub(super) fn fixed_list<T: Copy + Default, const N: usize>(items: &[T]) -> Result<[T; N]> {
    require!(items.len() <= N, ACL_ERROR_STORAGE_OVER_LIMIT, "{} values do not fit in an array of {N}", items.len());
    Ok(std::array::from_fn(|index| items.get(index).copied().unwrap_or_default()))
}

pub(super) fn io_dims(name: &str, dims: &[i64]) -> Result<aclmdlIODims> {
    Ok(aclmdlIODims { name: fixed_text(name), dimCount: dims.len(), dims: fixed_list(dims)? })
}

pub(super) fn fill(desc: *mut aclmdlDesc, make: impl FnOnce() -> Result<Arc<ModelDesc>>) -> Result<()> {
    let slot = DESCS.get(desc)?;
    *slot.lock() = make()?;
    Ok(())
}

fn read(source: Source<'_>) -> Result<Arc<ModelDesc>> {
    Ok(Arc::new(ModelDesc::new(source.description()?, None, &[])))
}

fn with_port<T>(desc: *const aclmdlDesc, side: Side, index: usize, get: impl FnOnce(&NamedPort) -> T) -> Result<T> {
    described(desc)?.port(side, index).map(get)
}

fn dims_of(desc: *const aclmdlDesc, side: Side, index: usize, dims: Out<aclmdlIODims>) -> Result<()> {
    dims.set("dims", || with_port(desc, side, index, |each| io_dims(&each.short_name, &each.port.dims()))?)
}

fn bytes_of(call: &str, desc: *const aclmdlDesc, side: Side, index: usize) -> usize {
    boundary_or(call, 0, || with_port(desc, side, index, |each| each.port.bytes))
}

fn name_of(call: &str, desc: *const aclmdlDesc, side: Side, index: usize) -> *const c_char {
    boundary_or(call, c"".as_ptr(), || with_port(desc, side, index, |each| each.name.as_ptr()))
}

fn format_of(call: &str, desc: *const aclmdlDesc, side: Side, index: usize) -> Enum<aclFormat> {
    Enum::from_raw(boundary_or(call, -1, || with_port(desc, side, index, |each| format_number(each.port.format))))
}

fn type_of(call: &str, desc: *const aclmdlDesc, side: Side, index: usize) -> Enum<aclDataType> {
    Enum::from_raw(boundary_or(call, -1, || with_port(desc, side, index, |each| each.port.dtype.to_acl())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlCreateDesc() -> *mut aclmdlDesc {
    boundary_or("aclmdlCreateDesc", std::ptr::null_mut(), || Ok(DESCS.create(Mutex::default())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlDestroyDesc(modelDesc: *mut aclmdlDesc) -> aclError {
    boundary("aclmdlDestroyDesc", || DESCS.remove(modelDesc).map(drop))
}

/// The description stays readable after the model is unloaded.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDesc(modelDesc: *mut aclmdlDesc, modelId: u32) -> aclError {
    boundary("aclmdlGetDesc", || fill(modelDesc, || Ok(registry::get(modelId)?.described.clone())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDescFromFile(modelDesc: *mut aclmdlDesc, modelPath: In<c_char>) -> aclError {
    boundary("aclmdlGetDescFromFile", || fill(modelDesc, || read(file_source(&modelPath)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDescFromMem(modelDesc: *mut aclmdlDesc, model: In<c_void>, modelSize: usize) -> aclError {
    boundary("aclmdlGetDescFromMem", || fill(modelDesc, || read(memory_source(&model.cast(), modelSize)?)))
}

/// Counts the extra inputs for gears and dynamic AIPP too.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetNumInputs(modelDesc: *mut aclmdlDesc) -> usize {
    boundary_or("aclmdlGetNumInputs", 0, || Ok(described(modelDesc)?.ports(Side::Input).len()))
}

/// Bytes for the largest shape; 0 if that has no bound.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputSizeByIndex(modelDesc: *mut aclmdlDesc, index: usize) -> usize {
    bytes_of("aclmdlGetInputSizeByIndex", modelDesc, Side::Input, index)
}

/// -1 on an axis that varies.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputDims(modelDesc: *const aclmdlDesc, index: usize, dims: Out<aclmdlIODims>) -> aclError {
    boundary("aclmdlGetInputDims", || dims_of(modelDesc, Side::Input, index, dims))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputNameByIndex(modelDesc: *const aclmdlDesc, index: usize) -> *const c_char {
    name_of("aclmdlGetInputNameByIndex", modelDesc, Side::Input, index)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputFormat(modelDesc: *const aclmdlDesc, index: usize) -> Enum<aclFormat> {
    format_of("aclmdlGetInputFormat", modelDesc, Side::Input, index)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputDataType(modelDesc: *const aclmdlDesc, index: usize) -> Enum<aclDataType> {
    type_of("aclmdlGetInputDataType", modelDesc, Side::Input, index)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputIndexByName(
    modelDesc: *const aclmdlDesc,
    name: In<c_char>,
    index: Out<usize>,
) -> aclError {
    boundary("aclmdlGetInputIndexByName", || {
        index.set("index", || described(modelDesc)?.index_of(Side::Input, &name.text("name")?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetNumOutputs(modelDesc: *mut aclmdlDesc) -> usize {
    boundary_or("aclmdlGetNumOutputs", 0, || Ok(described(modelDesc)?.ports(Side::Output).len()))
}

/// Bytes for the largest shape; 0 if that has no bound.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetOutputSizeByIndex(modelDesc: *mut aclmdlDesc, index: usize) -> usize {
    bytes_of("aclmdlGetOutputSizeByIndex", modelDesc, Side::Output, index)
}

/// A gear model gives its largest gear's; a range model gives -1 where a dim is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetOutputDims(modelDesc: *const aclmdlDesc, index: usize, dims: Out<aclmdlIODims>) -> aclError {
    boundary("aclmdlGetOutputDims", || dims_of(modelDesc, Side::Output, index, dims))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetOutputNameByIndex(modelDesc: *const aclmdlDesc, index: usize) -> *const c_char {
    name_of("aclmdlGetOutputNameByIndex", modelDesc, Side::Output, index)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetOutputFormat(modelDesc: *const aclmdlDesc, index: usize) -> Enum<aclFormat> {
    format_of("aclmdlGetOutputFormat", modelDesc, Side::Output, index)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetOutputDataType(modelDesc: *const aclmdlDesc, index: usize) -> Enum<aclDataType> {
    type_of("aclmdlGetOutputDataType", modelDesc, Side::Output, index)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetOutputIndexByName(
    modelDesc: *const aclmdlDesc,
    name: In<c_char>,
    index: Out<usize>,
) -> aclError {
    boundary("aclmdlGetOutputIndexByName", || {
        index.set("index", || described(modelDesc)?.index_of(Side::Output, &name.text("name")?))
    })
}

/// Under static AIPP, the dims of the bytes as they lie in memory. Otherwise as `aclmdlGetInputDims`.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputDimsV2(
    modelDesc: *const aclmdlDesc,
    index: usize,
    dims: Out<aclmdlIODims>,
) -> aclError {
    boundary("aclmdlGetInputDimsV2", || {
        dims.set("dims", || {
            let described = described(modelDesc)?;
            let NamedPort { port, short_name, .. } = described.port(Side::Input, index)?;
            io_dims(short_name, &described.signature.stored_image_dims(index).unwrap_or_else(|| port.dims()))
        })
    })
}

/// A high of -1 is no bound. A gear model gives no ranges.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputDimsRange(
    modelDesc: *const aclmdlDesc,
    index: usize,
    dimsRange: Out<aclmdlIODimsRange>,
) -> aclError {
    boundary("aclmdlGetInputDimsRange", || {
        dimsRange.set("dimsRange", || {
            let ranges = described(modelDesc)?.input_ranges(index)?;
            Ok(aclmdlIODimsRange { rangeCount: ranges.len(), range: fixed_list(&ranges)? })
        })
    })
}

/// An output's dims under the gear that was last set for the model.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetCurOutputDims(
    modelDesc: *const aclmdlDesc,
    index: usize,
    dims: Out<aclmdlIODims>,
) -> aclError {
    boundary("aclmdlGetCurOutputDims", || {
        dims.set("dims", || {
            let described = described(modelDesc)?;
            io_dims(&described.port(Side::Output, index)?.short_name, &described.current_output_dims(index)?)
        })
    })
}

/// The whole name of a tensor, given that or the alias in a dims struct; NULL for anything else.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetTensorRealName(modelDesc: *const aclmdlDesc, name: In<c_char>) -> *const c_char {
    boundary_or("aclmdlGetTensorRealName", std::ptr::null(), || {
        let name = name.text("name")?;
        let real = described(modelDesc)?.real_name(&name).map(CStr::as_ptr);
        real.ok_or_else(|| Error::invalid_param(format!("no tensor is named '{name}'")))
    })
}

/// Knows only `ACL_ATTR_NAME_DATA_DUMP_ORIGIN_OP_NAMES`: the operators fused into this one, each as `[length]name`.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetOpAttr(modelDesc: *mut aclmdlDesc, opName: In<c_char>, attr: In<c_char>) -> *const c_char {
    boundary_or("aclmdlGetOpAttr", std::ptr::null(), || {
        let attr = attr.c_str("attr")?;
        require!(attr == ORIGINAL_NAMES, ACL_ERROR_INVALID_PARAM, "attr is {attr:?}; only {ORIGINAL_NAMES:?} is known");
        Ok(described(modelDesc)?.fused_into(&opName.text("opName")?)?.as_ptr())
    })
}
