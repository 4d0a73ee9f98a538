//! Checks the accesses that the program's own code makes to memory.
//!
//! Device memory is closed to it for good. Pinned memory must keep working in system calls, which fail on a closed
//! page, so a page is closed only while every byte in it awaits a task's result and no correct program touches it.
//! A task's source is never closed: it is hashed at submission, at the run, and when the host sees the task's end.

use crate::access::uses;
use crate::blocks::UNGUARDED;
use crate::history::{Access, Agent, Kind};
use crate::order::{Actor, Epoch, HOST, Snapshot};
use crate::range_map_ext::RangeMapExt;
use crate::region::Region;
use crate::report::PendingFinding;
use crate::sources::Source;
use crate::{State, rules};
use runtime::observer::Work;
use sys::dual_mapping::page_size;

/// More pending results in one block could use up the process's mappings.
const MOST_PENDING_RESULTS: usize = 1 << 14;

/// The hashes of the regions that a task reads, where host code can reach them.
pub type Digests = Vec<Option<u64>>;

pub fn regions_of(work: &Work<'_>, wanted: Kind) -> impl Iterator<Item = Region> + use<> {
    uses(work).into_iter().filter(move |(kind, _)| *kind == wanted).map(|(_, region)| region)
}

impl State {
    fn is_visible(&mut self, region: &Region) -> bool {
        self.blocks
            .at(region.start())
            .is_some_and(|shadow| shadow.is_visible && shadow.freed.is_none() && region.is_within(&shadow.addresses()))
    }

    fn digest(&mut self, region: &Region) -> Option<u64> {
        self.is_visible(region).then(|| self.blocks.at(region.start())?.digest(region))?
    }

    pub(crate) fn digest_sources(&mut self, work: &Work<'_>) -> Digests {
        let digests: Digests = regions_of(work, Kind::Read).map(|region| self.digest(&region)).collect();
        if digests.iter().any(Option::is_some) { digests } else { Vec::new() }
    }

    /// Hashes the sources of a task that is about to run. `submitted` is missing in a replay.
    pub(crate) fn watch_sources(&mut self, work: &Work<'_>, read: Access, submitted: Option<(&Snapshot, &Digests)>) {
        for (index, region) in regions_of(work, Kind::Read).enumerate() {
            let Some(digest) = self.digest(&region) else { continue };
            if let Some(earlier) = self.sources.replace(Source { region: region.clone(), digest, read }) {
                self.compare(&earlier, Some(digest));
            }
            if let Some((snapshot, digests)) = submitted
                && let Some(&Some(first)) = digests.get(index)
                && !self.may_have_changed(&region, snapshot, read.epoch.actor)
            {
                self.compare(&Source { region: region.clone(), digest: first, read }, Some(digest));
            }
        }
    }

    /// Whether another task, or host code that the stream has waited for, may have written it since the submission.
    fn may_have_changed(&mut self, region: &Region, snapshot: &Snapshot, actor: Actor) -> bool {
        let Some(history) = self.blocks.at(region.start()).map(|shadow| &shadow.history) else { return true };
        snapshot.is_outdated_by(self.order.clock(actor))
            || history.is_pruned
            || history.changes(region).any(|change| !snapshot.knows(change.epoch))
    }

    fn verify(&mut self, source: &Source) {
        let digest = self.digest(&source.region);
        self.compare(source, digest);
    }

    fn compare(&mut self, source: &Source, digest: Option<u64>) {
        let has_changed = digest.is_some_and(|digest| digest != source.digest);
        if let Some(shadow) = self.blocks.at(source.region.start()).filter(|_| has_changed) {
            let message = format!(
                "host code changed what a task may still be reading: {}",
                shadow.locate(&source.region.extent())
            );
            let pending = PendingFinding::new(rules::WRITE_IN_FLIGHT, message);
            self.reporter.report(pending.at(source.read.describe(), source.read.agent.site).about(shadow.provenance));
        }
    }

    /// Closes the pages that wholly await the results of a task, until the host knows `epoch`.
    pub(crate) fn await_results(&mut self, work: &Work<'_>, epoch: Epoch) {
        regions_of(work, Kind::Write).for_each(|region| self.await_result(&region, epoch));
    }

    fn await_result(&mut self, region: &Region, epoch: Epoch) {
        if !self.is_visible(region) || self.reporter.skips(rules::READ_BEFORE_SYNC) {
            return;
        }
        let Some(shadow) = self.blocks.at(region.start()) else { return };
        let Some(dual_mapping) = &shadow.dual_mapping else { return };
        let (block, page) = (shadow.addresses(), page_size());
        let results = self.pending_results.entry(block.start).or_default();
        // A task that has not started keeps its claim.
        let has_started = |other: &Epoch| self.order.clock(other.actor).knows(*other);
        let is_rounded_up = block.len() <= page && shadow.provenance.site.is_in_framework();
        for mut run in region.runs().take(MOST_PENDING_RESULTS.saturating_sub(results.len())) {
            // The framework rounds a tensor's size up to a power of two, and the rest of the block is unused.
            if is_rounded_up && run.start == block.start && run.len().next_power_of_two() == block.len() {
                run.end = block.end;
            }
            results.update(run.clone(), |other| other.copied().filter(|other| !has_started(other)).unwrap_or(epoch));
            let is_whole = |start: usize| results.gaps(&(start..block.end.min(start + page))).next().is_none();
            let (first, last) = (run.start / page * page, (run.end - 1) / page * page);
            let pages =
                if is_whole(first) { first } else { first + page }..if is_whole(last) { last + page } else { last };
            if !pages.is_empty() && !dual_mapping.close(pages) {
                self.reporter.lose_coverage(UNGUARDED);
            }
        }
    }

    /// Opens the pages of the awaited results for which `is_over` holds.
    pub(crate) fn stop_awaiting(&mut self, is_over: impl Fn(&Self, Epoch) -> bool) {
        let mut pending_results = std::mem::take(&mut self.pending_results);
        pending_results.retain(|&block, results| {
            let ranges = results.take_if(|&epoch| is_over(self, epoch));
            if let Some(dual_mapping) = self.blocks.at(block).and_then(|shadow| shadow.dual_mapping.as_ref()) {
                ranges.into_iter().for_each(|range| _ = dual_mapping.open(range));
            }
            !results.is_empty()
        });
        self.pending_results = pending_results;
    }

    /// Call it whenever the host's clock has advanced for a stream, before the program can act on that.
    pub(crate) fn host_synchronized(&mut self) {
        self.stop_awaiting(|state, epoch| state.order.clock(HOST).knows(epoch));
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
                self.touch(
                    &Region::Range(range),
                    access,
                    &Work { name: "", computes: false, model: None, effects: Vec::new() },
                );
            }
            _ => {}
        }
        self.pending_results.remove(&block.range.address);
        dual_mapping.open(if is_inside { dual_mapping.pages() } else { dual_mapping.extent() })
    }
}
