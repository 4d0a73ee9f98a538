//! Loading a model from a list of attributes.
//!
//! Header: acl/acl_mdl.h

use std::path::PathBuf;

use parking_lot::Mutex;

use super::load::{lent, memory_source, queue_bindings};
use crate::plugins::LOADER;
use crate::prelude::*;
use models::manager::load::{LoadOptions, load};
use models::manager::queued::load_with_queues;
use models::manager::source::Source;
use models::manager::{priority, registry};
use runtime::memory::Range;
use runtime::table::Table;

pub const ACL_MDL_LOAD_FROM_FILE: usize = 1;
pub const ACL_MDL_LOAD_FROM_FILE_WITH_MEM: usize = 2;
pub const ACL_MDL_LOAD_FROM_MEM: usize = 3;
pub const ACL_MDL_LOAD_FROM_MEM_WITH_MEM: usize = 4;
pub const ACL_MDL_LOAD_FROM_FILE_WITH_Q: usize = 5;
pub const ACL_MDL_LOAD_FROM_MEM_WITH_Q: usize = 6;
pub const ACL_WORKSPACE_MEM_OPTIMIZE_DEFAULT: usize = 0;
pub const ACL_WORKSPACE_MEM_OPTIMIZE_INPUTOUTPUT: usize = 1;
const EXTERNAL_WEIGHT_UNIT: usize = 32;

pub struct aclmdlConfigHandle;

#[repr(i32)]
#[derive(Clone, Copy, Debug, CheckedBitPattern)]
pub enum aclmdlConfigAttr {
    ACL_MDL_PRIORITY_INT32 = 0,
    ACL_MDL_LOAD_TYPE_SIZET = 1,
    ACL_MDL_PATH_PTR = 2,
    ACL_MDL_MEM_ADDR_PTR = 3,
    ACL_MDL_MEM_SIZET = 4,
    ACL_MDL_WEIGHT_ADDR_PTR = 5,
    ACL_MDL_WEIGHT_SIZET = 6,
    ACL_MDL_WORKSPACE_ADDR_PTR = 7,
    ACL_MDL_WORKSPACE_SIZET = 8,
    ACL_MDL_INPUTQ_NUM_SIZET = 9,
    ACL_MDL_INPUTQ_ADDR_PTR = 10,
    ACL_MDL_OUTPUTQ_NUM_SIZET = 11,
    ACL_MDL_OUTPUTQ_ADDR_PTR = 12,
    ACL_MDL_WORKSPACE_MEM_OPTIMIZE = 13,
    ACL_MDL_WEIGHT_PATH_PTR = 14,
    ACL_MDL_MODEL_DESC_PTR = 15,
    ACL_MDL_MODEL_DESC_SIZET = 16,
    ACL_MDL_KERNEL_PTR = 17,
    ACL_MDL_KERNEL_SIZET = 18,
    ACL_MDL_KERNEL_ARGS_PTR = 19,
    ACL_MDL_KERNEL_ARGS_SIZET = 20,
    ACL_MDL_STATIC_TASK_PTR = 21,
    ACL_MDL_STATIC_TASK_SIZET = 22,
    ACL_MDL_DYNAMIC_TASK_PTR = 23,
    ACL_MDL_DYNAMIC_TASK_SIZET = 24,
    ACL_MDL_MEM_MALLOC_POLICY_SIZET = 25,
    ACL_MDL_FIFO_PTR = 26,
    ACL_MDL_FIFO_SIZET = 27,
    ACL_MDL_WITHOUT_GRAPH_INT32 = 28,
    ACL_NPU_PERF_MODE = 29,
    ACL_MDL_RESERVED = 65535,
}

#[derive(Clone, Default)]
pub(super) struct LoadConfig {
    load_type: Option<usize>,
    path: Option<PathBuf>,
    image: Array<u8>,
    input_queues: Array<u32>,
    output_queues: Array<u32>,
    work: Range,
    weights: Range,
    /// All but the two blocks.
    options: LoadOptions,
}

