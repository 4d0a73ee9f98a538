//! Values in device memory that decide, during a replay, which steps of a graph run.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::memory::{Allocation, Range};
use crate::stream::{Effect, Execution};
use crate::table::Table;
use error::{ACL_ERROR_RT_INVALID_HANDLE, Result};

pub static CONDITIONS: Table<Condition> = Table::new("condition", ACL_ERROR_RT_INVALID_HANDLE);

pub struct Condition {
    pub handle: usize,
    pub(super) context: usize,
    pub(super) word: Allocation,
    /// The value that each run of the graph first stores in the word.
    pub(super) default: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BranchKind {
    /// The first body for a word that is not zero, and otherwise the second, if there is one.
    If,
    While,
    /// The body with that index, if there is one.
    Switch,
}

impl Condition {
    pub fn range(&self) -> Range {
        Range::new(self.word.address(), size_of::<u64>())
    }

    pub(super) fn assign_default(&self, execution: &Execution<'_>) -> Result<()> {
        let Some(value) = self.default else { return Ok(()) };
        execution.declare(Effect::Writes(self.range()));
        self.range().resolve().map(|span| span.write(&value.to_ne_bytes()))
    }
}

/// A jump to the label that a word of device memory selects.
pub struct Jump {
    pub index: usize,
    /// An index from here on selects the last label.
    pub limit: usize,
    pub labels: Arc<Vec<usize>>,
}

/// A comparison of two signed integers in device memory.
pub struct Comparison {
    pub operands: [usize; 2],
    pub is_wide: bool,
    pub holds: fn(Ordering) -> bool,
}

impl Jump {
    pub(super) fn choose(&self, execution: &Execution<'_>) -> Result<usize> {
        let (index, last) = (execution.read::<u32>(self.index)? as usize, self.labels.len() - 1);
        Ok(self.labels[if index < self.limit { index.min(last) } else { last }])
    }
}

impl Comparison {
    pub(super) fn evaluate(&self, execution: &Execution<'_>) -> Result<bool> {
        let read = |address| match self.is_wide {
            true => execution.read::<i64>(address),
            false => execution.read::<i32>(address).map(i64::from),
        };
        Ok((self.holds)(read(self.operands[0])?.cmp(&read(self.operands[1])?)))
    }
}
