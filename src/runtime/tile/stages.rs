//! One launch, and the three tasks that carry it out. Under capture they run again at each replay.

use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;

use super::board::Assignment;
use super::cache::Slot;
use super::control;
use super::dump::Dumps;
use super::pool::Block;
use super::program::{Program, Tensor};
use super::run::Run;
use super::swimlane::Swimlane;
use crate::error::*;
use crate::kernels::pool::Workers;
use crate::runtime::kernel::abi::softaclTensor;
use crate::runtime::kernel::call::Invocation;
use crate::runtime::settings::Core;
use crate::runtime::stream::{Effect, Execution, Task};

#[derive(Clone, Copy)]
pub enum Stage {
    Control,
    Schedule,
    Compute,
}

pub(super) struct Launch {
    pub program: Arc<Program>,
    pub tensors: Vec<Tensor>,
    pub workspace: Option<Arc<Block>>,
    pub cached: Option<Slot>,
    pub is_early: bool,
    pub dumps: Dumps,
    pub swimlane: Option<Swimlane>,
    pub meeting: Mutex<Meeting>,
}

/// Gives the stages of one run the same `Run`. Replays of a graph never overlap, so there is only ever one.
#[derive(Default)]
pub struct Meeting {
    run: Arc<Run>,
    has_come: [bool; 3],
}

struct StageTask {
    launch: Arc<Launch>,
    stage: Stage,
    name: String,
}

impl Launch {
    pub fn task(self: &Arc<Self>, stage: Stage) -> Arc<dyn Task> {
        let name = self.program.name.clone() + [" (control)", " (schedule)", ""][stage as usize];
        Arc::new(StageTask { launch: self.clone(), stage, name })
    }

    fn join(&self, stage: Stage) -> Arc<Run> {
        let mut meeting = self.meeting.lock();
        if meeting.has_come[stage as usize] {
            *meeting = Meeting::default();
        }
        meeting.has_come[stage as usize] = true;
        meeting.run.clone()
    }

    fn label(&self, task: &Assignment) -> String {
        format!("task {} ({})", task.id, self.program.kernels[task.entry().kernel].name)
    }

    fn compute(&self, run: &Run, execution: &Execution<'_>) -> Result<()> {
        let work = || {
            run.begin_compute(execution)?;
            let serial = self.dumps.before(self, execution)?;
            let usable = execution.core_limit(Core::Cube).min(execution.core_limit(Core::Vector) / 2);
            let workers =
                Workers::all().at_most(if self.program.cores == 0 { usable } else { self.program.cores } as usize);
            let tensors: Vec<_> = self.tensors.iter().map(|tensor| tensor.described).collect();
            // One core can finish the whole run, so none needs the others to have started.
            workers.run(workers.threads(), &|_, index| {
                let core =
                    ComputeCore { launch: self, execution, tensors: &tensors, index, count: workers.threads(), serial };
                catch_panic(|| core.work(run)).unwrap_or_else(|error| run.fail(error));
            });
            Ok(serial)
        };
        let serial = catch_panic(work).inspect_err(|error| run.fail(error.clone()));
        run.end_compute(|task| self.label(task))?;
        self.dumps.after(self, execution, serial?)
    }
}

struct ComputeCore<'a> {
    launch: &'a Launch,
    execution: &'a Execution<'a>,
    tensors: &'a [softaclTensor],
    index: usize,
    count: usize,
    /// Numbers the run in the names of dumps.
    serial: u64,
}

impl ComputeCore<'_> {
    fn work(&self, run: &Run) -> Result<()> {
        let mut finished = None;
        while let Some(task) = run.exchange(finished, self.execution)? {
            let perform = || self.perform(&task).map_err(|error| error.within(self.launch.label(&task)));
            match &self.launch.swimlane {
                Some(swimlane) => swimlane.time(self.index, &task, perform)?,
                None => perform()?,
            }
            finished = Some(task.id);
        }
        Ok(())
    }

    fn perform(&self, task: &Assignment) -> Result<()> {
        let (launch, entry, written) = (self.launch, task.entry(), RefCell::default());
        let kernel = &launch.program.kernels[entry.kernel];
        kernel.call(&Invocation {
            execution: self.execution,
            index: self.index as u32,
            count: self.count as u32,
            arguments: entry.arguments,
            tensors: self.tensors,
            workspace: launch.workspace.as_ref().map(|block| block.range()).unwrap_or_default(),
            barrier: None,
            written: launch.dumps.has_intermediates().then_some(&written),
        })?;
        launch.dumps.intermediate(launch, self.serial, task, &written.into_inner())?;
        kernel.engine.check(self.execution)
    }
}

impl Task for StageTask {
    fn name(&self) -> &str {
        &self.name
    }

    /// The program's tasks declare theirs as they go.
    fn effects(&self, _: &mut dyn FnMut(Effect)) {}

    fn run(&self, execution: &Execution<'_>) -> Result<()> {
        let (launch, run) = (&*self.launch, self.launch.join(self.stage));
        let outcome = match self.stage {
            Stage::Control => run.control(execution, launch.is_early, |deliver| match &launch.cached {
                Some(slot) => slot.replay(deliver),
                None => control::run(&launch.program, &launch.tensors, deliver),
            }),
            Stage::Schedule => catch_panic(|| run.schedule(execution)),
            Stage::Compute => return launch.compute(&run, execution),
        };
        // The caller's stream reports every failure, once.
        outcome.unwrap_or_else(|error| run.fail(error));
        Ok(())
    }

    fn abandon(&self, cause: &Error) {
        self.launch.join(self.stage).fail(cause.clone());
    }

    fn computes(&self) -> bool {
        matches!(self.stage, Stage::Compute)
    }
}
