//! Reads ONNX into the graph IR, and writes it back.

mod attributes;
mod export;
mod external;
mod frames;
mod importer;
mod lenient;
mod order;
mod proto;
mod tensors;

use std::path::Path;

use bytes::Bytes;

pub use export::{Exported, export};
pub(super) use order::sort_nodes;

use super::{Graph, ValueId};
use tensor::ensure;
use tensor::{Error, Result};

/// How deep subgraphs and calls of local functions may nest, together.
pub const MAX_NESTING: usize = 24;
/// The most nodes in a model, subgraphs and inlined functions included.
pub const MAX_NODES: usize = 1_000_000;
/// The most bytes that inlined functions, sparse tensors, shared data and derived names may add to what the files hold.
pub const MAX_EXPANSION: usize = 2 << 30;
/// Protobuf's own limit. Larger models keep their weights in external data.
pub const MAX_FILE_BYTES: usize = i32::MAX as usize;

/// A node of the main graph as the file has it, even if it became a constant or was inlined.
pub struct SourceNode {
    pub name: String,
    pub outputs: Vec<Option<ValueId>>,
}

pub struct Imported {
    pub graph: Graph,
    pub source_nodes: Vec<SourceNode>,
    /// The version of the ONNX domain that the model imports.
    pub opset: Option<i64>,
    /// Inputs, tensors and attributes that the IR cannot hold. If there are any, the graph only serves to find the
    /// unsupported operators too, which usually explain them.
    pub unsupported: Vec<Error>,
}

/// Constant nodes become constants and local functions are inlined. Tensors share the bytes of `file` and of its
/// external data, which is looked for beside `path`. The main graph's initializers that `variables` names become
/// variables. Gives `None` for a model with no graph.
pub fn import(file: Bytes, path: Option<&Path>, variables: &[String]) -> Result<Option<Imported>> {
    ensure!(!is_git_lfs_pointer(&file), "{LFS_ADVICE}");
    ensure!(file.len() <= MAX_FILE_BYTES, "it is over protobuf's limit of 2 GiB; save its weights as external data");
    let mut model: proto::ModelProto = decode(&file)?;
    let Some(graph) = model.graph.take() else { return Ok(None) };
    let mut imported = importer::import(&model, &graph, path, variables)?;
    imported.graph.validate()?;
    super::sequences::lower(&mut imported.graph);
    Ok(Some(imported))
}

const LFS_ADVICE: &str = "it is a Git LFS pointer, not the file itself; run `git lfs pull`";

/// Whether this is the stand-in that a clone made without Git LFS has for a large file.
pub fn is_git_lfs_pointer(file: &[u8]) -> bool {
    file.starts_with(b"version https://git-lfs")
}

fn decode<M: prost::Message + Default>(bytes: &Bytes) -> Result<M> {
    M::decode(bytes.clone()).map_err(|error| Error::invalid(format!("it is not ONNX, or is cut short ({error})")))
}

/// What remains of [`MAX_EXPANSION`].
struct Allowance(usize);

impl Allowance {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        ensure!(
            bytes <= self.0,
            "its functions, sparse tensors or repeats expand past the limit of {MAX_EXPANSION} bytes"
        );
        self.0 -= bytes;
        Ok(())
    }
}
