//! Batch normalisation. Its parameters are a float scale, bias, mean and variance for each index of axis 1.

use tensor::{Result, dispatch, ensure};

use super::normalize::{moments, standardize};
use super::softmax::map_rows;
use crate::elementwise::{self, add, convert, narrow, widen};
use crate::engine::{Builder, Io, Kernel, Value};
use crate::movement::reshape;
use crate::number::Real;
use crate::op::Op;

/// Checks the operands and converts them to the type that is computed in. Also returns `[batch, channels, area]`.
fn operands(b: &mut Builder, x: Value, parameters: [Value; 4]) -> Result<([Value; 5], [usize; 3])> {
    let ty = b.ty(x).clone();
    ensure!(ty.dtype.is_float() && ty.rank() > 0, "the input must hold floats and have a batch axis, but is {ty}");
    let (batch, channels, area) = if ty.rank() == 1 { (ty.dims[0], 1, 1) } else { ty.around(1) };
    let mut inputs = [widen(b, x)?; 5];
    for (index, name) in ["scale", "bias", "mean", "variance"].into_iter().enumerate() {
        let parameter = b.ty(parameters[index]);
        let fits = parameter.dtype.is_float() && parameter.count() == channels;
        ensure!(fits, "the {name} must hold {channels} floats for {ty}, but is {parameter}");
        inputs[index + 1] = convert(b, parameters[index], b.dtype(inputs[0]))?;
    }
    Ok((inputs, [batch, channels, area]))
}

/// Normalises by the given mean and variance.
pub fn batch_norm(b: &mut Builder, x: Value, parameters: [Value; 4], epsilon: f32) -> Result<Value> {
    let (inputs, [_, channels, area]) = operands(b, x, parameters)?;
    let ty = b.ty(inputs[0]);
    let kernel = dispatch!(floats, ty.dtype, T => Ok(Kernel::new([ty.clone()], move |io| {
        infer::<T>(io, channels, area, epsilon);
        Ok(())
    })))?;
    let y = b.add(Op::BatchNorm { epsilon }, inputs, kernel.with_scratch(channels * ty.dtype.size()))?;
    narrow(b, y, b.dtype(x))
}

fn infer<T: Real>(io: &mut Io<'_>, channels: usize, area: usize, epsilon: f32) {
    let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|index| io.input::<T>(index));
    let gain = io.scratch::<T>(channels);
    for channel in 0..channels {
        gain[channel] = scale[channel] / (variance[channel] + T::of_f64(epsilon.into())).sqrt();
    }
    if area == 1 {
        return map_rows(io, channels, 2, &|_, x: &[T], y| {
            for channel in 0..channels {
                y[channel] = (x[channel] - mean[channel]) * gain[channel] + bias[channel];
            }
        });
    }
    map_rows(io, area, 2, &|plane, x: &[T], y| {
        let channel = plane % channels;
        let (mean, gain, bias) = (mean[channel], gain[channel], bias[channel]);
        y.iter_mut().zip(x).for_each(|(y, &x)| *y = (x - mean) * gain + bias);
    });
}

/// Normalises by the batch's own statistics. Returns the result and the new running mean and (biased) variance, in
/// which the old ones have the weight `decay`.
pub fn batch_norm_training(
    b: &mut Builder,
    x: Value,
    parameters: [Value; 4],
    epsilon: f32,
    decay: f64,
) -> Result<[Value; 3]> {
    let (mut inputs, dims) = operands(b, x, parameters)?;
    for (index, input) in inputs.iter_mut().enumerate() {
        *input = reshape(b, *input, &if index == 0 { dims } else { [1, dims[1], 1] })?;
    }
    let [wide, scale, bias, old_mean, old_variance] = inputs;
    let (mean, centred, variance) = moments(b, wide, &[0, 2], true)?;
    let mut blend = |old, current| {
        let (kept, taken) = (elementwise::scale(b, old, decay)?, elementwise::scale(b, current, 1.0 - decay)?);
        add(b, kept, taken)
    };
    let (new_mean, new_variance) = (blend(old_mean, mean.expect("it is centred"))?, blend(old_variance, variance)?);
    let (y, _) = standardize(b, [centred, variance, scale], Some(bias), epsilon)?;
    let mut shaped_like = |value, like| {
        let ty = b.ty(like).clone();
        let value = reshape(b, value, &ty.dims)?;
        convert(b, value, ty.dtype)
    };
    Ok([shaped_like(y, x)?, shaped_like(new_mean, parameters[2])?, shaped_like(new_variance, parameters[3])?])
}
