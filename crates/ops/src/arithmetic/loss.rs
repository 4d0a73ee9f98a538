//! The loss operators, expressed through others.

use crate::{Attributes, Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Result, Tensor};

pub fn check_reduction(attributes: &Attributes) -> Result<()> {
    let reduction = attributes.text_or("reduction", "mean")?;
    let known = matches!(reduction, "none" | "sum" | "mean");
    ensure!(known, "reduction must be 'none', 'sum' or 'mean', not '{reduction}'");
    Ok(())
}

pub fn negative_log_likelihood(call: &Call<'_>) -> Result<Kernel> {
    let mut steps = Expansion::new(call);
    let log_probabilities = steps.input(0)?;
    let loss = likelihood_loss(call, &mut steps, log_probabilities)?;
    steps.finish(&[loss])
}

pub fn softmax_cross_entropy(call: &Call<'_>) -> Result<Kernel> {
    let mut steps = Expansion::new(call);
    let log_probabilities =
        steps.apply_with("LogSoftmax", &[steps.input(0)?], Attributes::default().with("axis", 1))?;
    let loss = likelihood_loss(call, &mut steps, log_probabilities)?;
    steps.finish(&[loss, log_probabilities][..call.outputs.clamp(1, 2)])
}

fn likelihood_loss(call: &Call<'_>, steps: &mut Expansion, log_probabilities: Term) -> Result<Term> {
    let (scores, labels) = (call.input(0)?, call.input(1)?);
    ensure!(scores.dtype.is_float() && scores.rank() >= 2, "the scores must be floats by class, not {scores}");
    let (mut one_class, mut no_class) = (scores.dims.clone(), scores.dims.clone());
    one_class[1] = 1;
    let classes = no_class.remove(1);
    ensure!(labels.dtype.is_integer() && labels.dims == no_class, "the labels {labels} do not fit the scores {scores}");
    ensure!(call.optional(2).is_none_or(|weights| weights.dims[..] == [classes]), "expected {classes} weights");

    let labels = steps.cast(steps.input(1)?, DType::I64)?;
    let ignored = steps.constant(Tensor::new(&[], vec![call.attributes.int_or("ignore_index", i64::MIN)?]));
    let ignored = steps.apply("Equal", &[labels, ignored])?;
    let zero_if_ignored = |steps: &mut Expansion, term| {
        let zero = steps.scalar(term, 0.0)?;
        steps.apply("Where", &[ignored, zero, term])
    };
    let labels = zero_if_ignored(steps, labels)?;
    let weights = match steps.optional(2) {
        Some(by_class) => steps.apply("Gather", &[by_class, labels])?,
        None => steps.scalar(log_probabilities, 1.0)?,
    };
    let weights = zero_if_ignored(steps, weights)?;
    let indexes = steps.reshape(labels, &one_class)?;
    let picked =
        steps.apply_with("GatherElements", &[log_probabilities, indexes], Attributes::default().with("axis", 1))?;
    let picked = steps.reshape(picked, &no_class)?;
    let negated = steps.apply("Neg", &[picked])?;
    let negated = zero_if_ignored(steps, negated)?;
    let losses = steps.apply("Mul", &[negated, weights])?;

    let mut total = |term| steps.apply_with("ReduceSum", &[term], Attributes::default().with("keepdims", 0));
    match call.attributes.text_or("reduction", "mean")? {
        "none" => Ok(losses),
        "sum" => total(losses),
        _ => {
            let totals = [total(losses)?, total(weights)?];
            steps.apply("Div", &totals)
        }
    }
}
