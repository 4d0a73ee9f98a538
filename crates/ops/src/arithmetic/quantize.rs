//! Linear quantisation.

use super::fold::fold_row;
use super::map::{self, Map};
use super::number::Number;
use crate::{Attributes, Call, Expansion, Kernel, Term};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Dims, Result, Tensor, TensorType};

const COST: usize = 4;

/// An attribute that names a type, where 0 means that it is not given.
fn named_dtype(attributes: &Attributes, name: &str) -> Result<Option<DType>> {
    attributes.int(name)?.filter(|&number| number != 0).map(DType::from_onnx).transpose()
}

pub fn check_types(attributes: &Attributes) -> Result<()> {
    named_dtype(attributes, "output_dtype").and(named_dtype(attributes, "precision")).map(drop)
}

/// Which elements share a scale and a zero point.
enum Granularity {
    /// The parameters broadcast to the input when they are seen with these dims.
    Broadcast(Dims),
    Blocks {
        axis: usize,
        size: usize,
    },
}

impl Granularity {
    fn of(call: &Call<'_>) -> Result<Self> {
        let (x, scale) = (call.input(0)?, call.input(1)?);
        if let Some(zero) = call.optional(2) {
            let alike = zero.dims == scale.dims || zero.count() == 1 && scale.count() == 1;
            ensure!(alike, "the zero point {zero} must have the shape of the scale {scale}");
        }
        if scale.count() == 1 {
            return Ok(Self::Broadcast(Dims::new()));
        }
        let axis = x.axis(call.attributes.int_or("axis", 1)?)?;
        let block_size = call.attributes.int_or("block_size", 0)?;
        ensure!(block_size >= 0, "block_size must not be negative, but is {block_size}");
        if block_size == 0 {
            ensure!(scale.dims[..] == [x.dims[axis]], "the scale {scale} does not match axis {axis} of {x}");
            let mut dims = Dims::from_elem(1, x.rank() - axis);
            dims[0] = x.dims[axis];
            return Ok(Self::Broadcast(dims));
        }
        let (mut blocks, size) = (x.dims.clone(), block_size as usize);
        blocks[axis] = blocks[axis].div_ceil(size);
        ensure!(scale.dims == blocks, "blocks of {size} in {x} need a scale of shape {blocks:?}, not {scale}");
        Ok(if size == 1 || blocks[axis] <= 1 { Self::Broadcast(blocks) } else { Self::Blocks { axis, size } })
    }
}

/// Splits the blocked axis in two, padded to whole blocks, so that the parameters broadcast along the second.
fn by_blocks(call: &Call<'_>, op_type: &'static str, axis: usize, size: usize) -> Result<Kernel> {
    let (x, scale) = (call.input(0)?, call.input(1)?);
    let (outer, len, inner) = x.around(axis);
    let blocks = scale.dims[axis];
    let mut steps = Expansion::new(call);
    let axes = steps.ints([1]);
    let grow = |steps: &mut Expansion, term, by: i64| {
        let pads = steps.ints([0, by]);
        let inputs = vec![Some(term), Some(pads), None, Some(axes)];
        if by == 0 { Ok(term) } else { steps.node("Pad", inputs, Attributes::default(), 1).map(|padded| padded[0]) }
    };
    let missing = (blocks * size - len) as i64;
    let flat = steps.reshape(steps.input(0)?, &[outer, len, inner])?;
    let padded = grow(&mut steps, flat, missing)?;
    let mut inputs = vec![steps.reshape(padded, &[outer * blocks, size, inner])?];
    for parameter in given_inputs(&steps).into_iter().skip(1) {
        inputs.push(steps.reshape(parameter, &[outer * blocks, 1, inner])?);
    }
    let y = steps.apply_with(op_type, &inputs, call.attributes.clone().with("axis", 1))?;
    let y = steps.reshape(y, &[outer, blocks * size, inner])?;
    let y = grow(&mut steps, y, -missing)?;
    let y = steps.reshape(y, &x.dims)?;
    steps.finish(&[y])
}

fn given_inputs(steps: &Expansion) -> Vec<Term> {
    (0..3).filter_map(|index| steps.optional(index)).collect()
}

/// Feeds a map the input, the scale and the zero point, which is a 0 of `quantized` when left out.
fn with_parameters(call: &Call<'_>, map: Map, dims: &[usize], quantized: DType) -> Result<Kernel> {
    let map = map.reading(0, call.input(0)?).reading(1, &call.input(1)?.with_dims(dims));
    let map = match call.optional(2) {
        Some(zero) => {
            ensure!(zero.dtype == quantized, "the zero point must be {quantized}, not {zero}");
            map.reading(2, &zero.with_dims(dims))
        }
        None => map.reading_fixed(Tensor::scalar(quantized, 0.0)?),
    };
    Ok(map.costing(COST).into_kernel())
}

/// Rounds `x / scale` to the nearest even, adds `zero` and saturates. NaN gives the least value.
#[inline]
fn quantized<Q: Number + Into<i32>>(x: f32, scale: f32, zero: Q) -> Q {
    /// Adding it to a small float rounds that to an integer, which is then the sum's low bits. Unlike a call to
    /// `round_ties_even` and a cast, this vectorises on every CPU.
    const ROUNDER: f32 = (3 << 22) as f32;
    let zero: i32 = zero.into();
    let (low, high) = ((Q::LEAST.into() - zero) as f32, (Q::GREATEST.into() - zero) as f32);
    let steps = x / scale;
    let steps = if steps > low { steps } else { low };
    let steps = if steps < high { steps } else { high };
    Q::of_i64(((steps + ROUNDER).to_bits() as i32 + zero).into())
}

