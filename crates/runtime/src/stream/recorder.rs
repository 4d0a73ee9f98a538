//! Streams that store their tasks instead of running them.

use std::any::Any;
use std::sync::Arc;

use super::Stream;
use super::task::Submission;
use crate::exception::TaskId;
use error::{Error, Result};

/// Takes a stream's tasks: a graph that is being captured or built, or the update of a task group.
pub(crate) trait Recorder: Any + Send + Sync {
    fn store(&self, stream: &Stream, submission: Submission) -> Result<TaskId>;

    /// The error of a call that needs a stream without a recorder.
    fn refusal(&self, stream: &Stream) -> Error;

    fn is_capture(&self) -> bool {
        false
    }

    /// Drops the tasks that a persistent stream has stored here.
    fn drop_tasks(&self, _stream: &Stream) -> Result<()> {
        Ok(())
    }
}

impl Stream {
    pub fn is_recording(&self) -> bool {
        self.recorder.lock().is_some()
    }

    pub fn refuse_if_capturing(&self) -> Result<()> {
        self.recorder().filter(|recorder| recorder.is_capture()).map_or(Ok(()), |capture| Err(capture.refusal(self)))
    }

    pub fn refuse_if_recording(&self) -> Result<()> {
        self.recorder().map_or(Ok(()), |recorder| Err(recorder.refusal(self)))
    }

    pub(super) fn recorder(&self) -> Option<Arc<dyn Recorder>> {
        self.recorder.lock().clone()
    }

    /// The recorder, if it is a `T`.
    pub(crate) fn recorder_as<T: Recorder>(&self) -> Option<Arc<T>> {
        (self.recorder()? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Attaches the recorder that `prepare` returns. It fails if the stream has one already.
    pub(crate) fn attach<T: Recorder>(&self, prepare: impl FnOnce() -> Result<Arc<T>>) -> Result<()> {
        let mut recorder = self.recorder.lock();
        if let Some(present) = &*recorder {
            return Err(present.refusal(self));
        }
        *recorder = Some(prepare()?);
        Ok(())
    }

    /// Detaches this recorder, and no other. False if it was not attached.
    pub(crate) fn detach(&self, recorder: &impl Recorder) -> bool {
        let detached = self.recorder.lock().take_if(|present| std::ptr::addr_eq(Arc::as_ptr(present), recorder));
        detached.is_some()
    }
}
