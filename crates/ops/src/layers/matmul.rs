//! Matrix products.

use sys::pool::Workers;
use tensor::{DType, Dims, Result, TensorType, broadcast_dims, broadcast_strides, dispatch, ensure};

use crate::elementwise::{
    add, cast, computes_in_float32, convert, floats_of, in_float32, narrow, scale, stays_narrow, store_floats, widen,
};
use crate::engine::{Builder, Kernel, Value};
use crate::number::Number;
use crate::op::Op;
use crate::simd::{try_matmul, try_streamed_matmul};
use crate::util::{each_row, product, zeros};
use crate::validate::{checked_index, dims_of, expect_dims};

/// A block of the right operand this large stays in the second-level cache while every row passes over it.
const BLOCK_DEPTH: usize = 128;
const BLOCK_COLUMNS: usize = 256;

/// `sums += left x right`, where `left` is `[rows, depth]` and `right` is `[depth, columns]`, both dense.
pub(crate) struct Product<'a, T> {
    pub left: &'a [T],
    pub right: &'a [T],
    pub depth: usize,
    pub columns: usize,
}

impl<T: Number> Product<'_, T> {
    /// The rows of `sums` start `row_step` apart.
    pub fn add_to(&self, workers: Workers, sums: &mut [T], row_step: usize) {
        let cost = (self.depth * self.columns).div_ceil(row_step.max(1));
        workers.rows(sums, row_step, cost, &|first_row, sums| {
            for column in (0..self.columns).step_by(BLOCK_COLUMNS) {
                let width = BLOCK_COLUMNS.min(self.columns - column);
                for level in (0..self.depth).step_by(BLOCK_DEPTH) {
                    let right = &self.right[level * self.columns + column..];
                    for (row, sums) in (first_row..).zip(sums.chunks_mut(row_step)) {
                        let factors = &self.left[row * self.depth + level..][..BLOCK_DEPTH.min(self.depth - level)];
                        // Each block is summed from zero, so that rounding errors grow slowly with the depth.
                        let block = &mut [T::ZERO; BLOCK_COLUMNS][..width];
                        add_scaled_rows(block, factors, right, self.columns);
                        sums[column..].iter_mut().zip(block).for_each(|(sum, part)| *sum = sum.plus(*part));
                    }
                }
            }
        });
    }
}

/// Takes four rows at a time, so that a sum is loaded and stored once for four products.
fn add_scaled_rows<T: Number>(sums: &mut [T], factors: &[T], rows: &[T], row_step: usize) {
    let width = sums.len();
    let row = |index: usize| &rows[index * row_step..][..width];
    let (fours, rest) = factors.as_chunks::<4>();
    for (first, four) in (0..).step_by(4).zip(fours) {
        let rows = [row(first), row(first + 1), row(first + 2), row(first + 3)];
        for (column, sum) in sums.iter_mut().enumerate() {
            let term = |index: usize| four[index].times(rows[index][column]);
            *sum = sum.plus(term(0).plus(term(1)).plus(term(2).plus(term(3))));
        }
    }
    for (index, factor) in (4 * fours.len()..).zip(rest) {
        sums.iter_mut().zip(row(index)).for_each(|(sum, &value)| *sum = sum.plus(factor.times(value)));
    }
}

