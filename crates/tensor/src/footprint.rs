//! The set of bytes that a strided tensor touches.

use std::ops::Range;

use smallvec::SmallVec;

use crate::layout::Layout;

/// Runs of contiguous bytes, repeated along some axes. Element order and broadcasting are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    start: usize,
    run: usize,
    /// The stride in bytes and the length of each axis, from the smallest stride up.
    axes: SmallVec<[(usize, usize); 3]>,
}

impl Footprint {
    /// For elements of `width` bytes, in a buffer that begins at `address`. The layout must have an extent.
    pub fn new(address: usize, width: usize, layout: &Layout) -> Self {
        let extent = layout.extent().expect("the layout was checked");
        let run = if extent.is_empty() { 0 } else { width };
        let mut footprint = Self { start: address.saturating_add(extent.start * width), run, axes: SmallVec::new() };
        let moving = layout.long_axes().filter(|&(_, stride)| stride != 0 && run > 0);
        let mut axes: SmallVec<[_; 6]> = moving.map(|(dim, stride)| (stride.unsigned_abs() * width, dim)).collect();
        axes.sort_unstable();
        for (stride, len) in axes {
            match footprint.axes.last_mut() {
                None if stride <= footprint.run => footprint.run += stride * (len - 1),
                Some(inner) if stride == inner.0 * inner.1 => inner.1 *= len,
                _ => footprint.axes.push((stride, len)),
            }
        }
        footprint
    }

    /// For elements of half a byte. Runs that repeat with an odd stride are joined, with the gaps between them.
    pub fn of_half_bytes(address: usize, layout: &Layout) -> Self {
        let halves = Self::new(0, 1, layout);
        let joined = halves.axes.iter().rposition(|axis| axis.0 % 2 == 1).map_or(0, |last| last + 1);
        let (inner, outer) = halves.axes.split_at(joined);
        let run = halves.run + inner.iter().map(|(stride, len)| stride * (len - 1)).sum::<usize>();
        let axes = outer.iter().map(|&(stride, len)| (stride / 2, len)).collect();
        Self { start: address.saturating_add(halves.start / 2), run: (halves.start % 2 + run).div_ceil(2), axes }
    }

    /// The addresses from the first byte to the last.
    pub fn extent(&self) -> Range<usize> {
        self.start..self.start.saturating_add(self.reach(usize::MAX))
    }

    /// The bytes that one run spreads over when it is repeated along the axes with strides below `limit`.
    fn reach(&self, limit: usize) -> usize {
        self.run + self.axes.iter().filter(|axis| axis.0 < limit).map(|(stride, len)| stride * (len - 1)).sum::<usize>()
    }

    /// The contiguous ranges of addresses. They may overlap if the layout overlaps itself.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let count = self.axes.iter().fold(usize::from(self.run > 0), |count, axis| count.saturating_mul(axis.1));
        (0..count).map(|mut index| {
            let mut start = self.start;
            for &(stride, len) in &self.axes {
                start = start.saturating_add(index % len * stride);
                index /= len;
            }
            start..start.saturating_add(self.run)
        })
    }

    /// True only if the two share no byte.
    ///
    /// Interleaved tensors, such as the even and the odd columns of a matrix, repeat with a common period and keep to
    /// different parts of it. Each stride is tried as the least that counts towards that period.
    pub fn is_disjoint(&self, other: &Self) -> bool {
        let (own, others) = (self.extent(), other.extent());
        let strides = || self.axes.iter().chain(&other.axes).map(|axis| axis.0);
        own.start.max(others.start) >= own.end.min(others.end)
            || strides().any(|limit| {
                let period = strides().filter(|&stride| stride >= limit).fold(0, greatest_common_divisor);
                let gap = (other.start % period + period - self.start % period) % period;
                self.reach(limit) <= gap && gap + other.reach(limit) <= period
            })
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
