//! Expresses an operator through other operators, which are then folded, fused and tuned like any in the graph.

use super::registry::{self, LATEST_OPSET, Operator};
use super::{Attributes, Body, Call, Kernel, Operand, evaluate};
use tensor::{DType, Error, ErrorKind, Result, Tensor, TensorType};

/// A value in an expansion. The call's inputs come first, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term(pub usize);

pub struct RecipeNode {
    pub operator: &'static Operator,
    pub opset: i64,
    pub attributes: Attributes,
    pub inputs: Vec<Option<Term>>,
    pub outputs: Vec<Term>,
}

/// A finished expansion.
pub struct Recipe {
    pub terms: Vec<Option<Operand>>,
    pub nodes: Vec<RecipeNode>,
    pub results: Vec<Term>,
}

/// Small constants, such as shapes and axes, are computed on the spot so that later nodes can read them.
const EAGER_BYTES: usize = 1024;

pub struct Expansion {
    call_inputs: usize,
    recipe: Recipe,
}

impl Expansion {
    pub fn new(call: &Call<'_>) -> Self {
        let recipe = Recipe { terms: call.inputs.to_vec(), nodes: Vec::new(), results: Vec::new() };
        Self { call_inputs: call.inputs.len(), recipe }
    }

    pub fn optional(&self, index: usize) -> Option<Term> {
        (index < self.call_inputs && self.recipe.terms[index].is_some()).then_some(Term(index))
    }

    pub fn input(&self, index: usize) -> Result<Term> {
        self.optional(index).ok_or_else(|| Error::invalid(format!("input {index} is missing")))
    }

    pub fn ty(&self, term: Term) -> &TensorType {
        &self.recipe.terms[term.0].as_ref().expect("a term always has an operand").ty
    }

    fn term(&mut self, operand: impl Into<Operand>) -> Term {
        self.recipe.terms.push(Some(operand.into()));
        Term(self.recipe.terms.len() - 1)
    }

    pub fn constant(&mut self, tensor: Tensor) -> Term {
        self.term(tensor)
    }

    /// A scalar of the element type of `like`.
    pub fn scalar(&mut self, like: Term, value: f64) -> Result<Term> {
        Ok(self.term(Tensor::scalar(self.ty(like).dtype, value)?))
    }

    /// The sum of `term` and an input that may be left out.
    pub fn plus_input(&mut self, term: Term, index: usize) -> Result<Term> {
        self.optional(index).map_or(Ok(term), |addend| self.apply("Add", &[term, addend]))
    }

    pub fn ints(&mut self, list: impl IntoIterator<Item = i64>) -> Term {
        self.term(Tensor::vector(list.into_iter().collect()))
    }

    pub fn apply(&mut self, op_type: &'static str, inputs: &[Term]) -> Result<Term> {
        self.apply_with(op_type, inputs, Attributes::default())
    }

    pub fn apply_with(&mut self, op_type: &'static str, inputs: &[Term], attributes: Attributes) -> Result<Term> {
        Ok(self.node(op_type, inputs.iter().copied().map(Some).collect(), attributes, 1)?[0])
    }

    pub fn reshape(&mut self, term: Term, dims: &[usize]) -> Result<Term> {
        let shape = self.ints(dims.iter().map(|&dim| dim as i64));
        self.apply_with("Reshape", &[term, shape], Attributes::default().with("allowzero", 1))
    }

    pub fn transpose(&mut self, term: Term, order: &[usize]) -> Result<Term> {
        let order: Vec<i64> = order.iter().map(|&axis| axis as i64).collect();
        self.apply_with("Transpose", &[term], Attributes::default().with("perm", order))
    }

    pub fn cast(&mut self, term: Term, dtype: DType) -> Result<Term> {
        if self.ty(term).dtype == dtype {
            return Ok(term);
        }
        self.apply_with("Cast", &[term], Attributes::default().with("to", i64::from(dtype.to_onnx())))
    }

    /// A node of the latest opset with optional inputs or several outputs. Its shapes must not depend on data.
    pub fn node(
        &mut self,
        op_type: &'static str,
        inputs: Vec<Option<Term>>,
        attributes: Attributes,
        outputs: usize,
    ) -> Result<Vec<Term>> {
        self.call(registry::require("", op_type)?, LATEST_OPSET, inputs, attributes, outputs)
    }

    pub(super) fn call(
        &mut self,
        operator: &'static Operator,
        opset: i64,
        inputs: Vec<Option<Term>>,
        attributes: Attributes,
        outputs: usize,
    ) -> Result<Vec<Term>> {
        let operands: Vec<_> = inputs.iter().map(|term| self.recipe.terms[term.as_ref()?.0].clone()).collect();
        let call = Call { opset, attributes: &attributes, inputs: &operands, outputs };
        let kernel = operator.prepare(&call).map_err(|error| self.blame(error, operator.name, &inputs))?;
        if matches!(kernel.body, Body::Dynamic(_)) {
            return Err(Error::unsupported(format!("{} is not supported on these types", operator.name)));
        }
        let small = |ty: &TensorType| ty.bytes() <= EAGER_BYTES;
        let constant = operands.iter().flatten().all(|operand| operand.value.is_some() && small(&operand.ty));
        if constant && !operator.is_random() && kernel.outputs.iter().all(small) {
            return Ok(evaluate(kernel, &operands)?.into_iter().map(|tensor| self.term(tensor)).collect());
        }
        let outputs: Vec<_> = kernel.outputs.into_iter().take(outputs).map(|ty| self.term(ty)).collect();
        self.recipe.nodes.push(RecipeNode { operator, opset, attributes, inputs, outputs: outputs.clone() });
        Ok(outputs)
    }

    /// Restates an inner node's error in terms of the expanded call's own inputs.
    fn blame(&self, error: Error, op_type: &str, inputs: &[Option<Term>]) -> Error {
        let kind = match error.kind {
            ErrorKind::NeedsValue(index) => {
                let unknown = inputs[index].and_then(|term| self.unknown_source(term));
                unknown.map_or(ErrorKind::Unsupported, ErrorKind::NeedsValue)
            }
            kind => kind,
        };
        Error { kind, ..error }.within(format_args!("in its {op_type} step"))
    }

    /// An input of the expanded call, with no known value, that `term` is computed from.
    fn unknown_source(&self, term: Term) -> Option<usize> {
        if term.0 < self.call_inputs {
            return self.recipe.terms[term.0].as_ref()?.value.is_none().then_some(term.0);
        }
        let producer = self.recipe.nodes.iter().find(|node| node.outputs.contains(&term))?;
        producer.inputs.iter().flatten().find_map(|&input| self.unknown_source(input))
    }

    pub fn finish(mut self, results: &[Term]) -> Result<Kernel> {
        let outputs = results.iter().map(|&term| self.ty(term).clone()).collect();
        self.recipe.results = results.to_vec();
        Ok(Kernel::of(outputs, Body::Composite(self.recipe)))
    }
}
