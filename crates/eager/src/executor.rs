//! Phase two: the executor, the checks of its memory, and its stream task.

use std::sync::Arc;

use error::{ACLNN_ERR_INNER_NULLPTR, ACLNN_ERR_PARAM_INVALID, Error, Result, require};
use ops::Value;
use ops::engine::{Executable, RunContext, RunControl};
use runtime::device::Device;
use runtime::kernel::call::Engine;
use runtime::memory::{self, Range};
use runtime::mistake::{Mistake, blame};
use runtime::stream::{Effect, Execution, Grid, Stream, Task};
use runtime::table::Table;
use smallvec::SmallVec;
use tensor::{Buffer, DType, ErrorKind, Footprint, Layout};

use crate::descriptor::TensorDescriptor;

/// A card's two phases may run on different threads, so an executor is a handle.
pub static EXECUTORS: Table<Executor> = Table::new("aclOpExecutor", ACLNN_ERR_INNER_NULLPTR);

/// A tensor parameter of the call.
pub(crate) struct Argument {
    pub name: &'static str,
    pub tensor: Arc<TensorDescriptor>,
    pub dtype: DType,
    /// Its contents before the call.
    pub value: Value,
    pub is_read: bool,
    /// The value that is written to it.
    pub result: Option<Value>,
}

/// The steps of one operator call, and the tensors that they work on.
pub struct Executor {
    pub(crate) name: &'static str,
    pub(crate) engine: Engine,
    pub(crate) arguments: SmallVec<[Argument; 4]>,
    pub(crate) executable: Executable,
}

impl Executor {
    pub fn workspace_bytes(&self) -> usize {
        self.executable.work_bytes()
    }

    /// Checks all addresses, and queues the work.
    pub fn launch(self: Arc<Self>, workspace: Range, stream: &Arc<Stream>) -> Result<()> {
        let (device, needed, given) = (stream.context.device, self.workspace_bytes(), workspace.len);
        for Argument { name, tensor, dtype, .. } in &self.arguments {
            check_memory(name, tensor.bytes, device)?;
            let address = tensor.bytes.address;
            let is_aligned = address.is_multiple_of(dtype.size());
            require!(
                is_aligned,
                ACLNN_ERR_PARAM_INVALID,
                "{name} starts at {address:#x}, which is not aligned for {dtype}"
            );
        }
        let workspace = Range::new(if needed == 0 { 0 } else { workspace.address }, needed);
        if needed > 0 {
            check_memory("workspace", workspace, device)?;
            require!(
                given >= needed,
                ACLNN_ERR_PARAM_INVALID,
                "workspaceSize is {given}, but {needed} bytes are needed"
            );
            let used = Footprint::new(workspace.address, 1, &Layout::row_major(&[needed]));
            for Argument { name, tensor, dtype, .. } in &self.arguments {
                require!(
                    used.is_disjoint(&tensor.footprint(*dtype)),
                    ACLNN_ERR_PARAM_INVALID,
                    "workspace overlaps {name}"
                );
            }
        }
        stream.submit(Arc::new(Launch { executor: self, workspace })).map(drop)
    }

    fn reads(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.is_read)
    }

    fn writes(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.result.is_some())
    }
}

/// Fails unless the bytes lie in one block that the device can reach.
fn check_memory(name: &str, bytes: Range, device: &Device) -> Result<()> {
    let Range { address, len } = bytes;
    if len == 0 {
        return Ok(());
    }
    require!(address != 0, ACLNN_ERR_PARAM_NULLPTR, "the address of {name} is NULL, but it needs {len} bytes");
    let refuse = |mistake, cause: String| Err(blame(mistake, Error::new(ACLNN_ERR_PARAM_INVALID, cause)));
    let Some(block) = memory::find(address) else {
        if memory::refuse_freed(address).is_err() {
            return refuse(Mistake::UseOfFreed(address), format!("{name} lies at {address:#x}, which has been freed"));
        }
        // The cores of a board also reach ordinary host memory.
        let is_reachable = bytes.resolve_for_core().is_ok();
        require!(
            is_reachable,
            ACLNN_ERR_PARAM_INVALID,
            "{name} lies at {address:#x}, which is not device memory, or has been freed"
        );
        return Ok(());
    };
    if bytes.end() > block.range.end() {
        let room = block.range.end() - address;
        return refuse(
            Mistake::Overrun,
            format!("{name} spans {len} bytes at {address:#x}, but its block has only {room}"),
        );
    }
    match block.device.filter(|&owner| !device.reaches(owner)) {
        Some(owner) => {
            refuse(Mistake::OtherDevice, format!("{name} lies on device {}, and not on device {}", owner.id, device.id))
        }
        None => Ok(()),
    }
}

struct Launch {
    executor: Arc<Executor>,
    workspace: Range,
}

struct Interruption<'a>(&'a Execution<'a>);

impl RunControl for Interruption<'_> {
    fn check(&self) -> tensor::Result<()> {
        self.0.check().map_err(|error| tensor::Error::new(ErrorKind::Stopped, error.message))
    }
}

impl Task for Launch {
    fn name(&self) -> &str {
        self.executor.name
    }

    fn effects(&self, declare: &mut dyn FnMut(Effect)) {
        let footprint = |argument: &Argument| argument.tensor.footprint(argument.dtype);
        self.executor.reads().for_each(|argument| declare(Effect::reading(footprint(argument))));
        self.executor.writes().for_each(|argument| declare(Effect::writing(footprint(argument))));
        if self.workspace.len > 0 {
            declare(Effect::Writes(self.workspace));
        }
    }

    fn run(&self, execution: &Execution<'_>) -> Result<()> {
        let Executor { engine, executable, .. } = &*self.executor;
        // The program may have freed a block since the launch.
        let resolve = |name: &str, bytes: Range| match bytes.len {
            0 => Ok(Buffer::from(&[][..])),
            _ => bytes
                .resolve_for_core()
                .map(|span| span.buffer())
                .map_err(|error| error.with_code(engine.exception()).within(name)),
        };
        let mut tensors = SmallVec::<[Buffer<'_>; 4]>::new();
        for argument in self.executor.reads().chain(self.executor.writes()) {
            tensors.push(resolve(argument.name, argument.tensor.bytes)?);
        }
        let context = RunContext { control: &Interruption(execution), ..RunContext::default() };
        match executable.run(tensors, resolve("workspace", self.workspace)?, context) {
            Ok(_) => Ok(()),
            Err(error) => engine.check(execution).and(Err(Error::new(engine.exception(), error.message))),
        }
    }

    fn computes(&self) -> bool {
        true
    }

    fn grid(&self) -> Option<Grid> {
        Some(Grid { blocks: 1, engine: self.executor.engine.name() })
    }

    fn is_launch(&self) -> bool {
        true
    }
}
