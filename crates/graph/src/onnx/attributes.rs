//! ONNX attributes other than graphs.

use bytes::Bytes;

use super::external::ExternalData;
use super::limits::ExpansionBudget;
use super::proto::{AttributeProto, AttributeType};
use super::tensors;
use crate::attributes::Attribute;
use sys::encoding::escape_invalid;
use tensor::{Error, Result};

pub fn convert(proto: AttributeProto, external: &mut ExternalData, budget: &mut ExpansionBudget) -> Result<Attribute> {
    let text = |bytes: &Bytes| escape_invalid(bytes).into_owned();
    Ok(match kind(&proto) {
        AttributeType::Float => proto.f.unwrap_or_default().into(),
        AttributeType::Int => proto.i.unwrap_or_default().into(),
        AttributeType::String => text(&proto.s.unwrap_or_default()).into(),
        AttributeType::Tensor => tensors::dense(proto.t.unwrap_or_default(), external, budget)?.into(),
        AttributeType::Floats => proto.floats.into(),
        AttributeType::Ints => proto.ints.into(),
        AttributeType::Strings => Attribute::Texts(proto.strings.iter().map(text).collect()),
        AttributeType::SparseTensor => {
            tensors::sparse(proto.sparse_tensor.unwrap_or_default(), external, budget)?.into()
        }
        AttributeType::Undefined => return Err(Error::unsupported("attributes of its kind are not supported")),
    })
}

/// The oldest files state no kind, and leave it to the field that is present.
fn kind(proto: &AttributeProto) -> AttributeType {
    let present = [
        (proto.r#type != 0, proto.r#type()),
        (proto.f.is_some(), AttributeType::Float),
        (proto.i.is_some(), AttributeType::Int),
        (proto.s.is_some(), AttributeType::String),
        (proto.t.is_some(), AttributeType::Tensor),
        (!proto.floats.is_empty(), AttributeType::Floats),
        (!proto.strings.is_empty(), AttributeType::Strings),
    ];
    present.iter().find(|(found, _)| *found).map_or(AttributeType::Ints, |&(_, kind)| kind)
}
