//! `--keep_dtype`: the nodes that a card leaves in their own type. The list travels in the model, for the precision mode.

use std::collections::HashSet;

use super::error::Result;
use super::event::Event;
use super::flags::Flags;
use graph::Graph;

const TYPE_PREFIX: &str = "OpType::";
/// The vendor's types, where ONNX has another name.
const VENDOR_TYPES: [(&str, &str); 9] = [
    ("BatchMatMul", "MatMul"),
    ("BatchMatMulV2", "MatMul"),
    ("Conv2D", "Conv"),
    ("Conv2DTranspose", "ConvTranspose"),
    ("Conv3D", "Conv"),
    ("LayerNorm", "LayerNormalization"),
    ("MatMulV2", "MatMul"),
    ("RealDiv", "Div"),
    ("SoftmaxV2", "Softmax"),
];

/// The file has a node's name, or `OpType::` and a type, on each line.
pub fn read(flags: &Flags) -> Result<Vec<String>> {
    let text = flags.file_text("keep_dtype")?.unwrap_or_default();
    let entry = |line: &str| match line.strip_prefix(TYPE_PREFIX).map(str::trim) {
        Some(kind) => VENDOR_TYPES.iter().find(|(vendor, _)| *vendor == kind).map_or(kind, |(_, onnx)| onnx).to_owned(),
        None => line.to_owned(),
    };
    let lines = text.split(['\n', '\r']).map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(entry).collect())
}

pub fn warn_of_unknown(kept: &[String], graph: &Graph, report: &mut dyn FnMut(Event)) {
    if kept.is_empty() {
        return;
    }
    let known: HashSet<_> = graph.nodes.iter().flat_map(|node| [&node.name, &node.op_type]).collect();
    for entry in kept.iter().filter(|entry| !known.contains(entry)) {
        report(Event::Warning(format!("--keep_dtype lists '{entry}', which is no node or type in the main graph")));
    }
}