/// Keeps several partial sums, so that the loop can be vectorised.
pub(crate) fn dot<T: Number>(left: &[T], right: &[T]) -> T {
    let ((left_blocks, left_rest), (right_blocks, right_rest)) = (left.as_chunks::<16>(), right.as_chunks::<16>());
    let mut sums = [T::default(); 16];
    for (left, right) in left_blocks.iter().zip(right_blocks) {
        for lane in 0..16 {
            sums[lane] = sums[lane].plus(left[lane].times(right[lane]));
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| left.times(right));
    rest.chain(sums).fold(T::default(), T::plus)
}

/// NumPy's rule for `matmul`: a vector counts as a matrix of one row or column, and the leading dims broadcast.
struct Batches {
    dims: Dims,
    left_strides: Dims,
    right_strides: Dims,
    rows: usize,
    depth: usize,
    columns: usize,
}

impl Batches {
    fn of(left: &TensorType, right: &TensorType) -> Result<Self> {
        ensure!(left.rank() > 0 && right.rank() > 0, "cannot multiply {left} by {right}: one is a scalar");
        let (left_batch, rows, depth) = match &left.dims[..] {
            [batch @ .., rows, depth] => (batch, *rows, *depth),
            vector => (&[][..], 1, vector[0]),
        };
        let (right_batch, right_depth, columns) = match &right.dims[..] {
            [batch @ .., depth, columns] => (batch, *depth, *columns),
            vector => (&[][..], vector[0], 1),
        };
        ensure!(depth == right_depth, "cannot multiply {left} by {right}: the inner dims differ");
        let dims = broadcast_dims(left_batch, right_batch)?;
        let left_strides = broadcast_strides(left_batch, dims.len());
        let right_strides = broadcast_strides(right_batch, dims.len());
        Ok(Self { dims, left_strides, right_strides, rows, depth, columns })
    }

    /// The index of the operand's matrix that is used for matrix `batch` of the result.
    fn matrix(&self, mut batch: usize, strides: &[usize]) -> usize {
        let mut matrix = 0;
        for (dim, stride) in self.dims.iter().zip(strides).rev() {
            matrix += batch % dim * stride;
            batch /= dim;
        }
        matrix
    }

    fn multiply<T: Number>(&self, workers: Workers, left: &[T], right: &[T], result: &mut [T]) -> Result<()> {
        let Self { rows, depth, columns, .. } = *self;
        each_row(workers, result, rows * columns, depth, &|batch, sums| {
            let left = &left[self.matrix(batch, &self.left_strides) * rows * depth..];
            let right = &right[self.matrix(batch, &self.right_strides) * depth * columns..];
            sums.fill(T::default());
            Product { left, right, depth, columns }.add_to(workers, sums, columns);
            Ok(())
        })
    }
}

/// The result has the type of `x`.
pub fn matmul(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    matmul_as(b, x, y, b.dtype(x))
}

/// Like [`matmul`], rounded once to `dtype`. Float32, float16 and bfloat16 may be mixed.
pub fn matmul_as(b: &mut Builder, x: Value, y: Value, dtype: DType) -> Result<Value> {
    if stays_narrow(b, [x, y]) && computes_in_float32(dtype) {
        return add_streamed_matmul(b, [x, y].map(|operand| b.wide_form(operand).unwrap_or(operand)), None, dtype);
    }
    let operands = [widen(b, x)?, widen(b, y)?];
    let product = add_matmul(b, operands, false)?;
    convert(b, product, dtype)
}

/// Like [`matmul`], but rules out every faster method that rounds the operands or rescales the sums.
pub fn matmul_exact(b: &mut Builder, x: Value, y: Value) -> Result<Value> {
    in_float32(b, [x, y], |b, operands| add_matmul(b, operands, true))
}

/// The batches of a product, the type of its result, and its floating-point operations.
fn describe(b: &Builder, operands: [Value; 2], dtype: DType) -> Result<(Batches, TensorType, usize)> {
    let [left, right] = operands.map(|operand| b.ty(operand));
    let batches = Batches::of(left, right)?;
    let mut dims = batches.dims.clone();
    dims.extend((left.rank() > 1).then_some(batches.rows));
    dims.extend((right.rank() > 1).then_some(batches.columns));
    let output = TensorType { dtype, dims };
    let flops = product(&[2, output.count(), batches.depth]);
    Ok((batches, output, flops))
}

/// A bias has one element for each column.
fn add_streamed_matmul(b: &mut Builder, operands: [Value; 2], bias: Option<Value>, dtype: DType) -> Result<Value> {
    let (batches, output, flops) = describe(b, operands, dtype)?;
    let kernel = Kernel::new([output], move |io| {
        let (left, right, output) = (floats_of(io.tensor(0))?, floats_of(io.tensor(1))?, io.tensor_mut(0));
        let mut sums = zeros::<f32>(&output.ty.dims)?;
        batches.multiply(io.workers, &left, &right, &mut sums)?;
        let bias = io.optional_tensor(2).map(floats_of).transpose()?;
        sums.iter_mut().zip(bias.iter().flatten().cycle()).for_each(|(sum, bias)| *sum += bias);
        store_floats(&sums, output)
    });
    b.add_tuned(
        Op::Other("matmul"),
        [Some(operands[0]), Some(operands[1]), bias],
        kernel.with_flops(flops),
        try_streamed_matmul,
    )
}

fn add_matmul(b: &mut Builder, operands: [Value; 2], exact: bool) -> Result<Value> {
    let (batches, output, flops) = describe(b, operands, b.dtype(operands[0]))?;
    // Wrapping sums and products have the same bits whether signed or not.
    let kernel = dispatch!([F32 => f32, F64 => f64, I32 | U32 => u32, I64 | U64 => u64], b.shared_dtype(operands)?, T => {
        Ok(Kernel::new([output], move |io| batches.multiply::<T>(io.workers, io.input(0), io.input(1), io.output(0))))
    })?;
    b.add_tuned(Op::MatMul { exact }, operands, kernel.with_flops(flops), try_matmul)
}

/// `alpha * matmul(x, y) + beta * addend`. With a `beta` of zero, the addend is not read.
pub fn addmm(b: &mut Builder, x: Value, y: Value, addend: Option<Value>, alpha: f64, beta: f64) -> Result<Value> {
    let addend = addend.map(|addend| widen(b, addend)).transpose()?;
    let stored = b.dtype(x);
    let [x, y] = if stays_narrow(b, [x, y]) { [x, y] } else { [widen(b, x)?, widen(b, y)?] };
    let dtype = if stored.is_half() { DType::F32 } else { stored };
    let fractional = dtype.is_integer() && (alpha.fract() != 0.0 || beta.fract() != 0.0);
    let working = if fractional { DType::F64 } else { dtype };
    let product = matmul_as(b, x, y, dtype)?;
    b.shared_dtype([Some(product), addend])?;
    let product = cast(b, product, working)?;
    let mut result = scale(b, product, alpha)?;
    if let Some(addend) = addend.filter(|_| beta != 0.0) {
        let (ty, output) = (b.ty(addend), b.ty(result));
        let fits = broadcast_dims(&output.dims, &ty.dims).is_ok_and(|dims| dims == output.dims);
        ensure!(fits, "the addend {ty} does not broadcast to the product {output}");
        let addend = cast(b, addend, working)?;
        let addend = scale(b, addend, beta)?;
        result = add(b, result, addend)?;
    }
    let result = cast(b, result, dtype)?;
    narrow(b, result, stored)
}

/// Like [`addmm`] for any mix of float32, float16 and bfloat16, rounded once to `dtype`. A plain bias costs no step.
pub fn addmm_as(
    b: &mut Builder,
    [x, y]: [Value; 2],
    addend: Option<Value>,
    [alpha, beta]: [f64; 2],
    dtype: DType,
) -> Result<Value> {
    let is_bias = |addend: Value| match (b.dims(addend), b.dims(y)) {
        ([len] | [1, len], [.., _, columns]) => len == columns && *len > 1 && b.rank(x) > 1 && beta == 1.0,
        _ => false,
    };
    if alpha == 1.0 && addend.is_none_or(is_bias) && stays_narrow(b, [x, y, addend.unwrap_or(x)]) {
        return add_streamed_matmul(b, [x, y], addend, dtype);
    }
    let result = addmm(b, x, y, addend, alpha, beta)?;
    convert(b, result, dtype)
}

/// Multiplies each row of `x` by the matrices of `weights` that the same row of `choices` selects.
pub fn grouped_matmul(
    b: &mut Builder,
    x: Value,
    weights: Value,
    choices: Value,
    bias: Option<Value>,
    transposed: bool,
) -> Result<Value> {
    let inputs = [Some(x), Some(weights), Some(choices), bias];
    let dtype = b.shared_dtype([Some(x), Some(weights), bias])?;
    let [input, weights, choices] = [x, weights, choices].map(|value| b.ty(value));
    let ([rows, depth], [_, selections]) = (dims_of(input, "the input")?, dims_of(choices, "the group indices")?);
    let [groups, down, across] = dims_of(weights, "the weights")?;
    let (inner, columns) = if transposed { (across, down) } else { (down, across) };
    ensure!(inner == depth, "cannot multiply {input} by {weights}: the inner dims differ");
    ensure!(choices.dtype.is_integer(), "the group indices must be integers, but are {choices}");
    expect_dims(b, inputs[2], "the group indices", &[rows, selections])?;
    expect_dims(b, bias, "the bias", &[groups, columns])?;
    let output = input.with_dims(&[rows, selections, columns]);
    let kernel = dispatch!(floats, dtype, T => Ok(Kernel::new([output], move |io| {
        let (input, weights, bias, workers) = (io.input::<T>(0), io.input::<T>(1), io.optional::<T>(3), io.workers);
        let choices = io.tensor(2).to_i64s()?;
        each_row(workers, io.output::<T>(0), columns, depth, &|index, sums| {
            let group = checked_index("group", choices[index], groups)?;
            let (left, right) = (&input[index / selections * depth..][..depth], &weights[group * depth * columns..]);
            match bias {
                Some(bias) => sums.copy_from_slice(&bias[group * columns..][..columns]),
                None => sums.fill(0.0),
            }
            if transposed {
                (0..).zip(sums).for_each(|(column, sum)| *sum += dot(left, &right[column * depth..][..depth]));
            } else {
                Product { left, right, depth, columns }.add_to(workers, sums, columns);
            }
            Ok(())
        })
    })))?;
    b.add(Op::Other("grouped_matmul"), inputs, kernel)
}
