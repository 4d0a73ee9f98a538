//! Pooling over the last axes of a tensor by PyTorch's rules, with sliding or adaptive windows, and its gradients.

use std::hint::select_unpredictable;

use smallvec::{SmallVec, smallvec};
use tensor::{DType, Dims, Result, TensorType, dispatch, ensure};

use super::separable::{Stencil, map_axis};
use super::window_options::WindowOptions;
use crate::elementwise::{cast, in_float32, narrow, widen};
use crate::engine::{Builder, Io, Kernel, Value};
use crate::geometry::WindowAxis;
use crate::number::Real;
use crate::op::Op;
use crate::util::{each_row, filled, product};
use crate::validate::{checked_index, checked_sizes, expect_dims};

#[derive(Clone, Copy)]
enum PoolAxis {
    Sliding(WindowAxis),
    /// The lengths of the input and the output. The windows share the input as evenly as they can.
    Adaptive([usize; 2]),
}

/// The input positions of one window along an axis.
#[derive(Clone, Copy, Default)]
struct Span {
    first: usize,
    len: usize,
    step: usize,
}

impl PoolAxis {
    fn lens(self) -> [usize; 2] {
        match self {
            Self::Sliding(axis) => [axis.input, axis.output],
            Self::Adaptive(lens) => lens,
        }
    }

    fn span(self, position: usize) -> Span {
        match self {
            Self::Sliding(axis) => {
                let taps = axis.taps_inside(position);
                let first = if taps.is_empty() { 0 } else { axis.source(position, taps.start) };
                Span { first, len: taps.len(), step: axis.dilation }
            }
            Self::Adaptive([input, output]) => {
                let first = position * input / output;
                Span { first, len: ((position + 1) * input).div_ceil(output) - first, step: 1 }
            }
        }
    }
}

/// The windows over the last one to three axes of a tensor. The other axes hold independent planes.
#[derive(Clone)]
pub struct PoolWindows {
    input: Dims,
    axes: SmallVec<[PoolAxis; 3]>,
}

/// The number that the sum of a window is divided by.
#[derive(Clone, Copy)]
pub enum PoolDivisor {
    Elements,
    ElementsAndPadding,
    Fixed(i64),
}

/// The last `rank` dims.
fn plane_dims(input: &TensorType, rank: usize) -> Result<&[usize]> {
    let plane = &input.dims[input.rank().saturating_sub(rank)..];
    ensure!(
        (1..=3).contains(&rank) && plane.len() == rank && !plane.contains(&0),
        "{input} has no planes of {rank} dims to pool"
    );
    Ok(plane)
}

impl PoolWindows {
    pub fn sliding(input: &TensorType, options: WindowOptions<'_>) -> Result<Self> {
        let window = options.window(plane_dims(input, options.kernel_shape.len())?, options.ceil_mode)?;
        ensure!(
            window.output_area() > 0,
            "the kernel {:?} is larger than the padded input {input}",
            options.kernel_shape
        );
        let padded_less = window.axes.iter().all(|axis| axis.pad_before.max(axis.pad_after) <= axis.span() / 2);
        ensure!(padded_less, "the padding must be at most half of the kernel {:?}", options.kernel_shape);
        Ok(Self { input: input.dims.clone(), axes: window.axes.into_iter().map(PoolAxis::Sliding).collect() })
    }

    pub fn adaptive(input: &TensorType, output: &[i64]) -> Result<Self> {
        let lens = plane_dims(input, output.len())?.iter().zip(checked_sizes("outputSize", output, output.len(), 0)?);
        Ok(Self {
            input: input.dims.clone(),
            axes: lens.map(|(&input, output)| PoolAxis::Adaptive([input, output])).collect(),
        })
    }

    pub fn output_dims(&self) -> Dims {
        let outer = &self.input[..self.input.len() - self.axes.len()];
        outer.iter().copied().chain(self.axes.iter().map(|axis| axis.lens()[1])).collect()
    }

