//! Convolutions and matrix products of 8-bit integers.
//!
//! They run on the floating-point kernels, and are still exact: float32 holds every integer up to 2^24, and is used
//! only where the weights show that no partial sum can pass that. Otherwise the sums are taken in float64.

use super::matmul::transposed_if;
use super::support::{expect_dims, expect_dtype};
use crate::{Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Dims, Result, Tensor, broadcast_dims};

/// The most that an 8-bit value differs from its zero point.
const SPREAD: usize = 255;
const EXACT_IN_FLOAT32: usize = 1 << 24;

/// The numbers of a call's inputs that make one operand.
#[derive(Clone, Copy)]
struct Quantized {
    values: usize,
    zero_point: usize,
    /// Along which the zero point may vary.
    axis: usize,
}

impl Quantized {
    fn centred(self, graph: &mut Expansion, dtype: DType) -> Result<Term> {
        let input = graph.input(self.values)?;
        let ty = graph.ty(input).clone();
        ensure!(matches!(ty.dtype, DType::I8 | DType::U8), "input {} must be int8 or uint8, not {ty}", self.values);
        let values = graph.cast(input, dtype)?;
        let Some(zero_point) = graph.optional(self.zero_point) else { return Ok(values) };
        ensure!(graph.ty(zero_point).dtype == ty.dtype, "the zero point of {ty} cannot be {}", graph.ty(zero_point));
        let zero_point = graph.cast(zero_point, dtype)?;
        let zero_point = along(graph, zero_point, &ty.dims, self.axis)?;
        graph.apply("Sub", &[values, zero_point])
    }

    /// The type in which products with these weights, `depth` to a sum, add up exactly.
    fn exact_dtype(self, call: &Call<'_>, depth: usize) -> DType {
        let load = if depth <= EXACT_IN_FLOAT32 / (SPREAD * SPREAD) { Some(0) } else { self.heaviest_channel(call) };
        if load.is_some_and(|load| load <= EXACT_IN_FLOAT32 / SPREAD) { DType::F32 } else { DType::F64 }
    }

    /// The largest sum of one channel's weights of one sign, if they are known.
    fn heaviest_channel(self, call: &Call<'_>) -> Option<usize> {
        let weights =
            call.known(self.values).filter(|weights| weights.dtype().size() == 1 && weights.ty().count() > 0)?;
        let zero_points = match call.optional(self.zero_point) {
            Some(_) => call.known(self.zero_point).filter(|zero| zero.dtype() == weights.dtype())?.bytes(),
            None => &[0],
        };
        let (_, channels, inner) = weights.ty().around(self.axis);
        if weights.dims().len() < 2 || ![1, channels].contains(&zero_points.len()) {
            return None;
        }
        // Flipping the sign bit orders signed bytes as unsigned ones, and keeps their differences.
        let flip = if weights.dtype() == DType::I8 { 0x80 } else { 0 };
        let zero_points: Vec<u8> = zero_points.iter().map(|zero| zero ^ flip).cycle().take(channels).collect();
        let mut sums = vec![(0, 0); channels];
        for block in weights.bytes().chunks(channels * inner) {
            for ((run, &zero), (above, below)) in block.chunks(inner).zip(&zero_points).zip(&mut sums) {
                for weight in run {
                    *above += usize::from((weight ^ flip).saturating_sub(zero));
                    *below += usize::from(zero.saturating_sub(weight ^ flip));
                }
            }
        }
        sums.into_iter().map(|(above, below)| above.max(below)).max()
    }
}

/// Shapes a scale or zero point to broadcast over `dims`. A vector runs along `axis`.
pub(super) fn along(graph: &mut Expansion, parameter: Term, dims: &[usize], axis: usize) -> Result<Term> {
    let ty = graph.ty(parameter).clone();
    let mut shape = if ty.count() == 1 { Dims::new() } else { ty.dims.clone() };
    if shape.len() == 1 {
        shape.resize(dims.len().saturating_sub(axis).max(1), 1);
    }
    let fits = broadcast_dims(&shape, dims).is_ok_and(|joint| joint[..] == *dims);
    ensure!(fits, "a scale or zero point of {ty} does not fit values of dims {dims:?}");
    graph.reshape(parameter, &shape)
}

/// The int32 product of two operands, each given as the input numbers of its values and its zero point.
pub(super) fn integer_product(
    call: &Call<'_>,
    graph: &mut Expansion,
    left: [usize; 2],
    right: [usize; 2],
    transposed: [bool; 2],
) -> Result<Term> {
    let (left_type, right_type) = (call.input(left[0])?, call.input(right[0])?);
    ensure!(left_type.rank() > 0 && right_type.rank() > 0, "cannot multiply {left_type} by {right_type}");
    let rows = left_type.rank().saturating_sub(2 - usize::from(transposed[0]));
    let columns = right_type.rank().saturating_sub(1 + usize::from(transposed[1]));
    let left = Quantized { values: left[0], zero_point: left[1], axis: rows };
    let right = Quantized { values: right[0], zero_point: right[1], axis: columns };
    let dtype =
        right.exact_dtype(call, left_type.dims[left_type.rank().saturating_sub(1 + usize::from(transposed[0]))]);
    let (left, right) = (left.centred(graph, dtype)?, right.centred(graph, dtype)?);
    let operands = [transposed_if(graph, left, transposed[0])?, transposed_if(graph, right, transposed[1])?];
    let sums = graph.apply("MatMul", &operands)?;
    graph.cast(sums, DType::I32)
}

