//! The checks and the type promotion that element-wise operators share.

use ops::{Builder, Value};
use tensor::DType::{self, *};
use tensor::{Error, Result, ensure};

use crate::call::{Call, Input, Output, Scalar};
use crate::name::Name;
use crate::promotion::{ALL_TYPES, FLOATS, promote, promote_with_scalar, type_name};

/// An operand of an element-wise operator.
#[derive(Clone, Copy)]
pub(super) enum Term {
    Tensor(Input),
    Number(Scalar),
}

impl From<Input> for Term {
    fn from(tensor: Input) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Scalar> for Term {
    fn from(number: Scalar) -> Self {
        Self::Number(number)
    }
}

impl Term {
    fn name(self) -> Name {
        match self {
            Self::Tensor(Input { name, .. }) | Self::Number(Scalar { name, .. }) => name,
        }
    }
}

/// The types that an operator takes, and the type that it is given them in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rule {
    /// Every type. Bools are computed as the integers 0 and 1.
    Any,
    /// Like `Any`, but a scalar is rounded to a half, so that it can equal an element.
    Exact,
    /// Every type but bool.
    Numbers,
    /// Integers and bools.
    Integers,
    Floats,
    /// Every type. Integers and bools become float32.
    Real,
    /// Every type, as bools.
    Logical,
}

impl Rule {
    fn allowed(self) -> &'static [DType] {
        match self {
            Self::Any | Self::Exact | Self::Real | Self::Logical => ALL_TYPES,
            Self::Numbers => &[F32, F16, BF16, F64, I8, I16, I32, I64, U8, U16, U32, U64],
            Self::Integers => &[I8, I16, I32, I64, U8, U16, U32, U64, Bool],
            Self::Floats => FLOATS,
        }
    }

    /// Checks the types of the terms, at least one of which is a tensor, and returns the type that they promote to.
    pub(super) fn common_type(self, b: &Call, terms: &[Term]) -> Result<DType> {
        let mut common: Option<(Name, DType)> = None;
        for &term in terms {
            let Term::Tensor(x) = term else { continue };
            let dtype = b.expect_type(x, self.allowed())?;
            let (other, held) = common.unwrap_or((x.name, dtype));
            let both = promote(held, dtype).ok_or_else(|| {
                let (held, dtype) = (type_name(held), type_name(dtype));
                Error::invalid(format!("{other} is {held} and {} is {dtype}, which have no common type", x.name))
            })?;
            common = Some((x.name, both));
        }
        let (_, mut common) = common.expect("a term is a tensor");
        for term in terms {
            let Term::Number(Scalar { name, dtype, .. }) = *term else { continue };
            common = promote_with_scalar(common, dtype);
            ensure!(self.allowed().contains(&common), "{name} is {}, but it must be an integer", type_name(dtype));
        }
        Ok(match self {
            Self::Real if !common.is_float() => F32,
            Self::Logical => Bool,
            _ => common,
        })
    }
}

/// Converts the terms to their common type, calls the operator, and stores its result.
pub(super) fn apply<const N: usize>(
    b: &mut Call,
    rule: Rule,
    terms: [Term; N],
    out: Output,
    operator: impl FnOnce(&mut Builder, [Value; N]) -> Result<Value>,
) -> Result<()> {
    let (dtype, mut operands) = (rule.common_type(b, &terms)?, [Value(0); N]);
    for (operand, term) in operands.iter_mut().zip(terms) {
        *operand = converted(b, rule, term, dtype)?;
    }
    let result = operator(b, operands).map_err(|error| naming(&terms, error))?;
    let result = if dtype == Bool { ops::cast(b, result, Bool)? } else { result };
    out.assign(b, result)
}

fn converted(b: &mut Call, rule: Rule, term: Term, dtype: DType) -> Result<Value> {
    let value = match term {
        Term::Tensor(x) => ops::cast(b, x.value, dtype),
        Term::Number(number) if rule == Rule::Exact => ops::rounded_number(b, dtype, number.value),
        Term::Number(number) => ops::number(b, dtype, number.value),
    }?;
    if dtype == Bool && rule != Rule::Logical { ops::bit_cast(b, value, U8) } else { Ok(value) }
}

pub(super) fn naming(terms: &[Term], error: Error) -> Error {
    error.within(terms.iter().map(|term| term.name().to_string()).collect::<Vec<_>>().join(" and "))
}

pub(super) fn unary(
    b: &mut Call,
    rule: Rule,
    x: Input,
    out: Output,
    operator: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<()> {
    apply(b, rule, [x.into()], out, |b, [x]| operator(b, x))
}

pub(super) fn binary(
    b: &mut Call,
    rule: Rule,
    x: impl Into<Term>,
    y: impl Into<Term>,
    out: Output,
    operator: impl FnOnce(&mut Builder, Value, Value) -> Result<Value>,
) -> Result<()> {
    apply(b, rule, [x.into(), y.into()], out, |b, [x, y]| operator(b, x, y))
}

/// A tensor that must hold one element, at rank 0.
pub(super) fn single(b: &mut Call, x: Input) -> Result<Value> {
    ensure!(b.ty(x.value).count() == 1, "{} has shape {:?}, but it must hold one element", x.name, b.dims(x.value));
    ops::reshape(b, x.value, &[])
}
