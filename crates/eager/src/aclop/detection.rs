//! Non-maximum suppression.

use ops::Value;
use ops::validate::{dims_of, sizes};
use tensor::{DType, Error, Result, Tensor};

use super::Attributes;
use super::node::{Node, Operator};
use crate::call::Call;

pub(super) const OPERATORS: &[Operator] =
    &[("BatchMultiClassNonMaxSuppression", suppress_by_class), ("NonMaxSuppressionV4", suppress)];

/// The results are the positions, padded with zeros, and their number.
fn suppress(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    let [boxes, scores, _, overlap, least] = node.first()?;
    let [limit] = sizes(&node.input_ints(b, 2)?, "max_output_size")?[..] else {
        return Err(Error::invalid("max_output_size must hold one element"));
    };
    let [count, corners] = dims_of(b.ty(boxes), "the boxes")?;
    let boxes = ops::widen(b, boxes).and_then(|boxes| ops::reshape(b, boxes, &[1, count, 1, corners]))?;
    let scores = ops::widen(b, scores).and_then(|scores| ops::reshape(b, scores, &[1, count, 1]))?;
    let results = ops::padded_non_max_suppression(b, boxes, scores, [overlap, least], [limit; 2])?;
    Ok(vec![ops::flatten(b, results[3])?, ops::reshape(b, results[4], &[])?])
}

/// The results are the boxes, the scores, the classes as floats, and the number of boxes of each image.
fn suppress_by_class(b: &mut Call, node: &Node<'_>) -> Result<Vec<Value>> {
    let [boxes, scores] = node.first()?;
    let (dtype, boxes, scores) = (b.dtype(boxes), ops::widen(b, boxes)?, ops::widen(b, scores)?);
    let [per_class, total] = ["max_size_per_class", "max_total_size"].map(|name| {
        let given = node.required(name, Attributes::int)?;
        Ok::<_, Error>(sizes(&[given], name)?[0])
    });
    let thresholds = [node.float_or("iou_threshold", 0.5)?, node.float_or("score_threshold", 0.0)?];
    let thresholds = thresholds.map(|threshold| b.constant(Tensor::vector(vec![threshold])));
    let results = ops::padded_non_max_suppression(b, boxes, scores, thresholds, [per_class?, total?])?;
    let types = [(0, dtype), (1, dtype), (2, dtype), (4, DType::I32)];
    types.into_iter().map(|(result, dtype)| ops::cast(b, results[result], dtype)).collect()
}
