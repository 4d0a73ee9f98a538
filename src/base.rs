//! The types that all of the interface shares.
//!
//! Header: acl/acl_base_rt.h
//!
//! ```c
//! #define ACL_FUNC_VISIBILITY
//! ```

use std::ffi::{c_int, c_void};

use bytemuck::CheckedBitPattern;
use half::f16;

use super::args::Enum;

pub type aclError = c_int;
pub type aclFloat16 = u16;
pub type aclrtContext = *mut c_void;
pub type aclrtStream = *mut c_void;
pub type aclrtEvent = *mut c_void;
pub type aclrtNotify = *mut c_void;
pub type aclmdlRI = *mut c_void;
pub type aclrtLabel = *mut c_void;
pub type aclrtLabelList = *mut c_void;
pub type aclrtTaskGrp = *mut c_void;
pub type aclrtMbuf = *mut c_void;
pub type aclrtAllocator = *mut c_void;
pub type aclrtAllocatorAddr = *mut c_void;
pub type aclrtAllocatorBlock = *mut c_void;
pub type aclrtAllocatorDesc = *mut c_void;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclDataType {
    ACL_DT_UNDEFINED = -1,
    ACL_FLOAT = 0,
    ACL_FLOAT16 = 1,
    ACL_INT8 = 2,
    ACL_INT32 = 3,
    ACL_UINT8 = 4,
    ACL_INT16 = 6,
    ACL_UINT16 = 7,
    ACL_UINT32 = 8,
    ACL_INT64 = 9,
    ACL_UINT64 = 10,
    ACL_DOUBLE = 11,
    ACL_BOOL = 12,
    ACL_STRING = 13,
    ACL_COMPLEX64 = 16,
    ACL_COMPLEX128 = 17,
    ACL_BF16 = 27,
    ACL_INT4 = 29,
    ACL_UINT1 = 30,
    ACL_COMPLEX32 = 33,
    ACL_HIFLOAT8 = 34,
    ACL_FLOAT8_E5M2 = 35,
    ACL_FLOAT8_E4M3FN = 36,
    ACL_FLOAT8_E8M0 = 37,
    ACL_FLOAT6_E3M2 = 38,
    ACL_FLOAT6_E2M3 = 39,
    ACL_FLOAT4_E2M1 = 40,
    ACL_FLOAT4_E1M2 = 41,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclSysParamOpt {
    ACL_OPT_DETERMINISTIC = 0,
    ACL_OPT_ENABLE_DEBUG_KERNEL = 1,
    ACL_OPT_STRONG_CONSISTENCY = 2,
    ACL_OPT_ENABLE_KERNEL_EARLY_START = 3,
}

/// Bytes in one element: 0 for a string or an undefined type, and 8 for a type that has no entry of its own.
#[unsafe(no_mangle)]
pub extern "C" fn aclDataTypeSize(dataType: Enum<aclDataType>) -> usize {
    use aclDataType::*;
    match dataType.known() {
        Some(ACL_DT_UNDEFINED | ACL_STRING) => 0,
        Some(ACL_INT8 | ACL_UINT8 | ACL_BOOL | ACL_INT4 | ACL_UINT1) => 1,
        Some(ACL_FLOAT16 | ACL_BF16 | ACL_INT16 | ACL_UINT16) => 2,
        Some(ACL_FLOAT | ACL_INT32 | ACL_UINT32 | ACL_COMPLEX32) => 4,
        Some(ACL_COMPLEX128) => 16,
        _ => 8,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn aclFloat16ToFloat(value: aclFloat16) -> f32 {
    // This form and its inverse use integers alone, so the caller's floating-point environment plays no part.
    f16::from_bits(value).to_f32_const()
}

/// Rounds to the nearest value, ties to even.
#[unsafe(no_mangle)]
pub extern "C" fn aclFloatToFloat16(value: f32) -> aclFloat16 {
    f16::from_f32_const(value).to_bits()
}
