//! The product of floats with int8 or int4 weights that are scaled in groups.

use tensor::{DType, Layout, Result, TensorType, ensure, int4_in};

use super::matmul::Product;
use crate::elementwise::{computes_in_float32, floats_of, store_floats};
use crate::engine::{Builder, Io, Kernel, Value};
use crate::op::Op;
use crate::simd::try_weight_quant_matmul;
use crate::util::{product, zeros};
use crate::validate::{dims_of, expect_broadcast};

/// A matrix whose element `[k, n]` is `(values[k, n] + offset[k / group, n]) * scale[k / group, n]`.
#[derive(Clone, Copy)]
pub struct QuantizedWeights {
    /// Int8 or int4, `[depth, columns]`.
    pub values: Value,
    /// It broadcasts to `[groups, columns]`, as the offset does.
    pub scale: Value,
    pub offset: Option<Value>,
    /// The rows in a group, or 0 for all of them. The last group may be short.
    pub group: usize,
}

/// `matmul(x, weights) + bias`, rounded once to `dtype`. The bias broadcasts to `[1, columns]`. All operands but the
/// integers may be float32, float16 or bfloat16.
pub fn weight_quant_matmul(
    b: &mut Builder,
    x: Value,
    weights: QuantizedWeights,
    bias: Option<Value>,
    dtype: DType,
) -> Result<Value> {
    let QuantizedWeights { values, scale, offset, group } = weights;
    let (left, right) = (b.ty(x), b.ty(values));
    let [depth, columns] = dims_of(right, "the weights")?;
    ensure!(matches!(right.dtype, DType::I8 | DType::I4), "the weights must be int8 or int4, but are {right}");
    ensure!(left.dims.last() == Some(&depth), "cannot multiply {left} by {right}: the inner dims differ");
    ensure!(computes_in_float32(left.dtype), "the input must be float32, float16 or bfloat16, but is {left}");
    ensure!(computes_in_float32(dtype), "the result must be float32, float16 or bfloat16, not {dtype}");
    let group = if group == 0 { depth } else { group.min(depth) }.max(1);
    let groups = depth.div_ceil(group).max(1);
    for (name, value, rows) in
        [("the scale", Some(scale), groups), ("the offset", offset, groups), ("the bias", bias, 1)]
    {
        let Some(ty) = value.map(|value| b.ty(value)) else { continue };
        ensure!(computes_in_float32(ty.dtype), "{name} must be float32, float16 or bfloat16, but is {ty}");
        expect_broadcast(name, &ty.dims, &ty.with_dims(&[rows, columns]))?;
    }
    let mut output = TensorType::new(dtype, &left.dims);
    output.dims[left.rank() - 1] = columns;
    let flops = product(&[2, output.count(), depth]);
    let kernel = Kernel::new([output], move |io| multiply(io, [depth, columns], group)).with_flops(flops);
    let inputs = [Some(x), Some(values), Some(scale), offset, bias];
    b.add_tuned(Op::WeightQuantMatMul, inputs, kernel, move |lowering, node| {
        try_weight_quant_matmul(lowering, node, group)
    })
}

/// Reads an input by row and column of the matrix that it broadcasts to. One that is left out is 0.
fn parameter(io: &Io<'_>, input: usize) -> Result<impl Fn(usize, usize) -> f32 + use<>> {
    let tensor = io.optional_tensor(input);
    let values = tensor.map_or(Ok(vec![0.0]), floats_of)?;
    let layout = Layout::row_major(tensor.map_or(&[], |tensor| &tensor.ty.dims)).at_rank(2);
    let (rows, columns) = (layout.dims[0], layout.dims[1]);
    Ok(move |row: usize, column: usize| values[row % rows * columns + column % columns])
}

fn multiply(io: &mut Io<'_>, [depth, columns]: [usize; 2], group: usize) -> Result<()> {
    let (left, values, output) = (floats_of(io.tensor(0))?, io.tensor(1), io.tensor_mut(0));
    let (scale, offset, bias) = (parameter(io, 2)?, parameter(io, 3)?, parameter(io, 4)?);
    let (mut right, mut sums) = (zeros::<f32>(&[depth, columns])?, zeros::<f32>(&output.ty.dims)?);
    for (at, weight) in right.iter_mut().enumerate() {
        let value =
            if values.dtype() == DType::I4 { int4_in(values.bytes[at / 2], at) } else { values.bytes[at] as i8 };
        let (row, column) = (at / columns / group, at % columns);
        *weight = (f32::from(value) + offset(row, column)) * scale(row, column);
    }
    Product { left: &left, right: &right, depth, columns }.add_to(io.workers, &mut sums, columns);
    sums.iter_mut().enumerate().for_each(|(at, sum)| *sum += bias(0, at));
    store_floats(&sums, output)
}
