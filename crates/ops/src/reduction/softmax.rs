//! Operators that rescale each line along one axis.

use bytemuck::{cast_slice, cast_slice_mut};
use kernels::fused::{Function, FusedOp, apply};
use kernels::simd::Cpu;
use tensor::{DType, Element, Result, ensure};

use super::fold::{fold_row, sum_of};
use super::pair_sum::sum_of_pairs;
use crate::elementwise::map::{COSTLY, compute_type};
use crate::elementwise::{floats_of, in_float32, stays_narrow, store_floats};
use crate::engine::{Builder, Io, Kernel, Value};
use crate::movement::move_axis;
use crate::number::{Number, Real};
use crate::op::Op;
use crate::simd::try_softmax;
use crate::util::zeros;
use crate::validate::{expect_axis, expect_dims};

type RowWork<'a, T> = dyn Fn(usize, &[T], &mut [T]) + Sync + 'a;

/// Calls `work(row number, row of input 0, row of output 0)` for each row of `len` elements.
pub(super) fn map_rows<T: Element>(io: &mut Io<'_>, len: usize, cost: usize, work: &RowWork<'_, T>) {
    let x = io.input::<T>(0);
    io.workers.rows(io.output::<T>(0), len, cost, &|first, part| {
        for (row, y) in (first..).zip(part.chunks_exact_mut(len)) {
            work(row, &x[row * len..][..len], y);
        }
    });
}

/// Applies `line` along an axis. `op` is given the axis at which the kernel finds the lines.
fn along<T: Element>(
    b: &mut Builder,
    op: fn(usize) -> Op,
    x: Value,
    axis: usize,
    line: fn(&[T], &mut [T]),
) -> Result<Value> {
    expect_axis(b.ty(x), axis)?;
    let (_, len, inner) = b.ty(x).around(axis);
    let last = if inner == 1 { axis } else { b.rank(x) - 1 };
    in_float32(b, [x], |b, [x]| {
        let lines = move_axis(b, x, axis, last)?;
        let kernel = Kernel::new([b.ty(lines).clone()], move |io| {
            map_rows(io, len, COSTLY, &|_, x, y| line(x, y));
            Ok(())
        });
        let y = b.add_tuned(op(last), [lines], kernel, try_softmax)?;
        move_axis(b, y, last, axis)
    })
}

pub fn softmax(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let ty = b.ty(x);
    if ty.dtype.is_half() && axis + 1 == ty.rank() && stays_narrow(b, [x]) && b.wide_form(x).is_none() {
        let len = ty.dims[axis];
        let kernel = Kernel::new([ty.clone()], move |io| {
            let (x, output) = (floats_of(io.tensor(0))?, io.tensor_mut(0));
            let mut y = zeros::<f32>(&output.ty.dims)?;
            x.chunks(len).zip(y.chunks_mut(len)).for_each(|(x, y)| softmax_line(x, y));
            store_floats(&y, output)
        });
        return b.add_tuned(Op::Softmax { axis }, [x], kernel, try_softmax);
    }
    compute_type!(floats, b.dtype(x), T => along(b, |axis| Op::Softmax { axis }, x, axis, softmax_line::<T>))
}

/// From a line of the result's gradient and of the result, to a line of the input's gradient.
type LineGradient<T> = fn(&[T], &[T], &mut [T]);

/// A tensor of rank 0 counts as a vector.
fn gradient_along<T: Element>(
    b: &mut Builder,
    inputs: [Value; 2],
    axis: usize,
    line: LineGradient<T>,
) -> Result<Value> {
    let ty = b.ty(inputs[1]).clone();
    expect_dims(b, inputs[0], "the gradient", &ty.dims)?;
    let last = ty.rank().saturating_sub(1);
    ensure!(axis <= last, "axis {axis} is out of range for {ty}");
    let len = ty.dims.get(axis).copied().unwrap_or(1);
    let moved = |b: &mut Builder, x, from, to| if from == to { Ok(x) } else { move_axis(b, x, from, to) };
    in_float32(b, inputs, |b, [gradient, y]| {
        b.shared_dtype([gradient, y])?;
        let lines = [moved(b, gradient, axis, last)?, moved(b, y, axis, last)?];
        let kernel = Kernel::new([b.ty(lines[1]).clone()], move |io| {
            let y = io.input::<T>(1);
            map_rows(io, len, 4, &|row, gradient, result| line(gradient, &y[row * len..][..len], result));
            Ok(())
        });
        let result = b.add(Op::Other("softmax_backward"), lines, kernel)?;
        moved(b, result, last, axis)
    })
}

