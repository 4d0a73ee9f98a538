//! A kernel's arguments: the lists in which a program collects them, and the block that a launch keeps.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::device::Device;
use crate::memory::{Allocation, Range};
use crate::table::Table;
use error::require;
use error::*;

pub const MAX_PARAMETERS: usize = 128;
pub const MAX_BYTES: usize = 64 << 10;
const POINTER: usize = size_of::<usize>();

static THREAD_LISTS: Table<Mutex<List>> = Table::new("argsHandle", ACL_ERROR_RT_INVALID_HANDLE);
/// Lists in the program's memory, by the address that it gave as the handle.
static USER_LISTS: Mutex<BTreeMap<usize, Arc<Mutex<List>>>> = Mutex::new(BTreeMap::new());

struct ThreadList(std::cell::Cell<usize>);

impl Drop for ThreadList {
    fn drop(&mut self) {
        let _ = THREAD_LISTS.remove(self.0.get());
    }
}

thread_local! {
    static OWN_LIST: ThreadList = const { ThreadList(std::cell::Cell::new(0)) };
}

pub struct List {
    binary: usize,
    alignment: usize,
    capacity: usize,
    /// The handle of its first parameter, which no other list has had.
    first_handle: usize,
    values: Vec<u8>,
    parameters: Vec<Parameter>,
    /// No parameter can be added any more.
    is_closed: bool,
    was_finalized: bool,
    is_finalized: bool,
}

struct Parameter {
    place: Range,
    /// A placeholder's buffer. The program holds its address, so it must never be reallocated.
    area: Option<Vec<u64>>,
}

/// Makes the pointer at one offset of a block refer to the device's copy of the bytes at another.
#[derive(Clone, Copy)]
pub struct Placeholder {
    pub pointer: usize,
    pub data: usize,
}

/// Arguments that were copied from the host.
pub struct Block {
    words: Vec<u64>,
    len: usize,
    /// A copy in device memory. It is made only for placeholders, or for an exception callback.
    on_device: OnceCell<Allocation>,
}

pub fn check_size(bytes: usize, capacity: usize) -> Result<()> {
    require!(
        bytes <= capacity,
        ACL_ERROR_RT_PARAM_INVALID,
        "{bytes} bytes of arguments exceed the limit of {capacity}"
    );
    Ok(())
}

/// The capacity that a list needs for values of this total size, with the most padding that they can have.
pub fn room_for(bytes: usize) -> Result<usize> {
    check_size(bytes, MAX_BYTES)?;
    Ok((bytes + bytes.min(2 * MAX_PARAMETERS) * (POINTER - 1)).min(MAX_BYTES))
}

/// Replaces the calling thread's one list, and returns its handle.
pub fn begin_own(list: List) -> usize {
    let handle = OWN_LIST.try_with(|own| own.0.get()).unwrap_or(0);
    if let Some(present) = THREAD_LISTS.find(handle) {
        *present.lock() = list;
        return handle;
    }
    let handle = THREAD_LISTS.insert(Mutex::new(list));
    // This fails only in a destructor of a thread that is ending.
    let _ = OWN_LIST.try_with(|own| own.0.set(handle));
    handle
}

/// A list that lasts until its handle is used for another, or its binary is unloaded.
pub fn begin_at(handle: usize, list: List) {
    USER_LISTS.lock().insert(handle, Arc::new(Mutex::new(list)));
}

pub fn list(handle: usize) -> Result<Arc<Mutex<List>>> {
    THREAD_LISTS.get(handle).or_else(|error| USER_LISTS.lock().get(&handle).cloned().ok_or(error))
}

pub(super) fn release_binary(binary: usize) {
    USER_LISTS.lock().retain(|_, list| list.lock().binary != binary);
}

impl List {
    pub(super) fn new(binary: usize, alignment: usize, capacity: usize) -> Self {
        static HANDLES: AtomicUsize = AtomicUsize::new(MAX_PARAMETERS);
        Self {
            binary,
            alignment,
            capacity: capacity.min(MAX_BYTES),
            first_handle: HANDLES.fetch_add(MAX_PARAMETERS, Relaxed),
            values: Vec::new(),
            parameters: Vec::new(),
            is_closed: false,
            was_finalized: false,
            is_finalized: false,
        }
    }

    /// Returns the parameter's handle.
    pub fn append(&mut self, value: &[u8]) -> Result<usize> {
        self.push(value, None)
    }

    pub fn append_placeholder(&mut self) -> Result<usize> {
        self.push(&[0; POINTER], Some(Vec::new()))
    }

