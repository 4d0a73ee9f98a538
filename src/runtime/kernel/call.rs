//! The border with a kernel's code: reading its description, calling it, and answering what it asks.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{self, null_mut};

use smallvec::SmallVec;

use super::abi::*;
use super::arguments::{MAX_BYTES, MAX_PARAMETERS};
use super::barrier::Barrier;
use crate::error::*;
use crate::require;
use crate::runtime::memory::{Range, Span};
use crate::runtime::stream::{Effect, Execution};

/// A kernel notices an abort or a timeout at one in this many of its accesses.
const CHECK_EVERY: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Cube,
    Vector,
    Cpu,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub engine: Engine,
    /// `None` if the binary does not record them.
    pub parameter_sizes: Option<Vec<usize>>,
    pub(super) function: extern "C" fn(*const softaclKernelCall) -> c_int,
}

/// What one call of a kernel is given.
pub struct Invocation<'a> {
    pub execution: &'a Execution<'a>,
    pub index: u32,
    pub count: u32,
    /// Aligned to 8 bytes.
    pub arguments: &'a [u8],
    pub tensors: &'a [softaclTensor],
    pub workspace: Range,
    pub barrier: Option<&'a Barrier>,
    /// Receives the ranges that the kernel asks to write.
    pub written: Option<&'a RefCell<Vec<Range>>>,
}

/// A call that is under way.
struct Session<'a> {
    invocation: &'a Invocation<'a>,
    engine: Engine,
    accesses: usize,
    /// One for each block of memory that the kernel has pointers into.
    held: SmallVec<[Span; 4]>,
    failure: Option<Error>,
}

impl Engine {
    pub(super) fn exception(self) -> i32 {
        match self {
            Self::Cube => ACL_ERROR_RT_AICORE_EXCEPTION,
            Self::Vector => ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
            Self::Cpu => ACL_ERROR_RT_AICPU_EXCEPTION,
        }
    }

    /// The error for a result of the program's code that is not zero.
    pub fn failure(self, result: i32, what: &str) -> Error {
        let code =
            if result >= ACL_ERROR_RT_PARAM_INVALID && is_runtime_code(result) { result } else { self.exception() };
        Error::new(code, format!("{what} (code {result})"))
    }

    /// `Execution::check`, with this engine's code for a timeout.
    pub fn check(self, execution: &Execution<'_>) -> Result<()> {
        execution.check().map_err(|error| match (error.code, self) {
            (ACL_ERROR_RT_AICORE_TIMEOUT, Self::Vector) => error.with_code(ACL_ERROR_RT_VECTOR_CORE_TIMEOUT),
            (ACL_ERROR_RT_AICORE_TIMEOUT, Self::Cpu) => error.with_code(ACL_ERROR_RT_AICPU_TIMEOUT),
            _ => error,
        })
    }
}

impl Kernel {
    /// # Safety
    /// The table must be null or be as softacl/kernel.h describes it, and its code must outlive the result's use.
    pub unsafe fn read_table(table: *const softaclKernel, count: usize) -> Result<Vec<Self>> {
        require!(!table.is_null() && count > 0, ACL_ERROR_RT_PARAM_INVALID, "it has no kernels");
        // SAFETY: the caller's contract.
        (0..count).map(|index| unsafe { Self::read(&*table.add(index)) }).collect()
    }

    unsafe fn read(entry: &softaclKernel) -> Result<Self> {
        require!(!entry.name.is_null(), ACL_ERROR_RT_PARAM_INVALID, "a kernel has no name");
        // SAFETY: the contract of `read_table`.
        let name = unsafe { CStr::from_ptr(entry.name) }.to_string_lossy().into_owned();
        let function = entry.function.ok_or_else(|| Error::value(format!("kernel {name} has no function")))?;
        let engine = match entry.core {
            SOFTACL_CORE_CUBE => Engine::Cube,
            SOFTACL_CORE_VECTOR => Engine::Vector,
            other => return Err(Error::value(format!("the core {other} of kernel {name} is unknown"))),
        };
        let count = entry.paramCount as usize;
        require!(
            count <= MAX_PARAMETERS,
            ACL_ERROR_RT_PARAM_INVALID,
            "kernel {name} has over {MAX_PARAMETERS} parameters"
        );
        // SAFETY: as above.
        let sizes =
            (!entry.paramSizes.is_null()).then(|| unsafe { std::slice::from_raw_parts(entry.paramSizes, count) });
        let parameter_sizes = sizes.map(|sizes| sizes.iter().map(|&size| size as usize).collect::<Vec<_>>());
        let fits = parameter_sizes.iter().flatten().sum::<usize>() <= MAX_BYTES;
        require!(fits, ACL_ERROR_RT_PARAM_INVALID, "the parameters of kernel {name} exceed {MAX_BYTES} bytes");
        Ok(Self { name, engine, parameter_sizes, function })
    }

