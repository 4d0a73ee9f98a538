//! A number that is a parameter of an operator.

use tensor::{DType, Element};

/// A number of any element type. It keeps all 64 bits of an integer, which a float cannot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    integer: i64,
    float: f64,
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Self {
        Self { integer: value.as_i64(), float: value.as_f64() }
    }
}

impl std::ops::Neg for Scalar {
    type Output = Self;

    fn neg(self) -> Self {
        Self { integer: self.integer.wrapping_neg(), float: -self.float }
    }
}

impl Scalar {
    /// An integer that does not fit wraps around.
    #[inline]
    pub fn to<T: Element>(self) -> T {
        match T::DTYPE {
            DType::F16 | DType::BF16 | DType::F32 | DType::F64 => T::of_f64(self.float),
            _ => T::of_i64(self.integer),
        }
    }
}
