//! The interface of a library of custom operators.
//!
//! Header: softacl/custom_op.h
//!
//! ```c
//! // A library exports this one function, whose result lasts until the library is unloaded.
//! #ifdef __cplusplus
//! extern "C"
//! #endif
//! __attribute__((visibility("default"))) const struct softaclOpLibrary *softaclGetOpLibrary(void);
//! ```

use std::ffi::{c_char, c_int, c_void};

/// Version 2 added `inPlaceInput`. Libraries of version 1 still load.
pub const SOFTACL_OP_VERSION: u32 = 2;
pub const SOFTACL_OP_MAX_RANK: usize = 16;
pub const SOFTACL_OP_MESSAGE_SIZE: usize = 256;
/// An attribute's values are `int64_t`.
pub const SOFTACL_OP_INTS: i32 = 0;
/// An attribute's values are `float`.
pub const SOFTACL_OP_FLOATS: i32 = 1;
/// An attribute's values are `const char *`.
pub const SOFTACL_OP_STRINGS: i32 = 2;

/// A dense, row-major tensor.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclOpTensor {
    /// An `aclDataType`; `ACL_DT_UNDEFINED` for an input that the node leaves out.
    pub dataType: i32,
    pub rank: u32,
    pub dims: [i64; SOFTACL_OP_MAX_RANK],
    /// In `infer`, NULL unless the tensor is a constant input. Inputs must not be written, except `inPlaceInput`.
    pub data: *mut c_void,
}

/// An attribute of the node. A single value is a list of one.
#[repr(C)]
pub struct softaclOpAttribute {
    pub name: *const c_char,
    /// `SOFTACL_OP_INTS`, `SOFTACL_OP_FLOATS` or `SOFTACL_OP_STRINGS`.
    pub kind: i32,
    pub count: usize,
    pub values: *const c_void,
}

/// One use of an operator. All of it is valid only during the callback.
#[repr(C)]
pub struct softaclOpCall {
    pub nodeName: *const c_char,
    pub attributes: *const softaclOpAttribute,
    pub attributeCount: usize,
    pub inputs: *const softaclOpTensor,
    pub inputCount: usize,
    pub outputs: *mut softaclOpTensor,
    pub outputCount: usize,
    /// `infer` may set the size. `compute` then gets that much scratch memory, with arbitrary contents.
    pub workspace: *mut c_void,
    pub workspaceSize: usize,
    /// In `compute`, what `createState` made for the running model.
    pub state: *mut c_void,
    /// A callback that fails says why here.
    pub message: [c_char; SOFTACL_OP_MESSAGE_SIZE],
    /// -1, unless `infer` sets it to the index of an input with the type and dims of output 0. In `compute`, output 0
    /// then has that input's address and contents. The input is copied first only if its old contents are still needed.
    pub inPlaceInput: i32,
}

/// Returns 0 for success. It may be called on any thread, and for several models at once.
pub type softaclOpCallback = Option<unsafe extern "C" fn(call: *mut softaclOpCall) -> c_int>;

#[repr(C)]
pub struct softaclOp {
    /// The ONNX domain and operator type.
    pub domain: *const c_char,
    pub opType: *const c_char,
    /// Sets the type, rank and dims of every output.
    pub infer: softaclOpCallback,
    /// Writes every element of every output. In an in-place output, it may leave elements as they are.
    pub compute: softaclOpCallback,
    /// Optional. Called on first use in each model or bundle; NULL is a failure. Calls on one state never overlap.
    pub createState: Option<unsafe extern "C" fn() -> *mut c_void>,
    /// Optional. Called once for each state, when its model or bundle goes.
    pub destroyState: Option<unsafe extern "C" fn(state: *mut c_void)>,
}

#[repr(C)]
pub struct softaclOpLibrary {
    /// `SOFTACL_OP_VERSION`.
    pub version: u32,
    pub ops: *const softaclOp,
    pub opCount: usize,
}
