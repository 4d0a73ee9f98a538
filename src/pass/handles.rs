//! The objects behind the handles of graphs, matches and contexts.

use std::sync::Arc;

use parking_lot::Mutex;

use super::data::{softaclGraph, softaclNode, softaclNodeIo};
use super::refused;
use super::retained::Retained;
use crate::prelude::*;
use graph::passes::{Context, Editor, Match, NodeId, Pattern, Port, SharedEditor};
use runtime::table::{Handle, Table};

pub static GRAPHS: Table<GraphHandle> = Table::new("graph", ACL_ERROR_INVALID_PARAM);
pub static MATCHES: Table<MatchHandle> = Table::new("match", ACL_ERROR_INVALID_PARAM);
pub static CONTEXTS: Table<ContextHandle> = Table::new("context", ACL_ERROR_INVALID_PARAM);

const NODE_BITS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The caller made it.
    Owned,
    Editable,
    /// The driver is in the middle of matching it.
    ReadOnly,
}

pub struct GraphHandle {
    pub editor: SharedEditor,
    pub access: Access,
    pub retained: Retained,
}

pub struct MatchHandle {
    pub graph: usize,
    pub found: Match,
}

pub struct ContextHandle {
    pub context: Arc<Context>,
    /// Made by the caller, and not for one callback.
    pub is_owned: bool,
    /// Present while patterns are being asked for.
    pub patterns: Mutex<Option<Vec<Pattern>>>,
    pub retained: Retained,
}

impl GraphHandle {
    pub fn owning(editor: Editor) -> Self {
        Self { editor: Arc::new(Mutex::new(editor)), access: Access::Owned, retained: Retained::default() }
    }
}

impl ContextHandle {
    pub fn new(context: &Arc<Context>, is_owned: bool) -> Self {
        Self { context: context.clone(), is_owned, patterns: Mutex::default(), retained: Retained::default() }
    }
}

/// A handle that ends with a callback.
pub struct ScopedHandle<T: 'static> {
    table: &'static Table<T>,
    pub handle: usize,
    pub object: Arc<T>,
}

impl<T> ScopedHandle<T> {
    pub fn new(table: &'static Table<T>, object: T) -> Self {
        let (handle, object) = table.insert_with(|_| object);
        Self { table, handle, object }
    }

    pub fn pointer<Opaque>(&self) -> *mut Opaque {
        std::ptr::without_provenance_mut(self.handle)
    }
}

impl<T> Drop for ScopedHandle<T> {
    fn drop(&mut self) {
        // Callers cannot destroy a scoped handle, so it is still in the table.
        let _ = self.table.remove(self.handle);
    }
}

/// Looks a handle up, and explains the usual reason why it is gone.
pub fn live<T>(table: &Table<T>, handle: impl Handle) -> Result<Arc<T>> {
    table.get(handle).map_err(|mut error| {
        if handle.number() != 0 {
            error.message += "; what a callback receives is valid only until it returns";
        }
        error
    })
}

pub fn reading<T>(graph: *const softaclGraph, work: impl FnOnce(&Editor, &Retained) -> Result<T>) -> Result<T> {
    let graph = live(&GRAPHS, graph)?;
    work(&graph.editor.lock(), &graph.retained)
}

pub fn editing<T>(graph: *const softaclGraph, work: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
    let graph = live(&GRAPHS, graph)?;
    let advice = "a pattern or decompose pass cannot edit the graph; it returns a replacement";
    require!(graph.access != Access::ReadOnly, ACL_ERROR_INVALID_PARAM, "{advice}");
    work(&mut graph.editor.lock())
}

pub fn copy_of(graph: *const softaclGraph) -> Result<Editor> {
    reading(graph, |editor, _| Ok(editor.clone()))
}

pub fn node_handle(editor: &Editor, id: NodeId) -> softaclNode {
    u64::from(editor.serial) << NODE_BITS | id.0 as u64
}

/// Accepts a node that has been removed.
pub fn past_node_id(editor: &Editor, node: softaclNode) -> Result<NodeId> {
    let belongs = node >> NODE_BITS == u64::from(editor.serial);
    require!(belongs, ACL_ERROR_INVALID_PARAM, "the node or tensor belongs to another graph than '{}'", editor.name);
    Ok(NodeId(node as u32 as usize))
}

pub fn node_id(editor: &Editor, node: softaclNode) -> Result<NodeId> {
    let id = past_node_id(editor, node)?;
    editor.entry(id).map(|_| id).map_err(refused)
}

pub fn io_of(editor: &Editor, port: Option<Port>) -> softaclNodeIo {
    let absent = softaclNodeIo { node: 0, index: 0 };
    port.map_or(absent, |port| softaclNodeIo { node: node_handle(editor, port.node), index: port.index })
}

pub fn tensor_of(editor: &Editor, io: softaclNodeIo) -> Result<Port> {
    require!(io.node != 0, ACL_ERROR_INVALID_PARAM, "a tensor is needed, and none is given");
    let port = past_node_id(editor, io.node)?.port(io.index);
    editor.output(port).map(|_| port).map_err(refused)
}

pub fn optional_tensor_of(editor: &Editor, io: softaclNodeIo) -> Result<Option<Port>> {
    (io.node != 0).then(|| tensor_of(editor, io)).transpose()
}

/// Ends the handle of a graph that the caller made.
pub fn take_graph(graph: *const softaclGraph) -> Result<Arc<GraphHandle>> {
    let is_owned = live(&GRAPHS, graph)?.access == Access::Owned;
    require!(is_owned, ACL_ERROR_INVALID_PARAM, "the graph belongs to the compiler");
    GRAPHS.remove(graph)
}
