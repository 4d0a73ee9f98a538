//! Reading a graph.
//!
//! Header: softacl/pass.h

use super::data::{softaclAttr, softaclGraph, softaclGraphTensor, softaclNode, softaclNodeIo};
use super::handles::{io_of, node_handle, node_id, reading, tensor_of};
use super::{each, refused};
use crate::prelude::*;
use graph::passes::Editor;

#[repr(C)]
pub struct softaclGraphInfo {
    pub name: *const c_char,
    /// The version of ONNX's operators that new nodes get unless they name another.
    pub opset: i64,
    /// Its inputs are the graph's outputs.
    pub netOutput: softaclNode,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct softaclNodeInfo {
    pub name: *const c_char,
    /// Empty for ONNX's own operators.
    pub domain: *const c_char,
    pub opType: *const c_char,
    pub opset: i64,
    /// The values that an If, Loop or Scan captures count as its last inputs.
    pub inputCount: usize,
    pub outputCount: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphGetInfo(graph: *const softaclGraph, info: Out<softaclGraphInfo>) -> aclError {
    boundary("softaclGraphGetInfo", || {
        reading(graph, |editor, retained| {
            let netOutput = node_handle(editor, Editor::OUTPUTS);
            info.set("info", || {
                Ok(softaclGraphInfo { name: retained.text(&editor.name), opset: editor.opset, netOutput })
            })
        })
    })
}

/// The inputs in order, the constants, the operators in running order, new nodes, and NetOutput. Later edits leave
/// the list as it is.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphGetNodes(
    graph: *const softaclGraph,
    nodes: Out<*const softaclNode>,
    count: Out<usize>,
) -> aclError {
    boundary("softaclGraphGetNodes", || {
        reading(graph, |editor, retained| {
            let listed: Vec<_> = editor.nodes().map(|id| node_handle(editor, id)).collect();
            count.required("count")?.write(listed.len());
            nodes.set("nodes", || Ok(retained.list(listed)))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclNodeGetInfo(
    graph: *const softaclGraph,
    node: softaclNode,
    info: Out<softaclNodeInfo>,
) -> aclError {
    boundary("softaclNodeGetInfo", || {
        reading(graph, |editor, retained| {
            let entry = editor.entry(node_id(editor, node)?).map_err(refused)?;
            info.required("info")?.write(softaclNodeInfo {
                name: retained.text(&entry.node.name),
                domain: retained.text(&entry.node.domain),
                opType: retained.text(&entry.node.op_type),
                opset: editor.opset_of(&entry.node),
                inputCount: entry.inputs.len(),
                outputCount: entry.outputs.len(),
            });
            Ok(())
        })
    })
}

/// The tensor that a node reads. Its node is 0 if the input is left out, or lies past the last.
#[unsafe(no_mangle)]
pub extern "C" fn softaclNodeGetInput(
    graph: *const softaclGraph,
    node: softaclNode,
    index: usize,
    tensor: Out<softaclNodeIo>,
) -> aclError {
    boundary("softaclNodeGetInput", || {
        reading(graph, |editor, _| {
            tensor.set("tensor", || Ok(io_of(editor, editor.input(node_id(editor, node)?, index))))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclNodeGetAttrNames(
    graph: *const softaclGraph,
    node: softaclNode,
    names: Out<*const *const c_char>,
    count: Out<usize>,
) -> aclError {
    boundary("softaclNodeGetAttrNames", || {
        reading(graph, |editor, retained| {
            let attributes = &editor.entry(node_id(editor, node)?).map_err(refused)?.node.attributes.0;
            count.required("count")?.write(attributes.len());
            let addresses = attributes.keys().map(|name| retained.text(name).expose_provenance());
            names.set("names", || Ok(retained.list(addresses.collect()).cast()))
        })
    })
}

/// An attribute that the node leaves at its default has the kind `SOFTACL_ATTR_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn softaclNodeGetAttr(
    graph: *const softaclGraph,
    node: softaclNode,
    name: In<c_char>,
    attr: Out<softaclAttr>,
) -> aclError {
    boundary("softaclNodeGetAttr", || {
        reading(graph, |editor, retained| {
            let attributes = &editor.entry(node_id(editor, node)?).map_err(refused)?.node.attributes.0;
            attr.set("attr", || Ok(softaclAttr::describing(attributes.get(&*name.text("name")?), retained)))
        })
    })
}

/// A tensor's type as far as it is known, and its elements if it is a constant.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphGetTensor(
    graph: *const softaclGraph,
    tensor: softaclNodeIo,
    result: Out<softaclGraphTensor>,
) -> aclError {
    boundary("softaclGraphGetTensor", || {
        reading(graph, |editor, retained| {
            let port = tensor_of(editor, tensor)?;
            result.set("result", || {
                Ok(softaclGraphTensor::describing(editor.declared(port).as_ref(), editor.constant(port), retained))
            })
        })
    })
}

/// The inputs that read a tensor.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphGetReaders(
    graph: *const softaclGraph,
    tensor: softaclNodeIo,
    readers: Out<*const softaclNodeIo>,
    count: Out<usize>,
) -> aclError {
    boundary("softaclGraphGetReaders", || {
        reading(graph, |editor, retained| {
            let listed = &editor.output(tensor_of(editor, tensor)?).map_err(refused)?.readers;
            count.required("count")?.write(listed.len());
            readers.set("readers", || {
                Ok(retained.list(listed.iter().map(|&reader| io_of(editor, Some(reader))).collect()))
            })
        })
    })
}

/// Whether the nodes could become one without a cycle.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphCanFuse(
    graph: *const softaclGraph,
    nodes: In<softaclNode>,
    count: usize,
    result: Out<bool>,
) -> aclError {
    boundary("softaclGraphCanFuse", || {
        reading(graph, |editor, _| {
            result.set("result", || Ok(editor.can_fuse(&each(nodes, count, "nodes", |node| node_id(editor, node))?)))
        })
    })
}
