//! Symbolic integers: linear forms over variables, each with an interval that holds its value.
//!
//! A product, quotient, minimum or the like is one more variable, which is made once for equal operands. Products
//! remember their factors, so that `(b * t * 384) / (b * t * 12)` is exactly 32. Forms and products have a capped
//! size, so each operation takes constant time.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::{Add, Mul, Neg, Sub};

use super::interval::{INFINITY, Interval};

/// The most terms of a form, and the most factors of a product. A larger one keeps only its interval.
const MAX_TERMS: usize = 16;

/// `constant` plus the sum of each variable times its coefficient, which is never 0.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Form {
    constant: i128,
    terms: BTreeMap<usize, i128>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Product,
    Quotient,
    Maximum,
    Minimum,
    Broadcast,
}

struct Variable {
    range: Interval,
    /// The forms that it is the product of, if it is one.
    factors: Vec<(usize, Interval)>,
}

#[derive(Default)]
struct Tables {
    forms: Vec<Form>,
    form_ids: HashMap<Form, usize>,
    variables: Vec<Variable>,
    results: HashMap<(Operation, Vec<usize>), usize>,
}

/// Owns the forms and variables of one inference.
#[derive(Default)]
pub struct Algebra(RefCell<Tables>);

/// Two of these are `==` when they are proved equal.
#[derive(Clone, Copy)]
pub struct Int<'a> {
    algebra: &'a Algebra,
    form: usize,
    pub range: Interval,
}

impl Algebra {
    pub fn constant(&self, value: impl Into<i128>) -> Int<'_> {
        self.int(Form { constant: value.into(), ..Form::default() }, Interval::ALL)
    }

    /// A value of which only the interval is known.
    pub fn unknown(&self, range: Interval) -> Int<'_> {
        self.variable(self.add_variable(range, Vec::new()), range)
    }

    /// Runs `infer` for code that a run may skip. Its intervals hold only if it runs, so nothing else may share them.
    pub fn conditionally<T>(&self, infer: impl FnOnce() -> T) -> T {
        let outer = std::mem::take(&mut self.0.borrow_mut().results);
        let result = infer();
        self.0.borrow_mut().results = outer;
        result
    }

    fn add_variable(&self, range: Interval, factors: Vec<(usize, Interval)>) -> usize {
        let variables = &mut self.0.borrow_mut().variables;
        variables.push(Variable { range, factors });
        variables.len() - 1
    }

    fn variable(&self, variable: usize, range: Interval) -> Int<'_> {
        self.int(Form { constant: 0, terms: [(variable, 1)].into() }, range)
    }

    fn result(&self, operation: Operation, operands: &[Int<'_>], range: Interval) -> Int<'_> {
        let mut forms: Vec<usize> = operands.iter().map(|operand| operand.form).collect();
        if operation != Operation::Quotient {
            forms.sort_unstable();
        }
        let key = (operation, forms);
        let known = self.0.borrow().results.get(&key).copied();
        let variable = known.unwrap_or_else(|| {
            let factors = operands.iter().filter(|_| operation == Operation::Product);
            self.add_variable(range, factors.map(|factor| (factor.form, factor.range)).collect())
        });
        self.0.borrow_mut().results.insert(key, variable);
        self.variable(variable, range)
    }

    fn int(&self, mut form: Form, range: Interval) -> Int<'_> {
        form.terms.retain(|_, coefficient| *coefficient != 0);
        let is_wide = |number: &i128| i64::try_from(*number).is_err();
        if form.terms.len() > MAX_TERMS || is_wide(&form.constant) || form.terms.values().any(is_wide) {
            return self.unknown(range);
        }
        let tables = &mut *self.0.borrow_mut();
        let term = |(&variable, &by): (&usize, &i128)| tables.variables[variable].range.times(Interval::point(by));
        let range =
            form.terms.iter().map(term).fold(Interval::point(form.constant), Interval::plus).intersection(range);
        if range.low == range.high {
            form = Form { constant: range.low, ..Form::default() };
        }
        let form = *tables.form_ids.entry(form).or_insert_with_key(|form| {
            tables.forms.push(form.clone());
            tables.forms.len() - 1
        });
        Int { algebra: self, form, range }
    }

    fn product<'a>(&'a self, coefficient: i128, factors: &[Int<'a>]) -> Int<'a> {
        let range = factors.iter().map(|factor| factor.range).fold(Interval::point(1), Interval::times);
        let product = match factors {
            [] => self.constant(1),
            [only] => *only,
            _ if factors.len() > MAX_TERMS => self.unknown(range),
            _ => self.result(Operation::Product, factors, range),
        };
        product.scaled(coefficient)
    }
}

fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}