    pub fn call(&self, invocation: &Invocation<'_>) -> Result<()> {
        let session = Session { invocation, engine: self.engine, accesses: 0, held: SmallVec::new(), failure: None };
        let session = RefCell::new(session);
        let result = (self.function)(&softaclKernelCall {
            blockIndex: invocation.index,
            blockCount: invocation.count,
            args: invocation.arguments.as_ptr().cast(),
            argsSize: invocation.arguments.len(),
            tensors: invocation.tensors.as_ptr(),
            tensorCount: invocation.tensors.len(),
            workspace: invocation.workspace.address as *mut c_void,
            workspaceSize: invocation.workspace.len,
            access,
            syncAll: sync_all,
            fail,
            internal: ptr::from_ref(&session).cast(),
        });
        match session.into_inner().failure {
            Some(failure) => Err(failure),
            None if result == 0 => Ok(()),
            None => Err(self.engine.failure(result, "the kernel returned a failure")),
        }
    }
}

impl Session<'_> {
    fn access(&mut self, range: Range, how: u32) -> Result<*mut c_void> {
        let execution = self.invocation.execution;
        self.accesses += 1;
        if self.accesses.is_multiple_of(CHECK_EVERY) {
            self.engine.check(execution)?;
        }
        let writes = how & SOFTACL_ACCESS_WRITE != 0;
        if how & SOFTACL_ACCESS_READ != 0 {
            execution.declare(Effect::Reads(range));
        }
        if writes {
            execution.declare(Effect::Writes(range));
        }
        let place = if writes { "a write" } else { "a read" };
        let span = self.resolve(range).map_err(|error| error.with_code(self.engine.exception()).within(place))?;
        if let Some(written) = self.invocation.written.filter(|_| writes) {
            written.borrow_mut().push(range);
        }
        let block = |span: &Span| span.block().map(ptr::from_ref);
        let pointer = span.as_ptr().cast();
        if self.held.iter().all(|held| block(held) != block(&span)) {
            self.held.push(span);
        }
        Ok(pointer)
    }

    fn resolve(&self, range: Range) -> Result<Span> {
        let (span, own) = (range.resolve()?, self.invocation.execution.stream.context.device);
        match span.device().filter(|device| !own.reaches(device)) {
            Some(other) => {
                Err(Error::value(format!("{:#x} is on device {}, with no peer access", range.address, other.id)))
            }
            None => Ok(span),
        }
    }

    fn sync_all(&self) -> Result<()> {
        match self.invocation.barrier {
            Some(barrier) => barrier.wait(|| self.engine.check(self.invocation.execution), self.engine.exception()),
            None => Err(Error::new(self.engine.exception(), "softaclSyncAll needs blocks that start together")
                .with_solution("Launch the kernel with ACL_RT_LAUNCH_KERNEL_ATTR_SCHEM_MODE set to 1.")),
        }
    }
}

/// Answers a kernel, and keeps its first failure. After that it answers nothing.
///
/// # Safety
/// `call` must be what `Kernel::call` gave to a kernel that has not returned, on that kernel's thread.
unsafe fn serve<T>(call: *const softaclKernelCall, request: impl FnOnce(&mut Session<'_>) -> Result<T>) -> Option<T> {
    // SAFETY: the caller's contract.
    let mut session = unsafe { &*(*call).internal.cast::<RefCell<Session<'_>>>() }.try_borrow_mut().ok()?;
    if session.failure.is_some() {
        return None;
    }
    catch_panic(|| request(&mut session)).map_err(|error| session.failure = Some(error)).ok()
}

unsafe extern "C" fn access(
    call: *const softaclKernelCall,
    address: *const c_void,
    size: usize,
    how: u32,
) -> *mut c_void {
    // SAFETY: the contract of softacl/kernel.h.
    unsafe { serve(call, |session| session.access(Range::new(address as usize, size), how)) }.unwrap_or(null_mut())
}

unsafe extern "C" fn sync_all(call: *const softaclKernelCall) -> c_int {
    // SAFETY: the contract of softacl/kernel.h.
    unsafe { serve(call, |session| session.sync_all()) }.is_none().into()
}

unsafe extern "C" fn fail(call: *const softaclKernelCall, code: c_int, message: *const c_char) -> c_int {
    // SAFETY: the contract of softacl/kernel.h, and strings end in a zero.
    unsafe {
        let message = if message.is_null() { c"the kernel failed" } else { CStr::from_ptr(message) };
        serve::<()>(call, |session| Err(session.engine.failure(code, &message.to_string_lossy())));
    }
    code
}
