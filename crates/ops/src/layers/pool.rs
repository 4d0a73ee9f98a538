//! Pooling. Maxima and sums are separable, so a window is folded one axis at a time.

use num_traits::Bounded;

use super::support::{
    checked_index, checked_size, checked_sizes, each_row, expect_dims, expect_dtype, filled, product, zeros,
};
use super::window::{kernel_attribute, spatial_dims};
use super::{Window, WindowAxis};
use crate::arithmetic::number::{Number, Real};
use crate::{Call, Io, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Dims, Element, Result, TensorType};

/// Folds every window of one plane, visiting its elements in row-major order.
fn fold_windows<T: Copy>(window: &Window, plane: &[T], start: T, fold: impl Fn(T, T) -> T) -> Result<Vec<T>> {
    let mut folded: Option<Vec<T>> = None;
    let mut inner = 1;
    for (index, axis) in window.axes.iter().enumerate().rev() {
        let outer = window.axes[..index].iter().map(|axis| axis.input).product();
        let mut next = filled(&[outer, axis.output, inner], start)?;
        let sources = folded.as_deref().unwrap_or(plane).chunks((axis.input * inner).max(1));
        for (source, target) in sources.zip(next.chunks_mut(axis.output * inner)) {
            fold_axis(axis, inner, source, target, &fold);
        }
        (folded, inner) = (Some(next), inner * axis.output);
    }
    Ok(folded.unwrap_or_default())
}

fn fold_axis<T: Copy>(axis: &WindowAxis, inner: usize, source: &[T], target: &mut [T], fold: &impl Fn(T, T) -> T) {
    if inner == 1 && axis.kernel <= axis.output {
        for tap in 0..axis.kernel {
            let outputs = axis.outputs_inside(tap);
            if !outputs.is_empty() {
                let values = source[axis.source(outputs.start, tap)..].chunks(axis.stride);
                target[outputs].iter_mut().zip(values).for_each(|(held, value)| *held = fold(*held, value[0]));
            }
        }
        return;
    }
    for (output, line) in target.chunks_mut(inner).enumerate() {
        for tap in axis.taps_inside(output) {
            let values = &source[axis.source(output, tap) * inner..];
            line.iter_mut().zip(values).for_each(|(held, &value)| *held = fold(*held, value));
        }
    }
}

/// The window that covers a whole plane.
fn global_window(input: &TensorType) -> Result<Window> {
    let area = product(spatial_dims(input)?);
    ensure!(area > 0, "cannot pool the empty planes of {input}");
    let axis = WindowAxis { input: area, output: 1, kernel: area, stride: 1, dilation: 1, pad_before: 0, pad_after: 0 };
    Ok(Window { axes: [axis].into_iter().collect() })
}

fn global_output(input: &TensorType) -> TensorType {
    let mut output = input.clone();
    output.dims[2..].fill(1);
    output
}

fn pooled(input: &TensorType, window: &Window) -> TensorType {
    input.with_dims(&window.output_dims(input.dims[0], input.dims[1]))
}

/// From an input plane to its output plane.
type PlanePool<'a, T> = dyn Fn(&[T], &mut [T]) -> Result<()> + Sync + 'a;

fn each_plane<T: Element>(io: &mut Io<'_>, window: &Window, pool: &PlanePool<'_, T>) -> Result<()> {
    let (input, area) = (io.input::<T>(0), window.input_area());
    each_row(io.workers, io.output(0), window.output_area(), window.taps(), &|index, output| {
        pool(&input[index * area..][..area], output)
    })
}

pub fn max_pool(call: &Call<'_>) -> Result<Kernel> {
    let (input, window) = (call.input(0)?, Window::of_pool(call)?);
    let output = pooled(input, &window);
    if call.outputs < 2 {
        return maxima(output, window);
    }
    let column_major = call.attributes.flag_or("storage_order", false)?;
    let indexes = output.with_dtype(DType::I64);
    dispatch!([F32 => f32, F64 => f64, I8 => i8, U8 => u8], input.dtype, T => {
        Ok(Kernel::new([output, indexes], move |io| locate_maxima::<T>(io, &window, column_major)))
    })
}

pub fn global_max_pool(call: &Call<'_>) -> Result<Kernel> {
    let window = global_window(call.input(0)?)?;
    maxima(global_output(call.input(0)?), window)
}

fn maxima(output: TensorType, window: Window) -> Result<Kernel> {
    dispatch!([F32 => f32, F64 => f64, I8 => i8, U8 => u8], output.dtype, T => Ok(Kernel::new([output], move |io| {
        each_plane::<T>(io, &window, &|plane, output| {
            output.copy_from_slice(&fold_windows(&window, plane, T::LEAST, T::larger)?);
            Ok(())
        })
    })))
}

