//! Factorisations of one float64 matrix, by faer. They have a crate of their own so that faer's generic code is compiled
//! only once.
//!
//! All matrices are row-major, and the input is not empty. An output of length 0 is not computed.

use faer::linalg::solvers::DenseSolveCore;
use faer::{MatMut, MatRef, Side};
use tensor::{Error, Result, ensure, try_reserve};

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub elements: &'a [f64],
    pub rows: usize,
    pub columns: usize,
}

/// The copies of its largest matrix that a factorisation may hold at once.
const WORKING_COPIES: usize = 8;

impl<'a> Matrix<'a> {
    /// faer aborts if an allocation fails, so this first makes sure that there is room. `output` is the longest output.
    fn for_faer(self, output: usize) -> Result<MatRef<'a, f64>> {
        try_reserve(&mut Vec::<f64>::new(), self.elements.len().max(output).saturating_mul(WORKING_COPIES))?;
        Ok(MatRef::from_row_major_slice(self.elements, self.rows, self.columns))
    }
}

/// Fills as many rows of `output` as `result` has.
fn store(result: MatRef<'_, f64>, output: &mut [f64]) {
    let (rows, columns) = result.shape();
    MatMut::from_row_major_slice_mut(&mut output[..rows * columns], rows, columns).copy_from(result);
}

/// Fails if the matrix is singular.
pub fn inverse(a: Matrix<'_>, output: &mut [f64]) -> Result<()> {
    let factors = a.for_faer(0)?.partial_piv_lu();
    ensure!((0..a.rows).all(|step| factors.U()[(step, step)] != 0.0), "a matrix is singular");
    store(factors.inverse().as_ref(), output);
    Ok(())
}

/// The lower factor, from the lower triangle. Fails unless the matrix is positive definite.
pub fn cholesky(a: Matrix<'_>, lower: &mut [f64]) -> Result<()> {
    let factors = a.for_faer(0)?.llt(Side::Lower).map_err(|_| Error::invalid("a matrix is not positive definite"))?;
    store(factors.L(), lower);
    Ok(())
}

/// `q` is square if it has room for that. The rows of `r` that are below the triangle are left as they are.
pub fn qr(a: Matrix<'_>, q: &mut [f64], r: &mut [f64]) -> Result<()> {
    let factors = a.for_faer(q.len())?.qr();
    store(factors.thin_R(), r);
    match q.len() / a.rows {
        0 => {}
        columns if columns == a.rows => store(factors.compute_Q().as_ref(), q),
        _ => store(factors.compute_thin_Q().as_ref(), q),
    }
    Ok(())
}

/// `a = u · diag(values) · vᵀ`, with falling values. `u` and `v` are square if both have room for that.
pub fn svd(a: Matrix<'_>, values: &mut [f64], u: &mut [f64], v: &mut [f64]) -> Result<()> {
    ensure!(a.elements.iter().all(|element| element.is_finite()), "a matrix holds NaN or an infinity");
    let (matrix, failed) = (a.for_faer(u.len().max(v.len()))?, |_| Error::invalid("the SVD does not converge"));
    if u.is_empty() {
        return matrix.singular_values().map(|found| values.copy_from_slice(&found)).map_err(failed);
    }
    let is_full = u.len() / a.rows == a.rows && v.len() / a.columns == a.columns;
    let factors = if is_full { matrix.svd() } else { matrix.thin_svd() }.map_err(failed)?;
    store(factors.S().column_vector().as_mat(), values);
    store(factors.U(), u);
    store(factors.V(), v);
    Ok(())
}
