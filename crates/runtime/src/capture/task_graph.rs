//! The contents of a graph: a lane, which is a list of steps, for each stream that took part.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::branch::{BranchKind, CONDITIONS, Comparison, Condition, Jump};
use super::graph::Graph;
use super::groups::GROUPS;
use crate::context::DrainPolicy;
use crate::event::Event;
use crate::exception::TaskId;
use crate::stream::{Effect, Execution, Stream, Submission, Task};
use error::Result;

#[derive(Clone, Default)]
pub struct TaskGraph {
    /// In a captured graph, the first lane is that of the stream that began the capture (the origin).
    pub lanes: Vec<Lane>,
    pub externals: Vec<External>,
    /// Each label's lane and step, once a built graph is complete.
    pub labels: HashMap<usize, (usize, usize)>,
    pub groups: Vec<usize>,
    pub conditions: Vec<Arc<Condition>>,
    pub bodies: Vec<Arc<Graph>>,
}

#[derive(Clone)]
pub struct Lane {
    /// The handle of the stream that the steps were given to.
    pub source: usize,
    pub source_id: u32,
    /// Runs the steps, when there are other lanes to run beside.
    pub runner: Arc<Stream>,
    pub start: Start,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    WithGraph,
    /// Starts with the graph too. The lane joined through an event, and must lead back to the origin through one.
    Forked,
    OnActivation,
}

#[derive(Clone)]
pub struct Step {
    /// The task. For any action but `Run`, it gives the step only its name and id.
    pub submission: Submission,
    pub action: Action,
}

#[derive(Clone)]
pub enum Action {
    Run,
    /// Runs a task of a group, which an update may have replaced.
    Updatable(Arc<Mutex<Submission>>),
    /// Holds a number that identifies the record in the process.
    Record(usize),
    Wait(usize),
    /// Holds an index into `TaskGraph::externals`.
    External(usize),
    Branch(Arc<Branch>),
    Label(usize),
    Jump(Arc<Jump>),
    /// Starts the lane of the stream with this handle.
    Activate(usize),
    /// If the comparison holds, starts that stream's lane and stops this one.
    Switch(Arc<Comparison>, usize),
    End,
}

pub struct Branch {
    pub kind: BranchKind,
    pub condition: Arc<Condition>,
    pub bodies: Vec<Arc<Graph>>,
}

impl Branch {
    /// The body to run now.
    pub(super) fn choose(&self, execution: &Execution<'_>) -> Result<Option<&Arc<Graph>>> {
        let value: u64 = execution.read(self.condition.word.address())?;
        let index = if self.kind == BranchKind::Switch { value as usize } else { usize::from(value == 0) };
        Ok(self.bodies.get(index))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Record,
    Wait,
}

/// An operation on an Ex event that each replay performs as if the program had, when it queued the replay.
#[derive(Clone)]
pub struct External {
    pub event: Arc<Event>,
    pub operation: Operation,
}

impl External {
    /// `None` for a wait that has no record to wait for.
    pub(super) fn task(&self, stream: &Stream) -> Option<Arc<dyn Task>> {
        match self.operation {
            Operation::Record => Some(self.event.deferred_record(stream)),
            Operation::Wait => self.event.deferred_wait(),
        }
    }
}

/// The task of a step that the replay itself carries out.
pub struct Marker(pub &'static str);

impl Task for Marker {
    fn name(&self) -> &str {
        self.0
    }

    fn effects(&self, _: &mut dyn FnMut(Effect)) {}

    fn run(&self, _: &Execution<'_>) -> Result<()> {
        Ok(())
    }
}

impl TaskGraph {
    pub fn lane_of(&self, stream: usize) -> Option<usize> {
        self.lanes.iter().position(|lane| lane.source == stream)
    }

    pub fn add_lane(&mut self, stream: &Stream, start: Start) -> Result<&mut Lane> {
        let runner = Stream::internal(&stream.context)?;
        let index = self.lanes.len();
        self.lanes.push(Lane { source: stream.handle, source_id: stream.id, runner, start, steps: Vec::new() });
        Ok(&mut self.lanes[index])
    }

    /// The first forked lane whose last step does not lead to the origin.
    pub fn unjoined_lane(&self) -> Option<&Lane> {
        let (mut joined, mut forked): (Vec<_>, Vec<_>) =
            self.lanes.iter().partition(|lane| lane.start != Start::Forked);
        while let Some(lane) = joined.pop() {
            for step in &lane.steps {
                if let Action::Wait(record) = step.action {
                    joined.extend(forked.extract_if(.., |lane| lane.ends_with(record)));
                }
            }
        }
        forked.first().copied()
    }

    /// Destroys the handles and streams that the graph owns.
    pub fn release(&self) {
        self.lanes.iter().for_each(Lane::release);
        self.groups.iter().for_each(|&group| drop(GROUPS.remove(group)));
        self.conditions.iter().for_each(|condition| drop(CONDITIONS.remove(condition.handle)));
        self.bodies.iter().for_each(|body| body.discard());
    }
}

impl Lane {
    pub fn push(&mut self, mut submission: Submission, action: Action) -> TaskId {
        submission.id.task = self.steps.len() as u32 + 1;
        let id = submission.id;
        self.steps.push(Step { submission, action });
        id
    }

    pub fn release(&self) {
        // Closing fails only if the context's teardown has closed the stream.
        let _ = self.runner.close(DrainPolicy::WhileRunning);
    }

    fn ends_with(&self, record: usize) -> bool {
        matches!(self.steps.last(), Some(Step { action: Action::Record(last), .. }) if *last == record)
    }
}

impl Step {
    /// The task that the step would run now.
    pub fn current(&self) -> Submission {
        match &self.action {
            Action::Updatable(slot) => slot.lock().clone(),
            _ => self.submission.clone(),
        }
    }
}
