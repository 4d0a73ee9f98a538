//! Building and editing a graph.
//!
//! Header: softacl/pass.h

use super::data::{softaclAttr, softaclGraph, softaclGraphTensor, softaclNode, softaclNodeIo};
use super::handles::*;
use super::reading::softaclNodeInfo;
use super::{each, optional_text, refused};
use crate::prelude::*;
use graph::passes::Editor;
use graph::{Node, plain_domain};
use plan::Settings;

/// An empty graph, for a pattern or a replacement. `name` may be NULL, here and below.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphCreate(name: In<c_char>, graph: Out<*mut softaclGraph>) -> aclError {
    boundary("softaclGraphCreate", || {
        graph.set("graph", || Ok(GRAPHS.create(GraphHandle::owning(Editor::new(&optional_text(name))))))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphCopy(graph: *const softaclGraph, copy: Out<*mut softaclGraph>) -> aclError {
    boundary("softaclGraphCopy", || copy.set("copy", || Ok(GRAPHS.create(GraphHandle::owning(copy_of(graph)?)))))
}

#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphDestroy(graph: *mut softaclGraph) -> aclError {
    boundary("softaclGraphDestroy", || take_graph(graph).map(drop))
}

/// Inputs are numbered in the order in which they are added.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphAddInput(
    graph: *mut softaclGraph,
    name: In<c_char>,
    tensor: Out<softaclNodeIo>,
) -> aclError {
    boundary("softaclGraphAddInput", || {
        editing(graph, |editor| {
            tensor.set("tensor", || {
                let port = editor.add_input(&optional_text(name)).map_err(refused)?;
                Ok(io_of(editor, Some(port)))
            })
        })
    })
}

/// Outputs are numbered in the order in which they are added.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphAddOutput(graph: *mut softaclGraph, tensor: softaclNodeIo) -> aclError {
    boundary("softaclGraphAddOutput", || {
        editing(graph, |editor| editor.add_output(tensor_of(editor, tensor)?).map_err(refused))
    })
}

/// The elements are copied.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphAddConstant(
    graph: *mut softaclGraph,
    name: In<c_char>,
    value: In<softaclGraphTensor>,
    tensor: Out<softaclNodeIo>,
) -> aclError {
    boundary("softaclGraphAddConstant", || {
        // SAFETY: the C caller's contract.
        let value = unsafe { value.read("value")?.constant() }?;
        editing(graph, |editor| {
            tensor.set("tensor", || {
                let port = editor.add_constant(&optional_text(name), value).map_err(refused)?;
                Ok(io_of(editor, Some(port)))
            })
        })
    })
}

/// The name and the domain in `info` may be NULL. An opset of 0 stands for the model's.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphAddNode(
    graph: *mut softaclGraph,
    info: In<softaclNodeInfo>,
    inputs: In<softaclNodeIo>,
    node: Out<softaclNode>,
) -> aclError {
    boundary("softaclGraphAddNode", || {
        let info = info.read("info")?;
        // SAFETY: the C caller's contract covers the strings in `info`.
        let text = |text| optional_text(unsafe { In::from_caller(text) });
        let domain = plain_domain(&text(info.domain)).to_owned();
        let new =
            Node { name: text(info.name), domain, op_type: text(info.opType), opset: info.opset, ..Node::default() };
        editing(graph, |editor| {
            let inputs = each(inputs, info.inputCount, "inputs", |input| optional_tensor_of(editor, input))?;
            node.set("node", || {
                let id = editor.add_node(new, &inputs, info.outputCount).map_err(refused)?;
                Ok(node_handle(editor, id))
            })
        })
    })
}

/// The node's readers must be connected elsewhere before the pass returns. Nodes that no output depends
/// on go by themselves.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphRemoveNode(graph: *mut softaclGraph, node: softaclNode) -> aclError {
    boundary("softaclGraphRemoveNode", || {
        editing(graph, |editor| editor.remove(node_id(editor, node)?).map_err(refused))
    })
}

/// An operator's list of inputs grows as needed.
#[unsafe(no_mangle)]
pub extern "C" fn softaclNodeSetInput(
    graph: *mut softaclGraph,
    node: softaclNode,
    index: usize,
    tensor: softaclNodeIo,
) -> aclError {
    boundary("softaclNodeSetInput", || {
        editing(graph, |editor| {
            editor.set_input(node_id(editor, node)?.port(index), optional_tensor_of(editor, tensor)?).map_err(refused)
        })
    })
}

/// The kind `SOFTACL_ATTR_NONE` removes the attribute. A constant's elements are its attribute "value".
#[unsafe(no_mangle)]
pub extern "C" fn softaclNodeSetAttr(
    graph: *mut softaclGraph,
    node: softaclNode,
    name: In<c_char>,
    attr: In<softaclAttr>,
) -> aclError {
    boundary("softaclNodeSetAttr", || {
        // SAFETY: the C caller's contract.
        let value = unsafe { attr.read("attr")?.attribute() }?;
        editing(graph, |editor| {
            editor.set_attribute(node_id(editor, node)?, &name.text("name")?, value).map_err(refused)
        })
    })
}

/// Makes all readers of `from` read `to`, except for the node that makes `to`.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphRedirect(graph: *mut softaclGraph, from: softaclNodeIo, to: softaclNodeIo) -> aclError {
    boundary("softaclGraphRedirect", || {
        editing(graph, |editor| editor.redirect(tensor_of(editor, from)?, tensor_of(editor, to)?).map_err(refused))
    })
}

/// Puts a copy of `replacement` in the place of the nodes that compute `outputs` from `inputs` and constants.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphReplace(
    graph: *mut softaclGraph,
    inputs: In<softaclNodeIo>,
    inputCount: usize,
    outputs: In<softaclNodeIo>,
    outputCount: usize,
    replacement: *const softaclGraph,
) -> aclError {
    boundary("softaclGraphReplace", || {
        let replacement = copy_of(replacement)?;
        editing(graph, |editor| {
            let inputs = each(inputs, inputCount, "inputs", |input| optional_tensor_of(editor, input))?;
            let outputs = each(outputs, outputCount, "outputs", |output| tensor_of(editor, output))?;
            let place = editor.region(inputs, outputs).map_err(refused)?;
            editor.splice(&place, replacement, &Settings::default()).map_err(refused)
        })
    })
}

/// States a tensor's type, for `softaclGraphInferShapes` to start from. The data in `desc` is not read.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphSetType(
    graph: *mut softaclGraph,
    tensor: softaclNodeIo,
    desc: In<softaclGraphTensor>,
) -> aclError {
    boundary("softaclGraphSetType", || {
        // SAFETY: the C caller's contract.
        let declared = unsafe { desc.read("desc")?.declared() }?;
        editing(graph, |editor| editor.declare(tensor_of(editor, tensor)?, declared).map_err(refused))
    })
}

/// Types every tensor that follows from inputs of fixed shape. A pass needs this only to read its own new tensors.
#[unsafe(no_mangle)]
pub extern "C" fn softaclGraphInferShapes(graph: *mut softaclGraph) -> aclError {
    boundary("softaclGraphInferShapes", || editing(graph, |editor| editor.infer(&Settings::default()).map_err(refused)))
}
