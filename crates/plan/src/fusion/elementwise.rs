//! Reads a run of element-wise operators as fused operations.
//!
//! One value may be saved beside the running one. That is enough for SiLU, GELU, hard swish and their like in any
//! decomposed form, with no pattern for each.

use kernels::fused::{Arithmetic, FusedOp, MAX_OPERANDS, Source};
use ops::simd::{FusedOps, lower_fused};
use ops::{Op, Value};
use tensor::{DType, Tensor};

use super::matcher::{Group, Matcher};
use crate::typed::TypedNode;

const MAX_MEMBERS: usize = 24;

/// Takes a run that follows no layer, as a pass of its own.
pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let (node, cpu) = (&matcher.nodes[position], matcher.cpu);
    let is_full_size =
        |&value: &Value| matcher.dims(value) == matcher.dims(node.outputs[0]) && matcher.ty(value).dtype == DType::F32;
    let source = node.reads().take(2).find(is_full_size)?;
    let mut run = ElementwiseRun::starting_at(source);
    run.take(matcher, position, &|_| true)?;
    let ElementwiseRun { members, fused, .. } = run.grow(matcher, &|_| true);
    Some(matcher.group(position, members, move |lowering| lower_fused(lowering, cpu, source, fused)))
}

#[derive(Clone)]
pub struct ElementwiseRun {
    pub members: Vec<usize>,
    pub fused: FusedOps,
    /// The saved value, and how many of its reads are still to come.
    saved: Option<(Value, usize)>,
}

impl ElementwiseRun {
    pub fn starting_at(source: Value) -> Self {
        Self { members: Vec::new(), fused: FusedOps::none(source), saved: None }
    }

    /// Takes in as many following operators as it can. `admits` judges the dims of each operand.
    pub fn grow(mut self, matcher: &mut Matcher<'_>, admits: &dyn Fn(&[usize]) -> bool) -> Self {
        let mut complete = self.clone();
        while self.members.len() < MAX_MEMBERS && self.take_next(matcher, admits).is_some() {
            if self.saved.is_none() {
                complete = self.clone();
            }
        }
        complete
    }

    fn take_next(&mut self, matcher: &mut Matcher<'_>, admits: &dyn Fn(&[usize]) -> bool) -> Option<()> {
        let readers = matcher.private_readers(self.fused.result)?;
        let next = *readers.first()?;
        let later_reads = readers.iter().filter(|&&reader| reader != next).count();
        if later_reads > 0 {
            self.saved.replace((self.fused.result, later_reads)).is_none().then_some(())?;
            self.fused.ops.push(FusedOp::Save);
        }
        self.take(matcher, next, admits)
    }

    /// Adds a node that reads the running value.
    pub fn take(
        &mut self,
        matcher: &mut Matcher<'_>,
        position: usize,
        admits: &dyn Fn(&[usize]) -> bool,
    ) -> Option<()> {
        let node = &matcher.nodes[position];
        let output = *node.outputs.first()?;
        if !matcher.is_free(position) || matcher.dims(output) != matcher.dims(self.fused.result) {
            return None;
        }
        let first_operand = self.fused.operands.len();
        match node.op {
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::PRelu => self.binary(matcher, node)?,
            Op::Maximum | Op::Minimum => {
                let bound = matcher.scalar(node.beside(self.fused.result)?).filter(|bound| !bound.is_nan())?;
                self.fused.ops.push(FusedOp::Clamp(if node.op == Op::Maximum {
                    [bound, f32::INFINITY]
                } else {
                    [f32::NEG_INFINITY, bound]
                }));
            }
            _ if node.input(0) != Some(self.fused.result) => return None,
            Op::BatchNorm { epsilon } => self.batch_norm(matcher, node, epsilon)?,
            _ => {
                let ops = unary(matcher, node).filter(|ops| self.saved.is_none() || !ops.contains(&FusedOp::Save))?;
                self.fused.ops.extend(ops);
            }
        }
        let admitted = self.fused.operands[first_operand..].iter().all(|&value| admits(matcher.dims(value)));
        self.members.push(position);
        self.fused.result = output;
        (admitted && self.fused.operands.len() <= MAX_OPERANDS).then_some(())
    }

