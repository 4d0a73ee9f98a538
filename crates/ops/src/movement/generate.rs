//! Operators that make a tensor from a description of it.

use crate::arguments::{dims_of, distinct_axes, required_list, sizes};
use crate::{Attributes, Call, Kernel};
use kernels::strided::StridedCopy;
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Element, Result, Tensor, TensorType};

pub fn check_constant(attributes: &Attributes) -> Result<()> {
    attributes.constant().map(drop)
}

pub fn constant(call: &Call<'_>) -> Result<Kernel> {
    Ok(Kernel::known(vec![call.attributes.constant()?]))
}

/// Fills a tensor with element 0 of the source.
fn filling(output: &TensorType) -> Result<StridedCopy> {
    output.check_size()?;
    Ok(StridedCopy::gathering(output.dtype.size(), &[output.count()], 0, &[0]))
}

pub fn constant_of_shape(call: &Call<'_>) -> Result<Kernel> {
    let value = call.attributes.tensor("value")?.cloned().unwrap_or_else(|| Tensor::vector(vec![0f32]));
    ensure!(value.ty().count() == 1, "'value' must be a single element, not {}", value.ty());
    let output = TensorType::new(value.dtype(), &sizes(&required_list(call, 0, "shape")?, "shape")?);
    let fill = filling(&output)?;
    let kernel = Kernel::new([output], move |io| {
        fill.copy(io.workers, value.bytes(), io.view_mut(0).bytes);
        Ok(())
    });
    Ok(kernel.not_reading([0]))
}

pub fn range(call: &Call<'_>) -> Result<Kernel> {
    let dtype = call.shared_dtype(0..3)?;
    let [start, limit, delta] = [call.value(0)?.view(), call.value(1)?.view(), call.value(2)?.view()];
    ensure!(delta.scalar_f64()? != 0.0, "delta is 0");
    let kernel = if dtype.is_float() {
        let (start, limit, delta) = (start.scalar_f64()?, limit.scalar_f64()?, delta.scalar_f64()?);
        let count = ((limit - start) / delta).ceil();
        ensure!(count.is_finite(), "the range from {start} to {limit} by {delta} has no length");
        // The steps are added up, with their rounding, as ONNX Runtime adds them.
        dispatch!(floats, dtype, T => {
            Ok(sequence(count as usize, T::of_f64(start), move |value| value + T::of_f64(delta)))
        })
    } else {
        let (start, limit, delta) = (start.scalar_i64()?, limit.scalar_i64()?, delta.scalar_i64()?);
        let ahead = if delta > 0 { limit > start } else { limit < start };
        let count = if ahead { limit.abs_diff(start).div_ceil(delta.unsigned_abs()) } else { 0 };
        dispatch!([I16 => i16, I32 => i32, I64 => i64], dtype, T => {
            Ok(sequence(count as usize, T::of_i64(start), move |value| value.wrapping_add(T::of_i64(delta))))
        })
    };
    Ok(kernel?.not_reading(0..3))
}

fn sequence<T: Element>(count: usize, start: T, next: impl Fn(T) -> T + Send + Sync + 'static) -> Kernel {
    Kernel::new([TensorType::new(T::DTYPE, &[count])], move |io| {
        let mut value = start;
        for element in io.output::<T>(0) {
            *element = value;
            value = next(value);
        }
        Ok(())
    })
}

pub fn eye_like(call: &Call<'_>) -> Result<Kernel> {
    let like = call.input(0)?;
    let [rows, columns] = dims_of(like, "the input")?;
    let dtype = call.attributes.int("dtype")?.map_or(Ok(like.dtype), DType::from_onnx)?;
    let (diagonal, one) = (call.attributes.int_or("k", 0)?, Tensor::scalar(dtype, 1.0)?);
    Ok(Kernel::new([like.with_dtype(dtype)], move |io| {
        let (eye, width) = (io.view_mut(0).bytes, dtype.size());
        eye.fill(0);
        for row in 0..rows {
            if let Some(column) = row.checked_add_signed(diagonal as isize).filter(|&column| column < columns) {
                eye[(row * columns + column) * width..][..width].copy_from_slice(one.bytes());
            }
        }
        Ok(())
    }))
}

pub fn one_hot(call: &Call<'_>) -> Result<Kernel> {
    let (indices, values) = (call.input(0)?, call.input(2)?);
    ensure!(values.count() == 2, "values must be an off value and an on value, not {values}");
    let depth = call.value(1)?.view().scalar_i64()?;
    ensure!(depth > 0, "depth {depth} is not positive");
    let axis = distinct_axes(&[call.attributes.int_or("axis", -1)?], indices.rank() + 1)?[0];
    let mut output = indices.with_dtype(values.dtype);
    output.dims.insert(axis, depth as usize);
    let fill = filling(&output)?;
    let (inner, width, count) = (output.around(axis).2, values.dtype.size(), indices.count());
    let kernel = Kernel::new([output], move |io| {
        let (indices, classes) = (io.view(0), io.scratch::<i64>(count));
        dispatch!(all, indices.dtype(), T => {
            classes.iter_mut().zip(indices.data::<T>()).for_each(|(class, index)| *class = index.as_i64());
            Ok(())
        })?;
        let ((off, on), hot) = (io.view(2).bytes.split_at(width), io.view_mut(0).bytes);
        fill.copy(io.workers, off, hot);
        for (classes, hot) in classes.chunks(inner).zip(hot.chunks_mut(depth as usize * inner * width)) {
            for (place, class) in classes.iter().enumerate().filter(|(_, class)| (-depth..depth).contains(class)) {
                hot[(class.rem_euclid(depth) as usize * inner + place) * width..][..width].copy_from_slice(on);
            }
        }
        Ok(())
    });
    Ok(kernel.with_scratch(count * size_of::<i64>()))
}
