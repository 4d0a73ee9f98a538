//! The geometry of Resize and Upsample: which input positions make each output position, and with what weights.
//!
//! Coordinates are computed in float32 and in ONNX Runtime's order, because that decides ties between neighbours.

use smallvec::SmallVec;

use super::support::filled;
use crate::arguments::{axes_or_all, choice};
use crate::{Attributes, Call};
use tensor::ensure;
use tensor::{Dims, Error, Result, View};

/// A coordinate this near to halfway between two elements counts as halfway.
const TIE_MARGIN: f32 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Nearest,
    Linear,
    Cubic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Coordinates {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    HalfPixelForNearest,
    AlignCorners,
    Asymmetric,
    Crop,
}

#[derive(Clone, Copy, Debug)]
enum Rounding {
    HalfDown,
    HalfUp,
    Floor,
    Ceil,
    /// Before opset 11: up when shrinking, and down otherwise.
    ByDirection,
}

#[derive(Clone, Copy, Debug)]
pub struct ResampledAxis {
    pub input: usize,
    pub output: usize,
    pub scale: f32,
    /// The region of interest, as fractions of the axis.
    region: (f32, f32),
}

#[derive(Clone, Debug)]
pub struct Resampling {
    /// One for every axis of the input.
    pub axes: SmallVec<[ResampledAxis; 4]>,
    pub interpolation: Interpolation,
    pub antialias: bool,
    /// The value of output positions that have no taps.
    pub extrapolation: f32,
    coordinates: Coordinates,
    rounding: Rounding,
    cubic_coefficient: f32,
    exclude_outside: bool,
    /// The axes that `roi`, `scales` and `sizes` speak of.
    listed: Dims,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tap {
    pub source: usize,
    pub weight: f32,
}

/// The taps of every output position along one axis.
pub struct Taps {
    taps: Vec<Tap>,
    starts: Vec<usize>,
}

impl Taps {
    /// Distinct sources, in rising order: one for nearest, and one or two for linear without antialiasing. A position
    /// has none only when cropping puts it outside the input.
    pub fn of(&self, position: usize) -> &[Tap] {
        &self.taps[self.starts[position]..self.starts[position + 1]]
    }
}

impl Resampling {
    /// The settings alone, with no axes.
    pub(super) fn of_attributes(attributes: &Attributes) -> Result<Self> {
        let modes = [
            ("nearest", Interpolation::Nearest),
            ("linear", Interpolation::Linear),
            ("bilinear", Interpolation::Linear),
            ("cubic", Interpolation::Cubic),
        ];
        let coordinates = [
            ("half_pixel", Coordinates::HalfPixel),
            ("half_pixel_symmetric", Coordinates::HalfPixelSymmetric),
            ("pytorch_half_pixel", Coordinates::PytorchHalfPixel),
            ("tf_half_pixel_for_nn", Coordinates::HalfPixelForNearest),
            ("align_corners", Coordinates::AlignCorners),
            ("asymmetric", Coordinates::Asymmetric),
            ("tf_crop_and_resize", Coordinates::Crop),
        ];
        let roundings = [
            ("round_prefer_floor", Rounding::HalfDown),
            ("round_prefer_ceil", Rounding::HalfUp),
            ("floor", Rounding::Floor),
            ("ceil", Rounding::Ceil),
        ];
        let interpolation = choice(attributes, "mode", &modes)?;
        Ok(Self {
            axes: SmallVec::new(),
            interpolation,
            antialias: attributes.flag_or("antialias", false)? && interpolation != Interpolation::Nearest,
            extrapolation: attributes.float_or("extrapolation_value", 0.0)?,
            coordinates: choice(attributes, "coordinate_transformation_mode", &coordinates)?,
            rounding: choice(attributes, "nearest_mode", &roundings)?,
            cubic_coefficient: attributes.float_or("cubic_coeff_a", -0.75)?,
            exclude_outside: attributes.flag_or("exclude_outside", false)?,
            listed: Dims::new(),
        })
    }