    fn operand(&mut self, value: Value) -> Source {
        self.fused.operands.push(value);
        Source::Operand(self.fused.operands.len() - 1)
    }

    fn binary(&mut self, matcher: &Matcher<'_>, node: &TypedNode) -> Option<()> {
        let (other, first) = (node.beside(self.fused.result)?, node.input(0) == Some(self.fused.result));
        let arithmetic = match (&node.op, first) {
            (Op::Add, _) => Arithmetic::Add,
            (Op::Mul, _) => Arithmetic::Multiply,
            (Op::Sub, true) => Arithmetic::Subtract,
            (Op::Sub, false) => Arithmetic::SubtractFrom,
            (Op::Div, true) => Arithmetic::Divide,
            (Op::Div, false) => Arithmetic::DivideInto,
            (Op::PRelu, true) => Arithmetic::Leak,
            _ => return None,
        };
        let source = match (self.saved, matcher.scalar(other)) {
            _ if other == self.fused.result => Source::Running,
            (Some((saved, reads)), _) if saved == other => {
                self.saved = (reads > 1).then_some((saved, reads - 1));
                Source::Saved
            }
            (_, Some(value)) => Source::Scalar(value),
            _ => self.operand(other),
        };
        self.fused.ops.push(match (arithmetic, source) {
            (Arithmetic::Add, Source::Scalar(value)) => FusedOp::Affine(1.0, value),
            (Arithmetic::Subtract, Source::Scalar(value)) => FusedOp::Affine(1.0, -value),
            (Arithmetic::SubtractFrom, Source::Scalar(value)) => FusedOp::Affine(-1.0, value),
            (Arithmetic::Multiply, Source::Scalar(value)) => FusedOp::scale(value),
            _ => FusedOp::Combine(arithmetic, source),
        });
        Some(())
    }

    fn batch_norm(&mut self, matcher: &mut Matcher<'_>, node: &TypedNode, epsilon: f32) -> Option<()> {
        let dims = matcher.dims(self.fused.result);
        let channels = *dims.get(1)?;
        let parameter =
            |index| Some(matcher.floats(node.input(index)?)?.data::<f32>()).filter(|values| values.len() == channels);
        let [scale, bias, mean, variance] = [parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?];
        let gains: Vec<f32> =
            scale.iter().zip(variance).map(|(scale, variance)| scale / (variance + epsilon).sqrt()).collect();
        let shifts: Vec<f32> = (0..channels).map(|channel| bias[channel] - mean[channel] * gains[channel]).collect();
        let per_channel: Vec<usize> = [channels].into_iter().chain(dims[2..].iter().map(|_| 1)).collect();
        for (arithmetic, values) in [(Arithmetic::Multiply, gains), (Arithmetic::Add, shifts)] {
            let source = self.operand(matcher.add_constant(Tensor::new(&per_channel, values)));
            self.fused.ops.push(FusedOp::Combine(arithmetic, source));
        }
        Some(())
    }
}

/// The operations for a node whose other inputs, if any, are constant scalars.
fn unary(matcher: &Matcher<'_>, node: &TypedNode) -> Option<Vec<FusedOp>> {
    let scalar = |position: usize| matcher.scalar(node.input(position)?).filter(|scalar| !scalar.is_nan());
    match node.op {
        Op::Clamp => Some(vec![FusedOp::Clamp([scalar(1)?, scalar(2)?])]),
        Op::Pow => match scalar(1)? {
            2.0 => Some(vec![FusedOp::SQUARE]),
            3.0 => Some(vec![FusedOp::Save, FusedOp::SQUARE, FusedOp::TIMES_SAVED]),
            _ => None,
        },
        _ => node.op.fused_form(),
    }
}
