//! Questions about a device.
//!
//! Header: acl/acl_rt.h
//!
//! ```c
//! #define ACL_DEV_ATTR_LOCAL_MEM_PER_VECTOR_CORE ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE
//! #define ACL_DEV_ATTR_SUPER_POD_DEVIDE_ID ACL_DEV_ATTR_SUPER_POD_DEVICE_ID
//! ```

use crate::prelude::*;
use runtime::chip::{Chip, Family};
use runtime::device::Device;
use runtime::machine::{device, machine};
use runtime::stream;

pub const ACL_DEV_FEATURE_SUPPORT: i32 = 1;
pub const ACL_DEV_FEATURE_NOT_SUPPORT: i32 = 0;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtDevAttr {
    ACL_DEV_ATTR_AICPU_CORE_NUM = 1,
    ACL_DEV_ATTR_AICORE_CORE_NUM = 101,
    ACL_DEV_ATTR_CUBE_CORE_NUM = 102,
    ACL_DEV_ATTR_VECTOR_CORE_NUM = 201,
    ACL_DEV_ATTR_WARP_SIZE = 202,
    ACL_DEV_ATTR_MAX_THREAD_PER_VECTOR_CORE = 203,
    ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE = 204,
    ACL_DEV_ATTR_MAX_GRID_DIM_X = 205,
    ACL_DEV_ATTR_MAX_GRID_DIM_Y = 206,
    ACL_DEV_ATTR_MAX_GRID_DIM_Z = 207,
    ACL_DEV_ATTR_MAX_BLOCK_PER_GRID = 208,
    ACL_DEV_ATTR_MAX_THREADS_PER_BLOCK = 209,
    ACL_DEV_ATTR_MAX_BLOCK_DIM_X = 210,
    ACL_DEV_ATTR_MAX_BLOCK_DIM_Y = 211,
    ACL_DEV_ATTR_MAX_BLOCK_DIM_Z = 212,
    ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE = 301,
    ACL_DEV_ATTR_L2_CACHE_SIZE = 302,
    ACL_DEV_ATTR_SMP_ID = 401,
    ACL_DEV_ATTR_PHY_CHIP_ID = 402,
    ACL_DEV_ATTR_SUPER_POD_DEVICE_ID = 403,
    ACL_DEV_ATTR_SUPER_POD_SERVER_ID = 404,
    ACL_DEV_ATTR_SUPER_POD_ID = 405,
    ACL_DEV_ATTR_CUST_OP_PRIVILEGE = 406,
    ACL_DEV_ATTR_MAINBOARD_ID = 407,
    ACL_DEV_ATTR_HD_CONNECT_TYPE = 408,
    ACL_DEV_ATTR_DEVICE_FORM_FACTOR = 409,
    ACL_DEV_ATTR_IS_VIRTUAL = 501,
    ACL_DEV_ATTR_NPU_ARCH = 601,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtDevFeatureType {
    ACL_FEATURE_TSCPU_TASK_UPDATE_SUPPORT_AIC_AIV = 1,
    ACL_FEATURE_SYSTEM_MEMQ_EVENT_CROSS_DEV = 21,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtDeviceStatus {
    ACL_RT_DEVICE_STATUS_NORMAL = 0,
    ACL_RT_DEVICE_STATUS_ABNORMAL = 1,
    ACL_RT_DEVICE_STATUS_END = 65535,
}

pub struct aclrtUtilizationExtendInfo;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtUtilizationInfo {
    pub cubeUtilization: i32,
    pub vectorUtilization: i32,
    pub aicpuUtilization: i32,
    pub memoryUtilization: i32,
    pub utilizationExtend: *mut aclrtUtilizationExtendInfo,
}

#[repr(C)]
pub struct aclrtUuid {
    pub bytes: [c_char; 16],
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceInfo(deviceId: u32, attr: Enum<aclrtDevAttr>, value: Out<i64>) -> aclError {
    boundary("aclrtGetDeviceInfo", || {
        value.set("value", || attribute(device(deviceId)?, attr.get_or("attr", ACL_ERROR_RT_PARAM_INVALID)?))
    })
}

fn attribute(device: &Device, attribute: aclrtDevAttr) -> Result<i64> {
    use aclrtDevAttr::*;
    let chip = device.chip();
    Ok(match attribute {
        ACL_DEV_ATTR_AICPU_CORE_NUM => chip.ai_cpus.into(),
        ACL_DEV_ATTR_AICORE_CORE_NUM | ACL_DEV_ATTR_CUBE_CORE_NUM => chip.cube_cores.into(),
        ACL_DEV_ATTR_VECTOR_CORE_NUM => chip.vector_cores.into(),
        ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE => chip.memory_bytes as i64,
        ACL_DEV_ATTR_L2_CACHE_SIZE => chip.l2_bytes as i64,
        ACL_DEV_ATTR_NPU_ARCH => chip.family.architecture().into(),
        ACL_DEV_ATTR_PHY_CHIP_ID | ACL_DEV_ATTR_SUPER_POD_DEVICE_ID => device.logical_id.into(),
        ACL_DEV_ATTR_HD_CONNECT_TYPE | ACL_DEV_ATTR_DEVICE_FORM_FACTOR if chip.family != Family::Ascend950 => {
            return Err(Error::unsupported(format!("{} does not report {attribute:?}", chip.name)));
        }
        _ => 0,
    })
}

/// Inferred: task update is supported from the A2 family on, and queue events across devices never.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceCapability(
    deviceId: i32,
    devFeatureType: Enum<aclrtDevFeatureType>,
    value: Out<i32>,
) -> aclError {
    boundary("aclrtGetDeviceCapability", || {
        value.set("value", || {
            let is_recent = device(deviceId)?.chip().family.is_a2_or_later();
            match devFeatureType.get_or("devFeatureType", ACL_ERROR_RT_PARAM_INVALID)? {
                aclrtDevFeatureType::ACL_FEATURE_TSCPU_TASK_UPDATE_SUPPORT_AIC_AIV if is_recent => {
                    Ok(ACL_DEV_FEATURE_SUPPORT)
                }
                _ => Ok(ACL_DEV_FEATURE_NOT_SUPPORT),
            }
        })
    })
}

/// The cores read 100 while a stream of this process is at work, else 0. An absent engine and the memory read -1.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceUtilizationRate(deviceId: i32, utilizationInfo: Out<aclrtUtilizationInfo>) -> aclError {
    boundary("aclrtGetDeviceUtilizationRate", || {
        let extension = utilizationInfo.as_input().read("utilizationInfo")?.utilizationExtend;
        require!(extension.is_null(), ACL_ERROR_INVALID_PARAM, "utilizationExtend is reserved, and must be NULL");
        let device = device(deviceId)?;
        let load = if stream::on_device(device).iter().any(|stream| stream.is_running()) { 100 } else { 0 };
        utilizationInfo.set("utilizationInfo", || {
            Ok(aclrtUtilizationInfo {
                cubeUtilization: load,
                vectorUtilization: if device.chip().vector_cores == 0 { -1 } else { load },
                aicpuUtilization: 0,
                memoryUtilization: -1,
                utilizationExtend: extension,
            })
        })
    })
}

/// Inferred: a device that exists is always normal.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtQueryDeviceStatus(deviceId: i32, deviceStatus: Out<aclrtDeviceStatus>) -> aclError {
    boundary("aclrtQueryDeviceStatus", || {
        deviceStatus.set("deviceStatus", || device(deviceId).map(|_| aclrtDeviceStatus::ACL_RT_DEVICE_STATUS_NORMAL))
    })
}

/// Inferred: a hash of the chip's name and the logical id, so it is the same in every process.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceGetUuid(deviceId: i32, uuid: Out<aclrtUuid>) -> aclError {
    boundary("aclrtDeviceGetUuid", || {
        uuid.set("uuid", || {
            let device = device(deviceId)?;
            let hash = xxhash_rust::xxh3::xxh3_128_with_seed(device.chip().name.as_bytes(), device.logical_id.into());
            Ok(aclrtUuid { bytes: bytemuck::cast(hash) })
        })
    })
}

/// Inferred: chips are compatible if they have the same architecture number.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtCheckArchCompatibility(socVersion: In<c_char>, canCompatible: Out<i32>) -> aclError {
    boundary("aclrtCheckArchCompatibility", || {
        canCompatible.set("canCompatible", || {
            let name = socVersion.text("socVersion")?;
            let other =
                Chip::named(&name).ok_or_else(|| Error::rt_invalid_param(format!("{name:?} is not a known chip")))?;
            Ok((other.family.architecture() == machine()?.chip().family.architecture()).into())
        })
    })
}
