//! Determinants, by Gaussian elimination in float64.

use tensor::{Element, Result, dispatch, ensure, try_collect};

use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;
use crate::util::{each_row, product};

pub fn det(b: &mut Builder, x: Value) -> Result<Value> {
    of_pivots(b, x, |pivots| pivots.iter().product())
}

/// The sign of each determinant, and the logarithm of its magnitude, which cannot overflow.
pub fn signed_log_det(b: &mut Builder, x: Value) -> Result<[Value; 2]> {
    let sign = |pivots: &[f64]| pivots.iter().map(|&pivot| if pivot == 0.0 { 0.0 } else { pivot.signum() }).product();
    Ok([of_pivots(b, x, sign)?, of_pivots(b, x, |pivots| pivots.iter().map(|pivot| pivot.abs().ln()).sum())?])
}

fn of_pivots(b: &mut Builder, x: Value, combine: fn(&[f64]) -> f64) -> Result<Value> {
    let input = b.ty(x);
    let square = matches!(input.dims[..], [.., rows, columns] if rows == columns);
    ensure!(square, "the input must hold square matrices, but is {input}");
    let (side, output) = (input.dims[input.rank() - 1], input.with_dims(&input.dims[..input.rank() - 2]));
    let kernel = dispatch!(floats, input.dtype, T => Ok(Kernel::new([output], move |io| {
        let matrices = io.input::<T>(0);
        each_row(io.workers, io.output::<T>(0), 1, product(&[side; 3]), &|index, result| {
            let matrix = matrices[index * side * side..][..side * side].iter().map(|value| value.as_f64());
            result[0] = T::of_f64(combine(&pivots(&mut try_collect(matrix)?, side)));
            Ok(())
        })
    })))?;
    b.add(Op::Other("det"), [x], kernel)
}

/// Numbers whose product is the determinant. A singular matrix gives a single zero.
fn pivots(matrix: &mut [f64], side: usize) -> Vec<f64> {
    let mut rows: Vec<&mut [f64]> = matrix.chunks_mut(side.max(1)).collect();
    let mut pivots = Vec::new();
    for column in 0..side {
        let largest = (column..side).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()));
        if let Some(largest) = largest.filter(|&row| row != column) {
            rows.swap(column, largest);
            pivots.push(-1.0);
        }
        let (done, below) = rows.split_at_mut(column + 1);
        let pivot_row = &done[column][column..];
        if pivot_row[0] == 0.0 {
            return vec![0.0];
        }
        pivots.push(pivot_row[0]);
        for row in below {
            let factor = row[column] / pivot_row[0];
            row[column..].iter_mut().zip(pivot_row).for_each(|(value, pivot)| *value -= factor * pivot);
        }
    }
    pivots
}
