//! Whether a chain of convolutions gains from a pipeline, and which lines each task needs of each.

use std::ops::Range;

use smallvec::SmallVec;

use crate::conv::geometry::Geometry;
use sys::pool::Workers;

pub const MOST_STAGES: usize = 8;
/// The part of the second-level cache that the lines in flight and the weights may take.
const CACHED_BYTES: usize = 640 << 10;
/// Fewer pixels would leave a product's tiles part empty, and more gain nothing.
const TASK_PIXELS: Range<usize> = 24..768;
/// Writing a float and reading it back, in multiply-adds, once a thread's part of the image has this many bytes.
/// Even a small image costs something, because its memory was last used by other cores.
const ROUND_TRIPS: [(usize, f64); 2] = [(512 << 10, 48.0), (64 << 10, 20.0)];
/// The share of their speed that convolutions lose by working on few lines.
const SHORT_TASK_LOSS: f64 = 0.1;

pub(super) type PerStage<T> = SmallVec<[T; MOST_STAGES]>;

/// How a chain of convolutions is cut into tasks.
pub struct Schedule {
    pub(super) geometries: Vec<Geometry>,
    /// For each image.
    pub(super) tasks: usize,
}

impl Geometry {
    pub(super) fn line_floats(&self) -> usize {
        self.target.dims[2] * self.target.channels()
    }

    /// A transposed convolution makes a line for each phase of its stride at once.
    fn line_granule(&self) -> usize {
        if self.transposed { self.windows[0].stride } else { 1 }
    }

    /// The lines of the source that some lines of the target read.
    fn lines_read(&self, lines: &Range<usize>) -> Range<usize> {
        let (down, height) = (self.windows[0], self.source.dims[1]);
        let reach = (down.kernel - 1) * down.dilation;
        let [first, end] = match self.transposed {
            true => [
                (lines.start + down.pad).saturating_sub(reach).div_ceil(down.stride),
                (lines.end.next_multiple_of(down.stride) - 1 + down.pad) / down.stride + 1,
            ],
            false => [lines.start * down.stride, (lines.end - 1) * down.stride + reach + 1]
                .map(|line| line.saturating_sub(down.pad)),
        };
        first.min(height)..end.min(height)
    }

    fn granules(&self) -> usize {
        self.target.dims[1].div_ceil(self.line_granule())
    }

    /// The saving from keeping the result in cache, in multiply-adds.
    pub fn round_trip_cost(&self) -> f64 {
        let floats = self.target.pixels() * self.target.channels();
        let bytes_per_thread = floats * size_of::<f32>() / Workers::all().threads();
        ROUND_TRIPS.iter().find(|(least, _)| bytes_per_thread >= *least).map_or(0.0, |(_, cost)| cost * floats as f64)
    }

    fn whole_granules(&self, lines: Range<usize>) -> Range<usize> {
        let granule = self.line_granule();
        lines.start / granule * granule..lines.end.next_multiple_of(granule).min(self.target.dims[1])
    }
}

impl Schedule {
    /// The pipeline that the chain starts with when it is cut in the best way, if any.
    pub fn best_start(chain: &[Geometry]) -> Option<Self> {
        // For each tail of the chain, shortest first: what it can save, and the pipeline that it then starts with.
        let mut tails: Vec<(f64, Option<Self>)> = vec![(0.0, None)];
        for first in (0..chain.len()).rev() {
            let mut best = (tails[chain.len() - first - 1].0, None);
            for end in first + 2..=chain.len() {
                let Some(schedule) = Self::fitting(&chain[first..end]) else { break };
                let saving = schedule.saving() + tails[chain.len() - end].0;
                if saving > best.0 {
                    best = (saving, Some(schedule));
                }
            }
            tails.push(best);
        }
        tails.pop()?.1
    }

    pub fn stages(&self) -> usize {
        self.geometries.len()
    }

    pub(super) fn last(&self) -> &Geometry {
        &self.geometries[self.geometries.len() - 1]
    }

