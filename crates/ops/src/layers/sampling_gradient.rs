//! The gradients of [`grid_sample`].

use tensor::{Dims, Element, Result, dispatch};

use super::sampling::{GridSampler, grid_sample};
use crate::elementwise::widen;
use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;
use crate::util::{each_row, product};
use crate::validate::expect_dims;

/// The gradients of the input and of the grid. Those of halves are float32.
pub fn grid_sample_backward(
    b: &mut Builder,
    [gradient, x, points]: [Value; 3],
    sampler: GridSampler,
) -> Result<[Value; 2]> {
    let samples = grid_sample(b, x, points, sampler)?;
    expect_dims(b, gradient, "the gradient", b.dims(samples))?;
    let inputs = [widen(b, gradient)?, widen(b, x)?, widen(b, points)?];
    let (dtype, input, grid) = (b.shared_dtype(inputs)?, b.ty(inputs[1]).clone(), b.ty(inputs[2]).clone());
    let (image, channels, area) = (Dims::from(&input.dims[2..]), input.dims[1], product(&b.dims(gradient)[2..]));
    let (rank, input_area, sizes) = (image.len(), product(&image), image.clone());
    let of_input = dispatch!(floats, dtype, T => Ok(Kernel::new([input], move |io| {
        let (gradient, grid) = (io.input::<T>(0), io.input::<T>(1));
        each_row(io.workers, io.output::<T>(0), channels * input_area, 16, &|item, planes| {
            planes.fill(0.0);
            for (at, point) in grid[item * area * rank..][..area * rank].chunks(rank).enumerate() {
                let coordinate = |axis: usize| sampler.denormalize(point[rank - 1 - axis], sizes[axis]);
                for (element, weight) in sampler.corners(&sizes, 1.0, None, &coordinate) {
                    for (channel, plane) in (item * channels..).zip(planes.chunks_mut(input_area)) {
                        plane[element] += T::of_f64(weight) * gradient[channel * area + at];
                    }
                }
            }
            Ok(())
        })
    })))?;
    let of_grid = dispatch!(floats, dtype, T => Ok(Kernel::new([grid], move |io| {
        let [gradient, input, grid] = [0, 1, 2].map(|index| io.input::<T>(index));
        each_row(io.workers, io.output::<T>(0), rank, 16 * channels, &|point, slopes| {
            let coordinate = |axis: usize| sampler.denormalize(grid[(point + 1) * rank - 1 - axis], image[axis]);
            for (axis, slope) in slopes.iter_mut().rev().enumerate() {
                let scale = (image[axis] as f64 - f64::from(sampler.align_corners)) / 2.0;
                let mut sum = 0.0;
                for (element, weight) in sampler.corners(&image, scale, Some(axis), &coordinate) {
                    for plane in point / area * channels..(point / area + 1) * channels {
                        sum +=
                            weight * (input[plane * input_area + element] * gradient[plane * area + point % area]).as_f64();
                    }
                }
                *slope = T::of_f64(sum);
            }
            Ok(())
        })
    })))?;
    let op = Op::Other("grid_sample_backward");
    Ok([b.add(op.clone(), [inputs[0], inputs[2]], of_input)?, b.add(op, inputs, of_grid)?])
}
