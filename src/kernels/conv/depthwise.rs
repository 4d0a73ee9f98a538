//! Convolution with one filter per channel, a vector of channels at a time.

use rten_simd::ops::{BitOps, NumOps};

use super::{Convolution, Geometry, Packed};
use crate::kernels::chain::Epilogue;
use crate::kernels::gemm::Operands;
use crate::kernels::pool::Workers;
use crate::kernels::simd::{Cpu, Lanes, on_cpu};

/// The kernel width of the variant that takes any width, stride and dilation.
const ANY: usize = 0;
/// Floats of output in a task, so that its epilogue finds them in the first-level cache.
const TASK_FLOATS: usize = 4096;

pub struct Depthwise {
    cpu: Cpu,
    geometry: Geometry,
    epilogue: Epilogue,
}

/// The addresses of one line of output.
struct Line {
    picture: *const f32,
    y: usize,
    weights: *const f32,
    bias: *const f32,
    target: *mut f32,
}

impl Depthwise {
    /// The instruction set to use, if this is a depthwise convolution with enough channels to fill a vector.
    pub fn cpu_for(cpu: Cpu, geometry: &Geometry) -> Option<Cpu> {
        let channels = geometry.source.channels();
        let depthwise = geometry.groups == channels && geometry.target.channels() == channels && !geometry.transposed;
        depthwise.then(|| cpu.no_wider_than(channels))?
    }

    /// The source must be channel-last.
    pub fn new(cpu: Cpu, geometry: Geometry, epilogue: Epilogue) -> Self {
        assert!(geometry.source.channels() >= cpu.lanes());
        Self { cpu, geometry, epilogue }
    }

    #[inline(always)]
    unsafe fn line<I: Lanes, const KERNEL: usize, const STRIDE: usize>(&self, isa: I, line: &Line) {
        let width = self.geometry.target.dims[2];
        let mut x = 0;
        // SAFETY: the contract of `pixels`.
        unsafe {
            while x + 4 < width {
                self.pixels::<I, KERNEL, STRIDE, 8>(isa, line, x);
                x += 8;
            }
            if x < width {
                self.pixels::<I, KERNEL, STRIDE, 4>(isa, line, x);
            }
        }
    }

    /// Computes up to `PIXELS` neighbours, so that each input vector is loaded once for all that it adds to.
    ///
    /// # Safety
    /// The line's addresses must be valid for the geometry, and no other task may write the line.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "counted loops over several arrays unroll into registers")]
    unsafe fn pixels<I: Lanes, const KERNEL: usize, const STRIDE: usize, const PIXELS: usize>(
        &self,
        isa: I,
        line: &Line,
        x: usize,
    ) {
        let (ops, Geometry { source, target, slides: [down, across], .. }) = (isa.f32(), self.geometry);
        let ([_, height, width, channels], pixel_step) = (source.dims, source.steps[2]);
        let clamp = self.epilogue.clamp.unwrap_or([f32::NEG_INFINITY, f32::INFINITY]);
        let first_x = across.source(x, 0);
        for channel in (0..channels).step_by(I::LANES) {
            // The last vector steps back to stay whole, and computes some channels twice.
            let channel = channel.min(channels - I::LANES);
            // SAFETY: the caller's contract; positions outside the picture are never read or written.
            unsafe {
                let bias = if line.bias.is_null() { ops.zero() } else { ops.load_ptr(line.bias.add(channel)) };
                let mut sums = [bias; PIXELS];
                for tap_y in 0..down.kernel {
                    let y = down.source(line.y, tap_y);
                    if y >= height {
                        continue;
                    }
                    let from = line.picture.add(y * source.steps[1] + channel);
                    let taps = line.weights.add(tap_y * across.kernel * channels + channel);
                    if KERNEL == ANY {
                        for tap in 0..across.kernel {
                            let weight = ops.load_ptr(taps.add(tap * channels));
                            for pixel in 0..PIXELS {
                                let input_x = across.source(x + pixel, tap);
                                if input_x < width {
                                    sums[pixel] =
                                        ops.mul_add(ops.load_ptr(from.add(input_x * pixel_step)), weight, sums[pixel]);
                                }
                            }
                        }
                        continue;
                    }
                    let mut weights = [ops.zero(); KERNEL];
                    for tap in 0..KERNEL {
                        weights[tap] = ops.load_ptr(taps.add(tap * channels));
                    }
                    let mut address = from.wrapping_add(first_x.wrapping_mul(pixel_step));
                    macro_rules! columns {
                        ($($column:literal)*) => {$(
                            if $column < (PIXELS - 1) * STRIDE + KERNEL && first_x.wrapping_add($column) < width {
                                let value = ops.load_ptr(address);
                                for tap in 0..KERNEL {
                                    let distance = usize::wrapping_sub($column, tap);
                                    if distance < PIXELS * STRIDE && distance % STRIDE == 0 {
                                        sums[distance / STRIDE] = ops.mul_add(value, weights[tap], sums[distance / STRIDE]);
                                    }
                                }
                            }
                            address = address.wrapping_add(pixel_step);
                        )*};
                    }
                    // Written out, because the compiler does not unroll this far and the sums must stay in registers.
                    columns!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18);
                    let _ = address;
                }
                for pixel in 0..PIXELS {
                    if x + pixel < target.dims[2] {
                        ops.store_ptr(
                            isa.clamp(sums[pixel], clamp),
                            line.target.add((x + pixel) * target.steps[2] + channel),
                        );
                    }
                }
            }
        }
    }
}

impl Convolution for Depthwise {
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

    fn run(&self, workers: Workers, operands: &Operands<'_>) {
        let Geometry { source, target, slides: [_, across], .. } = self.geometry;
        let [pictures, height, width, channels] = target.dims;
        let epilogue = self.epilogue.bind(self.cpu, operands.target, self.geometry.result_grid(), operands.epilogue);
        let (lines, lines_per_task) = (pictures * height, (TASK_FLOATS / (width * channels)).max(1));
        workers.for_cost(self.geometry.multiply_adds() / 2).run(lines.div_ceil(lines_per_task), &|task, _| {
            let lines = task * lines_per_task..lines.min((task + 1) * lines_per_task);
            for (picture, y) in lines.clone().map(|line| (line / height, line % height)) {
                let line = Line {
                    picture: source.channel_last(operands.source).wrapping_add(source.at(picture, 0, 0)),
                    y,
                    weights: operands.weights.reach(self.geometry.taps() * channels),
                    bias: operands.bias_address(channels),
                    target: target.channel_last(operands.target).wrapping_add(target.at(picture, y, 0)),
                };
                // SAFETY: the spans were just checked, and tasks have disjoint lines.
                unsafe {
                    match (across.kernel, across.stride, across.dilation) {
                        (3, 1, 1) => on_cpu!(self.cpu, |isa| self.line::<_, 3, 1>(isa, &line)),
                        (3, 2, 1) => on_cpu!(self.cpu, |isa| self.line::<_, 3, 2>(isa, &line)),
                        (5, 1, 1) => on_cpu!(self.cpu, |isa| self.line::<_, 5, 1>(isa, &line)),
                        (5, 2, 1) => on_cpu!(self.cpu, |isa| self.line::<_, 5, 2>(isa, &line)),
                        (7, 1, 1) => on_cpu!(self.cpu, |isa| self.line::<_, 7, 1>(isa, &line)),
                        _ => on_cpu!(self.cpu, |isa| self.line::<_, ANY, 1>(isa, &line)),
                    }
                }
            }
            // SAFETY: as above.
            unsafe { epilogue.apply(lines.start * width..lines.end * width, 0..channels) };
        });
    }
}
