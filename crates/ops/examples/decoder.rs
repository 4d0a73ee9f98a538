//! Times the operators of a decoder layer as an eager client calls them: the best of many runs, in microseconds.
//!
//! `cargo run --release -p softacl-ops --example decoder [WORD]` runs the rows whose names have that word.

use std::time::Instant;

use kernels::simd::Cpu;
use softacl_ops::engine::{Executable, Lowering, RunContext};
use softacl_ops::{self as ops, Builder, QuantizedWeights, Value};
use tensor::DType::{self, BF16, F16, F32, I4, I8};
use tensor::{Block, Buffer, Layout, Result, Tensor, TensorType};

/// Runs take their weights in turn from this much memory, so that they find none in a cache.
const WEIGHT_BYTES: usize = 96 << 20;

struct Input {
    layout: Layout,
    copies: Tensor,
    bytes: usize,
}

/// `order` lists the axes from the outermost in memory.
fn input(dtype: DType, dims: &[usize], order: &[usize], copies: usize) -> Result<Input> {
    let (count, mut random) = (dims.iter().product(), fastrand::Rng::with_seed(1));
    let source = if dtype.is_float() { dtype } else { I8 };
    let one = Tensor::from_fn(TensorType::new(source, &[count]), || (random.f64() - 0.5) * 8.0)?;
    let bytes = dtype.bytes_of(count);
    let copies = Tensor::build(TensorType::new(dtype, &[copies, count]), |all| {
        all.bytes.chunks_mut(bytes).for_each(|copy| copy.copy_from_slice(&one.bytes()[..bytes]));
        Ok(())
    })?;
    Ok(Input { layout: Layout::dense(dims, order), copies, bytes })
}

fn time(name: &str, inputs: &[Input], operator: impl Fn(&mut Builder, &[Value]) -> Result<Value>) -> Result<()> {
    let lower = || {
        let mut b = Builder::default();
        let ty = |input: &Input| TensorType::new(input.copies.dtype(), &input.layout.dims);
        let values: Vec<_> = inputs.iter().map(|input| b.operand(ty(input))).collect();
        let result = operator(&mut b, &values)?;
        let (bytes, nodes) = (b.ty(result).bytes(), b.take_nodes());
        let mut lowering = Lowering::new(b.into_values(), Some(Cpu::chosen()));
        values.iter().zip(inputs).for_each(|(&value, input)| lowering.add_input(value, Some(input.layout.clone())));
        nodes.into_iter().try_for_each(|node| lowering.lower(node))?;
        lowering.add_dense_output(result)?;
        let lowered = lowering.finish();
        let flops: usize = lowered.steps.iter().map(|step| step.flops).sum();
        Result::Ok((Executable::new(lowered)?, bytes, flops))
    };
    let (executable, bytes, flops) = lower()?;
    let (mut output, mut work) = (Block::zeroed(bytes)?, Block::zeroed(executable.work_bytes())?);
    let mut runs = 0;
    let running = best_micros(|| {
        runs += 1;
        let copies =
            inputs.iter().map(|it| &it.copies.bytes()[runs * it.bytes % it.copies.bytes().len()..][..it.bytes]);
        let tensors = copies.map(Buffer::from).chain([Buffer::from(&mut output[..])]);
        executable.run(tensors, Buffer::from(&mut work[..]), RunContext::default()).map(drop)
    })?;
    let (lowering, read) = (best_micros(|| lower().map(drop))?, inputs.iter().map(|input| input.bytes).sum::<usize>());
    let [gigabytes, gigaflops] = [read, flops].map(|count| count as f64 / running / 1e3);
    println!("{name:44} lower {lowering:5.2}  run {running:9.2}  {gigabytes:5.1} GB/s  {gigaflops:5.0} GFLOP/s");
    Ok(())
}

/// The least mean over batches of runs that take about half a millisecond.
fn best_micros(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let (begin, mut best) = (Instant::now(), f64::INFINITY);
    while begin.elapsed().as_millis() < 120 {
        let (start, runs) = (Instant::now(), (500.0 / best).ceil().max(1.0));
        (0..runs as usize).try_for_each(|_| work())?;
        best = best.min(start.elapsed().as_secs_f64() * 1e6 / runs);
    }
    Ok(best)
}

fn main() -> Result<()> {
    let word = std::env::args().nth(1).unwrap_or_default();
    let kinds = [(F16, "columns"), (I8, "columns"), (I4, "columns"), (BF16, "rows"), (I8, "rows"), (I4, "rows")];
    for ((dtype, order), rows) in kinds.into_iter().flat_map(|kind| [(kind, 1), (kind, 128)]) {
        for (depth, columns) in [(576, 192), (576, 1536), (1536, 576), (2048, 2048)] {
            let name = format!("{dtype} by {order} {rows}x{depth}x{columns}");
            if !name.contains(&word) {
                continue;
            }
            let (order, copies) =
                (if order == "rows" { [0, 1] } else { [1, 0] }, WEIGHT_BYTES / dtype.bytes_of(depth * columns));
            let x = input(if dtype.is_float() { F32 } else { F16 }, &[rows, depth], &[0, 1], 1)?;
            let weights = input(dtype, &[depth, columns], &order, copies)?;
            if dtype.is_float() {
                time(&name, &[x, weights], |b, x| ops::matmul(b, x[0], x[1]))?;
                continue;
            }
            time(&name, &[x, weights, input(F16, &[depth / 32, columns], &order, copies)?], |b, x| {
                let weights = QuantizedWeights { values: x[1], scale: x[2], offset: None, group: 32 };
                ops::weight_quant_matmul(b, x[0], weights, None, F16)
            })?;
        }
    }
    for rows in [1, 128].into_iter().filter(|_| "layer".contains(&word)) {
        let cache = || input(F16, &[3, 1, 256, 64], &[2, 0, 1, 3], 1);
        let (queries, mask) = (input(F16, &[3, 3, rows, 64], &[2, 0, 1, 3], 1)?, input(F16, &[rows, 256], &[0, 1], 1)?);
        time(&format!("layer attention {rows}x256"), &[queries, cache()?, cache()?, mask], |b, x| {
            ops::scaled_dot_product_attention(b, x[0], x[1], x[2], Some(x[3]), 0.125, true)
        })?;
        for dtype in [F32, F16, BF16] {
            let inputs = [input(dtype, &[rows, 576], &[0, 1], 1)?, input(dtype, &[576], &[0], 1)?];
            let name = |operator: &str| format!("layer {operator} {dtype} {rows}x576");
            time(&name("rms norm"), &inputs, |b, x| Ok(ops::rms_norm(b, x[0], x[1], 1e-5)?.0))?;
            time(&name("softmax"), &inputs, |b, x| ops::softmax(b, x[0], 1))?;
            time(&name("mul"), &inputs, |b, x| ops::mul(b, x[0], x[1]))?;
            time(&name("cast"), &inputs, |b, x| ops::cast(b, x[0], if dtype == F32 { F16 } else { F32 }))?;
        }
    }
    Ok(())
}
