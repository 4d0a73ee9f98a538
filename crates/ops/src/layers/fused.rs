//! The fused layers that ONNX Runtime's optimiser writes into a model, taken apart again.

use super::matmul::{expand_gemm, transposed_if};
use super::support::scaled;
use crate::{Attributes, Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{Dims, Error, Result};

/// Each with the names of its parameters.
const ACTIVATIONS: [(&str, &[&str]); 12] = [
    ("Relu", &[]),
    ("Tanh", &[]),
    ("Sigmoid", &[]),
    ("Softplus", &[]),
    ("Softsign", &[]),
    ("HardSwish", &[]),
    ("LeakyRelu", &["alpha"]),
    ("Elu", &["alpha"]),
    ("ThresholdedRelu", &["alpha"]),
    ("HardSigmoid", &["alpha", "beta"]),
    ("Selu", &["alpha", "gamma"]),
    ("Clip", &["min", "max"]),
];

fn activation(attributes: &Attributes) -> Result<Option<(&'static str, &'static [&'static str])>> {
    let Some(name) = attributes.text("activation")?.filter(|name| !name.is_empty()) else { return Ok(None) };
    let row = ACTIVATIONS.into_iter().find(|row| row.0 == name);
    row.map(Some).ok_or_else(|| Error::unsupported(format!("activation '{name}' is not supported")))
}

pub fn check(attributes: &Attributes) -> Result<()> {
    activation(attributes).map(drop)
}

/// FusedConv lists the activation's parameters, and FusedGemm names them.
fn finish_activated(call: &Call<'_>, mut graph: Expansion, term: Term) -> Result<Kernel> {
    let Some((op_type, parameters)) = activation(call.attributes)? else { return graph.finish(&[term]) };
    let listed = call.attributes.floats("activation_params")?.unwrap_or_default();
    let (mut inputs, mut attributes) = (vec![term], Attributes::default());
    for (index, name) in parameters.iter().enumerate() {
        match listed.get(index).copied().or(call.attributes.float(&format!("activation_{name}"))?) {
            Some(bound) if op_type == "Clip" => inputs.push(graph.scalar(term, bound.into())?),
            Some(value) => attributes = attributes.with(name, value),
            None => {
                ensure!(op_type != "Clip", "'activation_params' must hold both bounds of Clip");
            }
        }
    }
    let result = graph.apply_with(op_type, &inputs, attributes)?;
    graph.finish(&[result])
}

pub fn fused_conv(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let mut attributes = call.attributes.clone();
    attributes.0.retain(|name, _| !name.starts_with("activation"));
    let sums = graph.node("Conv", (0..3).map(|index| graph.optional(index)).collect(), attributes, 1)?[0];
    let sums = graph.plus_input(sums, 3)?;
    finish_activated(call, graph, sums)
}

pub fn fused_gemm(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let sums = expand_gemm(call, &mut graph)?;
    finish_activated(call, graph, sums)
}

pub fn fused_mat_mul(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let mut operand = |index: usize, batch_flag: &str, flag: &str| {
        let (mut term, rank) = (graph.input(index)?, call.input(index)?.rank());
        if call.attributes.flag_or(batch_flag, false)? {
            ensure!(rank > 2, "'{batch_flag}' needs an input of at least 3 dims");
            term = graph.transpose(term, &(1..rank - 1).chain([0, rank - 1]).collect::<Dims>())?;
        }
        transposed_if(&mut graph, term, call.attributes.flag_or(flag, false)?)
    };
    let operands = [operand(0, "transBatchA", "transA")?, operand(1, "transBatchB", "transB")?];
    let product = graph.apply("MatMul", &operands)?;
    let result = scaled(&mut graph, product, call.attributes.float_or("alpha", 1.0)?.into())?;
    graph.finish(&[result])
}
