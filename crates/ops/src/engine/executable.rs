//! Steps that run as they were lowered, with no planner: eager operators, and the folding of constants.

use std::sync::Arc;

use tensor::{ALIGNMENT, Bindings, Block, Buffer, Error, Frame, Result, Tensor};

use super::io::RunContext;
use super::lowering::{Lowered, Lowering, Node, Storage};
use super::schedule::{Base, Location, Schedule};
use super::value::{Operand, Value};
use crate::op::Op;

/// A schedule in which each temporary has a part of the work block to itself.
pub struct Executable {
    schedule: Schedule,
    weights: Vec<Arc<Buffer<'static>>>,
    work_bytes: usize,
}

impl Executable {
    pub fn new(Lowered { values, storages, steps, inputs, outputs }: Lowered) -> Result<Self> {
        let (mut locations, mut weights, mut work_bytes) = (vec![None; values.len()], Vec::new(), 0usize);
        let mut weight = |buffer| {
            weights.push(Arc::new(buffer));
            (Base::Weight(weights.len() - 1), 0)
        };
        for Value(index) in steps.iter().flat_map(|step| step.reads().chain(step.writes())).map(|operand| operand.base)
        {
            let (base, offset) = match (&storages[index], &values[index].value) {
                _ if locations[index].is_some() => continue,
                (&Storage::Input(input), _) => (Base::Input(input), 0),
                (&Storage::Output(output), _) => (Base::Output(output), 0),
                (Storage::Own, Some(tensor)) => weight(Buffer::of_tensor(tensor)),
                (Storage::Packed(packing), _) => {
                    let mut block = Block::zeroed(packing.bytes)?;
                    (packing.fill)(&mut block);
                    weight(Buffer::shared(&Arc::new(block), 0..packing.bytes))
                }
                (Storage::Own, None) => {
                    let end = work_bytes.saturating_add(values[index].ty.bytes().next_multiple_of(ALIGNMENT));
                    (Base::Work, std::mem::replace(&mut work_bytes, end))
                }
            };
            locations[index] = Some(Location { base, offset });
        }
        let locations = locations.into_iter().map(Option::unwrap_or_default).collect();
        let work_bytes = if work_bytes == 0 { 0 } else { work_bytes.saturating_add(ALIGNMENT) };
        Ok(Self { schedule: Schedule::new(steps, locations, inputs, outputs), weights, work_bytes })
    }

    /// The size of the work block, which may start at any address. It is 0 if none is needed.
    pub fn work_bytes(&self) -> usize {
        self.work_bytes
    }

    /// `tensors` gives the inputs, then the outputs. Returns the results of the last dynamic step.
    pub fn run<'a>(
        &self,
        tensors: impl IntoIterator<Item = Buffer<'a>>,
        work: Buffer<'a>,
        context: RunContext<'_>,
    ) -> Result<Vec<Tensor>> {
        let (mut copies, mut results) = (Vec::new(), Vec::new());
        let mut frame = Frame::default();
        tensors.into_iter().chain([work.aligned()]).for_each(|buffer| frame.push(buffer));
        self.schedule.protect_inputs(&mut frame, &mut copies)?;
        for step in self.schedule.steps() {
            context.control.check()?;
            let mut bindings = Bindings::new(&mut frame);
            self.schedule.bind(step, &mut bindings, &self.weights)?;
            let tensors = Schedule::call(step, &mut bindings, context)?;
            if step.is_dynamic() {
                results = tensors;
            }
        }
        Ok(results)
    }
}

/// Computes a node whose inputs are all constants. It uses the reference kernels, so every CPU gives the same result.
pub fn evaluate(mut node: Node, values: &[Operand]) -> Result<Vec<Tensor>> {
    if node.reads().any(|input| values[input.0].value.is_none()) {
        return Err(Error::invalid("an input has no value"));
    }
    if let (Op::Reshape | Op::BitCast, Some(source)) =
        (&node.op, node.input(0).and_then(|it| values[it.0].value.as_ref()))
    {
        return Ok(vec![source.viewed_as(values[node.outputs[0].0].ty.clone())?]);
    }
    let types: Vec<_> = node.outputs.iter().map(|output| &values[output.0].ty).collect();
    let mut lowering = Lowering::new(Vec::new(), None);
    for value in node.inputs.iter_mut().flatten().chain(&mut node.outputs) {
        *value = lowering.add(values[value.0].clone());
    }
    let outputs = node.outputs.clone();
    lowering.lower(node)?;
    outputs.into_iter().try_for_each(|output| lowering.add_dense_output(output))?;
    let executable = Executable::new(lowering.finish())?;
    let mut blocks = types.iter().map(|ty| Block::zeroed(ty.bytes())).collect::<Result<Vec<_>>>()?;
    let (buffers, mut work) =
        (blocks.iter_mut().map(|block| Buffer::from(&mut block[..])), Block::zeroed(executable.work_bytes)?);
    let dynamic = executable.run(buffers, Buffer::from(&mut work[..]), RunContext::default())?;
    Ok(types.into_iter().zip(blocks).map(|(ty, block)| Tensor::from_block(ty.clone(), block)).chain(dynamic).collect())
}
