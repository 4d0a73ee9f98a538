//! Element-wise operators and reductions, with the arithmetic that models do on shapes.

use super::context::Context;
use super::integer::{Algebra, Int};
use super::interval::{INFINITY, Interval};
use super::value::{Element, Known, Symbolic, axes_or_all, broadcast, is_tracked, small_count};
use tensor::DType;

/// The broadcast dims of the listed inputs that are present.
pub fn broadcast_inputs<'a>(c: &Context<'_, 'a>, inputs: impl IntoIterator<Item = usize>) -> Option<Vec<Int<'a>>> {
    let mut present = inputs.into_iter().filter(|&index| c.has(index));
    present.try_fold(Vec::new(), |dims, index| Some(broadcast(&dims, c.dims(index)?)))
}

pub fn elementwise<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let dims = broadcast_inputs(c, 0..c.node.inputs.len())?;
    Some(Symbolic { elements: elements(c, &dims), dims })
}

fn elements<'a>(c: &Context<'_, 'a>, dims: &[Int<'a>]) -> Option<(DType, Vec<Element<'a>>)> {
    let (op, count) = (c.node.op_type.as_str(), small_count(dims)?);
    let present = (0..c.node.inputs.len()).filter(|&index| c.has(index));
    let inputs: Vec<_> = present.map(|index| c.input(index)?.broadcast_to(dims.to_vec()).elements).collect();
    let dtype = inputs.iter().skip(usize::from(op == "Where")).flatten().next()?.0;
    let is_test = matches!(op, "Equal" | "Less" | "LessOrEqual" | "Greater" | "GreaterOrEqual");
    let element = |position: usize| {
        let operands = inputs.iter().map(|input| input.as_ref().map(|(_, elements)| elements[position]));
        if dtype.is_float() {
            let operands: Vec<_> = operands.map(|operand| operand?.float()).collect::<Option<_>>()?;
            return rounded(float_operation(op, &operands)?, dtype);
        }
        let from_data = || c.algebra().unknown(if dtype == DType::Bool { Interval::new(0, 1) } else { Interval::ALL });
        let operands: Vec<_> =
            operands.map(|operand| operand.map_or(Some(from_data()), Element::int)).collect::<Option<_>>()?;
        Some(Element::Int(int_operation(c, &operands, dtype)?))
    };
    Some((if is_test { DType::Bool } else { dtype }, (0..count).map(element).collect::<Option<_>>()?))
}

fn int_operation<'a>(c: &Context<'_, 'a>, operands: &[Int<'a>], dtype: DType) -> Option<Int<'a>> {
    let is_positive = |difference: Int<'a>| difference.max(0).min(1);
    let is_zero = |x: Int<'a>| match x.range.contains(0) {
        true if x.fixed().is_none() => c.constant(1).up_to(),
        zero => c.constant(zero.into()),
    };
    let wrapped = |result: Int<'a>| wrapped(c.algebra(), result, dtype);
    Some(match (c.node.op_type.as_str(), operands) {
        ("Add", &[a, b]) => wrapped(a + b),
        ("Sub", &[a, b]) => wrapped(a - b),
        ("Mul", &[a, b]) => wrapped(a * b),
        ("Neg", &[a]) => wrapped(-a),
        ("Abs", &[a]) => wrapped(a.max(-a).at_least(0)),
        ("Div", &[a, b]) if b.range.low >= 0 => truncated_quotient(a, b),
        ("Div", &[a, b]) if b.range.high <= 0 => wrapped(-truncated_quotient(a, -b)),
        ("Mod", &[a, b]) if b.range.low >= 0 && (a.range.low >= 0 || !c.flag("fmod", false)?) => {
            (a - a.div_floor(b) * b).at_least(0).at_most(b - 1)
        }
        ("Relu", &[a]) => a.max(0),
        ("Max" | "Or", _) => operands.iter().copied().reduce(Int::max)?,
        ("Min" | "And", _) => operands.iter().copied().reduce(Int::min)?,
        ("Clip", &[a, low, high]) => a.max(low).min(high),
        ("Clip", &[a, limit]) if c.has(1) => a.max(limit),
        ("Clip", &[a, limit]) => a.min(limit),
        ("Not", &[a]) => is_zero(a),
        ("Equal", &[a, b]) => is_zero(a - b),
        ("Xor", &[a, b]) => is_zero(is_zero(a - b)),
        ("Less", &[a, b]) | ("Greater", &[b, a]) => is_positive(b - a),
        ("LessOrEqual", &[a, b]) | ("GreaterOrEqual", &[b, a]) => is_positive(b - a + 1),
        ("Where", &[condition, a, b]) => condition.fixed().map_or(a.either(b), |truth| if truth == 0 { b } else { a }),
        _ => return None,
    })
}

fn truncated_quotient<'a>(dividend: Int<'a>, divisor: Int<'a>) -> Int<'a> {
    dividend.max(0).div_floor(divisor) - (-dividend).max(0).div_floor(divisor)
}

/// Nothing is known of a result that may not fit its type. No size comes near the limits of int64, so only a constant
/// that does can overflow it.
fn wrapped<'a>(algebra: &'a Algebra, int: Int<'a>, dtype: DType) -> Int<'a> {
    let (bits, Interval { low, high }) = (8 * dtype.size(), int.range);
    let fits = match dtype {
        DType::I64 => low == high || (low < 1 << 62 && high > -(1 << 62)),
        DType::I8 | DType::I16 | DType::I32 => low >= -(1 << (bits - 1)) && high < 1 << (bits - 1),
        _ => low >= 0 && high < 1 << bits,
    };
    if fits { int } else { algebra.unknown(Interval::ALL) }
}

