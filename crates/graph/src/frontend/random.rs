//! Random draws, and Dropout.

use ops::{Builder, Value};
use tensor::{DType, Dims, Error, Result, Tensor, TensorType, ensure};

use super::operator::{OnnxNode, Operator, multiple, op};
use crate::attributes::Attributes;

pub const OPERATORS: &[Operator] = &[
    drawing("Bernoulli", |b, node| ops::bernoulli(b, node.input(0)?, like_input(b, node)?, seed(node)?)),
    multiple("Dropout", dropout).taking_halves().random(),
    drawing("Multinomial", multinomial),
    drawing("RandomNormal", |b, node| normal(b, node, from_attributes(node)?)),
    drawing("RandomNormalLike", |b, node| normal(b, node, like_input(b, node)?)),
    drawing("RandomUniform", |b, node| uniform(b, node, from_attributes(node)?)),
    drawing("RandomUniformLike", |b, node| uniform(b, node, like_input(b, node)?)),
];

const fn drawing(name: &'static str, translate: fn(&mut Builder, &OnnxNode<'_>) -> Result<Value>) -> Operator {
    op(name, translate).taking_halves().random().checked_by(|attributes| dtype_or(attributes, DType::F32).map(drop))
}

fn dtype_or(attributes: &Attributes, default: DType) -> Result<DType> {
    attributes.int("dtype")?.map_or(Ok(default), DType::from_onnx)
}

fn seed(node: &OnnxNode<'_>) -> Result<ops::Seed> {
    Ok(ops::Seed::Series(node.float("seed")?.map(|seed| seed.to_bits().into())))
}

fn from_attributes(node: &OnnxNode<'_>) -> Result<TensorType> {
    let shape = node.required("shape", Attributes::ints)?;
    let dims: Option<Dims> = shape.iter().map(|&dim| usize::try_from(dim).ok()).collect();
    let dims = dims.ok_or_else(|| Error::invalid(format!("shape {shape:?} has a negative dim")))?;
    Ok(TensorType { dtype: dtype_or(node, DType::F32)?, dims })
}

fn like_input(b: &Builder, node: &OnnxNode<'_>) -> Result<TensorType> {
    let like = b.ty(node.input(0)?);
    Ok(like.with_dtype(dtype_or(node, like.dtype)?))
}

fn normal(b: &mut Builder, node: &OnnxNode<'_>, output: TensorType) -> Result<Value> {
    ops::random_normal(b, output, node.number_or("mean", 0.0)?, node.number_or("scale", 1.0)?, seed(node)?)
}

fn uniform(b: &mut Builder, node: &OnnxNode<'_>, output: TensorType) -> Result<Value> {
    ops::random_uniform(b, output, node.number_or("low", 0.0)?, node.number_or("high", 1.0)?, seed(node)?)
}

fn multinomial(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let samples = node.int_or("sample_size", 1)?;
    ensure!(samples > 0, "sample_size must be positive, not {samples}");
    ops::multinomial(
        b,
        node.input(0)?,
        ops::ClassWeights::Logarithms,
        samples as usize,
        dtype_or(node, DType::I32)?,
        seed(node)?,
    )
}

fn dropout(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Vec<Value>> {
    let x = node.input(0)?;
    if let Some(training) = node.optional(2)
        && b.known(training).map(|training| training.view().scalar_i64()).transpose()? != Some(0)
    {
        let ratio = node.optional(1).map_or_else(|| b.scalar(x, 0.5), Ok)?;
        return ops::dropout(b, x, ratio, training, ops::Seed::Series(node.int("seed")?.map(i64::cast_unsigned)))
            .map(Vec::from);
    }
    let ty = b.ty(x).clone();
    ensure!(ty.dtype.is_float(), "expected floats, not {ty}");
    if node.outputs <= 1 {
        return Ok(vec![x]);
    }
    // Only opset 12 defines the mask outside training. Before it, ONNX Runtime gives zeros.
    let kept = Tensor::scalar(if node.opset < 10 { ty.dtype } else { DType::Bool }, f64::from(node.opset >= 12))?;
    let kept = b.constant(kept);
    Ok(vec![x, ops::broadcast_to(b, kept, &ty.dims)?])
}
