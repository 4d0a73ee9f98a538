//! The element-wise operators after a convolution or product: folded into its weights, or run on its results.

use kernels::fused::{Arithmetic, Function, FusedOp, Source};
use ops::simd::PostOps;

use super::elementwise::ElementwiseRun;
use super::matcher::Matcher;

pub struct Epilogue {
    /// The layer's node, and those after it.
    pub members: Vec<usize>,
    /// For each column; applied to the weights.
    pub scales: Vec<f32>,
    pub post_ops: PostOps,
}

/// The dims of an operand, beside those of the result, as `(along the rows, along the columns)`.
fn split_dims(operand: &[usize], result: &[usize], axis: usize) -> (Vec<usize>, usize) {
    let mut dims: Vec<usize> =
        std::iter::repeat_n(1, result.len() - operand.len()).chain(operand.iter().copied()).collect();
    let columns = dims.remove(axis);
    (dims, columns)
}

impl Epilogue {
    /// Gathers the operators after a layer whose columns are `axis`. `exact` keeps every rounding as written. The
    /// weights may be scaled if their largest magnitude is given.
    pub fn after(
        matcher: &mut Matcher<'_>,
        layer: usize,
        axis: usize,
        bias: Option<Vec<f32>>,
        exact: bool,
        largest_weight: Option<f32>,
    ) -> Self {
        let output = matcher.nodes[layer].outputs[0];
        let dims = matcher.dims(output).to_vec();
        let all_rows = split_dims(&dims, &dims, axis).0;
        let admits = |operand: &[usize]| {
            let rows = (operand.len() <= dims.len()).then(|| split_dims(operand, &dims, axis).0);
            rows.is_some_and(|rows| rows == all_rows || rows.iter().all(|&dim| dim == 1))
        };
        let ElementwiseRun { mut members, fused, .. } = ElementwiseRun::starting_at(output).grow(matcher, &admits);
        members.push(layer);
        let mut epilogue = Self { members, scales: vec![1.0; dims[axis]], post_ops: PostOps { bias, fused } };
        if !exact && !epilogue.post_ops.fused.ops.contains(&FusedOp::Apply(Function::Round)) {
            epilogue.merge_affine_ops();
            while epilogue.fold_first_op(matcher, &dims, axis, largest_weight).is_some() {}
        }
        epilogue
    }

    fn merge_affine_ops(&mut self) {
        // A reciprocal could tip a quotient that is later floored or compared. That is harmless only for a power of
        // two, and inside a gated activation such as GELU or hard swish.
        let gated = self.post_ops.fused.ops.contains(&FusedOp::Save);
        let invertible = |value: f32| value.recip().is_normal() && (gated || value.to_bits() << 9 == 0);
        let mut merged = Vec::new();
        for op in self.post_ops.fused.ops.drain(..) {
            let op = match op {
                FusedOp::Combine(Arithmetic::Divide, Source::Scalar(value)) if invertible(value) => {
                    FusedOp::Affine(value.recip(), 0.0)
                }
                op => op,
            };
            match (merged.last_mut(), op) {
                (Some(FusedOp::Affine(scale, shift)), FusedOp::Affine(by, plus)) if (*scale * by).is_normal() => {
                    (*scale, *shift) = (*scale * by, *shift * by + plus);
                }
                (_, FusedOp::Affine(1.0, 0.0)) => {}
                _ => merged.push(op),
            }
        }
        self.post_ops.fused.ops = merged;
    }

    fn fold_first_op(
        &mut self,
        matcher: &Matcher<'_>,
        dims: &[usize],
        axis: usize,
        largest_weight: Option<f32>,
    ) -> Option<()> {
        let columns = self.scales.len();
        let per_column = |index: usize| {
            let tensor = matcher.floats(self.post_ops.fused.operands[index])?;
            (tensor.ty().count() == columns && split_dims(tensor.dims(), dims, axis).1 == columns)
                .then(|| tensor.data::<f32>())
        };
        let factors: Vec<(f32, f32)> = match *self.post_ops.fused.ops.first()? {
            FusedOp::Affine(scale, shift) => vec![(scale, shift); columns],
            FusedOp::Combine(Arithmetic::Add, Source::Operand(index)) => {
                per_column(index)?.iter().map(|&shift| (1.0, shift)).collect()
            }
            FusedOp::Combine(Arithmetic::Subtract, Source::Operand(index)) => {
                per_column(index)?.iter().map(|&shift| (1.0, -shift)).collect()
            }
            FusedOp::Combine(Arithmetic::Multiply, Source::Operand(index)) => {
                per_column(index)?.iter().map(|&scale| (scale, 0.0)).collect()
            }
            _ => return None,
        };
        let stays_finite = |(column, &(scale, shift)): (usize, &(f32, f32))| {
            let fits = |largest: f32| (largest * (self.scales[column] * scale)).is_finite();
            let bias = self.post_ops.bias.as_ref().map_or(0.0, |bias| bias[column]);
            (scale == 1.0 || largest_weight.is_some_and(fits)) && (bias * scale + shift).is_finite()
        };
        factors.iter().enumerate().all(stays_finite).then_some(())?;
        let bias = self.post_ops.bias.get_or_insert_with(|| vec![0.0; columns]);
        for (column, (scale, shift)) in factors.into_iter().enumerate() {
            (self.scales[column], bias[column]) = (self.scales[column] * scale, bias[column] * scale + shift);
        }
        self.post_ops.fused.ops.remove(0);
        Some(())
    }
}
