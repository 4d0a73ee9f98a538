//! Memory that tasks have read, and that the host must leave alone until it has seen their end.

use std::collections::{BTreeMap, BTreeSet};

use crate::history::Access;
use crate::order::{Clock, Epoch};
use crate::region::Region;

pub struct Source {
    pub region: Region,
    pub digest: u64,
    pub read: Access,
}

/// The start and the end of a region.
type Place = (usize, usize);

#[derive(Default)]
pub struct Sources {
    by_place: BTreeMap<Place, Source>,
    by_epoch: BTreeSet<(Epoch, Place)>,
    /// No source is longer, so a search for overlaps looks back only this far.
    longest: usize,
}

impl Sources {
    /// Returns the earlier source with the same region.
    pub fn replace(&mut self, source: Source) -> Option<Source> {
        let extent = source.region.extent();
        let place = (extent.start, extent.end);
        let earlier = self.remove(place).filter(|earlier| earlier.region == source.region);
        self.longest = self.longest.max(extent.len());
        self.by_epoch.insert((source.read.epoch, place));
        self.by_place.insert(place, source);
        earlier
    }

    pub fn forget_overlapping(&mut self, region: &Region) {
        let range = region.extent();
        let near = self.by_place.range((range.start.saturating_sub(self.longest), 0)..(range.end, 0));
        let places: Vec<_> =
            near.filter(|(_, source)| source.region.may_overlap(region)).map(|(place, _)| *place).collect();
        places.into_iter().for_each(|place| _ = self.remove(place));
    }

    /// Removes the sources whose tasks the clock knows.
    pub fn take_ended(&mut self, clock: &Clock) -> Vec<Source> {
        let known = clock
            .epochs()
            .flat_map(|last| self.by_epoch.range((last.first(), (0, 0))..=(last, (usize::MAX, usize::MAX))));
        let places: Vec<_> = known.map(|(_, place)| *place).collect();
        places.into_iter().filter_map(|place| self.remove(place)).collect()
    }

    fn remove(&mut self, place: Place) -> Option<Source> {
        let source = self.by_place.remove(&place)?;
        self.by_epoch.remove(&(source.read.epoch, place));
        if self.by_place.is_empty() {
            self.longest = 0;
        }
        Some(source)
    }
}
