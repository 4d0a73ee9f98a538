//! Linear algebra on stacks of matrices, and cross products. Factorisations are computed in float64.

use linalg::Matrix;
use smallvec::SmallVec;
use tensor::{DType, Element, Error, Result, broadcast_dims, dispatch, ensure};

use crate::elementwise::{cast, in_float32, mul, sub};
use crate::engine::{Builder, Kernel, Value};
use crate::movement::{broadcast_batches, roll};
use crate::op::Op;
use crate::util::{each_row, product};

/// The rows and columns of each matrix in a stack.
fn matrix_dims(b: &Builder, x: Value) -> Result<[usize; 2]> {
    b.dims(x).last_chunk().copied().ok_or_else(|| Error::invalid(format!("{} has fewer than 2 dims", b.ty(x))))
}

fn square_dims(b: &Builder, x: Value) -> Result<[usize; 2]> {
    let dims = matrix_dims(b, x)?;
    ensure!(dims[0] == dims[1], "the matrices of {} are not square", b.ty(x));
    Ok(dims)
}

/// Calls `factorize` on each matrix, with outputs of these dims that hold zeros. For an empty matrix, the outputs that
/// are square become identities.
fn factorizing<const N: usize>(
    b: &mut Builder,
    name: &'static str,
    x: Value,
    dims: [&[usize]; N],
    factorize: fn(Matrix<'_>, [&mut [f64]; N]) -> Result<()>,
) -> Result<[Value; N]> {
    let ([rows, columns], dtype, wide) = (matrix_dims(b, x)?, b.dtype(x), cast(b, x, DType::F64)?);
    let batch = &b.dims(x)[..b.rank(x) - 2];
    let (count, lens) = (product(batch), dims.map(product));
    let sides = dims.map(|dims| {
        if let [rows, columns] = *dims
            && rows == columns
        {
            rows
        } else {
            0
        }
    });
    let types: SmallVec<[_; 3]> = dims.iter().map(|dims| b.ty(wide).with_dims(&[batch, dims].concat())).collect();
    let kernel = Kernel::new(types, move |io| {
        let (matrices, mut outputs) =
            (io.input::<f64>(0), std::array::from_fn::<_, N, _>(|index| io.output::<f64>(index)));
        outputs.iter_mut().for_each(|output| output.fill(0.0));
        for index in 0..count {
            io.control.check()?;
            let own =
                std::array::from_fn(|at| outputs[at].split_off_mut(..lens[at]).expect("each matrix has its part"));
            match &matrices[index * rows * columns..][..rows * columns] {
                [] => own
                    .into_iter()
                    .zip(sides)
                    .for_each(|(own, side)| (0..side).for_each(|at| own[at * (side + 1)] = 1.0)),
                elements => factorize(Matrix { elements, rows, columns }, own)?,
            }
        }
        Ok(())
    });
    let mut results: [Value; N] = b.add_many(Op::Other(name), [wide], kernel)?.try_into().expect("it has N outputs");
    for result in &mut results {
        *result = cast(b, *result, dtype)?;
    }
    Ok(results)
}

/// The run fails if a matrix is singular.
pub fn inverse(b: &mut Builder, x: Value) -> Result<Value> {
    Ok(factorizing(b, "inverse", x, [&square_dims(b, x)?], |a, [output]| linalg::inverse(a, output))?[0])
}

/// The lower Cholesky factor, from the lower triangle. The run fails unless each matrix is positive definite.
pub fn cholesky(b: &mut Builder, x: Value) -> Result<Value> {
    Ok(factorizing(b, "cholesky", x, [&square_dims(b, x)?], |a, [lower]| linalg::cholesky(a, lower))?[0])
}

/// Which orthogonal factors a factorisation gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// They have no columns.
    Omitted,
    /// They have as many columns as the matrix's shorter side.
    Reduced,
    Square,
}

impl Basis {
    fn dims(self, rows: usize, shorter: usize) -> [usize; 2] {
        match self {
            Self::Omitted => [rows, 0],
            Self::Reduced => [rows, shorter],
            Self::Square => [rows, rows],
        }
    }
}

/// The orthogonal and the upper triangular factor.
pub fn qr(b: &mut Builder, x: Value, basis: Basis) -> Result<[Value; 2]> {
    let [rows, columns] = matrix_dims(b, x)?;
    let shorter = rows.min(columns);
    let r = [if basis == Basis::Square { rows } else { shorter }, columns];
    factorizing(b, "qr", x, [&basis.dims(rows, shorter), &r], |a, [q, r]| linalg::qr(a, q, r))
}

/// The falling singular values, and the left and right singular vectors as columns.
pub fn svd(b: &mut Builder, x: Value, basis: Basis) -> Result<[Value; 3]> {
    let [rows, columns] = matrix_dims(b, x)?;
    let shorter = rows.min(columns);
    let dims: [&[usize]; 3] = [&[shorter], &basis.dims(rows, shorter), &basis.dims(columns, shorter)];
    factorizing(b, "svd", x, dims, |a, [values, u, v]| linalg::svd(a, values, u, v))
}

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
