//! A plan as a table, for `softacl info --plan`.

use std::fmt;

use ops::engine::{Base, Location};

use crate::compiled::Plan;

pub struct Report<'a>(pub &'a Plan);

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plan, memory) = (self.0, &self.0.memory);
        let weights: usize = plan.weight_sizes.iter().map(|(_, bytes)| bytes).sum();
        writeln!(f, "init: pack {} weights, {weights} bytes", plan.weight_sizes.len())?;
        writeln!(f, "main: {} steps", plan.steps().len())?;
        for (index, (label, step)) in plan.steps().enumerate() {
            let kernel = if label.kernel.is_empty() { "plain" } else { label.kernel };
            write!(
                f,
                "{index:5}  {:<18} {kernel:<14} {}",
                label.op_type.escape_debug().to_string(),
                label.name.escape_debug()
            )?;
            if label.origins.len() > 1 {
                write!(f, " ({} nodes)", label.origins.len())?;
            }
            for output in &step.outputs {
                let (ty, Location { base, offset }) = (output.slot.ty(), memory.schedule.location(output));
                match base {
                    Base::Output(index) => write!(f, " -> {ty} in output {index}")?,
                    _ => write!(f, " -> {ty} at work+{}", offset + output.slot.extent().start)?,
                }
            }
            if let Some(scratch) = &step.scratch {
                write!(f, ", workspace {} bytes", scratch.slot.ty().bytes())?;
            }
            writeln!(f)?;
        }
        if let Some(remainder) = &plan.remainder {
            writeln!(
                f,
                "then: {} nodes are planned during the run, once their shapes are known",
                remainder.waiting.len() + remainder.backlog.nodes.len() - remainder.next
            )?;
        }
        writeln!(f, "de-init: release the weights")?;
        let ratio = memory.arena_bytes.max(1) as f64 / memory.peak_bytes.max(1) as f64;
        let (planned, alive) = (memory.arena_bytes, memory.peak_bytes);
        writeln!(f, "activations: {planned} bytes planned, {alive} bytes alive at the fullest step ({ratio:.2}x)")
    }
}
