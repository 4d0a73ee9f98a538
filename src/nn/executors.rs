//! Repeatable executors, and the addresses of their tensors.
//!
//! Header: aclnn/acl_meta.h

use std::sync::Arc;

use eager::descriptor::{TENSOR_LISTS, TENSORS};
use eager::{EXECUTORS, Executor, Side};

use super::descriptors::{aclTensor, aclTensorList, aclnnStatus, destroy};
use crate::prelude::*;

pub struct aclOpExecutor;

fn require_handle(name: &str, handle: usize) -> Result<()> {
    require!(handle != 0, ACLNN_ERR_INNER_NULLPTR, "{name} must not be NULL");
    Ok(())
}

fn lookup(executor: *mut aclOpExecutor) -> Result<Arc<Executor>> {
    require_handle("executor", executor.addr())?;
    EXECUTORS.get(executor)
}

/// Keeps the executor after each launch, until `aclDestroyAclOpExecutor`. Call it between the two phases.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetAclOpExecutorRepeatable(executor: *mut aclOpExecutor) -> aclnnStatus {
    boundary("aclSetAclOpExecutorRepeatable", || lookup(executor).map(|executor| executor.make_repeatable()))
}

/// Destroys an executor that is repeatable or has not been launched. Queued work does not need it. NULL is accepted.
#[unsafe(no_mangle)]
pub extern "C" fn aclDestroyAclOpExecutor(executor: *mut aclOpExecutor) -> aclnnStatus {
    destroy("aclDestroyAclOpExecutor", &EXECUTORS, executor)
}

fn set_address(side: Side, executor: *mut aclOpExecutor, index: usize, tensor: usize, data: usize) -> Result<()> {
    require_handle("tensor", tensor)?;
    let (executor, moved) = (lookup(executor)?, TENSORS.get(tensor)?.with_data(data));
    executor.set_address(side, index, data)?;
    TENSORS.replace(tensor, moved)
}

fn set_element_address(
    side: Side,
    executor: *mut aclOpExecutor,
    (parameter, element): (usize, usize),
    tensors: usize,
    data: usize,
) -> Result<()> {
    require_handle("tensors", tensors)?;
    let (executor, list) = (lookup(executor)?, TENSOR_LISTS.get(tensors)?);
    let len = list.len();
    require!(element < len, ACLNN_ERR_PARAM_INVALID, "relativeIndex is {element}, but tensors has {len} elements");
    let moved = TENSORS.get(list[element])?.with_data(data);
    executor.set_element_address(side, parameter, element, data)?;
    TENSORS.replace(list[element], moved)
}

/// Gives a tensor a new data pointer for later launches. `index` counts the tensor parameters from 0, and the tensors
/// of a list one by one. The offset and the strides stay as they were.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetTensorAddr(
    executor: *mut aclOpExecutor,
    index: usize,
    tensor: *mut aclTensor,
    addr: *mut c_void,
) -> aclnnStatus {
    boundary("aclSetTensorAddr", || set_address(Side::Both, executor, index, tensor.addr(), addr.addr()))
}

/// Like `aclSetTensorAddr`, but `irIndex` counts a list as one, and `relativeIndex` is a place in that list.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetDynamicTensorAddr(
    executor: *mut aclOpExecutor,
    irIndex: usize,
    relativeIndex: usize,
    tensors: *mut aclTensorList,
    addr: *mut c_void,
) -> aclnnStatus {
    boundary("aclSetDynamicTensorAddr", || {
        set_element_address(Side::Both, executor, (irIndex, relativeIndex), tensors.addr(), addr.addr())
    })
}

/// Like `aclSetTensorAddr`, but `index` counts only inputs. The tensor that an in-place operator changes is an input.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetInputTensorAddr(
    executor: *mut aclOpExecutor,
    index: usize,
    tensor: *mut aclTensor,
    addr: *mut c_void,
) -> aclnnStatus {
    boundary("aclSetInputTensorAddr", || set_address(Side::Inputs, executor, index, tensor.addr(), addr.addr()))
}

/// Like `aclSetInputTensorAddr`, but `irIndex` counts a list as one, and `relativeIndex` is a place in that list.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetDynamicInputTensorAddr(
    executor: *mut aclOpExecutor,
    irIndex: usize,
    relativeIndex: usize,
    tensors: *mut aclTensorList,
    addr: *mut c_void,
) -> aclnnStatus {
    boundary("aclSetDynamicInputTensorAddr", || {
        set_element_address(Side::Inputs, executor, (irIndex, relativeIndex), tensors.addr(), addr.addr())
    })
}

/// Like `aclSetTensorAddr`, but `index` counts only outputs.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetOutputTensorAddr(
    executor: *mut aclOpExecutor,
    index: usize,
    tensor: *mut aclTensor,
    addr: *mut c_void,
) -> aclnnStatus {
    boundary("aclSetOutputTensorAddr", || set_address(Side::Outputs, executor, index, tensor.addr(), addr.addr()))
}

/// Like `aclSetOutputTensorAddr`, but `irIndex` counts a list as one, and `relativeIndex` is a place in that list.
#[unsafe(no_mangle)]
pub extern "C" fn aclSetDynamicOutputTensorAddr(
    executor: *mut aclOpExecutor,
    irIndex: usize,
    relativeIndex: usize,
    tensors: *mut aclTensorList,
    addr: *mut c_void,
) -> aclnnStatus {
    boundary("aclSetDynamicOutputTensorAddr", || {
        set_element_address(Side::Outputs, executor, (irIndex, relativeIndex), tensors.addr(), addr.addr())
    })
}