/// An array of the program's, which is read at load.
#[derive(Clone, Default)]
struct Array<T> {
    start: Option<In<T>>,
    len: Option<usize>,
}

// SAFETY: the pointer is only followed in a load call, whose caller vouches for it, on whatever thread.
unsafe impl<T> Send for Array<T> {}

impl<T> Array<T> {
    fn parts(&self, attributes: &str) -> Result<(&In<T>, usize)> {
        self.start
            .as_ref()
            .zip(self.len)
            .ok_or_else(|| Error::invalid_param(format!("this load type needs {attributes}")))
    }
}

static CONFIGS: Table<Mutex<LoadConfig>> = Table::new("config handle", ACL_ERROR_INVALID_PARAM);

/// A copy, so that the handle may be changed or destroyed during a load.
pub(super) fn config(handle: *const aclmdlConfigHandle) -> Result<LoadConfig> {
    Ok(CONFIGS.get(handle)?.lock().clone())
}

impl LoadConfig {
    fn set(&mut self, attr: aclmdlConfigAttr, value: In<c_void>, size: usize) -> Result<()> {
        use aclmdlConfigAttr::*;
        let number = || value.sized::<usize>(size, "attrValue");
        let pointer = || {
            let pointer = value.sized::<In<c_char>>(size, "attrValue")?;
            require!(!pointer.is_null(), ACL_ERROR_INVALID_PARAM, "the pointer must not be NULL");
            Ok(pointer)
        };
        let path = || pointer()?.path("the path").map(PathBuf::from);
        let within = |value: i64, low: i64, high: i64| {
            require!((low..=high).contains(&value), ACL_ERROR_INVALID_PARAM, "{value} is outside {low} to {high}");
            Ok(value as usize)
        };
        match attr {
            ACL_MDL_PRIORITY_INT32 => self.options.priority = priority::checked(value.sized(size, "attrValue")?)?,
            ACL_MDL_LOAD_TYPE_SIZET => self.load_type = Some(within(number()? as i64, 1, 6)?),
            ACL_MDL_PATH_PTR => self.path = Some(path()?),
            ACL_MDL_MEM_ADDR_PTR => self.image.start = Some(pointer()?.cast()),
            ACL_MDL_MEM_SIZET => self.image.len = Some(number()?),
            ACL_MDL_WEIGHT_ADDR_PTR => self.weights.address = number()?,
            ACL_MDL_WEIGHT_SIZET => self.weights.len = number()?,
            ACL_MDL_WORKSPACE_ADDR_PTR => self.work.address = number()?,
            ACL_MDL_WORKSPACE_SIZET => self.work.len = number()?,
            ACL_MDL_INPUTQ_NUM_SIZET => self.input_queues.len = Some(number()?),
            ACL_MDL_INPUTQ_ADDR_PTR => self.input_queues.start = Some(pointer()?.cast()),
            ACL_MDL_OUTPUTQ_NUM_SIZET => self.output_queues.len = Some(number()?),
            ACL_MDL_OUTPUTQ_ADDR_PTR => self.output_queues.start = Some(pointer()?.cast()),
            // Work memory never has room for inputs and outputs, so both values mean the same.
            ACL_MDL_WORKSPACE_MEM_OPTIMIZE => _ = within(number()? as i64, 0, 1)?,
            ACL_MDL_WEIGHT_PATH_PTR => self.options.weight_folder = Some(path()?),
            ACL_MDL_WITHOUT_GRAPH_INT32 => {
                self.options.without_graph = Some(within(value.sized::<i32>(size, "attrValue")?.into(), 0, 1)? == 1);
            }
            _ => return Err(Error::invalid_param("it is for another chip family")),
        }
        Ok(())
    }

    pub(super) fn with_blocks(&self) -> LoadOptions {
        let [work, weights] = [self.work, self.weights].map(|block| lent(block.address as *mut c_void, block.len));
        LoadOptions { work, weights, ..self.options.clone() }
    }

