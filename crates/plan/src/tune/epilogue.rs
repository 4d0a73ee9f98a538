//! The element-wise operators after a convolution or product: folded into its weights, or run on its results.

use super::Emitter;
use super::links::Links;
use super::matcher::Matcher;
use super::placed::{Placed, with_innermost};
use crate::typed::Id;
use kernels::chain::{Arithmetic, Epilogue, Function, Link, Source, Steps};
use kernels::common_step;
use kernels::simd::MAX_LANES;
use ops::Packing;
use tensor::{Result, Tensor};

pub struct Tail {
    pub links: Links,
    /// The axis of the result that the layer's columns are.
    axis: usize,
    /// For each column; applied to the weights.
    pub scales: Vec<f32>,
    bias: Option<Vec<f32>>,
}

/// The dims of an operand, beside those of the result, as `(along the rows, along the columns)`.
fn split_dims(operand: &[usize], result: &[usize], axis: usize) -> (Vec<usize>, usize) {
    let mut dims: Vec<usize> =
        std::iter::repeat_n(1, result.len() - operand.len()).chain(operand.iter().copied()).collect();
    let columns = dims.remove(axis);
    (dims, columns)
}

impl Tail {
    /// Gathers what follows a layer. `exact` keeps every rounding as written. The weights may be scaled if their largest
    /// magnitude is given.
    pub fn after(
        matcher: &mut Matcher<'_>,
        output: Id,
        axis: usize,
        bias: Option<Vec<f32>>,
        exact: bool,
        largest_weight: Option<f32>,
    ) -> Self {
        let dims = matcher.dims(output).to_vec();
        let all_rows = split_dims(&dims, &dims, axis).0;
        let admits = |operand: &[usize]| {
            let rows = (operand.len() <= dims.len()).then(|| split_dims(operand, &dims, axis).0);
            rows.is_some_and(|rows| rows == all_rows || rows.iter().all(|&dim| dim == 1))
        };
        let links = Links::starting_at(output).grow(matcher, &admits);
        let mut tail = Self { links, axis, scales: vec![1.0; dims[axis]], bias };
        if !exact && !tail.links.links.contains(&Link::Apply(Function::Round)) {
            tail.merge_affine_links();
            while tail.fold_first_link(matcher, &dims, largest_weight).is_some() {}
        }
        tail
    }

    fn merge_affine_links(&mut self) {
        // A reciprocal could tip a quotient that is later floored or compared. That is harmless only for a power of
        // two, and inside a gated activation such as GELU or hard swish.
        let gated = self.links.links.contains(&Link::Save);
        let invertible = |value: f32| value.recip().is_normal() && (gated || value.to_bits() << 9 == 0);
        let mut merged = Vec::new();
        for link in self.links.links.drain(..) {
            let link = match link {
                Link::Combine(Arithmetic::Divide, Source::Scalar(value)) if invertible(value) => {
                    Link::Affine(value.recip(), 0.0)
                }
                link => link,
            };
            match (merged.last_mut(), link) {
                (Some(Link::Affine(scale, shift)), Link::Affine(by, plus)) if (*scale * by).is_normal() => {
                    (*scale, *shift) = (*scale * by, *shift * by + plus);
                }
                (_, Link::Affine(1.0, 0.0)) => {}
                _ => merged.push(link),
            }
        }
        self.links.links = merged;
    }

    fn fold_first_link(&mut self, matcher: &Matcher<'_>, dims: &[usize], largest_weight: Option<f32>) -> Option<()> {
        let columns = self.scales.len();
        let per_column = |index: usize| {
            let tensor = matcher.floats(self.links.operands[index])?;
            (tensor.ty().count() == columns && split_dims(tensor.dims(), dims, self.axis).1 == columns)
                .then(|| tensor.data::<f32>())
        };
        let factors: Vec<(f32, f32)> = match *self.links.links.first()? {
            Link::Affine(scale, shift) => vec![(scale, shift); columns],
            Link::Combine(Arithmetic::Add, Source::Operand(index)) => {
                per_column(index)?.iter().map(|&shift| (1.0, shift)).collect()
            }
            Link::Combine(Arithmetic::Subtract, Source::Operand(index)) => {
                per_column(index)?.iter().map(|&shift| (1.0, -shift)).collect()
            }
            Link::Combine(Arithmetic::Multiply, Source::Operand(index)) => {
                per_column(index)?.iter().map(|&scale| (scale, 0.0)).collect()
            }
            _ => return None,
        };
        let stays_finite = |(column, &(scale, shift)): (usize, &(f32, f32))| {
            let fits = |largest: f32| (largest * (self.scales[column] * scale)).is_finite();
            let bias = self.bias.as_ref().map_or(0.0, |bias| bias[column]);
            (scale == 1.0 || largest_weight.is_some_and(fits)) && (bias * scale + shift).is_finite()
        };
        factors.iter().enumerate().all(stays_finite).then_some(())?;
        let bias = self.bias.get_or_insert_with(|| vec![0.0; columns]);
        for (column, (scale, shift)) in factors.into_iter().enumerate() {
            (self.scales[column], bias[column]) = (self.scales[column] * scale, bias[column] * scale + shift);
        }
        self.links.links.remove(0);
        Some(())
    }

    /// The links that are left, with their operands in an order that the layer can read.
    pub fn bind(&self, emitter: &mut Emitter) -> Result<(Epilogue, Vec<Placed>)> {
        let dims = emitter.typed.ty(self.links.result).dims.clone();
        let order = with_innermost(dims.len(), self.axis);
        let steps_of = |placed: &Placed| {
            let grid = placed.broadcast(&dims).transposed(&order);
            let (&column, rows) = grid.steps.split_last()?;
            Some(Steps { row: common_step(&grid.dims[..rows.len()], rows)?, column }).filter(|_| column <= 1)
        };
        let (mut links, mut steps, mut operands) = (self.links.links.clone(), Vec::new(), Vec::new());
        for link in &mut links {
            let Link::Combine(_, Source::Operand(index)) = link else { continue };
            let mut placed = emitter.place(self.links.operands[*index]).at_rank(dims.len());
            if steps_of(&placed).is_none() {
                placed = emitter.arranged(&placed, &order)?;
            }
            *index = operands.len();
            steps.push(steps_of(&placed).expect("the operand's dims were admitted"));
            operands.push(placed);
        }
        Ok((Epilogue::new(links, steps), operands))
    }

    /// The bias, padded as the kernels need it.
    pub fn packed_bias(&self) -> Option<Packing> {
        self.bias.as_ref().map(|bias| Packing::verbatim(&Tensor::vector([bias, &[0.0; MAX_LANES][..]].concat())))
    }
}
