//! Closed intervals of integers, whose ends may be infinite.

/// Stands for "no bound". It is far above any 64-bit value, and a sum of two cannot overflow.
pub const INFINITY: i128 = 1 << 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const ALL: Self = Self { low: -INFINITY, high: INFINITY };
    pub const NATURAL: Self = Self { low: 0, high: INFINITY };

    /// An end that is beyond 64 bits becomes infinite, or moves outward to 64 bits.
    pub fn new(low: i128, high: i128) -> Self {
        let (least, most) = (i128::from(i64::MIN), i128::from(i64::MAX));
        let low = if low < least { -INFINITY } else { low.min(most) };
        let high = if high > most { INFINITY } else { high.max(least) };
        Self { low, high }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    pub fn times(self, other: Self) -> Self {
        let corners = [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)];
        let [a, b, c, d] = corners.map(|(left, right)| left.saturating_mul(right));
        Self::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// Rounded down. The divisor must be positive.
    pub fn divided(self, divisor: Self) -> Self {
        let end = |end: i128, by: i128| if end.abs() == INFINITY { end } else { end.div_euclid(by.max(1)) };
        let low = end(self.low, if self.low < 0 { divisor.low } else { divisor.high });
        Self::new(low, end(self.high, if self.high < 0 { divisor.high } else { divisor.low }))
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Intervals that do not meet describe a run that fails, so any answer is sound; this gives `self`.
    pub fn intersection(self, other: Self) -> Self {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        if low <= high { Self::new(low, high) } else { self }
    }
}
