//! The last accesses to each byte of a block, and the earlier accesses that a new one races with.

use std::ops::Range;

use rangemap::RangeMap;
use smallvec::SmallVec;

use crate::order::{Clock, Epoch};
use crate::range_map_ext::RangeMapExt;
use crate::region::{Region, intersection};
use crate::site::Site;

/// Beyond this many entries of either kind, a block's history is pruned.
const MOST_RANGES: usize = 1 << 14;
const MOST_STRIDED: usize = 1 << 8;
/// A footprint with so few runs is always stored run by run.
const FEW_RUNS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    /// A value wait or write. Its word is meant to be shared, so it races only with a free.
    Signal,
    Free,
}

/// A task, a blocking call, or the program's own code.
#[derive(Clone, Copy)]
pub struct Agent {
    /// `None` for the host.
    pub stream: Option<u32>,
    pub name: &'static str,
    pub site: &'static Site,
}

impl Agent {
    pub fn host(site: &'static Site) -> Self {
        Self { stream: None, name: "", site }
    }

    /// The words of a report that go before "by" and the call.
    pub fn describe(&self, verb: &str) -> String {
        match (self.stream, self.site.call) {
            (Some(stream), Some(_)) => format!("{verb} on stream {stream}, in task '{}' queued", self.name),
            (Some(stream), None) => format!("{verb} on stream {stream}, in task '{}'", self.name),
            (None, Some(_)) => verb.to_owned(),
            (None, None) => format!("{verb} by host code"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub kind: Kind,
    pub epoch: Epoch,
    pub agent: Agent,
}

impl PartialEq for Access {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.epoch == other.epoch && std::ptr::eq(self.agent.site, other.agent.site)
    }
}

impl Access {
    pub fn describe(&self) -> String {
        self.agent.describe(match self.kind {
            Kind::Read => "read",
            Kind::Write => "written",
            Kind::Signal => "used",
            Kind::Free => "freed",
        })
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (Kind::Free, _) | (_, Kind::Free) => true,
            (Kind::Signal, _) | (_, Kind::Signal) | (Kind::Read, Kind::Read) => false,
            _ => true,
        }
    }
}

/// A footprint of many runs is stored whole, so its cost does not depend on their number. A write that covers only
/// part of it leaves it in place, and it leaves the ranges under it in place. Such older entries are still real
/// accesses, so any race with them is real too.
#[derive(Default)]
pub struct History {
    /// The last write, and each actor's last other accesses since.
    ranges: RangeMap<usize, SmallVec<[Access; 2]>>,
    strided: Vec<(Region, Access)>,
    pub is_pruned: bool,
    /// The numbers of ranges and of strided entries that the last pruning left.
    kept: (usize, usize),
}

type Race = (Range<usize>, Access);

impl History {
    /// Adds an access by the owner of `clock`. Returns the earlier ones that it races with, one for each site and
    /// kind, with the first bytes that they share.
    pub fn add(&mut self, region: &Region, access: Access, clock: &Clock) -> Vec<Race> {
        let races = self.races(region, |earlier| earlier.conflicts_with(&access) && !clock.knows(earlier.epoch));
        let overwrites = matches!(access.kind, Kind::Write | Kind::Free);
        let replaces =
            |earlier: &Access| overwrites || earlier.epoch.actor == access.epoch.actor && earlier.kind == access.kind;
        let covers = |other: &Region| other == region || !region.is_strided() && other.is_within(&region.extent());
        self.strided.retain(|(other, earlier)| !(replaces(earlier) && covers(other)));
        // Every access scans the list, so a footprint joins it only if it has more runs than the list has entries.
        if region.run_count() > FEW_RUNS + self.strided.len() {
            self.strided.push((region.clone(), access));
        } else if overwrites {
            self.ranges.extend(region.runs().map(|run| (run, [access].into_iter().collect())));
        } else {
            for run in region.runs() {
                self.ranges.update(run, |earlier| {
                    let kept = earlier.into_iter().flatten().filter(|earlier| !replaces(earlier));
                    kept.copied().chain([access]).collect()
                });
            }
        }
        races
    }

    fn races(&self, region: &Region, is_racy: impl Fn(&Access) -> bool) -> Vec<Race> {
        let mut races = Vec::new();
        let is_new = |races: &[Race], earlier: &Access| {
            is_racy(earlier) && !races.iter().any(|(_, known)| *known == Access { epoch: known.epoch, ..*earlier })
        };
        if region.run_count() <= FEW_RUNS || self.near(region).any(&is_racy) {
            for run in region.runs() {
                for (part, accesses) in self.ranges.overlapping(&run) {
                    for earlier in accesses {
                        if is_new(&races, earlier) {
                            races.push((intersection(part, &run), *earlier));
                        }
                    }
                }
            }
        }
        for (other, earlier) in &self.strided {
            if is_new(&races, earlier) {
                races.extend(region.first_overlap(other).map(|shared| (shared, *earlier)));
            }
        }
        races
    }

    /// The accesses in `ranges` that may share a byte with the region.
    fn near(&self, region: &Region) -> impl Iterator<Item = &Access> {
        let parts = self.ranges.overlapping(region.extent());
        parts.filter(|(part, _)| region.may_overlap(&Region::Range((*part).clone()))).flat_map(|(_, accesses)| accesses)
    }

    /// Once the history is long, forgets the accesses that the host has waited for, with which no later call can race.
    pub fn prune(&mut self, host: &Clock) {
        let before = self.ranges.len() + self.strided.len();
        if self.ranges.len() > MOST_RANGES.max(2 * self.kept.0) {
            self.ranges.take_if(|accesses| accesses.iter().all(|access| host.knows(access.epoch)));
            self.kept.0 = self.ranges.len();
        }
        if self.strided.len() > MOST_STRIDED.max(2 * self.kept.1) {
            self.strided.retain(|(_, access)| !host.knows(access.epoch));
            self.kept.1 = self.strided.len();
        }
        self.is_pruned |= self.ranges.len() + self.strided.len() < before;
    }

    /// At least the last writes to these bytes, and the signals since.
    pub fn changes(&self, region: &Region) -> impl Iterator<Item = &Access> {
        let strided = self.strided.iter().filter(|(other, _)| region.may_overlap(other)).map(|(_, access)| access);
        self.near(region).chain(strided).filter(|access| access.kind != Kind::Read)
    }
}
