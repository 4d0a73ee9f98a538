//! Loop and Scan, both restated as a [`Repetition`].

use super::repetition::{Repetition, Trips};
use super::stacking::Stacking;
use super::{Call, Closure, own_inputs, subgraph};
use crate::{Program, Settings};
use graph::Attributes;
use graph::frontend::LATEST_OPSET;
use graph::sequences::{JOINED_AXES, LOOP_CONTROLS};
use graph::{Graph, Node, Subgraph, Value, ValueId};
use ops::Kernel;
use tensor::ensure;
use tensor::{DType, Error, Result, Tensor, TensorType};

/// The opset in which Scan lost its batch axis.
const UNBATCHED_SCAN: i64 = 9;

pub fn check_loop(node: &Node) -> Result<()> {
    let body = subgraph(node, "body")?;
    let carried = node.inputs.len().saturating_sub(LOOP_CONTROLS);
    let (taken, made, listed) = (own_inputs(body), body.graph.outputs.len(), node.outputs.len());
    ensure!(taken == LOOP_CONTROLS + carried, "the body has {taken} inputs for {carried} carried values");
    ensure!(
        made > carried.max(listed),
        "the body has {made} outputs for {carried} carried values and {listed} results"
    );
    let joined = node.attributes.ints(JOINED_AXES)?.unwrap_or_default();
    ensure!(joined.len() < made - carried, "'{JOINED_AXES}' has more entries than the body has outputs");
    Ok(())
}

pub(super) fn prepare_loop(node: &Node, call: &Call<'_>, settings: &Settings) -> Result<Kernel> {
    for (position, name, dtype) in [(0, "trip count", DType::I64), (1, "condition", DType::Bool)] {
        if let Some(given) = call.input(position).ok().filter(|_| position < node.inputs.len()) {
            ensure!(given.dtype == dtype && given.count() == 1, "the {name} must be one {dtype}, not {given}");
        }
    }
    let Closure { mut graph, captured } = Closure::of(node, "body", call)?;
    let counter = control_type(&graph, graph.inputs[0], DType::I64);
    // The body only ever runs while its condition holds.
    let going = graph.inputs.remove(1);
    let truth = Tensor::scalar(DType::Bool, 1.0)?.viewed_as(control_type(&graph, going, DType::Bool))?;
    graph.values[going.0].constant = Some(truth);
    let condition = graph.outputs.remove(0);
    let conditional = !is_always_true(&graph, condition);

    let carried: Vec<usize> = (LOOP_CONTROLS..node.inputs.len()).collect();
    let joined = node.attributes.ints(JOINED_AXES)?.unwrap_or_default();
    let mut stackings = vec![Stacking::default(); graph.outputs.len() - carried.len() - joined.len()];
    stackings.extend(joined.iter().map(|&axis| Stacking { axis, joined: true, reversed: false }));
    graph.outputs.extend(conditional.then_some(condition));

    let present = |position: usize| node.inputs.get(position).is_some_and(Option::is_some);
    let trips = Trips::Given { count: present(0), condition: present(1) }.resolved(call);
    let program = Program::nested(graph, settings);
    Repetition { program, trips, counter, carried, captured, stackings, conditional }.into_kernel(call)
}

/// Exporters declare the counter and the condition as scalars or as vectors of one.
fn control_type(body: &Graph, input: ValueId, dtype: DType) -> TensorType {
    let declared = body.value(input).declared.as_ref().and_then(|declared| declared.dims.as_ref());
    TensorType::new(dtype, if declared.is_some_and(|dims| dims.len() == 1) { &[1] } else { &[] })
}

fn is_always_true(body: &Graph, mut value: ValueId) -> bool {
    for node in body.nodes.iter().rev() {
        let to_bool = || node.attributes.int("to").is_ok_and(|to| to == Some(DType::Bool.to_onnx().into()));
        if let ([Some(source)], true) = (&node.inputs[..], node.outputs == [Some(value)])
            && (node.is("Identity") || node.is("Cast") && to_bool())
        {
            value = *source;
        }
    }
    body.value(value).constant.as_ref().is_some_and(|constant| constant.bytes() == [1])
}

/// How a Scan's inputs divide: the position of the first state, and of the first scanned input.
fn scan_inputs(node: &Node) -> Result<(usize, usize)> {
    let first_state = usize::from(node.opset < UNBATCHED_SCAN);
    let scanned = node.attributes.required("num_scan_inputs", Attributes::int)?;
    let given = node.inputs.len().saturating_sub(first_state);
    ensure!((1..=given as i64).contains(&scanned), "num_scan_inputs is {scanned}, but the node has {given} inputs");
    Ok((first_state, node.inputs.len() - scanned as usize))
}

