//! The operators that ONNX Runtime's quantiser writes into a model.

use super::quantized::{along, integer_product, matrix_axes, product_scale, requantize};
use super::support::{concat, expect_dtype, scaled};
use crate::{Attributes, Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Dims, Result};

/// Of input `index`, whose scale and zero point are the two inputs after it.
fn dequantized(graph: &mut Expansion, index: usize) -> Result<Term> {
    let inputs = vec![Some(graph.input(index)?), Some(graph.input(index + 1)?), graph.optional(index + 2)];
    Ok(graph.node("DequantizeLinear", inputs, Attributes::default(), 1)?[0])
}

/// Quantises to the type of input `like`, with the scale at input `scale` and the zero point after it.
fn finish_quantized(mut graph: Expansion, term: Term, scale: usize, like: usize) -> Result<Kernel> {
    let zero_point = graph.optional(scale + 1).map_or_else(|| graph.scalar(graph.input(like)?, 0.0), Ok)?;
    let result = graph.apply("QuantizeLinear", &[term, graph.input(scale)?, zero_point])?;
    graph.finish(&[result])
}

fn binary(call: &Call<'_>, op_type: &'static str) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let operands = [dequantized(&mut graph, 0)?, dequantized(&mut graph, 3)?];
    let result = graph.apply(op_type, &operands)?;
    finish_quantized(graph, result, 6, 0)
}

fn unary(call: &Call<'_>, op_type: &'static str) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let (mut term, rank) = (dequantized(&mut graph, 0)?, call.input(0)?.rank());
    let channels_last = call.attributes.flag_or("channels_last", false)? && rank > 2;
    if channels_last {
        term = graph.transpose(term, &[0, rank - 1].into_iter().chain(1..rank - 1).collect::<Dims>())?;
    }
    term = graph.apply_with(op_type, &[term], call.attributes.clone())?;
    if channels_last {
        term = graph.transpose(term, &[0].into_iter().chain(2..rank).chain([1]).collect::<Dims>())?;
    }
    finish_quantized(graph, term, 3, 0)
}

pub fn add(call: &Call<'_>) -> Result<Kernel> {
    binary(call, "Add")
}

pub fn mul(call: &Call<'_>) -> Result<Kernel> {
    binary(call, "Mul")
}

pub fn sigmoid(call: &Call<'_>) -> Result<Kernel> {
    unary(call, "Sigmoid")
}

pub fn leaky_relu(call: &Call<'_>) -> Result<Kernel> {
    unary(call, "LeakyRelu")
}

pub fn average_pool(call: &Call<'_>) -> Result<Kernel> {
    unary(call, "AveragePool")
}

pub fn global_average_pool(call: &Call<'_>) -> Result<Kernel> {
    unary(call, "GlobalAveragePool")
}

pub fn softmax(call: &Call<'_>) -> Result<Kernel> {
    let (mut graph, input) = (Expansion::new(call), call.input(0)?);
    let (outer, size, inner) = input.around(input.axis(call.attributes.int_or("axis", -1)?)?);
    let flattens = call.attributes.int_or("opset", 13)? < 13;
    let values = dequantized(&mut graph, 0)?;
    let values = graph.reshape(values, &if flattens { [outer, size * inner, 1] } else { [outer, size, inner] })?;
    let shares = graph.apply_with("Softmax", &[values], Attributes::default().with("axis", 1))?;
    let shares = graph.reshape(shares, &input.dims)?;
    finish_quantized(graph, shares, 3, 0)
}

pub fn concatenate(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let parts = (2..call.inputs.len().max(3)).step_by(3).map(|index| dequantized(&mut graph, index));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let joined = concat(&mut graph, &parts, call.attributes.required("axis", Attributes::int)?)?;
    finish_quantized(graph, joined, 0, 2)
}

pub fn select(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let operands = [graph.input(0)?, dequantized(&mut graph, 1)?, dequantized(&mut graph, 4)?];
    let chosen = graph.apply("Where", &operands)?;
    finish_quantized(graph, chosen, 7, 1)
}

pub fn gemm(call: &Call<'_>) -> Result<Kernel> {
    let (left, right) = (call.input(0)?, call.input(3)?);
    ensure!(left.rank() == 2 && right.rank() == 2, "{left} and {right} must be matrices");
    expect_dtype(call, 6, "C", DType::I32)?;
    let mut graph = Expansion::new(call);
    let transposed = [call.attributes.flag_or("transA", false)?, call.attributes.flag_or("transB", false)?];
    let sums = integer_product(call, &mut graph, [0, 2], [3, 5], transposed)?;
    let sums = graph.plus_input(sums, 6)?;
    let scale = product_scale(&mut graph, sums, [1, 4], [0, 1])?;
    let scale = scaled(&mut graph, scale, call.attributes.float_or("alpha", 1.0)?.into())?;
    let result = match call.optional(7) {
        Some(_) => requantize(&mut graph, sums, scale, 7)?,
        None => to_real(&mut graph, sums, scale)?,
    };
    graph.finish(&[result])
}

fn to_real(graph: &mut Expansion, sums: Term, scale: Term) -> Result<Term> {
    let sums = graph.cast(sums, DType::F32)?;
    graph.apply("Mul", &[sums, scale])
}

pub fn mat_mul_integer_to_float(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let sums = integer_product(call, &mut graph, [0, 4], [1, 5], [false; 2])?;
    let axes = matrix_axes(&graph, sums);
    let scale = product_scale(&mut graph, sums, [2, 3], axes)?;
    let product = to_real(&mut graph, sums, scale)?;
    let result = graph.plus_input(product, 6)?;
    graph.finish(&[result])
}

pub fn dynamic_quantize_mat_mul(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let left = graph.node("DynamicQuantizeLinear", vec![Some(graph.input(0)?)], Attributes::default(), 3)?;
    let inputs = vec![Some(left[0]), graph.optional(1), Some(left[2]), graph.optional(3)];
    let sums = graph.node("MatMulInteger", inputs, Attributes::default(), 1)?[0];
    let (dims, [_, columns], right_scale) = (graph.ty(sums).dims.clone(), matrix_axes(&graph, sums), graph.input(2)?);
    let right_scale = along(&mut graph, right_scale, &dims, columns)?;
    let scale = graph.apply("Mul", &[left[1], right_scale])?;
    let product = to_real(&mut graph, sums, scale)?;
    let result = graph.plus_input(product, 4)?;
    graph.finish(&[result])
}
