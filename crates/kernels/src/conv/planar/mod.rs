//! Convolutions of planar (NCHW) images, for weights that change between runs.
//!
//! The weights are the left operand of a product, so they are read where they lie. The right operand is a panel of
//! patches, which is gathered just before its use. A transposed convolution is a plain one for each remainder of the
//! output position by the stride.

mod patches;
mod weight_gradient;

use std::ops::Range;

use patches::{PatchAxis, Patches};
use sys::pool::Workers;
pub use weight_gradient::WeightGradient;

use super::SlidingWindow;
use crate::format::Format;
use crate::gemm::{Finish, Pass, Rows, Segment};
use crate::raw::{RawView, RawViewMut};
use crate::scratch::ThreadScratch;
use crate::simd::{Cpu, MAX_LANES};

/// The rows of patches that are gathered at a time. They stay in the second-level cache.
const BLOCK_ROWS: usize = 576;
/// The most output channels in one task.
const TASK_OUTPUTS: usize = 512;

/// The sizes of a convolution, none of which is zero. An image with fewer than three axes has leading axes of length 1.
#[derive(Clone, Copy)]
pub struct PlanarGeometry {
    pub batch: usize,
    pub groups: usize,
    /// The input channels of one group.
    pub inputs: usize,
    /// The output channels of one group.
    pub outputs: usize,
    pub source: [usize; 3],
    pub target: [usize; 3],
    pub windows: [SlidingWindow; 3],
}

/// The target positions and the taps that one plain convolution covers along an axis. Each is a first and a step.
#[derive(Clone, Copy)]
struct Phase {
    patches: PatchAxis,
    targets: [usize; 2],
    taps: [usize; 2],
}

impl PlanarGeometry {
    fn taps(&self) -> usize {
        self.windows.iter().map(|window| window.kernel).product()
    }

    fn weight_count(&self) -> usize {
        self.groups * self.inputs * self.outputs * self.taps()
    }

    fn workers(&self) -> Workers {
        let positions = self.batch * self.target.iter().product::<usize>();
        Workers::all().for_cost(positions.saturating_mul(self.weight_count()) / 4)
    }

    fn whole_axis(&self, axis: usize) -> Phase {
        let SlidingWindow { kernel: taps, stride: step, dilation, pad } = self.windows[axis];
        let (input, positions, origin) = (self.source[axis], self.target[axis], -(pad as isize));
        let patches = PatchAxis { input, positions, step, taps, origin, dilation: dilation as isize };
        Phase { patches, targets: [0, 1], taps: [0, 1] }
    }

    /// The part of a transposed convolution whose target positions leave the remainder `first` by the stride.
    fn transposed_phase(&self, axis: usize, first: usize) -> Phase {
        let SlidingWindow { kernel, stride, dilation, pad } = self.windows[axis];
        let distance = |tap: usize| (first + pad) as isize - (tap * dilation) as isize;
        let mut taps = (0..kernel).filter(|&tap| distance(tap) % stride as isize == 0);
        let (first_tap, count) = (taps.clone().next().unwrap_or(0), taps.clone().count());
        let tap_step = taps.nth(1).map_or(0, |second| second - first_tap);
        let patches = PatchAxis {
            input: self.source[axis],
            positions: (self.target[axis] - first).div_ceil(stride),
            step: 1,
            taps: count,
            origin: distance(first_tap) / stride as isize,
            dilation: -((tap_step * dilation / stride) as isize),
        };
        Phase { patches, targets: [first, stride], taps: [first_tap, tap_step] }
    }

    /// How many groups are gathered at a time, and how many channels of each. Several groups are always whole.
    fn block(&self) -> [usize; 2] {
        let channels = (BLOCK_ROWS / self.taps()).max(1);
        [(channels / self.inputs).clamp(1, self.groups), self.inputs.div_ceil(self.inputs.div_ceil(channels))]
    }

    /// The channels of an image that a block holds.
    fn channels_of(&self, groups: &Range<usize>, inputs: &Range<usize>) -> Range<usize> {
        groups.start * self.inputs + inputs.start..(groups.end - 1) * self.inputs + inputs.end
    }
}

/// Piece `index` of `0..len`, cut into pieces of `size`.
fn piece(index: usize, size: usize, len: usize) -> Range<usize> {
    index * size..len.min((index + 1) * size)
}