pub fn check_scan(node: &Node) -> Result<()> {
    let body = subgraph(node, "body")?;
    let (first_state, first_scanned) = scan_inputs(node)?;
    if node.inputs[..first_state].iter().any(Option::is_some) {
        return Err(Error::unsupported("sequence_lens is not supported"));
    }
    let (given, states) = (node.inputs.len() - first_state, first_scanned - first_state);
    let (taken, made, listed) = (own_inputs(body), body.graph.outputs.len(), node.outputs.len());
    ensure!(taken == given, "the body has {taken} inputs, but the node has {given}");
    ensure!(made >= states.max(listed), "the body has {made} outputs for {states} states and {listed} results");
    Ok(())
}

/// A list attribute with an entry for each of `count` tensors; zeros when absent.
fn per_tensor(attributes: &Attributes, name: &str, count: usize) -> Result<Vec<i64>> {
    let list = attributes.ints(name)?.map_or_else(|| vec![0; count], <[i64]>::to_vec);
    ensure!(list.len() == count, "'{name}' must have {count} entries, not {}", list.len());
    Ok(list)
}

/// The body gets a counter and the whole of each scanned input, from which it gathers its own slice.
pub(super) fn prepare_scan(node: &Node, call: &Call<'_>, settings: &Settings) -> Result<Kernel> {
    let (first_state, first_scanned) = scan_inputs(node)?;
    let Closure { mut graph, mut captured } = Closure::of(node, "body", call)?;
    let mut carried: Vec<usize> = (first_state..first_scanned).collect();
    let mut attributes = &node.attributes;
    let along_batches = Attributes::default();
    if node.opset < UNBATCHED_SCAN {
        graph = scanning_one_batch(node, graph, captured.len())?;
        (carried, attributes) = (Vec::new(), &along_batches);
    }
    let scanned: Vec<usize> = (first_state + carried.len()..node.inputs.len()).collect();
    let axes = per_tensor(attributes, "scan_input_axes", scanned.len())?;
    let directions = per_tensor(attributes, "scan_input_directions", scanned.len())?;

    let inner_nodes = std::mem::take(&mut graph.nodes);
    let (forward, backward) = (graph.add_value(Value::default()), graph.add_value(Value::default()));
    let last = graph.add_constant("", Tensor::scalar(DType::I64, -1.0)?);
    graph.nodes.push(helper(node, "Sub", &[last, forward], &[backward]));
    let first = call.input(scanned[0])?;
    let length = first.dims[first.axis(axes[0])?];
    for (entry, &position) in scanned.iter().enumerate() {
        let ty = call.input(position)?;
        ensure!(ty.dims[ty.axis(axes[entry])?] == length, "{first} and {ty} differ in length along their scanned axes");
        let whole = graph.add_value(Value::default());
        let slice = std::mem::replace(&mut graph.inputs[carried.len() + entry], whole);
        let index = if directions[entry] == 0 { forward } else { backward };
        let attributes = Attributes::default().with("axis", axes[entry]);
        graph.nodes.push(Node { attributes, ..helper(node, "Gather", &[whole, index], &[slice]) });
    }
    graph.nodes.extend(inner_nodes);
    graph.inputs.insert(0, forward);
    captured.splice(0..0, scanned);

    let stacked = graph.outputs.len() - carried.len();
    let axes = per_tensor(attributes, "scan_output_axes", stacked)?;
    let directions = per_tensor(attributes, "scan_output_directions", stacked)?;
    let stacking = |(axis, direction): (i64, i64)| Stacking { axis, reversed: direction != 0, joined: false };
    let stackings = axes.into_iter().zip(directions).map(stacking).collect();
    let (program, counter) = (Program::nested(graph, settings), TensorType::new(DType::I64, &[]));
    let trips = Trips::Known(length);
    Repetition { program, trips, counter, carried, captured, stackings, conditional: false }.into_kernel(call)
}

fn helper(scan: &Node, op_type: &str, inputs: &[ValueId], outputs: &[ValueId]) -> Node {
    let listed = |ids: &[ValueId]| ids.iter().copied().map(Some).collect();
    let (name, op_type) = (scan.name.clone(), op_type.to_owned());
    Node { name, op_type, opset: LATEST_OPSET, inputs: listed(inputs), outputs: listed(outputs), ..Node::default() }
}

/// Opset 8's Scan is a scan over the batch axis of all its inputs, whose body is today's Scan.
fn scanning_one_batch(node: &Node, body: Graph, captures: usize) -> Result<Graph> {
    let mut graph = Graph::default();
    let mut fresh = |count: usize| (0..count).map(|_| graph.add_value(Value::default())).collect::<Vec<_>>();
    let (inputs, outputs) = (fresh(body.inputs.len()), fresh(body.outputs.len()));
    let (own, captures) = inputs.split_at(inputs.len() - captures);
    let mut attributes = node.attributes.clone();
    if let Some(directions) = node.attributes.ints("directions")? {
        attributes = attributes.with("scan_input_directions", directions.to_vec());
    }
    let subgraphs = vec![Subgraph { role: "body".to_owned(), graph: body, captures: captures.to_vec() }];
    let nodes = vec![Node { attributes, subgraphs, ..helper(node, "Scan", own, &outputs) }];
    Ok(Graph { nodes, inputs, outputs, ..graph })
}
