//! Einstein summation, as transposes, sums and matrix products taken from left to right.

use std::collections::BTreeMap;

use tensor::{DType, Dims, Error, Result, ensure};

use super::matmul::matmul;
use crate::elementwise::{cast, mul};
use crate::engine::{Builder, Value};
use crate::movement::{permute, reshape, slice_by};
use crate::op::Cut;
use crate::reduction::{Reduction, reduce};
use crate::util::product;

/// Sorts as the implicit output is ordered: the axes of the ellipsis first, then the letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// Counted back from the end of the ellipsis, as broadcasting aligns axes.
    Ellipsis(isize),
    Letter(char),
}

/// A value and the labels of its axes.
struct Factor {
    value: Value,
    labels: Vec<Label>,
}

struct Contraction<'a> {
    b: &'a mut Builder,
    sizes: BTreeMap<Label, usize>,
}

/// `ellipsis_rank` gives the number of axes under the ellipsis, from the number of letters.
fn parse(subscripts: &str, ellipsis_rank: impl Fn(usize) -> usize) -> Result<Vec<Label>> {
    let (before, after) = subscripts.split_once("...").unwrap_or((subscripts, ""));
    let only_letters = before.chars().chain(after.chars()).all(|letter| letter.is_ascii_alphabetic());
    ensure!(only_letters, "the subscripts '{subscripts}' must be letters and at most one ellipsis");
    let hidden = if before.len() < subscripts.len() { ellipsis_rank(before.len() + after.len()) } else { 0 };
    let ellipsis = (-(hidden as isize)..0).map(Label::Ellipsis);
    Ok(before.chars().map(Label::Letter).chain(ellipsis).chain(after.chars().map(Label::Letter)).collect())
}

fn output_labels(stated: Option<&str>, inputs: &[Vec<Label>], sizes: &BTreeMap<Label, usize>) -> Result<Vec<Label>> {
    let hidden = |label: &Label| matches!(label, Label::Ellipsis(_));
    let Some(stated) = stated else {
        let once = |label: &Label| inputs.iter().flatten().filter(|other| *other == label).count() == 1;
        return Ok(sizes.keys().copied().filter(|label| hidden(label) || once(label)).collect());
    };
    let labels = parse(stated, |_| sizes.keys().filter(|label| hidden(label)).count())?;
    let valid = labels.iter().enumerate().all(|(at, label)| sizes.contains_key(label) && !labels[..at].contains(label));
    ensure!(valid, "the output subscripts '{stated}' must be distinct, and appear among the inputs'");
    Ok(labels)
}

pub fn einsum(b: &mut Builder, equation: &str, operands: &[Value]) -> Result<Value> {
    let equation = equation.replace(' ', "");
    let (left, right) = equation.split_once("->").map_or((&*equation, None), |(left, right)| (left, Some(right)));
    let (count, dtype) = (operands.len(), b.shared_dtype(operands.iter().copied())?);
    ensure!(left.split(',').count() == count, "the equation '{equation}' is not for {count} input(s)");
    let (mut inputs, mut sizes) = (Vec::new(), BTreeMap::new());
    for (subscripts, ty) in left.split(',').zip(operands.iter().map(|&x| b.ty(x))) {
        let labels = parse(subscripts, |letters| ty.rank().saturating_sub(letters))?;
        ensure!(labels.len() == ty.rank(), "the subscripts '{subscripts}' do not fit {ty}");
        for (&label, &dim) in labels.iter().zip(&ty.dims) {
            let size = sizes.entry(label).or_insert(dim);
            ensure!(*size == dim || *size == 1 || dim == 1, "in '{equation}', {ty} has {dim} where another has {size}");
            *size = if dim == 1 { *size } else { dim };
        }
        inputs.push(labels);
    }
    let output = output_labels(right, &inputs, &sizes)?;
    let mut contraction = Contraction { b, sizes };
    let working = if dtype.is_integer() && dtype != DType::I32 { DType::I64 } else { dtype };
    let factors = operands.iter().zip(&inputs).map(|(&x, labels)| contraction.factor(x, labels, working));
    let factors = factors.collect::<Result<Vec<_>>>()?;
    let result = contraction.contract(factors, &output)?;
    cast(b, result, dtype)
}