fn locate_maxima<T: Number + Bounded>(io: &mut Io<'_>, window: &Window, column_major: bool) -> Result<()> {
    let (input, input_area, area) = (io.input::<T>(0), window.input_area(), window.output_area());
    let mut planes: Vec<_> = io.output::<T>(0).chunks_mut(area).zip(io.output::<i64>(1).chunks_mut(area)).collect();
    each_row(io.workers, &mut planes, 1, product(&[area, window.taps()]), &|plane, outputs| {
        let first = plane * input_area;
        let numbered: Vec<(T, i64)> = input[first..][..input_area].iter().copied().zip(0..).collect();
        let larger = |held: (T, i64), next: (T, i64)| if held.1 < 0 || next.0.outranks(held.0) { next } else { held };
        let (values, indexes) = &mut outputs[0];
        let maxima = fold_windows(window, &numbered, (T::min_value(), -1), larger)?;
        for (position, (value, index)) in maxima.into_iter().enumerate() {
            let stored = |index| first + if column_major { to_column_major(window, index) } else { index };
            values[position] = value;
            indexes[position] = usize::try_from(index).map_or(-1, |index| stored(index) as i64);
        }
        Ok(())
    })
}

fn to_column_major(window: &Window, mut index: usize) -> usize {
    let mut transposed = 0;
    for axis in window.axes.iter().rev() {
        transposed = transposed * axis.input + index % axis.input;
        index /= axis.input;
    }
    transposed
}

pub fn average_pool(call: &Call<'_>) -> Result<Kernel> {
    let window = Window::of_pool(call)?;
    means(pooled(call.input(0)?, &window), window, call.attributes.flag_or("count_include_pad", false)?)
}

pub fn global_average_pool(call: &Call<'_>) -> Result<Kernel> {
    let input = call.input(0)?;
    let window = global_window(input)?;
    dispatch!(floats, input.dtype, T => Ok(Kernel::new([global_output(input)], move |io| {
        // A whole plane is too long a sum for float32.
        each_plane::<T>(io, &window, &|plane, mean| {
            mean[0] = T::of_f64(plane.iter().map(|value| value.as_f64()).sum::<f64>() / plane.len() as f64);
            Ok(())
        })
    })))
}

fn means(output: TensorType, window: Window, count_padding: bool) -> Result<Kernel> {
    dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
        let counts = window_sizes::<T>(&window, count_padding)?;
        each_plane::<T>(io, &window, &|plane, means| {
            let sums = fold_windows(&window, plane, 0.0, |sum, value| sum + value)?;
            means.iter_mut().zip(sums.iter().zip(&counts)).for_each(|(mean, (sum, count))| *mean = sum / count);
            Ok(())
        })
    })))
}

/// What each window's sum is divided by.
fn window_sizes<T: Real>(window: &Window, count_padding: bool) -> Result<Vec<T>> {
    let mut sizes = vec![T::one()];
    for axis in &window.axes {
        let mut next = zeros::<T>(&[sizes.len(), axis.output])?;
        for (row, &outer) in next.chunks_mut(axis.output).zip(&sizes) {
            for (output, size) in row.iter_mut().enumerate() {
                *size = outer * T::of_i64(axis.averaged_taps(output, count_padding).max(1) as i64);
            }
        }
        sizes = next;
    }
    Ok(sizes)
}

pub fn lp_pool(call: &Call<'_>) -> Result<Kernel> {
    let window = Window::of_pool(call)?;
    norms(call, pooled(call.input(0)?, &window), window)
}

pub fn global_lp_pool(call: &Call<'_>) -> Result<Kernel> {
    let window = global_window(call.input(0)?)?;
    norms(call, global_output(call.input(0)?), window)
}

fn norms(call: &Call<'_>, output: TensorType, window: Window) -> Result<Kernel> {
    let order = checked_size("p", call.attributes.int_or("p", 2)?, 1)? as i32;
    dispatch!(floats, output.dtype, T => Ok(Kernel::new([output], move |io| {
        each_plane::<T>(io, &window, &|plane, norms| {
            let powers: Vec<f64> = plane.iter().map(|value| value.as_f64().abs().powi(order)).collect();
            for (norm, sum) in norms.iter_mut().zip(fold_windows(&window, &powers, 0.0, |sum, power| sum + power)?) {
                *norm = T::of_f64(sum.powf(1.0 / f64::from(order)));
            }
            Ok(())
        })
    })))
}

pub fn max_unpool(call: &Call<'_>) -> Result<Kernel> {
    let (input, _) = (call.input(0)?, call.input(1)?);
    expect_dtype(call, 1, "the indices", DType::I64)?;
    expect_dims(call, 1, "the indices", &input.dims)?;
    let image = spatial_dims(input)?;
    let window = Window::spreading(call.attributes, image, &kernel_attribute(call.attributes, image.len())?)?;
    let dims: Dims = match call.ints(2)? {
        Some(asked) => checked_sizes("output_shape", &asked, input.rank(), 0)?.into(),
        None => window.output_dims(input.dims[0], input.dims[1]),
    };
    dispatch!(floats, input.dtype, T => Ok(Kernel::new([input.with_dims(&dims)], |io| {
        let output = io.output::<T>(0);
        output.fill(0.0);
        for (&value, &index) in io.input::<T>(0).iter().zip(io.input::<i64>(1)) {
            output[checked_index("output element", index, output.len())?] = value;
        }
        Ok(())
    })))
}
