//! The Cast nodes that the compiler inserts.

use graph::Attributes;
use graph::frontend::LATEST_OPSET;
use graph::{Node, ValueId};
use tensor::DType;

pub fn cast(tensor: &str, from: ValueId, to: ValueId, dtype: DType) -> Node {
    Node {
        name: format!("{tensor}/Cast"),
        op_type: "Cast".to_owned(),
        opset: LATEST_OPSET,
        inputs: vec![Some(from)],
        outputs: vec![Some(to)],
        attributes: Attributes::default().with("to", i64::from(dtype.to_onnx())),
        ..Node::default()
    }
}