impl Contraction<'_> {
    fn dims(&self, labels: &[Label]) -> Dims {
        labels.iter().map(|label| self.sizes[label]).collect()
    }

    /// Drops an input's axes of one element, which is all that broadcasting needs, and takes its diagonals.
    fn factor(&mut self, input: Value, labels: &[Label], dtype: DType) -> Result<Factor> {
        let kept = labels.iter().zip(&self.b.ty(input).dims).filter(|(_, dim)| **dim != 1);
        let mut labels: Vec<Label> = kept.map(|(label, _)| *label).collect();
        let mut value = cast(self.b, input, dtype)?;
        value = self.labelled(value, labels.clone())?.value;
        while let Some([first, second]) = repeated(&labels) {
            let others = (0..labels.len()).filter(|axis| ![first, second].contains(axis));
            let order: Dims = others.chain([first, second]).collect();
            labels = order[..order.len() - 1].iter().map(|&axis| labels[axis]).collect();
            let (mut dims, last) = (self.dims(&labels), labels.len() - 1);
            let side = dims[last];
            dims[last] = side * side;
            value = permute(self.b, value, &order)?;
            value = reshape(self.b, value, &dims)?;
            value = slice_by(self.b, value, Cut { axis: last, first: 0, len: side, step: side as isize + 1 })?;
        }
        Ok(Factor { value, labels })
    }

    fn contract(&mut self, factors: Vec<Factor>, output: &[Label]) -> Result<Value> {
        // The last factor that has a label, or one past the end for the output's.
        let numbered = factors.iter().map(|factor| &factor.labels[..]).chain([output]).enumerate();
        let last_use: BTreeMap<Label, usize> =
            numbered.flat_map(|(index, labels)| labels.iter().map(move |&label| (label, index))).collect();
        let mut result: Option<Factor> = None;
        for (index, factor) in factors.into_iter().enumerate() {
            let needed_later = |label: &Label| last_use[label] > index;
            let shared = |label: &Label| result.as_ref().is_some_and(|left| left.labels.contains(label));
            let factor = self.sum_all_but(factor, &|label| needed_later(label) || shared(label))?;
            result = Some(match result {
                Some(left) => self.multiply(&left, &factor, &needed_later)?,
                None => factor,
            });
        }
        let result = result.ok_or_else(|| Error::invalid("there is no input"))?;
        self.arrange(&result, output, &self.dims(output))
    }

    fn sum_all_but(&mut self, factor: Factor, keep: &dyn Fn(&Label) -> bool) -> Result<Factor> {
        let axes: Dims = (0..).zip(&factor.labels).filter(|(_, label)| !keep(label)).map(|(at, _)| at).collect();
        if axes.is_empty() {
            return Ok(factor);
        }
        let value = reduce(self.b, factor.value, Reduction::Sum, &axes)?;
        self.labelled(value, factor.labels.into_iter().filter(keep).collect())
    }

    fn multiply(&mut self, left: &Factor, right: &Factor, needed_later: &dyn Fn(&Label) -> bool) -> Result<Factor> {
        let (shared, rows): (Vec<Label>, Vec<Label>) = left.labels.iter().partition(|each| right.labels.contains(each));
        let (batch, summed): (Vec<Label>, Vec<Label>) = shared.iter().partition(|label| needed_later(label));
        let columns: Vec<Label> = right.labels.iter().copied().filter(|label| !shared.contains(label)).collect();
        let mut matrices = |factor: &Factor, down: &[Label], across: &[Label]| {
            let mut dims = self.dims(&batch);
            dims.extend([product(&self.dims(down)), product(&self.dims(across))]);
            self.arrange(factor, &[&batch, down, across].concat(), &dims)
        };
        let [x, y] = [matrices(left, &rows, &summed)?, matrices(right, &summed, &columns)?];
        let value = if summed.is_empty() { mul(self.b, x, y)? } else { matmul(self.b, x, y)? };
        self.labelled(value, [batch, rows, columns].concat())
    }

    /// Reshapes a value to the dims of `labels`.
    fn labelled(&mut self, value: Value, labels: Vec<Label>) -> Result<Factor> {
        let dims = self.dims(&labels);
        Ok(Factor { value: reshape(self.b, value, &dims)?, labels })
    }

    /// Puts a factor's axes in the order of `labels`, and views the result as `dims`.
    fn arrange(&mut self, factor: &Factor, labels: &[Label], dims: &[usize]) -> Result<Value> {
        let order: Dims = labels.iter().filter_map(|label| factor.labels.iter().position(|own| own == label)).collect();
        let value = permute(self.b, factor.value, &order)?;
        reshape(self.b, value, dims)
    }
}

fn repeated(labels: &[Label]) -> Option<[usize; 2]> {
    let earlier = |second: usize| labels[..second].iter().position(|label| *label == labels[second]);
    (0..labels.len()).find_map(|second| Some([earlier(second)?, second]))
}