    /// Of a Resize or Upsample node. If it [`crops`](Self::crops), its region is not applied yet.
    pub fn of(call: &Call<'_>) -> Result<Self> {
        let input = call.input(0)?;
        let mut resampling = Self::of_attributes(call.attributes)?;
        let whole = |&size: &usize| ResampledAxis { input: size, output: size, scale: 1.0, region: (0.0, 1.0) };
        resampling.axes = input.dims.iter().map(whole).collect();
        resampling.listed = axes_or_all(call.attributes.ints("axes")?.filter(|axes| !axes.is_empty()), input.rank())?;
        // Upsample's inputs are those of the first Resize, in whatever opset a model uses it.
        let early = call.opset < 11 || call.inputs.len() < 3;
        if early {
            (resampling.coordinates, resampling.rounding) = (Coordinates::Asymmetric, Rounding::ByDirection);
        }
        let given = |index: usize| call.optional(index).is_some_and(|ty| ty.count() > 0);
        if let Some(scales) = call.attributes.floats("scales")? {
            resampling.scale_by(scales.iter().map(|&scale| scale.into()).collect())?;
        } else if early {
            resampling.scale_by(call.value(1)?.view().to_f64s()?)?;
        } else {
            ensure!(given(2) != given(3), "exactly one of 'scales' and 'sizes' must be given");
            match given(2) {
                true => resampling.scale_by(call.value(2)?.view().to_f64s()?)?,
                false => resampling.size_to(call.attributes, &call.value(3)?.view().to_i64s()?)?,
            }
        }
        let has_source = resampling.axes.iter().all(|axis| axis.input > 0 || axis.output == 0);
        ensure!(has_source, "an empty axis of {input} cannot be enlarged");
        if resampling.crops() {
            let (region, count) = (call.input(1)?, 2 * resampling.listed.len());
            ensure!(region.count() == count, "'roi' must have {count} values, but is {region}");
        } else if resampling.antialias || resampling.axes.iter().all(|axis| axis.input == axis.output) {
            // ONNX Runtime copies these, even under a scale that is not quite 1.
            resampling.axes.iter_mut().filter(|axis| axis.input == axis.output).for_each(|axis| axis.scale = 1.0);
        }
        Ok(resampling)
    }

    fn scale_by(&mut self, scales: Vec<f64>) -> Result<()> {
        let usable = scales.len() == self.listed.len() && scales.iter().all(|scale| scale.is_finite() && *scale > 0.0);
        ensure!(usable, "'scales' must be {} positive numbers, not {scales:?}", self.listed.len());
        for (&index, scale) in self.listed.iter().zip(scales) {
            let axis = &mut self.axes[index];
            axis.scale = scale as f32;
            if axis.scale != 1.0 {
                axis.output = (axis.scale * axis.input as f32) as usize;
            }
        }
        Ok(())
    }

    fn size_to(&mut self, attributes: &Attributes, sizes: &[i64]) -> Result<()> {
        let usable = sizes.len() == self.listed.len() && sizes.iter().all(|&size| size >= 0);
        ensure!(usable, "'sizes' must be {} sizes, not {sizes:?}", self.listed.len());
        for (&index, &size) in self.listed.iter().zip(sizes) {
            let axis = &mut self.axes[index];
            axis.output = size as usize;
            axis.scale = if axis.input == 0 { 1.0 } else { size as f32 / axis.input as f32 };
        }
        type Pick = Option<fn(f32, f32) -> f32>;
        let policies: [(_, Pick); 3] =
            [("stretch", None), ("not_larger", Some(f32::min)), ("not_smaller", Some(f32::max))];
        let pick = choice(attributes, "keep_aspect_ratio_policy", &policies)?;
        if let Some(scale) = pick.and_then(|pick| self.listed.iter().map(|&axis| self.axes[axis].scale).reduce(pick)) {
            for &index in &self.listed {
                let axis = &mut self.axes[index];
                (axis.scale, axis.output) = (scale, (scale * axis.input as f32).round() as usize);
            }
        }
        Ok(())
    }

    /// Whether the taps depend on the `roi` input.
    pub fn crops(&self) -> bool {
        self.coordinates == Coordinates::Crop
    }

    pub(super) fn cropped_to(&self, region: View<'_>) -> Result<Self> {
        let (bounds, mut cropped) = (region.to_f64s()?, self.clone());
        for (&index, (&start, &end)) in self.listed.iter().zip(bounds.iter().zip(&bounds[self.listed.len()..])) {
            cropped.axes[index].region = (start as f32, end as f32);
        }
        Ok(cropped)
    }

    pub fn output_dims(&self) -> Dims {
        self.axes.iter().map(|axis| axis.output).collect()
    }

    /// Whether the output differs from the input along an axis.
    pub fn changes(&self, axis: usize) -> bool {
        let axis = &self.axes[axis];
        axis.input != axis.output || axis.scale != 1.0 || axis.region != (0.0, 1.0)
    }