/// Sets `sums`, or adds to them, the product of `left` with a panel whose rows are padded to whole vectors. `left` and
/// `sums` come with the strides of their rows.
fn multiply(
    cpu: Cpu,
    [rows, depth, columns]: [usize; 3],
    (left, left_stride): (&[f32], usize),
    panel: &[f32],
    (sums, sums_stride): (&mut [f32], usize),
    adds_to_target: bool,
) {
    let right = RawView::from(panel).checked(depth * columns.next_multiple_of(cpu.lanes())).cast();
    let pass = Pass {
        left: Rows::evenly(RawView::from(left).checked((rows - 1) * left_stride + depth), left_stride),
        segments: &[Segment { offset: 0, len: depth }],
        right,
        format: Format::F32,
        target: Rows::evenly(RawViewMut::from(sums).checked((rows - 1) * sums_stride + columns), sums_stride),
        columns,
        adds_to_target,
        bias: std::ptr::null(),
        finish: Finish::default(),
        upcoming: right,
    };
    // SAFETY: all three matrices were just checked.
    unsafe { pass.run(cpu, 0..rows) };
}

pub struct PlanarConvolution {
    cpu: Cpu,
    geometry: PlanarGeometry,
    transposed: bool,
    panel_floats: usize,
    task_floats: usize,
    scratch: ThreadScratch,
}

impl PlanarConvolution {
    pub fn new(cpu: Cpu, geometry: PlanarGeometry, transposed: bool) -> Self {
        let ([groups, inputs], width) = (geometry.block(), cpu.lanes() * cpu.tile_vectors());
        let panel_floats = groups * inputs * geometry.taps() * width;
        let task_floats = panel_floats + geometry.outputs.min(TASK_OUTPUTS) * width;
        let scratch = ThreadScratch::new(task_floats, geometry.workers());
        Self { cpu, geometry, transposed, panel_floats, task_floats, scratch }
    }

    pub fn scratch_floats(&self) -> usize {
        self.scratch.floats().saturating_add(if self.transposed { self.geometry.weight_count() } else { 0 })
    }

    /// All tensors are row-major. The weights are `[outputs, inputs, ...]` for each group, or the reverse if transposed.
    pub fn run(&self, workers: Workers, inputs: PlanarInputs<'_>, target: &mut [f32], scratch: &mut [f32]) {
        let (geometry, target) = (&self.geometry, RawViewMut::from(target));
        let (scratch, chosen) = scratch.split_at_mut(self.scratch.floats());
        let scratch = RawViewMut::from(scratch);
        if !self.transposed {
            return self.run_phase(workers, [0, 1, 2].map(|axis| geometry.whole_axis(axis)), inputs, target, scratch);
        }
        let phases = |axis: usize| {
            let count = geometry.windows[axis].stride.min(geometry.target[axis]);
            (0..count).map(move |first| geometry.transposed_phase(axis, first))
        };
        for z in phases(0) {
            for y in phases(1) {
                for x in phases(2) {
                    let weights = self.choose_weights(workers, [z, y, x], inputs.1, chosen);
                    self.run_phase(workers, [z, y, x], (inputs.0, weights, inputs.2), target, scratch);
                }
            }
        }
    }