    /// The dims of one plane of the input.
    pub fn plane(&self) -> &[usize] {
        &self.input[self.input.len() - self.axes.len()..]
    }

    fn average(&self, b: &mut Builder, x: Value, divisor: PoolDivisor, transposed: bool) -> Result<Value> {
        let first = self.input.len() - self.axes.len();
        let mut passes: SmallVec<[_; 3]> = (first..).zip(self.axes.iter().copied()).collect();
        // The last axis cannot be vectorised, so it is mapped while the tensor is smallest.
        if transposed {
            passes.reverse();
        }
        in_float32(b, [x], |b, [x]| {
            passes.into_iter().try_fold(x, |x, (index, axis)| {
                map_axis(b, (x, index), axis.lens(), transposed, move |position| {
                    let Span { first: start, len, .. } = axis.span(position);
                    let count = match (divisor, axis) {
                        (PoolDivisor::Fixed(count), _) => {
                            if index == first {
                                count as f64
                            } else {
                                1.0
                            }
                        }
                        (PoolDivisor::ElementsAndPadding, PoolAxis::Sliding(axis)) => {
                            axis.averaged_taps(position, true) as f64
                        }
                        _ => len as f64,
                    };
                    Stencil { first: start, len, weights: smallvec![count.recip()] }
                })
            })
        })
    }

    fn locate_maxima<T: Real>(&self, io: &mut Io<'_>, keeps_indices: bool) -> Result<()> {
        let mut axes = [PoolAxis::Adaptive([1, 1]); 3];
        axes[3 - self.axes.len()..].copy_from_slice(&self.axes);
        let ([depth, height, width], area) =
            (axes.map(|axis| axis.lens()[0]), product(&axes.map(|axis| axis.lens()[1])));
        let mut spans = [const { Vec::new() }; 3];
        for (spans, axis) in spans.iter_mut().zip(axes) {
            *spans = filled(&[axis.lens()[1]], Span::default())?;
            spans.iter_mut().enumerate().for_each(|(position, span)| *span = axis.span(position));
        }
        let (input, input_area, len) = (io.input::<T>(0), depth * height * width, spans[2].len());
        let mut indices = if keeps_indices { io.output::<i64>(1) } else { &mut [] }.chunks_mut(area);
        let mut planes: Vec<_> = io.output::<T>(0).chunks_mut(area).map(|values| (values, indices.next())).collect();
        each_row(io.workers, &mut planes, 1, 4 * input_area, &|index, outputs| {
            let (plane, (values, indices)) = (&input[index * input_area..][..input_area], &mut outputs[0]);
            let mut unkept = filled(&[if keeps_indices { 0 } else { len }], 0)?;
            for (row, values) in values.chunks_mut(len).enumerate() {
                let indices =
                    indices.as_deref_mut().map_or(&mut unkept[..], |indices| &mut indices[row * len..][..len]);
                let (z, y) = (spans[0][row / spans[1].len()], spans[1][row % spans[1].len()]);
                let line = |z_tap, y_tap| ((z.first + z_tap * z.step) * height + y.first + y_tap * y.step) * width;
                values.fill(T::LEAST);
                indices.iter_mut().zip(&spans[2]).for_each(|(index, x)| *index = (line(0, 0) + x.first) as i64);
                for start in (0..z.len).flat_map(|z_tap| (0..y.len).map(move |y_tap| line(z_tap, y_tap))) {
                    raise_maxima(&plane[start..][..width], start, &spans[2], values, indices);
                }
            }
            Ok(())
        })
    }
}

/// Updates the maxima of a row of windows with one line of the input, which begins at index `start` of its plane.
fn raise_maxima<T: Real>(line: &[T], start: usize, spans: &[Span], values: &mut [T], indices: &mut [i64]) {
    let has_nan = line.iter().fold(false, |found, value| found | value.is_nan());
    for ((span, value), index) in spans.iter().zip(values).zip(indices) {
        let (mut best, mut found) = (*value, *index);
        for at in (0..span.len).map(|tap| span.first + tap * span.step) {
            let (next, position) = (line[at], (start + at) as i64);
            // A branch on the data would be mispredicted half of the time.
            found = select_unpredictable(next > best, position, found);
            best = if next > best { next } else { best };
            if has_nan && next.is_nan() {
                (best, found) = (next, position);
            }
        }
        (*value, *index) = (best, found);
    }
}

