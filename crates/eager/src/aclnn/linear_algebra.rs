//! Linear algebra on stacks of matrices.

use ops::Basis;
use tensor::{DType, Error, Result, ensure};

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

/// The inverse of each matrix. The task fails if one is singular.
///
/// Header: aclnnop/aclnn_inverse.h
pub fn aclnnInverse(b: &mut Call, self_: Input, out: Output) -> Result<()> {
    b.expect_type(self_, FLOATS)?;
    let y = ops::inverse(b, self_.value).map_err(of(self_))?;
    out.assign(b, y)
}

/// The lower or upper Cholesky factor, from that triangle. The task fails unless each matrix is positive definite.
///
/// Header: aclnnop/aclnn_linalg_cholesky.h
pub fn aclnnLinalgCholesky(b: &mut Call, self_: Input, upper: bool, out: Output) -> Result<()> {
    b.expect_type(self_, FLOATS)?;
    let x = if upper { ops::transpose(b, self_.value)? } else { self_.value };
    let lower = ops::cholesky(b, x).map_err(of(self_))?;
    let y = if upper { ops::transpose(b, lower)? } else { lower };
    out.assign(b, y)
}

/// The QR factorisation: reduced (`mode` 0), complete (1), or only `r` (2).
///
/// Header: aclnnop/aclnn_linalg_qr.h
pub fn aclnnLinalgQr(b: &mut Call, A: Input, mode: i64, q: Output, r: Output) -> Result<()> {
    b.expect_type(A, FLOATS)?;
    let basis = match mode {
        0 => Basis::Reduced,
        1 => Basis::Square,
        2 => Basis::Omitted,
        _ => return Err(Error::invalid(format!("mode is {mode}, but it must be 0 to 2"))),
    };
    let [orthogonal, triangular] = ops::qr(b, A.value, basis).map_err(of(A))?;
    if basis != Basis::Omitted {
        q.assign(b, orthogonal)?;
    }
    r.assign(b, triangular)
}

/// The singular value decomposition `A = u · diag(s) · vᵀ`. The signs of the vectors may differ from LAPACK's.
///
/// Header: aclnnop/aclnn_svd.h
pub fn aclnnSvd(
    b: &mut Call,
    A: Input,
    fullMatrices: bool,
    computeUv: bool,
    s: Output,
    u: Output,
    v: Output,
) -> Result<()> {
    b.expect_type(A, FLOATS)?;
    let basis = if fullMatrices { Basis::Square } else { Basis::Reduced };
    let [values, left, right] = ops::svd(b, A.value, if computeUv { basis } else { Basis::Omitted }).map_err(of(A))?;
    if computeUv {
        u.assign(b, left)?;
        v.assign(b, right)?;
    }
    s.assign(b, values)
}
