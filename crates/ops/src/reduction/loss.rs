//! Loss functions.

use tensor::{DType, Dims, Result, Tensor, dispatch, ensure};

use super::reduce::{Reduction, reduce_and_squeeze};
use super::softmax::log_softmax;
use crate::elementwise::map::elementwise;
use crate::elementwise::{cast, div, equal, mul, narrow, neg, select, sub, widen};
use crate::engine::{Builder, Kernel, Value};
use crate::movement::{broadcast_to, gather_elements, index_select, reshape, squeeze, unsqueeze};
use crate::op::Op;
use crate::util::each_row;
use crate::validate::{checked_index, dims_of, expect_dims};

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

/// The weight of each label's class, or 0 for a label that is ignored. A label that is out of range fails the run.
pub fn label_weights(b: &mut Builder, labels: Value, class_weights: Value, ignore_index: i64) -> Result<Value> {
    let inputs = [cast(b, labels, DType::I64)?, widen(b, class_weights)?];
    let output = b.ty(labels).with_dtype(b.dtype(inputs[1]));
    let kernel = dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
        let weights = io.input::<T>(1);
        for (weight, &label) in io.output::<T>(0).iter_mut().zip(io.input::<i64>(0)) {
            *weight = if label == ignore_index { 0.0 } else { weights[checked_index("class", label, weights.len())?] };
        }
        Ok(())
    })))?;
    b.add(Op::Other("label_weights"), inputs, kernel)
}

/// The gradient of the scores of [`nll_loss`], which have these dims. `gradient` broadcasts to the labels. For a mean,
/// it must have been divided by the total weight.
pub fn nll_loss_backward(
    b: &mut Builder,
    [gradient, labels, class_weights]: [Value; 3],
    dims: &[usize],
    ignore_index: i64,
) -> Result<Value> {
    ensure!(dims.len() >= 2, "the scores must have a class axis, but their dims are {dims:?}");
    let label_dims = [&dims[..1], &dims[2..]].concat();
    expect_dims(b, labels, "the labels", &label_dims)?;
    expect_dims(b, class_weights, "the weights", &dims[1..2])?;
    let (weights, gradient) = (label_weights(b, labels, class_weights, ignore_index)?, widen(b, gradient)?);
    let gradient = broadcast_to(b, gradient, &label_dims)?;
    let inputs = [mul(b, gradient, weights)?, cast(b, labels, DType::I64)?];
    let output = b.ty(weights).with_dims(dims);
    let (_, classes, area) = output.around(1);
    let kernel = dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
        let (terms, labels) = (io.input::<T>(0), io.input::<i64>(1));
        each_row(io.workers, io.output::<T>(0), classes * area, 1, &|sample, scores| {
            scores.fill(0.0);
            for at in (sample * area..(sample + 1) * area).filter(|&at| labels[at] != ignore_index) {
                scores[checked_index("class", labels[at], classes)? * area + at % area] = -terms[at];
            }
            Ok(())
        })
    })))?;
    b.add(Op::Other("nll_loss_backward"), inputs, kernel)
}

/// For each row of scores, its cross entropy with a row of probabilities. Also gives `softmax(scores) - labels`.
pub fn softmax_cross_entropy(b: &mut Builder, scores: Value, labels: Value) -> Result<[Value; 2]> {
    dims_of::<2>(b.ty(scores), "the scores")?;
    let (scores, labels) = (widen(b, scores)?, widen(b, labels)?);
    let logarithms = log_softmax(b, scores, 1)?;
    let probabilities = crate::exp(b, logarithms)?;
    Ok([weighted_cross_entropy(b, logarithms, labels)?, sub(b, probabilities, labels)?])
}

/// The hinge loss of each row of scores, whose classes are the labels before the first -1. Also marks those classes.
pub fn multilabel_margin_loss(b: &mut Builder, scores: Value, labels: Value) -> Result<[Value; 2]> {
    let inputs = [widen(b, scores)?, cast(b, labels, DType::I64)?];
    let ty = b.ty(inputs[0]).clone();
    let classes = ty.dims.last().copied().unwrap_or(1);
    let fits = ty.rank() <= 2 && classes > 0 && b.ty(labels).count() == ty.count();
    ensure!(fits, "the labels {} do not fit the scores {ty}", b.ty(labels));
    let outputs = [ty.with_dims(&ty.dims[..ty.rank().saturating_sub(1)]), ty.clone()];
    let kernel = dispatch!(floats, ty.dtype, T => Ok(Kernel::new(outputs, move |io| {
        let rows = io.input::<T>(0).chunks(classes).zip(io.input::<i64>(1).chunks(classes));
        let results = io.output::<T>(0).iter_mut().zip(io.output::<T>(1).chunks_mut(classes));
        for ((scores, labels), (loss, marks)) in rows.zip(results) {
            let labels = || labels.iter().take_while(|&&label| label != -1);
            marks.fill(0.0);
            labels().try_for_each(|&label| checked_index("class", label, classes).map(|class| marks[class] = 1.0))?;
            let others = || scores.iter().zip(&*marks).filter(|(_, mark)| **mark == 0.0).map(|(score, _)| score);
            let margins = labels().flat_map(|&label| others().map(move |other| 1.0 - scores[label as usize] + other));
            *loss = margins.fold(0.0, |sum: T, margin| sum + margin.max(0.0)) / classes as T;
        }
        Ok(())
    })))?;
    let (outputs, label_dims) =
        (b.add_many(Op::Other("multilabel_margin_loss"), inputs, kernel)?, b.ty(labels).dims.clone());
    Ok([outputs[0], reshape(b, outputs[1], &label_dims)?])
}

/// The weight that the cross entropy of each row gives to each class. `smoothing` is the share that all classes get.
/// An ignored row has zeros.
pub fn smoothed_labels(
    b: &mut Builder,
    labels: Value,
    class_weights: Value,
    ignore_index: i64,
    smoothing: f64,
) -> Result<Value> {
    let inputs = [cast(b, labels, DType::I64)?, widen(b, class_weights)?];
    let ([rows], [classes]) = (dims_of(b.ty(labels), "the labels")?, dims_of(b.ty(class_weights), "the weights")?);
    let output = b.ty(inputs[1]).with_dims(&[rows, classes]);
    let kernel = dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
        let (labels, weights, share) = (io.input::<i64>(0), io.input::<T>(1), (smoothing / classes as f64) as T);
        each_row(io.workers, io.output::<T>(0), classes, 1, &|index, row| {
            let label = Some(labels[index]).filter(|&label| label != ignore_index);
            row.iter_mut().zip(weights).for_each(|(term, weight)| *term = label.map_or(0.0, |_| share * weight));
            if let Some(class) = label.map(|label| checked_index("class", label, classes)).transpose()? {
                row[class] += (1.0 - smoothing) as T * weights[class];
            }
            Ok(())
        })
    })))?;
    b.add(Op::Other("smoothed_labels"), inputs, kernel)
}

/// For each row, minus the sum of its log-probabilities times their weights. A class of weight 0 may be impossible.
pub fn weighted_cross_entropy(b: &mut Builder, logarithms: Value, weights: Value) -> Result<Value> {
    let terms = elementwise!(b, Op::Other("cross_entropy"), floats, |logarithms: T, weights: T| {
        if weights == 0.0 { 0.0 } else { -logarithms * weights }
    })?;
    reduce_and_squeeze(b, terms, Reduction::Sum, &[1])
}
