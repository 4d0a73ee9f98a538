//! Virtual memory. A reservation is one block, whose parts are mapped and unmapped.

use std::ops::Range;

use rangemap::RangeMap;

use crate::State;
use crate::blocks::UNGUARDED;
use crate::history::{Access, Agent, Kind};
use crate::order::HOST;
use crate::region::Region;

const ALIASED: &str = "physical memory is mapped at two addresses at once, and races between them cannot be seen";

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
    pub(crate) fn attach(&mut self, range: Range<usize>, is_host_memory: bool, offsets: &[Range<usize>]) {
        let Some(shadow) = self.blocks.at(range.start) else { return };
        shadow.gaps.0.remove(range.clone());
        if is_host_memory {
            (shadow.is_visible, shadow.written) = (true, None);
        } else if let Some(dual_mapping) = shadow.dual_mapping.as_ref().filter(|_| !shadow.is_visible) {
            if let Some(written) = &mut shadow.written {
                written.remove(range.clone());
                for part in offsets.iter().filter(|part| part.start < range.len()) {
                    written.insert(&Region::Range(range.start + part.start..range.start + part.end.min(range.len())));
                }
            }
            if !dual_mapping.close(range) {
                self.reporter.lose_coverage(UNGUARDED);
            }
        }
    }

    /// Accesses are tracked by address, so those through the other mapping are not seen here.
    pub(crate) fn alias(&mut self, range: Range<usize>) {
        self.reporter.lose_coverage(ALIASED);
        if let Some(written) = self.blocks.at(range.start).and_then(|shadow| shadow.written.as_mut()) {
            written.insert(&Region::Range(range));
        }
    }

    pub(crate) fn written_offsets(&mut self, range: Range<usize>) -> Vec<Range<usize>> {
        let written = self.blocks.at(range.start).and_then(|shadow| shadow.written.as_ref());
        let parts = written.map_or_else(|| vec![range.clone()], |written| written.within(&range).collect());
        parts.into_iter().map(|part| part.start - range.start..part.end - range.start).collect()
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