impl<'a> Int<'a> {
    pub fn fixed(self) -> Option<i64> {
        i64::try_from(self.range.low).ok().filter(|_| self.range.low == self.range.high)
    }

    /// The same value, with the further knowledge that it lies in `range`.
    pub fn within(self, range: Interval) -> Self {
        self.algebra.int(self.form(), self.range.intersection(range))
    }

    /// The same value, where a run fails if it is less than `low`.
    pub fn at_least(self, low: i128) -> Self {
        self.within(Interval { low, high: INFINITY })
    }

    /// The same value, where a run fails if it is more than `other`.
    pub fn at_most(self, other: Self) -> Self {
        self.within(Interval { low: -INFINITY, high: other.range.high })
    }

    /// Some value from 0 to this one.
    pub fn up_to(self) -> Self {
        self.algebra.unknown(Interval::new(0, self.range.high.max(0)))
    }

    /// One of the two, and it is not known which.
    pub fn either(self, other: Self) -> Self {
        let range = self.range.hull(other.range);
        if self == other { Self { range, ..self } } else { self.algebra.unknown(range) }
    }

    /// The value of both, where a run fails if they differ.
    pub fn unified(self, other: Self) -> Self {
        self.within(other.range)
    }

    pub fn max(self, other: impl Operand<'a>) -> Self {
        self.extreme(other.lift(self.algebra), Operation::Maximum)
    }

    pub fn min(self, other: impl Operand<'a>) -> Self {
        self.extreme(other.lift(self.algebra), Operation::Minimum)
    }

    fn extreme(self, other: Self, operation: Operation) -> Self {
        let is_maximum = operation == Operation::Maximum;
        let pick = if is_maximum { i128::max } else { i128::min };
        let range = Interval::new(pick(self.range.low, other.range.low), pick(self.range.high, other.range.high));
        let difference = (self - other).range;
        if difference.low < 0 && difference.high > 0 {
            return self.algebra.result(operation, &[self, other], range);
        }
        if (difference.low >= 0) == is_maximum { self } else { other }.within(range)
    }

    /// The size that two axes broadcast to.
    pub fn broadcast(self, other: Self) -> Self {
        match (self.range.contains(1), other.range.contains(1)) {
            _ if self == other => self.unified(other),
            (false, false) => self.unified(other),
            (false, true) => self,
            (true, false) => other,
            _ if self.fixed().is_some() => other,
            _ if other.fixed().is_some() => self,
            _ => self.algebra.result(Operation::Broadcast, &[self, other], self.range.hull(other.range)),
        }
    }

    /// Rounded down, where a run fails unless the divisor is positive.
    pub fn div_floor(self, divisor: impl Operand<'a>) -> Self {
        let (algebra, divisor) = (self.algebra, divisor.lift(self.algebra).at_least(1));
        let range = self.range.divided(divisor.range);
        let ((above, mut factors), (below, mut divisors)) = (self.factors(), divisor.factors());
        divisors.retain(|divisor| {
            factors.iter().position(|factor| factor == divisor).map(|shared| factors.remove(shared)).is_none()
        });
        let common = gcd(above, below).max(1);
        let (rest, by) = (algebra.product(above / common, &factors), algebra.product(below / common, &divisors));
        let quotient = match by.fixed() {
            Some(by @ 1..) => rest.div_constant(by.into()),
            None if by.range.low >= 0 => {
                algebra.result(Operation::Quotient, &[rest, by], rest.range.divided(by.at_least(1).range))
            }
            _ => algebra.unknown(range),
        };
        quotient.within(range)
    }

    pub fn div_ceil(self, divisor: impl Operand<'a>) -> Self {
        let divisor = divisor.lift(self.algebra);
        if divisor.fixed().is_some() { (self + (divisor - 1)).div_floor(divisor) } else { -(-self).div_floor(divisor) }
    }

    /// Takes the multiples of `by` out first, so that `(4 * a + b) / 4` is `a + b / 4`.
    fn div_constant(self, by: i128) -> Self {
        let Form { constant, terms } = self.form();
        let multiples = terms.into_iter().filter(|(_, coefficient)| coefficient % by == 0);
        let terms = multiples.map(|(variable, coefficient)| (variable, coefficient / by)).collect();
        let whole = self.algebra.int(Form { constant: constant.div_euclid(by), terms }, Interval::ALL);
        let (rest, by) = (self - whole.scaled(by), self.algebra.constant(by));
        let fraction = self.algebra.result(Operation::Quotient, &[rest, by], rest.range.divided(by.range));
        (whole + fraction).within(self.range.divided(by.range))
    }

