//! RMS normalisation of a sum, and the gradient of RMS normalisation.

use tensor::{DType, Dims, Result, ensure};

use super::rows::{map_rows, row_len};
use crate::engine::{Builder, Value};
use crate::layers::dot;
use crate::movement::reshape;
use crate::reduction::fold::sum_of;
use crate::reduction::{Reduction, reduce};

/// Merges the last axes of a tensor, whose dims the scale has, into one.
struct Merged {
    dims: Dims,
    axis: usize,
}

impl Merged {
    fn of(b: &Builder, x: Value, scale: Value) -> Result<Self> {
        let (ty, parameter, own) = (b.ty(x), b.ty(scale), b.dims(scale));
        ensure!(ty.dims.ends_with(own), "the scale {parameter} must have the last dims of {ty}");
        Ok(Self { dims: ty.dims.clone(), axis: ty.rank() - own.len() })
    }

    fn with_len(&self, len: usize) -> Dims {
        self.dims[..self.axis].iter().copied().chain([len]).collect()
    }

    fn len(&self) -> usize {
        self.dims[self.axis..].iter().product()
    }

    fn rows(&self, b: &mut Builder, x: Value) -> Result<Value> {
        ensure!(b.dims(x) == &self.dims[..], "{} must have the dims {:?}", b.ty(x), self.dims);
        reshape(b, x, &self.with_len(self.len()))
    }

    /// Gives a statistic the rank of the data.
    fn statistic(&self, b: &mut Builder, x: Value) -> Result<Value> {
        let dims = self.dims.iter().enumerate().map(|(axis, &dim)| if axis < self.axis { dim } else { 1 });
        reshape(b, x, &dims.collect::<Dims>())
    }
}

fn inverse_root_mean_square(x: &[f32], epsilon: f32) -> f32 {
    let mean = dot(x, x) / x.len() as f32 + epsilon;
    // Squares that overflow or underflow in float32 are summed again in float64.
    match (1e-30..=f32::MAX).contains(&mean) {
        true => mean.sqrt().recip(),
        false => (sum_of(x, |x| x * x) / x.len() as f64 + f64::from(epsilon)).sqrt().recip() as f32,
    }
}

/// Like [`crate::rms_norm`], rounded to `dtype`, of the sum of two tensors. The third result is that sum, in the type of the first.
pub fn add_rms_norm(
    b: &mut Builder,
    terms: [Value; 2],
    scale: Value,
    epsilon: f32,
    dtype: DType,
) -> Result<[Value; 3]> {
    let merged = Merged::of(b, terms[0], scale)?;
    let inputs = [merged.rows(b, terms[0])?, merged.rows(b, terms[1])?, reshape(b, scale, &[merged.len()])?];
    let outputs = [(b.dtype(terms[0]), merged.len()), (dtype, merged.len()), (DType::F32, 1)];
    let [sum, y, inverse] =
        map_rows(b, "add_rms_norm", inputs, outputs, move |[x, other, scale], [sum, y, inverse]| {
            sum.iter_mut().zip(x).zip(other).for_each(|((sum, x), other)| *sum = x + other);
            let factor = inverse_root_mean_square(sum, epsilon);
            y.iter_mut().zip(sum).zip(scale).for_each(|((y, x), scale)| *y = *x * factor * scale);
            inverse[0] = factor;
        })?;
    Ok([reshape(b, y, &merged.dims)?, merged.statistic(b, inverse)?, reshape(b, sum, &merged.dims)?])
}

/// The gradients of the data and of the scale in [`crate::rms_norm`], given its second result. The scale's is float32.
pub fn rms_norm_backward(
    b: &mut Builder,
    gradient: Value,
    x: Value,
    inverse: Value,
    scale: Value,
) -> Result<[Value; 2]> {
    let (merged, scale_dims) = (Merged::of(b, x, scale)?, b.ty(scale).dims.clone());
    let (inverse, scale) = (reshape(b, inverse, &merged.with_len(1))?, reshape(b, scale, &[merged.len()])?);
    let inputs = [merged.rows(b, gradient)?, merged.rows(b, x)?, inverse, scale];
    let outputs = [b.dtype(x), DType::F32].map(|dtype| (dtype, row_len(b, scale)));
    let [dx, terms] = map_rows(b, "rms_norm_backward", inputs, outputs, |[dy, x, inverse, scale], [dx, terms]| {
        let inverse = inverse[0];
        terms.iter_mut().zip(dy).zip(x).for_each(|((term, dy), x)| *term = dy * x * inverse);
        let slope = dot(terms, scale) / x.len() as f32 * inverse;
        dx.iter_mut()
            .zip(dy)
            .zip(x)
            .zip(scale)
            .for_each(|(((dx, dy), x), scale)| *dx = inverse * (dy * scale - x * slope));
    })?;
    let total = reduce(b, terms, Reduction::Sum, &Dims::from_iter(0..merged.axis))?;
    Ok([reshape(b, dx, &merged.dims)?, reshape(b, total, &scale_dims)?])
}
