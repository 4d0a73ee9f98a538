//! Softmax, and layer and RMS normalisation as single operators or in their decomposed forms.

use super::Emitter;
use super::matcher::{Group, Matcher};
use super::placed::{Placed, row_major, with_innermost};
use crate::typed::{Id, Item};
use kernels::rows::{Normalization, RowWise};
use ops::Kernel;
use tensor::Result;

struct Norm {
    source: Id,
    result: Id,
    axis: usize,
    centred: bool,
    epsilon: f32,
    scale: Option<Id>,
    bias: Option<Id>,
}

/// Whether an operator's `axis` leaves only the last axis to work along.
fn is_along_last_axis(matcher: &Matcher<'_>, item: &Item, default: i64) -> bool {
    let ty = matcher.typed.ty(item.outputs[0]);
    item.attributes.int_or("axis", default).and_then(|axis| ty.axis(axis)).is_ok_and(|axis| axis + 1 == ty.rank())
}

pub fn softmax_is_along_last_axis(matcher: &Matcher<'_>, item: &Item) -> bool {
    item.op == "Softmax" && is_along_last_axis(matcher, item, if item.opset < 13 { 1 } else { -1 })
}

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let item = &matcher.items[position];
    let (source, result) = (item.input(0)?, item.outputs[0]);
    let (members, norm) = match item.op {
        _ if softmax_is_along_last_axis(matcher, item) => {
            return Some(matcher.group(position, vec![position], move |emitter| emit_softmax(emitter, source, result)));
        }
        "LayerNormalization" | "RMSNormalization"
            if item.outputs.len() == 1 && is_along_last_axis(matcher, item, -1) =>
        {
            let (axis, epsilon) = (matcher.dims(source).len() - 1, item.attributes.float_or("epsilon", 1e-5).ok()?);
            let centred = item.op == "LayerNormalization";
            (vec![position], Norm { source, result, axis, centred, epsilon, scale: item.input(1), bias: item.input(2) })
        }
        "Sqrt" => decomposed(matcher, position)?,
        _ => return None,
    };
    Some(matcher.group(position, members, move |emitter| emit_norm(emitter, &norm)))
}

/// The one axis that a ReduceMean which keeps its dims works along.
fn reduced_axis(matcher: &Matcher<'_>, mean: &Item) -> Option<usize> {
    let (before, after) = (matcher.dims(mean.input(0)?), matcher.dims(mean.outputs[0]));
    let mut changed = (0..before.len()).filter(|&axis| before.len() == after.len() && before[axis] != after[axis]);
    changed.next().filter(|_| changed.next().is_none())
}

/// Works outwards from the square root in `x / sqrt(mean(x * x) + epsilon)`.
fn decomposed(matcher: &Matcher<'_>, root: usize) -> Option<(Vec<usize>, Norm)> {
    let sqrt = &matcher.items[root];
    let (add, shifted) = matcher.source(sqrt.input(0)?, "Add", 1)?;
    let [first, second] = shifted.pair()?;
    let (variance, epsilon) =
        matcher.scalar(second).map(|value| (first, value)).or_else(|| Some((second, matcher.scalar(first)?)))?;
    let (reduce, mean) = matcher.source(variance, "ReduceMean", 1)?;
    let (axis, squares) = (reduced_axis(matcher, mean)?, mean.input(0)?);
    let (square, squaring) = matcher.source(squares, "Pow", 1).or_else(|| matcher.source(squares, "Mul", 1))?;
    let [source, other] = squaring.pair()?;
    let is_square = if squaring.op == "Pow" { matcher.scalar(other) == Some(2.0) } else { other == source };
    let mut members = vec![square, reduce, add, root];

    let deviation = sqrt.outputs[0];
    let inverse = matcher.only_reader(deviation, "Reciprocal").or_else(|| {
        matcher
            .only_reader(deviation, "Div")
            .filter(|(_, item)| item.input(0).and_then(|id| matcher.scalar(id)) == Some(1.0))
    });
    let (last, dividing) = match inverse {
        Some((invert, item)) => {
            members.push(invert);
            matcher
                .only_reader(item.outputs[0], "Mul")
                .filter(|(_, product)| product.beside(item.outputs[0]) == Some(source))?
        }
        None => matcher.only_reader(deviation, "Div").filter(|(_, item)| item.pair() == Some([source, deviation]))?,
    };
    members.push(last);
    let mut norm = Norm { source, result: dividing.outputs[0], axis, centred: false, epsilon, scale: None, bias: None };
    if !is_square || [norm.result, squares].iter().any(|&id| matcher.dims(id) != matcher.dims(source)) {
        return None;
    }
    if let Some((centring, original)) = centring(matcher, source, axis, if other == source { 3 } else { 2 }) {
        members.extend(centring);
        (norm.source, norm.centred) = (original, true);
    }
    norm.scale = take_parameter(matcher, "Mul", &mut norm, &mut members);
    norm.bias = take_parameter(matcher, "Add", &mut norm, &mut members);
    Some((members, norm))
}