pub fn quantize_linear(call: &Call<'_>) -> Result<Kernel> {
    let (x, scale) = (call.input(0)?, call.input(1)?);
    let dims = match Granularity::of(call)? {
        Granularity::Broadcast(dims) => dims,
        Granularity::Blocks { axis, size } => return by_blocks(call, "QuantizeLinear", axis, size),
    };
    let by_default = if call.opset >= 23 && scale.dtype.is_float() { scale.dtype } else { DType::F32 };
    let precision = named_dtype(call.attributes, "precision")?.unwrap_or(by_default);
    if [x.dtype, scale.dtype, precision] != [DType::F32; 3] {
        return quantize_other_types(call, &dims, precision);
    }
    let asked = named_dtype(call.attributes, "output_dtype")?;
    let dtype = asked.or(call.optional(2).map(|zero| zero.dtype)).unwrap_or(DType::U8);
    let each = dispatch!([U8 => u8, I8 => i8, U16 => u16, I16 => i16], dtype, Q => Ok(map::ternary(quantized::<Q>)))?;
    with_parameters(call, Map::new(x.with_dtype(dtype), each), &dims, dtype)
}

/// A cast whose rounding matters. The planner skips one to a half type that is widened again, unless the bits are read.
fn rounded(steps: &mut Expansion, term: Term, dtype: DType) -> Result<Term> {
    let mut term = steps.cast(term, dtype)?;
    if dtype.is_half() {
        for to in [DType::U16, dtype] {
            term = steps.apply_with("BitCast", &[term], Attributes::default().with("to", i64::from(to.to_onnx())))?;
        }
    }
    Ok(term)
}

fn quantize_other_types(call: &Call<'_>, dims: &[usize], precision: DType) -> Result<Kernel> {
    ensure!(precision.is_float(), "precision must name a float type, not {precision}");
    let mut steps = Expansion::new(call);
    let mut inputs = given_inputs(&steps);
    let (x, scale) = (rounded(&mut steps, inputs[0], precision)?, rounded(&mut steps, inputs[1], precision)?);
    (inputs[0], inputs[1]) = (x, scale);
    if precision != DType::F32 {
        // Divide here, and leave only a scale of ones.
        let divisor = steps.reshape(scale, dims)?;
        let quotient = steps.apply("Div", &[x, divisor])?;
        let shape = steps.ints(call.input(1)?.dims.iter().map(|&dim| dim as i64));
        let quotient = rounded(&mut steps, quotient, precision)?;
        inputs[0] = steps.cast(quotient, DType::F32)?;
        let one = steps.scalar(inputs[0], 1.0)?;
        inputs[1] = steps.apply("Expand", &[one, shape])?;
    }
    let y = steps.apply_with("QuantizeLinear", &inputs, call.attributes.clone().with("precision", 0))?;
    steps.finish(&[y])
}

pub fn dequantize_linear(call: &Call<'_>) -> Result<Kernel> {
    let (x, scale) = (call.input(0)?, call.input(1)?);
    let dims = match Granularity::of(call)? {
        Granularity::Broadcast(dims) => dims,
        Granularity::Blocks { axis, size } => return by_blocks(call, "DequantizeLinear", axis, size),
    };
    let dtype = named_dtype(call.attributes, "output_dtype")?.unwrap_or(scale.dtype);
    ensure!(scale.dtype.is_float() && dtype.is_float(), "the scale {scale} and the output {dtype} must be floats");
    if [scale.dtype, dtype] != [DType::F32; 2] {
        let mut steps = Expansion::new(call);
        let mut inputs = given_inputs(&steps);
        inputs[1] = steps.cast(inputs[1], DType::F32)?;
        let y = steps.apply_with("DequantizeLinear", &inputs, call.attributes.clone().with("output_dtype", 0))?;
        let y = steps.cast(y, dtype)?;
        return steps.finish(&[y]);
    }
    let each = dispatch!([U8 => u8, I8 => i8, U16 => u16, I16 => i16, I32 => i32], x.dtype, Q => {
        Ok(map::ternary(dequantized::<Q>))
    })?;
    with_parameters(call, Map::new(x.with_dtype(dtype), each), &dims, x.dtype)
}

#[inline]
fn dequantized<Q: Into<i32>>(x: Q, scale: f32, zero: Q) -> f32 {
    x.into().wrapping_sub(zero.into()) as f32 * scale
}

pub fn dynamic_quantize_linear(call: &Call<'_>) -> Result<Kernel> {
    let x = call.input(0)?;
    ensure!(x.dtype == DType::F32, "expected float32, not {x}");
    let outputs = [x.with_dtype(DType::U8), TensorType::new(DType::F32, &[]), TensorType::new(DType::U8, &[])];
    Ok(Kernel::new(outputs, |io| {
        let x = io.input::<f32>(0);
        // The range always holds 0, and leaves NaN out.
        let lower = |low: f32, x: f32| if x < low { x } else { low };
        let higher = |high: f32, x: f32| if x > high { x } else { high };
        let (low, high) = (fold_row(x, 0.0, lower, lower), fold_row(x, 0.0, higher, higher));
        let scale = if low == high { 1.0 } else { (high - low) / f32::from(u8::MAX) };
        let zero = quantized(-low, scale, 0u8);
        io.workers.rows(io.output::<u8>(0), 1, COST, &|first, part| {
            part.iter_mut().zip(&x[first..]).for_each(|(y, &x)| *y = quantized(x, scale, zero));
        });
        io.output::<f32>(1)[0] = scale;
        io.output::<u8>(2)[0] = zero;
        Ok(())
    }))
}
