//! Runs several convolutions a few lines at a time, so that the large pictures between them never leave the cache.
//!
//! Each thread keeps the latest lines of every such picture in its window. Going down the picture it computes each line
//! once; only where it starts does it repeat lines that another thread computes too.

mod schedule;
#[cfg(test)]
mod tests;

use std::ops::Range;

use parking_lot::Mutex;
use schedule::PerStage;
pub use schedule::{MOST_STAGES, Schedule};
use smallvec::SmallVec;

use crate::Span;
use crate::gemm::Operands;
use crate::simd::MAX_LANES;
use crate::windows::Windows;
use sys::pool::Workers;

/// A convolution that can compute any lines of its result on the calling thread.
pub trait Stage: Send + Sync {
    fn scratch_for_lines(&self, lines: usize) -> usize;

    /// # Safety
    /// The source must be valid for the lines that these read, and the target for these, which are this task's alone.
    /// They are whole steps of `Geometry::line_granule`, unless the picture ends.
    unsafe fn lines(&self, operands: &Operands<'_>, picture: usize, lines: Range<usize>);
}

pub struct Pipeline {
    schedule: Schedule,
    stages: Vec<Box<dyn Stage>>,
    /// Where in a window each stage but the last keeps its lines, and then where the stages' scratch starts.
    starts: Vec<usize>,
    scratch_floats: usize,
    windows: Windows,
}

/// What a thread's window holds.
#[derive(Default)]
struct Held {
    picture: usize,
    lines: PerStage<Range<usize>>,
}

impl Pipeline {
    /// The pictures between the stages must be dense and channel-last.
    pub fn new(schedule: Schedule, stages: Vec<Box<dyn Stage>>) -> Self {
        let most_lines = schedule.most_lines();
        let mut starts = vec![0];
        for (geometry, lines) in schedule.geometries.iter().zip(&most_lines).take(stages.len() - 1) {
            starts.push(starts[starts.len() - 1] + (lines * geometry.line_floats()).next_multiple_of(MAX_LANES));
        }
        let scratch = stages.iter().zip(most_lines).map(|(stage, lines)| stage.scratch_for_lines(lines.max(1)));
        let scratch_floats = scratch.max().unwrap_or(0);
        let windows = Windows::new(starts[starts.len() - 1] + scratch_floats, Workers::all());
        Self { schedule, stages, starts, scratch_floats, windows }
    }

    pub fn scratch_floats(&self) -> usize {
        self.windows.floats()
    }

    /// Takes the operands of each stage, all with the source, target and scratch of the whole.
    pub fn run(&self, workers: Workers, operands: &[Operands<'_>]) {
        let (pictures, tasks) = (self.schedule.geometries[0].target.dims[0], self.schedule.tasks);
        let held: SmallVec<[Mutex<Held>; 64]> = (0..workers.threads()).map(|_| Mutex::default()).collect();
        self.windows.run(workers, operands[0].scratch, pictures * tasks, &|task, window| {
            let (picture, mut held) = (task / tasks, held[window.thread].lock());
            if held.lines.is_empty() || held.picture != picture {
                *held = Held { picture, lines: PerStage::from_elem(0..0, self.stages.len() - 1) };
            }
            let needs = self.schedule.needs(task % tasks, &held.lines);
            // SAFETY: the window is this task's, and was sized for the lines that any task needs. A stage touches only
            // those lines of a picture, and tasks have disjoint lines of the last.
            unsafe {
                let scratch = Span::new(window.start.add(self.starts[self.stages.len() - 1]), self.scratch_floats);
                let mut source = operands[0].source;
                for (index, (lines, first_new)) in needs.into_iter().enumerate() {
                    let target = match held.lines.get_mut(index) {
                        Some(held) => self.slide(index, window.start, (picture, held), &lines, first_new),
                        None => operands[index].target,
                    };
                    if first_new < lines.end {
                        let operands = Operands { source, target, scratch, ..operands[index] };
                        self.stages[index].lines(&operands, picture, first_new..lines.end);
                    }
                    source = target;
                }
            }
        });
    }

    /// Moves the lines that are still needed to the front of a stage's buffer. Gives the span that the whole picture
    /// would have, of which only `lines` exist.
    unsafe fn slide<'a>(
        &self,
        stage: usize,
        window: *mut f32,
        (picture, held): (usize, &mut Range<usize>),
        lines: &Range<usize>,
        first_new: usize,
    ) -> Span<'a> {
        let geometry = &self.schedule.geometries[stage];
        let (line, [pictures, height, ..]) = (geometry.line_floats(), geometry.target.dims);
        assert!(self.starts[stage] + lines.len() * line <= self.starts[stage + 1]);
        // SAFETY: the contract that `run` states.
        unsafe {
            let buffer = window.add(self.starts[stage]);
            if first_new > lines.start {
                buffer.copy_from(buffer.add((lines.start - held.start) * line), (first_new - lines.start) * line);
            }
            *held = lines.clone();
            Span::new(buffer.wrapping_sub((picture * height + lines.start) * line), pictures * height * line)
        }
    }
}
