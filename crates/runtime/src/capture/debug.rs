//! Descriptions of a graph's tasks, for the log or a trace viewer.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::graph::{GRAPHS, Graph, Kind};
use super::task_graph::Lane;
use crate::stream::Submission;
use error::log::{self, Level};
use error::{Error, Result};
use sys::file::write_whole;

/// Nothing is measured: each task gets a box of this many microseconds, and a gap.
const TASK_MICROS: usize = 9;

impl Graph {
    /// The handles of its streams: those that are bound, or those that run a capture's lanes.
    pub fn streams(&self) -> Vec<usize> {
        self.task_graph().lanes.iter().map(|lane| self.stream_of(lane)).collect()
    }

    pub fn write_trace(&self, path: &Path, is_verbose: bool) -> Result<()> {
        let describe = |(graph, submission): &(u32, Submission)| trace_event(*graph, submission, is_verbose);
        let events: Vec<_> = self.tasks().iter().map(describe).collect();
        write_whole(path, |out| Ok(serde_json::to_writer_pretty(out, &events)?))
            .map_err(|error| Error::rt_invalid_param(format!("cannot write {}: {error}", path.display())))
    }

    pub fn write_to_log(&self) {
        for (graph, Submission { id, task, .. }) in self.tasks() {
            let line = format_args!("model {graph}, stream {}, task {}: {}", id.stream, id.task, task.name());
            log::write(Level::Info, log::RUNTIME, line);
        }
    }

    fn stream_of(&self, lane: &Lane) -> usize {
        if self.kind == Kind::Built { lane.source } else { lane.runner.handle }
    }

    /// The tasks of the graph and of its bodies, each with the id of its graph.
    fn tasks(&self) -> Vec<(u32, Submission)> {
        let task_graph = self.task_graph();
        let own = task_graph.lanes.iter().flat_map(|lane| &lane.steps).map(|step| (self.id, step.current()));
        own.chain(task_graph.bodies.iter().flat_map(|body| body.tasks())).collect()
    }
}

/// A number for each task of one of `Graph::streams`.
pub fn tasks_of(stream: usize) -> Result<Vec<usize>> {
    let in_graph = |graph: &Arc<Graph>| {
        let task_graph = graph.task_graph();
        let lane = task_graph.lanes.iter().find(|lane| graph.stream_of(lane) == stream)?;
        Some(lane.steps.iter().map(|step| Arc::as_ptr(&step.submission.task).addr()).collect())
    };
    GRAPHS
        .select(|_| true)
        .iter()
        .find_map(in_graph)
        .ok_or_else(|| Error::rt_invalid_param("the stream belongs to no model"))
}

fn trace_event(graph: u32, submission: &Submission, is_verbose: bool) -> Value {
    let Submission { id, task, .. } = submission;
    let grid = task.grid();
    let kind = match grid {
        Some(_) => "kernel",
        None if task.computes() => "model",
        None => task.name(),
    };
    let mut args = json!({ "Model Id": graph, "Stream Id": id.stream, "Task Id": id.task, "Task Type": kind });
    if let Some(grid) = grid {
        args["Numblocks"] = grid.blocks.into();
    }
    if let Some(kernel) = task.kernel().filter(|_| is_verbose) {
        let bytes = kernel.argument_bytes();
        args["Kernel Args"] = bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into();
        args["Kernel Args Size"] = bytes.len().into();
    }
    json!({
        "name": task.name(),
        "pid": format!("{} aclGraph", std::process::id()),
        "tid": format!("stream{}", id.stream),
        "ts": (id.task as usize - 1) * (TASK_MICROS + 1),
        "dur": TASK_MICROS,
        "ph": "X",
        "args": args,
    })
}
