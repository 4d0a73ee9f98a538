//! Runs several convolutions a few lines at a time, so that the large images between them never leave the cache.
//!
//! Each thread keeps the latest lines of every such image in its scratch. Going down the image it computes each line
//! once; only where it starts does it repeat lines that another thread computes too.

mod schedule;
#[cfg(test)]
mod tests;

use std::ops::Range;

use parking_lot::Mutex;
use schedule::PerStage;
pub use schedule::{MOST_STAGES, Schedule};
use smallvec::SmallVec;

use super::algorithm::Stage;
use super::convolution::Convolution;
use crate::layer::{Operands, Parameters, RawOperands};
use crate::raw::RawViewMut;
use crate::scratch::ThreadScratch;
use crate::simd::MAX_LANES;
use sys::pool::Workers;

pub struct Pipeline {
    schedule: Schedule,
    stages: Vec<Box<dyn Stage>>,
    /// Where in a scratch block each stage but the last keeps its lines, and then where the stages' scratch starts.
    starts: Vec<usize>,
    scratch_floats: usize,
    scratch: ThreadScratch,
}

/// The lines in a thread's scratch block.
#[derive(Default)]
struct CachedLines {
    image: usize,
    lines: PerStage<Range<usize>>,
}

impl Pipeline {
    /// The convolutions must have the schedule's geometries, but for the strides of the first source and the last
    /// target. None may use Winograd's method.
    pub fn new(mut schedule: Schedule, convolutions: Vec<Convolution>) -> Self {
        let (planned, last) = (&mut schedule.geometries, convolutions.len() - 1);
        assert!(planned.windows(2).all(|pair| pair[0].target == pair[1].source && pair[0].target.is_dense()));
        planned[0].source.strides = convolutions[0].geometry.source.strides;
        planned[last].target.strides = convolutions[last].geometry.target.strides;
        assert!(planned.iter().eq(convolutions.iter().map(|convolution| &convolution.geometry)));
        let stage = |convolution: Convolution| convolution.algorithm.into_stage().expect("it can be a stage");
        let stages: Vec<_> = convolutions.into_iter().map(stage).collect();
        let most_lines = schedule.most_lines();
        let mut starts = vec![0];
        for (geometry, lines) in schedule.geometries.iter().zip(&most_lines).take(stages.len() - 1) {
            starts.push(starts[starts.len() - 1] + (lines * geometry.line_floats()).next_multiple_of(MAX_LANES));
        }
        let scratch = stages.iter().zip(most_lines).map(|(stage, lines)| stage.scratch_for_lines(lines.max(1)));
        let scratch_floats = scratch.max().unwrap_or(0);
        let scratch = ThreadScratch::new(starts[starts.len() - 1] + scratch_floats, Workers::all());
        Self { schedule, stages, starts, scratch_floats, scratch }
    }

    pub fn scratch_floats(&self) -> usize {
        self.scratch.floats()
    }

    /// Takes the parameters of each stage.
    pub fn run(&self, workers: Workers, operands: Operands<'_>, parameters: &[Parameters<'_>]) {
        operands.expect_images(self.schedule.geometries[0].source, self.schedule.last().target);
        let whole = RawOperands::new(operands, &parameters[0]);
        let (images, tasks) = (self.schedule.geometries[0].target.dims[0], self.schedule.tasks);
        let held: SmallVec<[Mutex<CachedLines>; 64]> = (0..workers.threads()).map(|_| Mutex::default()).collect();
        self.scratch.run(workers, whole.scratch, images * tasks, &|task, local| {
            let (image, mut held) = (task / tasks, held[local.thread].lock());
            if held.lines.is_empty() || held.image != image {
                *held = CachedLines { image, lines: PerStage::from_elem(0..0, self.stages.len() - 1) };
            }
            let needs = self.schedule.needs(task % tasks, &held.lines);
            // SAFETY: the scratch is this task's, and was sized for the lines that any task needs. A stage touches only
            // those lines of an image, and tasks have disjoint lines of the last.
            unsafe {
                let scratch = RawViewMut::from_raw_parts(
                    local.start.add(self.starts[self.stages.len() - 1]),
                    self.scratch_floats,
                );
                let mut source = whole.source;
                for (index, (lines, first_new)) in needs.into_iter().enumerate() {
                    let target = match held.lines.get_mut(index) {
                        Some(held) => self.shift_lines(index, local.start, (image, held), &lines, first_new),
                        None => whole.target,
                    };
                    if first_new < lines.end {
                        let operands = RawOperands { source, target, scratch, ..whole.with(&parameters[index]) };
                        self.stages[index].lines(&operands, image, first_new..lines.end);
                    }
                    source = target.read_only();
                }
            }
        });
    }

    /// Moves the lines that are still needed to the front of a stage's buffer. Gives the view that the whole image
    /// would have, of which only `lines` exist.
    unsafe fn shift_lines<'a>(
        &self,
        stage: usize,
        block: *mut f32,
        (image, held): (usize, &mut Range<usize>),
        lines: &Range<usize>,
        first_new: usize,
    ) -> RawViewMut<'a> {
        let geometry = &self.schedule.geometries[stage];
        let (line, [images, height, ..]) = (geometry.line_floats(), geometry.target.dims);
        assert!(self.starts[stage] + lines.len() * line <= self.starts[stage + 1]);
        // SAFETY: the contract that `run` states.
        unsafe {
            let buffer = block.add(self.starts[stage]);
            if first_new > lines.start {
                buffer.copy_from(buffer.add((lines.start - held.start) * line), (first_new - lines.start) * line);
            }
            *held = lines.clone();
            RawViewMut::from_raw_parts(
                buffer.wrapping_sub((image * height + lines.start) * line),
                images * height * line,
            )
        }
    }
}
