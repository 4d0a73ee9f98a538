//! A graph as JSON, without the contents of its weights.

use serde_json::{Map, Value, json};

use graph::Attribute;
use graph::{Dim, Graph, Node, ValueId};

pub fn graph(graph: &Graph) -> Value {
    let tensors = |ids: &[ValueId]| ids.iter().map(|&id| tensor(graph, id)).collect::<Vec<_>>();
    json!({
        "name": graph.name,
        "input": tensors(&graph.inputs),
        "output": tensors(&graph.outputs),
        "op": graph.nodes.iter().map(|each| node(graph, each)).collect::<Vec<_>>(),
    })
}

fn node(outer: &Graph, node: &Node) -> Value {
    let tensors = |ids: &[Option<ValueId>]| ids.iter().map(|id| Some(tensor(outer, (*id)?))).collect::<Vec<_>>();
    let plain = node.attributes.0.iter().map(|(name, value)| (name.clone(), attribute(value)));
    let subgraphs = node.subgraphs.iter().map(|subgraph| (subgraph.role.clone(), graph(&subgraph.graph)));
    json!({
        "name": node.name,
        "type": node.op_type,
        "domain": node.domain,
        "opset": node.opset,
        "input": tensors(&node.inputs),
        "output": tensors(&node.outputs),
        "attr": plain.chain(subgraphs).collect::<Map<_, _>>(),
    })
}

fn tensor(graph: &Graph, id: ValueId) -> Value {
    let value = graph.value(id);
    let declared = value.constant.as_ref().map(|constant| constant.ty().into()).or(value.declared.clone());
    let size = |dim: &Dim| dim.fixed().map_or(-1, |size| size as i64);
    json!({
        "name": value.name,
        "dtype": declared.as_ref().map(|declared| declared.dtype.name()),
        "shape": declared.and_then(|declared| declared.dims).map(|dims| dims.iter().map(size).collect::<Vec<_>>()),
        "constant": value.constant.is_some(),
    })
}

fn attribute(attribute: &Attribute) -> Value {
    match attribute {
        Attribute::Int(value) => json!(value),
        Attribute::Float(value) => json!(value),
        Attribute::Text(text) => json!(text),
        Attribute::Tensor(tensor) => json!({ "dtype": tensor.dtype().name(), "shape": tensor.dims() }),
        Attribute::Ints(list) => json!(list),
        Attribute::Floats(list) => json!(list),
        Attribute::Texts(list) => json!(list),
    }
}
