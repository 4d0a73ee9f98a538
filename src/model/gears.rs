//! Listing a model's gears, and choosing one for a run.
//!
//! Header: acl/acl_mdl.h
//!
//! ```c
//! #define ACL_DYNAMIC_TENSOR_NAME "ascend_mbatch_shape_data"
//! ```

use super::dataset::{DATASETS, aclmdlDataset};
use super::desc::{ACL_MAX_DIM_CNT, aclmdlDesc, aclmdlIODims, described, fixed_list, io_dims};
use crate::prelude::*;
use compiler::signature::GearKind;
use models::manager::{GearChoice, registry};

pub const ACL_MAX_BATCH_NUM: usize = 128;
pub const ACL_MAX_HW_NUM: usize = 128;

#[repr(C)]
pub struct aclmdlBatch {
    pub batchCount: usize,
    pub batch: [u64; ACL_MAX_BATCH_NUM],
}

#[repr(C)]
pub struct aclmdlHW {
    pub hwCount: usize,
    pub hw: [[u64; 2]; ACL_MAX_HW_NUM],
}

fn set_gear(id: u32, dataset: *mut aclmdlDataset, index: usize, choice: &GearChoice<'_>) -> Result<()> {
    let dataset = DATASETS.get(dataset)?;
    let mut dataset = dataset.lock();
    let selector = dataset.range(index)?;
    require!(selector.address != 0, ACL_ERROR_INVALID_PARAM, "buffer {index} of the dataset has a NULL address");
    dataset.gear = Some(registry::get(id)?.select_gear(choice, selector)?);
    Ok(())
}

fn gear_dims(desc: *const aclmdlDesc, index: usize) -> Result<Vec<Vec<i64>>> {
    require!(index == usize::MAX, ACL_ERROR_INVALID_PARAM, "index is {index}, and must be -1");
    Ok(described(desc)?.gear_dims())
}

/// `index` is that of the input `ACL_DYNAMIC_TENSOR_NAME`. The gear lasts on the dataset until it is set again.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetDynamicBatchSize(
    modelId: u32,
    dataset: *mut aclmdlDataset,
    index: usize,
    batchSize: u64,
) -> aclError {
    boundary("aclmdlSetDynamicBatchSize", || {
        require!(batchSize > 0, ACL_ERROR_INVALID_PARAM, "batchSize must not be 0");
        set_gear(modelId, dataset, index, &GearChoice::Batch(batchSize))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetDynamicHWSize(
    modelId: u32,
    dataset: *mut aclmdlDataset,
    index: usize,
    height: u64,
    width: u64,
) -> aclError {
    boundary("aclmdlSetDynamicHWSize", || {
        require!(height > 0 && width > 0, ACL_ERROR_INVALID_PARAM, "height and width must not be 0");
        set_gear(modelId, dataset, index, &GearChoice::ImageSize([height, width]))
    })
}

/// Takes all dims, fixed ones too, of every input named in `--input_shape`, end to end in that flag's order.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetInputDynamicDims(
    modelId: u32,
    dataset: *mut aclmdlDataset,
    index: usize,
    dims: In<aclmdlIODims>,
) -> aclError {
    boundary("aclmdlSetInputDynamicDims", || {
        let aclmdlIODims { dimCount, dims, .. } = dims.read("dims")?;
        let is_valid = (1..=ACL_MAX_DIM_CNT).contains(&dimCount);
        require!(is_valid, ACL_ERROR_INVALID_PARAM, "dimCount {dimCount} is outside 1 to {ACL_MAX_DIM_CNT}");
        set_gear(modelId, dataset, index, &GearChoice::Dims(&dims[..dimCount]))
    })
}

/// The count is 0 unless the model has batch gears.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDynamicBatch(modelDesc: *const aclmdlDesc, batch: Out<aclmdlBatch>) -> aclError {
    boundary("aclmdlGetDynamicBatch", || {
        batch.set("batch", || {
            let sizes: Vec<_> = described(modelDesc)?.gear_values(GearKind::Batch).map(|gear| gear[0] as u64).collect();
            Ok(aclmdlBatch { batchCount: sizes.len(), batch: fixed_list(&sizes)? })
        })
    })
}

/// The count is 0 unless the model has image size gears. `index` is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetDynamicHW(modelDesc: *const aclmdlDesc, index: usize, hw: Out<aclmdlHW>) -> aclError {
    let _ = index;
    boundary("aclmdlGetDynamicHW", || {
        hw.set("hw", || {
            let pair = |gear: &[usize]| [gear[0] as u64, gear[1] as u64];
            let sizes: Vec<_> = described(modelDesc)?.gear_values(GearKind::ImageSize).map(pair).collect();
            Ok(aclmdlHW { hwCount: sizes.len(), hw: fixed_list(&sizes)? })
        })
    })
}

/// Counts only gears from `--dynamic_dims`. `index` must be -1.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputDynamicGearCount(
    modelDesc: *const aclmdlDesc,
    index: usize,
    gearCount: Out<usize>,
) -> aclError {
    boundary("aclmdlGetInputDynamicGearCount", || gearCount.set("gearCount", || Ok(gear_dims(modelDesc, index)?.len())))
}

/// Fills one struct for each gear with what `aclmdlSetInputDynamicDims` expects. `index` must be -1.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetInputDynamicDims(
    modelDesc: *const aclmdlDesc,
    index: usize,
    dims: Out<aclmdlIODims>,
    gearCount: usize,
) -> aclError {
    boundary("aclmdlGetInputDynamicDims", || {
        let (target, gears) = (dims.required("dims")?, gear_dims(modelDesc, index)?);
        require!(gearCount >= gears.len(), ACL_ERROR_INVALID_PARAM, "gearCount is {gearCount}, not {}", gears.len());
        target.write_all(&gears.iter().map(|dims| io_dims("", dims)).collect::<Result<Vec<_>>>()?);
        Ok(())
    })
}
