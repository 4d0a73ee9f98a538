//! Building a model on persistent streams.
//!
//! Header: acl/acl_rt.h

use std::cmp::Ordering;

use super::stream::non_null_stream;
use super::stream_flags::{ACL_MODEL_STREAM_FLAG_DEFAULT, ACL_MODEL_STREAM_FLAG_HEAD};
use crate::prelude::*;
use runtime::capture::built::{self, LABEL_LISTS, LABELS, MAX_LABELS};
use runtime::capture::{Comparison, GRAPHS};
use runtime::context;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtCompareDataType {
    ACL_RT_SWITCH_INT32 = 0,
    ACL_RT_SWITCH_INT64 = 1,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtCondition {
    ACL_RT_EQUAL = 0,
    ACL_RT_NOT_EQUAL = 1,
    ACL_RT_GREATER = 2,
    ACL_RT_GREATER_OR_EQUAL = 3,
    ACL_RT_LESS = 4,
    ACL_RT_LESS_OR_EQUAL = 5,
}

/// `flag` must be 0.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIBuildBegin(modelRI: Out<aclmdlRI>, flag: u32) -> aclError {
    boundary("aclmdlRIBuildBegin", || {
        require!(flag == 0, ACL_ERROR_RT_PARAM_INVALID, "flag is {flag}, and must be 0");
        modelRI.set("modelRI", || Ok(built::begin(&context::current()?) as aclmdlRI))
    })
}

/// The stream must be persistent. The tasks that it is given from now on belong to the model.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIBindStream(modelRI: aclmdlRI, stream: aclrtStream, flag: u32) -> aclError {
    boundary("aclmdlRIBindStream", || {
        let is_head = flag == ACL_MODEL_STREAM_FLAG_HEAD;
        require!(
            is_head || flag == ACL_MODEL_STREAM_FLAG_DEFAULT,
            ACL_ERROR_RT_PARAM_INVALID,
            "flag {flag} is unknown"
        );
        GRAPHS.get(modelRI)?.bind(&*non_null_stream(stream)?, is_head)
    })
}

/// The stream's tasks go with it, so the model cannot run afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIUnbindStream(modelRI: aclmdlRI, stream: aclrtStream) -> aclError {
    boundary("aclmdlRIUnbindStream", || GRAPHS.get(modelRI)?.unbind(&*non_null_stream(stream)?))
}

/// A run ends when a stream reaches this mark.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIEndTask(modelRI: aclmdlRI, stream: aclrtStream) -> aclError {
    boundary("aclmdlRIEndTask", || GRAPHS.get(modelRI)?.mark_end(&*non_null_stream(stream)?))
}

/// `reserve` must be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIBuildEnd(modelRI: aclmdlRI, reserve: *mut c_void) -> aclError {
    boundary("aclmdlRIBuildEnd", || {
        check_reserved(reserve)?;
        GRAPHS.get(modelRI)?.finish()
    })
}

/// When `stream` gets here, `activeStream` starts, and both run.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtActiveStream(activeStream: aclrtStream, stream: aclrtStream) -> aclError {
    boundary("aclrtActiveStream", || {
        built::activate(&*non_null_stream(activeStream)?, None, &*non_null_stream(stream)?)
    })
}

/// If the two device values compare so when `stream` gets here, it stops and `trueStream` starts.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSwitchStream(
    leftValue: *mut c_void,
    cond: Enum<aclrtCondition>,
    rightValue: *mut c_void,
    dataType: Enum<aclrtCompareDataType>,
    trueStream: aclrtStream,
    falseStream: aclrtStream,
    stream: aclrtStream,
) -> aclError {
    use aclrtCondition::*;
    boundary("aclrtSwitchStream", || {
        require!(falseStream.is_null(), ACL_ERROR_INVALID_PARAM, "falseStream must be NULL");
        let comparison = Comparison {
            operands: [address_of(leftValue, "leftValue")?, address_of(rightValue, "rightValue")?],
            is_wide: dataType.get_or("dataType", ACL_ERROR_RT_PARAM_INVALID)?
                == aclrtCompareDataType::ACL_RT_SWITCH_INT64,
            holds: match cond.get_or("cond", ACL_ERROR_RT_PARAM_INVALID)? {
                ACL_RT_EQUAL => Ordering::is_eq,
                ACL_RT_NOT_EQUAL => Ordering::is_ne,
                ACL_RT_GREATER => Ordering::is_gt,
                ACL_RT_GREATER_OR_EQUAL => Ordering::is_ge,
                ACL_RT_LESS => Ordering::is_lt,
                ACL_RT_LESS_OR_EQUAL => Ordering::is_le,
            },
        };
        built::activate(&*non_null_stream(trueStream)?, Some(comparison), &*non_null_stream(stream)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateLabel(label: Out<aclrtLabel>) -> aclError {
    boundary("aclrtCreateLabel", || {
        label.set("label", || Ok(built::create_label(&*context::current()?)? as aclrtLabel))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyLabel(label: aclrtLabel) -> aclError {
    boundary("aclrtDestroyLabel", || LABELS.remove(label).map(drop))
}

/// Marks the present position of a bound stream.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetLabel(label: aclrtLabel, stream: aclrtStream) -> aclError {
    boundary("aclrtSetLabel", || built::set_label(label as usize, &*non_null_stream(stream)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateLabelList(
    labels: Out<aclrtLabel>,
    num: usize,
    labelList: Out<aclrtLabelList>,
) -> aclError {
    boundary("aclrtCreateLabelList", || {
        labels.required("labels")?;
        require!((1..=MAX_LABELS).contains(&num), ACL_ERROR_RT_PARAM_INVALID, "num {num} is not 1 to {MAX_LABELS}");
        let handles = labels.as_input().cast::<usize>().slice(num, "labels")?.to_vec();
        handles.iter().try_for_each(|&label| LABELS.get(label).map(drop))?;
        labelList.set("labelList", || Ok(LABEL_LISTS.create(handles)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyLabelList(labelList: aclrtLabelList) -> aclError {
    boundary("aclrtDestroyLabelList", || LABEL_LISTS.remove(labelList).map(drop))
}

/// Goes on at the label that the `uint32_t` at `ptr` selects then. From `maxValue` on, it selects the last.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtSwitchLabelByIndex(
    ptr: *mut c_void,
    maxValue: u32,
    labelList: aclrtLabelList,
    stream: aclrtStream,
) -> aclError {
    boundary("aclrtSwitchLabelByIndex", || {
        built::jump(address_of(ptr, "ptr")?, maxValue as usize, LABEL_LISTS.get(labelList)?, &*non_null_stream(stream)?)
    })
}
