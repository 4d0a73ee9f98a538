//! The interface of a tile program.
//!
//! Header: softacl/launch.h

use std::ffi::{c_char, c_int, c_void};

use super::abi::{softaclKernel, softaclTensor};

pub const SOFTACL_TILE_VERSION: u32 = 1;
/// The program writes its inputs too, so `softaclTileRunOnce` copies them back.
pub const SOFTACL_TILE_IN_PLACE: u32 = 1;
/// The launcher keeps the registered program for later launches that have no operator.
pub const SOFTACL_TILE_KEEP_PROGRAM: u32 = 2;
/// As a dependency it is ignored.
pub const SOFTACL_NO_TASK: i64 = -1;

/// A launch's tasks are numbered from 0 in the order in which they are added.
pub type softaclTaskId = i64;

/// Takes the tasks that a control function adds.
pub struct softaclTileControl;

/// Adds the tasks for tensors of these shapes, and returns 0. It gets no addresses: it may run ahead of the data.
pub type softaclTileControlFunction = Option<
    extern "C" fn(
        control: *mut softaclTileControl,
        tensors: *const softaclTensor,
        tensorCount: usize,
        attributes: *const c_void,
    ) -> c_int,
>;

/// The bytes of scratch device memory that the tasks share.
pub type softaclTileWorkspaceFunction =
    Option<extern "C" fn(tensors: *const softaclTensor, tensorCount: usize, attributes: *const c_void) -> usize>;

/// The data behind its pointers must not change while a launch, an operator, a cache or a captured model uses it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclTileProgram {
    /// `SOFTACL_TILE_VERSION`.
    pub version: u32,
    pub flags: u32,
    pub name: *const c_char,
    pub control: softaclTileControlFunction,
    pub kernels: *const softaclKernel,
    pub kernelCount: usize,
    /// Optional.
    pub workspaceSize: softaclTileWorkspaceFunction,
    /// Handed to the two functions.
    pub attributes: *const c_void,
    /// The most cores to use; 0 takes what the stream's limits allow.
    pub blockDim: u32,
}
