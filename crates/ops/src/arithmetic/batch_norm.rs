//! BatchNormalization.

use super::normalize::{moments, standardized};
use super::number::Real;
use super::softmax::each_row;
use crate::{Call, Expansion, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{Error, Result};

pub fn batch_normalization(call: &Call<'_>) -> Result<Kernel> {
    let x = call.input(0)?;
    ensure!(x.dtype.is_float() && x.rank() > 0, "the input must hold floats and have a batch axis, but is {x}");
    let epsilon = call.attributes.float_or("epsilon", 1e-5)?;
    // Before opset 9, `spatial = 0` gave each position its own statistics.
    let end = if call.attributes.flag_or("spatial", true)? { x.rank().min(2) } else { x.rank() };
    let (channels, area): (usize, usize) = (x.dims[1..end].iter().product(), x.dims[end..].iter().product());
    let mut same_types = true;
    for (index, name) in (1..).zip(["scale", "bias", "mean", "variance"]) {
        let parameter = call.input(index)?;
        let fits = parameter.dtype.is_float() && parameter.count() == channels;
        ensure!(fits, "the {name} must hold {channels} floats for {x}, but is {parameter}");
        same_types &= parameter.dtype == x.dtype;
    }
    if call.attributes.flag_or("training_mode", false)? {
        return training(call, channels, area, epsilon);
    }
    if call.outputs > 1 {
        return Err(Error::unsupported("the statistics outputs need opset 14 or later and training_mode = 1"));
    }
    if !same_types {
        let mut steps = Expansion::new(call);
        let inputs = (0..5).map(|index| steps.cast(steps.input(index)?, x.dtype)).collect::<Result<Vec<_>>>()?;
        let y = steps.apply_with("BatchNormalization", &inputs, call.attributes.clone())?;
        return steps.finish(&[y]);
    }
    let kernel = dispatch!(floats, x.dtype, T => Ok(Kernel::new([x.clone()], move |io| {
        infer::<T>(io, channels, area, epsilon);
        Ok(())
    })))?;
    Ok(kernel.with_scratch(channels * x.dtype.size()))
}

fn infer<T: Real>(io: &mut Io<'_>, channels: usize, area: usize, epsilon: f32) {
    let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|index| io.input::<T>(index));
    let gain = io.scratch::<T>(channels);
    for channel in 0..channels {
        gain[channel] = scale[channel] / (variance[channel] + T::of_f64(epsilon.into())).sqrt();
    }
    if area == 1 {
        return each_row(io, channels, 2, &|_, x: &[T], y| {
            for channel in 0..channels {
                y[channel] = (x[channel] - mean[channel]) * gain[channel] + bias[channel];
            }
        });
    }
    each_row(io, area, 2, &|plane, x: &[T], y| {
        let channel = plane % channels;
        let (mean, gain, bias) = (mean[channel], gain[channel], bias[channel]);
        y.iter_mut().zip(x).for_each(|(y, &x)| *y = (x - mean) * gain + bias);
    });
}

/// Normalises by the batch's own statistics, and blends them into the running ones.
fn training(call: &Call<'_>, channels: usize, area: usize, epsilon: f32) -> Result<Kernel> {
    let ty = call.input(0)?;
    let momentum = f64::from(call.attributes.float_or("momentum", 0.9)?);
    let mut steps = Expansion::new(call);
    let per_channel = |steps: &mut Expansion, index| {
        let parameter = steps.cast(steps.input(index)?, ty.dtype)?;
        steps.reshape(parameter, &[1, channels, 1])
    };
    let x = steps.reshape(steps.input(0)?, &[ty.dims[0], channels, area])?;
    let (mean, centred, variance) = moments(&mut steps, x, &[0, 2])?;
    let (scale, bias) = (per_channel(&mut steps, 1)?, per_channel(&mut steps, 2)?);
    let (y, _) = standardized(&mut steps, centred, variance, epsilon, scale, Some(bias))?;
    let mut results = vec![steps.reshape(y, &ty.dims)?];
    for (index, current) in [(3, mean), (4, variance)] {
        let running = per_channel(&mut steps, index)?;
        let (kept, taken) = (steps.scalar(x, momentum)?, steps.scalar(x, 1.0 - momentum)?);
        let parts = [steps.apply("Mul", &[running, kept])?, steps.apply("Mul", &[current, taken])?];
        let blended = steps.apply("Add", &parts)?;
        let blended = steps.cast(blended, call.input(index)?.dtype)?;
        results.push(steps.reshape(blended, &call.input(index)?.dims)?);
    }
    steps.finish(&results[..call.outputs.clamp(1, 3)])
}