    fn push(&mut self, value: &[u8], area: Option<Vec<u64>>) -> Result<usize> {
        require!(
            !self.is_closed,
            ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
            "all parameters come before aclrtKernelArgsGetPlaceHolderBuffer and aclrtKernelArgsFinalize"
        );
        let index = self.parameters.len();
        require!(index < MAX_PARAMETERS, ACL_ERROR_RT_PARAM_INVALID, "a list holds only {MAX_PARAMETERS} parameters");
        let place = Range::new(self.values.len().next_multiple_of(self.alignment), value.len());
        check_size(place.end(), self.capacity)?;
        self.values.resize(place.address, 0);
        self.values.extend(value);
        self.parameters.push(Parameter { place, area });
        Ok(self.first_handle + index)
    }

    /// The host area that a placeholder will point to a copy of.
    pub fn area(&mut self, parameter: usize, size: usize) -> Result<*mut u64> {
        require!(!self.was_finalized, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "the list has been finalised");
        let areas: usize = self.parameters.iter().flat_map(|parameter| &parameter.area).map(|area| area.len()).sum();
        let used = self.values.len().next_multiple_of(POINTER) + areas * size_of::<u64>();
        check_size(used.saturating_add(size), self.capacity)?;
        let index = self.index_of(parameter)?;
        let area = self.parameters[index]
            .area
            .as_mut()
            .ok_or_else(|| Error::rt_invalid_param("the parameter is no placeholder"))?;
        require!(area.is_empty(), ACL_ERROR_RT_PARAM_INVALID, "the placeholder has its buffer already");
        area.resize(size.div_ceil(size_of::<u64>()), 0);
        self.is_closed = true;
        Ok(area.as_mut_ptr())
    }

    pub fn update(&mut self, parameter: usize, value: &[u8]) -> Result<()> {
        let Parameter { place, area } = &self.parameters[self.index_of(parameter)?];
        require!(area.is_none(), ACL_ERROR_RT_PARAM_INVALID, "a placeholder is updated through its buffer");
        require!(value.len() == place.len, ACL_ERROR_RT_PARAM_INVALID, "the parameter has {} bytes", place.len);
        self.values[place.address..place.end()].copy_from_slice(value);
        self.is_finalized = false;
        Ok(())
    }

    pub fn finalize(&mut self) {
        (self.is_closed, self.was_finalized, self.is_finalized) = (true, true, true);
    }

    /// Copies the current values for a launch.
    pub fn snapshot(&self, device: &'static Device) -> Result<Block> {
        require!(self.is_finalized, ACL_ERROR_RT_PARAM_INVALID, "aclrtKernelArgsFinalize must follow every change");
        let (mut bytes, mut placeholders) = (self.values.clone(), Vec::new());
        for Parameter { place, area } in &self.parameters {
            if let Some(area) = area.as_ref().filter(|area| !area.is_empty()) {
                bytes.resize(bytes.len().next_multiple_of(POINTER), 0);
                placeholders.push(Placeholder { pointer: place.address, data: bytes.len() });
                bytes.extend(bytemuck::cast_slice::<_, u8>(area));
            }
        }
        Block::new(&bytes, &placeholders, device)
    }

    fn index_of(&self, parameter: usize) -> Result<usize> {
        let index = parameter.wrapping_sub(self.first_handle);
        require!(index < self.parameters.len(), ACL_ERROR_RT_PARAM_INVALID, "paramHandle is not of this list");
        Ok(index)
    }
}

impl Block {
    pub fn new(bytes: &[u8], placeholders: &[Placeholder], device: &'static Device) -> Result<Self> {
        let len = bytes.len();
        check_size(len, MAX_BYTES)?;
        let mut block = Self { words: vec![0; len.div_ceil(size_of::<u64>())], len, on_device: OnceCell::new() };
        let own = &mut bytemuck::cast_slice_mut(&mut block.words)[..len];
        own.copy_from_slice(bytes);
        if placeholders.is_empty() {
            return Ok(block);
        }
        let allocation = Allocation::for_library(device, len)?;
        for &Placeholder { pointer, data } in placeholders {
            let is_inside = pointer + POINTER <= len && data < len;
            require!(is_inside, ACL_ERROR_RT_PARAM_INVALID, "offsets {pointer} and {data} leave the {len} bytes");
            own[pointer..][..POINTER].copy_from_slice(&(allocation.address() + data).to_ne_bytes());
        }
        allocation.span(len)?.write(own);
        Ok(Self { on_device: OnceCell::with_value(allocation), ..block })
    }

    /// Aligned to 8 bytes.
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub(super) fn on_device(&self, device: &'static Device) -> Result<Range> {
        let allocation = self.on_device.get_or_try_init(|| Allocation::copy_of(device, self.bytes()))?;
        Ok(Range::new(allocation.address(), self.len))
    }
}
