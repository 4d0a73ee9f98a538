//! Dynamic AIPP: a set of parameters, and giving it to a model.
//!
//! Header: acl/acl_mdl.h
//!
//! ```c
//! #define ACL_DYNAMIC_AIPP_NAME "ascend_dynamic_aipp_data"
//! ```

use std::ops::RangeInclusive;

use parking_lot::Mutex;

use super::dataset::{DATASETS, aclmdlDataset};
use crate::prelude::*;
use compiler::signature::ImageInput;
use media::aipp::dynamic::{self, Image, MAX_BATCH, Parameters};
use media::aipp::{self, ColourConversion, Crop, MAX_SIDE, Padding, Size, within};
use models::manager::described::Side;
use models::manager::{Model, registry};
use runtime::table::Table;

pub struct aclmdlAIPP;

/// AIPP takes the first four.
#[repr(i32)]
#[derive(Clone, Copy, CheckedBitPattern)]
pub enum aclAippInputFormat {
    ACL_YUV420SP_U8 = 1,
    ACL_XRGB8888_U8 = 2,
    ACL_RGB888_U8 = 3,
    ACL_YUV400_U8 = 4,
    ACL_NC1HWC0DI_FP16 = 5,
    ACL_NC1HWC0DI_S8 = 6,
    ACL_ARGB8888_U8 = 7,
    ACL_YUYV_U8 = 8,
    ACL_YUV422SP_U8 = 9,
    ACL_AYUV444_U8 = 10,
    ACL_RAW10 = 11,
    ACL_RAW12 = 12,
    ACL_RAW16 = 13,
    ACL_RAW24 = 14,
    ACL_AIPP_RESERVED = 65535,
}

static SETS: Table<Mutex<Parameters>> = Table::new("aippParmsSet", ACL_ERROR_INVALID_PARAM);

fn change(call: &str, set: *mut aclmdlAIPP, apply: impl FnOnce(&mut Parameters) -> Result<()>) -> aclError {
    boundary(call, || apply(&mut SETS.get(set)?.lock()))
}

fn change_image(
    call: &str,
    set: *mut aclmdlAIPP,
    index: u64,
    apply: impl FnOnce(&mut Image) -> Result<()>,
) -> aclError {
    change(call, set, |parameters| {
        let batch = parameters.images.len();
        let missing = || Error::invalid_param(format!("batchIndex is {index}, but the batch is {batch}"));
        apply(parameters.images.get_mut(index as usize).ok_or_else(missing)?)
    })
}

fn is_on(name: &'static str, switch: i8) -> Result<bool> {
    Ok(within(name, switch, 0..=1)? == 1)
}

fn length(name: &'static str, value: i32, range: RangeInclusive<i64>) -> Result<usize> {
    Ok(within(name, value.into(), range)? as usize)
}

fn all_within<T: Copy + PartialOrd + std::fmt::Display, const N: usize>(
    name: &'static str,
    values: [T; N],
    range: RangeInclusive<T>,
) -> Result<[T; N]> {
    values.iter().try_for_each(|&value| within(name, value, range.clone()).map(drop))?;
    Ok(values)
}

/// `find` gives an input with dynamic AIPP.
fn apply_to_input(
    id: u32,
    dataset: *mut aclmdlDataset,
    set: *const aclmdlAIPP,
    find: impl FnOnce(&Model) -> Result<&ImageInput>,
) -> Result<()> {
    let (dataset, parameters, model) = (DATASETS.get(dataset)?, SETS.get(set)?, registry::get(id)?);
    let (image, signature) = (find(&model)?, model.signature());
    let index = signature.aipp_data_inputs().start + signature.aipp_data_position(image.input).unwrap_or_default();
    let buffer = dataset.lock().range(index)?;
    require!(buffer.address != 0, ACL_ERROR_INVALID_PARAM, "buffer {index} of the dataset has a NULL address");
    model.set_aipp(image, &parameters.lock(), buffer)
}

