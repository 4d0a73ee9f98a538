//! Layer and RMS normalisation in their decomposed forms.

use ops::simd::{NormLayer, lower_norm};
use ops::{Op, Value};

use super::matcher::{Group, Matcher, is};
use crate::typed::TypedNode;

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let (members, norm) = (matcher.nodes[position].op == Op::Sqrt).then(|| decomposed(matcher, position))??;
    let cpu = matcher.cpu;
    Some(matcher.group(position, members, move |lowering| lower_norm(lowering, cpu, norm)))
}

fn is_mean(op: &Op) -> bool {
    matches!(op, Op::Mean { .. })
}

/// The one axis that a mean works along.
fn reduced_axis(matcher: &Matcher<'_>, mean: &TypedNode) -> Option<usize> {
    let (before, after) = (matcher.dims(mean.input(0)?), matcher.dims(mean.outputs[0]));
    let mut changed = (0..before.len()).filter(|&axis| before[axis] != after[axis]);
    changed.next().filter(|_| changed.next().is_none())
}

/// Works outwards from the square root in `x / sqrt(mean(x * x) + epsilon)`.
fn decomposed(matcher: &Matcher<'_>, root: usize) -> Option<(Vec<usize>, NormLayer)> {
    let sqrt = &matcher.nodes[root];
    let (add, shifted) = matcher.source(sqrt.input(0)?, is(Op::Add), 1)?;
    let [first, second] = shifted.pair()?;
    let (variance, epsilon) =
        matcher.scalar(second).map(|value| (first, value)).or_else(|| Some((second, matcher.scalar(first)?)))?;
    let (reduce, mean) = matcher.source(variance, is_mean, 1)?;
    let (axis, squares) = (reduced_axis(matcher, mean)?, mean.input(0)?);
    let (square, squaring) =
        matcher.source(squares, is(Op::Pow), 1).or_else(|| matcher.source(squares, is(Op::Mul), 1))?;
    let [source, other] = squaring.pair()?;
    let is_square = if squaring.op == Op::Pow { matcher.scalar(other) == Some(2.0) } else { other == source };
    let mut members = vec![square, reduce, add, root];

    let deviation = sqrt.outputs[0];
    let inverse = matcher.only_reader(deviation, is(Op::Reciprocal)).or_else(|| {
        matcher
            .only_reader(deviation, is(Op::Div))
            .filter(|(_, node)| node.input(0).and_then(|value| matcher.scalar(value)) == Some(1.0))
    });
    let (last, dividing) = match inverse {
        Some((invert, node)) => {
            members.push(invert);
            matcher
                .only_reader(node.outputs[0], is(Op::Mul))
                .filter(|(_, product)| product.beside(node.outputs[0]) == Some(source))?
        }
        None => {
            matcher.only_reader(deviation, is(Op::Div)).filter(|(_, node)| node.pair() == Some([source, deviation]))?
        }
    };
    members.push(last);
    let mut norm = NormLayer {
        source,
        result: dividing.outputs[0],
        axes: axis..axis + 1,
        centred: false,
        epsilon,
        scale: None,
        bias: None,
    };
    if !is_square || [norm.result, squares].iter().any(|&value| matcher.dims(value) != matcher.dims(source)) {
        return None;
    }
    if let Some((centring, original)) = centring(matcher, source, axis, if other == source { 3 } else { 2 }) {
        members.extend(centring);
        (norm.source, norm.centred) = (original, true);
    }
    norm.scale = take_parameter(matcher, Op::Mul, &mut norm, &mut members);
    norm.bias = take_parameter(matcher, Op::Add, &mut norm, &mut members);
    Some((members, norm))
}

/// The nodes of `x - mean(x)`, and that `x`.
fn centring(matcher: &Matcher<'_>, centred: Value, axis: usize, reads: usize) -> Option<([usize; 2], Value)> {
    let (subtract, difference) = matcher.source(centred, is(Op::Sub), reads)?;
    let [original, average] = difference.pair()?;
    let (reduce, mean) = matcher.source(average, is_mean, 1)?;
    (mean.input(0) == Some(original) && reduced_axis(matcher, mean) == Some(axis))
        .then_some(([reduce, subtract], original))
}

/// Takes in a following Mul or Add whose other operand varies along the normalised axis alone.
fn take_parameter(matcher: &Matcher<'_>, op: Op, norm: &mut NormLayer, members: &mut Vec<usize>) -> Option<Value> {
    let (member, node) = matcher.only_reader(norm.result, is(op))?;
    let parameter = node.beside(norm.result).filter(|&value| value != norm.result)?;
    let (dims, own) = (matcher.dims(norm.result), matcher.dims(parameter));
    let own_axis = (norm.axes.start + own.len()).checked_sub(dims.len()).filter(|_| own.len() <= dims.len())?;
    (own[own_axis] == dims[norm.axes.start] && own.iter().product::<usize>() == own[own_axis]).then(|| {
        members.push(member);
        norm.result = node.outputs[0];
        parameter
    })
}
