//! Conditional tasks in a capture.
//!
//! Header: acl/acl_rt.h

use super::stream::{aclmdlRICaptureMode, capture_mode, non_null_stream};
use crate::prelude::*;
use runtime::capture::conditions;
use runtime::capture::{BranchKind, CONDITIONS, GRAPHS, recording};

pub type aclmdlRICondHandle = *mut c_void;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclmdlRICondHandleFlag {
    ACL_MODEL_RI_COND_HANDLE_ASSIGN_DEFAULT = 1,
}

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclmdlRICondTaskType {
    ACL_MODEL_RI_COND_TYPE_IF = 0,
    ACL_MODEL_RI_COND_TYPE_WHILE = 1,
    ACL_MODEL_RI_COND_TYPE_SWITCH = 2,
}

#[repr(C)]
pub struct tagAclmdlRICondTaskParams {
    pub handle: aclmdlRICondHandle,
    pub r#type: Enum<aclmdlRICondTaskType>,
    /// How many bodies the task has.
    pub size: u32,
    /// Receives them.
    pub modelRIArray: Out<aclmdlRI>,
}

pub type aclmdlRICondTaskParams = tagAclmdlRICondTaskParams;

/// Inferred: a word of device memory that the model owns. With the flag, each run first sets it to the default.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICondHandleCreate(
    modelRI: aclmdlRI,
    defaultLaunchValue: u32,
    flag: Enum<aclmdlRICondHandleFlag>,
    handle: Out<aclmdlRICondHandle>,
) -> aclError {
    boundary("aclmdlRICondHandleCreate", || {
        let resets = flag.raw() != 0;
        if resets {
            flag.get_or("flag", ACL_ERROR_RT_PARAM_INVALID)?;
        }
        let create = || conditions::create_condition(&*GRAPHS.get(modelRI)?, defaultLaunchValue.into(), resets);
        handle.set("handle", || Ok(create()? as aclmdlRICondHandle))
    })
}

/// Inferred: the word's device address, for kernels and copies to write.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICondHandleGetCondPtr(handle: aclmdlRICondHandle, ptr: Out<*mut u64>) -> aclError {
    boundary("aclmdlRICondHandleGetCondPtr", || {
        ptr.set("ptr", || Ok(CONDITIONS.get(handle)?.range().address as *mut u64))
    })
}

/// Inferred: IF runs its first body for a word that is not zero, or else its second; WHILE repeats its body until the
/// word is zero; SWITCH runs the body with that index, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRIAddCondTask(params: aclmdlRICondTaskParams, stream: aclrtStream, flags: u32) -> aclError {
    use aclmdlRICondTaskType::*;
    boundary("aclmdlRIAddCondTask", || {
        require!(flags == 0, ACL_ERROR_INVALID_PARAM, "flags is {flags}, and must be 0");
        let array = params.modelRIArray.cast::<usize>().required("modelRIArray")?;
        let kind = match params.r#type.get_or("type", ACL_ERROR_RT_PARAM_INVALID)? {
            ACL_MODEL_RI_COND_TYPE_IF => BranchKind::If,
            ACL_MODEL_RI_COND_TYPE_WHILE => BranchKind::While,
            ACL_MODEL_RI_COND_TYPE_SWITCH => BranchKind::Switch,
        };
        let bodies =
            conditions::add(&*non_null_stream(stream)?, CONDITIONS.get(params.handle)?, kind, params.size as usize)?;
        array.write_all(&bodies);
        Ok(())
    })
}

/// Inferred: captures into a body that `aclmdlRIAddCondTask` gave, until `aclmdlRICaptureEnd`.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlRICaptureToModelRIBegin(
    stream: aclrtStream,
    modelRI: aclmdlRI,
    mode: Enum<aclmdlRICaptureMode>,
) -> aclError {
    boundary("aclmdlRICaptureToModelRIBegin", || {
        recording::begin_into(&*non_null_stream(stream)?, &GRAPHS.get(modelRI)?, capture_mode(mode)?)
    })
}
