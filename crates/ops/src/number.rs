//! Arithmetic with one meaning for every element type: integers wrap around, and NaN spreads.

use num_traits::{AsPrimitive, Float, Signed};

use tensor::Element;

pub trait Number: Element {
    /// The type that long sums and products are kept in.
    type Wide: Total;
    const ZERO: Self;
    const ONE: Self;
    /// The ends of the order: the infinities, for floats.
    const LEAST: Self;
    const GREATEST: Self;

    fn widen(self) -> Self::Wide;
    /// Integers saturate.
    fn narrow(wide: Self::Wide) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// Integers round towards zero, and their divisor must not be zero.
    fn over(self, divisor: Self) -> Self;
    /// What `over` leaves, with the sign of `self`.
    fn remainder(self, divisor: Self) -> Self;
    fn magnitude(self) -> Self;
    fn is_unordered(self) -> bool;

    #[inline]
    fn larger(self, other: Self) -> Self {
        if self > other || self.is_unordered() { self } else { other }
    }

    /// Whether a search for the maximum moves from `held` to `self`. NaN is above all else, and a tie stays.
    #[inline]
    fn outranks(self, held: Self) -> bool {
        self > held || self.is_unordered() && !held.is_unordered()
    }

    #[inline]
    fn smaller(self, other: Self) -> Self {
        if self < other || self.is_unordered() { self } else { other }
    }
}

macro_rules! binary_methods {
    ($($name:ident: $function:expr),*) => {$(
        #[inline]
        fn $name(self, other: Self) -> Self {
            $function(self, other)
        }
    )*};
}

macro_rules! number {
    ($rust:ty, $wide:ty, $least:ident..$greatest:ident, $magnitude:expr, $unordered:expr, $($binary:tt)*) => {
        impl Number for $rust {
            type Wide = $wide;
            const ZERO: Self = 0 as $rust;
            const ONE: Self = 1 as $rust;
            const LEAST: Self = Self::$least;
            const GREATEST: Self = Self::$greatest;

            #[inline]
            fn widen(self) -> $wide {
                self.into()
            }
            #[inline]
            fn narrow(wide: $wide) -> Self {
                wide.clamp(Self::LEAST.into(), Self::GREATEST.into()) as $rust
            }
            #[inline]
            fn magnitude(self) -> Self {
                $magnitude(self)
            }
            #[inline]
            fn is_unordered(self) -> bool {
                $unordered(self)
            }
            binary_methods!($($binary)*);
        }
    };
}

macro_rules! integers {
    ($($rust:ty),* => $magnitude:expr) => {$(
        number!($rust, i128, MIN..MAX, $magnitude, |_| false, plus: Self::wrapping_add, minus: Self::wrapping_sub,
            times: Self::wrapping_mul, over: Self::wrapping_div, remainder: Self::wrapping_rem);
    )*};
}

macro_rules! floats {
    ($($rust:ty: $erf:path),*) => {$(
        number!($rust, f64, NEG_INFINITY..INFINITY, Self::abs, Self::is_nan, plus: std::ops::Add::add,
            minus: std::ops::Sub::sub, times: std::ops::Mul::mul, over: std::ops::Div::div,
            remainder: std::ops::Rem::rem);

        impl Real for $rust {
            #[inline]
            fn error_function(self) -> Self {
                $erf(self)
            }
            #[inline]
            fn error_complement(self) -> Self {
                libm::Libm::<Self>::erfc(self)
            }
        }
    )*};
}

integers!(i8, i16, i32, i64 => Self::wrapping_abs);
integers!(u8, u16, u32, u64 => std::convert::identity);
floats!(f32: libm::erff, f64: libm::erf);

pub trait Real: Number + Float {
    fn error_function(self) -> Self;
    /// `1 - erf(self)`, which keeps its digits near 0.
    fn error_complement(self) -> Self;

    #[inline]
    fn sigmoid(self) -> Self {
        // This form cannot overflow, so it reaches the subnormal results.
        let small = (-self.abs()).exp();
        (if self < Self::ZERO { small } else { Self::ONE }) / (Self::ONE + small)
    }

    /// `ln(exp(self) + exp(other))`, without overflow.
    #[inline]
    fn log_add_exp(self, other: Self) -> Self {
        // Equal infinities have no difference.
        let gap = if self == other { Self::ZERO } else { (self - other).abs() };
        self.larger(other) + (-gap).exp().ln_1p()
    }
}

/// A running sum or product. It has room to spare, so that an integer result is exact or else saturates.
pub trait Total: Signed + AsPrimitive<f64> + Send + Sync {
    fn with_term(self, term: Self) -> Self;
    fn with_factor(self, factor: Self) -> Self;
    fn shared_by(self, count: usize) -> Self;
}

impl Total for f64 {
    binary_methods!(with_term: Self::plus, with_factor: Self::times);

    fn shared_by(self, count: usize) -> Self {
        self / count as Self
    }
}

impl Total for i128 {
    binary_methods!(with_term: Self::saturating_add, with_factor: Self::saturating_mul);

    fn shared_by(self, count: usize) -> Self {
        self / count as Self
    }
}
