//! Rotary position embeddings whose tables have a cosine and a sine for every element of a head.

use tensor::{DType, Dims, Result, ensure};

use super::rows::{map_rows, row_len};
use crate::engine::{Builder, Value};
use crate::movement::reshape;
use crate::reduction::{Reduction, reduce};
use crate::validate::expect_broadcast;

/// Which elements of a head form a pair.
#[derive(Clone, Copy, PartialEq)]
pub enum Pairing {
    /// One element of each half.
    Halves,
    Neighbours,
    /// As `Halves`, within each half.
    Quarters,
    /// Neighbours, whose results go to the two halves.
    NeighboursToHalves,
}

impl Pairing {
    /// Calls `visit` with the positions of each pair in the input, and those in the output.
    #[inline(always)]
    fn each(self, len: usize, mut visit: impl FnMut([usize; 2], [usize; 2])) {
        let (half, quarter) = (len / 2, len / 4);
        match self {
            Self::Halves => (0..half).for_each(|at| visit([at, half + at], [at, half + at])),
            Self::Neighbours => (0..half).for_each(|at| visit([2 * at, 2 * at + 1], [2 * at, 2 * at + 1])),
            Self::Quarters => {
                (0..quarter).chain(half..half + quarter).for_each(|at| visit([at, quarter + at], [at, quarter + at]))
            }
            Self::NeighboursToHalves => (0..half).for_each(|at| visit([2 * at, 2 * at + 1], [at, half + at])),
        }
    }

    /// Checks the operands, and gives the width of a head.
    fn width(self, b: &Builder, x: Value, tables: [Value; 2]) -> Result<usize> {
        let (len, unit) = (row_len(b, x), if self == Self::Quarters { 4 } else { 2 });
        ensure!(len.is_multiple_of(unit), "the last dim of {} must be a multiple of {unit}", b.ty(x));
        for (name, table) in ["cos", "sin"].into_iter().zip(tables) {
            ensure!(row_len(b, table) == len, "{name} {} must have the last dim of {}", b.ty(table), b.ty(x));
            expect_broadcast(name, b.dims(table), b.ty(x))?;
        }
        Ok(len)
    }
}

/// `x * cos + r * sin`, where `r` holds `(-second, first)` for each pair of `x`. The tables broadcast to `x`.
pub fn rotate_pairs(b: &mut Builder, x: Value, [cos, sin]: [Value; 2], pairing: Pairing) -> Result<Value> {
    let len = pairing.width(b, x, [cos, sin])?;
    let [y] = map_rows(b, "rotate_pairs", [x, cos, sin], [(b.dtype(x), len)], move |[x, cos, sin], [y]| {
        let (x, cos, sin, y) = (&x[..len], &cos[..len], &sin[..len], &mut y[..len]);
        pairing.each(len, |[first, second], [real, imaginary]| {
            y[real] = x[first] * cos[real] - x[second] * sin[real];
            y[imaginary] = x[second] * cos[imaginary] + x[first] * sin[imaginary];
        });
    })?;
    Ok(y)
}

/// The gradient of `x` in [`rotate_pairs`].
pub fn rotate_pairs_backward(
    b: &mut Builder,
    gradient: Value,
    [cos, sin]: [Value; 2],
    pairing: Pairing,
) -> Result<Value> {
    let outputs = [(b.dtype(gradient), pairing.width(b, gradient, [cos, sin])?)];
    let [dx] = map_rows(b, "rotate_pairs_backward", [gradient, cos, sin], outputs, move |[dy, cos, sin], [dx]| {
        pairing.each(dy.len(), |[first, second], [real, imaginary]| {
            dx[first] = dy[real] * cos[real] + dy[imaginary] * sin[imaginary];
            dx[second] = dy[imaginary] * cos[imaginary] - dy[real] * sin[real];
        });
    })?;
    Ok(dx)
}

/// The float32 gradients of the two tables in [`rotate_pairs`].
pub fn rotary_table_gradients(
    b: &mut Builder,
    gradient: Value,
    x: Value,
    tables: [Value; 2],
    pairing: Pairing,
) -> Result<[Value; 2]> {
    ensure!(b.dims(gradient) == b.dims(x), "the gradient {} must have the dims of {}", b.ty(gradient), b.ty(x));
    let outputs = [(DType::F32, pairing.width(b, x, tables)?); 2];
    let mut terms = map_rows(b, "rotary_table_gradients", [gradient, x], outputs, move |[dy, x], [dcos, dsin]| {
        pairing.each(x.len(), |[first, second], [real, imaginary]| {
            (dcos[real], dsin[real]) = (dy[real] * x[first], -dy[real] * x[second]);
            (dcos[imaginary], dsin[imaginary]) = (dy[imaginary] * x[second], dy[imaginary] * x[first]);
        });
    })?;
    for (term, table) in terms.iter_mut().zip(tables) {
        let (dims, added) = (b.ty(table).dims.clone(), b.rank(x) - b.rank(table));
        let repeated: Dims = (0..b.rank(x)).filter(|&axis| axis < added || dims[axis - added] == 1).collect();
        let total = reduce(b, *term, Reduction::Sum, &repeated)?;
        *term = reshape(b, total, &dims)?;
    }
    Ok(terms)
}
