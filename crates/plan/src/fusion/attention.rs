//! Attention in its exported form: MatMul, scale, mask, Softmax, MatMul.

use kernels::attention::AttentionInputs;
use ops::simd::{AttentionLayer, lower_attention, takes};
use ops::{Op, Value};

use super::matcher::{Group, Matcher, is};

fn is_matmul(op: &Op) -> bool {
    matches!(op, Op::MatMul { .. })
}

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let softmax = &matcher.nodes[position];
    let (&Op::Softmax { axis }, cpu) = (&softmax.op, matcher.cpu) else { return None };
    let scores = softmax.input(0).filter(|&scores| matcher.dims(scores).len() == axis + 1)?;
    let score_dims = matcher.dims(scores);
    let mut members = vec![position];

    let (probabilities, zero_masked_rows) = match nan_guard(matcher, softmax.outputs[0]) {
        Some((guard, cleaned)) => {
            members.extend(guard);
            (cleaned, true)
        }
        None => (softmax.outputs[0], false),
    };
    let (last, mixing) = matcher.only_reader(probabilities, is_matmul)?;
    let [_, values] = mixing.pair().filter(|&[left, right]| left == probabilities && right != left)?;
    members.push(last);

    let candidates = match matcher.source(scores, is(Op::Add), 1) {
        Some((add, node)) => {
            let [first, second] = node.pair()?;
            members.push(add);
            vec![(first, Some(second)), (second, Some(first))]
        }
        None => vec![(scores, None)],
    };
    candidates.into_iter().find_map(|(unmasked, mask)| {
        let (mut members, mut scale) = (members.clone(), 1.0);
        let product = unscaled(matcher, unmasked, &mut members, &mut scale);
        let (first, scoring) = matcher.source(product, is_matmul, 1)?;
        let [queries, keys] = scoring.pair()?.map(|value| unscaled(matcher, value, &mut members, &mut scale));
        members.push(first);

        let (result, rank) = (mixing.outputs[0], score_dims.len());
        let all_matrices =
            [queries, keys, values].iter().all(|&value| matcher.dims(value).len() >= 2 && takes(matcher.ty(value)));
        let same_batch = matcher.dims(result).len() == rank
            && rank >= 2
            && matcher.dims(result)[..rank - 1] == score_dims[..rank - 1];
        let mask = mask.filter(|&mask| {
            !matcher.floats(mask).is_some_and(|mask| mask.data::<f32>().iter().all(|&shift| shift == 0.0))
        });
        let mask_fits = mask.is_none_or(|mask| matcher.dims(mask).last() == score_dims.last());
        let inputs = AttentionInputs { queries, keys, values, mask };
        let layer = AttentionLayer { inputs, keys_are_rows: false, result, scale, zero_masked_rows };
        (all_matrices && same_batch && mask_fits && matcher.dims(product) == score_dims)
            .then(|| matcher.group(position, members, move |lowering| lower_attention(lowering, cpu, &layer)))
    })
}

/// Looks through multiplications and divisions by a constant, and gathers them into `scale`.
fn unscaled(matcher: &Matcher<'_>, mut value: Value, members: &mut Vec<usize>, scale: &mut f32) -> Value {
    let step = |value: Value| {
        let (member, node) = matcher.source(value, is(Op::Mul), 1).or_else(|| matcher.source(value, is(Op::Div), 1))?;
        let [first, second] = node.pair()?;
        let (inner, factor) = match (&node.op, matcher.scalar(first), matcher.scalar(second)) {
            (Op::Mul, _, Some(factor)) => (first, factor),
            (Op::Mul, Some(factor), _) => (second, factor),
            (_, _, Some(divisor)) => (first, divisor.recip()),
            _ => return None,
        };
        (matcher.dims(inner) == matcher.dims(value) && factor.is_normal()).then_some((member, inner, factor))
    };
    while let Some((member, inner, factor)) = step(value) {
        members.push(member);
        (value, *scale) = (inner, *scale * factor);
    }
    value
}

/// `select(is_nan(p), 0, p)`, which exporters add for rows that are masked entirely: its nodes, and its result.
fn nan_guard(matcher: &Matcher<'_>, probabilities: Value) -> Option<([usize; 2], Value)> {
    let &[test, choice] = matcher.private_readers(probabilities)? else { return None };
    let (is_nan, select) = (&matcher.nodes[test], &matcher.nodes[choice]);
    let fits = matches!((&is_nan.op, &select.op), (Op::IsNan, Op::Select))
        && matcher.private_readers(is_nan.outputs[0])? == [choice]
        && (select.input(0), select.input(2)) == (Some(is_nan.outputs[0]), Some(probabilities))
        && matcher.scalar(select.input(1)?) == Some(0.0)
        && matcher.dims(select.outputs[0]) == matcher.dims(probabilities);
    fits.then(|| ([test, choice], select.outputs[0]))
}