    /// Copies the taps of a phase, and swaps the two channel axes.
    fn choose_weights<'a>(
        &self,
        workers: Workers,
        phases: [Phase; 3],
        all: &[f32],
        chosen: &'a mut [f32],
    ) -> &'a [f32] {
        // A few rows at a time, so that each cache line of the source is read once.
        const BAND: usize = 8;
        let PlanarGeometry { groups, inputs, outputs, windows, .. } = self.geometry;
        let mut taps = vec![0];
        for (Phase { patches, taps: [first, step], .. }, window) in phases.into_iter().zip(windows) {
            let along = |outer: &usize| {
                let start = outer * window.kernel + first;
                (0..patches.taps).map(move |tap| start + tap * step)
            };
            taps = taps.iter().flat_map(along).collect();
        }
        let (depth, all_taps) = (inputs * taps.len(), self.geometry.taps());
        let chosen = &mut chosen[..groups * outputs * depth];
        if depth > 0 {
            workers.rows(chosen, depth, 2, &|first, rows| {
                for (first, band) in (first..).step_by(BAND).zip(rows.chunks_mut(BAND * depth)) {
                    let starts: [usize; BAND] =
                        std::array::from_fn(|row| (first + row) / outputs * inputs * outputs + (first + row) % outputs);
                    for input in 0..inputs {
                        for (row, start) in starts.iter().enumerate().take(band.len() / depth) {
                            let filter = &all[(start + input * outputs) * all_taps..][..all_taps];
                            let targets = &mut band[row * depth + input * taps.len()..];
                            targets.iter_mut().zip(&taps).for_each(|(target, &tap)| *target = filter[tap]);
                        }
                    }
                }
            });
        }
        chosen
    }

    fn run_phase(
        &self,
        workers: Workers,
        phases: [Phase; 3],
        (images, weights, bias): PlanarInputs<'_>,
        target: RawViewMut<'_>,
        scratch: RawViewMut<'_>,
    ) {
        let (Self { cpu, geometry, .. }, lanes) = (self, self.cpu.lanes());
        let PlanarGeometry { batch, groups, inputs, outputs, .. } = *geometry;
        let patches = Patches { axes: phases.map(|phase| phase.patches), channels: groups * inputs };
        let (taps, positions, [block_groups, block_inputs]) =
            (patches.taps(), batch * patches.area(), geometry.block());
        let vectors = positions.div_ceil(lanes);
        let panels = vectors.div_ceil(cpu.tile_vectors());
        let (blocks, threads) = (panels * groups.div_ceil(block_groups), geometry.workers().threads());
        let shares = if blocks < 8 * threads && !blocks.is_multiple_of(threads) { threads } else { 1 };
        let band = outputs.div_ceil(shares).next_multiple_of(MAX_LANES).min(TASK_OUTPUTS);
        self.scratch.run(workers, scratch, blocks * outputs.div_ceil(band), &|task, local| {
            // SAFETY: the block has this size, and belongs to this thread.
            let local = unsafe { std::slice::from_raw_parts_mut(local.start, self.task_floats) };
            let (panel, sums) = local.split_at_mut(self.panel_floats);
            let edge = |panel: usize| (vectors * panel / panels * lanes).min(positions);
            let columns = edge(task % panels)..edge(task % panels + 1);
            let (rows, own) =
                (piece(task / blocks, band, outputs), piece(task % blocks / panels, block_groups, groups));
            let width = columns.len().next_multiple_of(lanes);
            for channels in (0..inputs.div_ceil(block_inputs)).map(|index| piece(index, block_inputs, inputs)) {
                patches.gather(*cpu, images, [geometry.channels_of(&own, &channels), columns.clone()], panel, width);
                let depth = channels.len() * taps;
                for group in own.clone() {
                    let first = group * outputs + rows.start;
                    let left = (&weights[(first * inputs + channels.start) * taps..], inputs * taps);
                    let (right, dims) =
                        (&panel[(group - own.start) * depth * width..], [rows.len(), depth, columns.len()]);
                    multiply(*cpu, dims, left, right, (sums, width), channels.start > 0);
                    if channels.end == inputs {
                        let sums = &sums[..rows.len() * width];
                        self.store(&patches, phases, (first, columns.clone()), (sums, width), bias, target);
                    }
                }
            }
        });
    }

    /// Writes rows of sums, plus their biases, to the channels from `first` on.
    fn store(
        &self,
        patches: &Patches,
        phases: [Phase; 3],
        (first, positions): (usize, Range<usize>),
        (sums, width): (&[f32], usize),
        bias: Option<&[f32]>,
        target: RawViewMut<'_>,
    ) {
        let PlanarGeometry { groups, outputs, target: dims, .. } = self.geometry;
        let (area, step) = (dims.iter().product::<usize>(), phases[2].targets[1]);
        for run in patches.runs(positions) {
            let [z, y, x] = [0, 1, 2].map(|axis| phases[axis].targets[0] + run.start[axis] * phases[axis].targets[1]);
            let start = run.image * groups * outputs * area + (z * dims[1] + y) * dims[2] + x;
            for (channel, row) in (first..).zip(sums.chunks_exact(width)) {
                let (row, bias) = (&row[run.columns.clone()], bias.map_or(0.0, |bias| bias[channel]));
                let to = target.skip(start + channel * area).checked((row.len() - 1) * step + 1);
                // SAFETY: the line was just checked, and no other task has these positions of this channel.
                unsafe {
                    match step {
                        1 => row.iter().enumerate().for_each(|(at, sum)| *to.add(at) = sum + bias),
                        _ => row.iter().enumerate().for_each(|(at, sum)| *to.add(at * step) = sum + bias),
                    }
                }
            }
        }
    }
}

/// The images, the weights and the bias.
pub type PlanarInputs<'a> = (&'a [f32], &'a [f32], Option<&'a [f32]>);
