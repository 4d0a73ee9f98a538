//! Records the operator that fails in a run, and reports the failure.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::Mutex;

use super::failure_log::FailedOperator;
use super::model::{Activity, Model};
use super::tensor_desc::TensorDesc;
use super::{monitor, registry};
use compiler::signature::Format;
use error::{ACL_ERROR_GE_FAILURE, ACL_ERROR_RT_AICORE_EXCEPTION, Error, Result};
use plan::{Observer, StepView};
use runtime::exception::{self, TaskId};
use runtime::{memory, stream};
use tensor::View;

/// Watches one run for a failing step, and tells the hang monitor which step is running.
pub(super) struct FailureRecorder<'a> {
    model: &'a Model,
    stream: Option<u32>,
    is_monitored: bool,
    failure: Mutex<Option<FailedOperator>>,
}

impl<'a> FailureRecorder<'a> {
    pub fn new(model: &'a Model, stream: Option<u32>) -> Self {
        Self { model, stream, is_monitored: monitor::is_on(), failure: Mutex::default() }
    }

    pub fn into_failure(self) -> Option<FailedOperator> {
        self.failure.into_inner()
    }
}

impl Observer for FailureRecorder<'_> {
    fn before(&self, view: &StepView<'_>) {
        if self.is_monitored {
            let operator = view.label.name.clone();
            *self.model.activity.lock() = Some(Activity { operator, stream: self.stream, since: Instant::now() });
        }
    }

    fn after(&self, _: &StepView<'_>) {
        if self.is_monitored {
            *self.model.activity.lock() = None;
        }
    }

    fn failed(&self, view: &StepView<'_>, _: &tensor::Error) {
        self.after(view);
        let mut copies = Vec::new();
        let mut desc = |tensor: View<'_>| {
            let mut address = tensor.as_ptr().addr();
            let is_freed = self.model.engine.program.is_some() && memory::find(address).is_none();
            if is_freed || !tensor.layout().is_row_major() {
                let copy = tensor.to_tensor().ok();
                address = copy.as_ref().map_or(0, |copy| copy.bytes().as_ptr().addr());
                copies.extend(copy);
            }
            TensorDesc { address, ..TensorDesc::of(tensor.ty(), Format::Nd) }
        };
        let (inputs, outputs) = (view.inputs().map(&mut desc).collect(), view.outputs().map(&mut desc).collect());
        let name = view.label.name.clone();
        *self.failure.lock() = Some(FailedOperator { name, inputs, outputs, _copies: copies });
    }
}

pub fn look_up(id: TaskId) -> Result<Arc<FailedOperator>> {
    registry::all().iter().find_map(|model| model.failures.find(id)).ok_or_else(|| {
        let TaskId { device, stream, task } = id;
        let message = format!("no operator is known to have failed in task {task} of stream {stream}, device {device}");
        Error::new(ACL_ERROR_GE_FAILURE, message)
            .with_solution("A model that was loaded with ACL_MDL_WITHOUT_GRAPH_INT32 keeps no such record.")
    })
}

/// A failure of the engine, as a stream reports it.
pub(super) fn as_task_failure(error: Error) -> Error {
    if error.code == ACL_ERROR_GE_FAILURE { error.with_code(ACL_ERROR_RT_AICORE_EXCEPTION) } else { error }
}

impl Model {
    /// Reports a failed run outside any stream to the log and the exception callbacks, as a default-stream task.
    pub(super) fn report_failure(&self, operator: Option<FailedOperator>, error: &Error) {
        /// Counts down, away from the ids of real tasks.
        static TASKS: AtomicU32 = AtomicU32::new(u32::MAX - 1);
        let stream = stream::get(self.location.lock().context.default_stream()).map_or(0, |stream| stream.id);
        let id = TaskId { device: self.device.id, stream, task: TASKS.fetch_sub(1, Relaxed) };
        self.failures.record(id, operator);
        let error = as_task_failure(error.clone()).within(format_args!("model {}", self.id));
        exception::report(id, sys::thread::kernel_id(), &error);
    }
}
