//! If, Loop and Scan: kernels that run a subgraph as a [`Program`] of its own.
//!
//! Such a kernel is static wherever its shapes can be proved. The subgraph's tensors then lie in the kernel's
//! workspace, and its weights count as the kernel's.
//!
//! Subgraphs nest, so this module, `program`, `specialize` and `settings` import each other.

mod branch;
mod loops;
mod repetition;
mod stacking;

pub use branch::{add_deferred_branch, taken_branch};

use crate::compiled::Plan;
use crate::observer::Run;
use crate::settings::Settings;
use graph::{Graph, Node, Resolver, Subgraph};
use ops::engine::RunContext;
use ops::{Builder, Io, Kernel, Op, Value};
use tensor::{Error, Result, Tensor, TensorType};

/// The control-flow operators, with the settings that their subgraphs are planned under.
pub struct ControlFlow<'a>(pub &'a Settings);

pub fn is_control_flow(node: &Node) -> bool {
    ["If", "Loop", "Scan"].iter().any(|op_type| node.is(op_type))
}

impl Resolver for ControlFlow<'_> {
    fn check(&self, node: &Node) -> Result<()> {
        match node.op_type.as_str() {
            "If" => branch::check(node),
            "Loop" => loops::check_loop(node),
            _ => loops::check_scan(node),
        }
    }

    fn translate(&self, b: &mut Builder, node: &Node, inputs: &[Option<Value>]) -> Result<Vec<Value>> {
        self.check(node)?;
        let call = &Call { b, inputs };
        let kernel = match node.op_type.as_str() {
            "If" => branch::prepare(node, call, self.0),
            "Loop" => loops::prepare_loop(node, call, self.0),
            _ => loops::prepare_scan(node, call, self.0),
        }?;
        self.add(b, node, inputs, kernel)
    }

    /// A loop may never end, and only a run can be aborted, so nothing that holds one is folded.
    fn is_pure(&self, node: &Node) -> bool {
        let mut inner = node.subgraphs.iter().flat_map(|subgraph| &subgraph.graph.nodes);
        !node.is("Loop") && inner.all(|inner| self.0.is_pure(inner))
    }
}

impl ControlFlow<'_> {
    /// Captures that are constants have been copied into the subgraphs, so the kernel does not read them.
    fn add(&self, b: &mut Builder, node: &Node, inputs: &[Option<Value>], kernel: Kernel) -> Result<Vec<Value>> {
        let call = Call { b, inputs };
        let kernel =
            kernel.not_reading((node.inputs.len()..inputs.len()).filter(|&position| call.known(position).is_some()));
        b.add_many(
            Op::Other("subgraph"),
            inputs.iter().copied(),
            if self.is_pure(node) { kernel } else { kernel.impure() },
        )
    }
}

/// A node's inputs, followed by the values that its subgraphs capture.
struct Call<'a> {
    b: &'a Builder,
    inputs: &'a [Option<Value>],
}

impl<'a> Call<'a> {
    fn value(&self, position: usize) -> Result<Value> {
        self.inputs
            .get(position)
            .copied()
            .flatten()
            .ok_or_else(|| Error::invalid(format!("input {position} is missing")))
    }

    fn input(&self, position: usize) -> Result<&'a TensorType> {
        Ok(self.b.ty(self.value(position)?))
    }

    fn known(&self, position: usize) -> Option<&'a Tensor> {
        self.b.known((*self.inputs.get(position)?)?)
    }
}

fn subgraph<'a>(node: &'a Node, role: &str) -> Result<&'a Subgraph> {
    let found = node.subgraphs.iter().find(|subgraph| subgraph.role == role);
    found.ok_or_else(|| Error::invalid(format!("attribute '{role}' is missing")))
}

/// How many inputs a subgraph has besides its captures.
fn own_inputs(subgraph: &Subgraph) -> usize {
    subgraph.graph.inputs.len() - subgraph.captures.len()
}

/// A copy of a subgraph in which the captures whose values are known have become constants.
struct Closure {
    graph: Graph,
    /// The positions, among the kernel's inputs, of the graph's last inputs.
    captured: Vec<usize>,
}

