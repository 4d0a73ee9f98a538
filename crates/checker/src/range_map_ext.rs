//! Two operations that `rangemap` lacks.

use std::ops::Range;

use rangemap::RangeMap;
use smallvec::SmallVec;

use crate::region::intersection;

pub trait RangeMapExt<T> {
    /// Gives each part of `range` a value that follows from its old one.
    fn update(&mut self, range: Range<usize>, change: impl Fn(Option<&T>) -> T);

    /// Removes the ranges whose values match, and returns them.
    fn take_if(&mut self, matches: impl Fn(&T) -> bool) -> Vec<Range<usize>>;
}

impl<T: Clone + PartialEq> RangeMapExt<T> for RangeMap<usize, T> {
    fn update(&mut self, range: Range<usize>, change: impl Fn(Option<&T>) -> T) {
        let present = self.overlapping(&range).map(|(part, value)| (intersection(part, &range), change(Some(value))));
        let parts: SmallVec<[_; 1]> = present.chain(self.gaps(&range).map(|gap| (gap, change(None)))).collect();
        self.extend(parts);
    }

    fn take_if(&mut self, matches: impl Fn(&T) -> bool) -> Vec<Range<usize>> {
        let ranges: Vec<_> = self.iter().filter(|(_, value)| matches(value)).map(|(range, _)| range.clone()).collect();
        ranges.iter().for_each(|range| self.remove(range.clone()));
        ranges
    }
}
