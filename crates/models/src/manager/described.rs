//! A model's description. It holds none of the model's memory, so it stays readable after an unload.

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use compiler::compiled::Description;
use compiler::signature::{Axis, Port, Signature};
use error::require;
use error::{Error, Result};
use plan::{Label, Plan};
use sys::text::c_text;

/// The longest name that fits in a dims struct.
const LONGEST_SHORT_NAME: usize = 127;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Input,
    Output,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
        }
    }
}

pub struct NamedPort {
    pub port: Port,
    pub name: CString,
    /// The name, or an alias if that is too long for a dims struct.
    pub short_name: String,
}

#[derive(Default)]
pub struct ModelDesc {
    pub name: String,
    /// `None` when it was read from a file without loading.
    pub id: Option<u32>,
    pub signature: Signature,
    /// The inputs as callers see them, with the extra ones.
    inputs: Vec<NamedPort>,
    outputs: Vec<NamedPort>,
    /// The gear that was set last, on any dataset.
    pub(super) current_gear: AtomicUsize,
    /// For each step that stands for several operators, their names as `[length]name`.
    fused: HashMap<String, CString>,
}

impl ModelDesc {
    pub fn new(description: Description, id: Option<u32>, plans: &[Arc<Plan>]) -> Self {
        let Description { name, signature, .. } = description;
        let taken: HashSet<_> = signature.inputs.iter().chain(&signature.outputs).map(|port| &port.name).collect();
        let named = |side: Side, (index, port): (usize, Port)| {
            let mut short_name = port.name.clone();
            if short_name.len() > LONGEST_SHORT_NAME {
                short_name = format!("acl_modelId_{}_{}_{index}", id.unwrap_or(0), side.name());
                while taken.contains(&short_name) {
                    short_name.push_str("_a");
                }
            }
            NamedPort { name: c_text(&port.name), short_name, port }
        };
        let inputs = signature.presented_inputs().into_iter().enumerate();
        let inputs = inputs.map(|each| named(Side::Input, each)).collect();
        let outputs = signature.outputs.iter().cloned().enumerate().map(|each| named(Side::Output, each)).collect();

        let origins = |label: &Label| {
            let names: Vec<_> = label.origins.iter().map(|name| format!("[{}]{name}", name.len())).collect();
            (label.name.clone(), c_text(&names.concat()))
        };
        let labels = plans.iter().flat_map(|plan| plan.steps()).map(|(label, _)| label);
        let fused = labels.filter(|label| !label.origins.is_empty()).map(origins).collect();
        let current_gear = signature.gears.as_ref().map_or(0, |gears| gears.largest).into();
        Self { name, id, signature, inputs, outputs, current_gear, fused }
    }

    pub fn ports(&self, side: Side) -> &[NamedPort] {
        match side {
            Side::Input => &self.inputs,
            Side::Output => &self.outputs,
        }
    }

    pub fn port(&self, side: Side, index: usize) -> Result<&NamedPort> {
        let ports = self.ports(side);
        let missing =
            || Error::invalid_param(format!("there is no {} {index}; the count is {}", side.name(), ports.len()));
        ports.get(index).ok_or_else(missing)
    }

    /// Finds a port by its whole name or its alias, or else by the bare name of a tensor if only one has it.
    pub fn index_of(&self, side: Side, name: &str) -> Result<usize> {
        let ports = self.ports(side);
        if let Some(index) = ports.iter().position(|each| each.is_called(name)) {
            return Ok(index);
        }
        let bare: Vec<_> = (0..ports.len()).filter(|&index| ports[index].port.tensor == name).collect();
        let names = || ports.iter().map(|each| &each.port.name).collect::<Vec<_>>();
        require!(bare.len() == 1, ACL_ERROR_INVALID_PARAM, "no {} is named '{name}', only {:?}", side.name(), names());
        Ok(bare[0])
    }

    pub fn real_name(&self, name: &str) -> Option<&CStr> {
        self.inputs.iter().chain(&self.outputs).find(|each| each.is_called(name)).map(|each| &*each.name)
    }

    /// An input's (low, high) on each axis, where -1 is no bound. A gear model has none.
    pub fn input_ranges(&self, index: usize) -> Result<Vec<[i64; 2]>> {
        let axes = self.port(Side::Input, index)?.port.axes.iter().flatten();
        let bounds = |axis: &Axis| match *axis {
            Axis::Fixed(size) => Some([size as i64; 2]),
            Axis::Range { low, high } => Some([low as i64, high.map_or(-1, |high| high as i64)]),
            Axis::Gear(_) => None,
        };
        Ok(axes.filter(|_| self.signature.gears.is_none()).filter_map(bounds).collect())
    }

    /// Empty for an operator that is unknown or stands alone.
    pub fn fused_into(&self, operator: &str) -> Result<&CStr> {
        self.require_loaded()?;
        Ok(self.fused.get(operator).map_or(c"", |names| names))
    }

    pub(super) fn require_loaded(&self) -> Result<()> {
        require!(self.id.is_some(), ACL_ERROR_INVALID_PARAM, "the description was not filled by aclmdlGetDesc");
        Ok(())
    }
}

impl NamedPort {
    fn is_called(&self, name: &str) -> bool {
        self.port.name == name || self.short_name == name
    }
}
