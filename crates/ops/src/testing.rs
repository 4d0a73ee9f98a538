//! Runs operators in tests, as an eager front end would.

use kernels::simd::Cpu;
use tensor::{Block, Buffer, Result, Tensor};

use crate::engine::{Builder, Executable, Lowering, RunContext, Value};

/// The result on the reference kernels.
pub fn run<const N: usize>(
    inputs: [Tensor; N],
    operator: impl FnOnce(&mut Builder, [Value; N]) -> Result<Value>,
) -> Result<Tensor> {
    run_on(None, inputs, operator)
}

/// The inputs are no constants to the builder, so nothing is folded.
pub fn run_on<const N: usize>(
    cpu: Option<Cpu>,
    inputs: [Tensor; N],
    operator: impl FnOnce(&mut Builder, [Value; N]) -> Result<Value>,
) -> Result<Tensor> {
    let mut b = Builder::default();
    let values = inputs.each_ref().map(|input| b.operand(input.ty().clone()));
    let result = operator(&mut b, values)?;
    let (ty, nodes) = (b.ty(result).clone(), b.take_nodes());
    let mut lowering = Lowering::new(b.into_values(), cpu);
    values.into_iter().for_each(|value| lowering.add_input(value, None));
    nodes.into_iter().try_for_each(|node| lowering.lower(node))?;
    lowering.add_dense_output(result)?;
    let executable = Executable::new(lowering.finish())?;
    let mut work = Block::zeroed(executable.work_bytes())?;
    Tensor::build(ty, |output| {
        let tensors = inputs.iter().map(|input| Buffer::from(input.bytes())).chain([Buffer::from(output.bytes)]);
        executable.run(tensors, Buffer::from(&mut work[..]), RunContext::default()).map(drop)
    })
}
