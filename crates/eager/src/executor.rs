//! The result of phase one: the steps of one operator call, and the tensors that they work on.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use error::{ACLNN_ERR_INNER_NULLPTR, ACLNN_ERR_PARAM_INVALID, Error, Result, require};
use ops::Value;
use ops::engine::Executable;
use parking_lot::Mutex;
use runtime::kernel::call::Engine;
use runtime::table::Table;
use smallvec::SmallVec;
use tensor::DType;

use crate::descriptor::TensorDescriptor;
use crate::name::Name;

/// A card's two phases may run on different threads, so an executor is a handle.
pub static EXECUTORS: Table<Executor> = Table::new("aclOpExecutor", ACLNN_ERR_INNER_NULLPTR);

/// What the operator writes to a tensor.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Unwritten,
    Result(Value),
    /// The result with this index, of the step whose shapes depend on data.
    Deferred(usize),
}

/// A tensor of the call.
pub(crate) struct Argument {
    pub name: Name,
    pub handle: usize,
    pub tensor: Arc<TensorDescriptor>,
    pub dtype: DType,
    /// Its contents before the call.
    pub value: Value,
    pub is_read: bool,
    pub role: Role,
}

impl Argument {
    pub fn result(&self) -> Option<Value> {
        match self.role {
            Role::Result(value) => Some(value),
            _ => None,
        }
    }
}

/// A C parameter that is a tensor or a list of tensors. Its arguments end where those of the next one begin.
pub(crate) struct Parameter {
    pub is_output: bool,
    pub is_list: bool,
    pub first: u32,
}

/// The parameters that an index counts.
#[derive(Clone, Copy)]
pub enum Side {
    /// The tensor that an in-place operator changes is both an input and an output.
    Inputs,
    Outputs,
    Both,
}

pub struct Executor {
    pub(crate) name: &'static str,
    pub(crate) engine: Engine,
    pub(crate) delay: Duration,
    pub(crate) arguments: SmallVec<[Argument; 4]>,
    pub(crate) parameters: SmallVec<[Parameter; 6]>,
    pub(crate) executable: Executable,
    pub(crate) state: Mutex<State>,
}

/// What the program can change after phase one.
#[derive(Default)]
pub(crate) struct State {
    pub is_repeatable: bool,
    /// The data pointer of each argument. It is empty while all are as their descriptors gave them.
    pub data: Vec<usize>,
}

impl Executor {
    pub fn workspace_bytes(&self) -> usize {
        self.executable.work_bytes()
    }

    pub fn is_repeatable(&self) -> bool {
        self.state.lock().is_repeatable
    }

    pub fn make_repeatable(&self) {
        self.state.lock().is_repeatable = true;
    }

    /// Moves a tensor for later launches. `index` counts the tensors of a list one by one, and an absent tensor too.
    pub fn set_address(&self, side: Side, index: usize, data: usize) -> Result<()> {
        let mut tensors = self.parameters_of(side).flat_map(|(parameter, arguments)| {
            let absent = (!parameter.is_list && arguments.is_empty()).then_some(None);
            arguments.map(Some).chain(absent)
        });
        let found = tensors.nth(index).ok_or_else(|| self.no_such("index", index, "tensor"))?;
        let absent = || Error::new(ACLNN_ERR_PARAM_INVALID, format!("tensor {index} of {} was NULL", self.name));
        self.move_argument(found.ok_or_else(absent)?, data);
        Ok(())
    }

    /// Like [`Self::set_address`]. `parameter` counts a list as one, and `element` is a place in that list.
    pub fn set_element_address(&self, side: Side, parameter: usize, element: usize, data: usize) -> Result<()> {
        let found = self.parameters_of(side).nth(parameter).filter(|(parameter, _)| parameter.is_list);
        let (_, arguments) = found.ok_or_else(|| self.no_such("irIndex", parameter, "list"))?;
        let len = arguments.len();
        require!(element < len, ACLNN_ERR_PARAM_INVALID, "relativeIndex is {element}, but the list has {len} tensors");
        self.move_argument(arguments.start + element, data);
        Ok(())
    }

    fn no_such(&self, name: &str, index: usize, kind: &str) -> Error {
        Error::new(ACLNN_ERR_PARAM_INVALID, format!("{name} is {index}, but {} has no such {kind}", self.name))
    }

    /// Each parameter, with the positions of its arguments.
    pub(crate) fn parameters_of(&self, side: Side) -> impl Iterator<Item = (&Parameter, Range<usize>)> {
        let ends = self.parameters.iter().skip(1).map(|next| next.first as usize).chain([self.arguments.len()]);
        let all = self.parameters.iter().zip(ends).map(|(parameter, end)| (parameter, parameter.first as usize..end));
        all.filter(move |(parameter, arguments)| {
            let is_in_place = |argument: &Argument| argument.is_read || argument.name.parameter.ends_with("Ref");
            match side {
                Side::Inputs => !parameter.is_output || self.arguments[arguments.clone()].iter().any(is_in_place),
                Side::Outputs => parameter.is_output,
                Side::Both => true,
            }
        })
    }

    fn move_argument(&self, position: usize, data: usize) {
        let mut state = self.state.lock();
        if state.data.is_empty() {
            state.data.extend(self.arguments.iter().map(|argument| argument.tensor.data));
        }
        state.data[position] = data;
    }
}
