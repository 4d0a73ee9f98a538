//! Linear algebra on stacks of matrices.

use tensor::{DType, Result, ensure};

use super::axes::{expect_type_of, of};
use crate::call::{Call, Input, Output, about};
use crate::promotion::{ALL_TYPES, FLOATS};

/// Solves `A · solution = self`, or the system of the transpose, for a triangular `A`. The batch dims broadcast.
///
/// Header: aclnnop/aclnn_triangular_solve.h
pub fn aclnnTriangularSolve(
    b: &mut Call,
    self_: Input,
    A: Input,
    upper: bool,
    transpose: bool,
    unitriangular: bool,
    solution: Output,
    clonedA: Output,
) -> Result<()> {
    b.expect_type(self_, FLOATS).and(expect_type_of(b, self_, A))?;
    let [matrix, right] = ops::broadcast_batches(b, A.value, self_.value).map_err(about(A, self_))?;
    clonedA.assign(b, matrix)?;
    let matrix = if transpose { ops::transpose(b, matrix)? } else { matrix };
    let x = ops::triangular_solve(b, matrix, right, upper != transpose, unitriangular).map_err(about(A, self_))?;
    solution.assign(b, x)
}

/// The cross product along `dim`, whose length is 3.
///
/// Header: aclnnop/aclnn_linalg_cross.h
pub fn aclnnLinalgCross(b: &mut Call, self_: Input, other: Input, dim: i64, out: Output) -> Result<()> {
    let ((x, y), axis) = (b.promote(self_, other, ALL_TYPES)?, b.axis(self_, "dim", dim)?);
    ensure!(b.dtype(x) != DType::Bool, "self and other are DT_BOOL, but they must hold numbers");
    let product = ops::cross_product(b, x, y, axis).map_err(about(self_, other))?;
    out.assign(b, product)
}

/// The sign of each determinant, and the logarithm of its magnitude.
///
/// Header: aclnnop/aclnn_slogdet.h
pub fn aclnnSlogdet(b: &mut Call, self_: Input, sign: Output, logAbsDet: Output) -> Result<()> {
    b.expect_type(self_, FLOATS)?;
    let x = ops::widen(b, self_.value)?;
    let [signs, logarithms] = ops::signed_log_det(b, x).map_err(of(self_))?;
    sign.assign(b, signs).and_then(|()| logAbsDet.assign(b, logarithms))
}