/// The mean of each window. The windows must not be dilated.
pub fn pool_means(b: &mut Builder, x: Value, windows: &PoolWindows, divisor: PoolDivisor) -> Result<Value> {
    expect_dims(b, x, "the input", &windows.input)?;
    windows.average(b, x, divisor, false)
}

/// The gradient of the input of [`pool_means`].
pub fn pool_means_backward(
    b: &mut Builder,
    gradient: Value,
    windows: &PoolWindows,
    divisor: PoolDivisor,
) -> Result<Value> {
    expect_dims(b, gradient, "the gradient", &windows.output_dims())?;
    windows.average(b, gradient, divisor, true)
}

/// The maximum of each window, and its int64 index in the plane. That is the first of equal maxima, or the last NaN.
pub fn pool_maxima(b: &mut Builder, x: Value, windows: &PoolWindows) -> Result<[Value; 2]> {
    add_maxima(b, x, windows)
}

/// [`pool_maxima`] without the indices, which would need a workspace.
pub fn pool_maximum_values(b: &mut Builder, x: Value, windows: &PoolWindows) -> Result<Value> {
    add_maxima(b, x, windows).map(|[values]| values)
}

/// Gives the values, and their indices if `N` is 2.
fn add_maxima<const N: usize>(b: &mut Builder, x: Value, windows: &PoolWindows) -> Result<[Value; N]> {
    expect_dims(b, x, "the input", &windows.input)?;
    let (wide, windows) = (widen(b, x)?, windows.clone());
    let output = b.ty(wide).with_dims(&windows.output_dims());
    let (dtype, indices) = (output.dtype, output.with_dtype(DType::I64));
    let types = [output, indices].into_iter().take(N);
    let kernel =
        dispatch!(floats, dtype, T => Ok(Kernel::new(types, move |io| windows.locate_maxima::<T>(io, N == 2))))?;
    let outputs = b.add_many(Op::Other("pool_maxima"), [wide], kernel)?;
    let mut results = std::array::from_fn(|at| outputs[at]);
    results[0] = narrow(b, results[0], b.dtype(x))?;
    Ok(results)
}

/// Puts each value at its index in a plane of zeros with the dims `plane`, which replace the last dims of `x`. With
/// `adds`, values with one index add up, as in the gradient of [`pool_maxima`]. Otherwise the last one stays.
pub fn unpool(b: &mut Builder, x: Value, indices: Value, plane: &[usize], adds: bool) -> Result<Value> {
    expect_dims(b, indices, "the indices", b.dims(x))?;
    ensure!(b.rank(x) >= plane.len(), "{} has no planes of {} dims", b.ty(x), plane.len());
    let indices = cast(b, indices, DType::I64)?;
    in_float32(b, [x], |b, [x]| {
        let (outer, own) = b.dims(x).split_at(b.rank(x) - plane.len());
        let (output, count, area) = (b.ty(x).with_dims(&[outer, plane].concat()), product(own), product(plane));
        let kernel = dispatch!(numbers, output.dtype, T => Ok(Kernel::new([output], move |io| {
            let (values, indices) = (io.input::<T>(0), io.input::<i64>(1));
            each_row(io.workers, io.output::<T>(0), area, 2, &|index, plane| {
                plane.fill(T::default());
                for (&value, &index) in values[index * count..][..count].iter().zip(&indices[index * count..]) {
                    let target = &mut plane[checked_index("plane element", index, area)?];
                    *target = if adds { crate::number::Number::plus(*target, value) } else { value };
                }
                Ok(())
            })
        })))?;
        b.add(Op::Other("unpool"), [x, indices], kernel)
    })
}
