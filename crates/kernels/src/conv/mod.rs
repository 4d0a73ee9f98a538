//! Convolutions that write channel-last pictures.

mod depthwise;
mod direct;
mod pipeline;
mod winograd;

pub use depthwise::Depthwise;
pub use direct::Direct;
pub use pipeline::{MOST_STAGES, Pipeline, Schedule, Stage};
pub use winograd::{FilterSurvey, Guard, Winograd};

use super::Picture;
use super::gemm::Operands;
use sys::pool::Workers;

/// Output position `o` reads input position `o * stride + tap * dilation - pad`. Transposed, the roles swap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slide {
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pad: usize,
}

impl Slide {
    pub const POINT: Self = Self { kernel: 1, stride: 1, dilation: 1, pad: 0 };

    /// The input position under a tap. It wraps around to beyond any size when it lies before the input.
    #[inline(always)]
    pub(super) fn source(&self, output: usize, tap: usize) -> usize {
        (output * self.stride + tap * self.dilation).wrapping_sub(self.pad)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub source: Picture,
    /// Channel-last, with evenly spaced pixels.
    pub target: Picture,
    /// Along the height, then the width.
    pub slides: [Slide; 2],
    pub groups: usize,
    pub transposed: bool,
}

impl Geometry {
    pub fn taps(&self) -> usize {
        self.slides[0].kernel * self.slides[1].kernel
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

    /// The result as an epilogue sees it: rows, columns, and the step between rows.
    fn result_grid(&self) -> [usize; 3] {
        [
            self.target.pixels(),
            self.target.channels(),
            self.target.pixel_step().expect("the target's pixels are evenly spaced"),
        ]
    }
}

/// Packs ONNX's weights, each output channel multiplied by its scale, into a zeroed block.
pub type Packer = Box<dyn Fn(&[f32], &[f32], &mut [f32]) + Send + Sync>;

pub struct Packed {
    /// Together with the weights and scales, this decides the packed bytes.
    pub recipe: String,
    pub floats: usize,
    pub pack: Packer,
}

pub trait Convolution: Send + Sync {
    fn name(&self) -> &'static str;
    fn packed(&self) -> Packed;
    fn scratch_floats(&self) -> usize;

    /// Whether the target may lie on the epilogue's first operand.
    fn may_overwrite_addend(&self) -> bool {
        false
    }

    fn run(&self, workers: Workers, operands: &Operands<'_>);

    /// `None` if it cannot run in a pipeline.
    fn into_stage(self: Box<Self>) -> Option<Box<dyn Stage>> {
        None
    }
}
