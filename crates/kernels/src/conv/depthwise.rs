//! Convolution with one filter per channel, a vector of channels at a time.

use std::hint::black_box;
use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};

use super::algorithm::{Algorithm, Packed, Stage};
use super::geometry::{Geometry, SlidingWindow};
use crate::fused::Epilogue;
use crate::layer::RawOperands;
use crate::nhwc::Nhwc;
use crate::simd::{Cpu, Lanes, each_cpu};
use sys::pool::Workers;

/// The kernel width of the variant that takes any width, stride and dilation.
const ANY: usize = 0;
/// Floats of output between runs of the epilogue, so that it finds them in the first-level cache.
const STRIP_FLOATS: usize = 2048;
const TASK_FLOATS: usize = 8192;
/// A longer running sum could be off by more than 1e-4. The direct kernel sums in parts.
const MOST_TAPS: usize = 1536;

pub struct Depthwise {
    cpu: Cpu,
    geometry: Geometry,
    /// A single column of pixels as one line, since tiles lie along lines.
    turned: Option<Geometry>,
    epilogue: Epilogue,
}

/// Part of one line of output, or of two that follow each other.
struct Strip {
    image: *const f32,
    y: usize,
    both_lines: bool,
    pixels: Range<usize>,
    weights: *const f32,
    bias: *const f32,
    line: *mut f32,
}

/// One vector of channels of the input pixels that a few outputs read.
#[derive(Clone, Copy)]
struct Neighbours {
    first: *const f32,
    stride: usize,
    /// A bit for each that lies inside the image.
    inside: u32,
    tap_stride: usize,
}

impl Depthwise {
    /// The instruction set to use, if this is a depthwise convolution with enough channels to fill a vector.
    pub fn cpu_for(cpu: Cpu, geometry: &Geometry) -> Option<Cpu> {
        let channels = geometry.source.channels();
        let depthwise = geometry.groups == channels && geometry.target.channels() == channels && !geometry.transposed;
        (depthwise && geometry.taps() <= MOST_TAPS).then(|| cpu.no_wider_than(channels))?
    }

    /// The source must be channel-last.
    pub fn new(cpu: Cpu, geometry: Geometry, epilogue: Epilogue) -> Self {
        assert!(geometry.source.channels() >= cpu.lanes());
        let Geometry { source, target, windows: [down, across], .. } = geometry;
        let turn = |Nhwc { dims, strides }: Nhwc| {
            let [dims, strides] = [dims, strides].map(|[image, y, x, channel]| [image, x, y, channel]);
            Nhwc { dims, strides }
        };
        let turned = (across == SlidingWindow::POINT && (source.dims[2], target.dims[2]) == (1, 1)).then(|| Geometry {
            source: turn(source),
            target: turn(target),
            windows: [across, down],
            ..geometry
        });
        Self { cpu, geometry, turned, epilogue }
    }

    /// Two lines at once share most of their loads, if there are registers for both.
    fn lines_together(&self) -> usize {
        let [down, across] = self.turned.unwrap_or(self.geometry).windows;
        let unrolled = matches!((across.kernel, across.stride, across.dilation), (3 | 5 | 7, 1, 1));
        if unrolled && (down.stride, down.dilation) == (1, 1) && self.cpu.tile_vectors() == 4 { 2 } else { 1 }
    }

    unsafe fn compute(&self, strip: &Strip) {
        let across = self.turned.unwrap_or(self.geometry).windows[1];
        macro_rules! with {
            ($kernel:expr, $stride:literal) => {
                each_cpu!(self.cpu, |isa| self.strip::<_, $kernel, $stride>(isa, strip))
            };
        }
        // SAFETY: the contract of `pixels`.
        unsafe {
            match (across.kernel, across.stride, across.dilation) {
                (3, 1, 1) => with!(3, 1),
                (3, 2, 1) => with!(3, 2),
                (5, 1, 1) => with!(5, 1),
                (5, 2, 1) => with!(5, 2),
                (7, 1, 1) => with!(7, 1),
                _ => with!(ANY, 1),
            }
        }
    }

