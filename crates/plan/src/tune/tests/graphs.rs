//! Builds graphs for tests, with every shape inferred as it goes.

use graph::{Graph, Node, Value, ValueId};
use ops::{Attributes, Call, Operand, registry};
use tensor::Tensor;

const OPSET: i64 = 21;

pub struct Builder {
    pub random: fastrand::Rng,
    graph: Graph,
    operands: Vec<Operand>,
    inputs: Vec<Tensor>,
}

pub fn attributes<const N: usize>(lists: [(&str, Vec<i64>); N]) -> Attributes {
    lists.into_iter().fold(Attributes::default(), |all, (name, list)| all.with(name, list))
}

impl Builder {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            graph: Graph::default(),
            operands: Vec::new(),
            inputs: Vec::new(),
        }
    }

    /// Every result that nothing reads becomes an output.
    pub fn finish(mut self) -> (Graph, Vec<Tensor>) {
        let read: Vec<_> = self.graph.nodes.iter().flat_map(Node::reads).collect();
        let made = self.graph.nodes.iter().flat_map(|node| node.outputs.iter().flatten());
        self.graph.outputs.extend(made.filter(|id| !read.contains(id)));
        (self.graph, self.inputs)
    }

    pub fn keep(&mut self, id: ValueId) {
        self.graph.outputs.push(id);
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn dims(&self, id: ValueId) -> Vec<usize> {
        self.operands[id.0].ty.dims.to_vec()
    }

    pub fn noise(&mut self, dims: &[usize], size: f32) -> Tensor {
        Tensor::new(dims, (0..dims.iter().product()).map(|_: usize| (self.random.f32() * 2.0 - 1.0) * size).collect())
    }

    fn value(&mut self, operand: Operand) -> ValueId {
        let constant = operand.value.clone();
        self.operands.push(operand);
        self.graph.add_value(Value { constant, ..Value::default() })
    }

    pub fn input(&mut self, dims: &[usize]) -> ValueId {
        let tensor = self.noise(dims, 1.0);
        let id = self.value(tensor.ty().clone().into());
        self.inputs.push(tensor);
        self.graph.inputs.push(id);
        id
    }

    pub fn constant(&mut self, tensor: Tensor) -> ValueId {
        self.value(tensor.into())
    }

    pub fn weights(&mut self, dims: &[usize], size: f32) -> ValueId {
        let tensor = self.noise(dims, size);
        self.constant(tensor)
    }

    pub fn scalar(&mut self, value: f32) -> ValueId {
        self.constant(Tensor::new(&[], vec![value]))
    }

    pub fn ints(&mut self, list: &[usize]) -> ValueId {
        self.constant(Tensor::vector(list.iter().map(|&item| item as i64).collect()))
    }

    pub fn apply(&mut self, op_type: &str, inputs: &[ValueId]) -> ValueId {
        self.apply_with(op_type, inputs, Attributes::default())
    }

    pub fn apply_with(&mut self, op_type: &str, inputs: &[ValueId], attributes: Attributes) -> ValueId {
        self.node(op_type, inputs.iter().copied().map(Some).collect(), attributes)
    }

    pub fn node(&mut self, op_type: &str, inputs: Vec<Option<ValueId>>, attributes: Attributes) -> ValueId {
        let operands: Vec<_> = inputs.iter().map(|id| Some(self.operands[id.as_ref()?.0].clone())).collect();
        let call = Call { opset: OPSET, attributes: &attributes, inputs: &operands, outputs: 1 };
        let kernel = registry::require("", op_type).and_then(|operator| operator.prepare(&call)).unwrap();
        let output = self.value(kernel.outputs[0].clone().into());
        let outputs = vec![Some(output)];
        self.graph.nodes.push(Node {
            op_type: op_type.into(),
            opset: OPSET,
            inputs,
            outputs,
            attributes,
            ..Node::default()
        });
        output
    }

    pub fn with_scalar(&mut self, op_type: &str, id: ValueId, value: f32) -> ValueId {
        let scalar = self.scalar(value);
        self.apply(op_type, &[id, scalar])
    }

    pub fn with_ints(&mut self, op_type: &str, id: ValueId, list: &[usize]) -> ValueId {
        let list = self.ints(list);
        self.apply(op_type, &[id, list])
    }

    pub fn transpose(&mut self, id: ValueId, order: &[usize]) -> ValueId {
        self.apply_with("Transpose", &[id], attributes([("perm", order.iter().map(|&axis| axis as i64).collect())]))
    }

    pub fn slice(&mut self, id: ValueId, axis: usize, start: usize, end: usize, step: usize) -> ValueId {
        let [start, end, axis, step] = [start, end, axis, step].map(|item| self.ints(&[item]));
        self.apply("Slice", &[id, start, end, axis, step])
    }

    pub fn concat(&mut self, parts: &[ValueId], axis: usize) -> ValueId {
        self.apply_with("Concat", parts, Attributes::default().with("axis", axis as i64))
    }
}
