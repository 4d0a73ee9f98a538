//! Random chains give the same bits in a pipeline as one convolution at a time, however tasks are cut and ordered.

use fastrand::Rng;

use sys::pool::Workers;
use tensor::{DType, Layout, Slot, View, ViewMut};

use super::{Pipeline, Schedule};
use crate::conv::{Convolution, Geometry, SlidingWindow};
use crate::fused::{Epilogue, FusedOp};
use crate::layer::{Operands, Parameters, RawOperands, Weights};
use crate::nhwc::Nhwc;
use crate::raw::RawViewMut;
use crate::simd::Cpu;

fn dense(dims: [usize; 4]) -> Nhwc {
    Nhwc { dims, strides: [dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3], 1] }
}

fn slot(image: Nhwc) -> Slot {
    Slot::new(DType::F32, Layout::row_major(&image.dims).permuted(&[0, 3, 1, 2])).unwrap()
}

/// Gives the target after a run.
fn run(input: &[f32], images: [Nhwc; 2], scratch_floats: usize, layer: impl FnOnce(Operands<'_>)) -> Vec<f32> {
    let [from, to] = images.map(slot);
    let (mut result, mut scratch) = (vec![f32::NAN; to.ty().count()], vec![f32::NAN; scratch_floats]);
    let source = View::new(&from, bytemuck::cast_slice(input)).unwrap();
    let target = ViewMut::new(&to, bytemuck::cast_slice_mut(&mut result)).unwrap();
    layer(Operands { source, target, scratch: &mut scratch });
    result
}

fn parameters(weights: &[f32]) -> Parameters<'_> {
    Parameters { weights: Weights::Packed(weights), bias: None, epilogue: &[] }
}

fn random_layer(random: &mut Rng, source: Nhwc) -> Geometry {
    let ([images, height, width, channels], transposed) = (source.dims, source.dims[1] < 12 && random.usize(..4) == 0);
    let mut along = |len: usize| {
        let (kernel, stride, dilation) =
            ([1, 1, 2, 3, 5][random.usize(..5)], 1 + random.usize(..5) / 3, 1 + random.usize(..5) / 4);
        let (reach, pad) = ((kernel - 1) * dilation + 1, random.usize(..=kernel));
        let outputs = match transposed {
            true => ((len - 1) * stride + reach).saturating_sub(2 * pad).max(1),
            false => (len + 2 * pad).saturating_sub(reach) / stride + 1,
        };
        (SlidingWindow { kernel, stride, dilation, pad }, outputs)
    };
    let [(down, height), (across, width)] = [along(height), along(width)];
    let (groups, features) = if random.bool() { (channels, channels) } else { (1, [3, 8, 17][random.usize(..3)]) };
    Geometry { source, target: dense([images, height, width, features]), windows: [down, across], groups, transposed }
}

fn convolution(cpu: Cpu, geometry: Geometry) -> Convolution {
    Convolution::new(cpu, geometry, None, Epilogue::new(vec![FusedOp::Affine(0.5, 0.25)], Vec::new()))
}

#[test]
fn a_pipeline_equals_its_stages() {
    for seed in 0..150 {
        let (mut random, cpus) = (Rng::with_seed(seed), Cpu::available());
        let (cpu, mut geometries) = (cpus[seed as usize % cpus.len()], Vec::<Geometry>::new());
        let first = dense([random.usize(1..3), random.usize(3..24), random.usize(1..5), [3, 8, 17][random.usize(..3)]]);
        for _ in 0..random.usize(2..5) {
            geometries.push(random_layer(&mut random, geometries.last().map_or(first, |last| last.target)));
        }
        let mut noise = |count: usize| -> Vec<f32> { (0..count).map(|_| random.f32() - 0.5).collect() };
        let input = noise(first.pixels() * first.channels());
        let (mut expected, mut all_weights, mut stages) = (input.clone(), Vec::new(), Vec::new());
        for geometry in &geometries {
            let (layer, features) = (convolution(cpu, *geometry), geometry.target.channels());
            let mut weights = vec![0.0; layer.packed().floats];
            (layer.packed().pack)(&noise(geometry.weight_count()), &vec![1.0; features], &mut weights);
            expected = run(&expected, [geometry.source, geometry.target], layer.scratch_floats(), |operands| {
                layer.run(Workers::all(), operands, &parameters(&weights));
            });
            all_weights.push(weights);
            stages.push(layer);
        }
        let tasks = random.usize(1..9);
        let pipeline = Pipeline::new(Schedule { geometries, tasks }, stages);
        for workers in [Workers::all().at_most(1), Workers::all()] {
            let parameters: Vec<_> = all_weights.iter().map(|weights| parameters(weights)).collect();
            let result = run(&input, [first, pipeline.schedule.last().target], pipeline.scratch_floats(), |operands| {
                pipeline.run(workers, operands, &parameters);
            });
            assert!(result == expected, "seed {seed}: {:?}", pipeline.schedule.geometries);
        }
    }
}

#[test]
fn a_stage_reads_no_line_beyond_its_own() {
    let (cpu, channels) = (Cpu::chosen(), 32);
    let window = SlidingWindow { kernel: 3, stride: 2, dilation: 1, pad: 0 };
    let (source, target) = (dense([1, 41, 1, channels]), dense([1, 20, 1, channels]));
    let geometry =
        Geometry { source, target, windows: [window, SlidingWindow::POINT], groups: channels, transposed: false };
    let stage = convolution(cpu, geometry).algorithm.into_stage().unwrap();
    let (weights, mut result) = (vec![1.0; 3 * channels], vec![0.0; 20 * channels]);
    // The lines that five outputs read end at a page that cannot be read.
    const PAGE: usize = 64 << 10;
    let mut pages = memmap2::MmapMut::map_anon(3 * PAGE).unwrap();
    let end = pages.as_mut_ptr().wrapping_add(PAGE).map_addr(|address| address.next_multiple_of(PAGE));
    // SAFETY: the page is part of the mapping, and the stage is given only lines that lie before it.
    unsafe {
        assert_eq!(libc::mprotect(end.cast(), PAGE, libc::PROT_NONE), 0);
        let source = RawViewMut::from_raw_parts(end.cast::<f32>().sub(11 * channels), 41 * channels).read_only();
        let (weights, target) = (weights[..].into(), RawViewMut::from(&mut result[..]));
        stage.lines(&RawOperands { source, weights, bias: None, epilogue: &[], target, scratch: target }, 0, 0..5);
    }
    assert_eq!(result.iter().filter(|&&value| value == 0.25).count(), 5 * channels);
}

#[test]
#[should_panic = "floats into a view"]
fn short_weights_are_refused() {
    let image = dense([1, 2, 2, 8]);
    let geometry =
        Geometry { source: image, target: image, windows: [SlidingWindow::POINT; 2], groups: 1, transposed: false };
    let layer = convolution(Cpu::chosen(), geometry);
    run(&[0.0; 32], [image; 2], 0, |operands| layer.run(Workers::all(), operands, &parameters(&[0.0; 63])));
}