    fn source(&self, load_type: usize) -> Result<Source<'_>> {
        if matches!(load_type, ACL_MDL_LOAD_FROM_MEM | ACL_MDL_LOAD_FROM_MEM_WITH_MEM | ACL_MDL_LOAD_FROM_MEM_WITH_Q) {
            let (image, size) = self.image.parts("ACL_MDL_MEM_ADDR_PTR and ACL_MDL_MEM_SIZET")?;
            return memory_source(image, size);
        }
        let has_folder = self.options.weight_folder.is_some();
        require!(!has_folder, ACL_ERROR_INVALID_PARAM, "ACL_MDL_WEIGHT_PATH_PTR is only for loading from memory");
        self.path
            .as_deref()
            .map(|path| Source::file(path, LOADER))
            .ok_or_else(|| Error::invalid_param("this load type needs ACL_MDL_PATH_PTR"))
    }

    fn load(&self) -> Result<u32> {
        let load_type =
            self.load_type.ok_or_else(|| Error::invalid_param("ACL_MDL_LOAD_TYPE_SIZET has not been set"))?;
        let source = self.source(load_type)?;
        match load_type {
            ACL_MDL_LOAD_FROM_FILE | ACL_MDL_LOAD_FROM_MEM => load(source, &self.options).map(registry::insert),
            ACL_MDL_LOAD_FROM_FILE_WITH_Q | ACL_MDL_LOAD_FROM_MEM_WITH_Q => {
                let inputs = self.input_queues.parts("ACL_MDL_INPUTQ_ADDR_PTR and ACL_MDL_INPUTQ_NUM_SIZET")?;
                let outputs = self.output_queues.parts("ACL_MDL_OUTPUTQ_ADDR_PTR and ACL_MDL_OUTPUTQ_NUM_SIZET")?;
                load_with_queues(source, &self.options, queue_bindings(*inputs.0, inputs.1, *outputs.0, outputs.1)?)
            }
            _ => load(source, &self.with_blocks()).map(registry::insert),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlCreateConfigHandle() -> *mut aclmdlConfigHandle {
    boundary_or("aclmdlCreateConfigHandle", std::ptr::null_mut(), || Ok(CONFIGS.create(Mutex::default())))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlDestroyConfigHandle(handle: *mut aclmdlConfigHandle) -> aclError {
    boundary("aclmdlDestroyConfigHandle", || CONFIGS.remove(handle).map(drop))
}

/// `attrValue` points to the value, also when that is itself a pointer. Paths are copied; arrays are read at load.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetConfigOpt(
    handle: *mut aclmdlConfigHandle,
    attr: Enum<aclmdlConfigAttr>,
    attrValue: In<c_void>,
    valueSize: usize,
) -> aclError {
    boundary("aclmdlSetConfigOpt", || {
        let attr = attr.get("attr")?;
        CONFIGS
            .get(handle)?
            .lock()
            .set(attr, attrValue, valueSize)
            .map_err(|error| error.within(format_args!("{attr:?}")))
    })
}

/// Has the model read this device memory in place of an external weight file, named without a folder.
///
/// Inferred: the order of the parameters.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlSetExternalWeightAddress(
    handle: *mut aclmdlConfigHandle,
    weightFileName: In<c_char>,
    devPtr: *mut c_void,
    size: usize,
) -> aclError {
    boundary("aclmdlSetExternalWeightAddress", || {
        let (name, address) = (weightFileName.text("weightFileName")?, address_of(devPtr, "devPtr")?);
        let is_whole = size > 0 && size.is_multiple_of(EXTERNAL_WEIGHT_UNIT);
        require!(is_whole, ACL_ERROR_INVALID_PARAM, "size {size} is not a positive multiple of {EXTERNAL_WEIGHT_UNIT}");
        CONFIGS.get(handle)?.lock().options.weight_files.insert(name.into(), Range::new(address, size));
        Ok(())
    })
}

/// The handle may be destroyed afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlLoadWithConfig(handle: *const aclmdlConfigHandle, modelId: Out<u32>) -> aclError {
    boundary("aclmdlLoadWithConfig", || modelId.set("modelId", || config(handle)?.load()))
}