    unsafe fn strip<I: Lanes, const KERNEL: usize, const STRIDE: usize>(&self, isa: I, strip: &Strip) {
        let Range { start, end } = strip.pixels;
        let wide_end = end.min(start + ((end - start + 3) & !7));
        macro_rules! tiles {
            ($lines:literal x $pixels:literal, $range:expr) => {
                isa.enter(
                    #[inline(always)]
                    || {
                        for x in $range.step_by($pixels) {
                            // SAFETY: the contract of `pixels`.
                            unsafe { self.pixels::<I, KERNEL, STRIDE, $lines, $pixels>(isa, strip, x) };
                        }
                    },
                )
            };
        }
        // The constant condition keeps tiles that cannot occur from being compiled.
        if const { I::TILE_VECTORS == 4 && STRIDE == 1 && KERNEL != ANY } && strip.both_lines {
            tiles!(2 x 8, start..wide_end);
            return tiles!(2 x 4, wide_end..end);
        }
        tiles!(1 x 8, start..wide_end);
        tiles!(1 x 4, wide_end..end);
    }

    /// Computes up to `PIXELS` neighbours in each line, so that an input vector is loaded once for all that it adds to.
    ///
    /// # Safety
    /// The strip's addresses must be valid for the geometry, and no other task may write it.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops over several arrays unroll into registers")]
    unsafe fn pixels<I: Lanes, const KERNEL: usize, const STRIDE: usize, const LINES: usize, const PIXELS: usize>(
        &self,
        isa: I,
        strip: &Strip,
        x: usize,
    ) {
        let (ops, Geometry { source, target, windows: [down, across], .. }) =
            (isa.f32(), self.turned.unwrap_or(self.geometry));
        let ([_, height, width, channels], stride) = (source.dims, source.strides[2]);
        let clamp = self.epilogue.clamp.unwrap_or([f32::NEG_INFINITY, f32::INFINITY]);
        // In a pipeline, what lies beyond the strip's own reach may not exist.
        let last_x = across.source(strip.pixels.end - 1, across.kernel - 1);
        let (first_x, width) = (across.source(x, 0), (last_x as isize + 1).clamp(0, width as isize) as usize);
        let below = |edge: usize| (1u32 << (edge.wrapping_sub(first_x) as isize).clamp(0, 31)) - 1;
        let inside = below(width) & !below(0);
        for channel in (0..channels).step_by(I::LANES) {
            // The last vector steps back to stay whole, and computes some channels twice.
            let channel = channel.min(channels - I::LANES);
            // SAFETY: the caller's contract; positions outside the image are never read or written.
            unsafe {
                let mut sums = [[ops.zero(); PIXELS]; LINES];
                for tap_y in 0..down.kernel + LINES - 1 {
                    let y = down.source(strip.y, tap_y);
                    if y >= height {
                        continue;
                    }
                    let from = strip.image.wrapping_add(y * source.strides[1] + channel);
                    let taps = strip.weights.wrapping_add(tap_y * across.kernel * channels + channel);
                    let first = from.wrapping_add(first_x.wrapping_mul(stride));
                    let line = Neighbours { first, stride, inside, tap_stride: channels };
                    if KERNEL == ANY {
                        for tap in 0..across.kernel {
                            let weight = ops.load_ptr(taps.add(tap * channels));
                            for pixel in 0..PIXELS {
                                let input_x = across.source(x + pixel, tap);
                                if input_x < width {
                                    sums[0][pixel] = ops.mul_add(
                                        ops.load_ptr(from.wrapping_add(input_x * stride)),
                                        weight,
                                        sums[0][pixel],
                                    );
                                }
                            }
                        }
                    } else if LINES == 1 || tap_y == 0 {
                        line.add_to::<I, KERNEL, STRIDE, LINES, PIXELS>(isa, taps, 0..1, &mut sums);
                    } else if tap_y < down.kernel {
                        line.add_to::<I, KERNEL, STRIDE, LINES, PIXELS>(isa, taps, 0..2, &mut sums);
                    } else {
                        line.add_to::<I, KERNEL, STRIDE, LINES, PIXELS>(isa, taps, 1..2, &mut sums);
                    }
                }
                let bias = if strip.bias.is_null() { ops.zero() } else { ops.load_ptr(strip.bias.add(channel)) };
                for line in 0..LINES {
                    let mut to = black_box(strip.line.wrapping_add(target.at(0, line, x) + channel));
                    for pixel in 0..PIXELS {
                        if x + pixel < strip.pixels.end {
                            ops.store_ptr(isa.clamp(ops.add(sums[line][pixel], bias), clamp), to);
                        }
                        to = to.wrapping_add(target.strides[2]);
                    }
                }
            }
        }
    }
}