    /// With the longest tasks that stay in cache and that the threads can share evenly.
    fn fitting(geometries: &[Geometry]) -> Option<Self> {
        let (mut schedule, threads) = (Self { geometries: geometries.to_vec(), tasks: 0 }, Workers::all().threads());
        let (last, [images, height, width, _]) = (*schedule.last(), schedule.last().target.dims);
        let (area, granules) = (height * width, last.granules());
        let most = (area / TASK_PIXELS.start).min(granules);
        let mut choices = (area.div_ceil(TASK_PIXELS.end).min(granules)..=most)
            .filter(|tasks| (images * tasks).is_multiple_of(threads) || images * tasks >= 8 * threads);
        let fits =
            |&tasks: &usize| schedule.cached_bytes(granules.div_ceil(tasks) * last.line_granule()) <= CACHED_BYTES;
        schedule.tasks = choices.find(fits)?;
        Some(schedule)
    }

    /// The weights, and the lines that the stages hold while each task adds `lines` to the result.
    fn cached_bytes(&self, mut lines: usize) -> usize {
        let mut floats = self.geometries.iter().map(Geometry::weight_count).fold(0, usize::saturating_add);
        for (writer, reader) in self.geometries.iter().zip(&self.geometries[1..]).rev() {
            let down = reader.windows[0];
            let reach = (down.kernel - 1) * down.dilation;
            let held;
            (held, lines) = match reader.transposed {
                true => ((lines + reach) / down.stride, lines.div_ceil(down.stride)),
                false => ((lines - 1) * down.stride + reach + 1, lines * down.stride),
            };
            floats = floats.saturating_add(held.saturating_mul(writer.line_floats()));
        }
        floats.saturating_mul(size_of::<f32>())
    }

    /// In multiply-adds. A thread that starts in the middle of an image repeats some lines of its neighbour.
    fn saving(&self) -> f64 {
        let kept: f64 = self.geometries[..self.stages() - 1].iter().map(Geometry::round_trip_cost).sum();
        let (middle, starts) = (self.tasks / 2, (Workers::all().threads() - 1) as f64);
        let before = self.needs(middle.saturating_sub(1), &[]);
        let losses = self.geometries.iter().zip(before).zip(self.needs(middle, &[])).map(|((stage, before), own)| {
            let repeated = before.0.end.saturating_sub(own.0.start) as f64 * starts;
            let lines = (stage.target.dims[0] * stage.target.dims[1]) as f64;
            (repeated / lines + SHORT_TASK_LOSS) * stage.multiply_adds() as f64
        });
        kept - losses.sum::<f64>()
    }

    /// For each stage, the lines that a task needs of it, and the first of them that it does not hold yet.
    pub(super) fn needs(&self, task: usize, held: &[Range<usize>]) -> PerStage<(Range<usize>, usize)> {
        let first_line = |task: usize| self.last().granules() * task / self.tasks * self.last().line_granule();
        let mut wanted = first_line(task)..first_line(task + 1);
        let mut needs = PerStage::new();
        for (index, geometry) in self.geometries.iter().enumerate().rev() {
            let lines = if wanted.is_empty() { 0..0 } else { geometry.whole_granules(wanted) };
            let kept = held.get(index).filter(|held| held.contains(&lines.start));
            let first_new = kept.map_or(lines.start, |held| held.end.min(lines.end));
            wanted = if first_new < lines.end { geometry.lines_read(&(first_new..lines.end)) } else { 0..0 };
            needs.push((lines, first_new));
        }
        needs.reverse();
        needs
    }

    /// The most lines that any task needs of each stage.
    pub(super) fn most_lines(&self) -> Vec<usize> {
        let mut most = vec![0; self.geometries.len()];
        for task in 0..self.tasks {
            most.iter_mut().zip(self.needs(task, &[])).for_each(|(most, (lines, _))| *most = lines.len().max(*most));
        }
        most
    }
}
