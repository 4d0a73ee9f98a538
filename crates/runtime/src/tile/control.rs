//! Calling a control function, and collecting the tasks that it adds.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::abi::{SOFTACL_NO_TASK, softaclTileControl};
use super::batch::Batch;
use super::program::{Program, Tensor, shapes};
use crate::kernel::call::Engine;
use error::require;
use error::*;
use sys::float_env::isolated;

/// Batches start small, so that the cores start early, and double up to the usual size. In a long run they grow on, to a
/// small share of the tasks so far, since each hand-over may wake a thread.
const FIRST_BATCH: usize = 8;
const USUAL_BATCH: usize = 1024;
const BATCH_DIVISOR: usize = 64;
const LARGEST_BATCH: usize = 4096;
const BATCH_WORDS: usize = 16 << 10;

pub static RUNS: AtomicU64 = AtomicU64::new(0);

/// What a `softaclTileControl` pointer points to.
pub type Control<'a> = RefCell<Collector<'a>>;

pub struct Collector<'a> {
    program: &'a Program,
    deliver: &'a mut dyn FnMut(Batch) -> Result<()>,
    batch: Batch,
    added: usize,
    /// The count at which the batch is full.
    due: usize,
    failure: Option<Error>,
}

pub(super) fn run(program: &Program, tensors: &[Tensor], deliver: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
    RUNS.fetch_add(1, Relaxed);
    let control = Control::new(Collector {
        program,
        deliver,
        batch: Batch::default(),
        added: 0,
        due: FIRST_BATCH,
        failure: None,
    });
    let (shapes, pointer) = (shapes(tensors), std::ptr::from_ref(&control).cast::<softaclTileControl>().cast_mut());
    let attributes = program.attributes as *const c_void;
    let result =
        program.control.map_or(0, |function| isolated(|| function(pointer, shapes.as_ptr(), shapes.len(), attributes)));
    let mut collector = control.into_inner();
    match collector.failure.take() {
        Some(failure) => Err(failure),
        None if result != 0 => Err(Engine::Cpu.failure(result, "the control function returned a failure")),
        None => collector.flush(),
    }
}

impl Collector<'_> {
    /// Runs `add`, whose failure is the launch's. After one, nothing more is added.
    pub fn attempt(&mut self, add: impl FnOnce(&mut Self) -> Result<i64>) -> i64 {
        if self.failure.is_some() {
            return SOFTACL_NO_TASK;
        }
        catch_panic(|| add(self)).unwrap_or_else(|error| {
            self.failure = Some(error.within(format_args!("adding task {}", self.added)));
            SOFTACL_NO_TASK
        })
    }

    /// Returns the task's id.
    pub fn add(&mut self, kernel: u32, arguments: &[u8], dependencies: &[i64]) -> Result<i64> {
        let kernels = self.program.kernels.len();
        require!((kernel as usize) < kernels, ACL_ERROR_RT_PARAM_INVALID, "kernel {kernel} is not among the {kernels}");
        let fits = arguments.len() <= Batch::MAX_ARGUMENT_BYTES && dependencies.len() <= Batch::MAX_DEPENDENCIES;
        require!(fits, ACL_ERROR_RT_PARAM_INVALID, "it has 64 KiB of arguments or more, or 2^32 dependencies");
        if let Some(bad) = dependencies.iter().find(|&&id| id < SOFTACL_NO_TASK) {
            return Err(Error::rt_invalid_param(format!("the dependency {bad} is no task")));
        }
        self.batch.push(kernel as u16, dependencies.iter().filter_map(|&id| id.try_into().ok()), arguments);
        if self.added + 1 == self.due || self.batch.words.len() >= BATCH_WORDS {
            self.flush()?;
            let count = self.added + 1;
            self.due = count + count.min((count / BATCH_DIVISOR).clamp(USUAL_BATCH, LARGEST_BATCH));
        }
        self.added += 1;
        Ok(self.added as i64 - 1)
    }

    fn flush(&mut self) -> Result<()> {
        let next = Batch { words: Vec::with_capacity(self.batch.words.len()) };
        (self.deliver)(std::mem::replace(&mut self.batch, next))
    }
}
