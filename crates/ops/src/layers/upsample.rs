//! Resizing by PyTorch's rules, and its gradient. It rounds coordinates in another way than ONNX's `resize` does.

use smallvec::smallvec;
use tensor::{DType, Result, ensure};

use super::separable::{Stencil, map_axis};
use crate::elementwise::in_float32;
use crate::engine::{Builder, Value};
use crate::geometry::cubic_weight;

#[derive(Clone, Copy, PartialEq)]
pub enum UpsampleFilter {
    /// Takes the input at the start of the output's pixel.
    Nearest,
    /// Takes the input at the centre of the output's pixel.
    NearestExact,
    Linear,
    Cubic,
    AntialiasedLinear,
    AntialiasedCubic,
}

#[derive(Clone, Copy)]
pub struct UpsampledAxis {
    pub input: usize,
    pub output: usize,
    /// The factor from which the output's length was computed, if any.
    pub scale: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Upsampling<'a> {
    pub filter: UpsampleFilter,
    pub align_corners: bool,
    /// The last axes of the tensor.
    pub axes: &'a [UpsampledAxis],
}

impl UpsampledAxis {
    /// `round` gives coordinates the precision of the data, which decides ties between neighbours.
    fn stencil(self, filter: UpsampleFilter, align_corners: bool, round: fn(f64) -> f64, position: usize) -> Stencil {
        use UpsampleFilter::*;
        let (input, output, at, last) = (self.input as f64, self.output as f64, position as f64, self.input - 1);
        let step = round(match align_corners {
            true if self.output == 1 => 0.0,
            true => (input - 1.0) / (output - 1.0),
            false => self.scale.map_or(input / output, f64::recip),
        });
        let (start, centre) = (round(step * at), round(step * (at + 0.5)));
        let coordinate = if align_corners { start } else { round(centre - 0.5) };
        let single = |source: f64| Stencil { first: (source as usize).min(last), len: 1, weights: smallvec![1.0] };
        match filter {
            Nearest => single(start),
            NearestExact => single(centre),
            Linear if self.input == self.output => single(at),
            Linear | Cubic => {
                let coordinate = if filter == Linear { coordinate.max(0.0) } else { coordinate };
                let base = coordinate.floor().min(last as f64);
                let (fraction, mut stencil) = ((coordinate - base).clamp(0.0, 1.0), Stencil::default());
                let offsets = if filter == Linear { 0..2 } else { -1..3 };
                stencil.first = single(base + f64::from(offsets.start)).first;
                for offset in offsets.map(f64::from) {
                    let distance = (offset - fraction).abs();
                    stencil.len = single(base + offset).first - stencil.first + 1;
                    stencil.weights.resize(stencil.len, 0.0);
                    stencil.weights[stencil.len - 1] +=
                        if filter == Linear { 1.0 - distance } else { cubic_weight(distance, -0.75) };
                }
                stencil
            }
            AntialiasedLinear | AntialiasedCubic => {
                let (stretch, radius) = (step.max(1.0), if filter == AntialiasedLinear { 1.0 } else { 2.0 });
                let [first, end] =
                    [-radius, radius].map(|side| ((centre + side * stretch + 0.5) as usize).min(self.input));
                let weight = |source: usize| match ((source as f64 + 0.5 - centre) / stretch).abs() {
                    distance if distance >= radius => 0.0,
                    distance if filter == AntialiasedLinear => 1.0 - distance,
                    distance => cubic_weight(distance, -0.5),
                };
                let total = Some((first..end).map(weight).sum::<f64>()).filter(|&total| total != 0.0).unwrap_or(1.0);
                Stencil {
                    first,
                    len: end.saturating_sub(first),
                    weights: (first..end).map(|source| weight(source) / total).collect(),
                }
            }
        }
    }
}

impl Upsampling<'_> {
    fn apply(self, b: &mut Builder, x: Value, transposed: bool) -> Result<Value> {
        let (Self { filter, align_corners, axes }, ty) = (self, b.ty(x));
        let lens: Vec<_> = axes.iter().map(|axis| if transposed { axis.output } else { axis.input }).collect();
        ensure!(ty.dims.ends_with(&lens), "the last dims of {ty} must be {lens:?}");
        ensure!(axes.iter().all(|axis| axis.input > 0 && axis.output > 0), "cannot resize from or to an empty axis");
        let is_nearest = matches!(filter, UpsampleFilter::Nearest | UpsampleFilter::NearestExact);
        let round: fn(f64) -> f64 = if ty.dtype == DType::F64 && !is_nearest { |x| x } else { |x| f64::from(x as f32) };
        // Axes that shrink come first, so that no tensor in between is larger than both the input and the result.
        let mut passes: Vec<_> = (ty.rank() - axes.len()..ty.rank()).zip(axes.iter().copied()).rev().collect();
        passes.sort_by_key(|(_, axis)| (axis.output < axis.input) == transposed);
        in_float32(b, [x], |b, [x]| {
            passes.into_iter().try_fold(x, |x, (index, axis)| {
                let stencil = move |position| axis.stencil(filter, align_corners, round, position);
                map_axis(b, (x, index), [axis.input, axis.output], transposed, stencil)
            })
        })
    }
}

pub fn upsample(b: &mut Builder, x: Value, upsampling: Upsampling<'_>) -> Result<Value> {
    upsampling.apply(b, x, false)
}

/// The gradient of the input of [`upsample`].
pub fn upsample_backward(b: &mut Builder, gradient: Value, upsampling: Upsampling<'_>) -> Result<Value> {
    upsampling.apply(b, gradient, true)
}
