//! Registered programs, their arguments, and the records that spare a launch its registration.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::abi::*;
use super::pool::{self, Block};
use crate::kernel::call::Kernel;
use crate::memory::Range;
use crate::stream::Stream;
use crate::table::Table;
use error::require;
use error::*;
use sys::float_env::isolated;
use sys::kernel::abi::{SOFTACL_TENSOR_MAX_RANK, SOFTACL_TENSOR_OUTPUT, softaclTensor};
use tensor::DType;

pub static OPERATORS: Table<Operator> = Table::new("cachedOperator", ACL_ERROR_RT_INVALID_HANDLE);
pub static REGISTRATIONS: AtomicU64 = AtomicU64::new(0);

/// Every field of a program's description.
pub(super) type Identity = [usize; 8];

pub struct Program {
    pub name: String,
    pub(super) identity: Identity,
    pub(super) kernels: Vec<Kernel>,
    pub(super) control: softaclTileControlFunction,
    pub(super) attributes: usize,
    /// Zero leaves it to the stream.
    pub(super) cores: u32,
    is_in_place: bool,
    workspace_size: softaclTileWorkspaceFunction,
}

/// A checked argument.
#[derive(Clone, Copy)]
pub struct Tensor {
    pub described: softaclTensor,
    pub element: Element,
    pub bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Number(DType),
    /// A type that only the program's kernels can compute with. Those of less than a byte are packed.
    Opaque {
        name: &'static str,
        bits: usize,
    },
}

/// What a caller keeps between launches of one program.
#[derive(Default)]
pub struct Operator {
    program: Mutex<Option<Arc<Program>>>,
    /// With the handle of the stream that used it, since only launches on one stream are sure not to overlap.
    workspace: Mutex<Option<(usize, Arc<Block>)>>,
}

fn identity(given: &softaclTileProgram) -> Identity {
    [
        given.name as usize,
        given.control.map_or(0, |function| function as usize),
        given.kernels as usize,
        given.kernelCount,
        given.workspaceSize.map_or(0, |function| function as usize),
        given.attributes as usize,
        given.flags as usize,
        given.blockDim as usize,
    ]
}

impl Program {
    /// Registers the program with `read`, unless the operator or the launcher has kept it.
    pub fn obtain(
        given: &softaclTileProgram,
        operator: Option<&Operator>,
        read: impl FnOnce() -> Result<Self>,
    ) -> Result<Arc<Self>> {
        static KEPT: Mutex<BTreeMap<Identity, Arc<Program>>> = Mutex::new(BTreeMap::new());
        let version = given.version;
        require!(
            version == SOFTACL_TILE_VERSION,
            ACL_ERROR_INVALID_PARAM,
            "the program's version {version} is unknown"
        );
        let register = || read().map(Arc::new);
        if let Some(operator) = operator {
            let mut kept = operator.program.lock();
            let program = kept.clone().map_or_else(register, Ok)?;
            let is_same = program.identity == identity(given);
            require!(is_same, ACL_ERROR_INVALID_PARAM, "the operator is for another program, {}", program.name);
            return Ok(kept.insert(program).clone());
        }
        if given.flags & SOFTACL_TILE_KEEP_PROGRAM == 0 {
            return register();
        }
        let mut kept = KEPT.lock();
        let program = kept.get(&identity(given)).cloned().map_or_else(register, Ok)?;
        Ok(kept.entry(program.identity).or_insert(program).clone())
    }

    pub fn new(name: String, given: &softaclTileProgram, kernels: Vec<Kernel>) -> Result<Self> {
        require!(given.control.is_some(), ACL_ERROR_INVALID_PARAM, "{name} has no control function");
        let unknown = given.flags & !(SOFTACL_TILE_IN_PLACE | SOFTACL_TILE_KEEP_PROGRAM);
        require!(unknown == 0, ACL_ERROR_INVALID_PARAM, "the flags {unknown:#x} of {name} are unknown");
        REGISTRATIONS.fetch_add(1, Relaxed);
        Ok(Self {
            name,
            identity: identity(given),
            kernels,
            control: given.control,
            attributes: given.attributes as usize,
            cores: given.blockDim,
            is_in_place: given.flags & SOFTACL_TILE_IN_PLACE != 0,
            workspace_size: given.workspaceSize,
        })
    }

    /// Whether a run may leave a result in this one of its tensors.
    pub fn may_write(&self, tensor: &Tensor, all: &[Tensor]) -> bool {
        tensor.is_output() || self.is_in_place || !all.iter().any(Tensor::is_output)
    }

    /// `None` if the program needs none. With an operator, the last one is used again where that is safe.
    pub(super) fn workspace(
        &self,
        tensors: &[Tensor],
        stream: &Stream,
        operator: Option<&Operator>,
    ) -> Result<Option<Arc<Block>>> {
        let shapes = shapes(tensors);
        let size = self
            .workspace_size
            .map_or(0, |size| isolated(|| size(shapes.as_ptr(), shapes.len(), self.attributes as *const c_void)));
        if size == 0 {
            return Ok(None);
        }
        let allocate = || Block::new(stream.context.device, format!("the workspace of {}", self.name), size);
        let Some(operator) = operator else { return allocate().map(Some) };
        let mut kept = operator.workspace.lock();
        kept.take_if(|(user, block)| {
            *user != stream.handle || block.range().len != size || block.is_guarded != pool::is_debugging()
        });
        let block = kept.take().map_or_else(allocate, |(_, block)| Ok(block))?;
        Ok(Some(kept.insert((stream.handle, block)).1.clone()))
    }
}

impl Element {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Number(dtype) => dtype.name(),
            Self::Opaque { name, .. } => name,
        }
    }

    fn bits(self) -> usize {
        match self {
            Self::Number(dtype) => 8 * dtype.size(),
            Self::Opaque { bits, .. } => bits,
        }
    }
}

impl Tensor {
    pub fn new(described: softaclTensor, element: Element) -> Result<Self> {
        let (rank, role) = (described.rank as usize, described.role);
        require!(
            rank <= SOFTACL_TENSOR_MAX_RANK,
            ACL_ERROR_INVALID_PARAM,
            "rank {rank} exceeds {SOFTACL_TENSOR_MAX_RANK}"
        );
        require!(role <= SOFTACL_TENSOR_OUTPUT, ACL_ERROR_INVALID_PARAM, "role {role} is unknown");
        let dims = &described.dims[..rank];
        let bits = dims.iter().try_fold(element.bits(), |bits, &dim| bits.checked_mul(dim.try_into().ok()?));
        let bits = bits.ok_or_else(|| Error::invalid_param(format!("the shape {dims:?} is negative or too large")))?;
        Ok(Self { described, element, bytes: bits.div_ceil(8) })
    }

    pub fn dims(&self) -> &[i64] {
        &self.described.dims[..self.described.rank as usize]
    }

    pub fn is_output(&self) -> bool {
        self.described.role == SOFTACL_TENSOR_OUTPUT
    }

    pub fn range(&self) -> Range {
        Range::new(self.described.data as usize, self.bytes)
    }

    /// All but the address.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let kind = |tensor: &Self| (tensor.element, tensor.described.role, tensor.described.format);
        kind(self) == kind(other) && self.dims() == other.dims()
    }
}

/// The tensors as the control function sees them: without addresses.
pub(super) fn shapes(tensors: &[Tensor]) -> Vec<softaclTensor> {
    tensors.iter().map(|tensor| softaclTensor { data: std::ptr::null_mut(), ..tensor.described }).collect()
}
