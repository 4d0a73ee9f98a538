//! Copies the elements under a window's taps out of planar images, as the rows of a matrix.

use std::ops::Range;

use rten_simd::ops::BitOps;

use crate::simd::{Cpu, Lanes, MAX_LANES, on_cpu};

/// Position `p` reads input element `origin + p * step + tap * dilation`, or zero if that lies outside the input.
#[derive(Clone, Copy)]
pub(super) struct PatchAxis {
    pub input: usize,
    pub positions: usize,
    pub step: usize,
    pub taps: usize,
    pub origin: isize,
    pub dilation: isize,
}

impl PatchAxis {
    #[inline(always)]
    fn source(&self, position: usize, tap: usize) -> isize {
        self.origin + (position * self.step) as isize + tap as isize * self.dilation
    }

    #[inline(always)]
    fn inside(&self, position: usize, tap: usize) -> Option<usize> {
        usize::try_from(self.source(position, tap)).ok().filter(|&source| source < self.input)
    }
}

/// The positions of a batch count in row-major order: image, depth, height, width.
#[derive(Clone, Copy)]
pub(super) struct Patches {
    pub axes: [PatchAxis; 3],
    /// The channels of one image.
    pub channels: usize,
}

/// Consecutive positions within one line of an image.
pub(super) struct Run {
    /// Counted from the first position that was asked for.
    pub columns: Range<usize>,
    pub image: usize,
    pub start: [usize; 3],
}

impl Patches {
    pub fn taps(&self) -> usize {
        self.axes.iter().map(|axis| axis.taps).product()
    }

    pub fn area(&self) -> usize {
        self.axes.iter().map(|axis| axis.positions).product()
    }

    pub fn runs(&self, positions: Range<usize>) -> impl Iterator<Item = Run> + use<> {
        let [depth, height, width] = self.axes.map(|axis| axis.positions);
        (positions.start / width..positions.end.div_ceil(width)).map(move |line| {
            let (start, end) = (positions.start.max(line * width), positions.end.min((line + 1) * width));
            Run {
                columns: start - positions.start..end - positions.start,
                image: line / height / depth,
                start: [line / height % depth, line % height, start - line * width],
            }
        })
    }

    /// Writes a row of `width` floats for each tap of each of these channels, with a column for each position.
    pub fn gather(
        &self,
        cpu: Cpu,
        images: &[f32],
        [channels, positions]: [Range<usize>; 2],
        matrix: &mut [f32],
        width: usize,
    ) {
        let ([depth, height, last], taps) = (self.axes, self.taps());
        let area = depth.input * height.input * last.input;
        assert!(positions.len() <= width && channels.len() * taps * width <= matrix.len());
        on_cpu!(cpu, |isa| for run in self.runs(positions) {
            let planes = &images[(run.image * self.channels + channels.start) * area..][..channels.len() * area];
            for x_tap in 0..last.taps {
                let (start, len) = (last.source(run.start[2], x_tap), run.columns.len());
                let steps_to = |edge: usize| ((edge as isize - start).max(0) as usize).div_ceil(last.step).min(len);
                let inside = steps_to(0)..steps_to(last.input);
                for z_tap in 0..depth.taps {
                    for y_tap in 0..height.taps {
                        let line = depth.inside(run.start[0], z_tap).zip(height.inside(run.start[1], y_tap));
                        let (inside, first) = match line.filter(|_| !inside.is_empty()) {
                            Some((z, y)) => {
                                let x = last.source(run.start[2] + inside.start, x_tap) as usize;
                                (inside.clone(), (z * height.input + y) * last.input + x)
                            }
                            None => (0..0, 0),
                        };
                        let column = ((z_tap * height.taps + y_tap) * last.taps + x_tap) * width + run.columns.start;
                        for channel in 0..channels.len() {
                            let (from, to) = (&planes[channel * area + first..], channel * taps * width + column);
                            copy_line(isa, from, last.step, &mut matrix[to..][..len], inside.clone());
                        }
                    }
                }
            }
        });
    }
}

/// Copies every `step`th float of `from` to a part of `to`, and clears the rest of `to`.
#[inline(always)]
fn copy_line<I: Lanes>(isa: I, from: &[f32], step: usize, to: &mut [f32], inside: Range<usize>) {
    if inside.len() < to.len() {
        let mut at = 0;
        while at < to.len() {
            // SAFETY: it stores no more floats than the slice has left.
            unsafe { isa.store_some(isa.f32().splat(0.0), to.as_mut_ptr().add(at), to.len() - at) };
            at += I::LANES;
        }
    }
    let (to, mut at) = (&mut to[inside], 0);
    while at < to.len() {
        let left = to.len() - at;
        let vector = if step == 1 {
            // SAFETY: the slice has that many floats.
            unsafe { isa.load_some(from[at..at + left].as_ptr(), left) }
        } else if step == 2 && 2 * (at + I::LANES) <= from.len() {
            let (pairs, mut lanes) = (&from[2 * at..][..2 * I::LANES], [0.0; MAX_LANES]);
            for lane in 0..I::LANES {
                lanes[lane] = pairs[2 * lane];
            }
            isa.f32().load(&lanes)
        } else {
            break;
        };
        // SAFETY: as for the zeros.
        unsafe { isa.store_some(vector, to.as_mut_ptr().add(at), left) };
        at += I::LANES;
    }
    for at in at..to.len() {
        to[at] = from[at * step];
    }
}
