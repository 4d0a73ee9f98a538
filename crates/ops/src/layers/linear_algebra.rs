//! Triangular systems, and cross products.

use tensor::{Element, Result, broadcast_dims, dispatch, ensure};

use crate::elementwise::{in_float32, mul, sub};
use crate::engine::{Builder, Kernel, Value};
use crate::movement::{broadcast_batches, roll};
use crate::op::Op;
use crate::util::each_row;

/// Solves `a · x = right` for `x`. Only one triangle of `a` is read, and with `has_unit_diagonal` not its diagonal.
pub fn triangular_solve(
    b: &mut Builder,
    a: Value,
    right: Value,
    upper: bool,
    has_unit_diagonal: bool,
) -> Result<Value> {
    b.shared_dtype([a, right])?;
    in_float32(b, [a, right], |b, [a, right]| {
        let [a, right] = broadcast_batches(b, a, right)?;
        let (output, last) = (b.ty(right).clone(), b.rank(a) - 1);
        let (side, width) = (output.dims[last - 1], output.dims[last]);
        ensure!(b.dims(a)[last - 1..] == [side, side], "{} must be square, with as many rows as {output}", b.ty(a));
        let kernel = dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
            let matrices = io.input::<T>(0);
            each_row(io.workers, io.output::<T>(0), side * width, side, &|index, x| {
                for row in (0..side).map(|step| if upper { side - 1 - step } else { step }) {
                    let factors = &matrices[(index * side + row) * side..][..side];
                    let (above, rest) = x.split_at_mut(row * width);
                    let (own, below) = rest.split_at_mut(width);
                    let (solved, first) = if upper { (below, row + 1) } else { (above, 0) };
                    for (known, &factor) in solved.chunks_exact(width).zip(&factors[first..]) {
                        own.iter_mut().zip(known).for_each(|(x, &known)| *x -= factor * known);
                    }
                    let diagonal = if has_unit_diagonal { T::of_i64(1) } else { factors[row] };
                    own.iter_mut().for_each(|x| *x /= diagonal);
                }
                Ok(())
            })
        })))?;
        b.add(Op::Other("triangular_solve"), [a, right], kernel.updating(1))
    })
}

/// The cross product along an axis of length 3. The other axes broadcast.
pub fn cross_product(b: &mut Builder, x: Value, y: Value, axis: usize) -> Result<Value> {
    let fits = b.rank(x) == b.rank(y) && [x, y].iter().all(|&operand| b.dims(operand).get(axis) == Some(&3));
    ensure!(fits, "{} and {} must have one rank, and length 3 along axis {axis}", b.ty(x), b.ty(y));
    broadcast_dims(b.dims(x), b.dims(y))?;
    in_float32(b, [x, y], |b, [x, y]| {
        let mut term = |shift: i64| {
            let (x, y) = (roll(b, x, axis, shift)?, roll(b, y, axis, -shift)?);
            mul(b, x, y)
        };
        let (added, taken) = (term(-1)?, term(1)?);
        sub(b, added, taken)
    })
}
