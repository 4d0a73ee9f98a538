//! Layers on 8-bit integers, with those that ONNX Runtime's quantiser writes into a model.

use ops::validate::{checked_size, expect_dims, expect_dtype};
use ops::{BitCoding, Builder, IntegerOperand, Quantization, Reduction, Value};
use tensor::{DType, Error, Result, ensure};

use super::operator::{OnnxNode, Operator, op};
use super::shapes;
use super::spatial::{average_pool, conv_options};
use crate::attributes::Attributes;

pub const OPERATORS: &[Operator] = &[
    op("ConvInteger", |b, node| integer_conv(b, node, [1, 3])),
    op("DynamicQuantizeMatMul", dynamic_quantize_matmul).microsoft(),
    op("MatMulInteger", |b, node| ops::integer_matmul(b, operand(node, [0, 2])?, operand(node, [1, 3])?, [false; 2])),
    op("MatMulIntegerToFloat", matmul_integer_to_float).microsoft(),
    op("Pack", |b, node| {
        let word = node.int("output_type")?.map_or(Ok(DType::U8), DType::from_onnx)?;
        ops::pack_bits(b, node.input(0)?, node.axis_or(b, -1)?, bit_coding(node)?, word)
    }),
    op("QGemm", gemm).microsoft(),
    op("QLinearAdd", |b, node| binary(b, node, ops::add)).microsoft(),
    op("QLinearAveragePool", |b, node| unary(b, node, |b, x| average_pool(b, node, x))).microsoft(),
    op("QLinearConcat", concat).microsoft(),
    op("QLinearConv", conv),
    op("QLinearGlobalAveragePool", |b, node| unary(b, node, |b, x| ops::global_pool(b, x, Reduction::Mean)))
        .microsoft(),
    op("QLinearLeakyRelu", |b, node| unary(b, node, |b, x| ops::leaky_relu(b, x, node.number_or("alpha", 0.01)?)))
        .microsoft(),
    op("QLinearMatMul", matmul),
    op("QLinearMul", |b, node| binary(b, node, ops::mul)).microsoft(),
    op("QLinearSigmoid", |b, node| unary(b, node, ops::sigmoid)).microsoft(),
    op("QLinearSoftmax", |b, node| unary(b, node, |b, x| softmax(b, node, x))).microsoft(),
    op("QLinearWhere", select).microsoft(),
    op("Unpack", |b, node| {
        let (axis, coding) = (node.axis_or(b, -1)?, bit_coding(node)?);
        let count = checked_size("count", b.contents(node.input(1)?)?.view().scalar_i64()?, 0)?;
        ops::unpack_bits(b, node.input(0)?, axis, coding, count)
    }),
];

fn bit_coding(attributes: &Attributes) -> Result<BitCoding> {
    let coding = match (attributes.int("bits")?, attributes.int("radix")?, attributes.int("group_size")?) {
        (Some(bits @ 1..=8), None, None) => BitCoding::new(1 << bits, 1),
        (None, Some(radix), Some(group)) => BitCoding::new(radix, group),
        _ => None,
    };
    let advice = "give 'bits' from 1 to 8, or 'radix' from 2 to 256 and a 'group_size' that fits 63 bits";
    coding.ok_or_else(|| Error::invalid(advice))
}

fn operand(node: &OnnxNode<'_>, [values, zero_point]: [usize; 2]) -> Result<IntegerOperand> {
    Ok(IntegerOperand { values: node.input(values)?, zero_point: node.optional(zero_point) })
}

fn integer_conv(b: &mut Builder, node: &OnnxNode<'_>, weights: [usize; 2]) -> Result<Value> {
    ops::integer_convolution(b, operand(node, [0, 2])?, operand(node, weights)?, conv_options(node)?)
}

/// A scale as float32, shaped to vary along one axis of the sums.
fn aligned_scale(b: &mut Builder, scale: Value, sums: Value, axis: usize) -> Result<Value> {
    let scale = ops::cast(b, scale, DType::F32)?;
    ops::align_parameter(b, scale, sums, axis)
}

/// The scale of a product's sums. `axes` are those of the sums along which each operand's scale may vary.
fn product_scale(b: &mut Builder, sums: Value, scales: [Value; 2], axes: [usize; 2]) -> Result<Value> {
    let (left, right) = (aligned_scale(b, scales[0], sums, axes[0])?, aligned_scale(b, scales[1], sums, axes[1])?);
    ops::mul(b, left, right)
}

fn matrix_axes(b: &Builder, x: Value) -> [usize; 2] {
    [2, 1].map(|back| b.rank(x).saturating_sub(back))
}

fn to_real(b: &mut Builder, sums: Value, scale: Value) -> Result<Value> {
    let sums = ops::cast(b, sums, DType::F32)?;
    ops::mul(b, sums, scale)
}

/// Quantises sums of unit `scale` with the scale at input `output` and the zero point after it.
fn requantize(b: &mut Builder, node: &OnnxNode<'_>, sums: Value, scale: Value, output: usize) -> Result<Value> {
    let output_scale = aligned_scale(b, node.input(output)?, sums, matrix_axes(b, sums)[0])?;
    let multiplier = ops::div(b, scale, output_scale)?;
    let (steps, zero_point) = (to_real(b, sums, multiplier)?, node.input(output + 1)?);
    ensure!(b.ty(zero_point).count() == 1, "the output must have a single zero point");
    let by = Quantization::new(b.scalar(steps, 1.0)?, Some(zero_point));
    ops::quantize(b, steps, by, b.dtype(zero_point))
}

