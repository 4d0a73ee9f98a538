//! MatMul, with transposes and slices of its operands read in place.

use super::Emitter;
use super::epilogue::Tail;
use super::layer::{Layer, Parameters, Weights};
use super::matcher::{Group, Matcher};
use super::placed::{Placed, row_major};
use super::survey::format_of;
use crate::typed::Id;
use kernels::common_step;
use kernels::gemm::{Format, MatMul, Matrices, Operands, Panels};
use ops::Packing;
use tensor::Result;

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let item = &matcher.items[position];
    let [left, right] = item.pair().filter(|_| item.op == "MatMul")?;
    let last_axis = matcher.dims(item.outputs[0]).len().checked_sub(1).filter(|_| matcher.dims(right).len() >= 2)?;
    let exact = item.attributes.flag_or("exact", false).ok()?;
    let tail = Tail::after(matcher, item.outputs[0], last_axis, None, exact, None);
    let members = [&[position][..], &tail.links.members].concat();
    Some(matcher.group(position, members, move |emitter| emit(emitter, [left, right], &tail)))
}

/// An operand as a batch of matrices, repeated to the dims of the whole batch.
pub fn matrices(placed: &Placed, batch: &[usize]) -> Matrices {
    let dims = [batch, &placed.dims[placed.rank() - 2..]].concat();
    let steps = placed.broadcast(&dims).steps;
    let step = |axis: usize| if dims[axis] == 1 && axis == batch.len() + 1 { 1 } else { steps[axis] };
    Matrices { batch_steps: steps[..batch.len()].to_vec(), steps: [step(batch.len()), step(batch.len() + 1)] }
}

/// The same elements, with contiguous rows.
pub fn with_contiguous_rows(emitter: &mut Emitter, placed: Placed) -> Result<Placed> {
    let rank = placed.rank();
    emitter.contiguous_along(placed, rank - 1, &row_major(rank))
}

fn emit(emitter: &mut Emitter, [left, right]: [Id; 2], tail: &Tail) -> Result<()> {
    let (left, right) = (emitter.place(left), emitter.place(right));
    let is_vector = left.rank() == 1;
    let mut left = with_contiguous_rows(emitter, left.at_rank(left.rank().max(2)))?;
    let (rows, depth, columns) = (left.dims[left.rank() - 2], left.dims[left.rank() - 1], right.dims[right.rank() - 1]);
    let (epilogue, operands) = tail.bind(emitter)?;
    let result_rank = emitter.typed.ty(tail.links.result).rank();
    let target = emitter.allocate(tail.links.result, &row_major(result_rank));
    let batch = &target.dims[..result_rank + usize::from(is_vector) - 2];
    let multiply_adds = target.count().saturating_mul(depth);

    let one_matrix = right.count() == depth * columns;
    let constant = emitter.typed.constant(right.base).filter(|_| one_matrix).cloned();
    let right_matrices = matrices(&right, batch);
    let panels = Panels::new(emitter.cpu, depth, columns, constant.as_ref().map_or(Format::F32, format_of));
    let weights = constant.map(|weights| {
        let (offset, steps, source) = (right.offset, right_matrices.steps, weights.clone());
        let fill = move |block: &mut [u8]| panels.pack(&source.data()[offset..], steps, block);
        Packing::new((panels, offset, steps), [&weights], panels.bytes(), fill)
    });
    let computed = weights.is_none().then_some(right_matrices);

    // Against one matrix, the whole batch is just more rows.
    let matmul = if one_matrix {
        let row_step = |left: &Placed| common_step(&left.dims[..left.rank() - 1], &left.steps[..left.rank() - 1]);
        if row_step(&left).is_none() {
            left = emitter.arranged(&left, &row_major(left.rank()))?;
        }
        let all_rows = Matrices { batch_steps: Vec::new(), steps: [row_step(&left).unwrap_or(depth), 1] };
        MatMul::new(Vec::new(), target.count() / columns, all_rows, computed, panels, epilogue)
    } else {
        MatMul::new(batch.to_vec(), rows, matrices(&left, batch), computed, panels, epilogue)
    };
    let weights = weights.map_or(Weights::Computed(right), Weights::Packed);
    let stages = vec![Parameters { weights, bias: tail.packed_bias(), epilogue: operands }];
    let name = match panels.format {
        Format::F32 => "matmul",
        Format::BF16 => "matmul bf16",
        Format::F16 => "matmul f16",
    };
    let (scratch_floats, may_overwrite_addend) = (matmul.scratch_floats(), matmul.may_overwrite_addend());
    let run = Box::new(move |workers, operands: &[Operands<'_>]| matmul.run(workers, &operands[0]));
    Layer { name, stages, scratch_floats, multiply_adds, may_overwrite_addend, run }.emit(emitter, left, &target);
    Ok(())
}
