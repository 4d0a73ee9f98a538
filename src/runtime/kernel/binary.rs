//! Loaded binaries, and the handles of their functions.

use std::collections::HashMap;
use std::sync::Arc;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::abi::{SOFTACL_KERNEL_VERSION, softaclKernelLibrary};
use super::arguments;
use super::call::{Engine, Kernel};
use crate::error::*;
use crate::require;
use crate::runtime::context::Context;
use crate::runtime::device::Device;
use crate::runtime::exception::{Slot, WATCHERS};
use crate::runtime::memory::{Allocation, Range};
use crate::runtime::table::Table;
use crate::sys::library::LoadedImage;

/// In an ELF header.
const MACHINE_FIELD: std::ops::Range<usize> = 18..20;
const ASCEND_MACHINE: u16 = 0x1029;
/// The vendor's compiler names a section so when it embeds device code in a host library.
const ASCEND_SECTION: &[u8] = b"\0.ascend.kernel";
const REBUILD: &str = "Write the kernel against softacl/kernel.h, and build it with cc -shared -fPIC.";

pub static BINARIES: Table<Binary> = Table::new("binHandle", ACL_ERROR_RT_INVALID_HANDLE);
pub static FUNCTIONS: Table<Function> = Table::new("funcHandle", ACL_ERROR_RT_INVALID_HANDLE);

#[derive(Default)]
pub struct Options {
    /// It takes no device memory until a function is asked for.
    pub is_lazy: bool,
    /// For all its kernels, whatever they say.
    pub engine: Option<Engine>,
}

pub struct Binary {
    pub handle: usize,
    pub device: &'static Device,
    context: usize,
    kernels: HashMap<String, Kernel>,
    /// Their handles, by name.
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

pub(in crate::runtime) fn release_context(context: &Context) {
    BINARIES.remove_all(|binary| binary.context == context.handle).iter().for_each(|binary| binary.end_handles());
}

fn refuse_foreign_code(image: &[u8]) -> Result<()> {
    if !image.starts_with(b"\x7fELF") {
        return Err(Error::value("it is not a shared library").with_solution(REBUILD));
    }
    let is_device_object = image.get(MACHINE_FIELD) == Some(&ASCEND_MACHINE.to_le_bytes());
    if is_device_object || image.windows(ASCEND_SECTION.len()).any(|window| window == ASCEND_SECTION) {
        return Err(Error::unsupported("it holds Ascend machine code, which a CPU cannot run").with_solution(REBUILD));
    }
    Ok(())
}

/// Loading a binary is the program's consent to run its code.
fn open(image: &[u8]) -> Result<(LoadedImage, Vec<Kernel>)> {
    refuse_foreign_code(image)?;
    let unloadable = |error| Error::value(format!("it is no kernel binary: {error}")).with_solution(REBUILD);
    // SAFETY: softacl/kernel.h states the library's side of the interface, and the code is returned with its kernels.
    unsafe {
        let code = LoadedImage::load(image).map_err(unloadable)?;
        let entry: unsafe extern "C" fn() -> *const softaclKernelLibrary =
            code.symbol("softaclGetKernelLibrary").map_err(unloadable)?;
        let library = entry().as_ref().ok_or_else(|| Error::value("softaclGetKernelLibrary returned NULL"))?;
        let version = library.version;
        require!(version == SOFTACL_KERNEL_VERSION, ACL_ERROR_RT_PARAM_INVALID, "its version {version} is unknown");
        Kernel::read_table(library.kernels, library.kernelCount).map(|kernels| (code, kernels))
    }
}

impl Binary {
    pub fn load(context: &Context, image: &[u8], options: &Options) -> Result<usize> {
        let (code, listed) = open(image)?;
        let mut kernels = HashMap::new();
        for mut kernel in listed {
            kernel.engine = options.engine.unwrap_or(kernel.engine);
            if let Some(twin) = kernels.insert(kernel.name.clone(), kernel) {
                return Err(Error::new(ACL_ERROR_RT_KERNEL_DUPLICATE, format!("two kernels are named {}", twin.name)));
            }
        }
        let uploaded = match options.is_lazy {
            true => OnceCell::new(),
            false => OnceCell::with_value(arguments::upload(context.device, image)?),
        };
        let make = |handle| Self {
            handle,
            device: context.device,
            context: context.handle,
            kernels,
            functions: Mutex::default(),
            image: image.into(),
            uploaded,
            _code: code,
        };
        Ok(BINARIES.insert_with(make).0)
    }

    /// Queued and captured launches keep its code.
    pub fn unload(&self, context: &Context) -> Result<()> {
        require!(self.context == context.handle, ACL_ERROR_RT_PARAM_INVALID, "another context loaded the binary");
        BINARIES.remove(self.handle).map(|binary| binary.end_handles())
    }

    /// Its copy in device memory, whose address is zero while a lazy binary is unused.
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
            Error::value(format!("the binary has no kernel {symbol:?}, only {names:?}"))
        })?;
        self.uploaded.get_or_try_init(|| arguments::upload(self.device, &self.image))?;
        let kernel = Kernel { name: name.into(), ..kernel.clone() };
        let (handle, _) = FUNCTIONS.insert_with(|handle| Function { handle, kernel, binary: self.clone() });
        functions.insert(name.into(), handle);
        Ok(handle)
    }

    fn end_handles(&self) {
        FUNCTIONS.remove_all(|function| function.binary.handle == self.handle);
        WATCHERS.remove(Slot::Binary(self.handle));
        arguments::release_binary(self.handle);
    }
}

impl Function {
    /// Where each parameter lies among the arguments, if the binary records them.
    pub fn parameters(&self) -> Result<Vec<Range>> {
        let unknown = || Error::value(format!("the binary records no parameters for {}", self.kernel.name));
        let mut end = 0usize;
        let place = |&size: &usize| {
            let parameter = Range::new(end.next_multiple_of(self.alignment()), size);
            end = parameter.end();
            parameter
        };
        Ok(self.kernel.parameter_sizes.as_ref().ok_or_else(unknown)?.iter().map(place).collect())
    }

    pub(super) fn alignment(&self) -> usize {
        if self.kernel.engine == Engine::Cpu { 1 } else { size_of::<u64>() }
    }
}
