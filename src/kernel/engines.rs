//! Tasks for which a card has engines of their own: reductions and random numbers.
//!
//! Header: acl/acl_rt.h

use std::sync::Arc;

use crate::prelude::*;
use runtime::kernel::random::{Distribution, Parameter, Random};
use runtime::kernel::reduce::{Operation, Reduction};
use runtime::memory::Range;
use runtime::stream;
use tensor::DType;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtReduceKind {
    ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM = 10,
    ACL_RT_MEMCPY_SDMA_AUTOMATIC_MAX = 11,
    ACL_RT_MEMCPY_SDMA_AUTOMATIC_MIN = 12,
    ACL_RT_MEMCPY_SDMA_AUTOMATIC_EQUAL = 13,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtRandomNumFuncType {
    ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK = 0,
    ACL_RT_RANDOM_NUM_FUNC_TYPE_UNIFORM_DIS = 1,
    ACL_RT_RANDOM_NUM_FUNC_TYPE_NORMAL_DIS = 2,
    ACL_RT_RANDOM_NUM_FUNC_TYPE_TRUNCATED_NORMAL_DIS = 3,
}

/// A value, or with `isAddr` its device address.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtRandomParaInfo {
    pub isAddr: u8,
    pub valueOrAddr: [u8; 8],
    pub size: u8,
    pub rsv: [u8; 6],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtDropoutBitmaskInfo {
    pub dropoutRation: aclrtRandomParaInfo,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtUniformDisInfo {
    pub min: aclrtRandomParaInfo,
    pub max: aclrtRandomParaInfo,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtNormalDisInfo {
    pub mean: aclrtRandomParaInfo,
    pub stddev: aclrtRandomParaInfo,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union aclrtRandomNumFuncParams {
    pub dropoutBitmaskInfo: aclrtDropoutBitmaskInfo,
    pub uniformDisInfo: aclrtUniformDisInfo,
    pub normalDisInfo: aclrtNormalDisInfo,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtRandomNumFuncParaInfo {
    pub funcType: Enum<aclrtRandomNumFuncType>,
    pub paramInfo: aclrtRandomNumFuncParams,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct aclrtRandomNumTaskInfo {
    pub dataType: Enum<aclDataType>,
    pub randomNumFuncParaInfo: aclrtRandomNumFuncParaInfo,
    pub randomParaAddr: *mut c_void,
    pub randomResultAddr: *mut c_void,
    pub randomCounterAddr: *mut c_void,
    pub randomSeed: aclrtRandomParaInfo,
    pub randomNum: aclrtRandomParaInfo,
    pub rsv: [u8; 8],
}

pub(super) fn element_type(number: i32) -> Result<DType> {
    DType::from_acl(number).ok_or_else(|| Error::rt_invalid_param(format!("data type {number} is not supported")))
}

/// Inferred: combines `count` bytes at `src` into those at `dst`, element by element. EQUAL assigns, and integers wrap.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtReduceAsync(
    dst: *mut c_void,
    src: *const c_void,
    count: u64,
    kind: Enum<aclrtReduceKind>,
    r#type: Enum<aclDataType>,
    stream: aclrtStream,
    reserve: *mut c_void,
) -> aclError {
    use aclrtReduceKind::*;
    boundary("aclrtReduceAsync", || {
        check_reserved(reserve)?;
        let (target, source) = (address_of(dst, "dst")?, address_of(src, "src")?);
        let operation = match kind.get_or("kind", ACL_ERROR_RT_PARAM_INVALID)? {
            ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM => Operation::Sum,
            ACL_RT_MEMCPY_SDMA_AUTOMATIC_MAX => Operation::Max,
            ACL_RT_MEMCPY_SDMA_AUTOMATIC_MIN => Operation::Min,
            ACL_RT_MEMCPY_SDMA_AUTOMATIC_EQUAL => Operation::Assign,
        };
        let task = Reduction::new(target, source, count as usize, operation, element_type(r#type.raw())?)?;
        stream::for_submission(stream)?.submit(Arc::new(task)).map(drop)
    })
}

fn parameter(info: aclrtRandomParaInfo, size: usize) -> Parameter {
    let mut value = info.valueOrAddr;
    if info.isAddr != 0 {
        return Parameter::OnDevice(Range::new(usize::from_ne_bytes(value), size));
    }
    value[size..].fill(0);
    Parameter::Value(value)
}

/// Inferred: the parameters are of `dataType`, and the seed and the count are 64-bit. The task advances the 64-bit
/// counter by the count. A dropout mask has a set bit for each element that is kept. The numbers are not a card's.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtRandomNumAsync(
    taskInfo: In<aclrtRandomNumTaskInfo>,
    stream: aclrtStream,
    reserve: *mut c_void,
) -> aclError {
    use aclrtRandomNumFuncType::*;
    boundary("aclrtRandomNumAsync", || {
        check_reserved(reserve)?;
        let info = taskInfo.read("taskInfo")?;
        let (dtype, function) = (element_type(info.dataType.raw())?, info.randomNumFuncParaInfo);
        let given = function.paramInfo;
        // SAFETY: the function's type says which member the caller has set.
        let (distribution, parameters) = unsafe {
            let normal = || [given.normalDisInfo.mean, given.normalDisInfo.stddev];
            match function.funcType.get_or("funcType", ACL_ERROR_RT_PARAM_INVALID)? {
                ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK => {
                    (Distribution::DropoutMask, [given.dropoutBitmaskInfo.dropoutRation; 2])
                }
                ACL_RT_RANDOM_NUM_FUNC_TYPE_UNIFORM_DIS => {
                    (Distribution::Uniform, [given.uniformDisInfo.min, given.uniformDisInfo.max])
                }
                ACL_RT_RANDOM_NUM_FUNC_TYPE_NORMAL_DIS => (Distribution::Normal, normal()),
                ACL_RT_RANDOM_NUM_FUNC_TYPE_TRUNCATED_NORMAL_DIS => (Distribution::TruncatedNormal, normal()),
            }
        };
        let word = |info: aclrtRandomParaInfo| parameter(info, if info.size == 4 { 4 } else { size_of::<u64>() });
        let task = Random {
            distribution,
            dtype,
            parameters: parameters.map(|info| parameter(info, dtype.size())),
            seed: word(info.randomSeed),
            count: word(info.randomNum),
            result: address_of(info.randomResultAddr, "randomResultAddr")?,
            counter: address_of(info.randomCounterAddr, "randomCounterAddr")?,
        };
        task.check()?;
        stream::for_submission(stream)?.submit(Arc::new(task)).map(drop)
    })
}