/// Switches start off, means and minimums at 0, and `varReci` at 1.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlCreateAIPP(batchSize: u64) -> *mut aclmdlAIPP {
    boundary_or("aclmdlCreateAIPP", std::ptr::null_mut(), || {
        let batch = within("batchSize", batchSize, 1..=MAX_BATCH as u64)?;
        Ok(SETS.create(Mutex::new(Parameters::new(batch as usize))))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlDestroyAIPP(aippParmsSet: *const aclmdlAIPP) -> aclError {
    boundary("aclmdlDestroyAIPP", || SETS.remove(aippParmsSet).map(drop))
}

/// The size of the input `ACL_DYNAMIC_AIPP_NAME` for a batch.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlGetAippDataSize(batchSize: u64, size: Out<usize>) -> aclError {
    boundary("aclmdlGetAippDataSize", || {
        size.set("size", || Ok(dynamic::data_bytes(within("batchSize", batchSize, 1..=MAX_BATCH as u64)? as usize)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPInputFormat(
    aippParmsSet: *mut aclmdlAIPP,
    inputFormat: Enum<aclAippInputFormat>,
) -> aclError {
    change("aclmdlSetAIPPInputFormat", aippParmsSet, |parameters| {
        parameters.format = Some(inputFormat.get("inputFormat")? as i32);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPSrcImageSize(
    aippParmsSet: *mut aclmdlAIPP,
    srcImageSizeW: i32,
    srcImageSizeH: i32,
) -> aclError {
    change("aclmdlSetAIPPSrcImageSize", aippParmsSet, |parameters| {
        let width = length("srcImageSizeW", srcImageSizeW, 2..=MAX_SIDE)?;
        parameters.size = Some(Size { width, height: length("srcImageSizeH", srcImageSizeH, 1..=MAX_SIDE)? });
        Ok(())
    })
}

/// The matrix is scaled by 256. The input bias applies to a YUV source, and the output bias to an RGB one.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPCscParams(
    aippParmsSet: *mut aclmdlAIPP,
    cscSwitch: i8,
    cscMatrixR0C0: i16,
    cscMatrixR0C1: i16,
    cscMatrixR0C2: i16,
    cscMatrixR1C0: i16,
    cscMatrixR1C1: i16,
    cscMatrixR1C2: i16,
    cscMatrixR2C0: i16,
    cscMatrixR2C1: i16,
    cscMatrixR2C2: i16,
    cscOutputBiasR0: u8,
    cscOutputBiasR1: u8,
    cscOutputBiasR2: u8,
    cscInputBiasR0: u8,
    cscInputBiasR1: u8,
    cscInputBiasR2: u8,
) -> aclError {
    change("aclmdlSetAIPPCscParams", aippParmsSet, |parameters| {
        let matrix = [
            [cscMatrixR0C0, cscMatrixR0C1, cscMatrixR0C2],
            [cscMatrixR1C0, cscMatrixR1C1, cscMatrixR1C2],
            [cscMatrixR2C0, cscMatrixR2C1, cscMatrixR2C2],
        ];
        let conversion = || -> Result<_> {
            matrix
                .iter()
                .try_for_each(|row| all_within("cscMatrix", row.map(i64::from), aipp::MATRIX_RANGE).map(drop))?;
            let input_bias = [cscInputBiasR0, cscInputBiasR1, cscInputBiasR2];
            Ok(ColourConversion {
                matrix,
                input_bias,
                output_bias: [cscOutputBiasR0, cscOutputBiasR1, cscOutputBiasR2],
            })
        };
        parameters.conversion = is_on("cscSwitch", cscSwitch)?.then(conversion).transpose()?;
        Ok(())
    })
}

/// Swaps R with B, or U with V.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPRbuvSwapSwitch(aippParmsSet: *mut aclmdlAIPP, rbuvSwapSwitch: i8) -> aclError {
    change("aclmdlSetAIPPRbuvSwapSwitch", aippParmsSet, |parameters| {
        parameters.swaps_components = is_on("rbuvSwapSwitch", rbuvSwapSwitch)?;
        Ok(())
    })
}

/// 1 when the unused byte of a four-byte pixel comes first.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPAxSwapSwitch(aippParmsSet: *mut aclmdlAIPP, axSwapSwitch: i8) -> aclError {
    change("aclmdlSetAIPPAxSwapSwitch", aippParmsSet, |parameters| {
        parameters.unused_first = is_on("axSwapSwitch", axSwapSwitch)?;
        Ok(())
    })
}

/// AIPP does not scale: parameters with this switch on are refused when they are given to a model.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPScfParams(
    aippParmsSet: *mut aclmdlAIPP,
    scfSwitch: i8,
    scfInputSizeW: i32,
    scfInputSizeH: i32,
    scfOutputSizeW: i32,
    scfOutputSizeH: i32,
    batchIndex: u64,
) -> aclError {
    change_image("aclmdlSetAIPPScfParams", aippParmsSet, batchIndex, |image| {
        let scales = is_on("scfSwitch", scfSwitch)?;
        if scales {
            let sizes = [scfInputSizeW, scfInputSizeH, scfOutputSizeW, scfOutputSizeH];
            all_within("scfSize", sizes.map(i64::from), 1..=MAX_SIDE)?;
        }
        image.scales = scales;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPCropParams(
    aippParmsSet: *mut aclmdlAIPP,
    cropSwitch: i8,
    cropStartPosW: i32,
    cropStartPosH: i32,
    cropSizeW: i32,
    cropSizeH: i32,
    batchIndex: u64,
) -> aclError {
    change_image("aclmdlSetAIPPCropParams", aippParmsSet, batchIndex, |image| {
        let crop = || -> Result<_> {
            let left = length("cropStartPosW", cropStartPosW, 0..=MAX_SIDE - 1)?;
            let top = length("cropStartPosH", cropStartPosH, 0..=MAX_SIDE - 1)?;
            let width = length("cropSizeW", cropSizeW, 1..=MAX_SIDE)?;
            Ok(Crop { left, top, size: Size { width, height: length("cropSizeH", cropSizeH, 1..=MAX_SIDE)? } })
        };
        image.adjustments.crop = is_on("cropSwitch", cropSwitch)?.then(crop).transpose()?;
        Ok(())
    })
}

/// The border holds 0.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPPaddingParams(
    aippParmsSet: *mut aclmdlAIPP,
    paddingSwitch: i8,
    paddingSizeTop: i32,
    paddingSizeBottom: i32,
    paddingSizeLeft: i32,
    paddingSizeRight: i32,
    batchIndex: u64,
) -> aclError {
    change_image("aclmdlSetAIPPPaddingParams", aippParmsSet, batchIndex, |image| {
        let padding = || -> Result<_> {
            let sizes = [paddingSizeLeft, paddingSizeRight, paddingSizeTop, paddingSizeBottom].map(i64::from);
            let [left, right, top, bottom] =
                all_within("paddingSize", sizes, 0..=aipp::MAX_PADDING)?.map(|size| size as u8);
            Ok(Padding { left, right, top, bottom, value: 0.0 })
        };
        image.adjustments.padding = is_on("paddingSwitch", paddingSwitch)?.then(padding).transpose()?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPDtcPixelMean(
    aippParmsSet: *mut aclmdlAIPP,
    dtcPixelMeanChn0: i16,
    dtcPixelMeanChn1: i16,
    dtcPixelMeanChn2: i16,
    dtcPixelMeanChn3: i16,
    batchIndex: u64,
) -> aclError {
    change_image("aclmdlSetAIPPDtcPixelMean", aippParmsSet, batchIndex, |image| {
        let means = [dtcPixelMeanChn0, dtcPixelMeanChn1, dtcPixelMeanChn2, dtcPixelMeanChn3].map(i64::from);
        image.adjustments.mean = all_within("dtcPixelMean", means, aipp::BYTE_RANGE)?.map(|mean| mean as u8);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPDtcPixelMin(
    aippParmsSet: *mut aclmdlAIPP,
    dtcPixelMinChn0: f32,
    dtcPixelMinChn1: f32,
    dtcPixelMinChn2: f32,
    dtcPixelMinChn3: f32,
    batchIndex: u64,
) -> aclError {
    change_image("aclmdlSetAIPPDtcPixelMin", aippParmsSet, batchIndex, |image| {
        let minimums = [dtcPixelMinChn0, dtcPixelMinChn1, dtcPixelMinChn2, dtcPixelMinChn3];
        image.adjustments.min = all_within("dtcPixelMin", minimums, aipp::MIN_RANGE)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPPixelVarReci(
    aippParmsSet: *mut aclmdlAIPP,
    dtcPixelVarReciChn0: f32,
    dtcPixelVarReciChn1: f32,
    dtcPixelVarReciChn2: f32,
    dtcPixelVarReciChn3: f32,
    batchIndex: u64,
) -> aclError {
    change_image("aclmdlSetAIPPPixelVarReci", aippParmsSet, batchIndex, |image| {
        let scales = [dtcPixelVarReciChn0, dtcPixelVarReciChn1, dtcPixelVarReciChn2, dtcPixelVarReciChn3];
        image.adjustments.scale = all_within("dtcPixelVarReci", scales, aipp::HALF_RANGE)?;
        Ok(())
    })
}

/// `index` is that of the input `ACL_DYNAMIC_AIPP_NAME`. The parameters are copied into its buffer at once.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetInputAIPP(
    modelId: u32,
    dataset: *mut aclmdlDataset,
    index: usize,
    aippParmsSet: *const aclmdlAIPP,
) -> aclError {
    boundary("aclmdlSetInputAIPP", || {
        apply_to_input(modelId, dataset, aippParmsSet, |model| {
            let position = index.checked_sub(model.signature().aipp_data_inputs().start);
            position.and_then(|position| model.signature().dynamic_image_inputs().nth(position)).ok_or_else(|| {
                Error::invalid_param(format!("input {index} does not hold dynamic AIPP parameters"))
                    .with_solution("Find the index with aclmdlGetInputIndexByName and ACL_DYNAMIC_AIPP_NAME.")
            })
        })
    })
}

/// As `aclmdlSetInputAIPP`, but `index` is that of the image.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetAIPPByInputIndex(
    modelId: u32,
    dataset: *mut aclmdlDataset,
    index: usize,
    aippParmsSet: *const aclmdlAIPP,
) -> aclError {
    boundary("aclmdlSetAIPPByInputIndex", || {
        apply_to_input(modelId, dataset, aippParmsSet, |model| {
            model.described.port(Side::Input, index)?;
            let image = model.signature().image_input(index).filter(|image| image.is_dynamic());
            image.ok_or_else(|| Error::new(ACL_ERROR_FAILURE, format!("input {index} has no dynamic AIPP")))
        })
    })
}
