//! Who last touched each byte of a block, and which earlier access a new one races with.

use std::ops::Range;

use smallvec::SmallVec;

use crate::order::{Clock, Epoch};
use crate::site::Site;
use crate::stretches::Stretches;

/// Beyond this, a block's history is pruned.
const MOST_STRETCHES: usize = 1 << 14;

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

    /// Goes before "by" and the call.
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

#[derive(Default)]
pub struct History {
    /// The last write, and each actor's last other accesses since.
    accesses: Stretches<SmallVec<[Access; 2]>>,
    pub is_pruned: bool,
    /// How many stretches the last pruning left.
    kept: usize,
}

impl History {
    /// Adds an access by the owner of `clock`. Returns the earlier ones that it races with, one for each site and
    /// kind, with the first bytes that they share.
    pub fn add(&mut self, range: Range<usize>, access: Access, clock: &Clock) -> Vec<(Range<usize>, Access)> {
        let mut races: Vec<(Range<usize>, Access)> = Vec::new();
        for (part, earlier) in self.accesses.within(range.clone()) {
            for earlier in earlier.iter().filter(|earlier| earlier.conflicts_with(&access)) {
                let is_like = |known: &Access| *known == Access { epoch: known.epoch, ..*earlier };
                if !clock.knows(earlier.epoch) && !races.iter().any(|(_, known)| is_like(known)) {
                    races.push((part.clone(), *earlier));
                }
            }
        }
        let replaces = |earlier: &Access| earlier.epoch.actor == access.epoch.actor && earlier.kind == access.kind;
        match access.kind {
            Kind::Write | Kind::Free => self.accesses.set(range, [access].into_iter().collect()),
            Kind::Read | Kind::Signal => self.accesses.update(range, |earlier| {
                let kept = earlier.into_iter().flatten().filter(|earlier| !replaces(earlier));
                kept.copied().chain([access]).collect()
            }),
        }
        races
    }

    /// Once the history is long, forgets the accesses that the host has waited for, with which no later call can race.
    pub fn prune(&mut self, host: &Clock) {
        if self.accesses.len() > MOST_STRETCHES.max(2 * self.kept) {
            let ended = self.accesses.take_if(|accesses| accesses.iter().all(|access| host.knows(access.epoch)));
            self.is_pruned |= !ended.is_empty();
            self.kept = self.accesses.len();
        }
    }

    /// The last writes to these bytes, and the signals since.
    pub fn changes(&self, range: Range<usize>) -> impl Iterator<Item = &Access> {
        self.accesses.within(range).flat_map(|(_, accesses)| accesses).filter(|access| access.kind != Kind::Read)
    }
}
