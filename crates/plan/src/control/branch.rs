//! If. Where the condition is known while planning, the planner inlines the branch instead if it can.

use std::sync::Arc;

use super::{Call, Closure, ControlFlow, own_inputs, run_within, subgraph, types_at, with_weights_of};
use crate::{Plan, Program, Settings};
use graph::{Node, Subgraph};
use ops::{Builder, Io, Kernel, Value};
use tensor::ensure;
use tensor::{Buffer, DType, ErrorKind, Frame, Result, TensorRef};

/// Indexed by the condition.
const ROLES: [&str; 2] = ["else_branch", "then_branch"];

pub fn check(node: &Node) -> Result<()> {
    ensure!(matches!(node.inputs[..], [Some(_)]), "the node must have one input, its condition");
    for role in ROLES {
        let branch = subgraph(node, role)?;
        ensure!(own_inputs(branch) == 0, "{role} must have no inputs");
        let (made, listed) = (branch.graph.outputs.len(), node.outputs.len());
        ensure!(made == listed, "the node lists {listed} outputs, but {role} has {made}");
    }
    Ok(())
}

fn choice(condition: TensorRef<'_>) -> usize {
    usize::from(condition.bytes[0] != 0)
}

/// The branch that runs, if the condition is known.
pub fn taken_branch<'a>(b: &Builder, node: &'a Node, inputs: &[Option<Value>]) -> Result<Option<&'a Subgraph>> {
    check(node)?;
    let call = Call { b, inputs };
    let condition = call.input(0)?;
    ensure!(
        condition.dtype == DType::Bool && condition.count() == 1,
        "the condition must be one bool, not {condition}"
    );
    call.known(0).map(|condition| subgraph(node, ROLES[choice(condition.view())])).transpose()
}

/// A branch whose shapes are all known.
struct Planned {
    role: String,
    plan: Arc<Plan>,
    captured: Vec<usize>,
}

impl Planned {
    fn of(node: &Node, role: &str, call: &Call<'_>, settings: &Settings) -> Result<Option<Self>> {
        let Closure { graph, captured } = Closure::of(node, role, call)?;
        let planned = Program::nested(graph, settings).plan(&types_at(call, &captured)?);
        let plan = planned.map_err(|error| error.within(role))?;
        Ok(plan.outputs().is_some().then(|| Self { role: role.to_owned(), plan, captured }))
    }

    fn run(&self, io: &mut Io<'_>) -> Result<()> {
        let mut frame = Frame::default();
        self.captured.iter().for_each(|&position| frame.push(Buffer::from(io.tensor(position).bytes)));
        (0..self.plan.output_types.len()).for_each(|index| frame.push(Buffer::from(io.tensor_mut(index).bytes)));
        frame.push(Buffer::from(io.remaining_scratch::<u8>()));
        self.plan.run_steps(&mut frame, &run_within(io)).map(drop).map_err(|error| error.within(&self.role))
    }
}

pub(super) fn prepare(node: &Node, call: &Call<'_>, settings: &Settings) -> Result<Kernel> {
    if let Some(Subgraph { role, .. }) = taken_branch(call.b, node, call.inputs)? {
        return match Planned::of(node, role, call, settings)? {
            Some(only) => Ok(choosing(vec![only])),
            None => planned_when_run(node, role, call, settings),
        };
    }
    match ROLES.map(|role| Planned::of(node, role, call, settings)) {
        [Ok(Some(no)), Ok(Some(yes))] if no.plan.outputs() == yes.plan.outputs() => Ok(choosing(vec![no, yes])),
        [Err(_), Err(error)] => Err(error),
        [Err(error), _] | [_, Err(error)] if error.kind != ErrorKind::Invalid => Err(error),
        // The condition decides the shapes, and a branch that does not suit them fails only when it is taken.
        _ => Err(call.b.contents(call.value(0)?).expect_err("a known condition was handled above")),
    }
}

/// `branches` is both, in the order of [`ROLES`], or the only one that can be taken.
fn choosing(branches: Vec<Planned>) -> Kernel {
    let plans: Vec<Arc<Plan>> = branches.iter().map(|branch| branch.plan.clone()).collect();
    let work_bytes = plans.iter().map(|plan| plan.work_bytes()).max().unwrap_or(0);
    let outputs = plans[0].output_types.clone();
    let kernel = Kernel::new(outputs, move |io| branches[choice(io.tensor(0)) % branches.len()].run(io));
    plans.iter().fold(kernel.with_scratch(work_bytes), |kernel, plan| with_weights_of(kernel, plan))
}

/// Runs the branch `role`, in which a shape depends on data.
fn planned_when_run(node: &Node, role: &str, call: &Call<'_>, settings: &Settings) -> Result<Kernel> {
    let Closure { graph, captured } = Closure::of(node, role, call)?;
    let (program, role) = (Program::nested(graph, settings), role.to_owned());
    Ok(Kernel::dynamic(move |io| {
        let inputs: Vec<_> = captured.iter().map(|&position| io.tensor(position)).collect();
        program.evaluate(&inputs, &run_within(io)).map_err(|error| error.within(&role))
    }))
}

/// Adds an If whose condition is known, but whose branch could not be inlined.
pub fn add_deferred_branch(
    b: &mut Builder,
    node: &Node,
    role: &str,
    inputs: &[Option<Value>],
    settings: &Settings,
) -> Result<Vec<Value>> {
    let kernel = planned_when_run(node, role, &Call { b, inputs }, settings)?;
    ControlFlow(settings).add(b, node, inputs, kernel)
}
