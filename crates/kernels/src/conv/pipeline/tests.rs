//! Random chains give the same bits in a pipeline as one convolution at a time, however tasks are cut and ordered.

use fastrand::Rng;

use super::{Pipeline, Schedule};
use crate::chain::{Epilogue, Link};
use crate::conv::{Convolution, Depthwise, Direct, Geometry, Slide};
use crate::gemm::Operands;
use crate::simd::Cpu;
use crate::{Picture, Span};
use sys::pool::Workers;

fn dense(dims: [usize; 4]) -> Picture {
    Picture { dims, steps: [dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3], 1] }
}

fn span(floats: &mut [f32]) -> Span<'_> {
    // SAFETY: the span borrows the floats.
    unsafe { Span::new(floats.as_mut_ptr(), floats.len()) }
}

fn random_layer(random: &mut Rng, source: Picture) -> Geometry {
    let ([pictures, height, width, channels], transposed) =
        (source.dims, source.dims[1] < 12 && random.usize(..4) == 0);
    let mut along = |len: usize| {
        let (kernel, stride, dilation) =
            ([1, 1, 2, 3, 5][random.usize(..5)], 1 + random.usize(..5) / 3, 1 + random.usize(..5) / 4);
        let (reach, pad) = ((kernel - 1) * dilation + 1, random.usize(..=kernel));
        let outputs = match transposed {
            true => ((len - 1) * stride + reach).saturating_sub(2 * pad).max(1),
            false => (len + 2 * pad).saturating_sub(reach) / stride + 1,
        };
        (Slide { kernel, stride, dilation, pad }, outputs)
    };
    let [(down, height), (across, width)] = [along(height), along(width)];
    let (groups, features) = if random.bool() { (channels, channels) } else { (1, [3, 8, 17][random.usize(..3)]) };
    Geometry { source, target: dense([pictures, height, width, features]), slides: [down, across], groups, transposed }
}

fn convolution(cpu: Cpu, geometry: Geometry) -> Box<dyn Convolution> {
    let epilogue = Epilogue::new(vec![Link::Affine(0.5, 0.25)], Vec::new());
    match Depthwise::cpu_for(cpu, &geometry) {
        Some(cpu) => Box::new(Depthwise::new(cpu, geometry, epilogue)),
        None => Box::new(Direct::new(cpu, geometry, epilogue)),
    }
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
        let mut input = noise(first.pixels() * first.channels());
        let (mut expected, mut all_weights, mut stages) = (input.clone(), Vec::new(), Vec::new());
        for geometry in &geometries {
            let (layer, features) = (convolution(cpu, *geometry), geometry.target.channels());
            let (mut weights, mut scratch) = (vec![0.0; layer.packed().floats], vec![0.0; layer.scratch_floats()]);
            (layer.packed().pack)(&noise(geometry.weight_count()), &vec![1.0; features], &mut weights);
            let mut result = vec![f32::NAN; geometry.target.pixels() * features];
            let (source, target, scratch) = (span(&mut expected), span(&mut result), span(&mut scratch));
            let operands = Operands { source, weights: span(&mut weights), bias: None, epilogue: &[], target, scratch };
            layer.run(Workers::all(), &operands);
            expected = result;
            all_weights.push(weights);
            stages.push(layer.into_stage().unwrap());
        }
        let tasks = random.usize(1..9);
        let pipeline = Pipeline::new(Schedule { geometries, tasks }, stages);
        for workers in [Workers::all().at_most(1), Workers::all()] {
            let (mut result, mut scratch) = (vec![f32::NAN; expected.len()], vec![f32::NAN; pipeline.scratch_floats()]);
            let (source, target, scratch) = (span(&mut input), span(&mut result), span(&mut scratch));
            let operands = |weights| Operands { source, weights, bias: None, epilogue: &[], target, scratch };
            let operands: Vec<_> = all_weights.iter_mut().map(|weights| operands(span(weights))).collect();
            pipeline.run(workers, &operands);
            assert!(result == expected, "seed {seed}: {:?}", pipeline.schedule.geometries);
        }
    }
}

#[test]
fn a_stage_reads_no_line_beyond_its_own() {
    let (cpu, channels) = (Cpu::chosen(), 32);
    let slide = Slide { kernel: 3, stride: 2, dilation: 1, pad: 0 };
    let (source, target) = (dense([1, 41, 1, channels]), dense([1, 20, 1, channels]));
    let geometry = Geometry { source, target, slides: [slide, Slide::POINT], groups: channels, transposed: false };
    let stage = convolution(cpu, geometry).into_stage().unwrap();
    let (mut weights, mut result) = (vec![1.0; 3 * channels], vec![0.0; 20 * channels]);
    // The lines that five outputs read end at a page that cannot be read.
    const PAGE: usize = 64 << 10;
    let mut pages = memmap2::MmapMut::map_anon(3 * PAGE).unwrap();
    let end = pages.as_mut_ptr().wrapping_add(PAGE).map_addr(|address| address.next_multiple_of(PAGE));
    // SAFETY: the page is part of the mapping, and the stage is given only lines that lie before it.
    unsafe {
        assert_eq!(libc::mprotect(end.cast(), PAGE, libc::PROT_NONE), 0);
        let source = Span::new(end.cast::<f32>().sub(11 * channels), 41 * channels);
        let (weights, target) = (span(&mut weights), span(&mut result));
        stage.lines(&Operands { source, weights, bias: None, epilogue: &[], target, scratch: target }, 0, 0..5);
    }
    assert_eq!(result.iter().filter(|&&value| value == 0.25).count(), 5 * channels);
}
