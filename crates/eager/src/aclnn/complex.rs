//! Complex tensors. A front end sees one as a real tensor with one more axis, of length 2.

use ops::{Builder, Complex, Value};
use tensor::{DType, Result, ensure};

use super::operands::{Rule, Term};
use crate::call::{Call, Input, Output, about};
use crate::promotion::FLOATS;

/// The terms as complex numbers. Their parts are float64 if a tensor's are, and else float32.
fn complex_terms<const N: usize>(b: &mut Call, terms: [Term; N]) -> Result<[Complex; N]> {
    let dtype = if Rule::Real.common_type(b, &terms)? == DType::F64 { DType::F64 } else { DType::F32 };
    let mut numbers = [Complex { real: Value(0), imaginary: Value(0) }; N];
    for (number, term) in numbers.iter_mut().zip(terms) {
        let (value, is_complex) = match term {
            Term::Tensor(x) => (ops::cast(b, x.value, dtype)?, b.is_complex(x)),
            Term::Number(scalar) => (ops::number(b, dtype, scalar.value)?, false),
        };
        *number = if is_complex { Complex::from_stored(b, value) } else { Complex::from_real(b, value) }?;
    }
    Ok(numbers)
}

fn assign(b: &mut Call, out: Output, result: Complex) -> Result<()> {
    ensure!(b.is_complex(out.as_input()), "{} must be complex", out.as_input().name);
    let pairs = result.stored(b)?;
    out.assign(b, pairs)
}

/// An operator from complex numbers to complex numbers.
pub(super) fn apply<const N: usize>(
    b: &mut Call,
    terms: [Term; N],
    out: Output,
    operator: impl FnOnce(&mut Builder, [Complex; N]) -> Result<Complex>,
) -> Result<()> {
    let operands = complex_terms(b, terms)?;
    let result = operator(b, operands).map_err(|error| super::operands::naming(&terms, error))?;
    assign(b, out, result)
}

/// An operator from complex numbers to real numbers.
pub(super) fn measure(
    b: &mut Call,
    x: Input,
    out: Output,
    operator: impl FnOnce(Complex, &mut Builder) -> Result<Value>,
) -> Result<()> {
    let [x] = complex_terms(b, [x.into()])?;
    let mut result = operator(x, b)?;
    if b.is_complex(out.as_input()) {
        result = Complex::from_real(b, result)?.stored(b)?;
    }
    out.assign(b, result)
}

/// `x` in the form that `out` stores. A real output drops the imaginary part, but a bool tests both parts.
pub(super) fn converted_for(b: &mut Call, x: Input, out: Output) -> Result<Value> {
    let dtype = b.dtype(out.as_input().value);
    match (b.is_complex(x), b.is_complex(out.as_input())) {
        (true, false) => {
            let x = Complex::from_stored(b, x.value)?;
            if dtype == DType::Bool { x.magnitude(b) } else { Ok(x.real) }
        }
        (false, true) => {
            let real = ops::cast(b, x.value, dtype)?;
            Complex::from_real(b, real)?.stored(b)
        }
        _ => Ok(x.value),
    }
}

fn from_parts(
    b: &mut Call,
    [x, y]: [Input; 2],
    out: Output,
    join: impl FnOnce(&mut Builder, Value, Value) -> Result<Complex>,
) -> Result<()> {
    b.accept_complex();
    ensure!(!b.is_complex(x) && !b.is_complex(y), "{} and {} must be real", x.name, y.name);
    let (first, second) = b.promote(x, y, FLOATS)?;
    let (first, second) = (ops::widen(b, first)?, ops::widen(b, second)?);
    let result = join(b, first, second).map_err(about(x, y))?;
    assign(b, out, result)
}

/// Complex numbers from their two parts, with broadcasting.
///
/// Header: aclnnop/aclnn_complex.h
pub fn aclnnComplex(b: &mut Call, real: Input, imag: Input, out: Output) -> Result<()> {
    from_parts(b, [real, imag], out, |_, real, imaginary| Ok(Complex { real, imaginary }))
}

/// Complex numbers from their magnitudes and angles, with broadcasting.
///
/// Header: aclnnop/aclnn_polar.h
pub fn aclnnPolar(b: &mut Call, abs: Input, angle: Input, out: Output) -> Result<()> {
    from_parts(b, [abs, angle], out, Complex::from_polar)
}
