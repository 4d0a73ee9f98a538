//! A loaded model as JSON.

use std::env;
use std::path::Path;

use serde_json::{Value, json};

use super::described::Side;
use super::model::Model;
use error::log::{self, Level};
use ops::engine::{Step, StepOperand};
use plan::{Label, Plan};
use sys::file::write_whole;

impl Model {
    /// Lists the model's inputs, outputs and memory, and the tasks of each plan that was made at load.
    pub fn debug_json(&self) -> String {
        let ports = |side| -> Vec<_> {
            let ports = self.described.ports(side).iter().map(|each| &each.port);
            ports.map(|port| json!({ "name": port.name, "type": port.dtype.name(), "dims": port.dims() })).collect()
        };
        let sizes = self.engine.sizes();
        let document = json!({
            "id": self.id,
            "name": self.described.name,
            "device": self.device.id,
            "stream": self.location.lock().stream.as_ref().map(|stream| stream.id),
            "bundle": self.bundle,
            "priority": self.priority(),
            "range_model": self.signature().ranged,
            "work_bytes": sizes.work,
            "weight_bytes": sizes.weights,
            "inputs": ports(Side::Input),
            "outputs": ports(Side::Output),
            "plans": self.engine.plans.iter().map(|plan| plan_json(plan)).collect::<Vec<_>>(),
        });
        format!("{document:#}")
    }

    /// Writes the JSON into the working directory if `DUMP_GE_GRAPH` asks for it.
    pub(super) fn dump_if_asked(&self) {
        let level = env::var("DUMP_GE_GRAPH").unwrap_or_default();
        if level.is_empty() || level.starts_with('0') {
            return;
        }
        let name = format!("debug_graph_{}_{}.json", self.id, std::process::id());
        if let Err(error) = write_whole(Path::new(&name), |out| writeln!(out, "{}", self.debug_json())) {
            log::write(Level::Warning, log::ENGINE, format_args!("cannot write {name}: {error}"));
        }
    }
}

fn plan_json(plan: &Plan) -> Value {
    let ty = |operand: &StepOperand| operand.slot.ty().to_string();
    let task = |(label, step): (&Label, &Step)| {
        json!({
            "name": label.name,
            "type": label.op_type,
            "kernel": label.kernel,
            "fused": label.origins,
            "inputs": step.inputs.iter().flatten().map(ty).collect::<Vec<_>>(),
            "outputs": step.outputs.iter().map(ty).collect::<Vec<_>>(),
        })
    };
    json!({
        "inputs": plan.inputs().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "work_bytes": plan.work_bytes(),
        "tasks": plan.steps().map(task).collect::<Vec<_>>(),
    })
}
