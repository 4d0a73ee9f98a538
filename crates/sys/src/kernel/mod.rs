//! Calling a user's kernel, and passing on what it asks for meanwhile.

pub mod abi;

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::{self, null_mut};

use crate::float_env::isolated;
use abi::{softaclKernelCall, softaclTensor};

pub type Function = extern "C" fn(*const softaclKernelCall) -> c_int;

/// What one call of a kernel can see.
pub struct Inputs<'a> {
    pub index: u32,
    pub count: u32,
    /// Aligned to 8 bytes.
    pub arguments: &'a [u8],
    pub tensors: &'a [softaclTensor],
    /// Device addresses.
    pub workspace: Range<usize>,
}

/// Answers a running kernel. No method may panic.
pub trait Service {
    /// Null refuses.
    fn access(&mut self, address: usize, size: usize, how: u32) -> *mut c_void;

    /// Whether every block has come.
    fn sync_all(&mut self) -> bool;

    fn fail(&mut self, code: c_int, message: &str);
}

/// Returns what the kernel does.
pub fn call<S: Service>(function: Function, inputs: &Inputs<'_>, service: &mut S) -> c_int {
    let service = RefCell::new(service);
    let call = softaclKernelCall {
        blockIndex: inputs.index,
        blockCount: inputs.count,
        args: inputs.arguments.as_ptr().cast(),
        argsSize: inputs.arguments.len(),
        tensors: inputs.tensors.as_ptr(),
        tensorCount: inputs.tensors.len(),
        workspace: inputs.workspace.start as *mut c_void,
        workspaceSize: inputs.workspace.len(),
        access: access::<S>,
        syncAll: sync_all::<S>,
        fail: fail::<S>,
        internal: ptr::from_ref(&service).cast(),
    };
    isolated(|| function(&call))
}

/// # Safety
/// `given` must be what `call::<S>` gave to a kernel that has not returned, on that kernel's thread.
unsafe fn serve<S, T>(given: *const softaclKernelCall, request: impl FnOnce(&mut S) -> T) -> Option<T> {
    // SAFETY: the caller's contract.
    let service = unsafe { &*(*given).internal.cast::<RefCell<&mut S>>() };
    service.try_borrow_mut().ok().map(|mut service| request(&mut service))
}

unsafe extern "C" fn access<S: Service>(
    given: *const softaclKernelCall,
    address: *const c_void,
    size: usize,
    how: u32,
) -> *mut c_void {
    // SAFETY: the contract of softacl/kernel.h.
    unsafe { serve(given, |service: &mut S| service.access(address as usize, size, how)) }.unwrap_or(null_mut())
}

unsafe extern "C" fn sync_all<S: Service>(given: *const softaclKernelCall) -> c_int {
    // SAFETY: the contract of softacl/kernel.h.
    (unsafe { serve(given, S::sync_all) } != Some(true)).into()
}

unsafe extern "C" fn fail<S: Service>(given: *const softaclKernelCall, code: c_int, message: *const c_char) -> c_int {
    // SAFETY: the contract of softacl/kernel.h, and strings end in a zero.
    unsafe {
        let message = if message.is_null() { c"the kernel failed" } else { CStr::from_ptr(message) };
        serve(given, |service: &mut S| service.fail(code, &message.to_string_lossy()));
    }
    code
}
