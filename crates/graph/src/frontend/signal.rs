//! Fourier transforms, their windows, and the mel filter bank.

use ops::validate::checked_size;
use ops::{Builder, Value};
use tensor::{DType, Result, ensure};

use super::operator::{OnnxNode, Operator, op};

pub const OPERATORS: &[Operator] = &[
    op("BlackmanWindow", |b, node| cosine_window(b, node, [0.42, -0.5, 0.08])),
    op("DFT", dft),
    op("HammingWindow", hamming_window),
    op("HannWindow", |b, node| cosine_window(b, node, [0.5, -0.5, 0.0])),
    op("MelWeightMatrix", mel_weight_matrix).taking_halves(),
    op("STFT", stft),
];

/// A scalar input that decides a shape.
fn size(b: &Builder, input: Value, name: &str, least: usize) -> Result<usize> {
    checked_size(name, b.contents(input)?.view().scalar_i64()?, least)
}

fn output_dtype(node: &OnnxNode<'_>) -> Result<DType> {
    let dtype = DType::from_onnx(node.int_or("output_datatype", 1)?)?;
    ensure!(dtype != DType::Bool, "'output_datatype' cannot be bool");
    Ok(dtype)
}

fn dft(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let (x, inverse, onesided) = (node.input(0)?, node.flag_or("inverse", false)?, node.flag_or("onesided", false)?);
    let axis = match node.optional(2) {
        Some(axis) => b.ty(x).axis(b.contents(axis)?.view().scalar_i64()?)?,
        None => node.axis_or(b, if node.opset < 20 { 1 } else { -2 })?,
    };
    let length = node.optional(1).map(|length| size(b, length, "dft_length", 1)).transpose()?;
    ops::dft(b, x, axis, length, inverse, onesided)
}

fn stft(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let step = size(b, node.input(1)?, "frame_step", 1)?;
    let length = node.optional(3).map(|length| size(b, length, "frame_length", 1)).transpose()?;
    ops::stft(b, node.input(0)?, node.optional(2), step, length, node.flag_or("onesided", true)?)
}

fn cosine_window(b: &mut Builder, node: &OnnxNode<'_>, weights: [f64; 3]) -> Result<Value> {
    let size = size(b, node.input(0)?, "size", 0)?;
    ops::cosine_window(b, output_dtype(node)?, size, node.flag_or("periodic", true)?, weights)
}

fn hamming_window(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let (alpha, beta) = if node.opset < 29 { (25.0 / 46.0, 21.0 / 46.0) } else { (0.54, 0.46) };
    let weight = |name: &str, default: f64| node.float(name).map(|value| value.map_or(default, f64::from));
    cosine_window(b, node, [weight("alpha", alpha)?, -weight("beta", beta)?, 0.0])
}

fn mel_weight_matrix(b: &mut Builder, node: &OnnxNode<'_>) -> Result<Value> {
    let [bands, length, frequencies @ ..] = node.first::<5>()?;
    let (bands, length) = (size(b, bands, "num_mel_bins", 0)?, size(b, length, "dft_length", 0)?);
    ops::mel_filter_bank(b, output_dtype(node)?, bands, length, frequencies)
}
