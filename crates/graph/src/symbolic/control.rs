//! If, Loop and Scan.

use super::context::Context;
use super::integer::Int;
use super::interval::Interval;
use super::value::{Known, Symbolic, axis_in};
use crate::ir::{Graph, Subgraph, ValueId};
use crate::sequences::{JOINED_AXES, LOOP_CONTROLS};
use tensor::DType;

fn subgraph<'c>(c: &Context<'c, '_>, role: &str) -> Option<&'c Subgraph> {
    c.node.subgraphs.iter().find(|subgraph| subgraph.role == role)
}

fn call<'a>(c: &Context<'_, 'a>, subgraph: &Subgraph, mut inputs: Vec<Known<'a>>) -> Vec<Known<'a>> {
    inputs.extend(subgraph.captures.iter().map(|id| c.values[id.0].clone()));
    c.algebra().conditionally(|| c.inference.graph(&subgraph.graph, inputs, &[]))
}

pub fn branch<'a>(c: &Context<'_, 'a>) -> Option<Vec<Known<'a>>> {
    let results = |role| Some(call(c, subgraph(c, role)?, Vec::new()));
    if let Some(truth) = c.scalar(0).fixed() {
        return results(if truth == 0 { "else_branch" } else { "then_branch" });
    }
    let both = results("then_branch")?.into_iter().zip(results("else_branch")?);
    Some(both.map(|(one, other)| c.inference.either(one, other)).collect())
}

/// The shapes that hold on every trip of a loop body.
struct Invariant<'a> {
    initial: Vec<Known<'a>>,
    /// The carried values at the start of a trip.
    states: Vec<Known<'a>>,
    /// All the body's outputs.
    results: Vec<Known<'a>>,
}

impl<'a> Invariant<'a> {
    /// Starts from the initial dims, and makes each one that a trip changes an unknown, until no other changes. `trip`
    /// gives the body's outputs, with the carried values first.
    fn find(
        c: &Context<'_, 'a>,
        inputs: std::ops::Range<usize>,
        trip: impl Fn(&[Known<'a>]) -> Vec<Known<'a>>,
    ) -> Option<Self> {
        let initial: Vec<_> = inputs.map(|index| Some(Symbolic::new(c.dims(index)?.to_vec()))).collect();
        let mut states = initial.clone();
        loop {
            let results = trip(&states);
            let mut is_stable = true;
            for ((state, first), next) in states.iter_mut().zip(&initial).zip(results.get(..initial.len())?) {
                let (Some(now), Some(first)) = (state.as_mut(), first) else { continue };
                let Some(next) = next.as_ref().filter(|next| next.dims.len() == now.dims.len()) else {
                    (*state, is_stable) = (next.as_ref().and_then(|_| c.inference.varying_rank()), false);
                    continue;
                };
                for ((dim, first), next) in now.dims.iter_mut().zip(&first.dims).zip(&next.dims) {
                    if dim == first && dim != next {
                        (*dim, is_stable) = (c.any_size(), false);
                    }
                }
            }
            if is_stable {
                return Some(Self { initial, states, results });
            }
        }
    }

    /// The carried values after the last trip. A dim is bounded by what a trip gives, or by how much a trip adds.
    fn finals(&self, c: &Context<'_, 'a>, trips: Int<'a>) -> Vec<Known<'a>> {
        let last = |((first, state), next): ((&Known<'a>, &Known<'a>), &Known<'a>)| {
            let dims = first.as_ref()?.dims.iter().zip(&state.as_ref()?.dims).zip(&next.as_ref()?.dims);
            let dim = |((&first, &state), &next): ((&Int<'a>, &Int<'a>), &Int<'a>)| {
                let grown = first.range.plus((next - state).range.times(trips.range));
                let given = if trips.range.low > 0 { next.range } else { next.range.hull(first.range) };
                if state == first { first } else { c.algebra().unknown(given.intersection(grown)) }
            };
            Some(Symbolic::new(dims.map(dim).collect()))
        };
        self.initial.iter().zip(&self.states).zip(&self.results).map(last).collect()
    }
}

/// Stacks the body's `output` of each trip along a new axis. With no trips, the declared dims may be used.
fn stacked<'a>(
    c: &Context<'_, 'a>,
    body: &Graph,
    output: ValueId,
    piece: &Known<'a>,
    trips: Int<'a>,
    axis: i64,
) -> Known<'a> {
    let mut dims = piece.as_ref()?.dims.clone();
    let declared = body.value(output).declared.as_ref().and_then(|declared| declared.dims.as_ref());
    for (dim, declared) in dims.iter_mut().zip(declared.into_iter().flatten()).filter(|_| trips.range.low == 0) {
        *dim = dim.either(c.constant(declared.fixed().unwrap_or(0) as i64));
    }
    dims.insert(axis_in(axis, dims.len() + 1)?, trips);
    Some(Symbolic::new(dims))
}

pub fn repeat<'a>(c: &Context<'_, 'a>) -> Option<Vec<Known<'a>>> {
    let body = subgraph(c, "body")?;
    let limit = if c.has(0) { c.scalar(0).max(0) } else { c.any_size() };
    // Exporters declare the counter and the condition as scalars or as vectors of one.
    let control = |position: usize, dtype: DType, value: Int<'a>| {
        let declared = body.graph.value(*body.graph.inputs.get(position)?).declared.as_ref();
        let is_vector = declared.and_then(|declared| declared.dims.as_ref()).is_some_and(|dims| dims.len() == 1);
        Some(Symbolic::of_ints(vec![c.constant(1); usize::from(is_vector)], dtype, &[value]))
    };
    let controls = [control(0, DType::I64, (limit - 1).up_to()), control(1, DType::Bool, c.constant(1))];
    let invariant = Invariant::find(c, LOOP_CONTROLS..c.node.inputs.len(), |states| {
        let mut results = call(c, body, [&controls, states].concat());
        let condition = results.len().min(1);
        results.rotate_left(condition);
        results
    })?;
    let (condition, results) = invariant.results.split_last()?;
    let goes_on = condition.as_ref().and_then(|condition| condition.elements.as_ref()?.1.first()?.int()?.fixed());
    let starts = !c.has(1) || c.scalar(1).fixed() == Some(1);
    let trips = match starts && goes_on == Some(1) {
        true => limit,
        false => c.algebra().unknown(Interval::new(limit.range.low.min(starts.into()), limit.range.high)),
    };

