//! Runs one kernel on constants, with no plan: the way constants are folded.

use std::ptr::NonNull;

use super::{Body, Bound, Call, Io, Kernel, Operand, Overlap, Recipe};
use sys::pool::Workers;
use tensor::{Block, Error, Result, Tensor};

/// Computes a kernel's outputs. Every operand that it reads must have a value.
pub fn evaluate(kernel: Kernel, operands: &[Option<Operand>]) -> Result<Vec<Tensor>> {
    let value = |index: usize| operands.get(index).and_then(|operand| operand.as_ref()?.value.as_ref());
    let required = |index: usize| value(index).ok_or_else(|| Error::invalid(format!("input {index} has no value")));
    let run = match kernel.body {
        Body::Known(outputs) => return Ok(outputs),
        Body::View => return Ok(vec![required(0)?.viewed_as(kernel.outputs[0].clone())?]),
        Body::Composite(recipe) => return evaluate_recipe(recipe),
        ref run => run,
    };
    let mut blocks = kernel.outputs.iter().map(|ty| Block::zeroed(ty.bytes())).collect::<Result<Vec<_>>>()?;
    if let Overlap::Updates(input) = kernel.overlap {
        blocks[0].copy_from_slice(required(input)?.bytes());
    }
    let mut packed = Vec::new();
    for packing in &kernel.packings {
        let mut block = Block::zeroed(packing.bytes)?;
        (packing.fill)(&mut block);
        packed.push(block);
    }
    let packed: Vec<&[u8]> = packed.iter().map(|block| &block[..]).collect();
    let mut scratch = Block::zeroed(kernel.scratch_bytes)?;
    let bind = |index| value(index).map(|tensor| (tensor.ty(), NonNull::from(tensor.bytes()).cast()));
    let inputs: Vec<Bound<'_>> = (0..operands.len()).map(bind).collect();
    let outputs: Vec<Bound<'_>> = kernel
        .outputs
        .iter()
        .zip(&mut blocks)
        .map(|(ty, block)| Some((ty, NonNull::from(&mut block[..]).cast())))
        .collect();
    // SAFETY: the inputs are live tensors, and each output is a fresh block of its type's size.
    let mut io = unsafe { Io::new(&inputs, &outputs, &packed, &mut scratch, Workers::all(), &()) };
    match run {
        Body::Dynamic(run) => return run(&mut io),
        Body::Run(run) if kernel.outputs.iter().any(|ty| ty.count() > 0) => run(&mut io)?,
        _ => {}
    }
    drop(io);
    Ok(kernel.outputs.into_iter().zip(blocks).map(|(ty, block)| Tensor::from_block(ty, block)).collect())
}

fn evaluate_recipe(recipe: Recipe) -> Result<Vec<Tensor>> {
    let mut terms = recipe.terms;
    for node in &recipe.nodes {
        let inputs: Vec<_> = node.inputs.iter().map(|term| terms[term.as_ref()?.0].clone()).collect();
        let call =
            Call { opset: node.opset, attributes: &node.attributes, inputs: &inputs, outputs: node.outputs.len() };
        let results = evaluate(node.operator.prepare(&call)?, &inputs)?;
        for (term, tensor) in node.outputs.iter().zip(results) {
            terms[term.0] = Some(tensor.into());
        }
    }
    let value = |term: &super::Term| terms[term.0].as_ref().and_then(|operand| operand.value.clone());
    recipe.results.iter().map(|term| value(term).ok_or_else(|| Error::invalid("an input has no value"))).collect()
}
