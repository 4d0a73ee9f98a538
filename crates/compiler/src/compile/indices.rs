//! Lets TopK's indices meet int32 tensors. ONNX makes them int64, but the vendor's TopK gives int32, so recipes for a
//! card cast the other operand.

use super::cast::cast;
use graph::{Graph, Node, Value, ValueId};
use tensor::DType;

/// Their operands and their result have one type.
const UNIFORM: &str = "Add BitwiseAnd BitwiseOr BitwiseXor Clip Concat Div Max Min Mod Mul Sub Sum Where";
const COMPARISONS: &str = "Equal Greater GreaterOrEqual Less LessOrEqual";
/// Their results have the type of their first operand.
const TYPE_KEEPING: &str = "Abs Compress CumSum Expand Flatten Gather GatherElements GatherND Identity Neg Pad Range \
    ReduceMax ReduceMin ReduceProd ReduceSum Reshape Slice Split Squeeze Tile TopK Transpose Unsqueeze";

#[derive(Clone, Copy, Default)]
struct Known {
    dtype: Option<DType>,
    from_top_k: bool,
}

fn is_among(node: &Node, list: &str) -> bool {
    list.split_whitespace().any(|op_type| node.is(op_type))
}

/// Casts each value that is computed from such indices where it meets the other width. A valid ONNX model is left as it
/// is.
pub fn reconcile(graph: &mut Graph) {
    reconcile_within(graph, &[]);
}

/// `captured` describes the graph's last inputs.
fn reconcile_within(graph: &mut Graph, captured: &[Known]) {
    let stated = |value: &Value| {
        let dtype = value.constant.as_ref().map(|constant| constant.dtype());
        Known { dtype: dtype.or(value.declared.as_ref().map(|declared| declared.dtype)), from_top_k: false }
    };
    let mut known: Vec<Known> = graph.values.iter().map(stated).collect();
    graph.inputs.iter().rev().zip(captured.iter().rev()).for_each(|(id, outer)| known[id.0] = *outer);
    for mut node in std::mem::take(&mut graph.nodes) {
        for subgraph in &mut node.subgraphs {
            let captured: Vec<_> = subgraph.captures.iter().map(|id| known[id.0]).collect();
            reconcile_within(&mut subgraph.graph, &captured);
        }
        let result = if is_among(&node, UNIFORM) {
            unify(graph, &mut node, &mut known)
        } else if is_among(&node, COMPARISONS) {
            unify(graph, &mut node, &mut known);
            Known::default()
        } else if node.is("Cast") {
            let to = node.attributes.int_or("to", 0).and_then(DType::from_onnx);
            Known { dtype: to.ok(), from_top_k: false }
        } else {
            let first = node.inputs.first().copied().flatten().filter(|_| is_among(&node, TYPE_KEEPING));
            first.map(|id| known[id.0]).unwrap_or_default()
        };
        for (position, id) in node.outputs.iter().enumerate().filter_map(|(position, id)| Some((position, (*id)?))) {
            if node.is("TopK") && position == 1 {
                known[id.0] = Known { dtype: Some(DType::I64), from_top_k: true };
            } else if result.dtype.is_some() {
                known[id.0] = result;
            }
        }
        graph.nodes.push(node);
    }
}

/// Gives the operands' common type. The type of an operand that does not come from TopK wins, and else int32.
fn unify(graph: &mut Graph, node: &mut Node, known: &mut Vec<Known>) -> Known {
    let conditions = usize::from(node.is("Where"));
    let operands: Vec<&mut ValueId> = node.inputs.iter_mut().skip(conditions).flatten().collect();
    let is_index = |each: &Known| matches!(each.dtype, Some(DType::I32 | DType::I64));
    let types = || operands.iter().map(|id| known[id.0]).filter(is_index);
    let dtype =
        types().min_by_key(|each| (each.from_top_k, each.dtype != Some(DType::I32))).and_then(|each| each.dtype);
    let common = Known { dtype, from_top_k: types().any(|each| each.from_top_k) };
    for id in operands {
        if let Some(dtype) = dtype.filter(|&dtype| known[id.0].from_top_k && known[id.0].dtype != Some(dtype)) {
            let name = format!("{}/{}/{dtype}", node.name, graph.value(*id).name);
            let converted = graph.add_value(Value { name: name.clone(), ..Value::default() });
            known.push(common);
            graph.nodes.push(cast(&name, std::mem::replace(id, converted), converted, dtype));
        }
    }
    common
}