fn conv(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let (sums, bias) = (integer_conv(b, node, [3, 5])?, node.optional(8));
    let has_single_scales = b.ty(node.input(1)?).count() == 1 && b.ty(node.input(6)?).count() == 1;
    ensure!(has_single_scales, "the input and output must have single scales");
    expect_dims(b, bias, "the bias", &[b.dims(sums)[1]])?;
    expect_dtype(b, bias, "the bias", DType::I32)?;
    let bias = bias.map(|bias| ops::align_parameter(b, bias, sums, 1)).transpose()?;
    let sums = ops::add_optional(b, sums, bias)?;
    let scale = product_scale(b, sums, [node.input(1)?, node.input(4)?], [1, 1])?;
    requantize(b, node, sums, scale, 6)
}

fn matmul(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let sums = ops::integer_matmul(b, operand(node, [0, 2])?, operand(node, [3, 5])?, [false; 2])?;
    let scale = product_scale(b, sums, [node.input(1)?, node.input(4)?], matrix_axes(b, sums))?;
    requantize(b, node, sums, scale, 6)
}

fn gemm(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let (left, right) = (b.ty(node.input(0)?), b.ty(node.input(3)?));
    ensure!(left.rank() == 2 && right.rank() == 2, "{left} and {right} must be matrices");
    expect_dtype(b, node.optional(6), "C", DType::I32)?;
    let transposed = [node.flag_or("transA", false)?, node.flag_or("transB", false)?];
    let sums = ops::integer_matmul(b, operand(node, [0, 2])?, operand(node, [3, 5])?, transposed)?;
    let sums = ops::add_optional(b, sums, node.optional(6))?;
    let scale = product_scale(b, sums, [node.input(1)?, node.input(4)?], [0, 1])?;
    let scale = ops::scale(b, scale, node.number_or("alpha", 1.0)?)?;
    if node.optional(7).is_some() { requantize(b, node, sums, scale, 7) } else { to_real(b, sums, scale) }
}

fn real_product(
    b: &mut Builder,
    [x, y]: [IntegerOperand; 2],
    scales: [Value; 2],
    bias: Option<Value>,
) -> Result<Value> {
    let sums = ops::integer_matmul(b, x, y, [false; 2])?;
    let scale = product_scale(b, sums, scales, matrix_axes(b, sums))?;
    let product = to_real(b, sums, scale)?;
    ops::add_optional(b, product, bias)
}

fn matmul_integer_to_float(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let operands = [operand(node, [0, 4])?, operand(node, [1, 5])?];
    real_product(b, operands, [node.input(2)?, node.input(3)?], node.optional(6))
}

fn dynamic_quantize_matmul(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let [values, scale, zero_point] = ops::dynamic_quantize(b, node.input(0)?)?;
    let operands = [IntegerOperand { values, zero_point: Some(zero_point) }, operand(node, [1, 3])?];
    real_product(b, operands, [scale, node.input(2)?], node.optional(4))
}

/// The scale at input `scale`, and the zero point after it.
fn quantization(node: &OnnxNode<'_>, scale: usize) -> Result<Quantization> {
    Ok(Quantization::new(node.input(scale)?, node.optional(scale + 1)))
}

/// Dequantises input `index` with the two inputs after it.
fn dequantized(b: &mut Builder, node: &OnnxNode<'_>, index: usize) -> Result<Value> {
    ops::dequantize(b, node.input(index)?, quantization(node, index + 1)?)
}

/// Quantises with the inputs from `scale` on. Without a zero point, the result has the type of input `like`.
fn quantized(b: &mut Builder, node: &OnnxNode<'_>, x: Value, scale: usize, like: usize) -> Result<Value> {
    let by = quantization(node, scale)?;
    ops::quantize(b, x, by, b.dtype(by.zero_point.unwrap_or(node.input(like)?)))
}

fn binary(
    b: &mut Builder,
    node: &OnnxNode<'_>,
    operator: fn(&mut Builder, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let (x, y) = (dequantized(b, node, 0)?, dequantized(b, node, 3)?);
    let result = operator(b, x, y)?;
    quantized(b, node, result, 6, 0)
}

fn unary(
    b: &mut Builder,
    node: &OnnxNode<'_>,
    operator: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<Value> {
    let x = dequantized(b, node, 0)?;
    let result = if node.flag_or("channels_last", false)? && b.rank(x) > 2 {
        let x = ops::move_axis(b, x, b.rank(x) - 1, 1)?;
        let y = operator(b, x)?;
        ops::move_axis(b, y, 1, b.rank(y) - 1)?
    } else {
        operator(b, x)?
    };
    quantized(b, node, result, 3, 0)
}

fn softmax(b: &mut Builder, node: &OnnxNode<'_>, x: Value) -> Result<Value> {
    let (dims, (outer, size, inner)) = (b.ty(x).dims.clone(), b.ty(x).around(node.axis_or(b, -1)?));
    let flattens = node.int_or("opset", 13)? < 13;
    let x = ops::reshape(b, x, &if flattens { [outer, size * inner, 1] } else { [outer, size, inner] })?;
    let y = ops::softmax(b, x, 1)?;
    ops::reshape(b, y, &dims)
}

fn concat(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let parts = (2..node.inputs.len().max(3)).step_by(3).map(|index| dequantized(b, node, index).map(Some));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let joined = shapes::concat(b, &OnnxNode { inputs: &parts, ..*node })?;
    quantized(b, node, joined, 0, 2)
}

fn select(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let (x, y) = (dequantized(b, node, 1)?, dequantized(b, node, 4)?);
    let chosen = ops::select(b, node.input(0)?, x, y)?;
    quantized(b, node, chosen, 7, 1)
}
