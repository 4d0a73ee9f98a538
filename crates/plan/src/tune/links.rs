//! Reads a run of element-wise operators as the links of a chain.
//!
//! One value may be saved beside the running one. That is enough for SiLU, GELU, hard swish and their like in any
//! decomposed form, with no pattern for each.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::matcher::Matcher;
use crate::typed::{Id, Item};
use kernels::chain::{Arithmetic, Function, Link, MAX_OPERANDS, Source};
use tensor::Tensor;

const MAX_MEMBERS: usize = 24;

/// Adding it changes nothing, not even the sign of a zero.
const NO_SHIFT: f32 = -0.0;

#[derive(Clone)]
pub struct Links {
    pub members: Vec<usize>,
    pub links: Vec<Link>,
    pub operands: Vec<Id>,
    /// The value that the links so far compute.
    pub result: Id,
    /// The saved value, and how many of its reads are still to come.
    saved: Option<(Id, usize)>,
}

impl Links {
    pub fn starting_at(result: Id) -> Self {
        Self { members: Vec::new(), links: Vec::new(), operands: Vec::new(), result, saved: None }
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
        let readers = matcher.private_readers(self.result)?;
        let next = *readers.first()?;
        let later_reads = readers.iter().filter(|&&reader| reader != next).count();
        if later_reads > 0 {
            self.saved.replace((self.result, later_reads)).is_none().then_some(())?;
            self.links.push(Link::Save);
        }
        self.take(matcher, next, admits)
    }

    /// Adds an item that reads the running value.
    pub fn take(
        &mut self,
        matcher: &mut Matcher<'_>,
        position: usize,
        admits: &dyn Fn(&[usize]) -> bool,
    ) -> Option<()> {
        let item = &matcher.items[position];
        let output = *item.outputs.first()?;
        if !matcher.is_free(position) || item.outputs.len() > 1 || matcher.dims(output) != matcher.dims(self.result) {
            return None;
        }
        let first_operand = self.operands.len();
        match item.op {
            "Add" | "Sub" | "Mul" | "Div" | "PRelu" => self.binary(matcher, item)?,
            "Max" | "Min" => {
                let bound = matcher.scalar(item.beside(self.result)?).filter(|bound| !bound.is_nan())?;
                self.links.push(Link::Clamp(if item.op == "Max" {
                    [bound, f32::INFINITY]
                } else {
                    [f32::NEG_INFINITY, bound]
                }));
            }
            _ if item.input(0) != Some(self.result) => return None,
            "BatchNormalization" => self.batch_norm(matcher, item)?,
            _ => {
                let links =
                    unary(matcher, item).filter(|links| self.saved.is_none() || !links.contains(&Link::Save))?;
                self.links.extend(links);
            }
        }
        let admitted = self.operands[first_operand..].iter().all(|&id| admits(matcher.dims(id)));
        self.members.push(position);
        self.result = output;
        (admitted && self.operands.len() <= MAX_OPERANDS).then_some(())
    }

    fn operand(&mut self, id: Id) -> Source {
        self.operands.push(id);
        Source::Operand(self.operands.len() - 1)
    }

    fn binary(&mut self, matcher: &Matcher<'_>, item: &Item) -> Option<()> {
        let (other, first) = (item.beside(self.result)?, item.input(0) == Some(self.result));
        let arithmetic = match (item.op, first) {
            ("Add", _) => Arithmetic::Add,
            ("Mul", _) => Arithmetic::Multiply,
            ("Sub", true) => Arithmetic::Subtract,
            ("Sub", false) => Arithmetic::SubtractFrom,
            ("Div", true) => Arithmetic::Divide,
            ("Div", false) => Arithmetic::DivideInto,
            ("PRelu", true) => Arithmetic::Leak,
            _ => return None,
        };
        let source = match (self.saved, matcher.scalar(other)) {
            _ if other == self.result => Source::Running,
            (Some((saved, reads)), _) if saved == other => {
                self.saved = (reads > 1).then_some((saved, reads - 1));
                Source::Saved
            }
            (_, Some(value)) => Source::Scalar(value),
            _ => self.operand(other),
        };
        self.links.push(match (arithmetic, source) {
            (Arithmetic::Add, Source::Scalar(value)) => Link::Affine(1.0, value),
            (Arithmetic::Subtract, Source::Scalar(value)) => Link::Affine(1.0, -value),
            (Arithmetic::SubtractFrom, Source::Scalar(value)) => Link::Affine(-1.0, value),
            (Arithmetic::Multiply, Source::Scalar(value)) => Link::Affine(value, NO_SHIFT),
            _ => Link::Combine(arithmetic, source),
        });
        Some(())
    }