    fn form(self) -> Form {
        self.algebra.0.borrow().forms[self.form].clone()
    }

    fn scaled(self, by: i128) -> Self {
        let mut form = self.form();
        form.terms.values_mut().chain([&mut form.constant]).for_each(|number| *number = number.saturating_mul(by));
        self.algebra.int(form, self.range.times(Interval::point(by)))
    }

    /// A coefficient and the factors whose product it is.
    fn factors(self) -> (i128, Vec<Self>) {
        let (algebra, mut form) = (self.algebra, self.form());
        if form.terms.is_empty() {
            return (form.constant, Vec::new());
        }
        let content = form.terms.values().copied().fold(form.constant, gcd);
        form.terms.values_mut().chain([&mut form.constant]).for_each(|number| *number /= content);
        if let (0, 1, Some((&variable, &sign))) = (form.constant, form.terms.len(), form.terms.first_key_value()) {
            let factors = algebra.0.borrow().variables[variable].factors.clone();
            if !factors.is_empty() {
                return (
                    content * sign,
                    factors.into_iter().map(|(form, range)| Self { algebra, form, range }).collect(),
                );
            }
        }
        (content, vec![algebra.int(form, self.range.divided(Interval::point(content)))])
    }
}

/// The right side of an operation: a symbolic integer or a plain one.
pub trait Operand<'a> {
    fn lift(self, algebra: &'a Algebra) -> Int<'a>;
}

impl<'a> Operand<'a> for Int<'a> {
    fn lift(self, _: &'a Algebra) -> Self {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn lift(self, algebra: &'a Algebra) -> Int<'a> {
        algebra.constant(self)
    }
}

impl PartialEq for Int<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.form == other.form
    }
}

impl<'a, T: Operand<'a>> Add<T> for Int<'a> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.lift(self.algebra);
        let (mut sum, addend) = (self.form(), other.form());
        sum.constant += addend.constant;
        for (variable, coefficient) in addend.terms {
            *sum.terms.entry(variable).or_default() += coefficient;
        }
        self.algebra.int(sum, self.range.plus(other.range))
    }
}

impl Neg for Int<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.scaled(-1)
    }
}

impl<'a, T: Operand<'a>> Sub<T> for Int<'a> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(-other.lift(self.algebra))
    }
}

impl<'a, T: Operand<'a>> Mul<T> for Int<'a> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.lift(self.algebra);
        let ((left, mut factors), (right, more)) = (self.factors(), other.factors());
        factors.extend(more);
        self.algebra.product(left.saturating_mul(right), &factors).within(self.range.times(other.range))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_factors_cancel() {
        let algebra = Algebra::default();
        let [batch, length] = [(); 2].map(|()| algebra.unknown(Interval::NATURAL));
        let frames = (length - 3).div_floor(2) + 1;
        assert_eq!((batch * frames * 384).div_floor(frames * 12 * batch).fixed(), Some(32));
    }

    #[test]
    fn random_expressions_hold_their_values() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let algebra = Algebra::default();
            let mut pool = Vec::new();
            for _ in 0..3 {
                let (value, constant) = (rng.i128(-6..20), rng.i128(-4..9));
                let high = if rng.bool() { INFINITY } else { value + rng.i128(0..9) };
                pool.push((algebra.unknown(Interval::new(value - rng.i128(0..9), high)), value));
                pool.push((algebra.constant(constant), constant));
            }
            for _ in 0..25 {
                let [(a, x), (b, y)] = [(); 2].map(|()| pool[rng.usize(..pool.len())]);
                let (result, value) = match rng.u8(..7) {
                    0 => (a + b, x + y),
                    1 => (a - b, x - y),
                    2 if (x * y).abs() < 1 << 40 => (a * b, x * y),
                    3 if y > 0 => (a.div_floor(b), x.div_euclid(y)),
                    4 if y > 0 => (a.div_ceil(b), -(-x).div_euclid(y)),
                    5 => (a.max(b), x.max(y)),
                    _ => (a.min(b), x.min(y)),
                };
                assert!(result.range.contains(value), "{value} is outside {:?}", result.range);
                assert!(pool.iter().all(|&(other, its)| other != result || its == value));
                pool.push((result, value));
            }
        }
    }
}
