//! A model's run as a task on a stream.

use std::sync::Arc;

use parking_lot::Mutex;

use super::failure::as_task_failure;
use super::model::Model;
use super::request::{Request, Results};
use error::{Error, Result};
use runtime::memory::Range;
use runtime::stream::{Effect, Execution, Stream, Task};
use runtime::wait_queue::Deadline;

struct ModelRun {
    model: Arc<Model>,
    request: Request<'static>,
    /// Holds the result, if the caller waits for it.
    outcome: Option<Mutex<Option<Result<Results<'static>>>>>,
}

pub fn submit(model: &Arc<Model>, request: Request<'_>, stream: &Arc<Stream>) -> Result<()> {
    stream.submit(Arc::new(ModelRun { model: model.clone(), request: request.into_owned(), outcome: None })).map(drop)
}

/// Submits, then synchronises the stream. After a timeout the run goes on.
pub fn submit_and_wait(
    model: &Arc<Model>,
    request: Request<'_>,
    stream: &Arc<Stream>,
    deadline: Deadline,
) -> Result<Results<'static>> {
    stream.refuse_if_held_by_caller()?;
    stream.refuse_if_recording()?;
    let outcome = Some(Mutex::default());
    let task = Arc::new(ModelRun { model: model.clone(), request: request.into_owned(), outcome });
    stream.submit(task.clone())?;
    let synchronized = stream.synchronize(deadline);
    match (task.outcome.as_ref().and_then(|outcome| outcome.lock().take()), synchronized) {
        (Some(Err(error)), _) | (_, Err(error)) => Err(error),
        (Some(Ok(results)), Ok(())) => Ok(results),
        (None, Ok(())) => Err(Error::unsupported("this run must be waited for, and the stream only stores its tasks")),
    }
}

impl Model {
    /// The program's memory that a run reads and writes.
    pub(super) fn effects(&self, request: &Request<'_>, declare: &mut dyn FnMut(Effect)) {
        let inputs = request.inputs.iter().chain(&self.variables).zip(self.input_types(request));
        for (index, (buffer, ty)) in inputs.enumerate() {
            let supplied = self.supplied_type(index, ty, &request.aipp_data);
            let used = Range::new(buffer.address, supplied.map_or(buffer.len, |ty| ty.bytes()));
            declare(Effect::Reads(used));
            if self.engine.ties.iter().any(|tie| tie.input == index) {
                declare(Effect::Writes(used));
            }
        }
        for (image, &buffer) in self.signature().dynamic_image_inputs().zip(request.aipp_data.iter()) {
            declare(Effect::Reads(self.aipp_data_used(image.input, buffer)));
        }
        let types = self.output_types(request).ok().flatten();
        for (index, buffer) in request.outputs.iter().enumerate().filter(|(_, buffer)| buffer.address != 0) {
            let len = types.as_ref().map_or(buffer.len, |types| types[index].bytes());
            declare(Effect::Writes(Range::new(buffer.address, len)));
        }
        self.weights.ranges.iter().for_each(|&range| declare(Effect::Reads(range)));
        self.lent_work.lock().iter().for_each(|&range| declare(Effect::Writes(range)));
    }
}

impl Task for ModelRun {
    fn name(&self) -> &str {
        &self.model.described.name
    }

    fn effects(&self, declare: &mut dyn FnMut(Effect)) {
        self.model.effects(&self.request, declare);
    }

    fn model(&self) -> Option<u32> {
        Some(self.model.id)
    }

    fn run(&self, execution: &Execution<'_>) -> Result<()> {
        let outcome = self.model.run_as_task(&self.request, execution);
        let failure = outcome.as_ref().err().cloned();
        if let Some(slot) = &self.outcome {
            *slot.lock() = Some(outcome.map(Results::into_owned));
        }
        failure.map(as_task_failure).map_or(Ok(()), Err)
    }

    fn computes(&self) -> bool {
        true
    }
}
