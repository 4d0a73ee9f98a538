//! A chain of element-wise operators as one pass of its own.

use smallvec::SmallVec;

use super::Emitter;
use super::links::Links;
use super::matcher::{Group, Matcher};
use super::placed::{Placed, permute, row_major};
use crate::typed::Id;
use kernels::chain::{Chain, MAX_OPERANDS};
use ops::Kernel;
use tensor::{DType, Result};

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let item = &matcher.items[position];
    let full_size =
        |&id: &Id| matcher.dims(id) == matcher.dims(item.outputs[0]) && matcher.typed.ty(id).dtype == DType::F32;
    let source = item.reads().take(2).find(full_size)?;
    let mut links = Links::starting_at(source);
    links.take(matcher, position, &|_| true)?;
    let links = links.grow(matcher, &|_| true);
    Some(matcher.group(position, links.members.clone(), move |emitter| emit(emitter, source, links)))
}

fn emit(emitter: &mut Emitter, source: Id, Links { links, operands, result, .. }: Links) -> Result<()> {
    let dims = emitter.typed.ty(result).dims.clone();
    let mut inputs: Vec<Placed> =
        [source].iter().chain(&operands).map(|&id| emitter.place(id).at_rank(dims.len())).collect();
    // The result keeps the order of a full-size input, by preference one that a tuned kernel chose.
    let leader = inputs.iter().find(|input| input.dims == dims && !input.is_dense_in(&row_major(dims.len())));
    let order = leader.map_or_else(|| row_major(dims.len()), Placed::order);
    if let Some(&innermost) = order.iter().rfind(|&&axis| dims[axis] > 1) {
        for input in inputs.iter_mut().filter(|input| input.steps[innermost] > 1) {
            *input = emitter.contiguous_along(input.clone(), innermost, &order)?;
        }
    }
    let last_is_long = order.last().is_some_and(|&axis| dims[axis] > 1);
    let target = if last_is_long { emitter.allocate_at_home(result, &order) } else { emitter.allocate(result, &order) };
    let tensors = || [&target].into_iter().chain(&inputs);
    let steps: Vec<_> = tensors().map(|tensor| permute(&tensor.broadcast(&dims).steps, &order).to_vec()).collect();
    let offsets: Vec<_> = tensors().map(|tensor| tensor.offset).collect();
    let flops = target.count() * links.len();
    let chain = Chain::new(emitter.cpu, links, &permute(&dims, &order), &steps);
    let kernel = Kernel::new([], move |io| {
        let mut spans = SmallVec::<[_; MAX_OPERANDS + 2]>::new();
        spans.push(io.output_span(0).skip(offsets[0]));
        spans.extend(offsets[1..].iter().enumerate().map(|(index, &offset)| io.span(index).skip(offset)));
        chain.run(io.workers, &spans);
        Ok(())
    });
    // Variables are the last inputs, so this is the choice that lets one be updated in place.
    let given =
        |&position: &usize| emitter.typed.inputs.last() >= Some(&inputs[position].base) && emitter.is_output(result);
    let position = (0..inputs.len()).filter(given).max_by_key(|&position| inputs[position].base).unwrap_or(0);
    let kernel = kernel.with_overlap(emitter.overlap(&inputs, position, &target)).with_flops(flops);
    emitter.step("chain", &inputs, &target, kernel);
    Ok(())
}
