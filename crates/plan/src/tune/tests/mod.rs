//! Random graphs give the same results with tuning, rewrites and memory reuse on and off, on every instruction set.

mod contract;
mod graphs;
mod layers;

use graphs::Builder;

use crate::{Memory, Program, Run, Settings};
use graph::Graph;
use kernels::simd::Cpu;
use tensor::{Block, Region, Result, Tensor, TensorType};

/// Hands out memory full of NaNs, so that a read of anything unwritten shows in the results.
#[derive(Default)]
struct Poisoned {
    outputs: Vec<(TensorType, Block)>,
    work: Block,
}

fn poisoned(bytes: usize) -> Result<(Block, Region)> {
    let mut block = Block::zeroed(bytes)?;
    block.fill(0xff);
    // SAFETY: `Poisoned` keeps the block for the run.
    let region = unsafe { Region::new(block.as_mut_ptr(), bytes) };
    Ok((block, region))
}

impl Memory for Poisoned {
    fn output(&mut self, _: usize, ty: &TensorType) -> Result<Region> {
        let (block, region) = poisoned(ty.bytes())?;
        self.outputs.push((ty.clone(), block));
        Ok(region)
    }

    fn work(&mut self, bytes: usize) -> Result<Region> {
        let region;
        (self.work, region) = poisoned(bytes)?;
        Ok(region)
    }
}

/// The outputs, and the names of the tuned kernels that made them.
fn run(graph: &Graph, inputs: &[Tensor], settings: Settings) -> (Vec<Tensor>, Vec<&'static str>) {
    let program = Program::new(graph.clone(), settings).unwrap();
    let types: Vec<_> = inputs.iter().map(|input| input.ty().clone()).collect();
    let kernels = program.plan(&types).unwrap().steps().iter().map(|step| step.label.kernel).collect();
    let mut memory = Poisoned::default();
    program.run_on(&inputs.iter().map(Tensor::view).collect::<Vec<_>>(), &mut memory, &Run::default()).unwrap();
    (memory.outputs.into_iter().map(|(ty, block)| Tensor::from_block(ty, block)).collect(), kernels)
}

/// Compares every setting with the plain kernels, and gives the kernels of the fully tuned plan.
fn check(builder: Builder, context: &str) -> Vec<&'static str> {
    let (graph, inputs) = builder.finish();
    let settings =
        |cpu, tuned, rewrites, reuse_memory| Settings { cpu, tuned, rewrites, reuse_memory, ..Settings::default() };
    let cpus = Cpu::available();
    let expected = run(&graph, &inputs, settings(cpus[0], false, false, false)).0;
    let partial = [settings(cpus[0], false, true, true), settings(cpus[0], true, false, true)];
    let mut tuned_kernels = Vec::new();
    for settings in partial.into_iter().chain(cpus.iter().rev().map(|&cpu| settings(cpu, true, true, true))) {
        let variant =
            format!("{context} on {}, tuned {}, rewrites {}", settings.cpu.name(), settings.tuned, settings.rewrites);
        let (outputs, kernels) = run(&graph, &inputs, settings);
        for (index, (got, expected)) in outputs.iter().zip(&expected).enumerate() {
            assert_eq!(got.ty(), expected.ty(), "{variant}");
            let scale = expected.data::<f32>().iter().fold(1.0, |largest: f32, value| largest.max(value.abs()));
            let wrong = got
                .data::<f32>()
                .iter()
                .zip(expected.data::<f32>())
                .position(|(a, b)| (a - b).abs() > 3e-4 * scale || a.is_nan() != b.is_nan());
            let nodes = || {
                graph
                    .nodes
                    .iter()
                    .map(|node| {
                        format!("{} {:?} {:?} {:?}\n", node.op_type, node.inputs, node.outputs, node.attributes.0)
                    })
                    .collect::<String>()
            };
            assert_eq!(wrong, None, "{variant}: output {index} {} of {inputs:?}\n{}{kernels:?}", got.ty(), nodes());
        }
        tuned_kernels = kernels;
    }
    tuned_kernels
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("SOFTACL_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap())
}

#[test]
fn random_graphs_agree() {
    for seed in seeds(150) {
        let mut builder = Builder::new(seed);
        builder.random_graph();
        check(builder, &format!("seed {seed}"));
    }
}