/// Each operation is monotonic in each operand, and so is its rounding, so the extremes lie at the corners.
fn float_operation(op: &str, operands: &[(f64, f64)]) -> Option<(f64, f64)> {
    let corners = |(a, b): (f64, f64), (c, d): (f64, f64), apply: fn(f64, f64) -> f64| {
        let all = [apply(a, c), apply(a, d), apply(b, c), apply(b, d)];
        let extreme = |pick: fn(f64, f64) -> f64| all.into_iter().reduce(pick);
        extreme(f64::min).zip(extreme(f64::max)).filter(|_| !all.iter().any(|corner| corner.is_nan()))
    };
    match (op, operands) {
        ("Add", &[a, b]) => corners(a, b, |a, b| a + b),
        ("Sub", &[a, b]) => corners(a, b, |a, b| a - b),
        ("Mul", &[a, b]) => corners(a, b, |a, b| a * b),
        ("Div", &[a, b]) if b.0 > 0.0 || b.1 < 0.0 => corners(a, b, |a, b| a / b),
        ("Max", &[a, b]) => corners(a, b, f64::max),
        ("Min", &[a, b]) => corners(a, b, f64::min),
        ("Neg", &[(low, high)]) => Some((-high, -low)),
        ("Floor", &[(low, high)]) => Some((low.floor(), high.floor())),
        ("Ceil", &[(low, high)]) => Some((low.ceil(), high.ceil())),
        ("Round", &[(low, high)]) => Some((low.round_ties_even(), high.round_ties_even())),
        ("Sqrt", &[(low, high)]) if low >= 0.0 => Some((low.sqrt(), high.sqrt())),
        ("Reciprocal", &[(low, high)]) if low > 0.0 => Some((high.recip(), low.recip())),
        _ => None,
    }
}

fn rounded<'a>((low, high): (f64, f64), dtype: DType) -> Option<Element<'a>> {
    let round = |end: f64| if dtype == DType::F32 { f64::from(end as f32) } else { end };
    Some(Element::Float(round(low), round(high)))
}

/// The ends of an integer's interval, as floats.
pub fn float_ends(int: Int<'_>) -> (f64, f64) {
    let end = |end: i128| if end.abs() == INFINITY { f64::INFINITY.copysign(end as f64) } else { end as f64 };
    (end(int.range.low), end(int.range.high))
}

/// The integer that a float between these ends is truncated to.
pub fn truncated(algebra: &Algebra, (low, high): (f64, f64)) -> Int<'_> {
    algebra.unknown(if low <= high { Interval::new(low as i128, high as i128) } else { Interval::ALL })
}

pub fn cast<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let input = c.input(0)?;
    let elements = || {
        let to = match c.node.is("Cast") {
            true => DType::from_onnx(c.int("to", 0)?).ok().filter(|&to| is_tracked(to))?,
            false => c.input(1)?.elements.as_ref()?.0,
        };
        let convert = |element: &Element<'a>| match *element {
            Element::Int(int) if to.is_float() => rounded(float_ends(int), to),
            Element::Float(low, high) if to.is_float() => rounded((low, high), to),
            Element::Int(int) if to == DType::Bool => Some(Element::Int(int.max(-int).at_least(0).min(1))),
            Element::Float(..) if to == DType::Bool => None,
            Element::Int(int) => Some(Element::Int(wrapped(c.algebra(), int, to))),
            Element::Float(low, high) => {
                Some(Element::Int(wrapped(c.algebra(), truncated(c.algebra(), (low, high)), to)))
            }
        };
        Some((to, input.elements.as_ref()?.1.iter().map(convert).collect::<Option<_>>()?))
    };
    Some(Symbolic { dims: input.dims.clone(), elements: elements() })
}

pub fn reduce<'a>(c: &Context<'_, 'a>) -> Known<'a> {
    let (input, keeps) = (c.input(0)?, c.flag("keepdims", true)?);
    let axes = if c.node.op_type.starts_with("Arg") { Some(vec![c.int("axis", 0)?]) } else { c.fixed_list(1, "axes") };
    let Some(axes) = axes else {
        return keeps.then(|| Symbolic::new(input.dims.iter().map(|dim| dim.either(c.constant(1))).collect()));
    };
    if axes.is_empty() && c.flag("noop_with_empty_axes", false)? {
        return Some(Symbolic::new(input.dims.clone()));
    }
    let axes = axes_or_all(&axes, input.dims.len())?;
    let kept = |(axis, &dim)| if axes.contains(&axis) { keeps.then(|| c.constant(1)) } else { Some(dim) };
    let dims: Vec<_> = input.dims.iter().enumerate().filter_map(kept).collect();
    let elements = || {
        let (dtype, elements) = input.elements.as_ref().filter(|_| small_count(&dims) == Some(1))?;
        let ints = elements.iter().map(|element| element.int()).collect::<Option<Vec<_>>>()?.into_iter();
        let total = match c.node.op_type.as_str() {
            "ReduceProd" => ints.reduce(|a, b| a * b),
            "ReduceSum" => ints.reduce(|a, b| a + b),
            "ReduceMax" => ints.reduce(Int::max),
            "ReduceMin" => ints.reduce(Int::min),
            _ => None,
        };
        Some((*dtype, vec![Element::Int(wrapped(c.algebra(), total?, *dtype))]))
    };
    Some(Symbolic { elements: elements(), dims })
}
