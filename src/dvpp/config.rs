//! The settings of geometry operations: interpolation, regions and borders.
//!
//! Header: acl/ops/acl_dvpp.h

use super::record::{Records, copy_of, create, destroy, get, set};
use crate::prelude::*;
use media::dvpp::{Border, Fill, Roi};
use runtime::table::Table;

pub struct acldvppResizeConfig;
pub struct acldvppRoiConfig;
pub struct acldvppBorderConfig;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum acldvppBorderType {
    BORDER_CONSTANT = 0,
    BORDER_REPLICATE = 1,
    BORDER_REFLECT = 2,
    BORDER_REFLECT_101 = 3,
}

/// In the order of `acldvppBorderType`.
const FILLS: [Fill; 4] = [Fill::Constant, Fill::Replicate, Fill::Reflect, Fill::Reflect101];

pub(super) static INTERPOLATIONS: Records<u32> = Table::new("resizeConfig", ACL_ERROR_INVALID_PARAM);
pub(super) static ROIS: Records<Roi> = Table::new("roiConfig", ACL_ERROR_INVALID_PARAM);
pub(super) static BORDERS: Records<Border> = Table::new("borderConfig", ACL_ERROR_INVALID_PARAM);

#[unsafe(no_mangle)]
pub extern "C" fn acldvppCreateResizeConfig() -> *mut acldvppResizeConfig {
    create("acldvppCreateResizeConfig", &INTERPOLATIONS, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppDestroyResizeConfig(resizeConfig: *mut acldvppResizeConfig) -> aclError {
    destroy("acldvppDestroyResizeConfig", &INTERPOLATIONS, resizeConfig)
}

/// 0 and 1 are bilinear and 2 is nearest. 3 to 5 depend on the chip, and are checked when they are used.
#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetResizeConfigInterpolation(
    resizeConfig: *mut acldvppResizeConfig,
    interpolation: u32,
) -> aclError {
    set("acldvppSetResizeConfigInterpolation", &INTERPOLATIONS, resizeConfig, |code| *code = interpolation)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppGetResizeConfigInterpolation(resizeConfig: *const acldvppResizeConfig) -> u32 {
    get("acldvppGetResizeConfigInterpolation", &INTERPOLATIONS, resizeConfig, |code| *code)
}

/// All four sides are inclusive, and are checked when they are used.
#[unsafe(no_mangle)]
pub extern "C" fn acldvppCreateRoiConfig(left: u32, right: u32, top: u32, bottom: u32) -> *mut acldvppRoiConfig {
    create("acldvppCreateRoiConfig", &ROIS, Roi { left, right, top, bottom })
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppDestroyRoiConfig(roiConfig: *mut acldvppRoiConfig) -> aclError {
    destroy("acldvppDestroyRoiConfig", &ROIS, roiConfig)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetRoiConfig(
    config: *mut acldvppRoiConfig,
    left: u32,
    right: u32,
    top: u32,
    bottom: u32,
) -> aclError {
    set("acldvppSetRoiConfig", &ROIS, config, |roi| *roi = Roi { left, right, top, bottom })
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetRoiConfigLeft(config: *mut acldvppRoiConfig, left: u32) -> aclError {
    set("acldvppSetRoiConfigLeft", &ROIS, config, |roi| roi.left = left)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetRoiConfigRight(config: *mut acldvppRoiConfig, right: u32) -> aclError {
    set("acldvppSetRoiConfigRight", &ROIS, config, |roi| roi.right = right)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetRoiConfigTop(config: *mut acldvppRoiConfig, top: u32) -> aclError {
    set("acldvppSetRoiConfigTop", &ROIS, config, |roi| roi.top = top)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetRoiConfigBottom(config: *mut acldvppRoiConfig, bottom: u32) -> aclError {
    set("acldvppSetRoiConfigBottom", &ROIS, config, |roi| roi.bottom = bottom)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppCreateBorderConfig() -> *mut acldvppBorderConfig {
    create("acldvppCreateBorderConfig", &BORDERS, Border::default())
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppDestroyBorderConfig(borderConfig: *mut acldvppBorderConfig) -> aclError {
    destroy("acldvppDestroyBorderConfig", &BORDERS, borderConfig)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetBorderConfigLeft(borderConfig: *mut acldvppBorderConfig, left: u32) -> aclError {
    set("acldvppSetBorderConfigLeft", &BORDERS, borderConfig, |border| border.left = left)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppGetBorderConfigLeft(borderConfig: *const acldvppBorderConfig) -> u32 {
    get("acldvppGetBorderConfigLeft", &BORDERS, borderConfig, |border| border.left)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetBorderConfigRight(borderConfig: *mut acldvppBorderConfig, right: u32) -> aclError {
    set("acldvppSetBorderConfigRight", &BORDERS, borderConfig, |border| border.right = right)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppGetBorderConfigRight(borderConfig: *const acldvppBorderConfig) -> u32 {
    get("acldvppGetBorderConfigRight", &BORDERS, borderConfig, |border| border.right)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetBorderConfigTop(borderConfig: *mut acldvppBorderConfig, top: u32) -> aclError {
    set("acldvppSetBorderConfigTop", &BORDERS, borderConfig, |border| border.top = top)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppGetBorderConfigTop(borderConfig: *const acldvppBorderConfig) -> u32 {
    get("acldvppGetBorderConfigTop", &BORDERS, borderConfig, |border| border.top)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetBorderConfigBottom(borderConfig: *mut acldvppBorderConfig, bottom: u32) -> aclError {
    set("acldvppSetBorderConfigBottom", &BORDERS, borderConfig, |border| border.bottom = bottom)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppGetBorderConfigBottom(borderConfig: *const acldvppBorderConfig) -> u32 {
    get("acldvppGetBorderConfigBottom", &BORDERS, borderConfig, |border| border.bottom)
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetBorderConfigBorderType(
    borderConfig: *mut acldvppBorderConfig,
    borderType: Enum<acldvppBorderType>,
) -> aclError {
    boundary("acldvppSetBorderConfigBorderType", || {
        BORDERS.get(borderConfig)?.lock().fill = FILLS[borderType.get("borderType")? as usize];
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppGetBorderConfigBorderType(
    borderConfig: *const acldvppBorderConfig,
) -> Enum<acldvppBorderType> {
    Enum::from_raw(get("acldvppGetBorderConfigBorderType", &BORDERS, borderConfig, |border| border.fill as i32))
}

fn value_at(border: &mut Border, index: u32) -> Result<&mut f64> {
    border
        .values
        .get_mut(index as usize)
        .ok_or_else(|| Error::invalid_param(format!("index {index} is not from 0 to 3")))
}

/// Indexes 0 to 2 are Y, U and V if both pictures are YUV, else R, G and B. Index 3 is reserved.
#[unsafe(no_mangle)]
pub extern "C" fn acldvppSetBorderConfigValue(
    borderConfig: *mut acldvppBorderConfig,
    index: u32,
    value: f64,
) -> aclError {
    boundary("acldvppSetBorderConfigValue", || {
        value_at(&mut BORDERS.get(borderConfig)?.lock(), index).map(|slot| *slot = value)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acldvppGetBorderConfigValue(borderConfig: *const acldvppBorderConfig, index: u32) -> f64 {
    boundary_or("acldvppGetBorderConfigValue", 0.0, || value_at(&mut copy_of(&BORDERS, borderConfig)?, index).copied())
}