impl Neighbours {
    /// Adds one line of input to some lines of sums. `taps` are the first line's; the second has the row before them.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops over several arrays unroll into registers")]
    unsafe fn add_to<I: Lanes, const KERNEL: usize, const STRIDE: usize, const LINES: usize, const PIXELS: usize>(
        self,
        isa: I,
        taps: *const f32,
        lines: Range<usize>,
        sums: &mut [[I::F32; PIXELS]; LINES],
    ) {
        // Otherwise the compiler keeps an address and a flag for every column in memory, and updates them all.
        let (ops, mut address, inside) = (isa.f32(), black_box(self.first), black_box(self.inside));
        let mut weights = [[ops.zero(); KERNEL]; LINES];
        // SAFETY: the contract of `Depthwise::pixels`.
        unsafe {
            for line in 0..LINES {
                for tap in 0..if lines.contains(&line) { KERNEL } else { 0 } {
                    weights[line][tap] =
                        ops.load_ptr(taps.wrapping_sub(line * KERNEL * self.tap_stride).add(tap * self.tap_stride));
                }
            }
            macro_rules! columns {
                ($($column:literal)*) => {$(
                    if $column < (PIXELS - 1) * STRIDE + KERNEL && inside >> $column & 1 == 1 {
                        let value = ops.load_ptr(address);
                        for line in 0..LINES {
                            for tap in 0..KERNEL {
                                let distance = usize::wrapping_sub($column, tap);
                                if lines.contains(&line) && distance < PIXELS * STRIDE && distance % STRIDE == 0 {
                                    let sum = &mut sums[line][distance / STRIDE];
                                    *sum = ops.mul_add(value, weights[line][tap], *sum);
                                }
                            }
                        }
                    }
                    address = address.wrapping_add(self.stride);
                )*};
            }
            // Written out, because the compiler does not unroll this far and the sums must stay in registers.
            columns!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18);
            let _ = address;
        }
    }
}

impl Algorithm for Depthwise {
    fn name(&self) -> &'static str {
        "depthwise"
    }

    fn packed(&self) -> Packed {
        let (taps, channels) = (self.geometry.taps(), self.geometry.source.channels());
        let pack = move |weights: &[f32], scales: &[f32], block: &mut [f32]| {
            for (index, weight) in weights.iter().enumerate() {
                block[index % taps * channels + index / taps] = weight * scales[index / taps];
            }
        };
        Packed { recipe: format!("depthwise {taps}"), floats: taps * channels, pack: Box::new(pack) }
    }

    fn scratch_floats(&self) -> usize {
        0
    }

    fn run(&self, workers: Workers, operands: &RawOperands<'_>) {
        let [images, height, width, channels] = self.geometry.target.dims;
        let task_lines = (TASK_FLOATS / (width * channels)).max(1).next_multiple_of(self.lines_together());
        let tasks = height.div_ceil(task_lines);
        workers.for_cost(self.geometry.multiply_adds() / 2).run(images * tasks, &|task, _| {
            let first = task % tasks * task_lines;
            // SAFETY: the views hold whole images, and tasks have disjoint lines.
            unsafe { self.lines(operands, task / tasks, first..height.min(first + task_lines)) };
        });
    }

    fn into_stage(self: Box<Self>) -> Option<Box<dyn Stage>> {
        Some(self)
    }
}

impl Stage for Depthwise {
    fn scratch_for_lines(&self, _: usize) -> usize {
        0
    }

    unsafe fn lines(&self, operands: &RawOperands<'_>, image: usize, lines: Range<usize>) {
        let Geometry { source, target, .. } = self.turned.unwrap_or(self.geometry);
        let [_, height, width, channels] = target.dims;
        let (lines, pixels) = if self.turned.is_some() { (0..1, lines) } else { (lines, 0..width) };
        let epilogue = self.epilogue.bind(self.cpu, operands.target, self.geometry.result_grid(), operands.epilogue);
        let (from, to) = (source.channel_last(operands.source), target.channel_last(operands.target));
        let (weights, bias) = (operands.weights.checked(self.geometry.weight_count()), operands.bias_address(channels));
        let (together, strip_pixels) = (self.lines_together(), (STRIP_FLOATS / channels).max(1).next_multiple_of(8));
        for y in lines.clone().step_by(together) {
            let count = together.min(lines.end - y);
            for x in pixels.clone().step_by(strip_pixels) {
                let strip = Strip {
                    image: from.wrapping_add(source.at(image, 0, 0)),
                    y,
                    both_lines: count == 2,
                    pixels: x..pixels.end.min(x + strip_pixels),
                    weights,
                    bias,
                    line: to.wrapping_add(target.at(image, y, 0)),
                };
                // SAFETY: the caller's contract.
                unsafe {
                    self.compute(&strip);
                    for first in (y..y + count).map(|y| (image * height + y) * width) {
                        epilogue.apply(first + x..first + strip.pixels.end, 0..channels);
                    }
                }
            }
        }
    }
}
