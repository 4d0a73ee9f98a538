//! Sees what the program's own code does to memory.
//!
//! Device memory is closed to it for good. Pinned memory must keep working in system calls, which fail on a closed
//! page, so a page is closed only while every byte in it awaits a task's result and no correct program touches it.
//! What a task reads is never closed: it is hashed at submission, at the run, and when the host sees the task's end.

use std::ops::Range;

use crate::access::uses;
use crate::blocks::UNGUARDED;
use crate::history::{Access, Agent, Kind};
use crate::order::{Actor, Epoch, HOST, Order, Snapshot};
use crate::report::PendingFinding;
use crate::sources::Source;
use crate::{State, rules};
use runtime::observer::Work;
use sys::dual_mapping::page_size;

/// More in one block could use up the process's mappings.
const MOST_PENDING_RESULTS: usize = 1 << 14;

/// The hashes of the ranges that a task reads, where host code can reach them.
pub type Digests = Vec<Option<u64>>;

pub fn ranges_of(work: &Work<'_>, wanted: Kind) -> impl Iterator<Item = Range<usize>> + use<> {
    uses(work).into_iter().filter(move |(kind, _)| *kind == wanted).map(|(_, range)| range)
}

impl State {
    fn is_visible(&mut self, range: &Range<usize>) -> bool {
        self.blocks.at(range.start).is_some_and(|shadow| {
            let block = shadow.addresses();
            shadow.is_visible && shadow.freed.is_none() && block.start <= range.start && range.end <= block.end
        })
    }

    fn digest(&mut self, range: &Range<usize>) -> Option<u64> {
        self.is_visible(range).then(|| self.blocks.at(range.start)?.digest(range.clone()))?
    }

    pub(crate) fn digest_sources(&mut self, work: &Work<'_>) -> Digests {
        let digests: Digests = ranges_of(work, Kind::Read).map(|range| self.digest(&range)).collect();
        if digests.iter().any(Option::is_some) { digests } else { Vec::new() }
    }

    /// For a task that is about to run. `submitted` is missing in a replay.
    pub(crate) fn watch_sources(&mut self, work: &Work<'_>, read: Access, submitted: Option<(&Snapshot, &Digests)>) {
        for (index, range) in ranges_of(work, Kind::Read).enumerate() {
            let Some(digest) = self.digest(&range) else { continue };
            if let Some(earlier) = self.sources.replace(Source { range: range.clone(), digest, read }) {
                self.compare(&earlier, Some(digest));
            }
            if let Some((snapshot, digests)) = submitted
                && let Some(&Some(first)) = digests.get(index)
                && !self.may_have_changed(&range, snapshot, read.epoch.actor)
            {
                self.compare(&Source { range: range.clone(), digest: first, read }, Some(digest));
            }
        }
    }

    /// Whether another task, or host code that the stream has waited for, may have written it since the submission.
    fn may_have_changed(&mut self, range: &Range<usize>, snapshot: &Snapshot, actor: Actor) -> bool {
        let Some(history) = self.blocks.at(range.start).map(|shadow| &shadow.history) else { return true };
        snapshot.is_outdated_by(self.order.clock(actor))
            || history.is_pruned
            || history.changes(range.clone()).any(|change| !snapshot.knows(change.epoch))
    }

    fn verify(&mut self, source: &Source) {
        let digest = self.digest(&source.range);
        self.compare(source, digest);
    }

    fn compare(&mut self, source: &Source, digest: Option<u64>) {
        let has_changed = digest.is_some_and(|digest| digest != source.digest);
        if let Some(shadow) = self.blocks.at(source.range.start).filter(|_| has_changed) {
            let message =
                format!("host code changed what a task may still be reading: {}", shadow.locate(&source.range));
            let pending = PendingFinding::new(rules::WRITE_IN_FLIGHT, message);
            self.reporter.report(pending.at(source.read.describe(), source.read.agent.site).about(shadow.provenance));
        }
    }

