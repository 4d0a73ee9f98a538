//! The attention primitive, which never stores all its scores at once.

use tensor::{Element, Error, Layout, Result, TensorType, broadcast_dims, dispatch, ensure};

use super::matmul::{Product, dot};
use crate::elementwise::{in_float32, widen};
use crate::engine::{Builder, Io, Kernel, Value};
use crate::number::Real;
use crate::op::Op;
use crate::simd::try_attention;
use crate::util::{each_row, product, zeros};
use crate::validate::expect_broadcast;

/// `softmax(scale * queries * transpose(keys) + mask) * values`, with batch dims that broadcast as in `matmul`.
///
/// The operands are `[.., queries, width]`, `[.., keys, width]` and `[.., keys, value width]`. The softmax gives NaN for
/// a query whose keys are all masked. With `zero_masked_rows`, every row of weights that is NaN becomes zero.
pub fn scaled_dot_product_attention(
    b: &mut Builder,
    queries: Value,
    keys: Value,
    values: Value,
    mask: Option<Value>,
    scale: f64,
    zero_masked_rows: bool,
) -> Result<Value> {
    let mask = mask.map(|mask| widen(b, mask)).transpose()?;
    in_float32(b, [queries, keys, values], |b, operands| {
        let [queries, keys, values] = operands.map(|operand| b.ty(operand));
        let (query_batch, [query_count, width]) = matrices(queries)?;
        let (key_batch, [key_count, key_width]) = matrices(keys)?;
        let (value_batch, [value_count, value_width]) = matrices(values)?;
        let fits = width == key_width && key_count == value_count;
        ensure!(fits, "the queries {queries} do not fit the keys {keys} and the values {values}");
        let batch = broadcast_dims(&broadcast_dims(query_batch, key_batch)?, value_batch)?;
        let with_columns = |columns| queries.with_dims(&[&batch[..], &[query_count, columns]].concat());
        mask.map_or(Ok(()), |mask| expect_broadcast("the mask", b.dims(mask), &with_columns(key_count)))?;
        let flops = product(&[2, with_columns(key_count).count(), width + value_width]);
        let inputs = [Some(operands[0]), Some(operands[1]), Some(operands[2]), mask];
        let kernel = dispatch!(floats, b.shared_dtype(inputs)?, T => {
            Ok(Kernel::new([with_columns(value_width)], move |io| attend(io, T::of_f64(scale), zero_masked_rows)))
        })?;
        b.add_tuned(Op::Attention { scale, zero_masked_rows }, inputs, kernel.with_flops(flops), try_attention)
    })
}

fn matrices(ty: &TensorType) -> Result<(&[usize], [usize; 2])> {
    let (batch, matrix) =
        ty.dims.split_last_chunk().ok_or_else(|| Error::invalid(format!("{ty} has fewer than 2 dims")))?;
    Ok((batch, *matrix))
}

/// Finds the block of an input's last `axes` axes at each position of `outer`, to which its other axes broadcast.
fn blocks<'a, T: Real>(
    io: &Io<'a>,
    input: usize,
    axes: usize,
    outer: &[usize],
) -> impl Fn(usize) -> &'a [T] + use<'a, T> {
    let (data, dims) = (io.input::<T>(input), &io.tensor(input).ty.dims);
    let (own, block) = dims.split_at(dims.len().saturating_sub(axes));
    let (layout, len) = (Layout::row_major(own).broadcast(outer), product(block));
    move |position| &data[layout.offset_of(position) * len..][..len]
}

fn attend<T: Real>(io: &mut Io<'_>, scale: T, zero_masked_rows: bool) -> Result<()> {
    let (output, alone) = (io.tensor_mut(0), io.workers.at_most(1));
    let ((batch, [query_count, columns]), (_, [key_count, width])) = (matrices(output.ty)?, matrices(io.tensor(1).ty)?);
    let rows = &output.ty.dims[..=batch.len()];
    let (queries, keys, values) = (blocks::<T>(io, 0, 1, rows), blocks::<T>(io, 1, 2, batch), blocks(io, 2, 2, batch));
    let mask = io.optional_tensor(3).map(|_| blocks::<T>(io, 3, 1, rows));
    each_row(io.workers, output.into_data::<T>(), columns, 2 * key_count, &|row, sums| {
        let (query, keys, mut weights) = (queries(row), keys(row / query_count), zeros::<T>(&[key_count])?);
        let shifts = mask.as_ref().map_or(&[][..], |mask| mask(row));
        let mut shifts = shifts.iter().copied().cycle();
        for (key, weight) in weights.iter_mut().enumerate() {
            *weight = dot(query, &keys[key * width..][..width]) * scale + shifts.next().unwrap_or_default();
        }
        let largest = weights.iter().copied().fold(T::LEAST, T::larger);
        weights.iter_mut().for_each(|weight| *weight = (*weight - largest).exp());
        let total = T::of_f64(weights.iter().map(|weight| weight.as_f64()).sum());
        let is_zeroed = zero_masked_rows && total.is_nan();
        weights.iter_mut().for_each(|weight| *weight = if is_zeroed { T::ZERO } else { *weight / total });
        sums.fill(T::ZERO);
        Product { left: &weights, right: values(row / query_count), depth: key_count, columns }
            .add_to(alone, sums, columns);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use tensor::Tensor;

    use super::*;
    use crate::testing::run;

    #[test]
    fn batches_broadcast_and_masked_rows_become_zero() {
        for (zero_masked_rows, expected) in [(true, "[2.0, 0.0, 6.0, 0.0]"), (false, "[2.0, NaN, 6.0, NaN]")] {
            let (ones, values) =
                (Tensor::new(&[2, 1], vec![1f32; 2]), Tensor::new(&[2, 2, 1], vec![1f32, 3.0, 5.0, 7.0]));
            let result =
                run([ones, values, Tensor::new(&[2, 1], vec![0.0, f32::NEG_INFINITY])], |b, [ones, values, mask]| {
                    scaled_dot_product_attention(b, ones, ones, values, Some(mask), 1.0, zero_masked_rows)
                });
            assert_eq!(format!("{:?}", result.unwrap().data::<f32>()), expected);
        }
    }
}
