//! The interface that each convolution algorithm implements.

use std::ops::Range;

use sys::pool::Workers;

use crate::layer::RawOperands;

/// Packs row-major weights, each output channel multiplied by its scale, into a zeroed block.
pub type Packer = Box<dyn Fn(&[f32], &[f32], &mut [f32]) + Send + Sync>;

pub struct Packed {
    /// Together with the weights and scales, this decides the packed bytes.
    pub recipe: String,
    pub floats: usize,
    pub pack: Packer,
}

pub(super) trait Algorithm: Send + Sync {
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

/// A convolution that can compute any lines of its result on the calling thread.
pub(super) trait Stage: Send + Sync {
    fn scratch_for_lines(&self, lines: usize) -> usize;

    /// # Safety
    /// The source must be valid for the lines that these read, and the target for these, which are this task's alone.
    /// They are whole steps of `Geometry::line_granule`, unless the image ends.
    unsafe fn lines(&self, operands: &RawOperands<'_>, image: usize, lines: Range<usize>);
}
