//! A plan as a table, for `softacl info --plan`.

use std::fmt;

use super::Plan;
use super::compiled::{Base, Slot};

pub struct Report<'a>(pub(super) &'a Plan);

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.base {
            Base::Input(index) => write!(f, "{} in input {index}", self.ty),
            Base::Output(index) => write!(f, "{} in output {index}", self.ty),
            Base::Weight(_) => write!(f, "{} in weights", self.ty),
            Base::Work => write!(f, "{} at work+{}", self.ty, self.offset),
        }
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (plan, layout) = (self.0, &self.0.layout);
        let weights: usize = plan.weight_sizes.iter().map(|(_, bytes)| bytes).sum();
        writeln!(f, "init: pack {} weights, {weights} bytes", plan.weight_sizes.len())?;
        writeln!(f, "main: {} steps", layout.steps.len())?;
        for (index, step) in layout.steps.iter().enumerate() {
            let label = &step.label;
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
            step.outputs.iter().try_for_each(|slot| write!(f, " -> {slot}"))?;
            if !step.scratch.is_empty() {
                write!(f, ", workspace {} bytes", step.scratch.len())?;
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
        let ratio = layout.arena_bytes.max(1) as f64 / layout.peak_bytes.max(1) as f64;
        let (planned, alive) = (layout.arena_bytes, layout.peak_bytes);
        writeln!(f, "activations: {planned} bytes planned, {alive} bytes alive at the fullest step ({ratio:.2}x)")
    }
}