    /// Closes the pages that wholly await the results of a task, until the host knows `epoch`.
    pub(crate) fn await_results(&mut self, work: &Work<'_>, epoch: Epoch) {
        ranges_of(work, Kind::Write).for_each(|range| self.await_result(range, epoch));
    }

    fn await_result(&mut self, range: Range<usize>, epoch: Epoch) {
        if !self.is_visible(&range) || self.reporter.skips(rules::READ_BEFORE_SYNC) {
            return;
        }
        let Some(shadow) = self.blocks.at(range.start) else { return };
        let Some(dual_mapping) = &shadow.dual_mapping else { return };
        let (block, page) = (shadow.addresses(), page_size());
        let results = self.pending_results.entry(block.start).or_default();
        if results.len() > MOST_PENDING_RESULTS {
            return;
        }
        // A task that has not started keeps its claim.
        let has_started = |other: &Epoch| self.order.clock(other.actor).knows(*other);
        results.update(range.clone(), |other| other.copied().filter(|other| !has_started(other)).unwrap_or(epoch));
        let is_whole = |start: usize| {
            let used = start..block.end.min(start + page);
            results.covered(used.clone()) == used.len()
        };
        let (first, last) = (range.start / page * page, (range.end - 1) / page * page);
        let pages = if is_whole(first) { first } else { first + page }..if is_whole(last) { last + page } else { last };
        if !pages.is_empty() && !dual_mapping.close(pages) {
            self.reporter.lose_coverage(UNGUARDED);
        }
    }

    /// Opens the pages of the awaited results for which `is_over` holds.
    pub(crate) fn stop_awaiting(&mut self, is_over: impl Fn(&Order, Epoch) -> bool) {
        self.pending_results.retain(|&block, results| {
            let ranges = results.take_if(|&epoch| is_over(&self.order, epoch));
            if let Some(dual_mapping) = self.blocks.at(block).and_then(|shadow| shadow.dual_mapping.as_ref()) {
                ranges.into_iter().for_each(|range| _ = dual_mapping.open(range));
            }
            results.len() > 0
        });
    }

    /// Call it whenever the host has heard from a stream, before the program can act on that.
    pub(crate) fn host_synchronized(&mut self) {
        self.stop_awaiting(|order, epoch| order.clock(HOST).knows(epoch));
        let ended = self.sources.take_ended(self.order.clock(HOST));
        ended.iter().for_each(|source| self.verify(source));
    }

    /// Judges an access to a closed page, and opens its block. `agent` is `None` for the library's own code.
    pub(crate) fn trap(&mut self, address: usize, is_write: bool, agent: Option<Agent>) -> bool {
        let Some(shadow) = self.blocks.at(address) else { return false };
        let Some(dual_mapping) = shadow.dual_mapping.clone() else { return false };
        let (block, is_inside) = (shadow.provenance, dual_mapping.pages().contains(&address));
        let is_forbidden = !shadow.is_visible && shadow.freed.is_none();
        // The slack in the last page is closed with the bytes before it, and `strlen` may well read it.
        let is_slack = is_inside && address >= block.range.end() && shadow.freed.is_none();
        let (range, kind) = (address..address + 1, if is_write { Kind::Write } else { Kind::Read });
        shadow.written = None;
        match agent.map(|agent| Access { kind, epoch: self.order.now(HOST), agent }) {
            Some(access) if is_forbidden => {
                let message = format!("host code touches device memory: {}", shadow.locate(&range));
                let pending = PendingFinding::new(rules::HOST_ACCESS, message).at(access.describe(), access.agent.site);
                self.reporter.report(pending.about(block));
            }
            Some(access) if !is_slack => {
                self.touch(range, access, &Work { name: "", computes: false, model: None, effects: Vec::new() });
            }
            _ => {}
        }
        self.pending_results.remove(&block.range.address);
        dual_mapping.open(if is_inside { dual_mapping.pages() } else { dual_mapping.extent() })
    }
}