impl Closure {
    fn of(node: &Node, role: &str, call: &Call<'_>) -> Result<Self> {
        let source = subgraph(node, role)?;
        let earlier = node.subgraphs.iter().take_while(|subgraph| subgraph.role != role);
        let first = node.inputs.len() + earlier.map(|subgraph| subgraph.captures.len()).sum::<usize>();
        let mut closure = Self { graph: source.graph.clone(), captured: Vec::new() };
        for (position, input) in (first..).zip(closure.graph.inputs.split_off(own_inputs(source))) {
            match call.known(position) {
                Some(value) => closure.graph.values[input.0].constant = Some(value.clone()),
                None => {
                    closure.graph.inputs.push(input);
                    closure.captured.push(position);
                }
            }
        }
        Ok(closure)
    }
}

fn types_at(call: &Call<'_>, positions: &[usize]) -> Result<Vec<TensorType>> {
    positions.iter().map(|&position| call.input(position).cloned()).collect()
}

fn copies_at(io: &Io<'_>, positions: &[usize]) -> Result<Vec<Tensor>> {
    positions.iter().map(|&position| Tensor::copy_of(io.tensor(position))).collect()
}

fn run_within<'a>(io: &Io<'a>) -> Run<'a> {
    Run { context: RunContext { workers: io.workers, control: io.control }, observer: None }
}

/// Makes an inner plan's weights the kernel's own, so that they are sized, placed and packed with the model's.
fn with_weights_of(kernel: Kernel, plan: &Plan) -> Kernel {
    plan.shared_packings().into_iter().fold(kernel, Kernel::with_packing)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::{Program, weight_bytes};
    use graph::{Value, ValueId};
    use ops::engine::RunControl;
    use tensor::{DType, ErrorKind};

    const LEN: usize = 1000;

    /// A Loop with no count and no condition, whose body adds a weight to what it carries.
    fn endless() -> Program {
        let graph_of = |values: usize, nodes: Vec<Node>, inputs: &[usize], outputs: &[usize]| {
            let ids = |list: &[usize]| list.iter().copied().map(ValueId).collect();
            let values = vec![Value::default(); values];
            Graph { values, nodes, inputs: ids(inputs), outputs: ids(outputs), ..Graph::default() }
        };
        let node = |op_type: &str, inputs: &[Option<usize>], output: usize| {
            let (inputs, outputs) = (inputs.iter().map(|id| id.map(ValueId)).collect(), vec![Some(ValueId(output))]);
            Node { op_type: op_type.into(), opset: 17, inputs, outputs, ..Node::default() }
        };
        let mut body = graph_of(4, vec![node("Add", &[Some(2), Some(4)], 3)], &[0, 1, 2], &[1, 3]);
        body.add_constant("weight", Tensor::vector((0..LEN as i64).collect()));
        let subgraphs = vec![Subgraph { role: "body".into(), graph: body, captures: Vec::new() }];
        let only = Node { subgraphs, ..node("Loop", &[None, None, Some(0)], 1) };
        Program::new(graph_of(2, vec![only], &[0], &[1]), Settings::default()).unwrap()
    }

    #[test]
    fn an_endless_loop_can_be_stopped() {
        struct CountedControl(AtomicUsize);
        impl RunControl for CountedControl {
            fn check(&self) -> Result<()> {
                let goes_on = self.0.fetch_add(1, Ordering::Relaxed) < 100;
                if goes_on { Ok(()) } else { Err(Error::new(ErrorKind::Stopped, "enough")) }
            }
        }
        let run = Run {
            context: RunContext { control: &CountedControl(AtomicUsize::new(0)), ..RunContext::default() },
            observer: None,
        };
        let outcome = endless().evaluate(&[Tensor::vector(vec![0i64; LEN]).view()], &run);
        assert_eq!(outcome.unwrap_err().kind, ErrorKind::Stopped);
    }

    #[test]
    fn a_bodys_weights_count_as_the_models() {
        let ty = TensorType::new(DType::I64, &[LEN]);
        let plan = endless().plan(std::slice::from_ref(&ty)).unwrap();
        assert!(weight_bytes(&[plan]) >= ty.bytes());
    }
}