#[test]
fn convolutions_agree_and_reach_every_kernel() {
    let mut reached = Vec::new();
    for seed in seeds(60) {
        let mut builder = Builder::new(seed);
        let dims =
            [builder.pick(&[1, 2]), builder.pick(&[3, 8, 17, 32]), builder.pick(&[1, 5, 9]), builder.pick(&[2, 7, 13])];
        let picture = builder.input(&dims);
        let result = builder.random_conv(picture);
        builder.activate(result);
        reached.extend(check(builder, &format!("seed {seed}")));
    }
    for kernel in ["direct", "pointwise", "depthwise", "deconv"] {
        assert!(reached.contains(&kernel), "{kernel} was never chosen");
    }
}

#[test]
fn depthwise_tiles_agree() {
    for (seed, side, width) in [(0, 3, 21), (1, 3, 4), (2, 5, 12), (3, 7, 9), (4, 3, 70)] {
        let mut builder = Builder::new(seed);
        let picture = builder.input(&[1, 35, 5, width]);
        let result = builder.conv(picture, 35, [side; 2], 35, graphs::attributes([("pads", vec![side as i64 / 2; 4])]));
        builder.apply("HardSwish", &[result]);
        assert_eq!(check(builder, &format!("{side}x{side} on {width}")), ["copy", "depthwise", "copy"]);

        let mut builder = Builder::new(seed);
        let signal = builder.input(&[2, 35, 4 * width, 1]);
        builder.conv(signal, 35, [side + 2, 1], 35, graphs::attributes([("pads", vec![2, 0, 1, 0])]));
        assert_eq!(check(builder, &format!("{side} along {width}")), ["copy", "depthwise", "copy"]);
    }
}

#[test]
fn winograd_agrees_with_a_residual() {
    for (dims, kernel) in [([1, 36, 19, 22], "winograd 4x4"), ([2, 70, 6, 6], "winograd 2x2")] {
        let mut builder = Builder::new(0);
        let picture = builder.input(&dims);
        let result = builder.conv(picture, dims[1], [3, 3], 1, graphs::attributes([("pads", vec![1; 4])]));
        let sum = builder.apply("Add", &[result, picture]);
        builder.apply("Relu", &[sum]);
        assert_eq!(check(builder, kernel), ["copy", kernel, "copy"]);
    }
}

#[test]
fn deep_and_half_width_products_agree() {
    type Round = fn(f32) -> f32;
    let round: [(&str, Round); 3] = [
        ("matmul", |value| value),
        ("matmul bf16", |value| half::bf16::from_f32(value).into()),
        ("matmul f16", |value| half::f16::from_f32(value).into()),
    ];
    for (kernel, round) in round {
        for (rows, depth) in [(1, 1100), (4, 1101), (7, 1102), (14, 1100)] {
            let mut builder = Builder::new(0);
            let (left, weights) = (builder.input(&[rows, depth]), builder.noise(&[depth, 103], 0.05));
            let weights = builder
                .constant(Tensor::new(weights.dims(), weights.data::<f32>().iter().copied().map(round).collect()));
            builder.apply("MatMul", &[left, weights]);
            assert_eq!(check(builder, kernel), [kernel]);
        }
    }
}

#[test]
fn an_exported_transformer_block_is_fused() {
    for (seed, tokens) in [(0, 1), (1, 3), (2, 29), (3, 50)] {
        let mut builder = Builder::new(seed);
        let states = builder.input(&[2, tokens, 24]);
        let normalized = builder.decomposed_norm(states, 2, true);
        let attended = builder.attention(normalized, 3);
        builder.decomposed_norm(attended, 2, false);
        let kernels = check(builder, &format!("{tokens} tokens"));
        assert_eq!(kernels, ["layer norm", "matmul", "matmul", "matmul", "attention", "rms norm"]);
    }
}

#[test]
fn a_result_that_is_read_elsewhere_is_not_fused_away() {
    let mut builder = Builder::new(0);
    let rows = builder.input(&[5, 8]);
    let product = builder.linear(rows, 8);
    builder.apply("Relu", &[product]);
    builder.keep(product);
    assert_eq!(check(builder, "kept product"), ["matmul", "chain"]);
}

#[test]
fn producers_write_straight_into_a_concatenation() {
    let mut builder = Builder::new(0);
    let picture = builder.input(&[1, 3, 6, 5]);
    let wide = builder.conv(picture, 12, [1, 1], 1, Default::default());
    let halves = [builder.slice(wide, 1, 0, 6, 1), builder.slice(wide, 1, 6, 12, 1)];
    let branch = builder.conv(halves[1], 6, [1, 1], 1, Default::default());
    let joined = builder.concat(&[halves[0], halves[1], branch], 1);
    builder.conv(joined, 1, [1, 1], 1, Default::default());
    assert_eq!(check(builder, "cross-stage block"), ["pointwise"; 3]);
}
