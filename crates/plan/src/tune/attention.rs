//! Attention in its exported form: MatMul, scale, mask, Softmax, MatMul.

use super::Emitter;
use super::matcher::{Group, Matcher};
use super::matmul::{matrices, with_contiguous_rows};
use super::norm::softmax_is_along_last_axis;
use super::placed::{Placed, row_major};
use crate::typed::Id;
use kernels::attention::{Attention, AttentionOperands, AttentionShape};
use ops::Kernel;
use tensor::Result;

struct Found {
    queries: Id,
    keys: Id,
    values: Id,
    mask: Option<Id>,
    result: Id,
    scale: f32,
    guarded: bool,
}

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let softmax = &matcher.items[position];
    let scores = softmax.input(0).filter(|_| softmax_is_along_last_axis(matcher, softmax))?;
    let score_dims = matcher.dims(scores);
    let mut members = vec![position];

    let (probabilities, guarded) = match nan_guard(matcher, softmax.outputs[0]) {
        Some((guard, cleaned)) => {
            members.extend(guard);
            (cleaned, true)
        }
        None => (softmax.outputs[0], false),
    };
    let (last, mixing) = matcher.only_reader(probabilities, "MatMul")?;
    let [_, values] = mixing.pair().filter(|&[left, right]| left == probabilities && right != left)?;
    members.push(last);

    let candidates = match matcher.source(scores, "Add", 1) {
        Some((add, item)) => {
            let [first, second] = item.pair()?;
            members.push(add);
            vec![(first, Some(second)), (second, Some(first))]
        }
        None => vec![(scores, None)],
    };
    candidates.into_iter().find_map(|(unmasked, mask)| {
        let (mut members, mut scale) = (members.clone(), 1.0);
        let product = unscaled(matcher, unmasked, &mut members, &mut scale);
        let (first, scoring) = matcher.source(product, "MatMul", 1)?;
        let [queries, keys] = scoring.pair()?.map(|id| unscaled(matcher, id, &mut members, &mut scale));
        members.push(first);

        let (result, rank) = (mixing.outputs[0], score_dims.len());
        let all_matrices = [queries, keys, values].iter().all(|&id| matcher.dims(id).len() >= 2);
        let same_batch = matcher.dims(result).len() == rank
            && rank >= 2
            && matcher.dims(result)[..rank - 1] == score_dims[..rank - 1];
        let mask = mask.filter(|&mask| {
            !matcher.floats(mask).is_some_and(|mask| mask.data::<f32>().iter().all(|&value| value == 0.0))
        });
        let mask_fits = mask.is_none_or(|mask| matcher.dims(mask).last() == score_dims.last());
        let found = Found { queries, keys, values, mask, result, scale, guarded };
        (all_matrices && same_batch && mask_fits && matcher.dims(product) == score_dims)
            .then(|| matcher.group(position, members, move |emitter| emit(emitter, &found)))
    })
}

/// Looks through multiplications and divisions by a constant, and gathers them into `scale`.
fn unscaled(matcher: &Matcher<'_>, mut id: Id, members: &mut Vec<usize>, scale: &mut f32) -> Id {
    let step = |id: Id| {
        let (member, item) = matcher.source(id, "Mul", 1).or_else(|| matcher.source(id, "Div", 1))?;
        let [first, second] = item.pair()?;
        let (inner, factor) = match (item.op, matcher.scalar(first), matcher.scalar(second)) {
            ("Mul", _, Some(factor)) => (first, factor),
            ("Mul", Some(factor), _) => (second, factor),
            (_, _, Some(divisor)) => (first, divisor.recip()),
            _ => return None,
        };
        (matcher.dims(inner) == matcher.dims(id) && factor.is_normal()).then_some((member, inner, factor))
    };
    while let Some((member, inner, factor)) = step(id) {
        members.push(member);
        (id, *scale) = (inner, *scale * factor);
    }
    id
}

/// `Where(IsNaN(p), 0, p)`, which exporters add for rows that are masked entirely: its items, and its result.
fn nan_guard(matcher: &Matcher<'_>, probabilities: Id) -> Option<([usize; 2], Id)> {
    let &[test, choice] = matcher.private_readers(probabilities)? else { return None };
    let (is_nan, select) = (&matcher.items[test], &matcher.items[choice]);
    let fits = (is_nan.op, select.op) == ("IsNaN", "Where")
        && matcher.private_readers(is_nan.outputs[0])? == [choice]
        && (select.input(0), select.input(2)) == (Some(is_nan.outputs[0]), Some(probabilities))
        && matcher.scalar(select.input(1)?) == Some(0.0)
        && matcher.dims(select.outputs[0]) == matcher.dims(probabilities);
    fits.then(|| ([test, choice], select.outputs[0]))
}

fn emit(emitter: &mut Emitter, found: &Found) -> Result<()> {
    let queries = with_contiguous_rows(emitter, emitter.place(found.queries))?;
    let (keys, values) = (emitter.place(found.keys), emitter.place(found.values));
    let mask = found
        .mask
        .map(|id| emitter.place(id))
        .map(|mask| with_contiguous_rows(emitter, mask.at_rank(mask.rank().max(2))))
        .transpose()?;
    let dims = emitter.typed.ty(found.result).dims.clone();
    let (batch, &[query_count, value_width]) = dims.split_last_chunk().expect("the result is a batch of matrices");
    // The result keeps the order of the queries, so that merging the heads again is only a view.
    let order =
        Some(queries.order()).filter(|order| order.len() == dims.len() && order[dims.len() - 1] == dims.len() - 1);
    let target = emitter.allocate(found.result, &order.unwrap_or_else(|| row_major(dims.len())));
    let shape = AttentionShape {
        batch: batch.to_vec(),
        query_count,
        key_count: keys.dims[keys.rank() - 1],
        key_width: keys.dims[keys.rank() - 2],
        value_width,
        queries: matrices(&queries, batch),
        keys: matrices(&keys, batch),
        values: matrices(&values, batch),
        mask: mask.as_ref().map(|mask| matrices(mask, batch)),
        target: matrices(&target, batch),
        scale: found.scale,
        guarded: found.guarded,
    };
    let flops = shape.multiply_adds().saturating_mul(2);
    let attention = Attention::new(emitter.cpu, shape);
    let scratch_bytes = attention.scratch_floats().saturating_mul(size_of::<f32>());
    let inputs: Vec<Placed> = [queries, keys, values].into_iter().chain(mask).collect();
    let offsets: Vec<usize> = inputs.iter().map(|input| input.offset).collect();
    let kernel = Kernel::new([], move |io| {
        let (target, scratch) = (io.output_span(0), io.scratch_span());
        let input = |index: usize| io.span(index).skip(offsets[index]);
        let mask = (offsets.len() > 3).then(|| input(3));
        attention.run(
            io.workers,
            &AttentionOperands { queries: input(0), keys: input(1), values: input(2), mask, target, scratch },
        );
        Ok(())
    });
    emitter.step("attention", &inputs, &target, kernel.with_scratch(scratch_bytes).with_flops(flops));
    Ok(())
}
