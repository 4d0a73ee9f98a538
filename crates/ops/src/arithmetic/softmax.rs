//! Operators that rescale each line along one axis: Softmax, LogSoftmax, Hardmax and LpNormalization.

use super::fold::{fold_row, sum_of};
use super::map::COSTLY;
use super::number::{Number, Real};
use crate::{Call, Expansion, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{Element, Result};

type RowWork<'a, T> = dyn Fn(usize, &[T], &mut [T]) + Sync + 'a;

/// Calls `work(row number, row of input 0, row of output 0)` for each row of `len` elements.
pub(super) fn each_row<T: Element>(io: &mut Io<'_>, len: usize, cost: usize, work: &RowWork<'_, T>) {
    let x = io.input::<T>(0);
    io.workers.rows(io.output::<T>(0), len, cost, &|first, part| {
        for (row, y) in (first..).zip(part.chunks_exact_mut(len)) {
            work(row, &x[row * len..][..len], y);
        }
    });
}

/// Applies `line` along `axis`, or to everything from `axis` on when `flatten` is set.
fn along<T: Element>(
    call: &Call<'_>,
    op_type: &'static str,
    (axis, flatten): (i64, bool),
    line: fn(&[T], &mut [T]),
) -> Result<Kernel> {
    let x = call.input(0)?;
    let axis = x.axis(axis)?;
    let (_, len, inner) = x.around(axis);
    if flatten || inner == 1 {
        return Ok(Kernel::new([x.clone()], move |io| {
            each_row(io, len * inner, COSTLY, &|_, x, y| line(x, y));
            Ok(())
        }));
    }
    let mut axis_last: Vec<usize> = (0..x.rank()).collect();
    let mut restored = axis_last.clone();
    axis_last[axis..].rotate_left(1);
    restored[axis..].rotate_right(1);
    let mut steps = Expansion::new(call);
    let lines = steps.transpose(steps.input(0)?, &axis_last)?;
    let lines = steps.apply_with(op_type, &[lines], call.attributes.clone().with("axis", -1))?;
    let result = steps.transpose(lines, &restored)?;
    steps.finish(&[result])
}

/// Before opset 13, the input was a matrix whose rows began at the axis.
fn softmax_axis(call: &Call<'_>) -> Result<(i64, bool)> {
    let flatten = call.opset < 13;
    Ok((call.attributes.int_or("axis", if flatten { 1 } else { -1 })?, flatten))
}

pub fn softmax(call: &Call<'_>) -> Result<Kernel> {
    dispatch!(floats, call.input(0)?.dtype, T => along(call, "Softmax", softmax_axis(call)?, softmax_line::<T>))
}

pub fn log_softmax(call: &Call<'_>) -> Result<Kernel> {
    dispatch!(floats, call.input(0)?.dtype, T => along(call, "LogSoftmax", softmax_axis(call)?, log_softmax_line::<T>))
}

pub fn hardmax(call: &Call<'_>) -> Result<Kernel> {
    dispatch!(floats, call.input(0)?.dtype, T => along(call, "Hardmax", softmax_axis(call)?, hardmax_line::<T>))
}

pub fn lp_normalization(call: &Call<'_>) -> Result<Kernel> {
    let (axis, p) = (call.attributes.int_or("axis", -1)?, call.attributes.int_or("p", 2)?);
    ensure!(matches!(p, 1 | 2), "p must be 1 or 2, not {p}");
    dispatch!(floats, call.input(0)?.dtype, T => {
        let line: fn(&[T], &mut [T]) = match p {
            1 => |x, y| divide_by_norm(x, y, sum_of(x, f64::abs)),
            _ => |x, y| divide_by_norm(x, y, sum_of(x, |x| x * x).sqrt()),
        };
        along(call, "LpNormalization", (axis, false), line)
    })
}

/// Writes `exp(x - max)`, and returns the maximum.
fn exponentials<T: Real>(x: &[T], y: &mut [T]) -> T {
    let max = fold_row(x, T::LEAST, T::larger, T::larger);
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = (x - max).exp());
    max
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
