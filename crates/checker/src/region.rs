//! The bytes that one effect touches.

use std::ops::Range;
use std::sync::Arc;

use rangemap::RangeSet;

use runtime::memory;
use tensor::Footprint;

/// A set of addresses that is never empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Region {
    Range(Range<usize>),
    Strided(Arc<Footprint>),
}

impl Region {
    /// The addresses from the first byte to the last.
    pub fn extent(&self) -> Range<usize> {
        match self {
            Self::Range(range) => range.clone(),
            Self::Strided(footprint) => footprint.extent(),
        }
    }

    pub fn start(&self) -> usize {
        self.extent().start
    }

    pub fn is_strided(&self) -> bool {
        matches!(self, Self::Strided(_))
    }

    pub fn is_within(&self, range: &Range<usize>) -> bool {
        let extent = self.extent();
        range.start <= extent.start && extent.end <= range.end
    }

    /// The contiguous parts, which are equally long. Check the extent first: a bad call can ask for any number.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let (range, footprint) = match self {
            Self::Range(range) => (Some(range.clone()), None),
            Self::Strided(footprint) => (None, Some(footprint)),
        };
        range.into_iter().chain(footprint.into_iter().flat_map(|footprint| footprint.runs()))
    }

    pub fn run_count(&self) -> usize {
        match self {
            Self::Range(_) => 1,
            Self::Strided(footprint) => footprint.runs().size_hint().0,
        }
    }

    /// The total length of the runs.
    pub fn len(&self) -> usize {
        self.runs().next().map_or(0, |run| run.len().saturating_mul(self.run_count()))
    }

    /// False only if the two share no byte. It takes constant time.
    pub fn may_overlap(&self, other: &Self) -> bool {
        match (self, other) {
            _ if intersection(&self.extent(), &other.extent()).is_empty() => false,
            (Self::Range(_), Self::Range(_)) => true,
            (Self::Strided(one), Self::Strided(other)) => !one.is_disjoint(other),
            (Self::Strided(footprint), Self::Range(range)) | (Self::Range(range), Self::Strided(footprint)) => {
                !footprint.is_disjoint(&memory::Range::new(range.start, range.len()).repeated(1, 0))
            }
        }
    }

    /// The first run of bytes that the two share.
    pub fn first_overlap(&self, other: &Self) -> Option<Range<usize>> {
        if !self.may_overlap(other) {
            return None;
        }
        let (mut own, mut others) = (self.ascending_runs(), other.ascending_runs());
        let (mut one, mut other) = (own.next()?, others.next()?);
        while intersection(&one, &other).is_empty() {
            if one.end <= other.start { one = own.next()? } else { other = others.next()? }
        }
        Some(intersection(&one, &other))
    }

    /// Runs are out of order only where the axes of a layout interleave, as those of sliding windows do.
    fn ascending_runs(&self) -> Box<dyn Iterator<Item = Range<usize>> + '_> {
        if self.runs().map(|run| run.start).is_sorted() {
            Box::new(self.runs())
        } else {
            Box::new(self.runs().collect::<RangeSet<_>>().into_iter())
        }
    }
}

pub fn intersection(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.max(other.start)..one.end.min(other.end)
}
