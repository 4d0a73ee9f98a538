//! Loaded binaries, and the handles of their functions.

use std::collections::HashMap;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::arguments::{self, List};
use super::call::{Engine, Kernel};
use crate::context::{Context, DrainPolicy, Stage};
use crate::device::Device;
use crate::exception::{CALLBACKS, Slot};
use crate::memory::{Allocation, Range};
use crate::table::Table;
use error::require;
use error::*;
use sys::library::LoadedImage;

pub static BINARIES: Table<Binary> = Table::new("binHandle", ACL_ERROR_RT_INVALID_HANDLE);
pub static FUNCTIONS: Table<Function> = Table::new("funcHandle", ACL_ERROR_RT_INVALID_HANDLE);

/// A library that has been opened, and the kernels in it.
pub struct Code {
    pub loaded: LoadedImage,
    pub kernels: Vec<Kernel>,
}

#[derive(Default)]
pub struct Options {
    /// A lazy binary takes no device memory until a function is asked for.
    pub is_lazy: bool,
    /// Overrides the engine of every kernel.
    pub engine: Option<Engine>,
}

pub struct Binary {
    pub handle: usize,
    pub device: &'static Device,
    context: usize,
    kernels: HashMap<String, Kernel>,
    /// The handles of the functions that have been asked for, by name.
    functions: Mutex<HashMap<String, usize>>,
    image: Vec<u8>,
    uploaded: OnceCell<Allocation>,
    _code: LoadedImage,
}

pub struct Function {
    pub handle: usize,
    pub kernel: Kernel,
    /// Keeps the code loaded while a task may call it.
    pub binary: Arc<Binary>,
}

fn release_context(context: &Context, _: DrainPolicy) {
    BINARIES.remove_all(|binary| binary.context == context.handle).iter().for_each(|binary| binary.remove_handles());
}

impl Binary {
    pub fn load(context: &Context, image: &[u8], code: Code, options: &Options) -> Result<usize> {
        let mut kernels = HashMap::new();
        for mut kernel in code.kernels {
            kernel.engine = options.engine.unwrap_or(kernel.engine);
            if let Some(duplicate) = kernels.insert(kernel.name.clone(), kernel) {
                return Err(Error::new(
                    ACL_ERROR_RT_KERNEL_DUPLICATE,
                    format!("two kernels are named {}", duplicate.name),
                ));
            }
        }
        let uploaded = match options.is_lazy {
            true => OnceCell::new(),
            false => OnceCell::with_value(Allocation::copy_of(context.device, image)?),
        };
        let make = |handle| Self {
            handle,
            device: context.device,
            context: context.handle,
            kernels,
            functions: Mutex::default(),
            image: image.into(),
            uploaded,
            _code: code.loaded,
        };
        context.on_teardown(Stage::Handles, release_context);
        Ok(BINARIES.insert_with(make).0)
    }

    /// Queued and captured launches keep its code.
    pub fn unload(&self, context: &Context) -> Result<()> {
        require!(self.context == context.handle, ACL_ERROR_RT_PARAM_INVALID, "another context loaded the binary");
        BINARIES.remove(self.handle).map(|binary| binary.remove_handles())
    }

    /// The binary's copy in device memory. The address is zero while a lazy binary is unused.
    pub fn range(&self) -> Range {
        Range::new(self.uploaded.get().map_or(0, Allocation::address), self.image.len())
    }

    /// The same name gives the same handle.
    pub fn function(self: &Arc<Self>, name: &str) -> Result<usize> {
        self.issue(name, name)
    }

    /// Makes the kernel `symbol` of an AI CPU binary known as `name`.
    pub fn register(self: &Arc<Self>, symbol: &str, name: &str) -> Result<usize> {
        let is_for_cpu = self.kernels.values().all(|kernel| kernel.engine == Engine::Cpu);
        require!(is_for_cpu, ACL_ERROR_RT_PARAM_INVALID, "the binary was not loaded with a CPU kernel mode");
        self.issue(symbol, name)
    }

    fn issue(self: &Arc<Self>, symbol: &str, name: &str) -> Result<usize> {
        let mut functions = self.functions.lock();
        if let Some(&handle) = functions.get(name) {
            return Ok(handle);
        }
        let kernel = self.kernels.get(symbol).ok_or_else(|| {
            let mut names: Vec<_> = self.kernels.keys().collect();
            names.sort();
            Error::rt_invalid_param(format!("the binary has no kernel {symbol:?}, only {names:?}"))
        })?;
        self.uploaded.get_or_try_init(|| Allocation::copy_of(self.device, &self.image))?;
        let kernel = Kernel { name: name.into(), ..kernel.clone() };
        let (handle, _) = FUNCTIONS.insert_with(|handle| Function { handle, kernel, binary: self.clone() });
        functions.insert(name.into(), handle);
        Ok(handle)
    }

    fn remove_handles(&self) {
        FUNCTIONS.remove_all(|function| function.binary.handle == self.handle);
        CALLBACKS.remove(Slot::Binary(self.handle));
        arguments::release_binary(self.handle);
    }
}

impl Function {
    /// The offset and size of each parameter, if the binary records them.
    pub fn parameters(&self) -> Result<Vec<Range>> {
        let unknown = || Error::rt_invalid_param(format!("the binary records no parameters for {}", self.kernel.name));
        let mut end = 0usize;
        let place = |&size: &usize| {
            let parameter = Range::new(end.next_multiple_of(self.alignment()), size);
            end = parameter.end();
            parameter
        };
        Ok(self.kernel.parameter_sizes.as_ref().ok_or_else(unknown)?.iter().map(place).collect())
    }

    /// An empty list for up to `capacity` bytes of arguments.
    pub fn new_list(&self, capacity: usize) -> List {
        List::new(self.binary.handle, self.alignment(), capacity)
    }

    fn alignment(&self) -> usize {
        if self.kernel.engine == Engine::Cpu { 1 } else { size_of::<u64>() }
    }
}
