//! Virtual memory. A reservation is one block, whose parts are mapped and unmapped.

use std::ops::Range;

use rangemap::RangeMap;

use crate::State;
use crate::blocks::UNGUARDED;
use crate::history::{Access, Agent, Kind};
use crate::order::HOST;
use crate::region::Region;

/// The parts of a reservation that are not mapped, each with the call that unmapped it.
#[derive(Default)]
pub struct Gaps(RangeMap<usize, Option<Access>>);

impl Gaps {
    pub fn of(reservation: Range<usize>) -> Self {
        Self(RangeMap::from([(reservation, None)]))
    }

    /// The first gap in the region's extent. `Some(None)` is a gap that was never mapped.
    pub fn within(&self, region: &Region) -> Option<Option<Access>> {
        self.0.overlapping(region.extent()).next().map(|(_, unmap)| *unmap)
    }
}

impl State {
    pub(crate) fn attach(&mut self, range: Range<usize>, is_host_memory: bool) {
        let Some(shadow) = self.blocks.at(range.start) else { return };
        shadow.gaps.0.remove(range.clone());
        if is_host_memory {
            (shadow.is_visible, shadow.written) = (true, None);
        } else if let Some(dual_mapping) = shadow.dual_mapping.as_ref().filter(|_| !shadow.is_visible) {
            shadow.written.iter_mut().for_each(|written| written.remove(range.clone()));
            if !dual_mapping.close(range) {
                self.reporter.lose_coverage(UNGUARDED);
            }
        }
    }

    pub(crate) fn detach(&mut self, range: Range<usize>, agent: Agent) {
        let unmap = Access { kind: Kind::Free, epoch: self.order.now(HOST), agent };
        self.record(&Region::Range(range.clone()), unmap);
        self.order.retire_keys(range.clone());
        if let Some(shadow) = self.blocks.at(range.start) {
            shadow.gaps.0.insert(range, Some(unmap));
        }
    }
}
