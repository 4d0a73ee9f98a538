//! Loss functions.

use tensor::{DType, Dims, Result, Tensor, ensure};

use super::reduce::{Reduction, reduce_and_squeeze};
use crate::elementwise::{cast, div, equal, mul, narrow, neg, select, widen};
use crate::engine::{Builder, Value};
use crate::movement::{gather_elements, index_select, squeeze, unsqueeze};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LossReduction {
    None,
    Sum,
    /// The sum, divided by the total weight of the labels.
    Mean,
}

/// The negative log-likelihood of the labels. The scores are log-probabilities, with the classes along axis 1.
pub fn nll_loss(
    b: &mut Builder,
    [scores, labels]: [Value; 2],
    class_weights: Option<Value>,
    ignore_index: i64,
    reduction: LossReduction,
) -> Result<Value> {
    let (ty, label_ty) = (b.ty(scores).clone(), b.ty(labels));
    ensure!(ty.dtype.is_float() && ty.rank() >= 2, "the scores must be floats by class, not {ty}");
    let mut dims = ty.dims.clone();
    let classes = dims.remove(1);
    ensure!(label_ty.dtype.is_integer() && label_ty.dims == dims, "the labels {label_ty} do not fit the scores {ty}");
    ensure!(class_weights.is_none_or(|weights| b.dims(weights) == [classes]), "expected {classes} weights");

    let (scores, labels) = (widen(b, scores)?, cast(b, labels, DType::I64)?);
    let ignore_index = b.constant(Tensor::new(&[], vec![ignore_index]));
    let ignored = equal(b, labels, ignore_index)?;
    let zero_if_ignored = |b: &mut Builder, value| {
        let zero = b.scalar(value, 0.0)?;
        select(b, ignored, zero, value)
    };
    let labels = zero_if_ignored(b, labels)?;
    let weights = match class_weights {
        Some(weights) => widen(b, weights).and_then(|weights| index_select(b, weights, labels, 0))?,
        None => b.scalar(scores, 1.0)?,
    };
    let (weights, indices) = (zero_if_ignored(b, weights)?, unsqueeze(b, labels, 1)?);
    let picked = gather_elements(b, scores, indices, 1)?;
    let picked = squeeze(b, picked, 1)?;
    let negated = neg(b, picked)?;
    let negated = zero_if_ignored(b, negated)?;
    let losses = mul(b, negated, weights)?;

    let mut total = |value| reduce_and_squeeze(b, value, Reduction::Sum, &Dims::from_iter(0..dims.len()));
    let loss = match reduction {
        LossReduction::None => losses,
        LossReduction::Sum => total(losses)?,
        LossReduction::Mean => {
            let (sum, weight) = (total(losses)?, total(weights)?);
            div(b, sum, weight)?
        }
    };
    narrow(b, loss, ty.dtype)
}