    let (mut outputs, joined) = (invariant.finals(c, trips), c.attribute_list(JOINED_AXES)?);
    let first_joined = results.len().checked_sub(joined.len())?;
    for (index, piece) in results.iter().enumerate().skip(outputs.len()) {
        let join = |axis: i64| {
            let mut dims = piece.as_ref()?.dims.clone();
            let axis = axis_in(axis, dims.len())?;
            dims[axis] = c.algebra().unknown(dims[axis].range.times(trips.range));
            Some(Symbolic::new(dims))
        };
        outputs.push(match index.checked_sub(first_joined) {
            Some(entry) => join(joined[entry]),
            None => stacked(c, &body.graph, body.graph.outputs[1 + index], piece, trips, 0),
        });
    }
    Some(outputs)
}

pub fn scan<'a>(c: &Context<'_, 'a>) -> Option<Vec<Known<'a>>> {
    // Opset 8's Scan has a batch axis, and no rule.
    let body = subgraph(c, "body").filter(|_| c.node.opset > 8)?;
    let states = c.node.inputs.len().checked_sub(usize::try_from(c.int("num_scan_inputs", 0)?).ok()?)?;
    let axis = |name, entry: usize| Some(c.attribute_list(name)?.get(entry).copied().unwrap_or(0));
    let (mut slices, mut lengths) = (Vec::new(), Vec::new());
    for index in states..c.node.inputs.len() {
        let mut dims = c.dims(index)?.to_vec();
        lengths.push(dims.remove(axis_in(axis("scan_input_axes", index - states)?, dims.len())?));
        slices.push(Some(Symbolic::new(dims)));
    }
    let trips = lengths.into_iter().reduce(Int::unified)?;
    let invariant = Invariant::find(c, 0..states, |states| call(c, body, [states, &slices].concat()))?;
    let mut outputs = invariant.finals(c, trips);
    for (index, piece) in invariant.results.iter().enumerate().skip(states) {
        let axis = axis("scan_output_axes", index - states)?;
        outputs.push(stacked(c, &body.graph, body.graph.outputs[index], piece, trips, axis));
    }
    Some(outputs)
}