/// The gradient of the input of [`softmax`], given its result `y`.
pub fn softmax_backward(b: &mut Builder, gradient: Value, y: Value, axis: usize) -> Result<Value> {
    compute_type!(floats, b.dtype(y), T => gradient_along::<T>(b, [gradient, y], axis, |gradient, y, result| {
        let total = T::of_f64(sum_of_pairs(gradient, y, |gradient, y| gradient * y));
        result.iter_mut().zip(gradient).zip(y).for_each(|((result, gradient), y)| *result = (gradient - total) * y);
    }))
}

/// The gradient of the input of [`log_softmax`], given its result `y`.
pub fn log_softmax_backward(b: &mut Builder, gradient: Value, y: Value, axis: usize) -> Result<Value> {
    compute_type!(floats, b.dtype(y), T => gradient_along::<T>(b, [gradient, y], axis, |gradient, y, result| {
        let total = T::of_f64(sum_of_pairs(gradient, gradient, |gradient, _| gradient));
        shifted_exponentials(y, 0.0, result);
        result.iter_mut().zip(gradient).for_each(|(result, gradient)| *result = gradient - *result * total);
    }))
}

pub fn log_softmax(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    compute_type!(floats, b.dtype(x), T => along(b, |_| Op::Other("log_softmax"), x, axis, log_softmax_line::<T>))
}

/// Gives 1 at the first maximum of each line, and 0 elsewhere.
pub fn hardmax(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    compute_type!(floats, b.dtype(x), T => along(b, |_| Op::Other("hardmax"), x, axis, hardmax_line::<T>))
}

/// Divides each line by its L1 or L2 norm. A line of zeros stays as it is.
pub fn lp_normalize(b: &mut Builder, x: Value, axis: usize, p: i64) -> Result<Value> {
    ensure!(matches!(p, 1 | 2), "p must be 1 or 2, not {p}");
    compute_type!(floats, b.dtype(x), T => {
        let line: fn(&[T], &mut [T]) = match p {
            1 => |x, y| divide_by_norm(x, y, sum_of(x, f64::abs)),
            _ => |x, y| divide_by_norm(x, y, sum_of(x, |x| x * x).sqrt()),
        };
        along(b, |_| Op::Other("lp_normalize"), x, axis, line)
    })
}

/// Writes `exp(x - max)`, and returns the maximum.
fn exponentials<T: Real>(x: &[T], y: &mut [T]) -> T {
    let max = fold_row(x, T::LEAST, T::larger, T::larger);
    shifted_exponentials(x, max, y);
    max
}

/// Writes `exp(x - shift)`. Long lines of float32 use SIMD.
fn shifted_exponentials<T: Real>(x: &[T], shift: T, y: &mut [T]) {
    const TILE: usize = 512;
    if T::DTYPE != DType::F32 || x.len() < TILE / 8 {
        return y.iter_mut().zip(x).for_each(|(y, &x)| *y = (x - shift).exp());
    }
    let mut tile = [T::ZERO; TILE];
    for (x, y) in x.chunks(TILE).zip(y.chunks_mut(TILE)) {
        tile.iter_mut().zip(x).for_each(|(gap, &x)| *gap = x - shift);
        apply(Cpu::chosen(), &[FusedOp::Apply(Function::Exp)], cast_slice(&tile[..x.len()]), cast_slice_mut(y));
    }
}

fn softmax_line<T: Real>(x: &[T], y: &mut [T]) {
    exponentials(x, y);
    let scale = T::of_f64(sum_of(y, |y| y).recip());
    y.iter_mut().for_each(|y| *y = *y * scale);
}

fn log_softmax_line<T: Real>(x: &[T], y: &mut [T]) {
    let max = exponentials(x, y);
    // The maximum's own term of 1 stays out of the sum, so that a logarithm near 0 keeps its digits.
    if let Some(at) = x.iter().position(|&x| x == max) {
        y[at] = y[at] - T::ONE;
    }
    let log_sum = T::of_f64(sum_of(y, |y| y).ln_1p());
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = x - max - log_sum);
}

fn hardmax_line<T: Number>(x: &[T], y: &mut [T]) {
    let first_max = (1..x.len()).fold(0, |best, index| if x[index].outranks(x[best]) { index } else { best });
    y.fill(T::ZERO);
    y[first_max] = T::ONE;
}

fn divide_by_norm<T: Real>(x: &[T], y: &mut [T], norm: f64) {
    if norm == 0.0 {
        return y.fill(T::ZERO);
    }
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = T::of_f64(x.as_f64() / norm));
}
