//! Limits that keep the time and memory of an import in proportion to its files.

use tensor::{Result, ensure};

/// The limit on the combined nesting of subgraphs and calls of local functions.
pub const MAX_NESTING: usize = 24;
/// The most nodes in a model, subgraphs and inlined functions included.
pub const MAX_NODES: usize = 1_000_000;
/// The most bytes that inlined functions, sparse tensors, shared data and derived names may add to what the files hold.
pub const MAX_EXPANSION: usize = 2 << 30;
/// Protobuf's own limit. Larger models keep their weights in external data.
pub const MAX_FILE_BYTES: usize = i32::MAX as usize;

/// The bytes that remain of [`MAX_EXPANSION`].
pub struct ExpansionBudget(pub usize);

impl ExpansionBudget {
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        ensure!(
            bytes <= self.0,
            "its functions, sparse tensors or repeats expand past the limit of {MAX_EXPANSION} bytes"
        );
        self.0 -= bytes;
        Ok(())
    }
}
