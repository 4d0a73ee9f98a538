//! A report, as text and as JSON.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::rules::Severity;
use sys::stack::Frame;
use sys::text::one_line;

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    /// The two sides of a race come first.
    pub places: Vec<Place>,
    pub block: Option<BlockSummary>,
    pub fix: String,
    /// The number of times that it happened at these places.
    pub count: u64,
    pub process: u32,
    /// Counts the findings of one process from 0.
    pub number: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    pub what: String,
    /// `None` for the program's own code.
    pub call: Option<String>,
    pub stack: Vec<Frame>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BlockSummary {
    pub address: String,
    pub size: usize,
    pub memory: String,
    pub allocated: Place,
}

impl Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(if *self == Self::Error { "error" } else { "warning" })
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "softacl: {} [{}]: {}", self.severity, self.rule, one_line(&self.message))?;
        self.places.iter().try_for_each(|place| write!(out, "  {place}"))?;
        if let Some(BlockSummary { address, size, memory, allocated }) = &self.block {
            write!(out, "  the block has {size} usable bytes of {memory} memory at {address}, {allocated}")?;
        }
        writeln!(out, "  fix: {}", self.fix)
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.call {
            Some(call) => writeln!(out, "{} by {call}", one_line(&self.what))?,
            None => writeln!(out, "{}", one_line(&self.what))?,
        }
        for Frame { function, file, line, module } in &self.stack {
            let function = one_line(function.as_deref().unwrap_or("?"));
            match file.as_ref().zip(*line) {
                Some((file, line)) => writeln!(out, "      at {function} ({}:{line})", one_line(file))?,
                None => writeln!(out, "      at {function} ({})", one_line(module.as_deref().unwrap_or("?")))?,
            }
        }
        Ok(())
    }
}