fn integer_conv(call: &Call<'_>, graph: &mut Expansion, image: [usize; 2], weights: [usize; 2]) -> Result<Term> {
    let ty = call.input(weights[0])?;
    ensure!(ty.rank() > 2, "the weights must have at least 3 dims, but are {ty}");
    ensure!(call.optional(image[1]).is_none_or(|zero| zero.count() == 1), "the input must have a single zero point");
    let image = Quantized { values: image[0], zero_point: image[1], axis: 1 };
    let weights = Quantized { values: weights[0], zero_point: weights[1], axis: 0 };
    let dtype = weights.exact_dtype(call, ty.around(0).2);
    let operands = [image.centred(graph, dtype)?, weights.centred(graph, dtype)?];
    // The attribute rules out methods that round, such as Winograd's.
    let sums = graph.apply_with("Conv", &operands, call.attributes.clone().with("exact", 1))?;
    graph.cast(sums, DType::I32)
}

/// What one unit of a product is worth. `axes` are those of the product that each input scale may vary along.
pub(super) fn product_scale(graph: &mut Expansion, sums: Term, scales: [usize; 2], axes: [usize; 2]) -> Result<Term> {
    let dims = graph.ty(sums).dims.clone();
    let mut scale = |side: usize| {
        let scale = graph.cast(graph.input(scales[side])?, DType::F32)?;
        along(graph, scale, &dims, axes[side])
    };
    let scales = [scale(0)?, scale(1)?];
    graph.apply("Mul", &scales)
}

pub(super) fn matrix_axes(graph: &Expansion, term: Term) -> [usize; 2] {
    [2, 1].map(|back| graph.ty(term).rank().saturating_sub(back))
}

/// Quantises sums of unit `scale` with the scale at input `output` and the zero point after it.
pub(super) fn requantize(graph: &mut Expansion, sums: Term, scale: Term, output: usize) -> Result<Term> {
    let (dims, [rows, _]) = (graph.ty(sums).dims.clone(), matrix_axes(graph, sums));
    let output_scale = graph.cast(graph.input(output)?, DType::F32)?;
    let output_scale = along(graph, output_scale, &dims, rows)?;
    let multiplier = graph.apply("Div", &[scale, output_scale])?;
    let sums = graph.cast(sums, DType::F32)?;
    let steps = graph.apply("Mul", &[sums, multiplier])?;
    let zero_point = graph.input(output + 1)?;
    ensure!(graph.ty(zero_point).count() == 1, "the output must have a single zero point");
    let (one, zero_point) = (graph.constant(Tensor::new(&[], vec![1f32])), graph.reshape(zero_point, &[])?);
    graph.apply("QuantizeLinear", &[steps, one, zero_point])
}

pub fn conv_integer(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let sums = integer_conv(call, &mut graph, [0, 2], [1, 3])?;
    graph.finish(&[sums])
}

pub fn mat_mul_integer(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let sums = integer_product(call, &mut graph, [0, 2], [1, 3], [false; 2])?;
    graph.finish(&[sums])
}

pub fn q_linear_conv(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let mut sums = integer_conv(call, &mut graph, [0, 2], [3, 5])?;
    let dims = graph.ty(sums).dims.clone();
    ensure!(call.input(1)?.count() == 1 && call.input(6)?.count() == 1, "the input and output must have single scales");
    expect_dims(call, 8, "the bias", &[dims[1]])?;
    expect_dtype(call, 8, "the bias", DType::I32)?;
    if let Some(bias) = graph.optional(8) {
        let bias = along(&mut graph, bias, &dims, 1)?;
        sums = graph.apply("Add", &[sums, bias])?;
    }
    let scale = product_scale(&mut graph, sums, [1, 4], [1, 1])?;
    let result = requantize(&mut graph, sums, scale, 6)?;
    graph.finish(&[result])
}

pub fn q_linear_mat_mul(call: &Call<'_>) -> Result<Kernel> {
    let mut graph = Expansion::new(call);
    let sums = integer_product(call, &mut graph, [0, 2], [3, 5], [false; 2])?;
    let axes = matrix_axes(&graph, sums);
    let scale = product_scale(&mut graph, sums, [1, 4], axes)?;
    let result = requantize(&mut graph, sums, scale, 6)?;
    graph.finish(&[result])
}