    /// Takes time and memory in proportion to the axis's length.
    pub fn taps(&self, index: usize) -> Result<Taps> {
        let axis = &self.axes[index];
        let mut table = Taps { taps: Vec::new(), starts: filled(&[axis.output + 1], 0)? };
        table.taps.try_reserve(axis.output).map_err(|_| Error::out_of_memory(axis.output * size_of::<Tap>()))?;
        for position in 0..axis.output {
            let centre = self.coordinate(axis, position as f32);
            if !self.changes(index) {
                table.taps.push(Tap { source: position, weight: 1.0 });
            } else if !self.crops() || (0.0..=(axis.input - 1) as f32).contains(&centre) {
                match self.interpolation {
                    Interpolation::Nearest => table.taps.push(Tap { source: self.nearest(axis, centre), weight: 1.0 }),
                    _ => self.push_filter(axis, centre, &mut table.taps),
                }
            }
            table.starts[position + 1] = table.taps.len();
        }
        Ok(table)
    }

    fn coordinate(&self, axis: &ResampledAxis, position: f32) -> f32 {
        let (input, output, (start, end)) = (axis.input as f32, axis.output as f32, axis.region);
        let centre = (position + 0.5) / axis.scale;
        match self.coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if axis.output == 1 => 0.0,
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => centre - 0.5,
            Coordinates::HalfPixelSymmetric => {
                let offset = input / 2.0 * (1.0 - output / (axis.scale * input));
                (f64::from(offset) + f64::from(position + 0.5) / f64::from(axis.scale) - 0.5) as f32
            }
            Coordinates::HalfPixelForNearest => centre,
            Coordinates::AlignCorners => position * (input - 1.0) / (output - 1.0),
            Coordinates::Asymmetric => position / axis.scale,
            Coordinates::Crop if axis.output == 1 => 0.5 * (start + end) * (input - 1.0),
            Coordinates::Crop => start * (input - 1.0) + position * (end - start) * (input - 1.0) / (output - 1.0),
        }
    }

    fn nearest(&self, axis: &ResampledAxis, centre: f32) -> usize {
        let tied = (centre.fract() - 0.5).abs() < TIE_MARGIN;
        let rounded = match self.rounding {
            Rounding::HalfDown if tied => centre.floor(),
            Rounding::HalfUp if tied => centre.ceil(),
            Rounding::HalfDown | Rounding::HalfUp => centre.round(),
            Rounding::ByDirection if axis.scale < 1.0 => centre.ceil(),
            Rounding::Floor | Rounding::ByDirection => centre.floor(),
            Rounding::Ceil => centre.ceil(),
        };
        (rounded as usize).min(axis.input - 1)
    }

    fn push_filter(&self, axis: &ResampledAxis, centre: f32, taps: &mut Vec<Tap>) {
        let cubic = self.interpolation == Interpolation::Cubic;
        let squeeze = if self.antialias { f64::from(axis.scale.min(1.0)) } else { 1.0 };
        let (centre, reach) = (f64::from(centre), if cubic { 2.0 } else { 1.0 } / squeeze);
        let first = taps.len();
        for position in (centre - reach).floor() as i64 + 1..(centre + reach).ceil() as i64 {
            let distance = (position as f64 - centre).abs() * squeeze;
            let weight = if cubic { cubic_weight(distance, self.cubic_coefficient.into()) } else { 1.0 - distance };
            let source = position.clamp(0, axis.input as i64 - 1) as usize;
            match taps[first..].last_mut() {
                _ if self.exclude_outside && source as i64 != position => {}
                Some(edge) if edge.source == source => edge.weight += weight as f32,
                _ => taps.push(Tap { source, weight: weight as f32 }),
            }
        }
        if taps.len() == first {
            taps.push(Tap { source: (centre as usize).min(axis.input - 1), weight: 1.0 });
        }
        let total: f32 = taps[first..].iter().map(|tap| tap.weight).sum();
        if total != 0.0 {
            taps[first..].iter_mut().for_each(|tap| tap.weight /= total);
        }
    }
}

/// Keys' cubic convolution kernel, for a distance of up to 2.
pub(super) fn cubic_weight(distance: f64, coefficient: f64) -> f64 {
    if distance <= 1.0 {
        ((coefficient + 2.0) * distance - (coefficient + 3.0)) * distance * distance + 1.0
    } else {
        (((distance - 5.0) * distance + 8.0) * distance - 4.0) * coefficient
    }
}
