//! The geometry of resizing: which input positions make each output position, and with what weights.
//!
//! Coordinates are computed in float32 and in a fixed order, because their rounding decides ties between neighbours.

use smallvec::SmallVec;
use tensor::{Dims, Error, Result, TensorRef, TensorType, ensure};

use crate::util::filled;

/// A coordinate this near to halfway between two elements counts as halfway.
const TIE_MARGIN: f32 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Nearest,
    Linear,
    Cubic,
}

/// The mapping from an output position to a coordinate in the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coordinates {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    HalfPixelForNearest,
    AlignCorners,
    Asymmetric,
    Crop,
}

/// The choice of the nearest neighbour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    HalfDown,
    HalfUp,
    Floor,
    Ceil,
    /// Up when shrinking, and down otherwise.
    ByDirection,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResampledAxis {
    pub input: usize,
    pub output: usize,
    pub scale: f32,
    /// The region of interest, as fractions of the axis.
    region: (f32, f32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResizeOptions {
    pub interpolation: Interpolation,
    pub coordinates: Coordinates,
    pub rounding: Rounding,
    /// Widens the filter on axes that shrink.
    pub antialias: bool,
    pub cubic_coefficient: f32,
    /// Drops the taps outside the input, instead of moving them to its edge.
    pub exclude_outside: bool,
    /// The value of output positions that cropping puts outside the input.
    pub extrapolation: f32,
}

/// The size of the result, with an entry for each resized axis.
#[derive(Clone, Copy, Debug)]
pub enum ResizeTarget<'a> {
    Scales(&'a [f64]),
    Sizes(&'a [i64], AspectRatio),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AspectRatio {
    Stretch,
    /// All axes get the smallest of their scales.
    NotLarger,
    /// All axes get the largest of their scales.
    NotSmaller,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resampling {
    /// One for every axis of the input.
    pub axes: SmallVec<[ResampledAxis; 4]>,
    pub options: ResizeOptions,
    /// The axes that the target and the region refer to.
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
    /// If it [`crops`](Self::crops), its region is not applied yet.
    pub(crate) fn new(
        input: &TensorType,
        listed: &[usize],
        target: ResizeTarget<'_>,
        mut options: ResizeOptions,
    ) -> Result<Self> {
        ensure!(listed.iter().all(|&axis| axis < input.rank()), "axes {listed:?} are out of range for {input}");
        options.antialias &= options.interpolation != Interpolation::Nearest;
        let whole = |&size: &usize| ResampledAxis { input: size, output: size, scale: 1.0, region: (0.0, 1.0) };
        let mut resampling = Self { axes: input.dims.iter().map(whole).collect(), options, listed: listed.into() };
        match target {
            ResizeTarget::Scales(scales) => resampling.scale_by(scales)?,
            ResizeTarget::Sizes(sizes, aspect_ratio) => resampling.size_to(sizes, aspect_ratio)?,
        }
        let has_source = resampling.axes.iter().all(|axis| axis.input > 0 || axis.output == 0);
        ensure!(has_source, "an empty axis of {input} cannot be enlarged");
        if !resampling.crops() && (options.antialias || resampling.output_dims() == input.dims) {
            // Axes that keep their length are copied, even under a scale that is not quite 1.
            resampling.axes.iter_mut().filter(|axis| axis.input == axis.output).for_each(|axis| axis.scale = 1.0);
        }
        Ok(resampling)
    }

    fn scale_by(&mut self, scales: &[f64]) -> Result<()> {
        let usable = scales.len() == self.listed.len() && scales.iter().all(|scale| scale.is_finite() && *scale > 0.0);
        ensure!(usable, "'scales' must be {} positive numbers, not {scales:?}", self.listed.len());
        for (&index, &scale) in self.listed.iter().zip(scales) {
            let axis = &mut self.axes[index];
            axis.scale = scale as f32;
            if axis.scale != 1.0 {
                axis.output = (axis.scale * axis.input as f32) as usize;
            }
        }
        Ok(())
    }

    fn size_to(&mut self, sizes: &[i64], aspect_ratio: AspectRatio) -> Result<()> {
        let usable = sizes.len() == self.listed.len() && sizes.iter().all(|&size| size >= 0);
        ensure!(usable, "'sizes' must be {} sizes, not {sizes:?}", self.listed.len());
        for (&index, &size) in self.listed.iter().zip(sizes) {
            let axis = &mut self.axes[index];
            axis.output = size as usize;
            axis.scale = if axis.input == 0 { 1.0 } else { size as f32 / axis.input as f32 };
        }
        let pick = if aspect_ratio == AspectRatio::NotLarger { f32::min } else { f32::max };
        let common = self.listed.iter().map(|&axis| self.axes[axis].scale).reduce(pick);
        if let Some(scale) = common.filter(|_| aspect_ratio != AspectRatio::Stretch) {
            for &index in &self.listed {
                let axis = &mut self.axes[index];
                (axis.scale, axis.output) = (scale, (scale * axis.input as f32).round() as usize);
            }
        }
        Ok(())
    }

    /// Whether the taps depend on a region that is given at run time.
    pub fn crops(&self) -> bool {
        self.options.coordinates == Coordinates::Crop
    }

    pub(crate) fn cropped_to(&self, region: TensorRef<'_>) -> Result<Self> {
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
                match self.options.interpolation {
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
        match self.options.coordinates {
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
        let rounded = match self.options.rounding {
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
        let cubic = self.options.interpolation == Interpolation::Cubic;
        let squeeze = if self.options.antialias { f64::from(axis.scale.min(1.0)) } else { 1.0 };
        let (centre, reach) = (f64::from(centre), if cubic { 2.0 } else { 1.0 } / squeeze);
        let first = taps.len();
        for position in (centre - reach).floor() as i64 + 1..(centre + reach).ceil() as i64 {
            let distance = (position as f64 - centre).abs() * squeeze;
            let weight =
                if cubic { cubic_weight(distance, self.options.cubic_coefficient.into()) } else { 1.0 - distance };
            let source = position.clamp(0, axis.input as i64 - 1) as usize;
            match taps[first..].last_mut() {
                _ if self.options.exclude_outside && source as i64 != position => {}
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
pub(crate) fn cubic_weight(distance: f64, coefficient: f64) -> f64 {
    if distance <= 1.0 {
        ((coefficient + 2.0) * distance - (coefficient + 3.0)) * distance * distance + 1.0
    } else {
        (((distance - 5.0) * distance + 8.0) * distance - 4.0) * coefficient
    }
}

/// The derivative of [`cubic_weight`] in the distance.
pub(crate) fn cubic_slope(distance: f64, coefficient: f64) -> f64 {
    if distance <= 1.0 {
        (3.0 * (coefficient + 2.0) * distance - 2.0 * (coefficient + 3.0)) * distance
    } else {
        ((3.0 * distance - 10.0) * distance + 8.0) * coefficient
    }
}
