//! Distances between rows, in the norm of some order from 0 to infinity.

use tensor::{Element, Result, TensorType, dispatch, ensure};

use crate::elementwise::in_float32;
use crate::engine::{Builder, Kernel, Value};
use crate::movement::broadcast_batches;
use crate::number::Number;
use crate::op::Op;
use crate::util::{each_row, zeros};
use crate::validate::{dims_of, expect_dims};

fn distance<T: Element>(x: &[T], y: &[T], order: f64) -> T {
    let gaps = x.iter().zip(y).map(|(x, y)| (x.as_f64() - y.as_f64()).abs());
    T::of_f64(match order {
        0.0 => gaps.map(|gap| gap.ceil().smaller(1.0)).sum(),
        1.0 => gaps.sum(),
        2.0 => gaps.map(|gap| gap * gap).sum::<f64>().sqrt(),
        f64::INFINITY => gaps.fold(0.0, f64::larger),
        _ => gaps.map(|gap| gap.powf(order)).sum::<f64>().powf(order.recip()),
    })
}

/// The derivative of a distance by one coordinate's difference.
fn slope(gap: f64, distance: f64, order: f64) -> f64 {
    match order {
        _ if gap == 0.0 || distance == 0.0 || order == 0.0 => 0.0,
        2.0 => gap / distance,
        f64::INFINITY => gap.signum() * f64::from(gap.abs() == distance),
        _ => gap.signum() * (gap.abs() / distance).powf(order - 1.0),
    }
}

/// The operands with equal batch dims, the type of their distances, and their rows, other rows and columns.
fn pairs(b: &mut Builder, x: Value, y: Value) -> Result<([Value; 2], TensorType, [usize; 3])> {
    b.shared_dtype([x, y])?;
    let [x, y] = broadcast_batches(b, x, y)?;
    let (mut output, last) = (b.ty(x).clone(), b.rank(x) - 1);
    let (rows, others, width) = (output.dims[last - 1], b.dims(y)[last - 1], output.dims[last]);
    ensure!(b.dims(y)[last] == width, "the rows of {} and {} differ in length", b.ty(x), b.ty(y));
    output.dims[last] = others;
    Ok(([x, y], output, [rows, others, width]))
}

/// The distance from each row of `x` to each row of `y`. The batch dims broadcast.
pub fn cross_distances(b: &mut Builder, x: Value, y: Value, order: f64) -> Result<Value> {
    in_float32(b, [x, y], |b, [x, y]| {
        let (inputs, output, [rows, others, width]) = pairs(b, x, y)?;
        let kernel = dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
            let (x, y) = (io.input::<T>(0), io.input::<T>(1));
            each_row(io.workers, io.output::<T>(0), others, width, &|row, distances| {
                for (other, result) in (row / rows * others..).zip(distances) {
                    *result = distance(&x[row * width..][..width], &y[other * width..], order);
                }
                Ok(())
            })
        })))?;
        b.add(Op::Other("cross_distances"), inputs, kernel)
    })
}

/// The gradient of [`cross_distances`] for `x`, with the batch dims of the distances.
pub fn cross_distances_backward(b: &mut Builder, gradient: Value, x: Value, y: Value, order: f64) -> Result<Value> {
    in_float32(b, [gradient, x, y], |b, [gradient, x, y]| {
        let ([x, y], distances, [rows, others, width]) = pairs(b, x, y)?;
        expect_dims(b, gradient, "the gradient", &distances.dims)?;
        let kernel = dispatch!(floats, b.shared_dtype([gradient, x])?, T => Ok(Kernel::new([b.ty(x).clone()], move |io| {
            let (gradient, x, y) = (io.input::<T>(0), io.input::<T>(1), io.input::<T>(2));
            each_row(io.workers, io.output::<T>(0), width, others, &|row, results| {
                let (x, mut sums) = (&x[row * width..][..width], zeros::<f64>(&[width])?);
                for (other, factor) in (row / rows * others..).zip(&gradient[row * others..][..others]) {
                    let y = &y[other * width..];
                    let distance = distance(x, y, order).as_f64();
                    for ((sum, &x), &y) in sums.iter_mut().zip(x).zip(y) {
                        *sum += factor.as_f64() * slope((x - y).as_f64(), distance, order);
                    }
                }
                results.iter_mut().zip(sums).for_each(|(result, sum)| *result = T::of_f64(sum));
                Ok(())
            })
        })))?;
        b.add(Op::Other("cross_distances_backward"), [gradient, x, y], kernel)
    })
}

/// The distance from each row of a matrix to each later row, as a vector.
pub fn pairwise_distances(b: &mut Builder, x: Value, order: f64) -> Result<Value> {
    in_float32(b, [x], |b, [x]| {
        let [rows, width] = dims_of(b.ty(x), "the input")?;
        let output = b.ty(x).with_dims(&[rows.saturating_mul(rows.saturating_sub(1)) / 2]);
        let kernel = dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
            let x = io.input::<T>(0);
            io.workers.rows(io.output::<T>(0), 1, width, &|first, distances| {
                let pairs = (0..rows).flat_map(|row| (row + 1..rows).map(move |other| (row, other)));
                for (result, (row, other)) in distances.iter_mut().zip(pairs.skip(first)) {
                    *result = distance(&x[row * width..][..width], &x[other * width..], order);
                }
            });
            Ok(())
        })))?;
        b.add(Op::Other("pairwise_distances"), [x], kernel)
    })
}