/// The items of `x - mean(x)`, and that `x`.
fn centring(matcher: &Matcher<'_>, centred: Id, axis: usize, reads: usize) -> Option<([usize; 2], Id)> {
    let (subtract, difference) = matcher.source(centred, "Sub", reads)?;
    let [original, average] = difference.pair()?;
    let (reduce, mean) = matcher.source(average, "ReduceMean", 1)?;
    (mean.input(0) == Some(original) && reduced_axis(matcher, mean) == Some(axis))
        .then_some(([reduce, subtract], original))
}

/// Takes in a following Mul or Add whose other operand varies along the normalised axis alone.
fn take_parameter(matcher: &Matcher<'_>, op: &str, norm: &mut Norm, members: &mut Vec<usize>) -> Option<Id> {
    let (member, item) = matcher.only_reader(norm.result, op)?;
    let parameter = item.beside(norm.result).filter(|&id| id != norm.result)?;
    let (dims, own) = (matcher.dims(norm.result), matcher.dims(parameter));
    let own_axis = (norm.axis + own.len()).checked_sub(dims.len()).filter(|_| own.len() <= dims.len())?;
    (own[own_axis] == dims[norm.axis] && own.iter().product::<usize>() == own[own_axis]).then(|| {
        members.push(member);
        norm.result = item.outputs[0];
        parameter
    })
}

/// The source as dense rows along an axis, and a target in the same order.
fn rows(emitter: &mut Emitter, source: Id, result: Id, axis: usize) -> Result<(RowWise, Placed, Placed)> {
    let source = emitter.place(source);
    let kept = Some(source.order())
        .filter(|order| source.is_contiguous_along(axis) && source.dims[axis] > 1 && source.is_dense_in(order));
    let order = kept.unwrap_or_else(|| with_innermost(source.rank(), axis));
    let rows = RowWise { cpu: emitter.cpu, rows: source.count() / source.dims[axis], len: source.dims[axis] };
    Ok((rows, emitter.arranged(&source, &order)?, emitter.allocate(result, &order)))
}

fn emit_softmax(emitter: &mut Emitter, source: Id, result: Id) -> Result<()> {
    let (rows, source, target) = rows(emitter, source, result, emitter.typed.ty(source).rank() - 1)?;
    let offset = source.offset;
    let kernel = Kernel::new([], move |io| {
        rows.softmax(io.workers, io.span(0).skip(offset), io.output_span(0));
        Ok(())
    });
    let inputs = [source];
    emitter.step("softmax", &inputs, &target, kernel.with_overlap(emitter.overlap(&inputs, 0, &target)));
    Ok(())
}

fn emit_norm(emitter: &mut Emitter, norm: &Norm) -> Result<()> {
    let (rows, source, target) = rows(emitter, norm.source, norm.result, norm.axis)?;
    let mut inputs = vec![source];
    let mut parameter = |id: Option<Id>| -> Result<_> {
        let Some(placed) = id.map(|id| emitter.place(id)) else { return Ok(None) };
        inputs.push(emitter.arranged(&placed, &row_major(placed.rank()))?);
        Ok(inputs.last().map(|input| (inputs.len() - 1, input.offset)))
    };
    let (scale, bias) = (parameter(norm.scale)?, parameter(norm.bias)?);
    let (offset, centred, epsilon) = (inputs[0].offset, norm.centred, norm.epsilon);
    let kernel = Kernel::new([], move |io| {
        let [scale, bias] = [scale, bias].map(|input| input.map(|(index, offset)| io.span(index).skip(offset)));
        rows.normalize(
            io.workers,
            &Normalization { centred, epsilon, scale, bias },
            io.span(0).skip(offset),
            io.output_span(0),
        );
        Ok(())
    });
    let name = if centred { "layer norm" } else { "rms norm" };
    emitter.step(name, &inputs, &target, kernel.with_overlap(emitter.overlap(&inputs, 0, &target)));
    Ok(())
}
