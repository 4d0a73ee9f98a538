//! Task groups: captured kernel launches that later launches can replace.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

use crate::exception::TaskId;
use crate::stream::{Effect, Execution, Recorder, Stream, Submission, Task};
use crate::table::Table;
use error::require;
use error::*;

pub static GROUPS: Table<Group> = Table::new("task group", ACL_ERROR_RT_INVALID_HANDLE);

pub struct Group {
    context: usize,
    slots: Vec<Arc<Mutex<Submission>>>,
    is_being_updated: AtomicBool,
}

pub(super) struct OpenGroup {
    pub stream: usize,
    slots: Vec<Arc<Mutex<Submission>>>,
}

/// The launches that a stream has been given since the update began.
struct Update {
    group: Arc<Group>,
    launches: Mutex<Vec<Submission>>,
}

fn require_kernel(submission: &Submission) -> Result<()> {
    let task = &submission.task;
    let is_kernel = task.is_launch();
    require!(is_kernel, ACL_ERROR_RT_TASK_TYPE_NOT_SUPPORT, "a task group takes only kernels, not {}", task.name());
    Ok(())
}

impl OpenGroup {
    pub fn new(stream: &Stream) -> Self {
        Self { stream: stream.handle, slots: Vec::new() }
    }

    /// Returns the group's handle.
    pub fn close(self, stream: &Stream) -> usize {
        GROUPS.insert(Group { context: stream.context.handle, slots: self.slots, is_being_updated: false.into() })
    }

    /// Returns the slot that holds the launch until an update replaces it.
    pub fn admit(&mut self, stream: &Stream, submission: &Submission) -> Result<Arc<Mutex<Submission>>> {
        require!(
            self.stream == stream.handle,
            ACL_ERROR_STREAM_TASK_GROUP_INTR,
            "another stream has a task group open"
        );
        require_kernel(submission)?;
        let slot = Arc::new(Mutex::new(submission.clone()));
        self.slots.push(slot.clone());
        Ok(slot)
    }
}

pub fn begin_update(stream: &Stream, group: Arc<Group>) -> Result<()> {
    require!(group.context == stream.context.handle, ACL_ERROR_RT_MODEL_CONTEXT, "the group is of another context");
    stream.attach(|| {
        let is_free = !group.is_being_updated.swap(true, SeqCst);
        require!(is_free, ACL_ERROR_STREAM_TASK_GROUP_STATUS, "another stream is updating the group");
        Ok(Arc::new(Update { group, launches: Mutex::default() }))
    })
}

/// Queues the replacement, which is whole or does not happen.
pub fn end_update(stream: &Arc<Stream>) -> Result<()> {
    let Some(update) = stream.recorder_as::<Update>().filter(|update| stream.detach(&**update)) else {
        stream.refuse_if_recording()?;
        return Err(Error::new(ACL_ERROR_STREAM_TASK_GROUP_STATUS, format!("stream {} updates no group", stream.id)));
    };
    let (group, launches) = (update.group.clone(), std::mem::take(&mut *update.launches.lock()));
    let (given, needed) = (launches.len(), group.slots.len());
    require!(given == needed, ACL_ERROR_RT_INTERNAL_ERROR, "the group has {needed} tasks, and the update only {given}");
    stream.submit(Arc::new(Replacement { group, launches })).map(drop)
}

impl Recorder for Update {
    fn refusal(&self, stream: &Stream) -> Error {
        Error::new(ACL_ERROR_STREAM_TASK_GROUP_STATUS, format!("stream {} is updating a task group", stream.id))
    }

    fn store(&self, _: &Stream, mut submission: Submission) -> Result<TaskId> {
        require_kernel(&submission)?;
        let (mut launches, slots) = (self.launches.lock(), &self.group.slots);
        require!(launches.len() < slots.len(), ACL_ERROR_RT_INTERNAL_ERROR, "the group has only {} tasks", slots.len());
        let id = slots[launches.len()].lock().id;
        submission.id = id;
        launches.push(submission);
        Ok(id)
    }
}

impl Drop for Update {
    fn drop(&mut self) {
        self.group.is_being_updated.store(false, SeqCst);
    }
}

struct Replacement {
    group: Arc<Group>,
    launches: Vec<Submission>,
}

impl Task for Replacement {
    fn name(&self) -> &str {
        "task group update"
    }

    fn effects(&self, _: &mut dyn FnMut(Effect)) {}

    fn run(&self, _: &Execution<'_>) -> Result<()> {
        self.group.slots.iter().zip(&self.launches).for_each(|(slot, launch)| *slot.lock() = launch.clone());
        Ok(())
    }
}
