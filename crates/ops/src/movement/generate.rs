//! Operators that make a tensor from a description of it.

use tensor::{DType, Element, Result, Tensor, TensorType, dispatch, ensure};

use crate::engine::{Builder, Io, Kernel, Value};
use crate::op::Op;
use crate::scalar::Scalar;

/// Adds a primitive that has no inputs.
pub(crate) fn add_generator(b: &mut Builder, name: &'static str, kernel: Kernel) -> Result<Value> {
    b.add(Op::Other(name), None::<Value>, kernel)
}

/// A tensor whose element at each row-major position is `value(position)`.
pub fn tabulate(
    b: &mut Builder,
    ty: TensorType,
    value: impl Fn(usize) -> Scalar + Send + Sync + 'static,
) -> Result<Value> {
    fn fill(io: &mut Io<'_>, value: &(dyn Fn(usize) -> Scalar + Sync)) -> Result<()> {
        let output = io.tensor_mut(0);
        dispatch!(all, output.ty.dtype, T => {
            io.workers.rows(output.into_data::<T>(), 1, 4, &|first, part| {
                part.iter_mut().zip(first..).for_each(|(element, position)| *element = value(position).to());
            });
            Ok(())
        })
    }
    // Without a planner, folding would only add a copy.
    let kernel = Kernel::new([ty], move |io| fill(io, &value));
    add_generator(b, "tabulate", if b.is_planned { kernel } else { kernel.impure() })
}

/// The int64 row-major position of each element.
pub fn positions(b: &mut Builder, dims: &[usize]) -> Result<Value> {
    tabulate(b, TensorType::new(DType::I64, dims), |position| (position as i64).into())
}

/// The elements are `start + position * step`, each rounded once.
pub fn progression(b: &mut Builder, ty: TensorType, start: Scalar, step: Scalar) -> Result<Value> {
    match ty.dtype.is_float() {
        true => tabulate(b, ty, move |position| (start.to::<f64>() + position as f64 * step.to::<f64>()).into()),
        false => tabulate(b, ty, move |at| start.to::<i64>().wrapping_add((at as i64).wrapping_mul(step.to())).into()),
    }
}

/// Evenly spaced numbers that include both ends, or the powers of `base` with those exponents.
pub fn evenly_spaced(b: &mut Builder, ty: TensorType, [start, end]: [f64; 2], base: Option<f64>) -> Result<Value> {
    let last = ty.count().saturating_sub(1);
    let step = (end - start) / last.max(1) as f64;
    tabulate(b, ty, move |position| {
        let value = match position {
            0 => start,
            _ if position * 2 < last => start + step * position as f64,
            _ => end - step * (last - position) as f64,
        };
        base.map_or(value, |base| base.powf(value)).into()
    })
}

/// The floats from `start` up to, but not including, `limit`. The steps are added up, each with its rounding.
pub fn float_range(b: &mut Builder, dtype: DType, start: f64, limit: f64, delta: f64) -> Result<Value> {
    ensure!(delta != 0.0, "delta is 0");
    let count = ((limit - start) / delta).ceil();
    ensure!(count.is_finite(), "the range from {start} to {limit} by {delta} has no length");
    dispatch!(floats, dtype, T => {
        add_generator(b, "range", sequence(count as usize, T::of_f64(start), move |value| value + T::of_f64(delta)))
    })
}

/// The integers from `start` up to, but not including, `limit`.
pub fn integer_range(b: &mut Builder, dtype: DType, start: i64, limit: i64, delta: i64) -> Result<Value> {
    ensure!(delta != 0, "delta is 0");
    let ahead = if delta > 0 { limit > start } else { limit < start };
    let count = if ahead { limit.abs_diff(start).div_ceil(delta.unsigned_abs()) } else { 0 };
    dispatch!([I16 => i16, I32 => i32, I64 => i64], dtype, T => {
        let next = move |value: T| value.wrapping_add(T::of_i64(delta));
        add_generator(b, "range", sequence(count as usize, T::of_i64(start), next))
    })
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

/// A matrix with ones on a diagonal, which lies above the main one if positive.
pub fn eye(b: &mut Builder, dtype: DType, [rows, columns]: [usize; 2], diagonal: i64) -> Result<Value> {
    let one = Tensor::scalar(dtype, 1.0)?;
    let kernel = Kernel::new([TensorType::new(dtype, &[rows, columns])], move |io| {
        let (eye, width) = (io.tensor_mut(0).bytes, dtype.size());
        eye.fill(0);
        for row in 0..rows {
            if let Some(column) = row.checked_add_signed(diagonal as isize).filter(|&column| column < columns) {
                eye[(row * columns + column) * width..][..width].copy_from_slice(one.bytes());
            }
        }
        Ok(())
    });
    add_generator(b, "eye", kernel)
}

/// Inserts an axis of `depth` classes. `values` holds the off value, then the on value.
pub fn one_hot(b: &mut Builder, indices: Value, values: Value, depth: i64, axis: usize) -> Result<Value> {
    ensure!(b.ty(values).count() == 2, "values must be an off value and an on value, not {}", b.ty(values));
    ensure!(depth > 0, "depth {depth} is not positive");
    let mut output = b.ty(indices).with_dtype(b.dtype(values));
    output.dims.insert(axis, depth as usize);
    output.check_size()?;
    let (inner, dtype, count) = (output.around(axis).2, output.dtype, b.ty(indices).count());
    let kernel = Kernel::new([output], move |io| {
        let (indices, classes) = (io.tensor(0), io.scratch::<i64>(count));
        dispatch!(all, indices.dtype(), T => {
            classes.iter_mut().zip(indices.data::<T>()).for_each(|(class, index)| *class = index.as_i64());
            Ok(())
        })?;
        dispatch!(bits, dtype, T => {
            let (values, hot) = (io.input::<T>(1), io.output::<T>(0));
            io.workers.rows(hot, 1, 1, &|_, part| part.fill(values[0]));
            for (classes, hot) in classes.chunks(inner).zip(hot.chunks_mut(depth as usize * inner)) {
                for (place, class) in classes.iter().enumerate().filter(|(_, class)| (-depth..depth).contains(class)) {
                    hot[class.rem_euclid(depth) as usize * inner + place] = values[1];
                }
            }
            Ok(())
        })
    });
    b.add(Op::Other("one_hot"), [indices, values], kernel.with_scratch(count * size_of::<i64>()))
}