    fn batch_norm(&mut self, matcher: &mut Matcher<'_>, item: &Item) -> Option<()> {
        let dims = matcher.dims(self.result);
        let channels = *dims.get(1)?;
        let parameter =
            |index| Some(matcher.floats(item.input(index)?)?.data::<f32>()).filter(|values| values.len() == channels);
        let [scale, bias, mean, variance] = [parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?];
        let epsilon = item
            .attributes
            .float_or("epsilon", 1e-5)
            .ok()
            .filter(|_| item.attributes.flag_or("training_mode", false).is_ok_and(|on| !on))?;
        let gains: Vec<f32> =
            scale.iter().zip(variance).map(|(scale, variance)| scale / (variance + epsilon).sqrt()).collect();
        let shifts: Vec<f32> = (0..channels).map(|channel| bias[channel] - mean[channel] * gains[channel]).collect();
        let per_channel: Vec<usize> = [channels].into_iter().chain(dims[2..].iter().map(|_| 1)).collect();
        for (arithmetic, values) in [(Arithmetic::Multiply, gains), (Arithmetic::Add, shifts)] {
            let source = self.operand(matcher.typed.add(Tensor::new(&per_channel, values)));
            self.links.push(Link::Combine(arithmetic, source));
        }
        Some(())
    }
}

fn unary(matcher: &Matcher<'_>, item: &Item) -> Option<Vec<Link>> {
    use Link::{Affine, Apply, Clamp, Combine, Save};
    const TIMES_SAVED: Link = Combine(Arithmetic::Multiply, Source::Saved);
    const SQUARED: Link = Combine(Arithmetic::Multiply, Source::Running);
    let attribute = |name, default| item.attributes.float_or(name, default).ok();
    let bound =
        |index, name, default| item.input(index).map_or_else(|| attribute(name, default), |id| matcher.scalar(id));
    Some(match item.op {
        "Relu" => vec![Clamp([0.0, f32::INFINITY])],
        "Clip" => {
            let bounds = [bound(1, "min", f32::MIN)?, bound(2, "max", f32::MAX)?];
            vec![Clamp(Some(bounds).filter(|bounds| bounds.iter().all(|bound| !bound.is_nan()))?)]
        }
        "Sigmoid" => vec![Apply(Function::Sigmoid)],
        "Tanh" => vec![Apply(Function::Tanh)],
        "Erf" => vec![Apply(Function::Erf)],
        "Exp" => vec![Apply(Function::Exp)],
        "Abs" => vec![Apply(Function::Abs)],
        "Round" => vec![Apply(Function::Round)],
        "Neg" => vec![Affine(-1.0, NO_SHIFT)],
        "Reciprocal" => vec![Combine(Arithmetic::DivideInto, Source::Scalar(1.0))],
        "LeakyRelu" => vec![Combine(Arithmetic::Leak, Source::Scalar(attribute("alpha", 0.01)?))],
        "HardSigmoid" => vec![Affine(attribute("alpha", 0.2)?, attribute("beta", 0.5)?), Clamp([0.0, 1.0])],
        "HardSwish" => vec![Save, Affine(1.0 / 6.0, 0.5), Clamp([0.0, 1.0]), TIMES_SAVED],
        "Swish" => vec![Save, Affine(attribute("alpha", 1.0)?, NO_SHIFT), Apply(Function::Sigmoid), TIMES_SAVED],
        "Gelu" if item.attributes.text_or("approximate", "none").ok()? == "none" => {
            vec![Save, Apply(Function::NormalCdf), TIMES_SAVED]
        }
        "Gelu" => {
            // 0.5 * (1 + tanh(u)) is the sigmoid of 2u.
            let slope = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
            vec![Save, SQUARED, Affine(0.044715 * slope, slope), TIMES_SAVED, Apply(Function::Sigmoid), TIMES_SAVED]
        }
        "Pow" => match matcher.scalar(item.input(1)?)? {
            2.0 => vec![SQUARED],
            3.0 => vec![Save, SQUARED, TIMES_SAVED],
            _ => return None,
        },
        _ => return None,
    })
}
