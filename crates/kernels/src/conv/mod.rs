//! Convolutions that write channel-last images, and those in `planar`.

mod depthwise;
mod direct;
mod pipeline;
mod planar;
mod winograd;

use depthwise::Depthwise;
use direct::Direct;
use pipeline::Stage;
pub use pipeline::{MOST_STAGES, Pipeline, Schedule};
pub use planar::{PlanarConvolution, PlanarGeometry, PlanarInputs, WeightGradient};
use sys::pool::Workers;
use tensor::Layout;
use winograd::Winograd;
pub use winograd::{FilterStats, Guard};

use crate::fused::Epilogue;
use crate::layer::{Operands, Parameters, RawOperands};
use crate::nhwc::Nhwc;
use crate::simd::Cpu;

/// Strides, dilations and pads beyond this would make tables and bands out of proportion to the data.
pub const MAX_REACH: usize = 1024;

/// Output position `o` reads input position `o * stride + tap * dilation - pad`. Transposed, the roles swap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlidingWindow {
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pad: usize,
}

impl SlidingWindow {
    pub const POINT: Self = Self { kernel: 1, stride: 1, dilation: 1, pad: 0 };

    /// The input position under a tap. It wraps around to beyond any size when it lies before the input.
    #[inline(always)]
    pub(super) fn source(&self, output: usize, tap: usize) -> usize {
        (output * self.stride + tap * self.dilation).wrapping_sub(self.pad)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    source: Nhwc,
    /// Channel-last, with evenly spaced pixels.
    target: Nhwc,
    /// Along the height, then the width.
    windows: [SlidingWindow; 2],
    groups: usize,
    transposed: bool,
}

impl Geometry {
    /// Takes dims in the order batch, channel, height and optional width. Both images start out dense and
    /// channel-last. `None` if they do not fit each other, or a window reaches too far.
    pub fn new(
        source: &[usize],
        target: &[usize],
        windows: [SlidingWindow; 2],
        groups: usize,
        transposed: bool,
    ) -> Option<Self> {
        let dense = |dims: &[usize]| {
            let fits = (3..=4).contains(&dims.len()) && !dims.contains(&0) && dims[1].is_multiple_of(groups);
            fits.then(|| Nhwc::of(&Layout::dense(dims, &tensor::with_innermost(dims.len(), 1))))
        };
        let is_near = |&SlidingWindow { kernel, stride, dilation, pad }: &SlidingWindow| {
            (1..1 << 32).contains(&kernel) && stride.min(dilation) > 0 && stride.max(dilation).max(pad) <= MAX_REACH
        };
        let geometry = Self { source: dense(source)?, target: dense(target)?, windows, groups, transposed };
        (source[0] == target[0] && windows.iter().all(is_near)).then_some(geometry)
    }

    pub fn with_source(self, source: &Layout) -> Self {
        Self { source: self.source.with_strides_of(source), ..self }
    }

    /// The layout must be one that [`Self::can_write`] accepts.
    pub fn with_target(self, target: &Layout) -> Self {
        assert!(Self::can_write(target));
        Self { target: self.target.with_strides_of(target), ..self }
    }

    /// Whether a target is channel-last, with evenly spaced pixels.
    pub fn can_write(target: &Layout) -> bool {
        target.is_contiguous_along(1) && !target.has_negative_stride() && Nhwc::of(target).pixel_stride().is_some()
    }

    /// The direct kernel reorders a few channels as it goes; many are done faster by a blocked transpose.
    pub fn needs_channels_last(&self, cpu: Cpu) -> bool {
        self.source.channels() > 4 || Depthwise::cpu_for(cpu, self).is_some()
    }

    /// The sides of the Winograd tiles that are estimated to beat the direct kernel, cheapest first.
    pub fn winograd_sides(&self, cpu: Cpu) -> Vec<usize> {
        Winograd::worthwhile_sides(cpu, self)
    }

    fn taps(&self) -> usize {
        self.windows[0].kernel * self.windows[1].kernel
    }

    pub fn multiply_adds(&self) -> usize {
        let pixels = if self.transposed { self.source.pixels() } else { self.target.pixels() };
        pixels.saturating_mul(self.weight_count())
    }

    fn weight_count(&self) -> usize {
        self.taps() * self.source.channels() / self.groups * self.target.channels()
    }

    fn workers(&self) -> Workers {
        Workers::all().for_cost(self.multiply_adds() / 4)
    }

    /// The result as an epilogue sees it: rows, columns, and the stride between rows.
    fn result_grid(&self) -> [usize; 3] {
        [
            self.target.pixels(),
            self.target.channels(),
            self.target.pixel_stride().expect("the target's pixels are evenly spaced"),
        ]
    }
}

/// Packs row-major weights, each output channel multiplied by its scale, into a zeroed block.
pub type Packer = Box<dyn Fn(&[f32], &[f32], &mut [f32]) + Send + Sync>;

pub struct Packed {
    /// Together with the weights and scales, this decides the packed bytes.
    pub recipe: String,
    pub floats: usize,
    pub pack: Packer,
}

/// A convolution, with the algorithm that suits its geometry.
pub struct Convolution {
    geometry: Geometry,
    algorithm: Box<dyn Algorithm>,
}

impl Convolution {
    /// With a guard for one of [`Geometry::winograd_sides`], it uses Winograd's method.
    pub fn new(cpu: Cpu, geometry: Geometry, guard: Option<Guard>, epilogue: Epilogue) -> Self {
        let algorithm: Box<dyn Algorithm> = match (Depthwise::cpu_for(cpu, &geometry), guard) {
            (Some(cpu), _) => Box::new(Depthwise::new(cpu, geometry, epilogue)),
            (_, Some(guard)) => Box::new(Winograd::new(cpu, geometry, guard, epilogue)),
            _ => Box::new(Direct::new(cpu, geometry, epilogue)),
        };
        Self { geometry, algorithm }
    }

    pub fn name(&self) -> &'static str {
        self.algorithm.name()
    }

    pub fn packed(&self) -> Packed {
        self.algorithm.packed()
    }

    pub fn scratch_floats(&self) -> usize {
        self.algorithm.scratch_floats()
    }

    /// Whether the target may lie on the epilogue's first operand.
    pub fn may_overwrite_addend(&self) -> bool {
        self.algorithm.may_overwrite_addend()
    }

    pub fn run(&self, workers: Workers, operands: Operands<'_>, parameters: &Parameters<'_>) {
        operands.expect_images(self.geometry.source, self.geometry.target);
        self.algorithm.run(workers, &RawOperands::new(operands, parameters));
    }
}

trait Algorithm: Send + Sync {
    fn name(&self) -> &'static str;
    fn packed(&self) -> Packed;
    fn scratch_floats(&self) -> usize;

    fn may_overwrite_addend(&self) -> bool {
        false
    }

    fn run(&self, workers: Workers, operands: &RawOperands<'_>);

    /// `None` if it cannot run in a pipeline.
    fn into_stage(self: Box<Self>) -> Option<Box<dyn Stage>> {
        None
    }
}
