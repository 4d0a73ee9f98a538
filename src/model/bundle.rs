//! Bundles: several models in one file, which share their variables.
//!
//! Header: acl/acl_mdl.h

use parking_lot::Mutex;

use super::config::{aclmdlConfigHandle, config};
use super::load::{file_source, lending, lent, memory_source, write_sizes};
use crate::prelude::*;
use models::manager::bundle::{self, BundleSizes, member_at};
use models::manager::load::LoadOptions;
use models::manager::source::Source;
use runtime::table::Table;

pub struct aclmdlBundleQueryInfo;

static QUERIES: Table<Mutex<BundleSizes>> = Table::new("queryInfo", ACL_ERROR_INVALID_PARAM);

fn query_into(info: *mut aclmdlBundleQueryInfo, source: Source<'_>) -> Result<()> {
    let info = QUERIES.get(info)?;
    *info.lock() = bundle::query(source)?;
    Ok(())
}

fn load_member(id: u32, index: usize, options: &LoadOptions, model_id: Out<u32>) -> Result<()> {
    model_id.set("modelId", || bundle::get(id)?.load_member(index, options))
}

/// Loads every member, or none.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleLoadFromFile(modelPath: In<c_char>, bundleId: Out<u32>) -> aclError {
    boundary("aclmdlBundleLoadFromFile", || {
        bundleId.set("bundleId", || bundle::open(file_source(&modelPath)?, None, true))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleLoadFromMem(model: In<c_void>, modelSize: usize, bundleId: Out<u32>) -> aclError {
    boundary("aclmdlBundleLoadFromMem", || {
        bundleId.set("bundleId", || bundle::open(memory_source(&model.cast(), modelSize)?, None, true))
    })
}

/// Loads no member. The block for the variables may be NULL.
///
/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleInitFromFile(
    modelPath: In<c_char>,
    varWeightPtr: *mut c_void,
    varWeightSize: usize,
    bundleId: Out<u32>,
) -> aclError {
    boundary("aclmdlBundleInitFromFile", || {
        bundleId.set("bundleId", || bundle::open(file_source(&modelPath)?, lent(varWeightPtr, varWeightSize), false))
    })
}

/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleInitFromMem(
    model: In<c_void>,
    modelSize: usize,
    varWeightPtr: *mut c_void,
    varWeightSize: usize,
    bundleId: Out<u32>,
) -> aclError {
    boundary("aclmdlBundleInitFromMem", || {
        let variables = lent(varWeightPtr, varWeightSize);
        bundleId.set("bundleId", || bundle::open(memory_source(&model.cast(), modelSize)?, variables, false))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleGetModelNum(bundleId: u32, modelNum: Out<usize>) -> aclError {
    boundary("aclmdlBundleGetModelNum", || modelNum.set("modelNum", || Ok(bundle::get(bundleId)?.member_count())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleGetModelId(bundleId: u32, index: usize, modelId: Out<u32>) -> aclError {
    boundary("aclmdlBundleGetModelId", || modelId.set("modelId", || bundle::get(bundleId)?.model_id(index)))
}

/// Loads one member under a fresh id.
///
/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleLoadModel(bundleId: u32, index: usize, modelId: Out<u32>) -> aclError {
    boundary("aclmdlBundleLoadModel", || load_member(bundleId, index, &LoadOptions::default(), modelId))
}

/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleLoadModelWithMem(
    bundleId: u32,
    index: usize,
    workPtr: *mut c_void,
    workSize: usize,
    weightPtr: *mut c_void,
    weightSize: usize,
    modelId: Out<u32>,
) -> aclError {
    boundary("aclmdlBundleLoadModelWithMem", || {
        load_member(bundleId, index, &lending(lent(workPtr, workSize), lent(weightPtr, weightSize)), modelId)
    })
}

/// Needs no load type.
///
/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleLoadModelWithConfig(
    bundleId: u32,
    index: usize,
    handle: *mut aclmdlConfigHandle,
    modelId: Out<u32>,
) -> aclError {
    boundary("aclmdlBundleLoadModelWithConfig", || {
        load_member(bundleId, index, &config(handle)?.with_blocks(), modelId)
    })
}

/// Keeps the variables.
///
/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleUnloadModel(bundleId: u32, modelId: u32) -> aclError {
    boundary("aclmdlBundleUnloadModel", || bundle::get(bundleId)?.unload_member(modelId))
}

/// Unloads the members that remain, then the variables.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleUnload(bundleId: u32) -> aclError {
    boundary("aclmdlBundleUnload", || bundle::unload(bundleId))
}

/// Inferred: the name of the handle's type.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleCreateQueryInfo() -> *mut aclmdlBundleQueryInfo {
    boundary_or("aclmdlBundleCreateQueryInfo", std::ptr::null_mut(), || Ok(QUERIES.create(Mutex::default())))
}

/// Inferred: the counterpart of `aclmdlBundleCreateQueryInfo`.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleDestroyQueryInfo(queryInfo: *mut aclmdlBundleQueryInfo) -> aclError {
    boundary("aclmdlBundleDestroyQueryInfo", || QUERIES.remove(queryInfo).map(drop))
}

/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleQueryInfoFromFile(
    modelPath: In<c_char>,
    queryInfo: *mut aclmdlBundleQueryInfo,
) -> aclError {
    boundary("aclmdlBundleQueryInfoFromFile", || query_into(queryInfo, file_source(&modelPath)?))
}

/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleQueryInfoFromMem(
    model: In<c_void>,
    modelSize: usize,
    queryInfo: *mut aclmdlBundleQueryInfo,
) -> aclError {
    boundary("aclmdlBundleQueryInfoFromMem", || query_into(queryInfo, memory_source(&model.cast(), modelSize)?))
}

/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleGetQueryModelNum(
    queryInfo: *const aclmdlBundleQueryInfo,
    modelNum: Out<usize>,
) -> aclError {
    boundary("aclmdlBundleGetQueryModelNum", || {
        modelNum.set("modelNum", || Ok(QUERIES.get(queryInfo)?.lock().members.len()))
    })
}

/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleGetVarWeightSize(queryInfo: *const aclmdlBundleQueryInfo, size: Out<usize>) -> aclError {
    boundary("aclmdlBundleGetVarWeightSize", || size.set("size", || Ok(QUERIES.get(queryInfo)?.lock().variables)))
}

/// Both are 0 for a range model.
///
/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlBundleGetSize(
    queryInfo: *const aclmdlBundleQueryInfo,
    index: usize,
    workSize: Out<usize>,
    weightSize: Out<usize>,
) -> aclError {
    boundary("aclmdlBundleGetSize", || {
        write_sizes(workSize, weightSize, || member_at(&QUERIES.get(queryInfo)?.lock().members, index).copied())
    })
}
