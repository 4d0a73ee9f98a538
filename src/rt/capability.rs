//! The chip's name and capabilities.
//!
//! Header: acl/acl_base_rt.h

use std::collections::BTreeMap;
use std::ffi::CString;

use parking_lot::Mutex;

use crate::prelude::*;
use runtime::machine::{device, machine};

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclCannAttr {
    ACL_CANN_ATTR_UNDEFINED = -1,
    ACL_CANN_ATTR_INF_NAN = 0,
    ACL_CANN_ATTR_BF16 = 1,
    ACL_CANN_ATTR_JIT_COMPILE = 2,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclDeviceInfo {
    ACL_DEVICE_INFO_UNDEFINED = -1,
    ACL_DEVICE_INFO_AI_CORE_NUM = 0,
    ACL_DEVICE_INFO_VECTOR_CORE_NUM = 1,
    ACL_DEVICE_INFO_L2_SIZE = 2,
}

/// The chip that `SOFTACL_SOC` or else the first model chooses, or NULL if there is no device. The library owns the text.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetSocName() -> *const c_char {
    static NAMES: Mutex<BTreeMap<&str, CString>> = Mutex::new(BTreeMap::new());
    boundary_or("aclrtGetSocName", std::ptr::null(), || {
        let name = device(0).and(machine())?.chip_name_for_program();
        Ok(NAMES.lock().entry(name).or_insert_with(|| CString::new(name).unwrap_or_default()).as_ptr())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclGetDeviceCapability(deviceId: u32, deviceInfo: Enum<aclDeviceInfo>, value: Out<i64>) -> aclError {
    boundary("aclGetDeviceCapability", || {
        value.set("value", || {
            let chip = device(deviceId).map_err(|error| error.with_code(ACL_ERROR_INVALID_PARAM))?.chip();
            match deviceInfo.get("deviceInfo")? {
                aclDeviceInfo::ACL_DEVICE_INFO_AI_CORE_NUM => Ok(chip.cube_cores.into()),
                aclDeviceInfo::ACL_DEVICE_INFO_VECTOR_CORE_NUM => Ok(chip.vector_cores.into()),
                aclDeviceInfo::ACL_DEVICE_INFO_L2_SIZE => Ok(chip.l2_bytes as i64),
                aclDeviceInfo::ACL_DEVICE_INFO_UNDEFINED => Err(Error::invalid_param("deviceInfo is undefined")),
            }
        })
    })
}

/// Inferred: lists every attribute that `aclGetCannAttribute` answers.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetCannAttributeList(cannAttrList: Out<*const aclCannAttr>, num: Out<usize>) -> aclError {
    use aclCannAttr::*;
    static ATTRIBUTES: [aclCannAttr; 3] = [ACL_CANN_ATTR_INF_NAN, ACL_CANN_ATTR_BF16, ACL_CANN_ATTR_JIT_COMPILE];
    boundary("aclGetCannAttributeList", || {
        cannAttrList.set("cannAttrList", || Ok(ATTRIBUTES.as_ptr()))?;
        num.set("num", || Ok(ATTRIBUTES.len()))
    })
}

/// Inferred: infinities and bfloat16 read 1 from the A2 family on, and just-in-time compiling before it.
#[unsafe(no_mangle)]
pub extern "C" fn aclGetCannAttribute(cannAttr: Enum<aclCannAttr>, value: Out<i32>) -> aclError {
    boundary("aclGetCannAttribute", || {
        value.set("value", || {
            let is_recent = machine()?.chip().family.is_a2_or_later();
            match cannAttr.get("cannAttr")? {
                aclCannAttr::ACL_CANN_ATTR_INF_NAN | aclCannAttr::ACL_CANN_ATTR_BF16 => Ok(is_recent.into()),
                aclCannAttr::ACL_CANN_ATTR_JIT_COMPILE => Ok((!is_recent).into()),
                aclCannAttr::ACL_CANN_ATTR_UNDEFINED => Err(Error::invalid_param("cannAttr is undefined")),
            }
        })
    })
}
